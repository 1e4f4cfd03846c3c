// What the Translate and Queues views share: listing jobs, a job in words, its problems and its file.

import { call, download } from "./api.js";
import { count, duration, element, pause, sentence, stored } from "./dom.js";

// Uploads that were cancelled on this device, by their references. The server drops an upload whose sender has
// gone, but it may have been stored just before, or be in a proxy's buffer. Such a job is deleted on sight.
const CANCELLED_KEPT = 100;
let cancelledHere = [];
const cancelled = () => [...new Set([...JSON.parse(stored("cancelled") ?? "[]"), ...cancelledHere])];

export const remove = (job) => call(`v1/jobs/${job.id}`, { method: "DELETE" }).catch((error) => error.status === 404 || Promise.reject(error));

export async function listJobs(query) {
  const { jobs, next } = await call(`v1/jobs?${new URLSearchParams(query)}`);
  const references = cancelled();
  const unwanted = jobs.filter((job) => references.includes(job.reference));
  await Promise.all(unwanted.map(remove));
  return { jobs: jobs.filter((job) => !unwanted.includes(job)), next };
}

export async function disown(reference) {
  cancelledHere.push(reference);
  stored("cancelled", JSON.stringify(cancelled().slice(-CANCELLED_KEPT)));
  // No list is kept up in a hidden tab, or in the other views.
  for (const seconds of [0, 1, 4, 15, 60, 240]) {
    await pause(seconds);
    await listJobs({ reference }).catch(() => {});
  }
}

const some = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function stateOf(job, problems) {
  if (job.state === "cancelled") return "Cancelled";
  if (job.failed && job.finished) return `${count(job.failed)} of ${some(job.total, job.file ? "part" : "item")} failed`;
  if (job.finished && !problems) return "Checking";
  if (job.finished) return problems.length ? `Done, with ${some(problems.reduce((sum, each) => sum + each.count, 0), "warning")}` : "Done";
  if (job.waiting) return sentence(job.waiting.message);
  const left = job.eta_seconds ? `, about ${duration(job.eta_seconds)} left` : "";
  return (job.state === "queued" ? "Waiting" : "Translating") + left;
}

// Some warnings arise only as a file is written, and its download brings only their codes.
const WRITING = {
  audio_cut_short: "The recording is cut short.",
  lines_late: "Some lines start late, since those before them are too long.",
  no_speech: "There is no speech to dub, so the sound is the original's.",
  tracks_not_copied: "Some of the original's other tracks cannot go into this format.",
  trim_undone: "What was trimmed from the video's start is shown again, since this format cannot hide it.",
  message_kept: "A string was left as it was, since its translation would not have worked.",
  codes_reordered: "A segment was left untranslated, since its translation moved codes that may not move.",
  not_translated: "Some text was left as it was, since the file depends on it.",
  text_cut: "A translation did not fit on its page. It ends in “…”, and stands whole in a comment there.",
  no_text: "Some pages are only pictures, and stay as they are.",
  signature_void: "The file's digital signature does not hold for a translation.",
  correction_unused: "The file is cut into other units now, and a corrected one is no longer among them.",
};

export function writingWarning(code) {
  const message = Object.hasOwn(WRITING, code) ? WRITING[code] : `The file was written with the warning ${code}.`;
  return { severity: "warning", code, count: 1, examples: [{ message }] };
}

function note(job, { severity, count: times, examples }) {
  // A warning about a whole file is on its last item, whose words would only mislead.
  const last = job.total / Math.max(1, job.target.length) - 1;
  const lines = examples.map(({ message, excerpt, index }) =>
    element("div", {}, sentence(message), ...(excerpt && index !== last ? [" ", element("q", { dir: "auto" }, excerpt)] : [])));
  if (times > examples.length) lines.push(element("div", {}, `${count(times)} times in all.`));
  return element("div", { class: severity === "error" ? "bad" : "warm" }, ...lines);
}

// A job's state, and below it the causes of its failures and its warnings. `onChange` gets the state's words.
// `save` downloads its file in each target.
export function report(onChange) {
  const notes = element("div", { class: "notes" });
  const fromDownloads = new Set();
  let job, problems, askedFor;

  async function learn(version) {
    askedFor = version;
    try {
      const found = await call(`v1/jobs/${job.id}/problems`);
      if (askedFor === version) tell(found.problems);
    } catch (error) {
      if (askedFor !== version) return;
      notes.replaceChildren(element("div", { class: "bad" }, `Its warnings cannot be read for now. ${error.message}`));
      await pause(Math.max(3, error.wait ?? 0));
      if (askedFor === version) askedFor = undefined;
    }
  }

  function tell(found) {
    const further = [...fromDownloads].filter((code) => !found?.some((each) => each.code === code));
    problems = found && [...found, ...further.map(writingWarning)];
    notes.replaceChildren(...(problems ?? []).map((each) => note(job, each)));
    if (job.failed && hasFile(job) && found) {
      notes.append(element("div", {}, "The download lacks the translation of what failed."));
    }
    onChange(stateOf(job, problems));
  }

  function show(latest) {
    job = latest;
    // A job of texts may have millions of results, which its owner's program reads.
    const version = job.finished && job.file ? `${job.finished} ${job.done} ${job.failed}` : null;
    if (version === askedFor) return onChange(stateOf(job, job.file ? problems : []));
    askedFor = version;
    fromDownloads.clear();
    tell(job.file ? null : []);
    if (version) learn(version);
  }

  async function save(asked = {}) {
    const [version, partial] = [askedFor, job.done < job.total];
    for (const target of job.target.length ? job.target : [""]) {
      const codes = await download(`v1/jobs/${job.id}/file?${new URLSearchParams({ target, partial, ...asked })}`);
      if (askedFor === version) codes.forEach((code) => fromDownloads.add(code));
    }
    if (problems) tell(problems);
  }
  return { notes, show, save };
}

export const fractionOf = (job) => (job.total ? (job.done + job.failed) / job.total : 1);

export const hasFile = (job) => Boolean(job.file && job.finished && (job.done || job.state === "done"));

export const canRetry = (job) => job.failed > 0 && job.state !== "cancelled";
