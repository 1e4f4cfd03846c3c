// Two versions' translations of the user's own sentence, side by side.

import { call, explained } from "../api.js";
import { $, offer, say, sentence } from "../dom.js";
import { marked } from "./differences.js";
import { versionChoices } from "./versions.js";

const selects = [$("left-version"), $("right-version")];
const outputs = [$("left-text"), $("right-text")];
let engine = null;
let offered = "";
let request = null;
let timer = 0;

function show(texts, note = "") {
  marked(...texts).forEach((parts, index) => Object.assign(outputs[index], { lang: engine.target, ariaBusy: null }).replaceChildren(...parts));
  say($("compare-note"), note);
}

async function translated(text, version, signal) {
  const body = { text, engine: `${engine.name}@${version}` };
  const [found] = (await call("v1/translate", { body, signal })).translations;
  if (found.error) throw new Error(sentence(found.error.message));
  return found.text;
}

async function compare() {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  const text = $("compare-text").value.toWellFormed();
  if (!text.trim() || !engine.versions.length) return show(["", ""]);
  for (const output of outputs) output.ariaBusy = "true";
  try {
    const [left, right] = await explained(Promise.all(selects.map(({ value }) => translated(text, value, signal))));
    if (!signal.aborted) show([left, right], left === right ? "The two translations are the same." : "The words that differ are marked.");
  } catch (error) {
    if (signal.aborted) return;
    show(["", ""]);
    say($("engines-problem"), error.message);
  }
}

// At first the newest version stands against the live one, or if it is live itself, against the base model.
export function compareVersions(latest) {
  engine = latest;
  const choices = [...versionChoices(engine), ["0", `Base model${engine.live === 0 ? " (live)" : ""}`]];
  const wanted = JSON.stringify([engine.name, choices]);
  if (wanted === offered) return;
  offered = wanted;
  offer(selects[1], choices);
  offer(selects[0], choices, ...[String(engine.live), "0"].filter((value) => value !== selects[1].value));
  $("compare-text").lang = engine.source;
  compare();
}

for (const select of selects) select.onchange = compare;
$("compare-text").oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(compare, 300);
};
