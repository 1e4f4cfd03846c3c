// The Translate view's text. Its files are in files.js.

import { call, explained, send, UNREACHABLE } from "./api.js";
import { $, byName, copy, element, offer, ownLanguages, say, sentence, stored } from "./dom.js";
import { offerEngines } from "./engines/choice.js";
import { followFiles, takeFiles } from "./files.js";
import { keysProfile } from "./key.js";
import { correctionsMemory, withCorrections } from "./review/memory.js";
import { UNSURE } from "./review/row.js";

const ALTERNATIVES = 3;

let languages = [];
let profiles = [];
let engines = [];
let memories = [];
let result = null;
let resultOf = null;
// What was typed before a swap put its translation in its place. Swapping back restores it.
let typed = null;
let request = null;
let timer = 0;
const voice = new Audio();

const nameOf = (code) => languages.find((each) => each.code === code)?.name ?? code;

function chosen() {
  const names = ["source", "target", "profile", "glossary", "memory"];
  const fields = [...names.map((name) => [name, $(name).value]), ["engine", $("trained").value]];
  return Object.fromEntries(fields.filter(([, value]) => value));
}

const corrected = (fields) => ($("use-corrections").checked ? withCorrections(fields, memories) : fields);

function offerLanguages(source = $("source").value, target = $("target").value) {
  const engine = engines.find(({ name }) => name === $("trained").value);
  // An engine serves one pair, and a profile may fix either side.
  const fixed = engine ? { source: engine.source, target: [engine.target] } : profiles.find(({ name }) => name === $("profile").value);
  const named = (codes) => byName(codes.map((code) => ({ code, name: nameOf(code) })));
  const sources = [["", "Detect it"], ...byName(languages.filter((each) => each.targets.length))];
  offer($("source"), fixed?.source ? named([fixed.source]) : sources, source);
  const reached = languages.filter(({ code }) => [code, ""].includes($("source").value)).flatMap((each) => each.targets);
  const foreign = ownLanguages.filter((code) => !code.startsWith("en"));
  offer($("target"), named(fixed?.target.length ? fixed.target : [...new Set(reached)]), target, ...foreign, "de", "en");
  offerSwap();
}

function offerSwap() {
  const { value } = $("target");
  $("swap").disabled = typed?.target !== value && ![...$("source").options].some((option) => option.value === value);
}

function swap() {
  const [text, source, target] = ["text", "source", "target"].map((name) => $(name).value);
  if (typed?.target === target) {
    offerLanguages(typed.source, source);
    [$("text").value, typed] = [typed.text, null];
  } else {
    // A result that has not come, or that is of other words or languages, must not replace the text.
    const current = result?.text && JSON.stringify(resultOf) === JSON.stringify({ text, ...chosen() });
    offerLanguages(target, source || result?.source);
    typed ??= { text, source, target: $("target").value };
    if (current) $("text").value = result.text;
  }
  changed();
}

export async function enter(shown, offered) {
  if (!languages.length) {
    languages = offered;
    offerLanguages(stored("source"), stored("target"));
    takeFiles(() => corrected(chosen()));
  }
  if (!result) translate();
  followFiles(shown);
  for (const [name, plural] of [["profile", "profiles"], ["glossary", "glossaries"], ["memory", "memories"]]) {
    const listed = (await call(`v1/${plural}`).catch(() => ({})))[plural] ?? [];
    if (name === "profile") profiles = listed;
    if (name === "memory") memories = listed;
    const unnamed = name === "profile" && keysProfile ? `The key's (${keysProfile})` : "None";
    offer($(name), [["", unnamed], ...listed.map((each) => [each.name, each.title ?? each.name])], $(name).value);
    $(name).parentElement.hidden = !listed.length;
  }
  $("use-corrections").parentElement.hidden = !memories.some(({ name }) => name === correctionsMemory());
  if (!$("use-corrections").parentElement.hidden) translate();
  const engine = $("trained").value;
  engines = await offerEngines($("trained"));
  // Meanwhile it may have been removed, or another of its versions made live.
  if (engine) offerLanguages(), translate();
}

function show(found, problem = "") {
  result = found;
  say($("translation"), found?.text);
  $("translation").lang = found?.target ?? "";
  $("translation").ariaBusy = null;
  $("text").lang = found?.source ?? "";
  say($("detected"), found?.source && !$("source").value ? `${guessed(resultOf.text).source ? "Taken for" : "Detected:"} ${nameOf(found.source)}` : "");
  say($("engine"), found && found.engine !== "none" ? found.engine : "");
  const warnings = found?.warnings.map(({ message }) => sentence(message)) ?? [];
  if (!warnings.length && (found?.confidence ?? 1) < UNSURE) warnings.push("The model was unsure of this translation. Check it, or look at the alternatives.");
  say($("text-warnings"), warnings.join(" "));
  say($("text-problem"), problem);
  $("copy").disabled = $("say").disabled = $("offer").disabled = !found?.text;
  expand(false);
  voice.pause();
}

function expand(isOpen) {
  $("offer").ariaExpanded = String(isOpen);
  $("alternatives").hidden = !isOpen;
  $("others").replaceChildren();
  say($("alternatives-state"));
}

// They take a search of their own, so they are asked for only when someone wants to see them.
async function offerAlternatives() {
  const shown = result;
  const isWanted = () => shown === result && !$("alternatives").hidden;
  expand($("alternatives").hidden);
  if (!isWanted()) return;
  say($("alternatives-state"), "Looking for alternatives…");
  try {
    if (!shown.alternatives) {
      const body = corrected({ ...guessed(resultOf.text), ...resultOf, alternatives: ALTERNATIVES });
      const [found] = (await explained(call("v1/translate", { body, signal: request.signal }))).translations;
      if (found.error) throw new Error(sentence(found.error.message));
      shown.alternatives ??= found.alternatives.filter((text) => text !== shown.text);
    }
    if (!isWanted()) return;
    $("others").replaceChildren(...shown.alternatives.map((_, place) => element("li", {}, choice(shown, place))));
    say($("alternatives-state"), shown.alternatives.length ? "Choose one to use it instead." : "There are no alternatives.");
  } catch (error) {
    if (isWanted()) error.name === "AbortError" ? expand(false) : say($("alternatives-state"), error.passing ? UNREACHABLE : error.message);
  }
}

// It changes places with the translation, so the focus stays where it is, and choosing again undoes it.
function choice(shown, place) {
  function click({ currentTarget }) {
    [shown.text, shown.alternatives[place]] = [shown.alternatives[place], shown.text];
    say($("translation"), shown.text);
    say(currentTarget, shown.alternatives[place]);
    voice.pause();
  }
  return element("button", { lang: shown.target, dir: "auto", click }, shown.alternatives[place]);
}

// A few Latin letters could be any language, and a wrong guess would start that model's download.
function guessed(text) {
  const own = [...ownLanguages, "en"].find((code) => [...$("source").options].some(({ value }) => value === code && code !== $("target").value));
  return own && /^[ -~]{1,11}$/.test(text.trim()) ? { source: own } : {};
}

async function translate() {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  const text = $("text").value.toWellFormed();
  if (!text.trim()) return show(null);
  $("translation").ariaBusy = "true";
  try {
    const asked = { text, ...chosen() };
    const body = corrected({ ...guessed(text), ...asked });
    const [found] = (await explained(call("v1/translate", { body, signal }))).translations;
    if (signal.aborted) return;
    resultOf = asked;
    found.error ? show(null, sentence(found.error.message)) : show(found);
  } catch (error) {
    if (signal.aborted) return;
    show(null, error.passing ? UNREACHABLE : error.message);
    if (error.passing || error.wait) timer = setTimeout(translate, 1000 * Math.max(2, error.wait));
  }
}

function changed() {
  stored("source", $("source").value);
  stored("target", $("target").value);
  offerSwap();
  translate();
}

$("text").oninput = () => {
  typed = null;
  clearTimeout(timer);
  timer = setTimeout(translate, 300);
};
for (const name of ["source", "profile"]) $(name).onchange = () => (offerLanguages(), changed());
$("trained").onchange = () => ((typed = null), offerLanguages(), changed());
for (const name of ["target", "glossary", "memory", "use-corrections"]) $(name).onchange = changed;
$("swap").onclick = swap;
$("offer").onclick = offerAlternatives;
$("clear").onclick = () => {
  [$("text").value, typed] = ["", null];
  $("text").focus();
  translate();
};
$("copy").onclick = () => copy(result.text, $("copy"));

voice.onplay = () => say($("say"), "Stop");
voice.onpause = () => say($("say"), "Listen");
$("say").onclick = async () => {
  if (!voice.paused) return voice.pause();
  const asked = result;
  try {
    const body = { text: asked.text, language: asked.target, profile: chosen().profile };
    const { response } = await explained(send("v1/speech", { body }));
    if (asked !== result) return;
    URL.revokeObjectURL(voice.src);
    voice.src = URL.createObjectURL(response);
    await voice.play();
  } catch (error) {
    if (error.name !== "AbortError") say($("text-problem"), error.message);
  }
};
