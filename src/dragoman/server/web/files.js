// The Translate view's files: this tab's uploads, and below them the tenant's jobs that have a file.

import { about, action, confirmed } from "./actions.js";
import { call, explained, repeat } from "./api.js";
import { $, element, isInView, mirror, say } from "./dom.js";
import { canRetry, disown, fractionOf, hasFile, listJobs, remove, report } from "./jobs.js";
import { dubOf, isPlayable, player, SPEECH } from "./player.js";
import { countDrafts } from "./review/sheet.js";
import { asksForRules, NEEDS_RULES, rulesForm } from "./rules.js";
import { isPointedAt } from "./steady.js";

// Seconds between two looks at the list, while a file is being translated and while none is.
const [BUSY, IDLE] = [1, 5];

// Those that the server has not yet taken, newest first. An upload's job has its `reference`.
let uploads = [];
const ownReferences = new Set();
let jobs = [];
let most = 10;
let version = 0;
let translating = null;

class Upload {
  constructor(file, fields) {
    const random = [...crypto.getRandomValues(new Uint32Array(4))].map((each) => each.toString(36)).join("");
    Object.assign(this, { file: file.name, reference: `page-${random}`, body: new FormData(), stopping: new AbortController() });
    this.set({ ...fields, reference: this.reference, file });
    ownReferences.add(this.reference);
  }

  set(fields) {
    for (const [name, value] of Object.entries(fields)) {
      this.body.delete(name);
      for (const each of [value].flat()) this.body.append(name, each);
    }
  }

  async send() {
    Object.assign(this, { sent: 0, error: null });
    draw();
    const { signal } = this.stopping;
    const onSent = (fraction) => ((this.sent = fraction), draw());
    try {
      // After a lost answer, sending it again gives the same job.
      const job = await call("v1/jobs", { body: this.body, signal, onSent, headers: { "Idempotency-Key": this.reference } });
      if (!signal.aborted) change([job, ...jobs.filter(({ id }) => id !== job.id)]);
    } catch (error) {
      if (signal.aborted || !uploads.includes(this)) return;
      this.error = error;
      this.takesRules ||= asksForRules(error);
      draw();
      if (!isInView(document.getElementById(this.reference))) say($("files-problem"), about(this.file, error));
    }
  }

  cancel() {
    this.stopping.abort();
    uploads = uploads.filter((each) => each !== this);
    if (!this.refused) disown(this.reference);
    change(jobs.filter(({ reference }) => reference !== this.reference));
  }

  // Otherwise there may be a job, of which no word came back.
  get refused() {
    return this.error?.status >= 400 && this.error.status < 500;
  }
}

const keyOf = (item) => (ownReferences.has(item.reference) ? item.reference : item.id);

function fileRow(item) {
  const title = element("strong", { dir: "auto" });
  const bar = element("progress", { "aria-label": "Progress" });
  const state = element("span", { class: "faint" });
  const outcome = element("span", { class: "unseen", role: "status" });
  const isUpload = () => item instanceof Upload;
  const hasEnded = () => Boolean(item.finished || item.error);
  let watched = false;
  const tell = (words) => {
    say(state, words);
    watched ||= !hasEnded();
    say(outcome, watched && hasEnded() ? `${item.file}: ${words}` : "");
  };
  const { notes, show: showReport, save: saveFiles } = report((words) => node.inert || tell(words));

  function saveReviewed(asked) {
    if (countDrafts(item)) throw new Error("It has edits that are not saved. Open Review to save them.");
    return saveFiles(asked);
  }

  async function again() {
    if (isUpload()) return void item.send();
    const job = await call(`v1/jobs/${item.id}/retry`, { method: "POST" });
    change(jobs.map((each) => (each.id === job.id ? job : each)));
  }

  async function discard() {
    const question = hasEnded()
      ? [`Remove ${item.file}?`, "The file and its translation are deleted from the server.", "Remove it"]
      : [`Cancel ${item.file}?`, "The file, and what has been translated of it, are deleted from the server.", "Cancel it"];
    if (!item.refused && !(await confirmed(...question))) return;
    // It may have become a job while the question stood.
    if (isUpload()) item.cancel();
    else await remove(item), change(jobs.filter(({ id }) => id !== item.id));
    $("choose").focus({ preventScroll: true });
  }

  const button = (label, work) => action(label, item.file, $("files-problem"), work);
  const [save, retry, close] = [button("Download", () => saveReviewed()), button("Retry", again), button("Cancel", discard)];
  const review = button("Review", () => (screen.stop(), (location.hash = `review=${item.id}`)));
  const word = button("As DOCX", () => saveReviewed({ output: "docx" }));
  const screen = player();
  const play = button("Play", async () => {
    if (screen.isOpen()) screen.stop();
    else screen.play(item).catch((error) => say($("files-problem"), about(item.file, error))).finally(() => show(item));
    show(item);
  });
  save.className = "primary";
  const rules = rulesForm((fields) => (item.set(fields), item.send()));
  const words = element("div", { class: "about" }, title, bar, state, outcome);
  const node = element("li", { class: "card", id: keyOf(item) }, words, element("div", { class: "actions" }, retry, play, review, word, save, close), notes, rules, screen.node);

  function show(latest) {
    item = latest;
    say(title, item.target?.length ? `${item.file} → ${item.target.join(", ")}` : item.file);
    bar.hidden = hasEnded();
    bar.value = isUpload() ? item.sent ?? 0 : fractionOf(item);
    state.classList.toggle("bad", Boolean(item.error || item.failed));
    save.offer(!isUpload() && hasFile(item));
    word.hidden = isUpload() || item.output !== "pdf";
    word.offer(!word.hidden && hasFile(item));
    review.offer(!isUpload() && hasFile(item) && item.total > 0 && (item.kind === "dub" || !SPEECH.includes(item.output)));
    play.hidden = isUpload() || !isPlayable(item);
    play.offer(!play.hidden && hasFile(item), screen.isOpen() ? "Close" : "Play");
    retry.offer(isUpload() ? item.error && (!item.refused || item.error.wait) : item.finished && canRetry(item));
    close.offer(true, hasEnded() ? "Remove" : "Cancel");
    rules.hidden = !(item.takesRules && item.refused);
    if (item.error?.message.includes("XML of an unknown kind")) tell(NEEDS_RULES);
    else if (isUpload()) tell(item.error?.message ?? (item.sent < 1 ? "Sending" : "Reading"));
    else showReport(item);
  }
  return { node, show, onGone: () => (screen.stop(), say(state, "No longer listed")) };
}

const showFiles = mirror($("uploads"), keyOf, fileRow, isPointedAt);

function draw() {
  uploads = uploads.filter((upload) => !jobs.some((job) => job.reference === upload.reference));
  showFiles([...uploads, ...jobs]);
}

// A list that was asked for before this change would undo it.
function change(next) {
  jobs = next;
  version += 1;
  draw();
}

const isBusy = () => jobs.some((job) => !job.finished);

async function refresh() {
  const mine = ++version;
  const found = await listJobs({ file: true, limit: most });
  if (mine !== version) return;
  change(found.jobs);
  $("more-files").hidden = !found.next || most === 1000;
}

// While files are translated, a model's download is explained.
function explainWait(waiting) {
  if (waiting && !translating) explained(new Promise((resolve) => (translating = resolve)));
  if (!waiting) translating?.(), (translating = null);
}

export async function followFiles(shown) {
  const look = () => refresh().finally(() => explainWait(jobs.some((job) => job.state === "running" && !job.done)));
  await repeat(look, $("list-problem"), shown, () => (isBusy() ? BUSY : IDLE));
  explainWait(false);
}

// Of the subtitles, only WebVTT has a place for speakers.
function recordingFields(file) {
  const output = $("output").value;
  if (output === "dub" || output === "timed") return dubOf(file, output === "dub");
  return $("speakers").checked ? { output: output === "srt" ? "vtt" : output, speakers: true } : { output };
}

// `chosen` gives the view's languages and engines.
export function takeFiles(chosen) {
  const take = (files) => {
    for (const file of files) {
      // A browser takes TypeScript and Qt's catalogues for video.
      const sound = /^(audio|video)\//.test(file.type) && !file.name.endsWith(".ts");
      const recording = sound && { ...recordingFields(file), ...($("keep").checked && { keep: true }) };
      uploads.unshift(new Upload(file, { ...chosen(), ...recording }));
      uploads[0].send();
    }
    if (files.length) $(uploads[0].reference).scrollIntoView({ block: "nearest" });
  };
  $("choose").onclick = () => $("files").click();
  $("files").onchange = () => (take($("files").files), ($("files").value = ""));
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      $("drop").classList.toggle("over", type === "dragover");
      if (type === "drop" && !$("translate").hidden) take(event.dataTransfer.files);
    });
  }
}

$("more-files").onclick = () => {
  most = Math.min(1000, 4 * most);
  refresh().catch(({ message }) => say($("files-problem"), message));
};
