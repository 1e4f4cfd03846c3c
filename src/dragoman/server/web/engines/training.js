// An engine's latest training: how far it has come, its curve, and how it ended.

import { $, count, duration, say, sentence } from "../dom.js";

const STAGES = {
  installing: "Installing what training needs. This happens only once.",
  preparing: "Preparing your translations",
  training: "Learning from your translations",
  evaluating: "Testing it on translations that it has not seen",
};

export const isUnderWay = ({ training }) => ["queued", "running"].includes(training?.state);

function headline({ state, stage, promoted, version }) {
  if (state === "queued") return "Waiting for its turn";
  if (state === "running") return STAGES[stage] ?? "Starting";
  if (state === "cancelled") return "The training was cancelled";
  if (state === "failed") return "The training failed";
  if (promoted) return `Version ${version} did better, and went live`;
  return version ? `Version ${version} did not go live` : "No version was made";
}

function showCurve(curve) {
  const lines = ["training_loss", "tuning_loss"].map((name) =>
    curve.filter((point) => Number.isFinite(point[name])).map((point) => [point.step, point[name]]));
  const [, tuning] = lines;
  $("curve").hidden = tuning.length < 2;
  if ($("curve").hidden) return;
  const top = Math.max(...lines.flat().map(([, loss]) => loss)) || 1;
  const drawn = (line) => line.map(([step, loss]) => [(100 * step) / (curve.at(-1).step || 1), 100 - (100 * loss) / top]).join(" ");
  $("curve-training").setAttribute("points", drawn(lines[0]));
  $("curve-tuning").setAttribute("points", drawn(tuning));
  say($("curve-loss"), `${tuning[0][1].toFixed(2)} → ${tuning.at(-1)[1].toFixed(2)}`);
  say($("curve-end"), `${duration(curve.at(-1).seconds)}, ${count(curve.at(-1).passes)} times through your data`);
}

export function showTraining(engine) {
  const { training } = engine;
  $("training").hidden = !training;
  if (!training) return;
  const facts = [
    training.state === "running" && `${Math.floor(100 * training.progress)}%`,
    training.eta_seconds && `About ${duration(training.eta_seconds)} left`,
    training.finished && new Date(training.finished).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
    training.pairs && `${count(training.pairs)} sentence pairs`,
    training.dropped && `${count(training.dropped)} dropped`,
  ];
  say($("training-stage"), headline(training));
  say($("training-facts"), facts.filter(Boolean).join(" · "));
  $("training-progress").hidden = $("training-leave").hidden = !isUnderWay(engine);
  $("training-progress").value = training.progress;
  say($("verdict"), training.error ? sentence(training.error.message) : training.verdict ?? "");
  $("verdict").className = training.error ? "problem" : training.promoted ? "success" : "notice";
  showCurve(training.curve);
}
