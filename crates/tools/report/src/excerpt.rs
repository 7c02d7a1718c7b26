//! Draws source lines with labels under them.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Patch, Renderer, Snippet};
use cerune_base::{Diagnostic, Fix, Location, SourceFile, Span};

use crate::Sources;

/// The most bytes shown on either side of a span, and of the span itself: so the cost of an excerpt depends on
/// neither the file nor the length of its lines.
const MARGIN: usize = 200;
const LONGEST_SPAN: usize = 2000;

pub fn render(diagnostic: &Diagnostic, is_warning: bool, sources: &Sources, is_colored: bool) -> String {
    let file = sources.file(diagnostic.location.file);
    let primary = (diagnostic.location, AnnotationKind::Primary, diagnostic.label.as_str());
    let related = diagnostic.related.iter().map(|label| (label.location, AnnotationKind::Context, label.text.as_str()));
    let is_near = |at: Location| {
        at.file == diagnostic.location.file
            && at.span.start.abs_diff(diagnostic.location.span.start) as usize <= LONGEST_SPAN
    };
    let (near, far): (Vec<_>, Vec<_>) = std::iter::once(primary).chain(related).partition(|&(at, ..)| is_near(at));

    let mut group = Group::with_level(if is_warning { Level::WARNING } else { Level::ERROR });
    for labels in std::iter::once(&near[..]).chain(far.chunks(1)) {
        let file = sources.file(labels[0].0.file);
        let window = Window::around(file, labels.iter().map(|(at, ..)| at.span));
        let annotations = labels
            .iter()
            .map(|&(at, kind, text)| kind.span(window.range(at.span)).label((!text.is_empty()).then_some(text)));
        // The renderer works out the column beside the path, and would miscount in a line that is cut.
        let path = window.starts_a_line.then_some(&file.name);
        group = group.element(window.snippet().path(path).annotations(annotations));
    }
    let mut groups = vec![group.elements(diagnostic.notes.iter().map(|note| Level::NOTE.message(note)))];
    groups.extend(diagnostic.fix.as_ref().map(|fix| fix_group(fix, file)));
    if is_colored { Renderer::styled() } else { Renderer::plain() }.render(&groups)
}

fn fix_group<'a>(fix: &'a Fix, file: &'a SourceFile) -> Group<'a> {
    let group = Group::with_title(Level::HELP.secondary_title(&fix.title));
    if fix.edits.is_empty() {
        return group;
    }
    let window = Window::around(file, fix.edits.iter().map(|edit| edit.span));
    let patches = fix.edits.iter().map(|edit| Patch::new(window.range(edit.span), &edit.text));
    if window.text.len() > LONGEST_SPAN { group } else { group.element(window.snippet().patches(patches)) }
}

/// The part of a file that an excerpt shows.
struct Window<'a> {
    text: &'a str,
    start: usize,
    first_line: usize,
    starts_a_line: bool,
}

impl<'a> Window<'a> {
    fn around(file: &'a SourceFile, spans: impl Iterator<Item = Span> + Clone) -> Self {
        let text = file.text.as_str();
        let first = spans.clone().map(|span| span.start as usize).min().unwrap_or(0).min(text.len());
        let last = spans.map(|span| span.range().end.min(span.start as usize + LONGEST_SPAN)).max().unwrap_or(0);
        let last = text.ceil_char_boundary(last);
        let first_line = file.text.line(first as u32) as usize;
        let line_start = file.text.line_starts()[first_line - 1] as usize;
        let start = text.floor_char_boundary(line_start.max(first.saturating_sub(MARGIN))).min(last);
        let after = &text[last..text.ceil_char_boundary(last + MARGIN)];
        let end = last + after.find(['\r', '\n']).unwrap_or(after.len());
        Self { text: &text[start..end], start, first_line, starts_a_line: start <= line_start }
    }

    fn range(&self, span: Span) -> Range<usize> {
        let inside = |offset: u32| self.text.ceil_char_boundary((offset as usize).saturating_sub(self.start));
        inside(span.start)..inside(span.end)
    }

    fn snippet<T: Clone>(&self) -> Snippet<'a, T> {
        Snippet::source(self.text).line_start(self.first_line)
    }
}
