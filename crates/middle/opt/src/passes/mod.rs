//! The table of passes, and the lists that `-O` stands for.
//!
//! Invariant: each pass takes any valid function to a valid one with the same output, stop and blamed span, so passes
//! may run alone and in any order.

mod address;
mod carry;
mod counts;
pub(crate) mod dead;
mod expand;
mod flow;
pub(crate) mod fold;
mod hoist;
pub(crate) mod inline;
mod promote;
mod ranges;
mod rotate;
mod select;
mod split;
mod thread;
mod unroll;
mod vectorize;
mod version;

use std::fmt;

use crate::body::Body;
use crate::context::Context;

/// A pass returns whether it changed anything.
type Run = fn(&mut Body, &Context) -> bool;

pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    /// Callers inline a function as it was before the first late pass, since those make it harder to see through.
    pub(crate) is_late: bool,
    pub(crate) run: Run,
}

const SPECIALIZE: &str = "specialize";

impl Pass {
    /// Whether lowering does its work, before every other pass, wherever in the list it stands.
    pub fn is_on_hir(&self) -> bool {
        self.name == SPECIALIZE
    }
}

/// These two only save time: a pass that is skipped would have left a valid function valid.
impl Pass {
    /// The passes that find next to nothing right after this one has changed `body`. A walk learns only at its end
    /// which of a loop's values never change, so a second walk of a loop has more to go on.
    pub(crate) fn settles(&self, body: &Body) -> &'static [&'static str] {
        match self.name {
            "expand" => &["values", "fold"],
            "dead" => &["dead"],
            _ if !body.cfg.loops().is_empty() => &[],
            "values" => &["values", "fold"],
            "fold" | "thread" => &["fold"],
            _ => &[],
        }
    }

    /// Whether a change by this pass can give the pass `other` new work.
    pub(crate) fn may_help(&self, other: &str) -> bool {
        self.name != "dead" || !matches!(other, "fold" | "values")
    }
}

const fn early(name: &'static str, run: Run, summary: &'static str) -> Pass {
    Pass { name, summary, is_late: false, run }
}

const fn late(name: &'static str, run: Run, summary: &'static str) -> Pass {
    Pass { name, summary, is_late: true, run }
}

pub static PASSES: &[Pass] = &[
    early("ssa", |_, _| false, "only goes into SSA form and out again, as every list of passes does"),
    early(SPECIALIZE, |_, _| false, "copies a function for each closure that it is given, and calls that directly"),
    early("fold", fold::run, "folds constants, copies and algebraic identities"),
    early("flow", flow::run, "merges blocks, and turns branches to stops into checks"),
    early("inline", inline::run, "replaces calls of small or hot functions by their bodies"),
    early("split", split::run, "splits small aggregates into scalars"),
    early("values", fold::run_with_numbering, "reuses values, checks, loads and uniqueness tests, and folds"),
    early("thread", thread::run, "sends jumps straight to the outcome of a test that they decide"),
    early("ranges", ranges::run, "deletes checks and tests that the ranges of their numbers decide"),
    early("counts", counts::run, "cancels a retain against the releases that follow it, on all paths or on some"),
    early("dead", dead::run, "deletes unused values and unread stores"),
    late("unfold", inline::run_recursive, "inlines a small recursive function into itself"),
    late("unroll", unroll::run, "unrolls a small loop that runs a constant number of times"),
    late("promote", promote::run, "keeps a scalar behind `inout` in a variable through a loop"),
    late("hoist", hoist::run, "moves what does not change out of loops"),
    late("version", version::run, "tests bounds and sharing once, before a copy of a loop that has no such tests"),
    late("divide", ranges::run_with_division, "does as `ranges`, and divides by multiplying or in fewer bits"),
    late("vectorize", vectorize::run, "runs several iterations of a loop at once, ahead of the loop itself"),
    late("address", address::run, "folds parts of an index into the base and the offset"),
    late("select", select::run, "turns small branches into conditional moves"),
    late("carry", carry::run, "keeps in a variable what one iteration of a loop stores and the next loads"),
    late("expand", expand::run, "does as `values`, and stores an unshared buffer back only if it was copied"),
    late("rotate", rotate::run, "moves the test of a loop to its bottom"),
];

/// What runs the optimized program, which decides the passes that pay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consumer {
    /// Our own back end.
    Machine,
    /// The VM, for which every instruction costs about the same.
    Interpreter,
    /// Another compiler, which chooses instructions itself.
    Compiler,
    /// The same, where its input has vectors.
    VectorCompiler,
}

const SIMPLIFY: &str = "specialize,fold,inline,fold,split,values,thread,counts,values,ranges,fold,dead";

/// The passes of `-O`.
pub fn standard(consumer: Consumer) -> Vec<&'static Pass> {
    let finish = match consumer {
        Consumer::Machine => {
            "unfold,unroll,split,promote,hoist,values,version,values,divide,select,vectorize,address,select,rotate,hoist,carry,expand,values,dead"
        }
        Consumer::Interpreter => {
            "unfold,unroll,split,promote,hoist,values,version,values,ranges,address,rotate,hoist,values,dead"
        }
        Consumer::Compiler => "unfold,promote,hoist,values,version,values,ranges,fold,dead",
        Consumer::VectorCompiler => "unfold,promote,hoist,values,version,values,ranges,select,vectorize,values,dead",
    };
    parse_passes(&format!("{SIMPLIFY},{finish}")).expect("the standard lists name passes")
}

#[derive(Debug, PartialEq, Eq)]
pub struct UnknownPass(String);

impl fmt::Display for UnknownPass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "there is no pass `{}`; `--passes help` lists them", self.0)
    }
}

impl std::error::Error for UnknownPass {}

/// The passes that `list` names, with commas between.
pub fn parse_passes(list: &str) -> Result<Vec<&'static Pass>, UnknownPass> {
    let find = |name: &str| PASSES.iter().find(|pass| pass.name == name).ok_or_else(|| UnknownPass(name.to_owned()));
    list.split(',').map(str::trim).filter(|_| !list.is_empty()).map(find).collect()
}

/// The inverse of [`parse_passes`].
pub fn pass_list(passes: &[&Pass]) -> String {
    passes.iter().map(|pass| pass.name).collect::<Vec<_>>().join(",")
}

/// The text of `--passes help`.
pub fn help() -> String {
    let rows: String = PASSES.iter().map(|pass| format!("  {:11}{}\n", pass.name, pass.summary)).collect();
    let list = |consumer| pass_list(&standard(consumer));
    format!(
        "Passes:\n{rows}\n-O runs these, in native code:\n  {}\non the VM:\n  {}\nand for other compilers:\n  {}\n",
        list(Consumer::Machine),
        list(Consumer::Interpreter),
        list(Consumer::Compiler),
    )
}

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
