// Which file an editor state holds, and its positions as the language server and the compiler count them.

import { Facet } from "@codemirror/state";
import { request, uriOf } from "./language.js";

/** @import { Text } from "@codemirror/state" */
/** @import { EditorView } from "@codemirror/view" */
/** @import { Position, Range, TextEdit } from "vscode-languageserver-types" */

/** @type {Facet<string, string>} */
export const fileName = Facet.define({ combine: (names) => names[0] ?? "" });

/**
 * @param {Text} doc
 * @param {number} offset
 * @returns {Position}
 */
export function positionAt(doc, offset) {
  const line = doc.lineAt(offset);
  return { line: line.number - 1, character: offset - line.from };
}

/**
 * @param {Text} doc
 * @param {Range} range
 */
export function offsetsOf(doc, { start, end }) {
  const offsetAt = (/** @type {Position} */ { line, character }) =>
    line < doc.lines ? Math.min(doc.line(line + 1).from + character, doc.line(line + 1).to) : doc.length;
  return { from: offsetAt(start), to: offsetAt(end) };
}

/**
 * @param {Text} doc
 * @param {number} bytes
 */
export function offsetOfByte(doc, bytes) {
  const before = new TextEncoder().encode(doc.toString()).subarray(0, bytes);
  return Math.min(doc.length, new TextDecoder("utf-8", { ignoreBOM: true }).decode(before).length);
}

/**
 * @param {EditorView} view
 * @param {TextEdit[]} edits
 */
export function applyEdits(view, edits) {
  const changes = edits.map(({ range, newText }) => ({ ...offsetsOf(view.state.doc, range), insert: newText }));
  view.dispatch({ changes, userEvent: "input.fix" });
}

/**
 * Asks the language server about the file in `view`. Gives null if that has changed by the time of the answer.
 * @param {EditorView} view
 * @param {string} method
 * @param {object} params
 */
export async function askAbout(view, method, params) {
  const { doc } = view.state;
  const [textDocument, isCurrent] = [{ uri: uriOf(view.state.facet(fileName)) }, () => view.state.doc === doc];
  const answer = await request(`textDocument/${method}`, { textDocument, ...params }, isCurrent);
  return isCurrent() ? answer : null;
}
