//! Collects what gimli writes, with its relocations, for the linker.

use cerune_link::unwind::dwarf::Written;
use cerune_link::{DebugRelocation, DebugSection, DebugTarget};
use gimli::SectionId;
use gimli::write::{RelocationTarget, Sections};

const WRITTEN: [SectionId; 5] =
    [SectionId::DebugInfo, SectionId::DebugAbbrev, SectionId::DebugLine, SectionId::DebugFrame, SectionId::DebugRanges];

/// Puts the units end to end.
pub fn join(units: Vec<Sections<Written>>) -> Vec<DebugSection> {
    let mut joined = WRITTEN.map(|id| {
        let parts = || units.iter().filter_map(|unit| unit.get(id));
        DebugSection {
            name: id.name(),
            bytes: Vec::with_capacity(parts().map(|part| part.bytes.slice().len()).sum()),
            relocations: Vec::with_capacity(parts().map(|part| part.relocations.len()).sum()),
        }
    });
    for unit in units {
        let starts = joined.each_ref().map(|section| section.bytes.len() as u64);
        for ((id, start), section) in WRITTEN.into_iter().zip(starts).zip(&mut joined) {
            let part = unit.get(id).expect("gimli writes all of these");
            section.bytes.extend_from_slice(part.bytes.slice());
            section.relocations.extend(part.relocations.iter().map(|relocation| {
                let (target, shift) = match relocation.target {
                    RelocationTarget::Symbol(piece) => (DebugTarget::Piece(piece), 0),
                    RelocationTarget::Section(id) => {
                        let index = WRITTEN.iter().position(|&known| known == id).expect("we use no other section");
                        (DebugTarget::Section(index), starts[index])
                    }
                };
                DebugRelocation {
                    offset: start + relocation.offset as u64,
                    target,
                    addend: relocation.addend as u64 + shift,
                }
            }));
        }
    }
    joined.into()
}
