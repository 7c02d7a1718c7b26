//! Values, as both executors hold them.
//!
//! Types are static, so a value has no tag: it is a run of 8-byte words that its [`ValueShape`] explains. Structs, enums
//! and fixed arrays lie inline. A string or dynamic array is one word that points to a counted [`Buffer`].
//! Only array elements are narrower than a word.
//!
//! No walk over a value recurses through a buffer, so a value nested a million deep needs no deep stack.

mod allocator;
mod compare;
mod constant;
mod format;
mod heap;
mod memory;
mod sequence;
mod shape;

pub use compare::{equal, hash};
pub use constant::{Constants, intern};
pub use format::{format, quote, scalar_text};
pub use heap::{Buffer, Heap, retain};
pub use memory::{Address, Block, WORD};
pub use sequence::{copy_elements, repeat_element};
pub use shape::{Kind, ValueShape, ValueShapes, Width};
