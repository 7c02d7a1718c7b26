//! Integers that the loop only adds to, or takes a minimum, a maximum or a bitwise operation of.
//!
//! Each update becomes a total of the kernel. That is right if every way through the loop passes the variable from one
//! update to the next, and nothing else reads it.
//!
//! Invariant: a checked sum starts within a quarter of its type's range, and all its updates together move it by no more
//! than that. So none of its partial sums overflows, in whatever order they are taken.

use cerune_base::{Map, Set};
use cerune_pir::vector::{LaneBinary, Lanes, Step, Total};
use cerune_pir::{Address, BinaryOp, BlockId, CheckedOp, Cond, Inst, Operand, Region, Test, Ty, Var};

use super::arithmetic::{extreme, is_minimum};
use super::lanes::Number;
use super::walk::{Value, Walk};
use super::{Outcome, TOO_NARROW};
use crate::passes::fold::wrapping;
use crate::passes::ranges::Interval;

/// A checked sum has at most 2^2 updates, among which its room is shared.
const UPDATE_BITS: u32 = 2;
/// A kernel must be allowed so many iterations, or else it watches its sum as it goes.
const FEWEST_ALLOWED: i128 = 1 << 20;
const OUT_OF_ORDER: &str = "it uses a total before that is complete";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Sum { is_checked: bool },
    Bitwise(BinaryOp),
    Extreme { is_minimum: bool },
}

pub(super) struct Running {
    var: Var,
    kind: Kind,
    /// How many instructions update it.
    update_count: usize,
    /// The variable that holds it at this point of the walk, and at the end of each block.
    latest: Operand,
    at_ends: Map<BlockId, Operand>,
    updates: Vec<Update>,
}

struct Update {
    before: Operand,
    after: Operand,
    op: BinaryOp,
    number: Number,
    /// The lanes that make it.
    mask: Option<Lanes>,
    /// Its row of the kernel's totals, the type to read that as, and what each iteration adds besides.
    gathered: (usize, Ty, i64),
}

/// If `inst` updates the one of its operands that `is_total`: how, and the other operand.
fn as_update(inst: Inst, is_total: impl Fn(Operand) -> bool) -> Option<(Kind, BinaryOp, Operand, Operand)> {
    let (kind, op, lhs, rhs) = match inst {
        Inst::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub), lhs, rhs, .. } => {
            (Kind::Sum { is_checked: false }, op, lhs, rhs)
        }
        Inst::Checked { op: op @ (CheckedOp::Add | CheckedOp::Sub), lhs, rhs, .. } => {
            (Kind::Sum { is_checked: true }, wrapping(op), lhs, rhs)
        }
        Inst::Binary { op: op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor), lhs, rhs, .. } => {
            (Kind::Bitwise(op), op, lhs, rhs)
        }
        Inst::Select { test, then, otherwise, .. } => {
            (Kind::Extreme { is_minimum: is_minimum(test, then, otherwise)? }, BinaryOp::Add, then, otherwise)
        }
        _ => return None,
    };
    match (is_total(lhs), is_total(rhs)) {
        (true, false) => Some((kind, op, lhs, rhs)),
        (false, true) if op != BinaryOp::Sub => Some((kind, op, rhs, lhs)),
        _ => None,
    }
}

fn lane_type(width: u8, is_signed: bool) -> Ty {
    let types = if is_signed { [Ty::I8, Ty::I16, Ty::I32, Ty::I64] } else { [Ty::U8, Ty::U16, Ty::U32, Ty::U64] };
    types[width.ilog2() as usize]
}

impl Walk<'_> {
    /// Whether all that the loop does with `var`, and with what comes of it, is to update it in one way.
    pub(super) fn find_running(&self, var: Var, blocks: &[BlockId]) -> Option<Running> {
        let body = self.body();
        let (mut chain, mut kinds) = (Set::from_iter([Operand::from(var)]), Vec::new());
        for &id in blocks {
            let block = &body.blocks[id];
            for &param in &block.params {
                chain.extend(
                    self.incoming(param.into())
                        .iter()
                        .any(|value| chain.contains(value))
                        .then_some(Operand::from(param)),
                );
            }
            for node in block.nodes.iter().chain([&block.exit]) {
                let (mut is_used, is_total) = (false, |operand| chain.contains(&operand));
                body.function.each_operand(node.inst, |operand| is_used |= is_total(operand));
                match node.inst {
                    _ if !is_used => continue,
                    Inst::Select { test, then, otherwise, .. }
                        if is_total(then) && is_total(otherwise) && !is_total(test.lhs) && !is_total(test.rhs) => {}
                    inst => kinds.push(as_update(inst, is_total)?.0),
                }
                chain.insert(node.inst.dst()?.into());
            }
        }
        let is_sum = |kind: &Kind| matches!(kind, Kind::Sum { .. });
        let first = *kinds.first().filter(|_| body.ty(var).is_integer() && kinds.len() <= 1 << UPDATE_BITS)?;
        let kind = if kinds.iter().all(is_sum) {
            Kind::Sum { is_checked: kinds.contains(&Kind::Sum { is_checked: true }) }
        } else {
            Some(first).filter(|first| kinds.iter().all(|kind| kind == first))?
        };
        let (at_ends, updates) = Default::default();
        Some(Running { var, kind, update_count: kinds.len(), latest: var.into(), at_ends, updates })
    }

    pub(super) fn leave_running(&mut self, block: BlockId) {
        self.running.iter_mut().for_each(|running| _ = running.at_ends.insert(block, running.latest));
    }

    pub(super) fn enter_running(
        &mut self,
        block: BlockId,
        sources: impl Iterator<Item = BlockId> + Clone,
    ) -> Outcome<()> {
        let blocks = &self.out.body.blocks;
        for running in &mut self.running {
            let ends: Vec<_> = sources.clone().map(|from| (from, running.at_ends[&from])).collect();
            let takes = |&position: &usize| ends.iter().all(|&(from, end)| blocks[from].args[position] == end);
            running.latest = match (0..blocks[block].params.len()).find(takes) {
                Some(position) => blocks[block].params[position].into(),
                None if ends.iter().all(|&(_, end)| end == ends[0].1) => ends[0].1,
                None => return Err(OUT_OF_ORDER),
            };
        }
        Ok(())
    }

    /// For an instruction that reads a running total.
    pub(super) fn update(&mut self, inst: Inst) -> Outcome<Value> {
        let row_of = |operand| if let Value::Running(row) = self.value(operand) { Some(row) } else { None };
        let dst = inst.dst().ok_or(OUT_OF_ORDER)?;
        if let Inst::Select { test, then, otherwise, .. } = inst
            && let Some(row) = row_of(then).filter(|&row| row_of(otherwise) == Some(row))
        {
            return self.undo_unless(row, dst, test, [then, otherwise]);
        }
        let (_, op, before, other) = as_update(inst, |operand| row_of(operand).is_some()).ok_or(OUT_OF_ORDER)?;
        let row = row_of(before).filter(|&row| self.running[row].latest == before).ok_or(OUT_OF_ORDER)?;
        let number = self.lanes(other, self.body().ty(dst))?;
        let running = &mut self.running[row];
        running.updates.push(Update {
            before,
            after: dst.into(),
            op,
            number,
            mask: self.mask,
            gathered: (0, Ty::I64, 0),
        });
        running.latest = dst.into();
        Ok(Value::Running(row))
    }

    /// A choice between a total after its last update, and before that.
    fn undo_unless(&mut self, row: usize, dst: Var, test: Test, choices: [Operand; 2]) -> Outcome<Value> {
        let holds = self.test(test)?;
        let running = &self.running[row];
        let last = running.updates.last().filter(|last| last.after == running.latest && last.mask == self.mask);
        // A checked sum that is undone could still have overflowed.
        let last = last
            .filter(|last| !matches!(self.definitions.get(last.after), Inst::Checked { .. }))
            .ok_or(OUT_OF_ORDER)?;
        let mask = match choices {
            _ if choices == [last.after, last.before] => self.masked(holds),
            _ if choices == [last.before, last.after] => self.masked_unless(holds),
            _ => return Err(OUT_OF_ORDER),
        };
        let running = &mut self.running[row];
        running.updates.last_mut().expect("it was just seen").mask = Some(mask);
        running.latest = dst.into();
        Ok(Value::Running(row))
    }

    pub(super) fn close_running(&mut self, carried: &[(Var, Operand, Operand)]) -> Outcome<()> {
        for row in 0..self.running.len() {
            let running = &mut self.running[row];
            let (var, kind, end) = (running.var, running.kind, running.at_ends[&self.form.latch]);
            if !carried.iter().any(|&(known, _, next)| (known, next) == (var, end)) {
                return Err(OUT_OF_ORDER);
            }
            let (ty, mut updates) = (self.out.body.ty(var), std::mem::take(&mut running.updates));
            let room = ty.bits() - 2 - running.update_count.next_power_of_two().ilog2();
            if kind == (Kind::Sum { is_checked: true }) {
                let start = self.as_start(var, ty);
                let low = if ty.is_signed() { -(1 << (ty.bits() - 2)) } else { 0 };
                self.keep_within(start, Interval::new(low, (1 << (ty.bits() - 2)) - 1));
            }
            for update in &mut updates {
                self.gather(kind, ty, room, update)?;
            }
            self.running[row].updates = updates;
        }
        Ok(())
    }

    fn as_start(&mut self, var: Var, ty: Ty) -> super::counters::Counter {
        super::counters::Counter { root: self.convert(var.into(), ty, Ty::I64), offset: 0, step: 0 }
    }

    /// `room` is the bits by which a checked sum may move.
    fn gather(&mut self, kind: Kind, ty: Ty, room: u32, update: &mut Update) -> Outcome<()> {
        let (width, Number { mut lanes, mut range }) = (self.kernel.width, update.number);
        let is_narrow = ty.bits() > self.bits();
        let whole = if is_narrow { range } else { Interval::of(ty) };
        let fold = match kind {
            Kind::Sum { .. } => LaneBinary::Add,
            Kind::Bitwise(BinaryOp::And) => LaneBinary::And,
            Kind::Bitwise(BinaryOp::Or) => LaneBinary::Or,
            Kind::Bitwise(_) => LaneBinary::Xor,
            Kind::Extreme { is_minimum } => extreme(is_minimum, self.is_unsigned(whole, whole)?),
        };
        // The identity of a narrow lane is none of the whole type.
        if is_narrow && matches!(kind, Kind::Extreme { .. } | Kind::Bitwise(BinaryOp::And)) && update.mask.is_some() {
            return Err(TOO_NARROW);
        }
        if let Some(mask) = update.mask {
            let identity = match kind {
                Kind::Extreme { is_minimum: true } => ty.bounds().1 as i64,
                Kind::Extreme { is_minimum: false } => ty.bounds().0 as i64,
                _ => fold.identity(width).expect("each of these has one"),
            };
            let identity = self.constant(identity);
            lanes = self.select(mask, lanes, identity);
            range = range.union(Interval::exactly(0));
        }
        let mut read = (lane_type(width, range.low < 0), 0);
        let total = match kind {
            Kind::Sum { is_checked } => {
                if is_checked && !ty.is_signed() && update.op == BinaryOp::Sub {
                    return Err("it subtracts from an unsigned total");
                }
                let allowed = (1 << room) / range.magnitude().max(1);
                if is_checked && allowed < FEWEST_ALLOWED {
                    // Each lane needs a share of the room that is worth having.
                    if is_narrow || room < 12 {
                        return Err(if is_narrow { TOO_NARROW } else { "its total is too narrow" });
                    }
                    if !ty.is_signed() {
                        self.refuse(lanes);
                    }
                    read.0 = lane_type(width, true);
                    Total::BoundedSum { bits: room as u8 }
                } else {
                    if is_checked {
                        let allowed = self.out.body.constant(allowed as i64);
                        self.at_most(allowed);
                    }
                    if is_narrow {
                        lanes = self.with_constant(LaneBinary::Sub, lanes, range.low.min(0) as i64);
                        read = (Ty::U64, range.low.min(0) as i64);
                    }
                    if is_narrow { Total::WideSum } else { Total::Fold(fold) }
                }
            }
            _ => Total::Fold(fold),
        };
        if matches!(kind, Kind::Extreme { .. }) {
            read.0 = lane_type(width, matches!(fold, LaneBinary::Min | LaneBinary::Max));
        }
        update.gathered = (self.kernel.totals.len(), read.0, read.1);
        self.kernel.steps.push(Step::Gather(self.kernel.totals.len() as u8, lanes));
        self.kernel.totals.push(total);
        Ok(())
    }

    /// What a total is after the kernel has run `done` iterations, and left its own in `room`.
    pub(super) fn take_in(&mut self, row: usize, room: Operand, done: Operand) -> Operand {
        let (var, kind) = (self.running[row].var, self.running[row].kind);
        let (ty, mut total) = (self.body().ty(var), Operand::from(var));
        for update in std::mem::take(&mut self.running[row].updates) {
            let (position, read, each) = update.gathered;
            let address = Address::at(room, 8 * position as i32).pinned();
            let part = self.out.value(read, |dst| Inst::Load { dst, region: Region::Any, address });
            let (part, rest) = (self.out.convert(part, read, Ty::I64), self.scalar_with(BinaryOp::Mul, done, each));
            let part = self.out.binary(BinaryOp::Add, Ty::I64, part, rest);
            let part = self.out.convert(part, Ty::I64, ty);
            total = if let Kind::Extreme { is_minimum } = kind {
                let test = Test { cond: if is_minimum { Cond::Lt } else { Cond::Gt }, ty, lhs: part, rhs: total };
                self.out.value(ty, |dst| Inst::Select { dst, test, then: part, otherwise: total })
            } else {
                self.out.binary(update.op, ty, total, part)
            };
        }
        // With no iteration, a total holds the identity of its lanes, which may be no value of this type.
        let test = Test { cond: Cond::Ne, ty: Ty::I64, lhs: done, rhs: Operand::ZERO };
        let is_sum = matches!(kind, Kind::Sum { .. });
        if is_sum {
            total
        } else {
            self.out.value(ty, |dst| Inst::Select { dst, test, then: total, otherwise: var.into() })
        }
    }
}
