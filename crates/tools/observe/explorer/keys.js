// The keyboard, and the help that lists it.

import { around, byId, element } from "#explorer/dom.js";
import { focusSearch, moveFunction } from "#explorer/functions.js";
import { followNextNote } from "#explorer/marks.js";
import { moveStep, select, widen } from "#explorer/state.js";
import { closeFocusedPane, focusedSide, focusPane, pressInPane } from "#explorer/workspace.js";

const help = /** @type {HTMLDialogElement} */ (byId("help"));

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

/** The keys that work in any pane. @type {Record<string, () => void>} */
const ACTIONS = {
  "/": focusSearch,
  ".": () => moveFunction(1),
  ",": () => moveFunction(-1),
  "]": () => moveStep(focusedSide(), 1),
  "[": () => moveStep(focusedSide(), -1),
  p: followNextNote,
  w: widen,
  x: closeFocusedPane,
  t: switchTheme,
  "?": () => help.showModal(),
  Escape: () => select({ span: null }, null, false),
};

const HELP = [
  ["↑ ↓ j k", "Select the line above or below"],
  ["← →", "In the source, select the last or next expression"],
  ["w", "Widen the selection to what holds it"],
  ["n N", "Go to the next or last lit line of this pane"],
  ["Esc", "Let go of the selection"],
  ["/", "Find a function"],
  [", .", "Show the last or next function"],
  ["[ ]", "Step through the passes that change this function"],
  ["p", "Go to the next check or copy that a pass removed"],
  ["d", "In the passes, show the diff or only the result"],
  ["g + -", "In the graph, change the stage, or zoom"],
  ["↑ ↓ ← → o O", "In a trace, step; step over a call; step out of it"],
  ["Enter", "Open or close a fold"],
  ["Tab 1…9", "Go to another pane"],
  ["x", "Close this pane"],
  ["t", "Switch between light and dark"],
];

/** @param {KeyboardEvent} event */
function press(event) {
  const { key } = event;
  const isTaken =
    document.querySelector(":popover-open") ||
    around(event, "input, select, textarea, dialog, .cm-editor") ||
    (around(event, "button") && key === "Enter");
  if (isTaken || event.metaKey || (event.ctrlKey && !event.altKey) || (event.altKey && key.length > 1)) return;
  if (/^[1-9]$/.test(key)) focusPane(Number(key) - 1);
  else if (Object.hasOwn(ACTIONS, key)) ACTIONS[key]();
  else if (!pressInPane(key)) return;
  event.preventDefault();
}

/** @param {[keys: string, meaning: string][]} more */
export function listenToKeys(more) {
  document.addEventListener("keydown", press);
  byId("theme").addEventListener("click", switchTheme);
  byId("open-help").addEventListener("click", ACTIONS["?"]);
  for (const [keys, meaning] of [...more, ...HELP]) {
    const caps = keys.split(" ").map((key) => element("kbd", "", key));
    byId("keys").append(element("dt", "", ...caps), element("dd", "", meaning));
  }
}
