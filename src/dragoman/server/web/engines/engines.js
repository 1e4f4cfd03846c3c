// The Engines view: the tenant's engines, and the one that is open. The address names that one, so a reload keeps it.

import { action, answered, confirmed } from "../actions.js";
import { call, repeat } from "../api.js";
import { $, count, element, mirror, say } from "../dom.js";
import { compareVersions } from "./compare.js";
import { closeForm, isFormOpen, openForm, setUpForm } from "./form.js";
import { showReport } from "./report.js";
import { isUnderWay, showTraining } from "./training.js";
import { showVersions } from "./versions.js";

// Seconds between two looks at the engines, while one is being trained and while none is.
const [BUSY, IDLE] = [1, 5];

let languages = [];
let engines = [];
let opened = null;
let looks = 0;

const current = () => engines.find(({ name }) => name === opened);
const nameOf = (code) => languages.find((each) => each.code === code)?.name ?? code;

function standing({ live }) {
  if (live === null) return "No version is live";
  return live ? `Version ${live} is live` : "The base model is live";
}

const showList = mirror($("engine-list"), ({ name }) => name, ({ name }) => {
  const about = element("span", { class: "faint" });
  const button = element("button", { click: () => (closeForm(), open(name)) }, element("strong", {}, name), about);
  function show(engine) {
    say(about, `${engine.source} → ${engine.target} · ${isUnderWay(engine) ? "Training…" : standing(engine)}`);
    button.ariaCurrent = name === opened && !isFormOpen() ? "true" : null;
  }
  return { node: element("li", {}, button), show };
});

const showActions = mirror($("engine-actions"), ({ name }) => name, ({ name }) => {
  const path = `v1/engines/${name}`;
  const button = (label, work) => action(label, name, $("engines-problem"), work);
  const change = async (...request) => {
    await call(...request);
    await refresh();
    $(current() ? "engine-name" : "train-name").focus({ preventScroll: true });
  };
  async function cancel() {
    const consequence = "What it has learnt in this training is lost. Its versions stay as they are.";
    if (await confirmed(`Cancel the training of ${name}?`, consequence, "Cancel it")) await change(`${path}/cancel`, { method: "POST" });
  }
  async function remove() {
    const consequence = "All its versions and reports are deleted, and requests that name it will fail.";
    if (await confirmed(`Remove ${name}?`, consequence, "Remove it")) await change(path, { method: "DELETE" });
  }
  const actions = [
    [button("Cancel training", cancel), isUnderWay],
    [button("Retrain", () => openForm(current())), (engine) => !isUnderWay(engine)],
    [button("Stop retraining", () => change(path, { method: "PATCH", body: { retrain_after: 0 } })), (engine) => engine.retrain_after],
    [button("Roll back", () => change(`${path}/rollback`, { method: "POST" })), (engine) => engine.live],
    [button("Remove", remove), () => true],
  ];
  function show(engine) {
    for (const [each, applies] of actions) each.offer(true), (each.hidden = !applies(engine));
  }
  return { node: element("div", { class: "actions" }, ...actions.map(([each]) => each)), show };
});

function draw() {
  if (!current()) opened = engines[0]?.name ?? null;
  const engine = current();
  if (!engine && !isFormOpen()) openForm();
  $("train-close").hidden = $("new-engine").hidden = !engine;
  $("engine-panel").hidden = !engine || isFormOpen();
  showList(engines);
  if (!engine) return;
  const retraining = engine.retrain_after && `Retrains when ${engine.memory} has ${count(engine.retrain_after)} new entries`;
  say($("engine-name"), engine.name);
  say($("engine-about"), [`${nameOf(engine.source)} into ${nameOf(engine.target)}`, standing(engine), retraining].filter(Boolean).join(" · "));
  showActions([engine]);
  showTraining(engine);
  $("engine-versions").hidden = !engine.versions.length;
  showVersions(engine, refresh);
  compareVersions(engine);
  showReport(engine);
}

function open(name) {
  opened = name;
  if (!$("engines").hidden) history.replaceState(null, "", `#engines=${name}`);
  draw();
}

// Opens an engine that the server has just answered with. A list that was asked for before would undo that.
function adopt(engine) {
  looks += 1;
  engines = [...engines.filter(({ name }) => name !== engine.name), engine].sort((a, b) => (a.name < b.name ? -1 : 1));
  closeForm();
  open(engine.name);
  $("engine-name").focus();
}

async function refresh() {
  const mine = ++looks;
  const found = await call("v1/engines");
  if (mine !== looks) return;
  engines = found.engines;
  draw();
}

async function importVersion() {
  $("import-form").reset();
  if (!(await answered($("import-dialog")))) return;
  const [body, button] = [new FormData(), $("import-engine")];
  body.append("file", $("import-file").files[0]);
  const onSent = (fraction) => say(button, fraction < 1 ? `Sending, ${Math.floor(100 * fraction)}%` : "Checking…");
  say($("engines-problem"));
  button.disabled = true;
  try {
    adopt(await call(`v1/engines/${$("import-name").value}/import`, { body, onSent }));
  } catch (error) {
    say($("engines-problem"), error.message);
  }
  button.disabled = false;
  say(button, "Import");
}

$("new-engine").onclick = () => openForm();
$("import-engine").onclick = importVersion;
$("train-close").onclick = () => (closeForm(), draw(), $("engine-name").focus());

export function enter(shown, offered, name) {
  if (!languages.length) {
    languages = offered;
    setUpForm(languages, { isTaken: (wanted) => engines.some((each) => each.name === wanted), onOpen: () => engines.length && draw(), onStart: adopt });
  }
  opened = name ?? opened;
  repeat(refresh, $("list-problem"), shown, () => (engines.some(isUnderWay) ? BUSY : IDLE));
}
