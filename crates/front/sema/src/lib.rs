//! Semantic analysis of Cerune: names, types, constants and instances.
//!
//! A round has three steps: [`Unit::declare`], then [`Unit::check`] for any functions that the caller wants early, in
//! any order and on any threads, and then [`Unit::survey`], which checks the rest and gives the errors.
//!
//! Every result (a signature, the fields of a type, the value of a constant, a body) is worked out when first asked
//! for, by whichever thread asks, and published once. Threads that race bring equal results, so nothing waits on a
//! lock. Only constants can depend on themselves, and those of user code are all settled by one thread, in source
//! order, before the bodies are checked in parallel.
//!
//! Each result carries a report: its errors, the declarations it read and the instances it needs. `survey` follows
//! these in a fixed order to gather diagnostics, and `invalidate` to find what an edit has spoiled.

mod bodies;
mod body;
mod checker;
mod constant;
mod files;
mod fold;
mod foreign;
mod foreign_names;
mod generic_body;
mod indirect;
mod inspect;
mod invalidate;
mod members;
mod names;
mod neighbours;
mod outlines;
mod recent;
mod report;
mod settle;
mod signature;
mod survey;
mod template;
mod types;
mod unit;
mod v02_limits;
mod wording;

pub use bodies::NoBody;
pub use body::{FALLIBLE_MAIN_NEEDS, is_fallible_main};
pub use inspect::{Inspection, Mention, MentionKind};
pub use survey::Roots;
pub use unit::{Module, Options, Test, Unit};
