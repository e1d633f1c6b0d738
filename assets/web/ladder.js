// The ladder view's state: which ladder it shows, and which rung. The ladder-*.js files share its scope.
const slider = find(".ladder-slider");
const UNFINISHED = "This ladder was not finished, so its texts may be cut short and unscored.";

let ladder = null;
let drawnRun = 0;
let busy = false;
// The α that the visitor chose. Until they choose, the slider follows the recommendation.
let chosen = null;

const show = (alpha) => String(alpha).replace("-", "−");
const current = () => ladder.rungs[slider.valueAsNumber];
const indexOf = (alpha) => ladder.rungs.findIndex((rung) => rung.alpha === alpha);

function nearest(alpha) {
  const distances = ladder.rungs.map((rung) => Math.abs(rung.alpha - alpha));
  return distances.indexOf(Math.min(...distances));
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

const offPrompt = () => (ladder.is_chat ? "does not answer" : "off the prompt");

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
  find(".key-off").textContent = offPrompt();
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
    // The mark is kept with the ladder, which outlasts its run.
    ladder = { ...update.result, unfinished: update.state !== "done" };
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

// On a phone the view is a screen away from the button that starts a run.
function reveal() {
  const { top, bottom } = element.getBoundingClientRect();
  if (top > window.innerHeight - 240 || bottom < window.innerHeight / 2) element.scrollIntoView({ behavior: "smooth" });
}

slider.addEventListener("input", () => {
  chosen = current().alpha;
  drawRung();
});

const exact = find(".ladder-exact input");
const before = overReloads(() => ({ ladder: props.in_chat ? null : ladder, chosen, form: stale.madeBy, exact: exact.value }));

function restore(kept) {
  const shown = kept.ladder ? { result: kept.ladder, form: kept.form, choose: kept.chosen } : { clear: true };
  const ending = kept.ladder?.unfinished ? { state: "stopped", message: UNFINISHED } : { state: "done", message: "" };
  drawnRun = 0;
  receive({ run: -1, fraction: null, ...ending, ...shown }, false);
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
