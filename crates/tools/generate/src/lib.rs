//! Random Cerune programs, to hold every route to the behaviour of the HIR executor. See `docs/testing.md`.

mod batch;
mod bulk;
mod campaign;
mod draft;
mod lookups;
mod mutate;
mod program;

pub use batch::{Batch, serve};
pub use campaign::{Campaign, Failure, Passes, Tally, Toolchain, Way};
pub use draft::Draft;
pub use mutate::Corpus;
pub use program::generate;
