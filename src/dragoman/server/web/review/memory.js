// The memory that this device's corrections go to, and that its next translations use.

import { stored } from "../dom.js";

export const DEFAULT_MEMORY = "corrections";

// "" is the choice to keep them out of any.
let chosen = null;
export const correctionsMemory = () => stored("corrections") ?? chosen ?? DEFAULT_MEMORY;

export function chooseCorrectionsMemory(name) {
  chosen = name;
  stored("corrections", name);
}

const base = (code) => code.split("-")[0];

// A request's fields with that memory first. The server would refuse one that lacks their languages.
export function withCorrections(fields, memories) {
  const own = memories.find(({ name }) => name === correctionsMemory());
  // Only Chinese has variants of which neither serves the other.
  const has = (code) => own.languages.some((each) => (base(code) === "zh" ? each.includes("Hant") === code.includes("Hant") && base(each) === "zh" : base(each) === base(code)));
  if (!own || ![fields.source, fields.target].filter(Boolean).every(has)) return fields;
  return { ...fields, memory: [...new Set([own.name, fields.memory].filter(Boolean))] };
}
