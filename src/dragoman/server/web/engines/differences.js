// Marks the words in which two texts differ.

import { element } from "../dom.js";

// The browser finds the words, so that this works in scripts that have no spaces.
const words = new Intl.Segmenter(undefined, { granularity: "word" });
const split = (text) => [...words.segment(text)].map(({ segment }) => segment);

// For each list, the places of a longest run of words that both have in the same order.
function shared(left, right) {
  const longest = Array.from({ length: left.length + 1 }, () => new Uint16Array(right.length + 1));
  for (let i = left.length - 1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      longest[i][j] = left[i] === right[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  const places = [new Set(), new Set()];
  for (let i = 0, j = 0; i < left.length && j < right.length; ) {
    if (left[i] === right[j]) places[0].add(i++), places[1].add(j++);
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return places;
}

// Gives each of the two texts as a list of strings and marks.
export function marked(...texts) {
  const sides = texts.map(split);
  const kept = shared(...sides.map((side) => side.filter((part) => part.trim())));
  return sides.map((side, index) => {
    let place = 0;
    return side.map((part) => (!part.trim() || kept[index].has(place++) ? part : element("mark", {}, part)));
  });
}
