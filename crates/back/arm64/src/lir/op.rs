//! The table of operations: how each is encoded and spelt, and what it does with its first register.
//!
//! In a spelling, `$d`, `$n`, `$m` and `$a` are the registers at the instruction's size, and `%d` and so on are only
//! their numbers. `$i` is the immediate, `$s` the modifier, `$c` the condition, `$l` the lanes, `$t` the target and `$@`
//! the address. [`crate::syntax`] has the few others.

use cerune_codegen::isa::Role;

/// Which fields of the word an operation fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `d`, `n` and `m`, which is shifted or extended.
    Modified,
    /// `d`, `n`, and twelve bits that may be shifted by twelve. A negative immediate turns a sum into a difference.
    Immediate,
    /// `d`, `n` and a repeating run of ones.
    Mask,
    /// `d`, and sixteen bits that are shifted by `amount`.
    Wide,
    /// `d` is `immediate` bits of `n`, from bit `amount` on.
    Field,
    /// `d` is `n` shifted by `amount`.
    Shift,
    /// The same for each lane. A shift to the right is by 1 or more.
    LaneShift,
    /// `d`, `n`, `m` and `amount`.
    Window,
    One,
    Two,
    /// `d`, and `n` in the place of `m` too.
    Twice,
    Three,
    Four,
    /// `d`, `n`, `m` and the condition.
    Choice,
    /// `n` and `m`.
    Sources,
    Source,
    /// `d` and a float of eight bits.
    SmallFloat,
    /// `d` at `n + immediate`, or at `n + (m << amount)`.
    Memory,
    /// `d` and `a` at `n + immediate`.
    Pair,
    /// `d`, `n` unless it is `ZR`, and a field that the linker fills in.
    Linked,
    /// A distance to the target.
    Relative,
    Bare,
    /// The emitter expands it.
    Pseudo,
}

/// Where the word says the instruction's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sizing {
    Fixed,
    /// Bit 31 stands for 64 bits.
    Integer,
    /// Bit 22 does.
    Float,
    Both,
    /// Bits 22 and 23 are the size of a lane.
    Lanes,
    /// One of bits 16 to 19 is.
    Element,
}

pub struct Form {
    pub spelling: &'static str,
    pub bits: u32,
    pub shape: Shape,
    pub sizing: Sizing,
    /// Of `d`, and in a pair of `a`. All other registers are read.
    pub role: Role,
}

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident = $bits:literal $shape:ident $sizing:ident $role:ident $spelling:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum Op { $($(#[$doc])* $name,)* }

        const FORMS: &[Form] = &[$(
            Form { spelling: $spelling, bits: $bits, shape: Shape::$shape, sizing: Sizing::$sizing, role: Role::$role },
        )*];

        impl Op {
            #[cfg(test)]
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            #[inline(always)]
            pub const fn form(self) -> &'static Form {
                &FORMS[self as usize]
            }
        }
    };
}

#[rustfmt::skip]
operations! {
    Add = 0x0b00_0000 Modified Integer Write "add $d, $n, $m$s",
    AddFlags = 0x2b00_0000 Modified Integer Write "adds $d, $n, $m$s",
    Sub = 0x4b00_0000 Modified Integer Write "sub $d, $n, $m$s",
    SubFlags = 0x6b00_0000 Modified Integer Write "subs $d, $n, $m$s",
    Compare = 0x6b00_0000 Modified Integer Unused "cmp $n, $m$s",
    Negate = 0x4b00_0000 Modified Integer Write "neg $d, $m$s",
    And = 0x0a00_0000 Modified Integer Write "and $d, $n, $m$s",
    Or = 0x2a00_0000 Modified Integer Write "orr $d, $n, $m$s",
    Xor = 0x4a00_0000 Modified Integer Write "eor $d, $n, $m$s",
    Test = 0x6a00_0000 Modified Integer Unused "tst $n, $m$s",
    Not = 0x2a20_0000 Modified Integer Write "mvn $d, $m$s",
    Move = 0x2a00_0000 Modified Integer Write "mov $d, $m",

    AddImmediate = 0x1100_0000 Immediate Integer Write "add $d, $n, $i",
    AddFlagsImmediate = 0x3100_0000 Immediate Integer Write "adds $d, $n, $i",
    SubFlagsImmediate = 0x7100_0000 Immediate Integer Write "subs $d, $n, $i",
    CompareImmediate = 0x7100_0000 Immediate Integer Unused "cmp $n, $i",
    AndImmediate = 0x1200_0000 Mask Integer Write "and $d, $n, $i",
    OrImmediate = 0x3200_0000 Mask Integer Write "orr $d, $n, $i",
    XorImmediate = 0x5200_0000 Mask Integer Write "eor $d, $n, $i",
    TestImmediate = 0x7200_0000 Mask Integer Unused "tst $n, $i",
    MoveNot = 0x1280_0000 Wide Integer Write "movn $d, $i$s",
    MoveZero = 0x5280_0000 Wide Integer Write "movz $d, $i$s",
    MoveKeep = 0x7280_0000 Wide Integer Modify "movk $d, $i$s",

    ShiftLeft = 0x5300_0000 Shift Both Write "lsl $d, $n, $k",
    ShiftRight = 0x5300_0000 Shift Both Write "lsr $d, $n, $k",
    ShiftSigned = 0x1300_0000 Shift Both Write "asr $d, $n, $k",
    Rotate = 0x1380_0000 Shift Both Write "ror $d, $n, $k",
    Extract = 0x5300_0000 Field Both Write "ubfx $d, $n, $k, $i",
    ExtractSigned = 0x1300_0000 Field Both Write "sbfx $d, $n, $k, $i",
    ShiftLeftBy = 0x1ac0_2000 Three Integer Write "lsl $d, $n, $m",
    ShiftRightBy = 0x1ac0_2400 Three Integer Write "lsr $d, $n, $m",
    ShiftSignedBy = 0x1ac0_2800 Three Integer Write "asr $d, $n, $m",
    Divide = 0x1ac0_0800 Three Integer Write "udiv $d, $n, $m",
    SignedDivide = 0x1ac0_0c00 Three Integer Write "sdiv $d, $n, $m",
    Multiply = 0x1b00_7c00 Three Integer Write "mul $d, $n, $m",
    MultiplyHigh = 0x9bc0_7c00 Three Fixed Write "umulh x%d, x%n, x%m",
    SignedMultiplyHigh = 0x9b40_7c00 Three Fixed Write "smulh x%d, x%n, x%m",
    /// `a + n × m`
    MultiplyAdd = 0x1b00_0000 Four Integer Write "madd $d, $n, $m, $a",
    MultiplySub = 0x1b00_8000 Four Integer Write "msub $d, $n, $m, $a",
    LeadingZeros = 0x5ac0_1000 Two Integer Write "clz $d, $n",
    ReverseBits = 0x5ac0_0000 Two Integer Write "rbit $d, $n",
    /// `n` if the condition holds, and otherwise `m`.
    Choose = 0x1a80_0000 Choice Integer Write "csel $d, $n, $m, $c",
    /// Otherwise `m + 1`.
    ChooseOrNext = 0x1a80_0400 Choice Integer Write "csinc $d, $n, $m, $c",

    /// Extends by zeros.
    Load = 0x3840_0000 Memory Fixed Write "ld$ur$z $d, $@",
    LoadSigned = 0x3880_0000 Memory Fixed Write "ld$urs$z x%d, $@",
    Store = 0x3800_0000 Memory Fixed Read "st$ur$z $d, $@",
    FloatLoad = 0x3c40_0000 Memory Fixed Write "ld$ur $d, $@",
    FloatStore = 0x3c00_0000 Memory Fixed Read "st$ur $d, $@",
    LoadPair = 0x2840_0000 Pair Fixed Write "ldp $d, $a, $@",
    /// An `amount` of 1 says that the program stores `a` first, which only the checker cares for.
    StorePair = 0x2800_0000 Pair Fixed Read "stp $d, $a, $@",
    FloatLoadPair = 0x2c40_0000 Pair Fixed Write "ldp $d, $a, $@",
    FloatStorePair = 0x2c00_0000 Pair Fixed Read "stp $d, $a, $@",

    /// Of the whole register.
    FloatMove = 0x4ea0_1c00 Twice Fixed Write "mov v%d.16b, v%n.16b",
    FloatZero = 0x6f00_e400 One Fixed Write "movi v%d.2d, #0",
    /// The immediate is the float's bits.
    FloatImmediate = 0x1e20_1000 SmallFloat Float Write "fmov $d, $i",
    FloatAdd = 0x1e20_2800 Three Float Write "fadd $d, $n, $m",
    FloatSub = 0x1e20_3800 Three Float Write "fsub $d, $n, $m",
    FloatMultiply = 0x1e20_0800 Three Float Write "fmul $d, $n, $m",
    FloatDivide = 0x1e20_1800 Three Float Write "fdiv $d, $n, $m",
    FloatMagnitude = 0x1e20_c000 Two Float Write "fabs $d, $n",
    FloatNegate = 0x1e21_4000 Two Float Write "fneg $d, $n",
    FloatRoot = 0x1e21_c000 Two Float Write "fsqrt $d, $n",
    FloatWiden = 0x1e22_c000 Two Fixed Write "fcvt d%d, s%n",
    FloatNarrow = 0x1e62_4000 Two Fixed Write "fcvt s%d, d%n",
    FloatCompare = 0x1e20_2000 Sources Float Unused "fcmp $n, $m",
    FloatCompareZero = 0x1e20_2008 Source Float Unused "fcmp $n, #0.0",
    FloatChoose = 0x1e20_0c00 Choice Float Write "fcsel $d, $n, $m, $c",
    /// In these four the size is the float's, and the integer has 64 bits.
    SignedToFloat = 0x9e22_0000 Two Float Write "scvtf $d, x%n",
    UnsignedToFloat = 0x9e23_0000 Two Float Write "ucvtf $d, x%n",
    FloatToSigned = 0x9e38_0000 Two Float Write "fcvtzs x%d, $n",
    FloatToUnsigned = 0x9e39_0000 Two Float Write "fcvtzu x%d, $n",
    FloatToBits = 0x1e26_0000 Two Both Write "fmov $d, $n",
    BitsToFloat = 0x1e27_0000 Two Both Write "fmov $d, $n",

    /// From here on the size is that of a lane.
    VectorAdd = 0x4e20_8400 Three Lanes Write "add v%d.$l, v%n.$l, v%m.$l",
    VectorSub = 0x6e20_8400 Three Lanes Write "sub v%d.$l, v%n.$l, v%m.$l",
    VectorAnd = 0x4e20_1c00 Three Fixed Write "and v%d.16b, v%n.16b, v%m.16b",
    VectorOr = 0x4ea0_1c00 Three Fixed Write "orr v%d.16b, v%n.16b, v%m.16b",
    VectorXor = 0x6e20_1c00 Three Fixed Write "eor v%d.16b, v%n.16b, v%m.16b",
    VectorFloatAdd = 0x4e20_d400 Three Float Write "fadd v%d.$l, v%n.$l, v%m.$l",
    VectorFloatSub = 0x4ea0_d400 Three Float Write "fsub v%d.$l, v%n.$l, v%m.$l",
    VectorFloatMultiply = 0x6e20_dc00 Three Float Write "fmul v%d.$l, v%n.$l, v%m.$l",
    VectorFloatDivide = 0x6e20_fc00 Three Float Write "fdiv v%d.$l, v%n.$l, v%m.$l",
    VectorRoot = 0x6ea1_f800 Two Float Write "fsqrt v%d.$l, v%n.$l",
    VectorFloatEqual = 0x4e20_e400 Three Float Write "fcmeq v%d.$l, v%n.$l, v%m.$l",
    VectorFloatAtLeast = 0x6e20_e400 Three Float Write "fcmge v%d.$l, v%n.$l, v%m.$l",
    VectorFloatGreater = 0x6ea0_e400 Three Float Write "fcmgt v%d.$l, v%n.$l, v%m.$l",
    VectorToFloat = 0x4e21_d800 Two Float Write "scvtf v%d.$l, v%n.$l",
    VectorToInteger = 0x4ea1_b800 Two Float Write "fcvtzs v%d.$l, v%n.$l",
    VectorWiden = 0x0e61_7800 Two Fixed Write "fcvtl v%d.2d, v%n.2s",
    VectorNarrow = 0x0e61_6800 Two Fixed Write "fcvtn v%d.2s, v%n.2d",
    /// `n` without the bits of `m`.
    VectorClear = 0x4e60_1c00 Three Fixed Write "bic v%d.16b, v%n.16b, v%m.16b",
    /// Each bit of `d` picks that of `n` if it is set, and otherwise that of `m`.
    VectorChoose = 0x6e60_1c00 Three Fixed Modify "bsl v%d.16b, v%n.16b, v%m.16b",
    VectorEqual = 0x6e20_8c00 Three Lanes Write "cmeq v%d.$l, v%n.$l, v%m.$l",
    VectorGreater = 0x4e20_3400 Three Lanes Write "cmgt v%d.$l, v%n.$l, v%m.$l",
    VectorNegative = 0x4e20_a800 Two Lanes Write "cmlt v%d.$l, v%n.$l, #0",
    /// From here to `PairwiseMaximum`, no lane has eight bytes.
    VectorMultiply = 0x4e20_9c00 Three Lanes Write "mul v%d.$l, v%n.$l, v%m.$l",
    VectorMinimum = 0x4e20_6c00 Three Lanes Write "smin v%d.$l, v%n.$l, v%m.$l",
    VectorMaximum = 0x4e20_6400 Three Lanes Write "smax v%d.$l, v%n.$l, v%m.$l",
    VectorUnsignedMinimum = 0x6e20_6c00 Three Lanes Write "umin v%d.$l, v%n.$l, v%m.$l",
    VectorUnsignedMaximum = 0x6e20_6400 Three Lanes Write "umax v%d.$l, v%n.$l, v%m.$l",
    PairwiseMaximum = 0x6e20_a400 Three Lanes Write "umaxp v%d.$l, v%n.$l, v%m.$l",
    NarrowDoubles = 0x0ea1_2800 Two Fixed Write "xtn v%d.2s, v%n.2d",
    MultiplyLong = 0x2ea0_c000 Three Fixed Write "umull v%d.2d, v%n.2s, v%m.2s",
    SignedMultiplyLong = 0x0ea0_c000 Three Fixed Write "smull v%d.2d, v%n.2s, v%m.2s",
    VectorShiftLeft = 0x4f00_5400 LaneShift Fixed Write "shl v%d.$l, v%n.$l, $k",
    VectorShiftRight = 0x6f00_0400 LaneShift Fixed Write "ushr v%d.$l, v%n.$l, $k",
    VectorShiftSigned = 0x4f00_0400 LaneShift Fixed Write "sshr v%d.$l, v%n.$l, $k",
    ZipLow = 0x4e00_3800 Three Lanes Write "zip1 v%d.$l, v%n.$l, v%m.$l",
    ZipHigh = 0x4e00_7800 Three Lanes Write "zip2 v%d.$l, v%n.$l, v%m.$l",
    EvenLanes = 0x4e00_1800 Three Lanes Write "uzp1 v%d.$l, v%n.$l, v%m.$l",
    /// The sixteen bytes of `n` and then `m`, from byte `amount` on.
    Window = 0x6e00_0000 Window Fixed Write "ext v%d.16b, v%n.16b, v%m.16b, $k",
    /// Fills each lane from a general register.
    Spread = 0x4e00_0c00 Two Element Write "dup v%d.$l, $n",
    /// In each of the low eight bytes.
    CountOnes = 0x0e20_5800 Two Fixed Write "cnt v%d.8b, v%n.8b",
    SumBytes = 0x0e31_b800 Two Fixed Write "addv b%d, v%n.8b",

    /// The page of the symbol plus the immediate; the next two complete it.
    Page = 0x9000_0000 Linked Fixed Write "adrp x%d, $t",
    AddWithinPage = 0x9100_0000 Linked Fixed Write "add x%d, x%n, $t",
    LoadWithinPage = 0xfd40_0000 Linked Fixed Write "ldr d%d, [x%n, $t]",
    /// The halves of the number of [`super::Inst::site`].
    SiteLow = 0x5280_0000 Linked Fixed Write "movz w%d, $t",
    SiteHigh = 0x72a0_0000 Linked Fixed Modify "movk w%d, $t, lsl #16",

    Jump = 0x1400_0000 Relative Fixed Unused "b $t",
    /// The immediate is the set of registers that hold arguments.
    Call = 0x9400_0000 Relative Fixed Unused "bl $t",
    /// An immediate of 1 says that it is seldom taken.
    JumpIf = 0x5400_0000 Relative Fixed Unused "b.$c $t",
    /// These three jump as [`Op::JumpIf`] would after `cmp n, #0` or `tst n, #1 << amount`, but set no flags.
    JumpIfZero = 0x3400_0000 Relative Integer Unused "cb$!z $n, $t",
    JumpIfNegative = 0x3600_0000 Relative Fixed Unused "tb$!z x%n, #63, $t",
    JumpIfBit = 0x3600_0000 Relative Fixed Unused "tb$!z x%n, $k, $t",
    /// The immediate is the number of the jump table.
    JumpIndirect = 0xd61f_0000 Source Fixed Unused "br x%n",
    Ret = 0xd65f_03c0 Bare Fixed Unused "ret",
    SystemCall = 0xd400_0001 Bare Fixed Unused "svc #0",
    LoadAcquire = 0xc8df_fc00 Two Fixed Write "ldar x%d, [x%n]",
    StoreRelease = 0xc89f_fc00 Two Fixed Read "stlr x%d, [x%n]",
    ThreadPointer = 0xd53b_d049 Bare Fixed Unused "mrs x9, tpidr_el0",
    DarwinThreadPointer = 0xd53b_d069 Bare Fixed Unused "mrs x9, tpidrro_el0",
    LoadExclusive = 0xc85f_fc00 Two Fixed Write "ldaxr x%d, [x%n]",
    /// Sets `m` to 0 if no other thread has written there since the last one.
    StoreExclusive = 0xc800_fc00 Three Fixed Read "stlxr w%m, x%d, [x%n]",
    Trap = 0x0000_0000 Bare Fixed Unused "udf #0",

    Label = 0 Pseudo Fixed Unused "$t:",
    /// Like the next two, it leaves the flags alone.
    Constant = 0 Pseudo Fixed Write "",
    FloatConstant = 0 Pseudo Fixed Write "",
    /// Of the symbol plus the immediate.
    Address = 0 Pseudo Fixed Write "",
    /// Adds the immediate to the stack pointer, around a call with arguments on the stack.
    MoveStack = 0 Pseudo Fixed Modify "",
    /// Stores the number of the origin's site, if it has one.
    Blame = 0 Pseudo Fixed Unused "",
    /// The immediate is the stop code, here and in the next.
    FailIf = 0 Pseudo Fixed Unused "",
    Fail = 0 Pseudo Fixed Unused "",
    /// Only where there are threads.
    Retain = 0 Pseudo Fixed Read "",
    /// The target frees `d`. It changes the flags, as does the next.
    Release = 0 Pseudo Fixed Read "",
    /// The target duplicates `d`. Unless `n` is `ZR`, the slow side also stores the new buffer at the address.
    Unshare = 0 Pseudo Fixed Modify "",
    /// The immediate is the set of registers that hold the result.
    Return = 0 Pseudo Fixed Unused "",
}
