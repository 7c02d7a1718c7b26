//! Appends instructions to one PIR function.
//!
//! The files beside this one add what lowering writes more than once: arithmetic, conversions, and the copying,
//! comparing and printing of values. Source functions and glue both use them.

use cerune_base::{FuncId, Map, StopCode, ValueId};
use cerune_hir::{GenericArg, InternPool, TypeId};
use cerune_pir::{
    BinaryOp, BlockId, Cond, DataId, Function, Inst, Operand, Origin, Slot, SlotId, Test, Ty, UnaryOp, Var,
};
use cerune_stdlib::Runtime;

use crate::glue::Glue;
use crate::sharing::{self, Handling, Sharing};
use crate::summary::Mentions;
use crate::{Layout, Layouts, Lowering};

/// The parts of a [`Test`], in its order.
pub(crate) type Comparison = (Cond, Ty, Operand, Operand);

#[inline]
fn test((cond, ty, lhs, rhs): Comparison) -> Test {
    Test { cond, ty, lhs, rhs }
}

/// What a worker has found out about one program, so that it asks no shared table twice.
#[derive(Default)]
pub(crate) struct Memo {
    layouts: Layouts,
    sharing: Sharing,
    /// By [`Runtime`], for those that are not generic.
    plain_runtime: Vec<Option<FuncId>>,
    runtime: Map<(Runtime, TypeId), FuncId>,
    glue: Map<(Glue, TypeId), FuncId>,
    pub empty_string: Option<ValueId>,
    /// Of the present function.
    pub mentions: Mentions,
}

pub(crate) struct Builder<'a> {
    pub lowering: &'a Lowering<'a>,
    pub pool: &'a InternPool,
    pub function: &'a mut Function,
    /// Of the instructions that follow.
    pub origin: Origin,
    /// The site of `origin` is sure to be stored already.
    pub is_blamed: bool,
    pub memo: &'a mut Memo,
}

impl<'a> Builder<'a> {
    pub fn new(lowering: &'a Lowering<'a>, function: &'a mut Function, memo: &'a mut Memo, origin: Origin) -> Self {
        Self { lowering, pool: lowering.program.pool(), function, origin, is_blamed: false, memo }
    }

    #[inline]
    pub fn layout(&mut self, ty: TypeId) -> Layout {
        self.memo.layouts.of(self.pool, ty)
    }

    /// The number by which a record names `func`, which an edit elsewhere may change.
    pub fn function_number(&mut self, func: FuncId) -> Operand {
        let number = self.lowering.program.function_number(func);
        self.memo.mentions.numbered.push((func, number));
        self.int(number.into())
    }

    #[inline]
    pub fn field_offset(&mut self, ty: TypeId, variant: u32, field: u32) -> u32 {
        self.memo.layouts.offset(self.pool, ty, variant, field)
    }

    #[inline]
    pub fn runtime(&mut self, which: Runtime) -> FuncId {
        match self.memo.plain_runtime.get(which as usize) {
            Some(&Some(known)) => known,
            _ => self.look_up_runtime(which),
        }
    }

    #[cold]
    fn look_up_runtime(&mut self, which: Runtime) -> FuncId {
        self.memo.plain_runtime.resize(Runtime::ALL.len(), None);
        *self.memo.plain_runtime[which as usize].insert(self.lowering.program.bundled(
            which.module(),
            which.name(),
            &[],
        ))
    }

    /// The instance of a generic runtime function.
    pub fn runtime_for(&mut self, which: Runtime, ty: TypeId) -> FuncId {
        if let Some(&known) = self.memo.runtime.get(&(which, ty)) {
            return known;
        }
        let handling = sharing::handling(which.module(), which.name(), self.lowering.options.is_parallel);
        let argument = handling.map_or(ty, |handling| self.representative(ty, handling));
        let func = self.runtime_instance(which, argument);
        self.memo.runtime.insert((which, ty), func);
        func
    }

    fn runtime_instance(&mut self, which: Runtime, ty: TypeId) -> FuncId {
        *self
            .memo
            .runtime
            .entry((which, ty))
            .or_insert_with(|| self.lowering.program.bundled(which.module(), which.name(), &[GenericArg::Type(ty)]))
    }

    pub fn glue(&mut self, kind: Glue, ty: TypeId) -> FuncId {
        let ty = match kind {
            Glue::Retain => self.representative(ty, Handling::Copies),
            Glue::Release => self.representative(ty, Handling::Drops),
            _ => ty,
        };
        *self.memo.glue.entry((kind, ty)).or_insert_with(|| kind.instance(self.pool, ty.0))
    }

    /// The function that serves for `func`, which is bundled.
    pub fn shared_instance(&mut self, func: FuncId) -> FuncId {
        if !self.lowering.options.is_compact {
            return func;
        }
        self.memo.sharing.instance(self.lowering, &mut self.memo.layouts, func)
    }

    fn representative(&mut self, ty: TypeId, handling: Handling) -> TypeId {
        if !self.lowering.options.is_compact {
            return ty;
        }
        self.memo.sharing.representative(self.pool, &mut self.memo.layouts, ty, handling)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push(&mut self, inst: Inst) {
        self.memo.mentions.note(&inst, self.origin);
        self.function.push(inst, self.origin);
    }

    #[inline]
    pub fn var(&mut self, ty: Ty) -> Var {
        self.function.new_var(ty)
    }

    /// The address of static data. Only what is named through here goes into the image.
    pub fn data(&mut self, data: DataId) -> Operand {
        self.memo.mentions.data.add(data);
        data.into()
    }

    pub fn slot(&mut self, size: u32) -> SlotId {
        self.function.slots.push(Slot { size, name: None })
    }

    #[inline]
    pub fn int(&mut self, bits: i64) -> Operand {
        self.function.constant(bits)
    }

    pub fn float(&mut self, ty: Ty, value: f64) -> Operand {
        self.int(if ty == Ty::F32 { (value as f32).to_bits().into() } else { value.to_bits() as i64 })
    }

    #[inline]
    pub fn bits(&self, operand: Operand) -> Option<i64> {
        self.function.constant_bits(operand)
    }

    /// Appends an instruction whose result is a new variable.
    #[inline]
    pub fn compute(&mut self, ty: Ty, inst: impl FnOnce(Var) -> Inst) -> Operand {
        let dst = self.var(ty);
        self.push(inst(dst));
        dst.into()
    }

    pub fn in_variable(&mut self, ty: Ty, src: Operand) -> Operand {
        if src.var().is_some() { src } else { self.compute(ty, |dst| Inst::Copy { dst, src }) }
    }

    pub fn unary(&mut self, op: UnaryOp, ty: Ty, src: Operand) -> Operand {
        self.compute(ty, |dst| Inst::Unary { op, dst, src })
    }

    pub fn binary(&mut self, op: BinaryOp, ty: Ty, lhs: Operand, rhs: Operand) -> Operand {
        self.compute(ty, |dst| Inst::Binary { op, dst, lhs, rhs })
    }

    pub fn convert(&mut self, to: Ty, from: Ty, src: Operand) -> Operand {
        if to == from { src } else { self.compute(to, |dst| Inst::Convert { dst, from, src }) }
    }

    pub fn bitcast(&mut self, to: Ty, from: Ty, src: Operand) -> Operand {
        self.compute(to, |dst| Inst::Bitcast { dst, from, src })
    }

    pub fn select(&mut self, ty: Ty, comparison: Comparison, then: Operand, otherwise: Operand) -> Operand {
        self.compute(ty, |dst| Inst::Select { dst, test: test(comparison), then, otherwise })
    }

    #[inline]
    pub fn compare(&mut self, dst: Var, comparison: Comparison) {
        self.push(Inst::Compare { dst, test: test(comparison) });
    }

    /// 1 if the comparison holds and otherwise 0, in an integer type.
    pub fn flag(&mut self, ty: Ty, comparison: Comparison) -> Operand {
        let holds = self.var(Ty::U8);
        self.compare(holds, comparison);
        self.convert(ty, Ty::U8, holds.into())
    }

    #[inline]
    pub fn check(&mut self, code: StopCode, cond: Cond, ty: Ty, lhs: Operand, rhs: Operand) {
        self.push(Inst::Check { code, test: Test { cond, ty, lhs, rhs } });
    }

    /// Calls bundled code that may stop. `dst` is `NONE` for no result.
    pub fn call(&mut self, dst: Var, func: FuncId, args: &[Operand]) {
        let args = self.function.operands.push(args);
        self.push(Inst::Call { dst, func, args, blames: !self.is_blamed });
    }

    /// Calls user code, or bundled code that cannot stop.
    pub fn call_without_blame(&mut self, dst: Var, func: FuncId, args: &[Operand]) {
        let args = self.function.operands.push(args);
        self.push(Inst::Call { dst, func, args, blames: false });
    }

    pub fn call_runtime(&mut self, which: Runtime, args: &[Operand]) {
        let func = self.runtime(which);
        self.call(Var::NONE, func, args);
    }

    /// As [`Self::call`], into a new variable.
    pub fn call_for(&mut self, ty: Ty, func: FuncId, args: &[Operand]) -> Operand {
        let dst = self.var(ty);
        self.call(dst, func, args);
        dst.into()
    }

    #[inline]
    pub fn block(&mut self) -> BlockId {
        self.function.new_block()
    }

    #[inline]
    pub fn branch(&mut self, comparison: Comparison, then: BlockId, otherwise: BlockId) {
        self.push(Inst::Branch { test: test(comparison), then, otherwise });
    }

    /// Goes on in a new block if the comparison holds.
    pub fn require(&mut self, comparison: Comparison, otherwise: BlockId) {
        let next = self.block();
        self.branch(comparison, next, otherwise);
        self.push(Inst::Label(next));
    }

    /// Runs `body` for each index below `count`, which is at least 1.
    pub fn repeat(&mut self, count: u64, mut body: impl FnMut(&mut Self, Operand)) {
        const MOST_UNROLLED: u64 = 4;
        if count <= MOST_UNROLLED {
            for index in 0..count {
                let index = self.int(index as i64);
                body(self, index);
            }
            return;
        }
        let (index, head, done) = (self.var(Ty::I64), self.block(), self.block());
        let (one, count) = (self.int(1), self.int(count as i64));
        self.push(Inst::Copy { dst: index, src: Operand::ZERO });
        self.push(Inst::Jump(head));
        self.push(Inst::Label(head));
        body(self, index.into());
        self.push(Inst::Binary { op: BinaryOp::Add, dst: index, lhs: index.into(), rhs: one });
        self.branch((Cond::Lt, Ty::I64, index.into(), count), head, done);
        self.push(Inst::Label(done));
    }
}
