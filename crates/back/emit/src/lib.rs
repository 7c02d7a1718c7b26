//! Prints the portable IR as C, LLVM IR, QBE IL and WebAssembly.
//!
//! Invariant: an emitter decides nothing about the language. It knows PIR's instructions and the buffer header, and
//! adds only what its target lacks: start-up code, a stack check, and the calls beneath `rt:os`.
//! Functions are printed in parallel, on the caller's thread pool. No input is in SSA form.

/// Appends formatted text to a `String`, which cannot fail.
macro_rules! put {
    ($text:expr, $($format:tt)*) => {{
        _ = std::fmt::Write::write_fmt(&mut $text, format_args!($($format)*));
    }};
}

mod c;
mod context;
mod data;
mod expand;
mod fold;
mod llvm;
mod qbe;
mod stack;
mod structure;
mod wasm;

use cerune_base::{NodeRef, Span};

pub use c::c;
pub use llvm::llvm;
pub use qbe::qbe;
pub use wasm::{wasm, wat};

/// Gives the number of a node's file, and its span there.
pub type Locate<'a> = &'a (dyn Fn(NodeRef) -> (u32, Span) + Sync);

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// With this, a `cerune-origin:` comment stands wherever the origin changes.
    pub origins: Option<Locate<'a>>,
    /// The bytes of stack that the program asks for, in place of its target's default.
    pub stack_size: Option<u64>,
    /// A WebAssembly module that imports nothing exports only its functions.
    pub hides_memory: bool,
}
