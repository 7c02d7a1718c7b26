//! Addresses, loads, stores, and moving and filling runs of bytes.
//!
//! Invariant: no access is wider than the bytes that it was asked for.

use cerune_base::FuncId;
use cerune_codegen::patterns::stored_back;
use cerune_codegen::runs::{INLINE_BYTES, inline_move_size, inline_size, pieces};
use cerune_link::Referent;
use cerune_pir::{Address, Operand, Ty, Var};

use super::{Machine, Selector, Value};
use crate::lir::*;

/// Up to this, a run goes word by word: a wider load must wait for recent narrow stores to reach the cache.
const WORDWISE_BYTES: i32 = 32;
/// Under `-O` the longer code is worth it for a little more than a cache line.
const OPTIMIZED_WORDWISE_BYTES: i32 = 80;
const VECTOR_BYTES: i32 = 16;
/// Offsets stay under this, which leaves room to add those within an inline run.
const OFFSET_LIMIT: u64 = (1 << 31) - 2 * INLINE_BYTES as u64;

/// The widest integer access within `size` bytes.
fn widest(size: i32) -> Ty {
    [Ty::U8, Ty::U16, Ty::U32, Ty::U64][size.clamp(1, 8).ilog2() as usize]
}

impl<M: Machine> Selector<'_, M> {
    pub(super) fn frame_address(&mut self, reg: Reg, offset: i64) {
        if fits_i32(offset) {
            self.emit(Inst::new(Op::Lea, Size::Quad, reg, Rm::at(RBP, offset as i32)));
        } else {
            self.far_frame_address(reg, offset);
        }
    }

    #[cold]
    fn far_frame_address(&mut self, reg: Reg, offset: i64) {
        self.emit_all(&[Inst::constant(reg, offset), Inst::new(Op::Lea, Size::Quad, reg, Rm::indexed(RBP, reg, 0, 0))]);
    }

    /// The memory at `base + offset`.
    #[inline(always)]
    pub(super) fn memory_at(&mut self, base: Value, offset: i32, reserved: Reg) -> Rm {
        match base {
            Value::SlotAddress(slot) => {
                let total = self.machine.slot(slot) + i64::from(offset);
                if total.unsigned_abs() < OFFSET_LIMIT {
                    return Rm::at(RBP, total as i32);
                }
            }
            // Only code that a check keeps from running reaches further, and it must still link.
            Value::DataAddress(data) if offset.unsigned_abs() < 1 << 20 => {
                return Rm::Symbol(Referent::Data(data), offset);
            }
            _ => {}
        }
        Rm::at(self.register(base, reserved), offset)
    }

    /// May use `rcx` and `rdx`.
    #[inline(always)]
    fn address(&mut self, address: &Address) -> Rm {
        let base = self.value(address.base);
        if address.index == Operand::NONE || address.scale == 0 {
            self.memory_at(base, address.offset, RCX)
        } else {
            self.indexed_address(base, address)
        }
    }

    fn indexed_address(&mut self, base: Value, &Address { index, scale, offset, .. }: &Address) -> Rm {
        let index = self.value(index);
        if let Value::Bits(index) = index {
            let total = i128::from(index) * i128::from(scale) + i128::from(offset);
            if total.unsigned_abs() < OFFSET_LIMIT.into() {
                return self.memory_at(base, total as i32, RCX);
            }
        }
        let shift = scale.trailing_zeros().min(3);
        let index = self.scaled(index, scale >> shift);
        let (base, offset) = match self.memory_at(base, offset, RCX) {
            Rm::Mem(mem) => (mem.base, mem.offset),
            _ => (self.register(base, RCX), offset),
        };
        Rm::indexed(base, index, shift as u8, offset)
    }

    fn scaled(&mut self, index: Value, factor: u32) -> Reg {
        let index = self.register(index, RDX);
        if factor == 1 {
            return index;
        }
        let product = self.machine.scratch(RDX);
        if matches!(factor, 2 | 3 | 5 | 9) {
            self.lea(product, Rm::indexed(index, index, (factor - 1).ilog2() as u8, 0));
        } else {
            self.emit_all(&[Inst::new(Op::MultiplyImmediate, Size::Quad, product, index).with(factor)]);
        }
        product
    }

    pub(super) fn address_of(&mut self, dst: Var, address: &Address) {
        let (address, result) = (self.address(address), self.result(dst));
        match address {
            Rm::Mem(Mem { base, index: Reg::NONE, offset: 0, .. }) if base != RBP => {
                self.load(result, Value::Reg(base))
            }
            _ => self.lea(result, address),
        }
        self.define(dst, result);
    }

    pub(super) fn load_from(&mut self, dst: Var, address: &Address) {
        let (ty, address, result) = (self.ty(dst), self.address(address), self.result(dst));
        if ty.is_float() {
            self.emit(Inst::new(Op::FloatLoad, Size::of(ty), result, address));
        } else {
            self.extend(ty, result, address);
        }
        self.define(dst, result);
    }

    pub(super) fn store_to(&mut self, ty: Ty, address: &Address, value: Operand) {
        let address = self.address(address);
        self.store_value(Size::of(ty), address, self.value(value));
    }

    /// Returns how many instructions it took. Only the slow side stores a buffer back where it came from.
    pub(super) fn unshare(&mut self, dst: Var, buffer: Operand, duplicate: FuncId, position: usize) -> usize {
        let stored_back = stored_back(self.function, position);
        let home = stored_back.map_or(Rm::None, |address| self.address(&address));
        let result = self.result_from(dst, self.value(buffer));
        self.emit(Inst::new(Op::Unshare, Size::Quad, result, home).with(duplicate.0));
        self.define(dst, result);
        1 + usize::from(stored_back.is_some())
    }

    pub(super) fn move_bytes(&mut self, to: Operand, from: Operand, size: Operand, may_overlap: bool) {
        let Some(size) = inline_move_size(self.function, size, may_overlap) else {
            return self.call_routine(self.settings.names.move_bytes, &[to, from, size]);
        };
        let (to, from) = (self.memory_at(self.value(to), 0, RCX), self.memory_at(self.value(from), 0, RDX));
        let wordwise = if self.settings.options.optimize { OPTIMIZED_WORDWISE_BYTES } else { WORDWISE_BYTES };
        if size > wordwise && self.settings.target.lends_vectors() {
            for offset in pieces(size, VECTOR_BYTES) {
                let reg = self.machine.scratch(XMM15);
                self.emit(Inst::new(Op::VectorLoad, Size::Long, reg, from.plus(offset)));
                self.emit(Inst::new(Op::VectorStore, Size::Long, reg, to.plus(offset)));
            }
            return;
        }
        let ty = widest(size);
        if may_overlap {
            // `rdx` may be the base of `from`, so it is filled last.
            let regs = [RAX, RDX].map(|reg| self.machine.scratch(reg));
            let parts = || pieces(size, ty.size() as i32).zip(regs);
            parts().for_each(|(offset, reg)| self.extend(ty, reg, from.plus(offset)));
            return parts().for_each(|(offset, reg)| self.store(Size::of(ty), to.plus(offset), reg));
        }
        for offset in pieces(size, ty.size() as i32) {
            let reg = self.machine.scratch(RAX);
            self.extend(ty, reg, from.plus(offset));
            self.store(Size::of(ty), to.plus(offset), reg);
        }
    }

    pub(super) fn fill_bytes(&mut self, to: Operand, byte: Operand, size: Operand) {
        let (Some(byte), Some(size)) = (self.function.constant_bits(byte), inline_size(self.function, size)) else {
            return self.call_routine(self.settings.names.fill_bytes, &[to, byte, size]);
        };
        let (to, pattern) = (self.memory_at(self.value(to), 0, RCX), Value::Bits(i64::from_le_bytes([byte as u8; 8])));
        if size < VECTOR_BYTES || !self.settings.target.lends_vectors() {
            let ty = widest(size);
            return pieces(size, ty.size() as i32)
                .for_each(|offset| self.store_value(Size::of(ty), to.plus(offset), pattern));
        }
        let reg = self.scratch_with(pattern, XMM15);
        if byte != 0 {
            self.emit_all(&[Inst::on_reg(Op::VectorSpread, reg)]);
        }
        for offset in pieces(size, VECTOR_BYTES) {
            self.emit(Inst::new(Op::VectorStore, Size::Long, reg, to.plus(offset)));
        }
    }
}
