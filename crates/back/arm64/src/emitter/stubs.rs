//! The cold code after a function's body.

use cerune_base::{NodeId, NodeRef, StopCode};
use cerune_codegen::routines::{Names, STACK_RESERVE};
use cerune_codegen::stubs::{Failure, Overflow, SlowPath, Tail, node_bits};
use cerune_link::Referent;

use super::frame::{pop, push};
use super::{Emitter, STACK_LIMIT};
use crate::lir::*;

impl Emitter<'_> {
    pub(super) fn write_stubs(&mut self) {
        for index in 0..self.stubs.slow_paths.len() {
            self.slow_path(self.stubs.slow_paths[index]);
        }
        if let Some(overflow) = self.stubs.overflow {
            self.overflow(overflow);
        }
        for index in 0..self.stubs.failures.len() {
            let Failure { label, origin, code } = self.stubs.failures[index];
            self.assembler.origin = origin;
            self.assembler.emit_inline(Inst::label(label));
            self.fail(code);
        }
    }

    /// Stops the program at the current origin.
    pub(super) fn fail(&mut self, code: u8) {
        let site = self.function.site(self.assembler.origin);
        self.assembler.emit_inline(Inst::constant(X0, node_bits(site) | i64::from(code)));
        let Names { fail, stop, .. } = self.settings.names;
        let (func, routine) = site.map_or((None, stop), |site| (Some(site.func), fail));
        if let Some(row) = self.stubs.find_tail(func, routine) {
            return self.assembler.emit_inline(Inst::jump(self.stubs.tails[row].label));
        }
        let label = self.assembler.new_label();
        self.stubs.tails.push(Tail { func, routine, label });
        self.assembler.emit_inline(Inst::label(label));
        if let Some(func) = func {
            self.store_site(NodeRef { func, node: NodeId(0) });
        }
        self.assembler.emit_inline(Inst::call(Referent::Named(routine), RegSet::EMPTY));
    }

    fn overflow(&mut self, Overflow { label, origin, resume }: Overflow) {
        self.assembler.origin = origin;
        self.assembler.emit_inline(Inst::label(label));
        if let Some(resume) = resume {
            // A frame that starts below all of our stack lies on that of some thread of C's, and is no overflow. This
            // reads no state but the limit, so any number of threads may do it at once.
            self.assembler.emit_all(&[
                Inst::load(Size::Double, X16, STACK_LIMIT),
                Inst::add(X16, X16, -STACK_RESERVE),
                Inst::wide(Op::Compare, ZR, FP, X16),
                Inst::jump_if(Condition::Below, resume),
            ]);
        }
        self.assembler.emit_inline(Inst::add(SP, FP, 0));
        self.fail(StopCode::StackOverflow as u8);
    }

    fn slow_path(&mut self, SlowPath { label, resume, origin, inst, live }: SlowPath<Inst>) {
        self.assembler.origin = origin;
        self.assembler.emit_inline(Inst::label(label));
        let [integers, floats] = [live - RegSet::FLOATS, live & RegSet::FLOATS];
        self.push_all(integers);
        self.push_all(floats);
        if inst.d != X0 {
            self.assembler.emit_inline(Inst::copy(X0, inst.d));
        }
        if inst.op == Op::Unshare {
            self.blame();
        }
        self.call(inst.symbol(), RegSet::of(&[X0]));
        if inst.op == Op::Unshare && inst.d != X0 {
            self.assembler.emit_inline(Inst::copy(inst.d, X0));
        }
        self.pop_all(floats);
        self.pop_all(integers);
        if inst.n != ZR {
            self.assembler.emit(Inst::store(Size::Double, inst.memory(), inst.d));
        }
        self.assembler.emit_inline(Inst::jump(resume));
    }

    /// Saves registers of one class in pairs. One that is left over comes last, and takes as much room.
    fn push_all(&mut self, regs: RegSet) {
        let mut regs = regs.iter();
        while let Some(first) = regs.next() {
            let alone = Inst::store(Size::Double, Mem::at(SP, -16), first).modified(Modifier::StepBefore, 0);
            self.assembler.emit(regs.next().map_or(alone, |second| push([first, second])));
        }
    }

    fn pop_all(&mut self, regs: RegSet) {
        let mut rest = regs.iter().rev();
        if regs.len() % 2 == 1
            && let Some(last) = rest.next()
        {
            self.assembler.emit(Inst::load(Size::Double, last, Mem::at(SP, 16)).modified(Modifier::StepAfter, 0));
        }
        while let (Some(second), Some(first)) = (rest.next(), rest.next()) {
            self.assembler.emit(pop([first, second]));
        }
    }
}
