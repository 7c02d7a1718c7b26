// Which parts of the page are in view, and its passing messages.

import { divider } from "#explorer/divider.js";
import { byId } from "#explorer/dom.js";

const TOAST_MILLISECONDS = 8000;
let toastTimer = 0;

/** A narrow screen has room for only one half. @param {"code" | "stages"} half */
export function showHalf(half) {
  document.body.dataset.half = half;
  for (const other of ["code", "stages"]) byId(`show-${other}`).ariaPressed = String(other === half);
}

/** @param {"output" | "input"} tab */
export function showConsole(tab) {
  showHalf("code");
  for (const other of ["output", "input"]) byId(`show-${other}`).ariaPressed = String(other === tab);
  byId("output").hidden = tab !== "output";
  byId("inputs").hidden = tab !== "input";
}

/** @param {string} text */
export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => byId("toast").replaceChildren(), TOAST_MILLISECONDS);
}

/**
 * Has a popover open below its button, with what `fill` gives at that time, and move by the arrow keys.
 * @param {string} id
 * @param {() => HTMLElement[]} fill
 */
export function dropDown(id, fill) {
  const menu = byId(id);
  menu.addEventListener("beforetoggle", (event) => {
    if (/** @type {ToggleEvent} */ (event).newState !== "open") return;
    const { left, bottom } = byId(`open-${id}`).getBoundingClientRect();
    menu.style.cssText = `--left: ${left}px; --top: ${bottom + 6}px`;
    menu.replaceChildren(...fill());
  });
  for (const holder of [menu, byId(`open-${id}`)]) {
    holder.addEventListener("keydown", (event) => {
      const direction = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!direction || !menu.matches(":popover-open")) return;
      const items = [...menu.querySelectorAll("button")];
      const at = items.indexOf(/** @type {HTMLButtonElement} */ (document.activeElement));
      items.at((at + direction) % items.length)?.focus();
      event.preventDefault();
    });
  }
}

byId("code").append(divider(byId("code")));
for (const half of /** @type {const} */ (["code", "stages"])) byId(`show-${half}`).onclick = () => showHalf(half);
for (const tab of /** @type {const} */ (["output", "input"])) byId(`show-${tab}`).onclick = () => showConsole(tab);
showConsole("output");
