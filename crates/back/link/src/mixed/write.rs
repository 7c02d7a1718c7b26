//! Gives the sections their addresses, and writes the file.

use object::read::elf::Sym as _;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, elf};

use super::resolve::{Program, Symbol};
use super::sections::{PAGE, Part, Sections, Spot};
use super::x86_64;
use crate::Error;
use crate::elf::{BASE_ADDRESS, ENTRY, push_name};

/// Each run of parts that is mapped as one, on pages of its own. The third becomes read-only once it is relocated.
const RUNS: [(Part, Part); 4] = [
    (Part::Interpreter, Part::Frames),
    (Part::Text, Part::Stubs),
    (Part::ThreadData, Part::Addresses),
    (Part::Data, Part::Zeros),
];
const MOST_SEGMENTS: u64 = 10;

pub fn encoder() -> Encoder<LE> {
    Encoder::new(LE, true, x86_64::MACHINE)
}

/// Where the file's own header is mapped: before the first section, by the size of the headers.
pub fn file_start() -> Spot {
    let headers = encoder().file_header_size() + MOST_SEGMENTS * encoder().program_header_size();
    Part::Interpreter.start().plus(headers.wrapping_neg())
}

pub fn assign_addresses(program: &Program, sections: &mut Sections) -> Vec<ProgramHeader> {
    let base = if program.is_shared() { 0 } else { BASE_ADDRESS };
    let (headers_start, headers_size) = (encoder().file_header_size(), MOST_SEGMENTS * encoder().program_header_size());
    let mut end = headers_start + headers_size;
    for (index, section) in sections.all.iter_mut().enumerate() {
        let starts_a_run = RUNS[1..].iter().any(|&(first, _)| first as usize == index);
        section.file_offset = end.next_multiple_of(if starts_a_run { PAGE } else { section.alignment });
        section.address = if index < Part::ALL.len() { base + section.file_offset } else { 0 };
        end = section.file_offset + section.bytes.len() as u64;
    }

    let span = |p_type, p_flags, p_offset, p_filesz, p_memsz, p_align| ProgramHeader {
        p_type,
        p_flags,
        p_offset,
        p_vaddr: base + p_offset,
        p_paddr: base + p_offset,
        p_filesz,
        p_memsz,
        p_align,
    };
    let over = |kind, flags, start: u64, last: Part, alignment| {
        let before = sections[last].file_offset - start;
        span(kind, flags, start, before + sections[last].bytes.len() as u64, before + sections[last].size, alignment)
    };
    let only = |kind, flags, part: Part| over(kind, flags, sections[part].file_offset, part, sections[part].alignment);
    let [_, code, relocated, data] = RUNS.map(|(first, _)| sections[first].file_offset);
    let (read, write) = (elf::PF_R, elf::PF_R | elf::PF_W);
    let stack = if program.needs_executable_stack() { write | elf::PF_X } else { write };
    let segments = [
        span(elf::PT_PHDR, read, headers_start, headers_size, headers_size, 8),
        only(elf::PT_INTERP, read, Part::Interpreter),
        over(elf::PT_LOAD, read, 0, RUNS[0].1, PAGE),
        over(elf::PT_LOAD, read | elf::PF_X, code, RUNS[1].1, PAGE),
        over(elf::PT_LOAD, write, relocated, RUNS[3].1, PAGE),
        only(elf::PT_DYNAMIC, write, Part::Dynamic),
        only(elf::PT_TLS, read, Part::ThreadData),
        only(elf::PT_GNU_EH_FRAME, read, Part::FrameIndex),
        span(elf::PT_GNU_RELRO, read, relocated, data - relocated, data - relocated, 1),
        span(elf::PT_GNU_STACK, stack, 0, 0, 0, 16),
    ];
    segments.into_iter().filter(|segment| segment.p_memsz > 0 || segment.p_type == elf::PT_GNU_STACK).collect()
}

/// The number of a section's header.
fn header_index(section: usize) -> u32 {
    section as u32 + 1
}

/// With no name.
pub fn symbol_entry(symbol: &Symbol, sections: &Sections) -> Sym {
    let raw = symbol.source.raw;
    let st_value = match symbol.spot {
        Some(spot) if raw.st_type() == elf::STT_TLS => spot.offset,
        Some(spot) => sections.address(spot),
        None => symbol.absolute().unwrap_or(0),
    };
    // An indirect function of ours stands for its stub by now.
    let is_stub = raw.st_type() == elf::STT_GNU_IFUNC;
    Sym {
        section: symbol.spot.map(|spot| header_index(spot.section)),
        st_name: 0,
        st_info: elf::SymbolInfo::new(raw.st_bind(), if is_stub { elf::STT_FUNC } else { raw.st_type() }),
        st_other: raw.st_other.with_visibility(symbol.visibility),
        st_shndx: if symbol.absolute().is_some() { elf::SHN_ABS } else { elf::SHN_UNDEF },
        st_value,
        st_size: if is_stub { x86_64::STUB.len() as u64 } else { raw.st_size(LE) },
    }
}

pub fn file(
    program: &Program,
    sections: Sections,
    segments: &[ProgramHeader],
    version_groups: u32,
) -> Result<Vec<u8>, Error> {
    let mut file = Vec::new();
    let (mut headers, mut section_names) = (Vec::new(), vec![0]);
    for (index, section) in sections.all.iter().enumerate() {
        file.resize(section.file_offset as usize, 0);
        file.extend_from_slice(&section.bytes);
        let kind = Part::ALL.get(index).filter(|_| section.size > 0).map(|&part| header_of(part, version_groups));
        headers.push(SectionHeader {
            sh_name: push_name(&mut section_names, &section.name),
            sh_addr: section.address,
            sh_offset: section.file_offset,
            sh_size: section.size,
            sh_addralign: section.alignment,
            ..kind.unwrap_or(SectionHeader { sh_type: elf::SHT_PROGBITS, ..Default::default() })
        });
    }

    let named =
        program.symbols.rows.iter().filter(|symbol| {
            symbol.is_here() && !symbol.source.name.is_empty() && !symbol.source.name.starts_with(b".L")
        });
    let (locals, globals): (Vec<&Symbol>, Vec<_>) = named.partition(|symbol| symbol.source.raw.is_local());
    let (mut symbols, mut names) = (Vec::new(), vec![0]);
    encoder().null_symbol(&mut symbols);
    for symbol in locals.iter().chain(&globals) {
        let st_name = push_name(&mut names, &super::text(symbol.source.name));
        encoder().symbol(&mut symbols, &Sym { st_name, ..symbol_entry(symbol, &sections) });
    }
    let kinds = [
        encoder().symtab_section_header(header_index(headers.len() + 1), locals.len() as u32 + 1),
        encoder().strtab_section_header(),
        encoder().strtab_section_header(),
    ];
    let table_names = [".symtab", ".strtab", ".shstrtab"].map(|name| push_name(&mut section_names, name));
    for ((kind, sh_name), bytes) in kinds.into_iter().zip(table_names).zip([symbols, names, section_names]) {
        file.resize(file.len().next_multiple_of(8), 0);
        headers.push(SectionHeader { sh_name, sh_offset: file.len() as u64, sh_size: bytes.len() as u64, ..kind });
        file.extend(bytes);
    }
    file.resize(file.len().next_multiple_of(8), 0);
    let layout = FileHeaderLayout {
        e_phoff: encoder().file_header_size(),
        segment_num: segments.len() as u32,
        e_shoff: file.len() as u64,
        section_num: header_index(headers.len()),
        shstrtab_index: header_index(headers.len() - 1),
    };
    [SectionHeader::default()].iter().chain(&headers).for_each(|header| encoder().section_header(&mut file, header));

    let entry = program.globals.get(ENTRY.as_bytes()).and_then(|&id| program.symbols[id].spot);
    let e_type = if program.is_shared() { elf::ET_DYN } else { elf::ET_EXEC };
    let has_unique = globals.iter().any(|symbol| symbol.source.raw.st_bind() == elf::STB_GNU_UNIQUE);
    let header = FileHeader {
        e_type,
        e_machine: x86_64::MACHINE,
        os_abi: if has_unique { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
        e_entry: entry.map_or(0, |spot| sections.address(spot)),
        ..Default::default()
    };
    let mut start = &mut file[..];
    encoder().file_header(&mut start, &header, &layout)?;
    segments.iter().for_each(|segment| encoder().program_header(&mut start, segment));
    Ok(file)
}

fn header_of(part: Part, version_groups: u32) -> SectionHeader {
    let (symbols, names) = (header_index(Part::DynamicSymbols as usize), header_index(Part::DynamicNames as usize));
    let loaded = |sh_type, flags| SectionHeader { sh_type, sh_flags: elf::SHF_ALLOC | flags, ..Default::default() };
    match part {
        Part::Hash => encoder().hash_section_header(symbols),
        Part::DynamicSymbols => encoder().dynsym_section_header(names, 1),
        Part::DynamicNames => encoder().dynstr_section_header(),
        Part::Versions => encoder().gnu_versym_section_header(symbols),
        Part::VersionNeeds => encoder().gnu_verneed_section_header(names, version_groups as u16),
        Part::Relocations => {
            SectionHeader { sh_flags: elf::SHF_ALLOC, sh_link: symbols, ..encoder().relocation_section_header(true) }
        }
        Part::Dynamic => encoder().dynamic_section_header(names),
        Part::Interpreter | Part::Constants | Part::FrameIndex | Part::Frames => {
            loaded(elf::SHT_PROGBITS, elf::SHF_ALLOC)
        }
        Part::Text | Part::Stubs => loaded(elf::SHT_PROGBITS, elf::SHF_EXECINSTR),
        Part::ThreadData => loaded(elf::SHT_PROGBITS, elf::SHF_WRITE | elf::SHF_TLS),
        Part::EarlyInitializers => loaded(elf::SHT_PREINIT_ARRAY, elf::SHF_WRITE),
        Part::Initializers => loaded(elf::SHT_INIT_ARRAY, elf::SHF_WRITE),
        Part::Finalizers => loaded(elf::SHT_FINI_ARRAY, elf::SHF_WRITE),
        Part::Addresses | Part::Data => loaded(elf::SHT_PROGBITS, elf::SHF_WRITE),
        Part::Zeros => loaded(elf::SHT_NOBITS, elf::SHF_WRITE),
    }
}
