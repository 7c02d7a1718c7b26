//! Writes.
//!
//! A target's indices are evaluated and checked first, and its path is followed again for the write. Where all that
//! comes between is quiet, following it once has the same effect.

use cerune_base::NodeId;
use cerune_hir::{BinaryOp, Moment, Node, TypeId, blank};

use super::Walk;
use crate::function::{Callee, Passing};
use crate::handler::{Action, Condition, Operand, Place};
use crate::machine::CallSite;

impl<'a> Walk<'a, '_> {
    /// A place to write, to be found once and at once.
    fn target(&mut self, node: NodeId) -> Place<'a> {
        match self.body.nodes[node] {
            Node::Local(local) => self.local(local),
            Node::Field { base, field } => {
                let (variant, field) = self.field_at(base, field);
                self.target(base).field(variant, field)
            }
            Node::Index { base, index } => self.at(node).element(self.target(base), self.word(index), true),
            other => unreachable!("{other:?} is no place"),
        }
    }

    /// Evaluates and checks the indices of a place, which can then be found at any time to be written.
    /// A variable serves as an index only if it `stays` as it is.
    pub(super) fn settled_target(&mut self, node: NodeId, stays: bool) -> Place<'a> {
        self.settled_path(node, stays && self.is_quiet[node])[1]
    }

    /// The place to read, and the same to write.
    fn settled_path(&mut self, node: NodeId, stays: bool) -> [Place<'a>; 2] {
        match self.body.nodes[node] {
            Node::Field { base, field } => {
                let (variant, field) = self.field_at(base, field);
                self.settled_path(base, stays).map(|place| place.field(variant, field))
            }
            Node::Index { base, index } => {
                let ([readable, writable], maker) = (self.settled_path(base, stays), self.at(node));
                let index = match self.body.nodes[index] {
                    Node::Local(local) if stays && let Some(slot) = self.local(local).as_slot() => Operand::Slot(slot),
                    _ => self.settle(index),
                };
                let readable = maker.element(readable, index, false);
                self.actions.extend(maker.check(readable));
                [readable, maker.element(writable, index, true)]
            }
            _ => [self.target(node); 2],
        }
    }

    pub(super) fn may_change(&self, expression: NodeId, place: NodeId) -> bool {
        self.body.root_local(place).is_some_and(|root| self.moves.may_change(expression, root))
    }

    fn has_index(&self, place: NodeId) -> bool {
        match self.body.nodes[place] {
            Node::Field { base, .. } => self.has_index(base),
            other => matches!(other, Node::Index { .. }),
        }
    }

    pub(super) fn assign(&mut self, node: NodeId, place: NodeId, value: NodeId) {
        let (maker, shape) = (self.at(node), self.shape(place));
        if shape.is_plain {
            return self.assign_word(node, place, value);
        }
        let target = self.settled_target(place, self.is_quiet[value]);
        let is_full = shape.is_counted && !self.moves.finds_empty(node);
        let slot = self.frame.reserve(shape.size);
        match self.body.nodes[value] {
            Node::Concat { parts } if is_full => self.operation(value, |walk| {
                let parts = &walk.body.lists[parts];
                let (appends, mut pinned) = walk.concat_parts(parts, slot);
                walk.detach(place, &parts[usize::from(appends)..], &mut pinned);
                walk.actions.push(maker.release(target));
                walk.run(walk.at(value).join(Place::slot(slot, shape), appends, &pinned));
            }),
            // `a[i] = step(a[i])` drops the old element before the call, which leaves the callee its only holder.
            Node::Call { func, args }
                if is_full
                    && let Some(position) = self.moves.stand_in(self.body, place, &self.body.lists[args])
                    && let Callee::Function(function) = self.loader.callee(func)
                    && function.params[position].passing == Passing::Owned =>
            {
                let site = CallSite::new(self.loader.program, func, self.at(value).site, value);
                self.operation(value, |walk| {
                    let release = |walk: &mut Self| walk.actions.push(maker.release(target));
                    let call = walk.call_function(function, site, &walk.body.lists[args], slot, release);
                    walk.run(call);
                });
            }
            _ => {
                self.store(value, slot);
                if is_full {
                    return self.actions.push(maker.replace(target, slot));
                }
            }
        }
        maker.transfer(Place::slot(slot, shape), target, &mut self.actions);
    }

    /// Puts a blank in place of a value that has just been copied out of an array, unless the array is shared.
    pub(super) fn vacate(&mut self, node: NodeId) {
        let (maker, ty, place) = (self.at(node), self.body.types[node], self.path(node));
        let blank = blank(self.loader.program.pool(), ty).expect("only what has a blank is vacated");
        let mut actions = vec![maker.release(place)];
        maker.copy(self.loader.constant(blank, ty), place, &mut actions);
        let mut part = node;
        while let Node::Field { base, .. } | Node::Index { base, .. } = self.body.nodes[part] {
            if self.shape(base).is_buffer() {
                let is_unique = maker.is_unique(self.path(base), self.frame.scratch());
                actions = vec![Action::Run(maker.branch(Condition::is(is_unique, true), &actions, &[]))];
            }
            part = base;
        }
        self.actions.append(&mut actions);
    }

    fn assign_word(&mut self, node: NodeId, place: NodeId, value: NodeId) {
        let (target, value) = if !self.has_index(place) {
            let target = self.target(place);
            // An `&` argument is written back after the call has given its result.
            match target.as_whole_slot().filter(|_| !self.may_change(value, place)) {
                Some(slot) => return self.store(value, slot),
                None => (target, self.word(value)),
            }
        } else if self.are_quiet(&[place, value]) {
            (self.target(place), self.word(value))
        } else {
            (self.settled_target(place, false), self.settle(value))
        };
        self.actions.push(self.at(node).store(target, value));
    }

    /// Copies those `pinned` parts that lie in the same local as `place`, so that they outlast a write to it.
    fn detach(&mut self, place: NodeId, parts: &[NodeId], pinned: &mut [Place<'a>]) {
        for (&part, pinned) in parts.iter().zip(pinned) {
            if pinned.shape.is_counted && self.body.root_local(part) == self.body.root_local(place) {
                let slot = self.frame.reserve(pinned.shape.size);
                self.copy(part, *pinned, slot);
                *pinned = Place::slot(slot, pinned.shape);
                self.hold(*pinned, false);
            }
        }
    }

    pub(super) fn update(&mut self, node: NodeId, op: BinaryOp, place: NodeId, value: NodeId) {
        let (maker, ty) = (self.at(node), self.body.types[place]);
        if ty == TypeId::STRING {
            return self.append(node, place, value);
        }
        if !self.has_index(place) || self.are_quiet(&[place, value]) {
            let (target, value) = (self.target(place), self.word(value));
            return self.actions.push(match target.as_whole_slot() {
                Some(slot) => Action::store(maker.binary(op, ty, Operand::Slot(slot), value, slot), slot),
                None => maker.update(op, target, value),
            });
        }
        let [readable, writable] = self.settled_path(place, false);
        let slot = self.frame.reserve(readable.shape.size);
        let new = maker.binary(op, ty, maker.load(readable, slot), self.word(value), slot);
        self.actions.extend([Action::store(new, slot), maker.store(writable, Operand::Slot(slot))]);
    }

    /// `place += value` on strings. The parts of an f-string are appended one by one.
    fn append(&mut self, node: NodeId, place: NodeId, value: NodeId) {
        let (body, maker) = (self.body, self.at(node));
        let [readable, writable] = self.settled_path(place, self.are_quiet(&[place, value]));
        let is_read_early = self.may_change(value, place);
        let old = is_read_early.then(|| {
            let slot = self.frame.reserve(readable.shape.size);
            self.copy(node, readable, slot);
            self.hold(Place::slot(slot, readable.shape), true);
            Place::slot(slot, readable.shape)
        });
        let (parts, joined) = match body.nodes[value] {
            Node::Concat { parts } => (&body.lists[parts], Some(value)),
            _ => (std::slice::from_ref(&value), None),
        };
        let mut pinned = self.pin_all(parts);
        self.detach(place, parts, &mut pinned);
        self.actions.extend(old.map(|_| maker.release(writable)));
        self.run(maker.join(old.unwrap_or(writable), true, &pinned));
        if let Some(old) = old {
            maker.transfer(old, writable, &mut self.actions);
        }
        if let Some(joined) = joined {
            self.release(joined, Moment::After);
        }
    }
}
