//! Jumps and calls.
//!
//! Every instruction costs a dispatch, so a jump to a jump goes straight on, and a jump to a short test is a copy of
//! it, which ends a loop's pass with one instruction. Freeing and duplicating lie out of line, after the blocks.

use cerune_base::{FuncId, List};
use cerune_pir::{self as pir, BlockId, Operand};

use super::function::{Translator, Value};
use crate::{ARGUMENTS, HostCall, Inst, NO_SITE, Op};

/// How far a chain of jumps is followed, since it may be a ring.
const MAX_HOPS: usize = 8;
/// The longest block that is copied in place of a jump to it.
const MAX_COPIED: usize = 6;

/// A call that is made only when a count calls for it.
pub(super) struct Detour {
    label: i32,
    origin: pir::Origin,
    buffer: u32,
    callee: FuncId,
    /// Whether the callee gives a duplicate, to take the buffer's place.
    replaces: bool,
    /// The position of an instruction that is needed only after the call.
    then: Option<usize>,
}

impl Translator<'_> {
    pub fn blocks(&mut self) {
        let (mut order, mut start) = (Vec::new(), 0);
        for insts in self.source.insts.split_inclusive(pir::Inst::is_terminator) {
            let pir::Inst::Label(block) = insts[0] else { unreachable!("a block starts with its label") };
            self.blocks[block] = start + 1..start + insts.len();
            start += insts.len();
            order.push(block);
        }
        let entry = order[0];
        order.retain(|&block| block == entry || self.destination(block) == block);
        for (position, &block) in order.iter().enumerate() {
            self.labels[block.0 as usize] = self.code.len() as i32;
            self.instructions(self.blocks[block].clone(), order.get(position + 1).copied().unwrap_or(BlockId::NONE));
        }
        std::mem::take(&mut self.detours).iter().for_each(|detour| self.finish_detour(detour));
        for inst in self.code.iter_mut().filter(|inst| inst.op.form().jumps()) {
            inst.k = self.labels[inst.k as usize];
        }
    }

    /// The first block on the way from `block` that does more than jump; itself, if that is too far.
    fn destination(&self, block: BlockId) -> BlockId {
        let mut target = block;
        for _ in 0..MAX_HOPS {
            let pir::Inst::Jump(next) = self.source.insts[self.blocks[target].start] else { return target };
            target = next;
        }
        block
    }

    pub fn jump(&mut self, target: BlockId, next: BlockId) {
        let target = self.destination(target);
        if target == next {
            return;
        }
        let range = self.blocks[target].clone();
        let ends_path = matches!(self.source.insts[range.end - 1], pir::Inst::Branch { .. } | pir::Inst::Return(_));
        if ends_path && range.len() <= MAX_COPIED {
            self.instructions(range, next);
        } else {
            self.jump_to(target);
        }
    }

    fn jump_to(&mut self, target: BlockId) {
        self.emit(Inst { k: target.0 as i32, ..Inst::of(Op::Jump) });
    }

    pub fn branch(&mut self, test: pir::Test, then: BlockId, otherwise: BlockId, next: BlockId) {
        let (jump, then, otherwise) =
            (self.test(Op::JumpIf, test), self.destination(then), self.destination(otherwise));
        let (test, taken, other) =
            if then == next { (jump.test.negated(), otherwise, then) } else { (jump.test, then, otherwise) };
        self.emit(Inst { test, k: taken.0 as i32, ..jump });
        if other != next {
            self.jump_to(other);
        }
    }

    pub fn switch(&mut self, value: Operand, targets: List, otherwise: BlockId) {
        let (b, targets) = (self.register(value), &self.source.tables[targets]);
        self.emit(Inst { b, k: targets.len() as i32, ..Inst::of(Op::Switch) });
        targets.iter().chain([&otherwise]).for_each(|&target| self.jump_to(self.destination(target)));
    }

    pub fn pass(&mut self, args: List) {
        for (register, &arg) in (self.registers.window + ARGUMENTS..).zip(&self.source.operands[args]) {
            self.copy(register, arg);
        }
    }

    pub fn call(&mut self, a: u32, b: u32, callee: FuncId, blames: bool) {
        let m = self.site();
        if blames && m != NO_SITE {
            self.emit(Inst { m, ..Inst::of(Op::Blame) });
        }
        self.emit(Inst { a, b, k: self.links.function(callee), m, ..Inst::of(Op::Call) });
    }

    pub fn call_host(&mut self, a: u32, callee: u32, args: List) {
        let name = self.source.externs[callee as usize].name.as_str();
        // The runtime asks for this in any program that declares an `extern`. Here there is no C to have printed.
        if name == "fflush" {
            return;
        }
        let callee = HostCall::from_name(name);
        let Some(callee) = callee.filter(|call| call.param_count() as usize == self.source.operands[args].len()) else {
            return self.emit(Inst::of(Op::Trap));
        };
        self.pass(args);
        self.emit(Inst { a, b: self.registers.window, k: callee as i32, ..Inst::of(Op::CallHost) });
    }

    /// Emits `op`, which jumps if `callee` must be called with `buffer`. Its label is followed by that of the way back.
    pub fn detour(&mut self, op: Op, buffer: u32, callee: FuncId, then: Option<usize>) {
        let label = self.labels.len() as i32;
        self.emit(Inst { b: buffer, k: label, ..Inst::of(op) });
        self.labels.extend([0, self.code.len() as i32]);
        self.detours.push(Detour {
            label,
            origin: self.origin,
            buffer,
            callee,
            replaces: op == Op::JumpIfShared,
            then,
        });
    }

    fn finish_detour(&mut self, detour: &Detour) {
        let window = self.registers.cold_window;
        (self.labels[detour.label as usize], self.origin) = (self.code.len() as i32, detour.origin);
        self.set(window + ARGUMENTS, Value::Register(detour.buffer));
        self.call(if detour.replaces { detour.buffer } else { window }, window, detour.callee, detour.replaces);
        if let Some(at) = detour.then {
            self.instructions(at..at + 1, BlockId::NONE);
        }
        self.emit(Inst { k: detour.label + 1, ..Inst::of(Op::Jump) });
    }
}
