//! Values, as both executors hold them.
//!
//! Types are static, so a value has no tag: it is a run of bytes that its [`ValueShape`] explains, laid out as in
//! compiled code. Structs, enums and fixed arrays lie inline. A string or dynamic array is one word that points to a
//! counted [`Buffer`].
//!
//! A *slot* of a frame is rounded up to whole words, and a number fills its word. A field or element is *packed* if it
//! has less room than that. A number's own bytes come first in a word, so what only reads a value need not know which
//! of the two it has.
//!
//! No walk over a value recurses through a buffer, so a value nested a million deep needs no deep stack.
//!
//! # Safety
//!
//! Every `unsafe fn` here has the same contract, under which its whole body lies. An address that comes with a shape
//! holds a live value of that shape, or has room for one if it is to be written. One that is moved or dropped is not
//! read again. A [`Buffer`] is used only while something holds it, and its bytes only until it changes.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn)]

const _: () = assert!(cfg!(target_endian = "little"), "a number's own bytes must come first in a word");

mod allocator;
mod compare;
mod constant;
mod environment;
mod format;
mod heap;
mod map;
mod memory;
mod sequence;
mod shape;

pub use compare::{equal, hash, order, sort_order};
pub use constant::{Constants, intern};
pub use environment::{Environments, close};
pub use format::{format, quote, scalar_text};
pub use heap::{Buffer, Heap, retain};
pub use memory::{Address, Block, WORD};
pub use sequence::{copy_elements, repeat_element};
pub use shape::{Kind, ValueShape, ValueShapes, Width};
