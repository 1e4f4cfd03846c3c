// What is searched, and the recordings and talks that could be: to keep, and to forget.

import { action, confirmed } from "../actions.js";
import { call } from "../api.js";
import { $, count, element, say } from "../dom.js";
import { clock } from "./line.js";

const KINDS = { channel: "Channel", recording: "Recording", talk: "Talk" };
// The rows that are shown at first, and that each press adds.
const ROWS = 20;

let listeners;
let most = ROWS;

export const nameOf = ({ kind, name, title }) => title ?? (kind === "channel" ? name : KINDS[kind]);
export const pathOf = ({ kind, name }) => `v1/transcripts/${kind}/${encodeURIComponent(name)}`;

async function everyTranscript() {
  const kept = [];
  let next;
  do {
    const page = await call(`v1/transcripts?limit=1000${next ? `&after=${next}` : ""}`);
    kept.push(...page.transcripts);
    next = page.next;
  } while (next);
  return kept;
}

function row(item, facts, label, work) {
  const button = action(label, nameOf(item), $("search-problem"), async () => {
    if (!(await work())) return;
    await refresh();
    $("transcripts").querySelector("summary").focus();
    listeners.onChanged();
  });
  button.offer(true);
  const about = element("span", { class: "faint" }, [KINDS[item.kind], ...facts].join(" · "));
  return element("li", {}, element("div", {}, element("strong", { dir: "auto" }, nameOf(item)), about), button);
}

function keptRow(item) {
  const facts = [`${count(item.lines)} ${item.lines === 1 ? "line" : "lines"}`, clock(item.last ?? item.created)];
  const rest = item.kind === "channel" ? "The server goes on following the channel." : "That cannot be undone once its job or talk is gone.";
  return row(item, facts, "Forget", async () => {
    if (!(await confirmed(`Forget ${nameOf(item)}?`, `Its kept lines are deleted. ${rest}`, "Forget it"))) return false;
    await call(pathOf(item), { method: "DELETE" });
    return true;
  });
}

const unkeptRow = (item) => row(item, [clock(item.created), "not kept"], "Keep", () => call(pathOf(item), { method: "PUT", body: {} }));

async function refresh() {
  const [kept, { jobs }, { talks }] = await Promise.all([everyTranscript(), call("v1/jobs?file=true"), call("v1/talks")]);
  const names = new Set(kept.map(({ name }) => name));
  const unkept = [
    ...jobs.filter((job) => ["recording", "dub"].includes(job.kind)).map(({ id, file, created }) => ({ kind: "recording", name: id, title: file, created })),
    ...talks.map(({ id, created }) => ({ kind: "talk", name: id, created })),
  ].filter(({ name }) => !names.has(name));
  const all = [...kept, ...unkept].sort((a, b) => (b.kind === "channel") - (a.kind === "channel") || b.created.localeCompare(a.created));
  $("transcript-list").replaceChildren(...all.slice(0, most).map((item) => (names.has(item.name) ? keptRow(item) : unkeptRow(item))));
  $("more-transcripts").hidden = all.length <= most;
  $("transcripts").hidden = !all.length;
  $("transcripts").open ||= !kept.length;
  $("nothing-kept").hidden = kept.length > 0;
  say($("transcripts-count"), `${count(kept.length)} kept${unkept.length ? `, ${count(unkept.length)} not` : ""}`);
  listeners.onListed(kept);
}

const tryRefresh = () => refresh().catch(({ message }) => say($("search-problem"), message));

// `onListed` gets what is kept. `onChanged` is called when something has been kept or forgotten.
export function followKept(given) {
  listeners = given;
  tryRefresh();
}

$("more-transcripts").onclick = () => ((most += ROWS), tryRefresh());
