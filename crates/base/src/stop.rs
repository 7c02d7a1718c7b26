//! The reasons for which a program stops.

crate::named_enum! {
    /// The runtime knows each code by its position here.
    pub enum StopCode {
        IntegerOverflow = "integer-overflow",
        DivisionByZero = "division-by-zero",
        DivisionOverflow = "division-overflow",
        RemainderByZero = "remainder-by-zero",
        InvalidShiftCount = "invalid-shift-count",
        IntegerConversionOutOfRange = "integer-conversion-out-of-range",
        ConversionOutOfRange = "conversion-out-of-range",
        ConversionInexact = "conversion-inexact",
        ConversionNotFinite = "conversion-not-finite",
        ConversionNan = "conversion-nan",
        ConversionNegativeZero = "conversion-negative-zero",
        ArrayIndexOutOfBounds = "array-index-out-of-bounds",
        ArrayRangeOutOfBounds = "array-range-out-of-bounds",
        ArrayLengthOutOfRange = "array-length-out-of-range",
        AllocationSizeOverflow = "allocation-size-overflow",
        AllocationLimitExceeded = "allocation-limit-exceeded",
        AllocationFailed = "allocation-failed",
        StackOverflow = "stack-overflow",
        Panic = "panic",
        AssertionFailed = "assertion-failed",
        StringBoundary = "string-boundary",
        Unconfigured = "unconfigured",
        KeyNotFound = "key-not-found",
        /// The process's [`crate::quota`] is spent. Only executors stop so.
        LimitExceeded = "limit-exceeded",
        ParallelEffect = "parallel-effect",
    }
}
