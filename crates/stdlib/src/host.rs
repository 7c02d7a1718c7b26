//! The functions that the HIR and MIR executors replace with Rust.

crate::bundled_functions! {
    /// Every bundled function that uses raw memory or the OS is one of these, or is reached only through one.
    ///
    /// Those of `std:` do what `docs/library.md` says. Each checks its arguments first, and charges the budgets.
    /// An `i64` result that can fail is then an [`OsError`].
    pub enum HostFn {
        /// `<T>(inout values: [T], value: T)`.
        Push = ("std:array", "push"),
        /// `<T>(inout values: [T]) -> T`.
        Pop = ("std:array", "pop"),
        /// `<T>(inout values: [T], index: i64, value: T)`.
        Insert = ("std:array", "insert"),
        /// `<T>(inout values: [T], index: i64) -> T`.
        Remove = ("std:array", "remove"),
        /// `<T>(inout values: [T], more: [T])`.
        Extend = ("std:array", "extend"),
        /// `<T>(inout values: [T], length: i64)`.
        Truncate = ("std:array", "truncate"),
        /// `<T>(inout values: [T], extra: i64)`: charges no budget.
        Reserve = ("std:array", "reserve"),
        /// `<T>(inout values: [T], first: i64, second: i64)`.
        Swap = ("std:array", "swap"),
        /// `<T>(inout values: [T])`.
        Reverse = ("std:array", "reverse"),
        /// `<T>(inout values: [T])`: private; numbers or strings; stable, NaN last, the zeros equal.
        Sort = ("std:array", "sort_by_digits"),
        /// `<K>(keys: [K]) -> [i64]`: likewise.
        Order = ("std:array", "order_by_digits"),
        /// `<T>(inout values: [T], length: i64)`, private: forgets the later elements of an unshared array.
        Shrink = ("std:array", "shrink"),
        /// `<T>(length: i64) -> [T]`, whose elements the caller then puts in. The length is not negative.
        NewArray = ("rt:array", "new"),
        /// `<T>(inout to: [T], at: i64, from: [T], start: i64, count: i64)`, private: moves elements as bits.
        MoveAll = ("rt:ordering", "move_all"),
        /// `(slots: [u32]) -> u64`, private: a number that whoever chooses the keys is unlikely to know.
        MapSecret = ("std:map", "secret"),

        /// `(text: string, start: i64, end: i64) -> string`: the range is checked first, then the boundaries.
        Slice = ("std:text", "slice"),
        /// `(text: string, needle: string, from: i64) -> i64`, private: the first offset from `from` at which the bytes
        /// of `needle` lie, or -1. `from` is from 0 to the length, and may be inside a character.
        Search = ("std:text", "search"),
        /// `(text: string, start: i64, end: i64) -> string`, private: as `Slice`, of a good range.
        Piece = ("std:text", "piece"),
        /// `(text: string, from: i64, least: u8, most: u8) -> u64`, private: bit `n` says that the byte at `from + n` is
        /// there and in that range of ASCII.
        Marks = ("std:text", "marks"),
        /// `(capacity: i64) -> string`: an empty one. The room is only a hint, and is not charged.
        StringWithRoom = ("rt:string", "with_room"),
        /// `(text: string, start: i64, end: i64) -> i64`: those one to eight bytes as a number, or -1.
        SmallNumber = ("rt:string", "small_number"),
        /// `(text: string, prefix: string) -> bool`.
        StartsWith = ("std:text", "starts_with"),
        /// `(text: string, suffix: string) -> bool`.
        EndsWith = ("std:text", "ends_with"),
        /// `(text: string, count: i64) -> string`, private: `repeat`, with both lengths above 0 and no overflow.
        Copies = ("std:text", "copies"),
        /// `(text: string) -> [u8]`.
        ToBytes = ("std:text", "to_bytes"),
        /// `(bytes: [u8]) -> Option<string>`.
        FromBytes = ("std:text", "from_bytes"),
        /// `(code: u32) -> Option<string>`.
        FromChar = ("std:text", "from_char"),
        /// `(value: f64, digits: i64) -> string`: exact, ties to even. Negative `digits` are `array-length-out-of-range`.
        Fixed = ("std:text", "fixed"),

        /// `() -> i64`: 1, as an executor has one thread. Until the matching `LeaveParallel`, an effect is a stop.
        EnterParallel = ("rt:tasks", "enter"),
        /// `()`.
        LeaveParallel = ("rt:tasks", "leave"),
        /// Never called with one thread.
        SplitWork = ("rt:tasks", "split"),

        // All that follow are input or output, which a constant may not reach.
        /// `(text: string)`: to standard output, buffered as `print` is.
        Write = ("std:io", "write"),
        /// `(bytes: [u8])`: likewise.
        WriteBytes = ("std:io", "write_bytes"),
        /// `(text: string)`: flushes standard output, then writes to standard error and ignores a failure.
        WriteError = ("std:io", "write_error"),
        /// `(code: u8)`.
        Exit = ("std:process", "exit"),
        /// `() -> i64`.
        NowNs = ("rt:clock", "now_ns"),
        /// `() -> i64`.
        UnixNs = ("rt:clock", "unix_ns"),
        /// `(ns: i64)`.
        Sleep = ("rt:clock", "sleep"),
        /// `() -> u64`, private.
        Entropy = ("std:random", "entropy"),

        /// `(record: string)`: flushes, writes `cerune: RECORD ORIGIN` for the user's call, and ends with status 1.
        Fail = ("rt:stop", "fail"),
        /// `()`: turns both budgets off, so that a record can be put together.
        LiftBudgets = ("rt:budget", "lift"),
        /// `() -> i64`: the bytes that the string budget has left; the greatest `i64` without one.
        StringRoom = ("rt:budget", "string_room"),
        /// `() -> i64`: likewise for arrays.
        ArrayRoom = ("rt:budget", "array_room"),

        /// `() -> i64`. An executor checks the arguments itself, before it starts.
        ArgumentCount = ("rt:arguments", "count"),
        /// `(index: i64) -> i64`, in bytes. The index is valid.
        ArgumentLength = ("rt:arguments", "length"),
        /// `(index: i64) -> string`. The index is valid.
        ArgumentText = ("rt:arguments", "text"),

        // Bytes that were read wait in the queue of their source, uncharged, until they are taken. A source is standard
        // input (0), the file queue (1), or the id of a reader.
        /// `(source: u64, limit: i64) -> i64`: reads until the queue holds an LF or `limit` bytes, or input ends, after
        /// which standard input is never read again. Gives the length through the first LF, or else of the queue, but at
        /// most `limit`. It flushes standard output before it waits.
        QueueLine = ("rt:input", "queue_line"),
        /// `(source: u64, limit: i64) -> i64`: the same, with no regard for LF.
        QueueAll = ("rt:input", "queue_all"),
        /// `(source: u64) -> i64`: how many bytes of the stream lie before those that wait.
        Position = ("rt:input", "position"),
        /// `(source: u64, index: i64) -> u8`: one of the bytes just counted.
        Peek = ("rt:input", "peek"),
        /// `(source: u64, count: i64, start: i64, end: i64) -> Option<string>`: as `TakeText`, of a part of the bytes.
        TakePart = ("rt:input", "take_part"),
        /// `(handle: i64, limit: i64) -> i64`: empties the file queue, then fills it from the file, to its end or to
        /// `limit` bytes. Gives their number.
        QueueFile = ("rt:input", "queue_file"),
        /// `(source: u64, count: i64) -> Option<string>`: takes the bytes just counted; `None` unless they are UTF-8.
        TakeText = ("rt:input", "take_text"),
        /// `(source: u64, count: i64) -> [u8]`.
        TakeBytes = ("rt:input", "take_bytes"),

        // In a sandbox a path is relative to `--file-root`, and one that leaves it is `OutsideRoot`.
        /// `() -> bool`: whether there is a `--file-root`.
        HasRoot = ("rt:files", "has_root"),
        /// `() -> bool`: whether `std:file` may be used, which in a sandbox is `HasRoot`.
        HasPaths = ("rt:files", "has_paths"),
        /// `(path: string, mode: i64) -> i64`: a handle, for an [`OpenMode`].
        Open = ("rt:files", "open"),
        /// `<S>(handle: i64, data: S, from: i64) -> i64`: one write of a string or `[u8]`, from that offset on.
        /// Gives the bytes written.
        WriteFile = ("rt:files", "write"),
        /// `(handle: i64) -> i64`: 0.
        Close = ("rt:files", "close"),
        /// `<S>(path: string, data: S) -> i64`: 0. Creates or replaces a file with a string or `[u8]`, as `file::write` says.
        Replace = ("rt:files", "replace"),
        /// `<S>(path: S) -> i64`: 0. Removes a file, a link or an empty directory.
        RemovePath = ("rt:files", "remove"),
        /// `(path: string) -> i64`: 0. Makes one directory.
        MakeDir = ("rt:files", "make_dir"),
        /// `<S>(path: S) -> i64`: a [`PathKind`], following links.
        Kind = ("rt:files", "kind"),
        /// `<S>(path: S) -> i64`: replaces the file queue with the directory's names, in any order, without `.` and
        /// `..`, each followed by a NUL. Gives the number of bytes.
        QueueNames = ("rt:files", "queue_names"),
        /// `(path: string, appends: bool, permissions: i64) -> i64`: a handle.
        Create = ("rt:files", "create"),
        /// `<S>(inout facts: [i64; 5], path: S, follows: bool) -> i64`: a [`PathKind`].
        Describe = ("rt:files", "describe"),
        /// `(from: string, to: string) -> i64`: 0.
        Rename = ("rt:files", "rename"),

        // The comments in these modules say what the rest do.
        NewReader = ("rt:stream", "new_reader"),
        NewWriter = ("rt:stream", "new_writer"),
        Put = ("rt:stream", "put"),
        Drain = ("rt:stream", "drain"),
        CloseWriter = ("rt:stream", "close"),
        SeekReader = ("rt:stream", "seek_reader"),
        SeekWriter = ("rt:stream", "seek_writer"),

        IsWindows = ("rt:world", "is_windows"),
        IsSandbox = ("rt:world", "is_sandbox"),
        IsGranted = ("rt:world", "is_granted"),
        Refuse = ("rt:world", "refuse"),
        QueueFact = ("rt:world", "queue"),
        IsDisabled = ("rt:registry", "is_disabled"),
        Disable = ("rt:registry", "disable"),

        StartChild = ("rt:steps", "start"),
        Send = ("rt:steps", "send"),
        Receive = ("rt:steps", "receive"),
        Pause = ("rt:steps", "pause"),
        Wait = ("rt:steps", "wait"),
        Kill = ("rt:steps", "kill"),
        FinishChild = ("rt:steps", "finish"),
    }
}

impl HostFn {
    pub const fn is_input_or_output(self) -> bool {
        self as u8 >= Self::Write as u8
    }

    /// Whether parallel work may not call it. It may still stop, and mind the budgets as it does.
    pub const fn has_effect(self) -> bool {
        self.is_input_or_output()
            && !matches!(self, Self::Fail | Self::LiftBudgets | Self::StringRoom | Self::ArrayRoom)
    }
}

/// Why an operation failed, as in `rt/codes.ceru`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OsError {
    Other = -1,
    NotFound = -2,
    Exists = -3,
    Denied = -4,
    NotDirectory = -5,
    IsDirectory = -6,
    NotEmpty = -7,
    NoSpace = -8,
    BrokenPipe = -9,
    /// A link, directory, device or FIFO, where only a regular file will do.
    NotRegular = -10,
    /// Too long, or with a NUL.
    InvalidPath = -11,
    OutsideRoot = -12,
    TooLarge = -13,
    TooManyFiles = -14,
    OtherDevice = -15,
    NotSeekable = -16,
    NotProgram = -17,
    NoResources = -18,
    Unsupported = -19,
    Closed = -20,
    TooLong = -21,
    /// No failure: a child has nothing to give or take yet.
    Waiting = -22,
}

impl OsError {
    /// As `codes::cause` words the errors that a write can meet.
    pub const fn cause(self) -> &'static str {
        match self {
            Self::NoSpace => "no space left on device",
            Self::TooLarge => "file too large",
            Self::BrokenPipe => "broken pipe",
            _ => "input or output failed",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenMode {
    Read = 0,
    /// A regular file directly in the root, following no link and never blocking; otherwise `NotRegular`.
    ReadInRoot = 1,
    /// Only if nothing is there; mode 0666 less the umask.
    CreateInRoot = 2,
}

impl OpenMode {
    pub const ALL: [Self; 3] = [Self::Read, Self::ReadInRoot, Self::CreateInRoot];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathKind {
    File = 0,
    Directory = 1,
    Other = 2,
    Link = 3,
}
