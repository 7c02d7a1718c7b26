//! Proves that a function's final instructions do what the selector's virtual-register code does.
//!
//! It knows no processor. A back end describes both versions as a [`Routine`] of plain steps: the *reference*, and
//! the *candidate* that folding, allocation, layout and the emitter made of it. We run the two side by side on
//! symbolic values, and use nothing that those steps worked out.
//!
//! The two must branch on the same conditions, and call, stop and return with the same arguments and memory. The
//! candidate may read only memory that the reference has read. Flags and saved registers are locations like any other,
//! so whatever spoils one shows as a wrong condition or a wrong return. Where both come to the same block we keep only
//! which locations are equal, and iterate until that holds on every way in.
//!
//! It takes on trust the selector, the description, the encoding, and the bytes that an [`Operation::Partial`] leaves.
//!
//! Cost: a block is run again whenever an equality at its start is lost, and each branch copies the live locations.
//! Tests: each back end breaks its own code, as in `crates/back/x64/src/check/tests.rs`.

mod lockstep;
mod routine;
mod state;
mod term;

use std::ops::Range;

pub use lockstep::check;
pub use routine::{Call, Join, Label, Location, Operand, Routine, Step};
pub use term::{Arithmetic, Operation, Relation};

/// How a function uses the stack, which grows down. Offsets count from the stack pointer at its entry.
pub struct Stack {
    pub pointer: Location,
    /// The alignment of the pointer at a call, and its remainder by that at the entry.
    pub alignment: i64,
    pub remainder_at_entry: i64,
    /// The slots and the incoming arguments, which are memory like any other. The rest is words with no alias.
    pub objects: [Range<i64>; 2],
    /// The reference puts outgoing arguments below this.
    pub frame_end: i64,
}

/// Where the candidate first departs from the reference, by the numbers given to [`Routine::start_instruction`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Objection {
    pub reason: Reason,
    pub reference: usize,
    pub candidate: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// One branches, calls or leaves where the other does not.
    ControlFlow,
    Condition,
    /// This input of a call, a stop or a return differs.
    Input(usize),
    StackArgument,
    Memory,
    /// The candidate reads bytes that the reference has not read, and which may not be there.
    Read,
    /// The stack pointer is lost or misaligned, or a word is outside the frame.
    Stack,
}
