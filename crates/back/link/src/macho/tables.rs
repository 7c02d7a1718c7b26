//! What dyld, debuggers and profilers read at the end of an executable: its fixups and its symbols.

use object::macho;
use object::write::macho::{DyldInfoCommand, DysymtabCommand, Nlist, SymtabCommand};

use super::ENCODER;
use super::segments::{DATA_SEGMENT, SLOT_SEGMENT};
use crate::Layout;
use crate::imports::Imports;

/// Among the libraries that the file loads, from 1.
const SYSTEM_LIBRARY_ORDINAL: u8 = 1;
/// Among all its sections, from 1.
const TEXT_SECTION: u8 = 1;

// dyld's instructions. Each takes a small operand in its low four bits.
const DONE: u8 = 0x00;
const REBASE_POINTERS: u8 = 0x11;
const REBASE_AT_SEGMENT_AND_OFFSET: u8 = 0x20;
const REBASE_SKIP: u8 = 0x30;
const REBASE_ONE: u8 = 0x51;
const BIND_FROM_LIBRARY: u8 = 0x10;
const BIND_NAME: u8 = 0x40;
const BIND_POINTERS: u8 = 0x51;
const BIND_AT_SEGMENT_AND_OFFSET: u8 = 0x70;
const BIND_ONE: u8 = 0x90;

/// The load commands that say where the tables are.
pub struct Tables {
    pub fixups: DyldInfoCommand,
    pub symbols: SymtabCommand,
    pub groups: DysymtabCommand,
}

/// Appends them to `file`, in the order that Apple's tools insist on. The code lies at `text_address`.
pub fn append(file: &mut Vec<u8>, layout: &Layout<'_>, imports: &Imports, text_address: u64) -> Tables {
    let mut add = |table: &[u8]| {
        let start = file.len();
        file.extend_from_slice(table);
        file.resize(file.len().next_multiple_of(8), 0);
        if table.is_empty() { (0, 0) } else { (start as u32, (file.len() - start) as u32) }
    };
    let (rebase_off, rebase_size) = add(&rebases(layout));
    let (bind_off, bind_size) = add(&bindings(imports));
    let symbols = Symbols::of(layout, imports, text_address);
    let (symoff, _) = add(&symbols.rows);
    let (indirectsymoff, _) = add(&crate::words(symbols.imports.repeat(2)));
    let (stroff, strsize) = add(symbols.names.as_bytes());

    let (defined, nundefsym) = (layout.module.piece_count() as u32, imports.names.len() as u32);
    Tables {
        fixups: DyldInfoCommand {
            rebase_off,
            rebase_size,
            bind_off,
            bind_size,
            weak_bind_off: 0,
            weak_bind_size: 0,
            lazy_bind_off: 0,
            lazy_bind_size: 0,
            export_off: 0,
            export_size: 0,
        },
        symbols: SymtabCommand { symoff, nsyms: defined + nundefsym, stroff, strsize },
        groups: DysymtabCommand {
            nlocalsym: defined,
            iextdefsym: defined,
            iundefsym: defined,
            nundefsym,
            indirectsymoff,
            nindirectsyms: 2 * nundefsym,
            ..Default::default()
        },
    }
}

/// Has dyld add the distance by which the file has moved to each pointer in the data.
fn rebases(layout: &Layout<'_>) -> Vec<u8> {
    if layout.pointers().next().is_none() {
        return Vec::new();
    }
    let (mut out, mut next) = (vec![REBASE_POINTERS, REBASE_AT_SEGMENT_AND_OFFSET | DATA_SEGMENT as u8, 0], 0);
    for (field, ..) in layout.pointers() {
        if field != next {
            out.push(REBASE_SKIP);
            gimli::leb128::write::unsigned(&mut out, field - next).expect("a vector takes any bytes");
        }
        out.push(REBASE_ONE);
        next = field + 8;
    }
    out.push(DONE);
    out
}

/// Has dyld fill each slot before the program starts.
fn bindings(imports: &Imports) -> Vec<u8> {
    let library = BIND_FROM_LIBRARY | SYSTEM_LIBRARY_ORDINAL;
    let mut out = vec![library, BIND_POINTERS, BIND_AT_SEGMENT_AND_OFFSET | SLOT_SEGMENT as u8, 0];
    for name in &imports.names {
        out.extend([&[BIND_NAME, b'_'], name.as_str().as_bytes(), &[0, BIND_ONE]].concat());
    }
    out.push(DONE);
    out
}

/// Each piece, and then the imports by name. Nothing links against an executable, so no piece is global.
struct Symbols {
    rows: Vec<u8>,
    names: String,
    /// The row of each import.
    imports: Vec<u32>,
}

impl Symbols {
    fn of(layout: &Layout<'_>, imports: &Imports, text_address: u64) -> Self {
        let (module, mut rows, mut names) = (layout.module, Vec::new(), String::from(" \0"));
        for piece in 0..module.piece_count() {
            let (n_strx, n_value) = (names.len() as u32, text_address + layout.text_offset(piece));
            let (n_type, n_desc) = (macho::N_SECT.into(), macho::SymbolDesc(0));
            ENCODER.nlist(&mut rows, &Nlist { n_strx, n_type, n_sect: TEXT_SECTION, n_desc, n_value });
            names.push('_');
            module.write_symbol(piece, &mut names);
            names.push('\0');
        }
        let (mut sorted, mut import_rows) = (imports.names.clone(), vec![0; imports.names.len()]);
        sorted.sort_by_key(|name| name.as_str());
        for (name, row) in sorted.into_iter().zip(module.piece_count() as u32..) {
            let (n_type, n_desc) =
                (macho::N_UNDF | macho::N_EXT, macho::SymbolDesc(u16::from(SYSTEM_LIBRARY_ORDINAL) << 8));
            ENCODER.nlist(&mut rows, &Nlist { n_strx: names.len() as u32, n_type, n_sect: 0, n_desc, n_value: 0 });
            names.extend(["_", name.as_str(), "\0"]);
            import_rows[imports.positions[&name]] = row;
        }
        Self { rows, names, imports: import_rows }
    }
}
