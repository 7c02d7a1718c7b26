// The source, with the checks and copies that remain and those that a pass removed.

import { isSame, model } from "#explorer/data.js";
import { around, element } from "#explorer/dom.js";
import { highlight, LANGUAGES } from "#explorer/highlight.js";
import { describeNote, isCopy, isLoop, noteClass, noteLabel, notes, notesByLine } from "#explorer/notes.js";
import { RowList } from "#explorer/pane.js";
import { columnUnder, gutter } from "#explorer/rows.js";
import { bytesBefore, columnOf, lineIndex, lines, neighbourNode, nodeAround } from "#explorer/sources.js";
import { select, showStep, state } from "#explorer/state.js";
import { openPane } from "#explorer/workspace.js";

/** @import { Span } from "#explorer/data.js" */
/** @import { Note } from "#explorer/notes.js" */
/** @import { Fold, Pane } from "#explorer/pane.js" */

const MOST_CHIPS = 24;

/** @returns {Fold[]} */
function foldsByFile() {
  const isAlone = model.files.filter(({ group }) => group === "user").length === 1;
  const folds = model.files.map(({ name, group }, file) => {
    const rows = /** @type {number[]} */ ([]);
    return { title: isAlone && file === 0 ? "" : name, rows, isOpen: group === "user" || file === 0, group };
  });
  const runtime = { title: "Runtime", rows: /** @type {number[]} */ ([]), isOpen: false };
  lines.forEach(({ file }, row) => {
    (file > 0 && folds[file].group === "runtime" ? runtime : folds[file]).rows.push(row);
  });
  folds.sort((one, other) => Number(other.isOpen) - Number(one.isOpen));
  return [...folds, runtime].filter(({ rows }) => rows.length);
}

/**
 * @param {Note} note
 * @param {number} index Among the notes of its line.
 */
function chip(note, index) {
  const pass = model.steps[note.removedBy];
  const made = element("span", `chip ${noteClass(note)}`, element("b", "", noteLabel(note)));
  if (note.removedBy > 0) made.append(`by ${pass.name}`);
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

function legend() {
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

/** @implements {Pane} */
export class SourcePane {
  summary = element("span", "summary", ...legend());

  constructor() {
    this.list = new RowList(this);
    this.body = this.list.scroller.element;
    this.list.setFolds(foldsByFile());
    this.list.scroller.on("mousedown", (position, event) => {
      const note = noteUnder(this.list.shown[position], event);
      if (!note || note.removedBy <= 0) return;
      showStep(note.removedBy);
      openPane("passes");
    });
  }

  /** @param {number} row */
  drawRow(row) {
    const [line, own, selected] = [lines[row], notesByLine.get(row) ?? [], state.pointed.span];
    /** @type {(span: Span, className: string) => import("#explorer/highlight.js").Decoration} */
    const decoration = ({ start, end }, className) => {
      return { from: Math.max(columnOf(line, start), line.text.search(/\S/)), to: columnOf(line, end), className };
    };
    const underlined = own.slice(0, MOST_CHIPS).filter((note) => note.removedBy === 0 && note.end <= line.end);
    const decorations = underlined.map((note) => decoration(note, noteClass(note)));
    const isLit = selected !== null && selected.start <= line.end && selected.end > line.start;
    if (isLit)
      decorations.push(
        decoration(selected, selected.end - selected.start > line.end - line.start ? "lit" : "lit strong"),
      );

    const drawn = element("div", "row", gutter(row), highlight(line.text, LANGUAGES.cerune, decorations));
    const chips = own.slice(0, MOST_CHIPS).flatMap((note, at) => (looksAlike(note, own[at - 1]) ? [] : chip(note, at)));
    drawn.append(element("span", "chips", ...chips));
    if (line.number === 1 && line.file > 0) drawn.append(element("span", "margin", model.files[line.file].name));
    return drawn;
  }

  /**
   * Beside the text, the mouse stands for the whole line, as the keyboard does.
   * @param {number} row
   * @param {MouseEvent} [event]
   */
  pointed(row, event) {
    const [{ start, text }, note] = [lines[row], event && noteUnder(row, event)];
    if (note) return { span: { start: note.start, end: note.end } };
    const column = event && columnUnder(event);
    if (column !== undefined && text.slice(0, column + 1).trim()) {
      const offset = start + bytesBefore(text, column);
      const node = nodeAround({ start: offset, end: offset + 1 });
      if (node && node.start >= start) return { span: node };
    }
    const code = text.trimEnd();
    if (!code) return null;
    return {
      span: { start: start + bytesBefore(text, text.search(/\S/)), end: start + bytesBefore(text, code.length) },
    };
  }

  /** @type {Pane["update"]} */
  update(change, source) {
    if (change !== "selection") return;
    const { span, isWhole } = state.pointed;
    const [first, last] = span ? [lineIndex(span.start), lineIndex(span.end)] : [0, -1];
    const rows = Array.from({ length: last - first + 1 }, (_, at) => first + at);
    this.list.light(rows, source === this ? [] : rows);
    const start = model.functions[state.subject]?.start ?? -1;
    if (isWhole && start >= 0 && !this.list.scroller.isInView(this.list.positions[lineIndex(start) + 1] ?? -1)) {
      this.list.showFromTop(lineIndex(start));
    }
  }

  /** @param {string} key */
  press(key) {
    const direction = /** @type {const} */ ({ ArrowRight: 1, l: 1, ArrowLeft: -1, h: -1 })[key];
    if (direction === undefined) return this.list.press(key);
    const { start } = lines[Math.max(0, this.list.shown[this.list.cursor] ?? 0)];
    const next = neighbourNode(state.pointed.span ?? { start, end: Infinity }, direction);
    if (next) select({ span: next }, null, true);
    return true;
  }
}

/**
 * @param {number} row
 * @param {MouseEvent} event
 */
function noteUnder(row, event) {
  return notesByLine.get(row)?.[Number(around(event, "[data-note]")?.dataset.note)];
}
