// One slot's runs, with their line of progress, their Stop button and their errors.
import { find, say, saveFile } from "./dom.js";
import { learnMarkdown } from "./markdown.js";
import { Problem, startRun, stopRun } from "./server.js";
import { markTabs } from "./tabs.js";

export class Runner {
  // In the order in which they were started. Only the newest that the server has taken is drawn.
  #going = [];

  constructor(slot, onchange = () => {}) {
    Object.assign(this, { slot, onchange, root: find(`#${slot}-status`) });
    find("button", this.root).addEventListener("click", () => this.stop());
  }

  get busy() {
    return this.#going.length > 0;
  }

  // `draw` gets each frame. A refusal leaves the run before it going. One that the visitor did not ask for `isQuiet`.
  run(task, request, draw, { isQuiet = false } = {}) {
    const run = { isStopped: false };
    startRun(this.slot, task, request, (frame) => this.#receive(run, frame, draw));
    this.#going.push(run);
    this.fail(null);
    this.#show({ state: "working", message: "Starting" });
    if (!isQuiet) this.#reveal();
  }

  // Do something that may meet a Problem, and show it here if it does.
  async attempt(action) {
    this.fail(null);
    try {
      return await action();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      this.fail(error.message);
    }
  }

  // A task whose result is a file.
  save(task, request) {
    this.run(task, request, ({ state, result }) => {
      if (state !== "done") return;
      saveFile(result.name, Uint8Array.from(atob(result.content), (byte) => byte.charCodeAt(0)));
      this.#show({ state, message: `Saved ${result.name}: ${result.holds}.` });
      this.#reveal();
    });
  }

  stop() {
    for (const run of this.#going) run.isStopped = true;
    if (this.busy) stopRun(this.slot);
  }

  // Stop, and draw nothing more of what was going.
  abandon() {
    this.stop();
    this.#going = [];
    this.fail(null);
    this.#show({ state: "idle" });
  }

  fail(message) {
    say(find(".error", this.root), message);
    if (!this.busy) find(".status", this.root).hidden = true;
    markTabs();
    if (message) this.#reveal();
  }

  // The button that started a run may be a screen away from this line. A smooth scroll would miss it, as the page moves.
  #reveal() {
    for (let fold = this.root.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
    requestAnimationFrame(() => this.root.scrollIntoView({ block: "nearest" }));
  }

  #receive(run, frame, draw) {
    // A Stop can reach the server before the run that it was meant for.
    const isWanted = this.#going.some((other) => !other.isStopped);
    if (run.isStopped && frame.state === "working" && !isWanted) stopRun(this.slot);
    if (!this.#going.includes(run)) return;
    if (frame.state !== "refused") this.#going = this.#going.slice(this.#going.indexOf(run));
    if (frame.state !== "working") this.#going = this.#going.filter((other) => other !== run);
    const failed = frame.state === "error" || frame.state === "refused";
    if (failed) this.fail(frame.message);
    if (frame.state === "working" || !this.busy) this.#show(failed ? { state: "error" } : frame);
    learnMarkdown(frame.markdown);
    try {
      draw(frame);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      this.fail(error.message);
    }
  }

  #show({ state, message, fraction }) {
    const bar = find("progress", this.root);
    this.root.dataset.state = state;
    find(".status", this.root).hidden = !message;
    find("span", this.root).textContent = message ?? "";
    bar.hidden = find("button", this.root).hidden = state !== "working";
    if (fraction == null) bar.removeAttribute("value");
    else bar.value = fraction;
    markTabs();
    this.onchange(state);
  }
}
