//! Division by a constant as a multiplication (Granlund and Montgomery, 1994).

/// `n / d` is the high half of `n × multiplier`, shifted right.
pub struct Reciprocal {
    pub multiplier: u64,
    /// The true multiplier has one more bit than the machine takes, so `n` is added to the high half.
    pub is_wide: bool,
    pub shift: u32,
}

impl Reciprocal {
    /// For dividends of `bits` bits of magnitude, 63 or 64, and a divisor that is no power of two.
    #[inline]
    pub fn new(divisor: u64, bits: u32) -> Self {
        let log = divisor.ilog2();
        let scaled = 1_u128 << (bits + log);
        let quotient = (scaled / u128::from(divisor)) as u64;
        let remainder = (scaled as u64).wrapping_sub(quotient.wrapping_mul(divisor));
        let is_wide = divisor - remainder >= 1 << log;
        if is_wide {
            let doubled = quotient.wrapping_mul(2) + u64::from(remainder >= divisor - remainder);
            Self { multiplier: doubled.wrapping_add(1), is_wide, shift: log }
        } else {
            Self { multiplier: quotient + 1, is_wide, shift: log + bits - 64 }
        }
    }
}
