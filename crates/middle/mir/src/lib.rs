//! Cerune's mid-level IR: order and ownership.
//!
//! It spells out blocks, temporaries, and each bounds check, copy, move and drop, on the language's own values.
//! It knows nothing of layout.

mod build;
mod function;
mod inst;
mod print;
mod verify;

pub use build::Builder;
pub use function::*;
pub use inst::*;
pub use print::{HEADER, print_function};
pub use verify::verify;
