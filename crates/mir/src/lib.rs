//! Cerune's mid-level IR: order and ownership.
//!
//! It spells out blocks, temporaries, and each bounds check, copy, move and drop, on the language's own values.
//! It knows nothing of layout.

mod build;
mod function;
mod inst;

pub use build::Builder;
pub use function::*;
pub use inst::*;
