//! The operators and primitives that HIR and MIR share.

use cerune_base::named_enum;

named_enum! {
    pub enum UnaryOp {
        /// Checked on integers.
        Negate = "neg",
        Not = "not",
        Complement = "complement",
    }
}

named_enum! {
    /// On two numbers of one type, checked as the language says.
    pub enum BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        Div = "div",
        Rem = "rem",
        And = "and",
        Or = "or",
        Xor = "xor",
        Shl = "shl",
        Shr = "shr",
        WrappingAdd = "wrapping_add",
        WrappingSub = "wrapping_sub",
        WrappingMul = "wrapping_mul",
        WrappingShl = "wrapping_shl",
    }
}

named_enum! {
    /// `Eq` and `Ne` take any type, and the others numbers, strings, and tuples and arrays of those.
    pub enum CompareOp {
        Eq = "eq",
        Ne = "ne",
        Lt = "lt",
        Le = "le",
        Gt = "gt",
        Ge = "ge",
    }
}

impl CompareOp {
    #[inline(always)]
    pub fn holds<T: PartialOrd>(self, lhs: T, rhs: T) -> bool {
        match self {
            Self::Eq => lhs == rhs,
            Self::Ne => lhs != rhs,
            Self::Lt => lhs < rhs,
            Self::Le => lhs <= rhs,
            Self::Gt => lhs > rhs,
            Self::Ge => lhs >= rhs,
        }
    }
}

named_enum! {
    pub enum Rounding {
        Trunc = "trunc",
        Floor = "floor",
        Ceil = "ceil",
        Round = "round",
        RoundTiesEven = "round_ties_even",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    Exact,
    Rounded(Rounding),
    Saturating(Rounding),
    Wrap,
    Nearest,
}

named_enum! {
    /// The language's built-ins. They only read their arguments.
    pub enum Builtin {
        /// `byte_len` and `array_len`.
        Length = "length",
        ArrayCopy = "array_copy",
        ArrayCopyRange = "array_copy_range",
        ArrayRepeat = "array_repeat",
    }
}

named_enum! {
    /// What bundled modules write as `raw::NAME(…)`, with no import. An address is a `u64`.
    ///
    /// The questions about a type are not here, since they become constant conditions: `raw::is_counted::<T>()`,
    /// `is_number`, `is_float`, `is_unsigned`, `is_string`, `is_ordered`, `has_float` and `has_text`. Nor is
    /// `raw::require::<T>(condition, "an integer")`, a compile error unless its condition holds, or
    /// `raw::size_of::<T>() -> i64`, which is [`crate::Node::SizeOf`].
    pub enum Raw {
        // Every route has these, the executors included.
        /// `(f64) -> f64`.
        Sqrt = "sqrt",
        /// `<To>(x) -> To`, between a float and the unsigned integer of its width.
        Bitcast = "bitcast",
        /// `(u64, u64) -> u64`: the upper half of the product.
        MulHigh = "mul_high",
        /// `(u64) -> i64`.
        CountOnes = "count_ones",
        /// `(u64) -> i64`; 64 for 0.
        LeadingZeros = "leading_zeros",
        /// `(u64) -> i64`; 64 for 0.
        TrailingZeros = "trailing_zeros",
        /// `(T, u64) -> u64`: that state, once it has taken in the value.
        /// A `T` that holds a float is a compile error.
        Hash = "hash",
        /// `(T, T) -> i64`, of two ordered tuples or arrays: below, at or above 0, with NaN last in each part.
        SortOrder = "sort_order",
        /// `<T>(inout [T], i64) -> T`: moves an element out, with no test of bounds or sharing.
        TakeElement = "take_element",
        /// `<T>(inout [T], i64, T)`: moves an element in and drops nothing, with no test of bounds or sharing.
        PutElement = "put_element",
        /// `<S>(inout S)`: makes a dynamic array the only holder of its buffer, as a write to it would.
        Unshare = "unshare",
        /// `("code-name")`: stops, and ends a path. In HIR its argument is the code's number, a `u8` scalar.
        Stop = "stop",
        /// Not for source to call: makes a function value of the array of its captures, which it takes over.
        Close = "{close}",
        /// Only in MIR: does a [`crate::Probe`].
        Trace = "{trace}",

        // Only compiled code and the VM have these; the executors replace each function that uses them.
        /// `<T>(address) -> T`: takes over the value there, with no count changed. For a scalar, a load that may be
        /// unaligned and may see a store of any type.
        Load = "load",
        /// `<T>(address, T)`: moves the value there and drops nothing. For a scalar, as loose as `load`.
        Store = "store",
        /// `<T>(address) -> T`: a counted copy of the value there.
        Copy = "copy",
        /// `<S>(inout S, i64)`: sets the length of a string or dynamic array, and nothing else.
        SetLength = "set_length",
        /// `<S>(S) -> u64`: the buffer of a string or dynamic array, which it only reads.
        Buffer = "buffer",
        /// `<S>(u64) -> S`: the string or dynamic array that takes over one count of this buffer.
        Adopt = "adopt",
        /// `<T>(inout T) -> u64`: valid while the place is in scope.
        AddressOf = "address_of",
        /// `(to: u64, from: u64, bytes: i64)`: the two may overlap.
        MoveBytes = "move_bytes",
        /// `(to: u64, byte: u8, bytes: i64)`.
        FillBytes = "fill_bytes",
        /// `() -> u64`: the runtime's one block of mutable state, zero at the start.
        State = "state",
        /// `() -> u64`: the table from stop sites to source positions.
        SiteTable = "site_table",
    }
}

impl Raw {
    /// Whether it takes over this argument, as a function does an owned one.
    pub const fn keeps(self, argument: usize) -> bool {
        matches!((self, argument), (Self::Close, 0) | (Self::Store, 1) | (Self::PutElement, 2))
    }
}
