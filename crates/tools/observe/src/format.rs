//! Reads functions and origins out of the texts of HIR and all later stages.

use cerune_base::{Map, Numbering};
use cerune_pir::{Function, Synthetic};

use crate::listing::{Listing, Mark, Origin, Section, Stage, leading_number, lines};
use crate::places::{Locator, Place, Subject};

type LineTest = fn(&str) -> bool;

/// How the text of a stage is laid out.
struct Format {
    /// Whether a line is the heading of a function.
    opens: LineTest,
    /// Whether a line is the last of a function.
    closes: LineTest,
    markers: Markers,
}

enum Markers {
    /// `#N` stands before each node.
    Inline,
    /// Each instruction ends with `; hir=#N` or `; synthetic=WHY`.
    Trailing,
    /// A comment that starts so, on a line of its own, holds until the next.
    Comment(&'static str),
}

/// Before the number of a node that is not the user's. A comment just above may name the call that it was inlined at.
const BUNDLED: &str = "bundled=";

/// Such a symbol follows each marker in assembly. In Mach-O it is private, and so starts with an `L`.
fn is_origin_symbol(line: &str) -> bool {
    line.trim_start_matches('L').starts_with("cerune_origin_n")
}

fn format(stage: Stage) -> Format {
    let brace: LineTest = |line| line == "}";
    let (opens, closes, markers): (LineTest, LineTest, _) = match stage {
        Stage::Tokens | Stage::Ast | Stage::Uir => unreachable!("syntax has no functions or nodes"),
        Stage::Hir => (
            |line| line.starts_with(char::is_alphabetic),
            |line| line == "}" || line.starts_with("extern "),
            Markers::Inline,
        ),
        Stage::Mir => (|line| line.starts_with("fn "), brace, Markers::Trailing),
        Stage::Pir | Stage::Pass | Stage::Ssa | Stage::AfterSsa => {
            (|line| line.starts_with("fn @"), brace, Markers::Trailing)
        }
        Stage::Lir | Stage::SsaLir => (|line| line.starts_with("function "), str::is_empty, Markers::Trailing),
        Stage::Bytecode => (|line| line.starts_with("fn "), str::is_empty, Markers::Trailing),
        Stage::Assembly | Stage::SsaAssembly => (
            |line| line.ends_with(':') && !line.starts_with(['.', '\t']) && !is_origin_symbol(line),
            |line| line.is_empty() || line.starts_with("\t.size ") || line == "\t.text",
            Markers::Comment("# "),
        ),
        Stage::C => (|line| line.starts_with("CE_FUNCTION ") && line.ends_with('{'), brace, Markers::Comment("// ")),
        Stage::Llvm => {
            (|line| line.starts_with("define ") && line.contains(" @cerune_fn_"), brace, Markers::Comment("; "))
        }
        Stage::Qbe => {
            (|line| line.starts_with("function ") && line.contains(" $cerune_fn_"), brace, Markers::Comment("# "))
        }
        Stage::Wat => (|line| line.starts_with("  (func $cerune_fn_"), |line| line == "  )", Markers::Comment(";; ")),
    };
    Format { opens, closes, markers }
}

/// A node's number, or why there is none.
type Marker = Result<u32, Synthetic>;

fn trailing_marker(line: &str) -> Option<(usize, Marker)> {
    let at = line.rfind(';')?;
    let marker = match line[at..].strip_prefix("; hir=#") {
        Some(rest) => Ok(leading_number(rest)?),
        None => Err(Synthetic::from_name(line[at..].strip_prefix("; synthetic=")?)?),
    };
    Some((line[..at].trim_end().len(), marker))
}

fn comment_marker(line: &str, opener: &str) -> Option<Marker> {
    let comment = line.trim_ascii_start().strip_prefix(opener)?;
    let comment = comment.trim_start_matches("cerune-origin: ");
    match comment.strip_prefix('#').or(comment.strip_prefix(BUNDLED)) {
        Some(rest) => leading_number(rest).map(Ok),
        None => Synthetic::from_name(comment.strip_prefix("synthetic=")?).map(Err),
    }
}

/// In HIR, only a test's name can hold a `#` before the first marker, and a heading ends with its body's.
fn inline_marker(line: &str, is_heading: bool) -> Option<Marker> {
    let at = if is_heading { line.rfind('#') } else { first_hash_outside_strings(line) }?;
    leading_number(&line[at + 1..]).map(Ok)
}

fn first_hash_outside_strings(line: &str) -> Option<usize> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    line.bytes().position(|byte| {
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        byte == b'#' && !is_quoted
    })
}

/// Whether a line between marker comments does nothing: a label, a directive or the end of a scope.
pub(crate) fn is_structure(line: &str) -> bool {
    !line.starts_with([' ', '\t']) || line.starts_with("\t.") || matches!(line.trim_ascii_start(), "}" | "end")
}

/// The user's calls at which bundled code was inlined into one function. A marker only names the inlined node, which
/// may be there many times, so the markers are matched with the function's origins in their order.
#[derive(Clone, Default)]
pub(crate) struct Calls {
    /// For each node number, where it comes in the order of origins, and its call.
    uses: Map<u32, Vec<(u32, Option<Place>)>>,
}

impl Calls {
    pub fn of(function: &Function, locator: &Locator, numbering: &Numbering) -> Self {
        if function.is_bundled || !function.inlined.iter().any(|inlined| inlined.is_bundled) {
            return Self::default();
        }
        Self::from_order(function.origins.chunk_by(|one, next| one == next).filter_map(|run| {
            let node = function.node(run[0]).ok()?;
            let call = function.site(run[0]).filter(|&site| site != node);
            Some((numbering.number(node), call.map(|call| locator.node(call))))
        }))
    }

    pub fn from_order(origins: impl Iterator<Item = (u32, Option<Place>)>) -> Self {
        let mut calls = Self::default();
        for ((number, call), position) in origins.zip(0..) {
            calls.uses.entry(number).or_default().push((position, call));
        }
        calls
    }

    /// The call for the first use of node `number` from `position` on, which moves there.
    fn next(&self, number: u32, position: &mut u32) -> Option<Place> {
        let uses = self.uses.get(&number)?;
        let found = uses.get(uses.partition_point(|&(at, _)| at < *position)).unwrap_or(&uses[0]);
        *position = found.0;
        found.1
    }
}

/// What is known of a text beside itself.
#[derive(Clone, Copy)]
pub(crate) struct Contents<'a> {
    /// The place of each node, by its number.
    pub nodes: &'a [Place],
    /// Its functions, in order.
    pub subjects: &'a [Subject],
    /// For as many of them as have any.
    pub calls: &'a [&'a Calls],
}

/// Rows outside functions, which are data and fixed support code, get no origin.
pub(crate) fn read(stage: Stage, text: String, contents: Contents) -> Listing {
    let Format { opens, closes, markers } = format(stage);
    // The text of SSA starts with a copy of the MIR.
    let skipped = if stage == Stage::Ssa { text.find("\nssa {\n").unwrap_or(0) } else { 0 };
    Listing::new(stage, text, |listing, text| {
        let (mut is_open, mut position, mut standing) = (false, 0, Mark::NONE);
        let mut lines = lines(text).filter(|line| line.offset as usize >= skipped).peekable();
        while let Some(line) = lines.next() {
            let subject = contents.subjects.get(listing.sections.len()).filter(|_| !is_open && opens(line.text));
            if let Some(subject) = subject {
                let first = listing.rows.len();
                listing.sections.push(Section::new(subject, first..first));
                (position, standing) = (0, Mark::of(Some(Origin::Synthetic(Synthetic::Frame))));
            } else if !is_open {
                listing.push(&line, 0..line.text.len(), Mark::NONE);
                continue;
            }
            let (function, is_heading) = (listing.sections.len() - 1, subject.is_some());
            let mut mark = |marker: Marker| match marker {
                Err(why) => Mark::of(Some(Origin::Synthetic(why))),
                Ok(number) => Mark {
                    origin: contents.nodes.get(number as usize).map(|&place| Origin::Node { number, place }),
                    call: contents.calls.get(function).and_then(|calls| calls.next(number, &mut position)),
                },
            };
            is_open = !closes(line.text);
            let whole = line.text.len();
            let (length, mark) = match markers {
                Markers::Inline => (whole, inline_marker(line.text, is_heading).map_or(Mark::NONE, mark)),
                Markers::Trailing => match trailing_marker(line.text).filter(|_| !is_heading) {
                    // What lists an inlined body names its call, but is no instruction.
                    Some((length, _)) if line.text.starts_with("  inlined ") => (length, Mark::NONE),
                    Some((length, marker)) => (length, mark(marker)),
                    None => (whole, Mark::NONE),
                },
                Markers::Comment(opener) => match comment_marker(line.text, opener) {
                    Some(_)
                        if line.text.contains(": #")
                            && lines.peek().is_some_and(|next| next.text.contains(BUNDLED)) =>
                    {
                        continue;
                    }
                    Some(marker) => {
                        standing = mark(marker);
                        continue;
                    }
                    None if is_origin_symbol(line.text) => continue,
                    None if is_heading || !is_open || is_structure(line.text) => (whole, Mark::NONE),
                    None => (whole, standing),
                },
            };
            listing.push(&line, 0..length, mark);
            if whole > 0 {
                listing.sections[function].rows.end = listing.rows.len();
            }
        }
    })
}
