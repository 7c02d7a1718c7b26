// What is selected. Every pane draws from this, and nothing else links them.

import { changesOf } from "#explorer/build.js";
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
 * @typedef {"selection" | "step" | "trace" | "program" | "layout"} Change The last is told only to panes.
 * @typedef {(change: Change, source: object | null) => void} Listener `source` is the pane that made it.
 * @typedef {{ name: string, which: number }} FunctionName `which` counts among the functions of that name.
 */

export function firstSubject() {
  const own = [...model.functions.keys()].filter((number) => model.functions[number].group === "user");
  const main = own.find((number) => model.functions[number].name === "main");
  return main ?? own.find((number) => model.builds[0].sizes?.[number]) ?? own[0] ?? 0;
}

/** @param {string} name */
function namesakes(name) {
  return [...model.functions.keys()].filter((number) => model.functions[number].name === name);
}

/**
 * What a function is known by from one program to the next.
 * @param {number} subject
 * @returns {FunctionName}
 */
export function nameOfFunction(subject) {
  const name = model.functions[subject]?.name ?? "";
  return { name, which: namesakes(name).indexOf(subject) };
}

/**
 * @param {FunctionName} name
 * @returns {number | undefined}
 */
export function findFunction({ name, which }) {
  return namesakes(name)[which];
}

export const state = {
  /** @type {Pointed} */
  pointed: { span: null },
  /** Moving the mouse leaves the selection alone. */
  isHeld: false,
  /** The function that the graph and the passes show. */
  subject: -1,
  /** It was chosen from the list, and stays until a click or a key selects something else. */
  isPinned: false,
  /** For each build, a position in its steps. @type {number[]} */
  steps: [],
};

/** @type {Set<Listener>} */
export const listeners = new Set();

/** @type {Listener} */
export function announce(change, source) {
  for (const listener of listeners) listener(change, source);
}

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
  announce("selection", source);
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

/**
 * @param {number} side
 * @param {number} step
 */
export function showStep(side, step) {
  state.steps[side] = step;
  announce("step", null);
}

/**
 * Goes to the next or the last step that changed the function.
 * @param {number} side
 * @param {1 | -1} direction
 */
export function moveStep(side, direction) {
  const further = changesOf(side, state.subject).filter((step) => direction * (step - state.steps[side]) > 0);
  const step = further.at(direction > 0 ? 0 : -1);
  if (step !== undefined) showStep(side, step);
}
