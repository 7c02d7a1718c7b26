//! Translates one function, an instruction at a time. `values` has the arithmetic, and `control` the jumps and calls.
//!
//! A register holds an integer extended to 64 bits by its type's sign, or the bits of a float.

use std::ops::Range;

use cerune_base::{StopCode, Table};
use cerune_pir::abi::buffer;
use cerune_pir::{self as pir, Address, BlockId, Cond, Operand, OperandKind, SlotId, Ty};

use super::control::Detour;
use super::registers::Registers;
use super::{Links, Origin};
use crate::{FRAME, Function, Inst, NO_SITE, Op};

pub(super) fn translate(links: &Links, source: &pir::Function) -> (Function, Vec<Origin>) {
    let mut frame_size = 0u32;
    let place = |slot: &pir::Slot| {
        let next = frame_size.saturating_add(slot.size.next_multiple_of(8));
        std::mem::replace(&mut frame_size, next)
    };
    let mut translator = Translator {
        links,
        source,
        registers: Registers::assign(source),
        slots: source.slots.rows.iter().map(place).collect(),
        blocks: Table::filled(source.block_count as usize, 0..0),
        labels: vec![0; source.block_count as usize],
        code: Vec::with_capacity(source.insts.len()),
        origins: Vec::with_capacity(source.insts.len()),
        detours: Vec::new(),
        origin: source.origins[0],
        next_scratch: 0,
    };
    translator.blocks();
    let function = Function {
        name: links.image.functions[links.function(source.id) as usize].name.clone(),
        param_count: source.params.len() as u32,
        register_count: translator.registers.count(),
        frame_size,
        site: source.stack_check.map_or(NO_SITE, |origin| translator.site_of(origin)),
        code: translator.code,
    };
    (function, translator.origins)
}

pub(super) struct Translator<'a> {
    pub links: &'a Links<'a>,
    pub source: &'a pir::Function,
    pub registers: Registers,
    slots: Table<SlotId, u32>,
    /// The instructions of each block, without its label.
    pub blocks: Table<BlockId, Range<usize>>,
    /// Where each block starts in `code`, and then each label of our own. Until the end, a jump names a label.
    pub labels: Vec<i32>,
    pub code: Vec<Inst>,
    origins: Vec<Origin>,
    pub detours: Vec<Detour>,
    pub origin: pir::Origin,
    next_scratch: u32,
}

/// The field `c`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Value {
    Register(u32),
    Immediate(u64),
}

impl Inst {
    pub(super) fn with(self, value: Value) -> Self {
        match value {
            Value::Register(register) => Self { c: register.into(), is_immediate: false, ..self },
            Value::Immediate(c) => Self { c, is_immediate: true, ..self },
        }
    }
}

impl Translator<'_> {
    /// Translates the instructions at `range`. `next` is the block whose code will follow.
    pub fn instructions(&mut self, range: Range<usize>, next: BlockId) {
        let mut at = range.start;
        while at < range.end {
            (self.origin, self.next_scratch) = (self.source.origins[at], self.registers.scratch);
            at += if self.check_index(at) || self.unshare_in_memory(at) {
                2
            } else {
                self.instruction(self.source.insts[at], next);
                1
            };
        }
    }

    fn instruction(&mut self, inst: pir::Inst, next: BlockId) {
        use pir::Inst as Pir;
        let (a, ty) = inst
            .dst()
            .map_or((self.registers.window, Ty::U64), |dst| (self.registers.of[dst], self.source.vars[dst].ty));
        match inst {
            Pir::Label(_) | Pir::Phi { .. } | Pir::Guard { .. } => {
                unreachable!("a block holds no label, and SSA form has been left")
            }
            Pir::Copy { src, .. } | Pir::Bitcast { src, .. } => self.copy(a, src),
            Pir::Unary { op, src, .. } => self.unary(op, ty, a, src),
            Pir::Binary { op, lhs, rhs, .. } => self.binary(op, ty, a, lhs, rhs),
            Pir::Checked { op, lhs, rhs, .. } => self.checked(op, ty, a, lhs, rhs),
            Pir::Convert { from, src, .. } => self.convert(from, ty, a, src),
            Pir::Compare { test, .. } => {
                let compare = self.test(Op::Compare, test);
                self.emit(Inst { a, ..compare });
            }
            Pir::Select { test, then, otherwise, .. } => {
                let (compare, b) = (self.test(Op::Compare, test), self.scratch());
                self.emit(Inst { a: b, ..compare });
                let (then, k) = (self.value(then), self.register(otherwise) as i32);
                self.emit(Inst { a, b, k, ..Inst::of(Op::Select) }.with(then));
            }
            Pir::Check { code, test } => {
                let stop = self.test(Op::StopIf, test);
                self.emit(Inst { test: stop.test.negated(), code: code as u8, m: self.site(), ..stop });
            }
            Pir::AddressOf { address, .. } => self.load(Op::Element, a, address),
            Pir::Load { address, .. } => self.load(load_of(ty), a, address),
            Pir::Store { ty, address, value, .. } => self.store(ty, address, value),
            Pir::MoveBytes { to, from: source, size, .. } | Pir::FillBytes { to, byte: source, size } => {
                let op = if matches!(inst, Pir::MoveBytes { .. }) { Op::MoveBytes } else { Op::FillBytes };
                let (a, b, size) = (self.register(to), self.register(source), self.value(size));
                self.emit(Inst { a, b, ..Inst::of(op) }.with(size));
            }
            Pir::Retain { buffer } => {
                let b = self.register(buffer);
                self.emit(Inst { b, ..Inst::of(Op::Retain) });
            }
            Pir::Release { buffer, free } => {
                let b = self.register(buffer);
                self.detour(Op::Release, b, free, None);
            }
            Pir::Unshare { buffer, duplicate, .. } => {
                self.copy(a, buffer);
                self.detour(Op::JumpIfShared, a, duplicate, None);
            }
            Pir::Call { func, args, blames, .. } => {
                self.pass(args);
                self.call(a, self.registers.window, func, blames);
            }
            Pir::CallExtern { callee, args, .. } => self.call_host(a, callee, args),
            Pir::Jump(target) => self.jump(target, next),
            Pir::Branch { test, then, otherwise } => self.branch(test, then, otherwise, next),
            Pir::Switch { value, targets, otherwise, .. } => self.switch(value, targets, otherwise),
            Pir::Return(value) => {
                let value = self.value(value);
                self.emit(Inst::of(Op::Return).with(value));
            }
            Pir::Stop(code) => self.emit(Inst { code: code as u8, m: self.site(), ..Inst::of(Op::Stop) }),
            Pir::Unreachable => self.emit(Inst::of(Op::Trap)),
        }
    }

    /// The load of a buffer's length at `at` and the bounds check after it, as one instruction.
    fn check_index(&mut self, at: usize) -> bool {
        let [
            pir::Inst::Load { dst, address, .. },
            pir::Inst::Check { code: StopCode::ArrayIndexOutOfBounds, test },
            ..,
        ] = self.source.insts[at..]
        else {
            return false;
        };
        let is_length = address == Address::at(address.base, buffer::LENGTH) && test.ty.size() == 8;
        if !is_length || test.cond != Cond::Below || test.rhs != dst.into() || self.registers.usage[dst].reads != 1 {
            return false;
        }
        self.origin = self.source.origins[at + 1];
        let (b, index) = (self.register(address.base), self.value(test.lhs));
        self.emit(Inst { b, m: self.site(), ..Inst::of(Op::CheckIndex) }.with(index));
        true
    }

    /// An `Unshare` at `at` whose result is stored back where the buffer came from: only a duplicate need be.
    fn unshare_in_memory(&mut self, at: usize) -> bool {
        let [pir::Inst::Unshare { dst, buffer, duplicate }, pir::Inst::Store { address, value, .. }, ..] =
            self.source.insts[at..]
        else {
            return false;
        };
        let is_harmless = |inst: &&pir::Inst| {
            use pir::Inst::{Binary, Check, Checked, Convert, Copy, Load};
            let is_involved = |dst| [buffer, address.base, address.index].contains(&Operand::from(dst));
            matches!(inst, Load { .. } | Check { .. } | Binary { .. } | Checked { .. } | Convert { .. } | Copy { .. })
                && !inst.dst().is_some_and(is_involved)
        };
        let origin = self.source.insts[..at].iter().rev().take(64).find(|inst| !is_harmless(inst));
        let came_from_there = matches!(origin, Some(&pir::Inst::Load { dst, address: from, .. })
            if from == address && buffer == dst.into() && address.base != buffer);
        if came_from_there && value == dst.into() {
            self.copy(self.registers.of[dst], buffer);
            self.detour(Op::JumpIfShared, self.registers.of[dst], duplicate, Some(at + 1));
        }
        came_from_there && value == dst.into()
    }

    fn load(&mut self, op: Op, a: u32, address: Address) {
        let (inst, index) = self.address(op, address);
        self.emit(Inst { a, c: index.into(), ..inst });
    }

    fn store(&mut self, ty: Ty, address: Address, value: Operand) {
        let op = [Op::Store8, Op::Store16, Op::Store32, Op::Store64][ty.size().ilog2() as usize];
        let ((inst, index), value) = (self.address(op, address), self.value(value));
        self.emit(Inst { a: index, ..inst }.with(value));
    }

    /// An instruction with the base, scale and offset of `address`, and the register of its index.
    fn address(&mut self, op: Op, address: Address) -> (Inst, u32) {
        let mut inst = Inst { k: address.offset, ..Inst::of(op) };
        let mut fold = |more: Option<i64>| {
            let sum = more.and_then(|more| i32::try_from(more.checked_add(inst.k.into())?).ok());
            sum.map(|sum| inst.k = sum).is_some()
        };
        let is_in_frame = matches!(address.base.kind(), OperandKind::Slot(slot) if fold(Some(self.slots[slot].into())));
        let constant_index = self.source.constant_bits(address.index);
        let has_index = address.index != Operand::NONE
            && !fold(constant_index.and_then(|index| index.checked_mul(address.scale.into())));
        inst.b = if is_in_frame { FRAME } else { self.register(address.base) };
        if has_index { (Inst { m: address.scale, ..inst }, self.register(address.index)) } else { (inst, 0) }
    }

    pub fn emit(&mut self, inst: Inst) {
        self.code.push(inst);
        self.origins.push(self.source.node(self.origin).map(|node| self.links.image.numbering.number(node)));
    }

    pub fn site(&self) -> u32 {
        self.site_of(self.origin)
    }

    fn site_of(&self, origin: pir::Origin) -> u32 {
        self.source.site(origin).map_or(NO_SITE, |node| self.links.image.numbering.number(node))
    }

    /// A register that is free until the next instruction of the source.
    pub fn scratch(&mut self) -> u32 {
        self.next_scratch += 1;
        debug_assert!(self.next_scratch <= self.registers.window);
        self.next_scratch - 1
    }

    pub fn value(&mut self, operand: Operand) -> Value {
        match operand.kind() {
            OperandKind::Var(var) => Value::Register(self.registers.of[var]),
            OperandKind::Data(data) => Value::Immediate(self.links.address(data)),
            OperandKind::Slot(slot) if self.slots[slot] == 0 => Value::Register(FRAME),
            OperandKind::Slot(_) => {
                let register = self.scratch();
                self.copy(register, operand);
                Value::Register(register)
            }
            _ => Value::Immediate(self.source.constant_bits(operand).unwrap_or(0) as u64),
        }
    }

    pub fn register(&mut self, operand: Operand) -> u32 {
        let value = self.value(operand);
        self.hold(value)
    }

    pub fn hold(&mut self, value: Value) -> u32 {
        let Value::Register(register) = value else {
            let register = self.scratch();
            self.set(register, value);
            return register;
        };
        register
    }

    pub fn copy(&mut self, a: u32, src: Operand) {
        if let OperandKind::Slot(slot) = src.kind() {
            return self.compute(Op::Add, a, FRAME, Value::Immediate(self.slots[slot].into()));
        }
        let value = self.value(src);
        self.set(a, value);
    }

    pub fn set(&mut self, a: u32, value: Value) {
        if value != Value::Register(a) {
            self.emit(Inst { a, ..Inst::of(Op::Move) }.with(value));
        }
    }

    pub fn compute(&mut self, op: Op, a: u32, b: u32, c: Value) {
        self.emit(Inst { a, b, ..Inst::of(op) }.with(c));
    }
}

fn load_of(ty: Ty) -> Op {
    match ty {
        Ty::I8 => Op::LoadI8,
        Ty::U8 => Op::LoadU8,
        Ty::I16 => Op::LoadI16,
        Ty::U16 => Op::LoadU16,
        Ty::I32 => Op::LoadI32,
        Ty::U32 | Ty::F32 => Op::LoadU32,
        Ty::I64 | Ty::U64 | Ty::F64 | Ty::Ptr => Op::Load64,
    }
}
