// The example replies of a fit. They stream in, and then they are the visitor's to edit.
import { cloned, find, findAll, onAction, same, say, willReplace } from "./dom.js";
import * as pairs from "./pairs.js";
import { overReloads } from "./storage.js";

export const root = find("#examples");
const list = find("ol", root);
// As they were last given, and so not edited.
let given = [];
// The request that they were written for.
let owner = null;

export function typed() {
  const rows = [...list.children].map((row) => [find("input", row).value, find("textarea", row).value]);
  return rows.filter((example) => example.join("").trim());
}

export const areEdited = () => !same(typed(), given);
export const areFor = (request) => typed().length > 0 && owner === request;
export const state = () => ({ given, typed: typed(), request: owner });

export function show(examples, request) {
  draw(examples);
  [given, owner] = [typed(), request];
  summarise();
}

export function restore({ given: examples = [], typed: edited = examples, request = null }) {
  show(examples, request);
  draw(edited);
  lock(false);
  summarise();
}

export function lock(isLocked) {
  list.inert = isLocked;
  for (const control of findAll("[data-action]", root)) control.disabled = isLocked;
}

function addRow() {
  const row = cloned(find("template", root));
  find("button", row).addEventListener("click", () => {
    willReplace(root, "Removed an example.");
    row.remove();
    root.dispatchEvent(new Event("input", { bubbles: true }));
  });
  return list.appendChild(row);
}

function draw(examples) {
  while (list.children.length > examples.length) list.lastElementChild.remove();
  examples.forEach(([question, reply], index) => {
    const row = list.children[index] ?? addRow();
    find("input", row).value = question;
    find("textarea", row).value = reply;
  });
}

export function summarise() {
  const count = typed().length;
  const isStale = count > 0 && owner !== pairs.request();
  const standing = isStale ? ", for another request" : areEdited() ? ", edited: Refine fits to these" : "";
  find("summary span", root).textContent = count ? `${count}${standing}` : "";
  say(find(".stale", root), isStale && "Stale: these were written for another request, so Compile and Refine do not use them.");
}

restore(overReloads("examples", state) ?? {});
onAction(root, "add", () => {
  if (!typed().length) owner = pairs.request();
  find("input", addRow()).focus();
});
