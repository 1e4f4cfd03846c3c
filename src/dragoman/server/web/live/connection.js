// A WebSocket that is made again when it closes or stalls. A browser sees no pings, and may take minutes to
// notice a dead connection, so the server is asked for a heartbeat every 2 s.

import { socket } from "../api.js";

// In seconds.
const STALLED = 7;
const LONGEST_WAIT = 4;

export class Connection {
  #socket = null;
  #timer = 0;
  #failures = 0;

  // `onEvent` gets each event, and an `audio` event's sound too. `onLost` is called before each new attempt.
  constructor(path, query, { onOpen = () => {}, onEvent, onLost }) {
    Object.assign(this, { path, query, onOpen, onEvent, onLost });
    this.#connect();
  }

  send(data) {
    this.#socket.send(data);
  }

  close() {
    clearTimeout(this.#timer);
    if (this.#socket) Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
    this.#socket = null;
  }

  // The wait varies, or a room's phones would all come back at once.
  reconnect(seconds = Math.min(0.5 * 2 ** this.#failures++, LONGEST_WAIT) * (0.5 + Math.random() / 2)) {
    this.close();
    this.#timer = setTimeout(() => this.#connect(), 1000 * seconds);
  }

  #connect() {
    let announced = null;
    this.#socket = socket(this.path, { ...this.query, heartbeat: true });
    this.#socket.onopen = () => this.onOpen();
    this.#socket.onclose = () => this.#lost();
    this.#socket.onmessage = ({ data }) => {
      this.#expectMessage();
      if (typeof data !== "string") return this.onEvent(announced, data);
      const event = JSON.parse(data);
      if (event.type === "heartbeat") this.#failures = 0;
      if (event.type === "audio") announced = event;
      else this.onEvent(event);
    };
    this.#expectMessage();
  }

  #expectMessage() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#lost(), 1000 * STALLED);
  }

  #lost() {
    this.reconnect();
    this.onLost();
  }
}
