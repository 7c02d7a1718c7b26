// The panes that can be opened, in the order of the compiler.

import { model } from "#explorer/data.js";
import { GraphPane } from "#explorer/graph-pane.js";
import { LANGUAGES } from "#explorer/highlight.js";
import { ListingPane } from "#explorer/listing-pane.js";
import { PassesPane } from "#explorer/passes-pane.js";
import { SourcePane } from "#explorer/source-pane.js";
import { trace } from "#explorer/trace.js";
import { TracePane } from "#explorer/trace-pane.js";

/** @import { Pane } from "#explorer/pane.js" */
/**
 * @typedef {object} Stage
 * @property {string} id
 * @property {string} title
 * @property {string} about
 * @property {"front" | "middle" | "native" | "other"} phase
 * @property {boolean} differs From one build to another, so that each has a pane of its own.
 * @property {string[]} listings Those that it draws from.
 * @property {(side: number) => boolean} isPresent
 * @property {string} [needs] What it is absent without.
 * @property {(side: number) => Pane} open
 */

const SAME_IN_EVERY_BUILD = ["source", "trace", "tokens", "ast", "uir", "hir", "mir"];

/**
 * @param {Stage["phase"]} phase
 * @param {string} id
 * @param {string} title
 * @param {new (side: number) => Pane} Kind
 * @param {string} about
 * @returns {Stage}
 */
function special(phase, id, title, Kind, about) {
  const differs = !SAME_IN_EVERY_BUILD.includes(id);
  return { phase, id, title, about, differs, listings: [], isPresent: () => true, open: (side) => new Kind(side) };
}

/**
 * @param {Stage["phase"]} phase
 * @param {string} id
 * @param {string} title
 * @param {keyof typeof LANGUAGES} language
 * @param {string} about
 * @returns {Stage}
 */
function listed(phase, id, title, language, about) {
  const differs = !SAME_IN_EVERY_BUILD.includes(id);
  const isPresent = (/** @type {number} */ side) => model.builds[side].stages.includes(id);
  const open = (/** @type {number} */ side) => new ListingPane(side, id, LANGUAGES[language]);
  return { phase, id, title, about, differs, listings: [id], isPresent, open };
}

/** @type {Stage[]} */
export const STAGES = [
  special("front", "source", "Source", SourcePane, "Your program, with the checks and copies that it implies"),
  {
    ...special("front", "trace", "Trace", TracePane, "The calls and branches of a run, to step through"),
    isPresent: () => trace.steps.length > 0,
    needs: "the trace of a run",
  },
  listed("front", "tokens", "Tokens", "tokens", "The text cut into words, each with its class"),
  listed("front", "ast", "AST", "tree", "The syntax tree, as it was written"),
  listed("front", "uir", "UIR", "nodes", "Untyped IR: each declaration as a flat array, with locals resolved"),
  listed("middle", "hir", "HIR", "nodes", "The typed tree. Every later instruction names one of these nodes"),
  listed("middle", "mir", "MIR", "ir", "Basic blocks, with each check, copy, move and drop spelt out"),
  { ...special("middle", "graph", "Graph", GraphPane, "The control flow of one function"), listings: ["mir", "pir"] },
  listed("middle", "pir", "PIR", "ir", "Portable IR: machine types and memory, before any pass"),
  {
    ...special("middle", "passes", "Passes", PassesPane, "What each pass does to one function"),
    listings: ["pir"],
    isPresent: (side) => model.builds[side].steps.length > 0,
    needs: "-O or --passes",
  },
  {
    ...listed("middle", "ssa", "SSA", "ir", "The portable IR with one assignment to each variable"),
    needs: "--ssa, or in the playground, passes",
  },
  {
    ...listed("middle", "ssa_lowered_mir", "Final PIR", "ir", "The portable IR after the passes, out of SSA form"),
    needs: "-O or --ssa",
  },
  listed("native", "lir", "LIR", "ir", "Machine instructions, with registers and frames chosen"),
  listed("native", "assembly", "Assembly", "assembly", "GNU assembly, with each instruction's bytes before linking"),
  { ...listed("other", "bytecode", "Bytecode", "ir", "What the register VM runs"), needs: "something to run" },
  listed("other", "c", "C", "c", "Portable C11"),
  listed("other", "llvm", "LLVM", "ir", "LLVM IR"),
  listed("other", "qbe", "QBE", "assembly", "QBE's intermediate language"),
  listed("other", "wat", "WAT", "ir", "WebAssembly text, for WASI"),
];
