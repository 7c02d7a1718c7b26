//! One function of the portable IR.
//!
//! Invariants, which the verifier checks:
//! - `insts` is a run of blocks, each a `Label` up to a terminator. The first is the entry, and nothing jumps to it.
//! - Every block can be reached, and control flow is reducible.
//! - A jump goes backward only to the head of a loop, and the blocks of a loop lie together after their head.
//!   Among them may lie ways out that only the loop leads to, such as the block that ends in a `break`.
//! - A variable is assigned on every path to each of its uses.

use std::sync::Arc;

use cerune_base::{FuncId, List, Lists, Symbol, Table};

use crate::vector::Kernel;
use crate::{BlockId, ConstId, Inlined, Inst, Operand, OperandKind, Origin, SlotId, Ty, Var};

#[derive(Clone, Debug)]
pub struct Function {
    pub id: FuncId,
    /// Runtime, `std:` or glue: it has no stop sites of its own.
    pub is_bundled: bool,
    pub is_ssa: bool,
    /// It returns a new buffer that nothing else holds, whose length is its last parameter.
    pub is_allocator: bool,
    /// Its last parameter is room for its result, whose old bytes it never reads.
    pub fills_room: bool,
    /// Parameter `n` arrives in `Var(n)`.
    pub params: Vec<ParamKind>,
    pub result: Option<Ty>,
    /// If the frame would pass the stack limit, the function stops at once with `stack-overflow` at this origin.
    pub stack_check: Option<Origin>,
    pub insts: Vec<Inst>,
    /// One for each instruction.
    pub origins: Vec<Origin>,
    pub vars: Table<Var, Variable>,
    pub slots: Table<SlotId, Slot>,
    /// One more than the greatest `BlockId`. Ids need not be in the order of the blocks, or all be used.
    pub block_count: u32,
    pub constants: Table<ConstId, i64>,
    pub operands: Lists<Operand>,
    pub tables: Lists<BlockId>,
    pub externs: Vec<Extern>,
    /// One more than the greatest origin that is not synthetic.
    pub origin_count: u32,
    pub inlined: Vec<Inlined>,
    /// A hint: the blocks that seldom run, by rising id.
    pub cold: Vec<BlockId>,
    /// Only for a debugger, and only until a pass runs: where each variable of the source lies, by its number in HIR.
    pub bindings: Vec<Binding>,
    pub remarks: Vec<Remark>,
}

#[derive(Clone, Copy, Debug)]
pub struct Binding {
    /// A variable or a slot; `NONE` if nothing uses it.
    pub place: Operand,
    /// The variable holds the value's address.
    pub is_indirect: bool,
}

/// What the callee may assume of a parameter for as long as the call lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    /// Nothing: a number, an owned buffer, or the runtime's raw pointer.
    Plain,
    /// A borrowed buffer. Its length and elements do not change, nor do those of any buffer that it holds.
    Borrowed,
    /// Points to a borrowed aggregate of `size` bytes, which does not change, nor does any buffer that it holds.
    ReadOnly { size: u32 },
    /// Points to `size` bytes that nothing else reaches: an `inout` argument, an owned aggregate, or room for the result.
    Exclusive { size: u32 },
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub ty: Ty,
    /// The source's name for it; several may share one.
    pub name: Option<Symbol>,
}

#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// A slot is aligned to eight bytes, which is all that any type needs.
    pub size: u32,
    pub name: Option<Symbol>,
}

/// What the vectorizer made of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Remark {
    pub origin: Origin,
    pub why_scalar: Option<&'static str>,
}

/// A function from outside: C, the operating system, or the back end's own code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Extern {
    pub name: Symbol,
    /// Those of one call. Variadic ones have had C's promotions, so none is an `f32` or narrower than 32 bits.
    pub params: Vec<Ty>,
    /// Of a variadic function: how many of `params` come before its `...`. Some targets pass the rest in another way.
    pub fixed: Option<u32>,
    pub result: Option<Ty>,
    /// What the back end is to make it of. It is then called as our own functions are.
    pub kernel: Option<Arc<Kernel>>,
}

impl Extern {
    /// The parameters that C's prototype names.
    pub fn fixed_params(&self) -> &[Ty] {
        &self.params[..self.fixed.map_or(self.params.len(), |fixed| fixed as usize)]
    }

    /// The type in which C passes a variadic argument of type `ty`.
    pub fn promoted(ty: Ty) -> Ty {
        match ty {
            Ty::F32 => Ty::F64,
            _ if ty.size() < 4 => Ty::I32,
            _ => ty,
        }
    }
}

impl Function {
    pub fn new(id: FuncId) -> Self {
        Self {
            id,
            is_bundled: false,
            is_ssa: false,
            is_allocator: false,
            fills_room: false,
            params: Vec::new(),
            result: None,
            stack_check: None,
            insts: Vec::new(),
            origins: Vec::new(),
            vars: Table::default(),
            slots: Table::default(),
            block_count: 0,
            constants: Table::default(),
            operands: Lists::default(),
            tables: Lists::default(),
            externs: Vec::new(),
            origin_count: 0,
            inlined: Vec::new(),
            cold: Vec::new(),
            bindings: Vec::new(),
            remarks: Vec::new(),
        }
    }

    /// Empties a worker's scratch function for its next job, keeping the storage.
    pub fn reset(&mut self, id: FuncId) {
        (self.id, self.is_bundled, self.is_ssa, self.result, self.stack_check) = (id, false, false, None, None);
        (self.is_allocator, self.fills_room, self.block_count, self.origin_count) = (false, false, 0, 0);
        self.params.clear();
        self.insts.clear();
        self.origins.clear();
        self.vars.clear();
        self.slots.clear();
        self.constants.clear();
        self.operands.clear();
        self.tables.clear();
        self.externs.clear();
        self.inlined.clear();
        self.cold.clear();
        self.bindings.clear();
        self.remarks.clear();
    }

    #[inline]
    pub fn push(&mut self, inst: Inst, origin: Origin) {
        self.insts.push(inst);
        self.origins.push(origin);
    }

    #[inline]
    pub fn new_var(&mut self, ty: Ty) -> Var {
        self.vars.push(Variable { ty, name: None })
    }

    #[inline]
    pub fn new_block(&mut self) -> BlockId {
        self.block_count += 1;
        BlockId(self.block_count - 1)
    }

    #[inline]
    pub fn constant(&mut self, bits: i64) -> Operand {
        Operand::small(bits).unwrap_or_else(|| self.constants.push(bits).into())
    }

    /// The row of `callee` in `externs`, which is added if it is new.
    pub fn intern_extern(&mut self, callee: &Extern) -> u32 {
        let row = self.externs.iter().position(|known| known == callee).unwrap_or_else(|| {
            self.externs.push(callee.clone());
            self.externs.len() - 1
        });
        row as u32
    }

    /// Whether `inst` calls a routine that only reads raw memory.
    #[inline]
    pub fn is_search(&self, inst: Inst) -> bool {
        let Inst::CallExtern { callee, .. } = inst else { return false };
        [crate::abi::MARK_BYTES, crate::abi::FIND_BYTE].contains(&self.externs[callee as usize].name.as_str())
    }

    /// The bits of an operand that is a number.
    #[inline]
    pub fn constant_bits(&self, operand: Operand) -> Option<i64> {
        match operand.kind() {
            OperandKind::Small(bits) => Some(bits.into()),
            OperandKind::Large(id) => Some(self.constants[id]),
            _ => None,
        }
    }

    /// Visits every operand of `inst`; some may be `NONE`.
    #[inline(always)]
    pub fn each_operand(&self, mut inst: Inst, mut visit: impl FnMut(Operand)) {
        inst.each_inline_operand(|operand| visit(*operand));
        self.operands[inst.operand_list()].iter().copied().for_each(visit);
    }

    /// The predecessors and values of an [`Inst::Phi`].
    #[inline]
    pub fn phi_inputs(&self, incoming: List) -> impl Iterator<Item = (BlockId, Operand)> + Clone {
        self.operands[incoming].as_chunks().0.iter().map(|&[from, value]| (from.as_block(), value))
    }

    /// Visits the blocks that `inst` may go to, with repeats.
    #[inline]
    pub fn each_successor(&self, inst: Inst, mut visit: impl FnMut(BlockId)) {
        match inst {
            Inst::Jump(target) => visit(target),
            Inst::Branch { then, otherwise, .. } => [then, otherwise].into_iter().for_each(visit),
            Inst::Switch { targets, otherwise, .. } => {
                self.tables[targets].iter().copied().chain([otherwise]).for_each(visit);
            }
            _ => {}
        }
    }
}
