// @ts-check
// A reply as Markdown. Only the server turns text into HTML, and the browser stores none of that.
import { look } from "./server.js";

const MOST_REMEMBERED = 5000;

/** @type {Map<string, string>} */
const known = new Map();
/** @type {WeakMap<HTMLElement, string>} */
const shown = new WeakMap();
/** @type {Set<string>} */
const wanted = new Set();

/** A run's frames bring the HTML of their texts. @param {[string, string][]} rendered */
export function learnMarkdown(rendered = []) {
  if (known.size > MOST_REMEMBERED) known.clear();
  for (const [text, html] of rendered) known.set(text, html);
}

/** Ask for those that are not known, all in one request. @param {string[]} texts */
export function fetchMarkdown(texts) {
  const isAsking = wanted.size > 0;
  for (const text of texts) if (text && !known.has(text)) wanted.add(text);
  if (!isAsking && wanted.size) queueMicrotask(askServer);
}

async function askServer() {
  const texts = [...wanted];
  wanted.clear();
  learnMarkdown(await look("markdown", { texts }).catch(() => []));
  for (const node of document.querySelectorAll(".markdown.plain")) {
    if (node instanceof HTMLElement) fill(node, shown.get(node) ?? "");
  }
}

/** It is plain text until its HTML has come. @param {HTMLElement} node @param {string} text */
export function drawMarkdown(node, text) {
  if (shown.get(node) === text) return;
  shown.set(node, text);
  fill(node, text);
  fetchMarkdown([text]);
}

/** @param {HTMLElement} node @param {string} text */
function fill(node, text) {
  const html = known.get(text);
  node.classList.toggle("plain", html === undefined);
  if (html === undefined) node.textContent = text.trim();
  else node.innerHTML = html.trim();
}
