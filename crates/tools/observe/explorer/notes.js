// The checks, copies and loops that the source implies, and what the passes made of them.

import { model } from "#explorer/data.js";
import { functionAround, lineIndex } from "#explorer/sources.js";

/** @import { Span } from "#explorer/data.js" */
/**
 * `removedBy` is a step, 0 if it remains, or -1. `removedFrom` is the function that lost it. `reason` says why a loop is scalar.
 * @typedef {Span & { kind: string, removedBy: number, removedFrom?: number, reason?: string }} Note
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

/** Those of the first build. @type {Note[]} */
export let notes = [];

/** The notes that start on each line, by its position in `lines`. @type {Map<number, Note[]>} */
export let notesByLine = new Map();

export function readNotes() {
  notes = model.builds[0].notes;
  notesByLine = new Map();
  for (const note of notes) {
    const line = lineIndex(note.start);
    if (!notesByLine.get(line)?.push(note)) notesByLine.set(line, [note]);
  }
}

/**
 * If a note was removed from an inlined copy of its function, says so.
 * @param {Note} note
 */
export function inlinedCopy(note) {
  if (note.removedFrom === undefined) return null;
  const [home, host] = [functionAround(note, note.removedFrom), note.removedFrom];
  if (home < 0 || home === host) return null;
  return `in the copy of ${model.functions[home].name} that was inlined into ${model.functions[host].name}`;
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
export function describeNote(note) {
  const { kind, removedBy, reason } = note;
  if (isLoop({ kind }))
    return reason ? `Not vectorized: ${reason}` : "Vectorized: most iterations run several at a time";
  const what = COPIES[kind]?.[1] ?? `the check for ${kind}`;
  if (removedBy === 0) return `Remains: ${what}`;
  if (removedBy < 0) return `Gone with its function: ${what}`;
  const where = inlinedCopy(note);
  return `Removed by ${model.builds[0].steps[removedBy].name}: ${what}${where ? `, ${where}` : ""}`;
}
