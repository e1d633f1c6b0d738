// A ladder under its slider. Dragging never waits for the server.
import { drawCard, drawTexts, grade } from "./cards.js";
import { button, find, onAction, say } from "./dom.js";
import { staleNote } from "./fields.js";
import { LadderActions } from "./ladder-actions.js";
import { dragOnPlot, drawPlot, markChosen } from "./ladder-plot.js";
import { linkedCard } from "./link.js";
import { Runner } from "./runner.js";

// `chosen` is the α on show, where that is not the ladder's own choice. It is `pinned` if the visitor dragged to it,
// and only then carries over to the vector's next ladder. `madeBy` holds the form's values that made the ladder.
// `linked` is a text that came in a link, with the request that should write it.
const EMPTY = { ladder: null, chosen: null, pinned: false, madeBy: null, message: "", notice: "", linked: null };

export class LadderView {
  state = EMPTY;

  // `formNow` gives the form's values by label, and `onrung` hears of each text that comes on show.
  constructor(slot, { formNow = () => ({}), onrung = () => {}, isChat = false } = {}) {
    Object.assign(this, { formNow, onrung, isChat });
    this.root = find(`#${slot}-ladder .ladder`);
    this.slider = find(".ladder-slider", this.root);
    this.actions = new LadderActions(this, slot);
    this.runner = new Runner(slot, (state) => {
      this.root.dataset.state = state;
      if (this.ladder) this.actions.draw();
      this.#drawNotes();
    });
    this.slider.addEventListener("input", () => this.choose(this.rung.alpha));
    dragOnPlot(this.root, this.slider);
    onAction(this.root, "write-linked", () => this.runner.attempt(() => this.writeLinked()));
  }

  get ladder() {
    return this.state.ladder;
  }

  get rung() {
    return this.ladder.rungs[this.slider.valueAsNumber];
  }

  get isStale() {
    return Boolean(staleNote(this.state.madeBy, this.formNow()));
  }

  show(state) {
    this.state = { ...EMPTY, ...state };
    this.actions.forget();
    this.#draw();
  }

  // The slider moves to `alpha` once there is a rung for it, so a refusal moves nothing.
  write(request, { alpha = null, madeBy = this.formNow(), notice = "", onframe = () => {}, isQuiet = false } = {}) {
    const receive = this.receiver(madeBy, alpha, notice);
    const draw = (frame) => {
      if (frame.result) receive(frame.result, frame.state === "done");
      onframe(frame);
    };
    this.runner.run(this.isChat ? "chat" : "ladder", request, draw, { isQuiet });
  }

  // The link's own text stays alone on show until the whole ladder is there.
  writeLinked() {
    const { linked, madeBy } = this.state;
    this.runner.run("ladder", linked.request, ({ state, result }) => {
      if (state === "done") this.show({ ladder: result, chosen: linked.alpha, madeBy, notice: linked.notice, linked });
    });
  }

  // The ladder on show, with some of its request changed.
  rewrite(changes, alpha = null, onframe = undefined) {
    this.write({ ...this.ladder.request, ...changes }, { alpha, madeBy: this.state.madeBy, onframe });
  }

  // Other strengths, beside the one that is recommended. Without it, the best of a poor lot would take its place.
  spread(alphas) {
    const { recommended } = this.ladder;
    const onframe = ({ state }) => {
      if (state !== "done" || recommended === null || this.ladder.recommended === recommended) return;
      this.state = { ...this.state, notice: `The first ladder recommended α = ${recommended}. These rungs tell more.` };
      this.#drawNotes();
    };
    this.rewrite({ alphas: [...new Set([...alphas, recommended ?? 0])] }, alphas[alphas.length >> 1], onframe);
  }

  // A function that shows each state of one new ladder.
  receiver(madeBy, alpha = null, notice = "") {
    let isFirst = true;
    return (written, isFinished) => {
      const ladder = { ...written, unfinished: !isFinished };
      const pinned = this.state.pinned && [undefined, ladder.title].includes(this.ladder?.title);
      // A reply that is being read is never swapped for the one that the scores recommend.
      const resting = this.isChat ? (ladder.opens_at ?? ladder.usual_alpha) : null;
      if (isFirst) this.show({ ladder, madeBy, notice, pinned, chosen: alpha ?? (pinned ? this.state.chosen : resting) });
      else this.#update(ladder);
      isFirst = false;
    };
  }

  rename(name) {
    const { ladder } = this;
    if (!ladder || ladder.title === name) return;
    this.#update({ ...ladder, title: name, request: { ...ladder.request, recipe: { ...ladder.request.recipe, name } } });
  }

  choose(alpha) {
    this.state = { ...this.state, chosen: alpha, pinned: true };
    this.#drawRung();
  }

  // New fields for the rung on show, such as the rest of its text.
  amendRung(changes) {
    const shown = this.rung;
    this.#update({ ...this.ladder, rungs: this.ladder.rungs.map((rung) => (rung === shown ? { ...rung, ...changes } : rung)) });
  }

  markStale() {
    say(find(".stale", this.root), staleNote(this.state.madeBy, this.formNow()));
  }

  #update(ladder) {
    this.state = { ...this.state, ladder };
    this.#draw();
  }

  #draw() {
    const { ladder, root } = this;
    find(".ladder-body", root).hidden = find(".ladder-badge", root).hidden = !ladder;
    find(".ladder-empty", root).hidden = Boolean(ladder || this.state.linked);
    find(".ladder-empty", root).textContent = this.state.message;
    for (const part of ["title", "caption", "verdict"]) find(`.ladder-${part}`, root).textContent = ladder?.[part] ?? "";
    this.#drawNotes();
    if (!ladder) return;
    const badge = find(".ladder-badge", root);
    badge.textContent = ladder.stored ? "Stored example" : ladder.request.reply_start ? "Continued" : "Live";
    badge.classList.toggle("live", !ladder.stored);
    drawPlot(root, ladder);
    this.#drawRung();
  }

  #drawNotes() {
    find(".unfinished", this.root).hidden = !this.ladder?.unfinished || this.runner.busy;
    say(find(".ladder-notice", this.root), this.state.notice);
    const card = this.state.linked && linkedCard(this.state.linked, this.ladder);
    find(".ladder-linked", this.root).hidden = !card;
    if (card) drawCard(find(".ladder-linked", this.root), card);
    button("write-linked", this.root).hidden = !this.state.linked?.request || Boolean(this.ladder) || this.runner.busy;
    this.markStale();
  }

  #drawRung() {
    const { ladder, root, slider } = this;
    const wanted = this.state.chosen ?? ladder.opens_at ?? ladder.recommended ?? ladder.usual_alpha;
    const distances = ladder.rungs.map((rung) => Math.abs(rung.alpha - wanted));
    slider.max = ladder.rungs.length - 1;
    slider.value = distances.indexOf(Math.min(...distances));
    slider.setAttribute("aria-valuetext", `α = ${this.rung.alpha}, ${grade(this.rung.coherence)}`);
    drawTexts(root, ladder, this.rung);
    markChosen(root, slider.valueAsNumber);
    this.actions.draw();
    this.onrung();
  }
}
