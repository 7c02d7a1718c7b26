//! Addresses, loads, stores, and moving and filling runs of bytes.
//!
//! Invariant: no access is wider than the bytes that it was asked for.

use cerune_base::FuncId;
use cerune_codegen::patterns::stored_back;
use cerune_codegen::runs::{inline_move_size, inline_size, pieces};
use cerune_link::Referent;
use cerune_pir::{Address, Operand, Ty, Var};

use super::{FIRST, FIRST_FLOAT, FOURTH, Machine, SECOND, SECOND_FLOAT, Selector, THIRD, Value};
use crate::lir::*;

/// Up to this, a run goes by general registers: a wider load must wait for recent narrow stores to reach the cache.
const WORDWISE_BYTES: i32 = 32;

impl<M: Machine> Selector<'_, M> {
    /// The memory at `base + offset`.
    #[inline(always)]
    fn memory_at(&mut self, base: Value, offset: i32, reserved: Reg) -> Mem {
        match base {
            Value::SlotAddress(slot) => Mem::at(FP, self.machine.slot(slot) + i64::from(offset)),
            _ => Mem::at(self.register(base, reserved), offset),
        }
    }

    /// For an access of this `size`. It leaves the first scratch register alone.
    #[inline(always)]
    fn address(&mut self, address: &Address, size: Size) -> Mem {
        let start = self.memory_at(self.value(address.base), address.offset, SECOND);
        if address.index == Operand::NONE || address.scale == 0 { start } else { self.element(start, address, size) }
    }

    /// The machine adds an index or an offset, but not both. Where it can scale the index, the offset goes first, as
    /// that sum is the same for all elements. Otherwise the index does, as that sum is the same for all fields.
    fn element(&mut self, start: Mem, &Address { index, scale, .. }: &Address, size: Size) -> Mem {
        let index = match self.value(index) {
            Value::Bits(index) => return start.plus(index.wrapping_mul(scale.into())),
            value => self.register(value, THIRD),
        };
        if scale == size.bytes() || scale == 1 {
            let mut first = start.base;
            if start.offset != 0 {
                first = self.machine.scratch(SECOND);
                self.add_offset(first, start.base, start.offset);
            }
            return Mem::indexed(first, index, scale.ilog2() as u8);
        }
        let element = if scale.is_power_of_two() {
            Inst::wide(Op::Add, ZR, start.base, index).by(scale.ilog2())
        } else {
            Inst::wide(Op::MultiplyAdd, ZR, index, self.register(Value::Bits(scale.into()), FOURTH)).and(start.base)
        };
        Mem::at(self.step(SECOND, element), start.offset)
    }

    pub(super) fn address_of(&mut self, dst: Var, address: &Address) {
        let (memory, result) = (self.address(address, Size::Double), self.result(dst));
        match memory {
            Mem { base, index: ZR, offset: 0, .. } if base != FP => self.load(result, Value::Reg(base)),
            Mem { base, index: ZR, offset, .. } => self.add_offset(result, base, offset),
            Mem { base, index, shift, .. } => self.emit_any(Inst::wide(Op::Add, result, base, index).by(shift.into())),
        }
        self.define(dst, result);
    }

    pub(super) fn load_from(&mut self, dst: Var, address: &Address) {
        let ty = self.ty(dst);
        let (memory, result) = (self.address(address, Size::of(ty)), self.result(dst));
        if ty.size() == 8 && memory.index == ZR {
            self.load_word(result, memory.base, memory.offset);
        } else {
            self.emit_any(Inst::load_typed(ty, result, memory));
        }
        self.define(dst, result);
    }

    pub(super) fn store_to(&mut self, ty: Ty, address: &Address, value: Operand) {
        let memory = self.address(address, Size::of(ty));
        self.store_value(Size::of(ty), memory, self.value(value));
    }

    /// Returns how many instructions it took. Only the slow side stores a buffer back where it came from.
    pub(super) fn unshare(&mut self, dst: Var, buffer: Operand, duplicate: FuncId, position: usize) -> usize {
        let stored_back = stored_back(self.function, position);
        let home = stored_back.map_or(Mem::at(ZR, 0), |address| self.address(&address, Size::Double));
        let result = self.result(dst);
        self.load(result, self.value(buffer));
        self.emit(Inst::access(Op::Unshare, Size::Double, result, home).naming(Referent::Function(duplicate)));
        self.define(dst, result);
        1 + usize::from(stored_back.is_some())
    }

    /// The widest access that suits a run of `length` bytes, and two scratch registers of its class.
    fn unit(&self, length: i32) -> (Size, [Reg; 2]) {
        if length > WORDWISE_BYTES && self.settings.target.lends_vectors() {
            (Size::Quad, [FIRST_FLOAT, SECOND_FLOAT])
        } else {
            (Size::ALL[length.clamp(1, 8).ilog2() as usize], [FIRST, FOURTH])
        }
    }

    /// Gives a run a base of its own, unless pairs of this `size` reach all of it.
    fn run_at(&mut self, start: Operand, length: i32, size: Size, reserved: Reg) -> Mem {
        let memory = self.memory_at(self.value(start), 0, reserved);
        if length <= WORDWISE_BYTES || Inst::load_pair(size, [V0; 2], memory).reaches() {
            return memory;
        }
        let base = self.machine.scratch(reserved);
        self.add_offset(base, memory.base, memory.offset);
        Mem::at(base, 0)
    }

    pub(super) fn move_bytes(&mut self, to: Operand, from: Operand, length: Operand, may_overlap: bool) {
        let Some(length) = inline_move_size(self.function, length, may_overlap) else {
            return self.call_routine(self.settings.names.move_bytes, &[to, from, length]);
        };
        let (size, reserved) = self.unit(length);
        let (to, from) = (self.run_at(to, length, size, SECOND), self.run_at(from, length, size, THIRD));
        // Two pieces are loaded before either is stored, and a run that may overlap its target has no more.
        each_two(length, size, |first, second| {
            let regs = reserved.map(|reg| self.machine.scratch(reg));
            self.access_two(Inst::load(size, regs[0], from.plus(first)), regs[1], second.map(|at| from.plus(at)));
            self.access_two(Inst::store(size, to.plus(first), regs[0]), regs[1], second.map(|at| to.plus(at)));
        });
    }

    pub(super) fn fill_bytes(&mut self, to: Operand, byte: Operand, length: Operand) {
        let (Some(byte), Some(length)) = (self.function.constant_bits(byte), inline_size(self.function, length)) else {
            return self.call_routine(self.settings.names.fill_bytes, &[to, byte, length]);
        };
        let (size, _) = self.unit(length);
        let (to, pattern) = (self.run_at(to, length, size, SECOND), Value::Bits(i64::from_le_bytes([byte as u8; 8])));
        let mut reg = self.register_or_zero(pattern, FIRST);
        if size == Size::Quad {
            reg = self.step(FIRST_FLOAT, Inst::wide(Op::Spread, ZR, reg, ZR));
        }
        each_two(length, size, |first, second| {
            self.access_two(Inst::store(size, to.plus(first), reg), reg, second.map(|at| to.plus(at)));
        });
    }

    /// Emits `access`, and the like for `reg` if there is a `second` place: as a pair, if it comes right after.
    fn access_two(&mut self, access: Inst, reg: Reg, second: Option<Mem>) {
        let Some(second) = second else { return self.emit_any(access) };
        let second = Inst::access(access.op, access.size, reg, second);
        match access.paired_with(second) {
            Some(pair) => self.emit_any(pair),
            None => [access, second].into_iter().for_each(|inst| self.emit_any(inst)),
        }
    }
}

/// Visits the offsets of the pieces that cover `length`, two at a time.
#[inline(always)]
fn each_two(length: i32, size: Size, mut visit: impl FnMut(i32, Option<i32>)) {
    let mut offsets = pieces(length, size.bytes() as i32);
    while let Some(first) = offsets.next() {
        visit(first, offsets.next());
    }
}
