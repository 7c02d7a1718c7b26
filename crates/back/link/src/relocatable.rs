//! Object files, ELF, COFF or Mach-O, for another linker to finish. They are position-independent.
//!
//! The code is one block, within which calls are already resolved.

use cerune_base::Map;
use gimli::{DW_EH_PE_absptr, DW_EH_PE_sdata4};
pub use object::BinaryFormat as Format;
use object::write::{
    MachOBuildVersion, Object, Relocation, SectionId, StandardSection, Symbol, SymbolId, SymbolSection,
};
use object::{
    Architecture, Endianness, RelocationEncoding, RelocationFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope,
    elf, macho,
};

use crate::macho::{OLDEST_SYSTEM, debug_section_name};
use crate::unwind::dwarf;
use crate::unwind::windows::Unwind;
use crate::window::Window;
use crate::{
    DebugTarget, Error, Layout, Module, OriginChange, Place, Referent, RelocationKind, Section, origin_symbol,
};

pub fn object(module: &Module<'_>, format: Format) -> Result<Vec<u8>, Error> {
    let layout = Layout::new(module)?;
    let mut file = Object::new(format, module.machine.architecture, Endianness::Little);
    let sections = Section::ALL.map(|section| add_section(&mut file, &layout, section));
    let text = sections[Section::Text as usize];
    let text_symbol = sections.map(|section| file.section_symbol(section))[Section::Text as usize];
    add_marks(&mut file, text);
    let pieces = (0..module.piece_count()).map(|piece| add_symbols(&mut file, &layout, piece, text));
    let pieces: Vec<_> = pieces.collect();

    let mut anchors = Anchors { sections, named: Map::default() };
    add_code_relocations(&mut file, &layout, &pieces, &mut anchors)?;
    for (field, section, offset) in layout.pointers() {
        let ((symbol, addend), flags) =
            (anchors.of(&mut file, section, offset), flags(object::RelocationKind::Absolute, 64));
        file.add_relocation(sections[Section::Data as usize], Relocation { offset: field, symbol, addend, flags })?;
    }
    if format == Format::Coff {
        add_windows_unwind_data(&mut file, &layout, text_symbol)?;
    } else {
        add_eh_frame(&mut file, &layout, text_symbol, &pieces)?;
    }
    add_debug_sections(&mut file, &layout, text_symbol)?;
    Ok(file.write()?)
}

/// What other tools would miss in a file of this format.
fn add_marks(file: &mut Object<'_>, text: SectionId) {
    if file.format() == Format::MachO {
        let mut version = MachOBuildVersion::default();
        (version.platform, version.minos) = (macho::PLATFORM_MACOS, OLDEST_SYSTEM);
        file.set_macho_build_version(version);
    } else if file.format() == Format::Elf {
        // Without this, a linker takes the stack to be executable.
        file.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
        if file.architecture() == Architecture::Aarch64 {
            // Tells a disassembler that instructions start here.
            file.add_symbol(symbol("$x".into(), SymbolKind::Label, SymbolSection::Section(text)));
        }
    }
}

/// The symbols by which relocations name places within the file.
struct Anchors {
    sections: [SectionId; 4],
    named: Map<(usize, u64), SymbolId>,
}

impl Anchors {
    /// With the place's distance from it. Mach-O has little room for that distance, so there each place gets a symbol.
    fn of(&mut self, file: &mut Object<'_>, section: Section, offset: u64) -> (SymbolId, i64) {
        let (index, id) = (section as usize, self.sections[section as usize]);
        if file.format() != Format::MachO {
            return (file.section_symbol(id), offset as i64);
        }
        // A linker leaves a name that starts with `l` out of its output.
        let named = || symbol(format!("l{index}_{offset}"), SymbolKind::Unknown, SymbolSection::Section(id));
        (*self.named.entry((index, offset)).or_insert_with(|| file.add_symbol(Symbol { value: offset, ..named() })), 0)
    }
}

fn add_code_relocations(
    file: &mut Object<'_>,
    layout: &Layout<'_>,
    pieces: &[SymbolId],
    anchors: &mut Anchors,
) -> Result<(), Error> {
    let (module, text, mut imports) = (layout.module, anchors.sections[Section::Text as usize], Map::default());
    let routines = module.routines.iter().zip(&pieces[module.functions.len()..]);
    let weak: Vec<_> = routines
        .filter(|(routine, _)| routine.is_weak)
        .map(|(routine, &id)| (Referent::Named(routine.name), id))
        .collect();
    for piece in 0..module.piece_count() {
        for relocation in &module.code(piece).relocations {
            let (symbol, offset) = match layout.place(piece, relocation.target) {
                _ if let Some(&(_, symbol)) = weak.iter().find(|weak| weak.0 == relocation.target) => (symbol, 0),
                Place::Within(Section::Text, _) if relocation.kind.is_distance() => continue,
                Place::Number(_) => continue,
                Place::Within(section, offset) => anchors.of(file, section, offset),
                Place::Outside(name) => (*imports.entry(name).or_insert_with(|| import(file, name.as_str())), 0),
            };
            let field = layout.text_offset(piece) + u64::from(relocation.offset);
            let (mut kind, mut blank) = (relocation.kind, module.code(piece).blank(relocation));
            if file.symbol(symbol).is_local() {
                (kind, blank) = kind.direct(blank);
            }
            // What was filled in for code at address 0 must go, since some formats would add it to the target.
            file.section_mut(text).data_mut()[field as usize..][..4].copy_from_slice(&blank.to_le_bytes());
            let (addend, flags) = (offset + i64::from(relocation.addend), code_flags(kind, file.format()));
            let is_apart = file.format() == Format::MachO && file.architecture() == Architecture::Aarch64;
            if is_apart && addend.unsigned_abs() >= 1 << 23 {
                return Err(Error::Format("Mach-O cannot name a place more than 8 MiB into a constant".into()));
            }
            file.add_relocation(text, Relocation { offset: field, symbol, addend, flags })?;
        }
    }
    Ok(())
}

fn add_debug_sections(file: &mut Object<'_>, layout: &Layout<'_>, text: SymbolId) -> Result<(), Error> {
    let (sections, format) = (&layout.module.debug, file.format());
    let ids = sections.iter().map(|section| match format {
        Format::MachO => file.add_section(b"__DWARF".into(), debug_section_name(section).into(), SectionKind::Debug),
        _ => file.add_section(Vec::new(), section.name.into(), SectionKind::Debug),
    });
    let ids: Vec<_> = ids.collect();
    let within =
        if format == Format::Coff { object::RelocationKind::SectionOffset } else { object::RelocationKind::Absolute };
    for (section, &id) in sections.iter().zip(&ids) {
        file.set_section_data(id, section.bytes.clone(), 1);
        for relocation in &section.relocations {
            let (symbol, start, flags) = match relocation.target {
                DebugTarget::Piece(piece) => {
                    (text, layout.text_offset(piece), flags(object::RelocationKind::Absolute, 64))
                }
                // A linker for Mach-O joins none of these sections: a debugger reads them in the object.
                DebugTarget::Section(_) if format == Format::MachO => {
                    let field = &mut file.section_mut(id).data_mut()[relocation.offset as usize..][..4];
                    field.copy_from_slice(&(relocation.addend as u32).to_le_bytes());
                    continue;
                }
                DebugTarget::Section(index) => (file.section_symbol(ids[index]), 0, flags(within, 32)),
            };
            file.add_relocation(
                id,
                Relocation { offset: relocation.offset, symbol, addend: (start + relocation.addend) as i64, flags },
            )?;
        }
    }
    Ok(())
}

fn add_eh_frame(file: &mut Object<'_>, layout: &Layout<'_>, text: SymbolId, pieces: &[SymbolId]) -> Result<(), Error> {
    const ALIGNMENT: u64 = 8;
    // Compilers for Mach-O write whole words, and `ld64.lld` misreads anything else.
    let (form, bits) = if file.format() == Format::MachO { (DW_EH_PE_absptr, 64) } else { (DW_EH_PE_sdata4, 32) };
    let (bytes, fields) = dwarf::eh_frame(layout.module, form);
    let section = match file.format() {
        Format::MachO => file.section_id(StandardSection::EhFrame),
        _ => file.add_section(Vec::new(), b".eh_frame".to_vec(), SectionKind::ReadOnlyData),
    };
    file.set_section_data(section, bytes, ALIGNMENT);
    // In Mach-O each section of an object has an address, and this one follows the code, the constants and the data.
    let earlier = [Section::Text, Section::Constants, Section::Data];
    let address: u64 = earlier.map(|section| layout.size(section).next_multiple_of(ALIGNMENT)).iter().sum();
    for (offset, piece) in fields {
        let (symbol, addend) = match (file.format(), file.architecture()) {
            // Its linkers take the distance between those addresses, and no relocation.
            (Format::MachO, Architecture::X86_64) => {
                let distance = layout.text_offset(piece).wrapping_sub(address + offset);
                file.section_mut(section).data_mut()[offset as usize..][..8].copy_from_slice(&distance.to_le_bytes());
                continue;
            }
            (Format::MachO, _) => (pieces[piece], 0),
            _ => (text, layout.text_offset(piece) as i64),
        };
        let flags = flags(object::RelocationKind::Relative, bits);
        file.add_relocation(section, Relocation { offset, symbol, addend, flags })?;
    }
    Ok(())
}

fn add_windows_unwind_data(file: &mut Object<'_>, layout: &Layout<'_>, text: SymbolId) -> Result<(), Error> {
    let Unwind { functions, descriptions } = Unwind::of(layout.module);
    let [rows, described] =
        [b".pdata", b".xdata"].map(|name| file.add_section(Vec::new(), name.to_vec(), SectionKind::ReadOnlyData));
    file.set_section_data(described, descriptions, 4);
    let described = file.section_symbol(described);
    for row in functions {
        let start = layout.text_offset(row.piece) as u32;
        for (symbol, addend) in [(text, start + row.start), (text, start + row.end), (described, row.description)] {
            let offset = file.append_section_data(rows, &[0; 4], 4);
            let flags = flags(object::RelocationKind::ImageOffset, 32);
            file.add_relocation(rows, Relocation { offset, symbol, addend: addend.into(), flags })?;
        }
    }
    Ok(())
}

fn code_flags(kind: RelocationKind, format: Format) -> RelocationFlags {
    use RelocationKind::*;
    let (in_elf, in_macho) = match kind {
        Call32 if format != Format::Coff => return flags(object::RelocationKind::PltRelative, 32),
        Call32 | Relative32 => return flags(object::RelocationKind::Relative, 32),
        // A linker treats a plain `b` no differently.
        Branch26 => (elf::R_AARCH64_CALL26, macho::ARM64_RELOC_BRANCH26),
        Page21 => (elf::R_AARCH64_ADR_PREL_PG_HI21, macho::ARM64_RELOC_PAGE21),
        AddLow12 => (elf::R_AARCH64_ADD_ABS_LO12_NC, macho::ARM64_RELOC_PAGEOFF12),
        AccessLow12(0) => (elf::R_AARCH64_LDST8_ABS_LO12_NC, macho::ARM64_RELOC_PAGEOFF12),
        AccessLow12(1) => (elf::R_AARCH64_LDST16_ABS_LO12_NC, macho::ARM64_RELOC_PAGEOFF12),
        AccessLow12(2) => (elf::R_AARCH64_LDST32_ABS_LO12_NC, macho::ARM64_RELOC_PAGEOFF12),
        AccessLow12(3) => (elf::R_AARCH64_LDST64_ABS_LO12_NC, macho::ARM64_RELOC_PAGEOFF12),
        AccessLow12(_) => (elf::R_AARCH64_LDST128_ABS_LO12_NC, macho::ARM64_RELOC_PAGEOFF12),
        GotPage21 => (elf::R_AARCH64_ADR_GOT_PAGE, macho::ARM64_RELOC_GOT_LOAD_PAGE21),
        GotLow12 => (elf::R_AARCH64_LD64_GOT_LO12_NC, macho::ARM64_RELOC_GOT_LOAD_PAGEOFF12),
        Number32 | MoveLow16 | MoveHigh16 => unreachable!("a number is known before the link"),
    };
    let r_pcrel = matches!(kind, Branch26 | Page21 | GotPage21);
    match format {
        Format::MachO => RelocationFlags::MachO { r_type: in_macho, r_pcrel, r_length: 2 },
        _ => RelocationFlags::Elf { r_type: in_elf },
    }
}

pub(crate) fn flags(kind: object::RelocationKind, size: u8) -> RelocationFlags {
    RelocationFlags::Generic { kind, encoding: RelocationEncoding::Generic, size }
}

fn add_section(file: &mut Object<'_>, layout: &Layout<'_>, section: Section) -> SectionId {
    let id = file.section_id(match section {
        Section::Text => StandardSection::Text,
        Section::Constants => StandardSection::ReadOnlyData,
        Section::Data => StandardSection::Data,
        Section::Zeros => StandardSection::UninitializedData,
    });
    if section == Section::Zeros {
        file.append_section_bss(id, layout.size(section), layout.alignment(section));
        return id;
    }
    let mut contents = vec![0; layout.size(section) as usize];
    match section {
        Section::Text => _ = layout.write_text(&mut contents, 0, |_| None),
        Section::Constants => layout.fill_constants(Window::whole(&mut contents)),
        _ => layout.fill_data(Window::whole(&mut contents)),
    }
    file.set_section_data(id, contents, layout.alignment(section));
    id
}

/// Names a piece, and each place in it at which the code of a node starts.
fn add_symbols(file: &mut Object<'_>, layout: &Layout<'_>, piece: usize, text: SectionId) -> SymbolId {
    let (module, start, section) = (layout.module, layout.text_offset(piece), SymbolSection::Section(text));
    let code = module.code(piece);
    let scope = if module.is_global(piece) { SymbolScope::Dynamic } else { SymbolScope::Compilation };
    let size = code.bytes.len() as u64;
    let weak = module.routine(piece).is_some_and(|routine| routine.is_weak);
    let id = file.add_symbol(Symbol {
        value: start,
        size,
        scope,
        weak,
        ..symbol(module.symbol(piece), SymbolKind::Text, section)
    });
    let label = if file.format() == Format::MachO { SymbolKind::Text } else { SymbolKind::Label };
    for (index, &OriginChange { offset, site, .. }) in
        code.origins.iter().enumerate().filter(|_| module.debug.is_empty())
    {
        if let Some(node) = site {
            let name = origin_symbol(module.image.numbering.number(node), piece, index);
            file.add_symbol(Symbol { value: start + u64::from(offset), ..symbol(name, label, section) });
        }
    }
    id
}

pub(crate) fn import(file: &mut Object<'_>, name: &str) -> SymbolId {
    let undefined = symbol(name.into(), SymbolKind::Text, SymbolSection::Undefined);
    file.add_symbol(Symbol { scope: SymbolScope::Dynamic, ..undefined })
}

pub(crate) fn symbol(name: String, kind: SymbolKind, section: SymbolSection) -> Symbol {
    let (name, scope) = (name.into_bytes(), SymbolScope::Compilation);
    Symbol { name, value: 0, size: 0, kind, scope, weak: false, section, flags: SymbolFlags::None }
}
