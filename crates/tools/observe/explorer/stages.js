// The panes that can be opened, in the order of the compiler.

import { hasChunk } from "#explorer/data.js";
import { GraphPane } from "#explorer/graph-pane.js";
import { LANGUAGES } from "#explorer/highlight.js";
import { loadListing } from "#explorer/listing.js";
import { ListingPane } from "#explorer/listing-pane.js";
import { PassesPane } from "#explorer/passes-pane.js";
import { SourcePane } from "#explorer/source-pane.js";

/** @import { Pane } from "#explorer/pane.js" */
/**
 * @typedef {object} Stage
 * @property {string} id
 * @property {string} title
 * @property {string} about
 * @property {"front" | "middle" | "native" | "other"} phase
 * @property {boolean} isPresent
 * @property {string} [needs] The flags without which it is absent.
 * @property {() => Promise<Pane>} open
 */

/**
 * @param {Stage["phase"]} phase
 * @param {string} id
 * @param {string} title
 * @param {keyof typeof LANGUAGES} language
 * @param {string} about
 * @returns {Stage}
 */
function listed(phase, id, title, language, about) {
  const open = async () => new ListingPane(await loadListing(id), LANGUAGES[language]);
  return { phase, id, title, about, isPresent: hasChunk(id), open };
}

/**
 * @param {Stage["phase"]} phase
 * @param {string} id
 * @param {string} title
 * @param {new () => Pane} Kind
 * @param {string} about
 * @returns {Stage}
 */
function special(phase, id, title, Kind, about) {
  return { phase, id, title, about, isPresent: true, open: async () => new Kind() };
}

/** @type {Stage[]} */
export const STAGES = [
  special("front", "source", "Source", SourcePane, "Your program, with the checks and copies that it implies"),
  listed("front", "tokens", "Tokens", "tokens", "The text cut into words, each with its class"),
  listed("front", "ast", "AST", "tree", "The syntax tree, as it was written"),
  listed("front", "uir", "UIR", "nodes", "Untyped IR: each declaration as a flat array, with locals resolved"),
  listed("middle", "hir", "HIR", "nodes", "The typed tree. Every later instruction names one of these nodes"),
  listed("middle", "mir", "MIR", "ir", "Basic blocks, with each check, copy, move and drop spelt out"),
  special("middle", "graph", "Graph", GraphPane, "The control flow of one function"),
  listed("middle", "pir", "PIR", "ir", "Portable IR: machine types and memory, before any pass"),
  {
    ...special("middle", "passes", "Passes", PassesPane, "What each pass does to one function"),
    isPresent: hasChunk("pass-0"),
    needs: "-O or --passes",
  },
  { ...listed("middle", "ssa", "SSA", "ir", "The portable IR with one assignment to each variable"), needs: "--ssa" },
  {
    ...listed("middle", "ssa_lowered_mir", "Final PIR", "ir", "The portable IR after the passes, out of SSA form"),
    needs: "-O or --ssa",
  },
  listed("native", "lir", "LIR", "ir", "x86-64 instructions, with registers and frames chosen"),
  listed("native", "assembly", "Assembly", "assembly", "GNU assembly, with each instruction's bytes before linking"),
  { ...listed("other", "bytecode", "Bytecode", "ir", "What the register VM runs"), needs: "something to run" },
  listed("other", "c", "C", "c", "Portable C11"),
  listed("other", "llvm", "LLVM", "ir", "LLVM IR"),
  listed("other", "qbe", "QBE", "assembly", "QBE's intermediate language"),
  listed("other", "wat", "WAT", "ir", "WebAssembly text, for WASI"),
];
