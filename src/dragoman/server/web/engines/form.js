// The form that starts a training, of a new engine or of one that exists.

import { call, explained } from "../api.js";
import { $, byName, count, element, offer, ownLanguages, say, stored } from "../dom.js";

let view = null;
let files = [];
let sending = null;

export const isFormOpen = () => !$("train").hidden;

export function closeForm() {
  $("train").hidden = true;
}

// With an `engine`, the form trains that one again.
export function openForm(engine = null) {
  $("train").hidden = false;
  say($("train-title"), engine ? `Retrain ${engine.name}` : "Train an engine");
  say($("train-problem"));
  $("train-again").hidden = !engine;
  $("train-name").value = engine?.name ?? "";
  $("train-name").disabled = Boolean(engine);
  $("train-name").setCustomValidity("");
  $("train-after").value = engine?.retrain_after ?? "";
  for (const side of ["source", "target"]) {
    const select = $(`train-${side}`);
    if (engine) select.value = engine[side];
    select.disabled = Boolean(engine?.versions.length);
  }
  list([]);
  offerMemories(engine?.memory);
  view.onOpen();
  // The button that opened the form may have gone with the engine's panel.
  if (document.activeElement.closest("#engines button")) $("train-choose").focus();
}

async function offerMemories(preferred) {
  const { memories } = await call("v1/memories").catch(() => ({ memories: [] }));
  const named = memories.map(({ name, title, entries }) => [name, `${title ?? name} (${count(entries)})`]);
  offer($("train-memory"), [["", "None"], ...named], preferred);
  $("train-memory").parentElement.hidden = !memories.length;
  offerRetraining();
}

function offerRetraining() {
  $("train-after").disabled = files.length > 0 || !$("train-memory").value;
}

function list(chosen) {
  files = chosen;
  $("train-list").replaceChildren(...files.map((file) => {
    const click = () => (list(files.filter((each) => each !== file)), $("train-choose").focus());
    const leave = element("button", { type: "button", class: "quiet", "aria-label": `Leave out ${file.name}`, click }, "×");
    return element("li", {}, element("bdi", {}, file.name), leave);
  }));
  offerRetraining();
}

// A file takes the place of one with its name, which it is likely to be a mended copy of.
function take([...added]) {
  list([...files.filter((file) => !added.some(({ name }) => name === file.name)), ...added]);
  say($("train-problem"));
}

function fields() {
  const body = new FormData();
  for (const name of ["source", "target", "memory", "minutes"]) {
    const { value } = $(`train-${name}`);
    if (value) body.append(name, value);
  }
  if (!$("train-after").disabled) body.append("retrain_after", $("train-after").valueAsNumber || 0);
  for (const file of files) body.append("file", file);
  return body;
}

async function start(event) {
  event.preventDefault();
  if (sending) return;
  if (!files.length && !$("train-memory").value) return say($("train-problem"), "Choose the translations to train on first.");
  const onSent = (fraction) => say($("train-sent"), fraction < 1 ? `Sending, ${Math.floor(100 * fraction)}%` : "Checking your translations…");
  say($("train-problem"));
  try {
    sending = call(`v1/engines/${$("train-name").value}/train`, { body: fields(), onSent });
    view.onStart(await explained(sending));
  } catch (error) {
    // The form may have been left while the files were on their way.
    say($($("train").checkVisibility() ? "train-problem" : "engines-problem"), error.message);
  }
  sending = null;
  say($("train-sent"));
}

// `isTaken` tells whether an engine has a name. `onStart` gets the engine whose training the server has taken on.
export function setUpForm(languages, { isTaken, onOpen, onStart }) {
  view = { onOpen, onStart };
  offer($("train-source"), byName(languages), stored("source"), "en");
  offer($("train-target"), byName(languages), ...[stored("target"), ...ownLanguages, "de", "en"].filter((code) => code !== $("train-source").value));
  $("train-name").oninput = ({ target }) =>
    target.setCustomValidity(isTaken(target.value) ? "An engine has this name already. Retrain it, or choose another name." : "");
}

$("train").onsubmit = start;
// A field that is folded away could not show what is wrong with it.
$("train-options").addEventListener("invalid", () => ($("train-options").open = true), true);
$("train-memory").onchange = offerRetraining;
$("train-choose").onclick = () => $("train-files").click();
$("train-files").onchange = () => (take($("train-files").files), ($("train-files").value = ""));
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if ($("engines").hidden || !view || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("train-drop").classList.toggle("over", type === "dragover");
    if (type !== "drop") return;
    if (!isFormOpen()) openForm();
    take(event.dataTransfer.files);
  });
}
