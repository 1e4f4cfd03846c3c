// Fetches what was said while the page was not listening. The transcript is cheap, and all of it is fetched.
// Translations cost the server, so only those are asked for that are about to be read.

import { call } from "../../api.js";
import { pause } from "../../dom.js";

// Segments in a request. The server takes more than 20 translations at once for bulk work.
const HEARD_AT_ONCE = 200;
const TRANSLATED_AT_ONCE = 12;
// So many are fetched again after a lost connection. A server that died before storing them has others now.
const RECHECKED = 50;

export class History {
  // The segments up to this one have come, or are in `#gaps`.
  #known = -1;
  #gaps = [];
  // The socket brings the translations of later segments than this.
  #joined = -1;
  // The steps that are under way, and those that have been asked for since they last began.
  #busy = new Set();
  #due = new Set();
  #closing = new AbortController();

  // `inView` gives the lines that are about to be read. No more than `depth` segments of a gap are fetched.
  constructor(talk, transcript, inView, depth = Infinity) {
    Object.assign(this, { path: `v1/talks/${encodeURIComponent(talk)}/transcript`, transcript, inView, depth });
  }

  get known() {
    return this.#known;
  }

  // The socket has brought a final transcript.
  heard(segment) {
    this.#known = Math.max(this.#known, segment);
  }

  // This is the talk's last segment, and the socket will bring only later ones.
  skipTo(segment) {
    const after = Math.max(-1, Math.min(segment, this.#known) - RECHECKED);
    if (segment > after) this.#gaps.push({ after, before: segment + 1, left: this.depth });
    this.#known = this.#joined = segment;
    this.transcript.dropLost(segment, Infinity);
    this.fill();
  }

  // Call it when other lines are in view.
  fill() {
    this.#repeat(this.#fillGap);
    this.#repeat(this.#translate);
  }

  close() {
    this.#closing.abort();
  }

  // Does a step until it has nothing to do. A talk that has gone is the socket's to report.
  async #repeat(step) {
    this.#due.add(step);
    if (this.#busy.has(step)) return;
    this.#busy.add(step);
    while (this.#due.delete(step) && !this.#closing.signal.aborted) {
      const again = await step.call(this).catch((error) => error.status !== 404 && pause(Math.max(3, error.wait ?? 0)).then(() => true));
      if (again) this.#due.add(step);
    }
    this.#busy.delete(step);
  }

  #fetch(query) {
    return call(`${this.path}?${new URLSearchParams(query)}`, { signal: this.#closing.signal, timeout: 20 });
  }

  async #fillGap() {
    const gap = this.#gaps.at(-1);
    if (!gap) return false;
    const limit = Math.min(HEARD_AT_ONCE, gap.left, gap.before - gap.after - 1);
    const { events, more } = await this.#fetch({ before: gap.before, limit });
    const segments = events.map(({ segment }) => segment);
    this.transcript.dropLost(more ? segments[0] : -1, gap.before, segments);
    [gap.before, gap.left] = [segments[0] ?? 0, gap.left - limit];
    if (!more || !gap.left || gap.before <= gap.after + 1) this.#gaps.splice(this.#gaps.indexOf(gap), 1);
    this.transcript.write(events);
    this.#repeat(this.#translate);
    return true;
  }

  async #translate() {
    const { transcript } = this;
    const { target } = transcript;
    const wanted = this.inView().filter((line) => line.segment <= this.#joined && transcript.lacksTranslation(line));
    if (!wanted.length) return false;
    // `inView` has the most urgent line first.
    const near = wanted.map(({ segment }) => segment).filter((segment) => Math.abs(segment - wanted[0].segment) < TRANSLATED_AT_ONCE / 2);
    const before = Math.max(...near) + 1;
    const { events } = await this.#fetch({ target, before, limit: before - Math.min(...near) }).catch((error) => {
      if (error.status !== 400 && error.status !== 422) throw error;
      return { events: near.map((segment) => ({ type: "error", segment, message: error.message })) };
    });
    if (target !== transcript.target) return true;
    transcript.write(events);
    if (wanted[0].heard && transcript.lacksTranslation(wanted[0])) await pause(3);
    return true;
  }
}
