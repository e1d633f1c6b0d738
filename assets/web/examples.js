// The example replies: they stream in, and then they are the visitor's to edit.
const list = find("ol");
let received = null;

const typed = () => [...list.children].map((row) => [find("input", row).value, find("textarea", row).value]);

function addRow() {
  const row = find("template").content.firstElementChild.cloneNode(true);
  find("button", row).addEventListener("click", () => row.remove());
  list.append(row);
  return row;
}

function draw(examples) {
  while (list.children.length > examples.length) list.lastElementChild.remove();
  examples.forEach(([question, reply], index) => {
    const row = list.children[index] ?? addRow();
    find("input", row).value = question;
    find("textarea", row).value = reply;
  });
}

function receive(update) {
  const busy = update.state === "working";
  // The same examples come with every frame, and must not undo an edit.
  const incoming = update.result && JSON.stringify([update.run, update.result]);
  if (incoming && incoming !== received) draw(update.result);
  received = incoming || received;
  if (update.result && update.form) stale.set(update.form);
  drawStatus(find(".status"), update);
  find(".replies").dataset.state = update.state;
  list.inert = busy;
  for (const button of element.querySelectorAll("[data-action]")) button.hidden = busy !== (button.dataset.action === "stop");
}

const on = (action, handle) => find(`[data-action=${action}]`).addEventListener("click", handle);
on("stop", () => trigger("stop"));
on("add", () => find("input", addRow()).focus());
on("write", () => trigger("submit", { examples: null }));
on("fit", () => trigger("submit", { examples: typed().filter((example) => example.join("").trim()) }));

const before = overReloads(() => ({ examples: typed(), form: stale.madeBy }));
if (before) {
  draw(before.examples);
  stale.set(before.form);
}
followRuns(receive);
