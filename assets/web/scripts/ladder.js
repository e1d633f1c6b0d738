// A ladder under its slider. Dragging never waits for the server.
import { drawTexts, grade } from "./cards.js";
import { find, say } from "./dom.js";
import { staleNote } from "./fields.js";
import { LadderActions } from "./ladder-actions.js";
import { dragOnPlot, drawPlot, markChosen } from "./ladder-plot.js";
import { Runner } from "./runner.js";

// `chosen` is the α on show, where that is not the ladder's own choice. It is `pinned` if the visitor dragged to it,
// and only then carries over to the vector's next ladder. `madeBy` holds the form's values that made the ladder.
const EMPTY = { ladder: null, chosen: null, pinned: false, madeBy: null, message: "", notice: "" };

export class LadderView {
  state = EMPTY;

  // `formNow` gives the form's values by label, and `onrung` hears of each text that comes on show.
  constructor(slot, { formNow = () => ({}), onrung = () => {}, isChat = false } = {}) {
    Object.assign(this, { formNow, onrung, isChat, root: find(`#${slot}-ladder .ladder`) });
    this.slider = find(".ladder-slider", this.root);
    this.actions = new LadderActions(this, slot);
    this.runner = new Runner(slot, (state) => {
      this.root.dataset.state = state;
      if (this.ladder) this.actions.draw();
      this.#drawNotes();
    });
    this.slider.addEventListener("input", () => this.choose(this.rung.alpha));
    dragOnPlot(this.root, this.slider);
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
  write(request, { alpha = null, madeBy = this.formNow(), notice = "", onframe = () => {} } = {}) {
    const receive = this.receiver(madeBy, alpha, notice);
    this.runner.run("ladder", request, (frame) => {
      if (frame.result) receive(frame.result, frame.state === "done");
      onframe(frame);
    });
    this.reveal();
  }

  // The ladder on show, with some of its request changed.
  rewrite(changes, alpha = null) {
    this.write({ ...this.ladder.request, ...changes }, { alpha, madeBy: this.state.madeBy });
  }

  // A function that shows each state of one new ladder.
  receiver(madeBy, alpha = null, notice = "") {
    let isFirst = true;
    return (written, isFinished) => {
      const ladder = { ...written, unfinished: !isFinished };
      const pinned = this.state.pinned && [undefined, ladder.title].includes(this.ladder?.title);
      if (isFirst) this.show({ ladder, madeBy, notice, pinned, chosen: alpha ?? (pinned ? this.state.chosen : null) });
      else this.#update(ladder);
      isFirst = false;
    };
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

  // On a phone the view is a screen away from the button that starts a run.
  reveal() {
    const { top, bottom } = this.root.getBoundingClientRect();
    if (!this.isChat && (top > innerHeight - 240 || bottom < innerHeight / 2)) this.root.scrollIntoView({ behavior: "smooth" });
  }

  #update(ladder) {
    this.state = { ...this.state, ladder };
    this.#draw();
  }

  #draw() {
    const { ladder, root } = this;
    find(".ladder-body", root).hidden = find(".ladder-badge", root).hidden = !ladder;
    find(".ladder-empty", root).hidden = Boolean(ladder);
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
