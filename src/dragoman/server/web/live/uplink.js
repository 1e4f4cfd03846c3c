// The speaker's sound on its way into a talk. What has no final transcript yet is kept, and is sent again
// after a lost connection, from the time that the server says it has reached.

import { socket } from "../api.js";
import { sentence } from "../dom.js";
import { key } from "../key.js";

const SECONDS_KEPT = 120;
// These end a stream, but the next may well be taken.
const PASSING = ["shutting_down", "store_unavailable", "overloaded", "slow_reader"];

export class Uplink {
  #chunks = [];
  #samples = 0;
  #start = null; // Of the first chunk, on the talk's clock.
  #socket = null;
  #ready = false;
  #ending = false;
  #timer = 0;

  // `onState` gets "loading", "on" and "lost". `onEnd` gets the error that ended it, if one did.
  constructor(query, { onState, onProblem, onEnd }) {
    Object.assign(this, { query, onState, onProblem, onEnd });
    onState("loading");
    this.#connect();
  }

  add(chunk) {
    if (this.#ending) return;
    this.#chunks.push(chunk);
    this.#samples += chunk.length;
    this.#dropBefore(this.#start + this.#samples / this.query.rate - SECONDS_KEPT);
    if (this.#ready) this.#socket.send(chunk);
  }

  // What has been said is still transcribed.
  finish() {
    this.#ending = true;
    if (this.#ready) this.#socket.send('{"type": "end"}');
  }

  close(error) {
    clearTimeout(this.#timer);
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
    this.onEnd(error);
  }

  #dropBefore(time) {
    while (this.#chunks.length && this.#start + this.#chunks[0].length / this.query.rate <= time) {
      const { length } = this.#chunks.shift();
      this.#samples -= length;
      if (this.#start !== null) this.#start += length / this.query.rate;
      else time -= length / this.query.rate;
    }
  }

  #connect() {
    const opened = (this.#socket = socket("v1/live", this.query));
    opened.onopen = () => key && opened.send(JSON.stringify({ type: "auth", key }));
    opened.onmessage = ({ data }) => this.#take(JSON.parse(data));
    opened.onclose = () => this.#lost();
  }

  #lost() {
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
    this.#ready = false;
    this.onState("lost");
    this.#timer = setTimeout(() => this.#connect(), 1000);
  }

  #take(event) {
    if (event.type === "ready") {
      if (this.#start !== null) this.#dropBefore(event.start);
      [this.#start, this.#ready] = [event.start, true];
      for (const chunk of this.#chunks) this.#socket.send(chunk);
      this.#ending ? this.finish() : this.onState("on");
    } else if (event.type === "transcript" && event.final && event.text) {
      this.#dropBefore(event.end);
    } else if (event.type === "done") {
      this.close();
    } else if (event.type === "error" && !event.fatal) {
      this.onProblem(sentence(event.message));
    } else if (event.type === "error") {
      // The connection that was lost may still count against a limit.
      const passing = PASSING.includes(event.code) || (event.code === "too_many" && this.#start !== null);
      passing ? this.#lost() : this.close({ ...event, message: sentence(event.message) });
    }
  }
}
