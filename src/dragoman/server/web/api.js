// Talking to the server. Every address is relative, so that a proxy may serve it under any path.

import { $, count, element, pause, say, sentence } from "./dom.js";
import { askForKey, declined, key } from "./key.js";

export class Refusal extends Error {
  // A `status` of 0 means that there was no answer.
  constructor(status, message, wait = 0) {
    super(sentence(message));
    Object.assign(this, { status, wait, passing: [0, 502, 504].includes(status) });
  }
}

export const UNREACHABLE = "The server cannot be reached. Trying again…";

// By XMLHttpRequest, which alone tells how far an upload has come. A `timeout` is in seconds.
function exchange(path, { method, body, signal, onSent, headers = {}, timeout = 0 }) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method ?? (body ? "POST" : "GET"), path);
    request.responseType = "blob";
    request.timeout = 1000 * timeout;
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    for (const header of Object.entries(headers)) request.setRequestHeader(...header);
    if (onSent) request.upload.onprogress = ({ loaded, total }) => onSent(loaded / total);
    request.onload = () => resolve(request);
    request.onerror = request.ontimeout = () => reject(new Refusal(0, "the server cannot be reached"));
    request.onabort = () => reject(signal.reason);
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => request.abort());
    const json = body && !(body instanceof FormData);
    if (json) request.setRequestHeader("Content-Type", "application/json");
    request.send(json ? JSON.stringify(body) : body);
  });
}

export async function send(path, options = {}) {
  for (;;) {
    const answer = await exchange(path, options);
    if (answer.status < 400) return answer;
    const said = await answer.response.text().then(JSON.parse).catch(() => ({}));
    const fallback = answer.status === 413 ? "that is too large for this server" : `the server answered ${answer.status}`;
    const message = answer.status === 401 && !key ? "this server needs a key" : said.error?.message ?? fallback;
    const refusal = new Refusal(answer.status, message, Number(answer.getResponseHeader("Retry-After")));
    if (answer.status !== 401 || declined || !(await askForKey(key && refusal.message))) throw refusal;
  }
}

export const call = async (path, options) => JSON.parse((await (await send(path, options)).response.text()) || "null");

function fileName(answer) {
  const [, plain, encoded] = /filename(?:="(.*)"|\*=UTF-8''(.*))/.exec(answer.getResponseHeader("Content-Disposition"));
  return plain ?? decodeURIComponent(encoded);
}

export function save(content, name) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Saves a file, and gives the codes of the warnings that came with it. Without a `name`, the server names it.
export async function download(path, name) {
  const answer = await send(path);
  if (!answer.response.size) throw new Error("There are no words to download.");
  save(answer.response, name ?? fileName(answer));
  return answer.getResponseHeader("X-Dragoman-Warnings")?.match(/[^,\s]+/g) ?? [];
}

export function socket(path, query) {
  const url = new URL(path, document.baseURI);
  url.protocol = url.protocol.replace("http", "ws");
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== null && value !== ""));
  return Object.assign(new WebSocket(url), { binaryType: "arraybuffer" });
}

// Coming back to a tab shows at once what has happened elsewhere.
let returns = 0;
addEventListener("focus", () => (returns += 1));
document.addEventListener("visibilitychange", () => (returns += 1));

// Calls `work` again and again while `wanted`, and shows what goes wrong with it. `seconds` may change its mind.
export async function repeat(work, problem, wanted, seconds = () => 1.5) {
  while (wanted()) {
    const before = returns;
    try {
      if (!document.hidden) await work();
      if (problem.dataset.passing) say(problem), delete problem.dataset.passing;
    } catch (error) {
      if (!wanted()) return;
      say(problem, error.passing ? UNREACHABLE : error.message);
      problem.dataset.passing = "yes";
      await pause(error.wait ?? 0);
    }
    const since = performance.now();
    do await pause(0.25);
    while (performance.now() - since < 1000 * seconds() && returns === before);
  }
}

let waiting = 0;

// If `work` takes a while, this says what the server is doing meanwhile.
export async function explained(work) {
  let finished = false;
  const watch = async () => {
    while ((await pause(1.2), !finished)) {
      const { loading } = await call("v1/services").catch(() => ({ loading: [] }));
      const steps = loading.map(({ label, done, total }) =>
        total ? `${label}: ${Math.floor((100 * done) / total)}%${total > 1e6 ? ` of ${count(total / 1e6)} MB` : ""}.` : `${label}…`);
      if (!finished) say($("loading"), steps.length ? `${steps.join(" ")} This happens only once.` : "");
    }
  };
  waiting += 1;
  watch();
  try {
    return await work;
  } finally {
    finished = true;
    if (!--waiting) say($("loading"));
  }
}
