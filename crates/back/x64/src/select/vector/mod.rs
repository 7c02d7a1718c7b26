//! Runs most turns of a simple loop with SSE2, ahead of the loop itself.
//!
//! The loop is one block. Its counters go up by one, its accesses are at a counter plus something fixed, and all else
//! that it works out goes from loads to stores. Before it we find how many turns are sure to pass every check and to
//! be followed by another, and that no store lands just beside another access. Those turns run several at a time.
//!
//! Invariant: the loop itself is unchanged and runs at least once more. So it makes any stop, and every value that is
//! used after it.

mod plan;

use cerune_pir::{self as pir, BlockId, Cond, Test, Ty};

use super::{Machine, Selector, Value};
use crate::lir::*;
use plan::{Counter, Lanes, Plan};

const LONGEST_BODY: usize = 64;
const VECTOR_BYTES: i32 = 16;
const VECTORS_PER_TURN: i32 = 2;

impl<M: Machine> Selector<'_, M> {
    /// Takes the block whose label is at `position` if it is such a loop, and returns its count of instructions.
    pub(super) fn vector_loop(&mut self, block: BlockId, position: usize) -> Option<usize> {
        let function = self.function;
        let end = position + function.insts[position..].iter().take(LONGEST_BODY).position(pir::Inst::is_terminator)?;
        let pir::Inst::Branch { test, then, otherwise } = function.insts[end] else { return None };
        let (test, exit) = match test.cond {
            _ if then == block => (test, otherwise),
            Cond::Eq if otherwise == block => (Test { cond: Cond::Ne, ..test }, then),
            Cond::Ge if otherwise == block => (Test { cond: Cond::Lt, ..test }, then),
            Cond::Gt if otherwise == block => (Test { cond: Cond::Le, ..test }, then),
            _ => return None,
        };
        let plan = Plan::new(function, &function.insts[position + 1..end], test)?;

        let (skip, head) = (self.machine.new_label(), self.machine.new_label());
        self.emit(Inst::label(block));
        self.run_ahead(&plan, skip);
        self.emit_all(&[Inst::label(skip), Inst::label(head)]);
        for position in position + 1..end {
            self.machine.set_origin(function.origins[position]);
            self.instruction_out_of_line(position);
        }
        self.machine.set_origin(function.origins[end]);
        self.branch(&test, BlockId(head.0), exit, end);
        Some(end + 1 - position)
    }

    fn run_ahead(&mut self, plan: &Plan, skip: Label) {
        let (size, regs) = plan.size.zip(plan.registers()).expect("a plan stores something, and fits the registers");
        let shift = size as u8;
        plan.lengths.iter().for_each(|(dst, address)| self.load_from(*dst, address));
        let firsts = self.first_values(plan, skip);
        let turns = self.safe_turns(plan, &firsts, (VECTORS_PER_TURN * VECTOR_BYTES) >> shift, skip);
        let mut starts: Vec<Reg> = Vec::new();
        for stream in &plan.streams {
            let shared = plan
                .streams
                .iter()
                .zip(&starts)
                .find(|(other, _)| (other.base, other.counter) == (stream.base, stream.counter));
            starts.push(shared.map(|(_, &start)| start).unwrap_or_else(|| {
                let (base, start) = (self.register(self.value(stream.base), RAX), self.machine.scratch(RAX));
                self.lea(start, Rm::indexed(base, firsts[stream.counter], shift, 0));
                start
            }));
        }
        self.check_apart(plan, &starts, skip);

        for (lanes, &reg) in plan.lanes.iter().zip(&regs).filter(|&(_, &reg)| reg != Reg::NONE) {
            match *lanes {
                Lanes::Spread(operand) => self.spread(reg, size, self.value(operand)),
                Lanes::SpreadBits(bits) => self.spread(reg, size, Value::Bits(bits)),
                _ => {}
            }
        }
        let (done, again) = (self.machine.scratch(RAX), self.machine.new_label());
        self.emit_all(&[Inst::on_reg(Op::Zero, done), Inst::label(again)]);
        for offset in (0..VECTORS_PER_TURN).map(|vector| vector * VECTOR_BYTES) {
            let memory = |stream: usize| Rm::indexed(starts[stream], done, shift, plan.streams[stream].offset + offset);
            for (lanes, &reg) in plan.lanes.iter().zip(&regs) {
                if let Lanes::Root(first) | Lanes::Apply(_, first, _) = *lanes {
                    self.load(reg, Value::Reg(regs[first]));
                }
                self.emit_all(&[match *lanes {
                    Lanes::Spread(_) | Lanes::SpreadBits(_) => continue,
                    Lanes::Load(stream) => Inst::new(Op::VectorLoad, Size::Long, reg, memory(stream)),
                    Lanes::Store(stream, value) => Inst::new(Op::VectorStore, Size::Long, regs[value], memory(stream)),
                    Lanes::Root(_) => Inst::new(Op::VectorRoot, size, reg, Rm::None),
                    Lanes::Apply(op, _, second) => Inst::new(op, size, reg, regs[second]),
                }]);
            }
        }
        self.emit_all(&[
            Inst::immediate(Op::AddImmediate, Size::Quad, done, (VECTORS_PER_TURN * VECTOR_BYTES) >> shift),
            Inst::new(Op::Compare, Size::Quad, done, turns),
            Inst::jump_if(Condition::Below, again),
        ]);
        for counter in &plan.counters {
            if let Counter::Carried(var) = *counter {
                let reg = self.result(var);
                self.apply_any(Op::Add, Size::Quad, reg, Value::Reg(done));
            }
        }
    }

    fn skip_if(&mut self, condition: Condition, skip: Label) {
        self.emit_all(&[Inst::jump_if(condition, skip).rarely()]);
    }

    /// What each counter is in the first turn.
    fn first_values(&mut self, plan: &Plan, skip: Label) -> Vec<Reg> {
        let mut firsts = Vec::new();
        for counter in &plan.counters {
            firsts.push(match *counter {
                Counter::Carried(var) => self.result(var),
                Counter::Offset(from, op, by) => {
                    let first = self.scratch_with(Value::Reg(firsts[from]), RAX);
                    self.apply_any(op, Size::Quad, first, self.value(by));
                    self.skip_if(Condition::Overflow, skip);
                    first
                }
            });
        }
        firsts
    }

    /// How many turns to run ahead: a multiple of `group`, and not 0.
    fn safe_turns(&mut self, plan: &Plan, firsts: &[Reg], group: i32, skip: Label) -> Reg {
        let mut turns = None;
        for &(counter, condition, bound) in plan.limits.iter().rev() {
            let room = self.scratch_with(self.value(bound), RAX);
            self.apply_any(Op::Sub, Size::Quad, room, Value::Reg(firsts[counter]));
            self.skip_if(condition, skip);
            match turns {
                None => {
                    self.apply_any(Op::Compare, Size::Quad, room, Value::Bits(group.into()));
                    self.skip_if(Condition::Below, skip);
                    turns = Some(room);
                }
                Some(turns) => self.emit_all(&[
                    Inst::new(Op::Compare, Size::Quad, room, turns),
                    Inst::new(Op::MoveIf, Size::Quad, turns, room).when(Condition::Below),
                ]),
            }
        }
        let turns = turns.expect("the loop's own test is a limit");
        self.apply_any(Op::And, Size::Quad, turns, Value::Bits((-group).into()));
        self.skip_if(Condition::LessOrEqual, skip);
        let is_limited =
            |row| plan.limits.iter().any(|&(counter, condition, _)| (counter, condition) == (row, Condition::Less));
        for (_, &first) in firsts
            .iter()
            .enumerate()
            .filter(|&(row, _)| matches!(plan.counters[row], Counter::Offset(..)) && !is_limited(row))
        {
            let last = self.scratch_with(Value::Reg(first), RAX);
            self.apply_any(Op::Add, Size::Quad, last, Value::Reg(turns));
            self.skip_if(Condition::Overflow, skip);
        }
        turns
    }

    /// Skips unless each stream that is written lies at least a vector from every other.
    fn check_apart(&mut self, plan: &Plan, starts: &[Reg], skip: Label) {
        let is_written =
            |stream| plan.lanes.iter().any(|lanes| matches!(*lanes, Lanes::Store(written, _) if written == stream));
        let pairs = (0..starts.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        for (first, second) in pairs.filter(|&(first, second)| is_written(first) || is_written(second)) {
            let gap = self.machine.scratch(RAX);
            self.lea(
                gap,
                Rm::at(starts[first], plan.streams[first].offset - plan.streams[second].offset + VECTOR_BYTES - 1),
            );
            self.apply_any(Op::Sub, Size::Quad, gap, Value::Reg(starts[second]));
            self.apply_any(Op::Compare, Size::Quad, gap, Value::Bits((2 * VECTOR_BYTES - 1).into()));
            self.skip_if(Condition::Below, skip);
        }
    }

    /// Fills each lane of `reg` with the low bytes of `value`.
    fn spread(&mut self, reg: Reg, size: Size, value: Value) {
        let mask = u64::MAX >> (64 - 8 * size.bytes());
        let ones = (u64::MAX / mask) as i64;
        match value {
            Value::Bits(bits) => self.load(reg, Value::Bits((bits & mask as i64).wrapping_mul(ones))),
            Value::Reg(float) if float.is_float() && size == Size::Quad => self.load(reg, value),
            _ => {
                let bits = self.machine.scratch(RAX);
                match value {
                    Value::Reg(float) if float.is_float() => {
                        self.emit_all(&[Inst::new(Op::FloatToBits, size, float, bits)])
                    }
                    _ => self.load(bits, value),
                }
                if size < Size::Quad {
                    self.extend([Ty::U8, Ty::U16, Ty::U32][size as usize], bits, bits.into());
                    let ones = self.register(Value::Bits(ones), RCX);
                    self.emit_all(&[Inst::new(Op::Multiply, Size::Quad, bits, ones)]);
                }
                self.emit_all(&[Inst::new(Op::BitsToFloat, Size::Quad, reg, bits)]);
            }
        }
        self.emit_all(&[Inst::on_reg(Op::VectorSpread, reg)]);
    }
}
