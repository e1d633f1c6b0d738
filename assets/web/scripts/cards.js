// The texts of a ladder: steered, unsteered and the controls.
import { find, make, showNumber } from "./dom.js";
import { catalogue } from "./server.js";

export function grade(coherence) {
  if (coherence === null) return "unscored";
  if (coherence < catalogue.marks.broken_below) return "broken";
  return coherence < catalogue.marks.reads_well ? "fraying" : "coherent";
}

export const baselineOf = (ladder) => ladder.rungs.find((rung) => rung.alpha === 0);
export const offPrompt = (ladder) => (ladder.is_chat ? "does not answer" : "off the prompt");

// Broken text is about nothing, so only readable text is said to have left the prompt.
// Nor is any, if the unsteered text seems to have left it too.
export function wandered(ladder, rung) {
  return rung.on_prompt === false && grade(rung.coherence) !== "broken" && baselineOf(ladder)?.on_prompt !== false;
}

// How much of the two texts is the same, in whole words.
function sharedLength(first, second) {
  if (first === second) return first.length;
  let length = 0;
  while (length < first.length && first[length] === second[length]) length += 1;
  const inWord = (text) => /\S/.test(text[length] ?? " ");
  while (length > 0 && (inWord(first) || inWord(second)) && /\S/.test(first[length - 1])) length -= 1;
  return length;
}

// Given the `other` text, a bar marks where the two part.
export function drawCard(card, { title, about = "", lead, text, coherence, finished, other = text, notes = "" }) {
  const shared = sharedLength(text, other);
  const texts = { title, about, lead, shared: text.slice(0, shared), own: text.slice(shared), "ladder-trait": notes };
  for (const [part, content] of Object.entries(texts)) find(`.${part}`, card).textContent = content;
  find(".fork", card).hidden = text === other;
  find(".own", card).classList.toggle("nothing", coherence !== null && !text.trim());
  find(".ladder-text", card).classList.toggle("cut", (coherence !== null || Boolean(about)) && finished === false);
  const score = find(".score", card);
  score.className = `score ${grade(coherence)}`;
  score.textContent = coherence === null ? "" : `${grade(coherence)} · ${coherence.toFixed(2)}`;
  return card;
}

export function drawTexts(root, ladder, rung) {
  const baseline = baselineOf(ladder) ?? rung;
  for (const [kind, own, other] of [["Steered", rung, baseline], ["Baseline", baseline, rung]]) {
    const notes = [wandered(ladder, own) && offPrompt(ladder), own.trait != null && `trait ${own.trait.toFixed(2)}`];
    const title = `${kind}, α = ${showNumber(own.alpha)}`;
    const shown = { ...own, title, lead: ladder.lead, other: other.text, notes: notes.filter(Boolean).join(" · ") };
    drawCard(find(`.ladder-${kind.toLowerCase()}`, root), shown);
  }
  const meters = Object.entries(ladder.parts ?? {}).map(([title, traits]) => {
    const value = traits[ladder.rungs.indexOf(rung)];
    return make("label", {}, `${title}: trait ${value.toFixed(2)}`, make("meter", { value }));
  });
  find(".ladder-parts", root).replaceChildren(...meters);
}
