//! The functions that lowering calls.

crate::bundled_functions! {
    /// Each is ordinary Cerune, called in the ordinary way, and by a call that blames.
    ///
    /// None binds, stores or forwards a string or array parameter that is not `inout`, so those are all borrowed:
    /// `FreeArray` and `Duplicate` fit `Release` and `Unshare` as they are.
    ///
    /// State that is all zeros is valid, so a library needs no `Start`.
    pub enum Runtime {
        /// `(argc: i64, argv: u64)`: first. It sets the blamed site to `u32::MAX`, which is `origin=host`.
        Start = ("rt:process", "start"),
        /// `()`: after `Start`, if the program reaches any function of `std:fs` or `std:fs::bytes`, or is traced.
        ReadSettings = ("rt:settings", "read"),
        /// `()`: after that, if the program reaches any function of `std:env`.
        CheckArguments = ("rt:arguments", "check"),
        /// `()`: after that, if the program is traced.
        StartTrace = ("rt:trace", "start"),
        /// `(event: string, place: string)`: a probe of the trace. Only one that comes before a call blames.
        Probe = ("rt:trace", "probe"),
        /// `()`: last, once the top-level variables are dropped. It does not return.
        Finish = ("rt:process", "finish"),

        /// `(code: u8)`: does not return.
        Stop = ("rt:stop", "stop"),
        /// `(code: u8, message: string)`: for `panic` and `assert`; does not return. A failed `assert(a == b)` passes
        /// `left: A, right: B`, after its own message and `; ` if it has one.
        StopWith = ("rt:stop", "stop_with"),
        /// `(code: u8)`: in place of `Stop`, for a library that reaches nothing of `rt:os`.
        StopAlone = ("rt:library", "stop_alone"),
        /// `(code: u8)`: in place of `Stop`, for any other library.
        StopAndReport = ("rt:library", "stop_and_report"),
        /// `(function: i64)`: under a call-depth limit, right before each call that counts, blamed on that call.
        /// The call of `main` blames nothing.
        Enter = ("rt:depth", "enter"),
        /// `()`: right after that call.
        Leave = ("rt:depth", "leave"),

        /// `<T>(length: i64) -> [T]`, whose elements the caller then stores.
        ///
        /// `[]` is not made so: it is a constant, **one for each element type**. `FreeArray` keeps its list of pending
        /// buffers in that constant's capacity.
        NewArray = ("rt:array", "new"),
        /// `<T>(array: [T])`, whose count has reached 0. It drops the elements, with no deep recursion.
        FreeArray = ("rt:array", "free"),
        /// `<T>(array: [T]) -> [T]`: takes one from the count, which is above 1, and returns a copy.
        Duplicate = ("rt:array", "duplicate"),
        /// `<T>(value: T, count: i64) -> [T]`: `array_repeat`. `value` is owned or borrowed by the usual rule.
        Repeat = ("rt:array", "repeat"),
        /// `<T>(array: [T], from: i64, to: i64) -> [T]`: `array_copy_range`. `array_copy` of a `[T]` is a plain copy.
        CopyRange = ("rt:array", "copy_range"),
        /// `<T>(elements: u64, length: i64, from: i64, to: i64) -> [T]`: both built-ins, on the fixed array at that
        /// address.
        CopyElements = ("rt:array", "copy_elements"),
        /// `<T>(left: [T], right: [T]) -> bool`.
        ArrayEqual = ("rt:array", "equal"),
        /// `<T>(array: [T], state: u64) -> u64`.
        ArrayHash = ("rt:array", "hash"),
        /// `<T>(left: [T], right: [T]) -> bool`, for two boxes of a recursive type, with no deep recursion.
        BoxEqual = ("rt:boxed", "equal"),
        /// `<T>(inout text: string, box: [T])`: what the box holds, likewise.
        AppendBox = ("rt:boxed", "append"),

        /// `(text: string)`, whose count has reached 0.
        FreeString = ("rt:string", "free"),
        /// `(left: string, right: string) -> bool`.
        StringEqual = ("rt:string", "equal"),
        /// `(left: string, right: string) -> i64`: below, at or above 0.
        StringCompare = ("rt:string", "compare"),
        /// `(text: string, state: u64) -> u64`.
        StringHash = ("rt:string", "hash"),
        /// `(text: string) -> string`: a copy whose bytes are followed by a NUL, for an `extern` call.
        Terminated = ("rt:string", "terminated"),
        /// `(inout text: string, more: string)`: in place if `text` is unshared. The two may be one buffer.
        /// A join starts from its first part if that is a string, and otherwise from the constant `""`.
        Append = ("rt:string", "append"),
        /// `(capacity: i64) -> string`: an empty one, for a join whose length can be guessed.
        StringWithRoom = ("rt:string", "with_room"),
        /// `(text: string, start: i64, end: i64)`: stops as a slice would.
        CheckRange = ("rt:string", "check_range"),
        /// `(inout text: string, whole: string, start: i64, end: i64)`: a range that has been checked, as in the next.
        AppendRange = ("rt:string", "append_range"),
        /// `(whole: string, start: i64, end: i64, other: string) -> bool`.
        RangeEqual = ("rt:string", "range_equal"),
        /// `(inout text: string, more: string)`: as `more` is printed inside an aggregate.
        AppendQuoted = ("rt:string", "append_quoted"),
        /// `(inout text: string, value: bool)`.
        AppendBool = ("rt:string", "append_bool"),
        /// `(inout text: string, value: i64)`.
        AppendSigned = ("rt:string", "append_signed"),
        /// `(inout text: string, value: u64)`.
        AppendUnsigned = ("rt:string", "append_unsigned"),
        /// `(inout text: string, value: f32)`.
        AppendF32 = ("rt:float", "append_f32"),
        /// `(inout text: string, value: f64)`.
        AppendF64 = ("rt:float", "append_f64"),

        /// `(text: string)`: `print` of a string.
        Print = ("rt:output", "print_line"),
        /// `() -> string`: a stand-in for standard output, so that `print` of any other value allocates nothing.
        /// Append to it, and then call `EndLine`. It is never dropped.
        Output = ("rt:output", "sink"),
        /// `()`.
        EndLine = ("rt:output", "end_line"),
        /// `()`: `flush();`.
        Flush = ("rt:output", "flush_now"),
        /// `()`: in WebAssembly, as a recursive function starts deep in the stack.
        SendEarly = ("rt:output", "send_early"),
        /// `()`: before user code calls an `extern fn`, and before an `export fn` returns.
        GiveWay = ("rt:output", "give_way"),
        /// `()`: in a program that imports `std:parallel`, before `print`, `flush`, the user's `extern` calls, and each
        /// call of a [`crate::HostFn`] that has an effect.
        Admit = ("rt:threads", "admit"),
    }
}
