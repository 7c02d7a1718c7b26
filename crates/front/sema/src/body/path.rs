//! Places whose indices and keys have been evaluated, so that they can be named again and again.
//!
//! HIR has no step for a key, and no name for a part. So a place with either is *settled*: statements on the pending
//! list evaluate its operands into locals, and what remains is a [`Path`] of fields and elements.

use cerune_base::{NodeId, Span};
use cerune_hir::{Bits, Builtin, CompareOp, Conversion, LocalId, Node, TypeId};

use super::Typed;
use crate::checker::Checker;

/// A constant or a local that does not change.
#[derive(Clone, Copy)]
pub(super) struct Atom(pub Node, pub TypeId);

impl Atom {
    pub const ZERO: Self = Self(Node::Scalar(Bits::new(0)), TypeId::I64);
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    Root(LocalId),
    Field(u32),
    Element(Atom),
}

/// A step as the source has it.
#[derive(Clone, Copy)]
pub(super) enum WrittenStep {
    Field(u32),
    Index(NodeId),
    Key(NodeId),
}

/// A key that must be looked up again if the map may have changed.
#[derive(Clone, Copy)]
struct HeldKey {
    /// How many steps lead to the map.
    depth: usize,
    key: Atom,
    position: LocalId,
    span: Span,
}

#[derive(Clone)]
pub(super) struct Path {
    /// Each with the type of what it leads to.
    steps: Vec<(Step, TypeId, Span)>,
    keys: Vec<HeldKey>,
    /// How many steps lead through the last index that has not been checked; or 0.
    unchecked: usize,
}

impl Path {
    pub fn push(&mut self, step: Step, ty: TypeId, span: Span) {
        self.steps.push((step, ty, span));
    }

    pub fn ty(&self) -> TypeId {
        self.steps[self.steps.len() - 1].1
    }

    fn root(&self) -> LocalId {
        let Step::Root(local) = self.steps[0].0 else { unreachable!("a path starts at a local") };
        local
    }

    /// False only if the two start from different locals, or part at a field.
    pub fn may_overlap(&self, steps: impl IntoIterator<Item = Step>) -> bool {
        self.steps.iter().zip(steps).all(|(&(own, ..), other)| match (own, other) {
            (Step::Root(own), Step::Root(other)) => own == other,
            (Step::Field(own), Step::Field(other)) => own == other,
            _ => true,
        })
    }

    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.steps.iter().map(|&(step, ..)| step)
    }
}

impl Checker<'_> {
    /// The last step of the place `node`, and what that starts from.
    pub(super) fn last_step(&self, node: NodeId) -> Option<(NodeId, WrittenStep)> {
        match self.draft.body.nodes[node] {
            _ if let Some(lookup) = self.draft.lookup(node) => Some((lookup.map, WrittenStep::Key(lookup.key))),
            Node::Field { base, field } => Some((base, WrittenStep::Field(field))),
            Node::Index { base, index } => Some((base, WrittenStep::Index(index))),
            _ => None,
        }
    }

    /// The local at which `place` starts, and each step from there with its node.
    pub(super) fn written_steps(&self, mut place: NodeId) -> (NodeId, Vec<(NodeId, WrittenStep)>) {
        let mut steps = Vec::new();
        while let Some((base, step)) = self.last_step(place) {
            steps.push((place, step));
            place = base;
        }
        steps.reverse();
        (place, steps)
    }

    /// Whether evaluating `node` may write to the variable in which `place` lies.
    pub(super) fn disturbs(&self, node: NodeId, place: NodeId) -> bool {
        matches!(self.draft.body.nodes[self.written_steps(place).0], Node::Local(root) if self.writes_to(node, root))
    }

    fn writes_to(&self, node: NodeId, root: LocalId) -> bool {
        self.find_write(node, &|place| self.draft.body.root_local(place) == Some(root)).is_some()
    }

    /// A place that `node` assigns to or passes with `&`, and that is `wanted`.
    pub(super) fn find_write(&self, node: NodeId, wanted: &dyn Fn(NodeId) -> bool) -> Option<NodeId> {
        let body = &self.draft.body;
        let mut found = match body.nodes[node] {
            Node::Assign { place, .. } | Node::Update { place, .. } | Node::Inout { place } => {
                Some(place).filter(|&place| wanted(place))
            }
            _ => None,
        };
        body.each_child(node, |child| found = found.or_else(|| self.find_write(child, wanted)));
        found
    }

    /// Takes `place` apart. If it `is_disturbed` before it is used, the caller then has its keys looked up again.
    pub(super) fn settle(&mut self, place: NodeId, is_disturbed: bool) -> Path {
        let holds_keys = is_disturbed || self.disturbs(place, place);
        let (root, steps) = self.written_steps(place);
        let Node::Local(local) = self.draft.body.nodes[root] else { unreachable!("a place starts at a local") };
        let mut path = Path { steps: Vec::new(), keys: Vec::new(), unchecked: 0 };
        path.push(Step::Root(local), self.draft.body.types[root], self.draft.body.spans[root]);
        self.draft.retire(root);
        for (node, step) in steps {
            let (ty, span) = (self.draft.body.types[node], self.draft.body.spans[node]);
            self.draft.retire(node);
            match step {
                WrittenStep::Field(field) => path.push(Step::Field(field), ty, span),
                WrittenStep::Index(index) => {
                    let index = self.operand_of(&mut path, index);
                    path.push(Step::Element(index), ty, span);
                    path.unchecked = path.steps.len();
                }
                WrittenStep::Key(key) => self.step_by_key(&mut path, key, holds_keys, span),
            }
        }
        path
    }

    fn step_by_key(&mut self, path: &mut Path, mut key: NodeId, holds_key: bool, span: Span) {
        let (position, depth) = (self.nameless_local(TypeId::I64, span), path.steps.len());
        if holds_key {
            let held = self.operand_of(path, key);
            self.draft.body.locals[position].is_writable = true;
            path.keys.push(HeldKey { depth, key: held, position, span });
            key = self.draft.push(held.0, held.1, span);
        }
        let map = self.follow_steps(&path.steps, None);
        let value = self.position_of_key(map, key, span);
        self.push_statement(Node::Let { local: position, value }, span);
        for (step, ty) in self.steps_to_value(map.ty, Atom(Node::Local(position), TypeId::I64)) {
            path.push(step, ty, span);
        }
        path.unchecked = 0;
    }

    /// Evaluates the index or key that comes after `path`.
    fn operand_of(&mut self, path: &mut Path, node: NodeId) -> Atom {
        if !matches!(self.draft.body.nodes[node], Node::Scalar(_) | Node::Const(_) | Node::Local(_)) {
            self.check_indices(path);
        }
        let is_disturbed = self.writes_to(node, path.root());
        let atom = self.atom(node);
        if is_disturbed {
            self.look_up_again(path);
        }
        atom
    }

    /// Evaluates `node` now, for a use that comes later.
    pub(super) fn atom(&mut self, node: NodeId) -> Atom {
        let body = &self.draft.body;
        let (kind, ty, span) = (body.nodes[node], body.types[node], body.spans[node]);
        let stays = match kind {
            Node::Local(local) => !body.locals[local].is_writable,
            _ => matches!(kind, Node::Scalar(_) | Node::Const(_)),
        };
        if stays {
            self.draft.retire(node);
            return Atom(kind, ty);
        }
        let local = self.nameless_local(ty, span);
        self.push_statement(Node::Let { local, value: node }, span);
        Atom(Node::Local(local), ty)
    }

    pub(super) fn look_up_again(&mut self, path: &Path) {
        for &HeldKey { depth, key, position, span } in &path.keys {
            let (map, key) = (self.follow_steps(&path.steps[..depth], None), self.draft.push(key.0, key.1, span));
            let value = self.position_of_key(map, key, span);
            let place = self.draft.push(Node::Local(position), TypeId::I64, span);
            self.push_statement(Node::Assign { place, value }, span);
        }
    }

    /// Has a bad index stop the program now. The element is read only if it is not there, since it may be large.
    pub(super) fn check_indices(&mut self, path: &mut Path) {
        let steps = &path.steps[..std::mem::take(&mut path.unchecked)];
        let Some((&(Step::Element(index), _, span), outer)) = steps.split_last() else { return };
        let array = self.follow_steps(outer, None).node;
        let sides = [self.draft.push(index.0, index.1, span), self.length_of(array, span)];
        let [lhs, rhs] =
            sides.map(|operand| self.draft.push(Node::Convert { how: Conversion::Wrap, operand }, TypeId::U64, span));
        let is_bad = self.draft.push(Node::Compare { op: CompareOp::Ge, lhs, rhs }, TypeId::BOOL, span);
        let value = self.follow_steps(steps, None).node;
        let read = self.draft.push(Node::Discard { value }, TypeId::VOID, span);
        let branches = self.draft.body.lists.push(&[is_bad, read]);
        self.push_statement(Node::If { branches, otherwise: NodeId::NONE }, span);
    }

    pub(super) fn length_of(&mut self, array: NodeId, span: Span) -> NodeId {
        let args = self.draft.body.lists.push(&[array]);
        self.draft.push(Node::Builtin { op: Builtin::Length, args }, TypeId::I64, span)
    }

    /// The place that `path` is. Its nodes get the span of a `mention`, if there is one.
    pub(super) fn follow_path(&mut self, path: &Path, mention: Option<Span>) -> Typed {
        self.follow_steps(&path.steps, mention)
    }

    fn follow_steps(&mut self, steps: &[(Step, TypeId, Span)], mention: Option<Span>) -> Typed {
        let start = Typed { node: NodeId::NONE, ty: TypeId::VOID };
        steps.iter().fold(start, |base, &(step, ty, span)| self.take_step(base.node, step, ty, mention.unwrap_or(span)))
    }

    pub(super) fn take_step(&mut self, base: NodeId, step: Step, ty: TypeId, span: Span) -> Typed {
        let node = match step {
            Step::Root(local) => Node::Local(local),
            Step::Field(field) => Node::Field { base, field },
            Step::Element(index) => Node::Index { base, index: self.draft.push(index.0, index.1, span) },
        };
        Typed { node: self.draft.push(node, ty, span), ty }
    }

    pub(super) fn push_statement(&mut self, statement: Node, span: Span) {
        let statement = self.draft.push(statement, TypeId::VOID, span);
        self.draft.pending.push(statement);
    }
}
