//! Unwind data, by which exceptions, debuggers and profilers get from a frame to its caller's.
//!
//! [`dwarf`] is the format of ELF, and takes its rules from the [`crate::Machine`]. [`windows`] is the format of PE.

pub(crate) mod aarch64;
pub mod dwarf;
pub mod windows;
pub(crate) mod x86_64;
