// The speaker's sound on its way into a talk. It stays in the backlog until it has a final transcript, and is sent
// again after a lost connection, from the time that the talk has reached.

import { sentence } from "../../dom.js";
import { key } from "../../key.js";
import { Connection } from "../connection.js";

// In seconds. No more than this is sent beyond what the server has taken, or its pings would wait behind it.
const WINDOW = 30;
// With more than this still to be taken or captioned, the speaker is told.
const BEHIND = 5;
// Captions that were behind and have not moved for so long have caught up: the rest was silence.
const QUIET = 10;
// A server that has taken nothing for the first is reported, and after the second it is connected to anew.
const [STUCK, GIVEN_UP] = [5, 40];
// Sound that the server took so long ago, and made no sentence of, was silence.
const SILENCE = 300;
// Sound whose words the server could not store is kept longer, since they would die with it.
const UNSTORED = 1800;
const NOT_STORED = "The server cannot store this talk's words at present. Listeners still get them, and Save text keeps a copy.";
// Connecting again would not cure these.
const LASTING = ["not_found", "conflict", "unauthorized", "forbidden", "bad_input", "unsupported_language"];
// Only these are waited out in a stream that has not yet begun.
const PASSING = ["shutting_down", "store_unavailable", "overloaded"];

export class Uplink {
  #connection;
  #hasBegun = false;
  #isReady = false;
  #isEnding = false;
  #hasEnded = false;
  #isStored = true;
  // Places in the backlog: where this connection began, what has been sent, and what the server has taken.
  #first = 0;
  #sent = 0;
  #taken = 0;
  #takenAt = 0;
  // The place that captions have reached, when they last moved, and whether they were behind then.
  #captioned = 0;
  #captionedAt = 0;
  #isCatchingUp = false;
  // The talk's time at `#first`.
  #clock = null;

  // `onState` gets "loading", "on", "behind", "stuck" or "lost", and for that any cause that the server gave.
  // `onEnd` gets the error that ended it, if one did.
  // The server may have had more of the backlog from an `earlier` uplink than that one was told.
  constructor(query, backlog, earlier, { onState, onTranscript, onProblem, onEnd }) {
    Object.assign(this, { talk: query.talk, backlog, onState, onTranscript, onProblem, onEnd });
    if (earlier?.talk === this.talk && earlier.backlog === backlog) {
      [this.#first, this.#sent, this.#clock] = [earlier.#first, earlier.#sent, earlier.#clock];
    }
    this.#connection = new Connection("v1/live", { ...query, rate: backlog.rate }, {
      onOpen: () => key && this.#connection.send(JSON.stringify({ type: "auth", key })),
      onEvent: (event) => this.#take(event),
      onLost: () => this.#lost(),
    });
  }

  // The seconds of sound that the server has yet to take, or while its captions are behind, to caption.
  get waiting() {
    const reached = this.#isCatchingUp ? this.#captioned : this.#taken;
    return (this.backlog.end - Math.max(this.#isReady ? reached : 0, this.backlog.start)) / this.backlog.rate;
  }

  // Sends what the backlog has gained.
  flush() {
    const { backlog } = this;
    if (!this.#isReady || this.#hasEnded) return;
    if (this.#sent < backlog.start) {
      // The server does not hear of what a full backlog dropped, so places move by as much.
      const skipped = backlog.start - this.#sent;
      [this.#first, this.#taken, this.#sent] = [this.#first + skipped, this.#taken + skipped, backlog.start];
    }
    while (this.#sent < Math.min(backlog.end, this.#taken + WINDOW * backlog.rate)) {
      const samples = backlog.from(this.#sent);
      this.#connection.send(samples);
      this.#sent += samples.length;
    }
    this.#hasEnded = this.#isEnding && this.#sent === backlog.end;
    if (this.#hasEnded) this.#connection.send('{"type": "end"}');
  }

  // What has been said is still transcribed.
  finish() {
    this.#isEnding = true;
    this.flush();
  }

  // What has no transcript stays in the backlog.
  close(error) {
    this.#connection.close();
    this.onEnd(error);
  }

  #take(event) {
    if (event.type === "ready") {
      this.#begin(event.start);
    } else if (event.type === "heartbeat") {
      this.#isReady ? this.#note(event.received) : this.onState("loading");
    } else if (event.type === "transcript") {
      if (event.final && event.text) this.#settle(event);
      this.#noteCaptions(Math.max(this.#captioned, this.#placeOf(event.end)));
      this.onTranscript(event);
    } else if (event.type === "done") {
      this.backlog.release(this.backlog.end);
      this.close();
    } else if (event.type === "error") {
      event.fatal ? this.#refused(event) : this.onProblem(`Your last sentence could not be captioned. ${sentence(event.message)}`);
    }
  }

  #begin(clock) {
    if (this.#clock !== null) this.#release(clock);
    this.#first = this.#sent = this.#taken = this.backlog.start;
    [this.#clock, this.#hasEnded, this.#takenAt] = [clock, false, performance.now()];
    this.#hasBegun = this.#isReady = true;
    this.#noteCaptions(this.#first);
    this.flush();
    this.onState(this.waiting > BEHIND ? "behind" : "on");
  }

  #settle({ end, warnings }) {
    const isStored = !warnings.some(({ code }) => code === "not_stored");
    if (isStored !== this.#isStored) this.onProblem(isStored ? "" : NOT_STORED);
    if ((this.#isStored = isStored)) this.#release(end);
  }

  // The talk has finals up to a time. Beyond what was sent from here, they are of someone else's speech.
  #release(time) {
    this.backlog.release(Math.min(this.#placeOf(time), this.#sent));
  }

  #placeOf(time) {
    return this.#first + (time - this.#clock) * this.backlog.rate;
  }

  // The server takes sound well ahead of what it has heard, so only captions show how far it has got.
  #noteCaptions(place) {
    [this.#captioned, this.#captionedAt] = [place, performance.now()];
    this.#isCatchingUp = this.backlog.end - place > BEHIND * this.backlog.rate;
  }

  #note(received) {
    const { rate } = this.backlog;
    const taken = this.#first + received * rate;
    if (taken > this.#taken || this.#sent - taken < rate / 10) this.#takenAt = performance.now();
    this.#taken = taken;
    this.backlog.release(taken - (this.#isStored ? SILENCE : UNSTORED) * rate);
    if (performance.now() - this.#captionedAt > 1000 * QUIET) this.#isCatchingUp = false;
    const idle = (performance.now() - this.#takenAt) / 1000;
    if (idle > GIVEN_UP) return this.#connection.reconnect(), this.#lost();
    this.flush();
    this.onState(idle > STUCK ? "stuck" : this.waiting > BEHIND ? "behind" : "on");
  }

  #refused({ code, message }) {
    const isPassing = this.#hasBegun ? !LASTING.includes(code) : PASSING.includes(code);
    if (!isPassing) return this.close({ code, message: sentence(message) });
    this.#connection.reconnect();
    this.#lost(code === "shutting_down" ? "" : sentence(message));
  }

  #lost(cause) {
    this.#isReady = false;
    this.onState("lost", cause);
  }
}
