//! Intervals of integers, by which the generator knows that a checked operation succeeds.

use super::types::Integer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub fn exactly(value: i128) -> Self {
        Self::new(value, value)
    }

    pub fn of(ty: Integer) -> Self {
        Self::new(ty.least(), ty.greatest())
    }

    pub fn indices(length: usize) -> Self {
        Self::new(0, length as i128 - 1)
    }

    pub fn width(self) -> i128 {
        self.high - self.low
    }

    pub fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn intersection(self, other: Self) -> Option<Self> {
        let shared = Self::new(self.low.max(other.low), self.high.min(other.high));
        (shared.low <= shared.high).then_some(shared)
    }

    /// Where `self operator other` lies, if it cannot stop.
    pub fn apply(self, operator: &str, other: Self, ty: Integer) -> Option<Self> {
        let is_count = other.is_within(Self::indices(ty.bits as usize));
        let are_natural = self.low >= 0 && other.low >= 0;
        let exact = match operator {
            "+" | "+%" => self.corners(other, |a, b| a + b),
            "-" | "-%" => self.corners(other, |a, b| a - b),
            "*" | "*%" => self.corners(other, i128::saturating_mul),
            "/" if other.low > 0 => self.corners(other, |a, b| a / b),
            "%" if other.low > 0 => Self::new(self.low.clamp(1 - other.high, 0), self.high.clamp(0, other.high - 1)),
            "<<" | "<<%" if is_count => self.corners(other, |a, count| a.saturating_mul(1 << count)),
            ">>" if is_count => self.corners(other, |a, count| a >> count),
            "&" if other.low >= 0 => Self::new(0, other.high),
            "|" | "^" if are_natural => Self::new(0, self.high + other.high),
            _ => return None,
        };
        exact.is_within(Self::of(ty)).then_some(exact)
    }

    /// For an operation that is monotonic in each operand.
    fn corners(self, other: Self, operation: fn(i128, i128) -> i128) -> Self {
        let ends = [(self.low, other.low), (self.low, other.high), (self.high, other.low), (self.high, other.high)];
        let mut results = ends.map(|(a, b)| operation(a, b));
        results.sort_unstable();
        Self::new(results[0], results[3])
    }
}
