//! Object files, ELF or COFF, for another linker to finish. They are position-independent.

use cerune_base::Map;
pub use object::BinaryFormat as Format;
use object::write::{Object, Relocation, StandardSection, Symbol, SymbolId, SymbolSection};
use object::{Endianness, RelocationEncoding, RelocationFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf};

use crate::unwind::dwarf;
use crate::unwind::windows::Unwind;
use crate::window::Window;
use crate::{DebugTarget, Error, Layout, Module, Place, Referent, RelocationKind, Section, origin_symbol};

pub fn object(module: &Module<'_>, format: Format) -> Result<Vec<u8>, Error> {
    let layout = Layout::new(module)?;
    let mut file = Object::new(format, module.machine.architecture, Endianness::Little);
    let sections = Section::ALL.map(|section| add_section(&mut file, &layout, section));
    let section_symbols = sections.map(|section| file.section_symbol(section));
    let text = sections[Section::Text as usize];
    if format == Format::Elf {
        // Without this, a linker takes the stack to be executable.
        file.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
    }

    if format == Format::Elf && module.machine.architecture == object::Architecture::Aarch64 {
        // Tells a disassembler that instructions start here.
        file.add_symbol(symbol("$x".into(), SymbolKind::Label, SymbolSection::Section(text)));
    }

    let mut imports = Map::default();
    let symbols =
        (0..module.piece_count()).map(|piece| add_symbols(&mut file, &layout, piece, SymbolSection::Section(text)));
    let routines = module.routines.iter().zip(symbols.collect::<Vec<_>>().split_off(module.functions.len()));
    let weak: Vec<_> = routines
        .filter(|(routine, _)| routine.is_weak)
        .map(|(routine, id)| (Referent::Named(routine.name), id))
        .collect();
    for piece in 0..module.piece_count() {
        for relocation in &module.code(piece).relocations {
            let (symbol, offset) = match layout.place(piece, relocation.target) {
                _ if let Some(&(_, symbol)) = weak.iter().find(|weak| weak.0 == relocation.target) => (symbol, 0),
                Place::Within(Section::Text, _) if relocation.kind.is_distance() => continue,
                Place::Number(_) => continue,
                Place::Within(section, offset) => (section_symbols[section as usize], offset),
                Place::Outside(name) => (*imports.entry(name).or_insert_with(|| import(&mut file, name.as_str())), 0),
            };
            let field = layout.text_offset(piece) + u64::from(relocation.offset);
            let (mut kind, mut blank) = (relocation.kind, module.code(piece).blank(relocation));
            if file.symbol(symbol).is_local() {
                (kind, blank) = kind.direct(blank);
            }
            // What was filled in for code at address 0 must go, since some formats would add it to the target.
            file.section_mut(text).data_mut()[field as usize..][..4].copy_from_slice(&blank.to_le_bytes());
            let (addend, flags) = (offset as i64 + i64::from(relocation.addend), code_flags(kind, format));
            file.add_relocation(text, Relocation { offset: field, symbol, addend, flags })?;
        }
    }
    for (field, section, offset) in layout.pointers() {
        let (symbol, flags) = (section_symbols[section as usize], flags(object::RelocationKind::Absolute, 64));
        let relocation = Relocation { offset: field, symbol, addend: offset as i64, flags };
        file.add_relocation(sections[Section::Data as usize], relocation)?;
    }
    add_debug_sections(&mut file, &layout, section_symbols[Section::Text as usize])?;
    if format == Format::Coff {
        add_windows_unwind_data(&mut file, &layout, section_symbols[Section::Text as usize])?;
    } else {
        add_eh_frame(&mut file, &layout, section_symbols[Section::Text as usize])?;
    }
    Ok(file.write()?)
}

fn add_debug_sections(file: &mut Object<'_>, layout: &Layout<'_>, text: SymbolId) -> Result<(), Error> {
    let sections = &layout.module.debug;
    let ids: Vec<_> =
        sections.iter().map(|section| file.add_section(Vec::new(), section.name.into(), SectionKind::Debug)).collect();
    let within = if file.format() == Format::Coff {
        object::RelocationKind::SectionOffset
    } else {
        object::RelocationKind::Absolute
    };
    for (section, &id) in sections.iter().zip(&ids) {
        file.set_section_data(id, section.bytes.clone(), 1);
        for relocation in &section.relocations {
            let (symbol, start, flags) = match relocation.target {
                DebugTarget::Piece(piece) => {
                    (text, layout.text_offset(piece), flags(object::RelocationKind::Absolute, 64))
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

fn add_eh_frame(file: &mut Object<'_>, layout: &Layout<'_>, text: SymbolId) -> Result<(), Error> {
    let (bytes, fields) = dwarf::eh_frame(layout.module);
    let section = file.add_section(Vec::new(), b".eh_frame".to_vec(), SectionKind::ReadOnlyData);
    file.set_section_data(section, bytes, 8);
    for (offset, piece) in fields {
        let (addend, flags) = (layout.text_offset(piece) as i64, flags(object::RelocationKind::Relative, 32));
        file.add_relocation(section, Relocation { offset, symbol: text, addend, flags })?;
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
    let r_type = match kind {
        RelocationKind::Call32 if format == Format::Elf => return flags(object::RelocationKind::PltRelative, 32),
        RelocationKind::Call32 | RelocationKind::Relative32 => return flags(object::RelocationKind::Relative, 32),
        // A linker treats it as it does that of a plain `b`.
        RelocationKind::Branch26 => elf::R_AARCH64_CALL26,
        RelocationKind::Page21 => elf::R_AARCH64_ADR_PREL_PG_HI21,
        RelocationKind::AddLow12 => elf::R_AARCH64_ADD_ABS_LO12_NC,
        RelocationKind::AccessLow12(0) => elf::R_AARCH64_LDST8_ABS_LO12_NC,
        RelocationKind::AccessLow12(1) => elf::R_AARCH64_LDST16_ABS_LO12_NC,
        RelocationKind::AccessLow12(2) => elf::R_AARCH64_LDST32_ABS_LO12_NC,
        RelocationKind::AccessLow12(3) => elf::R_AARCH64_LDST64_ABS_LO12_NC,
        RelocationKind::AccessLow12(_) => elf::R_AARCH64_LDST128_ABS_LO12_NC,
        RelocationKind::GotPage21 => elf::R_AARCH64_ADR_GOT_PAGE,
        RelocationKind::GotLow12 => elf::R_AARCH64_LD64_GOT_LO12_NC,
        RelocationKind::Number32 | RelocationKind::MoveLow16 | RelocationKind::MoveHigh16 => {
            unreachable!("a number is known before the link")
        }
    };
    RelocationFlags::Elf { r_type }
}

pub(crate) fn flags(kind: object::RelocationKind, size: u8) -> RelocationFlags {
    RelocationFlags::Generic { kind, encoding: RelocationEncoding::Generic, size }
}

fn add_section(file: &mut Object<'_>, layout: &Layout<'_>, section: Section) -> object::write::SectionId {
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
fn add_symbols(file: &mut Object<'_>, layout: &Layout<'_>, piece: usize, section: SymbolSection) -> SymbolId {
    let (module, start) = (layout.module, layout.text_offset(piece));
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
    for (index, &(offset, origin)) in code.origins.iter().enumerate().filter(|_| module.debug.is_empty()) {
        if let Ok(node) = origin {
            let name = origin_symbol(module.image.numbering.number(node), piece, index);
            file.add_symbol(Symbol { value: start + u64::from(offset), ..symbol(name, SymbolKind::Label, section) });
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
