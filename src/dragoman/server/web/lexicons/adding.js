// The form that adds an entry to the memory or glossary that is open.

import { call } from "../api.js";
import { $, byName, offer, ownLanguages, say, stored } from "../dom.js";
import { nameOf, submitOnEnter } from "./entries.js";

let offered = [];
let lexicon = null;
let onAdded = null;
let isSending = false;

export function showAdding(opened) {
  if (lexicon?.id !== opened.id) $("entry-form").reset();
  lexicon = opened;
  const own = lexicon.languages.map((code) => [code, nameOf(code)]);
  const choices = [...own, ...byName(offered).filter(([code]) => !lexicon.languages.includes(code))];
  offer($("entry-from"), choices.filter(([code]) => code !== "target"), lexicon.languages[0], stored("source"), "en");
  const targets = [lexicon.languages[1], stored("target"), ...ownLanguages, "de", "en"];
  offer($("entry-to"), choices.filter(([code]) => code !== "source"), ...targets.filter((code) => code !== $("entry-from").value));
  $("entry-context").parentElement.hidden = lexicon.kind !== "memory";
  // One that a DeepL client made has a title, and takes no notes.
  $("entry-exact").parentElement.hidden = lexicon.kind !== "glossary" || Boolean(lexicon.title);
}

async function add(event) {
  event.preventDefault();
  if (isSending) return;
  const [from, to, source, target, context] = ["from", "to", "source", "target", "context"].map((name) => $(`entry-${name}`).value.trim());
  if (from === to) return say($("lexicons-problem"), "Choose two different languages.");
  const entry = { [from]: [source], [to]: [target] };
  if (context) entry.context = [context];
  if ($("entry-exact").checked) entry.exact = ["true"];
  const into = lexicon;
  say($("lexicons-problem"));
  isSending = true;
  try {
    onAdded(into, await call(`${into.path}/entries`, { body: entry }), entry);
    if (into.id === lexicon.id) clear(source, target);
  } catch (error) {
    say($("lexicons-problem"), error.message);
  }
  isSending = false;
}

// What has been typed since stays.
function clear(source, target) {
  say($("lexicon-done"), "Saved. The next translation uses it.");
  if ($("entry-source").value.trim() !== source || $("entry-target").value.trim() !== target) return;
  for (const name of ["source", "target", "context"]) $(`entry-${name}`).value = "";
  $("entry-exact").checked = false;
  if ($("entry-form").contains(document.activeElement)) $("entry-source").focus();
}

export function setUpAdding(languages, added) {
  [offered, onAdded] = [languages, added];
  $("entry-form").onsubmit = add;
  submitOnEnter($("entry-form"));
}
