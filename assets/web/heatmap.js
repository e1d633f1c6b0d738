// The layer × strength heatmap. Its cells are buttons, so a keyboard can choose one too.
let cells = [];
let chosen = null;
let received = null;

function make(tag, text = "", ...children) {
  const node = document.createElement(tag);
  node.append(text, ...children);
  return node;
}

function choose(cell) {
  chosen = cell;
  for (const other of cells) other.button.setAttribute("aria-pressed", other === cell);
  const coherent = `${Math.round(100 * cell.coherent)}% coherent`;
  find(".heatmap-cell h3").textContent = `${cell.row}, α = ${cell.alpha} · ${coherent}`;
  const rows = cell.texts.map((row) => make("tr", ...[row.prompt, row.text_baseline, row.text].map((t) => make("td", t))));
  find(".heatmap-cell tbody").replaceChildren(...rows);
}

function buttonFor(cell, largest) {
  const gain = cell.gain === null ? "–" : `${cell.gain < 0 ? "−" : "+"}${Math.abs(cell.gain).toFixed(2)}`;
  const button = make("button", gain, make("small", cell.broken ? "broken" : cell.best ? "★ best" : ""));
  button.classList.toggle("broken", cell.broken);
  button.style.setProperty("--heat", `${(65 * Math.max(cell.gain ?? 0, 0)) / largest}%`);
  button.setAttribute("aria-label", `${cell.row}, α ${cell.alpha}: ${button.textContent}`);
  button.addEventListener("click", () => choose(cell));
  return button;
}

function receive() {
  // The same cells come again whenever the tab is opened, and must not undo a choice.
  if (!props.value?.result || JSON.stringify(props.value.result) === received) return;
  received = JSON.stringify(props.value.result);
  cells = JSON.parse(received);
  const alphas = [...new Set(cells.map((cell) => cell.alpha))];
  const titles = [...new Set(cells.map((cell) => cell.row))];
  const largest = Math.max(0.01, ...cells.map((cell) => cell.gain ?? 0));
  for (const cell of cells) cell.button = buttonFor(cell, largest);
  const rows = titles.map((title) => {
    const mine = cells.filter((cell) => cell.row === title);
    const name = make("th", title, make("small", mine[0].note));
    return make("tr", name, ...mine.map((cell) => make("td", cell.button)));
  });
  find("table").replaceChildren(make("tr", make("th"), ...alphas.map((alpha) => make("th", `α ${alpha}`))), ...rows);
  find(".heatmap-key").textContent =
    `α is on the ${cells[0].request.scale} scale. Broken: under 90% of texts are coherent. A dash marks a cell that this scorer did not rate.`;
  find(".heatmap").hidden = false;
  choose(cells.find((cell) => cell.best) ?? cells[0]);
}

find(".heatmap-cell button").addEventListener("click", () => {
  const [{ prompt, seed }] = [...chosen.texts, { prompt: "It was", seed: 0 }];
  trigger("submit", { request: { ladder: { ...chosen.request, prompt, seed }, alpha: chosen.alpha } });
});

watch("value", receive);
receive();
