// The Compile tab: a request in, and a vector with its ladder out.
import { chooseModel, chosenModel, modelLabel, modelOf, onModelChange, warm } from "./chat-model.js";
import { drawWords, form, formNow, madeBy, recipeNow, runCompile } from "./compiling.js";
import { find, newSeed, onAction, onSubmit, same } from "./dom.js";
import * as examples from "./examples.js";
import { fill, valuesOf } from "./fields.js";
import { LadderView } from "./ladder.js";
import * as library from "./library.js";
import * as pairs from "./pairs.js";
import { Picker } from "./picker.js";
import * as refined from "./refine.js";
import { Problem, catalogue, look } from "./server.js";
import { overReloads } from "./storage.js";
import { openTab } from "./tabs.js";
import { Undo } from "./undo.js";

const tab = find("#compile-tab");
const view = new LadderView("compile", { formNow });
const attempt = (action) => view.runner.attempt(action);
const isDescribed = (vector) => Boolean(vector.id ? vector.pairs?.length : vector.role === "chat" && !vector.name.endsWith("-mean"));
const start = new Picker("start", null, { wanted: isDescribed, onpick: () => attempt(() => open(start.recipe)) });
const undo = new Undo("compile", stateNow, restore);

// The vector that the tab last made or opened: what described it, and its id if it is the visitor's own.
let current = null;

function stateNow() {
  const typed = { values: valuesOf(form.root), described: pairs.described(), examples: examples.state() };
  return { ...typed, current, view: view.state, refined: refined.state() };
}

function restore(state) {
  view.runner.abandon();
  current = state.current;
  fill(form.root, state.values);
  pairs.show(state.described);
  examples.restore(state.examples);
  view.show(state.view);
  refined.restore(state.refined);
  chooseModel(state.described.model);
  formChanged();
}

const describesCurrent = () => Boolean(current) && same(pairs.described(), current.described);
const hasEdits = () => examples.areEdited() || (Boolean(pairs.request()) && !same(pairs.described().pairs, current?.described.pairs));

// A fit is the default where the model has no Reconstructor, which Compile opens on.
function compilerOf({ kind, compiler, offsets }) {
  if (kind === "fitted") return catalogue.openings[chosenModel()].kind === "shipped" ? "" : "fitted";
  if (compiler === "direct") return "direct";
  return offsets ? "" : "activation";
}

// Show a vector with the descriptions and examples that made it.
async function open(opened, { writes = true } = {}) {
  const { made_from: recipe, stored, prompts } = await look("vector", opened);
  const entry = opened.id ? opened : null;
  if (hasEdits()) undo.keep(`Opened ${entry ? `“${entry.name}”` : "an example"} in place of what you had typed.`);
  view.runner.abandon();
  refined.close();
  current = null;
  if (writes) chooseModel(modelOf(opened));
  const compiler = compilerOf(recipe);
  pairs.show({ pairs: recipe.pairs, compiler, writer: recipe.writes_itself ? "self" : "", sentence: recipe.instruction ?? "" });
  examples.restore({ given: recipe.examples ?? [], request: pairs.request() });
  fill(form.root, { name: entry?.name ?? "", replace: false });
  if (form.isSuggested || !form.prompt.value) form.prompt.value = prompts[0];
  form.suggest(prompts);
  current = { id: entry?.id, revision: entry?.revision, name: entry?.name ?? "", described: pairs.described(), isReopened: true };
  const storedBy = stored && madeBy(recipe, { ...formNow(), ...form.storedValues(stored) });
  view.show({ ladder: stored, madeBy: storedBy, message: "Press Compile to write a ladder with this vector." });
  drawWords({});
  formChanged();
  if (entry && writes) view.write(form.request(entry), { madeBy: madeBy(entry) });
}

export function reopen(choice) {
  openTab("compile");
  start.set(choice);
  attempt(() => open(start.recipe));
}

// The same request, for another model and by that model's own default.
export function remake(id, model) {
  const entry = library.get(id);
  openTab("compile");
  attempt(async () => {
    await open(entry, { writes: false });
    current = null;
    chooseModel(model);
    pairs.show({ ...pairs.described(), compiler: entry.compiler === "direct" ? "direct" : "" });
    const suffix = ` (${modelLabel({ model })})`;
    fill(form.root, { name: entry.name.slice(0, catalogue.limits.name - suffix.length) + suffix });
    await compile();
  });
}

// A new request starts a new vector. What the last one left out of sight, and its name, do not go with it.
function leaveCurrent() {
  if (!current) return;
  const folded = ({ pairs: [, ...others], model, ...options }) => [others, options];
  if (!pairs.fold.open && same(folded(pairs.described()), folded(current.described))) pairs.keepFirstPairOnly();
  const { name, replace } = valuesOf(form.root);
  if (name === current.name && !replace) fill(form.root, { name: "" });
  current = null;
  start.set(null);
}

// The saved vector that the form describes, which a new prompt, seed or name does not make again.
function unchangedEntry() {
  const entry = current?.id && library.get(current.id);
  return entry && describesCurrent() && entry.revision === current.revision ? entry : null;
}

// A new name for a vector that was reopened makes a copy.
function underTypedName(entry) {
  const { name } = valuesOf(form.root);
  if (!name.trim() || name === current.name) return entry;
  if (name.trim().length > catalogue.limits.name) throw new Problem(`The name is too long: the limit is ${catalogue.limits.name} characters.`);
  const kept = current.isReopened ? library.add({ ...entry, name: name.trim() }) : library.rename(entry.id, name);
  keep(kept, current.described, name);
  return kept;
}

async function compile() {
  const entry = !valuesOf(form.root).replace && unchangedEntry();
  if (!entry) return makeFirst({});
  view.write(form.request(underTypedName(entry)), { madeBy: madeBy(entry) });
  refined.rewrite();
}

async function makeFirst({ seed = 0, ...asked }) {
  const [{ name, replace }, described] = [valuesOf(form.root), pairs.described()];
  const { recipe, replacedId } = await recipeNow({ ...asked, name }, (wanted) => (replace ? library.named(wanted)?.id : undefined));
  if (recipe.kind === "fitted" && !recipe.examples.length) keepEditedExamples();
  else if (!examples.areEdited() && !examples.areFor(pairs.request())) examples.restore({});
  refined.close();
  runCompile(view, { ...recipe, seed }, (made) => {
    current = null;
    keep(replacedId ? library.replace(replacedId, made) : library.add(made), described, name);
  });
}

function keepEditedExamples() {
  if (examples.areEdited()) undo.keep("New example replies took the place of those that you had edited.");
}

// Examples that were edited for this very request are never written over, unless the visitor asks for new ones.
function refine({ keepsExamples = examples.areEdited() && examples.areFor(pairs.request()) } = {}) {
  if (keepsExamples && !examples.typed().length) throw new Problem("There are no examples: add some, or have them written.");
  const isAgain = !keepsExamples && examples.areFor(pairs.request());
  const fit = { examples: keepsExamples ? examples.typed() : [], seed: isAgain ? newSeed() : 0 };
  const first = unchangedEntry();
  examples.root.open = true;
  if (!first) return makeFirst({ ...fit, compiler: "fitted" });
  if (!keepsExamples) keepEditedExamples();
  return refined.refine(first, fit);
}

function keep({ id, name, revision }, described, typedName) {
  if (typedName && typedName === valuesOf(form.root).name) fill(form.root, { name });
  fill(form.root, { replace: false });
  current = { id, revision, described, name: typedName && name };
  offerReplacing();
}

function showPreferred(entry, shown) {
  current = { ...current, id: entry.id, revision: entry.revision, described: current?.described ?? { pairs: entry.pairs } };
  view.runner.abandon();
  view.show(shown);
  view.rename(entry.name);
  view.root.scrollIntoView({ behavior: "smooth", block: "nearest" });
}

// The tick is there only while the typed name is taken, so it never counts unseen.
function offerReplacing() {
  const isTaken = Boolean(library.named(valuesOf(form.root).name.trim()));
  find("#compile-replace").hidden = !isTaken;
  if (!isTaken) fill(form.root, { replace: false });
}

function formChanged() {
  offerReplacing();
  examples.summarise();
  view.markStale();
  refined.markStale();
  find("#refining span").textContent = catalogue.refining[chosenModel()];
}

// An example that the visitor has not touched gives way to the other model's.
function modelChanged() {
  const opening = catalogue.openings[chosenModel()];
  const isExample = current && !current.id && view.ladder?.stored && !view.runner.busy && !hasEdits();
  if (isExample && modelOf(view.ladder.request.recipe) !== chosenModel()) attempt(() => open(opening));
  formChanged();
}

function libraryChanged() {
  const entry = current?.id && library.get(current.id);
  const isOnShow = entry && !view.runner.busy && library.holding(view.ladder?.request.recipe ?? {})?.id === entry.id;
  if (isOnShow) view.rename(entry.name);
  offerReplacing();
}

export function startCompile() {
  refined.startRefine(showPreferred);
  const before = overReloads("compile", () => ({ current, view: view.state }));
  current = before?.current ?? null;
  view.show(before?.view ?? {});
  formChanged();
  if (!current && !view.ladder && !valuesOf(form.root).positive) return attempt(() => open(catalogue.openings[chosenModel()]));
  look("vector", catalogue.openings[chosenModel()]).then(({ prompts }) => form.suggest(prompts), () => {});
}

onSubmit(form.root, () => attempt(compile));
onAction(form.root, "refine", () => attempt(() => refine()));
onAction(form.root, "reseed", () => {
  form.reseed();
  attempt(compile);
});
onAction(examples.root, "fit", () => attempt(() => refine({ keepsExamples: true })));
onAction(examples.root, "write", () => attempt(() => refine({ keepsExamples: false })));
find("#positive").addEventListener("input", leaveCurrent);
find("#request").addEventListener("input", () => warm({ model: chosenModel() }));
tab.addEventListener("input", formChanged);
tab.addEventListener("replacing", ({ detail }) => undo.keep(detail));
library.onChange(libraryChanged);
onModelChange(modelChanged);
