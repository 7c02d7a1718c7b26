//! The instructions that only compute, with their preconditions, and what they do to undefined bits and provenance.

use std::cmp::Ordering;

use cerune_pir::{BinaryOp, CheckedOp, Cond, Ty, UnaryOp};

use crate::memory::BlockId;
use crate::value::Value;
use crate::{Checked, fault};

#[inline]
fn integer(ty: Ty, bits: u64) -> i128 {
    if ty.is_signed() { (bits as i64).into() } else { bits.into() }
}

#[inline]
fn fits(ty: Ty, exact: i128) -> bool {
    let (least, greatest) = ty.bounds();
    least <= exact && exact <= greatest
}

fn float(ty: Ty, bits: u64) -> f64 {
    if ty == Ty::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// For the IR's operators, rounding an `f64` result again gives the same as computing in `f32`.
fn float_bits(ty: Ty, value: f64) -> u64 {
    if ty == Ty::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

pub fn unary(op: UnaryOp, ty: Ty, src: Value) -> Value {
    let sign = 1 << (ty.bits() - 1);
    let bits = match op {
        UnaryOp::Not => return Value { undefined: src.undefined, ..Value::number(!src.bits) }.wrapped(ty),
        UnaryOp::Neg if ty.is_float() => src.bits ^ sign,
        UnaryOp::Neg => src.bits.wrapping_neg(),
        UnaryOp::Abs => src.bits & !sign,
        UnaryOp::Sqrt => float_bits(ty, float(ty, src.bits).sqrt()),
        UnaryOp::CountOnes => src.bits.count_ones().into(),
        UnaryOp::LeadingZeros => src.bits.leading_zeros().into(),
        UnaryOp::TrailingZeros => src.bits.trailing_zeros().into(),
    };
    Value::computed(ty, bits, src.undefined)
}

#[inline]
pub fn binary(op: BinaryOp, ty: Ty, lhs: Value, rhs: Value) -> Checked<Value> {
    if ty.is_float() {
        return float_binary(op, ty, lhs, rhs);
    }
    let either = lhs.undefined | rhs.undefined;
    let exact = |bits, undefined| Value { undefined, ..Value::number(bits) }.wrapped(ty);
    let result = match op {
        BinaryOp::Add => Value::computed(ty, lhs.bits.wrapping_add(rhs.bits), either),
        BinaryOp::Sub => Value::computed(ty, lhs.bits.wrapping_sub(rhs.bits), either),
        BinaryOp::Mul => Value::computed(ty, lhs.bits.wrapping_mul(rhs.bits), either),
        BinaryOp::MulHigh => {
            let product = integer(ty, lhs.bits).wrapping_mul(integer(ty, rhs.bits));
            Value::computed(ty, (product >> 64) as u64, either)
        }
        BinaryOp::Div | BinaryOp::Rem => divide(op, ty, lhs, rhs)?,
        // A defined 0 decides a bit of `and`, and a defined 1 a bit of `or`. That is how padding is masked away.
        BinaryOp::And => exact(lhs.bits & rhs.bits, either & (lhs.bits | lhs.undefined) & (rhs.bits | rhs.undefined)),
        BinaryOp::Or => exact(lhs.bits | rhs.bits, either & (!lhs.bits | lhs.undefined) & (!rhs.bits | rhs.undefined)),
        BinaryOp::Xor => exact(lhs.bits ^ rhs.bits, either),
        BinaryOp::Shl | BinaryOp::Shr => {
            let count = rhs.defined("the count of a shift")?;
            if count >= ty.bits().into() {
                return fault(format_args!("a shift of {ty} by {}", count as i64));
            }
            let shift = |bits: u64| match op {
                BinaryOp::Shl => bits << count,
                _ => (integer(ty, bits) >> count) as u64,
            };
            exact(shift(lhs.bits), shift(lhs.undefined))
        }
    };
    Ok(with_provenance(op, result, lhs, rhs))
}

fn float_binary(op: BinaryOp, ty: Ty, lhs: Value, rhs: Value) -> Checked<Value> {
    let (left, right) = (float(ty, lhs.bits), float(ty, rhs.bits));
    let result = match op {
        BinaryOp::Add => left + right,
        BinaryOp::Sub => left - right,
        BinaryOp::Mul => left * right,
        BinaryOp::Div => left / right,
        _ => return fault(format_args!("`{op}` of floats")),
    };
    Ok(Value::computed(ty, float_bits(ty, result), lhs.undefined | rhs.undefined))
}

fn divide(op: BinaryOp, ty: Ty, lhs: Value, rhs: Value) -> Checked<Value> {
    let (dividend, divisor) = (integer(ty, lhs.bits), integer(ty, rhs.defined("the divisor")?));
    if divisor == 0 || !fits(ty, dividend / divisor) {
        return fault(format_args!("a division of {dividend} by {divisor} in {ty}"));
    }
    let result = if op == BinaryOp::Div { dividend / divisor } else { dividend % divisor };
    Ok(Value::computed(ty, result as u64, lhs.undefined))
}

/// An address plus or minus a number is an address in the same block. So is one whose low bits were masked.
#[inline]
fn with_provenance(op: BinaryOp, result: Value, lhs: Value, rhs: Value) -> Value {
    let is_near = |source: Value| source.block == BlockId::around(result.bits);
    let source = match (op, lhs.block != BlockId::NONE, rhs.block != BlockId::NONE) {
        (_, false, false) => return result,
        (BinaryOp::Add | BinaryOp::Sub, true, false) => lhs,
        (BinaryOp::Add, false, true) => rhs,
        (_, true, _) if is_near(lhs) => lhs,
        (_, _, true) if is_near(rhs) => rhs,
        _ => return result,
    };
    Value { block: source.block, permit: source.permit, ..result }
}

/// `None` if the result does not fit.
#[inline]
pub fn checked(op: CheckedOp, ty: Ty, lhs: Value, rhs: Value) -> Checked<Option<Value>> {
    let role = "an operand of checked arithmetic";
    let (left, right) = (integer(ty, lhs.defined(role)?), integer(ty, rhs.defined(role)?));
    let (op, exact) = match op {
        CheckedOp::Add => (BinaryOp::Add, left + right),
        CheckedOp::Sub => (BinaryOp::Sub, left - right),
        CheckedOp::Mul => (BinaryOp::Mul, left.saturating_mul(right)),
    };
    Ok(fits(ty, exact).then(|| with_provenance(op, Value::number(exact as u64), lhs, rhs)))
}

/// `None` if an undefined bit takes part.
#[inline]
pub fn holds(cond: Cond, ty: Ty, lhs: Value, rhs: Value) -> Option<bool> {
    if lhs.undefined | rhs.undefined != 0 {
        return None;
    }
    let order = if ty.is_float() {
        float(ty, lhs.bits).partial_cmp(&float(ty, rhs.bits))
    } else if ty.is_signed() && !matches!(cond, Cond::Below | Cond::NotBelow) {
        Some((lhs.bits as i64).cmp(&(rhs.bits as i64)))
    } else {
        Some(lhs.bits.cmp(&rhs.bits))
    };
    Some(match cond {
        Cond::Eq => order == Some(Ordering::Equal),
        Cond::Ne => order != Some(Ordering::Equal),
        Cond::Lt | Cond::Below => order == Some(Ordering::Less),
        Cond::Gt => order == Some(Ordering::Greater),
        Cond::Le => order.is_some_and(Ordering::is_le),
        Cond::Ge | Cond::NotBelow => order.is_some_and(Ordering::is_ge),
    })
}

#[inline]
pub fn convert(from: Ty, to: Ty, src: Value) -> Checked<Value> {
    let bits = match (from.is_float(), to) {
        (false, Ty::F32) => (integer(from, src.bits) as f32).to_bits().into(),
        (false, Ty::F64) => (integer(from, src.bits) as f64).to_bits(),
        (false, _) if from.size() == to.size() => return Ok(src.wrapped(to)),
        (false, _) => return Ok(Value { undefined: src.undefined, ..Value::number(src.bits) }.wrapped(to)),
        (true, Ty::F32 | Ty::F64) => float_bits(to, float(from, src.bits)),
        (true, _) => {
            let number = float(from, src.defined("a float that is made an integer")?);
            if number.is_nan() || !fits(to, number as i128) {
                return fault(format_args!("a conversion of {number:?} to {to}"));
            }
            number as i128 as u64
        }
    };
    Ok(Value::computed(to, bits, src.undefined))
}
