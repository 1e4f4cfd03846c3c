// The main points of a version's report. The whole is a page with styles of its own, so it is a download.

import { call, download } from "../api.js";
import { $, count, element, offer, say, sentence } from "../dom.js";
import { marked } from "./differences.js";
import { versionChoices } from "./versions.js";

const [MOST_SENTENCES, MOST_WORDS] = [3, 15];

let name = null;
let offered = "";
let request = null;

const path = (format) => `v1/engines/${name}/report?version=${$("report-version").value}&format=${format}`;
const faint = (...text) => element("p", { class: "faint" }, ...text);
const part = (title, items, ...nodes) => (items.length ? [element("h4", {}, title), ...nodes] : []);

function figures({ systems, pairs }) {
  const [base, own] = [systems[0], systems.at(-1)];
  const change = (measure, unit = "") => `${base[measure].toFixed(1)} → ${own[measure].toFixed(1)}${unit}`;
  const tiles = [
    ["Score (chrF)", change("chrf"), "Likeness to your translations, out of 100"],
    ["Editing left (TER)", change("ter"), "Edits for 100 words. Lower is better."],
    own.term_accuracy !== null && base.term_accuracy !== null && ["Your terms", change("term_accuracy", "%"), "How often it used your usual word"],
    ["Sentences", `${count(own.better)} better`, `${count(own.worse)} worse, of ${count(pairs)}`],
  ];
  return element("dl", { class: "figures" }, ...tiles.filter(Boolean).map(([title, value, meaning]) =>
    element("div", { class: "card" }, element("dt", { class: "faint" }, title), element("dd", {}, value), element("dd", { class: "faint" }, meaning))));
}

function example({ source, reference, first, last }, report) {
  const [before, after] = marked(first.text, last.text);
  const rows = [["Source", report.source, source], ["Yours", report.target, reference], ["Base model", report.target, ...before], ["This version", report.target, ...after]];
  return element("dl", { class: "card example" }, ...rows.flatMap(([title, lang, ...text]) =>
    [element("dt", { class: "faint" }, title), element("dd", { lang, dir: "auto" }, ...text)]));
}

function changes(report) {
  const changed = report.changed.filter(({ first }) => first);
  const gains = changed.filter(({ first, last }) => last.chrf >= first.chrf);
  const losses = changed.filter((each) => !gains.includes(each));
  return [["Largest gains", gains], ["Largest losses", losses]].flatMap(([title, sentences]) =>
    part(title, sentences, ...sentences.slice(0, MOST_SENTENCES).map((each) => example(each, report))));
}

function data({ training }) {
  if (!training) return [];
  const uses = `Of ${count(training.read)} pairs, ${count(training.training)} were for training, ${count(training.tuning)} for telling when to stop, and ${count(training.test)} for the test.`;
  const dropped = training.dropped.map((each) => element("li", {}, `${count(each.count)} dropped: ${each.why}`));
  return [element("h4", {}, "Your data"), element("p", {}, uses), element("ul", {}, ...dropped)];
}

function lacking({ coverage, source }) {
  const words = coverage?.commonest.slice(0, MOST_WORDS) ?? [];
  const chips = element("ul", { class: "chips", lang: source }, ...words.map(({ word }) => element("li", { dir: "auto" }, word)));
  return part("Words that your data lacks", words, faint("Translations that have these words are the best ones to add."), chips);
}

async function load() {
  request?.abort();
  const { signal } = (request = new AbortController());
  $("report").replaceChildren();
  if (!$("report-version").value) return;
  try {
    const report = await call(path("json"), { signal });
    if (signal.aborted) return;
    $("report").replaceChildren(
      element("p", {}, report.training?.verdict ?? ""),
      ...report.warnings.map(({ message }) => element("p", { class: "notice" }, sentence(message))),
      figures(report),
      faint("Each arrow leads from the base model to this version."),
      ...changes(report),
      ...data(report),
      ...lacking(report),
    );
  } catch (error) {
    if (signal.aborted) return;
    $("report").replaceChildren(element("p", { class: "problem" }, error.message));
    if (error.passing || error.wait) offered = ""; // The next look at the engines asks again.
  }
}

// A new version's report takes the place of the one that is shown.
export function showReport(engine) {
  const wanted = JSON.stringify([engine.name, engine.versions.map(({ created }) => created)]);
  if (wanted === offered) return;
  [name, offered] = [engine.name, wanted];
  offer($("report-version"), versionChoices(engine).map(([version]) => [version, `Version ${version}`]));
  load();
}

$("report-version").onchange = load;
$("report-save").onclick = () =>
  download(path("html"), `${name}-${$("report-version").value}-report.html`).catch(({ message }) => say($("engines-problem"), message));
