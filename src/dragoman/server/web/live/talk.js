// What a talk's link opens. It needs no key.

import { call, download, repeat } from "../api.js";
import { $, byName, offer, ownLanguages, say, stored } from "../dom.js";
import { Feed } from "./feed.js";

const STATES = {
  loading: "Getting this language ready. The first time, that can take a few minutes…",
  lost: "The connection was lost. Trying again…",
  waiting: "The talk has not begun",
  live: "Live",
  interrupted: "The speaker's connection was lost. Waiting for them…",
  ended: "The speaker has stopped",
};

let talk = null;
let state = "";

const feed = new Feed($("talk-captions"), {
  onState(next) {
    say($("talk-state"), STATES[(state = next)]);
    $("talk-state").dataset.state = next === "live" ? "on" : next === "ended" ? "off" : "busy";
  },
  onProblem(message) {
    say($("talk-problem"), message);
    if (!feed.following) say($("talk-state"), "Not connected");
  },
});

function read() {
  say($("talk-problem"));
  if (talk) feed.follow(talk.id, talk.segment, $("talk-target").value, $("talk-aloud").checked);
}

export function enter(shown, id = "") {
  leave();
  // A speaker who has stopped may start again.
  const look = async () => {
    if (talk && state !== "ended") return;
    const first = !talk;
    const found = await call(`v1/talks/${encodeURIComponent(id)}`);
    if (!shown()) return;
    talk = found;
    if (first) offer($("talk-target"), byName(talk.languages), stored("talk-target"), ...ownLanguages, "en");
    if (first || talk.state !== "ended" || talk.segment > feed.after) read();
  };
  repeat(look, $("talk-problem"), shown, () => 3);
}

export function leave() {
  talk = null;
  feed.stop();
}

$("talk-target").onchange = () => (stored("talk-target", $("talk-target").value), read());
$("talk-aloud").onchange = read;
$("talk-subtitles").onclick = () =>
  talk && download(`v1/talks/${talk.id}/subtitles?target=${$("talk-target").value}`).catch(({ message }) => say($("talk-problem"), message));
