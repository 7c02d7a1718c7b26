//! Shows what the compiler does with a program: `cerune observe`, the records of `cerune build native`, and their release.
//!
//! Invariant: origins are read back from the very texts that the stages print, so the bundle's files, its map of
//! origins and its explorer cannot disagree. `docs/observe.md` describes all three.

mod bundle;
mod folder;
mod format;
mod listing;
mod machine;
mod native_build;
mod notes;
mod observation;
mod origins;
mod page;
mod passes;
mod places;
mod release;
mod routes;
mod syntax;

pub use bundle::bundle;
pub use folder::NewFolder;
pub use listing::{Listing, Origin, Stage};
pub use native_build::NativeBuild;
pub use observation::{Observation, Request};
pub use places::{Files, Place};
pub use release::release;
