// The ladder view.
const slider = find(".ladder-slider");

let ladder = null;
let drawnRun = 0;
let busy = false;
// The α that the visitor chose. Until they choose, the slider follows the recommendation.
let chosen = null;

const show = (alpha) => String(alpha).replace("-", "−");
const current = () => ladder.rungs[slider.valueAsNumber];
const place = (index) => (ladder.rungs.length > 1 ? (100 * index) / (ladder.rungs.length - 1) : 50);
const indexOf = (alpha) => ladder.rungs.findIndex((rung) => rung.alpha === alpha);

function nearest(alpha) {
  const distances = ladder.rungs.map((rung) => Math.abs(rung.alpha - alpha));
  return distances.indexOf(Math.min(...distances));
}

function make(className, style, text = "") {
  const node = document.createElement("span");
  node.className = className;
  node.textContent = text;
  for (const [side, percent] of Object.entries(style)) node.style[side] = `${percent}%`;
  return node;
}

function grade(coherence) {
  if (coherence === null) return "unscored";
  if (coherence < ladder.broken_below) return "broken";
  return coherence < ladder.reads_well ? "fraying" : "coherent";
}

// Broken text is about nothing, so only readable text is said to have left the prompt.
// Nor is any, if the unsteered text seems to have left it too.
const wandered = (rung) =>
  rung.on_prompt === false && grade(rung.coherence) !== "broken" && ladder.rungs[indexOf(0)]?.on_prompt !== false;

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

// How much of the two texts is the same, in whole words.
function sharedLength(a, b) {
  if (a === b) return a.length;
  let length = 0;
  while (length < a.length && a[length] === b[length]) length += 1;
  const inWord = (text) => /\S/.test(text[length] ?? " ");
  while (length > 0 && (inWord(a) || inWord(b)) && /\S/.test(a[length - 1])) length -= 1;
  return length;
}

function drawCard(card, rung, shared, parted) {
  // A chat shows the user's message above the ladder.
  find(".lead", card).textContent = props.in_chat ? ladder.request.reply_start : ladder.lead;
  find(".shared", card).textContent = rung.text.slice(0, shared);
  find(".fork", card).hidden = !parted;
  const own = find(".own", card);
  own.textContent = rung.text.slice(shared);
  own.classList.toggle("nothing", !busy && !rung.text.trim());
  drawScore(card, rung.coherence);
  const notes = [wandered(rung) && "off the prompt", rung.trait != null && `trait ${rung.trait.toFixed(2)}`];
  find(".ladder-trait", card).textContent = notes.filter(Boolean).join(" · ");
}

function drawScore(card, coherence) {
  const score = find(".ladder-score", card);
  score.className = `ladder-score ${grade(coherence)}`;
  score.textContent = coherence === null ? "" : `${grade(coherence)} · ${coherence.toFixed(2)}`;
}

function drawControls([alpha, cards]) {
  const drawn = cards.map(({ title, note, text, coherence }) => {
    const card = find("template").content.firstElementChild.cloneNode(true);
    find(".title", card).textContent = title;
    find(".ladder-caption", card).textContent = note;
    find(".ladder-text", card).textContent = text.trim();
    drawScore(card, coherence);
    return card;
  });
  find(".ladder-controls > h3").textContent = `The same prompt and seed at α = ${show(alpha)}`;
  find(".ladder-controls > div").replaceChildren(...drawn);
  find(".ladder-controls").hidden = false;
  find(".ladder-controls").scrollIntoView({ behavior: "smooth", block: "nearest" });
}

function drawRung() {
  const rung = current();
  const baseline = ladder.rungs[indexOf(0)] ?? rung;
  const shared = sharedLength(rung.text, baseline.text);
  drawCard(find(".ladder-steered"), rung, shared, rung.text !== baseline.text);
  drawCard(find(".ladder-baseline"), baseline, shared, rung.text !== baseline.text);
  const styles = Object.entries(ladder.styles ?? {}).map(([author, scores]) => {
    const score = scores[slider.valueAsNumber];
    const meter = Object.assign(document.createElement("meter"), { max: 5, min: 1, value: score });
    const label = document.createElement("label");
    label.append(`${author} ${score.toFixed(1)} / 5`, meter);
    return label;
  });
  find(".ladder-link").hidden = true;
  find(".ladder-styles").replaceChildren(...styles);
  find(".ladder-alpha").textContent = `Steered, α = ${show(rung.alpha)}`;
  slider.setAttribute("aria-valuetext", `α = ${rung.alpha}, ${grade(rung.coherence)}`);
  for (const selector of [".dot", ".tick"]) {
    element.querySelectorAll(selector).forEach((node, i) => node.classList.toggle("chosen", i === slider.valueAsNumber));
  }
  thinTicks();
  if (props.in_chat) window.dispatchEvent(new CustomEvent("chat-rung", { detail: { ladder, rung, baseline, busy, form: stale.madeBy } }));
}

function drawLadder() {
  find(".ladder-empty").hidden = true;
  find(".ladder-body").hidden = false;
  find(".ladder-title").textContent = ladder.title;
  find(".ladder-caption").textContent = ladder.caption;
  find(".ladder-verdict").textContent = ladder.verdict;
  const badge = find(".ladder-badge");
  badge.hidden = false;
  badge.textContent = ladder.stored ? "Stored example" : ladder.request.reply_start ? "Continued" : "Live";
  badge.classList.toggle("live", !ladder.stored);
  slider.max = ladder.rungs.length - 1;
  slider.value = nearest(chosen ?? ladder.opens_at ?? ladder.recommended ?? ladder.usual_alpha);
  find("[data-action=zoom]").disabled = ladder.zoom === null;
  find("[data-action=zoom]").hidden = ladder.zoom === null && ladder.stronger !== null;
  find("[data-action=stronger]").hidden = ladder.stronger === null;
  find("[data-action=continue]").disabled = busy;
  find("[data-action=controls]").disabled = busy;
  find(".ladder-exact [type=submit]").disabled = find(".ladder-export button").disabled = busy;
  drawCurve();
  drawRung();
}

function showError(message) {
  find(".ladder-error").hidden = !message;
  find(".ladder-error").textContent = message ?? "";
}

function receive(update, isNewRun) {
  if (update.aside) {
    showError(update.state === "error" ? update.message : null);
    find(".ladder-file").hidden = update.state === "error";
    find(".ladder-file").textContent = update.message;
    return;
  }
  const isNew = update.run !== drawnRun;
  if (update.result) drawnRun = update.run;
  if (isNewRun && update.state === "working" && element.offsetParent) reveal();
  busy = update.state === "working";
  find(".ladder").dataset.state = update.state;
  showError(update.state === "error" ? update.message : update.refused);
  drawStatus(find(".ladder-status"), { ...update, refused: "", message: update.state === "error" ? "" : update.message });
  if (update.result) {
    if (ladder && (update.result.title !== ladder.title || update.result.stored)) chosen = null;
    ladder = update.result;
    if (update.choose !== undefined && isNew) chosen = update.choose;
    if (update.form) stale.set(update.form);
    find(".ladder-controls").hidden = true;
    if (isNew) find(".ladder-file").hidden = true;
  } else if (update.clear) {
    ladder = chosen = null;
    stale.set(null);
    for (const part of [".ladder-title", ".ladder-caption"]) find(part).textContent = "";
    find(".ladder-badge").hidden = find(".ladder-body").hidden = true;
    find(".ladder-empty").hidden = false;
  }
  if (ladder) drawLadder();
  if (ladder && update.controls) drawControls(update.controls);
}

// A new seed keeps the zoom and the continued text, unless the form now asks for another ladder.
Object.defineProperty(find(".ladder"), "carried", {
  get() {
    if (!ladder || stale.changed.some((label) => label !== "Seed")) return "";
    return JSON.stringify({ alphas: ladder.request.alphas, reply_start: ladder.request.reply_start });
  },
});

find(".ladder").addEventListener("download-vector", () => {
  if (!ladder) return showError("There is no vector here yet: press Compile first.");
  trigger("download", { recipe: ladder.request.recipe });
});

function thisRung() {
  chosen = current().alpha;
  return { ladder: { ...ladder.request, kept: [] }, alpha: chosen };
}

// On a phone the view is a screen away from the button that starts a run.
function reveal() {
  const { top, bottom } = element.getBoundingClientRect();
  if (top > window.innerHeight - 240 || bottom < window.innerHeight / 2) element.scrollIntoView({ behavior: "smooth" });
}

function run(changes) {
  trigger("submit", { request: { ...ladder.request, kept: [], ...changes } });
}

slider.addEventListener("input", () => {
  chosen = current().alpha;
  drawRung();
});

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

for (const action of ["zoom", "stronger"]) {
  find(`[data-action=${action}]`).addEventListener("click", () => {
    chosen = null;
    run({ alphas: ladder[action] });
  });
}

find("[data-action=continue]").addEventListener("click", () => {
  chosen = current().alpha;
  run({ reply_start: ladder.request.reply_start + current().text });
});

find("[data-action=controls]").addEventListener("click", () => trigger("apply", { request: thisRung() }));

find(".ladder-export").addEventListener("submit", (event) => {
  event.preventDefault();
  trigger("download", { request: { ...thisRung(), format: find(".ladder-export select").value } });
});

// The whole request goes in the fragment, so the link needs nothing that the server remembers.
find("[data-action=share]").addEventListener("click", () => {
  const { recipe } = ladder.request;
  if ([recipe, ...(recipe.parts ?? []).map(([, part]) => part)].some((part) => part.packed && part.compiler !== "fitted")) {
    return showError("An uploaded or extracted vector does not fit in a link: export it, and send the file.");
  }
  const link = find(".ladder-link");
  link.value = `${props.address || location.origin + location.pathname}#rung=${encodeURIComponent(JSON.stringify(thisRung()))}`;
  link.hidden = false;
  link.select();
  navigator.clipboard?.writeText(link.value).catch(() => {});
});

// A phone's keypad for numbers has no minus.
find("[data-action=sign]").addEventListener("click", () => {
  const box = find(".ladder-exact input");
  const typed = box.value.trim();
  box.value = /^[-−]/.test(typed) ? typed.slice(1) : `−${typed}`;
  box.focus();
});

find(".ladder-exact").addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = find(".ladder-exact input").value.trim();
  const alpha = Number(typed.replace("−", "-").replace(",", "."));
  if (!typed || !Number.isFinite(alpha)) return showError(`α must be a finite number, not “${typed}”.`);
  showError(null);
  chosen = alpha;
  const finished = ladder.rungs.filter((rung) => rung.coherence !== null);
  if (finished.some((rung) => rung.alpha === alpha)) return drawLadder();
  // A stored ladder may come from another model than the one that is running.
  const alphas = [...new Set([...ladder.rungs.map((rung) => rung.alpha), alpha])];
  run({ alphas, kept: ladder.stored ? [] : finished });
});

new ResizeObserver(thinTicks).observe(element);

const exact = find(".ladder-exact input");
const before = overReloads(() => ({ ladder: props.in_chat ? null : ladder, chosen, form: stale.madeBy, exact: exact.value }));

function restore(kept) {
  const shown = kept.ladder ? { result: kept.ladder, form: kept.form, choose: kept.chosen } : { clear: true };
  drawnRun = 0;
  receive({ run: -1, state: "done", message: "", fraction: null, ...shown }, false);
}

followRuns(receive);
if (before && !props.value?.run) {
  restore(before);
  exact.value = before.exact;
}

// The conversation keeps its newest ladder, and hands it over.
if (props.in_chat) {
  window.addEventListener("chat-show", (event) => restore(event.detail));
  window.dispatchEvent(new Event("chat-ladder-ready"));
}

// A link is taken out of the address once it is read, so that a reload does not undo what was typed since.
function openLink() {
  if (!location.hash.startsWith("#rung=")) return;
  trigger("play", { fragment: location.hash });
  history.replaceState(null, "", location.pathname + location.search);
}

if (props.opens_links) {
  window.addEventListener("hashchange", openLink);
  if (window.steeringRestored) openLink();
  else window.addEventListener("steering-restored", openLink);
}
