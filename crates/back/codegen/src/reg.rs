//! Registers, and sets of them.

use std::ops::{BitAnd, BitOr, Sub};

/// 0 to 31 are the general registers and 32 to 63 the vector registers, by their encoding. The rest are virtual, and
/// keep their class in the same bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reg(pub u32);

impl Reg {
    pub const NONE: Self = Self(u32::MAX);
    pub const PHYSICAL_COUNT: usize = 64;
    const FLOAT_BIT: u32 = 32;

    pub const fn float(number: u32) -> Self {
        Self(Self::FLOAT_BIT + number)
    }

    /// `COUNT` registers in a row, of which this is the first.
    pub const fn and_next<const COUNT: usize>(self) -> [Self; COUNT] {
        let (mut regs, mut index) = ([self; COUNT], 0);
        while index < COUNT {
            regs[index].0 += index as u32;
            index += 1;
        }
        regs
    }

    #[inline(always)]
    pub const fn is_float(self) -> bool {
        self.0 & Self::FLOAT_BIT != 0
    }

    /// The virtual register with this index.
    #[inline(always)]
    pub const fn numbered(index: usize, is_float: bool) -> Self {
        Self(((index + 1) * Self::PHYSICAL_COUNT) as u32 + if is_float { Self::FLOAT_BIT } else { 0 })
    }

    #[inline(always)]
    pub const fn is_virtual(self) -> bool {
        self.0 as usize >= Self::PHYSICAL_COUNT
    }

    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0 as usize / Self::PHYSICAL_COUNT - 1
    }

    /// A physical register's number within its class.
    #[inline(always)]
    pub const fn number(self) -> u8 {
        (self.0 & 31) as u8
    }
}

/// A set of physical registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(pub u64);

impl RegSet {
    pub const EMPTY: Self = Self(0);
    pub const FLOATS: Self = Self(0xffff_ffff_0000_0000);

    pub const fn of(regs: &[Reg]) -> Self {
        match regs {
            [] => Self::EMPTY,
            [first, rest @ ..] => Self::of(rest).with(*first),
        }
    }

    /// From `first` to `last`, both included.
    pub const fn between(first: Reg, last: Reg) -> Self {
        Self(u64::MAX >> (63 - last.0) & u64::MAX << first.0)
    }

    #[inline(always)]
    pub const fn with(self, reg: Reg) -> Self {
        Self(self.0 | 1 << reg.0)
    }

    #[inline(always)]
    pub const fn without(self, reg: Reg) -> Self {
        Self(self.0 & !(1 << reg.0))
    }

    #[inline(always)]
    pub const fn contains(self, reg: Reg) -> bool {
        self.0 >> reg.0 & 1 != 0
    }

    #[inline]
    pub const fn len(self) -> u32 {
        self.0.count_ones()
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// By rising number.
    #[inline]
    pub fn iter(self) -> Regs {
        Regs(self)
    }
}

pub struct Regs(RegSet);

impl Iterator for Regs {
    type Item = Reg;

    #[inline]
    fn next(&mut self) -> Option<Reg> {
        let reg = (!self.0.is_empty()).then(|| Reg(self.0.0.trailing_zeros()))?;
        self.0 = self.0.without(reg);
        Some(reg)
    }
}

impl DoubleEndedIterator for Regs {
    #[inline]
    fn next_back(&mut self) -> Option<Reg> {
        let reg = Reg(self.0.0.checked_ilog2()?);
        self.0 = self.0.without(reg);
        Some(reg)
    }
}

impl BitOr for RegSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for RegSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for RegSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
