//! Instruction selection: from the portable IR to LIR, in one walk.
//!
//! It is written once, over a [`Machine`] that says where operands come from and where instructions go.
//!
//! Invariants:
//! - An instruction's result may share its register with any operand, so it is written only when they are read.
//! - No value stays in a scratch register, or in the flags, from one portable instruction to the next. No flags are
//!   read after a branch or a check.
//! - Each step of a sequence asks for a scratch register anew. Under `-O` it is then written once, and so can be
//!   shared, merged or moved.

mod call;
mod compare;
mod divide;
mod float;
mod integer;
mod memory;

use cerune_base::StopCode;
use cerune_codegen::{Settings, Value};
use cerune_link::Referent;
use cerune_pir::abi::buffer;
use cerune_pir::{self as pir, DataId, Function, Operand, Ty, Var};

use crate::lir::*;

/// The reserved scratch registers. The first of each class also takes a result that has no register.
const FIRST: Reg = X15;
const SECOND: Reg = Reg(14);
const THIRD: Reg = Reg(13);
const FOURTH: Reg = X17;
const FIRST_FLOAT: Reg = V31;
const SECOND_FLOAT: Reg = Reg::float(30);

pub trait Machine: cerune_codegen::Machine<Inst> {}

impl<M: cerune_codegen::Machine<Inst>> Machine for M {}

pub struct Selector<'a, M> {
    function: &'a Function,
    settings: &'a Settings,
    machine: M,
}

/// Selects all of `function` but its prologue, and hands the machine back.
pub fn select<M: Machine>(function: &Function, settings: &Settings, machine: M) -> M {
    let mut selector = Selector { function, settings, machine };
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
            pir::Inst::Unary { op, dst, src } => self.unary(op, dst, self.value(src)),
            pir::Inst::Binary { op, dst, lhs, rhs } => match self.ty(dst) {
                ty @ (Ty::F32 | Ty::F64) => self.float_binary(op, ty, dst, lhs, rhs),
                ty => self.integer_binary(op, ty, dst, lhs, rhs),
            },
            pir::Inst::Checked { op, dst, lhs, rhs } => self.checked(op, dst, lhs, rhs),
            pir::Inst::Compare { dst, ref test } => self.compare(dst, test),
            pir::Inst::Select { dst, ref test, then, otherwise } => self.choose(dst, test, then, otherwise),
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
            pir::Inst::Retain { buffer } => self.retain(self.value(buffer)),
            pir::Inst::Release { buffer, free } => {
                let buffer = self.register(self.value(buffer), FIRST);
                self.emit(Inst::on(Op::Release, buffer).naming(Referent::Function(free)));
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
    fn emit_any(&mut self, inst: Inst) {
        self.machine.emit(inst);
    }

    /// Emits `inst` with a scratch register for its result, and returns that.
    fn step(&mut self, reserved: Reg, inst: Inst) -> Reg {
        let d = self.machine.scratch(reserved);
        self.emit_any(Inst { d, ..inst });
        d
    }

    /// Emits `inst` with `dst` for its result.
    fn finish(&mut self, dst: Var, inst: Inst) {
        let d = self.result(dst);
        self.emit_any(Inst { d, ..inst });
        self.define(dst, d);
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
            Value::Bits(bits) => self.emit(Inst::constant(reg, bits)),
            Value::Frame(offset) => self.load_word(reg, FP, offset.into()),
            Value::SlotAddress(slot) => self.add_offset(reg, FP, self.machine.slot(slot)),
            Value::DataAddress(DataId::STATE) => self.move_register(reg, STATE),
            Value::DataAddress(data) => self.emit(Inst::on(Op::Address, reg).naming(Referent::Data(data))),
        }
    }

    /// From a float register it may go to a general one, as an argument does.
    fn move_register(&mut self, to: Reg, from: Reg) {
        if !from.is_float() {
            self.emit(Inst::wide(Op::Move, to, ZR, from));
        } else {
            self.emit_any(if to.is_float() { Inst::copy(to, from) } else { Inst::wide(Op::FloatToBits, to, from, ZR) });
        }
    }

    fn add_offset(&mut self, to: Reg, base: Reg, offset: i64) {
        self.emit(Inst::add(to, base, offset));
    }

    /// A register that holds `value`, and must not be changed.
    #[inline(always)]
    fn register(&mut self, value: Value, reserved: Reg) -> Reg {
        if let Value::Reg(reg) = value { reg } else { self.fetch(value, reserved) }
    }

    /// The same, where the zero register will do.
    #[inline(always)]
    fn register_or_zero(&mut self, value: Value, reserved: Reg) -> Reg {
        if value == Value::Bits(0) { ZR } else { self.register(value, reserved) }
    }

    #[inline(never)]
    fn fetch(&mut self, value: Value, reserved: Reg) -> Reg {
        if value == Value::DataAddress(DataId::STATE) {
            return STATE;
        }
        let reg = self.machine.scratch(reserved);
        self.load(reg, value);
        reg
    }

    /// The register in which to work out `dst`, before [`Self::define`].
    #[inline(always)]
    fn result(&mut self, dst: Var) -> Reg {
        match self.machine.home(dst) {
            Value::Reg(reg) => reg,
            _ => self.machine.scratch(if self.ty(dst).is_float() { FIRST_FLOAT } else { FIRST }),
        }
    }

    #[inline(always)]
    fn define(&mut self, dst: Var, reg: Reg) {
        match self.machine.home(dst) {
            Value::Frame(offset) => self.store_word(FP, offset.into(), reg),
            Value::Reg(home) if home != reg => self.move_register(home, reg),
            _ => {}
        }
    }

    /// This and [`Self::load_word`] are a good part of all instructions, so each has an encoder of its own.
    #[inline(never)]
    fn store_word(&mut self, base: Reg, offset: i64, from: Reg) {
        if from != ZR && from.is_float() {
            self.emit(Inst::access(Op::FloatStore, Size::Double, from, Mem::at(base, offset)));
        } else {
            self.emit(Inst::access(Op::Store, Size::Double, from, Mem::at(base, offset)));
        }
    }

    #[inline(never)]
    fn load_word(&mut self, to: Reg, base: Reg, offset: i64) {
        if to.is_float() {
            self.emit(Inst::access(Op::FloatLoad, Size::Double, to, Mem::at(base, offset)));
        } else {
            self.emit(Inst::access(Op::Load, Size::Double, to, Mem::at(base, offset)));
        }
    }

    /// Stores the low bytes of `value`, of either class. It may use the first scratch register.
    #[inline]
    fn store_value(&mut self, size: Size, to: Mem, value: Value) {
        let reg = self.register_or_zero(value, FIRST);
        if size == Size::Double && to.index == ZR {
            self.store_word(to.base, to.offset, reg);
        } else {
            self.emit_any(Inst::store(size, to, reg));
        }
    }

    fn copy(&mut self, dst: Var, value: Value) {
        match self.machine.home(dst) {
            Value::Reg(reg) => self.load(reg, value),
            home @ Value::Frame(offset) if home != value => self.store_value(Size::Double, Mem::at(FP, offset), value),
            _ => {}
        }
    }

    fn retain(&mut self, buffer: Value) {
        let buffer = self.register(buffer, SECOND);
        if self.settings.options.has_threads {
            return self.emit(Inst::on(Op::Retain, buffer));
        }
        let [count, more] = [FIRST; 2].map(|reserved| self.machine.scratch(reserved));
        self.load_word(count, buffer, buffer::COUNT.into());
        self.add_offset(more, count, 1);
        self.store_word(buffer, buffer::COUNT.into(), more);
    }
}

/// The operands of an operation that commutes, with any constant last.
#[inline(always)]
fn commuted(lhs: Value, rhs: Value) -> (Value, Value) {
    if matches!(lhs, Value::Bits(_)) { (rhs, lhs) } else { (lhs, rhs) }
}
