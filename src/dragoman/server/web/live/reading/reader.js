// The card in which a speaker or a listener reads and hears a talk. Its elements' ids begin with the view's name.

import { download, explained, save } from "../../api.js";
import { $, byName, duration, offer, say, stored } from "../../dom.js";
import { Captions } from "./captions.js";
import { Feed } from "./feed.js";
import { paragraph } from "./transcript.js";
import { Voice } from "./voice.js";

// In seconds. The voice is said to be behind from the first, and until it is back within the second.
const [FAR_BEHIND, CAUGHT_UP] = [8, 3];
// Sentences that are kept for a screen reader to say.
const ANNOUNCED = 5;

export class Reader {
  #talk = null;
  #languages = [];
  #voice = new Voice(() => this.#showDelay());

  constructor(view, onState) {
    const part = (this.part = (name) => $(`${view}-${name}`));
    this.captions = new Captions(part("captions"), (place) => this.#moved(place));
    this.transcript = this.captions.transcript;
    this.feed = new Feed(this.captions, {
      onState: (state) => (this.#offerActions(), onState(state)),
      onLive: (event, sound) => this.#take(event, sound),
      onRefused: (message) => {
        part("target").value = "";
        this.#offerVoice();
        say(part("problem"), message);
      },
    });
    part("target").onchange = () => (stored(`${view}-target`, part("target").value), this.#choose());
    part("aloud").onchange = () => this.#choose();
    part("retry").onclick = () => (this.follow(), part("captions").focus());
    part("present").onclick = () => (this.captions.goTo(null), part("captions").focus());
    part("jump").onclick = () => (part("captions").focus(), this.#voice.jump());
    part("save").onclick = () => save(this.transcript.asText(), ["talk", this.transcript.target, "txt"].filter(Boolean).join("."));
    part("subtitles").onclick = () => {
      const saving = download(`v1/talks/${this.#talk}/subtitles?target=${this.transcript.target}`);
      (view === "live" ? explained(saving) : saving).catch(({ message, passing }) =>
        say(part("problem"), passing ? `${message} Save text needs no server.` : message));
    };
  }

  // `languages` are the server's descriptions of them.
  offer(languages, ...preferred) {
    this.#languages = languages;
    offer(this.part("target"), [["", "As spoken"], ...byName(languages)], ...preferred);
    this.#offerVoice();
  }

  // A reload goes back to the line that was being read.
  open({ id, segment }) {
    const [talk, place] = JSON.parse(stored("place", undefined, "sessionStorage")) ?? [];
    this.close();
    this.#talk = id;
    this.follow();
    this.captions.goTo(talk === id ? place : null);
    this.feed.showUpTo(segment);
  }

  follow() {
    const aloud = this.part("aloud").checked;
    if (aloud) this.#voice.wake();
    if (this.#talk) this.feed.follow(this.#talk, this.part("target").value, aloud);
  }

  close() {
    this.#talk = null;
    this.#voice.drop();
    this.feed.leave();
    this.captions.goTo(null);
    this.part("said").replaceChildren();
  }

  #choose() {
    say(this.part("problem"));
    this.#offerVoice();
    this.#voice.drop();
    this.follow();
  }

  #offerVoice() {
    const hasVoice = this.#languages.some(({ code, voice }) => voice && code === this.part("target").value);
    Object.assign(this.part("aloud"), { disabled: !hasVoice, checked: hasVoice && this.part("aloud").checked });
  }

  #offerActions() {
    const { state } = this.feed;
    this.part("save").disabled = !this.transcript.lines.length;
    this.part("subtitles").disabled = !this.transcript.lines.length || ["lost", "gone"].includes(state);
    this.part("retry").hidden = state !== "full";
  }

  #moved(place) {
    this.part("present").hidden = !place;
    if (this.#talk) stored("place", JSON.stringify([this.#talk, place]), "sessionStorage");
    this.#offerActions();
    this.feed.fill();
  }

  #take(event, sound) {
    const { type, segment } = event;
    if (type === "audio") this.#voice.play(event, sound);
    else if (type === "restart") this.#voice.drop((each) => each === segment);
    else if (type === "error" && this.#isTranslated(segment)) say(this.part("problem"), `A sentence could not be spoken: ${event.message}.`);
    else if (event.final && event.text && type === (this.transcript.target ? "translation" : "transcript")) this.#announce(event);
  }

  #isTranslated(segment) {
    const line = this.transcript.lines[this.transcript.indexOf(segment)];
    return line?.segment === segment && line.translation?.final;
  }

  // A screen reader says each new sentence once, and none of the past. It does not talk over the voice.
  #announce(event) {
    if (this.part("aloud").checked) return;
    const log = this.part("said");
    log.append(Object.assign(paragraph(event), { className: "" }));
    if (log.children.length > ANNOUNCED) log.firstChild.remove();
  }

  #showDelay() {
    const { behind } = this.#voice;
    const isBehind = behind > (this.part("behind").hidden ? FAR_BEHIND : CAUGHT_UP);
    this.part("behind").hidden = !isBehind;
    say(this.part("delay"), `The voice is ${duration(behind)} behind.`);
    say(this.part("delay-said"), isBehind ? "The voice is far behind. You can jump to the present." : "");
  }
}
