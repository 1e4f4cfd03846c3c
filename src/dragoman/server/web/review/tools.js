// What is below the field that has the focus: its codes, its matches in the memories, and other translations.

import { UNREACHABLE } from "../api.js";
import { $, element, pause, say } from "../dom.js";
import { directionOf, forField, fromField, labelOf, missingCodes, place, replaceText, withChips } from "./codes.js";

const ALTERNATIVES = 3;
const MOST_BUTTONS = 40;
// A segment that is only passed through costs the server nothing.
const SETTLING = 0.25;

const tools = $("review-tools");
const [codeButtons, choices, state] = ["review-codes", "review-choices", "review-looking"].map($);
let row = null;
let asking = null;

export const activeRow = () => row;

export function detach() {
  asking?.abort();
  row = null;
  tools.hidden = true;
  $("review").append(tools);
}

export function attach(sheet, next) {
  if (next === row) return;
  detach();
  row = next;
  const { segment, field } = row;
  const button = (code) => element("button", { class: "code", dir: "ltr", click: () => place(code, field, segment) }, labelOf(code));
  codeButtons.replaceChildren(...segment.codes.slice(0, MOST_BUTTONS).map(button));
  choices.replaceChildren();
  say(state);
  showCodes();
  row.side.append(tools);
  tools.hidden = false;
  if (segment.target) suggest(sheet, row, (asking = new AbortController()).signal);
}

const missing = () => missingCodes(fromField(row.field, row.segment), row.segment.codes);

export function showCodes() {
  const lacking = missing();
  [...codeButtons.children].forEach((button, place) => {
    const code = row.segment.codes[place];
    button.classList.toggle("missing", lacking.includes(code));
    button.title = button.ariaLabel = `${lacking.includes(code) ? "Insert the missing" : "Move"} ${labelOf(code)} ${code.closing ? "around the selection" : "to the cursor"}`;
  });
}

export function insertMissingCode() {
  const [code] = missing();
  if (code) place(code, row.field, row.segment);
}

export const useChoice = (number) => (number ? choices.querySelectorAll("button")[number - 1] : !row.offer.hidden && row.offer)?.click?.();

async function suggest(sheet, { segment, field }, signal) {
  await pause(SETTLING);
  if (signal.aborted) return;
  say(state, "Looking for matches and alternatives…");
  try {
    const { text, match, alternatives, matches } = await sheet.suggestions(segment, ALTERNATIVES, signal);
    if (signal.aborted) return;
    const found = [
      ...matches.map((each) => ({ label: `Match ${each.similarity}%`, text: each.text, original: each.original })),
      { label: match ? "With your memory" : "Alternative", text },
      ...alternatives.map((each) => ({ label: "Alternative", text: each })),
    ];
    // A match that is the whole answer comes again as the translation, and there it has its codes.
    const bare = (each) => segment.codes.reduce((rest, { opening, closing }) => (closing ? rest.replaceAll(opening, "").replaceAll(closing, "") : rest), each);
    const wanted = found.filter((each) => (each.original ? each.text === text || each.text !== bare(text) : ![segment.text, segment.offer?.text, ...matches.map((other) => other.text)].includes(each.text)));
    choices.replaceChildren(...wanted.map((each, place) => element("li", {}, choice(each, place + 1, segment, field))));
    say(state, wanted.length ? "" : "There are no matches or alternatives.");
  } catch (error) {
    if (!signal.aborted) say(state, error.passing ? UNREACHABLE.replace(" Trying again…", "") : error.message);
  }
}

function choice({ label, text, original }, number, segment, field) {
  const click = () => replaceText(field, forField(text, segment));
  return element(
    "button",
    { class: "choice", click, "aria-keyshortcuts": `Alt+${number}` },
    element("span", { class: "faint" }, element("kbd", {}, String(number)), ` ${label}`),
    ...(original ? [element("span", { class: "faint", lang: segment.source ?? "", dir: "auto" }, original)] : []),
    element("span", { lang: segment.target, dir: directionOf(text, segment.codes) }, ...withChips(text, segment.codes)),
  );
}
