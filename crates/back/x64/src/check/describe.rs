//! Describes a function's control flow, calls and frame to the checker.

use cerune_base::{FuncId, NodeRef};
use cerune_check::{Join, Location, Operand, Routine, Stack, Step};
use cerune_codegen::check::{BLAMED, FLAGS, Steps, clobbers, low};
use cerune_codegen::stubs::node_bits;
use cerune_codegen::{Pool, Settings};
use cerune_link::Referent;
use cerune_pir::abi::buffer;
use cerune_pir::{Function, Origin};

use super::Reference;
use super::effects::Effects;
use crate::abi::{CALLEE_SAVED, CALLER_SAVED, INCOMING_OFFSET, result_register};
use crate::assembler::Assembler;
use crate::lir::*;

/// The frame pointer, from the stack pointer at the entry.
const FRAME_POINTER: i64 = -8;

pub struct Subject<'a> {
    pub function: &'a Function,
    pub settings: &'a Settings,
    pub reference: &'a Reference,
    pub assembler: &'a Assembler,
}

struct Describer<'a> {
    subject: &'a Subject<'a>,
    effects: Effects<'a>,
    call_clobbers: u128,
}

impl Subject<'_> {
    pub fn stack(&self) -> Stack {
        let slots = &self.reference.slots;
        let incoming = FRAME_POINTER + i64::from(INCOMING_OFFSET);
        Stack {
            pointer: low(RSP),
            alignment: 16,
            remainder_at_entry: 8,
            objects: [
                FRAME_POINTER + slots.start..FRAME_POINTER + slots.end,
                incoming..incoming + 8 * self.function.params.len() as i64,
            ],
            frame_end: FRAME_POINTER - self.assembler.code.frame.size as i64,
        }
    }

    pub fn reference(&self) -> Routine {
        let mut describer = self.describer(&self.reference.pool);
        describer.effects.enter_frame(RSP, FRAME_POINTER, self.stack().frame_end);
        for &(inst, origin) in &self.reference.insts {
            describer.effects.routine.start_instruction();
            describer.selected(inst, origin);
        }
        describer.effects.0.routine
    }

    pub fn candidate(&self) -> Routine {
        let mut describer = self.describer(&self.assembler.listing.pool);
        let mut tests_stack = false;
        for &inst in &self.assembler.written {
            describer.effects.routine.start_instruction();
            // The prologue's test of the stack's limit, and its probe of each page, have no counterpart.
            let is_probe = inst.op == Op::Test && matches!(inst.rm, Rm::Mem(_));
            let follows_test = std::mem::replace(&mut tests_stack, inst.op == Op::Compare && inst.mentions(RSP));
            if is_probe || tests_stack || (follows_test && inst.op == Op::JumpIf) {
                describer.effects.spoil(FLAGS);
            } else {
                describer.real(inst, Join::Unknown);
            }
        }
        describer.effects.0.routine
    }

    fn describer<'a>(&'a self, pool: &'a Pool) -> Describer<'a> {
        Describer {
            subject: self,
            effects: Effects(Steps::new(self.reference, pool)),
            call_clobbers: clobbers(CALLER_SAVED),
        }
    }
}

impl Describer<'_> {
    /// An instruction of the machine. `own_label` is what a label means that only this version has.
    fn real(&mut self, inst: Inst, own_label: Join) {
        let names = &self.subject.settings.names;
        match (inst.op, inst.rm) {
            (Op::Label, Rm::Label(label)) => self.effects.place(label, own_label),
            (Op::Jump, Rm::Label(label)) => self.effects.jump(label),
            (Op::JumpIf, Rm::Label(label)) => self.branch(inst.condition, label),
            (Op::JumpIndirect, _) => {
                let selector = self.effects.get(inst.rm, 8);
                self.effects.switch(selector, inst.table());
            }
            (Op::Call, Rm::Symbol(Referent::Named(name), _)) if name == names.fail || name == names.stop => {
                let reason = self.effects.read(low(RDI));
                self.effects.stop(name, reason);
            }
            (Op::Call, Rm::Symbol(callee, _)) => {
                let arguments = self.effects.read_all(RegSet(inst.immediate as u64).iter());
                self.effects.call(callee, arguments, vec![BLAMED, low(RAX), low(XMM0)], self.call_clobbers);
            }
            (Op::Call, Rm::Label(_)) => {
                let arguments = self.effects.read_all([RCX, RDX]);
                self.check_truncation(arguments);
            }
            // Only the tail that a doubtful truncation calls jumps out, and that call stands for it.
            (Op::Trap | Op::Jump, _) => _ = self.effects.push(Step::Stop(Vec::new())),
            (Op::Ret, _) => {
                let result = self.subject.function.result.map(result_register);
                let inputs = self.effects.read_all([RSP, RBP].into_iter().chain(CALLEE_SAVED.iter()).chain(result));
                self.effects.push(Step::Return(inputs));
            }
            _ => self.effects.instruction(inst),
        }
    }

    /// An instruction of the selector.
    fn selected(&mut self, inst: Inst, origin: Origin) {
        let site = self.subject.function.site(origin);
        match inst.op {
            Op::Blame => self.effects.blame(site),
            Op::Fail => self.effects.fail(&self.subject.settings.names, site, inst.immediate),
            Op::FailIf => {
                let passed = self.effects.new_label();
                self.branch(inst.condition.negated(), passed);
                self.effects.fail(&self.subject.settings.names, site, inst.immediate);
                self.effects.place_own(passed, Join::Unknown);
            }
            Op::Release => self.detour(|describer, done| describer.release(inst, done)),
            Op::Unshare => self.detour(|describer, done| describer.unshare(inst, site, done)),
            Op::Truncate => self.detour(|describer, done| describer.truncate(inst, site, done)),
            Op::Return => {
                self.effects.leave_frame(RSP, FRAME_POINTER);
                self.real(Inst::bare(Op::Ret), Join::Unknown);
            }
            _ => self.real(inst, Join::Detour),
        }
    }

    fn branch(&mut self, condition: Condition, target: Label) {
        let condition = self.effects.condition(condition);
        self.effects.branch(condition, target);
    }

    fn detour(&mut self, describe: impl FnOnce(&mut Self, Label)) {
        let done = self.effects.new_label();
        describe(self, done);
        self.effects.spoil(FLAGS);
        self.effects.place_own(done, Join::Detour);
    }

    /// Calls the function that a `Release` or an `Unshare` names, and keeps every register but the `outputs`.
    fn call_slow_side(&mut self, inst: Inst, outputs: Vec<Location>) {
        let arguments = self.effects.read_all([inst.reg]);
        self.effects.call(Referent::Function(FuncId(inst.immediate as u32)), arguments, outputs, 0);
    }

    fn release(&mut self, inst: Inst, done: Label) {
        self.effects.instruction(Inst::immediate(Op::SubImmediate, Size::Quad, Rm::at(inst.reg, buffer::COUNT), 1));
        self.branch(Condition::NotEqual, done);
        self.call_slow_side(inst, vec![BLAMED]);
    }

    fn unshare(&mut self, inst: Inst, site: Option<NodeRef>, done: Label) {
        self.effects.instruction(Inst::immediate(Op::CompareImmediate, Size::Quad, Rm::at(inst.reg, buffer::COUNT), 1));
        self.branch(Condition::Equal, done);
        self.effects.blame(site);
        self.call_slow_side(inst, vec![BLAMED, low(inst.reg)]);
        if inst.rm != Rm::None {
            self.effects.instruction(Inst::store(Size::Quad, inst.rm, inst.reg));
        }
    }

    fn truncate(&mut self, inst: Inst, site: Option<NodeRef>, done: Label) {
        self.effects.instruction(Inst { op: Op::DoubleToInteger, ..inst });
        self.effects.instruction(Inst::immediate(Op::CompareImmediate, Size::Quad, inst.reg, 1));
        self.branch(Condition::NoOverflow, done);
        let arguments = vec![self.effects.get(inst.rm, 8), self.effects.constant(node_bits(site))];
        self.check_truncation(arguments);
    }

    fn check_truncation(&mut self, arguments: Vec<Operand>) {
        let routine = Referent::Named(self.subject.settings.names.check_truncation);
        self.effects.call(routine, arguments, vec![BLAMED], clobbers(RegSet::of(&[RCX, RDX])));
    }
}
