//! Shows what the compiler does with a program: `cerune observe`, the records of `cerune build native`, and their release.
//!
//! Invariant: origins are read back from the very texts that the stages print, so the bundle's files, its map of
//! origins and its explorer cannot disagree. `docs/observe.md` describes all three.

// A browser has no folders, and so no use for some of what a listing knows.
#![cfg_attr(target_family = "wasm", allow(dead_code))]

mod chunk;
mod flow;
mod format;
mod listing;
mod machine;
mod model;
mod notes;
mod observation;
mod passes;
mod places;
mod routes;
#[cfg(not(target_family = "wasm"))]
mod saved;
mod syntax;
mod trace;

pub use listing::{Listing, Origin, Stage};
pub use model::Model;
pub use observation::{Observation, Request};
pub use places::{Files, Place};
#[cfg(not(target_family = "wasm"))]
pub use saved::{NativeBuild, NewFolder, bundle, release};
pub use trace::{Event, read_trace};

const VERSION: &str = env!("CARGO_PKG_VERSION");
