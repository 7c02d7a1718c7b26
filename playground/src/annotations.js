// Makes the editor the explorer's source pane: the cursor selects, the selection is lit, and lines have their marks.
// It also shows where a run stopped.

import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap, WidgetType } from "@codemirror/view";
import { model } from "#explorer/data.js";
import { around, element } from "#explorer/dom.js";
import { chips, followNextNote, followNote } from "#explorer/marks.js";
import { notesByLine } from "#explorer/notes.js";
import { bytesBefore, columnOf, lineIndex, lines, spanAt } from "#explorer/sources.js";
import { select, state } from "#explorer/state.js";
import { fileName, offsetOfByte } from "./documents.js";

/** @import { EditorState, Range } from "@codemirror/state" */
/** @import { DecorationSet } from "@codemirror/view" */
/** @import { Details } from "./protocol.js" */

/** @param {boolean} outlastsEdits */
function layer(outlastsEdits) {
  /** @type {import("@codemirror/state").StateEffectType<DecorationSet>} */
  const effect = StateEffect.define();
  const field = StateField.define({
    create: () => Decoration.none,
    update(shown, { effects, changes }) {
      const kept = outlastsEdits || changes.empty ? shown.map(changes) : Decoration.none;
      return effects.find((other) => other.is(effect))?.value ?? kept;
    },
    provide: (field) => EditorView.decorations.from(field),
  });
  return { field, of: (/** @type {Range<Decoration>[]} */ ranges) => effect.of(Decoration.set(ranges, true)) };
}

const [marks, light, stop] = [layer(true), layer(false), layer(false)];

class Chips extends WidgetType {
  /** @param {number} line A position in `lines`. */
  constructor(line) {
    super();
    this.notes = notesByLine.get(line) ?? [];
    this.text = lines[line].text;
  }

  toDOM() {
    const made = chips(this.notes, this.text);
    made.ariaHidden = "true";
    made.addEventListener("mousedown", (event) => {
      const note = this.notes[Number(around(event, "[data-note]")?.dataset.note)];
      event.preventDefault();
      if (note && model.builds[0].notes.includes(note)) followNote(note);
    });
    return made;
  }
}

class Caption extends WidgetType {
  /** @param {string} text */
  constructor(text) {
    super();
    this.text = text;
  }

  toDOM() {
    return element("div", "stop-caption", this.text);
  }
}

/**
 * The position in `lines` of the file's first line, if the panes show just this text.
 * @param {EditorState} editor
 */
function firstLine(editor) {
  const file = model.files.find(({ name, group }) => group === "user" && name === editor.facet(fileName));
  return file?.text === editor.doc.toString() ? lineIndex(file.base) : null;
}

/**
 * Selects what the cursor is at, or the text that is selected.
 * @param {EditorView} view
 */
export function selectAtCursor(view) {
  const [first, { doc, selection }] = [firstLine(view.state), view.state];
  const [start, end] = [selection.main.from, selection.main.to].map((offset) => {
    const { number, from } = doc.lineAt(offset);
    const line = first === null ? undefined : lines[first + number - 1];
    return line?.number === number ? { line, column: offset - from } : null;
  });
  if (!start) return;
  const bytes = (/** @type {typeof start} */ { line, column }) => line.start + bytesBefore(line.text, column);
  // Just after a word, the cursor stands for that word.
  const isAfterWord = /^\w\W?$/.test(start.line.text.slice(Math.max(0, start.column - 1), start.column + 1));
  const span =
    end && !selection.main.empty
      ? { start: bytes(start), end: bytes(end) }
      : spanAt(start.line, Math.max(0, start.column - Number(isAfterWord)));
  state.isPinned = false;
  select({ span }, view, false);
}

/** @param {EditorView} view */
export function showMarks(view) {
  const [first, { doc }] = [firstLine(view.state), view.state];
  const ranges = [];
  for (let number = 1; first !== null && lines[first + number - 1]?.number === number; number++) {
    if (!notesByLine.has(first + number - 1)) continue;
    ranges.push(Decoration.widget({ widget: new Chips(first + number - 1), side: 1 }).range(doc.line(number).to));
  }
  view.dispatch({ effects: marks.of(ranges) });
}

/**
 * @param {EditorView} view
 * @param {object | null} source The pane that made the selection.
 */
export function showSelection(view, source) {
  const [first, { span, isWhole }] = [firstLine(view.state), state.pointed];
  /** @param {number} offset */
  const place = (offset) => {
    const line = lines[lineIndex(offset)];
    const isHere = first !== null && line.file === lines[first].file;
    return isHere ? view.state.doc.line(line.number).from + columnOf(line, offset) : -1;
  };
  const { start = -1, end = -1 } = span ?? (isWhole ? model.functions[state.subject] : null) ?? {};
  const [from, to] = start < 0 ? [-1, -1] : [place(start), place(end)];
  const isLit = span && from >= 0 && from < to && (source !== view || view.state.selection.main.empty);
  /** @type {StateEffect<unknown>[]} */
  const effects = [
    light.of(isLit ? [Decoration.mark({ class: source === view ? "lit" : "lit strong" }).range(from, to)] : []),
  ];
  if (from >= 0 && source !== view && (state.isHeld || isWhole))
    effects.push(EditorView.scrollIntoView(from, { yMargin: 60 }));
  view.dispatch({ effects });
}

/**
 * @param {EditorView} view
 * @param {Details | null} details Of a stop in this file, or null to take it away.
 */
export function showStop(view, details) {
  if (!details?.location) return view.dispatch({ effects: stop.of([]) });
  const { doc } = view.state;
  const [from, to] = [details.location.start, details.location.end].map((bytes) => offsetOfByte(doc, bytes));
  const widget = new Caption([details.message, details.label].filter(Boolean).join(": "));
  const ranges = [Decoration.widget({ widget, block: true, side: 1 }).range(doc.lineAt(from).to)];
  if (from < to) ranges.push(Decoration.mark({ class: "stopped" }).range(from, to));
  view.dispatch({ effects: [stop.of(ranges), EditorView.scrollIntoView(from, { yMargin: 60 })] });
}

export const annotations = [
  marks.field,
  light.field,
  stop.field,
  keymap.of([
    {
      key: "Alt-p",
      run() {
        followNextNote();
        return true;
      },
    },
  ]),
  EditorView.updateListener.of(
    ({ view, selectionSet, docChanged }) => selectionSet && !docChanged && selectAtCursor(view),
  ),
];
