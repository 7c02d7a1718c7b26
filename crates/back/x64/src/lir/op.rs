//! The table of operations: how each is spelt and encoded, and what it reads and writes.

use super::{Role, Size};

/// Where an operation's operands go, in the encoding and in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `op rm, reg`
    ToReg,
    /// As `ToReg`, but between two registers assemblers choose the mirrored opcode, and so do we.
    ToRegMirrored,
    /// `op reg, rm`
    ToRm,
    /// `op rm`, with this digit in the place of the register.
    Digit(u8),
    /// `op reg, reg`
    SameReg,
    /// `op reg`, with the register in the opcode.
    InOpcode,
    Bare,
    /// To a label or a symbol.
    Relative,
    /// Not an instruction of the machine: see [`crate::emitter`].
    Pseudo,
}

/// How an instruction's [`Size`] is encoded and spelt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sizing {
    Fixed,
    /// Fixed, after this prefix.
    Prefixed(u8),
    Integer,
    /// An integer of 32 or 64 bits beside a float, after this prefix.
    Mixed(u8),
    Scalar,
    Packed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    Absent,
    Byte,
    /// Of the operation's size, up to four bytes.
    Full,
    /// As `Full`, but one byte when that is enough.
    Short,
}

#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub mnemonic: &'static str,
    pub sizing: Sizing,
    /// One byte, or two with the first in the high half.
    pub opcode: u16,
    pub shape: Shape,
    pub immediate: Immediate,
    pub reg: Role,
    pub rm: Role,
}

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident = $mnemonic:literal $sizing:expr, $opcode:literal $shape:expr, $immediate:ident $reg:ident $rm:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Op { $($(#[$doc])* $name,)* }

        impl Op {
            pub const ALL: &'static [Self] = &[$(Self::$name,)*];

            const FORMS: &'static [Form] = {
                use {Shape::*, Sizing::*};
                &[$(Form {
                    mnemonic: $mnemonic,
                    sizing: $sizing,
                    opcode: $opcode,
                    shape: $shape,
                    immediate: Immediate::$immediate,
                    reg: Role::$reg,
                    rm: Role::$rm,
                },)*]
            };
        }
    };
}

operations! {
    // Each of the first seven is followed by its form that updates `rm`, and by its form with an immediate.
    Add            = "add"       Integer,        0x03   ToRegMirrored, Absent Modify Read;
    AddTo          = "add"       Integer,        0x01   ToRm,          Absent Read   Modify;
    AddImmediate   = "add"       Integer,        0x81   Digit(0),      Short  Unused Modify;
    Or             = "or"        Integer,        0x0b   ToRegMirrored, Absent Modify Read;
    OrTo           = "or"        Integer,        0x09   ToRm,          Absent Read   Modify;
    OrImmediate    = "or"        Integer,        0x81   Digit(1),      Short  Unused Modify;
    And            = "and"       Integer,        0x23   ToRegMirrored, Absent Modify Read;
    AndTo          = "and"       Integer,        0x21   ToRm,          Absent Read   Modify;
    AndImmediate   = "and"       Integer,        0x81   Digit(4),      Short  Unused Modify;
    Sub            = "sub"       Integer,        0x2b   ToRegMirrored, Absent Modify Read;
    SubFrom        = "sub"       Integer,        0x29   ToRm,          Absent Read   Modify;
    SubImmediate   = "sub"       Integer,        0x81   Digit(5),      Short  Unused Modify;
    Xor            = "xor"       Integer,        0x33   ToRegMirrored, Absent Modify Read;
    XorTo          = "xor"       Integer,        0x31   ToRm,          Absent Read   Modify;
    XorImmediate   = "xor"       Integer,        0x81   Digit(6),      Short  Unused Modify;
    Compare        = "cmp"       Integer,        0x3b   ToRegMirrored, Absent Read   Read;
    CompareTo      = "cmp"       Integer,        0x39   ToRm,          Absent Read   Read;
    CompareImmediate = "cmp"     Integer,        0x81   Digit(7),      Short  Unused Read;
    Move           = "mov"       Integer,        0x8b   ToRegMirrored, Absent Write  Read;
    Store          = "mov"       Integer,        0x89   ToRm,          Absent Read   Write;
    StoreImmediate = "mov"       Integer,        0xc7   Digit(0),      Full   Unused Write;
    /// Stores the number of a node, which the linker works out.
    StoreSite      = "mov"       Integer,        0xc7   Digit(0),      Full   Unused Write;
    /// Any 64-bit value, in the shortest form.
    Constant       = "mov"       Fixed,          0xb8   InOpcode,      Full   Write  Unused;
    Zero           = "xor"       Integer,        0x31   SameReg,       Absent Write  Unused;
    Test           = "test"      Integer,        0x85   ToRm,          Absent Read   Read;
    TestImmediate  = "test"      Integer,        0xf7   Digit(0),      Full   Unused Read;
    Lea            = "lea"       Integer,        0x8d   ToReg,         Absent Write  Unused;
    ZeroExtendByte = "movzb"     Integer,        0x0fb6 ToReg,         Absent Write  Read;
    ZeroExtendWord = "movzw"     Integer,        0x0fb7 ToReg,         Absent Write  Read;
    SignExtendByte = "movsb"     Integer,        0x0fbe ToReg,         Absent Write  Read;
    SignExtendWord = "movsw"     Integer,        0x0fbf ToReg,         Absent Write  Read;
    SignExtendLong = "movsl"     Integer,        0x63   ToReg,         Absent Write  Read;
    Not            = "not"       Integer,        0xf7   Digit(2),      Absent Unused Modify;
    Negate         = "neg"       Integer,        0xf7   Digit(3),      Absent Unused Modify;
    Multiply       = "imul"      Integer,        0x0faf ToReg,         Absent Modify Read;
    MultiplyImmediate = "imul"   Integer,        0x69   ToReg,         Short  Write  Read;
    /// This and the next three work on `rdx:rax`.
    WideMultiply   = "mul"       Integer,        0xf7   Digit(4),      Absent Unused Read;
    WideSignedMultiply = "imul"  Integer,        0xf7   Digit(5),      Absent Unused Read;
    Divide         = "div"       Integer,        0xf7   Digit(6),      Absent Unused Read;
    SignedDivide   = "idiv"      Integer,        0xf7   Digit(7),      Absent Unused Read;
    /// Fills `edx` with the sign of `eax`.
    SpreadSignLong = "cltd"      Fixed,          0x99   Bare,          Absent Unused Unused;
    SpreadSignQuad = "cqto"      Fixed,          0x4899 Bare,          Absent Unused Unused;
    ShiftLeft      = "shl"       Integer,        0xc1   Digit(4),      Byte   Unused Modify;
    ShiftRight     = "shr"       Integer,        0xc1   Digit(5),      Byte   Unused Modify;
    ShiftSigned    = "sar"       Integer,        0xc1   Digit(7),      Byte   Unused Modify;
    RotateLeft     = "rol"       Integer,        0xc1   Digit(0),      Byte   Unused Modify;
    ShiftLeftByCl  = "shl"       Integer,        0xd3   Digit(4),      Absent Unused Modify;
    ShiftRightByCl = "shr"       Integer,        0xd3   Digit(5),      Absent Unused Modify;
    ShiftSignedByCl = "sar"      Integer,        0xd3   Digit(7),      Absent Unused Modify;
    LowestBit      = "bsf"       Integer,        0x0fbc ToReg,         Absent Write  Read;
    HighestBit     = "bsr"       Integer,        0x0fbd ToReg,         Absent Write  Read;
    CountOnes      = "popcnt"    Mixed(0xf3),    0x0fb8 ToReg,         Absent Write  Read;
    TrailingZeros  = "tzcnt"     Mixed(0xf3),    0x0fbc ToReg,         Absent Write  Read;
    LeadingZeros   = "lzcnt"     Mixed(0xf3),    0x0fbd ToReg,         Absent Write  Read;
    SetIf          = "set"       Fixed,          0x0f90 Digit(0),      Absent Unused Modify;
    MoveIf         = "cmov"      Integer,        0x0f40 ToReg,         Absent Modify Read;

    FloatMove      = "movaps"    Fixed,          0x0f28 ToReg,         Absent Write  Read;
    FloatLoad      = "movs"      Scalar,         0x0f10 ToReg,         Absent Write  Read;
    FloatStore     = "movs"      Scalar,         0x0f11 ToRm,          Absent Read   Write;
    FloatZero      = "xorps"     Fixed,          0x0f57 SameReg,       Absent Write  Unused;
    FloatAdd       = "adds"      Scalar,         0x0f58 ToReg,         Absent Modify Read;
    FloatMultiply  = "muls"      Scalar,         0x0f59 ToReg,         Absent Modify Read;
    FloatSub       = "subs"      Scalar,         0x0f5c ToReg,         Absent Modify Read;
    FloatMinimum   = "mins"      Scalar,         0x0f5d ToReg,         Absent Modify Read;
    FloatDivide    = "divs"      Scalar,         0x0f5e ToReg,         Absent Modify Read;
    FloatMaximum   = "maxs"      Scalar,         0x0f5f ToReg,         Absent Modify Read;
    /// This and the next two work in place, so as not to wait for an older value in the register.
    FloatRoot      = "sqrts"     Scalar,         0x0f51 SameReg,       Absent Modify Unused;
    FloatWiden     = "cvtss2sd"  Prefixed(0xf3), 0x0f5a SameReg,       Absent Modify Unused;
    FloatNarrow    = "cvtsd2ss"  Prefixed(0xf2), 0x0f5a SameReg,       Absent Modify Unused;
    FloatCompare   = "ucomis"    Packed,         0x0f2e ToReg,         Absent Read   Read;
    /// Gives all ones if the relation in the immediate holds: 0 is `==`, 1 is `<`, 2 is `<=` and 4 is `!=`.
    FloatMask      = "cmps"      Scalar,         0x0fc2 ToReg,         Byte   Modify Read;
    FloatAnd       = "andps"     Fixed,          0x0f54 ToReg,         Absent Modify Read;
    FloatXor       = "xorps"     Fixed,          0x0f57 ToReg,         Absent Modify Read;
    IntegerToSingle = "cvtsi2ss" Mixed(0xf3),    0x0f2a ToReg,         Absent Modify Read;
    IntegerToDouble = "cvtsi2sd" Mixed(0xf2),    0x0f2a ToReg,         Absent Modify Read;
    SingleToInteger = "cvttss2si" Mixed(0xf3),   0x0f2c ToReg,         Absent Write  Read;
    DoubleToInteger = "cvttsd2si" Mixed(0xf2),   0x0f2c ToReg,         Absent Write  Read;
    BitsToFloat    = "mov"       Mixed(0x66),    0x0f6e ToReg,         Absent Write  Read;
    FloatToBits    = "mov"       Mixed(0x66),    0x0f7e ToRm,          Absent Read   Write;
    VectorLoad     = "movups"    Fixed,          0x0f10 ToReg,         Absent Write  Read;
    VectorStore    = "movups"    Fixed,          0x0f11 ToRm,          Absent Read   Write;
    /// Copies the low half of a register to its high half.
    VectorSpread   = "punpcklqdq" Prefixed(0x66), 0x0f6c SameReg,      Absent Modify Unused;

    Push           = "pushq"     Fixed,          0x50   InOpcode,      Absent Read   Unused;
    Pop            = "popq"      Fixed,          0x58   InOpcode,      Absent Write  Unused;
    Jump           = "jmp"       Fixed,          0xe9   Relative,      Absent Unused Unused;
    JumpIf         = "j"         Fixed,          0x0f80 Relative,      Absent Unused Unused;
    /// The immediate is the number of the jump table that lists where it may go.
    JumpIndirect   = "jmp"       Fixed,          0xff   Digit(4),      Absent Unused Read;
    /// The immediate is the set of registers that carry arguments.
    Call           = "call"      Fixed,          0xe8   Relative,      Absent Unused Unused;
    Leave          = "leave"     Fixed,          0xc9   Bare,          Absent Unused Unused;
    Ret            = "ret"       Fixed,          0xc3   Bare,          Absent Unused Unused;
    Trap           = "ud2"       Fixed,          0x0f0b Bare,          Absent Unused Unused;
    SystemCall     = "syscall"   Fixed,          0x0f05 Bare,          Absent Unused Unused;
    /// A prefix, which makes the next instruction atomic.
    Lock           = "lock"      Fixed,          0xf0   Bare,          Absent Unused Unused;
    /// Only with memory, and then it is atomic.
    Exchange       = "xchg"      Integer,        0x87   ToRm,          Absent Modify Modify;
    Identify       = "cpuid"     Fixed,          0x0fa2 Bare,          Absent Unused Unused;
    /// Its last byte is that of a register operand.
    SavedState     = "xgetbv"    Fixed,          0x0f01 Bare,          Absent Unused Unused;
    RepeatMove     = "rep movsb" Fixed,          0xf3a4 Bare,          Absent Unused Unused;
    RepeatStore    = "rep stosb" Fixed,          0xf3aa Bare,          Absent Unused Unused;

    Label          = "label"     Fixed,          0      Pseudo,        Absent Unused Unused;
    /// One of a kernel: see [`crate::vector::Packed`].
    Packed         = "packed"    Fixed,          0      Pseudo,        Absent Unused Unused;
    /// Instructions that do nothing, before a loop.
    Padding        = "padding"   Fixed,          0      Pseudo,        Absent Unused Unused;
    /// Stores the site of the instruction's origin, if it has one, for a stop within the next call.
    Blame          = "blame"     Fixed,          0      Pseudo,        Absent Unused Unused;
    /// This and `Fail` stop the program with the code in the immediate.
    FailIf         = "fail."     Fixed,          0      Pseudo,        Absent Unused Unused;
    Fail           = "fail"      Fixed,          0      Pseudo,        Absent Unused Unused;
    /// Only where there are threads.
    Retain         = "retain"    Fixed,          0      Pseudo,        Absent Read   Unused;
    /// This and `Unshare` may call the function in the immediate, but change no other register.
    Release        = "release"   Fixed,          0      Pseudo,        Absent Read   Unused;
    /// A copy is also stored in `rm`, if there is one.
    Unshare        = "unshare"   Fixed,          0      Pseudo,        Absent Modify Unused;
    /// A double to an `i64`, or a stop. It may change `rcx` and `rdx`.
    Truncate       = "truncate"  Fixed,          0      Pseudo,        Absent Write  Read;
    /// Leaves the frame and the function. The immediate is the set of registers that carry the result.
    Return         = "return"    Fixed,          0      Pseudo,        Absent Unused Unused;
}

impl Op {
    #[inline(always)]
    pub const fn form(self) -> &'static Form {
        &Self::FORMS[self as usize]
    }

    /// For `Add` to `Move`: the operation with `rm` as its first operand.
    #[inline(always)]
    pub const fn on_rm(self) -> Self {
        Self::ALL[self as usize + 1]
    }

    /// For `Add` to `Move`: the operation between `rm` and an immediate.
    #[inline(always)]
    pub const fn with_immediate(self) -> Self {
        Self::ALL[self as usize + 2]
    }

    /// The condition is part of the opcode and of the mnemonic.
    #[inline(always)]
    pub const fn is_conditional(self) -> bool {
        matches!(self, Self::SetIf | Self::MoveIf | Self::JumpIf)
    }

    #[inline]
    pub const fn shifts_by_cl(self) -> bool {
        matches!(self, Self::ShiftLeftByCl | Self::ShiftRightByCl | Self::ShiftSignedByCl)
    }

    #[inline]
    pub const fn is_extension(self) -> bool {
        self as u8 >= Self::ZeroExtendByte as u8 && self as u8 <= Self::SignExtendLong as u8
    }

    /// The width of a general register as the `rm` of an instruction of this size.
    #[inline(always)]
    pub const fn rm_size(self, size: Size) -> Size {
        match self {
            Self::ZeroExtendByte | Self::SignExtendByte | Self::SetIf => Size::Byte,
            Self::ZeroExtendWord | Self::SignExtendWord => Size::Word,
            Self::SignExtendLong => Size::Long,
            Self::JumpIndirect => Size::Quad,
            _ => size,
        }
    }
}
