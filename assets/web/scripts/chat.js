// The Chat tab. The newest reply is a ladder, and the conversation goes on from the rung on show.
import { baselineOf, grade, offPrompt, wandered } from "./cards.js";
import { modelLabel, onModelChange, warm } from "./chat-model.js";
import { button, cloned, find, onAction, onSubmit, same, saveFile, showNumber } from "./dom.js";
import { LadderForm } from "./ladder-form.js";
import { LadderView } from "./ladder.js";
import * as library from "./library.js";
import { drawMarkdown, fetchMarkdown } from "./markdown.js";
import { Picker } from "./picker.js";
import { Runner } from "./runner.js";
import { Problem, catalogue, look } from "./server.js";
import { overReloads, withStorage } from "./storage.js";
import { whenFirstShown } from "./tabs.js";
import { Undo } from "./undo.js";

const KEY = "steering-lab:chat";
// `newest` is the ladder view's state for the last turn, if that turn still has its ladder.
const EMPTY = { version: 1, system: "", turns: [], newest: null };
// A drag passes over many rungs, and only the one that it rests on is written to its end.
const REST_MILLISECONDS = 400;

const conversation = find("#chat-conversation");
const form = new LadderForm("chat");
const view = new LadderView("chat", { isChat: true, onrung: keepRung });
const rest = new Runner("chat-rest", () => draw());
const attempt = (action) => view.runner.attempt(action);
const picker = new Picker(
  "chat-vector",
  { name: catalogue.behaviour, role: "chat" },
  { wanted: ({ role }) => role !== "author", onpick: () => attempt(suggest) },
);

let chat = EMPTY;
const undo = new Undo("chat", () => chat, switchTo);
// A message that has been sent, and has no word of a reply yet.
let waiting = null;
// The rung whose whole reply was last asked for, and the timer until that is sent.
let finishing = { key: null, timer: null };

const newestOwn = () => library.all().find(({ role }) => role !== "author")?.id;
let followed = newestOwn();

const isBusy = () => view.runner.busy || rest.busy || finishing.timer !== null;

// The meters read a rung, which may be only the opening of the reply.
function marksOf(ladder, rung) {
  if (rung.coherence === null) return null;
  const trait = rung.trait != null && `trait ${rung.trait.toFixed(2)}`;
  const said = [`${grade(rung.coherence)} ${rung.coherence.toFixed(2)}`, trait, wandered(ladder, rung) && offPrompt(ladder)];
  const isOfOpening = rung.finished === false || rung.reachedLimit !== undefined;
  return { grade: grade(rung.coherence), said: `${isOfOpening ? "Its opening: " : ""}${said.filter(Boolean).join(" · ")}` };
}

function turnOf(ladder, rung) {
  const { prompt, reply_start } = ladder.request;
  const baseline = baselineOf(ladder) ?? rung;
  return {
    message: prompt,
    reply: reply_start + rung.text,
    baseline: reply_start + baseline.text,
    cut: { reply: rung.finished === false, baseline: baseline.finished === false },
    steering: { vector: ladder.title, model: modelLabel(ladder.request.recipe), alpha: rung.alpha, settings: ladder.caption },
    marks: marksOf(ladder, rung),
    unfinished: Boolean(ladder.unfinished) && rung.coherence === null,
  };
}

function drawTurn(row, { message, reply = "", baseline = "", steering, marks, unfinished, cut = {} }, isWriting = false) {
  const source = steering ? `${steering.vector}, α = ${showNumber(steering.alpha)}${steering.model ? `, on ${steering.model}` : ""}` : "";
  for (const [part, text] of Object.entries({ message, source })) find(`.chat-${part}`, row).textContent = text;
  for (const [part, text] of Object.entries({ reply, baseline })) drawMarkdown(find(`.chat-${part}`, row), text);
  Object.assign(find(".chat-marks", row), { textContent: marks?.said ?? "", className: `chat-marks ${marks?.grade ?? ""}` });
  find(".chat-source", row).title = steering?.settings ?? "";
  for (const part of ["reply", "baseline"]) find(`.chat-${part}`, row).classList.toggle("cut", Boolean(cut[part]));
  find(".chat-cut", row).hidden = !cut.reply || unfinished || isWriting;
  find(".warning", row).hidden = !unfinished || isWriting;
  find("details", row).hidden = !steering;
  return row;
}

function draw() {
  const list = find(":scope > ol", conversation);
  const turns = waiting === null ? chat.turns : [...chat.turns, { message: waiting }];
  const busy = isBusy();
  while (list.children.length > turns.length) list.lastElementChild.remove();
  turns.forEach((turn, index) => {
    const row = list.children[index] ?? list.appendChild(cloned(find("#chat-turn")));
    drawTurn(row, turn, busy && index === turns.length - 1);
  });
  conversation.scrollTop = conversation.scrollHeight;
  find(".chat-example").hidden = find(".suggestions", form.root).hidden = turns.length > 0;
  find(".ladder-body", view.root).hidden = !chat.newest || waiting !== null;
  for (const action of ["new", "back", "save"]) button(action, form.root).hidden = !turns.length;
  button("reseed", form.root).hidden = !chat.newest;
  find("#chat-start").disabled = button("reseed", form.root).disabled = busy;
}

function store() {
  find(".chat-unstored").hidden = withStorage((items) => items.setItem(KEY, JSON.stringify(chat))) !== null;
}

function keepRung() {
  const earlier = waiting === null ? chat.turns.slice(0, -1) : chat.turns;
  const turns = [...earlier, turnOf(view.ladder, view.rung)];
  chat = { ...chat, system: view.ladder.request.system, turns, newest: view.state };
  waiting = null;
  store();
  finishShownRung();
  draw();
}

// A rung is only the opening of a reply, so the one on show goes on to its end, unless the visitor has set a length.
function finishShownRung() {
  const { ladder, rung } = view;
  const request = { ladder: ladder.request, alpha: rung.alpha };
  const isOpening = rung.finished === false && !rung.reachedLimit && ladder.request.tokens === null;
  const key = isOpening && rung.coherence !== null && !view.runner.busy ? JSON.stringify(request) : null;
  if (key === finishing.key) return;
  stopFinishing();
  if (key === null) return;
  const receive = ({ state, result }) => {
    if (!result || result.text.length < view.rung.text.length || (result.finished && state !== "done")) return;
    view.amendRung({ text: result.text, finished: result.finished, reachedLimit: state === "done" && !result.finished });
  };
  const start = () => {
    finishing.timer = null;
    rest.attempt(() => rest.run("reply", request, receive, { isQuiet: true })).then(draw);
  };
  finishing = { key, timer: setTimeout(start, REST_MILLISECONDS) };
}

function stopFinishing() {
  clearTimeout(finishing.timer);
  finishing = { key: null, timer: null };
  rest.abandon();
}

// What was being written belongs to the conversation that is left.
function switchTo(next) {
  view.runner.abandon();
  stopFinishing();
  giveBackMessage();
  show(next);
  store();
  draw();
}

function show(next) {
  chat = next;
  const { rungs = [], request } = chat.newest?.ladder ?? {};
  fetchMarkdown(rungs.map((rung) => request.reply_start + rung.text));
  view.show(chat.newest ?? {});
}

function giveBackMessage() {
  if (waiting !== null) form.prompt.value ||= waiting;
  waiting = null;
}

function answer(message, turns) {
  const said = turns.filter((turn) => !turn.unfinished);
  const history = said.flatMap((turn) => [["user", turn.message], ["assistant", turn.reply]]);
  const onframe = () => {
    if (!view.runner.busy) giveBackMessage();
    draw();
  };
  view.write({ ...form.request(picker.recipe), prompt: message, history }, { onframe });
}

function send() {
  const message = form.prompt.value;
  if (isBusy()) return;
  if (!message.trim()) throw new Problem("The message is empty.");
  answer(message, chat.turns);
  [waiting, form.prompt.value] = [message, ""];
  draw();
}

function writeAgain() {
  form.reseed();
  answer(chat.turns.at(-1).message, chat.turns.slice(0, -1));
  undo.keep("Wrote the last reply again.");
  draw();
}

function takeBack() {
  if (waiting !== null) return switchTo(chat);
  form.prompt.value ||= chat.turns.at(-1).message;
  undo.keep("Took back a turn.");
  switchTo({ ...chat, turns: chat.turns.slice(0, -1), newest: null });
}

function startAfresh() {
  undo.keep("Started a new conversation.");
  switchTo(EMPTY);
}

function save() {
  const messages = chat.turns.filter((turn) => !turn.unfinished).flatMap(({ message, reply, steering, cut }) => [
    { role: "user", content: message },
    { role: "assistant", content: reply, steering, ...(cut?.reply && { finished: false }) },
  ]);
  const opening = chat.system ? [{ role: "system", content: chat.system }] : [];
  saveFile("conversation.json", JSON.stringify([...opening, ...messages], null, 2));
}

// Openings for the chosen vector, and its stored reply to the first.
async function suggest() {
  const asked = picker.labelled;
  const { stored, prompts } = await look("vector", picker.recipe);
  if (!same(asked, picker.labelled)) return;
  form.suggest(prompts, () => attempt(send));
  const rung = stored?.rungs.find(({ alpha }) => alpha === stored.recommended);
  const example = rung && turnOf({ ...stored, title: `A stored example: ${stored.title}` }, rung);
  find(".chat-example").replaceChildren(...(example ? [drawTurn(cloned(find("#chat-turn")), example)] : []));
}

// Before a conversation has begun, the vector to talk to is the one that was last made or opened.
function followNewest() {
  const newest = newestOwn();
  if (newest === followed) return;
  followed = newest;
  if (!newest || chat.turns.length || waiting !== null) return;
  picker.set({ id: newest });
  attempt(suggest);
}

const stored = () => ({ ...EMPTY, ...withStorage((items) => JSON.parse(items.getItem(KEY))) });

export function startChat() {
  form.prompt.value ||= overReloads("chat", () => waiting) ?? "";
  show(stored());
  draw();
  whenFirstShown(conversation, () => attempt(suggest).then(draw));
}

onSubmit(form.root, () => attempt(send));
onAction(form.root, "reseed", () => attempt(writeAgain));
onAction(form.root, "back", takeBack);
onAction(form.root, "new", startAfresh);
onAction(form.root, "save", save);
form.prompt.addEventListener("input", () => picker.choice?.name && warm(picker.recipe));
library.onChange(followNewest);
onModelChange(() => picker.choice?.name && attempt(suggest));
window.addEventListener("storage", ({ key }) => key === KEY && !isBusy() && switchTo(stored()));
