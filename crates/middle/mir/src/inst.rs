//! Instructions and their operands.

use cerune_base::{FuncId, Id, List, NodeId, StopCode, ValueId, id};
use cerune_hir::{BinaryOp, Builtin, CompareOp, Conversion, InternPool, Raw, TypeId, UnaryOp};

id! {
    /// The locals of the HIR body keep their numbers, and temporaries follow them.
    pub Local
}
id!(pub BlockId);
id! {
    /// A row of [`crate::Function::parts`].
    pub PartId
}
id! {
    /// A row of [`crate::Function::scalars`].
    pub ScalarId
}
id! {
    /// A row of [`crate::Function::switches`].
    pub SwitchId
}

/// An [`OperandKind`] in four bytes.
///
/// A scalar operand is a constant or a [`crate::LocalKind::Value`] local, but for the two sides of a `Copy` and an
/// `inout` argument. Any other operand may be any place. An instruction only reads it, unless it is `Moved`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operand(u32);

/// An operand that is a `Local` or a `Part`; where it is only read, also a `Const`.
pub type Place = Operand;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    Local(Local),
    /// A counted [`crate::LocalKind::Value`] local, whose value the instruction takes over.
    Moved(Local),
    Part(PartId),
    /// A small `i64`.
    Small(i32),
    /// Any other scalar constant.
    Scalar(ScalarId),
    /// A constant of the pool.
    Const(ValueId),
    None,
}

impl Operand {
    const TAG_BITS: u32 = 3;
    pub const NONE: Self = Self(u32::MAX);
    pub const ZERO: Self = Self::tagged(3, 0);
    pub const ONE: Self = Self::tagged(3, 1);

    #[inline]
    const fn tagged(tag: u32, payload: u32) -> Self {
        Self(payload << Self::TAG_BITS | tag)
    }

    #[inline]
    pub const fn moved(local: Local) -> Self {
        Self::tagged(1, local.0)
    }

    /// An `i64` as an immediate, if it fits. [`crate::Function::scalar`] takes any.
    #[inline]
    pub const fn small(value: i64) -> Option<Self> {
        let operand = Self::tagged(3, value as u32);
        if (operand.0 as i32 >> Self::TAG_BITS) as i64 == value { Some(operand) } else { None }
    }

    #[inline]
    pub const fn kind(self) -> OperandKind {
        let payload = self.0 >> Self::TAG_BITS;
        match self.0 & 7 {
            0 => OperandKind::Local(Local(payload)),
            1 => OperandKind::Moved(Local(payload)),
            2 => OperandKind::Part(PartId(payload)),
            3 => OperandKind::Small(self.0 as i32 >> Self::TAG_BITS),
            4 => OperandKind::Scalar(ScalarId(payload)),
            5 => OperandKind::Const(ValueId(payload)),
            _ => OperandKind::None,
        }
    }

    /// The local that this operand names whole, moved or not.
    #[inline]
    pub const fn local(self) -> Option<Local> {
        if self.0 & 6 == 0 { Some(Local(self.0 >> Self::TAG_BITS)) } else { None }
    }

    #[inline]
    pub const fn is_moved(self) -> bool {
        self.0 & 7 == 1
    }

    /// This operand, unless it is `NONE`.
    #[inline]
    pub fn get(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }
}

macro_rules! tags {
    ($($id:ident => $tag:literal),*) => {$(
        impl From<$id> for Operand {
            #[inline]
            fn from(id: $id) -> Self {
                Self::tagged($tag, id.0)
            }
        }
    )*};
}
tags!(Local => 0, PartId => 2, ScalarId => 4, ValueId => 5);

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

/// One step into a place. The path is followed anew by each instruction that names it, and checks nothing.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub base: Place,
    pub step: Step,
    /// The type that the step arrives at.
    pub ty: TypeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Field(u32),
    /// Of an enum that is known to hold this variant.
    Payload {
        variant: u32,
        field: u32,
    },
    /// Of an array or string, by an `i64` that is known to be in bounds.
    Index(Operand),
}

/// Sends the integers from `low` through `high`, which are [`cerune_hir::Bits`], to `target`.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub low: u64,
    pub high: u64,
    pub target: BlockId,
}

/// A `dst` that is a [`Local`] is a [`crate::LocalKind::Value`], but for that of a `Borrow`. No instruction drops what
/// its `dst` held. A scalar `dst` may also be an operand; any other overlaps no operand, but for the same or disjoint
/// sides of an uncounted `Copy`.
///
/// Where an instruction keeps an operand (`Build`, `Array`, `Return`, an owned argument), a counted one is
/// always `Moved`, and an uncounted one is copied.
#[derive(Clone, Copy, Debug)]
pub enum Inst {
    /// Starts a block.
    Label(BlockId),

    /// Makes `dst` one more holder of all that `src` holds.
    Copy {
        dst: Place,
        src: Operand,
    },
    /// Of a counted value. `src` holds nothing afterwards, and need not be cleared: nothing reads or drops it again.
    /// A struct may be moved with fields that hold nothing, which are then filled in `dst`.
    Move {
        dst: Place,
        src: Place,
    },
    /// Gives up a counted value. The place need not be cleared. A struct or variant whose counted fields are all
    /// moved or dropped one by one is not dropped itself.
    Drop {
        place: Place,
    },
    /// Points the [`crate::LocalKind::View`] `dst` at a value that is no scalar. It touches no count.
    Borrow {
        dst: Local,
        src: Place,
    },
    /// Makes `array`, a dynamic array, the only holder of its elements. Each one on the path of a write is unshared
    /// first, from the outside in.
    Unshare {
        array: Place,
    },
    /// Whether `array`, a dynamic array, is the only holder of its elements.
    IsUnique {
        dst: Local,
        array: Place,
    },
    /// Stops unless `index` is within the array or string.
    CheckIndex {
        array: Place,
        index: Operand,
    },

    /// In the type `ty`, and checked as the language says.
    Unary {
        op: UnaryOp,
        ty: TypeId,
        dst: Local,
        src: Operand,
    },
    /// In the type `ty`, and checked as the language says.
    Binary {
        op: BinaryOp,
        ty: TypeId,
        dst: Local,
        lhs: Operand,
        rhs: Operand,
    },
    /// Of two values of any type `ty`.
    Compare {
        op: CompareOp,
        ty: TypeId,
        dst: Local,
        lhs: Operand,
        rhs: Operand,
    },
    Convert {
        how: Conversion,
        from: TypeId,
        to: TypeId,
        dst: Local,
        src: Operand,
    },
    /// The `i64` length of an array or string.
    Length {
        dst: Local,
        src: Place,
    },
    /// The number of the variant that an enum holds, as a `u32` or in its [`variant_type`].
    Variant {
        dst: Local,
        src: Place,
    },
    SizeOf {
        dst: Local,
        ty: TypeId,
    },

    /// A struct or variant, from all its fields in the order of their declaration.
    Build {
        dst: Local,
        variant: u32,
        fields: List,
    },
    /// A fixed or dynamic array, as the type of `dst` says.
    Array {
        dst: Local,
        elements: List,
    },
    /// A fixed array, each of whose elements is a copy of `value`, which it only reads.
    Repeat {
        dst: Local,
        value: Operand,
    },
    /// What `print` writes for each part, joined. Only the first may be `Moved`: a string to append to, in place if
    /// nothing else holds it.
    Concat {
        dst: Local,
        parts: List,
    },
    /// Any but [`Builtin::Length`]. It only reads its arguments.
    Builtin {
        op: Builtin,
        dst: Local,
        args: List,
    },
    /// Any but [`Raw::Stop`], with arguments as for a call. `dst` is `NONE` for no result.
    Raw {
        op: Raw,
        dst: Local,
        args: List,
    },
    /// An argument is `Moved` exactly if its parameter is owned. That for an `inout` parameter is a writable place whose
    /// path is checked and unshared, and which no other argument overlaps. `dst` is `NONE` for no result.
    /// `site` is the node that a `call-v1` record names: the statement, if the call is one.
    Call {
        dst: Local,
        func: FuncId,
        args: List,
        site: NodeId,
    },
    Print {
        value: Operand,
    },
    Flush,

    // Each block ends with exactly one of these.
    Jump(BlockId),
    /// On a comparison of two scalars of type `ty`. A `bool` is tested by `Ne` with `false`.
    Branch {
        op: CompareOp,
        ty: TypeId,
        lhs: Operand,
        rhs: Operand,
        then: BlockId,
        otherwise: BlockId,
    },
    /// On an integer or `bool`. The cases are disjoint, rise in the order of its type, and are not empty.
    Switch {
        value: Operand,
        cases: SwitchId,
        otherwise: BlockId,
    },
    /// `NONE`, a scalar, or [`crate::Function::result`].
    Return(Operand),
    Panic {
        message: Operand,
    },
    /// `message` may be `NONE`. So are `lhs` and `rhs`, unless they are the sides of a failed `==`.
    AssertFailed {
        message: Operand,
        lhs: Operand,
        rhs: Operand,
    },
    Stop(StopCode),
    Unreachable,
}
const _: () = assert!(size_of::<Inst>() <= 24);

impl Inst {
    #[inline]
    pub const fn is_terminator(&self) -> bool {
        matches!(
            self,
            Self::Jump(_)
                | Self::Branch { .. }
                | Self::Switch { .. }
                | Self::Return(_)
                | Self::Panic { .. }
                | Self::AssertFailed { .. }
                | Self::Stop(_)
                | Self::Unreachable
        )
    }

    /// The place that this instruction gives a value.
    pub fn dst(&self) -> Option<Place> {
        match *self {
            Self::Copy { dst, .. } | Self::Move { dst, .. } => Some(dst),
            Self::Borrow { dst, .. }
            | Self::Unary { dst, .. }
            | Self::Binary { dst, .. }
            | Self::Compare { dst, .. }
            | Self::Convert { dst, .. }
            | Self::IsUnique { dst, .. }
            | Self::Length { dst, .. }
            | Self::Variant { dst, .. }
            | Self::SizeOf { dst, .. }
            | Self::Build { dst, .. }
            | Self::Array { dst, .. }
            | Self::Repeat { dst, .. }
            | Self::Concat { dst, .. }
            | Self::Builtin { dst, .. }
            | Self::Raw { dst, .. }
            | Self::Call { dst, .. } => dst.get().map(Place::from),
            _ => None,
        }
    }
}

/// A type that holds the number of each variant of the enum `ty`. It is the tag's own for all but huge enums.
pub fn variant_type(pool: &InternPool, ty: TypeId) -> TypeId {
    let fits_a_byte = pool.definition(ty).is_some_and(|definition| definition.variants.len() <= 0x100);
    if fits_a_byte { TypeId::U8 } else { TypeId::U32 }
}
