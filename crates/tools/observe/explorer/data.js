// The program that is shown, as `src/model.rs` describes it.

/**
 * Offsets count bytes through all the source files, one after another.
 * @typedef {{ start: number, end: number }} Span
 * @typedef {"user" | "library" | "runtime" | "support"} Group
 * @typedef {{ id: number, name: string, group: Group, base: number, text: string }} SourceFile
 * @typedef {Span & { name: string, group: Group }} Subject A function.
 * @typedef {object} Build
 * @property {string} target
 * @property {string[]} stages
 * @property {{ name: string, summary: string }[]} steps Going into SSA form, and then each pass.
 * @property {number[] | null} sizes For each function, its bytes of machine code, if that was made.
 * @property {number[][]} changes For each function, the steps that changed it.
 * @property {import("#explorer/notes.js").Note[]} notes
 */
/**
 * @typedef {object} Model
 * @property {string} version
 * @property {string[]} reasons Why an instruction may have no node.
 * @property {Subject[]} functions
 * @property {SourceFile[]} files
 * @property {Build[]} builds
 * @property {number[]} spans The offset and length of each HIR node by its number, and then of each node of syntax.
 */

/** @type {Model} */
export let model = { version: "", reasons: [], functions: [], files: [], builds: [], spans: [] };

/** @param {Model} next */
export function setModel(next) {
  model = next;
}

/** @type {Record<Group, string>} */
export const GROUP_TITLES = {
  user: "Your code",
  library: "Library",
  runtime: "Runtime",
  support: "Data and support code",
};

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
