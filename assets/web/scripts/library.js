// The visitor's own vectors. Each is a recipe under a key of its own, so two tabs cannot overwrite each other's.
// The end of the key is its id, which outlasts a new name and new content. Earlier releases used the name there.
import { modelOf } from "./chat-model.js";
import { same } from "./dom.js";
import { Problem, catalogue, trigger } from "./server.js";
import { overReloads, withStorage } from "./storage.js";

const PREFIX = "steering-lab:vector:";
const VERSION_1 = "steering-lab-vectors";
const { limits } = catalogue;

const listeners = [];
// What the browser would not store lasts until the page is closed.
const unstored = new Map();
// Entries as they were before they were removed or replaced, the latest last.
const undoable = overReloads("undo", () => undoable) ?? [];

export const onChange = (listener) => listeners.push(listener);
export const isStored = (id) => !unstored.has(id);
export const lastUndoable = () => undoable.at(-1);
export const named = (name) => all().find((entry) => entry.name === name);
export const room = () => limits.vectors - all().length;

export function get(id) {
  const entry = unstored.get(id) ?? withStorage((items) => JSON.parse(items.getItem(PREFIX + id)));
  return entry?.name ? { ...entry, id } : null;
}

// The newest first.
export function all() {
  const keys = withStorage(Object.keys)?.filter((key) => key.startsWith(PREFIX)) ?? [];
  const ids = new Set([...keys.map((key) => key.slice(PREFIX.length)), ...unstored.keys()]);
  return [...ids].map(get).filter(Boolean).sort((first, second) => second.saved_at - first.saved_at);
}

// The name itself if it is free, or is this id's, and otherwise one with a number.
export function freeName(name, id = null) {
  const taken = new Set(all().filter((entry) => entry.id !== id).map((entry) => entry.name));
  const stem = name.replace(/ \(\d+\)$/, "").slice(0, limits.name - 6);
  for (let number = 2; taken.has(name); number += 1) name = `${stem} (${number})`;
  return name;
}

export function checkRoom(characters, replacedId = null) {
  const others = all().filter((entry) => entry.id !== replacedId);
  if (others.length >= limits.vectors || JSON.stringify(others).length + characters > limits.characters) {
    throw new Problem(`“My vectors” holds up to ${limits.vectors} vectors and 3 MB: remove one there.`);
  }
}

// The entry that already holds this vector, under any name.
export function holding(recipe) {
  const content = ({ packed, pairs, compiler, parts, role, model }) => {
    return packed || (parts?.length ? parts : [pairs, compiler, modelOf({ role, model })]);
  };
  return all().find((entry) => same(content(entry), content(recipe)));
}

export function add(recipe) {
  const held = holding(recipe);
  if (held?.name === recipe.name) return held;
  checkRoom(JSON.stringify(recipe).length);
  const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  return put({ ...recipe, id, saved_at: Math.max(Date.now(), (all()[0]?.saved_at ?? 0) + 1) });
}

export function replace(id, recipe) {
  const entry = get(id);
  if (!entry) return add(recipe);
  undoable.push({ how: "Replaced", entry });
  return put({ ...recipe, id, saved_at: entry.saved_at, revision: Date.now() });
}

export function rename(id, typed) {
  const name = typed.trim().replace(/\s+/g, " ");
  if (!name) throw new Problem("Type a name.");
  if (freeName(name, id) !== name) throw new Problem("Another vector has that name.");
  return put({ ...get(id), name });
}

export function remove(id) {
  undoable.push({ how: "Removed", entry: get(id) });
  unstored.delete(id);
  withStorage((items) => items.removeItem(PREFIX + id));
  announce();
}

// A vector that has been given a name of its own since is not put back out of its place.
export function undo() {
  const { entry } = undoable.at(-1);
  const isTaken = get(entry.id) && get(entry.id).name !== entry.name;
  if (isTaken) checkRoom(JSON.stringify(entry).length);
  undoable.pop();
  if (isTaken) add(entry);
  else put(entry);
}

function put({ id, ...given }) {
  const entry = { ...given, name: freeName(given.name, id) };
  unstored.delete(id);
  if (withStorage((items) => items.setItem(PREFIX + id, JSON.stringify(entry))) === null) unstored.set(id, entry);
  announce();
  return get(id);
}

function announce() {
  for (const listener of listeners) listener();
}

// The old list may fill the browser's quota, so it goes first, and comes back if a vector does not fit.
function moveVersion1({ detail }) {
  const encrypted = localStorage.getItem(VERSION_1);
  if (!encrypted || !detail?.recipes) return;
  localStorage.removeItem(VERSION_1);
  const fresh = detail.recipes.filter((recipe) => holding(recipe)?.name !== recipe.name);
  const moved = fresh.map((recipe, index) => put({ ...recipe, id: `1-${Date.now()}-${index}`, saved_at: index }));
  if (moved.every(({ id }) => isStored(id))) return;
  for (const { id, ...entry } of moved) {
    localStorage.removeItem(PREFIX + id);
    unstored.set(id, entry);
  }
  localStorage.setItem(VERSION_1, encrypted);
  announce();
}

window.addEventListener("storage", ({ key }) => (key ?? PREFIX).startsWith(PREFIX) && announce());
window.addEventListener("steering-version-1", moveVersion1);
if (withStorage((items) => items.getItem(VERSION_1))) trigger("upload");
