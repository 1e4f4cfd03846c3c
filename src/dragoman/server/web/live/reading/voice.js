// Plays a talk's speech, each sound when the last has ended, and knows how far behind that leaves it.

// In seconds. Further behind than this, it jumps to the present by itself.
const LONGEST = 300;

export class Voice {
  #context = null;
  // In order. Each has its `segment`, `buffer`, `source` and `start`.
  #sounds = [];

  // `onChange` is called when `behind` may have changed.
  constructor(onChange) {
    this.onChange = onChange;
  }

  // Call it from a click, or the browser stays silent.
  wake() {
    (this.#context ??= new AudioContext()).resume();
  }

  // The seconds until the newest sentence begins. One long sentence is not behind.
  get behind() {
    const newest = this.#sounds.find(({ segment }) => segment === this.#sounds.at(-1).segment);
    return newest ? Math.max(0, newest.start - this.#context.currentTime) : 0;
  }

  play({ segment, rate }, pcm) {
    const samples = Float32Array.from(new Int16Array(pcm), (sample) => sample / 32768);
    const buffer = new AudioBuffer({ length: Math.max(1, samples.length), sampleRate: rate });
    buffer.copyToChannel(samples, 0);
    this.#schedule({ segment, buffer });
    this.behind > LONGEST ? this.jump() : this.onChange();
  }

  // Goes on with the newest sentence.
  jump() {
    const newest = this.#sounds.at(-1)?.segment;
    this.drop((segment) => segment !== newest);
  }

  // Drops the speech of some segments, or of all. What follows them moves up.
  drop(isDropped = () => true) {
    const first = this.#sounds.findIndex(({ segment }) => isDropped(segment));
    for (const sound of first < 0 ? [] : this.#sounds.splice(first)) {
      Object.assign(sound.source, { onended: null }).stop();
      if (!isDropped(sound.segment)) this.#schedule(sound);
    }
    this.onChange();
  }

  #schedule({ segment, buffer }) {
    const last = this.#sounds.at(-1);
    const start = Math.max(this.#context.currentTime, last ? last.start + last.buffer.duration : 0);
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.connect(this.#context.destination);
    source.start(start);
    source.onended = () => {
      this.#sounds = this.#sounds.filter((sound) => sound.source !== source);
      this.onChange();
    };
    this.#sounds.push({ segment, buffer, source, start });
  }
}
