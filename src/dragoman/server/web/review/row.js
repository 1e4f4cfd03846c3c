// A segment's row: its source, the field with its translation, and what there is to say about it.

import { element, say, sentence } from "../dom.js";
import { directionOf, forField, fromField, replaceText, withChips } from "./codes.js";

// Under this confidence a translation is called unsure. benchmarks/confidence.py chose it.
export const UNSURE = 0.6;

export const isDoubtful = (segment) => !segment.reviewed && Boolean(segment.error || segment.warnings.length || (segment.confidence ?? 1) < UNSURE);

function stateOf(segment) {
  if (segment.draft !== null) return segment.problem ? ["Not saved", "bad"] : [segment.isDue ? "Saving" : "Edited", "warm"];
  if (segment.reviewed) return ["Reviewed", "good"];
  if (segment.error) return ["Failed", "bad"];
  return isDoubtful(segment) ? ["Doubtful", "warm"] : ["To review", ""];
}

const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

function factsOf({ id, start, reviewed, confidence, match }) {
  const scores = reviewed ? [] : [confidence !== null && match !== 100 && `Confidence ${Math.round(100 * confidence)}%`, match && `Match ${match}%`];
  return [...scores, start !== null && clock(start), id].filter(Boolean).join(" · ");
}

export function segmentRow(sheet, segment) {
  const { index, codes } = segment;
  const ids = ["source", "state", "notes"].map((name) => `segment-${name}-${index}`);
  const source = element("p", { id: ids[0], class: "source", lang: segment.source ?? "", dir: directionOf(segment.original, codes) }, ...withChips(segment.original, codes));
  const field = element("textarea", { rows: 1, lang: segment.target ?? segment.source ?? "", autocomplete: "off", "aria-label": `Translation of segment ${index + 1}`, "aria-describedby": ids.join(" ") });
  const [state, facts, notes] = [element("strong"), element("span"), element("div", { id: ids[2], class: "notes" })];
  const offered = element("span");
  const use = () => replaceText(field, forField(segment.offer.text, segment));
  const offer = element("button", { class: "choice offer", click: use }, element("span", { class: "faint" }, "From your corrections"), offered);
  const head = element("p", { id: ids[1], class: "head faint" }, element("span", {}, String(index + 1)), state, facts);
  const side = element("div", { class: "side" }, field, notes, offer);
  const node = element("li", { class: "card" }, head, source, side);
  field.oninput = () => sheet.edit(segment, fromField(field, segment));

  function show() {
    const text = segment.draft ?? segment.text ?? "";
    // A field has only line feeds.
    if (fromField(field, segment) !== text.replace(/\r\n?/g, "\n")) field.value = forField(text, segment);
    field.dir = directionOf(text, codes);
    field.ariaInvalid = segment.problem && !segment.isDue ? "true" : null;
    const [words, tone] = stateOf(segment);
    say(state, words);
    node.dataset.tone = state.className = tone;
    say(facts, factsOf(segment));
    const lines = [[segment.problem, "bad"], [segment.error?.message, "bad"], ...segment.warnings.map(({ message }) => [message, "warm"])];
    notes.replaceChildren(...lines.filter(([message]) => message).map(([message, kind]) => element("div", { class: kind }, message === segment.problem ? message : sentence(message))));
    offer.hidden = !segment.offer || segment.offer.text === text;
    if (!offer.hidden) offered.replaceChildren(...withChips(segment.offer.text, codes)), (offered.dir = directionOf(segment.offer.text, codes));
  }
  show();
  return { segment, node, side, field, offer, show };
}
