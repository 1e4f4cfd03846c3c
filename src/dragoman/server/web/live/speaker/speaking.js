// The speaker's microphone, and what becomes of its sound. None is thrown away without the speaker's being told.

import { explained, save } from "../../api.js";
import { $, duration, pause, say } from "../../dom.js";
import { leaving } from "../../key.js";
import { stayAwake } from "../awake.js";
import { Backlog, LONGEST } from "./backlog.js";
import { openMicrophone } from "./microphone.js";
import { Uplink } from "./uplink.js";

// What the uplink's states mean while the microphone is on.
const WHILE_ON = {
  loading: "Loading the models. You can speak: your words are kept.",
  on: "Listening",
  behind: "Listening, and catching up…",
  stuck: "The server is not taking your sound. Keep speaking: your words are kept.",
  lost: "The connection was lost. Keep speaking: your words are kept until it is back.",
};
const UNSENT = "The server cannot be reached. Keep this tab open: your last words go to it when it is back.";
// In seconds. People press Stop during their last word, and the microphone's sound comes late.
const AFTER_STOP = 0.4;
// After this long, the speaker is offered to stop waiting for the last words.
const SLOW_FINISH = 5;
// Less than this is the breath before a refusal, and not worth keeping.
const WORTH_KEEPING = 1;

export class Speaking {
  // "off", "asking" for the microphone, "on", or "finishing" what has been said.
  phase = "off";
  #link = "loading";
  #cause = "";
  #since = 0;
  #microphone = null;
  #uplink = null;
  #earlier = null;
  #backlog = null;
  #letSleep = () => {};

  // `haveTalk` gives the query for `v1/live`, or null if the speaker has thought better of it.
  constructor({ haveTalk, onChange, onReady, onTranscript, onProblem }) {
    Object.assign(this, { haveTalk, onChange, onReady, onTranscript, onProblem });
    $("stop-waiting").onclick = () => (this.#uplink.close(), $("send-sound").focus());
    $("send-sound").onclick = () => (this.#begin(false), $("microphone").focus());
    $("save-sound").onclick = () => save(this.#backlog.asWave(), "unsent.wav");
    $("discard-sound").onclick = () => (this.discard(), $("microphone").focus());
    addEventListener("beforeunload", (event) => (this.#uplink || this.#backlog?.seconds) && !leaving && event.preventDefault());
  }

  get isLost() {
    return Boolean(this.#uplink) && this.#link === "lost";
  }

  // How its light looks, and what it says. Null while it is off.
  get status() {
    if (this.phase === "off") return null;
    if (this.phase === "asking") return ["busy", "Opening the microphone…"];
    if (this.phase === "finishing") return ["busy", this.isLost ? UNSENT : "Finishing the last words…"];
    return [["on", "behind"].includes(this.#link) ? "on" : "busy", `${WHILE_ON[this.#link]} ${this.#cause}`.trim()];
  }

  start() {
    return this.#begin(true);
  }

  async stop() {
    const uplink = this.#uplink;
    this.#become("finishing");
    await pause(AFTER_STOP);
    if (uplink !== this.#uplink) return;
    this.#closeMicrophone();
    uplink.finish();
    this.#become("finishing");
  }

  // Stops at once, and forgets the sound.
  discard() {
    this.#uplink?.close();
    this.#backlog = this.#earlier = null;
    this.#become("off");
  }

  // Sound that was kept from before is sent first.
  async #begin(withMicrophone) {
    if (this.phase !== "off") return;
    this.onProblem("");
    this.#become("asking");
    try {
      const query = await this.haveTalk();
      if (!query) return this.#become("off");
      if (withMicrophone) await this.#openMicrophone();
      this.#connect(query);
    } catch (error) {
      this.#become("off");
      return this.onProblem(error.message);
    }
    if (!withMicrophone) this.#uplink.finish();
    this.#become(withMicrophone ? "on" : "finishing");
  }

  async #openMicrophone() {
    const onLost = () => this.phase === "on" && (this.onProblem("The microphone was disconnected."), this.stop());
    this.#microphone = await openMicrophone((samples) => this.#hear(samples), onLost);
    const { rate } = this.#microphone;
    if (this.#backlog?.seconds && this.#backlog.rate !== rate) {
      this.#closeMicrophone();
      throw new Error("This microphone differs from the last. First send or discard the sound that was kept.");
    }
    if (!this.#backlog?.seconds) this.#backlog = new Backlog(rate);
    this.#letSleep = stayAwake();
  }

  #closeMicrophone() {
    this.#microphone?.close();
    this.#microphone = null;
    this.#letSleep();
  }

  #connect(query) {
    let loaded;
    explained(new Promise((resolve) => (loaded = resolve)));
    [this.#link, this.#cause] = ["loading", ""];
    this.#uplink = new Uplink(query, this.#backlog, this.#earlier, {
      onState: (link, cause = "") => {
        const wasAway = ["loading", "lost"].includes(this.#link);
        [this.#link, this.#cause] = [link, cause];
        if (link !== "loading") loaded();
        if (wasAway && ["on", "behind"].includes(link)) this.onReady();
        this.#become(this.phase);
      },
      onTranscript: this.onTranscript,
      onProblem: this.onProblem,
      onEnd: (error) => {
        loaded();
        [this.#earlier, this.#uplink] = [this.#uplink, null];
        this.#closeMicrophone();
        if (error && this.#backlog.seconds < WORTH_KEEPING) this.#backlog.release(this.#backlog.end);
        this.#become("off");
        if (error) this.onProblem(error.message, error.code);
      },
    });
  }

  #hear(samples) {
    if (!this.#microphone) return;
    this.#backlog.add(samples);
    this.#uplink?.flush();
    $("level").value = Math.sqrt(samples.reduce((loudest, sample) => Math.max(loudest, sample), 0) / 32768);
    this.#showBacklog();
  }

  #become(phase) {
    if (phase !== this.phase) [this.phase, this.#since] = [phase, performance.now()];
    $("level").hidden = !this.#microphone;
    document.querySelector('nav [href="#live"]').classList.toggle("recording", Boolean(this.#microphone));
    this.#showBacklog();
    this.onChange();
  }

  #showBacklog() {
    const { seconds = 0, dropped = 0 } = this.#backlog ?? {};
    const isWaiting = Boolean(this.#uplink) && this.#link !== "on" && this.#uplink.waiting >= WORTH_KEEPING;
    say($("waiting"), isWaiting ? `${duration(this.#uplink.waiting)} waiting` : "");
    const isSlow = this.#link !== "on" || performance.now() - this.#since > 1000 * SLOW_FINISH;
    $("stop-waiting").hidden = !(this.#uplink && !this.#microphone && isSlow);
    const isKept = this.phase === "off" && seconds > 0;
    $("kept").hidden = !isKept;
    say($("kept-text"), isKept ? `${duration(seconds)} of your sound has no captions yet. This tab keeps it, and sends it first if you start again.` : "");
    $("dropped").hidden = !dropped;
    say($("dropped-text"), dropped ? `This tab keeps only ${duration(LONGEST)} of unsent sound, so the oldest ${duration(dropped)} had to be dropped.` : "");
    say($("dropped-said"), dropped ? "The oldest of your unsent sound is being dropped." : "");
  }
}
