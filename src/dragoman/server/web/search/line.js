// A kept line: when and by whom it was said, and its text in each language with the matching words marked.

import { element } from "../dom.js";

export const clock = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

function position(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return [hours, ...[minutes, Math.floor(seconds) % 60].map((part) => String(part).padStart(2, "0"))].join(":");
}

// Marks count code points, and a string's own indices do not.
function marked(text, marks = []) {
  const points = [...text];
  const parts = [];
  let done = 0;
  for (const [start, end] of marks) {
    parts.push(points.slice(done, start).join(""), element("mark", {}, points.slice(start, end).join("")));
    done = end;
  }
  return [...parts, points.slice(done).join("")];
}

export function lineNode(line, languages) {
  const facts = [element("time", { datetime: line.time }, clock(line.time)), ` · ${position(line.start)} in`, line.speaker ? ` · ${line.speaker}` : ""];
  const versions = Object.entries({ [line.language]: line.text, ...line.translations }).flatMap(([code, text]) => [
    element("dt", { class: "faint" }, languages.find((each) => each.code === code)?.name ?? (code === "und" ? "Heard" : code)),
    element("dd", { lang: code, dir: "auto" }, ...marked(text, line.marks?.[code])),
  ]);
  return element("div", { class: line.marks ? "said hit" : "said" }, element("p", { class: "faint" }, ...facts), element("dl", {}, ...versions));
}
