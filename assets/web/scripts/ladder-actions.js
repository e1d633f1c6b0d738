// The buttons and the menu under a ladder.
import { drawCard } from "./cards.js";
import { button, cloned, find, onAction, onSubmit, showNumber, typedNumber } from "./dom.js";
import { addressOf } from "./link.js";
import { Runner } from "./runner.js";
import { Problem, look } from "./server.js";

const LONG_LINK = 4000;

export class LadderActions {
  constructor(view, slot) {
    const { root } = view;
    Object.assign(this, { view, root, files: new Runner(`${slot}-file`), controls: new Runner(`${slot}-controls`) });
    const attempt = (action) => () => {
      find(".menu", root).open = false;
      this.files.attempt(action);
    };
    const actions = {
      zoom: () => view.spread(view.ladder.zoom),
      stronger: () => view.spread(view.ladder.stronger),
      continue: () => view.rewrite({ reply_start: view.ladder.request.reply_start + view.rung.text }, view.rung.alpha),
      controls: () => this.#compare(),
      link: () => this.#link(this.#inConversation),
      share: () => this.#link(false),
      download: () => this.files.save("download", view.ladder.request.recipe),
    };
    for (const [name, action] of Object.entries(actions)) onAction(root, name, attempt(action));
    onSubmit(find(".ladder-exact", root), attempt(() => this.#addRung(find(".ladder-exact input", root).value)));
    const format = find(".ladder-export select", root);
    onSubmit(format.form, attempt(() => this.files.save("export", { ...this.#rungRequest, format: format.value })));
  }

  get #rungRequest() {
    return { ladder: this.view.ladder.request, alpha: this.view.rung.alpha };
  }

  get #inConversation() {
    return this.view.isChat || this.view.ladder.request.history.length > 0;
  }

  draw() {
    const { ladder, runner } = this.view;
    button("zoom", this.root).hidden = ladder.zoom === null;
    button("stronger", this.root).hidden = ladder.stronger === null || ladder.zoom !== null;
    button("share", this.root).hidden = !this.#inConversation;
    button("link", this.root).textContent = `Copy a link to this ${this.#inConversation ? "vector and α" : "rung"}`;
    const writers = ["zoom", "stronger", "continue", "controls"].map((action) => button(action, this.root));
    for (const control of [...writers, find(".ladder-exact button", this.root)]) control.disabled = runner.busy;
    find(".ladder-shared", this.root).hidden = true;
  }

  // What was shown of the last ladder does not belong under the next.
  forget() {
    this.controls.abandon();
    if (!this.files.busy) this.files.abandon();
    find(".ladder-controls", this.root).hidden = true;
  }

  #addRung(typed) {
    const { view } = this;
    const alpha = typedNumber(typed);
    if (!Number.isFinite(alpha)) throw new Problem(`α must be a finite number, such as 0.25 or 1000, not “${typed.trim()}”.`);
    const finished = view.ladder.rungs.filter((rung) => rung.coherence !== null);
    if (finished.some((rung) => rung.alpha === alpha)) return view.choose(alpha);
    const alphas = [...new Set([...view.ladder.rungs.map((rung) => rung.alpha), alpha])];
    // A stored ladder may come from another model than the one that is running.
    view.rewrite({ alphas, kept: view.ladder.stored ? [] : finished }, alpha);
  }

  // The first card is the rung itself.
  #compare() {
    const { ladder, rung } = this.view;
    const section = find(".ladder-controls", this.root);
    this.controls.run("controls", this.#rungRequest, ({ state, result }) => {
      if (state !== "done") return;
      const cards = [{ ...rung, title: "This vector", note: ladder.title }, ...result].map((control) => {
        const card = cloned(find(":scope > template", this.root));
        return drawCard(card, { ...control, about: control.note, lead: ladder.request.reply_start });
      });
      find("h3", section).textContent = `The same prompt and seed at α = ${showNumber(rung.alpha)}`;
      find(".cards", section).replaceChildren(...cards);
      section.hidden = false;
      section.scrollIntoView({ behavior: "smooth", block: "nearest" });
    });
  }

  // A reply tells of its conversation, so a link that leaves out the one leaves out the other.
  async #link(withoutConversation) {
    let { ladder, alpha } = this.#rungRequest;
    const { text, finished, coherence } = this.view.rung;
    let written = coherence === null ? undefined : { text, finished };
    // The last link must not pass for this one while the server is asked.
    find(".ladder-shared", this.root).hidden = true;
    const { recipe, digests } = await look("linkable", ladder.recipe);
    ladder = { ...ladder, recipe };
    let holds = `${written ? "this text, " : ""}${this.#inConversation ? "the whole conversation" : "the prompt"}`;
    if (withoutConversation) {
      const [prompt] = (await look("vector", ladder.recipe)).prompts;
      ladder = { ...ladder, prompt, history: [], reply_start: "", system: null };
      [written, holds] = [undefined, "nothing of the conversation, but"];
    }
    const link = find(".ladder-link", this.root);
    link.value = addressOf({ ladder, alpha, digests, written });
    link.parentElement.hidden = false;
    link.nextElementSibling.textContent = `It holds ${holds}${withoutConversation ? "" : ","} the settings and the vector, with any typed request and its examples.`;
    if (link.value.length > LONG_LINK) link.nextElementSibling.append(" It is long, and some messengers cut such a link: send it as a file, or by email.");
    link.parentElement.scrollIntoView({ behavior: "smooth", block: "nearest" });
    link.select();
    const sayCopied = () => link.nextElementSibling.prepend("Copied. ");
    navigator.clipboard?.writeText(link.value).then(sayCopied, () => {});
  }
}
