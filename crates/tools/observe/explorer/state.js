// What is selected. Every pane draws from this, and nothing else links them.

import { isSame, model } from "#explorer/data.js";
import { functionAround, nodeAround } from "#explorer/sources.js";

/** @import { Span } from "#explorer/data.js" */
/**
 * @typedef {object} Pointed
 * @property {Span | null} span The source that it stands for.
 * @property {number} [subject] The function that it lies in.
 * @property {number} [node] The number of its HIR node, or a negative number of `listing.js`.
 * @property {number} [inlined] The offset of the bundled code that it was inlined from.
 * @property {boolean} [isWhole] It is the whole function, which is shown from its top and not lit.
 * @typedef {(change: "selection" | "step", source: object | null) => void} Listener `source` is the pane that made it.
 */

function firstSubject() {
  const own = [...model.functions.keys()].filter((number) => model.functions[number].group === "user");
  const main = own.find((number) => model.functions[number].name === "main");
  return main ?? own.find((number) => model.functions[number].size > 0) ?? own[0] ?? 0;
}

export const state = {
  /** @type {Pointed} */
  pointed: { span: null },
  /** Moving the mouse leaves the selection alone. */
  isHeld: false,
  /** The function that the graph and the passes show. */
  subject: firstSubject(),
  /** It was chosen from the list, and stays until a click or a key selects something else. */
  isPinned: false,
  /** A position in `model.steps`. */
  step: 0,
};

/** @type {Set<Listener>} */
export const listeners = new Set();

/**
 * @param {Pointed} pointed
 * @param {object | null} source
 * @param {boolean} isHeld
 */
export function select(pointed, source, isHeld) {
  const subject = pointed.subject ?? (pointed.span ? functionAround(pointed.span, state.subject) : -1);
  const isPinned = pointed.isWhole === true || (state.isPinned && !isHeld);
  const stays = subject < 0 || (isPinned && !pointed.isWhole);
  Object.assign(state, { pointed, isHeld, isPinned, subject: stays ? state.subject : subject });
  for (const listener of listeners) listener("selection", source);
}

/**
 * The mouse has come over something.
 * @param {Pointed} pointed
 * @param {object} source
 */
export function hover(pointed, source) {
  const old = state.pointed;
  const isNew = !isSame(pointed.span, old.span) || pointed.node !== old.node || pointed.subject !== old.subject;
  if (!state.isHeld && isNew) select(pointed, source, false);
}

/**
 * A click holds the selection, and a second click on it lets go.
 * @param {Pointed} pointed
 * @param {object} source
 */
export function click(pointed, source) {
  select(pointed, source, pointed.span !== null && !(state.isHeld && isSame(pointed.span, state.pointed.span)));
}

export function widen() {
  const { span } = state.pointed;
  const wider = span && nodeAround(span, span.end - span.start + 1);
  if (wider) select({ span: wider }, null, true);
}

/** @param {number} subject */
export function showFunction(subject) {
  select({ span: null, subject, isWhole: true }, null, false);
}

/** @param {number} step */
export function showStep(step) {
  state.step = step;
  for (const listener of listeners) listener("step", null);
}

/**
 * Goes to the next or the last step that changed the function.
 * @param {1 | -1} direction
 */
export function moveStep(direction) {
  const further = (model.functions[state.subject]?.steps ?? []).filter((step) => direction * (step - state.step) > 0);
  const step = further.at(direction > 0 ? 0 : -1);
  if (step !== undefined) showStep(step);
}
