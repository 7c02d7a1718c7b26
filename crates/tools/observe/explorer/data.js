// Reads what `src/page` wrote into the page.

import { byId } from "#explorer/dom.js";

/**
 * Offsets count bytes through all the source files, one after another.
 * @typedef {{ start: number, end: number }} Span
 * @typedef {"user" | "library" | "runtime" | "support"} Group
 * @typedef {{ name: string, group: Group, base: number, text: string }} SourceFile
 * @typedef {Span & { name: string, group: Group, size: number, steps: number[] }} Subject A function. `size` is that
 *   of its machine code, and `steps` are those that changed it.
 * @typedef {[start: number, length: number, kind: string, removedBy: number, reason?: string]} StoredNote
 * @typedef {object} Model
 * @property {string} version
 * @property {string} target
 * @property {string[]} reasons Why an instruction may have no node.
 * @property {{ name: string, summary: string }[]} steps Going into SSA form, and then each pass.
 * @property {Subject[]} functions
 * @property {StoredNote[]} notes
 * @property {SourceFile[]} files
 */

/** @type {Model} */
export const model = JSON.parse(byId("model").textContent ?? "");

/** @type {Record<Group, string>} */
export const GROUP_TITLES = {
  user: "Your code",
  library: "Library",
  runtime: "Runtime",
  support: "Data and support code",
};

/** @param {string} name */
export function hasChunk(name) {
  return document.getElementById(`chunk-${name}`) !== null;
}

/**
 * @param {string} name
 * @returns {Promise<unknown>}
 */
export function loadChunk(name) {
  const binary = atob(byId(`chunk-${name}`).textContent ?? "");
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

/**
 * @param {Span} outer
 * @param {Span} inner
 */
export function contains(outer, inner) {
  return inner.start >= outer.start && inner.end <= outer.end;
}

/**
 * @param {Span | null} one
 * @param {Span | null} other
 */
export function isSame(one, other) {
  return one?.start === other?.start && one?.end === other?.end;
}

/**
 * The last position below `count` whose key is at most `value`, or 0. Keys must rise.
 * @param {number} count
 * @param {(position: number) => number} key
 * @param {number} value
 */
export function lastAtMost(count, key, value) {
  let [low, high] = [0, count];
  while (high - low > 1) {
    const middle = (low + high) >>> 1;
    if (key(middle) <= value) low = middle;
    else high = middle;
  }
  return low;
}
