// After a correction: which unreviewed segments might gain from it, and the `offer` of a new text for each.

import { withoutCodes } from "./codes.js";

// So many are translated again at once. Any other gets its suggestions when it has the focus.
const MOST = 5;
const wordsOf = new WeakMap();

function words(segment) {
  if (!wordsOf.has(segment)) {
    const found = withoutCodes(segment.original, segment.codes).toLowerCase().match(/[\p{Script=Han}\p{Script=Thai}]|[\p{L}\p{M}\p{N}]+/gu);
    wordsOf.set(segment, new Set(found));
  }
  return wordsOf.get(segment);
}

// From 0 to 1. A paragraph that holds the other's sentence is like it too.
function likeness(one, other) {
  const [few, many] = [words(one), words(other)].sort((a, b) => a.size - b.size);
  let shared = 0;
  for (const word of few) shared += many.has(word);
  return shared >= 4 && shared >= 0.9 * few.size ? 0.9 : (2 * shared) / (few.size + many.size || 1);
}

export const isOpen = (segment) => !segment.reviewed && segment.draft === null;

export async function offerToSimilar(sheet, corrected) {
  const [repeats, similar] = [[], []];
  for (const segment of sheet.segments.filter(isOpen)) {
    if (segment.original === corrected.original) repeats.push(segment);
    else if (likeness(segment, corrected) >= 0.5) similar.push([likeness(segment, corrected), segment]);
  }
  const offer = (segment, text, isRepeat) => isOpen(segment) && sheet.change(segment, { offer: text === segment.text ? null : { text, isRepeat } });
  for (const segment of repeats) offer(segment, corrected.text, true);
  if (!sheet.memoryFor(corrected)) return;
  for (const [, segment] of similar.sort((a, b) => b[0] - a[0]).slice(0, MOST)) {
    // An offer that does not come is no loss: the segment still has its own suggestions.
    const found = await sheet.suggestions(segment, 0).catch(() => null);
    if (found?.match && !segment.offer?.isRepeat) offer(segment, found.text, false);
  }
}
