//! One function's machine code, before it has a place.
//!
//! Invariant: a [`Code`] holds no address, no flat node number and nothing of any other function but its id, so a
//! rebuild can link it again for as long as the function's own portable IR stays the same.

use cerune_base::{FuncId, NodeRef, Symbol};
use cerune_pir::{DataId, Synthetic, Ty};

use crate::Relocation;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    /// Instructions and nothing else.
    pub bytes: Vec<u8>,
    /// Of `bytes`, as a power of two.
    pub alignment_log: u8,
    /// Read-only numbers and jump tables, in whole words of eight bytes. They need no relocation.
    pub constants: Vec<u8>,
    /// By rising offset.
    pub relocations: Vec<Relocation>,
    /// Whether it calls an `extern fn`.
    pub has_externs: bool,
    /// It finds the state of its thread in a register.
    pub has_threads: bool,
    /// It is faster if the processor was asked at the start what it can do.
    pub asks_processor: bool,
    /// The vector loops that it calls, each of which needs a routine.
    pub kernels: Vec<(cerune_pir::Extern, cerune_base::Cpu)>,
    /// Each call that the user's code makes, by rising offset.
    pub calls: Vec<CallSite>,
    pub frame: Frame,
    pub params: Vec<Ty>,
    /// Only on request, by rising offset.
    pub origins: Vec<OriginChange>,
    /// Only on request: where each variable of the source lies, in the order of [`cerune_pir::Function::bindings`].
    pub homes: Vec<Option<Home>>,
}

impl Code {
    /// What a relocation's field holds before the link.
    #[inline]
    pub fn blank(&self, relocation: &Relocation) -> u32 {
        u32::from_le_bytes(*self.bytes[relocation.offset as usize..].first_chunk().expect("a field has four bytes"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Home {
    /// From the frame pointer.
    pub offset: i64,
    /// What lies there is the value's address.
    pub is_indirect: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Referent {
    Function(FuncId),
    Data(DataId),
    /// A [`Routine`] if there is one of this name, and otherwise something from outside.
    Named(Symbol),
    /// This function's own [`Code::constants`].
    Constants,
    /// Not an address: [`cerune_base::Numbering::first_node`].
    FirstNode(FuncId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    /// The offset that the call returns to.
    pub resume: u32,
    pub site: NodeRef,
}

/// The frame pointer points to the caller's frame pointer, which lies under the return address. The saved registers
/// come next below it, by rising number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// Bytes below the frame pointer.
    pub size: u64,
    /// A bit for each saved register, by the machine's own numbering.
    pub saved: u32,
    /// A bit for each vector register that is saved too. They follow by rising number, from the next multiple of 16.
    pub saved_vectors: u16,
    /// The offset of the instruction that saves the caller's frame pointer. Code before it runs without a frame.
    pub setup: u32,
    /// The offset at which the frame is complete; 0 for code that never has one.
    pub ready: u32,
    /// Only with origins or exports: the offset of each return instruction, at which the frame is gone.
    pub returns: Vec<u32>,
}

/// Code that the back end supplies beside the program's functions: start-up, helpers, and the C face of exports.
#[derive(Clone, Debug)]
pub struct Routine {
    pub name: Symbol,
    /// Other object files can see it.
    pub is_global: bool,
    /// Another file's definition takes its place.
    pub is_weak: bool,
    pub code: Code,
}

/// Where the code of another origin starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OriginChange {
    pub offset: u32,
    pub origin: Result<NodeRef, Synthetic>,
    /// The user's node that it is code for: itself, or the call at which bundled code was inlined.
    pub site: Option<NodeRef>,
}
