//! `.eh_frame_hdr`: the sorted table by which an unwinder finds the description of a function's frame.

use cerune_base::Map;
use object::LittleEndian as LE;
use object::read::elf::Rela;

use super::relocate::Width;
use super::resolve::Program;
use super::sections::{Part, Sections, Spot};
use super::{input, x86_64};

/// The version, and how the rest is encoded: a 32-bit distance to `.eh_frame`, a 32-bit count, and pairs of 32-bit
/// offsets from this header.
const HEADER: [u8; 4] = [1, 0x1b, 0x03, 0x3b];
/// A description starts with its length and the offset of its common entry. Its function's address and size follow.
const ADDRESS_FIELD: u64 = 8;

pub struct FrameIndex {
    /// Each function, and its description.
    rows: Vec<(Spot, Spot)>,
}

impl FrameIndex {
    pub fn reserve(program: &Program, sections: &mut Sections) -> Self {
        let mut rows = Vec::new();
        for (number, (object, ids)) in program.objects.iter().enumerate() {
            for (index, section) in object.sections.iter().enumerate() {
                let start = sections.spots[number][index];
                let Some(start) = start.filter(|start| start.section == Part::Frames as usize) else { continue };
                let relocations: Map<_, _> = section.relocations.iter().map(|row| (row.r_offset(LE), row)).collect();
                for (offset, end) in descriptions(section) {
                    let Some(relocation) = relocations.get(&(offset + ADDRESS_FIELD)) else { continue };
                    let function =
                        ids.get(relocation.r_sym(LE, false) as usize).and_then(|&id| program.symbols[id].spot);
                    if let Some(function) = function {
                        rows.push((function.plus(relocation.r_addend(LE) as u64), start.plus(offset)));
                        continue;
                    }
                    // Its function was discarded. With a size of zero it covers nothing, for a reader that scans.
                    let width =
                        x86_64::meaning(relocation.r_type(LE, false)).map_or(Width::Signed32, |(_, width)| width);
                    let size_field = offset + ADDRESS_FIELD + width.bytes();
                    if size_field + width.bytes() <= end {
                        sections.write(start.plus(size_field), &[0; 8][..width.bytes() as usize]);
                    }
                }
            }
        }
        sections.append(Part::FrameIndex, &HEADER);
        sections.reserve(Part::FrameIndex, 8 + 8 * rows.len() as u64, 4);
        Self { rows }
    }

    pub fn fill(mut self, sections: &mut Sections) {
        let (header, frames) = (sections[Part::FrameIndex].address, sections[Part::Frames].address);
        self.rows.sort_by_key(|&(function, _)| sections.address(function));
        let mut words = vec![(frames - header) as u32 - HEADER.len() as u32, self.rows.len() as u32];
        for (function, description) in self.rows {
            words.extend([function, description].map(|spot| sections.address(spot).wrapping_sub(header) as u32));
        }
        sections.write(Part::FrameIndex.start().plus(HEADER.len() as u64), &crate::words(words));
    }
}

/// The start and end of each description of a function.
fn descriptions(section: &input::Section) -> Vec<(u64, u64)> {
    let word = |offset: usize| Some(u32::from_le_bytes(*section.bytes.get(offset..)?.first_chunk()?));
    let (mut found, mut offset) = (Vec::new(), 0);
    while let (Some(length), Some(common_entry)) = (word(offset), word(offset + 4)) {
        let end = offset + 4 + length as usize;
        if length > 0 && common_entry != 0 && end <= section.bytes.len() {
            found.push((offset as u64, end as u64));
        }
        offset = end;
    }
    found
}
