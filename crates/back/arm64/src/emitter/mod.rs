//! Takes instructions whose registers are settled, and expands the pseudo-instructions that know the function.

pub mod frame;
mod stubs;

use cerune_base::NodeRef;
use cerune_codegen::isa::Emit;
use cerune_codegen::optimize::Graph;
use cerune_codegen::stubs::{Overflow, SlowPath, Stubs};
use cerune_codegen::{Draft, Machine, Settings};
use cerune_link::{CallSite, Code, Referent};
use cerune_pir::abi::{buffer, state};
use cerune_pir::{Function, Origin, Synthetic};

use crate::abi::CALLER_SAVED;
use crate::assembler::{Assembler, Reach};
use crate::improve::Improver;
use crate::lir::*;
use crate::select;

pub const BLAMED: Mem = Mem { base: STATE, index: ZR, shift: 0, offset: state::BLAMED as i64 };
pub const STACK_LIMIT: Mem = Mem { offset: state::STACK_LIMIT as i64, ..BLAMED };

pub struct Emitter<'a> {
    assembler: &'a mut Assembler,
    function: &'a Function,
    settings: &'a Settings,
    stubs: &'a mut Stubs<Inst>,
    /// Under `-O`, a comparison that may yet become part of its branch.
    held: Option<(Inst, Origin)>,
}

impl<'a> Emitter<'a> {
    pub fn new(
        function: &'a Function,
        settings: &'a Settings,
        assembler: &'a mut Assembler,
        stubs: &'a mut Stubs<Inst>,
        reach: Reach,
    ) -> Self {
        assembler.start(function.block_count, reach);
        assembler.origin = Origin::synthetic(Synthetic::Frame);
        stubs.clear();
        Self { assembler, function, settings, stubs, held: None }
    }

    #[inline(never)]
    fn blame(&mut self) {
        if let Some(site) = self.function.site(self.assembler.origin) {
            self.store_site(site);
        }
    }

    fn store_site(&mut self, site: NodeRef) {
        let half = |op| Inst::on(op, X16).naming(Referent::FirstNode(site.func)).with(site.node.0);
        self.assembler.emit_inline(half(Op::SiteLow));
        self.assembler.emit_inline(half(Op::SiteHigh));
        self.assembler.emit_inline(Inst::access(Op::Store, Size::Word, X16, BLAMED));
    }

    #[inline(never)]
    fn call(&mut self, target: Referent, arguments: RegSet) {
        self.assembler.emit_inline(Inst::call(target, arguments));
        if let Some(site) = self.function.site(self.assembler.origin) {
            let resume = self.assembler.offset();
            self.assembler.code.calls.push(CallSite { resume, site });
        }
    }

    #[inline(never)]
    fn fail_if(&mut self, condition: Condition, code: u8) {
        let label = self.stubs.failure(self.assembler, code);
        self.assembler.emit_inline(Inst::jump_if(condition, label));
    }

    /// The one instruction that does what `compare` and then `reader` do, but for its label. No flags are lost, since
    /// the selector reads none after a branch or a check.
    fn merged(&self, compare: Inst, reader: Inst) -> Option<Inst> {
        let is_short = self.assembler.reach == Reach::Short;
        let is_sign = matches!(reader.condition, Condition::Less | Condition::GreaterOrEqual);
        let op = match compare.op {
            _ if !matches!(reader.op, Op::JumpIf | Op::FailIf) => return None,
            Op::CompareImmediate if reader.condition.is_equality() => Op::JumpIfZero,
            Op::CompareImmediate if is_short && is_sign && compare.size == Size::Double => Op::JumpIfNegative,
            Op::TestImmediate if is_short && reader.condition.is_equality() => Op::JumpIfBit,
            _ => return None,
        };
        let bit = if op == Op::JumpIfBit { compare.immediate.trailing_zeros() } else { 0 };
        Some(Inst::unary(op, compare.size, ZR, compare.n).when(reader.condition).by(bit))
    }

    /// Takes one from the count of `buffer`, and leaves what remains in `x16`.
    fn count_by(&mut self, buffer: Reg, step: i64) {
        let count = Mem::at(buffer, buffer::COUNT);
        self.assembler.emit_inline(Inst::access(Op::Load, Size::Double, X16, count));
        self.assembler.emit_inline(Inst::add(X16, X16, step));
        self.assembler.emit_inline(Inst::access(Op::Store, Size::Double, X16, count));
    }

    /// Counts down if there is a label that would `free`, and else up. While threads share buffers, it does so
    /// atomically, skips a constant, and lets the only holder go straight to `free`.
    fn count_among_threads(&mut self, buffer: Reg, free: Option<Label>, done: Label) {
        let [alone, again, counted] = self.assembler.new_labels();
        let (step, status) = (if free.is_some() { -1 } else { 1 }, if buffer == X0 { X1 } else { X0 });
        self.assembler.emit_all(&[
            Inst::load(Size::Byte, X16, Mem::at(STATE, state::IS_SHARING)),
            Inst::jump_if_zero(Condition::Equal, X16, alone),
            Inst::load(Size::Double, X16, Mem::at(buffer, buffer::COUNT)),
        ]);
        if let Some(free) = free {
            self.assembler.emit_all(&[Inst::add(X16, X16, -1), Inst::jump_if_zero(Condition::Equal, X16, free)]);
        }
        self.assembler.emit_all(&[
            Inst::shift(Op::ShiftRight, Size::Double, X16, X16, 56),
            Inst::jump_if_zero(Condition::NotEqual, X16, done),
            Inst::store(Size::Double, Mem::at(SP, -16), status).modified(Modifier::StepBefore, 0),
            Inst::label(again),
            Inst::wide(Op::LoadExclusive, X16, buffer, ZR),
            Inst::add(X16, X16, step),
            Inst::wide(Op::StoreExclusive, X16, buffer, status),
            Inst::jump_if_zero(Condition::NotEqual, status, again),
            Inst::load(Size::Double, status, Mem::at(SP, 16)).modified(Modifier::StepAfter, 0),
            Inst::jump(counted),
            Inst::label(alone),
        ]);
        self.count_by(buffer, step);
        self.assembler.emit(Inst::label(counted));
    }
}

impl<'a> Emit<'a> for Emitter<'a> {
    type Inst = Inst;
    type Folder = Improver;

    #[inline]
    fn select<M: Machine<Inst>>(function: &Function, settings: &Settings, machine: M) -> M {
        select::select(function, settings, machine)
    }

    fn fold(improver: &mut Improver, graph: &mut Graph<Inst>) {
        improver.fold(graph);
    }

    fn hoist(improver: &mut Improver, graph: &mut Graph<Inst>) {
        improver.hoist(graph);
    }

    #[inline]
    fn function(&self) -> &'a Function {
        self.function
    }

    #[inline]
    fn settings(&self) -> &'a Settings {
        self.settings
    }

    #[inline(always)]
    fn draft(&mut self) -> &mut Draft<Inst> {
        self.assembler
    }

    fn prologue(&mut self, size: u64, saved: RegSet) {
        let (assembler, has_exports) = (&mut *self.assembler, self.settings.options.has_exports);
        assembler.origin = Origin::synthetic(Synthetic::Frame);
        frame::open(assembler, size.next_multiple_of(16), saved);
        // The rest has no counterpart in what was selected, and changes only `x16` and the flags.
        let checked = assembler.written.len();
        if let Some(origin) = self.function.stack_check {
            let overflow = assembler.new_label();
            assembler.emit_inline(Inst::access(Op::Load, Size::Double, X16, STACK_LIMIT));
            assembler.emit_inline(frame::compare_stack_pointer(X16));
            assembler.emit_inline(Inst::jump_if(Condition::Below, overflow));
            let resume = has_exports.then(|| assembler.new_label());
            if let Some(resume) = resume {
                assembler.emit(Inst::label(resume));
            }
            self.stubs.overflow = Some(Overflow { label: overflow, origin, resume });
        }
        if has_exports {
            frame::probe(assembler);
        }
        assembler.written.truncate(checked);
    }

    fn prologue_spoils(&self, _: u64) -> bool {
        false
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn emit(&mut self, inst: Inst) {
        match inst.op {
            Op::Blame => self.blame(),
            Op::FailIf => self.fail_if(inst.condition, inst.immediate as u8),
            Op::Fail => self.fail(inst.immediate as u8),
            Op::Return => frame::close(self.assembler, self.settings.options.has_exports),
            Op::Call => self.call(inst.symbol(), RegSet(inst.immediate as u64)),
            _ => self.assembler.emit_inline(inst),
        }
    }

    #[inline(never)]
    fn emit_any(&mut self, inst: Inst) {
        if let Some((compare, origin)) = self.held.take() {
            if let Some(branch) = self.merged(compare, inst) {
                let label = inst.target().unwrap_or_else(|| self.stubs.failure(self.assembler, inst.immediate as u8));
                return self.assembler.emit(branch.to(label));
            }
            let current = std::mem::replace(&mut self.assembler.origin, origin);
            self.assembler.emit(compare);
            self.assembler.origin = current;
        }
        match inst.op {
            Op::CompareImmediate if inst.immediate == 0 => self.held = Some((inst, self.assembler.origin)),
            Op::TestImmediate if inst.immediate.count_ones() == 1 => self.held = Some((inst, self.assembler.origin)),
            _ => self.emit(inst),
        }
    }

    fn counted(&mut self, inst: Inst, live: RegSet) {
        debug_assert!(self.held.is_none(), "what reads a comparison comes before anything that changes the flags");
        let [label, resume] = self.assembler.new_labels();
        let mut live = live;
        if inst.op == Op::Retain {
            self.count_among_threads(inst.d, None, resume);
            return self.assembler.emit(Inst::label(resume));
        } else if inst.op == Op::Release {
            if self.settings.options.has_threads {
                self.count_among_threads(inst.d, Some(label), resume);
            } else {
                self.count_by(inst.d, -1);
            }
            self.assembler.emit_inline(Inst::jump_if_zero(Condition::Equal, X16, label));
        } else {
            self.assembler.emit_inline(Inst::access(Op::Load, Size::Double, X16, Mem::at(inst.d, buffer::COUNT)));
            self.assembler.emit_inline(Inst::compare_with(X16, 1));
            self.assembler.emit_inline(Inst::jump_if(Condition::NotEqual, label));
            let address = [inst.n, inst.m].into_iter().filter(|&reg| reg != ZR);
            live = address.fold(live.without(inst.d), RegSet::with);
        }
        self.assembler.emit_inline(Inst::label(resume));
        let origin = self.assembler.origin;
        self.stubs.slow_paths.push(SlowPath { label, resume, origin, inst, live: live & CALLER_SAVED });
    }

    /// Most releases follow a call or precede a return, where no register needs saving. Such a one calls its function
    /// in line, which is less code than a stub that jumps back.
    #[inline(always)]
    fn counted_briefly(&mut self, inst: Inst, live: RegSet) {
        if inst.op == Op::Unshare || self.settings.options.has_threads || !(live & CALLER_SAVED).is_empty() {
            return self.counted(inst, live);
        }
        let done = self.assembler.new_label();
        self.count_by(inst.d, -1);
        self.assembler.emit_inline(Inst::jump_if_zero(Condition::NotEqual, X16, done));
        if inst.d != X0 {
            self.assembler.emit_inline(Inst::copy(X0, inst.d));
        }
        // Freeing never stops, so no chain of calls needs this one's site.
        self.assembler.emit_inline(Inst::call(inst.symbol(), RegSet::of(&[X0])));
        self.assembler.emit_inline(Inst::label(done));
    }

    fn finish(mut self) -> Code {
        self.write_stubs();
        self.assembler.finish()
    }
}
