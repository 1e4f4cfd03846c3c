// Large captions and nothing else, for a projector or an overlay on video. The link has all of its settings.

import { $, say } from "../dom.js";
import { stayAwake } from "./awake.js";
import { Feed, STATES } from "./reading/feed.js";
import { findTalk } from "./reading/finding.js";
import { RollUp } from "./reading/rollup.js";

// In seconds. After so long with no new words, an overlay clears the picture.
const LINGER = 10;
const TROUBLES = ["lost", "interrupted", "crowded", "full", "gone"];

const view = $("projector");
const screen = new RollUp($("projector-lines"), () => show(state));
const feed = new Feed(screen, { onState: show, onLive: wake, onRefused: (message) => (refusal = message), isUnattended: true });
let state = "connecting";
let refusal = "";
let fading = 0;
let letSleep = () => {};

// Until there are words, any state is worth telling: a blank screen looks broken.
function show(next) {
  state = next;
  const isBlank = !screen.transcript.lines.length && !view.classList.contains("transparent") && state !== "live";
  say($("projector-state"), TROUBLES.includes(state) || isBlank ? STATES[state][1] : refusal);
}

function wake() {
  view.classList.remove("silent");
  clearTimeout(fading);
  fading = setTimeout(() => view.classList.add("silent"), 1000 * LINGER);
}

function within(given, least, most, usual) {
  return Number.isFinite(parseFloat(given)) ? Math.min(Math.max(parseFloat(given), least), most) : usual;
}

export async function enter(shown, id = "") {
  const asked = new URLSearchParams(location.hash.slice(1));
  view.classList.toggle("transparent", asked.get("background") === "transparent");
  view.style.setProperty("--size", within(asked.get("size"), 1, 12, 4));
  view.style.setProperty("--lines", Math.round(within(asked.get("lines"), 1, 10, 3)));
  letSleep = stayAwake();
  const talk = await findTalk(id, shown, show);
  if (!talk) return;
  wake();
  feed.follow(talk.id, asked.get("language") ?? "");
  feed.showUpTo(talk.segment);
}

export function leave() {
  refusal = "";
  letSleep();
  feed.leave();
}

view.ondblclick = () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen());
