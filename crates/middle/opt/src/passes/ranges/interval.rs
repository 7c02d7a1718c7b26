//! Intervals of whole numbers, wide enough for any integer type.
//!
//! Invariant: each operation gives an interval that holds every exact result, before any wrapping.

use cerune_pir::{BinaryOp, Ty};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub fn of(ty: Ty) -> Self {
        let (low, high) = ty.bounds();
        Self { low, high }
    }

    pub fn exactly(value: i128) -> Self {
        Self { low: value, high: value }
    }

    pub fn only_value(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn shifted(self, by: i128) -> Self {
        Self { low: self.low + by, high: self.high + by }
    }

    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// If the two share no value, the code that asks is never run, and any answer will do.
    pub fn narrowed(self, other: Self) -> Self {
        let shared = Self { low: self.low.max(other.low), high: self.high.min(other.high) };
        if shared.low <= shared.high { shared } else { self }
    }

    pub fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn magnitude(self) -> i128 {
        self.low.abs().max(self.high.abs())
    }

    /// For an operation that is monotonic in each operand.
    fn corners(self, other: Self, op: impl Fn(i128, i128) -> i128) -> Self {
        let with = |value| Self::exactly(op(value, other.low)).union(Self::exactly(op(value, other.high)));
        with(self.low).union(with(self.high))
    }

    /// The least interval around this one whose numbers may have any low bits.
    fn filled(self) -> Self {
        let mask = (self.high.max(!self.low).max(0) as u128 + 1).next_power_of_two() as i128 - 1;
        Self { low: if self.low < 0 { !mask } else { 0 }, high: mask }
    }

    /// A divisor is not 0, and a shift count is below the width: earlier checks saw to that.
    pub fn apply(op: BinaryOp, ty: Ty, lhs: Self, rhs: Self) -> Self {
        let counts = Self::new(0, i128::from(ty.bits()) - 1).narrowed(rhs);
        match op {
            BinaryOp::Add => Self::new(lhs.low + rhs.low, lhs.high + rhs.high),
            BinaryOp::Sub => Self::new(lhs.low - rhs.high, lhs.high - rhs.low),
            BinaryOp::Mul => lhs.corners(rhs, i128::saturating_mul),
            BinaryOp::MulHigh if lhs.magnitude().checked_mul(rhs.magnitude()).is_some() => {
                lhs.corners(rhs, |lhs, rhs| (lhs * rhs) >> 64)
            }
            BinaryOp::MulHigh => Self::of(ty),
            BinaryOp::Div if rhs.low >= 0 => lhs.corners(rhs, |lhs, rhs| lhs / rhs.max(1)),
            BinaryOp::Div => Self::new(-lhs.magnitude(), lhs.magnitude()),
            BinaryOp::Rem => {
                let most = (rhs.magnitude() - 1).max(0);
                Self::new(lhs.low.clamp(-most, 0), lhs.high.clamp(0, most))
            }
            BinaryOp::And if lhs.low >= 0 || rhs.low >= 0 => {
                let most = |side: Self| if side.low >= 0 { side.high } else { i128::MAX };
                Self::new(0, most(lhs).min(most(rhs)))
            }
            BinaryOp::Or if lhs.low >= 0 && rhs.low >= 0 => {
                Self::new(lhs.low.max(rhs.low), lhs.union(rhs).filled().high)
            }
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => lhs.union(rhs).filled(),
            BinaryOp::Shl => lhs.corners(counts, |lhs, count| lhs.saturating_mul(1 << count)),
            BinaryOp::Shr => lhs.corners(counts, |lhs, count| lhs >> count),
        }
    }
}
