// The Services view.

import { call, repeat } from "./api.js";
import { $, count, element, mirror, say } from "./dom.js";

// Each item is a key, and then its cells.
function table(body) {
  const labels = [...body.previousElementSibling.querySelectorAll("th")].map((each) => each.textContent);
  return mirror(body, ([key]) => key, () => {
    const cells = labels.map((label) => element("td", { "data-label": label }));
    return { node: element("tr", {}, ...cells), show: ([, ...values]) => cells.forEach((cell, index) => say(cell, values[index])) };
  });
}

const showWorkers = table($("workers"));
const showModels = table($("models"));
const showNames = mirror($("service-names"), String, (name) => ({ node: element("li", {}, name), show() {} }));
const showFigures = mirror($("figures"), ([name]) => name, ([name]) => {
  const value = element("dd");
  return { node: element("div", { class: "card" }, element("dt", { class: "faint" }, name), value), show: ([, shown]) => say(value, shown) };
});

const megabytes = (bytes) => `${count(Math.round(bytes / 1e6))} MB`;

async function refresh() {
  const { services, workers, models, loading, streams, lag } = await call("v1/services");
  showFigures([
    ["Live streams", streams],
    ["Live delay", streams ? `${lag.toFixed(1)} s` : "–"],
    ["Workers", workers.length],
    ["Models' memory, estimated", megabytes(models.reduce((sum, { memory }) => sum + memory, 0))],
  ]);
  showWorkers(workers.flatMap((worker) => worker.services.map((each) => [
    `${worker.id} ${each.name}`,
    `${worker.name} (${worker.draining ? "draining" : worker.address ?? "dials out"})`,
    each.name + (each.standby ? ", on standby" : ""),
    each.languages.join(", ") || "All",
    each.live,
    each.bulk,
    each.seconds === null ? "–" : `${count(1000 * each.seconds)} ms`,
  ])));
  showModels([
    ...models.map(({ name, lane, memory, pending }, index) => [index, name, lane === "live" ? "Live" : "Bulk", megabytes(memory), pending]),
    ...loading.map(({ label, done, total }) => [label, label, "–", "–", total ? `${Math.floor((100 * done) / total)}% done` : "–"]),
  ]);
  showNames(services.map(({ name }) => name));
  $("no-workers").hidden = workers.length > 0;
  $("no-models").hidden = models.length + loading.length > 0;
}

export const enter = (shown) => repeat(refresh, $("list-problem"), shown);
