//! One function of MIR.
//!
//! Invariants, which the verifier checks:
//! - `insts` is a run of blocks, each a `Label` up to a terminator. The first is the entry, and nothing jumps to it.
//! - Every block can be reached. A jump goes backward only to the head of a loop, whose blocks lie together after it.
//! - Ownership is static. At each instruction, each counted local, or field of one, holds a value on all paths or on
//!   none, so there are no drop flags and nothing is cleared. Only a path that is bound to stop leaves values undropped.

use cerune_base::{FuncId, Lists, NodeId, Symbol, Table, named_enum};
use cerune_hir::{Bits, InternPool, TypeId};

use crate::{BlockId, Case, Inst, Local, Operand, OperandKind, Part, PartId, Place, ScalarId, SwitchId};

#[derive(Clone, Debug)]
pub struct Function {
    pub id: FuncId,
    /// The first locals are the parameters.
    pub param_count: u32,
    /// The local in which every result is made, so that it may lie in the caller's memory. `NONE` if the result is
    /// `void` or a scalar.
    pub result: Local,
    /// Some may go unused.
    pub locals: Table<Local, LocalDecl>,
    pub insts: Vec<Inst>,
    /// One for each instruction.
    pub origins: Vec<Origin>,
    /// One more than the greatest `BlockId`. Ids need not be in the order of the blocks, or all be used.
    pub block_count: u32,
    pub parts: Table<PartId, Part>,
    pub scalars: Table<ScalarId, (TypeId, Bits)>,
    pub operands: Lists<Operand>,
    pub switches: Table<SwitchId, Box<[Case]>>,
}

#[derive(Clone, Copy, Debug)]
pub struct LocalDecl {
    pub ty: TypeId,
    pub kind: LocalKind,
    pub name: Option<Symbol>,
    /// Whether [`cerune_hir::Raw::AddressOf`] is taken of it, so that it must lie in memory.
    pub is_addressed: bool,
}

named_enum! {
    pub enum LocalKind {
        /// Holds its value: any scalar, an owned parameter, and most variables.
        Value = "value",
        /// Stands for a value, never a scalar, that something else holds and leaves unchanged while the view is in
        /// use. It is only read. A parameter that is not a scalar, owned or `inout` is one.
        View = "view",
        /// An `inout` parameter.
        Inout = "inout",
    }
}

named_enum! {
    /// Why an instruction has no HIR node.
    pub enum Synthetic {
        /// Enters the function, or leaves it at its end.
        Frame = "frame",
    }
}

/// A node of the function's body, or a [`Synthetic`] reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin(NodeId);

impl Origin {
    pub const FRAME: Self = Self(NodeId::NONE);

    #[inline]
    pub fn node(self) -> Result<NodeId, Synthetic> {
        self.0.get().ok_or(Synthetic::Frame)
    }
}

impl From<NodeId> for Origin {
    #[inline]
    fn from(node: NodeId) -> Self {
        Self(node)
    }
}

impl Default for Function {
    fn default() -> Self {
        Self {
            id: FuncId::NONE,
            param_count: 0,
            result: Local::NONE,
            locals: Table::default(),
            insts: Vec::new(),
            origins: Vec::new(),
            block_count: 0,
            parts: Table::default(),
            scalars: Table::default(),
            operands: Lists::default(),
            switches: Table::default(),
        }
    }
}

impl Function {
    /// Empties a worker's scratch function for its next job, keeping the storage.
    pub(crate) fn reset(&mut self, id: FuncId) {
        (self.id, self.result, self.block_count) = (id, Local::NONE, 0);
        self.locals.clear();
        self.insts.clear();
        self.origins.clear();
        self.parts.clear();
        self.scalars.clear();
        self.operands.clear();
        self.switches.clear();
    }

    #[inline]
    pub fn scalar(&mut self, ty: TypeId, bits: Bits) -> Operand {
        let small = if ty == TypeId::I64 { Operand::small(bits.get() as i64) } else { None };
        small.unwrap_or_else(|| self.scalars.push((ty, bits)).into())
    }

    /// The bits of an operand that is a scalar constant.
    #[inline]
    pub fn constant_bits(&self, operand: Operand) -> Option<u64> {
        match operand.kind() {
            OperandKind::Small(value) => Some(i64::from(value) as u64),
            OperandKind::Scalar(id) => Some(self.scalars[id].1.get()),
            _ => None,
        }
    }

    /// `VOID` for `NONE`.
    #[inline(always)]
    pub fn type_of(&self, pool: &InternPool, operand: Operand) -> TypeId {
        match operand.local() {
            Some(local) => self.locals[local].ty,
            None => self.type_of_other(pool, operand),
        }
    }

    fn type_of_other(&self, pool: &InternPool, operand: Operand) -> TypeId {
        match operand.kind() {
            OperandKind::Local(local) | OperandKind::Moved(local) => self.locals[local].ty,
            OperandKind::Part(part) => self.parts[part].ty,
            OperandKind::Small(_) => TypeId::I64,
            OperandKind::Scalar(id) => self.scalars[id].0,
            OperandKind::Const(value) => pool.value(value).ty(),
            OperandKind::None => TypeId::VOID,
        }
    }

    /// The local or constant at which the path of `place` starts.
    pub fn root(&self, mut place: Place) -> Operand {
        while let OperandKind::Part(part) = place.kind() {
            place = self.parts[part].base;
        }
        place
    }

    /// Visits what `inst` reads, moves, drops or unshares: all its operands but its `dst`, and none that is `NONE`.
    pub fn each_operand(&self, inst: Inst, visit: impl FnMut(Operand)) {
        let operands: &[Operand] = match inst {
            Inst::Copy { src: only, .. }
            | Inst::Move { src: only, .. }
            | Inst::Drop { place: only }
            | Inst::Borrow { src: only, .. }
            | Inst::Unshare { array: only }
            | Inst::IsUnique { array: only, .. }
            | Inst::Unary { src: only, .. }
            | Inst::Convert { src: only, .. }
            | Inst::Length { src: only, .. }
            | Inst::Variant { src: only, .. }
            | Inst::Repeat { value: only, .. }
            | Inst::Print { value: only }
            | Inst::Switch { value: only, .. }
            | Inst::Return(only)
            | Inst::Panic { message: only } => &[only],
            Inst::CheckIndex { array: lhs, index: rhs }
            | Inst::Binary { lhs, rhs, .. }
            | Inst::Compare { lhs, rhs, .. }
            | Inst::Branch { lhs, rhs, .. } => &[lhs, rhs],
            Inst::AssertFailed { message, lhs, rhs } => &[message, lhs, rhs],
            Inst::Build { fields: list, .. }
            | Inst::Array { elements: list, .. }
            | Inst::Concat { parts: list, .. }
            | Inst::Builtin { args: list, .. }
            | Inst::Raw { args: list, .. }
            | Inst::Call { args: list, .. } => &self.operands[list],
            Inst::Label(_) | Inst::SizeOf { .. } | Inst::Flush | Inst::Jump(_) | Inst::Stop(_) | Inst::Unreachable => {
                &[]
            }
        };
        operands.iter().filter_map(|operand| operand.get()).for_each(visit);
    }

    /// Visits the blocks that `inst` may go to, with repeats.
    #[inline(always)]
    pub fn each_successor(&self, inst: Inst, mut visit: impl FnMut(BlockId)) {
        match inst {
            Inst::Jump(target) => visit(target),
            Inst::Branch { then, otherwise, .. } => [then, otherwise].into_iter().for_each(visit),
            Inst::Switch { cases, otherwise, .. } => {
                self.switches[cases].iter().map(|case| case.target).chain([otherwise]).for_each(visit);
            }
            _ => {}
        }
    }
}
