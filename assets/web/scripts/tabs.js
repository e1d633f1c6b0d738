// Tabs that outlast a reload, and menus that close when the visitor turns elsewhere.
import { find, findAll } from "./dom.js";
import { overReloads } from "./storage.js";

const panelOf = (tab) => find(`#${tab.getAttribute("aria-controls")}`);

export function openTab(name) {
  find(`[aria-controls=${name}-tab]`).click();
}

// Call `start` once, when the element first comes on show.
export function whenFirstShown(element, start) {
  const observer = new ResizeObserver(() => {
    if (!element.offsetParent) return;
    observer.disconnect();
    start();
  });
  observer.observe(element);
}

// A dot on a tab says that it is busy, or has an error.
export function markTabs() {
  for (const tab of findAll("#lab [role=tab]")) {
    const has = (selector) => find(selector, panelOf(tab));
    tab.dataset.state = has(".error:not([hidden])") ? "error" : has(".runner[data-state=working]") ? "working" : "";
  }
}

export function startTabs(list) {
  const tabs = findAll("[role=tab]", list);
  let current = overReloads(list.id, () => current) ?? 0;

  function select(index) {
    current = index;
    tabs.forEach((tab, place) => {
      tab.setAttribute("aria-selected", place === index);
      tab.tabIndex = place === index ? 0 : -1;
      panelOf(tab).hidden = place !== index;
    });
  }

  tabs.forEach((tab, index) => tab.addEventListener("click", () => select(index)));
  list.addEventListener("keydown", ({ key }) => {
    const step = { ArrowLeft: tabs.length - 1, ArrowRight: 1 }[key];
    if (!step) return;
    select((current + step) % tabs.length);
    tabs[current].focus();
  });
  select(current);
}

export function startMenus() {
  function closeAll(but = []) {
    for (const menu of findAll(".menu[open]")) menu.open = but.includes(menu);
  }
  document.addEventListener("click", (event) => closeAll(event.composedPath()));
  document.addEventListener("keydown", ({ key }) => key === "Escape" && closeAll());
}
