//! Tests whether a number is a multiple of a constant without finding the remainder.
//!
//! Write the divisor as `odd << twos`. Multiplying by the inverse of `odd` modulo 2^64 permutes all words, and takes
//! `m × divisor` to `m << twos`. Rotating right then gives `m`, which lies in a known range, and gives any word whose
//! low bits are not zero a top bit that puts it outside. So exactly the multiples land in that range.

use cerune_base::Table;
use cerune_pir::{BinaryOp, Cond, Inst, Operand, Test, Ty, Var};

use crate::body::{Body, Definitions};
use crate::emitter::Emitter;

/// The test of `x % divisor` against 0.
struct Question {
    x: Operand,
    ty: Ty,
    divisor: u64,
    is_negated: bool,
}

fn test_in(inst: &mut Inst) -> Option<&mut Test> {
    match inst {
        Inst::Compare { test, .. } | Inst::Select { test, .. } | Inst::Branch { test, .. } => Some(test),
        _ => None,
    }
}

/// Each step of Newton's method doubles the bits that are right, and an odd number is its own inverse modulo 8.
fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))))
}

impl Question {
    fn of(body: &Body, definitions: &Definitions, mut inst: Inst) -> Option<Self> {
        let Test { cond: cond @ (Cond::Eq | Cond::Ne), ty, lhs, rhs: Operand::ZERO } = *test_in(&mut inst)? else {
            return None;
        };
        let Inst::Binary { op: BinaryOp::Rem, lhs: x, rhs, .. } = definitions.get(lhs) else { return None };
        let divisor = body.bits(rhs).filter(|&divisor| ty.is_integer() && divisor > 1)?;
        Some(Self { x, ty, divisor: divisor as u64, is_negated: cond == Cond::Ne })
    }

    fn answer(&self, out: &mut Emitter) -> Test {
        let (ty, twos) = (Ty::U64, self.divisor.trailing_zeros());
        let mut word = out.convert(self.x, self.ty, ty);
        if self.divisor.is_power_of_two() {
            let lhs = out.with_constant(BinaryOp::And, ty, word, self.divisor as i64 - 1);
            return Test { cond: if self.is_negated { Cond::Ne } else { Cond::Eq }, ty, lhs, rhs: Operand::ZERO };
        }
        let (least, greatest) = self.ty.bounds();
        let [below, above] = [-least, greatest].map(|most| most as u64 / self.divisor);
        word = out.with_constant(BinaryOp::Mul, ty, word, inverse(self.divisor >> twos) as i64);
        if below > 0 {
            word = out.with_constant(BinaryOp::Add, ty, word, (below << twos) as i64);
        }
        if twos > 0 {
            let low = out.with_constant(BinaryOp::Shr, ty, word, twos.into());
            let high = out.with_constant(BinaryOp::Shl, ty, word, (u64::BITS - twos).into());
            word = out.binary(BinaryOp::Or, ty, low, high);
        }
        let rhs = out.body.constant((below + above) as i64);
        Test { cond: if self.is_negated { Cond::Gt } else { Cond::Le }, ty, lhs: word, rhs }
    }
}

/// Leaves alone a remainder that has another use, and so must be found anyway.
pub(super) fn run(body: &mut Body) -> bool {
    if !body.nodes().any(|node| matches!(node.inst, Inst::Binary { op: BinaryOp::Rem, .. })) {
        return false;
    }
    let (definitions, mut uses) = (Definitions::of(body), Table::<Var, u32>::filled(body.function.vars.len(), 0));
    for &block in body.cfg.order() {
        body.each_use(block, |operand| operand.var().into_iter().for_each(|var| uses[var] += 1));
    }
    let question = |body: &Body, mut inst: Inst| {
        let is_only_use = test_in(&mut inst)?.lhs.var().is_some_and(|remainder| uses[remainder] == 1);
        Question::of(body, &definitions, inst).filter(|_| is_only_use)
    };
    let mut is_changed = false;
    for block in body.cfg.order().to_vec() {
        let (nodes, exit) = (&body.blocks[block].nodes, body.blocks[block].exit);
        if nodes.iter().chain([&exit]).all(|node| question(body, node.inst).is_none()) {
            continue;
        }
        let nodes = std::mem::take(&mut body.blocks[block].nodes);
        let mut out = Emitter::new(body, block, nodes.len());
        for mut node in nodes.into_iter().chain([exit]) {
            out.origin = node.origin;
            if let Some((question, test)) = question(out.body, node.inst).zip(test_in(&mut node.inst)) {
                *test = question.answer(&mut out);
            }
            if node.inst.is_terminator() {
                out.body.blocks[block].exit = node;
            } else {
                out.push(node.inst);
            }
        }
        out.finish();
        is_changed = true;
    }
    is_changed
}
