// Small helpers. Every string goes in as text, so no prompt or reply can become markup.
export const find = (selector, root = document) => root.querySelector(selector);
export const findAll = (selector, root = document) => [...root.querySelectorAll(selector)];
export const cloned = (template) => template.content.firstElementChild.cloneNode(true);
export const button = (action, root) => find(`[data-action=${action}]`, root);
export const same = (first, second) => JSON.stringify(first) === JSON.stringify(second);
export const showNumber = (number) => String(number).replace("-", "−");
export const newSeed = () => Math.floor(Math.random() * 1e6);

export function make(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// A line that is there only while it has something to say.
export function say(node, message) {
  node.textContent = message ?? "";
  node.hidden = !message;
}

export function onAction(root, action, handle) {
  button(action, root).addEventListener("click", handle);
}

export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

// Tell the tab that typed work under this node is about to go, so that it can keep a way back.
export function willReplace(node, what) {
  node.dispatchEvent(new CustomEvent("replacing", { bubbles: true, detail: what }));
}

// NaN unless it is a number, which may have a decimal comma or a true minus. "1,000" could be either of two.
export function typedNumber(typed) {
  if (/^[-−+]?[1-9]\d{0,2},\d{3}$/.test(typed.trim())) return NaN;
  return typed.trim() ? Number(typed.trim().replace("−", "-").replace(",", ".")) : NaN;
}

export function saveFile(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
