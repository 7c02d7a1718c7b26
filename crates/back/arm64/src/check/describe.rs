//! Describes a function's control flow, calls and frame to the checker.

use cerune_base::NodeRef;
use cerune_check::{Join, Location, Routine, Stack, Step};
use cerune_codegen::check::{BLAMED, FLAGS, RETURN_ADDRESS, Steps, clobbers, low};
use cerune_codegen::isa::Kind;
use cerune_codegen::{Pool, Settings};
use cerune_link::Referent;
use cerune_pir::abi::buffer;
use cerune_pir::{Function, Origin};

use super::Reference;
use super::effects::Effects;
use crate::abi::{CALLEE_SAVED, CALLER_SAVED, result_register};
use crate::assembler::Assembler;
use crate::emitter;
use crate::lir::*;

/// The frame pointer, from the stack pointer at the entry.
const FRAME_POINTER: i64 = -16;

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
        Stack {
            pointer: low(SP),
            alignment: 16,
            remainder_at_entry: 0,
            objects: [FRAME_POINTER + slots.start..FRAME_POINTER + slots.end, 0..8 * self.function.params.len() as i64],
            frame_end: FRAME_POINTER - self.assembler.code.frame.size as i64,
        }
    }

    pub fn reference(&self) -> Routine {
        let mut describer = self.describer(&self.reference.pool);
        let return_address = describer.effects.read(low(LR));
        describer.effects.write(RETURN_ADDRESS, return_address);
        describer.effects.enter_frame(SP, FRAME_POINTER, self.stack().frame_end);
        for &(inst, origin) in &self.reference.insts {
            describer.effects.routine.start_instruction();
            describer.selected(inst, origin);
        }
        describer.effects.0.routine
    }

    pub fn candidate(&self) -> Routine {
        let mut describer = self.describer(&self.assembler.listing.pool);
        describer.effects.routine.keeps_offsets = self.settings.options.optimize;
        let mut site = None;
        for &inst in &self.assembler.written {
            describer.effects.routine.start_instruction();
            // The three instructions that store a site count as one.
            match (inst.op, site.take()) {
                (Op::SiteLow, _) => site = Some((inst.site(), inst.d)),
                (Op::SiteHigh, low_half) => site = low_half.filter(|&half| half == (inst.site(), inst.d)),
                (_, Some((site, reg))) if inst == Inst::store(Size::Word, emitter::BLAMED, reg) => {
                    describer.effects.spoil(low(reg));
                    describer.effects.blame(Some(site));
                }
                _ => describer.real(inst, Join::Unknown),
            }
        }
        describer.effects.0.routine
    }

    fn describer<'a>(&'a self, pool: &'a Pool) -> Describer<'a> {
        Describer {
            subject: self,
            effects: Effects(Steps::new(self.reference, pool)),
            call_clobbers: clobbers(CALLER_SAVED.with(X16).with(LR)),
        }
    }
}

impl Describer<'_> {
    /// An instruction of the machine. `own_label` is what a label means that only this version has.
    fn real(&mut self, inst: Inst, own_label: Join) {
        let names = &self.subject.settings.names;
        match (inst.op, inst.target) {
            (Op::Label, Target::Label(label)) => self.effects.place(label, own_label),
            (Op::Jump, Target::Label(label)) => self.effects.jump(label),
            (_, Target::Label(label)) if inst.kind() == Kind::Branch => {
                let condition = self.effects.branch_condition(inst);
                self.effects.branch(condition, label);
            }
            (Op::JumpIndirect, _) => {
                let selector = self.effects.get(inst.n);
                self.effects.switch(selector, inst.table());
            }
            (Op::Call, Target::Symbol(Referent::Named(name))) if name == names.fail || name == names.stop => {
                let reason = self.effects.get(X0);
                self.effects.stop(name, reason);
            }
            (Op::Call, Target::Symbol(callee)) => {
                let arguments = self.effects.read_all(RegSet(inst.immediate as u64).with(STATE).iter());
                self.effects.call(callee, arguments, vec![BLAMED, low(X0), low(V0)], self.call_clobbers);
            }
            (Op::Trap, _) => _ = self.effects.push(Step::Stop(Vec::new())),
            (Op::Ret, _) => {
                let result = self.subject.function.result.map(result_register);
                let inputs = self.effects.read_all((CALLEE_SAVED | RegSet::between(STATE, SP)).iter().chain(result));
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
                self.real(Inst::jump_if(inst.condition.negated(), passed), Join::Unknown);
                self.effects.fail(&self.subject.settings.names, site, inst.immediate);
                self.effects.place_own(passed, Join::Unknown);
            }
            Op::Release => self.detour(|describer, done| describer.release(inst, done)),
            Op::Unshare => self.detour(|describer, done| describer.unshare(inst, site, done)),
            Op::Return => {
                self.effects.leave_frame(SP, FRAME_POINTER);
                let return_address = self.effects.read(RETURN_ADDRESS);
                self.effects.write(low(LR), return_address);
                self.real(Inst::bare(Op::Ret), Join::Unknown);
            }
            _ => self.real(inst, Join::Detour),
        }
    }

    fn detour(&mut self, describe: impl FnOnce(&mut Self, Label)) {
        let done = self.effects.new_label();
        describe(self, done);
        self.effects.spoil(FLAGS);
        self.effects.place_own(done, Join::Detour);
    }

    /// Calls the function that a `Release` or an `Unshare` names, and keeps every register but the `outputs`.
    fn call_slow_side(&mut self, inst: Inst, outputs: Vec<Location>) {
        let arguments = self.effects.read_all([inst.d, STATE]);
        self.effects.call(inst.symbol(), arguments, outputs, 0);
    }

    fn release(&mut self, inst: Inst, done: Label) {
        let count = Mem::at(inst.d, buffer::COUNT);
        for step in [
            Inst::load(Size::Double, X16, count),
            Inst::add(X16, X16, -1),
            Inst::store(Size::Double, count, X16),
            Inst::jump_if_zero(Condition::NotEqual, X16, done),
        ] {
            self.real(step, Join::Unknown);
        }
        self.call_slow_side(inst, vec![BLAMED]);
    }

    fn unshare(&mut self, inst: Inst, site: Option<NodeRef>, done: Label) {
        let count = Mem::at(inst.d, buffer::COUNT);
        for step in
            [Inst::load(Size::Double, X16, count), Inst::compare_with(X16, 1), Inst::jump_if(Condition::Equal, done)]
        {
            self.real(step, Join::Unknown);
        }
        self.effects.blame(site);
        self.call_slow_side(inst, vec![BLAMED, low(inst.d)]);
        if inst.n != ZR {
            self.effects.instruction(Inst::store(Size::Double, inst.memory(), inst.d));
        }
    }
}
