// A whole talk as a list that scrolls. It follows the present until the reader scrolls back, and from then on
// keeps their line where it is, whatever is added or translated around it.

import { element } from "../../dom.js";
import { bisect } from "../bisect.js";
import { paragraph, Transcript } from "./transcript.js";

// In pixels.
const NEAR_THE_END = 12;

const sizeOf = ({ clientWidth, clientHeight }) => `${clientWidth}×${clientHeight}`;

export class Captions {
  transcript = new Transcript((lines) => this.#show(lines));
  #rows = new WeakMap();
  // The reader's `segment`, and how far its top is `above` the list's. Null while the present is followed.
  #place = null;
  // As the list was when the place was last kept.
  #scrolledTo = 0;
  #size = "";

  // `onMove` gets the reader's place whenever other lines may be in view.
  constructor(list, onMove) {
    Object.assign(this, { list, onMove });
    list.addEventListener("scroll", () => this.#notePlace());
    new ResizeObserver(() => this.goTo(this.#place)).observe(list);
  }

  // A place whose line has not come yet is gone to when it has.
  goTo(place) {
    this.#place = place;
    this.#keepPlace();
    this.onMove(place);
  }

  // The lines on the screen, the last first, and then those within a screen's height of it.
  inView() {
    const { scrollTop: top, clientHeight: height } = this.list;
    const between = (from, to) => this.transcript.lines.slice(this.#indexAt(from), this.#indexAt(to) + 1);
    const isOnTheWay = this.#place?.segment < this.transcript.lines[0]?.segment;
    if (!height || isOnTheWay) return [];
    return [...between(top, top + height).reverse(), ...between(top - height, top).reverse(), ...between(top + height, top + 2 * height)];
  }

  #indexAt(height) {
    return bisect(this.list.children, (row) => row.offsetTop + row.offsetHeight > height);
  }

  #notePlace() {
    const { scrollTop, scrollHeight, clientHeight, children } = this.list;
    // A list that changes its size scrolls too, as when a phone is turned.
    if (!clientHeight || scrollTop === this.#scrolledTo || sizeOf(this.list) !== this.#size) return;
    const index = this.#indexAt((this.#scrolledTo = scrollTop));
    const isAtEnd = scrollHeight - scrollTop - clientHeight < NEAR_THE_END || !children[index];
    this.#place = isAtEnd ? null : { segment: Number(children[index].dataset.segment), above: scrollTop - children[index].offsetTop };
    this.onMove(this.#place);
  }

  #keepPlace() {
    const { list } = this;
    const row = this.#place && list.children[this.transcript.indexOf(this.#place.segment)];
    const top = row ? row.offsetTop + Math.min(this.#place.above, row.offsetHeight - 1) : list.scrollHeight;
    // Setting it to what it is would end a flick of the finger.
    if (Math.abs(list.scrollTop - top) >= 1) list.scrollTop = top;
    [this.#scrolledTo, this.#size] = [list.scrollTop, sizeOf(list)];
  }

  #show(changed) {
    const { list, transcript } = this;
    this.#notePlace();
    for (const line of changed) if (!line.heard) this.#rows.get(line)?.remove();
    for (const line of changed.filter(({ heard }) => heard).sort((a, b) => b.segment - a.segment)) {
      if (!this.#rows.has(line)) {
        const next = this.#rows.get(transcript.lines[transcript.indexOf(line.segment) + 1]);
        this.#rows.set(line, list.insertBefore(element("div", { class: "caption", "data-segment": line.segment }), next ?? null));
      }
      const sides = transcript.sides(line).map((side) => (side ? paragraph(side) : element("p", { class: "awaited" })));
      // A screen reader should not stumble over words that are about to change.
      for (const side of sides) if (side.className === "draft") side.ariaHidden = "true";
      this.#rows.get(line).replaceChildren(...sides);
    }
    this.goTo(this.#place);
  }
}
