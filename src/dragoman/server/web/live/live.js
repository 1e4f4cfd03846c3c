// The Live view. The speaker talks into a talk, and reads it as one of its listeners.

import { confirmed } from "../actions.js";
import { call, repeat } from "../api.js";
import { $, byName, offer, ownLanguages, say, stored } from "../dom.js";
import { offerEngines } from "../engines/choice.js";
import { STATES } from "./reading/feed.js";
import { INSECURE } from "./speaker/microphone.js";
import { Reader } from "./reading/reader.js";
import { showSharing, toggleSharing } from "./speaker/sharing.js";
import { Speaking } from "./speaker/speaking.js";
import { deleteTalk, talkList } from "./speaker/talks.js";

const GONE = "This talk has been deleted or has expired, so its link no longer works. You can still save its text, and start again for a new one.";
const WHILE_OFF = {
  interrupted: "Your talk was interrupted. Start speaking to go on with it.",
  live: "This talk is being spoken elsewhere",
  lost: STATES.lost[1],
};
// In seconds. For so long the microphone's button takes no further press, be it a click, a tap or a key.
const BETWEEN_PRESSES = 1;

let languages = [];
let engines = [];
let talks = [];
let talk = null;
let making = null;
let isJustPressed = false;
// If this tab has spoken into its talk, the feed may say so for a moment after it has stopped.
let hasSpoken = false;

const complain = (message) => say($("live-problem"), message);
const attempt = (work) => () => work().catch((error) => complain(error.message));
const reader = new Reader("live", (state) => (state === "gone" ? lose() : show()));
const speaking = new Speaking({
  haveTalk: claimTalk,
  onChange: show,
  onReady: () => ["ended", "lost"].includes(reader.feed.state) && reader.follow(),
  // A speaker sees their own words even while they cannot listen to their talk.
  onTranscript: (event) => reader.feed.isConnected || reader.transcript.write([event]),
  onProblem: (message, code) => (code === "not_found" || (code === "conflict" && !talk) ? lose() : complain(message)),
});
const showTalks = talkList({ onResume: resume, onDeleted: look });

function show() {
  const { phase } = speaking;
  const { state } = reader.feed;
  const [light, text] = speaking.status ?? ["off", (talk && !(hasSpoken && state === "live") && WHILE_OFF[state]) || "Not listening"];
  say($("live-state"), text);
  $("live-state").dataset.state = light;
  const isTrouble = ["loading", "crowded", "full"].includes(state) || (state === "lost" && phase !== "off" && !speaking.isLost);
  say($("live-feed"), talk && isTrouble ? `Your captions: ${STATES[state][1]}` : "");
  say($("microphone"), { on: "Stop", finishing: "Stopping…" }[phase] ?? "Start speaking");
  $("microphone").classList.toggle("on", ["on", "finishing"].includes(phase));
  $("microphone").ariaDisabled = String(isJustPressed || ["asking", "finishing"].includes(phase));
  // An engine fixes the speaker's language, and a talk keeps the engine, or the language, that it was made with.
  const source = (talk ?? chosenEngine())?.source;
  if (source) $("live-source").value = source;
  $("live-source").disabled = phase !== "off" || Boolean(source);
  $("live-engine").disabled = phase !== "off" || Boolean(talk);
  if (talk) showTalksEngine();
  // A talk's engine may have been removed since, and is then not among the choices.
  $("live-engine").parentElement.hidden = !engines.length || Boolean(talk?.engine && !chosenEngine());
  $("new-talk").disabled = phase !== "off" || !talk;
  $("delete-talk").disabled = !talk;
  showTalks(talks.filter(({ id }) => id !== talk?.id), phase === "off");
}

function showTalksEngine() {
  const name = talk.engine?.split("@")[0];
  $("live-engine").value = engines.some((engine) => engine.name === name) ? name : "";
}

const chosenEngine = () => engines.find(({ name }) => name === $("live-engine").value);

const choices = () => (chosenEngine() ? { engine: chosenEngine().name } : {});

function offerTargets(possible, ...preferred) {
  const isForeign = (code) => code !== ($("live-source").value || "en");
  const usual = [...ownLanguages, "en", "de", ...possible.map(({ code }) => code)].filter(isForeign);
  reader.offer(possible, ...preferred, stored("live-target"), ...usual);
  $("no-targets").hidden = possible.length > 1 || Boolean(talk?.source);
}

async function offerNewTargets() {
  const engine = $("live-engine").value;
  const { languages: possible } = await call(`v1/talks/languages?${new URLSearchParams(choices())}`, { timeout: 15 });
  if (!talk && engine === $("live-engine").value) offerTargets(possible, chosenEngine()?.target);
}

function adopt(found) {
  [talk, hasSpoken] = [found, false];
  stored("talk", talk.id, "sessionStorage");
  if (talk.source) $("live-source").value = talk.source;
  showTalksEngine();
  offerTargets(talk.languages, chosenEngine()?.target);
  $("talks").open = false;
  reader.open(talk);
  showSharing(talk, $("live-target").value, 0);
  show();
}

// Its words stay on the screen.
function forget({ isGone }) {
  if (isGone) talks = talks.filter(({ id }) => id !== talk?.id);
  talk = null;
  stored("talk", null, "sessionStorage");
  toggleSharing(false);
  show();
}

function lose() {
  if (talk) complain(GONE);
  forget({ isGone: true });
}

// Only the tenant's list tells a talk's engine.
async function resume({ id, engine }) {
  const found = await call(`v1/talks/${id}`, { timeout: 7 });
  if (speaking.phase !== "off") return;
  adopt({ ...found, engine });
  $("microphone").focus();
}

async function makeTalk() {
  adopt(await call("v1/talks", { body: choices(), timeout: 15 }));
}

// Share and Start speaking may both want one at once.
const haveTalk = () => talk ?? (making ??= makeTalk().finally(() => (making = null)));

async function claimTalk() {
  const now = talk && (await call(`v1/talks/${talk.id}`, { timeout: 7 }).catch((error) => (error.status === 404 ? lose() : Promise.reject(error))));
  const question = ["Take over this talk?", "Someone is speaking into it elsewhere. Their microphone will be turned off.", "Take over"];
  if (now?.state === "live" && !(await confirmed(...question))) return null;
  await haveTalk();
  hasSpoken = true;
  return { talk: talk.id, source: $("live-source").value };
}

async function look() {
  ({ talks } = await call("v1/talks", { timeout: 15 }));
  const own = talks.find(({ id }) => id === talk?.id);
  if (own) showSharing(own, $("live-target").value, Number(reader.feed.isConnected));
  show();
}

function startAfresh() {
  reader.close();
  complain();
  $("microphone").focus();
  return offerNewTargets().then(look);
}

export async function enter(shown, offered) {
  const isFirst = !languages.length;
  const earlier = isFirst && stored("talk", undefined, "sessionStorage");
  languages = offered;
  if (isFirst) offer($("live-source"), [["", "Detect it"], ...byName(languages)], stored("live-source"), ...ownLanguages);
  engines = await offerEngines($("live-engine"));
  show();
  if (!isSecureContext) complain(INSECURE);
  if (earlier) await look().catch(() => {});
  const own = talks.find(({ id }) => id === earlier);
  if (own && !talk) adopt(own);
  if (!talk) await attempt(offerNewTargets)();
  if (isFirst) $("talks").open = !talk;
  // While the microphone is on, its own state tells of a lost connection.
  const lookQuietly = () => look().catch((error) => (error.passing && talk) || Promise.reject(error));
  repeat(lookQuietly, $("list-problem"), shown, () => ($("sharing").hidden ? 5 : 2));
}

$("microphone").onclick = ({ detail }) => {
  if (detail > 1 || $("microphone").ariaDisabled === "true") return;
  isJustPressed = true;
  setTimeout(() => ((isJustPressed = false), show()), 1000 * BETWEEN_PRESSES);
  speaking.phase === "off" ? speaking.start() : speaking.stop();
};
$("microphone").onkeydown = (event) => event.repeat && event.key === "Enter" && event.preventDefault();
$("live-source").onchange = () => stored("live-source", $("live-source").value);
$("live-engine").onchange = attempt(async () => {
  show();
  await offerNewTargets();
});
$("share").onclick = attempt(async () => {
  const open = $("sharing").hidden;
  if (open) await haveTalk();
  toggleSharing(open);
});
$("new-talk").onclick = attempt(() => (forget({ isGone: false }), startAfresh()));
$("delete-talk").onclick = attempt(async () => {
  if (!(await deleteTalk(talk))) return;
  speaking.discard();
  forget({ isGone: true });
  await startAfresh();
});
