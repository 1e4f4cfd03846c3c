// The Queues view. Its charts are drawn from what it has seen while it was open.

import { call, download, repeat } from "./api.js";
import { chart, SPAN } from "./chart.js";
import { $, count, duration, element, mirror, say } from "./dom.js";
import { fractionOf, hasFile, stateOf } from "./jobs.js";

// Results come in bursts, so a rate is taken over this many seconds.
const SMOOTHING = 6;
let most = 25;

function button(label, work) {
  const click = async ({ target }) => {
    say($("queues-problem"));
    await work().then(refresh).catch(({ message }) => say($("queues-problem"), message));
    if (target.hidden) Object.assign(target.closest("tr"), { tabIndex: -1 }).focus();
  };
  return element("button", { class: "quiet", click }, label);
}

function queueCard(queue) {
  const [backlog, throughput] = [chart("Items to do"), chart("Items a second")];
  const about = element("span", { class: "faint" });
  const path = `v1/queues/${encodeURIComponent(queue.name)}`;
  const toggle = button("", () =>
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
    say(toggle, queue.paused ? "Resume" : "Pause");
    toggle.ariaLabel = `${toggle.textContent} ${queue.name}`;
  }
  return { node: element("article", { class: "card" }, header, element("div", { class: "charts" }, backlog.node, throughput.node)), show };
}

async function move(job) {
  const dialog = $("move-dialog");
  [$("move-queue").value, $("move-priority").value, dialog.returnValue] = [job.queue, job.priority, ""];
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  const body = { queue: $("move-queue").value, priority: $("move-priority").valueAsNumber };
  if (dialog.returnValue) await call(`v1/jobs/${job.id}`, { method: "PATCH", body });
}

function jobRow(job) {
  const name = job.file ?? job.reference ?? `Texts, ${new Date(job.created).toLocaleString()}`;
  const post = (action) => () => call(`v1/jobs/${job.id}/${action}`, { method: "POST" });
  const fetchAll = async () => {
    for (const target of job.target.length ? job.target : [""]) await download(`v1/jobs/${job.id}/file?target=${target}`);
  };
  const actions = [
    [button("Move", () => move(job)), () => !job.finished],
    [button("Cancel", post("cancel")), () => !job.finished],
    [button("Retry", post("retry")), () => job.failed && job.state !== "cancelled"],
    [button("Download", fetchAll), () => hasFile(job)],
  ];
  for (const [each] of actions) each.ariaLabel = `${each.textContent} ${name}`;
  const [queue, state] = [element("bdi"), element("td", { "data-label": "State" })];
  const [priority, counts] = [element("span", { class: "faint" }), element("span", { class: "faint" })];
  const bar = element("progress", { "aria-label": "Progress" });
  const languages = element("span", { class: "faint" }, `${job.source ?? "any"} → ${job.target.join(", ") || "transcript"}`);
  const node = element("tr", {},
    element("td", { title: job.id }, element("bdi", {}, name), languages),
    element("td", { "data-label": "Queue" }, queue, priority),
    element("td", {}, bar, counts),
    state,
    element("td", { class: "actions" }, ...actions.map(([each]) => each)));

  function show(latest) {
    job = latest;
    say(queue, job.queue);
    say(priority, `Priority ${job.priority}`);
    say(counts, `${count(job.done)} of ${count(job.total)}`);
    say(state, stateOf(job));
    state.classList.toggle("bad", job.failed > 0);
    bar.value = fractionOf(job);
    for (const [each, applies] of actions) each.hidden = !applies();
  }
  return { node, show };
}

const showQueues = mirror($("queue-cards"), ({ tenant, name, priority }) => JSON.stringify([tenant, name, priority]), queueCard);
const showJobs = mirror($("jobs"), ({ id }) => id, jobRow);

async function refresh() {
  const [{ queues, consumers }, { jobs, next }] = await Promise.all([call("v1/queues"), call(`v1/jobs?limit=${most}`)]);
  showQueues(queues);
  showJobs(jobs);
  say($("no-consumers"), consumers ? "" : "No consumer is running, so jobs wait. Start one with “dragoman consumer”.");
  $("more-jobs").hidden = !next || most === 1000;
}

$("more-jobs").onclick = () => (most = Math.min(1000, 4 * most));

export const enter = (shown) => repeat(refresh, $("queues-problem"), shown);
