//! Runs the stages of cerune: loading, scheduling, rebuilding and reporting.
//!
//! The stages do no I/O and start no threads of their own; both happen here.

pub mod behaviour;
mod bindings;
mod bytecode;
mod c_compiler;
mod compilation;
mod crossing;
mod culprit;
mod error;
mod execute;
mod graph;
mod import;
mod libraries;
mod listing;
mod load;
mod native;
mod options;
mod output;
mod portable;
mod product;
mod reach;
pub mod report;
mod reuse;
pub mod route;
mod timing;
mod watch;
mod workers;

pub use c_compiler::{CCompiler, as_operand, read_file, scratch_folder, scratch_folder_in};
pub use cerune_opt as opt;
pub use compilation::Compilation;
pub use culprit::Culprit;
pub use error::{Error, Result};
pub use execute::{Executor, open_root, standard_host};
pub use graph::{Sources, relative_path};
pub use import::{Package, Packages};
pub use load::{decode, read_source};
pub use options::{Keeps, Limits, Options, Passes, Shape};
pub use output::{FileMode, guard, write_file};
pub use product::{Build, Foreign, Product};
pub use timing::Timer;
pub use watch::Watcher;
pub use workers::{address_space_limit, with_workers};
