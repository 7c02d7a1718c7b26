//! The table from addresses to source lines.

use std::ops::Range;

use cerune_base::{FileId, FuncId, Map, NodeRef};
use cerune_hir::{Body, Node, Program};
use cerune_link::OriginChange;
use gimli::write::{self, LineProgram, LineString};

use crate::{ENCODING, Piece};

pub struct Lines<'a> {
    program: &'a dyn Program,
    pub table: LineProgram,
    files: Map<FileId, write::FileId>,
}

/// The function that the latest origin lay in, which the next will too unless something was inlined.
struct Within<'a> {
    func: FuncId,
    body: &'a Body,
    start: u32,
    /// `None` in bundled code.
    file: Option<(write::FileId, &'a cerune_base::SourceText)>,
}

pub fn name(text: &str) -> LineString {
    LineString::String(text.into())
}

impl<'a> Lines<'a> {
    pub fn new(program: &'a dyn Program, file: FileId) -> Self {
        let table = LineProgram::new(
            ENCODING,
            Default::default(),
            name("."),
            None,
            name(&program.file(file).relative_name),
            None,
        );
        Self { program, table, files: Map::default() }
    }

    pub fn file(&mut self, file: FileId) -> write::FileId {
        let (table, source) = (&mut self.table, self.program.file(file));
        *self
            .files
            .entry(file)
            .or_insert_with(|| table.add_file(name(&source.relative_name), table.default_directory(), None))
    }

    fn within(&mut self, func: FuncId) -> Within<'a> {
        let signature = self.program.signature(func);
        let file = (!signature.source.is_bundled())
            .then(|| (self.file(signature.file), &*self.program.file(signature.file).text));
        Within { func, body: self.program.body(func), start: self.program.start(func), file }
    }

    pub fn add(&mut self, piece: &Piece) {
        let mut within = self.within(piece.func);
        let Some((file, text)) = within.file else { return };
        self.table.begin_sequence(Some(piece.address(0)));
        let mut line = text.line(within.start);
        self.row(0, file, line, true);
        // The stubs of failing checks lie after the last return, and are no place for a breakpoint.
        let last_return = piece.code.frame.returns.last().copied().unwrap_or(u32::MAX);
        let mut line_bytes = 0..0;
        for &OriginChange { offset, origin, .. } in &piece.code.origins {
            let Ok(NodeRef { func, node }) = origin else { continue };
            if func != within.func {
                (within, line_bytes) = (self.within(func), 0..0);
            }
            let span = within.body.spans[node];
            // What a block does itself, it does on leaving.
            let at = within.start
                + if matches!(within.body.nodes[node], Node::Block { .. }) {
                    span.end.saturating_sub(1)
                } else {
                    span.start
                };
            if let Some((file, text)) = within.file.filter(|_| !line_bytes.contains(&at)) {
                line = line_near(text.line_starts(), line, at).unwrap_or_else(|| text.line(at));
                line_bytes = bytes_of(text.line_starts(), line);
                self.row(offset, file, line, offset <= last_return);
            }
        }
        self.table.end_sequence(piece.code.bytes.len() as u64);
    }

    fn row(&mut self, offset: u32, file: write::FileId, line: u32, is_statement: bool) {
        let row = self.table.row();
        (row.address_offset, row.file, row.line, row.is_statement) = (offset.into(), file, line.into(), is_statement);
        self.table.generate_row();
    }
}

/// The line of `offset`, if it is close to `last`, as it mostly is.
fn line_near(line_starts: &[u32], last: u32, offset: u32) -> Option<u32> {
    let first = last.saturating_sub(8);
    let window: &[u32; 16] = line_starts.get(first as usize..)?.first_chunk()?;
    let passed = window.iter().filter(|&&start| start <= offset).count();
    (1..window.len()).contains(&passed).then_some(first + passed as u32)
}

fn bytes_of(line_starts: &[u32], line: u32) -> Range<u32> {
    line_starts[line as usize - 1]..line_starts.get(line as usize).copied().unwrap_or(u32::MAX)
}
