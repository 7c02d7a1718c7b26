//! The text of one stage, with the origin of each of its lines.

use std::ops::Range;

use cerune_base::named_enum;
use cerune_pir::Synthetic;

use crate::flow::Flow;
use crate::places::{Place, Subject};

named_enum! {
    /// Where a stage is a file of the reference's bundle, its name is that file's key in the manifest.
    pub enum Stage {
        Tokens = "tokens",
        Ast = "ast",
        Uir = "uir",
        Hir = "hir",
        Mir = "mir",
        Pir = "pir",
        Pass = "pass",
        Ssa = "ssa",
        AfterSsa = "ssa_lowered_mir",
        Lir = "lir",
        Assembly = "assembly",
        SsaLir = "ssa_lir",
        SsaAssembly = "ssa_assembly",
        Bytecode = "bytecode",
        C = "c",
        Llvm = "llvm",
        Qbe = "qbe",
        Wat = "wat",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A HIR node, by the number that the listing shows.
    Node {
        number: u32,
        place: Place,
    },
    /// Source text, in a stage that comes before HIR.
    Syntax(Place),
    Synthetic(Synthetic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    /// `None` for a heading, a declaration, a label or fixed support code.
    pub origin: Option<Origin>,
    /// The user's call, if the origin lies in bundled code that was inlined there.
    pub call: Option<Place>,
}

impl Mark {
    pub const NONE: Self = Self::of(None);

    pub const fn of(origin: Option<Origin>) -> Self {
        Self { origin, call: None }
    }
}

/// A line that is more than a marker of origin.
pub(crate) struct Row {
    /// From 1.
    pub line: u32,
    /// Of the listing's text, without any marker.
    text: Range<u32>,
    /// Neighbours with the same mark have the same number here.
    mark: u32,
}

/// The rows of one function, or of a whole file of syntax.
pub(crate) struct Section {
    pub subject: Subject,
    pub rows: Range<usize>,
    /// Empty but in MIR and the portable IR.
    pub flow: Flow,
}

impl Section {
    pub fn new(subject: &Subject, rows: Range<usize>) -> Self {
        Self { subject: subject.clone(), rows, flow: Flow::default() }
    }
}

pub struct Listing {
    pub stage: Stage,
    /// Its name in the bundle, if it is saved there.
    pub file: Option<String>,
    pub text: String,
    pub(crate) rows: Vec<Row>,
    marks: Vec<Mark>,
    pub(crate) sections: Vec<Section>,
}

impl Listing {
    /// `read` fills in the rows from the text.
    pub(crate) fn new(stage: Stage, text: String, read: impl FnOnce(&mut Self, &str)) -> Self {
        let mut listing =
            Self { stage, file: None, text: String::new(), rows: Vec::new(), marks: Vec::new(), sections: Vec::new() };
        read(&mut listing, &text);
        Self { text, ..listing }
    }

    pub(crate) fn saved_as(self, file: impl Into<String>) -> Self {
        Self { file: Some(file.into()), ..self }
    }

    /// Takes one for each section.
    pub(crate) fn with_flows(mut self, flows: Vec<Flow>) -> Self {
        for (position, flow) in flows.into_iter().enumerate() {
            let rows = &self.rows[self.sections[position].rows.clone()];
            self.sections[position].flow = flow.placed_in(rows.iter().map(|row| self.text_of(row)));
        }
        self
    }

    /// Adds a row that shows the bytes `shown` of `line`.
    pub(crate) fn push(&mut self, line: &Line, shown: Range<usize>, mark: Mark) {
        if self.marks.last() != Some(&mark) {
            self.marks.push(mark);
        }
        let text = line.offset + shown.start as u32..line.offset + shown.end as u32;
        self.rows.push(Row { line: line.number, text, mark: self.marks.len() as u32 - 1 });
    }

    pub(crate) fn text_of(&self, row: &Row) -> &str {
        &self.text[row.text.start as usize..row.text.end as usize]
    }

    /// Cuts `rows` into runs that have one mark.
    pub(crate) fn runs(&self, rows: Range<usize>) -> impl Iterator<Item = (&[Row], Mark)> {
        self.rows[rows].chunk_by(|row, next| row.mark == next.mark).map(|run| (run, self.marks[run[0].mark as usize]))
    }

    /// The lines of `rows` that have an origin, as runs from a first line through a last.
    pub(crate) fn origins_in(&self, rows: Range<usize>) -> impl Iterator<Item = ([u32; 2], Origin)> {
        self.runs(rows).filter_map(|(run, mark)| Some(([run[0].line, run[run.len() - 1].line], mark.origin?)))
    }

    /// As `origins.json` has them: each run of lines with one origin, from its first line through its last.
    pub fn origins(&self) -> impl Iterator<Item = ([u32; 2], Origin)> {
        self.origins_in(0..self.rows.len())
    }
}

pub(crate) struct Line<'a> {
    pub number: u32,
    pub offset: u32,
    pub text: &'a str,
}

pub(crate) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    text.split_terminator('\n').zip(1..).scan(0, |next, (text, number)| {
        let offset = std::mem::replace(next, *next + text.len() as u32 + 1);
        Some(Line { number, offset, text })
    })
}

/// The number that `text` starts with.
pub(crate) fn leading_number(text: &str) -> Option<u32> {
    text[..text.bytes().take_while(u8::is_ascii_digit).count()].parse().ok()
}
