//! Cerune's portable IR, which every back end reads.
//!
//! It settles layout and the runtime: what is left is scalars, stack slots, loads, stores, calls, counted buffers and
//! checks. It knows nothing of strings or enums, and is the same for every target but for the bodies of `rt:os`.

pub mod abi;
mod cfg;
mod function;
mod inst;
mod origin;
mod program;
mod text;
pub mod vector;
mod verify;

pub use cfg::*;
pub use function::*;
pub use inst::*;
pub use origin::*;
pub use program::*;
pub use text::*;
pub use verify::*;
