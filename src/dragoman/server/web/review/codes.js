// A segment's inline codes, such as <1>, </1> and {name}: showing them, and moving them in a text field.

import { element } from "../dom.js";

const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Thaana}\p{Script=Syriac}\p{Script=Nko}]/gu;
const ISOLATES = /[\u2066\u2069]/g;

const spellings = (codes) => codes.flatMap(({ opening, closing }) => (closing ? [opening, closing] : [opening]));

// Text and codes in turns.
function parts(text, codes) {
  const longestFirst = spellings(codes).sort((a, b) => b.length - a.length);
  const escaped = longestFirst.map((each) => each.replace(/[^\w]/g, "\\$&"));
  return codes.length ? text.split(new RegExp(`(${escaped.join("|")})`)) : [text];
}

export const withoutCodes = (text, codes) => parts(text, codes).filter((_, place) => place % 2 === 0).join(" ");

export function directionOf(text, codes = []) {
  const words = withoutCodes(text, codes);
  return 2 * (words.match(RIGHT_TO_LEFT)?.length ?? 0) > (words.match(/\p{L}/gu)?.length ?? 0) ? "rtl" : "ltr";
}

// How a code is named to the reviewer: with what it stands for, if that can be read.
export function labelOf({ opening, closing, shown }) {
  if (closing) return `${opening}…${closing}`;
  return shown.trim() && shown !== opening ? `${opening} ${shown.slice(0, 40)}` : opening;
}

export function withChips(text, codes) {
  const lone = new Map(codes.filter(({ closing }) => !closing).map((code) => [code.opening, labelOf(code)]));
  return parts(text, codes).map((part, place) => (place % 2 ? element("bdi", { class: "code", dir: "ltr" }, lone.get(part) ?? part) : part));
}

// Among right-to-left letters </1> would read as <1/>, so a field has its codes isolated.
export function forField(text, segment) {
  if (!isIsolating(segment) || directionOf(text, segment.codes) === "ltr") return text;
  return parts(text, segment.codes).map((part, place) => (place % 2 ? `\u2066${part}\u2069` : part)).join("");
}

export const fromField = (field, segment) => (isIsolating(segment) ? field.value.replace(ISOLATES, "") : field.value).toWellFormed();

const isIsolating = ({ codes, text }) => codes.length > 0 && (text ?? "").search(ISOLATES) < 0;

export function missingCodes(text, codes) {
  const present = parts(text, codes).filter((_, place) => place % 2);
  const isTaken = (spelling) => present.includes(spelling) && present.splice(present.indexOf(spelling), 1);
  return codes.filter((code) => !spellings([code]).map(isTaken).every(Boolean));
}

// Unlike setting its value, this can be undone.
export function replaceText(field, text) {
  field.focus();
  field.select();
  document.execCommand("insertText", false, text);
}

// Puts a code at the cursor, or a pair around the selection, and takes it from where it was.
export function place(code, field, segment) {
  const { value, selectionStart: start, selectionEnd: end } = field;
  const isMissing = missingCodes(fromField(field, segment), segment.codes).includes(code);
  const sides = [value.slice(0, start), value.slice(start, end), value.slice(end)].map((each) => fromField({ value: each }, segment));
  for (const spelling of isMissing && !code.closing ? [] : spellings([code])) {
    const side = sides.findIndex((each) => each.includes(spelling));
    if (side >= 0) sides[side] = sides[side].replace(spelling, "");
  }
  const head = `${sides[0]}${code.opening}${sides[1]}${sides[1] ? code.closing : ""}`;
  const whole = `${head}${sides[1] ? "" : code.closing}${sides[2]}`;
  replaceText(field, forField(whole, segment));
  // The cursor goes after the same characters, with any isolates among them.
  const cursor = field.value === whole ? head.length : [...field.value.matchAll(/[^\u2066\u2069]\u2069?/g)].slice(0, head.length).reduce((_, each) => each.index + each[0].length, 0);
  field.setSelectionRange(cursor, cursor);
}
