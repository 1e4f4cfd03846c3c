// Which view is shown. Each is a module with `enter(stillShown)`, which is called whenever it is opened.

import { call, UNREACHABLE } from "./api.js";
import { $, pause, say, stored } from "./dom.js";
import * as engines from "./engines/engines.js";
import { showOwner } from "./key.js";
import * as memories from "./lexicons/lexicons.js";
import * as live from "./live/live.js";
import * as projector from "./live/projector.js";
import * as talk from "./live/talk.js";
import * as queues from "./queues.js";
import * as review from "./review/review.js";
import * as search from "./search/search.js";
import * as services from "./services.js";
import * as translate from "./translate.js";

// A talk's link opens these, with no key. They also have `leave`.
const linked = { talk, projector };
const views = { translate, review, live, search, memories, engines, queues, services, ...linked };
let visit = 0;
let languages = null;

function dismiss() {
  for (const problem of $("alerts").querySelectorAll(".problem")) say(problem);
}

async function open(event) {
  const [asked, id] = location.hash.slice(1).split(/[=&]/);
  const name = Object.hasOwn(views, asked) ? asked : "translate";
  const mine = ++visit;
  const shown = () => mine === visit;
  dismiss();
  for (const each in views) $(each).hidden = each !== name;
  document.documentElement.dataset.view = name;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  // A listener has no key, and the other views would only ask for one.
  document.querySelector("nav").hidden = name in linked;
  const heading = $(name).querySelector("h1");
  document.title = `${heading.textContent} · Dragoman`;
  if (event) heading.focus();
  for (const view of Object.values(linked)) view.leave();
  if (name in linked) return linked[name].enter(shown, id);
  while (!languages && shown()) {
    try {
      showOwner(await call("v1/key"));
      ({ languages } = await call("v1/languages"));
      say($("offline"));
    } catch (error) {
      say($("offline"), error.passing ? UNREACHABLE : error.message);
      await pause(Math.max(2, error.wait));
    }
  }
  if (shown()) views[name].enter(shown, languages, id);
}

const system = matchMedia("(prefers-color-scheme: dark)");

function paint(chosen = stored("theme")) {
  const dark = chosen ? chosen === "dark" : system.matches;
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  say($("theme"), dark ? "Light" : "Dark");
  $("theme").ariaLabel = `${dark ? "Light" : "Dark"} theme`;
}

$("theme").onclick = () => {
  const chosen = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  stored("theme", (chosen === "dark") === system.matches ? null : chosen);
  paint(chosen);
};
system.onchange = () => paint();
$("dismiss").onclick = dismiss;
addEventListener("hashchange", open);
paint();
open();
