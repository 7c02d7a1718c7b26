//! The low-level IR: x86-64 instructions, from which both the bytes and the assembly text come.
//!
//! Every instruction has one shape, that of the machine's own encoding: an operation, a register, a register or memory
//! operand, and an immediate. One table, [`Op::form`], says what each operation makes of them.
//!
//! Invariant: an integer in a register or in its home in the frame is extended to 64 bits by the sign of its type.

mod op;
mod operands;
mod reg;

use cerune_base::{FuncId, NodeId, NodeRef, named_enum};
use cerune_link::Referent;
use cerune_pir::Ty;

pub use cerune_codegen::Label;
pub use cerune_codegen::isa::{Instruction, Role};
pub use op::*;
pub use reg::*;

pub type Item = cerune_codegen::optimize::Item<Inst>;

/// The width of an operation. `Long` and `Quad` also stand for single and double precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    Byte,
    Word,
    Long,
    Quad,
}

impl Size {
    #[cfg(test)]
    pub const ALL: [Self; 4] = [Self::Byte, Self::Word, Self::Long, Self::Quad];

    #[inline]
    pub const fn of(ty: Ty) -> Self {
        match ty {
            Ty::I8 | Ty::U8 => Self::Byte,
            Ty::I16 | Ty::U16 => Self::Word,
            Ty::I32 | Ty::U32 | Ty::F32 => Self::Long,
            Ty::I64 | Ty::U64 | Ty::F64 | Ty::Ptr => Self::Quad,
        }
    }

    /// The width in which to work on `ty`: anything under 32 bits is slow, and longer to encode.
    #[inline]
    pub const fn working(ty: Ty) -> Self {
        if ty.size() == 8 { Self::Quad } else { Self::Long }
    }

    #[inline]
    pub const fn bytes(self) -> u32 {
        1 << self as u32
    }
}

named_enum! {
    /// A condition on the flags, in the order of its encoding.
    pub enum Condition {
        Overflow = "o",
        NoOverflow = "no",
        Below = "b",
        AboveOrEqual = "ae",
        Equal = "e",
        NotEqual = "ne",
        BelowOrEqual = "be",
        Above = "a",
        Sign = "s",
        NoSign = "ns",
        Parity = "p",
        NoParity = "np",
        Less = "l",
        GreaterOrEqual = "ge",
        LessOrEqual = "le",
        Greater = "g",
    }
}

impl Condition {
    #[inline]
    pub const fn negated(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    /// The same relation after a comparison whose operands changed places.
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

/// `base + (index << shift) + offset`, where `index` may be [`Reg::NONE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mem {
    pub base: Reg,
    pub index: Reg,
    pub shift: u8,
    pub offset: i32,
}

/// The operand that may be a register or memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rm {
    None,
    Reg(Reg),
    Mem(Mem),
    /// Reached relative to the instruction pointer.
    Symbol(Referent, i32),
    /// An offset into the thread's own segment, `gs`.
    Thread(i32),
    /// The first word of `fs`, where Linux keeps the thread's address.
    ThreadPointer,
    Label(Label),
}

impl Rm {
    #[inline]
    pub const fn at(base: Reg, offset: i32) -> Self {
        Self::Mem(Mem { base, index: Reg::NONE, shift: 0, offset })
    }

    #[inline]
    pub const fn indexed(base: Reg, index: Reg, shift: u8, offset: i32) -> Self {
        Self::Mem(Mem { base, index, shift, offset })
    }

    /// At this offset in the function's pool.
    #[inline]
    pub const fn pooled(offset: i32) -> Self {
        Self::Symbol(Referent::Constants, offset)
    }

    /// Whether this is memory whose address involves `reg`.
    #[inline]
    pub fn names(self, reg: Reg) -> bool {
        matches!(self, Self::Mem(mem) if mem.base == reg || mem.index == reg)
    }

    /// The memory `bytes` further on.
    #[inline]
    pub const fn plus(self, bytes: i32) -> Self {
        match self {
            Self::Mem(mem) => Self::Mem(Mem { offset: mem.offset + bytes, ..mem }),
            Self::Symbol(target, offset) => Self::Symbol(target, offset + bytes),
            other => other,
        }
    }
}

impl From<Reg> for Rm {
    #[inline]
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub size: Size,
    pub condition: Condition,
    pub reg: Reg,
    pub rm: Rm,
    pub immediate: i64,
}

impl Inst {
    #[inline(always)]
    pub fn new(op: Op, size: Size, reg: Reg, rm: impl Into<Rm>) -> Self {
        Self { op, size, condition: Condition::Overflow, reg, rm: rm.into(), immediate: 0 }
    }

    #[inline(always)]
    pub fn bare(op: Op) -> Self {
        Self::new(op, Size::Long, Reg::NONE, Rm::None)
    }

    #[inline(always)]
    pub fn on_reg(op: Op, reg: Reg) -> Self {
        Self::new(op, Size::Long, reg, Rm::None)
    }

    #[inline(always)]
    pub fn unary(op: Op, size: Size, rm: impl Into<Rm>) -> Self {
        Self::new(op, size, Reg::NONE, rm)
    }

    #[inline(always)]
    pub fn immediate(op: Op, size: Size, rm: impl Into<Rm>, immediate: impl Into<i64>) -> Self {
        Self::unary(op, size, rm).with(immediate)
    }

    #[inline(always)]
    pub fn with(self, immediate: impl Into<i64>) -> Self {
        Self { immediate: immediate.into(), ..self }
    }

    #[inline(always)]
    pub fn when(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    /// Leaves the flags alone.
    #[inline(always)]
    pub fn constant(reg: Reg, value: impl Into<i64>) -> Self {
        Self::on_reg(Op::Constant, reg).with(value)
    }

    /// Copies a whole register, or loads one from eight bytes of memory.
    #[inline(always)]
    pub fn copy(to: Reg, from: impl Into<Rm>) -> Self {
        match from.into() {
            from if !to.is_float() => Self::new(Op::Move, Size::Quad, to, from),
            from @ Rm::Reg(_) => Self::new(Op::FloatMove, Size::Long, to, from),
            from => Self::new(Op::FloatLoad, Size::Quad, to, from),
        }
    }

    #[inline(always)]
    pub fn store(size: Size, to: Rm, from: Reg) -> Self {
        Self::new(if from.is_float() { Op::FloatStore } else { Op::Store }, size, from, to)
    }

    /// Reads an integer of type `ty` from the low bytes of `from`, and extends it to 64 bits.
    #[inline(always)]
    pub fn extend(ty: Ty, to: Reg, from: impl Into<Rm>) -> Self {
        let (op, size) = match ty {
            Ty::I8 => (Op::SignExtendByte, Size::Quad),
            Ty::I16 => (Op::SignExtendWord, Size::Quad),
            Ty::I32 => (Op::SignExtendLong, Size::Quad),
            Ty::U8 => (Op::ZeroExtendByte, Size::Long),
            Ty::U16 => (Op::ZeroExtendWord, Size::Long),
            _ => (Op::Move, Size::working(ty)),
        };
        Self::new(op, size, to, from)
    }

    #[inline(always)]
    pub fn label(label: impl Into<Label>) -> Self {
        Self::unary(Op::Label, Size::Long, Rm::Label(label.into()))
    }

    #[inline(always)]
    pub fn jump(label: impl Into<Label>) -> Self {
        Self::unary(Op::Jump, Size::Long, Rm::Label(label.into()))
    }

    #[inline(always)]
    pub fn jump_if(condition: Condition, label: impl Into<Label>) -> Self {
        Self::unary(Op::JumpIf, Size::Long, Rm::Label(label.into())).when(condition)
    }

    /// Says that this conditional jump is seldom taken.
    #[inline]
    pub fn rarely(self) -> Self {
        self.with(1)
    }

    /// Promises that this jump's label is within 127 bytes.
    #[inline(always)]
    pub fn near(self) -> Self {
        Self { size: Size::Byte, ..self }
    }

    #[inline(always)]
    pub fn call(target: Referent, arguments: RegSet) -> Self {
        Self::unary(Op::Call, Size::Long, Rm::Symbol(target, 0)).with(arguments.0 as i64)
    }

    #[inline(always)]
    pub fn store_site(to: Rm, site: NodeRef) -> Self {
        Self::immediate(Op::StoreSite, Size::Long, to, i64::from(site.func.0) << 32 | i64::from(site.node.0))
    }

    /// The node whose number an [`Op::StoreSite`] stores.
    #[inline]
    pub fn site(&self) -> NodeRef {
        NodeRef { func: FuncId((self.immediate >> 32) as u32), node: NodeId(self.immediate as u32) }
    }
}

#[inline(always)]
pub const fn fits_i8(value: i64) -> bool {
    value as i8 as i64 == value
}

#[inline(always)]
pub const fn fits_i32(value: i64) -> bool {
    value as i32 as i64 == value
}

#[inline(always)]
pub const fn fits_u32(value: i64) -> bool {
    value as u32 as i64 == value
}
