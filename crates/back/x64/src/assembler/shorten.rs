//! Shortens jumps and aligns loops, once all of a function is encoded.
//!
//! Until then every jump is long and every padding as long as it may be. So code only shrinks here, and a jump that
//! is found to be in short range stays in range.

use super::encode::{SHORT_JUMP, SHORT_JUMP_IF};
use super::{Assembler, Jump, Line};
use crate::lir::{Inst, Label, Op, Rm, Size, fits_i8};

/// Processors fetch and cache decoded instructions by lines of this size.
const LINE: u32 = 64;
/// The [`Jump::length`] of a padding, whose label is the end of its loop.
const PADDING: u8 = 47;
/// A longer loop hardly feels one more line.
const LONGEST_ALIGNED_LOOP: u32 = 4 * LINE;
const ROUNDS: usize = 3;

const NOPS: [&[u8]; 9] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
];

impl Assembler {
    /// Call it before the first instruction of a function.
    pub fn shorten_later(&mut self) {
        self.shortens_later = true;
    }

    /// Pads here, if the code from here to `end` then takes fewer lines.
    pub fn align_loop(&mut self, end: Label) {
        if self.keeps_lines {
            let inst = Inst::unary(Op::Padding, Size::Long, Rm::None);
            self.keep_line(Line { offset: self.offset(), inst, origin: self.origin });
        }
        self.buffer.reserve(PADDING.into());
        (0..PADDING).for_each(|_| self.buffer.put(0, 1));
        self.jumps.push(Jump { end: self.offset(), label: end, length: PADDING });
    }

    pub(super) fn shorten(&mut self) {
        let jumps = &self.jumps;
        let count_before = |offset: u32| jumps.partition_point(|jump| jump.end <= offset);
        let targets = Vec::from_iter(
            jumps.iter().map(|jump| (self.draft.labels[jump.label], count_before(self.draft.labels[jump.label]))),
        );
        let mut lengths = Vec::from_iter(jumps.iter().map(|jump| jump.length));
        // For each count of jumps, the bytes that they have lost.
        let mut lost = vec![0; jumps.len() + 1];
        for _ in 0..ROUNDS {
            for (row, (jump, &(target, before))) in jumps.iter().zip(&targets).enumerate() {
                let distance = i64::from(target - lost[before]) - i64::from(jump.end - lost[row + 1]);
                let own_gain = if before <= row { i64::from(lengths[row]) - 2 } else { 0 };
                if jump.length != PADDING && fits_i8(distance + own_gain) {
                    lengths[row] = 2;
                }
            }
            (0..jumps.len()).for_each(|row| lost[row + 1] = lost[row] + u32::from(jumps[row].length - lengths[row]));
        }

        let (old, mut copied) = (self.buffer.bytes(), 0);
        // As `lost`, with the paddings.
        let mut gains = vec![0];
        let mut bytes = Vec::with_capacity(old.len());
        for (row, (jump, &(target, before))) in jumps.iter().zip(&targets).enumerate() {
            let (start, end) = ((jump.end - u32::from(jump.length)) as usize, jump.end as usize);
            bytes.extend_from_slice(&old[copied..start]);
            copied = end;
            if jump.length == PADDING {
                let size = (target - lost[before]) - (jump.end - lost[row + 1]);
                lengths[row] = padding(bytes.len() as u32, size);
                self.draft.code.alignment_log =
                    if size <= LONGEST_ALIGNED_LOOP { LINE.ilog2() as u8 } else { self.draft.code.alignment_log };
                let nops =
                    (0..lengths[row]).step_by(NOPS.len()).map(|done| usize::from(lengths[row] - done).min(NOPS.len()));
                nops.for_each(|length| bytes.extend_from_slice(NOPS[length - 1]));
            } else if lengths[row] == jump.length {
                bytes.extend_from_slice(&old[start..end]);
            } else {
                bytes.extend([if jump.length == 5 { SHORT_JUMP } else { SHORT_JUMP_IF | old[start + 1] & 15 }, 0]);
            }
            gains.push((end - bytes.len()) as u32);
        }
        bytes.extend_from_slice(&old[copied..]);
        self.buffer.replace(&bytes);

        let moved = |offset: &mut u32| *offset -= gains[count_before(*offset)];
        let code = &mut self.draft.code;
        self.draft.labels.rows.iter_mut().for_each(moved);
        self.draft.listing.lines.iter_mut().for_each(|line| moved(&mut line.offset));
        code.relocations.iter_mut().for_each(|relocation| moved(&mut relocation.offset));
        code.calls.iter_mut().for_each(|call| moved(&mut call.resume));
        code.frame.returns.iter_mut().chain([&mut code.frame.setup, &mut code.frame.ready]).for_each(moved);
        for (row, jump) in self.jumps.iter_mut().enumerate() {
            (jump.end, jump.length) =
                (jump.end - gains[row + 1], if jump.length == PADDING { 0 } else { lengths[row] });
        }
        self.jumps.retain(|jump| jump.length > 0);
        self.draft.listing.lines.dedup_by(|next, line| {
            let is_empty = line.inst.op == Op::Padding && line.offset == next.offset;
            *line = if is_empty { *next } else { *line };
            is_empty
        });
    }
}

/// The bytes to put before a loop of `size` bytes that would start at `offset`.
fn padding(offset: u32, size: u32) -> u8 {
    let (within, to_next) = (offset % LINE, offset.next_multiple_of(LINE) - offset);
    let saves_line = (within + size).div_ceil(LINE) > size.div_ceil(LINE);
    if saves_line && size <= LONGEST_ALIGNED_LOOP && to_next <= PADDING.into() { to_next as u8 } else { 0 }
}
