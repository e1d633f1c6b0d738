// The Compile tab: a request in, and a vector with its ladder out.
import { find, findAll, make, newSeed, onAction, onSubmit, same } from "./dom.js";
import * as examples from "./examples.js";
import { fill, valuesOf } from "./fields.js";
import { LadderForm } from "./ladder-form.js";
import { LadderView } from "./ladder.js";
import * as library from "./library.js";
import * as pairs from "./pairs.js";
import { Picker } from "./picker.js";
import { Runner } from "./runner.js";
import { catalogue, look } from "./server.js";
import { overReloads } from "./storage.js";
import { openTab } from "./tabs.js";

// About what a vector with many layers of the default model takes in the browser.
const PACKED_CHARACTERS = 125000;

const form = new LadderForm("compile");
const view = new LadderView("compile", { formNow: () => ({ ...describedNow(), ...form.labelled() }) });
const attempt = (action) => view.runner.attempt(action);
const isDescribed = (vector) => Boolean(vector.id ? vector.pairs?.length : vector.role === "chat" && !vector.name.endsWith("-mean"));
const start = new Picker("start", null, { wanted: isDescribed, onpick: () => attempt(() => open(start.choice)) });

// The vector that the tab last made or opened: what described it, and its id if it is the visitor's own.
let current = null;

function describedNow() {
  const { pairs: [[more, less], ...others], compiler, writer } = pairs.described();
  return { "More like this": more, "Less like this": less, Pairs: JSON.stringify(others), Compiler: compiler, Writer: writer };
}

function compilerOf({ kind, compiler, offsets }) {
  if (kind === "fitted") return "fitted";
  if (compiler === "direct") return "direct";
  return offsets ? "" : "activation";
}

// Show a vector with the descriptions and examples that made it.
async function open(choice) {
  view.runner.abandon();
  examples.lock(false);
  const entry = choice.id ? library.get(choice.id) : null;
  const { made_from: recipe, stored, prompts } = await look("vector", entry ?? { kind: "shipped", ...choice });
  const compiler = compilerOf(recipe);
  pairs.show({ pairs: recipe.pairs, compiler, writer: recipe.writes_itself ? "self" : "", sentence: recipe.instruction ?? "" });
  examples.show(recipe.examples ?? []);
  fill(form.root, { name: entry?.name ?? "", replace: false });
  if (form.isSuggested || !form.prompt.value) form.prompt.value = prompts[0];
  form.suggest(prompts);
  current = { id: entry?.id, revision: entry?.revision, name: entry?.name ?? "", described: pairs.described() };
  const madeBy = stored && { ...describedNow(), ...form.defaults, Prompt: stored.request.prompt };
  view.show({ ladder: stored, madeBy, message: "Press Compile to write a ladder with this vector." });
  drawWords({});
  offerReplacing();
  if (entry) view.write(form.request(entry));
}

export function reopen(choice) {
  openTab("compile");
  start.set(choice);
  attempt(() => open(choice));
}

// A new request starts a new vector. What the last one left out of sight, and its name, do not go with it.
function leaveCurrent() {
  if (!current) return;
  const folded = ({ pairs: [, ...others], ...options }) => [others, options];
  if (!pairs.fold.open && same(folded(pairs.described()), folded(current.described))) pairs.keepFirstPairOnly();
  const { name, replace } = valuesOf(form.root);
  if (name === current.name && !replace) fill(form.root, { name: "" });
  current = null;
  start.set(null);
}

// The saved vector that the form describes, which a new prompt, seed or name does not make again.
function unchangedEntry() {
  const entry = current?.id && library.get(current.id);
  const isSame = entry && same(pairs.described(), current.described) && entry.revision === current.revision;
  return isSame && !examples.areEdited() ? entry : null;
}

// Edited examples are never written over, unless the visitor asks for new ones.
async function compile({ keepsExamples = examples.areEdited(), rewrites = false } = {}) {
  const { name, replace } = valuesOf(form.root);
  const entry = !keepsExamples && !rewrites && !replace && unchangedEntry();
  if (entry) {
    const isRenamed = name.trim() && name !== current.name;
    const kept = isRenamed ? library.rename(entry.id, name) : entry;
    current.name = name;
    offerReplacing();
    return view.write(form.request(kept));
  }
  if (keepsExamples || rewrites) fill(pairs.fold, { compiler: "fitted" });
  const recipe = await look("recipe", { ...pairs.described(), name, examples: keepsExamples ? examples.typed() : [] });
  const replaced = replace ? library.named(recipe.name) : null;
  library.checkRoom(recipe.kind === "fitted" || recipe.offsets ? PACKED_CHARACTERS : 0, replaced?.id);
  run({ ...recipe, name: library.freeName(recipe.name, replaced?.id), seed: rewrites ? newSeed() : 0 }, replaced?.id);
}

function run(recipe, replacedId) {
  const [madeBy, described, typedName] = [view.formNow(), pairs.described(), valuesOf(form.root).name];
  const [showQuick, showOwn] = [view.receiver(madeBy), view.receiver(madeBy)];
  let isSaved = false;
  view.runner.run("compile", form.request(recipe), ({ state, result }) => {
    examples.lock(view.runner.busy && !result?.recipe);
    if (!result) return;
    if (!isSaved) examples.show(result.examples);
    if (result.ladder && result.recipe) showOwn(result.ladder, state === "done");
    else if (result.ladder) showQuick(result.ladder, true);
    else showExamples(result.examples);
    if (!result.recipe || isSaved) return;
    isSaved = true;
    drawWords(result);
    const entry = replacedId ? library.replace(replacedId, result.recipe) : library.add(result.recipe);
    keep(entry, described, typedName);
  });
  view.reveal();
}

function keep({ id, name, revision }, described, typedName) {
  if (typedName && typedName === valuesOf(form.root).name) fill(form.root, { name });
  fill(form.root, { replace: false });
  current = { id, revision, described, name: typedName && name };
  offerReplacing();
}

// In place of a ladder, while there is none worth reading.
function showExamples(written) {
  view.show({ message: "The writer answers some questions your way, and the vector is fitted to its replies." });
  const lines = written.map(([question, reply]) => {
    return make("p", { className: "written" }, make("span", { className: "note" }, `${question} `), reply);
  });
  if (lines.length) find(".ladder-empty", view.root).replaceChildren(...lines);
}

function drawWords(made) {
  find("#insight").hidden = !made.promoted;
  for (const list of findAll("#insight [data-list]")) {
    list.replaceChildren(...(made[list.dataset.list] ?? []).map((word) => make("span", {}, word)));
  }
}

// The tick is there only while the typed name is taken, so it never counts unseen.
function offerReplacing() {
  const isTaken = Boolean(library.named(valuesOf(form.root).name.trim()));
  find("#compile-replace").hidden = !isTaken;
  if (!isTaken) fill(form.root, { replace: false });
}

function startVerbalizer(root) {
  const runner = new Runner("verbalize");
  const describe = (request) => () => runner.attempt(() => runner.run("verbalize", request(), draw));

  function draw({ result }) {
    if (!result) return;
    const cosine = result.round_trip?.toFixed(2) ?? "needs a Reconstructor for this layer";
    find("output", root).textContent = `${result.text}\n\nOf “${result.subject}”. Round-trip cosine: ${cosine}.`;
  }

  onAction(root, "vector", describe(pairs.described));
  onSubmit(find("form", root), describe(() => valuesOf(root)));
}

export function startCompile() {
  const before = overReloads("compile", () => ({ current, view: view.state }));
  if (!before?.current && !before?.view.ladder && !valuesOf(form.root).positive) {
    return attempt(() => open(catalogue.opening));
  }
  current = before.current;
  view.show(before.view);
  offerReplacing();
}

onSubmit(form.root, () => attempt(compile));
onAction(form.root, "reseed", () => {
  form.reseed();
  attempt(compile);
});
onAction(examples.root, "fit", () => attempt(() => compile({ keepsExamples: true })));
onAction(examples.root, "write", () => attempt(() => compile({ keepsExamples: false, rewrites: true })));
find("#positive").addEventListener("input", leaveCurrent);
find("#compile-tab").addEventListener("input", () => {
  offerReplacing();
  view.markStale();
});
library.onChange(offerReplacing);
startVerbalizer(find("#verbalizer"));
