//! Cheaper division: for a dividend that is not negative and a divisor that is positive, and beside a remainder.

use cerune_base::Set;
use cerune_pir::{BinaryOp, Cond, Inst, Operand, Test, Ty, Var};

use super::interval::Interval;
use crate::body::{Body, Node};
use crate::emitter::Emitter;

pub(super) struct Division {
    pub is_remainder: bool,
    pub dst: Var,
    pub lhs: Operand,
    pub rhs: Operand,
    /// The greatest dividend.
    pub most: i128,
    pub divisors: Interval,
}

/// The multiplier and the least shift, from `least_shift`, for which `x * multiplier >> shift` is `x / divisor` for
/// each `x` from 0 to `most`. The multiplier is rounded up, by an error too small to add up to a whole step.
fn reciprocal(divisor: u128, most: u128, least_shift: u32) -> Option<(u128, u32)> {
    let candidate = |shift: u32| ((1u128 << shift).div_ceil(divisor), shift);
    (least_shift..128)
        .map(candidate)
        .find(|&(multiplier, shift)| (multiplier * divisor - (1 << shift)) * most < 1 << shift)
}

impl Division {
    /// What is better on any machine.
    pub fn by_power_of_two(&self, out: &mut Emitter) -> Option<Inst> {
        let divisor = self.divisors.only_value().filter(|divisor| divisor.count_ones() == 1)?;
        let (op, bits) =
            if self.is_remainder { (BinaryOp::And, divisor - 1) } else { (BinaryOp::Shr, divisor.ilog2().into()) };
        Some(Inst::Binary { op, dst: self.dst, lhs: self.lhs, rhs: out.body.constant(bits as i64) })
    }

    /// What is better where dividing takes many times as long as multiplying.
    pub fn without_dividing(&self, out: &mut Emitter) -> Option<Inst> {
        let Self { dst, lhs, rhs, .. } = *self;
        let ty = out.body.ty(dst);
        let Some(divisor) = self.divisors.only_value() else { return self.narrowed(out) };
        if self.is_remainder && self.most < 2 * divisor {
            let then = out.binary(BinaryOp::Sub, ty, lhs, rhs);
            return Some(Inst::Select { dst, test: Test { cond: Cond::Ge, ty, lhs, rhs }, then, otherwise: lhs });
        }
        let (divisor, most) = (divisor as u128, self.most as u128);
        let fits = |&(multiplier, shift): &(u128, u32)| shift < 64 && multiplier * most <= u64::MAX.into();
        let (op, (multiplier, shift)) = match reciprocal(divisor, most, 0).filter(fits) {
            Some(short) => (BinaryOp::Mul, short),
            None => (BinaryOp::MulHigh, reciprocal(divisor, most, 64).filter(|(multiplier, _)| multiplier >> 64 == 0)?),
        };
        let wide = out.convert(lhs, ty, Ty::U64);
        let product = out.with_constant(op, Ty::U64, wide, multiplier as i64);
        let quotient = out.with_constant(BinaryOp::Shr, Ty::U64, product, (shift % 64).into());
        if !self.is_remainder {
            return Some(Inst::Convert { dst, from: Ty::U64, src: quotient });
        }
        let quotient = out.convert(quotient, Ty::U64, ty);
        Some(Inst::Binary { op: BinaryOp::Sub, dst, lhs, rhs: out.binary(BinaryOp::Mul, ty, quotient, rhs) })
    }

    fn narrowed(&self, out: &mut Emitter) -> Option<Inst> {
        let ty = out.body.ty(self.dst);
        let from = if self.most.max(self.divisors.high) <= u32::MAX.into() { Ty::U32 } else { Ty::U64 };
        (ty.size() == 8 && ty != from).then(|| {
            let [lhs, rhs] = [self.lhs, self.rhs].map(|operand| out.convert(operand, ty, from));
            let op = if self.is_remainder { BinaryOp::Rem } else { BinaryOp::Div };
            Inst::Convert { dst: self.dst, from, src: out.binary(op, from, lhs, rhs) }
        })
    }
}

/// Has a remainder use the quotient of the same operands, if its block has that too. `values` then drops one division.
pub(super) fn share_quotients(body: &mut Body) -> bool {
    let operands = |node: &Node, wanted| match node.inst {
        Inst::Binary { op, dst, lhs, rhs } if op == wanted => Some((dst, (lhs, rhs))),
        _ => None,
    };
    let mut is_changed = false;
    for block in body.cfg.order().to_vec() {
        let nodes = &body.blocks[block].nodes;
        let divided: Set<_> = nodes.iter().filter_map(|node| Some(operands(node, BinaryOp::Div)?.1)).collect();
        let shares = |node: &Node| operands(node, BinaryOp::Rem).filter(|(_, pair)| divided.contains(pair));
        if divided.is_empty() || !nodes.iter().any(|node| shares(node).is_some()) {
            continue;
        }
        let nodes = std::mem::take(&mut body.blocks[block].nodes);
        let mut out = Emitter::new(body, block, nodes.len());
        for node in nodes {
            out.origin = node.origin;
            let Some((dst, (lhs, rhs))) = shares(&node) else {
                out.push(node.inst);
                continue;
            };
            let ty = out.body.ty(dst);
            let quotient = out.binary(BinaryOp::Div, ty, lhs, rhs);
            let multiple = out.binary(BinaryOp::Mul, ty, quotient, rhs);
            out.push(Inst::Binary { op: BinaryOp::Sub, dst, lhs, rhs: multiple });
        }
        out.finish();
        is_changed = true;
    }
    is_changed
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_reciprocal_divides_the_hardest_dividends() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let [divisor, most] = [(); 2].map(|()| u128::from(random.u64(..) >> random.u32(1..64)) + 2);
            let (multiplier, shift) = super::reciprocal(divisor, most, 0).unwrap();
            let last_multiple = most / divisor * divisor;
            for dividend in [most, last_multiple, last_multiple.saturating_sub(1)] {
                assert_eq!((dividend * multiplier) >> shift, dividend / divisor, "{dividend} / {divisor}");
            }
        }
    }
}
