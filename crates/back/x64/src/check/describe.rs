//! Describes a function's control flow, calls and frame to the checker.
//!
//! What a pseudo-instruction means is said here apart from how the emitter expands it, so that stubs are checked too.

use cerune_base::{FuncId, NodeId, NodeRef, Symbol};
use cerune_check::{self as check, Arithmetic, Call, Join, Location, Operand, Operation, Routine, Stack, Step};
use cerune_link::Referent;
use cerune_pir::abi::buffer;
use cerune_pir::{Function, Origin};

use super::Reference;
use super::effects::{BLAMED, CALLERS_FRAME, Effects, FLAGS, high, low};
use crate::Settings;
use crate::abi::{CALLEE_SAVED, CALLER_SAVED, INCOMING_OFFSET, result_register};
use crate::assembler::{Assembler, Pool};
use crate::lir::*;
use crate::routines::STOP_CODE_BITS;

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
    moved_label: Option<Label>,
    label_count: u32,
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
        describer.enter_frame();
        for &(inst, origin) in &self.reference.insts {
            describer.effects.routine.start_instruction();
            describer.selected(inst, origin);
        }
        describer.effects.routine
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
                describer.effects.spoil_flags();
            } else {
                describer.real(inst, Join::Unknown);
            }
        }
        describer.effects.routine
    }

    fn describer<'a>(&'a self, pool: &'a Pool) -> Describer<'a> {
        let first_label = self.reference.insts.iter().find_map(|(inst, _)| match (inst.op, inst.rm) {
            (Op::Label, Rm::Label(label)) => Some(label),
            _ => None,
        });
        Describer {
            subject: self,
            effects: Effects { routine: Routine::default(), pool },
            moved_label: first_label.filter(|_| self.reference.moves_first_label),
            label_count: self.reference.label_count,
            call_clobbers: clobbers(CALLER_SAVED),
        }
    }
}

fn clobbers(regs: RegSet) -> u128 {
    regs.iter().fold(FLAGS.bit(), |all, reg| all | low(reg).bit() | high(reg).bit())
}

impl Describer<'_> {
    fn push(&mut self, step: Step) {
        self.effects.routine.push(step);
    }

    /// An instruction of the machine. `own_label` is what a label means that only this version has.
    fn real(&mut self, inst: Inst, own_label: Join) {
        let names = &self.subject.settings.names;
        match (inst.op, inst.rm) {
            (Op::Label, Rm::Label(label)) => {
                let join = match self.subject.reference.shared_labels.contains(&label.0) {
                    _ if self.moved_label == Some(label) => Join::Unknown,
                    true => Join::Block,
                    false => own_label,
                };
                self.push(Step::Label(check::Label(label.0), join));
            }
            (Op::Jump, Rm::Label(label)) => self.push(Step::Jump(check::Label(label.0))),
            (Op::JumpIf, Rm::Label(label)) => self.branch(inst.condition, check::Label(label.0)),
            (Op::JumpIndirect, _) => {
                let pool = self.effects.pool;
                let labels = &pool.targets[pool.tables[inst.immediate as usize].targets.clone()];
                let selector = self.effects.get(inst.rm, 8);
                self.push(Step::Switch { selector, targets: labels.iter().map(|to| check::Label(to.0)).collect() });
            }
            (Op::Call, Rm::Symbol(Referent::Named(name), _)) if name == names.fail || name == names.stop => {
                let reason = self.effects.read(low(RDI));
                self.stop(name, reason);
            }
            (Op::Call, Rm::Symbol(callee, _)) => {
                let arguments = self.read_all(RegSet(inst.immediate as u32).iter());
                self.call(callee, arguments, vec![BLAMED, low(RAX), low(XMM0)], self.call_clobbers);
            }
            (Op::Call, Rm::Label(_)) => {
                let arguments = self.read_all([RCX, RDX]);
                self.check_truncation(arguments);
            }
            // Only the tail that a doubtful truncation calls jumps out, and that call stands for it.
            (Op::Trap | Op::Jump, _) => self.push(Step::Stop(Vec::new())),
            (Op::Ret, _) => {
                let result = self.subject.function.result.map(result_register);
                let inputs = self.read_all([RSP, RBP].into_iter().chain(CALLEE_SAVED.iter()).chain(result));
                self.push(Step::Return(inputs));
            }
            _ => self.effects.instruction(inst),
        }
    }

    /// An instruction of the selector.
    fn selected(&mut self, inst: Inst, origin: Origin) {
        let site = self.subject.function.site(origin);
        match inst.op {
            Op::Blame => self.blame(site),
            Op::Fail => self.fail(site, inst.immediate),
            Op::FailIf => {
                let passed = self.new_label();
                self.branch(inst.condition.negated(), passed);
                self.fail(site, inst.immediate);
                self.push(Step::Label(passed, Join::Unknown));
            }
            Op::Release => self.detour(|describer, done| describer.release(inst, done)),
            Op::Unshare => self.detour(|describer, done| describer.unshare(inst, site, done)),
            Op::Truncate => self.detour(|describer, done| describer.truncate(inst, site, done)),
            Op::Return => {
                self.effects.instruction(Inst::new(Op::Lea, Size::Quad, RSP, Rm::at(RBP, -FRAME_POINTER as i32)));
                let frame = self.effects.read(CALLERS_FRAME);
                self.push(Step::Write(low(RBP), frame));
                self.real(Inst::bare(Op::Ret), Join::Unknown);
            }
            _ => self.real(inst, Join::Detour),
        }
    }

    /// The reference has its frame from the start, and saves no register since it uses none.
    fn enter_frame(&mut self) {
        let (frame, top) = (self.effects.read(low(RBP)), self.effects.read(low(RSP)));
        self.push(Step::Write(CALLERS_FRAME, frame));
        for (reg, offset) in [(RBP, FRAME_POINTER), (RSP, self.subject.stack().frame_end)] {
            let offset = self.effects.constant(offset);
            let address = self.effects.apply(Operation::Arithmetic(Arithmetic::Add), 8, top, offset);
            self.push(Step::Write(low(reg), address));
        }
    }

    fn new_label(&mut self) -> check::Label {
        self.label_count += 1;
        check::Label(self.label_count - 1)
    }

    fn read_all(&mut self, regs: impl IntoIterator<Item = Reg>) -> Vec<Operand> {
        regs.into_iter().map(|reg| self.effects.read(low(reg))).collect()
    }

    fn branch(&mut self, condition: Condition, target: check::Label) {
        let (condition, when) = self.effects.condition(condition);
        self.push(Step::Branch { condition, when, target });
    }

    fn detour(&mut self, describe: impl FnOnce(&mut Self, check::Label)) {
        let done = self.new_label();
        describe(self, done);
        self.effects.spoil_flags();
        self.push(Step::Label(done, Join::Detour));
    }

    /// Beside its arguments a callee may look at the blamed site, and walk the chain of frames.
    fn inputs(&mut self, callee: Referent, arguments: Vec<Operand>) -> Vec<Operand> {
        let mut inputs = vec![self.effects.address_of(callee), self.effects.read(BLAMED), self.effects.read(low(RBP))];
        inputs.extend(arguments);
        inputs
    }

    fn call(&mut self, callee: Referent, arguments: Vec<Operand>, outputs: Vec<Location>, clobbers: u128) {
        let inputs = self.inputs(callee, arguments);
        self.push(Step::Call(Box::new(Call { inputs, outputs, clobbers })));
    }

    fn stop(&mut self, routine: Symbol, reason: Operand) {
        let inputs = self.inputs(Referent::Named(routine), vec![reason]);
        self.push(Step::Stop(inputs));
    }

    fn blame(&mut self, site: Option<NodeRef>) {
        if let Some(site) = site {
            self.effects.instruction(Inst::store_site(crate::emitter::BLAMED, site));
        }
    }

    fn fail(&mut self, site: Option<NodeRef>, code: i64) {
        let names = &self.subject.settings.names;
        self.blame(site.map(|site| NodeRef { node: NodeId(0), ..site }));
        let reason = self.effects.constant(node_bits(site) | code);
        self.stop(if site.is_some() { names.fail } else { names.stop }, reason);
    }

    /// Calls the function that a `Release` or an `Unshare` names, and keeps every register but the `outputs`.
    fn call_slow_side(&mut self, inst: Inst, outputs: Vec<Location>) {
        let arguments = self.read_all([inst.reg]);
        self.call(Referent::Function(FuncId(inst.immediate as u32)), arguments, outputs, 0);
    }

    fn release(&mut self, inst: Inst, done: check::Label) {
        self.effects.instruction(Inst::immediate(Op::SubImmediate, Size::Quad, Rm::at(inst.reg, buffer::COUNT), 1));
        self.branch(Condition::NotEqual, done);
        self.call_slow_side(inst, vec![BLAMED]);
    }

    fn unshare(&mut self, inst: Inst, site: Option<NodeRef>, done: check::Label) {
        self.effects.instruction(Inst::immediate(Op::CompareImmediate, Size::Quad, Rm::at(inst.reg, buffer::COUNT), 1));
        self.branch(Condition::Equal, done);
        self.blame(site);
        self.call_slow_side(inst, vec![BLAMED, low(inst.reg)]);
        if inst.rm != Rm::None {
            self.effects.instruction(Inst::store(Size::Quad, inst.rm, inst.reg));
        }
    }

    fn truncate(&mut self, inst: Inst, site: Option<NodeRef>, done: check::Label) {
        self.effects.instruction(Inst { op: Op::DoubleToInteger, ..inst });
        self.effects.instruction(Inst::immediate(Op::CompareImmediate, Size::Quad, inst.reg, 1));
        self.branch(Condition::NoOverflow, done);
        let arguments = vec![self.effects.get(inst.rm, 8), self.effects.constant(node_bits(site))];
        self.check_truncation(arguments);
    }

    fn check_truncation(&mut self, arguments: Vec<Operand>) {
        let routine = Referent::Named(self.subject.settings.names.check_truncation);
        self.call(routine, arguments, vec![BLAMED], clobbers(RegSet::of(&[RCX, RDX])));
    }
}

fn node_bits(site: Option<NodeRef>) -> i64 {
    site.map_or(0, |site| i64::from(site.node.0) << STOP_CODE_BITS)
}
