// The Authors tab: the write-up's study from stored results, and then the visitor's own authors, blends and sweeps.
import { drawCard } from "./cards.js";
import { chosenModel, modelLabel } from "./chat-model.js";
import { cloned, find, make, onSubmit, say, typedNumber } from "./dom.js";
import { labelledValues, staleNote, valuesOf } from "./fields.js";
import { drawHeatmap } from "./heatmap.js";
import * as library from "./library.js";
import { drawPanel } from "./panel.js";
import { Picker } from "./picker.js";
import { Runner } from "./runner.js";
import { Problem, catalogue, look, withUploads } from "./server.js";
import { openVector } from "./steer.js";
import { keepFields, overReloads } from "./storage.js";
import { whenFirstShown } from "./tabs.js";

const study = new Runner("authors");
const onAuthorModel = (name) => ({ name, role: "author" });

async function showVoices(root) {
  const voices = await look("voices");

  function draw() {
    const { method, rung } = valuesOf(root);
    const cards = voices[method].map(({ label, rungs, breaks_at }) => {
      const about = breaks_at === null ? "Does not break in this range" : `Breaks at α = ${breaks_at}`;
      return drawCard(cloned(find("template", root)), { ...rungs[rung], title: label, about, lead: voices.prompt });
    });
    find("label b", root).textContent = `α = ${voices[method][0].rungs[rung].alpha}`;
    find(".cards", root).replaceChildren(...cards);
  }

  root.addEventListener("input", draw);
  draw();
}

async function showGrid(root) {
  const asked = JSON.stringify(valuesOf(root));
  // Another author's cells must not stand under this one's name, even while the server is asked.
  root.dataset.loading = "";
  const [cells, panel] = await look("author-grid", valuesOf(root));
  if (asked !== JSON.stringify(valuesOf(root))) return;
  drawHeatmap(find("#study-heatmap"), cells);
  drawPanel(root, panel);
  delete root.dataset.loading;
}

async function showStudy() {
  const grid = find("#study-grid");
  grid.addEventListener("change", () => study.attempt(() => showGrid(grid)));
  await showVoices(find("#voices"));
  drawPanel(find("#authors-walkthrough"), await look("author-walkthrough"));
  await showGrid(grid);
}

function startOwnAuthor(form) {
  const runner = new Runner("own");

  function keep({ recipe, advice }) {
    const { id, name } = library.add(recipe);
    const open = make("button", { type: "button", onclick: () => openVector({ id }, { writes: true }) }, "Open in Steer");
    return make("p", {}, make("b", {}, name), ` is saved under “My vectors”, for ${modelLabel(recipe)}. ${advice} `, open);
  }

  async function extract() {
    library.checkRoom(0);
    runner.run("extract", { ...(await withUploads(form)), model: chosenModel(), room: library.room() }, ({ state, result }) => {
      if (state === "done") find("#own-result").replaceChildren(...result.map(keep));
    });
  }

  onSubmit(form, () => runner.attempt(extract));
}

function startBlend(form) {
  const runner = new Runner("blend");
  const wanted = (vector) => !vector.parts?.length;
  const pickers = ["austen", "hemingway", catalogue.author].map((name, index) => {
    return new Picker(`blend-${index + 1}`, onAuthorModel(name), { wanted });
  });

  async function blend() {
    const weights = Object.values(valuesOf(form)).map((typed) => typedNumber(typed || "0"));
    if (!weights.every(Number.isFinite)) throw new Problem("Each weight must be a number, such as 0.5 or 1000.");
    const parts = pickers.flatMap((picker, index) => (weights[index] ? [[weights[index], picker.recipe]] : []));
    const { id } = library.add(await look("blend", { parts }));
    openVector({ id }, { writes: true });
  }

  onSubmit(form, () => runner.attempt(blend));
}

function startSweep(form) {
  const runner = new Runner("sweep");
  const wanted = (vector) => Boolean(vector.id ? vector.exemplars?.length : vector.role === "author");
  const picker = new Picker("sweep-vector", onAuthorModel("austen-mean"), { wanted });
  let shown = overReloads("sweep", () => shown);
  const formNow = () => ({ ...picker.labelled, ...labelledValues(form) });
  const markStale = () => say(find(".stale", form), staleNote(shown?.madeBy, formNow()));

  function draw() {
    find("#sweep-title").textContent = shown.title;
    drawHeatmap(find("#sweep-heatmap"), shown.cells);
    markStale();
  }

  async function sweep() {
    say(find("#sweep-notice"), await picker.moveToLayers(valuesOf(form).layers));
    const [title, madeBy] = [`${picker.title}, on ${valuesOf(form).prompts} prompts`, formNow()];
    runner.run("sweep", { ...valuesOf(form), recipe: picker.recipe }, ({ result }) => {
      if (!result || JSON.stringify([result, madeBy]) === JSON.stringify([shown?.cells, shown?.madeBy])) return;
      shown = { title, madeBy, cells: result };
      draw();
    });
  }

  onSubmit(form, () => runner.attempt(sweep));
  form.addEventListener("input", markStale);
  picker.onChange(markStale);
  if (shown) draw();
}

export function startAuthors() {
  for (const id of ["voices", "study-grid", "own", "blend", "sweep"]) keepFields(find(`#${id}`));
  whenFirstShown(find("#voices"), () => study.attempt(showStudy));
  startOwnAuthor(find("#own"));
  startBlend(find("#blend"));
  startSweep(find("#sweep"));
}
