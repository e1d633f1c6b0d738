// The heatmap of layers and strengths. Its cells are buttons, so a keyboard can choose one too.
import { find, findAll, make, showNumber } from "./dom.js";
import { openRung } from "./steer.js";

export function drawHeatmap(root, cells) {
  const largest = Math.max(0.01, ...cells.map((cell) => cell.gain ?? 0));
  const buttons = new Map(cells.map((cell) => [cell, buttonFor(cell, largest)]));
  for (const [cell, button] of buttons) button.addEventListener("click", () => choose(root, cell, button));
  const alphas = [...new Set(cells.map((cell) => cell.alpha))];
  const rows = [...new Set(cells.map((cell) => cell.row))].map((title) => {
    const mine = cells.filter((cell) => cell.row === title);
    const name = make("th", {}, title, make("small", {}, mine[0].note));
    return make("tr", {}, name, ...mine.map((cell) => make("td", {}, buttons.get(cell))));
  });
  const top = make("tr", {}, make("th"), ...alphas.map((alpha) => make("th", {}, `α ${showNumber(alpha)}`)));
  find("table", root).replaceChildren(top, ...rows);
  root.hidden = false;
  buttons.get(cells.findLast((cell) => cell.best) ?? cells[0]).click();
}

function buttonFor(cell, largest) {
  const gain = cell.gain === null ? "–" : `${cell.gain < 0 ? "−" : "+"}${Math.abs(cell.gain).toFixed(2)}`;
  const mark = make("small", {}, cell.broken ? "broken" : cell.best ? "★ best" : "");
  const button = make("button", { type: "button", className: cell.broken ? "broken" : "" }, gain, mark);
  button.style.setProperty("--heat", `${(65 * Math.max(cell.gain ?? 0, 0)) / largest}%`);
  button.ariaLabel = `${cell.row}, α ${cell.alpha}: ${button.textContent}`;
  return button;
}

function choose(root, cell, chosen) {
  for (const button of findAll("td button", root)) button.ariaPressed = button === chosen;
  const coherent = `${Math.round(100 * cell.coherent)}% coherent`;
  find(".heatmap-cell h3", root).textContent = `${cell.row}, α = ${showNumber(cell.alpha)} · ${coherent}`;
  const rows = cell.texts.map(({ prompt, text_baseline, text }) => {
    return make("tr", {}, ...[text_baseline, text].map((written) => make("td", { className: "cut" }, make("span", {}, prompt), written)));
  });
  find(".heatmap-cell tbody", root).replaceChildren(...rows);
  const open = find(".heatmap-cell > button", root);
  open.hidden = !cell.texts.length;
  open.onclick = () => {
    const [{ prompt, seed }] = cell.texts;
    openRung(() => ({ ladder: { ...cell.request, prompt, seed }, alpha: cell.alpha }));
  };
}
