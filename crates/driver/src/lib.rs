//! Runs the stages of cerune: loading, scheduling and rebuilding.
//!
//! Neither this crate nor the stages touch the world but through an [`Environment`], and they start no threads.

mod build;
mod bytecode;
mod compilation;
mod crossing;
mod environment;
mod error;
mod execute;
mod exports;
mod graph;
mod import;
mod listing;
mod load;
mod native;
mod options;
mod per_worker;
mod plan;
mod portable;
mod reach;
mod reuse;
mod timing;
mod worklist;

pub use cerune_link::elf::WriteAt;
pub use cerune_opt as opt;
pub use compilation::Compilation;
pub use environment::{Confined, Environment, InMemory, System};
pub use error::{Error, Result};
pub use execute::Executor;
pub use graph::{Sources, relative_path};
pub use import::{Package, Packages};
pub use load::{Input, decode, read_source};
pub use options::{EntryKind, Keeps, Limits, Options, Passes};
pub use timing::Timer;
