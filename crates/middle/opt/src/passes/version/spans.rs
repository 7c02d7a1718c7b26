//! The least and greatest value that an index takes in a loop, as code that runs before the loop.
//!
//! Invariant: where a bound needs arithmetic, its inputs are first tested to be small, so that neither it nor any
//! value between the bounds can overflow. Bounds hold after the loop's test, not in its header.

use cerune_base::Map;
use cerune_pir::{BinaryOp, CheckedOp, Cond, Inst, Operand, Test, Ty, Var};

use super::plan::Prelude;
use crate::analysis::loops::{Counter, LoopForm};
use crate::body::{Body, Definitions};
use crate::passes::fold::{mirrored, wrapping};

/// A small number lies within ±2^`SMALL_BITS`.
const SMALL_BITS: u32 = 29;
const MAX_BITS: u32 = 62;
const MAX_DEPTH: u32 = 6;

#[derive(Clone, Copy)]
pub(super) struct Span {
    pub low: Operand,
    pub high: Operand,
}

/// The loop runs while `lesser + gap <= greater`, where the first never falls and the second never rises.
#[derive(Clone, Copy)]
struct Limit {
    lesser: End,
    greater: End,
    gap: i64,
}

#[derive(Clone, Copy)]
struct End {
    operand: Operand,
    start: Operand,
    /// 0 for a value that does not change; `None` for a checked step by a variable, which must not be negative.
    step: Option<i64>,
    stride: Operand,
}

pub(super) struct Spans<'a> {
    definitions: &'a Definitions,
    counters: Vec<Counter>,
    limit: Option<Limit>,
    /// By operand, and whether its inputs were tested to be small.
    known: Map<(Operand, bool), Span>,
}

fn arithmetic(inst: Inst) -> Option<(BinaryOp, Operand, Operand)> {
    match inst {
        Inst::Binary { op, lhs, rhs, .. } => Some((op, lhs, rhs)),
        Inst::Checked { op, lhs, rhs, .. } => Some((wrapping(op), lhs, rhs)),
        _ => None,
    }
}

impl<'a> Spans<'a> {
    pub fn new(body: &Body, definitions: &'a Definitions, form: &LoopForm) -> Self {
        Self { definitions, counters: form.counters(body, definitions), limit: None, known: Map::default() }
    }

    /// Takes in the loop's test, once what is invariant in its header is known.
    pub fn set_limit(&mut self, prelude: &Prelude, form: &LoopForm, test: Test) -> Option<()> {
        let test = if matches!(test.cond, Cond::Gt | Cond::Ge) { mirrored(test)? } else { test };
        let gap = [Cond::Le, Cond::Lt].iter().position(|&cond| cond == test.cond && test.ty == Ty::I64)? as i64;
        let end = |operand: Operand| {
            let fixed = End { operand, start: operand, step: Some(0), stride: Operand::ZERO };
            if prelude.is_invariant(operand) {
                return Some(fixed);
            }
            if let Some(counter) = self.counter(operand) {
                return Some(End { start: counter.start, step: Some(counter.step), ..fixed });
            }
            let (_, start, next) =
                form.carried(prelude.out.body).into_iter().find(|&(var, ..)| operand == var.into())?;
            let Inst::Checked { op: CheckedOp::Add, lhs, rhs: stride, .. } = self.definitions.get(next) else {
                return None;
            };
            (lhs == operand && prelude.is_invariant(stride)).then_some(End { start, step: None, stride, ..fixed })
        };
        let (lesser, greater) = (end(test.lhs)?, end(test.rhs)?);
        self.limit =
            (lesser.step.is_none_or(|step| step >= 0) && greater.step? <= 0).then_some(Limit { lesser, greater, gap });
        Some(())
    }

    fn counter(&self, operand: Operand) -> Option<Counter> {
        self.counters
            .iter()
            .copied()
            .find(|counter| operand == counter.var.into() && counter.step.unsigned_abs() < 1 << 16)
    }

    /// Whether the loop's test gives the number of iterations.
    fn is_counted(&self) -> bool {
        self.limit.is_some_and(|limit| {
            matches!((limit.lesser.step, limit.greater.step), (Some(1), Some(0)) | (Some(0), Some(-1)))
        })
    }

    /// The bits that an `I64` needs if its inputs are small, or `None` if it has no span.
    pub fn bits(&self, prelude: &Prelude, operand: Operand) -> Option<u32> {
        self.bits_within(prelude, operand, MAX_DEPTH)
    }

    fn bits_within(&self, prelude: &Prelude, operand: Operand, depth: u32) -> Option<u32> {
        let body = &*prelude.out.body;
        if let Some(bits) = body.bits(operand) {
            return Some(i64::BITS - bits.unsigned_abs().leading_zeros());
        }
        let is_limited =
            self.limit.is_some_and(|limit| [limit.lesser.operand, limit.greater.operand].contains(&operand));
        let is_computed = self.known.contains_key(&(operand, true)) && !prelude.is_outside(operand);
        if is_limited && !prelude.is_invariant(operand) || prelude.is_invariant(operand) && !is_computed {
            return Some(SMALL_BITS + 1);
        }
        if let Some(counter) = self.counter(operand) {
            return self.is_counted().then_some(SMALL_BITS + 4 + counter.step.unsigned_abs().max(1).ilog2());
        }
        let Some((op, lhs, rhs)) = arithmetic(self.definitions.get(operand)) else {
            return prelude.is_invariant(operand).then_some(SMALL_BITS + 1);
        };
        let bits = |operand| self.bits_within(prelude, operand, depth.checked_sub(1)?);
        let bits = match op {
            BinaryOp::Add | BinaryOp::Sub => bits(lhs)?.max(bits(rhs)?) + 1,
            BinaryOp::Mul if prelude.is_invariant(lhs) || prelude.is_invariant(rhs) => bits(lhs)? + bits(rhs)?,
            BinaryOp::Shr | BinaryOp::Div if body.bits(rhs).is_some_and(|by| (1..64).contains(&by)) => bits(lhs)?,
            _ => return None,
        };
        (bits <= MAX_BITS).then_some(bits)
    }

    /// For an operand that has [`Self::bits`].
    pub fn span(&mut self, prelude: &mut Prelude, operand: Operand, is_small: bool) -> Span {
        if let Some(&known) = self.known.get(&(operand, true)).or(self.known.get(&(operand, is_small))) {
            return known;
        }
        let span = if prelude.is_invariant(operand) {
            if is_small && operand.var().is_some() {
                require_small(prelude, operand);
            }
            return Span { low: operand, high: operand };
        } else if let Some(limit) =
            self.limit.filter(|limit| [limit.lesser.operand, limit.greater.operand].contains(&operand))
        {
            limit.span(prelude, operand, is_small)
        } else if let Some((counter, limit)) = self.counter(operand).zip(self.limit) {
            let driver = if limit.lesser.step == Some(0) { limit.greater } else { limit.lesser };
            let Span { low, high } = self.span(prelude, driver.operand, true);
            require_small(prelude, counter.start);
            let iterations = prelude.out.binary(BinaryOp::Sub, Ty::I64, high, low);
            let distance = prelude.out.with_constant(BinaryOp::Mul, Ty::I64, iterations, counter.step);
            let end = prelude.out.binary(BinaryOp::Add, Ty::I64, counter.start, distance);
            if counter.step > 0 {
                Span { low: counter.start, high: end }
            } else {
                Span { low: end, high: counter.start }
            }
        } else {
            let (op, lhs, rhs) = arithmetic(self.definitions.get(operand)).expect("only arithmetic has bits");
            let span = self.combine(prelude, op, lhs, rhs);
            self.known.insert((operand, true), span);
            span
        };
        self.known.insert((operand, is_small), span);
        span
    }

    fn combine(&mut self, prelude: &mut Prelude, op: BinaryOp, mut lhs: Operand, mut rhs: Operand) -> Span {
        if op == BinaryOp::Mul && !prelude.is_invariant(rhs) {
            (lhs, rhs) = (rhs, lhs);
        }
        let (mut left, mut right) = (self.span(prelude, lhs, true), self.span(prelude, rhs, true));
        match (op, prelude.out.body.bits(rhs)) {
            (BinaryOp::Sub, _) => right = Span { low: right.high, high: right.low },
            (BinaryOp::Mul, Some(..0)) => left = Span { low: left.high, high: left.low },
            (BinaryOp::Mul, None) if left.low != left.high => prelude.require(Cond::Ge, rhs, Operand::ZERO),
            _ => {}
        }
        let low = prelude.out.binary(op, Ty::I64, left.low, right.low);
        let is_fixed = left.low == left.high && right.low == right.high;
        Span { low, high: if is_fixed { low } else { prelude.out.binary(op, Ty::I64, left.high, right.high) } }
    }

    /// Whether `var` is the next value of a counter that is known to be small.
    pub fn is_small_step(&self, prelude: &Prelude, var: Var) -> bool {
        arithmetic(self.definitions.get(var.into())).is_some_and(|(op, lhs, rhs)| {
            let is_short = prelude.out.body.bits(rhs).is_some_and(|step| step.unsigned_abs() < 1 << SMALL_BITS);
            op != BinaryOp::Mul && is_short && self.known.contains_key(&(lhs, true))
        })
    }
}

fn require_small(prelude: &mut Prelude, operand: Operand) {
    if prelude.is_new_test(Test { cond: Cond::Eq, ty: Ty::I64, lhs: operand, rhs: Operand::NONE }) {
        let biased = prelude.out.with_constant(BinaryOp::Add, Ty::I64, operand, 1 << SMALL_BITS);
        let width = prelude.out.body.constant(2 << SMALL_BITS);
        prelude.require(Cond::Below, biased, width);
    }
}

impl Limit {
    fn span(self, prelude: &mut Prelude, operand: Operand, is_small: bool) -> Span {
        let Self { lesser, greater, gap } = self;
        prelude.require(if gap == 1 { Cond::Lt } else { Cond::Le }, lesser.start, greater.start);
        // Only a longer step than the gap could wrap around.
        if is_small || [lesser.step, greater.step].iter().flatten().any(|step| step.abs() > gap) {
            require_small(prelude, lesser.start);
            require_small(prelude, greater.start);
        }
        if lesser.step.is_none() {
            prelude.require(Cond::Ge, lesser.stride, Operand::ZERO);
        }
        let (own, other, sign) = if operand == lesser.operand { (lesser, greater, 1) } else { (greater, lesser, -1) };
        let out = &mut prelude.out;
        let mut end = out.with_constant(BinaryOp::Add, Ty::I64, other.start, -sign * gap);
        if let Some(step) = own.step.filter(|step| step.abs() > 1) {
            let distance = out.binary(BinaryOp::Sub, Ty::I64, end, own.start);
            let excess = out.with_constant(BinaryOp::Rem, Ty::I64, distance, step.abs());
            end = out.binary(BinaryOp::Sub, Ty::I64, end, excess);
        }
        if sign > 0 { Span { low: own.start, high: end } } else { Span { low: end, high: own.start } }
    }
}
