// The Search view: a query and its hits. The words stay out of the address, and so out of the history.

import { action } from "../actions.js";
import { call } from "../api.js";
import { $, count, element, offer, say } from "../dom.js";
import { followKept, nameOf, pathOf } from "./kept.js";
import { lineNode } from "./line.js";

const PAGE = 20;
// The seconds that are shown before and after a hit.
const AROUND = 30;

let languages = [];
let asked = null;
let next = null;
let stopping = new AbortController();

function hitNode(hit) {
  const shown = element("div", {}, lineNode(hit, languages));
  let isOpen = false;
  const around = action("Context", nameOf(hit), $("search-problem"), async () => {
    const at = (seconds) => new Date(Date.parse(hit.time) + 1000 * seconds).toISOString();
    const times = new URLSearchParams({ since: at(-AROUND), until: at(hit.end - hit.start + AROUND) });
    const { lines } = isOpen ? { lines: [hit] } : await call(`${pathOf(hit)}?${times}`);
    shown.replaceChildren(...lines.map((line) => lineNode(line.time === hit.time && line.text === hit.text ? hit : line, languages)));
    around.ariaExpanded = String((isOpen = !isOpen));
  });
  around.offer(true);
  around.ariaExpanded = "false";
  const title = element("header", {}, element("strong", { dir: "auto" }, nameOf(hit)), around);
  return element("li", { class: "card", tabindex: -1 }, title, shown);
}

// A page may be short, or empty, and still have a next. Gives the first new hit's node.
async function fetchMore() {
  stopping.abort();
  const { signal } = (stopping = new AbortController());
  const list = $("hits");
  const before = list.children.length;
  say($("search-problem"));
  say($("search-state"), "Searching…");
  $("more-hits").hidden = true;
  try {
    do {
      const query = new URLSearchParams({ ...asked, limit: before + PAGE - list.children.length, ...(next && { after: next }) });
      const page = await call(`v1/search?${query}`, { signal });
      if (signal.aborted) return;
      list.append(...page.hits.map(hitNode));
      next = page.next;
    } while (next && list.children.length < before + PAGE && !$("search").hidden);
    const found = list.children.length;
    say($("search-state"), found ? `${next ? "The newest " : ""}${count(found)} ${found === 1 ? "line" : "lines"}` : "Nothing was found.");
  } catch (error) {
    if (signal.aborted) return;
    say($("search-state"));
    say($("search-problem"), error.message);
  }
  $("more-hits").hidden = !next;
  return list.children[before];
}

function search() {
  const [kind, name] = $("search-in").value.split(/\/(.*)/);
  const fields = { q: $("search-words").value, since: $("search-since").value, ...(name ? { [kind]: name } : { kind }) };
  [asked, next] = [Object.fromEntries(Object.entries(fields).filter(([, value]) => value)), null];
  $("hits").replaceChildren();
  fetchMore();
}

function offerSources(kept) {
  const channels = kept.filter(({ kind }) => kind === "channel").map(({ name }) => [`channel/${name}`, name]).sort();
  const kinds = [["", "Everything"], ["channel", "All channels"], ["recording", "Recordings"], ["talk", "Talks"]];
  offer($("search-in"), [...kinds, ...channels], $("search-in").value);
}

export function enter(shown, known) {
  languages = known;
  offerSources([]);
  followKept({ onListed: offerSources, onChanged: () => asked && search() });
}

$("search-form").onsubmit = (event) => (event.preventDefault(), search());
$("search-in").onchange = $("search-since").onchange = () => $("search-words").value && search();
$("more-hits").onclick = async () => (await fetchMore())?.focus();
