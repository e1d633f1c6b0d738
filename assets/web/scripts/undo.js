// @ts-check
// A way back from each action that would lose a view's work. Undo can itself be undone, so it loses nothing either.
import { find } from "./dom.js";
import { overReloads } from "./storage.js";

const MOST_STEPS = 20;
// A step can hold whole vectors, and the browser's storage is small.
const STEPS_OVER_A_RELOAD = 3;
const FRESH_MILLISECONDS = 10000;

/** @type {WeakMap<HTMLElement, AbortController>} */
const waits = new WeakMap();

/**
 * A line stays on the screen until the visitor has had time to read it, and has then gone on to something else.
 * @param {HTMLElement} line
 */
export function keepInSight(line, onleft = () => {}) {
  const [wait, since] = [new AbortController(), Date.now()];
  waits.get(line)?.abort();
  waits.set(line, wait);
  line.hidden = false;
  line.classList.add("fresh");
  const leave = () => {
    if (Date.now() - since < FRESH_MILLISECONDS) return;
    wait.abort();
    line.classList.remove("fresh");
    onleft();
  };
  document.addEventListener("click", leave, { signal: wait.signal });
}

/** @template State */
export class Undo {
  /** @typedef {{ what: string, state: State }} Step */

  /** @type {{ undo: Step[], redo: Step[] }} */
  #steps;

  /**
   * @param {string} name Of its line in the page.
   * @param {() => State} stateNow
   * @param {(state: State) => void} restore
   */
  constructor(name, stateNow, restore) {
    /** @type {HTMLElement} */
    this.line = find(`#${name}-undo`);
    this.stateNow = stateNow;
    this.restore = restore;
    const latest = () => ({
      undo: this.#steps.undo.slice(-STEPS_OVER_A_RELOAD),
      redo: this.#steps.redo.slice(-STEPS_OVER_A_RELOAD),
    });
    this.#steps = overReloads(`undo:${name}`, latest) ?? { undo: [], redo: [] };
    const [undo, redo] = this.line.querySelectorAll("button");
    undo.addEventListener("click", () => this.#move(this.#steps.undo, this.#steps.redo));
    redo.addEventListener("click", () => this.#move(this.#steps.redo, this.#steps.undo));
    this.#draw();
  }

  /** Call this just before the action. @param {string} what The action, in the past tense. */
  keep(what) {
    this.#steps.undo = [...this.#steps.undo, { what, state: structuredClone(this.stateNow()) }].slice(-MOST_STEPS);
    this.#draw();
    keepInSight(this.line);
  }

  /** @param {Step[]} from @param {Step[]} to */
  #move(from, to) {
    const step = from.pop();
    if (!step) return;
    to.push({ what: step.what, state: structuredClone(this.stateNow()) });
    this.restore(step.state);
    this.#draw();
  }

  #draw() {
    const [undo, redo] = this.line.querySelectorAll("button");
    undo.hidden = !this.#steps.undo.length;
    redo.hidden = !this.#steps.redo.length;
    this.line.hidden = undo.hidden && redo.hidden;
    this.line.children[0].textContent = this.#steps.undo.at(-1)?.what ?? "Undone.";
  }
}
