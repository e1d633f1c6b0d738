// The buttons and forms under the ladder.

function thisRung() {
  chosen = current().alpha;
  return { ladder: { ...ladder.request, kept: [] }, alpha: chosen };
}

function run(changes) {
  trigger("submit", { request: { ...ladder.request, kept: [], ...changes } });
}

find(".ladder").addEventListener("download-vector", () => {
  if (!ladder) return showError("There is no vector here yet: press Compile first.");
  trigger("download", { recipe: ladder.request.recipe });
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
  if ([recipe, ...(recipe.parts ?? []).map(([, part]) => part)].some((part) => part.kind === "file" && !part.is_fitted)) {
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
  const typed = exact.value.trim();
  exact.value = /^[-−]/.test(typed) ? typed.slice(1) : `−${typed}`;
  exact.focus();
});

find(".ladder-exact").addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = exact.value.trim();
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
