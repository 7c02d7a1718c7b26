// The source, with the checks and copies that remain and those that a pass removed.

import { model } from "#explorer/data.js";
import { around, element } from "#explorer/dom.js";
import { highlight, LANGUAGES } from "#explorer/highlight.js";
import { chips, followNote, legend, MOST_CHIPS } from "#explorer/marks.js";
import { noteClass, notesByLine } from "#explorer/notes.js";
import { RowList } from "#explorer/pane.js";
import { columnUnder, gutter } from "#explorer/rows.js";
import { codeOf, columnOf, lineIndex, lines, neighbourNode, spanAt } from "#explorer/sources.js";
import { select, state } from "#explorer/state.js";

/** @import { Span } from "#explorer/data.js" */
/** @import { Fold, Pane } from "#explorer/pane.js" */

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

/** @implements {Pane} */
export class SourcePane {
  summary = element("span", "summary");
  /** The lines that the folds are for. @type {typeof lines} */
  lines = [];

  constructor() {
    this.list = new RowList(this);
    this.body = this.list.scroller.element;
    this.list.scroller.on("mousedown", (position, event) => {
      const note = noteUnder(this.list.shown[position], event);
      if (note && note.removedBy > 0) followNote(note);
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
    if (own.length) drawn.append(chips(own, line.text));
    if (line.number === 1 && line.file > 0) drawn.append(element("span", "margin", model.files[line.file].name));
    return drawn;
  }

  /**
   * Beside the text, the mouse stands for the whole line, as the keyboard does.
   * @param {number} row
   * @param {MouseEvent} [event]
   */
  pointed(row, event) {
    const note = event && noteUnder(row, event);
    if (note) return { span: { start: note.start, end: note.end } };
    const column = event && columnUnder(event);
    const span = column === undefined ? codeOf(lines[row]) : spanAt(lines[row], column);
    return span && { span };
  }

  /** @type {Pane["update"]} */
  update(change, source) {
    if (change === "step" || change === "trace") return;
    if (this.lines !== lines) {
      this.lines = lines;
      this.summary.replaceChildren(...legend());
      this.list.renewFolds(foldsByFile());
    }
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
