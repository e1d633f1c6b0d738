// A prompt, its suggestions, and the folded settings.
import { modelOf } from "./chat-model.js";
import { find, make, newSeed } from "./dom.js";
import { fill, labelledValues, valuesOf } from "./fields.js";
import { keepFields, overReloads } from "./storage.js";

export class LadderForm {
  constructor(prefix) {
    this.root = find(`#${prefix}-form`);
    this.prompt = find("[name=prompt]", this.root);
    this.settings = find(".settings", this.root);
    this.defaults = this.labelled();
    this.defaultValues = valuesOf(this.settings);
    keepFields(this.root);
    this.lent = overReloads(`lent:${prefix}`, () => this.lent) ?? [];
    this.prompt.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.root.requestSubmit();
    });
  }

  labelled() {
    return { Prompt: this.prompt.value, ...labelledValues(this.settings) };
  }

  request(recipe) {
    const { system, ...settings } = valuesOf(this.settings);
    return { ...settings, recipe, prompt: this.prompt.value, system: recipe.role === "author" ? null : system };
  }

  // The form's values for which a stored ladder was written.
  storedValues({ request }) {
    return { ...this.defaults, Prompt: request.prompt, "Chat model": modelOf(request.recipe) };
  }

  // The fields as they would be for this request.
  fill(request) {
    const system = request.recipe.role === "author" ? null : request.system;
    this.prompt.value = request.prompt;
    this.lend({ ...request, system: system ?? this.defaultValues.system });
  }

  // Settings that came with a file or a link last until the next are lent, unless the visitor has changed them.
  lend(values = {}) {
    const now = valuesOf(this.settings);
    for (const [name, own, lent] of this.lent) if (now[name] === lent) fill(this.settings, { [name]: own });
    const before = valuesOf(this.settings);
    fill(this.settings, values);
    const changed = Object.entries(valuesOf(this.settings)).filter(([name, value]) => value !== before[name]);
    this.lent = changed.map(([name, value]) => [name, before[name], value]);
  }

  reseed() {
    const seed = newSeed();
    fill(this.settings, { seed });
    return seed;
  }

  suggest(prompts, onchoose = () => {}) {
    const buttons = prompts.map((prompt) => {
      const onclick = () => {
        this.prompt.value = prompt;
        this.prompt.dispatchEvent(new Event("input", { bubbles: true }));
        onchoose();
      };
      return make("button", { type: "button", onclick }, prompt);
    });
    find(".suggestions", this.root).replaceChildren(...buttons);
  }

  // Whether the prompt is one of those on offer, and so is not the visitor's own.
  get isSuggested() {
    return [...find(".suggestions", this.root).children].some((button) => button.textContent === this.prompt.value);
  }
}
