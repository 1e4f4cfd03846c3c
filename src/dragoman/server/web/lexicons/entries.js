// The entries of the memory or glossary that is open: a page of those that a search finds, each of which can be changed.

import { action, confirmed } from "../actions.js";
import { call, send } from "../api.js";
import { $, count, element, say } from "../dom.js";

const PAGE = 50;
const NOTES = ["context", "exact"];
const UNNAMED = { source: "Any source", target: "Any target" };
const names = new Intl.DisplayNames("en", { type: "language", languageDisplay: "standard" });

let lexicon = null;
let onChange = null;
let offset = 0;
let asking = null;
let typing = 0;

export const nameOf = (code) => UNNAMED[code] ?? names.of(code);
const languagesOf = (entry) => Object.keys(entry).filter((key) => !NOTES.includes(key));
const sourceOf = (entry) => entry[languagesOf(entry)[0]][0];
const keyOf = (entry) => JSON.stringify([sourceOf(entry), entry.context]);
const inLanguage = (code) => ({ dir: "auto", lang: code in UNNAMED ? "" : code });

// Shift+Enter makes a new line.
export function submitOnEnter(form) {
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("textarea")) return;
    event.preventDefault();
    form.requestSubmit();
  });
}

// An entry's source, and then its translations. `make` gives the node for one text.
function sides(entry, make) {
  const [source, ...targets] = languagesOf(entry).map((code) =>
    element("div", { class: "side" }, element("span", { class: "faint" }, code in UNNAMED ? "" : code), ...entry[code].map((text) => make(code, text))));
  return [element("div", {}, source), element("div", {}, ...targets)];
}

function showRow(row, entry) {
  const own = lexicon;
  const name = sourceOf(entry).slice(0, 80);
  const [source, targets] = sides(entry, (code, text) => element("p", inLanguage(code), text));
  const notes = [...(entry.context ?? []), ...(entry.exact ? ["Exact"] : [])];
  if (notes.length) source.append(element("p", { class: "faint note" }, notes.join(" · ")));
  async function remove() {
    if (!(await confirmed("Delete this entry?", name, "Delete it"))) return;
    const place = [...row.parentNode.children].indexOf(row);
    onChange(own.plural, await call(`${own.path}/entries`, { method: "DELETE", body: entry }));
    if (own.id !== lexicon.id) return;
    say($("lexicon-done"), "Deleted.");
    await load();
    const rows = $("entry-list").children;
    ((rows[place] ?? rows[rows.length - 1])?.querySelector("button") ?? $("entry-search")).focus();
  }
  const buttons = [["Edit", () => edit(row, entry)], ["Delete", remove]].map(([label, work]) => action(label, name, $("lexicons-problem"), work));
  for (const button of buttons) button.offer(true);
  row.replaceChildren(element("div", { class: "entry" }, source, targets, element("div", { class: "actions" }, ...buttons)));
  row.entry = entry;
  return row;
}

function edit(row, entry) {
  const own = lexicon;
  const field = (code, text) =>
    element("textarea", { ...inLanguage(code), name: code, rows: 1, "aria-label": nameOf(code) }, text);
  const [source, targets] = sides(entry, field);
  if (own.kind === "memory") {
    const contexts = (entry.context ?? [""]).map((value) => element("input", { name: "context", value, placeholder: "Context", "aria-label": "Context" }));
    source.append(element("div", { class: "note" }, ...contexts));
  } else if (!own.title) {
    const exact = element("input", { type: "checkbox", name: "exact", value: "true", ...(entry.exact && { checked: "" }) });
    source.append(element("label", { class: "check note" }, exact, "Exact"));
  }
  const close = (shown) => showRow(row, shown).querySelector("button").focus();
  let isSaving = false;
  async function submit(event) {
    event.preventDefault();
    if (isSaving) return;
    const typed = new FormData(form);
    const texts = (key) => typed.getAll(key).map((text) => text.trim()).filter(Boolean);
    const keys = [...languagesOf(entry), ...NOTES.filter((note) => texts(note).length)];
    const changed = Object.fromEntries(keys.map((key) => [key, texts(key)]));
    if (keys.some((key) => !changed[key].length)) return say($("lexicons-problem"), "An entry needs a text in each of its languages.");
    say($("lexicons-problem"));
    isSaving = true;
    try {
      onChange(own.plural, await replace(own, entry, changed));
      if (row.isConnected) close(changed), dropReplaced(row), say($("lexicon-done"), "Saved. The next translation uses it.");
    } catch (error) {
      say($("lexicons-problem"), error.message);
    }
    isSaving = false;
  }
  const cancel = element("button", { type: "button", class: "quiet", click: () => close(entry) }, "Cancel");
  const buttons = element("div", { class: "actions" }, element("button", { class: "primary" }, "Save"), cancel);
  const keydown = (event) => event.key === "Escape" && !event.isComposing && close(entry);
  const form = element("form", { class: "entry", submit, keydown }, source, targets, buttons);
  submitOnEnter(form);
  row.replaceChildren(form);
  const first = targets.querySelector("textarea");
  first.focus();
  first.setSelectionRange(first.value.length, first.value.length);
}

// The new entry is stored first, so that a refusal loses nothing.
async function replace({ path }, old, entry) {
  const store = () => call(`${path}/entries`, { body: entry });
  const stored = await store();
  if (keyOf(old) === keyOf(entry)) return stored;
  await call(`${path}/entries`, { method: "DELETE", body: old }).catch((error) => error.status === 404 || Promise.reject(error));
  // Two sources that differ only in what cannot be seen are one to the server, and then both have gone.
  return store();
}

// The rows that the entry in `row` has just taken the place of.
function dropReplaced(row) {
  const pair = (entry) => `${keyOf(entry)} ${languagesOf(entry).map((code) => (code in UNNAMED ? code : new Intl.Locale(code).minimize()))}`;
  for (const other of [...row.parentNode.children]) if (other !== row && pair(other.entry) === pair(row.entry)) other.remove();
}

export function showFirst(entry) {
  const row = showRow(element("li"), entry);
  $("entry-list").prepend(row);
  dropReplaced(row);
  say($("entry-range"));
}

async function load() {
  asking?.abort();
  const { signal } = (asking = new AbortController());
  const q = $("entry-search").value.trim();
  $("entry-list").ariaBusy = "true";
  try {
    const answer = await send(`${lexicon.path}/entries?${new URLSearchParams({ q, offset, limit: PAGE + 1 })}`, { signal });
    const found = (await answer.response.text()).split("\n").filter(Boolean).map((line) => JSON.parse(line));
    if (signal.aborted) return;
    if (!found.length && offset) return turn(-1);
    const shown = found.slice(0, PAGE);
    $("entry-list").replaceChildren(...shown.map((entry) => showRow(element("li"), entry)));
    const none = q ? "No entry has those words." : "It has no entries yet.";
    say($("entry-range"), shown.length ? `${count(offset + 1)} to ${count(offset + shown.length)}` : none);
    offerPages(found.length > PAGE);
  } catch (error) {
    if (signal.aborted) return;
    say($("lexicons-problem"), error.message);
  }
  $("entry-list").ariaBusy = null;
}

// The keyboard must not lose its place with a button that no longer applies.
function offerPages(hasMore) {
  const focused = document.activeElement;
  [$("entry-previous").disabled, $("entry-next").disabled] = [!offset, !hasMore];
  $("entry-pages").hidden = !offset && !hasMore;
  if ($("entry-pages").contains(focused) && focused.disabled) ($("entry-pages").querySelector(":enabled") ?? $("entry-search")).focus();
}

function turn(pages) {
  offset = Math.max(0, offset + pages * PAGE);
  return load();
}

export function showEntries(opened) {
  if (lexicon?.id !== opened.id) {
    $("entry-search").value = "";
    $("entry-list").replaceChildren();
    offset = 0;
  }
  lexicon = opened;
  load();
}

export function setUpEntries(changed) {
  onChange = changed;
  $("entry-previous").onclick = () => turn(-1);
  $("entry-next").onclick = () => turn(1);
  $("entry-search").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => ((offset = 0), load()), 250);
  };
}
