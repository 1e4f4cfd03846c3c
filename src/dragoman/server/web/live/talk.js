// What a talk's link opens. It needs no key.

import { $, ownLanguages, say, stored } from "../dom.js";
import { STATES } from "./reading/feed.js";
import { findTalk } from "./reading/finding.js";
import { Reader } from "./reading/reader.js";

const DELETED = "This talk has been deleted, or has expired. You can still save the text that is here.";

const reader = new Reader("talk", show);

function show(state) {
  const hasWords = reader.transcript.lines.length > 0;
  say($("talk-state"), state === "gone" && hasWords ? DELETED : STATES[state][1]);
  $("talk-state").dataset.state = STATES[state][0];
  $("talk").classList.toggle("dead", state === "gone" && !hasWords);
  $("talk-controls").disabled = state === "gone";
}

export async function enter(shown, id = "") {
  const talk = await findTalk(id, shown, show);
  if (!talk) return;
  reader.offer(talk.languages, stored("talk-target"), ...ownLanguages, "en");
  reader.open(talk);
}

export const leave = () => reader.close();
