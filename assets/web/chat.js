// The conversation. Its newest reply is the rung that the ladder below it shows, and its value lists the turns.
const KEY = "steering-lab:chat";
const EMPTY = { version: 1, system: "", turns: [], newest: null };
const list = find("ol");
let chat = stored();
let undone = null;
let handingOver = false;

function stored() {
  try { return { ...EMPTY, ...JSON.parse(localStorage[KEY]) }; } catch { return EMPTY; }
}

function store() {
  try { localStorage[KEY] = JSON.stringify(chat); } catch { find(".chat-unstored").hidden = false; }
}

function source({ vector, alpha, settings }) {
  return `${vector}, α = ${String(alpha).replace("-", "−")} · ${settings}`;
}

function draw() {
  const grew = list.children.length < chat.turns.length;
  while (list.children.length > chat.turns.length) list.lastElementChild.remove();
  chat.turns.forEach((turn, index) => {
    const row = list.children[index] ?? list.appendChild(find("template").content.firstElementChild.cloneNode(true));
    const texts = { message: turn.message, reply: turn.reply.trim(), baseline: turn.baseline.trim(), source: source(turn.steering) };
    for (const [part, text] of Object.entries(texts)) find(`.chat-${part}`, row).textContent = text;
    find(".chat-answer", row).hidden = chat.newest !== null && index === chat.turns.length - 1;
  });
  if (grew) list.scrollTop = list.scrollHeight;
  for (const action of ["new", "back", "download"]) find(`[data-action=${action}]`).disabled = !chat.turns.length;
  find("[data-action=undo]").hidden = !undone;
  props.value = { turns: chat.turns.map(({ message, reply }) => [message, reply]) };
}

function showNewest() {
  handingOver = true;
  window.dispatchEvent(new CustomEvent("chat-show", { detail: chat.newest ?? {} }));
  handingOver = false;
}

function replace(next, previous) {
  [chat, undone] = [next, previous];
  trigger("stop");
  store();
  draw();
  showNewest();
}

// A ladder's request says how many turns came before it, so writing a reply again takes the same turn's place.
window.addEventListener("chat-rung", ({ detail: { ladder, rung, baseline, busy, form } }) => {
  const { history, prompt, reply_start, system } = ladder.request;
  const place = history.length / 2;
  // A run that was stopped with its conversation may still send a frame.
  if (handingOver || place > chat.turns.length || (undone && !busy)) return;
  const steering = { vector: ladder.title, alpha: rung.alpha, settings: ladder.caption };
  const turn = { message: prompt, reply: reply_start + rung.text, baseline: reply_start + baseline.text, steering };
  const isNew = place === chat.turns.length;
  chat = { ...chat, system, turns: [...chat.turns.slice(0, place), turn], newest: { ladder, form, chosen: rung.alpha } };
  undone = null;
  if (!busy || isNew) store();
  draw();
  if (isNew) trigger("clear");
});

const on = (action, handle) => find(`[data-action=${action}]`).addEventListener("click", handle);
on("new", () => replace(EMPTY, chat));
on("back", () => replace({ ...chat, turns: chat.turns.slice(0, -1), newest: null }, chat));
on("undo", () => replace(undone, null));
on("download", () => {
  const messages = chat.turns.flatMap(({ message, reply, steering }) => [
    { role: "user", content: message },
    { role: "assistant", content: reply, steering },
  ]);
  const opening = chat.system ? [{ role: "system", content: chat.system }] : [];
  saveFile("conversation.json", JSON.stringify([...opening, ...messages], null, 2));
});

window.addEventListener("storage", (event) => {
  if (event.key !== KEY) return;
  chat = stored();
  draw();
  showNewest();
});
window.addEventListener("chat-ladder-ready", showNewest);
draw();
showNewest();
