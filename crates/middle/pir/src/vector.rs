//! Vectors: the body of a loop, for several of its iterations side by side.
//!
//! A [`Kernel`] is called as an [`Extern`](crate::Extern) that the back end supplies. It takes the most iterations that it
//! may run, room for its totals, and then its addresses and numbers. It runs whole vectors of iterations, from the first
//! on, and returns how many iterations that was. It may end after any vector, or run none, so the back end alone chooses
//! how long a vector is.
//!
//! In each vector, all loads come first. If a lane then refuses, the kernel ends and that vector has no effect.
//! Otherwise the stores and totals follow, in their order. No step can stop the program.

use std::hash::{DefaultHasher, Hash, Hasher};

use cerune_base::{Symbol, Table, id, named_enum};

use crate::{Region, Ty};

/// No vector is longer.
pub const MOST_BYTES: u32 = 32;
/// A back end may read so many bytes from each address of a stream that has gaps. Where it stores, it may write back
/// what lies between the fields.
pub const ROW_BYTES: u32 = 16;
/// The number of the first argument that is the kernel's own.
pub const FIRST_ARGUMENT: u8 = 2;
/// How the name of each kernel starts.
pub const NAME_PREFIX: &str = "cerune_vector_";

id! {
    /// The vector that a step gives.
    pub Lanes
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// The bytes of each lane. Its floats are of that size too.
    pub width: u8,
    /// About how many instructions one iteration of the loop takes without vectors.
    pub scalar_cost: u32,
    pub steps: Table<Lanes, Step>,
    /// Each is left in a word of the second argument, of which only the bytes of its lanes count.
    pub totals: Vec<Total>,
}

/// Where each iteration finds a scalar: at the address in `argument`, plus `offset`, plus `stride` for each one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stream {
    pub argument: u8,
    pub offset: i32,
    pub stride: u32,
    /// If it has gaps, this fills a lane of four or eight bytes.
    pub ty: Ty,
    pub region: Region,
}

impl Stream {
    pub fn has_gaps(&self) -> bool {
        self.stride != self.ty.size()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// The low bits of an argument, in each lane.
    Argument(u8),
    Constant(i64),
    /// How many iterations came before that of the lane.
    Iteration,
    /// A narrower integer is extended by the sign of its type, and an `F32` in eight bytes becomes an `F64`.
    Load(Stream),
    Unary(LaneUnary, Lanes),
    Binary(LaneBinary, Lanes, Lanes),
    Shift(LaneShift, Lanes, u8),
    /// The first is a *mask*: each lane has all bits set, or none.
    Select(Lanes, Lanes, Lanes),
    /// Refuses if the top bit of any lane is set.
    Refuse(Lanes),
    Store(Stream, Lanes),
    /// Takes the lanes into a row of [`Kernel::totals`].
    Gather(u8, Lanes),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Total {
    /// By an operation whose order does not matter, starting from its identity.
    Fold(LaneBinary),
    /// The sum of the lanes, taken as unsigned, in 64 bits.
    WideSum,
    /// The signed sum. Each lane has its own, and refuses if that would leave its equal share of ±2^`bits`. So no sum
    /// of the first few iterations passes that either.
    BoundedSum { bits: u8 },
}

named_enum! {
    pub enum LaneUnary {
        Sqrt = "sqrt",
        /// From a signed lane of four bytes.
        ToFloat = "to_float",
        /// Truncates. It gives any bits unless the result lies within ±2^31.
        ToInteger = "to_integer",
        /// Rounds an `F64` to the nearest `F32`, and stays an `F64`.
        ToSingle = "to_single",
    }
}

named_enum! {
    /// Integers wrap, and comparisons give a mask.
    pub enum LaneBinary {
        Add = "add",
        Sub = "sub",
        /// Not for lanes of one byte.
        Mul = "mul",
        /// The whole product of the low halves of lanes of eight bytes.
        MulHalves = "mul_halves",
        MulHalvesUnsigned = "mul_halves_unsigned",
        And = "and",
        /// The second, without the bits of the first.
        AndNot = "and_not",
        Or = "or",
        Xor = "xor",
        Equal = "equal",
        /// Signed.
        Greater = "greater",
        Min = "min",
        Max = "max",
        MinUnsigned = "min_unsigned",
        MaxUnsigned = "max_unsigned",
        FloatAdd = "float_add",
        FloatSub = "float_sub",
        FloatMul = "float_mul",
        FloatDiv = "float_div",
        FloatEqual = "float_equal",
        FloatLess = "float_less",
        FloatLessOrEqual = "float_less_or_equal",
        /// The first if it is less, and otherwise the second.
        FloatMin = "float_min",
        /// The first if it is greater, and otherwise the second.
        FloatMax = "float_max",
    }
}

named_enum! {
    pub enum LaneShift {
        Left = "shift_left",
        Right = "shift_right",
        RightSigned = "shift_right_signed",
    }
}

/// The low `width` bytes of `bits`, as a signed number.
pub fn signed(width: u8, bits: i64) -> i64 {
    let spare = 64 - 8 * u32::from(width);
    bits << spare >> spare
}

pub fn unsigned(width: u8, bits: i64) -> u64 {
    bits as u64 & u64::MAX >> (64 - 8 * u32::from(width))
}

/// A lane with only its top bit set.
pub fn top_bit(width: u8) -> i64 {
    -1 << (8 * width - 1)
}

fn float(width: u8, bits: i64) -> f64 {
    if width == 4 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// An operation on `F32`s may be done on `F64`s and then rounded, since those have more than twice the digits.
pub fn float_bits(width: u8, value: f64) -> i64 {
    if width == 4 { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
}

impl LaneUnary {
    pub fn apply(self, width: u8, lane: i64) -> i64 {
        match self {
            Self::Sqrt => float_bits(width, float(width, lane).sqrt()),
            Self::ToFloat => float_bits(width, signed(width, lane) as f64),
            Self::ToInteger => (float(width, lane) as i32).into(),
            Self::ToSingle => float_bits(8, (float(8, lane) as f32).into()),
        }
    }
}

impl LaneBinary {
    pub fn apply(self, width: u8, lhs: i64, rhs: i64) -> i64 {
        let [left, right] = [lhs, rhs].map(|bits| signed(width, bits));
        let [first, second] = [lhs, rhs].map(|bits| float(width, bits));
        let mask = |holds: bool| -i64::from(holds);
        match self {
            Self::Add => left.wrapping_add(right),
            Self::Sub => left.wrapping_sub(right),
            Self::Mul => left.wrapping_mul(right),
            Self::MulHalves => signed(4, lhs) * signed(4, rhs),
            Self::MulHalvesUnsigned => (unsigned(4, lhs) * unsigned(4, rhs)) as i64,
            Self::And => left & right,
            Self::AndNot => !left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::Equal => mask(left == right),
            Self::Greater => mask(left > right),
            Self::Min => left.min(right),
            Self::Max => left.max(right),
            Self::MinUnsigned => unsigned(width, lhs).min(unsigned(width, rhs)) as i64,
            Self::MaxUnsigned => unsigned(width, lhs).max(unsigned(width, rhs)) as i64,
            Self::FloatAdd => float_bits(width, first + second),
            Self::FloatSub => float_bits(width, first - second),
            Self::FloatMul => float_bits(width, first * second),
            Self::FloatDiv => float_bits(width, first / second),
            Self::FloatEqual => mask(first == second),
            Self::FloatLess => mask(first < second),
            Self::FloatLessOrEqual => mask(first <= second),
            Self::FloatMin if first < second => lhs,
            Self::FloatMax if first > second => lhs,
            Self::FloatMin | Self::FloatMax => rhs,
        }
    }

    /// What leaves the other operand as it is, for an operation that can make a [`Total::Fold`].
    pub fn identity(self, width: u8) -> Option<i64> {
        match self {
            Self::Add | Self::Or | Self::Xor | Self::MaxUnsigned => Some(0),
            Self::And | Self::MinUnsigned => Some(-1),
            Self::Min => Some(!top_bit(width)),
            Self::Max => Some(top_bit(width)),
            _ => None,
        }
    }
}

impl LaneShift {
    pub fn apply(self, width: u8, lane: i64, count: u8) -> i64 {
        match self {
            Self::Left => lane << count,
            Self::Right => (unsigned(width, lane) >> count) as i64,
            Self::RightSigned => signed(width, lane) >> count,
        }
    }
}

impl Step {
    pub fn each_operand_mut(&mut self, mut visit: impl FnMut(&mut Lanes)) {
        match self {
            Self::Argument(_) | Self::Constant(_) | Self::Iteration | Self::Load(_) => {}
            Self::Unary(_, only) | Self::Shift(_, only, _) | Self::Refuse(only) => visit(only),
            Self::Store(_, only) | Self::Gather(_, only) => visit(only),
            Self::Binary(_, lhs, rhs) => [lhs, rhs].into_iter().for_each(visit),
            Self::Select(mask, then, otherwise) => [mask, then, otherwise].into_iter().for_each(visit),
        }
    }

    /// Whether it is there for what it does, and gives no vector.
    pub fn is_effect(&self) -> bool {
        matches!(self, Self::Refuse(_) | Self::Store(..) | Self::Gather(..))
    }
}

impl Kernel {
    /// Equal kernels share a name, and so their code.
    pub fn name(&self) -> Symbol {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut Portable(&mut hasher));
        Symbol::intern(&format!("{NAME_PREFIX}{:016x}", hasher.finish()))
    }

    pub(crate) fn verify(&self, params: &[Ty]) -> Result<(), &'static str> {
        let require = |holds: bool, fault| if holds { Ok(()) } else { Err(fault) };
        require([1, 2, 4, 8].contains(&self.width), "a lane has 1, 2, 4 or 8 bytes")?;
        require(params.starts_with(&[Ty::I64, Ty::Ptr]), "a kernel takes a count, and room for its totals")?;
        let can_fold = |total: &Total| !matches!(total, Total::Fold(op) if op.identity(self.width).is_none());
        require(self.totals.iter().all(can_fold), "a total depends on the order")?;
        for (id, &(mut step)) in self.steps.iter() {
            let mut is_in_order = true;
            step.each_operand_mut(|&mut operand| is_in_order &= operand < id && !self.steps[operand].is_effect());
            require(is_in_order, "a step uses a vector that has not been made")?;
            let is_valid = match step {
                Step::Argument(argument) => usize::from(argument) < params.len(),
                Step::Load(stream) | Step::Store(stream, _) => {
                    let (size, width) = (stream.ty.size(), u32::from(self.width));
                    let fits = if stream.has_gaps() { size == width && size >= 4 } else { size <= width };
                    fits && params.get(usize::from(stream.argument)) == Some(&Ty::Ptr) && stream.ty != Ty::Ptr
                }
                Step::Shift(_, _, count) => count < 8 * self.width,
                Step::Binary(LaneBinary::Mul, ..) => self.width > 1,
                Step::Binary(LaneBinary::MulHalves | LaneBinary::MulHalvesUnsigned, ..) => self.width == 8,
                Step::Unary(LaneUnary::ToFloat, _) => self.width == 4,
                Step::Gather(total, _) => usize::from(total) < self.totals.len(),
                _ => true,
            };
            require(is_valid, "a step does not suit its lanes or its arguments")?;
        }
        Ok(())
    }
}

/// Hashes lengths and variants alike on hosts of any word size.
struct Portable<'a>(&'a mut DefaultHasher);

impl Hasher for Portable<'_> {
    fn write(&mut self, bytes: &[u8]) {
        self.0.write(bytes);
    }

    fn write_usize(&mut self, number: usize) {
        self.0.write_u64(number as u64);
    }

    fn write_isize(&mut self, number: isize) {
        self.0.write_i64(number as i64);
    }

    fn finish(&self) -> u64 {
        self.0.finish()
    }
}
