// A talk's last few lines. Each sentence begins a line, so words that have been read never wrap anew, and the text
// only rolls upward: a draft that shrinks leaves its room for the next words.

import { element } from "../../dom.js";
import { paragraph, Transcript } from "./transcript.js";

export class RollUp {
  transcript = new Transcript(() => this.#show());
  // The sentences that are kept, which is more than any screen shows.
  depth = 12;
  #roll = element("div");
  // In pixels: how far the text has rolled, and the room of the sentences that have been dropped.
  #rolled = 0;
  #dropped = 0;

  // `frame` is as high as the lines to show.
  constructor(frame, onChange) {
    Object.assign(this, { frame, onChange });
    frame.append(this.#roll);
    new ResizeObserver(() => ((this.#rolled = 0), this.#show())).observe(frame);
  }

  // No sentence is less than a line.
  inView() {
    return this.transcript.lines.slice(-Math.round(this.frame.clientHeight / this.#lineHeight)).reverse();
  }

  get #lineHeight() {
    return parseFloat(getComputedStyle(this.frame).lineHeight);
  }

  #show() {
    const { transcript } = this;
    if (transcript.lines.length > this.depth) return transcript.drop(transcript.lines.length - this.depth);
    const heightOf = (node) => node.getBoundingClientRect().height;
    const first = transcript.lines[0]?.segment ?? Infinity;
    for (const node of this.#roll.children) if (node.dataset.segment < first) this.#dropped += heightOf(node);
    if (!transcript.lines.length) this.#dropped = 0;
    this.#roll.style.paddingTop = `${this.#dropped}px`;
    this.#roll.replaceChildren(...transcript.lines.flatMap((line) => this.#sentence(line) ?? []));
    const height = heightOf(this.#roll);
    // The last line stays in sight, however much a draft has shrunk.
    this.#rolled = Math.max(0, height - heightOf(this.frame), Math.min(this.#rolled, height - this.#lineHeight));
    this.#roll.style.translate = `0 ${-this.#rolled}px`;
    this.onChange();
  }

  // A sentence that could not be translated is shown as it was spoken.
  #sentence(line) {
    const shown = this.transcript.sides(line).at(-1);
    if (!shown?.text) return null;
    const node = paragraph(shown.type === "error" ? line.heard : shown);
    node.dataset.segment = line.segment;
    return node;
  }
}
