//! Writes a plan out, breaking each list or chain that would pass the last column, the outermost first.
//!
//! Cost: linear, since measuring a list looks at no more than one line's worth of atoms.

use cerune_base::{Span, Table};
use cerune_syntax::{BYTE_ORDER_MARK, Comment, CommentKind, Source};

use crate::plan::{Atom, AtomKind, Break, Group, GroupId, GroupKind, Link, SpacingPlan, Trivia};
use crate::plan::{line_breaks, start_of_gap};

const MAX_COLUMNS: usize = 100;
const INDENT: &str = "    ";

pub(crate) fn write(source: Source, comments: &[Comment], plan: &mut SpacingPlan) -> String {
    let mut writer = Writer {
        text: source.text,
        comments,
        atoms: &plan.atoms,
        groups: &mut plan.groups,
        out: String::with_capacity(source.part.range().len() * 9 / 8),
        line_start: 0,
        indent: 0,
        line_indent: 0,
        copied: start_of_gap(source),
        is_at_top: source.part.start == 0,
        chain_ends: Vec::new(),
    };
    if writer.is_at_top && source.text.starts_with(BYTE_ORDER_MARK) {
        writer.out.push_str(BYTE_ORDER_MARK);
        writer.line_start = BYTE_ORDER_MARK.len();
    }
    let (&end, tokens) = plan.atoms.split_last().expect("a plan has its end");
    for (index, &atom) in tokens.iter().enumerate() {
        writer.atom(index, atom);
    }
    writer.comments_before(end);
    // A piece of a file is followed by the next, which starts with the blank line between them, if there is one.
    writer.end_line();
    writer.out
}

struct Writer<'a> {
    text: &'a str,
    /// Those not yet passed.
    comments: &'a [Comment],
    atoms: &'a [Atom],
    groups: &'a mut Table<GroupId, Group>,
    out: String,
    /// The offset in `out` of the line being written.
    line_start: usize,
    indent: usize,
    /// What `indent` was at the start of this line.
    line_indent: usize,
    /// The offset in the source of the end of what was last written.
    copied: u32,
    /// Whether nothing of the file has been written yet.
    is_at_top: bool,
    /// The last atom of each broken chain that is being written, innermost last.
    chain_ends: Vec<usize>,
}

/// What the comments before an atom have done to the line.
#[derive(Default)]
struct AfterComments {
    has_started_line: bool,
    must_end_line: bool,
}

impl<'a> Writer<'a> {
    #[inline(always)]
    fn atom(&mut self, index: usize, atom: Atom) {
        let mut breaks = match atom.kind {
            AtomKind::Link(_) if self.groups[atom.group].first == index => self.enter_chain(index, atom),
            AtomKind::Opener if self.is_brace_after_chain(index) => {
                self.groups[self.atoms[index + 1].group].is_broken = true;
                true
            }
            _ => self.breaks_before(atom),
        };
        let (mut has_space, mut has_blank_line) = (atom.has_space, false);
        if atom.trivia != Trivia::None {
            let (before, after) = (self.copied, self.comments_before(atom));
            let gap = line_breaks(self.source(Span::new(self.copied, atom.span.start)));
            has_blank_line = gap > 1;
            // A comment that starts a line may share it with the token that it stands before.
            let shares_line = after.has_started_line && gap == 0 && atom.kind != AtomKind::Closer;
            breaks =
                breaks && !shares_line || after.must_end_line || after.has_started_line && gap > 0 || has_blank_line;
            has_space |= self.copied != before && !self.source(atom.span).starts_with([',', ';', ')', ']']);
        }
        if atom.kind == AtomKind::Closer {
            self.indent -= self.indent_of(atom.group);
        }
        if breaks {
            self.start_line(has_blank_line);
        } else if has_space {
            self.out.push(' ');
        }
        self.out.push_str(self.spelling(atom));
        self.copied = atom.span.end;
        if atom.kind == AtomKind::Opener {
            self.open(index);
        }
        while self.chain_ends.pop_if(|last| *last == index).is_some() {
            self.indent -= 1;
        }
    }

    /// After a broken chain the `{` of a block starts a line, or its first statement would look like one more link.
    #[inline(always)]
    fn is_brace_after_chain(&self, index: usize) -> bool {
        let inside = self.atoms[index + 1];
        self.line_indent > self.indent
            && inside.kind != AtomKind::Closer
            && matches!(self.groups[inside.group].kind, GroupKind::Block | GroupKind::Branches)
    }

    #[inline(always)]
    fn breaks_before(&self, atom: Atom) -> bool {
        atom.line_break == Break::Always || atom.line_break == Break::IfGroupBreaks && self.groups[atom.group].is_broken
    }

    #[inline(always)]
    fn source(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    #[inline(always)]
    fn spelling(&self, atom: Atom) -> &'a str {
        if atom.kind == AtomKind::Let { "let" } else { self.source(atom.span) }
    }

    fn indent_of(&self, group: GroupId) -> usize {
        let group = &self.groups[group];
        usize::from(group.is_broken || matches!(group.kind, GroupKind::Fields | GroupKind::Branches))
    }

    fn open(&mut self, index: usize) {
        let id = self.atoms[index + 1].group;
        let group = &self.groups[id];
        if !group.is_broken && group.kind != GroupKind::Enclosure && group.first == index && group.last > index + 1 {
            self.groups[id].is_broken = !self.fits(group);
        }
        self.indent += self.indent_of(id);
    }

    /// At the first link of a chain, decides whether each gets a line of its own. Says whether this one does.
    fn enter_chain(&mut self, index: usize, link: Atom) -> bool {
        let chain = &self.groups[link.group];
        let follows_broken_operand = link.kind != AtomKind::Link(Link::Method) && self.line_indent > self.indent;
        let breaks = chain.is_broken || follows_broken_operand || chain.kind == GroupKind::Chain && !self.fits(chain);
        if breaks {
            self.chain_ends.push(chain.last);
            self.groups[link.group].is_broken = true;
            self.indent += 1;
        }
        breaks && !self.joins_short_receiver(index, link)
    }

    /// A receiver that is no wider than the indentation keeps its first call, if that takes just the one line.
    fn joins_short_receiver(&self, index: usize, link: Atom) -> bool {
        let line = &self.out[self.line_start..];
        let receiver = line.trim_start();
        let is_short = receiver.len() <= INDENT.len() && !receiver.starts_with([')', ']', '}']);
        if !is_short || link.kind != AtomKind::Link(Link::Method) || link.trivia != Trivia::None {
            return false;
        }
        let mut columns = line.len() + 1;
        let end = self.atoms[index + 1..].iter().find(|&&atom| {
            columns += if self.ends_line_before(atom) { 0 } else { self.width_of(atom) };
            self.ends_line_before(atom) || columns > MAX_COLUMNS
        });
        end.is_some_and(|atom| atom.group == link.group)
    }

    fn ends_line_before(&self, atom: Atom) -> bool {
        self.breaks_before(atom) || atom.trivia == Trivia::Lines
    }

    fn width_of(&self, atom: Atom) -> usize {
        usize::from(atom.has_space) + width(self.spelling(atom))
    }

    /// Whether `group`, and what clings to its end, can go on in this line.
    fn fits(&self, group: &Group) -> bool {
        let mut columns = width(&self.out[self.line_start..]);
        // The first atom of a chain is not written yet.
        let next = group.first + usize::from(group.kind != GroupKind::Chain);
        for (index, &atom) in (next..).zip(&self.atoms[next..]) {
            let is_past = index > group.last;
            if self.ends_line_before(atom) {
                return is_past || group.kind != GroupKind::Branches;
            }
            if is_past && !self.clings(atom, group.kind) {
                break;
            }
            columns += self.width_of(atom);
            if columns > MAX_COLUMNS {
                return false;
            }
        }
        true
    }

    /// Whether `atom` is a reason to break a group of this `kind` that stands before it.
    fn clings(&self, atom: Atom, kind: GroupKind) -> bool {
        let may_break = atom.line_break == Break::IfGroupBreaks
            && !matches!(self.groups[atom.group].kind, GroupKind::Enclosure | GroupKind::Tuple);
        let stands_apart = match kind {
            GroupKind::Tuple => atom.has_space,
            GroupKind::List => atom.kind == AtomKind::Arrow,
            _ => false,
        };
        !(may_break || stands_apart || atom.kind == AtomKind::Operator)
    }

    fn comments_before(&mut self, atom: Atom) -> AfterComments {
        let mut after = AfterComments::default();
        while let Some(comment) = self.comments.first().filter(|comment| comment.span.start < atom.span.start) {
            self.comments = &self.comments[1..];
            // An earlier one was copied with its f-string.
            if comment.span.start < self.copied {
                continue;
            }
            let gap = line_breaks(self.source(Span::new(self.copied, comment.span.start)));
            if gap > 0 || self.is_at_top {
                self.start_line(gap > 1);
                after.has_started_line = true;
            } else if comment.kind != CommentKind::Block || !self.out.ends_with(['(', '[']) {
                self.out.push(' ');
            }
            for (index, line) in self.source(comment.span).split('\n').enumerate() {
                if index > 0 {
                    self.out.push('\n');
                    self.line_start = self.out.len();
                }
                self.out.push_str(line.trim_end_matches('\r'));
            }
            self.copied = comment.span.end;
            after.must_end_line = comment.kind != CommentKind::Block;
        }
        after
    }

    fn end_line(&mut self) {
        if self.out.len() > self.line_start {
            self.out.push('\n');
        }
    }

    fn start_line(&mut self, has_blank_line: bool) {
        self.end_line();
        if !std::mem::take(&mut self.is_at_top) && has_blank_line {
            self.out.push('\n');
        }
        (self.line_start, self.line_indent) = (self.out.len(), self.indent);
        self.out.extend(std::iter::repeat_n(INDENT, self.indent));
    }
}

/// In characters; anything over the limit may be given as less than it is, but still over.
fn width(text: &str) -> usize {
    text[..text.floor_char_boundary(4 * (MAX_COLUMNS + 2))].chars().count()
}
