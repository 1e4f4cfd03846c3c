// The Review view: a finished file's segments, a page at a time, and the keys that lead through them.

import { call, download, UNREACHABLE } from "../api.js";
import { $, count, offer, pause, say, stored } from "../dom.js";
import { writingWarning } from "../jobs.js";
import { forField, missingCodes, replaceText } from "./codes.js";
import { chooseCorrectionsMemory, correctionsMemory, DEFAULT_MEMORY } from "./memory.js";
import { isDoubtful, segmentRow } from "./row.js";
import { sheetOf } from "./sheet.js";
import { isOpen, offerToSimilar } from "./similar.js";
import { activeRow, attach, detach, insertMissingCode, showCodes, useChoice } from "./tools.js";

const PAGE = 40;

let sheet = null;
let listening = null;
// The order is fixed when it is chosen, so that no row moves away as it is reviewed.
let listed = [];
let first = 0;
let rows = new Map();
let isCounting = false;

export async function enter(shown, languages, id = "") {
  clear();
  say($("review-title"), "Review");
  while (shown()) {
    try {
      const [job, { memories }] = await Promise.all([call(`v1/jobs/${encodeURIComponent(id) || "-"}`), call("v1/memories")]);
      if (!shown()) return;
      say($("review-title"), job.file ?? "Review");
      const nameOf = (code) => languages.find((each) => each.code === code)?.name ?? code;
      offer($("review-target"), job.target.map((code) => [code, nameOf(code)]), $("review-target").value);
      $("review-target").parentElement.hidden = job.target.length < 2;
      const names = [...new Set([DEFAULT_MEMORY, correctionsMemory(), ...memories.map(({ name }) => name)])].filter(Boolean);
      offer($("review-memory"), [...names.map((name) => [name, name]), ["", "Only this file"]], correctionsMemory());
      return await open(job);
    } catch (error) {
      if (shown()) say($("review-problem"), error.passing ? UNREACHABLE : error.message);
      if (!error.passing && !error.wait) return;
      await pause(Math.max(2, error.wait));
    }
  }
}

function clear() {
  listening?.abort();
  detach();
  [sheet, listed, rows] = [null, [], new Map()];
  $("segments").replaceChildren();
  for (const id of ["work", "downloads", "pages", "unsaved", "offers", "repeats"]) $(`review-${id}`).hidden = true;
  for (const id of ["review-progress", "review-warnings", "review-said"]) say($(id));
}

async function open(job) {
  clear();
  const { signal } = (listening = new AbortController());
  const next = sheetOf(job, $("review-target").value);
  say($("review-progress"), "Loading…");
  await next.load().finally(() => signal.aborted || say($("review-progress")));
  if (signal.aborted) return;
  sheet = next;
  sheet.addEventListener("change", ({ detail }) => changed(detail), { signal });
  sheet.addEventListener("saved", ({ detail }) => saved(detail), { signal });
  say($("review-problem"));
  $("review-work").hidden = false;
  $("review-downloads").hidden = !job.file;
  $("review-xliff").hidden = sheet.segments.some(({ start }) => start !== null);
  $("review-search").value = "";
  list();
}

// Lower is sooner. An engine that gives no confidence leaves its segments in the document's order.
function rank(segment) {
  if (segment.draft !== null) return -3;
  if (segment.reviewed) return 3;
  if (segment.error) return -2;
  return (segment.confidence ?? 1) - (segment.warnings.length ? 1 : 0) + (segment.match === 100 ? 1 : 0);
}

function list() {
  const wanted = $("review-search").value.trim().toLowerCase();
  listed = sheet.segments.filter((each) => !wanted || [each.original, each.draft ?? each.text ?? ""].some((text) => text.toLowerCase().includes(wanted)));
  if ($("review-order").value === "doubt") listed.sort((a, b) => rank(a) - rank(b));
  turnTo(0);
  showCounts();
}

function turnTo(place) {
  leave();
  first = place - (place % PAGE);
  rows = new Map(listed.slice(first, first + PAGE).map((segment) => [segment, segmentRow(sheet, segment)]));
  $("segments").replaceChildren(...[...rows.values()].map(({ node }) => node));
  $("review-pages").hidden = listed.length <= PAGE;
  [$("review-previous").disabled, $("review-next").disabled] = [!first, first + PAGE >= listed.length];
  say($("review-range"), `${count(first + 1)}–${count(first + rows.size)} of ${count(listed.length)}`);
}

function goTo(segment) {
  if (!segment) return;
  if (!listed.includes(segment)) ($("review-search").value = ""), list();
  if (!rows.has(segment)) turnTo(listed.indexOf(segment));
  const { field, node } = rows.get(segment);
  field.focus({ preventScroll: true });
  node.scrollIntoView({ block: "nearest" });
}

// The next that fits after the active one, and then from the start.
function following(fits, among = listed) {
  const place = among.indexOf(activeRow()?.segment) + 1;
  return [...among.slice(place), ...among.slice(0, place)].find(fits);
}

// An edit is saved when its row is left.
function leave() {
  const segment = activeRow()?.segment;
  detach();
  if (segment && segment.draft !== null && !segment.isDue && !segment.problem) sheet.save(segment);
}

function confirm() {
  const { segment, field } = activeRow();
  sheet.save(segment);
  // The server will most likely refuse it, and say why.
  if (missingCodes(segment.draft, segment.codes).some(({ closing }) => !closing)) return field.focus();
  const next = following(isOpen);
  next ? goTo(next) : $("review-download").focus();
}

function changed(segment) {
  rows.get(segment)?.show();
  if (activeRow()?.segment === segment) showCodes();
  if (segment.problem) say($("review-said"), `Segment ${segment.index + 1} is not saved. ${segment.problem}`);
  // Thousands may change at once.
  if (!isCounting) (isCounting = true), setTimeout(() => ((isCounting = false), sheet && showCounts()));
}

function saved(segment) {
  say($("review-said"), `Segment ${segment.index + 1} is saved.`);
  if (!segment.isRepeated) offerToSimilar(sheet, segment);
  segment.isRepeated = false;
}

const isStuck = (segment) => segment.draft !== null && (segment.problem || (!segment.isDue && segment !== activeRow()?.segment));
const hasOffer = (segment) => segment.offer && isOpen(segment);
const isRepeat = (segment) => hasOffer(segment) && segment.offer.isRepeat;

function showCounts() {
  const number = (fits) => sheet.segments.filter(fits).length;
  const doubtful = number(isDoubtful);
  say($("review-progress"), `${count(number(({ reviewed }) => reviewed))} of ${count(sheet.segments.length)} reviewed${doubtful ? `, ${count(doubtful)} doubtful` : ""}`);
  for (const [id, fits, words] of [
    ["review-unsaved", isStuck, (some) => `${some} not saved`],
    ["review-offers", hasOffer, (some) => `${some} can use your corrections`],
    ["review-repeats", isRepeat, (some) => `Apply to ${some} identical`],
  ]) {
    $(id).hidden = !number(fits);
    say($(id), words(count(number(fits))));
  }
}

// The file has every edit, or is not fetched.
async function fetchFile(query) {
  const own = sheet;
  say($("review-problem"));
  for (const segment of own.unsaved) if (!segment.isDue) own.save(segment);
  while (own.unsaved.some(({ isDue }) => isDue) && !own.unsaved.some(({ problem }) => problem)) await pause(0.05);
  if (own !== sheet) return;
  if (own.unsaved.length) {
    say($("review-problem"), "The file would lack an edit that is not saved. Mend that, or undo it with Escape.");
    return goTo(own.unsaved.find(({ problem }) => problem) ?? own.unsaved[0]);
  }
  try {
    const codes = await download(own.path("file", { partial: own.job.done < own.job.total, ...query }));
    say($("review-warnings"), codes.map((code) => writingWarning(code).examples[0].message).join(" "));
  } catch (error) {
    say($("review-problem"), error.message);
  }
}

function keyAction({ key, code, altKey, ctrlKey, metaKey, shiftKey, target }, { segment, field }) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (altKey && step) return () => goTo(listed[listed.indexOf(segment) + step]);
  // On a Mac, Option and a digit types a sign, which some keyboards have nowhere else.
  const isTyping = navigator.platform.startsWith("Mac") ? !ctrlKey : ctrlKey;
  if (altKey && !isTyping && /^Digit\d$/.test(code)) return () => useChoice(Number(code.at(-1)));
  if (ctrlKey && key === ",") return insertMissingCode;
  if (key === "Enter" && !shiftKey && (target === field || ctrlKey || metaKey)) return confirm;
  if (key === "Escape" && target === field && segment.draft !== null) return () => replaceText(field, forField(segment.text ?? "", segment));
  return key === "Escape" ? () => field.focus() : null;
}

$("segments").onkeydown = (event) => {
  const action = activeRow() && !event.isComposing && keyAction(event, activeRow());
  if (action) event.preventDefault(), action();
};
$("segments").addEventListener("focusin", ({ target }) => {
  const row = [...rows.values()].find(({ node }) => node.contains(target));
  if (!row || row === activeRow()) return;
  // The tools leave the row above, and this one must not slide from under the pointer.
  const { top } = row.node.getBoundingClientRect();
  leave();
  attach(sheet, row);
  scrollBy(0, row.node.getBoundingClientRect().top - top);
});
$("segments").addEventListener("focusout", ({ relatedTarget }) => {
  const segment = activeRow()?.segment;
  // The tools stay, or what was clicked would move. Another window's taking the focus saves nothing.
  if (segment?.draft && relatedTarget && !$("segments").contains(relatedTarget) && !segment.isDue && !segment.problem) sheet.save(segment);
});
addEventListener("hashchange", () => sheet && leave());

$("review-confirm").onclick = confirm;
$("review-order").value = stored("order") === "document" ? "document" : "doubt";
$("review-order").onchange = () => (stored("order", $("review-order").value), list());
$("review-search").oninput = list;
$("review-target").onchange = () => {
  const { job } = sheet;
  leave();
  open(job).catch(({ message }) => say($("review-problem"), message));
};
$("review-memory").onchange = () => chooseCorrectionsMemory($("review-memory").value);
$("review-previous").onclick = () => goTo(listed[first - PAGE]);
$("review-next").onclick = () => goTo(listed[first + PAGE]);
$("review-unsaved").onclick = () => goTo(following(isStuck, sheet.segments));
$("review-offers").onclick = () => goTo(following(hasOffer, sheet.segments));
$("review-repeats").onclick = () => {
  for (const segment of sheet.segments.filter(isRepeat)) sheet.save(Object.assign(segment, { draft: segment.offer.text, isRepeated: true }));
  const next = activeRow()?.segment ?? following(isOpen);
  next ? goTo(next) : $("review-download").focus();
};
$("review-download").onclick = () => fetchFile({});
$("review-xliff").onclick = () => fetchFile({ output: "xlf" });
