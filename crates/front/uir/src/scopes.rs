//! Finds the local that a name means.
//!
//! A table indexed by symbol holds the latest binding of each name, and each binding the one that it hides. Names are
//! asked for in source order, so a binding enters when a use passes its start, and leaves when one passes its end.
//! Cost: one load for a name, and each binding enters and leaves once.

use cerune_base::Symbol;
use cerune_syntax::Binding;

use crate::{Local, LocalId};

#[derive(Clone, Copy)]
struct Latest {
    local: LocalId,
    scope_end: u32,
}

const UNBOUND: Latest = Latest { local: LocalId::NONE, scope_end: u32::MAX };

/// Between declarations, every name is unbound.
#[derive(Default)]
pub(crate) struct Scopes {
    latest: Vec<Latest>,
    /// For each binding that has entered, the one that it hides.
    hidden: Vec<Latest>,
    /// No binding is waiting to enter before this offset.
    next_entry: u32,
}

impl Scopes {
    /// The local that `name` means at `offset`, or `NONE`. Adds to `locals` the bindings that have become visible.
    #[inline(always)]
    pub(crate) fn find(&mut self, name: Symbol, offset: u32, bindings: &[Binding], locals: &mut Vec<Local>) -> LocalId {
        if offset >= self.next_entry {
            self.enter_until(offset, bindings, locals);
        }
        self.visible(name, offset).local
    }

    #[inline(always)]
    fn visible(&mut self, name: Symbol, offset: u32) -> Latest {
        let Some(latest) = self.latest.get_mut(name.index()) else { return UNBOUND };
        while latest.scope_end <= offset {
            *latest = self.hidden[latest.local.0 as usize];
        }
        *latest
    }

    fn enter_until(&mut self, offset: u32, bindings: &[Binding], locals: &mut Vec<Local>) {
        for &Binding { name, kind, is_writable, annotation, scope, depth } in &bindings[self.hidden.len()..] {
            if scope.start > offset {
                self.next_entry = scope.start;
                return;
            }
            let hidden = self.visible(name.symbol, scope.start);
            let is_sibling = hidden.local.get().is_some_and(|local| bindings[local.0 as usize].depth == depth);
            let redeclares = is_sibling && name.symbol != Symbol::MISSING;
            locals.push(Local {
                name,
                kind,
                is_writable,
                annotation,
                hides: hidden.local,
                redeclares,
                scope_end: scope.end,
            });
            if self.latest.len() <= name.symbol.index() {
                self.latest.resize(name.symbol.index() + 1, UNBOUND);
            }
            self.latest[name.symbol.index()] =
                Latest { local: LocalId(self.hidden.len() as u32), scope_end: scope.end };
            self.hidden.push(hidden);
        }
        self.next_entry = u32::MAX;
    }

    /// Ends a declaration, adding the rest of its `bindings` to `locals`.
    pub(crate) fn finish(&mut self, bindings: &[Binding], locals: &mut Vec<Local>) {
        self.enter_until(u32::MAX, bindings, locals);
        for binding in bindings {
            self.latest[binding.name.symbol.index()] = UNBOUND;
        }
        self.hidden.clear();
        self.next_entry = 0;
    }
}
