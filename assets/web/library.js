// The visitor's own vectors. Each has a key of its own in localStorage, so two tabs cannot overwrite each other's.
const PREFIX = "steering-lab:vector:";
const COMPILERS = { fitted: "Fitted", direct: "Direct compiler" };
// What the browser would not store lasts until the page is closed.
const unstored = new Map();
const removed = overReloads(() => removed) ?? [];
let appliedRun = 0;

function storage(use) {
  try { return use(localStorage); } catch { return null; }
}

function all() {
  const keys = storage(Object.keys)?.filter((key) => key.startsWith(PREFIX)) ?? [];
  const stored = keys.map((key) => storage((items) => JSON.parse(items[key]))).filter((entry) => entry?.name);
  return [...stored, ...unstored.values()].sort((a, b) => a.saved_at - b.saved_at);
}

const named = (name) => all().find((entry) => entry.name === name);

function drop(name) {
  unstored.delete(name);
  storage((items) => items.removeItem(PREFIX + name));
}

function put(entry) {
  drop(entry.name);
  if (storage((items) => items.setItem(PREFIX + entry.name, JSON.stringify(entry))) !== null) return true;
  unstored.set(entry.name, entry);
  return false;
}

// The server chose a free name, but another tab may have taken it since.
function add(entry) {
  let name = entry.name;
  for (let number = 2; named(name) && named(name).digest !== entry.digest; number += 1) {
    name = `${entry.name.slice(0, 74)} (${number})`;
  }
  return Boolean(named(name)) || put({ ...entry, name });
}

function remove(entry, how) {
  removed.push({ entry, how });
  drop(entry.name);
}

// An earlier release's entry has no `kind`, and names a fit as its compiler.
function described({ kind, pairs, compiler: named, is_fitted, exemplars, examples, exported }) {
  const compiler = kind === "fitted" || is_fitted ? "fitted" : named;
  if (pairs?.length) {
    const made = `${COMPILERS[compiler] ?? "Reconstructor"}${examples?.length ? ` to ${examples.length} examples` : ""}`;
    return `${made}: ${pairs[0][0].slice(0, 160)}${pairs.length > 1 ? ` (${pairs.length} pairs)` : ""}`;
  }
  if (exemplars?.length) return `${compiler ? "Fitted to" : "The mean of"} your passages: ${exemplars[0].slice(0, 120)}…`;
  return exported ? `From a file that was exported at α = ${exported.alpha}` : "From a file";
}

function rowFor(entry) {
  const row = find("template").content.firstElementChild.cloneNode(true);
  const [form, box] = [find("form", row), find("input", row)];
  const on = (action, handle) => find(`[data-action=${action}]`, row).addEventListener("click", handle);
  row.dataset.version = JSON.stringify([entry.name, entry.digest]);
  find("h3", row).textContent = entry.name;
  const warning = unstored.has(entry.name) ? " This browser would not store it: download it before you leave." : "";
  find(".note", row).textContent = described(entry) + warning;
  find("[data-action=reopen]", row).hidden = !entry.pairs?.length;
  on("steer", () => trigger("submit", { name: entry.name }));
  on("reopen", () => trigger("edit", { name: entry.name }));
  on("download", () => trigger("download", { recipe: entry }));
  on("remove", () => publish(remove(entry, "Removed")));
  on("rename", () => {
    form.hidden = false;
    box.value = entry.name;
    box.select();
  });
  form.addEventListener("reset", () => (form.hidden = true));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const name = box.value.trim().replace(/\s+/g, " ");
    if (name === entry.name) return form.reset();
    if (!name || named(name)) return (find("span", form).textContent = name ? "Another vector has that name." : "Type a name.");
    drop(entry.name);
    publish(put({ ...entry, name, was: entry.name }));
  });
  return row;
}

// Rows that have not changed stay, so that a name half typed is not lost.
function publish() {
  const recipes = all();
  const rows = new Map([...find("ul").children].map((row) => [row.dataset.version, row]));
  const wanted = recipes.map((entry) => rows.get(JSON.stringify([entry.name, entry.digest])) ?? rowFor(entry));
  find("ul").replaceChildren(...wanted.reverse());
  find(".library-empty").hidden = recipes.length > 0;
  const last = removed.at(-1);
  find(".library-undo").hidden = !last;
  find(".library-undo span").textContent = last ? `${last.how} “${last.entry.name}”.` : "";
  props.value = { recipes };
}

function receive() {
  const { add: entries, run, replacing, migrates } = plain(props.value) ?? {};
  if (!entries || run === appliedRun) return;
  appliedRun = run;
  // The old list may fill the browser's quota, so it goes first, and comes back if a vector does not fit.
  const old = migrates && storage((items) => items.getItem(migrates));
  if (old) localStorage.removeItem(migrates);
  const stored = entries.map((entry, index) => {
    const taken = named(entry.name);
    if (replacing && taken && taken.digest !== entry.digest) remove(taken, "Replaced");
    return add({ ...entry, saved_at: Date.now() + index });
  });
  if (old && stored.includes(false)) {
    for (const { name } of entries.filter(({ name }) => !unstored.has(name))) {
      const entry = named(name);
      drop(name);
      unstored.set(name, entry);
    }
    localStorage.setItem(migrates, old);
  }
  publish();
}

find(".library-undo button").addEventListener("click", () => publish(add(removed.pop().entry)));
window.addEventListener("storage", (event) => (event.key ?? PREFIX).startsWith(PREFIX) && publish());
// The other components hear of a change only once the page has loaded.
window.addEventListener("steering-restored", () => {
  trigger("change");
  if (storage((items) => items.getItem("steering-lab-vectors"))) trigger("upload");
});
watch("value", receive);
receive();
publish();
