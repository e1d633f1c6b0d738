// What every widget's script starts with. Gradio supplies element, props, watch and trigger.
// Every string goes in through textContent, so no prompt or reply can become markup.
const find = (selector, root = element) => root.querySelector(selector);
const host = element.parentElement.closest(".widget[id]");
const plain = (value) => JSON.parse(JSON.stringify(value ?? null));

const SILENT_SECONDS = 12;
const LOST = "The connection to the server is lost. What you see here is kept: try again when it is back.";

// Draw each frame of the newest run. A frame `aside`, such as an export's, does not take a run's place.
function followRuns(draw) {
  let latestRun = 0;
  let savedRun = 0;
  const watchdogs = {};
  function receive() {
    const update = props.value;
    // A cancelled run may still have a frame on its way.
    if (!update || (!update.aside && update.run < latestRun)) return;
    const isNew = !update.aside && update.run > latestRun;
    if (isNew) latestRun = update.run;
    const { run, aside } = update;
    clearTimeout(watchdogs[aside]);
    const lost = () => draw({ run, aside, state: "error", message: LOST, fraction: null }, false);
    if (update.state === "working") watchdogs[aside] = setTimeout(lost, 1000 * SILENT_SECONDS);
    if (!update.file) return draw(update, isNew);
    if (run !== savedRun) saveFile(update.file.name, Uint8Array.from(atob(update.file.content), (byte) => byte.charCodeAt(0)));
    savedRun = run;
    draw({ ...update, message: `Saved ${update.file.name}: ${update.file.holds}.` }, false);
  }
  watch("value", receive);
  receive();
}

function saveFile(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function drawStatus(line, update) {
  const bar = find("progress", line);
  line.hidden = !(update.refused || update.message);
  line.dataset.state = update.refused ? "error" : update.state;
  find("span", line).textContent = [update.refused, update.message].filter(Boolean).join(" ");
  bar.hidden = update.state !== "working";
  if (update.fraction === null) bar.removeAttribute("value");
  else bar.value = update.fraction;
}

// `madeBy` holds the form's values that made the result, by label. StaleMark sends those of now.
const stale = {
  madeBy: null,
  changed: [],
  set(form) {
    if (JSON.stringify(form) === JSON.stringify(this.madeBy)) return;
    this.madeBy = plain(form);
    this.compare({});
    trigger("input");
  },
  compare(now) {
    const text = (value) => String(value?.path ?? value ?? "");
    const differs = ([label, value]) => label in now && text(now[label]) !== text(value);
    this.changed = Object.entries(this.madeBy ?? {}).filter(differs).map(([label]) => label);
    const note = find(".stale");
    const labels = new Intl.ListFormat("en").format(this.changed.map((label) => `“${label}”`));
    note.hidden = !this.changed.length;
    note.textContent = note.hidden ? "" : `Stale: this no longer matches ${labels} in the form.`;
  },
};
host.addEventListener("form", (event) => stale.compare(event.detail));
window.addEventListener("steering-restored", () => stale.madeBy && trigger("input"));

// What `state` gives is kept over a reload of this browser tab. Returns what was kept last time.
function overReloads(state) {
  const key = `steering-lab:${host.id}`;
  // A browser may refuse storage to a page in a frame.
  window.addEventListener("pagehide", () => {
    try { sessionStorage[key] = JSON.stringify(state()); } catch {}
  });
  try { return JSON.parse(sessionStorage[key]); } catch { return null; }
}
