//! The table from node numbers to source positions, which `rt/sites.ceru` scans once, at a stop.
//!
//! Every number is an unsigned LEB128 varint, and a *blob* is its length and then its bytes.
//!
//! ```text
//! table    = blob(function*) file*
//! function = first_node file_index start blob(row*)
//! row      = node start length
//! file     = number blob(relative_name) blob(event*)
//! event    = gap * 2 + kind
//! ```
//!
//! A row counts its node from `first_node` and its start from the function's, so edits elsewhere leave it valid.
//! Functions come by rising `first_node`; rows in any order. `file_index` counts the table's files from 0.
//! An event is a byte of the file, `gap` after the last one (or after 0): an LF if `kind` is 0, and otherwise a byte
//! that takes no column. A node with no row is shown as `origin=host`.

use cerune_base::scan::{BLOCK, mask};
use cerune_base::{SourceFile, SourceText, Span};

const MOST_NUMBER_BYTES: usize = 5;
/// What a function takes beside its rows.
pub const MOST_FUNCTION_BYTES: usize = 4 * MOST_NUMBER_BYTES;

/// Appends the row of a function's `node`, whose `span` counts from the function's start.
#[inline]
pub fn write_row(rows: &mut Vec<u8>, node: u32, span: Span) {
    write_number(rows, node);
    write_number(rows, span.start);
    write_number(rows, span.end - span.start);
}

pub fn write_function(functions: &mut Vec<u8>, first_node: u32, file_index: u32, start: u32, rows: &[u8]) {
    write_number(functions, first_node);
    write_number(functions, file_index);
    write_number(functions, start);
    write_blob(functions, rows);
}

/// Makes the functions, which are all of `table` so far, into their blob.
pub fn make_blob(table: &mut Vec<u8>) {
    let mut length = Vec::new();
    write_number(&mut length, table.len() as u32);
    table.splice(..0, length);
}

pub fn most_file_bytes(file: &SourceFile) -> usize {
    3 * MOST_NUMBER_BYTES + file.relative_name.len() + encoded_lines(&file.text).len()
}

/// Appends a file, after the blob of functions.
pub fn write_file(table: &mut Vec<u8>, file: &SourceFile) {
    write_number(table, file.number);
    write_blob(table, file.relative_name.as_bytes());
    write_blob(table, encoded_lines(&file.text));
}

/// The events of a file. They are quickest to find just after it has been read.
pub fn encoded_lines(text: &SourceText) -> &[u8] {
    text.encoded_lines.get_or_init(|| events(text.as_str()))
}

fn write_blob(table: &mut Vec<u8>, bytes: &[u8]) {
    write_number(table, bytes.len() as u32);
    table.extend_from_slice(bytes);
}

fn events(text: &str) -> Vec<u8> {
    let mut events = Vec::with_capacity(text.len() / 24);
    let mut last = 0;
    let mut add = |at: usize, takes_no_column: bool| {
        write_number(&mut events, ((at - last) * 2) as u32 + u32::from(takes_no_column));
        last = at;
    };
    if text.starts_with('\u{feff}') {
        add(0, true);
    }
    let (blocks, rest) = text.as_bytes().as_chunks::<BLOCK>();
    let mut padded = [0; BLOCK];
    padded[..rest.len()].copy_from_slice(rest);
    for (number, block) in blocks.iter().chain([&padded]).enumerate() {
        // A byte in this range continues a character.
        let mut marks = mask(block, |bytes| bytes.are(b'\n') | bytes.are_within(0x80, 0xbf));
        while marks != 0 {
            let offset = marks.trailing_zeros() as usize;
            add(number * BLOCK + offset, block[offset] != b'\n');
            marks &= marks - 1;
        }
    }
    events
}

#[inline]
fn write_number(bytes: &mut Vec<u8>, mut number: u32) {
    // One byte and two are about equally likely, so no branch chooses between them.
    if number < 1 << 14 {
        let is_long = number >= 0x80;
        bytes.extend_from_slice(&[number as u8 | u8::from(is_long) << 7, (number >> 7) as u8]);
        return bytes.truncate(bytes.len() - usize::from(!is_long));
    }
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
