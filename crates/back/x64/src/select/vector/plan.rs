//! Finds out whether a loop can run several turns at a time, and what such a turn does.

use cerune_pir::{self as pir, Address, BinaryOp, CheckedOp, Cond, Function, Operand, Region, Test, Ty, UnaryOp, Var};

use crate::lir::{Condition, Op, Reg, Size};

const MOST_STREAMS: usize = 12;
/// Lanes get registers from `xmm15` down, and leave a few for values that outlive the loop.
const MOST_LANES: usize = 13;

/// What a value is within the loop.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Fixed(Operand),
    /// One more each turn: a row of [`Plan::counters`].
    Counter(usize),
    /// Different in each turn: a row of [`Plan::lanes`].
    Lanes(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Counter {
    /// A variable that the loop carries.
    Carried(Var),
    /// An earlier counter, plus or minus something fixed.
    Offset(usize, Op, Operand),
}

/// Memory that is walked through.
#[derive(Clone, Copy, PartialEq)]
pub struct Stream {
    pub base: Operand,
    pub counter: usize,
    pub offset: i32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Lanes {
    /// The same in every lane.
    Spread(Operand),
    SpreadBits(i64),
    Load(usize),
    Store(usize, usize),
    Root(usize),
    Apply(Op, usize, usize),
}

#[derive(Default)]
pub struct Plan {
    assigned: Vec<Var>,
    known: Vec<(Var, Kind)>,
    /// The loads of lengths, which nothing in the loop changes.
    pub lengths: Vec<(Var, Address)>,
    pub counters: Vec<Counter>,
    /// Each counter that must stay below something fixed, by this condition. The loop's own test is the last.
    pub limits: Vec<(usize, Condition, Operand)>,
    pub streams: Vec<Stream>,
    pub lanes: Vec<Lanes>,
    /// Of every element.
    pub size: Option<Size>,
}

/// The row of `row` in `rows`, to which it is added if it is new.
fn intern<T: PartialEq>(rows: &mut Vec<T>, row: T) -> usize {
    rows.iter().position(|known| *known == row).unwrap_or_else(|| {
        rows.push(row);
        rows.len() - 1
    })
}

impl Plan {
    /// `body` is a block without its label and its branch, and `test` holds for each turn but the last.
    pub fn new(function: &Function, body: &[pir::Inst], test: Test) -> Option<Self> {
        let mut plan = Self { assigned: body.iter().filter_map(pir::Inst::dst).collect(), ..Self::default() };
        for inst in body {
            if let (Some(kind), Some(dst)) = (plan.add(function, inst)?, inst.dst()) {
                plan.known.push((dst, kind));
            }
        }
        // Where a counter that is below its bound differs from it, it is enough to know the first.
        plan.limit(if test.cond == Cond::Ne { Test { cond: Cond::Lt, ..test } } else { test })?;
        let steps_by_one = |(row, counter): (usize, &Counter)| {
            let Counter::Carried(var) = *counter else { return true };
            let last = plan.known.iter().rfind(|(known, _)| *known == var);
            matches!(last, Some(&(_, Kind::Counter(last)))
                if matches!(plan.counters[last], Counter::Offset(from, Op::Add, step) if from == row && function.constant_bits(step) == Some(1)))
        };
        let stores = plan.lanes.iter().any(|lanes| matches!(lanes, Lanes::Store(..)));
        let may_store_lengths = body.iter().any(|inst| matches!(inst, pir::Inst::Store { region: Region::Any, .. }));
        let fits = (plan.lengths.is_empty() || !may_store_lengths)
            && plan.streams.len() <= MOST_STREAMS
            && plan.registers().is_some();
        (stores && fits && plan.counters.iter().enumerate().all(steps_by_one)).then_some(plan)
    }

    fn kind(&mut self, operand: Operand) -> Kind {
        let Some(var) = operand.var().filter(|var| self.assigned.contains(var)) else { return Kind::Fixed(operand) };
        let known = self.known.iter().rfind(|(known, _)| *known == var).map(|&(_, kind)| kind);
        known.unwrap_or_else(|| Kind::Counter(intern(&mut self.counters, Counter::Carried(var))))
    }

    fn push(&mut self, ty: Ty, lanes: Lanes) -> Option<Kind> {
        self.lanes.push(lanes);
        (*self.size.get_or_insert(Size::of(ty)) == Size::of(ty)).then_some(Kind::Lanes(self.lanes.len() - 1))
    }

    fn lanes(&mut self, operand: Operand) -> Option<usize> {
        match self.kind(operand) {
            Kind::Fixed(operand) => Some(intern(&mut self.lanes, Lanes::Spread(operand))),
            Kind::Lanes(row) => Some(row),
            Kind::Counter(_) => None,
        }
    }

    fn stream(&mut self, function: &Function, ty: Ty, address: &Address) -> Option<usize> {
        let (Kind::Fixed(base), Kind::Counter(counter)) = (self.kind(address.base), self.kind(address.index)) else {
            return None;
        };
        let mut stream = Stream { base, counter, offset: address.offset };
        // Neighbouring elements share a register.
        if let Counter::Offset(from, op, by) = self.counters[counter]
            && let Some(by) = function.constant_bits(by).and_then(|by| i16::try_from(by).ok())
        {
            let bytes = i32::from(by) * ty.size() as i32;
            stream = Stream {
                base,
                counter: from,
                offset: stream.offset.checked_add(if op == Op::Add { bytes } else { -bytes })?,
            };
        }
        (address.scale == ty.size() && stream.offset.unsigned_abs() < 1 << 29)
            .then(|| intern(&mut self.streams, stream))
    }

    fn limit(&mut self, test: Test) -> Option<()> {
        let (counter, condition, bound) = match (self.kind(test.lhs), test.cond, self.kind(test.rhs)) {
            (Kind::Counter(counter), Cond::Below, Kind::Fixed(bound)) => (counter, Condition::Below, bound),
            (Kind::Counter(counter), Cond::Lt | Cond::Le, Kind::Fixed(bound))
            | (Kind::Fixed(bound), Cond::Gt | Cond::Ge, Kind::Counter(counter)) => (counter, Condition::Less, bound),
            _ => return None,
        };
        (test.ty == Ty::I64).then(|| self.limits.push((counter, condition, bound)))
    }

    fn offset(&mut self, op: Op, lhs: Operand, rhs: Operand) -> Option<Kind> {
        let offset = match (self.kind(lhs), op, self.kind(rhs)) {
            (Kind::Counter(from), _, Kind::Fixed(by)) | (Kind::Fixed(by), Op::Add, Kind::Counter(from)) => {
                Counter::Offset(from, op, by)
            }
            _ => return None,
        };
        Some(Kind::Counter(intern(&mut self.counters, offset)))
    }

    /// What `inst` gives, if anything. `None` if the loop cannot be taken.
    fn add(&mut self, function: &Function, inst: &pir::Inst) -> Option<Option<Kind>> {
        let ty = inst.dst().map_or(Ty::I64, |dst| function.vars[dst].ty);
        let counts = ty == Ty::I64;
        Some(Some(match *inst {
            pir::Inst::Check { test, .. } => return self.limit(test).map(|()| None),
            pir::Inst::Copy { src, .. } => self.kind(src),
            pir::Inst::Checked { op: CheckedOp::Add, lhs, rhs, .. } if counts => self.offset(Op::Add, lhs, rhs)?,
            pir::Inst::Checked { op: CheckedOp::Sub, lhs, rhs, .. } if counts => self.offset(Op::Sub, lhs, rhs)?,
            pir::Inst::Binary { op, lhs, rhs, .. } => match (self.lanes(lhs), self.lanes(rhs), op) {
                (Some(lhs), Some(rhs), _) => {
                    // The result overwrites the first operand, which a fixed value must survive.
                    let commutes = !matches!(op, BinaryOp::Sub | BinaryOp::Div);
                    let (lhs, rhs) =
                        if commutes && matches!(self.lanes[lhs], Lanes::Spread(_)) { (rhs, lhs) } else { (lhs, rhs) };
                    self.push(ty, Lanes::Apply(vector_operation(op, ty)?, lhs, rhs))?
                }
                (.., BinaryOp::Add) if counts => self.offset(Op::Add, lhs, rhs)?,
                (.., BinaryOp::Sub) if counts => self.offset(Op::Sub, lhs, rhs)?,
                _ => return None,
            },
            pir::Inst::Unary { op, src, .. } if ty.is_float() => {
                let (value, sign) = (self.lanes(src)?, 1_i64 << (ty.bits() - 1));
                let lanes = match op {
                    UnaryOp::Neg => Lanes::Apply(Op::FloatXor, value, intern(&mut self.lanes, Lanes::SpreadBits(sign))),
                    UnaryOp::Abs => {
                        Lanes::Apply(Op::FloatAnd, value, intern(&mut self.lanes, Lanes::SpreadBits(!sign)))
                    }
                    _ => Lanes::Root(value),
                };
                self.push(ty, lanes)?
            }
            pir::Inst::Load { dst, region: Region::Length, address } => {
                let is_fixed =
                    address.guard == pir::Guard::None && self.kind(address.base) == Kind::Fixed(address.base);
                let is_assigned_once = self.assigned.iter().filter(|&&var| var == dst).count() == 1;
                self.lengths.push((dst, address));
                (is_fixed && is_assigned_once).then_some(Kind::Fixed(dst.into()))?
            }
            pir::Inst::Store { region: Region::Length, .. } => return None,
            pir::Inst::Load { ref address, .. } => {
                let stream = self.stream(function, ty, address)?;
                self.push(ty, Lanes::Load(stream))?
            }
            pir::Inst::Store { ty, ref address, value, .. } => {
                let store = Lanes::Store(self.stream(function, ty, address)?, self.lanes(value)?);
                self.push(ty, store)?
            }
            _ => return None,
        }))
    }

    fn is_used(&self, row: usize, from: usize) -> bool {
        self.lanes[from..].iter().any(|lanes| match *lanes {
            Lanes::Store(_, value) | Lanes::Root(value) => value == row,
            Lanes::Apply(_, lhs, rhs) => lhs == row || rhs == row,
            _ => false,
        })
    }

    /// The register of each row of `lanes` that needs one. A result takes that of an operand that dies there.
    pub fn registers(&self) -> Option<Vec<Reg>> {
        let (mut regs, mut unused) = (Vec::new(), (0..16).rev().take(MOST_LANES).map(Reg::float));
        for (row, lanes) in self.lanes.iter().enumerate() {
            let is_spread = |row: usize| matches!(self.lanes[row], Lanes::Spread(_) | Lanes::SpreadBits(_));
            regs.push(match *lanes {
                Lanes::Root(first) | Lanes::Apply(_, first, _)
                    if !is_spread(first) && !self.is_used(first, row + 1) =>
                {
                    regs[first]
                }
                Lanes::Store(..) => Reg::NONE,
                _ if is_spread(row) && !self.is_used(row, 0) => Reg::NONE,
                _ => unused.next()?,
            });
        }
        Some(regs)
    }
}

fn vector_operation(op: BinaryOp, ty: Ty) -> Option<Op> {
    let size = Size::of(ty) as usize;
    Some(match (op, ty.is_float()) {
        (BinaryOp::Add, true) => Op::VectorAdd,
        (BinaryOp::Sub, true) => Op::VectorSub,
        (BinaryOp::Mul, true) => Op::VectorMultiply,
        (BinaryOp::Div, true) => Op::VectorDivide,
        (BinaryOp::Add, _) => [Op::AddBytes, Op::AddWords, Op::AddLongs, Op::AddQuads][size],
        (BinaryOp::Sub, _) => [Op::SubBytes, Op::SubWords, Op::SubLongs, Op::SubQuads][size],
        (BinaryOp::And, _) => Op::FloatAnd,
        (BinaryOp::Or, _) => Op::FloatOr,
        (BinaryOp::Xor, _) => Op::FloatXor,
        _ => return None,
    })
}
