// Follows a talk in one language. Each connection joins at the present, and `History` fills in the rest.

import { call } from "../../api.js";
import { pause, sentence } from "../../dom.js";
import { Connection } from "../connection.js";
import { History } from "./history.js";

// For each of a feed's states: how its light looks, and what it says.
export const STATES = {
  connecting: ["busy", "Connecting…"],
  loading: ["busy", "Getting this language ready. The first time, that can take a few minutes…"],
  lost: ["busy", "The connection was lost. Trying again…"],
  waiting: ["busy", "The talk has not begun"],
  live: ["on", "Live"],
  interrupted: ["busy", "The speaker's connection was lost. Waiting for them…"],
  ended: ["off", "The speaker has stopped"],
  crowded: ["busy", "This talk is full. Waiting for a place…"],
  full: ["off", "This talk is full: it has as many listeners as the server allows."],
  gone: ["off", "There is no talk at this link. It has been deleted or has expired, or the link is incomplete."],
};

const ABOUT_LANGUAGE = ["bad_input", "unsupported_language"];
// In seconds, for a refusal that may pass. The server holds the place of a dead connection for up to 80.
const PATIENCE = 120;

export class Feed {
  state = "connecting";
  #talk = null;
  #connection = null;
  #history = null;
  #isAloud = false;
  #hasJoined = false;
  #refusedSince = null;

  // `screen` has a `transcript`, `inView()` and perhaps a `depth`. `onLive` gets each event that is of the present.
  // `onRefused` gets the reason why a language cannot be had; the feed then goes on with the words as they are spoken.
  constructor(screen, { onState, onRefused, onLive = () => {}, isUnattended = false }) {
    Object.assign(this, { screen, transcript: screen.transcript, onState, onRefused, onLive, isUnattended });
  }

  get isConnected() {
    return ["waiting", "live", "interrupted"].includes(this.state);
  }

  follow(talk, target, aloud = false) {
    if (talk !== this.#talk) {
      this.leave();
      this.#history = new History(talk, this.transcript, () => this.screen.inView(), this.screen.depth);
    }
    this.#hasJoined &&= target === this.transcript.target;
    [this.#talk, this.#isAloud, this.#refusedSince] = [talk, aloud, null];
    this.transcript.translateInto(target);
    this.#connection?.close();
    this.#connection = new Connection(`v1/talks/${encodeURIComponent(talk)}/listen`, { target, speak: aloud ? target : null }, {
      onEvent: (event, sound) => this.#take(event, sound),
      onLost: () => this.#become("lost"),
    });
    this.#become("connecting");
  }

  // Shows what had been said up to a segment, without waiting for a connection. Call it right after `follow`.
  showUpTo(segment) {
    this.#history.skipTo(segment);
  }

  // Call it when other lines have come into view.
  fill() {
    this.#history?.fill();
  }

  leave() {
    this.#connection?.close();
    this.#history?.close();
    this.#talk = this.#connection = this.#history = null;
    [this.state, this.#hasJoined] = ["connecting", false];
    this.transcript.drop();
  }

  #become(state) {
    this.onState((this.state = state));
  }

  #take(event, sound) {
    if (event.type === "heartbeat") {
      if (!this.isConnected) this.#become("loading");
    } else if (event.type === "ready") {
      [this.#hasJoined, this.#refusedSince] = [true, null];
      this.transcript.dropDrafts();
      this.#history.skipTo(event.segment);
    } else if (event.type === "speaker") {
      this.#become(event.state);
    } else if (event.type === "done") {
      this.#awaitSpeaker();
    } else if (event.fatal) {
      this.#refused(event);
    } else {
      if (event.type === "transcript" && event.final) this.#history.heard(event.segment);
      this.onLive(event, sound);
      if (["transcript", "translation", "error"].includes(event.type)) this.transcript.write([event]);
    }
  }

  #refused({ code, message }) {
    // Someone who had a place may be kept out by their own lost connection, or by a server whose models are not
    // back yet. On a projector nobody is there to try again.
    const waited = (performance.now() - (this.#refusedSince ??= performance.now())) / 1000;
    const waits = (this.#hasJoined || this.isUnattended) && waited < PATIENCE;
    const isLanguage = code === "model_unavailable" ? !waits : ABOUT_LANGUAGE.includes(code) || message.includes("limits.targets");
    if (code === "not_found") {
      this.#connection.close();
      this.#become("gone");
    } else if (isLanguage && this.transcript.target) {
      this.follow(this.#talk, "");
      this.onRefused(sentence(message));
    } else if (code === "too_many") {
      waits ? this.#connection.reconnect(5) : this.#connection.close();
      this.#become(waits ? "crowded" : "full");
    } else {
      this.#refusedSince = code === "model_unavailable" ? this.#refusedSince : null;
      this.#connection.reconnect();
      this.#become("lost");
    }
  }

  // A speaker who has stopped may start again.
  async #awaitSpeaker() {
    const connection = this.#connection;
    connection.close();
    this.#become("ended");
    while ((await pause(3), connection === this.#connection)) {
      if (document.hidden && !this.#isAloud) continue;
      const found = await call(`v1/talks/${encodeURIComponent(this.#talk)}`, { timeout: 7 }).catch((error) => error);
      if (connection !== this.#connection) return;
      if (found.status === 404) return this.#become("gone");
      if (found.id && (found.state !== "ended" || found.segment > this.#history.known)) return connection.reconnect(0);
    }
  }
}
