// The speaker's sound that has no final transcript yet. Places in it are counts of samples since it began.

import { bisect } from "../bisect.js";

// In seconds. At 16 kHz that is 115 MB.
export const LONGEST = 3600;

export class Backlog {
  start = 0;
  end = 0;
  // The seconds that were dropped to stay within `LONGEST`.
  dropped = 0;
  #chunks = [];

  constructor(rate) {
    this.rate = rate;
  }

  get seconds() {
    return (this.end - this.start) / this.rate;
  }

  add(samples) {
    this.#chunks.push({ at: this.end, samples });
    this.end += samples.length;
    this.dropped += Math.max(0, this.seconds - LONGEST);
    this.release(this.end - LONGEST * this.rate);
  }

  // Forgets what comes before a place.
  release(place) {
    this.start = Math.min(Math.max(this.start, Math.round(place)), this.end);
    this.#chunks.splice(0, this.#indexOf(this.start));
  }

  // The rest of the chunk that has this place.
  from(place) {
    const { at, samples } = this.#chunks[this.#indexOf(place)];
    return samples.subarray(place - at);
  }

  asWave() {
    const bytes = 2 * (this.end - this.start);
    const words = (...values) => Uint32Array.from(values);
    const format = [Uint16Array.of(1, 1), words(this.rate, 2 * this.rate), Uint16Array.of(2, 16)]; // Mono 16-bit PCM.
    const sound = this.#chunks.map(({ at, samples }) => samples.subarray(Math.max(0, this.start - at)));
    return new Blob(["RIFF", words(36 + bytes), "WAVEfmt ", words(16), ...format, "data", words(bytes), ...sound]);
  }

  #indexOf(place) {
    return bisect(this.#chunks, ({ at, samples }) => at + samples.length > place);
  }
}
