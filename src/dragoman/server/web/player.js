// Playing a job's file on the page, with its subtitles if it is a dub.

import { send } from "./api.js";
import { element } from "./dom.js";

const VIDEO = ["mp4", "mkv", "webm", "mov"];
export const SPEECH = ["wav", "mp3", "ogg", "flac"];

export const isPlayable = (job) => [...VIDEO, ...SPEECH].includes(job.output);

// The fields that ask for a dub. A video stays in its container, which is sure to hold its picture.
export function dubOf(file) {
  if (!file.type.startsWith("video/")) return { output: "mp3", timed: true };
  const extension = file.name.split(".").pop().toLowerCase();
  return { output: VIDEO.includes(extension) ? extension : "mp4" };
}

// `play` fetches a job's file in each of its targets, and `stop` lets go of them.
export function player() {
  const node = element("div", { class: "player" });
  let urls = [];
  let loading = false;

  function stop() {
    node.replaceChildren();
    urls.forEach(URL.revokeObjectURL);
    urls = [];
  }

  async function fetched(job, query) {
    const { response } = await send(`v1/jobs/${job.id}/file?${new URLSearchParams({ ...query, partial: job.done < job.total })}`);
    urls.push(URL.createObjectURL(response));
    return urls.at(-1);
  }

  async function media(job, target) {
    const isVideo = VIDEO.includes(job.output);
    const made = element(isVideo ? "video" : "audio", { controls: "", playsinline: "", "aria-label": `${job.file} in ${target}` });
    made.onerror = () => made.replaceWith(element("div", { class: "bad" }, "This browser cannot play this file. Download it instead."));
    // A browser does not show the subtitles that are inside a file.
    if (isVideo) made.append(element("track", { src: await fetched(job, { target, output: "vtt" }), srclang: target, label: target, default: "" }));
    return Object.assign(made, { src: await fetched(job, { target }) });
  }

  async function play(job) {
    stop();
    loading = true;
    try {
      for (const target of job.target) node.append(await media(job, target));
    } finally {
      loading = false;
    }
    node.firstChild.play?.().catch(() => {});
  }
  return { node, play, stop, isLoading: () => loading, isOpen: () => node.hasChildNodes() };
}
