// The Steer tab: pick a vector, and drag α.
import { startChoice } from "./choice.js";
import { find, make, onAction, onSubmit } from "./dom.js";
import { fill } from "./fields.js";
import { LadderForm } from "./ladder-form.js";
import { LadderView } from "./ladder.js";
import * as library from "./library.js";
import { Picker } from "./picker.js";
import { Problem, catalogue, look } from "./server.js";
import { overReloads } from "./storage.js";
import { openTab } from "./tabs.js";

const LINK = "#rung=";

const form = new LadderForm("steer");
const picker = new Picker("steer-vector", { name: catalogue.author, role: "author" }, { onpick: () => attempt(showPicked) });
const view = new LadderView("steer", { formNow: () => ({ Vector: picker.version, ...form.labelled() }) });
const attempt = (action) => view.runner.attempt(action);

// Offer the prompts and layers that go with the chosen vector. Gives null if another has been chosen meanwhile.
async function suitForm({ movesPrompt }) {
  const { version } = picker;
  const about = await look("vector", picker.recipe);
  if (version !== picker.version) return null;
  if (movesPrompt && form.isSuggested) form.prompt.value = about.prompts[0];
  form.suggest(about.prompts);
  find("#steer-layers").replaceChildren(...about.layers.map(([value, label]) => make("option", { value, label })));
  find("#steer-system").hidden = about.role !== "chat";
  return about;
}

// Its stored ladder, or the form as its file was exported.
async function showPicked() {
  view.runner.abandon();
  // The visitor's own vector has no prompts of its own, so it takes the one that is there.
  const about = await suitForm({ movesPrompt: !picker.choice.id });
  if (!about) return;
  const { stored, exported } = about;
  fill(form.settings, { layer: "" });
  if (exported) fill(form.settings, { ...exported, operation: "add", direction: exported.alpha < 0 ? "away" : "toward" });
  if (view.runner.busy) return;
  const madeBy = stored && { ...form.defaults, Vector: picker.version, Prompt: stored.request.prompt };
  const message = `Press Generate to write a ladder with this vector.${exported ? ` It was exported at ${exported.said}.` : ""}`;
  view.show({ ladder: stored, madeBy, message });
}

function generate() {
  view.write(form.request(picker.recipe));
}

// A new seed keeps the zoom and the continued text, unless the form now asks for another ladder.
function reseed() {
  const isSameLadder = view.ladder && !view.isStale;
  const seed = form.reseed();
  if (isSameLadder) view.write({ ...view.ladder.request, seed });
  else generate();
}

export function openVector(choice, { writes = false } = {}) {
  openTab("steer");
  picker.set(choice);
  return attempt(() => showPicked().then(() => writes && generate()));
}

// Fill the form from a request, and write its ladder with the slider at one α.
export function openRung(wanted) {
  openTab("steer");
  return attempt(async () => {
    const { ladder, alpha, notice } = await look("rung", wanted());
    const { kind, name, role } = ladder.recipe;
    picker.set(kind === "shipped" ? { name, role } : { id: (library.holding(ladder.recipe) ?? library.add(ladder.recipe)).id });
    form.fill(ladder);
    view.write({ ...ladder, through: alpha }, { alpha, notice });
    await suitForm({ movesPrompt: false });
  });
}

// A link is taken out of the address once it is read, so that a reload does not undo what was typed since.
function openLink() {
  const fragment = location.hash;
  if (!fragment.startsWith(LINK)) return;
  history.replaceState(null, "", location.pathname + location.search);
  openRung(() => {
    try {
      return JSON.parse(decodeURIComponent(fragment.slice(LINK.length)));
    } catch {
      throw new Problem("This link is damaged or cut short: ask for it again.");
    }
  });
}

export async function startSteer() {
  startChoice(picker);
  const before = overReloads("steer", () => view.state);
  if (before) view.show(before);
  await attempt(before ? () => suitForm({ movesPrompt: false }) : showPicked);
  window.addEventListener("hashchange", openLink);
  openLink();
}

find("[name=layer]", form.root).setAttribute("list", "steer-layers");
onSubmit(form.root, () => attempt(generate));
onAction(form.root, "reseed", () => attempt(reseed));
form.root.addEventListener("input", () => view.markStale());
library.onChange(() => view.markStale());
