//! Takes instructions whose registers are settled, and expands the pseudo-instructions among them.
//!
//! It writes the prologue and the epilogues, and after the body the [`Stubs`].

use cerune_base::{FuncId, NodeId, NodeRef, StopCode, Symbol, Target};
use cerune_codegen::isa::Emit;
use cerune_codegen::optimize::Graph;
use cerune_codegen::routines::{Names, STACK_RESERVE};
use cerune_codegen::stubs::{Failure, Overflow, SlowPath, Stubs, Tail, node_bits};
use cerune_codegen::{Draft, Machine, Settings};
use cerune_link::{CallSite, Code, Referent};
use cerune_pir::abi::{buffer, state};
use cerune_pir::{DataId, Function, Origin, Synthetic};

use crate::abi::CALLER_SAVED;
use crate::assembler::Assembler;
use crate::lir::*;
use crate::{fold, select};

pub const BLAMED: Rm = Rm::Symbol(Referent::Data(DataId::STATE), state::BLAMED);
pub const STACK_LIMIT: Rm = Rm::Symbol(Referent::Data(DataId::STATE), state::STACK_LIMIT);
const PAGE_SIZE: i32 = 4096;

pub struct Emitter<'a> {
    assembler: &'a mut Assembler,
    function: &'a Function,
    settings: &'a Settings,
    stubs: &'a mut Stubs<Inst>,
}

impl<'a> Emitter<'a> {
    pub fn new(
        function: &'a Function,
        settings: &'a Settings,
        assembler: &'a mut Assembler,
        stubs: &'a mut Stubs<Inst>,
    ) -> Self {
        assembler.has_threads = settings.options.has_states;
        assembler.start(function.block_count);
        assembler.origin = Origin::synthetic(Synthetic::Frame);
        stubs.clear();
        Self { assembler, function, settings, stubs }
    }

    fn probes(&self, frame_size: u64) -> bool {
        let relies_on_guard_page = self.settings.target == Target::Windows || self.settings.options.has_exports;
        relies_on_guard_page && frame_size.next_multiple_of(16) >= PAGE_SIZE as u64
    }

    /// Jumps to `resume` if the frame starts below all of our stack, and so lies on that of some thread of C's. This
    /// reads no state but the limit, so any number of threads may do it at once.
    fn resume_on_other_stack(&mut self, resume: Label) {
        let frame = &self.assembler.code.frame;
        let (saved_bytes, size) = (8 * frame.saved.count_ones() as i32, frame.size as i32);
        for inst in [
            Inst::new(Op::Lea, Size::Quad, RSP, Rm::at(RBP, -saved_bytes)),
            Inst::on_reg(Op::Push, RAX),
            Inst::new(Op::Lea, Size::Quad, RAX, Rm::at(RBP, STACK_RESERVE)),
            Inst::new(Op::Compare, Size::Quad, RAX, STACK_LIMIT),
            Inst::on_reg(Op::Pop, RAX),
            Inst::new(Op::Lea, Size::Quad, RSP, Rm::at(RBP, -size)),
            Inst::jump_if(Condition::Below, resume),
        ] {
            self.assembler.emit(inst);
        }
    }

    fn blame(&mut self) {
        if let Some(site) = self.function.site(self.assembler.origin) {
            self.assembler.emit_inline(Inst::store_site(BLAMED, site));
        }
    }

    fn call(&mut self, target: Referent, arguments: RegSet) {
        self.assembler.emit_inline(Inst::call(target, arguments));
        if let Some(site) = self.function.site(self.assembler.origin) {
            let resume = self.assembler.offset();
            self.assembler.code.calls.push(CallSite { resume, site });
        }
    }

    fn fail_if(&mut self, condition: Condition, code: u8) {
        let label = self.stubs.failure(self.assembler, code);
        self.assembler.emit_inline(Inst::jump_if(condition, label));
    }

    /// Stops the program at the current origin.
    fn fail(&mut self, code: u8) {
        let site = self.function.site(self.assembler.origin);
        self.assembler.emit_inline(Inst::constant(RDI, node_bits(site) | i64::from(code)));
        let Names { fail, stop, .. } = self.settings.names;
        let (func, routine) = site.map_or((None, stop), |site| (Some(site.func), fail));
        let Some(row) = self.stubs.find_tail(func, routine) else {
            return self.tail(func, routine, Op::Call);
        };
        let label = self.stubs.tails[row].label;
        if !self.assembler.is_near(label) {
            // The next stubs make short jumps to this long one.
            self.stubs.tails[row].label = self.assembler.new_label();
            self.assembler.emit_inline(Inst::label(self.stubs.tails[row].label));
        }
        self.assembler.emit_inline(Inst::jump(label));
    }

    /// Writes a new tail, which goes on by `op`.
    fn tail(&mut self, func: Option<FuncId>, routine: Symbol, op: Op) {
        let label = self.assembler.new_label();
        self.stubs.tails.push(Tail { func, routine, label });
        self.assembler.emit_inline(Inst::label(label));
        if let Some(func) = func {
            self.assembler.emit_inline(Inst::store_site(BLAMED, NodeRef { func, node: NodeId(0) }));
        }
        self.assembler.emit(Inst::unary(op, Size::Long, Rm::Symbol(Referent::Named(routine), 0)));
    }

    fn truncate(&mut self, inst: Inst) {
        let assembler = &mut *self.assembler;
        let (label, resume) = (assembler.new_label(), assembler.new_label());
        assembler.emit_inline(Inst { op: Op::DoubleToInteger, size: Size::Quad, ..inst });
        assembler.emit_inline(Inst::immediate(Op::CompareImmediate, Size::Quad, inst.reg, 1));
        assembler.emit_inline(Inst::jump_if(Condition::Overflow, label));
        assembler.emit_inline(Inst::label(resume));
        self.stubs.truncations.push(SlowPath { label, resume, origin: assembler.origin, inst, live: RegSet::EMPTY });
    }

    fn doubtful_truncation(&mut self, SlowPath { label, resume, origin, inst, .. }: SlowPath<Inst>) {
        let (Some(site), Rm::Reg(source)) = (self.function.site(origin), inst.rm) else {
            unreachable!("a truncation has a site, and reads a register");
        };
        self.assembler.origin = origin;
        let (func, routine) = (Some(site.func), self.settings.names.check_truncation);
        let row = self.stubs.find_tail(func, routine).unwrap_or_else(|| {
            self.tail(func, routine, Op::Jump);
            self.stubs.tails.len() - 1
        });
        let assembler = &mut *self.assembler;
        assembler.emit_inline(Inst::label(label));
        assembler.emit_inline(Inst::new(Op::FloatToBits, Size::Quad, source, RCX));
        assembler.emit_inline(Inst::constant(RDX, node_bits(Some(site))));
        assembler.emit_inline(Inst::unary(Op::Call, Size::Long, Rm::Label(self.stubs.tails[row].label)));
        assembler.emit_inline(Inst::jump(resume));
    }

    fn slow_path(&mut self, SlowPath { label, resume, origin, inst, live }: SlowPath<Inst>) {
        let (integers, floats) = (live - RegSet::FLOATS, live & RegSet::FLOATS);
        let room = 8 * (floats.len() + live.len() % 2);
        let float_places = || floats.iter().zip((0..).step_by(8).map(|offset| Rm::at(RSP, offset)));

        self.assembler.origin = origin;
        self.assembler.emit_inline(Inst::label(label));
        for reg in integers.iter() {
            self.assembler.emit_inline(Inst::on_reg(Op::Push, reg));
        }
        if room > 0 {
            self.assembler.emit_inline(Inst::immediate(Op::SubImmediate, Size::Quad, RSP, room));
        }
        for (reg, place) in float_places() {
            self.assembler.emit(Inst::store(Size::Quad, place, reg));
        }
        if inst.reg != RDI {
            self.assembler.emit_inline(Inst::new(Op::Move, Size::Quad, RDI, inst.reg));
        }
        if inst.op == Op::Unshare {
            self.blame();
        }
        self.call(Referent::Function(FuncId(inst.immediate as u32)), RegSet::of(&[RDI]));
        if inst.op == Op::Unshare && inst.reg != RAX {
            self.assembler.emit(Inst::copy(inst.reg, RAX));
        }
        for (reg, place) in float_places() {
            self.assembler.emit(Inst::copy(reg, place));
        }
        if room > 0 {
            self.assembler.emit_inline(Inst::immediate(Op::AddImmediate, Size::Quad, RSP, room));
        }
        for reg in integers.iter().rev() {
            self.assembler.emit_inline(Inst::on_reg(Op::Pop, reg));
        }
        if inst.rm != Rm::None {
            self.assembler.emit(Inst::store(Size::Quad, inst.rm, inst.reg));
        }
        self.assembler.emit_inline(Inst::jump(resume));
    }
}

impl<'a> Emit<'a> for Emitter<'a> {
    type Inst = Inst;
    type Folder = fold::Folder;

    #[inline]
    fn select<M: Machine<Inst>>(function: &Function, settings: &Settings, machine: M) -> M {
        select::select(function, settings, machine)
    }

    fn fold(folder: &mut fold::Folder, graph: &mut Graph<Inst>) {
        folder.run(graph);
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

    fn take_care(&mut self) {
        self.assembler.shorten_later();
    }

    fn align_loop(&mut self, end: Label) {
        self.assembler.align_loop(end);
    }

    fn prologue(&mut self, size: u64, saved: RegSet) {
        let assembler = &mut *self.assembler;
        assembler.origin = Origin::synthetic(Synthetic::Frame);
        let size = size.next_multiple_of(16);
        open_frame(assembler, size, saved);
        if let Some(origin) = self.function.stack_check {
            let overflow = assembler.new_label();
            assembler.emit_inline(Inst::new(Op::Compare, Size::Quad, RSP, STACK_LIMIT));
            assembler.emit_inline(Inst::jump_if(Condition::Below, overflow));
            let resume = (self.settings.options.has_exports && fits_i32(size as i64)).then(|| assembler.new_label());
            if let Some(resume) = resume {
                assembler.emit_inline(Inst::label(resume));
            }
            self.stubs.overflow = Some(Overflow { label: overflow, origin, resume });
        }
        if self.probes(size) {
            probe_frame(self.assembler);
        }
    }

    /// It changes no other register than `rax`.
    fn prologue_spoils(&self, frame_size: u64) -> bool {
        self.probes(frame_size) || !fits_i32(frame_size.next_multiple_of(16) as i64)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn emit(&mut self, inst: Inst) {
        match inst.op {
            Op::Blame => self.blame(),
            Op::FailIf => self.fail_if(inst.condition, inst.immediate as u8),
            Op::Fail => self.fail(inst.immediate as u8),
            Op::Return => close_frame(self.assembler, self.settings.options.has_exports),
            Op::Call if let Rm::Symbol(target, 0) = inst.rm => self.call(target, RegSet(inst.immediate as u64)),
            Op::Truncate => self.truncate(inst),
            _ => self.assembler.emit_inline(inst),
        }
    }

    fn counted(&mut self, inst: Inst, live: RegSet) {
        let assembler = &mut *self.assembler;
        let (label, resume) = (assembler.new_label(), assembler.new_label());
        let count = Rm::at(inst.reg, buffer::COUNT);
        let mut live = live & CALLER_SAVED;
        if self.settings.options.has_threads && inst.op != Op::Unshare {
            lock_if_sharing(assembler, inst, label, resume);
        }
        if inst.op == Op::Retain {
            return assembler.emit_all(&[Inst::immediate(Op::AddImmediate, Size::Quad, count, 1), Inst::label(resume)]);
        } else if inst.op == Op::Release {
            assembler.emit_inline(Inst::immediate(Op::SubImmediate, Size::Quad, count, 1));
            assembler.emit_inline(Inst::jump_if(Condition::Equal, label));
        } else {
            assembler.emit_inline(Inst::immediate(Op::CompareImmediate, Size::Quad, count, 1));
            assembler.emit_inline(Inst::jump_if(Condition::NotEqual, label));
            live = live.without(inst.reg);
            if let Rm::Mem(Mem { base, index, .. }) = inst.rm {
                live = live.with(base).with(if index == Reg::NONE { base } else { index }) & CALLER_SAVED;
            }
        }
        assembler.emit_inline(Inst::label(resume));
        self.stubs.slow_paths.push(SlowPath { label, resume, origin: assembler.origin, inst, live });
    }

    #[inline(never)]
    fn emit_any(&mut self, inst: Inst) {
        self.emit(inst);
    }

    /// Most releases follow a call or precede a return, where no register needs saving. Such a one calls its function
    /// in line, which is half the code of a stub that jumps back.
    #[inline(always)]
    fn counted_briefly(&mut self, inst: Inst, live: RegSet) {
        if inst.op == Op::Unshare || self.settings.options.has_threads || !(live & CALLER_SAVED).is_empty() {
            return self.counted(inst, live);
        }
        let assembler = &mut *self.assembler;
        let done = assembler.new_label();
        assembler.emit_inline(Inst::immediate(Op::SubImmediate, Size::Quad, Rm::at(inst.reg, buffer::COUNT), 1));
        assembler.emit_inline(Inst::jump_if(Condition::NotEqual, done).near());
        if inst.reg != RDI {
            assembler.emit_inline(Inst::new(Op::Move, Size::Quad, RDI, inst.reg));
        }
        // Freeing never stops, so no chain of calls needs this one's site.
        assembler.emit_inline(Inst::call(Referent::Function(FuncId(inst.immediate as u32)), RegSet::of(&[RDI])));
        assembler.emit_inline(Inst::label(done));
    }

    fn finish(mut self) -> Code {
        for index in 0..self.stubs.slow_paths.len() {
            self.slow_path(self.stubs.slow_paths[index]);
        }
        for index in 0..self.stubs.truncations.len() {
            self.doubtful_truncation(self.stubs.truncations[index]);
        }
        if let Some(Overflow { label, origin, resume }) = self.stubs.overflow {
            self.assembler.origin = origin;
            self.assembler.emit_inline(Inst::label(label));
            if let Some(resume) = resume {
                self.resume_on_other_stack(resume);
            }
            self.assembler.emit_inline(Inst::copy(RSP, RBP));
            self.fail(StopCode::StackOverflow as u8);
        }
        for index in 0..self.stubs.failures.len() {
            let Failure { label, origin, code } = self.stubs.failures[index];
            self.assembler.origin = origin;
            self.assembler.emit_inline(Inst::label(label));
            self.fail(code);
        }
        self.assembler.finish()
    }
}

/// Comes right before the change of a count. While threads share buffers, it makes that change atomic, skips it for a
/// constant, and lets the only holder go straight to `free`.
fn lock_if_sharing(assembler: &mut Assembler, inst: Inst, free: Label, done: Label) {
    let alone = assembler.new_label();
    let compare = |size, place, value| Inst::immediate(Op::CompareImmediate, size, place, value);
    assembler.emit(compare(Size::Byte, Rm::at(THREAD_STATE, state::IS_SHARING), 0));
    assembler.emit(Inst::jump_if(Condition::Equal, alone).near());
    if inst.op == Op::Release {
        assembler.emit(compare(Size::Quad, Rm::at(inst.reg, buffer::COUNT), 1));
        assembler.emit(Inst::jump_if(Condition::Equal, free));
    }
    assembler.emit_all(&[
        compare(Size::Byte, Rm::at(inst.reg, buffer::COUNT + 7), 0),
        Inst::jump_if(Condition::NotEqual, done).near(),
        Inst::bare(Op::Lock),
        Inst::label(alone),
    ]);
}

/// Sets up a frame of `size` bytes, a multiple of 16, which start with the `saved` registers.
pub fn open_frame(assembler: &mut Assembler, size: u64, saved: RegSet) {
    let setup = assembler.offset();
    assembler.emit_inline(Inst::on_reg(Op::Push, RBP));
    assembler.emit_inline(Inst::copy(RBP, RSP));
    for reg in saved.iter() {
        assembler.emit_inline(Inst::on_reg(Op::Push, reg));
    }
    match size as i64 - 8 * i64::from(saved.len()) {
        0 => {}
        rest if fits_i32(rest) => assembler.emit_inline(Inst::immediate(Op::SubImmediate, Size::Quad, RSP, rest)),
        rest => {
            assembler.emit(Inst::constant(RAX, rest));
            assembler.emit(Inst::new(Op::Sub, Size::Quad, RSP, RAX));
        }
    }
    let ready = assembler.offset();
    let frame = &mut assembler.code.frame;
    (frame.size, frame.saved, frame.setup, frame.ready) = (size, saved.0 as u32, setup, ready);
}

/// Undoes [`open_frame`], and returns. `notes_return` is for unwind data that is exact even at that last instruction.
pub fn close_frame(assembler: &mut Assembler, notes_return: bool) {
    let saved = RegSet(assembler.code.frame.saved.into());
    let rest = assembler.code.frame.size as i64 - 8 * i64::from(saved.len());
    if saved.is_empty() && rest > 0 {
        assembler.emit_inline(Inst::bare(Op::Leave));
    } else {
        if !fits_i32(rest) {
            assembler.emit(Inst::new(Op::Lea, Size::Quad, RSP, Rm::at(RBP, -8 * saved.len() as i32)));
        } else if rest > 0 {
            assembler.emit_inline(Inst::immediate(Op::AddImmediate, Size::Quad, RSP, rest));
        }
        for reg in saved.iter().rev().chain([RBP]) {
            assembler.emit_inline(Inst::on_reg(Op::Pop, reg));
        }
    }
    if notes_return || assembler.keeps_lines {
        let offset = assembler.offset();
        assembler.code.frame.returns.push(offset);
    }
    assembler.emit_inline(Inst::bare(Op::Ret));
}

/// Touches each page of the frame from the top down, so that it cannot step over the stack's guard page.
fn probe_frame(assembler: &mut Assembler) {
    let next_page = assembler.new_label();
    assembler.emit(Inst::copy(RAX, RBP));
    assembler.emit(Inst::label(next_page));
    assembler.emit(Inst::immediate(Op::SubImmediate, Size::Quad, RAX, PAGE_SIZE));
    assembler.emit(Inst::new(Op::Test, Size::Long, RAX, Rm::at(RAX, 0)));
    assembler.emit(Inst::new(Op::Compare, Size::Quad, RAX, RSP));
    assembler.emit(Inst::jump_if(Condition::Above, next_page));
}
