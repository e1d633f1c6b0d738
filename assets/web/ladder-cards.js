// The ladder's texts: steered, unsteered and the controls.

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
  const notes = [wandered(rung) && offPrompt(), rung.trait != null && `trait ${rung.trait.toFixed(2)}`];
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
