// Making and changing the page's elements. Text only ever goes in as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const svg = ["svg", "polyline", "polygon"].includes(tag);
  const node = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

// Only if it differs, or a screen reader would say it again.
export function say(node, text = "") {
  if (node.textContent !== String(text)) node.textContent = text;
}

export function isInView(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return node.checkVisibility() && top >= 0 && bottom <= innerHeight;
}

// Brings a list up to date in place, so that the focus stays where it is. `make` gives a node, and the function
// that shows an item in it. While the list `isHeld`, a row that has gone keeps its room, and none changes place.
export function mirror(parent, keyOf, make, isHeld = () => false) {
  const known = new Map();
  return (items) => {
    const held = isHeld(parent);
    const wanted = new Map(items.map((item) => [keyOf(item), item]));
    for (const [key, { node, onGone }] of known) {
      node.inert = !wanted.has(key);
      if (node.inert) held ? onGone?.() : (node.remove(), known.delete(key));
    }
    let previous = null;
    for (const [key, item] of wanted) {
      if (!known.has(key)) known.set(key, make(item));
      const { node, show } = known.get(key);
      show(item);
      const next = previous ? previous.nextSibling : parent.firstChild;
      if (node !== next && !(held && node.parentNode)) parent.insertBefore(node, next);
      previous = node;
    }
  };
}

// `choices` are values with their names. The first of the `preferred` that is among them is chosen.
export function offer(select, choices, ...preferred) {
  select.replaceChildren(...choices.map(([value, name]) => new Option(name, value)));
  const values = choices.map(([value]) => value);
  select.value = [...preferred.filter((value) => values.includes(value)), ...values][0] ?? "";
}

export const byName = (languages) =>
  languages.map(({ code, name }) => [code, name]).sort((a, b) => a[1].localeCompare(b[1]));

export const ownLanguages = navigator.languages.flatMap((tag) => [tag, tag.split("-")[0]]);

// A browser may be set to refuse storage.
export function stored(name, value, area = "localStorage") {
  try {
    if (value === undefined) return window[area].getItem(`dragoman.${name}`);
    if (value === null) window[area].removeItem(`dragoman.${name}`);
    else window[area].setItem(`dragoman.${name}`, value);
  } catch {}
  return null;
}

export async function copy(text, button) {
  const label = (button.dataset.label ??= button.textContent);
  try {
    await navigator.clipboard.writeText(text);
    say(button, "Copied");
  } catch {
    say(button, "Select it to copy");
  }
  setTimeout(() => say(button, label), 1500);
}

// A message that starts with a file's name keeps its case.
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/\.?$/, ".");

export const count = (number) => number.toLocaleString("en", { maximumFractionDigits: number < 10 ? 1 : 0 });

export function duration(seconds) {
  if (seconds < 90) return `${Math.ceil(seconds)}\u00a0s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)}\u00a0min` : `${count(seconds / 3600)}\u00a0h`;
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
