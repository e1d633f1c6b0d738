// @ts-check
// The Verbalizer: from a vector, or from one token of a text, back to words.
import { find, onAction, onSubmit } from "./dom.js";
import { valuesOf } from "./fields.js";
import * as pairs from "./pairs.js";
import { Runner } from "./runner.js";

/** @typedef {{ text: string, subject: string, round_trip: number | null }} Explanation */

export function startVerbalizer() {
  const root = find("#verbalizer");
  const runner = new Runner("verbalize");

  /** @param {() => object} request */
  const describe = (request) => () => runner.attempt(() => runner.run("verbalize", request(), draw));

  /** @param {{ result: Explanation | null }} frame */
  function draw({ result }) {
    if (!result) return;
    const cosine = result.round_trip?.toFixed(2) ?? "needs a Reconstructor for this layer";
    find("output", root).textContent = `${result.text}\n\nOf “${result.subject}”. Round-trip cosine: ${cosine}.`;
  }

  onAction(root, "vector", describe(pairs.described));
  onSubmit(find("form", root), describe(() => valuesOf(root)));
}
