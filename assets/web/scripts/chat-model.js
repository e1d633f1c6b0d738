// @ts-check
// The one picker of the chat model, which every tab follows.
import { find, say } from "./dom.js";
import { catalogue, look } from "./server.js";
import { overReloads } from "./storage.js";

/** @typedef {{ name: string, cost: string, is_here: boolean }} Offer */
/** @typedef {{ role?: string, model?: string }} Recipe */

/** @type {HTMLSelectElement} */
const select = find("#chat-model select");
const cost = find("#chat-model-cost");
const warmed = new Set();

export const offeredModels = [...select.options].map(({ value }) => value);
export const chosenModel = () => select.value;

/** @param {() => void} listener */
export const onModelChange = (listener) => select.addEventListener("change", listener);

/** A chat vector's model. An earlier release's recipe names none, and is for the default. @param {Recipe} recipe */
export const modelOf = ({ role, model }) => (role === "author" ? "" : model || catalogue.models.default);

/** @param {Recipe} recipe */
export const modelLabel = (recipe) => modelOf(recipe).split("/").at(-1) || catalogue.models.author;

/** One that this app does not run leaves the choice as it is. @param {string} name */
export function chooseModel(name) {
  if (name === select.value || !offeredModels.includes(name)) return;
  select.value = name;
  select.dispatchEvent(new Event("change"));
}

/** @param {string} name */
async function offerOf(name) {
  /** @type {Offer[]} */
  const offers = await look("models").catch(() => []);
  return offers.find((offer) => offer.name === name);
}

/** @param {Recipe} recipe */
export const needsDownload = async (recipe) => (await offerOf(modelOf(recipe)))?.is_here === false;

/** Have the server load a model while the visitor is still typing. @param {Recipe} recipe */
export function warm(recipe) {
  const target = modelOf(recipe) || "author";
  if (warmed.has(target)) return;
  warmed.add(target);
  look("warm", { target }).catch(() => warmed.delete(target));
}

async function showCost() {
  const offer = await offerOf(select.value);
  if (offer?.name === select.value) say(cost, offer.cost);
}

const before = overReloads("chat-model", chosenModel);
select.value = offeredModels.includes(before) ? before : catalogue.models.opening;
onModelChange(showCost);
select.addEventListener("focus", showCost);
showCost();
