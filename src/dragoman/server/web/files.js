// Files that are dropped or chosen. Each is a job, and those of this tab are found again after a reload.

import { call, download, explained, send, sentence, UNREACHABLE } from "./api.js";
import { $, element, pause, say, stored } from "./dom.js";
import { fractionOf, hasFile, stateOf } from "./jobs.js";

const kept = new Set(JSON.parse(stored("jobs", undefined, "sessionStorage") ?? "[]"));
const keep = () => stored("jobs", JSON.stringify([...kept]), "sessionStorage");

class Upload {
  constructor(name) {
    this.stopping = new AbortController();
    this.name = element("strong", { dir: "auto" }, name);
    this.bar = element("progress", { "aria-label": "Progress", value: 0 });
    this.state = element("span", { class: "faint" }, "Sending");
    this.outcome = element("span", { class: "unseen", role: "status" });
    this.save = element("button", { class: "primary", hidden: "", click: () => this.act(() => download(`${this.path}/file`)) }, "Download");
    this.retry = element("button", { hidden: "", click: () => this.act(() => this.again()) }, "Retry");
    this.close = element("button", { class: "quiet", click: () => this.act(() => this.remove()) }, "Cancel");
    const words = element("div", {}, this.name, this.bar, this.state, this.outcome);
    $("uploads").prepend((this.node = element("li", { class: "card" }, words, this.save, this.retry, this.close)));
  }

  get path() {
    return `v1/jobs/${this.job.id}`;
  }

  async act(work) {
    try {
      await work();
    } catch (error) {
      this.end(error.message, true);
      this.retry.hidden = Boolean(this.job) || !(error.passing || error.wait);
    }
  }

  end(message, bad) {
    say(this.state, message);
    say(this.outcome, `${this.name.textContent}: ${message}`);
    say(this.close, "Remove");
    this.state.classList.toggle("bad", bad);
    this.bar.hidden = true;
  }

  async submit(body) {
    this.body = body;
    const onSent = (fraction) => (this.bar.value = fraction);
    const job = await call("v1/jobs", { body, signal: this.stopping.signal, onSent });
    kept.add(job.id), keep();
    await explained(this.follow(job));
  }

  async again() {
    this.retry.hidden = true;
    this.bar.hidden = false;
    this.state.classList.remove("bad");
    await (this.job ? this.follow(await call(`${this.path}/retry`, { method: "POST" })) : this.submit(this.body));
  }

  async follow(job) {
    this.job = job;
    say(this.name, `${job.file} → ${job.target.join(", ")}`);
    for (let wait = 0.2; !this.job.finished; wait = Math.min(1.5 * wait, 2)) {
      await pause(wait);
      if (this.stopping.signal.aborted) return;
      try {
        this.job = await call(this.path);
        this.bar.value = fractionOf(this.job);
        say(this.state, stateOf(this.job));
      } catch (error) {
        if (error.status < 500 && !error.passing && !error.wait) throw error;
        say(this.state, error.passing ? UNREACHABLE : error.message);
      }
    }
    this.save.hidden = !hasFile(this.job);
    this.retry.hidden = !this.job.failed || this.job.state === "cancelled";
    this.end(this.retry.hidden ? stateOf(this.job) : `${stateOf(this.job)}. ${await this.cause()}`, this.job.failed > 0);
  }

  async cause() {
    const { response } = await send(`${this.path}/results?state=failed`);
    return sentence(JSON.parse((await response.text()).split("\n", 1)[0]).error.message);
  }

  async remove() {
    this.stopping.abort();
    if (this.job) {
      await call(this.path, { method: "DELETE" }).catch((error) => error.status === 404 || Promise.reject(error));
      kept.delete(this.job.id), keep();
    }
    this.node.remove();
    $("choose").focus();
  }
}

// `chosen` gives the view's languages and engines.
export function takeFiles(chosen) {
  const take = (files) => {
    for (const file of files) {
      const body = new FormData();
      // A browser takes TypeScript and Qt's catalogues for video.
      const sound = /^(audio|video)\//.test(file.type) && !file.name.endsWith(".ts");
      for (const field of Object.entries({ ...chosen(), ...(sound && { output: $("output").value }) })) body.append(...field);
      body.append("file", file);
      const upload = new Upload(file.name);
      upload.act(() => upload.submit(body));
    }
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
  for (const id of kept) {
    call(`v1/jobs/${id}`).then(
      (job) => ((upload) => upload.act(() => upload.follow(job)))(new Upload(job.file)),
      (error) => error.status === 404 && (kept.delete(id), keep()),
    );
  }
}
