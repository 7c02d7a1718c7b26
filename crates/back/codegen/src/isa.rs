//! What a back end tells of its processor: its [`Registers`], each [`Instruction`], how to [`Emit`] one function, and
//! the [`Backend`] that makes whole programs.
//!
//! Invariants that the allocators count on:
//! - An instruction reads all its registers before it writes any.
//! - A copy, and a load or store of the frame, leaves the flags alone.
//! - The frame lies below the frame pointer, and starts with the saved registers, a word for each.

use std::fmt::Debug;

use cerune_base::Target;
use cerune_link::Code;
use cerune_pir::Function;

use crate::optimize::{Graph, Item};
use crate::routines::Purpose;
use crate::text::Naming;
use crate::{Draft, Label, Listing, Machine, Options, Reg, RegSet, Settings};

pub struct Registers {
    /// With the next, all that may hold a variable.
    pub caller_saved: RegSet,
    pub callee_saved: RegSet,
    /// Holds the address of the thread's state, in a program that has threads.
    pub thread_state: Reg,
    /// No instruction asks for these by name, so they are the best for long lives.
    pub unnamed: RegSet,
    pub frame_pointer: Reg,
    pub stack_pointer: Reg,
    /// Without `-O`, those for long-lived variables in the order of choice: general, and then float.
    pub pinned: [&'static [Reg]; 2],
    /// Without `-O`, those that only temporaries get. The selector has the registers that are in neither list.
    pub temporary: [&'static [Reg]; 2],
}

/// What an instruction does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Unused,
    Read,
    Write,
    Modify,
}

impl Role {
    #[inline]
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::Modify)
    }

    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Modify)
    }
}

/// Where an instruction may lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// Or [`Instruction::nothing`].
    Label,
    Jump,
    Branch,
    /// To an entry of a jump table.
    Table,
    Call,
    /// A `Release` or an `Unshare`: it may call, but keeps every register that it does not write.
    Counted,
    /// It stops the program if the flags say so.
    Check,
    /// It stops the program.
    Fail,
    Trap,
    Return,
}

/// A question about the flags.
pub trait Condition: Copy + Debug + Eq {
    const EQUAL: Self;

    fn negated(self) -> Self;
}

pub trait Instruction: Copy + Debug + Send + Sync + 'static {
    type Condition: Condition;

    const REGISTERS: Registers;

    /// A label that names no place.
    fn nothing() -> Self;

    fn label(label: Label) -> Self;

    fn jump(label: Label) -> Self;

    fn jump_if(condition: Self::Condition, label: Label) -> Self;

    /// Returns from a function that has set up no frame.
    fn bare_return() -> Self;

    /// Of a whole register, to one of its class.
    fn copy(to: Reg, from: Reg) -> Self;

    /// Of the word at `offset` from the frame pointer.
    fn load_frame(to: Reg, offset: i32) -> Self;

    fn store_frame(offset: i32, from: Reg) -> Self;

    /// Exchanges two registers of one class, and changes no other that may hold a variable. It may change the flags.
    fn swap(first: Reg, second: Reg) -> [Self; 3];

    fn kind(&self) -> Kind;

    /// The label that it places or jumps to.
    fn target(&self) -> Option<Label>;

    /// Of a [`Kind::Branch`]: when it is taken, and whether that is seldom.
    fn branch(&self) -> (Self::Condition, bool);

    /// Of a [`Kind::Table`]: the table's number in the [`crate::Pool`].
    fn table(&self) -> usize;

    /// Visits the registers that it names, with repeats.
    fn each_register_mut(&mut self, visit: impl FnMut(&mut Reg, Role));

    /// The registers that it reads, and those that it writes, without naming them. A call writes its result too.
    fn implied(&self) -> (RegSet, RegSet);

    /// `(to, from)`, if it copies a whole register.
    fn as_copy(&self) -> Option<(Reg, Reg)>;

    /// The same with the word at `offset` from the frame pointer in the place of `reg`, if there is such an instruction.
    fn with_frame_for(self, reg: Reg, offset: i32) -> Option<Self>;

    /// Whether it stores more than a word of a register. Such a value cannot wait in a word of the frame.
    fn stores_vector(&self) -> bool;

    /// `used`, and any other registers that are saved along with them at no cost.
    #[inline]
    fn saved_with(used: RegSet) -> RegSet {
        used
    }

    /// Appends `item`, whose registers are settled, to the block that starts at `start`. It may merge with what came
    /// before, but if `needs_flags` those must stay as `item` sets them.
    fn append(out: &mut Vec<Item<Self>>, start: usize, item: Item<Self>, needs_flags: bool);

    /// Tidies the end of the block at `start`, which branches on `condition`.
    fn before_branch(out: &mut Vec<Item<Self>>, start: usize, condition: Self::Condition);

    #[inline(always)]
    fn each_register(mut self, mut visit: impl FnMut(Reg, Role)) {
        self.each_register_mut(|reg, role| visit(*reg, role));
    }

    #[inline]
    fn writes_register(&self, wanted: Reg) -> bool {
        let mut found = false;
        self.each_register(|reg, role| found |= reg == wanted && role.writes());
        found
    }

    #[inline]
    fn mentions(&self, wanted: Reg) -> bool {
        let mut found = false;
        self.each_register(|reg, _| found |= reg == wanted);
        found
    }

    #[inline]
    fn may_call(&self) -> bool {
        matches!(self.kind(), Kind::Call | Kind::Counted)
    }
}

/// Writes one function. It takes instructions whose registers are settled, and expands the pseudo-instructions.
pub trait Emit<'a> {
    type Inst: Instruction;
    /// Storage for [`Self::fold`] and [`Self::hoist`].
    type Folder: Default;

    /// Selects all of `function` but its prologue, and hands the machine back.
    fn select<M: Machine<Self::Inst>>(function: &Function, settings: &Settings, machine: M) -> M;

    /// Merges the selector's instructions, while their registers are virtual.
    fn fold(folder: &mut Self::Folder, graph: &mut Graph<Self::Inst>);

    /// Moves instructions out of loops, once those and their frequencies are known.
    fn hoist(_: &mut Self::Folder, _: &mut Graph<Self::Inst>) {}

    fn function(&self) -> &'a Function;

    fn settings(&self) -> &'a Settings;

    fn draft(&mut self) -> &mut Draft<Self::Inst>;

    /// Says, before the first instruction, that the code's speed is worth some time.
    fn take_care(&mut self) {}

    /// Sets up a frame of at least `size` bytes, which start with the `saved` registers.
    fn prologue(&mut self, size: u64, saved: RegSet);

    /// Whether the prologue of such a frame changes a register that may hold a variable, and so has to come first.
    fn prologue_spoils(&self, frame_size: u64) -> bool;

    /// For anything but a [`Kind::Counted`].
    fn emit(&mut self, inst: Self::Inst);

    /// The same, in one copy for all operations.
    fn emit_any(&mut self, inst: Self::Inst);

    /// Expands a [`Kind::Counted`], whose slow side keeps the `live` registers.
    fn counted(&mut self, inst: Self::Inst, live: RegSet);

    /// The same, in the least code.
    fn counted_briefly(&mut self, inst: Self::Inst, live: RegSet);

    /// A hot loop starts here, and ends at `end`.
    fn align_loop(&mut self, _end: Label) {}

    /// Writes the stubs, and completes the code.
    fn finish(self) -> Code;
}

/// One worker's code generator. It keeps its storage between functions.
pub trait Backend: Send {
    type Inst: Instruction;

    fn new(target: Target, options: Options) -> Self;

    /// `function` is not in SSA form.
    fn compile(&mut self, function: &Function) -> Code;

    /// Of the function that was compiled last, if its origins were asked for.
    fn listing(&self) -> &Listing<Self::Inst>;

    /// `None` if this processor needs no such routine.
    fn routine(target: Target, has_threads: bool, purpose: Purpose<'_>) -> Option<(Code, Listing<Self::Inst>)>;

    /// What the linker must know of the processor.
    fn machine() -> cerune_link::Machine;

    /// Appends `inst`, whose encoding is `bytes`, in the syntax of the GNU assembler.
    fn spell(inst: &Self::Inst, bytes: &[u8], naming: &impl Naming, out: &mut String);

    /// The names of the registers that `code` saves.
    fn saved_registers(code: &Code) -> Vec<String>;
}
