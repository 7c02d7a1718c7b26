//! One stage or pass as the explorer loads it.

use std::fmt::Write;

use cerune_native::Piece;

use crate::flow::Flow;
use crate::format::is_structure;
use crate::listing::{Listing, Mark, Origin, Section};
use crate::machine::push_hex;
use crate::model::Model;

/// In place of a node's number. Synthetic reasons count down from the last.
const NO_ORIGIN: i64 = -1;
const SYNTAX: i64 = -2;
const FIRST_REASON: i64 = -3;
const NOWHERE: [i64; 2] = [-1, 0];

pub(crate) struct Chunk<'a> {
    model: &'a Model<'a>,
    row_count: usize,
    /// A line for each row.
    text: String,
    /// For each run of rows: their count, their node, the offset and length of the source that they light up, and
    /// the offset of the bundled code that they were inlined from.
    runs: Vec<[i64; 5]>,
    /// For each function or file: its number, its first row, its count of rows and its blocks.
    sections: Vec<(i64, usize, usize, &'a Flow)>,
    /// Nothing, or a line for each row with its offset and machine code.
    bytes: String,
}

impl<'a> Chunk<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, row_count: 0, text: String::new(), runs: Vec::new(), sections: Vec::new(), bytes: String::new() }
    }

    pub fn add_listing(&mut self, listing: &'a Listing) {
        self.sections.extend(listing.sections.iter().map(|Section { subject, rows, flow }| {
            (self.model.number(subject), self.row_count + rows.start, rows.len(), flow)
        }));
        self.row_count += listing.rows.len();
        for (run, Mark { origin, call }) in listing.runs(0..listing.rows.len()) {
            run.iter().for_each(|row| self.text.extend([listing.text_of(row), "\n"]));
            let (node, own) = match origin {
                None => (NO_ORIGIN, NOWHERE),
                Some(Origin::Node { number, place }) => (number.into(), self.model.range(place)),
                Some(Origin::Syntax(place)) => (SYNTAX, self.model.range(place)),
                Some(Origin::Synthetic(why)) => (FIRST_REASON - why as i64, NOWHERE),
            };
            let ([start, length], [inlined, _]) = call.map_or((own, NOWHERE), |call| (self.model.range(call), own));
            self.runs.push([run.len() as i64, node, start, length, inlined]);
        }
    }

    /// `pieces` has the code of each section of `assembly`, which is all that the chunk holds.
    pub fn add_bytes(&mut self, assembly: &Listing, pieces: &[Piece]) {
        let mut next = 0;
        for (section, piece) in assembly.sections.iter().zip(pieces) {
            self.bytes.extend(std::iter::repeat_n('\n', section.rows.start - next));
            next = section.rows.end;
            let mut encoded = piece.rows.iter().filter(|row| !row.text.ends_with(':') && !row.text.starts_with('.'));
            for row in &assembly.rows[section.rows.clone()] {
                if let Some(row) = (!is_structure(assembly.text_of(row))).then(|| encoded.next()).flatten() {
                    _ = write!(self.bytes, "{:04x} ", row.bytes.start);
                    push_hex(&mut self.bytes, &piece.code.bytes[row.bytes.clone()]);
                }
                self.bytes.push('\n');
            }
        }
    }

    pub fn json(&self) -> String {
        let parts = (&self.text, self.runs.as_flattened(), &self.sections, &self.bytes);
        serde_json::to_string(&parts).expect("text and numbers are JSON")
    }
}
