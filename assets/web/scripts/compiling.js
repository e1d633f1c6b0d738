// @ts-check
// One run that makes a vector and writes its ladder, as Compile and Refine both show it.
import { find, findAll, make } from "./dom.js";
import * as examples from "./examples.js";
import { LadderForm } from "./ladder-form.js";
import * as library from "./library.js";
import * as pairs from "./pairs.js";
import { look } from "./server.js";

// About what a vector with many layers takes in the browser.
const PACKED_CHARACTERS = 125000;

/** @typedef {import("./ladder.js").LadderView} LadderView */
/** @typedef {[question: string, reply: string]} Example */
/** @typedef {{ kind: string, name: string, offsets?: boolean, examples?: Example[] }} Recipe */
/** @typedef {{ examples: Example[], ladder: object | null, recipe: Recipe | null, [list: string]: unknown }} Result */

export const form = new LadderForm("compile");

/** The form's values, by the labels that the visitor sees. */
export function formNow() {
  return { ...pairs.labelled(), ...form.labelled(), "Example replies": JSON.stringify(examples.typed()) };
}

/** Those that count for this vector. Only a fitted one depends on examples. @param {Recipe} recipe */
export function madeBy(recipe, values = formNow()) {
  const counted = { ...values, "Example replies": JSON.stringify(recipe.examples) };
  return Object.fromEntries(Object.entries(counted).filter(([, value]) => value !== undefined));
}

/**
 * The recipe that the form describes, under a name that is free.
 * @param {{ name: string, compiler?: string, examples?: Example[] }} asked
 * @param {(name: string) => string | undefined} replacedBy The id of the saved vector that it takes the place of.
 */
export async function recipeNow(asked, replacedBy) {
  /** @type {Recipe} */
  const recipe = await look("recipe", { ...pairs.described(), ...asked });
  /** @type {any} */
  const replacedId = replacedBy(recipe.name);
  library.checkRoom(recipe.kind === "fitted" || recipe.offsets ? PACKED_CHARACTERS : 0, replacedId);
  return { recipe: { ...recipe, name: library.freeName(recipe.name, replacedId) }, replacedId };
}

/** @param {LadderView} view @param {Recipe} recipe @param {(made: Recipe) => void} onmade */
export function runCompile(view, recipe, onmade) {
  const [values, request, fits] = [formNow(), pairs.request(), recipe.kind === "fitted"];
  /** @type {Function | null} */
  let showLadder = null;

  /** @param {{ state: string, result: Result | null }} frame */
  function draw({ state, result }) {
    examples.lock(fits && view.runner.busy && !result?.recipe);
    if (!result) return;
    if (!showLadder && result.examples.length) examples.show(result.examples, request);
    if (!result.recipe) return showExamples(view, result.examples);
    if (!showLadder) {
      showLadder = view.receiver(madeBy(result.recipe, values));
      onmade(result.recipe);
    }
    if (result.ladder) showLadder(result.ladder, state === "done");
    drawWords(result);
  }

  view.runner.run("compile", form.request(recipe), draw);
}

/** In place of a ladder, until the fit is done. @param {LadderView} view @param {Example[]} written */
function showExamples(view, written) {
  view.show({ message: "A model answers some questions your way, and the vector is fitted to its replies." });
  const lines = written.map(([question, reply]) => {
    return make("p", { className: "written" }, make("span", { className: "note" }, `${question} `), reply);
  });
  if (lines.length) find(".ladder-empty", view.root).replaceChildren(...lines);
}

/** @param {Record<string, any>} made */
export function drawWords(made) {
  find("#insight").hidden = !made.promoted?.length;
  for (const list of findAll("#insight [data-list]")) {
    /** @type {string[]} */
    const words = made[list.dataset.list] ?? [];
    list.replaceChildren(...words.map((word) => make("span", {}, word)));
  }
}
