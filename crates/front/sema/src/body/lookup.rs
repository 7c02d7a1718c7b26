//! `m[key]`: as a value, and as a step of a place.
//!
//! It is checked as a value, `m.entries[builtin_position(m, key)].value`, and noted as a [`Lookup`]. An assignment or a
//! call that turns out to write to it then settles the place.

use cerune_base::{FuncId, List, NodeId, Span, Symbol};
use cerune_hir::{BinaryOp, Node, TypeId};
use cerune_uir as uir;

use super::path::{Atom, Path, Step, WrittenStep};
use super::{Because, Typed};
use crate::checker::Checker;

const POSITION: &str = "builtin_position";

#[derive(Clone, Copy)]
pub(super) struct Lookup {
    pub map: NodeId,
    pub key: NodeId,
    /// The nodes that read the value are those from `first` through `node`.
    pub first: NodeId,
    pub node: NodeId,
}

impl Checker<'_> {
    /// The function `name`, with the generic arguments of `ty`, if that is a type of the library whose module has one.
    pub(super) fn library_hook(&self, ty: TypeId, name: &str) -> Option<FuncId> {
        let (decl, args) = self.unit.declaration(ty)?;
        let file = Some(self.unit.file_of(decl)).filter(|file| file.source.kind.is_bundled())?;
        Some(self.unit.instantiate(file.scope().get(Symbol::intern(name)).function.get()?, args))
    }

    /// A call that the source does not spell.
    pub(super) fn implied_call(&mut self, func: FuncId, args: &[NodeId], span: Span) -> Typed {
        let ty = self.use_function(func, true, span).result;
        let args = self.draft.body.lists.push(args);
        self.call_of(func, args, ty, span)
    }

    pub(super) fn is_map(&self, ty: TypeId) -> bool {
        self.library_hook(ty, POSITION).is_some()
    }

    fn map_function(&self, map: TypeId, name: &str) -> FuncId {
        self.library_hook(map, name).expect("a type that has keys has all their functions")
    }

    pub(super) fn position_of_key(&mut self, map: Typed, key: NodeId, span: Span) -> NodeId {
        self.implied_call(self.map_function(map.ty, POSITION), &[map.node, key], span).node
    }

    /// From a map to the value of its entry at `position`.
    pub(super) fn steps_to_value(&mut self, map: TypeId, position: Atom) -> [(Step, TypeId); 3] {
        let unit = self.unit;
        let mut field = |ty, name| {
            let shape = unit.shape(self.worker, ty);
            let number = unit.resolved_field(shape, Symbol::intern(name)).expect("a map has entries with values");
            (Step::Field(number), shape.variants[0].fields[number as usize].ty)
        };
        let entries = field(map, "entries");
        let entry = unit.array_element(entries.1).expect("the entries are an array");
        [entries, (Step::Element(position), entry), field(entry, "value")]
    }

    pub(super) fn value_of_key(&mut self, node: uir::NodeId, map: Typed, key: uir::NodeId) -> Typed {
        let span = self.span(node);
        self.extension(span, "indexing a map");
        let key_type = self.unit.declared(self.worker, self.map_function(map.ty, POSITION)).signature.params[1].ty;
        let key = self.check(key, key_type, Because::Context);
        let first = NodeId(self.draft.mark().nodes);
        let value = if self.is_repeatable(map.node) {
            let again = Typed { node: self.repeated(map.node), ty: map.ty };
            let position = self.position_of_key(again, key, span);
            let [entries, (_, entry), value] = self.steps_to_value(map.ty, Atom::ZERO);
            let base = self.take_step(map.node, entries.0, entries.1, span).node;
            let base = self.draft.push(Node::Index { base, index: position }, entry, span);
            self.take_step(base, value.0, value.1, span)
        } else {
            self.implied_call(self.map_function(map.ty, "builtin_value"), &[map.node, key], span)
        };
        self.draft.lookups.push(Lookup { map: map.node, key, first, node: value.node });
        value
    }

    /// Whether evaluating `node` twice over costs little and shows nothing.
    fn is_repeatable(&self, node: NodeId) -> bool {
        match self.draft.body.nodes[node] {
            Node::Scalar(_) | Node::Const(_) | Node::Local(_) => true,
            Node::Field { base, .. } => self.is_repeatable(base),
            Node::Index { base, index } => self.is_repeatable(index) && self.is_repeatable(base),
            _ => false,
        }
    }

    fn repeated(&mut self, node: NodeId) -> NodeId {
        let copy = match self.draft.body.nodes[node] {
            Node::Field { base, field } => Node::Field { base: self.repeated(base), field },
            Node::Index { base, index } => Node::Index { base: self.repeated(base), index: self.repeated(index) },
            leaf => leaf,
        };
        self.draft.push(copy, self.draft.body.types[node], self.draft.body.spans[node])
    }

    #[inline]
    fn has_key(&self, place: NodeId) -> bool {
        let is_key = |&(_, step): &(NodeId, WrittenStep)| matches!(step, WrittenStep::Key(_));
        !self.draft.lookups.is_empty() && !self.report.has_failed() && self.written_steps(place).1.iter().any(is_key)
    }

    /// `place = value`, or `place op= value`, whose span is `span`.
    #[inline]
    pub(super) fn store(&mut self, op: Option<BinaryOp>, place: NodeId, value: NodeId, span: Span) -> Node {
        if self.has_key(place) { self.store_by_key(op, place, value, span) } else { plain_store(op, place, value) }
    }

    #[inline(never)]
    fn store_by_key(&mut self, op: Option<BinaryOp>, place: NodeId, value: NodeId, span: Span) -> Node {
        if let (None, Some((map, WrittenStep::Key(key)))) = (op, self.last_step(place)) {
            let (ty, brackets) = (self.draft.body.types[map], self.draft.body.spans[place]);
            self.draft.retire(place);
            let map = self.draft.push(Node::Inout { place: map }, ty, span);
            let call = self.implied_call(self.map_function(ty, "insert"), &[map, key, value], brackets);
            return Node::Discard { value: call.node };
        }
        let (start, is_disturbed) = (self.draft.pending.len(), self.disturbs(value, place));
        let mut path = self.settle(place, is_disturbed);
        let (op, value) = if is_disturbed { (None, self.new_value(&mut path, op, value, span)) } else { (op, value) };
        let place = self.follow_path(&path, None).node;
        self.push_statement(plain_store(op, place, value), span);
        Node::Block { statements: self.draft.close_list(start), value: NodeId::NONE }
    }

    /// Works out what to store at `path`, which is then found anew.
    fn new_value(&mut self, path: &mut Path, op: Option<BinaryOp>, value: NodeId, span: Span) -> NodeId {
        let (ty, local) = (path.ty(), self.nameless_local(path.ty(), span));
        if let Some(op) = op {
            self.draft.body.locals[local].is_writable = true;
            let old = self.follow_path(path, None).node;
            self.push_statement(Node::Let { local, value: old }, span);
            let place = self.draft.push(Node::Local(local), ty, span);
            self.push_statement(Node::Update { op, place, value }, span);
        } else {
            self.check_indices(path);
            self.push_statement(Node::Let { local, value }, span);
        }
        self.look_up_again(path);
        self.draft.push(Node::Local(local), ty, span)
    }

    /// A call, of which any `&` argument may have keys.
    #[inline]
    pub(super) fn call_of(&mut self, func: FuncId, args: List, ty: TypeId, span: Span) -> Typed {
        if !self.draft.lookups.is_empty()
            && self.draft.body.lists[args].iter().any(|&arg| self.lent_by_key(arg).is_some())
        {
            return self.call_by_key(func, args, ty, span);
        }
        Typed { node: self.draft.push(Node::Call { func, args }, ty, span), ty }
    }

    /// The place of `arg`, if it is a `&` before one that has a key.
    fn lent_by_key(&self, arg: NodeId) -> Option<NodeId> {
        match self.draft.body.nodes[arg] {
            Node::Inout { place } if self.has_key(place) => Some(place),
            _ => None,
        }
    }

    /// The arguments are evaluated ahead of the call, up to the last that has a key or may move an entry.
    #[inline(never)]
    fn call_by_key(&mut self, func: FuncId, args: List, ty: TypeId, span: Span) -> Typed {
        let mut args = self.draft.body.lists[args].to_vec();
        let operand = |arg: NodeId| if let Node::Inout { place } = self.draft.body.nodes[arg] { place } else { arg };
        let (mut count, mut is_disturbed) = (0, vec![false; args.len()]);
        for (position, &arg) in args.iter().enumerate() {
            let Some(place) = self.lent_by_key(arg) else { continue };
            let last_writer = (position + 1..args.len()).rfind(|&later| self.disturbs(operand(args[later]), place));
            is_disturbed[position] = last_writer.is_some();
            count = count.max(1 + last_writer.unwrap_or(position));
        }

        let (start, mut paths) = (self.draft.pending.len(), Vec::<(usize, Path)>::new());
        for (position, arg) in args[..count].iter_mut().enumerate() {
            if let Some((_, earlier)) = paths.last_mut() {
                self.check_indices(earlier);
            }
            if let Node::Inout { place } = self.draft.body.nodes[*arg] {
                self.draft.retire(*arg);
                paths.push((position, self.settle(place, is_disturbed[position])));
            } else {
                let Atom(node, ty) = self.atom(*arg);
                *arg = self.draft.push(node, ty, self.draft.body.spans[*arg]);
            }
        }
        for (position, path) in paths {
            if is_disturbed[position] {
                self.look_up_again(&path);
            }
            let place = self.follow_path(&path, None).node;
            args[position] = self.draft.push(Node::Inout { place }, path.ty(), self.draft.body.spans[args[position]]);
        }
        let args = self.draft.body.lists.push(&args);
        let mut last = self.draft.push(Node::Call { func, args }, ty, span);
        if ty == TypeId::VOID {
            last = self.draft.push(Node::Discard { value: last }, ty, span);
        }
        Typed { node: self.block_giving(start, last, ty, span), ty }
    }
}

fn plain_store(op: Option<BinaryOp>, place: NodeId, value: NodeId) -> Node {
    op.map_or(Node::Assign { place, value }, |op| Node::Update { op, place, value })
}
