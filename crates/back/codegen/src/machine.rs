//! What a selector is written over, so that one serves both allocators and the checker.

use std::ops::RangeInclusive;

use cerune_base::Id;
use cerune_pir::{BlockId, DataId, Function, Inst, Operand, OperandKind, Origin, SlotId, Test, Var};

use crate::{Label, Pool, Reg};

/// Where the selector's operands come from and its instructions go.
pub trait Machine<I> {
    /// Each variable and each scratch value has a register of its own.
    const IS_VIRTUAL: bool;

    /// Where a variable lives: [`Value::Reg`] or [`Value::Frame`].
    fn home(&self, var: Var) -> Value;

    /// A slot's offset from the frame pointer.
    fn slot(&self, slot: SlotId) -> i64;

    /// A register for use within one portable instruction. `reserved` is one that the selector keeps for itself, and
    /// the answer may be that very register or a new one of its class.
    fn scratch(&mut self, reserved: Reg) -> Reg;

    /// Whether all mentions of `var` are known to lie among these instructions.
    fn is_confined(&self, var: Var, positions: RangeInclusive<usize>) -> bool;

    /// The position of a block's label, if it is known.
    fn start_of(&self, block: BlockId) -> Option<usize>;

    fn new_label(&mut self) -> Label;

    fn pool(&mut self) -> &mut Pool;

    fn set_origin(&mut self, origin: Origin);

    fn emit(&mut self, inst: I);

    /// A jump back to a loop's test becomes that test, which saves a jump each turn. If the jump to `block` at `position`
    /// is such a one, this takes on the test's origin, and gives it with its two ways.
    #[inline]
    fn take_loop_test<'a>(
        &mut self,
        function: &'a Function,
        block: BlockId,
        position: usize,
    ) -> Option<(&'a Test, BlockId, BlockId)> {
        let start = self.start_of(block).filter(|&start| start < position)?;
        let Inst::Branch { ref test, then, otherwise } = function.insts[start + 1] else { return None };
        self.set_origin(function.origins[start + 1]);
        Some((test, then, otherwise))
    }

    #[inline(always)]
    fn value(&self, function: &Function, operand: Operand) -> Value {
        if let Some(var) = operand.var() {
            return self.home(var);
        }
        match operand.kind() {
            OperandKind::Small(bits) => Value::Bits(bits.into()),
            OperandKind::Slot(slot) => Value::SlotAddress(slot),
            _ => rare_value(function, operand),
        }
    }
}

#[inline(never)]
fn rare_value(function: &Function, operand: Operand) -> Value {
    match operand.kind() {
        OperandKind::Large(constant) => Value::Bits(function.constants.rows[constant.index()]),
        OperandKind::Data(data) => Value::DataAddress(data),
        _ => Value::Bits(0),
    }
}

/// An operand, as the machine has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Reg(Reg),
    /// In the eight bytes at this offset from the frame pointer.
    Frame(i32),
    Bits(i64),
    SlotAddress(SlotId),
    DataAddress(DataId),
}

impl Value {
    #[inline(always)]
    pub fn is(self, reg: Reg) -> bool {
        matches!(self, Self::Reg(own) if own == reg)
    }
}
