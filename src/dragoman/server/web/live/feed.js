// A talk's captions and speech in one language. After a lost connection it goes on where it was.

import { socket } from "../api.js";
import { element, say, sentence } from "../dom.js";

// Segments that are shown on joining or on changing language, and that stay on the page.
const CONTEXT = 10;
const KEPT = 500;
// After any other error the server closes the connection, and it is made again.
const LASTING = ["not_found", "bad_input", "unsupported_language", "model_unavailable"];

export class Feed {
  #rows = new Map();
  #socket = null;
  #timer = 0;
  #sound = null;
  #playing = new Map();
  #playAt = 0;

  // `onState` gets "loading", "lost", or the talk's state. `onProblem` gets a message, and an error's code.
  constructor(list, { onState, onProblem }) {
    Object.assign(this, { list, onState, onProblem });
  }

  // `last` is the talk's latest segment. Call it from a click if it is to be heard `aloud`.
  follow(talk, last, target, aloud) {
    const same = talk === this.talk && target === this.target;
    this.stop();
    if (!same) {
      this.after = Math.max(-1, Math.max(last, ...(talk === this.talk ? this.#rows.keys() : [])) - CONTEXT);
      this.clear();
    }
    Object.assign(this, { talk, target, aloud });
    if (aloud) (this.#sound ??= new AudioContext()).resume();
    this.onState("loading");
    this.#connect();
  }

  get following() {
    return this.#socket !== null;
  }

  stop() {
    this.#hush();
    this.#disconnect();
  }

  clear() {
    this.#rows.clear();
    this.list.replaceChildren();
  }

  #disconnect() {
    clearTimeout(this.#timer);
    if (this.#socket) Object.assign(this.#socket, { onclose: null, onmessage: null }).close();
    this.#socket = null;
  }

  #connect() {
    const query = { target: this.target, after: this.after, speak: this.aloud ? this.target : null };
    let announced = null;
    this.#socket = socket(`v1/talks/${encodeURIComponent(this.talk)}/listen`, query);
    this.#socket.onmessage = ({ data }) =>
      typeof data === "string" ? this.#take((announced = JSON.parse(data))) : this.#play(announced, data);
    this.#socket.onclose = () => {
      this.onState("lost");
      // Not all at once, when a room's network comes back.
      this.#timer = setTimeout(() => this.#connect(), 500 + 1500 * Math.random());
    };
  }

  #take(event) {
    if (event.type === "speaker") this.onState(event.state);
    else if (event.type === "transcript") this.#write(event, 0, event.source);
    else if (event.type === "translation") this.#write(event, 1, event.target);
    else if (event.type === "restart") this.#hush(event.segment);
    else if (event.type === "done") this.#disconnect(), this.onState("ended");
    else if (event.type !== "error" || (event.fatal && !LASTING.includes(event.code))) return;
    else if (event.fatal) this.#refused(event);
    else if (event.segment <= this.after) this.onProblem(sentence(event.message), event.code);
    else this.#write({ ...event, text: sentence(event.message), final: true }, 1, "en");
  }

  // A language that cannot be had leaves the transcript.
  #refused({ message, code }) {
    this.#disconnect();
    if (this.target && code !== "not_found") {
      Object.assign(this, { target: "", aloud: false }).#connect();
    }
    this.onProblem(sentence(message), code);
  }

  #write({ type, segment, text, final }, side, language) {
    const { list } = this;
    const atEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 80;
    if (final && (side || !this.target)) this.after = Math.max(this.after, segment);
    if (final && !text && !side) {
      this.#rows.get(segment)?.remove();
      this.#rows.delete(segment);
    } else if (text) {
      if (!this.#rows.has(segment)) {
        this.#rows.set(segment, list.appendChild(element("div", { class: "caption" }, element("p"), element("p"))));
      }
      // A screen reader says only final translations, which it notices by their being new.
      const quiet = final && side ? {} : final ? { "aria-live": "off" } : { "aria-hidden": "true" };
      const look = type === "error" ? "bad" : final ? "final" : "draft";
      const line = element("p", { dir: "auto", lang: language, class: look, ...quiet });
      say(line, text);
      this.#rows.get(segment).children[side].replaceWith(line);
    }
    for (const [old, row] of [...this.#rows].slice(0, -KEPT)) row.remove(), this.#rows.delete(old);
    if (atEnd) list.scrollTop = list.scrollHeight;
  }

  #play({ segment, rate }, pcm) {
    const samples = Float32Array.from(new Int16Array(pcm), (sample) => sample / 32768);
    const buffer = new AudioBuffer({ length: Math.max(1, samples.length), sampleRate: rate });
    buffer.copyToChannel(samples, 0);
    // Speech that is long behind is of no use to someone in the room.
    if (this.#playAt > this.#sound.currentTime + 20) this.#hush();
    const source = new AudioBufferSourceNode(this.#sound, { buffer });
    source.connect(this.#sound.destination);
    source.start((this.#playAt = Math.max(this.#playAt, this.#sound.currentTime)));
    this.#playAt += buffer.duration;
    this.#playing.set(source, [segment, this.#playAt]);
    source.onended = () => this.#playing.delete(source);
  }

  #hush(only) {
    for (const [source, [segment]] of this.#playing) {
      if (only === undefined || only === segment) source.stop(), this.#playing.delete(source);
    }
    this.#playAt = Math.max(0, ...[...this.#playing.values()].map(([, end]) => end));
  }
}
