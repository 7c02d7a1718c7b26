//! All of native code generation that knows no processor: liveness, both allocators, layout, frames, the text forms
//! and the driver of the checker.
//!
//! A back end describes its processor by the traits in [`isa`], and everything here is instantiated for it, so no call
//! is indirect. `docs/native.md` has the design.

pub mod check;
pub mod direct;
mod draft;
mod frame;
pub mod isa;
mod machine;
mod moves;
pub mod optimize;
pub mod patterns;
mod pool;
mod reciprocal;
mod reg;
pub mod routines;
pub mod runs;
pub mod stubs;
pub mod text;
pub mod vector;

use cerune_base::{Cpu, Target};
use cerune_link::{Code, OriginChange};
use cerune_pir::{Function, Inst, UnaryOp};

pub use draft::{Draft, Label, Line, Listing};
pub use machine::{Machine, Value};
pub use moves::{Move, parallel_move};
pub use pool::Pool;
pub use reciprocal::Reciprocal;
pub use reg::{Reg, RegSet};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Allocates registers with care, for `-O`.
    pub optimize: bool,
    /// Fills [`Code::origins`].
    pub origins: bool,
    /// As `origins`. Without `optimize` it also keeps the source's variables in the frame, and fills [`Code::homes`].
    pub debug: bool,
    /// C can call the program, and so its code may run on a stack that is not ours, with another limit and a small guard.
    pub has_exports: bool,
    /// Counts heed [`cerune_pir::abi::state::IS_SHARING`].
    pub has_threads: bool,
    /// Each thread has its own block of state, whose address is in a register.
    pub has_states: bool,
    pub cpu: Cpu,
}

impl Options {
    /// Whether the code of `op` chooses by the processor. The allocator counts zeros, and asking would slow every start.
    pub fn asks_processor(self, function: &Function, op: UnaryOp) -> bool {
        let counts_zeros = matches!(op, UnaryOp::LeadingZeros | UnaryOp::TrailingZeros) && !function.is_bundled;
        self.optimize && self.cpu == Cpu::Any && (op == UnaryOp::CountOnes || counts_zeros)
    }
}

/// A function's code, and in debug builds what it is to be checked against.
pub type Generated<I> = (Code, Option<check::Reference<I>>);

/// What stays the same from one function to the next.
pub struct Settings {
    pub target: Target,
    pub options: Options,
    pub names: routines::Names,
}

impl Settings {
    pub fn new(target: Target, options: Options) -> Self {
        Self { target, options, names: routines::Names::default() }
    }

    /// The registers that no value may have.
    pub fn reserved<I: isa::Instruction>(&self) -> RegSet {
        if self.options.has_states { RegSet::EMPTY.with(I::REGISTERS.thread_state) } else { RegSet::EMPTY }
    }
}

/// Adds to the `code` of `function` what its instructions do not say.
#[inline]
pub fn complete<I: isa::Instruction>(code: &mut Code, function: &Function, options: Options, listing: &Listing<I>) {
    let cpu = options.cpu;
    code.has_threads = options.has_states;
    let asks = |inst: &Inst| matches!(*inst, Inst::Unary { op, .. } if options.asks_processor(function, op));
    code.asks_processor = options.optimize && function.insts.iter().any(asks);
    code.has_externs = !function.externs.is_empty();
    code.kernels =
        function.externs.iter().filter(|callee| callee.kernel.is_some()).map(|callee| (callee.clone(), cpu)).collect();
    code.params = function.vars.rows[..function.params.len()].iter().map(|param| param.ty).collect();
    let change = |&Line { offset, origin, .. }: &Line<I>| OriginChange {
        offset,
        origin: function.node(origin),
        site: function.site(origin),
    };
    code.origins = listing.origin_changes().map(change).collect();
}
