//! The word of one instruction.

use cerune_link::{Relocation, RelocationKind};

use super::{Assembler, Reach};
use crate::lir::immediate::{fits_arithmetic, float_field, mask_fields};
use crate::lir::*;

/// Turns a sum into a difference, and back.
const SUBTRACTS: u32 = 1 << 30;
/// Turns `cbz` into `cbnz`, and `tbz` into `tbnz`.
const IF_SET: u32 = 1 << 24;

impl Assembler {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn encode(&mut self, inst: Inst) {
        match (inst.op, inst.target) {
            (Op::Label, Target::Label(label)) => {
                self.draft.labels[label] = self.offset();
                return;
            }
            (_, Target::Label(label)) => self.branches.push((self.words.len() as u32, label)),
            (op, Target::Symbol(target)) => {
                let (kind, addend) = match op {
                    Op::Jump | Op::Call => (RelocationKind::Branch26, 0),
                    Op::Page => (RelocationKind::Page21, inst.immediate),
                    Op::AddWithinPage => (RelocationKind::AddLow12, inst.immediate),
                    Op::LoadWithinPage => (RelocationKind::AccessLow12(3), inst.immediate),
                    Op::SiteLow => (RelocationKind::MoveLow16, inst.immediate),
                    _ => (RelocationKind::MoveHigh16, inst.immediate),
                };
                let offset = self.offset();
                self.draft.code.relocations.push(Relocation { offset, kind, target, addend: addend as i32 });
            }
            (_, Target::None) => {}
        }
        self.words.push(word(inst).to_le_bytes());
    }
}

/// With zeros for a distance, and for what the linker fills in.
#[cfg_attr(not(debug_assertions), inline(always))]
fn word(inst: Inst) -> u32 {
    let Form { bits, shape, sizing, .. } = *inst.op.form();
    let number = |reg: Reg| u32::from(reg.number());
    let (d, n, m, a) = (number(inst.d), number(inst.n) << 5, number(inst.m) << 16, number(inst.a) << 10);
    let (is_wide, amount) = (u32::from(inst.size == Size::Double), u32::from(inst.amount));
    let bits = bits
        | match sizing {
            Sizing::Fixed => 0,
            Sizing::Integer => is_wide << 31,
            Sizing::Float => is_wide << 22,
            Sizing::Both => is_wide << 31 | is_wide << 22,
            Sizing::Lanes => (inst.size as u32) << 22,
            Sizing::Element => inst.size.bytes() << 16,
        };
    match shape {
        Shape::Modified => bits | d | n | m | modifier_field(inst.modifier) | amount << 10,
        Shape::Immediate => {
            debug_assert!(fits_arithmetic(inst.immediate));
            let magnitude = inst.immediate.unsigned_abs() as u32;
            let field = if magnitude < 1 << 12 { magnitude << 10 } else { 1 << 22 | magnitude >> 2 };
            (bits | d | n | field) ^ if inst.immediate < 0 { SUBTRACTS } else { 0 }
        }
        Shape::Mask => bits | d | n | mask_fields(inst.immediate, inst.size).expect("the mask was found to fit") << 10,
        Shape::Wide => bits | d | (inst.immediate as u32) << 5 | (amount / 16) << 21,
        Shape::Field => bits | d | n | amount << 16 | (amount + inst.immediate as u32 - 1) << 10,
        Shape::Shift => {
            let top = inst.size.bits() - 1;
            let fields = match inst.op {
                Op::ShiftLeft => (amount.wrapping_neg() & top) << 16 | (top - amount) << 10,
                Op::Rotate => n << 11 | amount << 10,
                _ => amount << 16 | top << 10,
            };
            bits | d | n | fields
        }
        Shape::LaneShift if inst.op == Op::VectorShiftLeft => bits | d | n | (inst.size.bits() + amount) << 16,
        Shape::LaneShift => bits | d | n | (2 * inst.size.bits() - amount) << 16,
        Shape::Window => bits | d | n | m | amount << 11,
        Shape::One => bits | d,
        Shape::Two => bits | d | n,
        Shape::Twice => bits | d | n | n << 11,
        Shape::Three => bits | d | n | m,
        Shape::Four => bits | d | n | m | a,
        Shape::Choice => bits | d | n | m | (inst.condition as u32) << 12,
        Shape::Sources => bits | n | m,
        Shape::Source => bits | n,
        Shape::SmallFloat => bits | d | float_field(inst.immediate, inst.size).expect("it was found to fit") << 13,
        Shape::Memory => bits | d | n | access_fields(inst),
        Shape::Pair => bits | d | n | a | pair_fields(inst),
        Shape::Linked => bits | d | if inst.n == ZR { 0 } else { n },
        Shape::Relative => {
            let if_set = if matches!(inst.condition, Condition::NotEqual | Condition::Less) { IF_SET } else { 0 };
            let bit_fields = |bit: u32| (bit / 32) << 31 | (bit % 32) << 19 | n >> 5 | if_set;
            bits | match inst.op {
                Op::JumpIf => inst.condition as u32,
                Op::JumpIfZero => n >> 5 | if_set,
                Op::JumpIfNegative => bit_fields(63),
                Op::JumpIfBit => bit_fields(amount),
                _ => 0,
            }
        }
        Shape::Bare => bits,
        Shape::Pseudo => unreachable!("a pseudo-instruction is expanded before it is encoded"),
    }
}

#[inline(always)]
fn modifier_field(modifier: Modifier) -> u32 {
    match (modifier as u32).checked_sub(Modifier::UnsignedByte as u32) {
        Some(option) => 1 << 21 | option << 13,
        None => (modifier as u32) << 22,
    }
}

#[inline(always)]
fn access_fields(inst: Inst) -> u32 {
    debug_assert!(inst.reaches());
    let size = if inst.size == Size::Quad { 1 << 23 } else { (inst.size as u32) << 30 };
    if inst.m != ZR {
        debug_assert!(inst.amount == 0 || inst.amount == inst.size as u8);
        size | 0x0020_6800 | u32::from(inst.m.number()) << 16 | u32::from(inst.amount > 0) << 12
    } else if inst.has_scaled_offset() {
        size | 1 << 24 | (inst.immediate as u32 >> inst.size as u32) << 10
    } else {
        let mode = match inst.modifier {
            Modifier::StepAfter => 1,
            Modifier::StepBefore => 3,
            _ => 0,
        };
        size | (inst.immediate as u32 & 0x1ff) << 12 | mode << 10
    }
}

#[inline(always)]
fn pair_fields(inst: Inst) -> u32 {
    debug_assert!(inst.reaches());
    let steps = inst.size as u32 - Size::Word as u32;
    let size = if matches!(inst.op, Op::LoadPair | Op::StorePair) { steps << 31 } else { steps << 30 };
    let mode = match inst.modifier {
        Modifier::StepAfter => 1,
        Modifier::StepBefore => 3,
        _ => 2,
    };
    size | mode << 23 | ((inst.immediate >> inst.size as u32) as u32 & 0x7f) << 15
}

/// The branch `blank` over `distance` instructions, or else the reach that is to be tried next. No plain jump falls
/// short in a function that the linker takes.
#[inline]
pub fn with_distance(blank: u32, distance: i32) -> Result<u32, Reach> {
    let (width, next) = match blank >> 25 & 0x3f {
        0b00_1010 => return Ok(blank | distance as u32 & 0x3ff_ffff),
        0b01_1011 => (14, Reach::Usual),
        _ => (19, Reach::Far),
    };
    let fits = distance << (32 - width) >> (32 - width) == distance;
    if fits { Ok(blank | (distance as u32 & ((1 << width) - 1)) << 5) } else { Err(next) }
}
