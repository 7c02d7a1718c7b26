//! The low-level IR: AArch64 instructions, from which both the bytes and the assembly text come.
//!
//! Every instruction has one shape: an operation, up to four registers named as in the manual, and an immediate. One
//! table, [`Op::form`], says what each operation makes of them. Until the emitter, an address may have any offset.
//!
//! Invariant: an integer in a register or in its home in the frame is extended to 64 bits by the sign of its type.

pub mod immediate;
mod op;
mod operands;
mod reg;

use cerune_base::{NodeId, NodeRef, named_enum};
use cerune_link::Referent;
use cerune_pir::Ty;

pub use cerune_codegen::Label;
pub use cerune_codegen::isa::{Instruction, Role};
pub use op::*;
pub use reg::*;

pub type Item = cerune_codegen::optimize::Item<Inst>;

/// The width of an operation or an access. `Word` and `Double` also stand for single and double precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    Byte,
    Half,
    Word,
    Double,
    Quad,
}

impl Size {
    pub const ALL: [Self; 5] = [Self::Byte, Self::Half, Self::Word, Self::Double, Self::Quad];

    #[inline]
    pub const fn of(ty: Ty) -> Self {
        match ty {
            Ty::I8 | Ty::U8 => Self::Byte,
            Ty::I16 | Ty::U16 => Self::Half,
            Ty::I32 | Ty::U32 | Ty::F32 => Self::Word,
            Ty::I64 | Ty::U64 | Ty::F64 | Ty::Ptr => Self::Double,
        }
    }

    /// The width in which to work on `ty`: the machine has no arithmetic under 32 bits.
    #[inline]
    pub const fn working(ty: Ty) -> Self {
        if ty.size() == 8 { Self::Double } else { Self::Word }
    }

    #[inline]
    pub const fn bytes(self) -> u32 {
        1 << self as u32
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        8 * self.bytes()
    }
}

named_enum! {
    /// A condition on the flags, in the order of its encoding.
    pub enum Condition {
        Equal = "eq",
        NotEqual = "ne",
        AboveOrEqual = "hs",
        Below = "lo",
        Negative = "mi",
        NotNegative = "pl",
        Overflow = "vs",
        NoOverflow = "vc",
        Above = "hi",
        BelowOrEqual = "ls",
        GreaterOrEqual = "ge",
        Less = "lt",
        Greater = "gt",
        LessOrEqual = "le",
    }
}

impl Condition {
    #[inline]
    pub const fn negated(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    #[inline]
    pub const fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }

    /// The same relation after a comparison of integers whose operands changed places.
    #[inline]
    pub const fn mirrored(self) -> Self {
        match self {
            Self::Below => Self::Above,
            Self::Above => Self::Below,
            Self::BelowOrEqual => Self::AboveOrEqual,
            Self::AboveOrEqual => Self::BelowOrEqual,
            Self::Less => Self::Greater,
            Self::Greater => Self::Less,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::LessOrEqual,
            other => other,
        }
    }
}

named_enum! {
    /// What happens to `m` before it is used, along with [`Inst::amount`]; or to the base of an access.
    pub enum Modifier {
        Left = "lsl",
        Right = "lsr",
        RightSigned = "asr",
        Rotated = "ror",
        UnsignedByte = "uxtb",
        UnsignedHalf = "uxth",
        UnsignedWord = "uxtw",
        /// It changes nothing, but `d` and `n` may then be the stack pointer.
        Whole = "uxtx",
        SignedByte = "sxtb",
        SignedHalf = "sxth",
        SignedWord = "sxtw",
        /// The offset is added to the base register before the access, or after it. Only physical registers move so.
        StepBefore = "before",
        StepAfter = "after",
    }
}

impl Modifier {
    /// The extension from a narrow integer type.
    #[inline]
    pub const fn extending(ty: Ty) -> Self {
        let first = if ty.is_signed() { Self::SignedByte } else { Self::UnsignedByte };
        Self::ALL[first as usize + Size::of(ty) as usize]
    }

    /// The size that it extends from, and whether it does so by the sign.
    #[inline]
    pub const fn extension(self) -> Option<(Size, bool)> {
        match (self as usize).checked_sub(Self::UnsignedByte as usize) {
            Some(option @ ..7) => Some((Size::ALL[option % 4], option >= 4)),
            _ => None,
        }
    }
}

/// `base + offset`, or `base + (index << shift)` unless `index` is `ZR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mem {
    pub base: Reg,
    pub index: Reg,
    pub shift: u8,
    pub offset: i64,
}

impl Mem {
    #[inline(always)]
    pub fn at(base: Reg, offset: impl Into<i64>) -> Self {
        Self { base, index: ZR, shift: 0, offset: offset.into() }
    }

    #[inline(always)]
    pub const fn indexed(base: Reg, index: Reg, shift: u8) -> Self {
        Self { base, index, shift, offset: 0 }
    }

    /// The memory `bytes` further on, where there is no index.
    #[inline(always)]
    pub fn plus(self, bytes: impl Into<i64>) -> Self {
        Self { offset: self.offset.wrapping_add(bytes.into()), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    None,
    Label(Label),
    Symbol(Referent),
}

/// A register that the operation does not use is `ZR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub size: Size,
    pub condition: Condition,
    pub modifier: Modifier,
    pub amount: u8,
    pub d: Reg,
    pub n: Reg,
    pub m: Reg,
    pub a: Reg,
    pub target: Target,
    pub immediate: i64,
}

impl Inst {
    #[inline(always)]
    pub const fn new(op: Op, size: Size, d: Reg, n: Reg, m: Reg) -> Self {
        let (condition, modifier) = (Condition::Equal, Modifier::Left);
        Self { op, size, condition, modifier, amount: 0, d, n, m, a: ZR, target: Target::None, immediate: 0 }
    }

    #[inline(always)]
    pub const fn bare(op: Op) -> Self {
        Self::on(op, ZR)
    }

    #[inline(always)]
    pub const fn on(op: Op, d: Reg) -> Self {
        Self::unary(op, Size::Double, d, ZR)
    }

    #[inline(always)]
    pub const fn unary(op: Op, size: Size, d: Reg, n: Reg) -> Self {
        Self::new(op, size, d, n, ZR)
    }

    /// Of 64 bits.
    #[inline(always)]
    pub const fn wide(op: Op, d: Reg, n: Reg, m: Reg) -> Self {
        Self::new(op, Size::Double, d, n, m)
    }

    #[inline(always)]
    pub fn immediate(op: Op, size: Size, d: Reg, n: Reg, immediate: impl Into<i64>) -> Self {
        Self::unary(op, size, d, n).with(immediate)
    }

    #[inline(always)]
    pub fn with(self, immediate: impl Into<i64>) -> Self {
        Self { immediate: immediate.into(), ..self }
    }

    #[inline(always)]
    pub const fn when(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    #[inline(always)]
    pub const fn modified(self, modifier: Modifier, amount: u32) -> Self {
        Self { modifier, amount: amount as u8, ..self }
    }

    #[inline(always)]
    pub const fn by(self, amount: u32) -> Self {
        Self { amount: amount as u8, ..self }
    }

    #[inline(always)]
    pub const fn and(self, a: Reg) -> Self {
        Self { a, ..self }
    }

    #[inline(always)]
    pub const fn naming(self, symbol: Referent) -> Self {
        Self { target: Target::Symbol(symbol), ..self }
    }

    #[inline(always)]
    pub fn to(self, label: impl Into<Label>) -> Self {
        Self { target: Target::Label(label.into()), ..self }
    }

    #[inline(always)]
    pub fn constant(reg: Reg, bits: impl Into<i64>) -> Self {
        Self::on(if reg.is_float() { Op::FloatConstant } else { Op::Constant }, reg).with(bits)
    }

    /// Of a whole register, to one of its class.
    #[inline(always)]
    pub const fn copy(to: Reg, from: Reg) -> Self {
        if to.is_float() {
            Self::unary(Op::FloatMove, Size::Double, to, from)
        } else {
            Self::wide(Op::Move, to, ZR, from)
        }
    }

    /// `d = n + offset` for any offset. Either may be the stack pointer.
    #[inline(always)]
    pub fn add(d: Reg, n: Reg, offset: impl Into<i64>) -> Self {
        Self::immediate(Op::AddImmediate, Size::Double, d, n, offset)
    }

    #[inline(always)]
    pub fn compare_with(n: Reg, immediate: impl Into<i64>) -> Self {
        Self::immediate(Op::CompareImmediate, Size::Double, ZR, n, immediate)
    }

    #[inline(always)]
    pub const fn shift(op: Op, size: Size, d: Reg, n: Reg, count: u32) -> Self {
        Self::unary(op, size, d, n).by(count)
    }

    /// Takes an integer of type `ty` from the low bits of `from`, and extends it to 64.
    #[inline(always)]
    pub fn extend(ty: Ty, to: Reg, from: Reg) -> Self {
        match ty {
            Ty::I8 | Ty::I16 | Ty::I32 => Self::immediate(Op::ExtractSigned, Size::Double, to, from, ty.bits()),
            Ty::U8 | Ty::U16 => Self::immediate(Op::Extract, Size::Word, to, from, ty.bits()),
            _ => Self::new(Op::Move, Size::working(ty), to, ZR, from),
        }
    }

    #[inline(always)]
    pub const fn access(op: Op, size: Size, reg: Reg, memory: Mem) -> Self {
        Self { amount: memory.shift, immediate: memory.offset, ..Self::new(op, size, reg, memory.base, memory.index) }
    }

    #[inline(always)]
    pub const fn load(size: Size, to: Reg, from: Mem) -> Self {
        Self::access(if to.is_float() { Op::FloatLoad } else { Op::Load }, size, to, from)
    }

    /// Extends an integer by the sign of `ty`. A float may go to either class.
    #[inline(always)]
    pub const fn load_typed(ty: Ty, to: Reg, from: Mem) -> Self {
        if ty.is_signed() && ty.size() < 8 {
            Self::access(Op::LoadSigned, Size::of(ty), to, from)
        } else {
            Self::load(Size::of(ty), to, from)
        }
    }

    #[inline(always)]
    pub fn store(size: Size, to: Mem, from: Reg) -> Self {
        Self::access(if from != ZR && from.is_float() { Op::FloatStore } else { Op::Store }, size, from, to)
    }

    #[inline(always)]
    pub const fn load_pair(size: Size, [first, second]: [Reg; 2], from: Mem) -> Self {
        Self::access(if first.is_float() { Op::FloatLoadPair } else { Op::LoadPair }, size, first, from).and(second)
    }

    #[inline(always)]
    pub fn store_pair(size: Size, to: Mem, [first, second]: [Reg; 2]) -> Self {
        let op = if first != ZR && first.is_float() { Op::FloatStorePair } else { Op::StorePair };
        Self::access(op, size, first, to).and(second)
    }

    /// The address of an access, or of an [`Op::Unshare`].
    #[inline(always)]
    pub const fn memory(&self) -> Mem {
        Mem { base: self.n, index: self.m, shift: self.amount, offset: self.immediate }
    }

    #[inline(always)]
    pub fn label(label: impl Into<Label>) -> Self {
        Self::bare(Op::Label).to(label)
    }

    #[inline(always)]
    pub fn jump(label: impl Into<Label>) -> Self {
        Self::bare(Op::Jump).to(label)
    }

    #[inline(always)]
    pub fn jump_if(condition: Condition, label: impl Into<Label>) -> Self {
        Self::bare(Op::JumpIf).when(condition).to(label)
    }

    /// Says that this conditional jump is seldom taken.
    #[inline]
    pub fn rarely(self) -> Self {
        self.with(1)
    }

    /// `condition` compares `reg` with 0.
    #[inline(always)]
    pub fn jump_if_zero(condition: Condition, reg: Reg, label: impl Into<Label>) -> Self {
        Self::unary(Op::JumpIfZero, Size::Double, ZR, reg).when(condition).to(label)
    }

    #[inline(always)]
    pub fn call(target: Referent, arguments: RegSet) -> Self {
        Self::bare(Op::Call).naming(target).with(arguments.0 as i64)
    }

    /// The node of an [`Op::SiteLow`] or an [`Op::SiteHigh`].
    pub fn site(&self) -> NodeRef {
        let Target::Symbol(Referent::FirstNode(func)) = self.target else { unreachable!("{self:?} names no site") };
        NodeRef { func, node: NodeId(self.immediate as u32) }
    }

    /// The symbol that it names.
    #[inline(always)]
    pub fn symbol(&self) -> Referent {
        let Target::Symbol(symbol) = self.target else { unreachable!("the operation names a symbol") };
        symbol
    }
}
