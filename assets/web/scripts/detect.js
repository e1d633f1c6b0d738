// Detect: a log's replies, the flagged ones first with their sentence marked, and then the curve.
import { button, cloned, find, findAll, onAction, onSubmit, saveFile, say, showNumber } from "./dom.js";
import { labelledValues, staleNote } from "./fields.js";
import { drawFigure } from "./panel.js";
import { Picker } from "./picker.js";
import { Runner } from "./runner.js";
import { catalogue, look, withUploads } from "./server.js";
import { keepFields, overReloads } from "./storage.js";
import { whenFirstShown } from "./tabs.js";
import { Undo } from "./undo.js";

const root = find("#log");
const form = find("#log-form");
const runner = new Runner("log");
const picker = new Picker("detect-vector", { name: catalogue.detected, role: "chat" });
const formNow = () => ({ ...picker.labelled, ...labelledValues(form) });
const openingVector = JSON.stringify([{ name: catalogue.detected, role: "chat" }, catalogue.detected, null]);
const openingForm = { ...formNow(), Vector: openingVector, "Chat model": catalogue.stored_model };

// `corrections` holds the visitor's own flags, by the index of the reply.
let state = overReloads("detect", () => state) ?? { view: null, madeBy: null, corrections: {} };
const undo = new Undo("log", () => state, (earlier) => {
  state = earlier;
  draw();
});

function markStale() {
  say(find(".stale", root), staleNote(state.madeBy, formNow()));
}

function rowFor({ prompt, parts, score, flag, label }, index) {
  const row = cloned(find("template", root));
  const tick = find("input", row);
  findAll(".log-text > *", row).forEach((piece, place) => (piece.textContent = parts[place]));
  find(".log-prompt", row).textContent = prompt;
  const labelled = label === null ? "" : `, labelled ${label ? "yes" : "no"}`;
  find(".log-score", row).textContent = `Score ${showNumber(score.toFixed(2))}${labelled}`;
  tick.checked = state.corrections[index] ?? flag;
  tick.addEventListener("change", () => {
    const isUndone = tick.checked === flag && !(index in state.view.request.corrections);
    state.corrections[index] = tick.checked;
    if (isUndone) delete state.corrections[index];
    offerLearning();
  });
  return row;
}

function offerLearning() {
  const count = Object.keys(state.corrections).length;
  const learn = button("learn", root);
  learn.textContent = count ? `Learn from ${count} corrected flag${count > 1 ? "s" : ""}` : "Correct a flag, and it learns";
  learn.disabled = !count;
}

function show(view, madeBy) {
  state = { view, madeBy, corrections: { ...view?.request.corrections } };
  draw();
}

function draw() {
  const { view } = state;
  find(".log-title", root).textContent = view?.title ?? "";
  find(".log-summary", root).textContent = view?.summary ?? "";
  const ranked = [...(view?.replies ?? []).entries()].sort(([, a], [, b]) => b.flag - a.flag || b.score - a.score);
  find(".log-replies", root).replaceChildren(...ranked.map(([index, reply]) => rowFor(reply, index)));
  find(".log-actions", root).hidden = !view;
  drawFigure(find("#plot-roc"), view?.roc);
  offerLearning();
  markStale();
}

function score(task, request, madeBy) {
  runner.run(task, request, (frame) => {
    if (frame.state !== "done") return;
    const dropped = Object.keys(state.corrections).some((index) => !(index in frame.result.request.corrections));
    if (dropped) undo.keep("These scores took the place of those whose flags you had corrected.");
    show(frame.result, madeBy);
    find(".log-title", root).scrollIntoView({ behavior: "smooth", block: "nearest" });
  });
}

async function showStored() {
  const stored = await look("log");
  if (stored && !state.view) show(stored, openingForm);
}

export function startDetect() {
  keepFields(form);
  draw();
  if (!state.view) whenFirstShown(root, () => runner.attempt(showStored));
  form.addEventListener("input", markStale);
  picker.onChange(markStale);
  onSubmit(form, () => runner.attempt(async () => score("log", { ...(await withUploads(form)), recipe: picker.recipe }, formNow())));
  onAction(root, "learn", () => {
    runner.attempt(() => score("corrected", { ...state.view.request, corrections: state.corrections }, state.madeBy));
  });
  onAction(root, "download", () => {
    runner.attempt(async () => saveFile(...(await look("log-file", { ...state.view.scores, corrections: state.corrections }))));
  });
}
