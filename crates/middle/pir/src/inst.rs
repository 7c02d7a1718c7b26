//! Instructions and their operands.

use cerune_base::{FuncId, Id, List, StopCode, id, named_enum};

named_enum! {
    /// A value always lies in its type's range. A `bool` is a `U8` that is 0 or 1.
    pub enum Ty {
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
        Ptr = "ptr",
    }
}

impl Ty {
    /// Bytes in memory.
    #[inline]
    pub const fn size(self) -> u32 {
        [1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 8][self as usize]
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        8 * self.size()
    }

    #[inline]
    pub const fn is_integer(self) -> bool {
        self as u8 <= Self::U64 as u8
    }

    #[inline]
    pub const fn is_signed(self) -> bool {
        self as u8 <= Self::I64 as u8
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The least and greatest value of an integer type.
    #[inline]
    pub const fn bounds(self) -> (i128, i128) {
        let half = 1 << (self.bits() - 1);
        if self.is_signed() { (-half, half - 1) } else { (0, 2 * half - 1) }
    }

    /// The low bits of `value`, extended to 64 by this type's sign: how constants are stored.
    #[inline]
    pub const fn wrap(self, value: i64) -> i64 {
        let spare = 64 - self.bits();
        if self.is_signed() { value << spare >> spare } else { ((value as u64) << spare >> spare) as i64 }
    }
}

id! {
    /// A scalar variable. It has no address, and outside SSA form may be assigned many times.
    pub Var
}
id!(pub BlockId);
id! {
    /// Memory in the function's frame.
    pub SlotId
}
id! {
    /// A row of [`crate::Function::constants`].
    pub ConstId
}
id! {
    /// Static data: the state block, the site table, or a constant of the intern pool, by its `ValueId` plus 2.
    pub DataId
}

impl DataId {
    pub const STATE: Self = Self(0);
    pub const SITE_TABLE: Self = Self(1);
}

/// An [`OperandKind`] in four bytes. An operand that is no variable takes its type from the instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operand(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    Var(Var),
    /// Bits, as in [`Ty::wrap`]; those of a float, too. They fit [`Operand::small`].
    Small(i32),
    /// Bits that do not.
    Large(ConstId),
    /// The slot's address.
    Slot(SlotId),
    /// The data's address.
    Data(DataId),
    None,
}

impl Operand {
    const TAG_BITS: u32 = 3;
    pub const NONE: Self = Self(u32::MAX);
    pub const ZERO: Self = Self::tagged(1, 0);

    #[inline]
    const fn tagged(tag: u32, payload: u32) -> Self {
        Self(payload << Self::TAG_BITS | tag)
    }

    /// `bits` as an immediate, if they fit. [`crate::Function::constant`] takes any.
    #[inline]
    pub const fn small(bits: i64) -> Option<Self> {
        let operand = Self::tagged(1, bits as u32);
        if (operand.0 as i32 >> Self::TAG_BITS) as i64 == bits { Some(operand) } else { None }
    }

    #[inline]
    pub const fn kind(self) -> OperandKind {
        let payload = self.0 >> Self::TAG_BITS;
        match self.0 & 7 {
            0 => OperandKind::Var(Var(payload)),
            1 => OperandKind::Small(self.0 as i32 >> Self::TAG_BITS),
            2 => OperandKind::Large(ConstId(payload)),
            3 => OperandKind::Slot(SlotId(payload)),
            4 => OperandKind::Data(DataId(payload)),
            _ => OperandKind::None,
        }
    }

    #[inline]
    pub const fn var(self) -> Option<Var> {
        if self.0 & 7 == 0 { Some(Var(self.0 >> Self::TAG_BITS)) } else { None }
    }

    /// How a phi names a predecessor.
    #[inline]
    pub const fn block(block: BlockId) -> Self {
        Self::tagged(1, block.0)
    }

    #[inline]
    pub const fn as_block(self) -> BlockId {
        BlockId(self.0 >> Self::TAG_BITS)
    }

    /// A variable's index, or for any other operand a number above every index. It needs no branch.
    #[inline]
    pub const fn var_index_or_more(self) -> usize {
        self.0.rotate_right(Self::TAG_BITS) as usize
    }

    /// This operand, unless it is `NONE`.
    #[inline]
    pub fn get(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }
}

macro_rules! operand_from {
    ($($id:ident = $tag:literal),*) => {$(
        impl From<$id> for Operand {
            #[inline]
            fn from(id: $id) -> Self {
                Self::tagged($tag, id.0)
            }
        }
    )*};
}
operand_from!(Var = 0, ConstId = 2, SlotId = 3, DataId = 4);

/// Only so that [`cerune_base::Lists`] can hold operands.
impl Id for Operand {
    #[inline]
    fn new(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }
}

impl std::fmt::Debug for Operand {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.kind().fmt(f)
    }
}

/// `base + index × scale + offset`, where `base` is a `Ptr` and `index` an `I64` or `NONE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Operand,
    pub index: Operand,
    pub scale: u32,
    pub offset: i32,
    pub guard: Guard,
}

impl Address {
    /// A part that whatever `base` points to always has: a field of a struct, the tag of an enum, a buffer's length.
    #[inline]
    pub fn at(base: impl Into<Operand>, offset: i32) -> Self {
        Self { base: base.into(), index: Operand::NONE, scale: 0, offset, guard: Guard::None }
    }

    /// The same address, valid only where it is used.
    #[inline]
    pub fn pinned(self) -> Self {
        Self { guard: Guard::Path, ..self }
    }
}

named_enum! {
    /// What, beside a valid base, an address depends on to hold a value of the type that is read there.
    ///
    /// Lowering states this, and it outlives the test that met it. That test may be deleted because of facts further
    /// up, but the access stays where the test stood, and so below all of those facts.
    pub enum Guard {
        /// Nothing: it may be read wherever its base is valid.
        None = "unguarded",
        /// Only that the element lies within the length of the buffer that is its base.
        Bounds = "in_bounds",
        /// Whatever holds on the way here: an enum's variant, an index of a fixed array, the runtime's own reasoning.
        Path = "guarded",
    }
}

impl Guard {
    /// The guard of a step with the guard `next` from an address with this one.
    #[inline]
    pub fn then(self, next: Self) -> Self {
        if next == Self::None { self } else { Self::Path }
    }
}

/// What a load or store may overlap: value semantics, handed to the optimizer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    /// The runtime's raw memory: anything, and possibly unaligned.
    Any,
    /// Bytes of a value that is being copied, whatever their type and alignment: they overlap any `Value`.
    Bytes,
    /// The length of a buffer.
    Length,
    /// A scalar within a value. It overlaps only a `Value` of the same [`Ty`], and only if both name the same field
    /// or one names none, by 0. `field` stands for what holds the scalar directly: a field by its number, an array, or
    /// an enum as its tag.
    Value { field: u8 },
}

impl Region {
    /// A scalar that an array holds directly.
    pub const ELEMENT: Self = Self::Value { field: ARRAY_HOLDER };
}

/// The `field` of [`Region::ELEMENT`].
pub const ARRAY_HOLDER: u8 = 255;
/// The `field` of an enum's tag.
pub const TAG_HOLDER: u8 = 254;

named_enum! {
    pub enum UnaryOp {
        /// Wraps for integers, and flips the sign bit of floats.
        Neg = "neg",
        /// Bitwise.
        Not = "not",
        Abs = "fabs",
        Sqrt = "sqrt",
        /// This and the next two take a `U64`, and give 64 where there is no bit to find.
        CountOnes = "count_ones",
        LeadingZeros = "leading_zeros",
        TrailingZeros = "trailing_zeros",
    }
}

named_enum! {
    /// Never stops: integers wrap, floats follow IEEE. Signedness comes from the type.
    pub enum BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        /// For integers, earlier checks rule out a divisor of 0, and MIN / -1.
        Div = "div",
        /// As `Div`: MIN % -1 never gets here.
        Rem = "rem",
        And = "and",
        Or = "or",
        Xor = "xor",
        /// The count is below the width, here and in `Shr`.
        Shl = "shl",
        Shr = "shr",
        /// The upper half of the product of two `I64`s or `U64`s.
        MulHigh = "mul_high",
    }
}

named_enum! {
    /// Stops with `integer-overflow` unless the exact result fits the type.
    pub enum CheckedOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
    }
}

named_enum! {
    /// Signedness comes from the type. With a NaN, only `Ne` holds.
    pub enum Cond {
        Eq = "eq",
        Ne = "ne",
        Lt = "lt",
        Le = "le",
        Gt = "gt",
        Ge = "ge",
        /// Less, with both sides taken as unsigned: a bounds check.
        Below = "below",
        NotBelow = "not_below",
    }
}

/// `lhs cond rhs`, both of type `ty`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    pub cond: Cond,
    pub ty: Ty,
    pub lhs: Operand,
    pub rhs: Operand,
}

/// An instruction reads all its operands before it writes `dst`, and works in the type of `dst` unless it names one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Inst {
    /// Starts a block.
    Label(BlockId),
    /// Only in SSA form, right after a label. `incoming` holds pairs: a predecessor's number as a small constant,
    /// and the value that comes from it.
    Phi {
        dst: Var,
        incoming: List,
    },
    Copy {
        dst: Var,
        src: Operand,
    },
    /// Only in SSA form: a copy of a pointer that is known to be valid only from here on. What is read through `dst`
    /// names it, and so cannot be read any earlier.
    Guard {
        dst: Var,
        src: Operand,
    },
    Unary {
        op: UnaryOp,
        dst: Var,
        src: Operand,
    },
    Binary {
        op: BinaryOp,
        dst: Var,
        lhs: Operand,
        rhs: Operand,
    },
    Checked {
        op: CheckedOp,
        dst: Var,
        lhs: Operand,
        rhs: Operand,
    },
    /// `dst` is a `U8`.
    Compare {
        dst: Var,
        test: Test,
    },
    Select {
        dst: Var,
        test: Test,
        then: Operand,
        otherwise: Operand,
    },
    /// Between integers it wraps, and to a float it rounds to nearest. From a float to an integer it truncates, and
    /// earlier checks see to it that the result fits. `Ptr` converts to and from `U64` only.
    Convert {
        dst: Var,
        from: Ty,
        src: Operand,
    },
    /// Between a float and the unsigned integer of its width.
    Bitcast {
        dst: Var,
        from: Ty,
        src: Operand,
    },
    /// Stops with `code` unless `test` holds.
    Check {
        code: StopCode,
        test: Test,
    },

    AddressOf {
        dst: Var,
        address: Address,
    },
    Load {
        dst: Var,
        region: Region,
        address: Address,
    },
    Store {
        ty: Ty,
        region: Region,
        address: Address,
        value: Operand,
    },
    /// Between two `Ptr`s; `size` is an `I64`. Unless `may_overlap`, the ranges are the same or apart.
    MoveBytes {
        to: Operand,
        from: Operand,
        size: Operand,
        may_overlap: bool,
    },
    FillBytes {
        to: Operand,
        byte: Operand,
        size: Operand,
    },

    /// Adds one to the count of a buffer, which is not null.
    Retain {
        buffer: Operand,
    },
    /// Takes one from the count of a buffer, which is not null, and calls `free(buffer)` if none is left.
    Release {
        buffer: Operand,
        free: FuncId,
    },
    /// `dst` is `buffer` if its count is 1, and otherwise `duplicate(buffer)`, which is a call that blames.
    /// That takes one from the old count, and returns a copy whose count is 1.
    Unshare {
        dst: Var,
        buffer: Operand,
        duplicate: FuncId,
    },

    /// `dst` is `NONE` for no result. If `blames` and [`crate::Function::site`] knows this instruction's site, its
    /// number is first stored in [`crate::abi::state::BLAMED`]: bundled code restores it after calling user code, so it
    /// is there for any stop inside the call.
    Call {
        dst: Var,
        func: FuncId,
        args: List,
        blames: bool,
    },
    /// Calls a row of [`crate::Function::externs`] by the C ABI.
    CallExtern {
        dst: Var,
        callee: u32,
        args: List,
    },

    // Each block ends with exactly one of these.
    Jump(BlockId),
    Branch {
        test: Test,
        then: BlockId,
        otherwise: BlockId,
    },
    /// Goes to entry `value` of `targets` in [`crate::Function::tables`], or to `otherwise` if there is no such entry.
    Switch {
        ty: Ty,
        value: Operand,
        targets: List,
        otherwise: BlockId,
    },
    /// `NONE` for no result.
    Return(Operand),
    Stop(StopCode),
    Unreachable,
}
const _: () = assert!(size_of::<Inst>() <= 28);

impl Inst {
    #[inline]
    pub const fn is_terminator(&self) -> bool {
        matches!(
            self,
            Self::Jump(_)
                | Self::Branch { .. }
                | Self::Switch { .. }
                | Self::Return(_)
                | Self::Stop(_)
                | Self::Unreachable
        )
    }

    /// The variable that this instruction assigns.
    #[inline]
    pub fn dst(&self) -> Option<Var> {
        let mut copy = *self;
        copy.dst_mut().copied()
    }

    #[inline]
    pub fn dst_mut(&mut self) -> Option<&mut Var> {
        match self {
            Self::Phi { dst, .. }
            | Self::Copy { dst, .. }
            | Self::Guard { dst, .. }
            | Self::Unary { dst, .. }
            | Self::Binary { dst, .. }
            | Self::Checked { dst, .. }
            | Self::Compare { dst, .. }
            | Self::Select { dst, .. }
            | Self::Convert { dst, .. }
            | Self::Bitcast { dst, .. }
            | Self::AddressOf { dst, .. }
            | Self::Load { dst, .. }
            | Self::Unshare { dst, .. } => Some(dst),
            Self::Call { dst, .. } | Self::CallExtern { dst, .. } => (*dst != Var::NONE).then_some(dst),
            _ => None,
        }
    }

    /// The list that holds the rest of this instruction's operands; empty for most.
    #[inline]
    pub const fn operand_list(&self) -> List {
        match *self {
            Self::Phi { incoming: list, .. } | Self::Call { args: list, .. } | Self::CallExtern { args: list, .. } => {
                list
            }
            _ => List::NONE,
        }
    }

    /// Visits the operands that lie in the instruction itself, those that are `NONE` included.
    #[inline(always)]
    pub fn each_inline_operand(&mut self, mut visit: impl FnMut(&mut Operand)) {
        match self {
            Self::Copy { src: only, .. }
            | Self::Guard { src: only, .. }
            | Self::Unary { src: only, .. }
            | Self::Convert { src: only, .. }
            | Self::Bitcast { src: only, .. }
            | Self::Retain { buffer: only }
            | Self::Release { buffer: only, .. }
            | Self::Unshare { buffer: only, .. }
            | Self::Switch { value: only, .. }
            | Self::Return(only) => visit(only),
            Self::Binary { lhs, rhs, .. }
            | Self::Checked { lhs, rhs, .. }
            | Self::Compare { test: Test { lhs, rhs, .. }, .. }
            | Self::Check { test: Test { lhs, rhs, .. }, .. }
            | Self::Branch { test: Test { lhs, rhs, .. }, .. }
            | Self::AddressOf { address: Address { base: lhs, index: rhs, .. }, .. }
            | Self::Load { address: Address { base: lhs, index: rhs, .. }, .. } => {
                visit(lhs);
                visit(rhs);
            }
            Self::Store { address: Address { base: first, index: second, .. }, value: third, .. }
            | Self::MoveBytes { to: first, from: second, size: third, .. }
            | Self::FillBytes { to: first, byte: second, size: third } => {
                visit(first);
                visit(second);
                visit(third);
            }
            Self::Select { test, then, otherwise, .. } => {
                visit(&mut test.lhs);
                visit(&mut test.rhs);
                visit(then);
                visit(otherwise);
            }
            Self::Label(_) | Self::Phi { .. } | Self::Call { .. } | Self::CallExtern { .. } => {}
            Self::Jump(_) | Self::Stop(_) | Self::Unreachable => {}
        }
    }
}
