// A job in words, for the Translate and Queues views.

import { sentence } from "./api.js";
import { count, duration } from "./dom.js";

export function stateOf(job) {
  if (job.state === "cancelled") return "Cancelled";
  if (job.finished) return job.failed ? `${count(job.failed)} failed` : "Done";
  if (job.waiting) return sentence(job.waiting.message);
  const left = job.eta_seconds ? `, about ${duration(job.eta_seconds)} left` : "";
  return (job.state === "queued" ? "Waiting" : "Translating") + left;
}

export const fractionOf = (job) => (job.total ? (job.done + job.failed) / job.total : 1);

export const hasFile = (job) => Boolean(job.file) && job.state === "done" && !job.failed;
