// Keeps buttons where they are while the pointer is at them. Lists change by themselves, and whatever slid
// under the pointer would take a click that was meant for something else.

const main = document.querySelector("main");
let anchor = null;
let top = 0;
let ownScroll = null;

// Whether the pointer is in a row's list, which then must not close up.
export const isPointedAt = (list) => list.contains(anchor);

function hold(node) {
  anchor = node;
  top = node?.getBoundingClientRect().top;
  if (!node) main.style.marginTop = document.body.style.minHeight = "";
}

// Scrolls by as much as the anchor has moved, and makes room for that where the page has none.
function restore() {
  if (!anchor) return;
  if (!anchor.checkVisibility()) return hold(null);
  const wanted = scrollY + anchor.getBoundingClientRect().top - top;
  if (Math.abs(wanted - scrollY) < 1) return;
  if (wanted < 0) main.style.marginTop = `${parseFloat(main.style.marginTop || 0) - wanted}px`;
  document.body.style.minHeight = `${Math.max(0, wanted) + innerHeight}px`;
  scrollTo(scrollX, wanted);
  ownScroll = scrollY;
}

function follow({ target, pointerType }) {
  // Between two rows the last one holds, so that nothing jumps on the way to the next.
  const list = pointerType === "touch" ? null : target.closest?.("[data-steady]");
  const row = list ? [...list.children].find((each) => each.contains(target)) ?? (isPointedAt(list) ? anchor : null) : null;
  if (row !== anchor) hold(row);
}

for (const type of ["pointermove", "pointerover"]) addEventListener(type, follow);
// Measured again after each of our own scrolls, the anchor would creep by their rounding.
addEventListener("scroll", () => scrollY === ownScroll || ((ownScroll = null), hold(anchor)));
addEventListener("resize", () => hold(null));
for (const type of ["keydown", "change", "drop"]) addEventListener(type, () => hold(null), true);
document.documentElement.addEventListener("pointerleave", () => hold(null));
new MutationObserver(restore).observe(main, { subtree: true, childList: true, characterData: true, attributeFilter: ["hidden", "class"] });
