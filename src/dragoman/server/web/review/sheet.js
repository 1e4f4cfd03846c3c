// One job's segments in one target, with the reviewer's edits. An edit is kept on this device until the server
// has it, and its saving goes on whichever view is shown.

import { call, send, UNREACHABLE } from "../api.js";
import { pause, stored } from "../dom.js";
import { correctionsMemory } from "./memory.js";

const DRAFT = "dragoman.draft.";
const KEPT_FOR = 30 * 24 * 3600 * 1000;
const sheets = new Map();

// A segment gains `draft`, its unsaved text or null. Once that `isDue`, it is sent until there is a `problem`.
class Sheet extends EventTarget {
  constructor(job, target) {
    super();
    Object.assign(this, { job, target, segments: [], saving: Promise.resolve() });
  }

  path(rest, query = {}) {
    return `v1/jobs/${this.job.id}/${rest}?${new URLSearchParams({ target: this.target, ...query })}`;
  }

  async load() {
    const lines = (await (await send(this.path("segments"))).response.text()).split("\n").filter(Boolean);
    const known = new Map(this.unsaved.map((each) => [each.index, each]));
    const drafts = new Set(draftNames());
    this.segments = lines.map((line) => JSON.parse(line)).map((segment) => {
      if (known.has(segment.index)) return known.get(segment.index);
      const name = this.draftName(segment);
      const { text = null, isDue = false } = (drafts.has(`dragoman.${name}`) && JSON.parse(stored(name))) || {};
      return Object.assign(segment, { draft: text, isDue, problem: "", offer: null });
    });
    for (const segment of this.unsaved) if (segment.isDue && !known.has(segment.index)) this.save(segment);
  }

  draftName = (segment) => `draft.${this.job.id}.${this.target}.${segment.index}`;

  get unsaved() {
    return this.segments.filter(({ draft }) => draft !== null);
  }

  memoryFor = ({ source, target }) => (source && target && source !== target && correctionsMemory()) || null;

  edit(segment, text) {
    // While an earlier text is on its way, even the stored one is an edit.
    const isBack = text === (segment.text ?? "") && !segment.isSending;
    this.change(segment, { draft: isBack ? null : text, isDue: false, problem: "" });
  }

  // Saves its draft, or else confirms it as it is. True if the server has taken that.
  save(segment) {
    this.change(segment, { draft: segment.draft ?? segment.text ?? "", isDue: true, problem: "" });
    return (this.saving = this.saving.then(() => this.deliver(segment)));
  }

  async deliver(segment) {
    while (segment.isDue) {
      const text = segment.draft;
      const body = { text, tagged: true, target: this.target || null, memory: this.memoryFor(segment) };
      try {
        segment.isSending = true;
        await call(`v1/jobs/${this.job.id}/results/${segment.index}`, { method: "PUT", body });
        const left = segment.draft === text ? { draft: null, isDue: false } : {};
        this.change(segment, { text, reviewed: true, warnings: [], error: null, offer: null, problem: "", isSending: false, ...left });
        this.dispatchEvent(new CustomEvent("saved", { detail: segment }));
        return true;
      } catch (error) {
        const passes = error.passing || error.wait || error.status === 503;
        this.change(segment, { isSending: false, problem: error.passing ? UNREACHABLE : error.message, isDue: Boolean(passes) && segment.isDue });
        if (passes) await pause(Math.max(2, error.wait));
      }
    }
    return segment.draft === null;
  }

  change(segment, fields) {
    Object.assign(segment, fields);
    const { draft: text, isDue } = segment;
    stored(this.draftName(segment), text === null ? null : JSON.stringify({ text, isDue, at: Date.now() }));
    this.dispatchEvent(new CustomEvent("change", { detail: segment }));
  }

  suggestions(segment, alternatives, signal) {
    const memory = this.memoryFor(segment);
    return call(this.path(`results/${segment.index}/suggestions`, { alternatives, ...(memory && { memory }) }), { signal });
  }
}

export function sheetOf(job, target) {
  const key = `${job.id} ${target}`;
  for (const [other, sheet] of sheets) if (other !== key && !sheet.unsaved.length) sheets.delete(other);
  if (!sheets.has(key)) sheets.set(key, new Sheet(job, target));
  return Object.assign(sheets.get(key), { job });
}

function draftNames() {
  try {
    return Object.keys(localStorage).filter((name) => name.startsWith(DRAFT));
  } catch {
    return [];
  }
}

export const countDrafts = (job) => draftNames().filter((name) => name.startsWith(`${DRAFT}${job.id}.`)).length;

// Their jobs are long gone.
for (const name of draftNames()) if (JSON.parse(localStorage[name]).at < Date.now() - KEPT_FOR) localStorage.removeItem(name);

// Only where storage is refused or full would leaving lose an edit.
addEventListener("beforeunload", (event) => {
  const isAtRisk = (sheet) => sheet.unsaved.some((each) => JSON.parse(stored(sheet.draftName(each)))?.text !== each.draft);
  if ([...sheets.values()].some(isAtRisk)) event.preventDefault();
});
