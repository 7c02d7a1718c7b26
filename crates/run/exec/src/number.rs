//! Operators and conversions on scalars. Each scalar is a word, as in [`cerune_hir::Bits`].

use cerune_base::StopCode;
use cerune_hir::{BinaryOp, Conversion, Rounding, TypeId, UnaryOp};

pub type Checked = Result<u64, StopCode>;

/// The operators of a kind of number. With a constant `op`, each folds to a few instructions.
pub trait Arithmetic: Copy {
    fn apply(self, op: BinaryOp, lhs: u64, rhs: u64) -> Checked;
}

/// Any integer type whose values all fit `i64`.
#[derive(Clone, Copy)]
pub struct Integer {
    least: i64,
    mask: u64,
}

impl Integer {
    #[inline(always)]
    pub const fn of(ty: TypeId) -> Self {
        Self { least: ty.bounds().0 as i64, mask: u64::MAX >> (64 - ty.bits()) }
    }

    /// Keeps the low bits. This one works for `u64` too.
    #[inline(always)]
    pub fn wrap(self, word: u64) -> u64 {
        (word.wrapping_sub(self.least as u64) & self.mask).wrapping_add(self.least as u64)
    }

    #[inline(always)]
    fn check(self, exact: Option<i64>, code: StopCode) -> Checked {
        exact.map(|exact| exact as u64).filter(|&word| word.wrapping_sub(self.least as u64) <= self.mask).ok_or(code)
    }

    #[inline(always)]
    fn shift_count(self, count: u64) -> Result<u32, StopCode> {
        if count < 64 && self.mask >> count != 0 { Ok(count as u32) } else { Err(StopCode::InvalidShiftCount) }
    }
}

impl Arithmetic for Integer {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply(self, op: BinaryOp, lhs: u64, rhs: u64) -> Checked {
        let (left, right) = (lhs as i64, rhs as i64);
        match op {
            BinaryOp::Add => self.check(left.checked_add(right), StopCode::IntegerOverflow),
            BinaryOp::Sub => self.check(left.checked_sub(right), StopCode::IntegerOverflow),
            BinaryOp::Mul => self.check(left.checked_mul(right), StopCode::IntegerOverflow),
            BinaryOp::Div if right == 0 => Err(StopCode::DivisionByZero),
            BinaryOp::Div => self.check(left.checked_div(right), StopCode::DivisionOverflow),
            BinaryOp::Rem if right == 0 => Err(StopCode::RemainderByZero),
            BinaryOp::Rem => Ok(left.wrapping_rem(right) as u64),
            BinaryOp::And => Ok(lhs & rhs),
            BinaryOp::Or => Ok(lhs | rhs),
            BinaryOp::Xor => Ok(lhs ^ rhs),
            BinaryOp::Shl => {
                let count = self.shift_count(rhs)?;
                self.check(Some(left << count).filter(|shifted| shifted >> count == left), StopCode::IntegerOverflow)
            }
            BinaryOp::Shr => Ok((left >> self.shift_count(rhs)?) as u64),
            BinaryOp::WrappingAdd => Ok(self.wrap(lhs.wrapping_add(rhs))),
            BinaryOp::WrappingSub => Ok(self.wrap(lhs.wrapping_sub(rhs))),
            BinaryOp::WrappingMul => Ok(self.wrap(lhs.wrapping_mul(rhs))),
            BinaryOp::WrappingShl => Ok(self.wrap(lhs << self.shift_count(rhs)?)),
        }
    }
}

#[derive(Clone, Copy)]
pub struct I64;

impl Arithmetic for I64 {
    #[inline(always)]
    fn apply(self, op: BinaryOp, lhs: u64, rhs: u64) -> Checked {
        const { Integer::of(TypeId::I64) }.apply(op, lhs, rhs)
    }
}

#[derive(Clone, Copy)]
pub struct U64;

impl Arithmetic for U64 {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply(self, op: BinaryOp, lhs: u64, rhs: u64) -> Checked {
        let count = const { Integer::of(TypeId::U64) }.shift_count(rhs);
        match op {
            BinaryOp::Add => lhs.checked_add(rhs).ok_or(StopCode::IntegerOverflow),
            BinaryOp::Sub => lhs.checked_sub(rhs).ok_or(StopCode::IntegerOverflow),
            BinaryOp::Mul => lhs.checked_mul(rhs).ok_or(StopCode::IntegerOverflow),
            BinaryOp::Div => lhs.checked_div(rhs).ok_or(StopCode::DivisionByZero),
            BinaryOp::Rem => lhs.checked_rem(rhs).ok_or(StopCode::RemainderByZero),
            BinaryOp::Shl => {
                Some(lhs << count?).filter(|shifted| shifted >> rhs == lhs).ok_or(StopCode::IntegerOverflow)
            }
            BinaryOp::Shr => Ok(lhs >> count?),
            _ => I64.apply(op, lhs, rhs),
        }
    }
}

macro_rules! float_arithmetic {
    ($name:ident, $float:ty) => {
        #[derive(Clone, Copy)]
        pub struct $name;

        impl Arithmetic for $name {
            #[inline(always)]
            fn apply(self, op: BinaryOp, lhs: u64, rhs: u64) -> Checked {
                let (lhs, rhs) = (<$float>::from_bits(lhs as _), <$float>::from_bits(rhs as _));
                let result = match op {
                    BinaryOp::Add => lhs + rhs,
                    BinaryOp::Sub => lhs - rhs,
                    BinaryOp::Mul => lhs * rhs,
                    _ => lhs / rhs,
                };
                Ok(result.to_bits().into())
            }
        }
    };
}
float_arithmetic!(F32, f32);
float_arithmetic!(F64, f64);

/// For where the operator or the type is not known beforehand.
pub fn binary(op: BinaryOp, ty: TypeId, lhs: u64, rhs: u64) -> Checked {
    match ty {
        TypeId::U64 => U64.apply(op, lhs, rhs),
        TypeId::F32 => F32.apply(op, lhs, rhs),
        TypeId::F64 => F64.apply(op, lhs, rhs),
        _ => Integer::of(ty).apply(op, lhs, rhs),
    }
}

#[inline]
pub fn unary(op: UnaryOp, ty: TypeId, operand: u64) -> Checked {
    match op {
        UnaryOp::Not => Ok(operand ^ 1),
        UnaryOp::Complement => Ok(Integer::of(ty).wrap(!operand)),
        UnaryOp::Negate if ty.is_float() => Ok(operand ^ 1 << (ty.bits() - 1)),
        UnaryOp::Negate => Integer::of(ty).apply(BinaryOp::Sub, 0, operand),
    }
}

#[inline(always)]
pub fn integer(ty: TypeId, word: u64) -> i128 {
    if ty == TypeId::U64 { word.into() } else { (word as i64).into() }
}

/// Exact for `f32` too.
#[inline(always)]
pub fn float(ty: TypeId, word: u64) -> f64 {
    if ty == TypeId::F32 { f32::from_bits(word as u32).into() } else { f64::from_bits(word) }
}

/// Whether every value of `from` is the same word as a `to`.
pub fn is_identity(how: Conversion, from: TypeId, to: TypeId) -> bool {
    let widens = || to.bounds().0 <= from.bounds().0 && from.bounds().1 <= to.bounds().1;
    from == to || from.is_integer() && to.is_integer() && (widens() || how == Conversion::Wrap && to.bits() == 64)
}

#[inline]
pub fn convert(how: Conversion, from: TypeId, to: TypeId, word: u64) -> Checked {
    match how {
        _ if from == to => Ok(word),
        Conversion::Wrap => Ok(Integer::of(to).wrap(word)),
        Conversion::Nearest => Ok(nearest(from, to, word)),
        Conversion::Exact => exact(from, to, word),
        Conversion::Rounded(rounding) => match float(from, word) {
            number if number.is_finite() => whole(round(rounding, number), to),
            _ => Err(StopCode::ConversionNotFinite),
        },
        Conversion::Saturating(rounding) => {
            Ok((round(rounding, float(from, word)) as i128).clamp(to.bounds().0, to.bounds().1) as u64)
        }
    }
}

#[inline]
fn nearest(from: TypeId, to: TypeId, word: u64) -> u64 {
    match (from, to) {
        (TypeId::F32 | TypeId::F64, TypeId::F32) => (float(from, word) as f32).to_bits().into(),
        (TypeId::F32 | TypeId::F64, _) => float(from, word).to_bits(),
        (TypeId::U64, TypeId::F32) => (word as f32).to_bits().into(),
        (TypeId::U64, _) => (word as f64).to_bits(),
        (_, TypeId::F32) => (word as i64 as f32).to_bits().into(),
        _ => (word as i64 as f64).to_bits(),
    }
}

#[inline]
fn exact(from: TypeId, to: TypeId, word: u64) -> Checked {
    if from.is_float() {
        return exact_from_float(float(from, word), to);
    }
    if to.is_integer() {
        let fits = integer(to, Integer::of(to).wrap(word)) == integer(from, word);
        return if fits { Ok(word) } else { Err(StopCode::IntegerConversionOutOfRange) };
    }
    let magnitude = integer(from, word).unsigned_abs() as u64;
    let digits = if to == TypeId::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let fits = magnitude.leading_zeros() + magnitude.trailing_zeros() + digits >= 64;
    if fits { Ok(nearest(from, to, word)) } else { Err(StopCode::ConversionInexact) }
}

fn exact_from_float(number: f64, to: TypeId) -> Checked {
    let (word, is_exact) = match to {
        TypeId::F32 | TypeId::F64 if number.is_nan() => return Err(StopCode::ConversionNan),
        TypeId::F64 => (number.to_bits(), true),
        TypeId::F32 if number.is_finite() && number.abs() > f32::MAX.into() => {
            return Err(StopCode::ConversionOutOfRange);
        }
        TypeId::F32 => ((number as f32).to_bits().into(), f64::from(number as f32) == number),
        _ if !number.is_finite() => return Err(StopCode::ConversionNotFinite),
        _ if number == 0.0 && number.is_sign_negative() => return Err(StopCode::ConversionNegativeZero),
        _ => (whole(number, to)?, number.trunc() == number),
    };
    if is_exact { Ok(word) } else { Err(StopCode::ConversionInexact) }
}

fn whole(number: f64, to: TypeId) -> Checked {
    let half = (1u64 << (to.bits() - 1)) as f64;
    match to.is_signed() {
        true if (-half..half).contains(&number) => Ok(number as i64 as u64),
        false if (0.0..2.0 * half).contains(&number) => Ok(number as u64),
        _ => Err(StopCode::ConversionOutOfRange),
    }
}

fn round(rounding: Rounding, number: f64) -> f64 {
    match rounding {
        Rounding::Trunc => number.trunc(),
        Rounding::Floor => number.floor(),
        Rounding::Ceil => number.ceil(),
        Rounding::Round => number.round(),
        Rounding::RoundTiesEven => number.round_ties_even(),
    }
}
