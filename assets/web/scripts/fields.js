// Read and fill the named fields under an element.
import { findAll } from "./dom.js";

const fieldsIn = (root) => findAll("[name]:not([type=file])", root);
const valueOf = (field) => (field.type === "checkbox" ? field.checked : field.value);

export function valuesOf(root) {
  return Object.fromEntries(fieldsIn(root).map((field) => [field.name, valueOf(field)]));
}

// The same values and the chosen files, under the names that the visitor sees.
export function labelledValues(root) {
  const fileIn = ({ files: [file] }) => (file ? `${file.name} ${file.size} ${file.lastModified}` : "");
  const labelled = (field) => [field.labels[0].textContent, field.type === "file" ? fileIn(field) : valueOf(field)];
  return Object.fromEntries(findAll("[name]", root).map(labelled));
}

export function fill(root, values = {}) {
  for (const field of fieldsIn(root).filter(({ name }) => name in values)) {
    if (field.type === "checkbox") field.checked = values[field.name];
    else field.value = String(values[field.name] ?? "");
  }
}

// What to tell someone whose result was made by other values than the form now holds.
export function staleNote(madeBy, now) {
  const changed = Object.keys(madeBy ?? {}).filter((label) => label in now && now[label] !== madeBy[label]);
  const labels = new Intl.ListFormat("en").format(changed.map((label) => `“${label}”`));
  return changed.length ? `Stale: this no longer matches ${labels} in the form.` : "";
}
