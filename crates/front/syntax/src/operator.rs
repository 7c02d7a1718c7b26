//! Operators, and the words that name primitive types and conversions.

use cerune_base::{Symbol, named_enum};

named_enum! {
    pub enum Primitive {
        I8 = "i8",
        I16 = "i16",
        I32 = "i32",
        I64 = "i64",
        U8 = "u8",
        U16 = "u16",
        U32 = "u32",
        U64 = "u64",
        F32 = "f32",
        F64 = "f64",
        Bool = "bool",
        String = "string",
    }
}

named_enum! {
    pub enum UnaryOp {
        Negate = "-",
        Not = "!",
        Complement = "~",
    }
}

named_enum! {
    pub enum BinaryOp {
        Add = "+",
        Sub = "-",
        Mul = "*",
        Div = "/",
        Rem = "%",
        BitAnd = "&",
        BitOr = "|",
        BitXor = "^",
        Shl = "<<",
        Shr = ">>",
        WrappingAdd = "+%",
        WrappingSub = "-%",
        WrappingMul = "*%",
        WrappingShl = "<<%",
        Eq = "==",
        Ne = "!=",
        Lt = "<",
        Le = "<=",
        Gt = ">",
        Ge = ">=",
        And = "&&",
        Or = "||",
    }
}

named_enum! {
    pub enum Cast {
        Convert = "convert",
        Trunc = "trunc",
        Floor = "floor",
        Ceil = "ceil",
        Round = "round",
        RoundTiesEven = "round_ties_even",
        SaturatingTrunc = "saturating_trunc",
        SaturatingFloor = "saturating_floor",
        SaturatingCeil = "saturating_ceil",
        SaturatingRound = "saturating_round",
        SaturatingRoundTiesEven = "saturating_round_ties_even",
        Wrap = "wrap",
        Nearest = "nearest",
    }
}

impl Primitive {
    #[inline]
    pub fn named(name: Symbol) -> Option<Self> {
        Self::ALL.get(name.index().wrapping_sub(Symbol::I8.index())).copied()
    }
}

impl Cast {
    #[inline]
    pub fn named(name: Symbol) -> Option<Self> {
        Self::ALL.get(name.index().wrapping_sub(Symbol::CONVERT.index())).copied()
    }
}

impl BinaryOp {
    /// From 1; the higher binds tighter. Every level associates to the left.
    pub const fn precedence(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::BitOr => 3,
            Self::BitXor => 4,
            Self::BitAnd => 5,
            Self::Eq | Self::Ne => 6,
            Self::Lt | Self::Le | Self::Gt | Self::Ge => 7,
            Self::Shl | Self::Shr | Self::WrappingShl => 8,
            Self::Add | Self::Sub | Self::WrappingAdd | Self::WrappingSub => 9,
            Self::Mul | Self::Div | Self::Rem | Self::WrappingMul => 10,
        }
    }

    pub const fn is_wrapping(self) -> bool {
        matches!(self, Self::WrappingAdd | Self::WrappingSub | Self::WrappingMul | Self::WrappingShl)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_symbols_are_in_the_order_of_the_enums() {
        for &primitive in Primitive::ALL {
            assert_eq!(Primitive::named(Symbol::intern(primitive.name())), Some(primitive));
        }
        for &cast in Cast::ALL {
            assert_eq!(Cast::named(Symbol::intern(cast.name())), Some(cast));
        }
    }
}
