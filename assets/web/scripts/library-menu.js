// The menu My vectors, which every tab shares.
import { chosenModel, modelLabel, modelOf, offeredModels } from "./chat-model.js";
import { reopen } from "./compile.js";
import { button, cloned, find, findAll, onAction, onSubmit } from "./dom.js";
import * as library from "./library.js";
import { offerRemaking } from "./picker.js";
import { Runner } from "./runner.js";
import { withUploads } from "./server.js";
import { openVector } from "./steer.js";
import { keepInSight } from "./undo.js";

const root = find("#library");
const runner = new Runner("library", () => {
  for (const download of findAll("[data-action=download]", root)) download.disabled = runner.busy;
});
const uploader = new Runner("upload");
const outside = find("#library-change");
const announced = new WeakSet([library.lastUndoable() ?? {}]);

// An earlier release's entry has no `kind`, and names a fit as its compiler.
function described({ kind, pairs, compiler, is_fitted, exemplars, examples, parts, exported }) {
  const isFitted = kind === "fitted" || compiler === "fitted" || is_fitted;
  if (pairs?.length) {
    const quick = compiler === "direct" ? "Direct compiler" : "Reconstructor";
    const made = isFitted ? `Fitted to ${examples?.length ?? 0} examples` : quick;
    return `${made}: ${pairs[0][0].slice(0, 160)}${pairs.length > 1 ? ` (${pairs.length} pairs)` : ""}`;
  }
  if (parts?.length) return "A blend";
  if (exemplars?.length) return `${isFitted ? "Fitted to" : "The mean of"} your passages: ${exemplars[0].slice(0, 120)}…`;
  return exported ? `From a file that was exported at α = ${exported.alpha}` : "From a file";
}

function leaveFor(open, id) {
  root.open = false;
  open({ id });
}

function newRow(id) {
  const row = cloned(find("template", root));
  const form = find("form", row);
  const box = find("input", row);
  row.dataset.id = id;
  onAction(row, "steer", () => leaveFor(openVector, id));
  onAction(row, "reopen", () => leaveFor(reopen, id));
  onAction(row, "download", () => runner.attempt(() => runner.save("download", library.get(id))));
  onAction(row, "remove", () => library.remove(id));
  onAction(row, "rename", () => {
    form.hidden = false;
    box.value = library.get(id).name;
    box.select();
  });
  form.addEventListener("reset", () => (form.hidden = true));
  onSubmit(form, () => runner.attempt(() => library.rename(id, box.value) && form.reset()));
  return row;
}

// A row outlasts a change, so that a name half typed is not lost.
function draw() {
  const rows = new Map(findAll("li", root).map((row) => [row.dataset.id, row]));
  const wanted = library.all().map((entry) => {
    const row = rows.get(entry.id) ?? newRow(entry.id);
    const warning = library.isStored(entry.id) ? "" : " This browser would not store it: download it before you leave.";
    find("h3", row).textContent = entry.name;
    find(".note", row).textContent = described(entry) + warning;
    find(".library-model", row).textContent = `For ${modelLabel(entry)}`;
    offerRemaking(button("remake", row), entry, offeredModels.find((model) => model !== modelOf(entry)));
    button("reopen", row).hidden = !entry.pairs?.length;
    return row;
  });
  find("ul", root).replaceChildren(...wanted);
  find(".library-empty", root).hidden = wanted.length > 0;
  const last = library.lastUndoable();
  find(".library-undo", root).hidden = !last;
  for (const line of [find(".library-undo", root), outside]) find("span", line).textContent = last ? `${last.how} “${last.entry.name}”.` : "";
  // What was removed or replaced from a tab is said there, since the menu is closed.
  if (last && !announced.has(last) && !root.open) keepInSight(outside, () => (outside.hidden = true));
  if (last) announced.add(last);
}

// Safari drops what a frame has stored when it closes.
function offerWaysOut() {
  const notice = find("#embedded");
  const download = button("download", notice);
  const drawNewest = () => {
    const [newest] = library.all();
    download.hidden = !newest;
    download.textContent = newest ? `Download “${newest.name}”` : "";
  };
  notice.hidden = false;
  find("a", notice).href = location.origin + location.pathname + location.search;
  onAction(notice, "download", () => {
    root.open = true;
    runner.attempt(() => runner.save("download", library.all()[0]));
  });
  library.onChange(drawNewest);
  drawNewest();
}

async function addUpload() {
  uploader.run("upload", { ...(await withUploads(find("#upload"))), model: chosenModel() }, ({ state, result }) => {
    if (state === "done") leaveFor(openVector, result.map(library.add)[0].id);
  });
}

onSubmit(find("#upload"), () => uploader.attempt(addUpload));
onAction(root, "undo", () => runner.attempt(library.undo));
onAction(outside, "undo", () => {
  outside.hidden = true;
  runner.attempt(library.undo);
});
library.onChange(draw);
draw();
if (window.top !== window) offerWaysOut();
