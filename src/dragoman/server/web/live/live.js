// The Live view. The speaker talks into a talk, and reads it as one of its listeners.

import { call, download, explained, repeat } from "../api.js";
import { $, byName, copy, offer, ownLanguages, say, stored } from "../dom.js";
import { offerEngines } from "../engines/choice.js";
import { leaving } from "../key.js";
import { Feed } from "./feed.js";
import { INSECURE, openMicrophone } from "./microphone.js";
import { Uplink } from "./uplink.js";

const STATES = {
  off: ["Not listening", "Start speaking"],
  asking: ["Opening the microphone…", "Start speaking"],
  loading: ["Loading the models. You can speak: nothing is lost.", "Stop"],
  on: ["Listening", "Stop"],
  lost: ["The connection was lost. Keep speaking while it is restored…", "Stop"],
  finishing: ["Finishing the last words…", "Stop now"],
};

const UNSENT = "The server cannot be reached, and has not had your last words. Stop now to give them up.";

let languages = [];
let engines = [];
let talk = null;
let microphone = null;
let uplink = null;
let state = "off";
let loaded = () => {};

const complain = (message) => say($("live-problem"), message);
const attempt = (work) => () => work().catch((error) => complain(error.message));
const feed = new Feed($("live-captions"), {
  onState: (told) => told === "ended" && uplink && state !== "finishing" && setTimeout(read, 300),
  onProblem: (message, code) => (code === "not_found" ? forget(true) : complain(message)),
});

// An engine fixes the speaker's language, and a talk keeps the engine that it was made with.
function lockChoices() {
  const engine = engines.find(({ name }) => name === $("live-engine").value);
  if (engine) $("live-source").value = engine.source;
  $("live-source").disabled = state !== "off" || Boolean(engine);
  $("live-engine").disabled = state !== "off" || Boolean(talk);
}

function become(next) {
  state = state === "finishing" && next !== "off" ? state : next;
  say($("live-state"), state === "finishing" && next === "lost" ? UNSENT : STATES[state][0]);
  document.querySelector('nav [href="#live"]').classList.toggle("recording", Boolean(microphone));
  say($("microphone"), STATES[state][1]);
  $("live-state").dataset.state = ["on", "off"].includes(state) ? state : "busy";
  $("microphone").classList.toggle("on", !["off", "asking"].includes(state));
  lockChoices();
  $("level").hidden = !microphone;
  if (state !== "loading") loaded();
}

function read() {
  if (talk) feed.follow(talk.id, talk.segment, $("live-target").value, $("live-aloud").checked);
}

function adopt(found) {
  talk = found;
  stored("talk", talk.id, "sessionStorage");
  lockChoices();
  $("live-subtitles").disabled = $("new-talk").disabled = false;
  $("link").value = talk.link;
  $("qr").src = `v1/talks/${talk.id}/qr`;
  const local = ["localhost", "127.0.0.1", "[::1]"].includes(new URL(talk.link).hostname);
  say($("local-link"), local ? "This link works only on this computer. For other devices, open this page by an address that they can reach." : "");
}

function forget(lost) {
  if (lost && talk) complain("The server no longer has this talk, so its link has stopped working. Start again for a new one.");
  talk = null;
  stored("talk", null, "sessionStorage");
  lockChoices();
  feed.stop();
  uplink?.close();
  $("live-subtitles").disabled = $("new-talk").disabled = $("sharing").hidden = true;
  $("share").ariaExpanded = "false";
}

async function haveTalk() {
  const known = talk && (await call(`v1/talks/${talk.id}`).catch((error) => error.status !== 404 && Promise.reject(error)));
  if (known) return adopt(known);
  const engine = $("live-engine").value;
  stored("talk-engine", engine, "sessionStorage");
  adopt(await call("v1/talks", { body: engine ? { engine } : {} }));
}

function release() {
  microphone?.close();
  microphone = null;
}

function hear(chunk) {
  uplink?.add(chunk);
  $("level").value = Math.sqrt(Math.max(...chunk) / 32768);
}

async function start() {
  complain();
  become("asking");
  try {
    await haveTalk();
    microphone = await openMicrophone(hear, () => (complain("The microphone was disconnected."), stop()));
  } catch (error) {
    become("off");
    throw error;
  }
  explained(new Promise((resolve) => (loaded = resolve)));
  uplink = new Uplink({ talk: talk.id, source: $("live-source").value, rate: microphone.rate }, {
    onState(next) {
      become(next);
      if (next === "on" && !feed.following) read();
    },
    onProblem: complain,
    onEnd(error) {
      uplink = null;
      release();
      become("off");
      if (error) error.code === "not_found" ? forget(true) : complain(error.message);
    },
  });
  read();
}

function stop() {
  if (state === "finishing") return uplink.close();
  release();
  become("finishing");
  uplink.finish();
}

export async function enter(shown, offered) {
  if (!languages.length) {
    languages = offered;
    offer($("live-source"), [["", "Detect it"], ...byName(languages)], stored("live-source"), ...ownLanguages);
    const foreign = (code) => code !== $("live-source").value;
    offer($("live-target"), byName(languages), stored("live-target"), ...[...ownLanguages, "en", "de"].filter(foreign));
    const earlier = stored("talk", undefined, "sessionStorage");
    if (earlier) await call(`v1/talks/${earlier}`).then((found) => (adopt(found), read()), () => {});
    if (talk?.state === "interrupted") say($("live-state"), "Your talk was interrupted. Start speaking to go on with it.");
  }
  engines = await offerEngines($("live-engine"), talk && stored("talk-engine", undefined, "sessionStorage"));
  lockChoices();
  if (!isSecureContext) complain(INSECURE);
  const count = async () => {
    if ($("sharing").hidden) return;
    const others = Math.max(0, (await call(`v1/talks/${talk.id}`)).listeners - feed.following);
    say($("listeners"), `${others} ${others === 1 ? "listener" : "listeners"}. Each picks their own language.`);
  };
  repeat(() => count().catch((error) => error.status === 404 && forget(true)), $("live-problem"), shown, () => 2);
}

$("microphone").onclick = attempt(async () => (state === "off" ? start() : uplink && stop()));
for (const id of ["live-source", "live-target", "live-aloud"]) {
  $(id).onchange = () => {
    if (id !== "live-aloud") stored(id, $(id).value);
    if (id !== "live-source") complain(), read();
  };
}
$("live-engine").onchange = () => {
  const engine = engines.find(({ name }) => name === $("live-engine").value);
  if (engine) $("live-target").value = engine.target;
  lockChoices();
};
$("share").onclick = attempt(async () => {
  if ($("sharing").hidden) await haveTalk();
  $("share").ariaExpanded = String(!($("sharing").hidden = !$("sharing").hidden));
  $("sharing").scrollIntoView({ block: "nearest" });
});
$("link").onfocus = () => $("link").select();
$("copy-link").onclick = () => copy(talk.link, $("copy-link"));
$("live-subtitles").onclick = attempt(() => explained(download(`v1/talks/${talk.id}/subtitles?target=${$("live-target").value}`)));
$("new-talk").onclick = attempt(async () => {
  if (!confirm("End this talk for its listeners, and delete its words?")) return;
  const { id } = talk;
  forget();
  feed.clear();
  $("microphone").focus();
  await call(`v1/talks/${id}`, { method: "DELETE" });
});
addEventListener("beforeunload", (event) => uplink && !leaving && event.preventDefault());
