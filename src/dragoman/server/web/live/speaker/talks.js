// The tenant's talks, from any tab or device, to resume or to delete.

import { action, confirmed } from "../../actions.js";
import { call } from "../../api.js";
import { $, duration, element, mirror, say } from "../../dom.js";
import { isPointedAt } from "../../steady.js";

const STATES = { waiting: "Not begun", live: "Someone is speaking", interrupted: "Interrupted", ended: "Stopped" };

const nameOf = ({ created }) => `Talk of ${new Date(created).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}`;

function describe({ state, listeners, expires }) {
  const facts = [STATES[state]];
  if (listeners) facts.push(`${listeners} listening`);
  if (expires) facts.push(`kept for ${duration(Math.max(0, new Date(expires) - Date.now()) / 1000)} more`);
  return facts.join(" · ");
}

// Asks first, and gives whether it was deleted.
export async function deleteTalk(talk) {
  if (!(await confirmed("Delete this talk?", "It ends for its listeners, its link stops working, and its words are deleted, unless you have kept them for searching.", "Delete it"))) return false;
  await call(`v1/talks/${talk.id}`, { method: "DELETE", timeout: 15 }).catch((error) => error.status === 404 || Promise.reject(error));
  return true;
}

// Gives the function that shows a list of talks. `onDeleted` is called when it is out of date.
export function talkList({ onResume, onDeleted }) {
  const show = mirror($("talk-list"), ({ id }) => id, (talk) => {
    const about = element("span", { class: "faint" });
    const resume = action("Resume", nameOf(talk), $("live-problem"), () => onResume(talk));
    const remove = action("Delete", nameOf(talk), $("live-problem"), async () => (await deleteTalk(talk)) && onDeleted());
    const node = element("li", {}, element("div", {}, element("strong", {}, nameOf(talk)), about), element("div", { class: "actions" }, resume, remove));
    remove.offer(true);
    return { node, show: (now) => (say(about, describe(now)), resume.offer(now.canResume)) };
  }, isPointedAt);
  return (talks, canResume) => {
    show(talks.map((talk) => ({ ...talk, canResume })));
    $("talks").hidden = !talks.length;
    say($("talks-count"), talks.length);
  };
}
