//! Static ELF executables.
//!
//! The file is the headers, constants, code and data, and then the symbols and section headers, which are not loaded.
//! No part is padded to a page: each segment is mapped one page further on instead, which keeps small programs small.

use cerune_base::Symbol;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian, elf};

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
/// Of a row of the symbol table and its name.
const USUAL_SYMBOL_BYTES: usize = 96;

/// Links `module` into a program that starts at the routine `entry`.
pub fn executable(module: &Module<'_>, entry: Symbol) -> Result<Vec<u8>, Error> {
    let layout = Layout::new(module)?;
    let encoder = Encoder::new(LittleEndian, true, module.machine.elf_machine);
    let file = Executable::new(&layout, encoder);
    let entry = layout.routine_offset(entry).ok_or(Error::Undefined(entry))?;
    // The file is made on this thread, whose allocator has the pages of a watcher's last round.
    let (loaded, (tables, section_headers)) = rayon::join(|| file.loaded_sections(), || file.unloaded_tables());
    let mut bytes = loaded?;
    bytes.extend_from_slice(&tables);
    file.write_headers(&mut bytes, file.address(Section::Text) + entry, section_headers)?;
    Ok(bytes)
}

struct Executable<'a> {
    layout: &'a Layout<'a>,
    encoder: Encoder<LittleEndian>,
    /// In the file, by [`Section`].
    offsets: [u64; 4],
    tables_offset: u64,
}

impl<'a> Executable<'a> {
    fn new(layout: &'a Layout<'a>, encoder: Encoder<LittleEndian>) -> Self {
        let mut end = encoder.file_header_size() + u64::from(SEGMENT_COUNT) * encoder.program_header_size();
        let mut offsets = [0; 4];
        for section in LOADED {
            offsets[section as usize] = end.next_multiple_of(layout.alignment(section).max(64));
            end = offsets[section as usize] + layout.size(section);
        }
        Self { layout, encoder, offsets, tables_offset: offsets[Section::Zeros as usize] }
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

    fn contents<'b>(&self, file: &'b mut [u8], section: Section) -> &'b mut [u8] {
        &mut file[self.offset(section) as usize..][..self.layout.size(section) as usize]
    }

    /// The file up to its tables, but for its headers. It has room for those tables, unless names are very long.
    fn loaded_sections(&self) -> Result<Vec<u8>, Error> {
        let Self { layout, tables_offset, .. } = *self;
        let room = layout.module.piece_count() * USUAL_SYMBOL_BYTES + self.debug_size() + ROOM_FOR_HEADERS;
        let mut bytes = vec![0; tables_offset as usize + room];
        bytes.truncate(tables_offset as usize);
        layout.write_constants(self.contents(&mut bytes, Section::Constants));
        let data = self.contents(&mut bytes, Section::Data);
        layout.write_data(data);
        for (field, section, offset) in layout.pointers() {
            data[field as usize..][..8].copy_from_slice(&(self.address(section) + offset).to_le_bytes());
        }
        let address = |place| match place {
            Place::Within(section, offset) => Some(self.address(section) + offset),
            _ => None,
        };
        match layout.write_text(self.contents(&mut bytes, Section::Text), self.address(Section::Text), address) {
            Some(Place::Outside(name)) => Err(Error::Undefined(name)),
            _ => Ok(bytes),
        }
    }

    fn debug_size(&self) -> usize {
        self.layout.module.debug.iter().map(|section| section.bytes.len()).sum()
    }

    fn write_headers(&self, mut out: &mut [u8], e_entry: u64, e_shoff: u64) -> Result<(), Error> {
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

    /// The end of the file, and the offset in the file of the section headers within it.
    fn unloaded_tables(&self) -> (Vec<u8>, u64) {
        let mut headers = LOADED.map(|section| self.loaded_header(section)).to_vec();
        let (mut tables, symbol_names, local_count) = self.symbols();
        let symbols = self.encoder.symtab_section_header(STRTAB_INDEX, local_count);
        headers.push(SectionHeader { sh_offset: self.tables_offset, sh_size: tables.len() as u64, ..symbols });

        let mut section_names = vec![0];
        let names = SECTION_NAMES.into_iter().chain(self.layout.module.debug.iter().map(|section| section.name));
        let name_offsets: Vec<_> = names.map(|name| push_name(&mut section_names, name)).collect();
        tables.reserve_exact(symbol_names.len() + self.debug_size() + ROOM_FOR_HEADERS);
        for strings in [symbol_names, section_names] {
            let (sh_offset, sh_size) = (self.tables_offset + tables.len() as u64, strings.len() as u64);
            headers.push(SectionHeader { sh_offset, sh_size, ..self.encoder.strtab_section_header() });
            tables.extend(strings);
        }
        for section in &self.layout.module.debug {
            let (sh_offset, sh_size) = (self.tables_offset + tables.len() as u64, section.bytes.len() as u64);
            headers.push(SectionHeader {
                sh_type: elf::SHT_PROGBITS,
                sh_offset,
                sh_size,
                sh_addralign: 1,
                ..Default::default()
            });
            section.write(self.layout, self.address(Section::Text), &mut tables);
        }

        tables.resize(tables.len().next_multiple_of(8), 0);
        let headers_offset = self.tables_offset + tables.len() as u64;
        self.encoder.section_header(&mut tables, &SectionHeader::default());
        for (header, sh_name) in headers.into_iter().zip(name_offsets) {
            self.encoder.section_header(&mut tables, &SectionHeader { sh_name, ..header });
        }
        (tables, headers_offset)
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
        let (mut table, mut names) =
            (Vec::with_capacity((module.piece_count() + 1) * self.encoder.sym_size() as usize), String::from("\0"));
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
