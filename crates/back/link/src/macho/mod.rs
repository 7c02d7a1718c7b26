//! Mach-O executables for macOS. They may be loaded at any address, import only from libSystem, and are signed ad hoc.
//!
//! An import is bound by its name alone, so no SDK is read. `tests/darwin` holds the files to what the kernel and dyld
//! demand.

mod segments;
mod signature;
mod tables;

use std::sync::LazyLock;

use cerune_base::Symbol;
use object::write::macho::{BuildVersionCommand, DylibCommand, Encoder, MachHeader, SectionHeader};
use object::{LittleEndian, macho};

use crate::imports::Imports;
use crate::window::Window;
use crate::{DebugSection, Error, Layout, Machine, Module, Place, Section};
use segments::{BASE_ADDRESS, ROOM_FOR_HEADERS, Segments, TEXT_SEGMENT};
use tables::Tables;

/// macOS 11, the first for Arm.
pub(crate) const OLDEST_SYSTEM: macho::Version = macho::Version(11 << 16);
const LOADER: &[u8; 20] = b"/usr/lib/dyld\0\0\0\0\0\0\0";
const SYSTEM_LIBRARY: &str = "/usr/lib/libSystem.B.dylib";
const UUID_BYTES: usize = 16;

static ENCODER: LazyLock<Encoder<LittleEndian>> = LazyLock::new(|| Encoder::new(LittleEndian, true));

/// Links `module` into a program in which dyld calls the routine `main`, as it would that of C.
pub fn executable(module: &Module<'_>, main: Symbol) -> Result<Vec<u8>, Error> {
    let layout = Layout::new(module)?;
    let main = layout.routine_offset(main).ok_or(Error::Undefined(main))?;
    let imports = Imports::of(&layout);
    let mut segments = Segments::new(&layout, imports.names.len());
    let text_address = segments.section(Section::Text).addr;

    let mut file = vec![0; segments.tables_offset() as usize];
    fill_sections(&mut file, &layout, &imports, &segments);
    let tables = tables::append(&mut file, &layout, &imports, text_address);
    file.resize(file.len().next_multiple_of(16), 0);
    let signed = file.len() as u64;
    let size = signed + signature::size(signed);
    u32::try_from(size).map_err(|_| Error::TooLarge)?;
    segments.end_at(size);

    let mut headers = Headers { segments, tables, main: text_address + main, signed, uuid: [0; UUID_BYTES] };
    headers.write(&mut file, module.machine);
    let hashes = signature::page_hashes(&file);
    headers.uuid = uuid(signature::hash(hashes.as_flattened()));
    headers.write(&mut file, module.machine);
    signature::append(
        &mut file,
        hashes,
        ROOM_FOR_HEADERS as usize,
        headers.segments.all[TEXT_SEGMENT].command.filesize,
    );
    Ok(file)
}

fn fill_sections(file: &mut [u8], layout: &Layout<'_>, imports: &Imports, segments: &Segments) {
    let range = |section: &SectionHeader| section.offset as usize..section.offset as usize + section.size as usize;
    let (stub, stubs, text) = (layout.module.machine.stub, segments.stubs(), segments.section(Section::Text));
    layout.write_text(&mut file[range(text)], text.addr, |place| match place {
        Place::Within(section, offset) => Some(segments.section(section).addr + offset),
        Place::Outside(name) => Some(stubs.addr + (imports.positions[&name] * stub.bytes.len()) as u64),
        Place::Number(_) => None,
    });
    stub.write_all(&mut file[range(stubs)], stubs.addr, segments.slots().addr);
    layout.fill_constants(Window::whole(&mut file[range(segments.section(Section::Constants))]));

    let data = &mut file[range(segments.section(Section::Data))];
    layout.fill_data(Window::whole(data));
    for (field, section, offset) in layout.pointers() {
        data[field as usize..][..8].copy_from_slice(&(segments.section(section).addr + offset).to_le_bytes());
    }
    for (section, header) in layout.module.debug.iter().zip(segments.debug()) {
        section.write(layout, text.addr, &mut file[range(header)]);
    }
}

/// Debuggers and caches know a file by it, so it follows from the contents. It is marked as version 3, a hash.
fn uuid(hash: signature::Hash) -> [u8; UUID_BYTES] {
    let mut uuid: [u8; UUID_BYTES] = std::array::from_fn(|index| hash[index]);
    uuid[6] = uuid[6] & 0x0f | 0x30;
    uuid[8] = uuid[8] & 0x3f | 0x80;
    uuid
}

struct Headers {
    segments: Segments,
    tables: Tables,
    /// Its address.
    main: u64,
    /// How many bytes come before the signature.
    signed: u64,
    uuid: [u8; UUID_BYTES],
}

impl Headers {
    fn write(&self, file: &mut [u8], machine: Machine) {
        let commands = self.commands();
        let header = MachHeader {
            cputype: machine.macho_processor.0,
            cpusubtype: machine.macho_processor.1,
            filetype: macho::MH_EXECUTE,
            ncmds: commands.len() as u32,
            sizeofcmds: commands.iter().map(Vec::len).sum::<usize>() as u32,
            flags: macho::MH_NOUNDEFS | macho::MH_DYLDLINK | macho::MH_TWOLEVEL | macho::MH_PIE,
        };
        let mut bytes = Vec::new();
        ENCODER.mach_header(&mut bytes, &header);
        bytes.extend(commands.concat());
        file[..ROOM_FOR_HEADERS as usize][..bytes.len()].copy_from_slice(&bytes);
    }

    fn commands(&self) -> Vec<Vec<u8>> {
        let mut commands = Vec::new();
        let mut add = |write: &dyn Fn(&mut Vec<u8>)| write(commands.push_mut(Vec::new()));
        for segment in &self.segments.all {
            add(&|out| {
                ENCODER.segment_command(out, &segment.command);
                segment.sections.iter().for_each(|section| ENCODER.section_header(out, section));
            });
        }
        add(&|out| ENCODER.dyld_info_command(out, macho::LC_DYLD_INFO_ONLY, &self.tables.fixups));
        add(&|out| ENCODER.symtab_command(out, &self.tables.symbols));
        add(&|out| ENCODER.dysymtab_command(out, &self.tables.groups));
        // The name's offset in the command, and the name.
        add(&|out| ENCODER.load_command(out, macho::LC_LOAD_DYLINKER, &[&12_u32.to_le_bytes()[..], LOADER].concat()));
        add(&|out| ENCODER.load_command(out, macho::LC_UUID, &self.uuid));
        let version = BuildVersionCommand {
            platform: macho::PLATFORM_MACOS,
            minos: OLDEST_SYSTEM,
            sdk: OLDEST_SYSTEM,
            ntools: 0,
        };
        add(&|out| ENCODER.build_version_command(out, &version));
        // Its offset in the file, and 0 for a stack of the usual size.
        let main = [self.main - BASE_ADDRESS, 0].map(u64::to_le_bytes);
        add(&|out| ENCODER.load_command(out, macho::LC_MAIN, main.as_flattened()));
        let library = DylibCommand {
            cmd: macho::LC_LOAD_DYLIB,
            name: SYSTEM_LIBRARY.as_bytes(),
            timestamp: 0,
            current_version: macho::Version(1 << 16),
            compatibility_version: macho::Version(1 << 16),
        };
        add(&|out| ENCODER.dylib_command(out, &library));
        let size = signature::size(self.signed) as u32;
        add(&|out| ENCODER.linkedit_data_command(out, macho::LC_CODE_SIGNATURE, self.signed as u32, size));
        commands
    }
}

fn padded(name: &str) -> [u8; 16] {
    std::array::from_fn(|index| name.as_bytes().get(index).copied().unwrap_or(0))
}

pub(crate) fn debug_section_name(section: &DebugSection) -> String {
    section.name.replacen('.', "__", 1)
}
