// A study's panel: HTML that the server has escaped, Plotly figures, and perhaps a file.
import { button, findAll, make, saveFile, say } from "./dom.js";
import { staleNote } from "./fields.js";
import { Runner } from "./runner.js";
import { plotly, served } from "./server.js";
import { overReloads } from "./storage.js";

let plotlyLoaded = null;

// It is large, so it is fetched with the first figure.
export async function drawFigure(place, given) {
  place.closest("figure").hidden = !given;
  if (!given) return;
  const figure = structuredClone(given);
  plotlyLoaded ??= new Promise((onload) => document.head.append(make("script", { src: served(plotly), onload })));
  await plotlyLoaded;
  window.Plotly.react(place, figure.data, figure.layout, { displayModeBar: false });
  place.resizer ??= new ResizeObserver(() => place.offsetParent && window.Plotly.Plots.resize(place));
  place.resizer.observe(place);
}

export function drawPanel(root, panel) {
  for (const place of findAll("[data-part]", root)) place.innerHTML = panel?.parts[place.dataset.part] ?? "";
  for (const place of findAll("[data-figure]", root)) drawFigure(place, panel?.figures[place.dataset.figure]);
  const download = button("download", root);
  if (download) Object.assign(download, { hidden: !panel?.file, onclick: () => saveFile(...panel.file) });
}

// A panel that a task fills. Its result outlasts a reload, and is marked once the form differs from what made it.
export class TaskPanel {
  state = { panel: null, madeBy: null };

  constructor(root, task, formNow) {
    Object.assign(this, { root, task, formNow, runner: new Runner(task) });
    this.stale = make("p", { className: "warning stale", role: "status", hidden: true });
    this.runner.root.after(this.stale);
    const before = overReloads(task, () => this.state);
    if (before?.panel) this.show(before.panel, before.madeBy);
  }

  show(panel, madeBy = this.formNow()) {
    this.state = { panel, madeBy };
    drawPanel(this.root, panel);
    this.markStale();
  }

  run(request, onshown = () => {}, options = {}) {
    const madeBy = this.formNow();
    const draw = ({ state, result }) => {
      if (state !== "done") return;
      this.show(result, madeBy);
      onshown();
    };
    this.runner.run(this.task, request, draw, options);
  }

  markStale() {
    say(this.stale, this.state.panel && staleNote(this.state.madeBy, this.formNow()));
  }
}
