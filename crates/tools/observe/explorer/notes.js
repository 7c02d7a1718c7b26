// The checks, copies and loops that the source implies, and what the passes made of them.

import { model } from "#explorer/data.js";
import { lineIndex } from "#explorer/sources.js";

/** @import { Span } from "#explorer/data.js" */
/**
 * `removedBy` is a step, 0 if it remains, or -1. `reason` says why a loop is scalar.
 * @typedef {Span & { kind: string, removedBy: number, reason?: string }} Note
 */

/** @type {Record<string, [label: string, meaning: string]>} */
const COPIES = {
  share: ["share", "a copy that only raises a count"],
  unshare: ["unshare", "a duplication before this write, if the buffer is shared"],
  copy: ["copy", "a copy of the value's bytes"],
};
/** @type {Record<string, string>} */
const CHECK_LABELS = {
  "array-index-out-of-bounds": "bounds",
  "integer-overflow": "overflow",
  "division-overflow": "overflow",
  "division-by-zero": "zero",
  "remainder-by-zero": "zero",
  "invalid-shift-count": "shift",
  "assertion-failed": "assert",
};

/** @type {Note[]} */
export const notes = model.notes.map(([start, length, kind, removedBy, reason]) => ({
  start,
  end: start + length,
  kind,
  removedBy,
  reason,
}));

/** The notes that start on each line, by its position in `lines`. @type {Map<number, Note[]>} */
export const notesByLine = new Map();
for (const note of notes) {
  const line = lineIndex(note.start);
  const others = notesByLine.get(line);
  if (others) others.push(note);
  else notesByLine.set(line, [note]);
}

/** @param {Note} note */
export function isCopy({ kind }) {
  return kind in COPIES;
}

/** @param {Pick<Note, "kind">} note */
export function isLoop({ kind }) {
  return kind === "vector" || kind === "scalar";
}

/** @param {Note} note */
export function noteClass(note) {
  if (isLoop(note)) return `${note.kind}-loop`;
  if (note.removedBy !== 0) return "removed";
  return isCopy(note) ? "kept-copy" : "kept-check";
}

/** @param {Note} note */
export function noteLabel({ kind }) {
  return COPIES[kind]?.[0] ?? CHECK_LABELS[kind] ?? (kind.includes("conversion") ? "conversion" : kind);
}

/** @param {Note} note */
export function describeNote({ kind, removedBy, reason }) {
  if (isLoop({ kind }))
    return reason ? `Not vectorized: ${reason}` : "Vectorized: most iterations run several at a time";
  const what = COPIES[kind]?.[1] ?? `the check for ${kind}`;
  if (removedBy === 0) return `Remains: ${what}`;
  return removedBy < 0 ? `Gone with its function: ${what}` : `Removed by ${model.steps[removedBy].name}: ${what}`;
}
