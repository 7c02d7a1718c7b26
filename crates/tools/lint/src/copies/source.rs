//! What an expression is a copy of, and where a statement stores a value.

use cerune_base::FuncId;
use cerune_hir::Program;
use cerune_uir::{Node, NodeId};

use super::Finder;

/// The library's functions that touch only a few elements.
const SLIGHT_FUNCTIONS: [&str; 8] = ["contains", "ensure", "get_or", "insert", "len", "pop", "push", "swap"];

#[derive(Clone, Copy)]
pub struct Source {
    pub origin: Origin,
    pub manner: Manner,
    /// The expression that reads the origin.
    pub node: NodeId,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Place(NodeId),
    /// `map.get_or(key, default)` and its kin. `default` may be `NONE`.
    Entry {
        map: NodeId,
        key: NodeId,
        default: NodeId,
    },
}

#[derive(Clone, Copy)]
pub enum Manner {
    Plain,
    /// `a[..]`, which copies at once.
    Sliced,
    /// By way of a branch or a pattern.
    Indirect,
    /// By way of a function that changes a little of it, while the origin still holds it.
    Changed {
        by: &'static str,
    },
}

impl Origin {
    pub fn holder(self) -> NodeId {
        let (Self::Place(holder) | Self::Entry { map: holder, .. }) = self;
        holder
    }
}

impl<'a> Finder<'a> {
    pub(super) fn source(&self, node: NodeId) -> Option<Source> {
        let (declaration, code) = (self.declaration, self.declaration.code);
        let source = |origin, manner| Some(Source { origin, manner, node });
        let indirect = |inner: Option<Source>| source(inner?.origin, Manner::Indirect);
        match code.nodes[node] {
            Node::Local(local)
                if let Some(entry) =
                    declaration.binders().source(declaration, local).and_then(|it| self.looked_up(it)) =>
            {
                indirect(Some(entry))
            }
            _ if declaration.root(node).is_some() => source(Origin::Place(node), Manner::Plain),
            Node::Slice { .. } => match self.slice(node)? {
                [whole, NodeId::NONE, NodeId::NONE] if self.is_buffer(declaration.span(node)) => {
                    source(Origin::Place(whole), Manner::Sliced)
                }
                _ => None,
            },
            Node::Match { subject, .. } => indirect(self.looked_up(subject)),
            Node::If { branches, .. }
                if let [test, first, ..] = code.lists[branches]
                    && self.map_call(test, "contains").is_some()
                    && self.is_element(first) =>
            {
                source(Origin::Place(first), Manner::Indirect)
            }
            _ => self.entry(node).and_then(|entry| source(entry, Manner::Plain)).or_else(|| self.changed(node)),
        }
    }

    /// `map.get(key)`.
    pub(super) fn looked_up(&self, node: NodeId) -> Option<Source> {
        let &[map, key] = self.map_call(node, "get")? else { return None };
        Some(Source { origin: Origin::Entry { map, key, default: NodeId::NONE }, manner: Manner::Indirect, node })
    }

    fn entry(&self, node: NodeId) -> Option<Origin> {
        let (option, default) = match self.declaration.call(node)? {
            ("or", &[option, default]) => (option, default),
            ("unwrap", &[option]) => (option, NodeId::NONE),
            _ => {
                let &[map, key, default] = self.map_call(node, "get_or")? else { return None };
                return Some(Origin::Entry { map, key, default });
            }
        };
        let &[map, key] = self.map_call(option, "get")? else { return None };
        Some(Origin::Entry { map, key, default })
    }

    /// The argument of which `call` gives a slightly changed copy.
    pub(super) fn changed(&self, call: NodeId) -> Option<Source> {
        let (declaration, linter) = (self.declaration, self.declaration.module.linter);
        let ((by, args), span) = (declaration.call(call)?, declaration.span(call));
        let facts = declaration.facts();
        let callee = facts.call(span).filter(|_| self.is_buffer(span))?.callee;
        let is_copied = |&(position, &arg): &(usize, &NodeId)| {
            facts.ty(declaration.span(arg)) == facts.ty(span)
                && self.does_little(callee)
                && linter.modes.of(linter.unit, callee).is_written(position)
                && !facts.moved(linter).arguments.contains(&(span, position))
        };
        let (_, &node) = args.iter().enumerate().find(is_copied)?;
        let origin = declaration.root(node).map(|_| Origin::Place(node)).or_else(|| self.entry(node))?;
        Some(Source { origin, manner: Manner::Changed { by }, node })
    }

    /// Whether `func` is the user's, and has no loop and no call that could hide one.
    fn does_little(&self, func: FuncId) -> bool {
        let unit = self.declaration.module.linter.unit;
        !unit.signature(func).source.is_bundled()
            && unit
                .check(func)
                .is_ok_and(|body| body.loops.rows.is_empty() && body.callees.iter().all(|&it| self.is_slight(it)))
    }

    fn is_slight(&self, func: FuncId) -> bool {
        let unit = self.declaration.module.linter.unit;
        let signature = unit.signature(func);
        let name = signature.name.as_str();
        let goes_through_array = matches!(name, "contains" | "insert") && unit.file(signature.file).name == "std:array";
        signature.source.is_bundled()
            && (SLIGHT_FUNCTIONS.contains(&name) || name == "builtin_position")
            && !goes_through_array
    }

    /// The length of an array is no call in the HIR.
    pub(super) fn is_slight_call(&self, call: NodeId) -> bool {
        let (declaration, is_length) = (self.declaration, matches!(self.declaration.call(call), Some(("len", _))));
        declaration.facts().call(declaration.span(call)).map_or(is_length, |call| self.is_slight(call.callee))
    }

    /// The arguments of `node`, if it calls this function of `std:map`.
    fn map_call(&self, node: NodeId, function: &str) -> Option<&'a [NodeId]> {
        let (declaration, unit) = (self.declaration, self.declaration.module.linter.unit);
        let (_, args) = declaration.call(node).filter(|&(name, _)| name == function)?;
        let callee = declaration.facts().call(declaration.span(node))?.callee;
        (unit.file(unit.signature(callee).file).name == "std:map").then_some(args)
    }

    /// The whole and its two bounds, which may be `NONE`.
    pub(super) fn slice(&self, node: NodeId) -> Option<[NodeId; 3]> {
        let parts = match self.declaration.code.nodes[node] {
            Node::Slice { parts } => &self.declaration.code.lists[parts],
            Node::Call { .. } => self.declaration.call(node).filter(|&(name, _)| name == "array_copy_range")?.1,
            _ => return None,
        };
        parts.try_into().ok()
    }

    /// Where an assignment or a map's `insert` stores, and what.
    pub(super) fn store(&self, statement: NodeId) -> Option<(Origin, NodeId)> {
        match self.declaration.code.nodes[statement] {
            Node::Assign { place, value } => Some((Origin::Place(place), value)),
            Node::Perform { call } if let Some(&[map, key, value]) = self.map_call(call, "insert") => {
                Some((Origin::Entry { map: self.declaration.unlent(map), key, default: NodeId::NONE }, value))
            }
            _ => None,
        }
    }

    /// Whether `statement` stores `value` at `origin`.
    pub(super) fn puts_back(&self, statement: NodeId, origin: Origin, value: NodeId) -> bool {
        let compact = |origin| self.spelling(origin).split_whitespace().collect::<String>();
        self.store(statement).is_some_and(|(target, stored)| stored == value && compact(target) == compact(origin))
    }

    /// As a place.
    pub(super) fn spelling(&self, origin: Origin) -> String {
        let spell = |node| self.declaration.spelling(node);
        match origin {
            Origin::Place(place) => spell(place).to_owned(),
            Origin::Entry { map, key, .. } => format!("{}[{}]", spell(map), spell(key)),
        }
    }
}
