// On the audio thread: the microphone as 16-bit PCM, a twentieth of a second at a time.

registerProcessor("capture", class extends AudioWorkletProcessor {
  chunk = new Int16Array(Math.round(sampleRate / 20));
  filled = 0;

  process([[samples = []]]) {
    for (const sample of samples) {
      this.chunk[this.filled++] = Math.max(-1, Math.min(1, sample)) * 32767;
      if (this.filled === this.chunk.length) {
        this.port.postMessage(this.chunk);
        this.filled = 0;
      }
    }
    return true;
  }
});
