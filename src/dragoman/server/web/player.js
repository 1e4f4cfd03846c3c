// Playing a job's file on the page, with its subtitles if it is a dub.

import { send } from "./api.js";
import { element } from "./dom.js";

const VIDEO = ["mp4", "mkv", "webm", "mov"];
const OLDER = ["avi", "ogv", "wmv", "asf"];
export const SPEECH = ["wav", "mp3", "ogg", "flac"];

export const isPlayable = (job) => [...VIDEO, ...SPEECH].includes(job.output);

// The fields that ask for a dub. A video stays in its container, which is sure to hold its picture.
// Of the others, only Matroska holds the pictures of those that are older than MP4.
export function dubOf(file, withPicture) {
  if (!withPicture || !file.type.startsWith("video/")) return { output: "mp3", timed: true };
  const extension = file.name.split(".").pop().toLowerCase();
  return { output: VIDEO.includes(extension) ? extension : OLDER.includes(extension) ? "mkv" : "mp4" };
}

// `play` fetches a job's file in each of its targets, and `stop` lets go of them, or stops waiting for them.
export function player() {
  const node = element("div", { class: "player" });
  let urls = [];
  let loading;

  function stop() {
    loading?.abort();
    node.replaceChildren();
    urls.forEach(URL.revokeObjectURL);
    urls = [];
  }

  async function fetched(job, query, signal) {
    const { response } = await send(`v1/jobs/${job.id}/file?${new URLSearchParams({ ...query, partial: job.done < job.total })}`, { signal });
    urls.push(URL.createObjectURL(response));
    return urls.at(-1);
  }

  async function media(job, target, signal) {
    const isVideo = VIDEO.includes(job.output);
    const made = element(isVideo ? "video" : "audio", { controls: "", playsinline: "", "aria-label": `${job.file} in ${target}` });
    made.onerror = () => made.replaceWith(element("div", { class: "bad" }, "This browser cannot play this file. Download it instead."));
    // A browser does not show the subtitles that are inside a file.
    if (isVideo) made.append(element("track", { src: await fetched(job, { target, output: "vtt" }, signal), srclang: target, label: target, default: "" }));
    return Object.assign(made, { src: await fetched(job, { target }, signal) });
  }

  async function play(job) {
    stop();
    const { signal } = (loading = new AbortController());
    const wait = node.appendChild(element("div", { role: "status" }, "Making the file…"));
    try {
      for (const target of job.target) wait.before(await media(job, target, signal));
    } catch (error) {
      if (signal.aborted) return;
      stop();
      throw error;
    }
    wait.remove();
    node.firstChild.play?.().catch(() => {});
  }
  return { node, play, stop, isOpen: () => node.hasChildNodes() };
}
