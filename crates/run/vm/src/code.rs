//! The instruction set. The position of each name here is its number in an image.

use cerune_base::named_enum;

/// In `m`: no site.
pub const NO_SITE: u32 = u32::MAX;
/// The register that holds the address of the frame. Parameters follow it.
pub const FRAME: u32 = 0;
/// How far after register `b` of a call its arguments start. The two before them are the machine's.
pub const ARGUMENTS: u32 = 2;

/// `a` and `b` are registers, and `c` is a register or an immediate. [`Op::form`] says which fields count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub test: Test,
    pub is_immediate: bool,
    /// A stop code.
    pub code: u8,
    pub a: u32,
    pub b: u32,
    pub c: u64,
    /// An offset, a target within the function, a callee, or one more register.
    pub k: i32,
    /// The scale of an index, or a site.
    pub m: u32,
}

impl Inst {
    /// With every other field zero.
    pub const fn of(op: Op) -> Self {
        Self { op, test: Test::Eq, is_immediate: false, code: 0, a: 0, b: 0, c: 0, k: 0, m: 0 }
    }
}

named_enum! {
    pub enum Op {
        Trap = "trap",
        Move = "move",
        Select = "select",
        Compare = "compare",
        Element = "element",

        Add = "add",
        Sub = "sub",
        Mul = "mul",
        DivS = "div.s",
        DivU = "div.u",
        RemS = "rem.s",
        RemU = "rem.u",
        MulHighS = "mul_high.s",
        MulHighU = "mul_high.u",
        And = "and",
        Or = "or",
        Xor = "xor",
        Shl = "shl",
        ShrS = "shr.s",
        ShrU = "shr.u",
        AddCheckedS = "add_checked.s",
        AddCheckedU = "add_checked.u",
        SubCheckedS = "sub_checked.s",
        SubCheckedU = "sub_checked.u",
        MulCheckedS = "mul_checked.s",
        MulCheckedU = "mul_checked.u",
        AddF32 = "add.f32",
        AddF64 = "add.f64",
        SubF32 = "sub.f32",
        SubF64 = "sub.f64",
        MulF32 = "mul.f32",
        MulF64 = "mul.f64",
        DivF32 = "div.f32",
        DivF64 = "div.f64",

        ExtendI8 = "extend.i8",
        ExtendI16 = "extend.i16",
        ExtendI32 = "extend.i32",
        CountOnes = "count_ones",
        LeadingZeros = "leading_zeros",
        TrailingZeros = "trailing_zeros",
        Sqrt = "sqrt",
        Trunc = "trunc",
        Floor = "floor",
        Ceil = "ceil",
        RoundEven = "round_even",
        SignedToF32 = "to_f32.s",
        UnsignedToF32 = "to_f32.u",
        SignedToF64 = "to_f64.s",
        UnsignedToF64 = "to_f64.u",
        ToSigned = "to_integer.s",
        ToUnsigned = "to_integer.u",
        Promote = "promote",
        Demote = "demote",

        LoadI8 = "load.i8",
        LoadU8 = "load.u8",
        LoadI16 = "load.i16",
        LoadU16 = "load.u16",
        LoadI32 = "load.i32",
        LoadU32 = "load.u32",
        Load64 = "load.64",
        Store8 = "store.8",
        Store16 = "store.16",
        Store32 = "store.32",
        Store64 = "store.64",
        MoveBytes = "move_bytes",
        FillBytes = "fill_bytes",

        CheckIndex = "check_index",
        Retain = "retain",
        Release = "release",
        JumpIfShared = "jump_if_shared",

        Jump = "jump",
        JumpIf = "jump_if",
        Switch = "switch",
        Blame = "blame",
        Stop = "stop",
        StopIf = "stop_if",
        Call = "call",
        CallHost = "call_host",
        Return = "return",
    }
}

named_enum! {
    /// Each lies beside its negation. The last eight are on `f64`s.
    pub enum Test {
        Eq = "eq",
        Ne = "ne",
        LtS = "lt.s",
        GeS = "ge.s",
        LeS = "le.s",
        GtS = "gt.s",
        LtU = "lt.u",
        GeU = "ge.u",
        LeU = "le.u",
        GtU = "gt.u",
        EqF = "eq.f",
        NotEqF = "not_eq.f",
        LtF = "lt.f",
        NotLtF = "not_lt.f",
        LeF = "le.f",
        NotLeF = "not_le.f",
        GtF = "gt.f",
        NotGtF = "not_gt.f",
        GeF = "ge.f",
        NotGeF = "not_ge.f",
    }
}

impl Test {
    pub const fn negated(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }
}

named_enum! {
    /// The functions of the `hosted.ceru` modules that the machine supplies.
    pub enum HostCall {
        Start = "cerune_os_start",
        Exit = "cerune_os_exit",
        Stop = "cerune_os_stop",
        Allocate = "cerune_os_allocate",
        Resize = "cerune_os_resize",
        Release = "cerune_os_release",
        Read = "cerune_os_read",
        Write = "cerune_os_write",
        IsTerminal = "cerune_os_is_terminal",
        NowNs = "cerune_os_now_ns",
        Confinement = "cerune_os_confinement",
        OpenRoot = "cerune_os_open_root",
        Open = "cerune_os_open",
        Close = "cerune_os_close",
        Replace = "cerune_os_replace",
        Remove = "cerune_os_remove",
        MakeDir = "cerune_os_make_dir",
        Kind = "cerune_os_kind",
        List = "cerune_os_list",
        Discard = "cerune_os_discard",
        Entropy = "cerune_os_entropy",
        Create = "cerune_os_create",
        Seek = "cerune_os_seek",
        Describe = "cerune_os_describe",
        Rename = "cerune_os_rename",
        IsWindows = "cerune_os_is_windows",
        Variables = "cerune_os_variables",
        Directory = "cerune_os_directory",
        UnixNs = "cerune_os_unix_ns",
        Sleep = "cerune_os_sleep",
        IsGranted = "cerune_os_is_granted",
        ProcessConfig = "cerune_os_process_config",
        Spawn = "cerune_os_spawn",
        Send = "cerune_os_send",
        Receive = "cerune_os_receive",
        Pause = "cerune_os_pause",
        Wait = "cerune_os_wait",
        Kill = "cerune_os_kill",
        Finish = "cerune_os_finish",
    }
}

impl HostCall {
    pub const fn param_count(self) -> u32 {
        match self {
            Self::Start | Self::IsTerminal | Self::NowNs | Self::Entropy | Self::Confinement => 0,
            Self::Exit | Self::Allocate | Self::OpenRoot | Self::Close | Self::Remove | Self::MakeDir | Self::Kind => 1,
            Self::Release | Self::Discard | Self::Open => 2,
            Self::Resize | Self::Read | Self::Write | Self::Replace | Self::List => 3,
            Self::IsWindows | Self::UnixNs | Self::Kill | Self::Finish => 0,
            Self::Sleep | Self::Pause | Self::Wait => 1,
            Self::Rename | Self::Variables | Self::Directory | Self::ProcessConfig | Self::Send => 2,
            Self::Create | Self::Seek | Self::Describe | Self::IsGranted | Self::Receive => 3,
            Self::Stop | Self::Spawn => 4,
        }
    }

    /// The arguments that are addresses, apart from those of `stop` and of the calls that manage memory.
    pub const fn addresses(self) -> &'static [Passed] {
        use Passed::{Bytes, Facts, Path, Room};
        match self {
            Self::Open | Self::Remove | Self::MakeDir | Self::Kind | Self::Create => &[Path(0)],
            Self::Rename => &[Path(0), Path(1)],
            Self::Replace => &[Path(0), Bytes(1)],
            Self::List => &[Path(0), Room(1)],
            Self::Describe => &[Path(0), Facts(1)],
            Self::Spawn | Self::Send => &[Bytes(0)],
            Self::Write | Self::IsGranted => &[Bytes(1)],
            Self::Variables | Self::Directory | Self::ProcessConfig => &[Room(0)],
            Self::Read | Self::Receive => &[Room(1)],
            _ => &[],
        }
    }
}

/// What the argument of a [`HostCall`] at this position is the address of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    /// Bytes up to a NUL.
    Path(usize),
    /// As many bytes as the next argument says.
    Bytes(usize),
    /// Room for that many. If the result is at most that, it is the number that were written.
    Room(usize),
    /// Room for [`Self::FACTS_SIZE`] bytes, which are written unless the call fails.
    Facts(usize),
}

impl Passed {
    pub const FACTS_SIZE: u64 = 40;
}

/// Which fields an instruction uses, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Bare,
    /// `a = c`.
    Move,
    /// `a = b ? c : k`.
    Select,
    /// `a = b test c`.
    Compare,
    /// `a = b op c`.
    Binary,
    /// `a = op b`.
    Unary,
    /// `a = op [b + c × m + k]`.
    Load,
    /// `[b + a × m + k] = c`.
    Store,
    /// On the `c` bytes at `a`, from `b`.
    Bytes,
    /// On the buffer `b` and the index `c`.
    Index,
    /// On the buffer `b`.
    Buffer,
    /// To `k`, depending on the buffer `b`.
    BufferJump,
    /// To `k`.
    Jump,
    /// To `k` if `b test c`.
    JumpIf,
    /// On `b`, among the `k + 1` jumps that follow.
    Switch,
    /// The site `m`.
    Blame,
    /// With `code`, at the site `m`.
    Stop,
    /// The same if `b test c`.
    StopIf,
    /// `a = k(b + 2, …)`.
    Call,
    /// Gives `c`.
    Return,
}

impl Op {
    pub const fn form(self) -> Form {
        match self {
            Self::Trap => Form::Bare,
            Self::Move => Form::Move,
            Self::Select => Form::Select,
            Self::Compare => Form::Compare,
            Self::Element => Form::Load,
            Self::MoveBytes | Self::FillBytes => Form::Bytes,
            Self::CheckIndex => Form::Index,
            Self::Retain => Form::Buffer,
            Self::Release | Self::JumpIfShared => Form::BufferJump,
            Self::Jump => Form::Jump,
            Self::JumpIf => Form::JumpIf,
            Self::Switch => Form::Switch,
            Self::Blame => Form::Blame,
            Self::Stop => Form::Stop,
            Self::StopIf => Form::StopIf,
            Self::Call | Self::CallHost => Form::Call,
            Self::Return => Form::Return,
            _ if self as u8 <= Self::DivF64 as u8 => Form::Binary,
            _ if self as u8 <= Self::Demote as u8 => Form::Unary,
            _ if self as u8 <= Self::Load64 as u8 => Form::Load,
            _ => Form::Store,
        }
    }

    /// Whether control never goes on to the next instruction.
    pub const fn is_terminator(self) -> bool {
        matches!(self, Self::Trap | Self::Jump | Self::Stop | Self::Return)
    }
}

impl Form {
    pub const fn jumps(self) -> bool {
        matches!(self, Self::BufferJump | Self::Jump | Self::JumpIf)
    }
}
