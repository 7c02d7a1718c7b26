//! Deletes checks that cannot fail and tests that cannot differ, by what is known of the numbers in them.
//!
//! We walk the dominator tree, learning from each assignment, branch and passed check. For loops the walk is first
//! made without changing anything, hoping that a parameter that starts at 0 or more stays so, and is made again
//! without each hope that fails. It also finds which parameters only rise or only fall.
//!
//! Invariant: a check is deleted or left in place, never moved, so a failing program stops at the same span, with the
//! same output. Cost: one walk without loops, and at most `MAX_SURVEYS + 1` with them.

mod division;
mod facts;
mod interval;
mod multiples;

use std::mem::take;

use cerune_base::Table;
use cerune_pir::abi::buffer;
use cerune_pir::{BinaryOp, BlockId, Cond, Inst, Operand, Region, Test, Ty, UnaryOp, Var};

use self::division::Division;
use self::facts::{Facts, Term};
pub(crate) use self::interval::Interval;
use super::fold::{negated, wrapping};
use super::{Context, flow};
use crate::analysis::calls::CallGraph;
use crate::body::{Body, Definitions};
use crate::emitter::Emitter;

const MAX_SURVEYS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Survey,
    Simplify,
    /// Also trades division for multiplication.
    Divide,
}

/// What a survey found of a parameter of a loop's header.
#[derive(Clone, Copy)]
struct Trend {
    is_natural: bool,
    rises: bool,
    falls: bool,
    /// Holds all that the edges that close the loop pass to it.
    next: Option<Interval>,
}

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    simplify(body, context.graph, Mode::Simplify)
}

pub(super) fn run_with_division(body: &mut Body, context: &Context) -> bool {
    multiples::run(body) | simplify(body, context.graph, Mode::Divide) | division::share_quotients(body)
}

fn simplify(body: &mut Body, graph: &CallGraph, mode: Mode) -> bool {
    let definitions = Definitions::of(body);
    let hopeful = Trend { is_natural: true, rises: true, falls: true, next: None };
    let mut trends = Table::filled(body.function.vars.len(), hopeful);
    let surveys = if body.cfg.loops().is_empty() { 0 } else { MAX_SURVEYS };
    for survey in 1..=surveys {
        let is_hopeful = survey < MAX_SURVEYS;
        trends
            .rows
            .iter_mut()
            .for_each(|trend| *trend = Trend { is_natural: trend.is_natural && is_hopeful, ..hopeful });
        if !Walk::new(body, graph, &definitions, &mut trends, Mode::Survey).run(body).was_wrong {
            break;
        }
    }
    let Walk { is_changed, lost_edges, .. } = Walk::new(body, graph, &definitions, &mut trends, mode).run(body);
    if lost_edges {
        body.refresh();
        flow::tidy(body);
    }
    is_changed || lost_edges
}

struct Walk<'a> {
    mode: Mode,
    graph: &'a CallGraph,
    definitions: &'a Definitions,
    trends: &'a mut Table<Var, Trend>,
    facts: Facts,
    /// For each parameter, what the blocks visited so far pass to it.
    arriving: Table<Var, Option<Interval>>,
    /// For a parameter that chooses the lesser or greater of two values: it is at most, or at least, each of them.
    orders: Vec<(Var, Term, bool)>,
    is_reached: Table<BlockId, bool>,
    was_wrong: bool,
    is_changed: bool,
    lost_edges: bool,
}

impl<'a> Walk<'a> {
    fn new(
        body: &Body,
        graph: &'a CallGraph,
        definitions: &'a Definitions,
        trends: &'a mut Table<Var, Trend>,
        mode: Mode,
    ) -> Self {
        let mut is_reached = Table::filled(body.blocks.len(), false);
        is_reached[body.entry] = true;
        Self {
            mode,
            graph,
            definitions,
            facts: Facts::new(body),
            arriving: Table::filled(trends.len(), None),
            trends,
            orders: Vec::new(),
            is_reached,
            was_wrong: false,
            is_changed: false,
            lost_edges: false,
        }
    }

    fn run(mut self, body: &mut Body) -> Self {
        for position in 0..body.cfg.order().len() {
            let block = body.cfg.dominator_order()[position];
            if !self.is_reached[block] {
                continue;
            }
            self.facts.enter(body.cfg.dominator_depth(block));
            self.enter(body, block);
            if self.mode == Mode::Survey {
                body.blocks[block].nodes.iter().for_each(|node| self.learn(body, node.inst));
            } else {
                self.rewrite(body, block);
                self.facts.admit_new_vars(body);
            }
            self.leave(body, block);
        }
        self
    }

    fn enter(&mut self, body: &Body, block: BlockId) {
        let predecessors = body.cfg.predecessors(block);
        if let &[from] = predecessors
            && let Inst::Branch { test, then, otherwise } = body.blocks[from].exit.inst
            && let Some(test) = if block == then { Some(test) } else { negated(test) }.filter(|_| then != otherwise)
        {
            self.facts.assume(body, test);
        }
        let is_header = body.cfg.loop_headed_by(block).is_some();
        for (index, &param) in body.blocks[block].params.iter().enumerate() {
            let (ty, Some(first)) = (body.ty(param), self.arriving[param]) else { continue };
            if !is_header {
                self.facts.define(param, first);
                continue;
            }
            let (trend, is_surveyed) = (&mut self.trends[param], self.mode != Mode::Survey);
            let mut interval =
                if is_surveyed { trend.next.map_or(first, |next| next.union(first)) } else { Interval::of(ty) };
            trend.is_natural &= is_surveyed || first.low >= 0;
            if trend.is_natural {
                interval = interval.narrowed(Interval::new(0, i128::MAX));
            }
            let term = self.facts.define(param, interval);
            let mut entries = predecessors.iter().filter(|&&from| !body.cfg.dominates(block, from));
            if let (true, Some(&from), None) = (is_surveyed, entries.next(), entries.next()) {
                let start = self.facts.term(body, ty, body.blocks[from].args[index]);
                if trend.rises {
                    self.facts.assume_at_most(start, term);
                }
                if trend.falls {
                    self.facts.assume_at_most(term, start);
                }
            }
        }
        while let Some((param, bound, is_upper)) =
            self.orders.pop_if(|(param, ..)| body.blocks[block].params.contains(param))
        {
            let term = self.facts.term(body, body.ty(param), param.into());
            if is_upper { self.facts.assume_at_most(term, bound) } else { self.facts.assume_at_most(bound, term) }
        }
    }

    fn leave(&mut self, body: &mut Body, block: BlockId) {
        let exit = body.blocks[block].exit.inst;
        let decided = match exit {
            Inst::Branch { test, then, otherwise } => {
                self.facts.decide(body, test).map(|holds| if holds { then } else { otherwise })
            }
            _ => None,
        };
        let exit = decided.map_or(exit, Inst::Jump);
        if decided.is_some() && self.mode != Mode::Survey {
            (body.blocks[block].exit.inst, self.lost_edges) = (exit, true);
        }
        body.function.each_successor(exit, |target| self.is_reached[target] = true);
        let Inst::Jump(target) = exit else { return };
        let closes_loop = body.cfg.dominates(target, block);
        for (index, (&param, &arg)) in body.blocks[target].params.iter().zip(&body.blocks[block].args).enumerate() {
            let ty = body.ty(param);
            if !ty.is_integer() {
                continue;
            }
            let value = self.facts.term(body, ty, arg);
            let interval = Interval::of(ty).narrowed(self.facts.interval(value));
            if !closes_loop {
                self.arriving[param] = Some(self.arriving[param].map_or(interval, |others| others.union(interval)));
                self.note_order(body, block, target, index, value);
            } else if self.mode == Mode::Survey {
                let (trend, current) = (&mut self.trends[param], self.facts.term(body, ty, param.into()));
                self.was_wrong |= trend.is_natural && interval.low < 0;
                trend.is_natural &= interval.low >= 0;
                trend.rises = trend.rises && self.facts.is_at_most(current, value);
                trend.falls = trend.falls && self.facts.is_at_most(value, current);
                trend.next = Some(trend.next.map_or(interval, |others| others.union(interval)));
            }
        }
    }

    /// If this arm passes less than the other, the parameter is at most what the other passes; and so for more.
    fn note_order(&mut self, body: &Body, block: BlockId, join: BlockId, index: usize, value: Term) {
        let &[first, second] = body.cfg.predecessors(join) else { return };
        let (param, other) = (body.blocks[join].params[index], if block == first { second } else { first });
        let is_bare = |arm: BlockId| body.blocks[arm].nodes.is_empty() && body.cfg.predecessors(arm).len() == 1;
        if is_bare(other) && body.cfg.immediate_dominator(other) == body.cfg.immediate_dominator(join) {
            let bound = self.facts.term(body, body.ty(param), body.blocks[other].args[index]);
            if self.facts.is_at_most(value, bound) {
                self.orders.push((param, bound, true));
            } else if self.facts.is_at_most(bound, value) {
                self.orders.push((param, bound, false));
            }
        }
    }

    fn terms(&self, body: &Body, dst: Var, lhs: Operand, rhs: Operand) -> [Term; 2] {
        [lhs, rhs].map(|operand| self.facts.term(body, body.ty(dst), operand))
    }

    /// Where the result lies before it wraps or stops.
    fn exact(&self, op: BinaryOp, ty: Ty, [lhs, rhs]: [Term; 2]) -> Interval {
        let exact = Interval::apply(op, ty, self.facts.interval(lhs), self.facts.interval(rhs));
        match op {
            BinaryOp::Sub if exact.low < 0 && self.facts.is_at_most(rhs, lhs) => {
                exact.narrowed(Interval::new(self.facts.is_at_most(rhs.plus(1), lhs).into(), i128::MAX))
            }
            BinaryOp::Mul if lhs == rhs => exact.narrowed(Interval::new(0, i128::MAX)),
            _ => exact,
        }
    }

    fn learn(&mut self, body: &Body, inst: Inst) {
        let ty = inst.dst().map_or(Ty::Ptr, |dst| body.ty(dst));
        match inst {
            Inst::Check { test, .. } => self.facts.assume(body, test),
            Inst::Call { .. } if let Some(length) = self.graph.allocated_length(&body.function, inst) => {
                self.facts.narrow(self.facts.term(body, Ty::I64, length), Interval::new(0, buffer::MAX_LENGTH.into()));
            }
            Inst::Convert { dst, from, src } if ty != Ty::Ptr => {
                let exact = match ty {
                    Ty::F32 => Interval::new(-1 << f32::MANTISSA_DIGITS, 1 << f32::MANTISSA_DIGITS),
                    Ty::F64 => Interval::new(-1 << f64::MANTISSA_DIGITS, 1 << f64::MANTISSA_DIGITS),
                    _ => Interval::of(ty),
                };
                if let Some(term) =
                    self.facts.whole(body, from, src).filter(|&term| self.facts.interval(term).is_within(exact))
                {
                    self.facts.equate(dst, term);
                }
            }
            _ if !ty.is_integer() => {}
            Inst::Copy { dst, src } => self.facts.equate(dst, self.facts.term(body, ty, src)),
            Inst::Load { dst, region: Region::Length, .. } => {
                _ = self.facts.define(dst, Interval::new(0, buffer::MAX_LENGTH.into()))
            }
            Inst::Compare { dst, .. } => _ = self.facts.define(dst, Interval::new(0, 1)),
            Inst::Unary { op: UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros, dst, .. } => {
                self.facts.define(dst, Interval::new(0, 64));
            }
            Inst::Select { dst, test, then, otherwise } => {
                let [then, otherwise] = self.terms(body, dst, then, otherwise);
                match self.facts.decide(body, test) {
                    Some(holds) => self.facts.equate(dst, if holds { then } else { otherwise }),
                    None => _ = self.facts.define(dst, self.facts.interval(then).union(self.facts.interval(otherwise))),
                }
            }
            Inst::Binary { op, dst, lhs, rhs } => {
                self.learn_result(op, ty, dst, self.terms(body, dst, lhs, rhs), false)
            }
            Inst::Checked { op, dst, lhs, rhs } => {
                self.learn_result(wrapping(op), ty, dst, self.terms(body, dst, lhs, rhs), true)
            }
            _ => {}
        }
    }

    fn learn_result(&mut self, op: BinaryOp, ty: Ty, dst: Var, [lhs, rhs]: [Term; 2], is_checked: bool) {
        let exact = self.exact(op, ty, [lhs, rhs]);
        if !is_checked && !exact.is_within(Interval::of(ty)) {
            return;
        }
        let facts = &mut self.facts;
        let (left, right) = (facts.interval(lhs), facts.interval(rhs));
        if let (BinaryOp::Add | BinaryOp::Sub, Some(step)) = (op, right.only_value()) {
            let sum = lhs.plus(if op == BinaryOp::Add { step } else { -step });
            facts.equate(dst, sum);
            return facts.narrow(sum, Interval::of(ty));
        }
        let result = facts.define(dst, Interval::of(ty).narrowed(exact));
        let are_natural = left.low >= 0 && right.low >= 0;
        match op {
            BinaryOp::Add => {
                for (term, other) in [(lhs, right), (rhs, left)] {
                    if other.low >= 0 {
                        facts.assume_at_most(term.plus(other.low), result);
                    } else if other.high <= 0 {
                        facts.assume_at_most(result, term.plus(other.high));
                    }
                }
            }
            BinaryOp::Sub if right.low >= 0 => facts.assume_at_most(result, lhs.plus(-right.low)),
            BinaryOp::Div | BinaryOp::Shr if are_natural => {
                let shrinks = left.low > 0 && right.low > i128::from(op == BinaryOp::Div);
                facts.assume_at_most(result.plus(shrinks.into()), lhs);
            }
            BinaryOp::Rem if right.low >= 0 => facts.assume_at_most(result.plus(1), rhs),
            BinaryOp::And => {
                [(lhs, left), (rhs, right)]
                    .into_iter()
                    .filter(|(_, side)| side.low >= 0)
                    .for_each(|(term, _)| facts.assume_at_most(result, term));
            }
            _ => {}
        }
    }

    fn rewrite(&mut self, body: &mut Body, block: BlockId) {
        let nodes = take(&mut body.blocks[block].nodes);
        let mut out = Emitter::new(body, block, nodes.len());
        for node in nodes {
            out.origin = node.origin;
            let simpler = match node.inst {
                Inst::Check { test, .. } if self.facts.decide(out.body, test) == Some(true) => {
                    self.is_changed = true;
                    continue;
                }
                inst => self.simplified(&mut out, inst),
            };
            self.is_changed |= simpler.is_some();
            self.learn(out.body, node.inst);
            out.push(simpler.unwrap_or(node.inst));
        }
        let exit = out.body.blocks[block].exit;
        if let Inst::Branch { test, then, otherwise } = exit.inst {
            out.origin = exit.origin;
            if let Some(test) = self.parity_test(&mut out, test) {
                (out.body.blocks[block].exit.inst, self.is_changed) = (Inst::Branch { test, then, otherwise }, true);
            }
        }
        out.finish();
    }

    fn simplified(&self, out: &mut Emitter, inst: Inst) -> Option<Inst> {
        let dst = inst.dst().filter(|&dst| out.body.ty(dst).is_integer())?;
        let ty = out.body.ty(dst);
        match inst {
            Inst::Compare { test, .. } => match self.facts.decide(out.body, test) {
                Some(holds) => Some(Inst::Copy { dst, src: out.body.constant(holds.into()) }),
                None => Some(Inst::Compare { dst, test: self.parity_test(out, test)? }),
            },
            Inst::Select { test, then, otherwise, .. } => {
                Some(Inst::Copy { dst, src: if self.facts.decide(out.body, test)? { then } else { otherwise } })
            }
            Inst::Checked { op, lhs, rhs, .. } => {
                let exact = self.exact(wrapping(op), ty, self.terms(out.body, dst, lhs, rhs));
                exact.is_within(Interval::of(ty)).then_some(Inst::Binary { op: wrapping(op), dst, lhs, rhs })
            }
            // How a checked `<<` asks whether bits were lost.
            Inst::Binary { op: BinaryOp::Shr, lhs, rhs, .. }
                if let Inst::Binary { op: BinaryOp::Shl, lhs: src, rhs: count, .. } = self.definitions.get(lhs)
                    && count == rhs
                    && self
                        .exact(BinaryOp::Shl, ty, self.terms(out.body, dst, src, count))
                        .is_within(Interval::of(ty)) =>
            {
                Some(Inst::Copy { dst, src })
            }
            Inst::Binary { op, lhs, rhs, .. } => {
                let terms = self.terms(out.body, dst, lhs, rhs);
                let [left, right] = terms.map(|term| self.facts.interval(term));
                if let Some(value) =
                    self.exact(op, ty, terms).only_value().filter(|value| value.abs() <= u64::MAX.into())
                {
                    return Some(Inst::Copy { dst, src: out.body.constant(ty.wrap(value as i64)) });
                }
                let is_idle = match op {
                    BinaryOp::And => right.only_value().is_some_and(|mask| left.high <= mask && mask & (mask + 1) == 0),
                    BinaryOp::Rem => self.facts.is_at_most(terms[0].plus(1), terms[1]),
                    _ => false,
                };
                match op {
                    _ if left.low < 0 => None,
                    _ if is_idle => Some(Inst::Copy { dst, src: lhs }),
                    BinaryOp::Div | BinaryOp::Rem if right.low > 0 => {
                        let is_remainder = op == BinaryOp::Rem;
                        let division = Division { is_remainder, dst, lhs, rhs, most: left.high, divisors: right };
                        let rewritten = division.by_power_of_two(out);
                        rewritten.or_else(|| (self.mode == Mode::Divide).then(|| division.without_dividing(out))?)
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Whether a remainder by a power of two is 0 does not depend on the sign.
    fn parity_test(&self, out: &mut Emitter, test: Test) -> Option<Test> {
        let Inst::Binary { op: BinaryOp::Rem, lhs, rhs, .. } = self.definitions.get(test.lhs) else { return None };
        let divisor = out.body.bits(rhs).filter(|&divisor| divisor > 0 && divisor.count_ones() == 1)?;
        (matches!(test.cond, Cond::Eq | Cond::Ne) && test.rhs == Operand::ZERO)
            .then(|| Test { lhs: out.with_constant(BinaryOp::And, test.ty, lhs, divisor - 1), ..test })
    }
}
