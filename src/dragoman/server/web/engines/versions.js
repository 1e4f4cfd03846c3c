// The table of an engine's versions, newest first.

import { action, confirmed } from "../actions.js";
import { call, download } from "../api.js";
import { $, count, element, mirror } from "../dom.js";
import { isPointedAt } from "../steady.js";

const ORIGINS = { trained: "Trained", automatic: "Retrained by itself", imported: "Imported" };

// For a select: each version's number with its name.
export const versionChoices = ({ versions }) =>
  versions.toSorted((a, b) => b.version - a.version).map(({ version, live }) => [String(version), `Version ${version}${live ? " (live)" : ""}`]);

function versionRow({ name, refresh, version, origin, created, pairs, size, chrf, base_chrf: baseChrf }) {
  const [path, label] = [`v1/engines/${name}`, `version ${version}`];
  const button = (text, work) => action(text, label, $("engines-problem"), work);
  const promote = button("Promote", () => call(`${path}/promote`, { body: { version } }).then(refresh));
  const save = button("Export", () => download(`${path}/export?version=${version}`, `${name}-${version}.zip`));
  const remove = button("Remove", async () => {
    if (!(await confirmed(`Remove ${label} of ${name}?`, "It is deleted from the server, with its report.", "Remove it"))) return;
    await call(`${path}@${version}`, { method: "DELETE" }).then(refresh);
    $("engine-name").focus({ preventScroll: true });
  });
  const badge = element("span", { class: "badge" }, "Live");
  const note = (text) => element("span", { class: "faint" }, text);
  const node = element("tr", {},
    element("td", {}, `Version ${version} `, badge, note(`${ORIGINS[origin] ?? origin}, ${new Date(created).toLocaleDateString([], { dateStyle: "medium" })}`)),
    element("td", { "data-label": "Score" }, chrf.toFixed(1), note(`The base model had ${baseChrf.toFixed(1)}`)),
    element("td", { "data-label": "Trained on" }, `${count(pairs)} pairs`, note(`Takes ${count(size / 1e6)} MB`)),
    element("td", {}, element("div", { class: "actions" }, promote, remove, save)));

  function show({ live }) {
    badge.hidden = !live;
    save.offer(true);
    promote.offer(!live);
    remove.offer(!live);
  }
  return { node, show };
}

const showRows = mirror($("versions"), ({ name, version, created }) => `${name}@${version} ${created}`, versionRow, isPointedAt);

// `refresh` is called after a change to them.
export function showVersions({ name, versions }, refresh) {
  showRows(versions.toSorted((a, b) => b.version - a.version).map((each) => ({ ...each, name, refresh })));
}
