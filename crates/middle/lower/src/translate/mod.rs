//! Translates one function from MIR, an instruction at a time.
//!
//! Blocks keep their numbers and their order. Those that an instruction needs for itself lie where it stood, so the
//! invariants of MIR's control flow carry over.

mod calls;
mod frame;
mod join;
mod places;
mod primitives;
mod slices;

use cerune_base::{List, NodeId, StopCode, Table};
use cerune_hir::{self as hir, TypeId};
use cerune_mir::{self as mir, Local};
use cerune_pir::{Address, BlockId, Cond, Inlined, Inst, Operand, Origin, Region, SlotId, Synthetic, Ty, Var, abi};
use cerune_stdlib::Runtime;

use self::frame::Home;
use crate::arithmetic::condition;
use crate::builder::Builder;
use crate::dispatch::at_offset;
use crate::glue::Glue;
use crate::layout::scalar_ty;
use crate::switch::Case;
use crate::value::{Memory, Value};

/// The tables of a [`Translator`], which a worker keeps from one function to the next.
#[derive(Default)]
pub(crate) struct Tables {
    homes: Table<Local, Home>,
    arguments: Vec<Operand>,
    cases: Vec<Case>,
    /// Variables whose values lie in a slot while one instruction needs their addresses.
    lent: Vec<(Var, SlotId)>,
    /// The slots that did so before, and are free again.
    spare_slots: Vec<(Ty, SlotId)>,
    slices: Vec<slices::LentSlice>,
}

pub(crate) struct Translator<'a> {
    out: Builder<'a>,
    mir: &'a mir::Function,
    tables: &'a mut Tables,
    /// The position of the instruction after the current one.
    next: usize,
    /// A variable that stands in for the current instruction's `dst`, which lives in this slot.
    pending_store: Option<(Var, SlotId)>,
    /// The array that the last instruction checked or unshared, and its buffer, which the next will likely want.
    recent_buffer: (mir::Place, Operand),
    is_export: bool,
    first_user_call: Option<Origin>,
    recursive_call: Option<Origin>,
}

fn block(block: mir::BlockId) -> BlockId {
    BlockId(block.0)
}

impl<'a> Translator<'a> {
    const NO_BUFFER: (mir::Place, Operand) = (mir::Place::NONE, Operand::NONE);

    pub fn run(out: Builder<'a>, mir: &'a mir::Function, tables: &'a mut Tables, body: &hir::Body) {
        let program = out.lowering.program;
        let signature = program.signature(mir.id);
        out.function.is_bundled = signature.source.is_bundled();
        out.function.is_allocator = out.function.is_bundled
            && matches!(
                Runtime::find(&program.file(signature.file).name, signature.name.as_str()),
                Some(Runtime::NewArray | Runtime::Repeat)
            );
        out.function.block_count = mir.block_count;
        out.function.origin_count = body.nodes.len() as u32;
        let source = out.pool.unspecialized(mir.id);
        if source != mir.id {
            let (is_bundled, call) = (out.function.is_bundled, Origin::synthetic(Synthetic::Frame));
            out.function.inlined.push(Inlined { first: Origin(0), func: source, is_bundled, call });
        }
        let mut this = Self {
            out,
            mir,
            tables,
            next: 1,
            pending_store: None,
            recent_buffer: Self::NO_BUFFER,
            is_export: signature.kind == hir::FunctionKind::Export,
            first_user_call: None,
            recursive_call: None,
        };
        let mir::Inst::Label(entry) = mir.insts[0] else { unreachable!("a function starts with a label") };
        this.out.push(Inst::Label(block(entry)));
        this.lay_out_frame(signature);
        let (insts, origins) = (&mir.insts[..], &mir.origins[..mir.insts.len()]);
        while let Some(inst) = insts.get(this.next) {
            let origin = origins[this.next];
            this.next += 1;
            this.out.origin = origin.node().map_or(Origin::synthetic(Synthetic::Frame), Origin::node);
            this.inst(inst);
        }
        this.guard_stack(body.root);
        if this.out.lowering.options.debug {
            this.list_bindings(body.locals.len());
        }
    }

    fn guard_stack(&mut self, root: NodeId) {
        let large_frame = self.has_large_frame().then_some(Origin::node(root));
        self.out.function.stack_check = self.recursive_call.or(self.first_user_call).or(large_frame);
    }

    #[inline(always)]
    fn inst(&mut self, inst: &mir::Inst) {
        match *inst {
            mir::Inst::Label(label) => self.out.push(Inst::Label(block(label))),
            mir::Inst::Jump(target) => self.out.push(Inst::Jump(block(target))),
            mir::Inst::Branch { op, ty, lhs, rhs, then, otherwise } => {
                let comparison = (condition(op), scalar_ty(ty), self.scalar(lhs), self.scalar(rhs));
                self.out.branch(comparison, block(then), block(otherwise));
            }
            mir::Inst::Binary { op, ty, dst, lhs, rhs } => {
                let (lhs, rhs, dst) = (self.scalar(lhs), self.scalar(rhs), self.target(dst));
                self.out.binary_operator(op, scalar_ty(ty), dst, lhs, rhs);
            }
            mir::Inst::Convert { how, from, to, dst, src } => {
                let (src, dst) = (self.scalar(src), self.target(dst));
                self.out.conversion(how, scalar_ty(from), scalar_ty(to), dst, src);
            }
            mir::Inst::Copy { dst, src } => self.assign(dst, src, true),
            mir::Inst::CheckIndex { array, index } => return self.check_index(array, index),
            mir::Inst::Unshare { array } => return self.unshare(array),
            _ => self.rarer_inst(inst),
        }
        self.recent_buffer = Self::NO_BUFFER;
        if let Some((var, slot)) = self.pending_store.take() {
            self.out.store_word(self.out.function.vars[var].ty, Memory::at(slot), var.into());
        }
    }

    #[inline(always)]
    fn rarer_inst(&mut self, inst: &mir::Inst) {
        match *inst {
            mir::Inst::Move { dst, src } => self.assign(dst, src, false),
            mir::Inst::Drop { place } => {
                let (ty, value) = self.typed(place);
                self.out.count(Glue::Release, ty, value);
                self.forget_slice(place);
            }
            mir::Inst::Borrow { dst, src } => self.borrow(dst, src),
            mir::Inst::Unary { op, ty, dst, src } => {
                let (src, dst) = (self.scalar(src), self.target(dst));
                self.out.unary_operator(op, scalar_ty(ty), dst, src);
            }
            mir::Inst::Compare { op, ty, dst, lhs, rhs } => self.compare(op, ty, dst, lhs, rhs),
            mir::Inst::IsUnique { dst, array } => {
                let address = Address::at(self.buffer(array), abi::buffer::COUNT).pinned();
                let count = self.out.word(Ty::I64, Value::Memory(Memory { address, region: Region::Any }));
                let (one, dst) = (self.out.int(1), self.target(dst));
                self.out.compare(dst, (Cond::Eq, Ty::I64, count, one));
            }
            mir::Inst::Length { dst, src } => {
                let length = self.length(src);
                self.define(dst, length);
            }
            mir::Inst::Variant { dst, src } => self.variant(dst, src),
            mir::Inst::SizeOf { dst, ty } => {
                let size = self.out.layout(ty).size;
                let size = self.out.int(size.into());
                self.define(dst, Value::Word(size));
            }
            mir::Inst::Build { dst, variant, fields } => self.build(dst, variant, fields),
            mir::Inst::Array { dst, elements } => self.array(dst, elements),
            mir::Inst::Repeat { dst, value } => self.repeat(dst, value),
            mir::Inst::Concat { dst, parts } => self.concat(dst, parts),
            mir::Inst::Builtin { op, dst, args } => self.builtin(op, dst, &self.mir.operands[args]),
            mir::Inst::Raw { op, dst, args } => self.raw(op, dst, &self.mir.operands[args]),
            mir::Inst::Call { dst, func, args, site } => self.call(dst, func, &self.mir.operands[args], site),
            mir::Inst::Print { value } => self.print(value),
            mir::Inst::Flush => {
                self.admit_effect();
                self.out.call_runtime(Runtime::Flush, &[]);
            }
            mir::Inst::Switch { value, cases, otherwise } => {
                let case = |case: &mir::Case| Case {
                    low: case.low as i64,
                    high: case.high as i64,
                    target: block(case.target),
                };
                self.tables.cases.clear();
                self.tables.cases.extend(self.mir.switches[cases].iter().map(case));
                let (ty, value) = (scalar_ty(self.type_of(value)), self.scalar(value));
                self.out.switch(ty, value, &self.tables.cases, block(otherwise));
            }
            mir::Inst::Return(value) => {
                let result = self.out.function.result.map_or(Operand::NONE, |ty| self.word(ty, value));
                if self.is_export {
                    self.out.call_runtime(Runtime::GiveWay, &[]);
                }
                self.out.push(Inst::Return(result));
            }
            mir::Inst::Panic { message } => {
                let message = self.word(Ty::Ptr, message);
                self.stop_with(StopCode::Panic, message);
            }
            mir::Inst::AssertFailed { message, lhs, rhs } => self.assertion_failed(message, lhs, rhs),
            mir::Inst::Stop(code) => self.out.push(Inst::Stop(code)),
            mir::Inst::Unreachable => self.out.push(Inst::Unreachable),
            _ => unreachable!("`inst` takes the common instructions"),
        }
    }

    fn compare(&mut self, op: hir::CompareOp, ty: TypeId, dst: Local, lhs: mir::Operand, rhs: mir::Operand) {
        let comparison = self.compare_slice(op, [lhs, rhs]).unwrap_or_else(|| {
            let (lhs, rhs) = (self.value(lhs), self.value(rhs));
            self.out.comparison(op, ty, lhs, rhs)
        });
        // A branch of the same node is that of a condition, which is the only use of its value.
        if let mir::Inst::Branch { op: hir::CompareOp::Ne, lhs, rhs, then, otherwise, .. } = self.mir.insts[self.next]
            && self.mir.origins[self.next] == self.mir.origins[self.next - 1]
            && lhs == dst.into()
            && self.mir.constant_bits(rhs) == Some(0)
        {
            self.next += 1;
            return self.out.branch(comparison, block(then), block(otherwise));
        }
        let dst = self.target(dst);
        self.out.compare(dst, comparison);
    }

    fn variant(&mut self, dst: Local, src: mir::Place) {
        let (ty, value) = self.typed(src);
        let ((from, tag), to) = (self.out.tag_of(ty, value), scalar_ty(self.mir.locals[dst].ty));
        if from == to {
            return self.define(dst, tag);
        }
        let (tag, dst) = (self.out.word(from, tag), self.target(dst));
        self.out.conversion(hir::Conversion::Wrap, from, to, dst, tag);
    }

    fn check_index(&mut self, array: mir::Place, index: mir::Operand) {
        let (length, index) = (self.length(array), self.scalar(index));
        let length = self.out.word(Ty::I64, length);
        if !self.out.bits(index).zip(self.out.bits(length)).is_some_and(|(index, length)| (0..length).contains(&index))
        {
            if self.out.lowering.options.notes_indices && !self.out.function.is_bundled {
                self.note_index(index, length);
            }
            self.out.check(StopCode::ArrayIndexOutOfBounds, Cond::Below, Ty::I64, index, length);
        }
    }

    fn note_index(&mut self, index: Operand, length: Operand) {
        let (state, one) = (self.out.data(cerune_pir::DataId::STATE), self.out.int(1));
        let bound = self.out.binary(cerune_pir::BinaryOp::Add, Ty::I64, length, one);
        self.out.store_word(Ty::I64, at_offset(state, abi::state::INDEX).loose(), index);
        self.out.store_word(Ty::I64, at_offset(state, abi::state::INDEX + 8).loose(), bound);
    }

    fn build(&mut self, dst: Local, variant: u32, fields: List) {
        let ty = self.mir.locals[dst].ty;
        if self.out.layout(ty).word.is_some() {
            let tag = self.out.int(variant.into());
            return self.define(dst, Value::Word(tag));
        }
        let whole = self.memory(dst.into());
        let whole = self.out.start_variant(ty, whole, variant);
        for (&field, number) in self.mir.operands[fields].iter().zip(0..) {
            let ((field_ty, value), to) = (self.typed(field), self.out.field(ty, whole, variant, number));
            self.out.store(field_ty, to, value);
        }
    }

    fn array(&mut self, dst: Local, elements: List) {
        let (ty, elements) = (self.mir.locals[dst].ty, &self.mir.operands[elements]);
        let element = self.out.element_type(ty);
        let first = if self.out.fixed_length(ty).is_some() {
            self.memory(dst.into())
        } else if elements.is_empty() {
            let empty = self.out.pool.intern_value(hir::Value::Aggregate { ty, variant: 0, parts: Box::default() });
            return self.assign(dst.into(), empty.into(), true);
        } else {
            let (new, buffer) = (self.out.runtime_for(Runtime::NewArray, element), self.target(dst));
            let length = self.out.int(elements.len() as i64);
            self.out.call(buffer, new, &[length]);
            self.out.elements_of_buffer(buffer.into())
        };
        for (&operand, index) in elements.iter().zip(0..) {
            let (value, index) = (self.value(operand), self.out.int(index));
            let to = self.out.element(element, first, index);
            self.out.store(element, to, value);
        }
    }

    fn repeat(&mut self, dst: Local, value: mir::Operand) {
        const LEAST_FILLED: u32 = 64;
        let ty = self.mir.locals[dst].ty;
        let ((element, value), first) = (self.typed(value), self.memory(dst.into()));
        let size = self.out.layout(ty).size;
        if let Value::Word(word) = value
            && size >= LEAST_FILLED
            && (word == Operand::ZERO || matches!(element, TypeId::U8 | TypeId::BOOL))
        {
            let (to, size) = (self.out.pointer(first), self.out.int(size.into()));
            return self.out.push(Inst::FillBytes { to, byte: word, size });
        }
        let length = self.out.fixed_length(ty).expect("only a fixed array is made by repeating");
        self.out.repeat(length, |out, index| {
            let to = out.element(element, first, index);
            out.store_copy(element, to, value);
        });
    }

    fn print(&mut self, value: mir::Operand) {
        self.admit_effect();
        let func = match self.type_of(value) {
            TypeId::STRING => self.out.runtime(Runtime::Print),
            ty => self.out.glue(Glue::Print, ty),
        };
        let argument = self.argument(value);
        self.out.call(Var::NONE, func, &[argument]);
    }

    fn assertion_failed(&mut self, message: mir::Operand, lhs: mir::Operand, rhs: mir::Operand) {
        let has_message = message != mir::Operand::NONE;
        // Showing both sides allocates, which a library that stands alone must not.
        let message = if lhs != mir::Operand::NONE && self.out.lowering.options.stop != Runtime::StopAlone {
            let text = self.start_text(message);
            for (label, side) in [(if has_message { "; left: " } else { "left: " }, lhs), (", right: ", rhs)] {
                self.out.append_literal(text.into(), label);
                let (ty, value) = self.typed(side);
                self.out.append_nested(text.into(), ty, value);
            }
            self.tables.spare_slots.push((Ty::Ptr, text));
            self.out.word(Ty::Ptr, Value::Memory(Memory::at(text)))
        } else if has_message {
            self.word(Ty::Ptr, message)
        } else {
            return self.out.push(Inst::Stop(StopCode::AssertionFailed));
        };
        self.stop_with(StopCode::AssertionFailed, message);
    }

    fn stop_with(&mut self, code: StopCode, message: Operand) {
        let code = self.out.int(code as i64);
        self.out.call_runtime(Runtime::StopWith, &[code, message]);
        self.out.push(Inst::Unreachable);
    }
}
