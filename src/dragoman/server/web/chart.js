// One figure, with a line of its last two minutes.

import { count, element, say } from "./dom.js";

export const SPAN = 120;

export function chart(title) {
  const [value, highest, area, line] = ["strong", "span", "polygon", "polyline"].map((tag) => element(tag));
  const plot = element("svg", { viewBox: `0 -4 ${SPAN} 106`, preserveAspectRatio: "none", "aria-hidden": "true" }, area, line);
  const caption = element("figcaption", { class: "faint" }, title, value);
  const node = element("figure", { class: "chart" }, caption, plot, element("div", {}, element("span", {}, "Last 2 min"), highest));

  // `samples` are times in seconds with their values, the latest last.
  function show(samples) {
    const [now, latest] = samples.at(-1);
    const top = Math.max(...samples.map(([, each]) => each));
    const points = samples.map(([time, each]) => [SPAN - now + time, 100 - (100 * each) / (top || 1)]);
    say(value, count(latest));
    say(highest, `Peak ${count(top)}`);
    line.setAttribute("points", points.join(" "));
    area.setAttribute("points", [[points[0][0], 102], ...points, [SPAN, 102]].join(" "));
  }
  return { node, show };
}
