//! Arithmetic on constants, exactly as the program would do it. Numbers are bits, as in [`Ty::wrap`].
//!
//! Invariant: where targets may differ, as in the bits of a NaN, or where the program would stop, there is no answer.

use std::cmp::Ordering;

use cerune_pir::{BinaryOp, CheckedOp, Cond, Ty, UnaryOp};

/// The number that the bits of an integer stand for.
pub(crate) fn integer(ty: Ty, bits: i64) -> i128 {
    if ty.is_signed() { bits.into() } else { (bits as u64).into() }
}

pub(crate) fn float(ty: Ty, bits: i64) -> f64 {
    if ty == Ty::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// An `f64` is wide enough that rounding it again gives the right `f32`, for each operator that we have.
fn float_bits(ty: Ty, value: f64) -> Option<i64> {
    let bits = if ty == Ty::F32 { (value as f32).to_bits().into() } else { value.to_bits() as i64 };
    (!value.is_nan()).then_some(bits)
}

pub(super) fn unary(op: UnaryOp, ty: Ty, bits: i64) -> Option<i64> {
    match op {
        UnaryOp::Neg if ty.is_float() => float_bits(ty, -float(ty, bits)),
        UnaryOp::Neg => Some(ty.wrap(bits.wrapping_neg())),
        UnaryOp::Not => Some(ty.wrap(!bits)),
        UnaryOp::Abs => float_bits(ty, float(ty, bits).abs()),
        UnaryOp::Sqrt => float_bits(ty, float(ty, bits).sqrt()),
        UnaryOp::CountOnes => Some(bits.count_ones().into()),
        UnaryOp::LeadingZeros => Some(bits.leading_zeros().into()),
        UnaryOp::TrailingZeros => Some(bits.trailing_zeros().into()),
    }
}

pub(super) fn binary(op: BinaryOp, ty: Ty, lhs: i64, rhs: i64) -> Option<i64> {
    if ty.is_float() {
        let (lhs, rhs) = (float(ty, lhs), float(ty, rhs));
        return match op {
            BinaryOp::Add => float_bits(ty, lhs + rhs),
            BinaryOp::Sub => float_bits(ty, lhs - rhs),
            BinaryOp::Mul => float_bits(ty, lhs * rhs),
            BinaryOp::Div => float_bits(ty, lhs / rhs),
            _ => None,
        };
    }
    let (lhs, rhs) = (integer(ty, lhs), integer(ty, rhs));
    let count = u32::try_from(rhs).ok().filter(|&count| count < ty.bits());
    let exact = match op {
        BinaryOp::Add => lhs + rhs,
        BinaryOp::Sub => lhs - rhs,
        BinaryOp::Mul => lhs.wrapping_mul(rhs),
        BinaryOp::Div => lhs.checked_div(rhs)?,
        BinaryOp::Rem => lhs.checked_rem(rhs)?,
        BinaryOp::And => lhs & rhs,
        BinaryOp::Or => lhs | rhs,
        BinaryOp::Xor => lhs ^ rhs,
        BinaryOp::Shl => lhs << count?,
        BinaryOp::Shr => lhs >> count?,
        BinaryOp::MulHigh => lhs.wrapping_mul(rhs) >> 64,
    };
    Some(ty.wrap(exact as i64))
}

pub(crate) fn wrapping(op: CheckedOp) -> BinaryOp {
    match op {
        CheckedOp::Add => BinaryOp::Add,
        CheckedOp::Sub => BinaryOp::Sub,
        CheckedOp::Mul => BinaryOp::Mul,
    }
}

pub(super) fn checked(op: CheckedOp, ty: Ty, lhs: i64, rhs: i64) -> Option<i64> {
    let (lhs, rhs) = (integer(ty, lhs), integer(ty, rhs));
    let exact = match op {
        CheckedOp::Add => lhs + rhs,
        CheckedOp::Sub => lhs - rhs,
        CheckedOp::Mul => lhs.checked_mul(rhs)?,
    };
    fitted(ty, exact)
}

fn fitted(ty: Ty, exact: i128) -> Option<i64> {
    let (least, greatest) = ty.bounds();
    (least..=greatest).contains(&exact).then_some(exact as i64)
}

pub(super) fn holds(cond: Cond, ty: Ty, lhs: i64, rhs: i64) -> bool {
    let order = match cond {
        _ if ty.is_float() => float(ty, lhs).partial_cmp(&float(ty, rhs)),
        Cond::Below | Cond::NotBelow => Some((lhs as u64).cmp(&(rhs as u64))),
        _ => Some(integer(ty, lhs).cmp(&integer(ty, rhs))),
    };
    match cond {
        Cond::Eq => order.is_some_and(Ordering::is_eq),
        Cond::Ne => order.is_none_or(Ordering::is_ne),
        Cond::Lt | Cond::Below => order.is_some_and(Ordering::is_lt),
        Cond::Le => order.is_some_and(Ordering::is_le),
        Cond::Gt => order.is_some_and(Ordering::is_gt),
        Cond::Ge | Cond::NotBelow => order.is_some_and(Ordering::is_ge),
    }
}

pub(crate) fn convert(from: Ty, to: Ty, bits: i64) -> Option<i64> {
    match (from.is_float(), to) {
        (true, Ty::F32 | Ty::F64) => float_bits(to, float(from, bits)),
        (true, _) => fitted(to, Some(float(from, bits)).filter(|value| value.is_finite())? as i128),
        (false, Ty::F32) => Some((integer(from, bits) as f32).to_bits().into()),
        (false, Ty::F64) => float_bits(to, integer(from, bits) as f64),
        (false, Ty::Ptr) => (bits == 0).then_some(0),
        (false, _) => Some(to.wrap(bits)),
    }
}

/// The number that a float may be multiplied by in place of dividing it by this one: only a power of two has one.
pub(super) fn exact_reciprocal(ty: Ty, bits: i64) -> Option<i64> {
    let divisor = float(ty, bits);
    let is_power_of_two = divisor.to_bits() << 12 == 0 && (1e-30..1e30).contains(&divisor.abs());
    float_bits(ty, divisor.recip()).filter(|_| is_power_of_two)
}
