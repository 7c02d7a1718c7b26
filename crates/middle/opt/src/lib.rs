//! SSA form and the optimization passes of Cerune's portable IR.
//!
//! Invariant: no pass changes what a program writes, whether and why it stops, or the span that a stop is blamed on.
//! What comes out is ordinary PIR, with its origins and source names. `docs/optimizer.md` describes the passes.

mod analysis;
mod blame;
mod body;
mod context;
mod emitter;
mod guards;
mod passes;
mod pipeline;
mod scoped;
mod ssa;

pub use passes::{Consumer, PASSES, Pass, UnknownPass, help, parse_passes, pass_list, standard};
pub use pipeline::{Options, Timings, Trace, optimize};
