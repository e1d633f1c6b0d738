// The vector that Geometry looks into, with the editable texts that an audit needs.
import { find, same } from "./dom.js";
import { fill, labelledValues, valuesOf } from "./fields.js";
import { Picker } from "./picker.js";
import { catalogue, look } from "./server.js";
import { keepFields, overReloads } from "./storage.js";
import { Undo } from "./undo.js";

const form = find("#subject");
const pickListeners = [];
const opening = { name: `${catalogue.behaviour}-reconstructor`, role: "chat" };
export const picker = new Picker("study-vector", opening, { onpick });
keepFields(form);
let drafted = Object.values(valuesOf(form)).some(Boolean) ? Promise.resolve() : null;
// The texts as they were drafted, and so not edited.
let draftedTexts = overReloads("drafted", () => draftedTexts) ?? valuesOf(form);
const undo = new Undo("subject", () => valuesOf(form), (texts) => {
  fill(form, texts);
  form.dispatchEvent(new Event("input"));
});

export const onPick = (listener) => pickListeners.push(listener);
export const vectorNow = () => picker.labelled;
export const subjectNow = () => ({ ...vectorNow(), ...labelledValues(form) });

export function onChange(listener) {
  picker.onChange(listener);
  form.addEventListener("input", listener);
}

export async function auditRequest() {
  await (drafted ??= draft());
  return { ...valuesOf(form), recipe: picker.recipe };
}

async function draft() {
  const { version } = picker;
  try {
    const about = await look("vector", picker.recipe);
    if (version !== picker.version) return;
    if (!same(valuesOf(form), draftedTexts)) undo.keep("This vector's texts took the place of those that you had edited.");
    fill(form, about.audit_texts);
    draftedTexts = valuesOf(form);
    form.dispatchEvent(new Event("input"));
  } catch (error) {
    drafted = null;
    throw error;
  }
}

function onpick() {
  drafted = null;
  for (const listener of pickListeners) listener();
}
