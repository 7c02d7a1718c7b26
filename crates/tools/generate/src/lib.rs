//! Random Cerune programs, to hold every route to the behaviour of the HIR executor. See `docs/testing.md`.

mod campaign;
mod draft;
mod program;

pub use campaign::{Campaign, Failure, Passes, Tally, Way};
pub use draft::Draft;
pub use program::generate;
