// The Steer tab: pick a vector, and drag α.
import { chooseModel, modelLabel, modelOf, needsDownload, onModelChange, warm } from "./chat-model.js";
import { startChoice } from "./choice.js";
import { find, make, onAction, onSubmit, same } from "./dom.js";
import { fill, valuesOf } from "./fields.js";
import { LadderForm } from "./ladder-form.js";
import { LadderView } from "./ladder.js";
import { hasLink, takeLink, textIn } from "./link.js";
import { Picker } from "./picker.js";
import { catalogue, look } from "./server.js";
import { overReloads } from "./storage.js";
import { openTab } from "./tabs.js";

const STEERS_THE_PROMPT = "Its file steers the prompt as well as the reply, as a GGUF does. So “Steer the reply only” is set to No, and the text is not that of the rung that it came from.";

const form = new LadderForm("steer");
const picker = new Picker("steer-vector", { name: catalogue.author, role: "author" }, { onpick: () => attempt(showPicked) });
const view = new LadderView("steer", { formNow: () => ({ ...picker.labelled, ...form.labelled() }) });
const attempt = (action) => view.runner.attempt(action);

// Offer the prompts and layers that go with the chosen vector. Gives null if another has been chosen meanwhile.
async function suitForm({ movesPrompt }) {
  const asked = picker.labelled;
  const about = await look("vector", picker.recipe);
  if (!same(asked, picker.labelled)) return null;
  if (movesPrompt && form.isSuggested) form.prompt.value = about.prompts[0];
  form.suggest(about.prompts);
  find("#steer-layers").replaceChildren(...about.layers.map(([value, label]) => make("option", { value, label })));
  find("#steer-system").hidden = about.role !== "chat";
  return about;
}

// Its stored ladder, or the form as its file was exported.
async function showPicked() {
  view.runner.abandon();
  form.lend();
  fill(form.settings, { layer: "" });
  // The visitor's own vector has no prompts of its own, so it takes the one that is there.
  const about = await suitForm({ movesPrompt: !picker.choice.id });
  if (!about) return;
  const { stored, exported } = about;
  if (exported) form.lend({ ...exported, operation: "add", direction: exported.alpha < 0 ? "away" : "toward" });
  if (view.runner.busy) return view.markStale();
  const madeBy = stored && { ...picker.labelled, ...form.storedValues(stored) };
  const message = `Press Generate to write a ladder with this vector.${exported ? ` It was exported at ${exported.said}.` : ""}`;
  view.show({ ladder: stored, madeBy, message, notice: exportNotice() });
}

function exportNotice() {
  const { role, exported } = picker.recipe;
  const isAsExported = role === "chat" && exported?.reply_only === false && valuesOf(form.settings).reply_only === "false";
  return isAsExported ? STEERS_THE_PROMPT : "";
}

async function generate() {
  const { layer } = valuesOf(form.settings);
  const moved = layer.trim() && (await picker.moveToLayers(layer));
  view.write(form.request(picker.recipe), { notice: moved || exportNotice() });
}

// What the visitor has had written stays, and is marked.
function modelChanged() {
  const isOwnWork = view.runner.busy || view.state.linked || (view.ladder && !view.ladder.stored);
  if (!isOwnWork && picker.choice?.role === "chat") attempt(showPicked);
}

// A new seed keeps the zoom and the continued text, unless the form now asks for another ladder.
function reseed() {
  const isSameLadder = view.ladder && !view.isStale;
  const seed = form.reseed();
  return isSameLadder ? view.write({ ...view.ladder.request, seed }) : generate();
}

export function openVector(choice, { writes = false } = {}) {
  openTab("steer");
  picker.set(choice);
  return attempt(() => showPicked().then(() => writes && generate()));
}

// Fill the form from a request, and write its ladder with the slider at one α. A link's own text is shown meanwhile.
export function openRung(wanted) {
  openTab("steer");
  view.runner.abandon();
  return attempt(async () => {
    const link = wanted();
    const linked = textIn(link);
    view.show({ linked, message: "Its text is being written." });
    const { ladder, alpha, notice } = await look("rung", link);
    const request = { ...ladder, through: alpha };
    const waits = linked && (await needsDownload(ladder.recipe));
    // With no vector chosen, a change of model shows no stored ladder.
    picker.set(null);
    chooseModel(modelOf(ladder.recipe));
    picker.take(ladder.recipe);
    form.fill(ladder);
    const download = `To write it here, and to drag α, this server must first download ${modelLabel(ladder.recipe)}.`;
    if (linked) view.show({ linked: { ...linked, request, notice }, madeBy: view.formNow(), notice: notice || (waits ? download : "") });
    if (!linked) view.write(request, { alpha, notice });
    else if (!waits) view.writeLinked();
    await suitForm({ movesPrompt: false });
  });
}

export function startSteer() {
  startChoice(picker);
  const before = overReloads("steer", () => view.state);
  window.addEventListener("hashchange", () => hasLink() && openRung(takeLink));
  if (before) view.show(before);
  if (hasLink()) return openRung(takeLink);
  return attempt(before ? () => suitForm({ movesPrompt: false }) : showPicked);
}

find("[name=layer]", form.root).setAttribute("list", "steer-layers");
onSubmit(form.root, () => attempt(generate));
onAction(form.root, "reseed", () => attempt(reseed));
form.root.addEventListener("input", () => view.markStale());
form.prompt.addEventListener("input", () => picker.choice?.name && warm(picker.recipe));
picker.onChange(() => view.markStale());
onModelChange(modelChanged);
