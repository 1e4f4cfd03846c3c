// This tab's key. It is fixed for as long as the page is loaded, so nothing that was begun with one key is
// ever sent or shown with another: a new key loads the page anew.

import { $, say, sentence, stored } from "./dom.js";

// Where storage is refused, a new key crosses the reload in the tab's history.
const handed = history.state?.key;
if (handed !== undefined) history.replaceState(null, "");

// "" is the choice to go without. The device's key is only for a tab that has made no choice.
const chosen = () => stored("key", undefined, "sessionStorage");
if (chosen() === null && stored("key")) choose(stored("key"));
export const key = chosen() ?? handed ?? "";

export let leaving = false;
export let declined = false;
export let keysProfile = null;
let asking = null;

function choose(next) {
  stored("talk", null, "sessionStorage");
  stored("key", next, "sessionStorage");
}

function restart() {
  leaving = document.body.hidden = true;
  location.reload();
}

function use(next, remember) {
  // A key that another tab asked to have remembered is not this tab's to forget.
  if (remember) stored("key", next);
  else if ([key, next].includes(stored("key"))) stored("key", null);
  if (next === key) return $("key-dialog").close(next && "kept");
  choose(next);
  if (chosen() !== next) history.replaceState({ key: next }, "");
  restart();
}

// Why the server does not take a key, or "" if it does.
async function objection(secret) {
  const answer = await fetch("v1/key", { headers: { Authorization: `Bearer ${secret}` } }).catch(() => null);
  if (!answer) return "The server cannot be reached.";
  if (answer.ok) return "";
  const said = await answer.json().catch(() => ({}));
  return sentence(said.error?.message ?? `the server answered ${answer.status}`);
}

// True if the same key was given again, and is good. With another key it never settles.
export function askForKey(problem = "") {
  $("key-button").hidden = false;
  return (asking ??= new Promise((resolve) => {
    const dialog = $("key-dialog");
    say($("key-problem"), problem);
    dialog.returnValue = "";
    dialog.onclose = () => {
      [$("key").value, asking, declined] = ["", null, !dialog.returnValue];
      resolve(!declined);
    };
    dialog.showModal();
  }));
}

export function showOwner({ tenant, id, profile }) {
  keysProfile = profile;
  if (!id) return;
  $("key-button").hidden = false;
  say($("key-button"), `Key: ${tenant}`);
  say($("key-title"), `This tab has a key of ${tenant}`);
}

$("key-form").onsubmit = async (event) => {
  event.preventDefault();
  if (event.submitter?.value === "forget") return use("", false);
  const given = $("key").value.trim();
  const problem = await objection(given);
  if (!$("key-dialog").open) return;
  say($("key-problem"), problem);
  problem ? $("key").select() : use(given, $("keep-key").checked);
};
$("key-button").hidden = !key;
$("key-button").onclick = () => askForKey();
// The Back button may bring a page out of the browser's memory, from before the key was changed.
addEventListener("pageshow", () => (chosen() ?? key) !== key && restart());
