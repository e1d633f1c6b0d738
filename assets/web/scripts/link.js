// @ts-check
// A link holds a whole request in its fragment, so it needs nothing that the server remembers.
import { showNumber } from "./dom.js";
import { Problem, address } from "./server.js";

const PREFIX = "#rung=";

/** @typedef {{ prompt: string, history?: [string, string][], reply_start?: string }} Request */
/** @typedef {{ text: string, finished: boolean | null }} Written */
/** @typedef {{ ladder: Request, alpha: number, digests?: string[], written?: Written }} Link */
/** @typedef {Written & { alpha: number, lead: string }} Linked A link's own text, as it is shown. */

/** @param {Link} link */
export function addressOf(link) {
  return `${address || location.origin + location.pathname}${PREFIX}${encodeURIComponent(JSON.stringify(link))}`;
}

export const hasLink = () => location.hash.startsWith(PREFIX);

/** It leaves the address, so that a reload does not undo what was typed since. @returns {Link} */
export function takeLink() {
  const fragment = location.hash.slice(PREFIX.length);
  history.replaceState(null, "", location.pathname + location.search);
  try {
    return JSON.parse(decodeURIComponent(fragment));
  } catch {
    throw new Problem("This link is damaged or cut short: ask for it again.");
  }
}

/** The server has not checked the link yet, so it may hold anything. @param {Link} link @returns {Linked | null} */
export function textIn(link) {
  if (typeof link?.written?.text !== "string" || typeof link.ladder?.prompt !== "string") return null;
  const { prompt, history, reply_start = "" } = link.ladder;
  const earlier = Array.isArray(history) ? history.map((turn) => `${turn?.[1]}\n\n`).join("") : "";
  const { text, finished } = link.written;
  // A base model's text goes straight on from its prompt, and so opens with a space.
  const gap = /^[\s.,;:!?]/.test(reply_start + text) ? "" : "\n\n";
  return { text, finished, alpha: link.alpha, lead: `${earlier}${prompt}${gap}${reply_start}` };
}

/**
 * The card for a link's text, or null once this server has written the same.
 * @param {Linked} linked
 * @param {{ rungs: (Written & { alpha: number })[] } | null} ladder
 */
export function linkedCard(linked, ladder) {
  const own = ladder?.rungs.find(({ alpha }) => alpha === linked.alpha);
  if (own?.text === linked.text) return null;
  let about = "Whoever made the link put this text in it. This server has not written it yet.";
  if (own) {
    const isOpening = !own.finished && linked.text.startsWith(own.text);
    about = isOpening ? "This server has written the same opening, below." : "This server wrote another text, below.";
  }
  return { ...linked, title: `From the link, α = ${showNumber(linked.alpha)}`, about, coherence: null };
}
