// The curves over the ladder's slider, their marks, and dragging on them.
const place = (index) => (ladder.rungs.length > 1 ? (100 * index) / (ladder.rungs.length - 1) : 50);

function make(className, style, text = "") {
  const node = document.createElement("span");
  node.className = className;
  node.textContent = text;
  for (const [side, percent] of Object.entries(style)) node.style[side] = `${percent}%`;
  return node;
}

function drawCurve() {
  const scored = ladder.rungs.every((rung) => rung.coherence !== null);
  const points = scored ? ladder.rungs.map((rung, i) => [place(i), 100 * (1 - rung.coherence)]) : [];
  find(".ladder-curve").setAttribute("points", points.join(" "));
  const dot = (rung) => `dot ${grade(rung.coherence)}${wandered(rung) ? " off" : ""}`;
  const marks = points.map(([left, top], i) => make(dot(ladder.rungs[i]), { left, top }));
  const judged = ladder.rungs.every((rung) => rung.trait != null);
  const traits = judged ? ladder.rungs.map((rung, i) => [place(i), 100 * (1 - rung.trait)]) : [];
  find(".ladder-trait-curve").setAttribute("points", traits.join(" "));
  find(".key-trait").hidden = !judged;
  find(".key-off").hidden = !ladder.rungs.some(wandered);
  const zones = [];
  const label = (kind, left, text) => marks.push(make(`flag ${kind}`, { left }, text));
  if (ladder.breaks_at !== null) {
    const left = place(indexOf(ladder.breaks_at));
    zones.push(make("zone above", { left, right: 0 }));
    label(left > 80 ? "break leftward" : "break", left, `breaks at ${show(ladder.breaks_at)}`);
  }
  if (ladder.breaks_below !== null) {
    const left = place(indexOf(ladder.breaks_below));
    zones.push(make("zone below", { left: 0, right: 100 - left }));
    label(left > 20 ? "break leftward" : "break", left, `breaks at ${show(ladder.breaks_below)}`);
  }
  if (ladder.recommended !== null) {
    const left = place(indexOf(ladder.recommended));
    zones.push(make("pin", { left }));
    const words = ladder.shows_trait === false ? "reads well up to" : "recommended";
    label(left > 42 ? "best leftward" : "best", left, `${words} ${show(ladder.recommended)}`);
  }
  find(".ladder-zones").replaceChildren(...zones);
  find(".ladder-marks").replaceChildren(...marks);
  const ticks = ladder.rungs.map((rung, i) => make("tick", { left: place(i) }, show(rung.alpha)));
  find(".ladder-ticks").replaceChildren(...ticks);
  thinTicks();
}

// Keep the chosen tick's label, then as many others as fit without touching.
function thinTicks() {
  const ticks = [...find(".ladder-ticks").children];
  const kept = [];
  for (const tick of new Set([ticks[slider.valueAsNumber], ...ticks])) {
    if (!tick) continue;
    const box = tick.getBoundingClientRect();
    const fits = kept.every((other) => box.left > other.right + 6 || box.right < other.left - 6);
    tick.style.visibility = fits ? "" : "hidden";
    if (fits) kept.push(box);
  }
}

const plot = find(".ladder-plot");

function follow(event) {
  const box = plot.getBoundingClientRect();
  slider.value = Math.round(((event.clientX - box.left) / box.width) * slider.max);
  slider.dispatchEvent(new Event("input"));
}

plot.addEventListener("pointerdown", (event) => {
  plot.setPointerCapture(event.pointerId);
  // A finger may be starting to scroll, so it moves nothing until it lifts or goes sideways.
  if (event.pointerType !== "touch") follow(event);
});
plot.addEventListener("pointermove", (event) => plot.hasPointerCapture(event.pointerId) && follow(event));
plot.addEventListener("click", (event) => {
  follow(event);
  slider.focus();
});

new ResizeObserver(thinTicks).observe(element);
