// One α for the visitor's own prompts: prompts against strengths, with each reply a click away.
import { button, find, findAll, make, onAction, onSubmit, say, showNumber } from "./dom.js";
import { labelledValues, staleNote } from "./fields.js";
import * as library from "./library.js";
import { Runner } from "./runner.js";
import { withUploads } from "./server.js";
import { keepFields, overReloads } from "./storage.js";

const root = find("#choice-result");
const form = find("#choice-form");
const runner = new Runner("choice");
// The server's view, the form that made it, and the id of the saved vector that it was made from.
let state = overReloads("choice", () => state);

const titleOf = ({ alpha }) => (alpha === null ? "System prompt" : `α = ${showNumber(alpha)}`);
const points = (share) => showNumber(Math.round(100 * share));
const withInterval = ([mean, low, high]) => `${points(mean)} (${points(low)} to ${points(high)})`;
const row = (heading, cells) => make("tr", {}, make("th", {}, heading), ...cells.map((cell) => make("td", {}, cell)));

function replyButton(prompt, column, { text, faults, finished }) {
  const cell = make("button", { type: "button", className: faults.length ? "" : "whole" }, faults.join(", ") || "whole");
  cell.addEventListener("click", () => {
    for (const other of findAll("td button", root)) other.ariaPressed = other === cell;
    find(".card h3", root).textContent = `${titleOf(column)} · ${prompt}`;
    find(".card p", root).textContent = text.trim();
    find(".card p", root).classList.toggle("cut", finished === false);
  });
  return cell;
}

function draw() {
  const { title, choice, recipe } = state.view;
  const { prompts, columns, alpha, verdict } = choice;
  const rows = prompts.map((prompt, place) => {
    return row(prompt, columns.map((column) => replyButton(prompt, column, column.replies[place])));
  });
  rows.push(row("Whole replies", columns.map(({ whole }) => `${whole} of ${prompts.length}`)));
  if (columns[0].damage) {
    rows.push(row("Right answers, % (95% interval)", columns.map(({ damage }) => withInterval(damage.accuracy))));
    rows.push(row("Change, in points", columns.map(({ damage }) => withInterval(damage.change))));
  }
  const top = make("tr", {}, make("th", {}, title), ...columns.map((column) => make("th", {}, titleOf(column))));
  find("table", root).replaceChildren(top, ...rows);
  find(".choice-verdict", root).textContent = verdict;
  Object.assign(button("keep", root), { hidden: !recipe, disabled: false, textContent: `Save ${alpha} as its own α` });
  root.hidden = false;
  findAll("button", rows[0])[Math.max(0, columns.findIndex((column) => column.alpha === alpha && alpha))].click();
}

// A saved vector that holds its numbers takes the new α, and any other gets a copy in My vectors.
function keep(formNow) {
  const { view, id, madeBy } = state;
  const wasFresh = !staleNote(madeBy, formNow());
  const entry = id && library.get(id);
  const isSame = entry?.packed && entry.revision === state.revision;
  const kept = isSame ? library.replace(id, { ...view.recipe, name: entry.name }) : library.add(view.recipe);
  if (wasFresh) state.madeBy = formNow();
  Object.assign(button("keep", root), { disabled: true, textContent: `Saved in “${kept.name}”, under My vectors` });
}

export function startChoice(picker) {
  const formNow = () => ({ ...picker.labelled, ...labelledValues(form) });
  const markStale = () => say(find(".stale", root), staleNote(state?.madeBy, formNow()));

  async function choose() {
    const [{ recipe }, madeBy] = [picker, formNow()];
    runner.run("choice", { ...(await withUploads(form)), recipe }, (frame) => {
      if (frame.state !== "done") return;
      state = { view: frame.result, madeBy, id: recipe.id, revision: recipe.revision };
      draw();
      markStale();
    });
  }

  keepFields(form);
  onSubmit(form, () => runner.attempt(choose));
  onAction(root, "keep", () => runner.attempt(() => keep(formNow)).then(markStale));
  form.addEventListener("input", markStale);
  picker.onChange(markStale);
  if (state) draw();
  markStale();
}
