// The Queues view. Its charts are drawn from what it has seen while it was open.

import { action, answered, confirmed } from "./actions.js";
import { call, repeat } from "./api.js";
import { chart, SPAN } from "./chart.js";
import { $, count, duration, element, mirror, offer, say } from "./dom.js";
import { canRetry, fractionOf, hasFile, listJobs, report } from "./jobs.js";
import { isPointedAt } from "./steady.js";

// Results come in bursts, so a rate is taken over this many seconds.
const SMOOTHING = 6;
let most = 25;
let version = 0;

const button = (label, name, work) => action(label, name, $("queues-problem"), () => work().then(refresh));

function queueCard(queue) {
  const [backlog, throughput] = [chart("Items to do"), chart("Items a second")];
  const about = element("span", { class: "faint" });
  const path = `v1/queues/${encodeURIComponent(queue.name)}`;
  const toggle = button("Pause", queue.name, () =>
    call(`${path}/${queue.paused ? "resume" : "pause"}?tenant=${encodeURIComponent(queue.tenant)}`, { method: "POST" }));
  const header = element("header", {}, element("div", {}, element("h3", { dir: "auto" }, queue.name), about), toggle);
  let seen = [];

  function show(latest) {
    queue = latest;
    const time = performance.now() / 1000;
    const finished = queue.done + queue.failed;
    const before = seen.findLast((each) => each.time <= time - SMOOTHING) ?? seen[0];
    const rate = before ? Math.max(0, finished - before.finished) / Math.max(1, time - before.time) : 0;
    seen = [...seen.filter((each) => each.time > time - SPAN), { time, finished, rate, left: queue.waiting + queue.running }];
    backlog.show(seen.map((each) => [each.time, each.left]));
    throughput.show(seen.map((each) => [each.time, each.rate]));
    const facts = [
      queue.tenant !== "default" && queue.tenant,
      `Priority ${queue.priority}${queue.raised_to ? `, raised to ${queue.raised_to}` : ""}`,
      queue.paused ? "Paused" : queue.eta_seconds && `Empty in about ${duration(queue.eta_seconds)}`,
      queue.failed && `${count(queue.failed)} failed`,
    ];
    say(about, facts.filter(Boolean).join(" · "));
    toggle.offer(true, queue.paused ? "Resume" : "Pause");
  }
  return { node: element("article", { class: "card" }, header, element("div", { class: "charts" }, backlog.node, throughput.node)), show };
}

async function move(job) {
  [$("move-queue").value, $("move-priority").value] = [job.queue, job.priority];
  if (!(await answered($("move-dialog")))) return;
  const body = { queue: $("move-queue").value, priority: $("move-priority").valueAsNumber };
  await call(`v1/jobs/${job.id}`, { method: "PATCH", body });
}

function jobRow(job) {
  const name = job.file ?? job.reference ?? `Texts, ${new Date(job.created).toLocaleString()}`;
  const post = (verb) => call(`v1/jobs/${job.id}/${verb}`, { method: "POST" });
  const cancel = async () => {
    const consequence = "Its results so far are kept. The rest is dropped, and cannot be resumed.";
    if (await confirmed(`Cancel ${name}?`, consequence, "Cancel it")) await post("cancel");
  };
  const [queue, state] = [element("bdi"), element("span")];
  const { notes, show: showReport, save } = report((words) => say(state, words));
  const actions = [
    [button("Download", name, save), () => hasFile(job)],
    [button("Retry", name, () => post("retry")), () => canRetry(job)],
    [button("Move", name, () => move(job)), () => !job.finished],
    [button("Cancel", name, cancel), () => !job.finished],
  ];
  const [priority, counts] = [element("span", { class: "faint" }), element("span", { class: "faint" })];
  const bar = element("progress", { "aria-label": "Progress" });
  const languages = element("span", { class: "faint" }, `${job.source ?? "any"} → ${job.target.join(", ") || "transcript"}`);
  const node = element("tr", {},
    element("td", { title: job.id }, element("bdi", {}, name), languages),
    element("td", { "data-label": "Queue" }, queue, priority),
    element("td", {}, bar, counts),
    element("td", { "data-label": "State" }, state, notes),
    element("td", {}, element("div", { class: "actions" }, ...actions.map(([each]) => each))));

  function show(latest) {
    job = latest;
    say(queue, job.queue);
    say(priority, `Priority ${job.priority}`);
    say(counts, `${count(job.done)} of ${count(job.total)}`);
    showReport(job);
    state.classList.toggle("bad", job.failed > 0);
    bar.value = fractionOf(job);
    for (const [each, applies] of actions) each.offer(applies());
  }
  return { node, show };
}

const showQueues = mirror($("queue-cards"), ({ tenant, name, priority }) => JSON.stringify([tenant, name, priority]), queueCard, isPointedAt);
const showJobs = mirror($("jobs"), ({ id }) => id, jobRow, isPointedAt);

// The query's fields for the filters that are set.
function filters() {
  const fields = [...new URLSearchParams($("job-state").value), ["queue", $("job-queue").value], ["reference", $("job-reference").value.trim()]];
  if ($("job-files").checked) fields.push(["file", "true"]);
  return fields.filter(([, value]) => value);
}

function offerQueues(queues) {
  const select = $("job-queue");
  const names = [...new Set(["", select.value, ...queues.map(({ name }) => name)])].sort();
  // Only if they differ, or the list would close while it is being chosen from.
  if (JSON.stringify(names) === JSON.stringify([...select.options].map(({ value }) => value))) return;
  offer(select, names.map((name) => [name, name || "All"]), select.value);
}

async function refresh() {
  const [mine, chosen] = [++version, filters()];
  const [{ queues, consumers }, { jobs, next }] = await Promise.all([call("v1/queues"), listJobs([...chosen, ["limit", most]])]);
  if (mine !== version) return;
  showQueues(queues);
  offerQueues(queues);
  showJobs(jobs);
  say($("no-jobs"), jobs.length ? "" : chosen.length ? "No job matches." : "There are no jobs.");
  say($("no-consumers"), consumers ? "" : "No consumer is running, so jobs wait. Start one with “dragoman consumer”.");
  $("more-jobs").hidden = !next || most === 1000;
}

function showMost(number) {
  most = Math.min(1000, number);
  say($("queues-problem"));
  refresh().catch(({ message }) => say($("queues-problem"), message));
}

$("more-jobs").onclick = () => showMost(4 * most);
$("job-filters").onchange = () => (showJobs([]), showMost(25));

export const enter = (shown) => repeat(refresh, $("list-problem"), shown);
