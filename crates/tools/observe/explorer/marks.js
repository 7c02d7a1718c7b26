// Draws the notes beside the source, and leads from one to the pass that removed it.

import { contains, isSame, model } from "#explorer/data.js";
import { element } from "#explorer/dom.js";
import { describeNote, isCopy, isLoop, noteClass, noteLabel, notes } from "#explorer/notes.js";
import { select, showStep, state } from "#explorer/state.js";
import { setOpen } from "#explorer/workspace.js";

/** @import { Note } from "#explorer/notes.js" */

export const MOST_CHIPS = 24;
const LONG_LINE = 48;

/** @type {Note | undefined} */
let lastFollowed;

/**
 * @param {Note} note
 * @param {number} index Among the notes of its line.
 */
function chip(note, index) {
  const made = element("span", `chip ${noteClass(note)}`, element("b", "", noteLabel(note)));
  if (note.removedBy > 0) made.append(element("span", "by", `by ${model.builds[0].steps[note.removedBy].name}`));
  made.classList.toggle("current", isSame(note, state.pointed.span));
  made.title = describeNote(note);
  made.dataset.note = String(index);
  return made;
}

/**
 * One expression may have several checks of a kind, as a conversion has.
 * @param {Note} note
 * @param {Note | undefined} other
 */
function looksAlike(note, other) {
  return other && isSame(note, other) && note.removedBy === other.removedBy && noteLabel(note) === noteLabel(other);
}

/**
 * Each chip has its note's position in `own` as `data-note`.
 * @param {Note[]} own The notes of one line.
 * @param {string} text That line.
 */
export function chips(own, text) {
  const made = own.slice(0, MOST_CHIPS).flatMap((note, at) => (looksAlike(note, own[at - 1]) ? [] : chip(note, at)));
  return element("span", text.length > LONG_LINE ? "chips terse" : "chips", ...made);
}

export function legend() {
  const costs = notes.filter((note) => !isLoop(note));
  const kept = costs.filter(({ removedBy }) => removedBy === 0);
  const copies = kept.filter(isCopy).length;
  /** @type {[string, number, string][]} */
  const counts = [
    ["kept-check", kept.length - copies, kept.length - copies === 1 ? "check" : "checks"],
    ["kept-copy", copies, copies === 1 ? "copy" : "copies"],
    ["removed", costs.length - kept.length, "removed"],
  ];
  const shown = counts.filter(([, count]) => count);
  return shown.map(([kind, count, noun]) => element("span", `chip ${kind}`, `${count.toLocaleString("en")} ${noun}`));
}

/**
 * Selects the note's source. If a pass removed it, shows that pass's diff of the function where it did.
 * @param {Note} note
 */
export function followNote(note) {
  lastFollowed = note;
  select({ span: { start: note.start, end: note.end }, subject: note.removedFrom }, null, true);
  if (note.removedBy <= 0) return;
  showStep(0, note.removedBy);
  setOpen("passes", true);
}

/** Follows the first removed note within the selection, or the one after that which was followed last. */
export function followNextNote() {
  const [{ span }, removed] = [state.pointed, notes.filter(({ removedBy }) => removedBy > 0)];
  const last = lastFollowed && isSame(lastFollowed, span) ? removed.indexOf(lastFollowed) : -1;
  const nearest = span && removed.find((note) => contains(span, note) || note.start >= span.start);
  const next = (last >= 0 ? removed[last + 1] : nearest) ?? removed[0];
  if (next) followNote(next);
}
