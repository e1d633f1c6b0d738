// Start every view. Each keeps its own state, and they share the library of vectors.
import { startAuthors } from "./authors.js";
import { startChat } from "./chat.js";
import { remake, startCompile } from "./compile.js";
import { startDetect } from "./detect.js";
import { find, findAll } from "./dom.js";
import { startGeometry } from "./geometry.js";
import "./library-menu.js";
import { startSteer } from "./steer.js";
import { startMenus, startTabs } from "./tabs.js";
import { startVerbalizer } from "./verbalizer.js";

// A button acts once on a double click. By the second click, another row may lie under the pointer.
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button:not([role=tab])")) return;
  event.preventDefault();
  event.stopPropagation();
}

findAll("#lab [role=tablist]").forEach(startTabs);
window.steeringPage.clicked?.click();
startMenus();
find("#lab").addEventListener("click", ignoreSecondClick, { capture: true });
find("#lab").addEventListener("click", ({ target }) => {
  if (!target.matches("[data-action=remake]")) return;
  find("#library").open = false;
  remake(target.dataset.id, target.dataset.model);
});
for (const clear of findAll("[data-action=clear-file]")) {
  clear.addEventListener("click", () => {
    clear.previousElementSibling.value = "";
    clear.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
startSteer();
startCompile();
startVerbalizer();
startChat();
startAuthors();
startGeometry();
startDetect();
