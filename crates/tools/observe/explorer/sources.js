// The source files as lines, and the spans of syntax and HIR within them.

import { contains, lastAtMost, model } from "#explorer/data.js";

/** @import { Span } from "#explorer/data.js" */
/** @typedef {Span & { text: string, file: number, number: number }} Line */

const LONGEST_EXCERPT = 60;

/** @param {number} code */
function utf8Length(code) {
  // Each half of a surrogate pair stands for two of its four bytes.
  if (code >= 0xd800 && code < 0xe000) return 2;
  return code < 0x80 ? 1 : code < 0x800 ? 2 : 3;
}

/**
 * The bytes that the first `column` units of `text` take.
 * @param {string} text
 * @param {number} column
 */
export function bytesBefore(text, column) {
  let bytes = 0;
  for (let at = 0; at < column; at++) bytes += utf8Length(text.charCodeAt(at));
  return bytes;
}

/**
 * The position in the line's text of `offset`, or its nearest end.
 * @param {Line} line
 * @param {number} offset
 */
export function columnOf(line, offset) {
  let column = 0;
  for (let at = line.start; at < offset && column < line.text.length; column++) {
    at += utf8Length(line.text.charCodeAt(column));
  }
  return column;
}

/** Every line of every file, by rising offset. @type {Line[]} */
export let lines = [];
let spans = new Int32Array();

export function readSources() {
  lines = model.files.flatMap(linesOf);
  spans = Int32Array.from(model.spans);
}

/**
 * @param {import("#explorer/data.js").SourceFile} source
 * @param {number} file
 */
function linesOf({ text, base }, file) {
  let next = base;
  return text
    .replace(/\n$/, "")
    .split("\n")
    .map((whole, index) => {
      const [start, end] = [next, next + bytesBefore(whole, whole.length)];
      next = end + 1;
      return /** @type {Line} */ ({ start, end, text: whole.replace(/\r$/, ""), file, number: index + 1 });
    });
}

/**
 * The position in `lines` of the line that holds `offset`.
 * @param {number} offset
 */
export function lineIndex(offset) {
  return lastAtMost(lines.length, (at) => lines[at].start, offset);
}

/**
 * As in `main.ceru:3:9`.
 * @param {number} offset
 */
export function positionOf(offset) {
  const line = lines[lineIndex(offset)];
  return `${model.files[line.file].name}:${line.number}:${[...line.text.slice(0, columnOf(line, offset))].length + 1}`;
}

/** @param {Span} span */
export function excerpt({ start, end }) {
  const line = lines[lineIndex(start)];
  const text = line.text.slice(columnOf(line, start), columnOf(line, end));
  return end > line.end || text.length > LONGEST_EXCERPT ? `${text.slice(0, LONGEST_EXCERPT)} …` : text;
}

/**
 * The code of a line, without the space around it.
 * @param {Line} line
 * @returns {Span | null}
 */
export function codeOf({ start, text }) {
  const [from, to] = [text.search(/\S/), text.trimEnd().length];
  return from < 0 ? null : { start: start + bytesBefore(text, from), end: start + bytesBefore(text, to) };
}

/**
 * The shortest node that starts on the line and holds that column, or else all of the line's code.
 * @param {Line} line
 * @param {number} column
 */
export function spanAt(line, column) {
  const offset = line.start + bytesBefore(line.text, column);
  const node = line.text.slice(0, column + 1).trim() ? nodeAround({ start: offset, end: offset + 1 }) : null;
  return node && node.start >= line.start ? node : codeOf(line);
}

/**
 * @param {number} number
 * @returns {Span}
 */
export function nodeSpan(number) {
  return { start: spans[2 * number], end: spans[2 * number] + spans[2 * number + 1] };
}

/**
 * The shortest node that holds `span`, and is at least `least` bytes long.
 * @param {Span} span
 * @param {number} [least]
 * @returns {Span | null}
 */
export function nodeAround(span, least = 0) {
  let best = -1;
  for (let at = 0; at < spans.length; at += 2) {
    const length = spans[at + 1];
    const fits = spans[at] <= span.start && spans[at] + length >= span.end && length >= least;
    if (fits && (best < 0 || length < spans[best + 1])) best = at;
  }
  return best < 0 ? null : nodeSpan(best / 2);
}

/**
 * The node after or before `span`, where a node comes just before those inside it.
 * @param {Span} span
 * @param {1 | -1} direction
 * @returns {Span | null}
 */
export function neighbourNode(span, direction) {
  /** @type {(one: Span, other: Span) => number} */
  const order = (one, other) => direction * (one.start - other.start || other.end - one.end);
  let best = null;
  for (let number = 0; 2 * number < spans.length; number++) {
    const node = nodeSpan(number);
    if (node.end > node.start && order(node, span) > 0 && (!best || order(node, best) < 0)) best = node;
  }
  return best;
}

/**
 * The number of the function whose declaration holds `span`, or -1. Of a generic's instances, it is `usual` if it can.
 * @param {Span} span
 * @param {number} usual
 */
export function functionAround(span, usual) {
  let [best, shortest] = [-1, Infinity];
  model.functions.forEach((subject, number) => {
    const length = subject.end - subject.start;
    if (contains(subject, span) && (length < shortest || (length === shortest && number === usual))) {
      [best, shortest] = [number, length];
    }
  });
  return best;
}
