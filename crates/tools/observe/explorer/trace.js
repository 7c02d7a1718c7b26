// The events of a run, and the one that is shown. `docs/tracing.md` has their format.

import { model } from "#explorer/data.js";
import { lineIndex, lines } from "#explorer/sources.js";
import { announce, findFunction, select } from "#explorer/state.js";

/** @import { Span } from "#explorer/data.js" */
/**
 * @typedef {object} TraceEvent
 * @property {string} event
 * @property {number | null} [node]
 * @property {number | null} [file]
 * @property {number | null} [start]
 * @property {number | null} [end]
 * @property {string} [function]
 * @property {boolean} [taken]
 * @property {string} [code]
 * @property {string} [status]
 * @typedef {TraceEvent & { depth: number, caller: number }} Step `caller` is the position of the call that it lies
 *   within, or -1. A return is as deep as its call.
 */

export const trace = {
  /** @type {Step[]} */
  steps: [],
  position: 0,
};

/** @param {TraceEvent[]} events */
export function setTrace(events) {
  /** @type {number[]} */
  const calls = [];
  trace.position = 0;
  trace.steps = events.map((event, position) => {
    if (event.event === "end") calls.length = 0;
    const caller = (event.event === "return" ? calls.pop() : calls.at(-1)) ?? -1;
    const step = { ...event, depth: calls.length, caller };
    if (event.event === "call") calls.push(position);
    return step;
  });
  announce("trace", null);
}

/**
 * An event with no node has the whole declaration, of which we take the line where control is.
 * @param {Step} step
 * @returns {Span | null}
 */
export function spanOfStep({ event, node, file, start, end }) {
  const base = model.files.find(({ id }) => id === file)?.base;
  if (base === undefined || typeof start !== "number" || typeof end !== "number") return null;
  const span = { start: base + start, end: base + end };
  if (typeof node === "number") return span;
  const line = lines[lineIndex(event === "call" ? span.start : Math.max(span.start, span.end - 1))];
  return { start: Math.max(line.start, span.start), end: Math.min(line.end, span.end) };
}

/**
 * @param {number} position
 * @returns {import("#explorer/state.js").Pointed}
 */
export function pointedAt(position) {
  const step = trace.steps[position];
  const span = spanOfStep(step);
  // The name tells the instances of a generic function apart.
  const name = trace.steps[step.caller]?.function ?? "";
  const subject = findFunction({ name, which: 0 });
  const { start = 0, end = -1 } = model.functions[subject ?? -1] ?? {};
  return {
    span,
    subject: span && start <= span.start && span.end <= end ? subject : undefined,
  };
}

/**
 * @param {number} position
 * @param {object | null} source
 */
export function showEvent(position, source) {
  if (!trace.steps.length) return;
  trace.position = Math.max(0, Math.min(trace.steps.length - 1, position));
  select(pointedAt(trace.position), source, true);
}

/**
 * The nearest position in that direction which is at most so deep in calls.
 * @param {1 | -1} direction
 * @param {number} depth
 */
export function nextAtDepth(direction, depth) {
  let position = trace.position + direction;
  while (trace.steps[position]?.depth > Math.max(0, depth)) position += direction;
  return position;
}

/** The positions of the calls that are under way, outermost first. */
export function activeCalls() {
  const calls = [];
  const step = trace.steps[trace.position];
  for (let at = step?.caller ?? -1; at >= 0; at = trace.steps[at].caller) calls.push(at);
  return calls.reverse();
}
