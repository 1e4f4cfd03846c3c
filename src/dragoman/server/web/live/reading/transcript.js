// What this page has of a talk: a line for each segment, with the events of what was `heard` and its `translation`.

import { element, sentence } from "../../dom.js";
import { bisect } from "../bisect.js";

export class Transcript {
  // In order of their `segment`.
  lines = [];
  target = "";

  // `onChange` gets the lines that have changed. One that has been removed has no `heard`.
  constructor(onChange) {
    this.onChange = onChange;
  }

  indexOf(segment) {
    return bisect(this.lines, (line) => line.segment >= segment);
  }

  // Takes events of the types `transcript`, `translation` and `error`.
  write(events) {
    this.onChange([...new Set(events.map((event) => this.#write(event)))].filter(Boolean));
  }

  // Drafts that a lost connection left will never be finished.
  dropDrafts() {
    const drafted = this.lines.filter(({ heard, translation }) => !heard.final || translation?.final === false);
    for (const line of drafted) line.heard.final ? (line.translation = null) : this.#remove(line);
    this.onChange(drafted);
  }

  // Removes the finals between two segments, except those that the server still `has`.
  dropLost(after, before, has = []) {
    const between = this.lines.slice(this.indexOf(after + 1), this.indexOf(before));
    const lost = between.filter(({ segment, heard }) => heard.final && !has.includes(segment));
    for (const line of lost) this.#remove(line);
    this.onChange(lost);
  }

  translateInto(target) {
    if (target === this.target) return;
    this.target = target;
    for (const line of this.lines) line.translation = null;
    this.onChange(this.lines);
  }

  // Removes the lines before an index, or all.
  drop(stop = this.lines.length) {
    this.onChange(this.lines.splice(0, stop).map((line) => Object.assign(line, { heard: null })));
  }

  lacksTranslation({ heard, translation }) {
    return heard.final && !translation?.final && ![heard.source, ""].includes(this.target);
  }

  // The events to show for a line: one if it is in the reader's language, and otherwise two, of which the second
  // may not have come. Another script or region of the same language is still the reader's.
  sides({ heard, translation }) {
    const language = (code) => code?.split("-")[0];
    if (this.target && language(heard.source) !== language(this.target)) return [heard, translation];
    return [translation?.final && translation.type !== "error" ? translation : heard];
  }

  asText() {
    const time = (seconds) => new Date(1000 * seconds).toISOString().slice(11, 19);
    const said = (line) => this.sides(line).filter((side) => side?.text && side.type !== "error");
    return this.lines.map((line) => `${[time(line.heard.start), ...said(line).map(({ text }) => text)].join("\n")}\n`).join("\n");
  }

  #write(event) {
    const index = this.indexOf(event.segment);
    let line = this.lines[index]?.segment === event.segment ? this.lines[index] : null;
    if (event.type !== "transcript") {
      // An error for a segment that has its translation is the voice's.
      if (!line || (line.translation?.final && line.translation.type !== "error")) return null;
      line.translation = event.type === "error" ? { type: "error", text: sentence(event.message), final: true } : event;
    } else if (line?.heard.final && (!event.final || event.text === line.heard.text)) {
      return null;
    } else if (event.text) {
      if (!line) this.lines.splice(index, 0, (line = { segment: event.segment, translation: null }));
      // The number of a final that was never stored is given again.
      if (line.heard?.final) line.translation = null;
      line.heard = event;
    } else if (line) {
      this.#remove(line);
    }
    return line;
  }

  #remove(line) {
    this.lines.splice(this.indexOf(line.segment), 1);
    line.heard = null;
  }
}

// An event's text. A draft's `stable` beginning looks settled, and the rest is dimmed.
export function paragraph({ type, text, final, stable, source, target }) {
  const lang = type === "error" ? "en" : (type === "translation" ? target : source) ?? "";
  if (final) return element("p", { dir: "auto", lang, class: type === "error" ? "bad" : "final" }, text);
  const settled = stable && text.startsWith(stable) ? stable : "";
  return element("p", { dir: "auto", lang, class: "draft" }, settled, element("span", { class: "unsettled" }, text.slice(settled.length)));
}
