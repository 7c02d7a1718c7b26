//! Static ELF executables.
//!
//! The file is the headers, constants, code and data, and then the symbols and section headers, which are not loaded.
//! No part is padded to a page: each segment is mapped one page further on instead, which keeps small programs small.

use cerune_base::Symbol;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian, elf};
use rayon::prelude::*;

use crate::window::{WINDOW_BYTES, Window};
use crate::{Error, Layout, Module, Place, Section};

/// Where the operating system starts an executable.
pub const ENTRY: &str = "_start";
pub(crate) const BASE_ADDRESS: u64 = 0x40_0000;
const SEGMENT_COUNT: u32 = 4;
/// The loaded sections, in the order of the file.
const LOADED: [Section; 4] = [Section::Constants, Section::Text, Section::Data, Section::Zeros];
const SECTION_NAMES: [&str; 7] = [".rodata", ".text", ".data", ".bss", ".symtab", ".strtab", ".shstrtab"];
const TEXT_INDEX: u32 = 2;
const STRTAB_INDEX: u32 = 6;
/// Enough for the section headers and their names.
const ROOM_FOR_HEADERS: usize = 2048;
/// What a symbol's name has beside the function's own: a prefix, a number and a NUL.
const SYMBOL_EXTRA_BYTES: usize = 20;
/// Of a row of the symbol table and its name.
const USUAL_SYMBOL_BYTES: usize = 96;

/// Takes the bytes that belong at an offset of a file, from any thread and in any order.
pub type WriteAt<'a> = &'a (dyn Fn(u64, &[u8]) + Sync);

/// Links `module` into a program that starts at the routine `entry`.
pub fn executable(module: &Module<'_>, entry: Symbol) -> Result<Vec<u8>, Error> {
    let layout = Layout::new(module)?;
    let file = Executable::new(&layout, entry)?;
    let loaded_sections = || {
        let room = module.piece_count() * USUAL_SYMBOL_BYTES + file.debug_size() + ROOM_FOR_HEADERS;
        let mut bytes = vec![0; file.tables_offset as usize + room];
        bytes.truncate(file.tables_offset as usize);
        let windows = bytes.par_chunks_mut(WINDOW_BYTES).enumerate();
        let filled = windows.map(|(number, bytes)| file.fill(Window { start: (number * WINDOW_BYTES) as u64, bytes }));
        filled.reduce(|| Ok(()), Result::and).map(|()| bytes)
    };
    // The file is made on this thread, whose allocator has the pages of a watcher's last round.
    let (loaded, tables) = rayon::join(loaded_sections, || file.unloaded_tables());
    let mut bytes = loaded?;
    tables.parts.iter().for_each(|part| bytes.extend_from_slice(part));
    file.write_headers(&mut bytes, tables.section_headers)?;
    Ok(bytes)
}

/// As [`executable`], but the file is handed to `write_at` in parts and never held whole. Gives its size.
pub fn stream_executable(module: &Module<'_>, entry: Symbol, write_at: WriteAt<'_>) -> Result<u64, Error> {
    let layout = Layout::new(module)?;
    let file = Executable::new(&layout, entry)?;
    let write_window = |bytes: &mut Vec<u8>, number: usize| {
        let start = number * WINDOW_BYTES;
        bytes.clear();
        bytes.resize(WINDOW_BYTES.min(file.tables_offset as usize - start), 0);
        file.fill(Window { start: start as u64, bytes })?;
        write_at(start as u64, bytes);
        Ok(())
    };
    let loaded_sections = || {
        let windows = (0..(file.tables_offset as usize).div_ceil(WINDOW_BYTES)).into_par_iter();
        windows.map_init(Vec::new, write_window).reduce(|| Ok(()), Result::and)
    };
    let (loaded, tables): (Result<(), Error>, _) = rayon::join(loaded_sections, || file.unloaded_tables());
    loaded?;
    let mut size = file.tables_offset;
    for part in &tables.parts {
        write_at(size, part);
        size += part.len() as u64;
    }
    let mut headers = vec![0; file.offset(LOADED[0]) as usize];
    file.write_headers(&mut headers, tables.section_headers)?;
    write_at(0, &headers);
    Ok(size)
}

/// The end of the file, which is not loaded.
struct Tables {
    /// One after another.
    parts: [Vec<u8>; 3],
    /// Their offset in the file.
    section_headers: u64,
}

struct Executable<'a> {
    layout: &'a Layout<'a>,
    encoder: Encoder<LittleEndian>,
    /// In the file, by [`Section`].
    offsets: [u64; 4],
    tables_offset: u64,
    /// Within [`Section::Text`].
    entry: u64,
    /// Those of [`Layout::pointers`].
    pointers: Vec<(u64, Section, u64)>,
}

impl<'a> Executable<'a> {
    fn new(layout: &'a Layout<'a>, entry: Symbol) -> Result<Self, Error> {
        let encoder = Encoder::new(LittleEndian, true, layout.module.machine.elf_machine);
        let entry = layout.routine_offset(entry).ok_or(Error::Undefined(entry))?;
        let mut end = encoder.file_header_size() + u64::from(SEGMENT_COUNT) * encoder.program_header_size();
        let mut offsets = [0; 4];
        for section in LOADED {
            offsets[section as usize] = end.next_multiple_of(layout.alignment(section).max(64));
            end = offsets[section as usize] + layout.size(section);
        }
        let tables_offset = offsets[Section::Zeros as usize];
        Ok(Self { layout, encoder, offsets, tables_offset, entry, pointers: layout.pointers().collect() })
    }

    fn offset(&self, section: Section) -> u64 {
        self.offsets[section as usize]
    }

    fn address(&self, section: Section) -> u64 {
        let segment = match section {
            Section::Constants => 0,
            Section::Text => 1,
            Section::Data | Section::Zeros => 2,
        };
        BASE_ADDRESS + segment * self.layout.module.machine.page_size + self.offset(section)
    }

    fn contents<'b>(&self, file: &'b mut Window<'_>, section: Section) -> Window<'b> {
        file.within(self.offset(section), self.layout.size(section))
    }

    /// Fills a part of the file, which is zeros so far, but for its headers and tables.
    fn fill(&self, mut window: Window<'_>) -> Result<(), Error> {
        let layout = self.layout;
        layout.fill_constants(self.contents(&mut window, Section::Constants));
        layout.fill_data(self.contents(&mut window, Section::Data));
        let mut data = self.contents(&mut window, Section::Data);
        for &(field, section, offset) in &self.pointers[data.overlapping(&self.pointers, |pointer| pointer.0)] {
            data.put(field, &(self.address(section) + offset).to_le_bytes());
        }
        let address = |place| match place {
            Place::Within(section, offset) => Some(self.address(section) + offset),
            _ => None,
        };
        match layout.fill_text(self.contents(&mut window, Section::Text), self.address(Section::Text), &address) {
            Some(Place::Outside(name)) => Err(Error::Undefined(name)),
            _ => Ok(()),
        }
    }

    fn debug_size(&self) -> usize {
        self.layout.module.debug.iter().map(|section| section.bytes.len()).sum()
    }

    fn write_headers(&self, mut out: &mut [u8], e_shoff: u64) -> Result<(), Error> {
        let e_entry = self.address(Section::Text) + self.entry;
        let machine = self.layout.module.machine;
        let header = FileHeader { e_type: elf::ET_EXEC, e_machine: machine.elf_machine, e_entry, ..Default::default() };
        let tables = FileHeaderLayout {
            e_phoff: self.encoder.file_header_size(),
            segment_num: SEGMENT_COUNT,
            e_shoff,
            section_num: (SECTION_NAMES.len() + self.layout.module.debug.len()) as u32 + 1,
            shstrtab_index: SECTION_NAMES.len() as u32,
        };
        self.encoder.file_header(&mut out, &header, &tables)?;

        let end = |section| self.offset(section) + self.layout.size(section);
        let load = |p_flags, p_offset, in_file: Section, in_memory: Section| {
            let p_vaddr = self.address(in_file) - self.offset(in_file) + p_offset;
            let (p_filesz, p_memsz) = (end(in_file) - p_offset, end(in_memory) - p_offset);
            let (p_type, p_align) = (elf::PT_LOAD, machine.page_size);
            ProgramHeader { p_type, p_flags, p_offset, p_vaddr, p_paddr: p_vaddr, p_filesz, p_memsz, p_align }
        };
        let writable = elf::PF_R | elf::PF_W;
        let segments = [
            load(elf::PF_R, 0, Section::Constants, Section::Constants),
            load(elf::PF_R | elf::PF_X, self.offset(Section::Text), Section::Text, Section::Text),
            load(writable, self.offset(Section::Data), Section::Data, Section::Zeros),
            ProgramHeader {
                p_type: elf::PT_GNU_STACK,
                p_flags: writable,
                p_offset: 0,
                p_vaddr: 0,
                p_paddr: 0,
                p_filesz: 0,
                p_memsz: 0,
                p_align: 16,
            },
        ];
        segments.iter().for_each(|segment| self.encoder.program_header(&mut out, segment));
        Ok(())
    }

    fn unloaded_tables(&self) -> Tables {
        let mut headers = LOADED.map(|section| self.loaded_header(section)).to_vec();
        let (symbols, symbol_names, local_count) = self.symbols();
        let mut end = self.tables_offset;
        let mut add_header = |header: SectionHeader, size: usize| {
            headers.push(SectionHeader { sh_offset: end, sh_size: size as u64, ..header });
            end += size as u64;
        };
        add_header(self.encoder.symtab_section_header(STRTAB_INDEX, local_count), symbols.len());
        add_header(self.encoder.strtab_section_header(), symbol_names.len());

        let mut rest = Vec::with_capacity(self.debug_size() + ROOM_FOR_HEADERS);
        rest.push(0);
        let names = SECTION_NAMES.into_iter().chain(self.layout.module.debug.iter().map(|section| section.name));
        let name_offsets: Vec<_> = names.map(|name| push_name(&mut rest, name)).collect();
        add_header(self.encoder.strtab_section_header(), rest.len());
        for section in &self.layout.module.debug {
            let header = SectionHeader { sh_type: elf::SHT_PROGBITS, sh_addralign: 1, ..Default::default() };
            add_header(header, section.bytes.len());
            let start = rest.len();
            rest.resize(start + section.bytes.len(), 0);
            section.write(self.layout, self.address(Section::Text), &mut rest[start..]);
        }

        let section_headers = end.next_multiple_of(8);
        rest.resize(rest.len() + (section_headers - end) as usize, 0);
        self.encoder.section_header(&mut rest, &SectionHeader::default());
        for (header, sh_name) in headers.into_iter().zip(name_offsets) {
            self.encoder.section_header(&mut rest, &SectionHeader { sh_name, ..header });
        }
        Tables { parts: [symbols, symbol_names, rest], section_headers }
    }

    fn loaded_header(&self, section: Section) -> SectionHeader {
        SectionHeader {
            sh_type: if section == Section::Zeros { elf::SHT_NOBITS } else { elf::SHT_PROGBITS },
            sh_flags: match section {
                Section::Constants => elf::SHF_ALLOC,
                Section::Text => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
                Section::Data | Section::Zeros => elf::SHF_ALLOC | elf::SHF_WRITE,
            },
            sh_addr: self.address(section),
            sh_offset: self.offset(section),
            sh_size: self.layout.size(section),
            sh_addralign: self.layout.alignment(section),
            ..Default::default()
        }
    }

    /// The symbol table, its names, and the number of local symbols, which come first.
    fn symbols(&self) -> (Vec<u8>, Vec<u8>, u32) {
        let module = self.layout.module;
        let (globals, locals): (Vec<_>, Vec<_>) = (0..module.piece_count()).partition(|&piece| module.is_global(piece));
        let name_bytes = module.image.functions.iter().map(|function| function.name.len()).sum::<usize>()
            + module.piece_count() * SYMBOL_EXTRA_BYTES;
        let (mut table, mut names) = (
            Vec::with_capacity((module.piece_count() + 1) * self.encoder.sym_size() as usize),
            String::with_capacity(name_bytes),
        );
        names.push('\0');
        self.encoder.null_symbol(&mut table);
        for (pieces, binding) in [(&locals, elf::STB_LOCAL), (&globals, elf::STB_GLOBAL)] {
            for &piece in pieces {
                let symbol = Sym {
                    section: Some(TEXT_INDEX),
                    st_name: names.len() as u32,
                    st_info: elf::SymbolInfo::new(binding, elf::STT_FUNC),
                    st_other: Default::default(),
                    st_shndx: Default::default(),
                    st_value: self.address(Section::Text) + self.layout.text_offset(piece),
                    st_size: module.code(piece).bytes.len() as u64,
                };
                self.encoder.symbol(&mut table, &symbol);
                module.write_symbol(piece, &mut names);
                names.push('\0');
            }
        }
        (table, names.into_bytes(), locals.len() as u32 + 1)
    }
}

pub(crate) fn push_name(table: &mut Vec<u8>, name: &str) -> u32 {
    let offset = table.len() as u32;
    table.extend_from_slice(name.as_bytes());
    table.push(0);
    offset
}
