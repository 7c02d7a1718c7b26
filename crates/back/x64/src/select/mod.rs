//! Instruction selection: from the portable IR to LIR, in one walk.
//!
//! It is written once, over a [`Machine`] that says where operands come from and where instructions go.
//!
//! Invariants:
//! - An instruction's result may share its register with any operand, so it is written only when they are read.
//! - No value stays in a scratch register, or in the flags, from one portable instruction to the next.
//! - By habit, a result that has no register is worked out in `rax` or `xmm15`, and a second operand in `rcx` or `xmm14`.

mod call;
mod compare;
mod divide;
mod float;
mod integer;
mod loose;
mod memory;

use cerune_base::StopCode;
use cerune_codegen::{Settings, Value};
use cerune_link::Referent;
use cerune_pir::abi::buffer;
use cerune_pir::{self as pir, Function, Operand, Ty, Var};

use crate::lir::*;

/// Its reserved scratch registers are `rax`, `rcx`, `rdx`, `xmm14` and `xmm15`.
pub trait Machine: cerune_codegen::Machine<Inst> {}

impl<M: cerune_codegen::Machine<Inst>> Machine for M {}

pub struct Selector<'a, M> {
    function: &'a Function,
    settings: &'a Settings,
    machine: M,
    loose: loose::Loose,
}

/// Selects all of `function` but its prologue, and hands the machine back.
pub fn select<M: Machine>(function: &Function, settings: &Settings, machine: M) -> M {
    let loose = if settings.options.optimize { loose::Loose::of(function) } else { loose::Loose::default() };
    let mut selector = Selector { function, settings, machine, loose };
    selector.take_parameters();
    let (insts, origins) = (&function.insts[..], &function.origins[..function.insts.len()]);
    let mut position = 0;
    while let Some(inst) = insts.get(position) {
        selector.machine.set_origin(origins[position]);
        position += selector.instruction(inst, position);
    }
    selector.machine
}

impl<M: Machine> Selector<'_, M> {
    /// Returns how many instructions it took.
    #[inline(always)]
    fn instruction(&mut self, inst: &pir::Inst, position: usize) -> usize {
        match *inst {
            pir::Inst::Label(block) => self.emit(Inst::label(block)),
            pir::Inst::Phi { .. } | pir::Inst::Guard { .. } => {
                unreachable!("a function leaves SSA form before it reaches a back end")
            }
            pir::Inst::Copy { dst, src } => self.copy(dst, self.value(src)),
            pir::Inst::Unary { op, dst, src } => {
                if let Some(count) = self.checked_truncation(position) {
                    return count;
                }
                self.unary(op, dst, src);
            }
            pir::Inst::Binary { op: pir::BinaryOp::MulHigh, .. } if self.multiply_both_halves(position) => return 2,
            pir::Inst::Binary { op, dst, lhs, rhs } => match self.ty(dst) {
                ty @ (Ty::F32 | Ty::F64) => self.float_binary(op, ty, dst, lhs, rhs),
                ty => self.integer_binary(op, ty, dst, lhs, rhs),
            },
            pir::Inst::Checked { op, dst, lhs, rhs } => self.checked(op, dst, lhs, rhs),
            pir::Inst::Compare { dst, ref test } => self.compare(dst, test),
            pir::Inst::Select { dst, ref test, then, otherwise } => self.choose(dst, test, then, otherwise),
            pir::Inst::Convert { dst, from: Ty::I32, src } if self.loose.has(src) => {
                self.convert_loose(dst, self.value(src))
            }
            pir::Inst::Convert { dst, from, src } => self.convert(dst, from, self.value(src)),
            pir::Inst::Bitcast { dst, from, src } => self.bitcast(dst, from, self.value(src)),
            pir::Inst::Check { code, ref test } => {
                let holds = self.test(test);
                self.fail_if(holds.negated(), code);
            }
            pir::Inst::AddressOf { dst, ref address } => self.address_of(dst, address),
            pir::Inst::Load { dst, ref address, .. } => self.load_from(dst, address),
            pir::Inst::Store { ty, ref address, value, .. } => self.store_to(ty, address, value),
            pir::Inst::MoveBytes { to, from, size, may_overlap } => self.move_bytes(to, from, size, may_overlap),
            pir::Inst::FillBytes { to, byte, size } => self.fill_bytes(to, byte, size),
            pir::Inst::Retain { buffer } if self.settings.options.has_threads => {
                let buffer = self.register(self.value(buffer), RAX);
                self.emit(Inst::on_reg(Op::Retain, buffer));
            }
            pir::Inst::Retain { buffer } => {
                let count = self.memory_at(self.value(buffer), buffer::COUNT, RCX);
                self.emit(Inst::immediate(Op::AddImmediate, Size::Quad, count, 1));
            }
            pir::Inst::Release { buffer, free } => {
                let buffer = self.register(self.value(buffer), RAX);
                self.emit(Inst::on_reg(Op::Release, buffer).with(free.0));
            }
            pir::Inst::Unshare { dst, buffer, duplicate } => return self.unshare(dst, buffer, duplicate, position),
            pir::Inst::Call { dst, func, args, blames } => self.call_function(dst, func, args, blames),
            pir::Inst::CallExtern { dst, callee, args } => self.call_extern(dst, callee, args),
            pir::Inst::Jump(target) => self.jump(target, position),
            pir::Inst::Branch { ref test, then, otherwise } => self.branch(test, then, otherwise, position),
            pir::Inst::Switch { value, targets, otherwise, .. } => self.switch(value, targets, otherwise),
            pir::Inst::Return(value) => self.give_result(value),
            pir::Inst::Stop(code) => self.emit(Inst::bare(Op::Fail).with(code as u8)),
            pir::Inst::Unreachable => self.emit(Inst::bare(Op::Trap)),
        }
        1
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn emit(&mut self, inst: Inst) {
        self.machine.emit(inst);
    }

    /// For rare instructions, which are not worth an encoder of their own.
    #[inline(never)]
    fn emit_all(&mut self, insts: &[Inst]) {
        insts.iter().for_each(|&inst| self.machine.emit(inst));
    }

    #[inline(always)]
    fn fail_if(&mut self, condition: Condition, code: StopCode) {
        self.emit(Inst::bare(Op::FailIf).when(condition).with(code as u8));
    }

    #[inline(always)]
    fn ty(&self, var: Var) -> Ty {
        self.function.vars[var].ty
    }

    #[inline(always)]
    fn value(&self, operand: Operand) -> Value {
        self.machine.value(self.function, operand)
    }

    /// Puts `value` in `reg`, and leaves the flags alone.
    #[inline(always)]
    fn load(&mut self, reg: Reg, value: Value) {
        match value {
            Value::Reg(source) if source == reg => {}
            Value::Reg(source) => self.move_register(reg, source),
            Value::Bits(bits) if !reg.is_float() => self.load_constant(reg, bits),
            Value::Frame(offset) if !reg.is_float() => self.load_word(reg, RBP, offset),
            Value::SlotAddress(slot) if !reg.is_float() => self.frame_address(reg, self.machine.slot(slot)),
            _ => self.fetch(reg, value),
        }
    }

    fn move_register(&mut self, to: Reg, from: Reg) {
        if to.is_float() {
            self.emit(Inst::new(Op::FloatMove, Size::Long, to, from));
        } else {
            self.emit(Inst::new(Op::Move, Size::Quad, to, from));
        }
    }

    fn load_constant(&mut self, reg: Reg, bits: i64) {
        self.emit(Inst::constant(reg, bits));
    }

    fn fetch(&mut self, reg: Reg, value: Value) {
        match value {
            Value::Bits(0) if reg.is_float() => self.emit(Inst::on_reg(Op::FloatZero, reg)),
            _ if reg.is_float() => {
                let source = self.source(value, reg);
                self.emit(Inst::new(Op::FloatLoad, Size::Quad, reg, source));
            }
            Value::Bits(bits) => self.load_constant(reg, bits),
            Value::Frame(offset) => self.load_word(reg, RBP, offset),
            Value::Reg(source) => self.move_register(reg, source),
            Value::SlotAddress(slot) => self.frame_address(reg, self.machine.slot(slot)),
            Value::DataAddress(data) => {
                self.emit(Inst::new(Op::Lea, Size::Quad, reg, Rm::Symbol(Referent::Data(data), 0)))
            }
        }
    }

    fn lea(&mut self, reg: Reg, address: Rm) {
        self.emit(Inst::new(Op::Lea, Size::Quad, reg, address));
    }

    /// As [`Self::load`], where the flags do not matter.
    #[inline(always)]
    fn set(&mut self, reg: Reg, value: Value) {
        if value == Value::Bits(0) && !reg.is_float() {
            self.zero(reg);
        } else {
            self.load(reg, value);
        }
    }

    fn zero(&mut self, reg: Reg) {
        self.emit(Inst::on_reg(Op::Zero, reg));
    }

    /// A register that holds `value`, and must not be changed.
    #[inline(always)]
    fn register(&mut self, value: Value, reserved: Reg) -> Reg {
        if let Value::Reg(reg) = value { reg } else { self.scratch_with(value, reserved) }
    }

    /// A register that holds `value`, and may be changed.
    #[inline]
    fn scratch_with(&mut self, value: Value, reserved: Reg) -> Reg {
        let reg = self.machine.scratch(reserved);
        self.load(reg, value);
        reg
    }

    /// A register or memory that holds `value`.
    #[inline(always)]
    fn source(&mut self, value: Value, reserved: Reg) -> Rm {
        if let Value::Reg(reg) = value {
            return Rm::Reg(reg);
        }
        match value {
            Value::Frame(offset) => Rm::at(RBP, offset),
            Value::Bits(bits) if reserved.is_float() => Rm::pooled(self.machine.pool().number(bits as u64)),
            _ => Rm::Reg(self.scratch_with(value, reserved)),
        }
    }

    /// The register in which to work out `dst`, before [`Self::define`].
    #[inline(always)]
    fn result(&mut self, dst: Var) -> Reg {
        if let Value::Reg(reg) = self.machine.home(dst) { reg } else { self.spare_for(dst) }
    }

    #[inline(always)]
    fn spare_for(&mut self, dst: Var) -> Reg {
        self.machine.scratch(if self.ty(dst).is_float() { XMM15 } else { RAX })
    }

    /// As [`Self::result`], holding `first`.
    #[inline(always)]
    fn result_from(&mut self, dst: Var, first: Value) -> Reg {
        let reg = self.result(dst);
        self.load(reg, first);
        reg
    }

    /// As [`Self::result_from`], without harm to `second`.
    #[inline(always)]
    fn result_before(&mut self, dst: Var, first: Value, second: Value) -> Reg {
        let reg = match self.machine.home(dst) {
            Value::Reg(reg) if !second.is(reg) || first.is(reg) => reg,
            _ => self.spare_for(dst),
        };
        self.load(reg, first);
        reg
    }

    /// The operands of an operation that commutes, in the order that needs fewest moves.
    #[inline(always)]
    fn commuted(&self, dst: Var, lhs: Value, rhs: Value) -> (Value, Value) {
        let is_in_place = matches!(self.machine.home(dst), Value::Reg(reg) if rhs.is(reg));
        if matches!(lhs, Value::Bits(_)) || is_in_place { (rhs, lhs) } else { (lhs, rhs) }
    }

    #[inline(always)]
    fn define(&mut self, dst: Var, reg: Reg) {
        match self.machine.home(dst) {
            Value::Frame(offset) => self.store(Size::Quad, Rm::at(RBP, offset), reg),
            Value::Reg(home) if home != reg => self.move_register(home, reg),
            _ => {}
        }
    }

    #[inline(always)]
    fn store(&mut self, size: Size, to: Rm, from: Reg) {
        match to {
            Rm::Mem(Mem { base, index: Reg::NONE, offset, .. }) if size == Size::Quad && !from.is_float() => {
                self.store_word(base, offset, from);
            }
            _ => self.store_any(size, to, from),
        }
    }

    #[inline(never)]
    fn store_any(&mut self, size: Size, to: Rm, from: Reg) {
        if from.is_float() {
            self.emit(Inst::new(Op::FloatStore, size, from, to));
        } else {
            self.emit(Inst::new(Op::Store, size, from, to));
        }
    }

    /// This and [`Self::load_word`] are a sixth of all instructions, so each has an encoder of its own.
    #[inline(never)]
    fn store_word(&mut self, base: Reg, offset: i32, from: Reg) {
        self.emit(Inst::new(Op::Store, Size::Quad, from, Rm::at(base, offset)));
    }

    #[inline(never)]
    fn load_word(&mut self, to: Reg, base: Reg, offset: i32) {
        self.emit(Inst::new(Op::Move, Size::Quad, to, Rm::at(base, offset)));
    }

    /// Stores the low bytes of `value`, of either class.
    fn store_value(&mut self, size: Size, to: Rm, value: Value) {
        match value {
            Value::Bits(bits) if size < Size::Quad || fits_i32(bits) => {
                self.emit(Inst::immediate(Op::StoreImmediate, size, to, truncated(bits, size)));
            }
            _ => {
                let reg = self.register(value, RAX);
                self.store(size, to, reg);
            }
        }
    }

    fn copy(&mut self, dst: Var, value: Value) {
        match self.machine.home(dst) {
            Value::Reg(reg) => self.set(reg, value),
            home @ Value::Frame(offset) if home != value => self.store_value(Size::Quad, Rm::at(RBP, offset), value),
            _ => {}
        }
    }
}

/// The low bytes of `bits` as the signed immediate of an instruction of that size.
#[inline(always)]
fn truncated(bits: i64, size: Size) -> i64 {
    let spare = 64 - 8 * size.bytes();
    bits << spare >> spare
}
