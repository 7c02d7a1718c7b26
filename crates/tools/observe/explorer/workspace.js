// Opens and closes panes, and keeps them and the address in step.

import { readAddress, writeAddress } from "#explorer/address.js";
import { model } from "#explorer/data.js";
import { divider } from "#explorer/divider.js";
import { button, byId, element } from "#explorer/dom.js";
import { STAGES } from "#explorer/stages.js";
import { announce, listeners, select, state } from "#explorer/state.js";
import { showEvent, trace } from "#explorer/trace.js";

/** @import { Pane } from "#explorer/pane.js" */
/** @import { Stage } from "#explorer/stages.js" */
/** @typedef {{ stage: Stage, side: number, frame: HTMLElement, pane: Pane | null }} Slot */

export const SIDE_NAMES = ["A", "B"];

/** The ids of the stages that the user has opened. One that the program lacks for now comes back with it. */
const chosen = new Set();

/** Each is given the address when it changes. @type {Set<(address: string) => void>} */
export const viewListeners = new Set();

/** @type {Slot[]} */
const slots = STAGES.flatMap((stage) =>
  (stage.differs ? [0, 1] : [0]).map((side) => {
    const frame = element("section", `pane ${stage.phase}`);
    const [id, ariaLabel] = side ? [`pane-${stage.id}-b`, `${stage.title} B`] : [`pane-${stage.id}`, stage.title];
    Object.assign(frame, { id, tabIndex: 0, ariaLabel });
    frame.dataset.pane = stage.id;
    return { stage, side, frame, pane: null };
  }),
);

const toggles = STAGES.map((stage) => {
  const toggle = button(stage.title, "", () => setOpen(stage.id, !chosen.has(stage.id)), stage.phase);
  toggle.dataset.stage = stage.id;
  return { stage, toggle };
});

const openSlots = () => slots.filter(({ frame }) => frame.isConnected);
const chosenStages = () => STAGES.filter(({ id }) => chosen.has(id));

function noteView() {
  const address = writeAddress(chosenStages().map(({ id }) => id));
  for (const listener of viewListeners) listener(address);
}

/**
 * The listings that the panes of an address draw from.
 * @param {string} address
 */
export function listingsFor(address) {
  const { panes } = readAddress(address);
  return [...new Set(STAGES.filter(({ id }) => panes.includes(id)).flatMap(({ listings }) => listings))];
}

/** @param {Slot} slot */
function furnish(slot) {
  const { stage, side, frame } = slot;
  const pane = stage.open(side);
  const title = element("h2", "", stage.title);
  title.title = stage.about;
  const tag = stage.differs ? [element("span", `side side${side}`, SIDE_NAMES[side])] : [];
  const close = button("×", "Close (x)", () => setOpen(stage.id, false), "close");
  close.ariaLabel = `Close ${stage.title}`;
  frame.append(element("header", "", ...tag, title, pane.summary, close), pane.body, divider(frame));
  slot.pane = pane;
}

/** Makes the page show what is chosen and present. Says whether that changed anything. */
function arrange() {
  for (const { stage, toggle } of toggles) {
    toggle.disabled = !model.builds.some((_, side) => stage.isPresent(side));
    toggle.title = toggle.disabled && stage.needs ? `${stage.about}. It needs ${stage.needs}.` : stage.about;
    toggle.ariaPressed = String(chosen.has(stage.id) && !toggle.disabled);
  }
  byId("panes").classList.toggle("compares", model.builds.length > 1);
  const isWanted = (/** @type {Slot} */ { stage, side }) =>
    chosen.has(stage.id) && side < model.builds.length && stage.isPresent(side);
  const changed = slots.filter((slot) => isWanted(slot) !== slot.frame.isConnected);
  for (const slot of changed) {
    if (slot.frame.isConnected) {
      slot.frame.remove();
      continue;
    }
    if (!slot.pane) furnish(slot);
    const next = slots.slice(slots.indexOf(slot) + 1).find((later) => later.frame.isConnected);
    byId("panes").insertBefore(slot.frame, next?.frame ?? null);
  }
  return changed.length > 0;
}

/** The panes have new sizes, so each looks for the selection again. */
function rearrange() {
  return arrange() && Promise.all(openSlots().map(({ pane }) => pane?.update("layout", null)));
}

/**
 * @param {string} id
 * @param {boolean} isOpen
 */
export async function setOpen(id, isOpen) {
  if (isOpen) chosen.add(id);
  else chosen.delete(id);
  const arranged = rearrange();
  if (isOpen) document.getElementById(`pane-${id}`)?.scrollIntoView({ block: "nearest" });
  noteView();
  await arranged;
}

export function openWorkspace() {
  const phases = [...new Set(STAGES.map(({ phase }) => phase))];
  const togglesOf = (/** @type {string} */ phase) =>
    toggles.filter(({ stage }) => stage.phase === phase).map(({ toggle }) => toggle);
  byId("stages").append(...phases.map((phase) => element("div", "phase", ...togglesOf(phase))));
  arrange();
  listeners.add((change, source) => {
    if (change === "program" || change === "trace") rearrange();
    for (const { pane } of openSlots()) pane?.update(change, source);
    // Browsers limit how often the address may change, and the mouse alone would pass that.
    if (change !== "selection" || state.isHeld || !state.pointed.span) noteView();
  });
}

/**
 * @param {string} address
 * @param {string[]} first The panes to put before the usual ones, if the address names none.
 */
export async function followAddress(address, first) {
  const { panes, subject, steps, span, event } = readAddress(address);
  const known = panes.filter((id) => STAGES.some((stage) => stage.id === id));
  const middle = trace.steps.length ? "trace" : model.builds[0]?.steps.length ? "passes" : "mir";
  chosen.clear();
  for (const id of known.length ? known : [...first, middle, "assembly"]) chosen.add(id);
  const moved = steps.flatMap((step, side) => (step === state.steps[side] ? [] : side));
  Object.assign(state, { subject, steps, pointed: { span: null, isWhole: true } });
  await rearrange();
  if (event !== null) showEvent(event, null);
  if (span || event === null) select(span ? { span, subject } : { span, subject, isWhole: true }, null, span !== null);
  state.isPinned = false;
  if (moved.length) announce("step", null);
}

function focusedSlot() {
  return openSlots().find(({ frame }) => frame.contains(document.activeElement));
}

export function focusedSide() {
  return focusedSlot()?.side ?? 0;
}

/** @param {number} number From 0. */
export function focusPane(number) {
  openSlots()[number]?.frame.focus();
}

export function closeFocusedPane() {
  const slot = focusedSlot();
  if (slot) setOpen(slot.stage.id, false).then(() => focusPane(0));
}

/**
 * Hands a key to the pane that has the focus, and says whether it took it.
 * @param {string} key
 */
export function pressInPane(key) {
  return focusedSlot()?.pane?.press(key) ?? false;
}
