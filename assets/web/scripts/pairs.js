// What describes a vector: the two boxes, and in a fold more pairs, the compiler, hints and drafts.
import { chosenModel } from "./chat-model.js";
import { button, cloned, find, findAll, make, newSeed, onAction, onSubmit, willReplace } from "./dom.js";
import { fill, valuesOf } from "./fields.js";
import { Runner } from "./runner.js";
import { catalogue, look } from "./server.js";
import { overReloads } from "./storage.js";

export const fold = find("#pair-editor");
const boxes = find("#request");
const list = find("ol", fold);
const drafter = new Runner("draft");
const DEFAULTS = valuesOf(fold);
let latestHints = null;
// The compiler and the writer as the visitor last chose them, and not as a vector that was opened had them.
const preferred = overReloads("compiler", () => preferred) ?? {};

export function described() {
  const pairs = [boxes, ...list.children].map((row) => findAll("textarea", row).map((box) => box.value));
  return { pairs, ...valuesOf(fold), model: chosenModel() };
}

// The same for the same words, and empty if there are none.
export function request() {
  const texts = described().pairs.flat().map((text) => text.trim());
  return texts.some(Boolean) ? JSON.stringify(texts) : "";
}

export function labelled() {
  const { pairs: [[more, less], ...others], compiler, writer, model } = described();
  const options = { Pairs: JSON.stringify(others), Compiler: compiler, Writer: writer, "Chat model": model };
  return { "More like this": more, "Less like this": less, ...options };
}

export function show({ pairs: [[positive, negative], ...more], ...options }) {
  fill(boxes, { positive, negative });
  fill(fold, { ...DEFAULTS, ...options });
  list.replaceChildren();
  more.forEach(addRow);
  changed();
}

// All that the fold holds goes back to its default, or to the visitor's own choice.
export function keepFirstPairOnly() {
  list.replaceChildren();
  fill(fold, { ...DEFAULTS, ...preferred });
  changed();
}

function addRow(pair) {
  const row = cloned(find("template", fold));
  findAll("textarea", row).forEach((box, side) => (box.value = pair[side]));
  find("button", row).addEventListener("click", () => {
    willReplace(fold, "Removed a pair.");
    row.remove();
    fold.dispatchEvent(new Event("input", { bubbles: true }));
  });
  list.append(row);
}

// The fold's heading says what it holds, so that nothing counts unseen.
function changed() {
  const { pairs, compiler, writer } = described();
  const facts = [
    pairs.length > 1 && `${pairs.length} pairs`,
    compiler !== DEFAULTS.compiler && find("[name=compiler]", fold).selectedOptions[0].text,
    writer && "written by the model itself",
  ];
  find("summary span", fold).textContent = facts.filter(Boolean).join(" · ");
  button("add", fold).hidden = pairs.length >= catalogue.limits.pairs;
  showHints();
}

async function showHints() {
  const asked = (latestHints = described());
  const hints = fold.open && asked.compiler !== "fitted" ? await look("hints", asked).catch(() => []) : [];
  if (asked === latestHints) find("#hints").replaceChildren(...hints.map((hint) => make("li", {}, hint)));
}

function draft() {
  drafter.run("draft", { ...valuesOf(fold), model: chosenModel(), seed: newSeed() }, ({ state, result }) => {
    if (state !== "done") return;
    const { pairs, ...options } = described();
    willReplace(fold, "A draft took the place of the first pair.");
    show({ ...options, pairs: [result, ...pairs.slice(1)] });
    fold.dispatchEvent(new Event("input", { bubbles: true }));
  });
}

const before = overReloads("pairs", described);
if (before) show(before);
for (const part of [boxes, fold]) part.addEventListener("input", changed);
for (const select of findAll("select[name]", fold)) {
  select.addEventListener("change", () => (preferred[select.name] = select.value));
}
fold.addEventListener("toggle", showHints);
onSubmit(find("#drafting"), () => drafter.attempt(draft));
onAction(fold, "add", () => {
  addRow(["", ""]);
  changed();
});
