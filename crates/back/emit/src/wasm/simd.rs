//! The instructions of WebAssembly's 128-bit SIMD that kernels use.

use cerune_pir::vector::{LaneBinary, LaneShift};

/// The byte before each opcode.
pub(super) const PREFIX: u8 = 0xFD;

#[derive(Clone, Copy)]
pub(super) struct Simd {
    /// What its name starts with, such as `i32x4`.
    pub shape: &'static str,
    pub name: &'static str,
    pub opcode: u8,
    pub immediate: Immediate,
}

#[derive(Clone, Copy)]
pub(super) enum Immediate {
    None,
    /// An access of so many bytes.
    Memory {
        bytes: u8,
        offset: u32,
    },
    /// The same, of the first lane.
    FirstLane {
        bytes: u8,
        offset: u32,
    },
    Constant([u8; 16]),
    /// For each byte, which of the 32 of two vectors it is.
    Shuffle([u8; 16]),
}

const fn plain(shape: &'static str, name: &'static str, opcode: u8) -> Simd {
    Simd { shape, name, opcode, immediate: Immediate::None }
}

/// One of a family, whose opcodes are given for lanes of 1, 2, 4 and 8 bytes. 0 stands for none.
fn integer(name: &'static str, width: u8, opcodes: [u8; 4]) -> Option<Simd> {
    let index = width.ilog2() as usize;
    (opcodes[index] != 0).then(|| plain(["i8x16", "i16x8", "i32x4", "i64x2"][index], name, opcodes[index]))
}

fn float(name: &'static str, width: u8, [single, double]: [u8; 2]) -> Simd {
    if width == 4 { plain("f32x4", name, single) } else { plain("f64x2", name, double) }
}

pub(super) const SELECT: Simd = plain("v128", "bitselect", 82);
pub(super) const DEMOTE: Simd = plain("f32x4", "demote_f64x2_zero", 94);
pub(super) const PROMOTE: Simd = plain("f64x2", "promote_low_f32x4", 95);
pub(super) const EXTEND_LOW: Simd = plain("i64x2", "extend_low_i32x4_s", 199);
pub(super) const TRUNCATE_SINGLES: Simd = plain("i32x4", "trunc_sat_f32x4_s", 248);
pub(super) const TO_SINGLES: Simd = plain("f32x4", "convert_i32x4_s", 250);
pub(super) const TRUNCATE_DOUBLES: Simd = plain("i32x4", "trunc_sat_f64x2_s_zero", 252);

pub(super) fn splat(width: u8) -> Simd {
    integer("splat", width, [15, 16, 17, 18]).expect("every width has it")
}

pub(super) fn top_bits(width: u8) -> Simd {
    integer("bitmask", width, [100, 132, 164, 196]).expect("every width has it")
}

pub(super) fn sqrt(width: u8) -> Simd {
    float("sqrt", width, [227, 239])
}

/// `AndNot`, `FloatMin` and `FloatMax` take their operands the other way round. The products of halves take those
/// from the two low lanes of four bytes.
pub(super) fn binary(op: LaneBinary, width: u8) -> Option<Simd> {
    Some(match op {
        LaneBinary::Add => integer("add", width, [110, 142, 174, 206])?,
        LaneBinary::Sub => integer("sub", width, [113, 145, 177, 209])?,
        LaneBinary::Mul => integer("mul", width, [0, 149, 181, 213])?,
        LaneBinary::MulHalves => plain("i64x2", "extmul_low_i32x4_s", 220),
        LaneBinary::MulHalvesUnsigned => plain("i64x2", "extmul_low_i32x4_u", 222),
        LaneBinary::And => plain("v128", "and", 78),
        LaneBinary::AndNot => plain("v128", "andnot", 79),
        LaneBinary::Or => plain("v128", "or", 80),
        LaneBinary::Xor => plain("v128", "xor", 81),
        LaneBinary::Equal => integer("eq", width, [35, 45, 55, 214])?,
        LaneBinary::Greater => integer("gt_s", width, [39, 49, 59, 217])?,
        LaneBinary::Min => integer("min_s", width, [118, 150, 182, 0])?,
        LaneBinary::MinUnsigned => integer("min_u", width, [119, 151, 183, 0])?,
        LaneBinary::Max => integer("max_s", width, [120, 152, 184, 0])?,
        LaneBinary::MaxUnsigned => integer("max_u", width, [121, 153, 185, 0])?,
        LaneBinary::FloatAdd => float("add", width, [228, 240]),
        LaneBinary::FloatSub => float("sub", width, [229, 241]),
        LaneBinary::FloatMul => float("mul", width, [230, 242]),
        LaneBinary::FloatDiv => float("div", width, [231, 243]),
        LaneBinary::FloatEqual => float("eq", width, [65, 71]),
        LaneBinary::FloatLess => float("lt", width, [67, 73]),
        LaneBinary::FloatLessOrEqual => float("le", width, [69, 75]),
        LaneBinary::FloatMin => float("pmin", width, [234, 246]),
        LaneBinary::FloatMax => float("pmax", width, [235, 247]),
    })
}

pub(super) fn shift(op: LaneShift, width: u8) -> Simd {
    let shift = match op {
        LaneShift::Left => integer("shl", width, [107, 139, 171, 203]),
        LaneShift::RightSigned => integer("shr_s", width, [108, 140, 172, 204]),
        LaneShift::Right => integer("shr_u", width, [109, 141, 173, 205]),
    };
    shift.expect("every width has it")
}

/// Fills the low `bytes`.
pub(super) fn load(bytes: u8, offset: u32) -> Simd {
    let (name, opcode) = match bytes {
        2 => ("load16_splat", 8),
        4 => ("load32_zero", 92),
        8 => ("load64_zero", 93),
        _ => ("load", 0),
    };
    Simd { immediate: Immediate::Memory { bytes, offset }, ..plain("v128", name, opcode) }
}

/// Stores the low `bytes`.
pub(super) fn store(bytes: u8, offset: u32) -> Simd {
    let (name, opcode) = match bytes {
        2 => ("store16_lane", 89),
        4 => ("store32_lane", 90),
        8 => ("store64_lane", 91),
        _ => return Simd { immediate: Immediate::Memory { bytes, offset }, ..plain("v128", "store", 11) },
    };
    Simd { immediate: Immediate::FirstLane { bytes, offset }, ..plain("v128", name, opcode) }
}

pub(super) fn constant(words: impl IntoIterator<Item = i64>) -> Simd {
    let mut bytes = [0; 16];
    bytes.chunks_mut(8).zip(words).for_each(|(half, word)| half.copy_from_slice(&word.to_le_bytes()));
    Simd { immediate: Immediate::Constant(bytes), ..plain("v128", "const", 12) }
}

/// Fills each lane of `width` bytes from the lane of two vectors that `source` gives for its number.
pub(super) fn shuffle(width: u8, source: impl Fn(u8) -> u8) -> Simd {
    let bytes = std::array::from_fn(|byte| (source(byte as u8 / width) * width + byte as u8 % width) % 32);
    Simd { immediate: Immediate::Shuffle(bytes), ..plain("i8x16", "shuffle", 13) }
}
