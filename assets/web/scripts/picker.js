// Choose a vector: first its subject, from a list with search, and then how it was made.
// A choice is { id } for one of the visitor's own, or { name, role } for a shipped one.
import { chosenModel, modelLabel, modelOf, onModelChange } from "./chat-model.js";
import { button, find, findAll, make } from "./dom.js";
import * as library from "./library.js";
import { Problem, catalogue, look } from "./server.js";
import { overReloads } from "./storage.js";

const OWN = "My vectors";
const isMethod = (choice) => (method) => method.name === choice?.name && method.role === choice?.role;
const modelFor = ({ role, only_for }) => (role === "author" ? "" : (only_for ?? chosenModel()));
const labelOf = (method) => `${method.label} · ${modelLabel({ role: method.role, model: modelFor(method) })}`;

// A button that has a saved vector made again for another chat model. Only one from a request can be.
export function offerRemaking(control, entry, model) {
  control.hidden = !model || !entry?.pairs?.length || modelOf(entry) === model;
  control.textContent = `Make it again for ${modelLabel({ model })}`;
  Object.assign(control.dataset, { id: entry?.id, model });
}

export class Picker {
  #found = [];
  #active = -1;
  #listeners = [];

  // `wanted` is asked of each own entry and each shipped method. `onpick` is called only for the visitor's choices.
  constructor(id, opening, { wanted = () => true, onpick = () => {} } = {}) {
    Object.assign(this, { wanted, onpick, root: find(`#${id}`) });
    this.box = find("input", this.root);
    this.list = find("[role=listbox]", this.root);
    this.methods = find("select", this.root);
    this.box.addEventListener("click", () => this.#open());
    this.box.addEventListener("input", () => this.#open(this.box.value));
    this.box.addEventListener("keydown", (event) => this.#press(event));
    this.box.addEventListener("blur", () => this.#close());
    // The box would lose the focus, and the list close, before the click.
    this.list.addEventListener("mousedown", (event) => event.preventDefault());
    this.methods.addEventListener("change", () => this.#pick(JSON.parse(this.methods.value)));
    library.onChange(() => this.#close());
    onModelChange(() => this.set(this.choice));
    this.set(overReloads(id, () => this.choice) ?? opening);
  }

  // Hear of whatever may change `labelled`.
  onChange(listener) {
    this.#listeners.push(listener);
    library.onChange(listener);
  }

  get recipe() {
    if (!this.#chosen) throw new Problem("Choose a vector from the list.");
    return this.#chosen;
  }

  // It differs once the vector or its name does.
  get version() {
    return JSON.stringify([this.choice, this.#chosen?.name, this.#chosen?.revision]);
  }

  // What a result depends on, by the labels that the visitor sees.
  get labelled() {
    return { Vector: this.version, "Chat model": this.#chosen ? modelOf(this.#chosen) : "" };
  }

  // Choose the vector of a recipe. One that does not ship is saved first.
  take(recipe) {
    const { kind, name, role } = recipe;
    this.set(kind === "shipped" ? { name, role } : { id: (library.holding(recipe) ?? library.add(recipe)).id });
  }

  // A fitted vector steers its layers only together. Gives what to say, if another has been chosen in its place.
  async moveToLayers(layers) {
    const { version } = this;
    const other = layers.trim() && (await look("layers", { recipe: this.recipe, layers }));
    if (!other || version !== this.version) return "";
    const before = this.title;
    this.take(other);
    return `“${before}” cannot steer that layer alone, so the vector is now “${this.title}”, which can.`;
  }

  get title() {
    const method = this.#subject?.methods.find(isMethod(this.choice));
    return method ? `${this.box.value} (${method.label.toLowerCase()})` : this.box.value;
  }

  get #chosen() {
    const entry = this.choice?.id && library.get(this.choice.id);
    if (entry) return { ...entry, model: modelOf(entry) };
    const method = this.#subject?.methods.find(isMethod(this.choice));
    return method ? { kind: "shipped", ...this.choice, model: modelFor(method) } : null;
  }

  get #subject() {
    return catalogue.subjects.find(({ methods }) => methods.some(isMethod(this.choice)));
  }

  // A removed vector stays chosen, though it is not shown, so that Undo brings it back here.
  set(choice) {
    this.choice = choice;
    const isChosen = isMethod(choice);
    const methods = this.#subject?.methods.filter((method) => this.#offers(method) || isChosen(method)) ?? [];
    const options = methods.map((method) => {
      const { name, role } = method;
      return make("option", { value: JSON.stringify({ name, role }), selected: isChosen(method) }, labelOf(method));
    });
    this.methods.replaceChildren(...options);
    this.methods.parentElement.hidden = !methods.length;
    this.#close();
    for (const listener of this.#listeners) listener();
  }

  #offers(method) {
    return method.is_listed && this.wanted(method);
  }

  // Within a group, a new subject keeps the way in which the last was made.
  #entries() {
    const own = library.all().filter(this.wanted).map(({ id, name }) => ({ group: OWN, label: name, choice: { id } }));
    const current = this.#subject;
    const way = current && labelOf(current.methods.find(isMethod(this.choice)));
    const shipped = catalogue.subjects.flatMap(({ group, label, methods }) => {
      const offered = methods.filter((method) => this.#offers(method));
      const method = offered.find((method) => group === current?.group && labelOf(method) === way) ?? offered[0];
      return method ? [{ group, label, choice: { name: method.name, role: method.role } }] : [];
    });
    return [...own, ...shipped];
  }

  #open(search = "") {
    if (!search) this.box.select();
    this.#found = this.#entries().filter(({ label }) => label.toLowerCase().includes(search.trim().toLowerCase()));
    const groups = new Map();
    this.#found.forEach(({ group, label, choice }, index) => {
      if (!groups.has(group)) groups.set(group, make("div", { role: "group", ariaLabel: group }));
      const id = `${this.list.id}-${index}`;
      groups.get(group).append(make("div", { id, role: "option", onclick: () => this.#pick(choice) }, label));
    });
    this.list.replaceChildren(...groups.values());
    this.list.hidden = false;
    this.box.ariaExpanded = true;
    this.#activate(search ? 0 : this.#found.findIndex(({ label }) => label === this.box.value));
  }

  #activate(index) {
    const options = findAll("[role=option]", this.list);
    this.#active = index;
    options.forEach((option, place) => (option.ariaSelected = place === index));
    options[index]?.scrollIntoView({ block: "nearest" });
    this.box.setAttribute("aria-activedescendant", options[index]?.id ?? "");
  }

  #press(event) {
    const step = { ArrowDown: 1, ArrowUp: this.#found.length - 1 }[event.key];
    if (event.key === "Escape") this.#close();
    if (step === undefined && event.key !== "Enter") return;
    event.preventDefault();
    if (this.list.hidden) this.#open();
    else if (step !== undefined) this.#activate((this.#active + step) % this.#found.length);
    else if (this.#found[this.#active]) this.#pick(this.#found[this.#active].choice);
  }

  #close() {
    this.list.hidden = true;
    this.box.ariaExpanded = false;
    this.box.value = (this.choice?.id ? library.get(this.choice.id)?.name : this.#subject?.label) ?? "";
    this.#drawModel();
  }

  #drawModel() {
    const entry = this.choice?.id && library.get(this.choice.id);
    const note = find(".picker-model", this.root);
    note.hidden = !entry;
    if (!entry) return;
    const isOthers = entry.role !== "author" && modelOf(entry) !== chosenModel();
    find("span", note).textContent = `Made for ${modelLabel(entry)}${isOthers ? ", and it works on no other model" : ""}.`;
    offerRemaking(button("remake", note), entry, chosenModel());
  }

  #pick(choice) {
    this.set(choice);
    this.onpick();
  }
}
