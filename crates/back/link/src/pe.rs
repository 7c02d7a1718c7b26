//! Windows executables and DLLs. They may be loaded at any address, and import only from `kernel32.dll`.

use cerune_base::Symbol;
use object::pe;
use object::write::pe::{NtHeaders, SectionRange, Writer};

use crate::imports::Imports;
use crate::unwind::windows::Unwind;
use crate::window::Window;
use crate::{Error, Layout, Module, Place, Section, words};

const EXECUTABLE_BASE: u64 = 0x1_4000_0000;
const LIBRARY_BASE: u64 = 0x1_8000_0000;
const FILE_ALIGNMENT: u32 = 512;
const SYSTEM_LIBRARY: &str = "KERNEL32.dll";
const IMPORT_DESCRIPTOR_BYTES: u32 = 20;
const EXPORT_DIRECTORY_BYTES: u32 = 40;
const UNWIND_ROW_BYTES: u32 = 12;

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    /// Starts at this routine.
    Executable(Symbol),
    /// Exports the global routines, under this file name.
    Library(&'a str),
}

pub fn image(module: &Module<'_>, kind: Kind<'_>) -> Result<Vec<u8>, Error> {
    let layout = Layout::new(module)?;
    let (imports, unwind) = (Imports::of(&layout), Unwind::of(module));
    let size = |section| layout.size(section) as u32;
    let stub_bytes = module.machine.stub.bytes.len();
    let stubs_offset = size(Section::Text).next_multiple_of(8);
    let zeros_offset = size(Section::Data).next_multiple_of(8);
    let descriptions_offset = size(Section::Constants).next_multiple_of(4);
    let exports = |text, at| match kind {
        Kind::Library(name) => Some(export_table(&layout, name, text, at)),
        Kind::Executable(_) => None,
    };
    let has_pointers = layout.pointers().next().is_some();

    let mut file = Vec::new();
    let mut writer = Writer::new(true, module.machine.page_size as u32, FILE_ALIGNMENT, &mut file);
    writer.reserve_dos_header_and_stub();
    writer.reserve_nt_headers(pe::IMAGE_NUMBEROF_DIRECTORY_ENTRIES);
    writer.reserve_section_headers(5 + u16::from(has_pointers) + u16::from(matches!(kind, Kind::Library(_))));
    // No section may be empty, so those that could be get eight bytes more.
    let text = writer.reserve_text_section(stubs_offset + (stub_bytes * imports.names.len()) as u32);
    let constants = writer.reserve_rdata_section(descriptions_offset + unwind.descriptions.len() as u32 + 8);
    let data = writer.reserve_data_section(zeros_offset + size(Section::Zeros) + 8, zeros_offset + 8);
    let rows = writer.reserve_pdata_section(UNWIND_ROW_BYTES * unwind.functions.len() as u32);
    let import_section = writer.reserve_idata_section(imports.table(0).len() as u32);
    let export_section = exports(0, 0).map(|table| writer.reserve_edata_section(table.len() as u32));
    let address = |section, offset: u64| match section {
        Section::Text => text.virtual_address + offset as u32,
        Section::Constants => constants.virtual_address + offset as u32,
        Section::Data => data.virtual_address + offset as u32,
        Section::Zeros => data.virtual_address + zeros_offset + offset as u32,
    };
    if has_pointers {
        layout
            .pointers()
            .for_each(|(field, ..)| writer.add_reloc(address(Section::Data, field), pe::IMAGE_REL_BASED_DIR64));
        writer.reserve_reloc_section();
    }

    let headers = match kind {
        Kind::Executable(entry) => {
            headers(address(Section::Text, layout.routine_offset(entry).ok_or(Error::Undefined(entry))?))
        }
        Kind::Library(_) => NtHeaders {
            image_base: LIBRARY_BASE,
            characteristics: headers(0).characteristics | pe::IMAGE_FILE_DLL,
            ..headers(0)
        },
    };
    let base = headers.image_base;
    writer.write_dos_header_and_stub()?;
    writer.write_nt_headers(headers);
    writer.write_section_headers();
    let mut write = |range: SectionRange, fill: &dyn Fn(&mut Vec<u8>)| {
        let mut bytes = vec![0; range.virtual_size.min(range.file_size) as usize];
        fill(&mut bytes);
        writer.write_section(range.file_offset, &bytes);
    };

    let stub = |index: usize| text.virtual_address + stubs_offset + (stub_bytes * index) as u32;
    write(text, &|bytes| {
        let (code, stubs) = bytes.split_at_mut(stubs_offset as usize);
        layout.write_text(code, text.virtual_address.into(), |place| match place {
            Place::Within(section, offset) => Some(address(section, offset).into()),
            Place::Outside(name) => Some(stub(imports.positions[&name]).into()),
            Place::Number(_) => None,
        });
        module.machine.stub.write_all(stubs, stub(0).into(), imports.slot(import_section.virtual_address, 0).into());
    });
    write(constants, &|bytes| {
        layout.fill_constants(Window::whole(bytes));
        bytes[descriptions_offset as usize..][..unwind.descriptions.len()].copy_from_slice(&unwind.descriptions);
    });
    write(data, &|bytes| {
        layout.fill_data(Window::whole(bytes));
        for (field, section, offset) in layout.pointers() {
            bytes[field as usize..][..8].copy_from_slice(&(base + u64::from(address(section, offset))).to_le_bytes());
        }
    });
    write(rows, &|bytes| {
        *bytes = words(unwind.functions.iter().flat_map(|row| {
            let start = address(Section::Text, layout.text_offset(row.piece));
            [start + row.start, start + row.end, constants.virtual_address + descriptions_offset + row.description]
        }));
    });
    write(import_section, &|bytes| *bytes = imports.table(import_section.virtual_address));
    if let Some(range) = export_section {
        write(range, &|bytes| *bytes = exports(text.virtual_address, range.virtual_address).unwrap_or_default());
    }
    writer.write_reloc_section();
    Ok(file)
}

fn headers(address_of_entry_point: u32) -> NtHeaders {
    NtHeaders {
        machine: pe::IMAGE_FILE_MACHINE_AMD64,
        time_date_stamp: 0,
        characteristics: pe::IMAGE_FILE_EXECUTABLE_IMAGE | pe::IMAGE_FILE_LARGE_ADDRESS_AWARE,
        major_linker_version: 0,
        minor_linker_version: 0,
        address_of_entry_point,
        image_base: EXECUTABLE_BASE,
        major_operating_system_version: 6,
        minor_operating_system_version: 0,
        major_image_version: 0,
        minor_image_version: 0,
        major_subsystem_version: 6,
        minor_subsystem_version: 0,
        subsystem: pe::IMAGE_SUBSYSTEM_WINDOWS_CUI,
        dll_characteristics: pe::IMAGE_DLLCHARACTERISTICS_HIGH_ENTROPY_VA
            | pe::IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE
            | pe::IMAGE_DLLCHARACTERISTICS_NX_COMPAT
            | pe::IMAGE_DLLCHARACTERISTICS_TERMINAL_SERVER_AWARE,
        size_of_stack_reserve: 1 << 20,
        size_of_stack_commit: 1 << 12,
        size_of_heap_reserve: 1 << 20,
        size_of_heap_commit: 1 << 12,
    }
}

/// Adds `name` to `strings`, which lie at `at`, and gives its address. Each starts at an even one.
fn add_name(strings: &mut Vec<u8>, at: u32, prefix: &[u8], name: &str) -> u32 {
    let address = at + strings.len() as u32;
    strings.extend([prefix, name.as_bytes(), &[0]].concat());
    strings.resize(strings.len().next_multiple_of(2), 0);
    address
}

impl Imports {
    /// Where the loader puts an import's address, in the table at `at`.
    fn slot(&self, at: u32, index: usize) -> u32 {
        at + 2 * IMPORT_DESCRIPTOR_BYTES + 8 * index as u32
    }

    /// One descriptor and an empty one, the slots, a copy of those that the loader leaves alone, and the names.
    fn table(&self, at: u32) -> Vec<u8> {
        let count = self.names.len() + 1;
        let (slots, lookups, names) = (self.slot(at, 0), self.slot(at, count), self.slot(at, 2 * count));
        let mut strings = Vec::new();
        let library = add_name(&mut strings, names, &[], SYSTEM_LIBRARY);
        let entries = self.names.iter().flat_map(|name| [add_name(&mut strings, names, &[0, 0], name.as_str()), 0]);
        let entries = words(entries.chain([0, 0]));
        [words([lookups, 0, 0, library, slots, 0, 0, 0, 0, 0]), entries.clone(), entries, strings].concat()
    }
}

/// The directory, then for each export its address, its name's address and its ordinal, and then the names.
fn export_table(layout: &Layout<'_>, file_name: &str, text: u32, at: u32) -> Vec<u8> {
    let module = layout.module;
    let globals = (0..module.piece_count()).filter(|&piece| module.is_global(piece));
    let mut exports: Vec<_> =
        globals.map(|piece| (module.symbol(piece), text + layout.text_offset(piece) as u32)).collect();
    // The loader searches the names by halving.
    exports.sort();
    let count = exports.len() as u32;
    let [addresses, name_addresses, ordinals, names] =
        [0, 4, 8, 10].map(|bytes| at + EXPORT_DIRECTORY_BYTES + bytes * count);
    let mut strings = Vec::new();
    let own_name = add_name(&mut strings, names, &[], file_name);
    let mut table = words([0, 0, 0, own_name, 1, count, count, addresses, name_addresses, ordinals]);
    table.extend(words(exports.iter().map(|&(_, address)| address)));
    table.extend(words(exports.iter().map(|(name, _)| add_name(&mut strings, names, &[], name))));
    table.extend((0..count as u16).flat_map(u16::to_le_bytes));
    table.extend(strings);
    table
}
