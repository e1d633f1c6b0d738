// @ts-check
// A second vector for the same request, fitted to examples. Both are saved until the visitor chooses between them.
import { form, formNow, madeBy, recipeNow, runCompile } from "./compiling.js";
import { find, onAction } from "./dom.js";
import { LadderView } from "./ladder.js";
import * as library from "./library.js";
import { catalogue } from "./server.js";
import { overReloads } from "./storage.js";

const SUFFIX = " (refined)";

/** @typedef {{ id: string, name: string }} Entry */
/** @typedef {{ firstId: string, id?: string }} Pair The first vector, and the refined one once it is made. */

const root = find("#refined");
const view = new LadderView("refine", { formNow });
/** @type {Pair | null} */
let pair = null;

const refinedEntry = () => (pair?.id ? library.get(pair.id) : null);

export const state = () => ({ pair, view: view.state });
export const markStale = () => view.markStale();

/** @param {{ pair: Pair | null, view?: object }} given */
export function restore(given) {
  view.runner.abandon();
  pair = given.pair;
  view.show(given.view ?? {});
  draw();
}

/** A refined vector stays in My vectors. */
export const close = () => restore({ pair: null });

function draw() {
  const entry = refinedEntry();
  root.hidden = !pair || Boolean(pair.id && !entry);
  find(".refined-choice", root).hidden = !entry;
  if (entry) view.rename(entry.name);
}

/**
 * @param {Entry} first
 * @param {{ examples: import("./compiling.js").Example[], seed: number }} fit With no examples, they are written.
 */
export async function refine(first, { examples, seed }) {
  const earlier = pair?.firstId === first.id ? refinedEntry() : null;
  const name = earlier?.name ?? first.name.slice(0, catalogue.limits.name - SUFFIX.length) + SUFFIX;
  const { recipe, replacedId } = await recipeNow({ name, compiler: "fitted", examples }, () => earlier?.id);
  if (!earlier) view.show({});
  pair = { firstId: first.id, id: earlier?.id };
  draw();
  runCompile(view, Object.assign(recipe, { seed }), (made) => {
    pair = { firstId: first.id, id: (replacedId ? library.replace(replacedId, made) : library.add(made)).id };
    draw();
  });
}

/** The refined vector answers the form's prompt too, so that the two can be compared. */
export function rewrite() {
  const entry = refinedEntry();
  if (entry && !view.runner.busy) view.write(form.request(entry), { madeBy: madeBy(entry), isQuiet: true });
}

/** @param {(entry: Entry, shown: object) => void} onpreferred Hears of the refined vector, in the first one's place. */
export function startRefine(onpreferred) {
  onAction(root, "prefer-refined", () => {
    const [refined, first, shown] = [refinedEntry(), library.get(pair?.firstId), view.state];
    close();
    if (first) library.remove(refined.id);
    onpreferred(first ? library.replace(first.id, { ...refined, name: first.name }) : refined, shown);
  });
  onAction(root, "prefer-first", () => library.remove(pair?.id));
  library.onChange(draw);
  restore(overReloads("refine", state) ?? { pair: null });
}
