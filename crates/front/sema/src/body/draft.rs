//! A body under construction, in buffers that a worker reuses.

use std::cell::RefCell;
use std::sync::Arc;

use cerune_base::{List, Map, NodeId, Set, Span};
use cerune_hir::{Bits, Body, FunctionKind, LocalId, Node, TypeId};
use cerune_uir as uir;

use super::compare::TypingOrder;
use super::defaults::LiteralDefaults;
use super::lookup::Lookup;
use super::path::Path;

thread_local! {
    /// There are several, since a body may need a constant, which is a body too.
    static SPARE: RefCell<Vec<Draft>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct Draft {
    /// Until it is finished, its `callees` hold one entry for each call.
    pub body: Body,
    pub kind: FunctionKind,
    pub result: TypeId,
    /// Locals before this one belong to the functions around a closure; 0 outside one.
    pub(super) first_own_local: u32,
    pub(super) closure: Option<Box<super::closure::OpenClosure>>,
    /// The HIR id and the type of each UIR local that has been declared.
    pub(super) locals: Vec<(LocalId, TypeId)>,
    /// The items of the lists that are still open, innermost last.
    pub(super) pending: Vec<NodeId>,
    /// The operators that wait for their left operand, innermost last.
    pub(super) spine: Vec<uir::NodeId>,
    /// Innermost last.
    pub(super) loops: Vec<super::jump::OpenLoop>,
    pub(super) parts: super::pattern::Parts,
    /// By rising node.
    pub(super) lookups: Vec<Lookup>,
    /// What each binding of a `&place` stands for, by rising local.
    pub(super) aliases: Vec<(LocalId, Path)>,
    /// Innermost last.
    pub(super) loans: Vec<super::loan::Loan>,
    /// How the sides of each comparison were typed, if that took more than one try.
    pub(super) plans: Map<uir::NodeId, TypingOrder>,
    /// Of each wide struct that the body has made.
    pub(super) literal_defaults: Map<TypeId, Option<Arc<LiteralDefaults>>>,
}

/// The size of a draft at some moment, to which it can be cut back.
#[derive(Default)]
pub(crate) struct Mark {
    pub nodes: u32,
    pub locals: u32,
    lists: u32,
    builds: u32,
    loops: u32,
    matches: u32,
    callees: u32,
}

impl Default for Draft {
    fn default() -> Self {
        let (nodes, types, spans, lists, locals, builds, loops, matches, callees) = Default::default();
        let (root, conditions) = (NodeId::NONE, Vec::new());
        let body = Body { nodes, types, spans, lists, locals, builds, loops, matches, root, callees, conditions };
        let (locals, pending, spine, loops, plans, literal_defaults) = Default::default();
        Self {
            body,
            kind: FunctionKind::Plain,
            result: TypeId::VOID,
            first_own_local: 0,
            closure: None,
            locals,
            pending,
            spine,
            loops,
            parts: Default::default(),
            lookups: Vec::new(),
            aliases: Vec::new(),
            loans: Vec::new(),
            plans,
            literal_defaults,
        }
    }
}

impl Draft {
    pub fn spare() -> Self {
        SPARE.with_borrow_mut(Vec::pop).unwrap_or_default()
    }

    pub fn put_away(mut self) {
        self.truncate(&Mark::default());
        (self.first_own_local, self.closure) = (0, None);
        self.plans.clear();
        self.parts.clear();
        self.literal_defaults.clear();
        self.body.root = NodeId::NONE;
        SPARE.with_borrow_mut(|spare| spare.push(self));
    }

    pub(super) fn start(&mut self, locals: usize, kind: FunctionKind, result: TypeId) {
        (self.kind, self.result) = (kind, result);
        self.locals.clear();
        self.locals.resize(locals, (LocalId::NONE, TypeId::ERROR));
    }

    /// Room is made first, so that `node` is written straight into its row and never passes through the stack.
    #[inline(always)]
    pub fn push(&mut self, node: Node, ty: TypeId, span: Span) -> NodeId {
        while !(has_room(&self.body.nodes.rows) && has_room(&self.body.types.rows) && has_room(&self.body.spans.rows)) {
            self.grow();
        }
        self.body.types.rows.push(ty);
        self.body.spans.rows.push(span);
        self.body.nodes.push(node)
    }

    #[cold]
    fn grow(&mut self) {
        const LEAST_GROWTH: usize = 256;
        self.body.nodes.rows.reserve(LEAST_GROWTH);
        self.body.types.rows.reserve(LEAST_GROWTH);
        self.body.spans.rows.reserve(LEAST_GROWTH);
    }

    /// Makes a list of the pending items from `start` on.
    #[inline]
    pub(super) fn close_list(&mut self, start: usize) -> List {
        let list = self.body.lists.push(&self.pending[start..]);
        self.pending.truncate(start);
        list
    }

    /// A block that returns `value`.
    pub fn returning(&mut self, value: NodeId) -> NodeId {
        let span = self.body.spans[value];
        let statement = self.push(Node::Return { value }, TypeId::VOID, span);
        let statements = self.body.lists.push(&[statement]);
        self.push(Node::Block { statements, value: NodeId::NONE }, TypeId::VOID, span)
    }

    /// A block that returns `value`, or only evaluates it if it is `void`.
    pub fn ending_with(&mut self, value: NodeId) -> NodeId {
        if self.body.types[value] != TypeId::VOID {
            return self.returning(value);
        }
        let span = self.body.spans[value];
        let is_call = matches!(self.body.nodes[value], Node::Call { .. });
        let statement = if is_call { self.push(Node::Discard { value }, TypeId::VOID, span) } else { value };
        let statements = self.body.lists.push(&[statement]);
        self.push(Node::Block { statements, value: NodeId::NONE }, TypeId::VOID, span)
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        let body = &self.body;
        Mark {
            nodes: body.nodes.len() as u32,
            locals: body.locals.len() as u32,
            lists: body.lists.items.len() as u32,
            builds: body.builds.len() as u32,
            loops: body.loops.len() as u32,
            matches: body.matches.len() as u32,
            callees: body.callees.len() as u32,
        }
    }

    pub fn truncate(&mut self, mark: &Mark) {
        let body = &mut self.body;
        body.nodes.rows.truncate(mark.nodes as usize);
        body.types.rows.truncate(mark.nodes as usize);
        body.spans.rows.truncate(mark.nodes as usize);
        body.locals.rows.truncate(mark.locals as usize);
        body.lists.items.truncate(mark.lists as usize);
        body.builds.rows.truncate(mark.builds as usize);
        body.loops.rows.truncate(mark.loops as usize);
        body.matches.rows.truncate(mark.matches as usize);
        body.callees.truncate(mark.callees as usize);
        while body.conditions.pop_if(|condition| condition.body.0 >= mark.nodes).is_some() {}
        while self.lookups.pop_if(|lookup| lookup.node.0 >= mark.nodes).is_some() {}
        while self.aliases.pop_if(|(local, _)| local.0 >= mark.locals).is_some() {}
    }

    #[inline]
    pub(super) fn lookup(&self, node: NodeId) -> Option<Lookup> {
        self.lookups.binary_search_by_key(&node, |lookup| lookup.node).ok().map(|found| self.lookups[found])
    }

    #[inline]
    pub(super) fn alias(&self, local: LocalId) -> Option<&Path> {
        self.aliases.binary_search_by_key(&local, |&(alias, _)| alias).ok().map(|found| &self.aliases[found].1)
    }

    /// Leaves a scalar in the row of a node that will have no parent. The nodes that read a map's value go together.
    pub(super) fn retire(&mut self, node: NodeId) {
        for node in (self.lookup(node).map_or(node, |lookup| lookup.first).0..=node.0).map(NodeId) {
            (self.body.nodes[node], self.body.types[node]) = (Node::Scalar(Bits::new(0)), TypeId::BOOL);
        }
    }

    /// Moves the body out, into storage of its exact size.
    pub fn finish(&mut self) -> Body {
        const FEW_CALLS: usize = 32;
        let body = &mut self.body;
        let mut callees = Vec::with_capacity(body.callees.len().min(FEW_CALLS));
        let mut later = Set::default();
        for callee in body.callees.drain(..) {
            let is_early = callees[..callees.len().min(FEW_CALLS)].contains(&callee);
            if !is_early && (callees.len() < FEW_CALLS || later.insert(callee)) {
                callees.push(callee);
            }
        }
        Body {
            nodes: moved(&mut body.nodes.rows).into(),
            types: moved(&mut body.types.rows).into(),
            spans: moved(&mut body.spans.rows).into(),
            lists: cerune_base::Lists { items: moved(&mut body.lists.items) },
            locals: moved(&mut body.locals.rows).into(),
            builds: moved(&mut body.builds.rows).into(),
            loops: moved(&mut body.loops.rows).into(),
            matches: moved(&mut body.matches.rows).into(),
            root: body.root,
            callees,
            conditions: std::mem::take(&mut body.conditions),
        }
    }
}

#[inline]
fn has_room<T>(rows: &Vec<T>) -> bool {
    rows.len() != rows.capacity()
}

fn moved<T>(rows: &mut Vec<T>) -> Vec<T> {
    let mut exact = Vec::with_capacity(rows.len());
    exact.append(rows);
    exact
}
