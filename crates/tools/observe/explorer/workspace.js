// Opens and closes panes, and keeps them and the address in step.

import { readAddress, writeAddress } from "#explorer/address.js";
import { divider } from "#explorer/divider.js";
import { button, byId, element } from "#explorer/dom.js";
import { STAGES } from "#explorer/stages.js";
import { listeners, select, showStep, state } from "#explorer/state.js";

/** @import { Pane } from "#explorer/pane.js" */
/** @import { Stage } from "#explorer/stages.js" */
/** @typedef {{ stage: Stage, toggle: HTMLElement, frame: HTMLElement, pane: Pane | null }} Slot */

/** @type {Slot[]} */
const slots = STAGES.map((stage) => {
  const hint = stage.isPresent ? stage.about : `${stage.about}. It needs ${stage.needs}.`;
  const toggle = button(stage.title, hint, () => setOpen(slot, !slot.frame.isConnected), stage.phase);
  toggle.disabled = !stage.isPresent;
  toggle.ariaPressed = "false";
  toggle.dataset.stage = stage.id;
  const frame = element("section", `pane ${stage.phase}`);
  Object.assign(frame, { id: `pane-${stage.id}`, tabIndex: 0, ariaLabel: stage.title });
  const slot = { stage, toggle, frame, pane: null };
  return slot;
});

const openSlots = () => slots.filter(({ frame }) => frame.isConnected);
const noteView = () => writeAddress(openSlots().map(({ stage }) => stage.id));

/**
 * @param {Slot} slot
 * @param {boolean} isOpen
 */
async function setOpen(slot, isOpen) {
  const { stage, toggle, frame } = slot;
  toggle.ariaPressed = String(isOpen);
  const next = slots.slice(slots.indexOf(slot) + 1).find((later) => later.frame.isConnected);
  if (isOpen) byId("panes").insertBefore(frame, next?.frame ?? null);
  else frame.remove();
  noteView();
  if (!isOpen) return;

  if (!frame.hasChildNodes()) {
    const title = element("h2", "", stage.title);
    title.title = stage.about;
    frame.append(
      element(
        "header",
        "",
        title,
        button("×", "Close (x)", () => setOpen(slot, false), "close"),
      ),
    );
    slot.pane = await stage.open();
    title.after(slot.pane.summary);
    frame.append(slot.pane.body, divider(frame));
  }
  await slot.pane?.update("selection", null);
}

export async function openWorkspace() {
  const phases = [...new Set(STAGES.map(({ phase }) => phase))];
  const toggles = (/** @type {string} */ phase) =>
    slots.filter(({ stage }) => stage.phase === phase).map(({ toggle }) => toggle);
  byId("stages").append(...phases.map((phase) => element("div", "phase", ...toggles(phase))));
  listeners.add((change, source) => {
    for (const { pane } of openSlots()) pane?.update(change, source);
    // Browsers limit how often the address may change, and the mouse alone would pass that.
    if (change === "step" || state.isHeld || !state.pointed.span) noteView();
  });
  addEventListener("hashchange", followAddress);
  await followAddress();
  openSlots()[0]?.frame.focus();
}

async function followAddress() {
  const { panes, subject, step, span } = readAddress();
  const among = (/** @type {string[]} */ ids) => slots.filter(({ stage }) => stage.isPresent && ids.includes(stage.id));
  const usual = ["source", among(["passes"]).length ? "passes" : "mir", "assembly"];
  const wanted = among(among(panes).length ? panes : usual);
  const isNewStep = step !== state.step;
  Object.assign(state, { subject, pointed: { span: null, isWhole: true } });
  const changed = slots.filter((slot) => wanted.includes(slot) !== slot.frame.isConnected);
  await Promise.all(changed.map((slot) => setOpen(slot, wanted.includes(slot))));
  select(span ? { span, subject } : { span, subject, isWhole: true }, null, span !== null);
  state.isPinned = false;
  if (isNewStep) showStep(step);
}

/** @param {string} id */
export function openPane(id) {
  const slot = slots.find(({ stage, frame }) => stage.id === id && !frame.isConnected);
  if (slot) setOpen(slot, true);
}

function focusedSlot() {
  return openSlots().find(({ frame }) => frame.contains(document.activeElement));
}

/** @param {number} number From 0. */
export function focusPane(number) {
  openSlots()[number]?.frame.focus();
}

export function closeFocusedPane() {
  const slot = focusedSlot();
  if (slot) setOpen(slot, false).then(() => focusPane(0));
}

/**
 * Hands a key to the pane that has the focus, and says whether it took it.
 * @param {string} key
 */
export function pressInPane(key) {
  return focusedSlot()?.pane?.press(key) ?? false;
}
