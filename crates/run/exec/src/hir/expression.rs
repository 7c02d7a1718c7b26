//! Expressions: as words, as places to read, and into a slot.

use cerune_base::NodeId;
use cerune_hir::{Access, Build, Builtin, CompareOp, Moment, Node, TypeId, UnaryOp, When};

use super::Walk;
use crate::handler::{Action, Condition, Operand, Place};
use crate::number;
use crate::value::WORD;

impl<'a> Walk<'a, '_> {
    /// The value of an expression of a plain type.
    pub(super) fn word(&mut self, node: NodeId) -> Operand<'a> {
        let dest = self.frame.reserve(WORD);
        let operand = self.word_into(node, dest);
        self.frame.top = dest;
        operand
    }

    /// The same. If it is code, the last that it does is to write `dest`.
    pub(super) fn word_into(&mut self, node: NodeId, dest: usize) -> Operand<'a> {
        if self.is_compound(node) {
            let actions = self.capture(|walk| walk.operation(node, |walk| walk.compute(node, dest)));
            return self.at(node).between(&actions, Operand::Slot(dest), &[], dest);
        }
        self.word_operation(node, dest, |walk| walk.compute_word(node, dest))
    }

    /// Whether the expression is a sequence of actions, whatever its type.
    pub(super) fn is_compound(&self, node: NodeId) -> bool {
        matches!(
            self.body.nodes[node],
            Node::Block { .. }
                | Node::If { .. }
                | Node::Match { .. }
                | Node::First { .. }
                | Node::Fail
                | Node::Try { .. }
        )
    }

    fn compute_word(&mut self, node: NodeId, dest: usize) -> Operand<'a> {
        let (body, maker, ty) = (self.body, self.at(node), self.body.types[node]);
        match body.nodes[node] {
            Node::Scalar(bits) => Operand::Const(bits.get()),
            Node::SizeOf(of) => Operand::Const(self.loader.shape(of).stride as u64),
            Node::Build(build) => Operand::Const(body.builds[build].variant.into()),
            Node::Const(_) | Node::Local(_) | Node::Field { .. } | Node::Index { .. } => {
                maker.load(self.path(node), dest)
            }
            Node::Unary { op, operand } => maker.unary(op, ty, self.word(operand), dest),
            Node::Binary { op, lhs, rhs } => maker.binary(op, ty, self.word(lhs), self.word(rhs), dest),
            Node::Convert { how, operand } if number::is_identity(how, body.types[operand], ty) => {
                self.word_into(operand, dest)
            }
            Node::Convert { how, operand } => maker.convert(how, body.types[operand], ty, self.word(operand), dest),
            Node::Compare { op, lhs, rhs } if self.shape(lhs).is_plain => {
                maker.compare(op, body.types[lhs], self.word(lhs), self.word(rhs), dest)
            }
            Node::Compare { op, lhs, rhs } => {
                let sides = self.pin_all(&[lhs, rhs]);
                Operand::Code(maker.compare_places(op, sides[0], sides[1], dest))
            }
            Node::And { lhs, rhs } | Node::Or { lhs, rhs } => {
                let is_and = matches!(body.nodes[node], Node::And { .. });
                let condition = self.condition(lhs);
                let undecided = self.guarded_word(rhs, Moment::Before, dest, |walk| walk.word_into(rhs, dest));
                let decided = self.guarded_word(rhs, Moment::Skipped, dest, |_| Operand::Const((!is_and).into()));
                let condition = if is_and { condition } else { condition.negated() };
                Operand::Code(maker.branch(
                    condition,
                    &[Action::store(undecided, dest)],
                    &[Action::store(decided, dest)],
                ))
            }
            Node::Builtin { op: Builtin::Length, args } => maker.length(self.read(body.lists[args][0]), dest),
            Node::Call { func, args } => self.call(node, node, func, &body.lists[args], dest),
            Node::Raw { op, args } => Operand::Code(self.raw(node, op, &body.lists[args], dest)),
            Node::Panic { message } => Operand::Code(maker.panic(self.read(message))),
            other => unreachable!("{other:?} gives no word"),
        }
    }

    /// A word, after what dies at this moment of `node`.
    pub(super) fn guarded_word(
        &mut self,
        node: NodeId,
        moment: Moment,
        dest: usize,
        make: impl FnOnce(&mut Self) -> Operand<'a>,
    ) -> Operand<'a> {
        let releases = self.capture(|walk| walk.release(node, moment));
        self.at(node).between(&releases, make(self), &[], dest)
    }

    pub(super) fn condition(&mut self, node: NodeId) -> Condition<'a> {
        match self.body.nodes[node] {
            _ if self.moves.has_releases(node, Moment::After) => Condition::is(self.word(node), true),
            Node::Unary { op: UnaryOp::Not, operand } => self.condition(operand).negated(),
            Node::Compare { op, lhs, rhs } if self.shape(lhs).is_plain => {
                let (left, right) = (self.word(lhs), self.word(rhs));
                self.at(node).condition(op, self.body.types[lhs], left, right, self.frame.scratch())
            }
            _ => Condition::is(self.word(node), true),
        }
    }

    /// Follows a constant, or a path from a local or a temporary.
    pub(super) fn path(&mut self, node: NodeId) -> Place<'a> {
        match self.body.nodes[node] {
            Node::Const(value) => self.loader.constant(value, self.body.types[node]),
            Node::Local(local) => self.local(local),
            Node::Field { base, field } => {
                let (variant, field) = self.field_at(base, field);
                self.read(base).field(variant, field)
            }
            Node::Index { base, index } => self.at(node).element(self.read(base), self.word(index), false),
            other => unreachable!("{other:?} is no path"),
        }
    }

    pub(super) fn is_read_in_place(&self, node: NodeId) -> bool {
        matches!(self.body.nodes[node], Node::Const(_)) || self.moves.is_read_in_place(self.body, node)
    }

    /// A value that is no scalar, to be read once and at once.
    pub(super) fn read(&mut self, node: NodeId) -> Place<'a> {
        if self.is_read_in_place(node) { self.path(node) } else { self.temporary(node, false) }
    }

    /// Evaluates `node` into a temporary of the operation under way.
    pub(super) fn temporary(&mut self, node: NodeId, is_kept: bool) -> Place<'a> {
        let shape = self.shape(node);
        let slot = self.frame.reserve(shape.size);
        self.store(node, slot);
        self.hold(Place::slot(slot, shape), is_kept);
        Place::slot(slot, shape)
    }

    /// Evaluates `node` now, to be read until the operation under way is done. A scalar variable is read where it lies
    /// only if it `stays` as it is.
    pub(super) fn pin(&mut self, node: NodeId, stays: bool) -> Place<'a> {
        let (maker, shape) = (self.at(node), self.shape(node));
        match self.body.nodes[node] {
            Node::Scalar(bits) => maker.constant(bits.get(), shape),
            Node::Local(local) if shape.ty.is_scalar() && stays => self.local(local),
            _ if !self.is_read_in_place(node) => self.temporary(node, false),
            _ => {
                // Reserved first, since an index may use what lies above.
                let slot = self.frame.reserve(Place::view(0, shape).frame_bytes());
                let place = self.path(node);
                if !place.is_indexed() {
                    return place;
                }
                maker.borrow(place, slot, &mut self.actions);
                Place::view(slot, shape)
            }
        }
    }

    pub(super) fn pin_all(&mut self, nodes: &[NodeId]) -> Vec<Place<'a>> {
        let stays = self.are_quiet(nodes);
        nodes.iter().map(|&node| self.pin(node, stays)).collect()
    }

    pub(super) fn are_quiet(&self, nodes: &[NodeId]) -> bool {
        nodes.iter().all(|&node| self.is_quiet[node])
    }

    /// Evaluates `node` into the slot `dest`, which then holds its value. Unless that is plain, nothing else may use `dest`.
    pub(super) fn store(&mut self, node: NodeId, dest: usize) {
        self.probe(node, When::Entering);
        if self.shape(node).is_plain && !self.is_compound(node) {
            let word = self.word_into(node, dest);
            return self.put(word, dest);
        }
        self.operation(node, |walk| walk.compute(node, dest));
    }

    fn compute(&mut self, node: NodeId, dest: usize) {
        let (body, maker, shape) = (self.body, self.at(node), self.shape(node));
        let code = match body.nodes[node] {
            Node::Const(_) | Node::Local(_) | Node::Field { .. } | Node::Index { .. } => {
                let place = self.path(node);
                return match self.moves.access(node) {
                    Access::Move => self.transfer(node, place, dest),
                    Access::Read | Access::Copy => self.copy(node, place, dest),
                    Access::Vacate => {
                        self.copy(node, place, dest);
                        self.vacate(node);
                    }
                };
            }
            Node::Concat { parts } => {
                let (appends, parts) = self.concat_parts(&body.lists[parts], dest);
                maker.join(Place::slot(dest, shape), appends, &parts)
            }
            Node::Array { elements } => return self.array(node, &body.lists[elements], dest),
            Node::Repeat { value } => maker.fill(shape, self.pin(value, true), dest),
            Node::Build(build) => return self.build(node, &body.builds[build], dest),
            Node::Call { func, args } => {
                let last = self.call(node, node, func, &body.lists[args], dest);
                return self.put(last, dest);
            }
            Node::Builtin { op, args } => maker.builtin(op, &self.pin_all(&body.lists[args]), shape, dest),
            Node::Raw { op, args } => self.raw(node, op, &body.lists[args], dest),
            Node::Panic { message } => maker.panic(self.read(message)),
            Node::Try { operand } => return self.propagate(node, operand, dest),
            Node::Block { statements, value } => {
                body.lists[statements].iter().for_each(|&statement| self.statement(statement, false));
                return value.get().map_or((), |value| self.store(value, dest));
            }
            Node::First { alternatives } => {
                return self.alternatives(node, &body.lists[alternatives], |walk, arm| walk.store(arm, dest));
            }
            Node::Fail => return self.fail(node),
            Node::If { branches, otherwise } => {
                return self.branches(node, &body.lists[branches], |walk, arm| walk.store(arm, dest), otherwise);
            }
            Node::Match { subject, arms } => {
                return self.arms(node, subject, &body.matches[arms], |walk, arm| walk.store(arm, dest));
            }
            other => unreachable!("{other:?} is no expression"),
        };
        self.run(code);
    }

    /// Evaluates the parts of a `Concat`. A first one that may be appended to goes to `dest`, and is left out.
    pub(super) fn concat_parts(&mut self, parts: &[NodeId], dest: usize) -> (bool, Vec<Place<'a>>) {
        match *parts {
            [first, ref rest @ ..] if self.body.types[first] == TypeId::STRING && !self.is_read_in_place(first) => {
                self.keep(first, dest);
                (true, self.pin_all(rest))
            }
            _ => (false, self.pin_all(parts)),
        }
    }

    /// Evaluates into `dest` an operand that its operation takes over.
    pub(super) fn keep(&mut self, node: NodeId, dest: usize) {
        self.store(node, dest);
        let place = Place::slot(dest, self.shape(node));
        self.hold(place, true);
    }

    /// As [`Self::keep`], into a field of a slot.
    fn keep_in_field(&mut self, node: NodeId, field: Place<'a>) {
        if let Some(slot) = field.as_whole_slot() {
            return self.keep(node, slot);
        }
        let maker = self.at(node);
        if field.shape.is_plain {
            let word = self.word(node);
            return self.actions.push(maker.store(field, word));
        }
        // What is packed holds no buffer, so nothing is left to drop.
        let top = self.frame.top;
        maker.transfer(self.temporary(node, true), field, &mut self.actions);
        self.frame.top = top;
    }

    fn array(&mut self, node: NodeId, elements: &[NodeId], dest: usize) {
        let shape = self.shape(node);
        let element = shape.element();
        let is_direct = !shape.is_buffer() && !element.is_narrow();
        let first = if is_direct { dest } else { self.frame.reserve(elements.len() * element.size) };
        for (index, &value) in elements.iter().enumerate() {
            self.keep(value, first + index * element.size);
        }
        if !is_direct {
            self.actions.push(self.at(node).pack(shape, first, elements.len(), dest));
        }
    }

    fn build(&mut self, node: NodeId, build: &Build, dest: usize) {
        let shape = self.shape(node);
        let (whole, fields) = (Place::slot(dest, shape), shape.variant(build.variant).fields);
        let mut unlisted = Vec::new();
        if shape.is_enum() {
            // First, since fields may lie in the rest of that word.
            self.actions.push(Action::Set { word: build.variant.into(), to: dest });
        } else if build.base != NodeId::NONE {
            let mut is_listed = vec![false; fields.len()];
            build.fields.iter().for_each(|&(field, _)| is_listed[field as usize] = true);
            unlisted.extend((0..fields.len() as u32).filter(|&field| !is_listed[field as usize]));
        }
        let is_late = build.base.get().is_some_and(|base| self.moves.is_late_base(base));
        if build.base != NodeId::NONE && !is_late {
            self.store(build.base, dest);
            build.fields.iter().for_each(|&(field, _)| self.release_if_counted(node, whole.field(0, field)));
            unlisted.iter().for_each(|&field| self.hold(whole.field(0, field), true));
        }
        for &(field, value) in &build.fields {
            self.keep_in_field(value, whole.field(build.variant, field));
        }
        if is_late {
            let (base, is_moved) = (self.path(build.base), self.moves.access(build.base) == Access::Move);
            for field in unlisted {
                let (from, to) = (base.field(0, field), whole.field(0, field));
                let maker = self.at(node);
                if is_moved {
                    maker.transfer(from, to, &mut self.actions)
                } else {
                    maker.copy(from, to, &mut self.actions)
                }
            }
        }
    }

    /// `operand?`.
    fn propagate(&mut self, node: NodeId, operand: NodeId, dest: usize) {
        let (maker, mark) = (self.at(node), self.temporaries.len());
        let subject = self.temporary(operand, true);
        self.temporaries.truncate(mark);
        let failure = self.capture(|walk| {
            // First, since some may lie where the result goes.
            walk.abandon_temporaries(node, 0);
            let result = Place::slot(walk.result_slot, walk.result.expect("`?` returns a value"));
            walk.actions.push(Action::Set { word: 1, to: walk.result_slot });
            for number in 0..result.shape.variant(1).fields.len() as u32 {
                maker.transfer(subject.field(1, number), result.field(1, number), &mut walk.actions);
            }
            walk.probe(node, When::Returning);
            walk.release(node, Moment::Leaving);
        });
        let fails = Condition::is(maker.load(subject, self.frame.scratch()), true);
        let exit = self.early_exit(node, &failure);
        self.run(maker.branch(fails, &[exit], &[]));
        self.transfer(node, subject.field(0, 0), dest);
    }

    /// Whether two pinned values are equal.
    pub(super) fn are_equal(&mut self, node: NodeId, lhs: Place<'a>, rhs: Place<'a>) -> Operand<'a> {
        self.at(node).compare_any(CompareOp::Eq, lhs, rhs, self.frame.scratch())
    }
}
