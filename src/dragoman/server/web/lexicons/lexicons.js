// The Memories view: the tenant's memories and glossaries, and the one that is open. The address names that one.

import { action, answered, confirmed } from "../actions.js";
import { call, download, repeat } from "../api.js";
import { $, count, element, mirror, say, sentence } from "../dom.js";
import { setUpAdding, showAdding } from "./adding.js";
import { setUpEntries, showEntries, showFirst } from "./entries.js";

const KINDS = { memories: "memory", glossaries: "glossary" };
const FORMATS = { memories: ["tmx"], glossaries: ["tbx", "csv"] };

let lexicons = [];
let opened = null;
let drawn = null;
let looks = 0;
let isSetUp = false;

const current = () => lexicons.find(({ id }) => id === opened);
const size = ({ entries }) => (entries === 1 ? "1 entry" : `${count(entries)} entries`);

function described(plural, stored) {
  const id = `${plural}/${encodeURIComponent(stored.name)}`;
  return { ...stored, plural, id, path: `v1/${id}`, kind: KINDS[plural], shown: stored.title ?? stored.name };
}

const about = (lexicon) => `${lexicon.kind === "memory" ? "Memory" : "Glossary"} · ${size(lexicon)}`;

const showList = mirror($("lexicon-list"), ({ id }) => id, ({ id }) => {
  const [name, detail] = [element("strong"), element("span", { class: "faint" })];
  const button = element("button", { click: () => open(id) }, name, detail);
  function show(lexicon) {
    say(name, lexicon.shown);
    say(detail, about(lexicon));
    button.ariaCurrent = id === opened ? "true" : null;
  }
  return { node: element("li", {}, button), show };
});

const showActions = mirror($("lexicon-actions"), ({ id }) => id, ({ plural, path, shown }) => {
  const button = (label, work) => action(label, shown, $("lexicons-problem"), work);
  async function remove() {
    const consequence = "All its entries are deleted, and requests that name it will fail. Jobs that have it go on.";
    if (!(await confirmed(`Delete ${shown}?`, consequence, "Delete it"))) return;
    await call(path, { method: "DELETE" });
    await refresh();
    $(current() ? "lexicon-name" : "new-memory").focus();
  }
  const actions = [
    button("Add files", () => $("lexicon-files").click()),
    ...FORMATS[plural].map((format) => button(`Export ${format.toUpperCase()}`, () => download(`${path}/export?format=${format}`))),
    button("Delete", remove),
  ];
  for (const each of actions) each.offer(true);
  actions[0].ariaLabel = `Add files to ${shown}`;
  return { node: element("div", { class: "actions" }, ...actions), show() {} };
});

function draw() {
  if (!current()) opened = lexicons[0]?.id ?? null;
  const lexicon = current();
  $("lexicon-panel").hidden = !lexicon;
  $("no-lexicons").hidden = Boolean(lexicon);
  showList(lexicons);
  const isAnother = drawn !== opened;
  drawn = opened;
  if (!lexicon) return;
  const named = lexicon.languages.filter((code) => !["source", "target"].includes(code));
  say($("lexicon-name"), lexicon.shown);
  say($("lexicon-about"), [about(lexicon), named.join(", ")].filter(Boolean).join(" · "));
  showActions([lexicon]);
  if (!isAnother) return;
  say($("lexicon-done"));
  showAdding(lexicon);
  showEntries(lexicon);
}

function open(id) {
  opened = id;
  if (!$("memories").hidden) history.replaceState(null, "", `#memories=${id}`);
  draw();
}

// Takes in what the server has just said of one. A list that was asked for before would undo that.
function adopt(plural, stored) {
  looks += 1;
  const lexicon = described(plural, stored);
  const place = lexicons.findIndex(({ id }) => id === lexicon.id);
  lexicons = place < 0 ? [...lexicons, lexicon] : lexicons.with(place, lexicon);
  draw();
  return lexicon;
}

async function refresh() {
  const mine = ++looks;
  const listed = async (plural) => (await call(`v1/${plural}`))[plural].map((each) => described(plural, each));
  const found = [...(await listed("memories")), ...(await listed("glossaries"))];
  if (mine !== looks) return;
  lexicons = found;
  draw();
}

// Without files, this only makes it.
async function merge({ plural, path }, files) {
  const body = files.length ? new FormData() : [];
  for (const file of files) body.append("file", file);
  const onSent = (fraction) => say($("lexicon-sent"), fraction < 1 ? `Sending, ${Math.floor(100 * fraction)}%` : "Reading…");
  say($("lexicons-problem"));
  try {
    const receipt = await call(`${path}/entries`, { body, onSent });
    const { id } = adopt(plural, receipt);
    drawn = null;
    open(id);
    const added = files.length ? [`Added ${files.map(({ name }) => name).join(", ")}.`] : [];
    say($("lexicon-done"), [...added, ...receipt.warnings.map(({ message }) => sentence(message))].join(" "));
    $("lexicon-name").focus();
  } catch (error) {
    say($("lexicons-problem"), error.message);
  }
  say($("lexicon-sent"));
}

async function create(plural) {
  const field = $("lexicon-new-name");
  const named = () => described(plural, { name: field.value.trim() });
  $("lexicon-form").reset();
  say($("lexicon-title"), `New ${KINDS[plural]}`);
  field.setCustomValidity("");
  field.oninput = () =>
    field.setCustomValidity(lexicons.some(({ id }) => id === named().id) ? `A ${KINDS[plural]} has this name already.` : "");
  if (await answered($("lexicon-dialog"))) await merge(named(), [...$("lexicon-new-files").files]);
}

$("new-memory").onclick = () => create("memories");
$("new-glossary").onclick = () => create("glossaries");
$("lexicon-files").onchange = ({ target }) => {
  if (target.files.length) merge(current(), [...target.files]);
  target.value = "";
};
for (const type of ["dragover", "drop"]) {
  addEventListener(type, async (event) => {
    if ($("memories").hidden || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (type !== "drop") return;
    const [lexicon, files] = [current(), [...event.dataTransfer.files]];
    if (!lexicon) return say($("lexicons-problem"), "Make a memory or a glossary first.");
    const question = `Add ${files.map(({ name }) => name).join(", ")} to ${lexicon.shown}?`;
    if (await confirmed(question, "An entry that has the same source is replaced.", "Add")) merge(lexicon, files);
  });
}

export function enter(shown, languages, id) {
  if (!isSetUp) {
    isSetUp = true;
    setUpEntries(adopt);
    setUpAdding(languages, (lexicon, stored, entry) => (adopt(lexicon.plural, stored), lexicon.id === opened && showFirst(entry)));
  }
  opened = id ?? opened;
  // A review may have corrected it since.
  drawn = null;
  repeat(refresh, $("list-problem"), shown, () => 5);
}
