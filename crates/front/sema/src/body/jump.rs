//! The loops around a statement, their labels, and the jumps that leave them.

use cerune_base::{NodeId, Span, Symbol};
use cerune_uir::{self as uir, Name};

use crate::checker::Checker;
use crate::inspect::MentionKind;
use crate::wording;

pub(super) struct OpenLoop {
    label: Option<Name>,
    /// Whether a `break` leaves it.
    is_left: bool,
    /// Its head is being checked, which lies outside it in the source and inside it in the HIR.
    is_hidden: bool,
}

impl OpenLoop {
    pub const HIDDEN: Self = Self { label: None, is_left: false, is_hidden: true };

    fn is_named(&self, name: Symbol) -> bool {
        self.label.is_some_and(|label| label.symbol == name)
    }
}

pub(super) fn label_at(symbol: Symbol, start: u32) -> Name {
    let length = if symbol == Symbol::MISSING { 0 } else { symbol.as_str().len() as u32 };
    Name { symbol, span: Span::new(start, start + length) }
}

impl Checker<'_> {
    /// Checks the body of a loop, and says whether a `break` leaves it.
    pub(super) fn loop_body(&mut self, body: uir::NodeId, label: Option<Name>) -> (NodeId, bool) {
        if let Some(label) = label {
            self.mention(label.span, self.at(label.span), MentionKind::Label, None);
            if let Some(outer) =
                self.draft.loops.iter().find(|open| open.is_named(label.symbol)).and_then(|open| open.label)
            {
                self.error(wording::clash(self.at(label.span), "label", label.symbol, "label", self.at(outer.span)));
            }
        }
        self.draft.loops.push(OpenLoop { label, is_left: false, is_hidden: false });
        let (body, _) = self.block(body);
        (body, self.draft.loops.pop().is_some_and(|open| open.is_left))
    }

    /// How many loops a `break` or `continue` leaves on the way to its own.
    pub(super) fn jump(&mut self, node: uir::NodeId, label: Name, is_break: bool) -> u32 {
        let is_target = |open: &OpenLoop| {
            if label.symbol == Symbol::MISSING { !open.is_hidden } else { open.is_named(label.symbol) }
        };
        let Some(position) = self.draft.loops.iter().rposition(is_target) else {
            self.stray_jump(node, label, if is_break { "break" } else { "continue" });
            return 0;
        };
        let target = &mut self.draft.loops[position];
        target.is_left |= is_break;
        if let Some(declared) = target.label.filter(|declared| declared.symbol == label.symbol) {
            self.mention(label.span, self.at(declared.span), MentionKind::Label, None);
        }
        (self.draft.loops.len() - 1 - position) as u32
    }

    #[cold]
    fn stray_jump(&mut self, node: uir::NodeId, label: Name, keyword: &str) {
        if self.draft.loops.iter().all(|open| open.is_hidden) {
            return self.error_at(self.span(node), format!("`{keyword}` cannot be used outside a loop"));
        }
        let error = self.diagnostic(label.span, format!("no loop around this has the label `{}`", label.symbol));
        let labels = self.draft.loops.iter().filter_map(|open| Some(open.label?.symbol.as_str()));
        let error = match self.closest(label.symbol.as_str(), labels) {
            None => error.note(format!("a label stands before its loop, as in `{}: while …`", label.symbol)),
            meant => wording::suggest(error, meant),
        };
        self.error(error);
    }
}
