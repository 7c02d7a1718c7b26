//! Tuples: their values and parts, and the declarations and assignments that take them apart.

use cerune_base::{NodeId, Span, Symbol};
use cerune_hir::{Build, Node, TypeId};
use cerune_uir as uir;

use super::pattern::Conditions;
use super::{ANY, Typed};
use crate::checker::Checker;
use crate::wording;

/// What a part of a tuple is assigned to.
enum Target {
    Nothing,
    Place(uir::NodeId, Typed),
    Tuple(uir::NodeId, Vec<Target>),
}

impl Checker<'_> {
    pub(super) fn tuple(&mut self, node: uir::NodeId, parts: &[uir::NodeId], expected: TypeId) -> Typed {
        let wanted = expected.get().and_then(|ty| self.unit.tuple_parts(ty));
        let otherwise = if expected == TypeId::ERROR { expected } else { ANY };
        let expectation =
            |position: usize| wanted.and_then(|wanted| wanted.get(position).copied()).unwrap_or(otherwise);
        let parts =
            parts.iter().enumerate().map(|(position, &part)| self.expression(part, expectation(position))).collect();
        self.tuple_of(node, parts)
    }

    pub(super) fn tuple_of(&mut self, node: uir::NodeId, parts: Vec<Typed>) -> Typed {
        let ty = self.unit.tuple_type(parts.iter().map(|part| part.ty).collect());
        self.complete(ty, self.span(node));
        let fields = (0..).zip(parts.iter().map(|part| part.node)).collect();
        let build = self.draft.body.builds.push(Build { variant: 0, base: NodeId::NONE, fields });
        self.emit(node, Node::Build(build), ty)
    }

    /// `value.0`, where `value` has these `parts`.
    pub(super) fn tuple_part(&mut self, node: uir::NodeId, value: Typed, parts: &[TypeId], name: Symbol) -> Typed {
        if let Ok(field) = name.as_str().parse::<u32>()
            && let Some(&ty) = parts.get(field as usize)
        {
            return self.emit(node, Node::Field { base: value.node, field }, ty);
        }
        let message = format!("`{}` has no part `{name}`", self.type_name(value.ty));
        let error = self.diagnostic(self.last_name_in(self.span(node), name), message);
        let error = match parts.len() {
            0 => error,
            count => error.label(format!("its parts are `0` to `{}`", count - 1)),
        };
        self.error_unless_broken(self.decl, error);
        self.failed()
    }

    /// The parts of `ty`, which `count` parts at `span` take apart. `None` after an error.
    pub(super) fn parts_taken(&mut self, ty: TypeId, count: usize, span: Span) -> Option<Vec<TypeId>> {
        match self.unit.tuple_parts(ty) {
            Some(parts) if parts.len() == count => return Some(parts.to_vec()),
            _ if self.unless_open(ty) == TypeId::ERROR => self.poison(),
            _ => {
                let message = format!(
                    "this takes a tuple of {}, but the value is `{}`",
                    wording::count(count, "part"),
                    self.type_name(ty)
                );
                self.error_unless_broken(self.decl, self.diagnostic(span, message));
            }
        }
        None
    }

    /// Declares the parts of the local `whole`, by statements that go on the pending list.
    pub(super) fn unpack(&mut self, whole: uir::LocalId, pattern: uir::PatternId) {
        let (holder, ty) = self.draft.locals[whole.0 as usize];
        let (root, mut conditions) = (self.draft.parts.root(ty), Conditions::default());
        match self.draft.alias(holder).cloned() {
            Some(path) => _ = self.draft.parts.lent.insert(root, path),
            None => self.draft.parts.hold(root, holder),
        }
        self.pattern(&self.code.patterns[pattern.0 as usize], root, &mut conditions);
        self.alias_bindings(&conditions.bindings);
        self.push_bindings(&conditions.bindings);
    }

    /// `(a, b) = value`.
    pub(super) fn assign_parts(&mut self, place: uir::NodeId, value: uir::NodeId) -> Node {
        let target = self.target(place);
        let Typed { node: checked, ty } = self.assigned_value(value, &target);
        let (start, span) = (self.draft.pending.len(), self.span(value));
        let (holder, root) = (self.nameless_local(ty, span), self.draft.parts.root(ty));
        self.draft.parts.hold(root, holder);
        let whole = self.draft.push(Node::Let { local: holder, value: checked }, TypeId::VOID, span);
        self.draft.pending.push(whole);
        self.store_parts(&target, root);
        Node::Block { statements: self.draft.close_list(start), value: NodeId::NONE }
    }

    fn target(&mut self, node: uir::NodeId) -> Target {
        match self.code.nodes[node] {
            uir::Node::Block { .. } => Target::Nothing,
            uir::Node::Tuple { parts } => {
                Target::Tuple(node, self.code.lists[parts].iter().map(|&part| self.target(part)).collect())
            }
            _ => Target::Place(node, self.place(node)),
        }
    }

    /// `None` if it has a `_`.
    fn target_type(&mut self, target: &Target) -> Option<TypeId> {
        match target {
            Target::Nothing => None,
            Target::Place(_, place) => Some(place.ty),
            Target::Tuple(node, parts) => {
                let ty = self.unit.tuple_type(parts.iter().map(|part| self.target_type(part)).collect::<Option<_>>()?);
                self.complete(ty, self.span(*node));
                Some(ty)
            }
        }
    }

    fn assigned_value(&mut self, value: uir::NodeId, target: &Target) -> Typed {
        match (self.code.nodes[value], target) {
            (uir::Node::Tuple { parts }, Target::Tuple(_, targets))
                if self.code.lists[parts].len() == targets.len() =>
            {
                let parts = self.code.lists[parts].iter().zip(targets);
                let parts = parts.map(|(&part, target)| self.assigned_value(part, target)).collect();
                self.tuple_of(value, parts)
            }
            _ => {
                let expected = self.target_type(target).unwrap_or(ANY);
                self.expression(value, expected)
            }
        }
    }

    fn store_parts(&mut self, target: &Target, part: super::pattern::PartId) {
        let ty = self.draft.parts[part].ty;
        match *target {
            Target::Nothing => {}
            Target::Place(written, place) => {
                if ty != place.ty && ty != TypeId::ERROR && place.ty != TypeId::ERROR && !self.may_agree(ty, place.ty) {
                    let message = format!(
                        "this is `{}`, but its part of the value is `{}`",
                        self.type_name(place.ty),
                        self.type_name(ty)
                    );
                    self.error_at(self.place_span(written), message);
                }
                let value = self.value_of(part, self.span(written));
                let store = self.store(None, place.node, value, self.span(written));
                self.push_statement(store, self.span(written));
            }
            Target::Tuple(node, ref targets) => {
                let types = self.parts_taken(ty, targets.len(), self.span(node)).unwrap_or_default();
                for ((target, ty), field) in targets.iter().zip(types).zip(0..) {
                    let inner = self.draft.parts.inner(part, None, field, ty);
                    self.store_parts(target, inner);
                }
            }
        }
    }
}
