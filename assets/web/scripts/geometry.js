// Geometry: where a vector's descriptions lie among the gallery's, and the verdict on it.
import { button, find, onAction } from "./dom.js";
import { valuesOf } from "./fields.js";
import { TaskPanel } from "./panel.js";
import * as library from "./library.js";
import { catalogue, look } from "./server.js";
import { keepFields } from "./storage.js";
import { auditRequest, onChange, onPick, picker, subjectNow, vectorNow } from "./subject.js";
import { whenFirstShown } from "./tabs.js";

const root = find("#geometry");
const others = find("#geometry-others");
const panel = new TaskPanel(root, "geometry", subjectNow);
const words = new TaskPanel(find("#words"), "words", vectorNow);
const verdict = new TaskPanel(find("#verdict"), "verdict", subjectNow);

async function request() {
  const ticked = Object.entries(valuesOf(others)).filter(([, isTicked]) => isTicked);
  return { ...(await auditRequest()), others: ticked.map(([name]) => name) };
}

function offerReference() {
  button("reference", root).hidden = !panel.state.panel || "alignment" in panel.state.panel.figures;
  button("measure", root).hidden = panel.stale.hidden;
}

// Stored results if there are any. Only the button builds a reference, which takes longer.
async function measure() {
  panel.runner.abandon();
  const { version } = picker;
  if (panel.state.madeBy?.Vector !== version) panel.show(null);
  const asked = await request();
  const stored = await look("geometry", asked);
  if (version !== picker.version) return;
  if (stored) panel.show(stored, { ...subjectNow(), "Chat model": catalogue.stored_model });
  else panel.run(asked, offerReference, { isQuiet: true });
  offerReference();
}

const refresh = () => whenFirstShown(root, () => panel.runner.attempt(measure));

// Its name is in the figures, so a vector that is renamed is measured again, and one that is removed goes.
function libraryChanged() {
  const id = picker.choice?.id;
  if (!id || panel.state.madeBy?.Vector === picker.version) return;
  if (library.get(id)) return refresh();
  for (const shown of [panel, words, verdict]) {
    shown.runner.abandon();
    if (shown === panel || shown.state.madeBy?.Vector.includes(id)) shown.show(null, {});
  }
  offerReference();
}

export function startGeometry() {
  keepFields(others);
  if (!panel.state.panel) refresh();
  offerReference();
  onPick(refresh);
  others.addEventListener("change", refresh);
  library.onChange(libraryChanged);
  onChange(() => {
    for (const shown of [panel, words, verdict]) shown.markStale();
    offerReference();
  });
  onAction(root, "measure", () => panel.runner.attempt(async () => panel.run(await request(), offerReference)));
  onAction(root, "reference", () => {
    panel.runner.attempt(async () => panel.run({ ...(await request()), build_reference: true }, offerReference));
  });
  for (const asked of [words, verdict]) {
    onAction(asked.root, "start", () => asked.runner.attempt(async () => asked.run(await auditRequest())));
  }
}
