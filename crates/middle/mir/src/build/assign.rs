//! Writes: assignments, compound assignments and `&` arguments.
//!
//! A target's indices are evaluated and checked first. Its arrays are unshared only just before the write, when every
//! holder that dies on the way has let go.

use cerune_base::NodeId;
use cerune_hir::{Access, BinaryOp, Build, Moment, Node, Type, TypeId, blank};

use super::{Emitter, fields_of, local};
use crate::{BlockId, Inst, LocalKind, Operand, OperandKind, Place, Step};

impl Emitter<'_> {
    /// Evaluates and checks the indices of a place that is to be written.
    pub(super) fn target(&mut self, node: NodeId) -> Place {
        let (base, step) = match self.body.nodes[node] {
            Node::Field { base, field } => (self.target(base), self.field_step(base, field)),
            Node::Index { base, index: expression } => {
                let array = self.target(base);
                let index = self.scalar(expression);
                if self.may_change(expression, base) {
                    self.follow(base, array, true, false);
                }
                self.emit(Inst::CheckIndex { array, index }, node);
                (array, Step::Index(index))
            }
            _ => return self.place(node),
        };
        self.part(base, step, self.body.types[node])
    }

    #[inline]
    fn may_change(&self, expression: NodeId, place: NodeId) -> bool {
        self.body.root_local(place).is_some_and(|root| self.moves.may_change(expression, root))
    }

    /// Follows the path of a target again, from the outside in.
    fn follow(&mut self, node: NodeId, place: Place, checks: bool, unshares: bool) {
        let (Node::Field { base, .. } | Node::Index { base, .. }, OperandKind::Part(part)) =
            (self.body.nodes[node], place.kind())
        else {
            return;
        };
        let part = self.out.parts[part];
        self.follow(base, part.base, checks, unshares);
        if let Step::Index(index) = part.step
            && matches!(self.pool.ty(self.body.types[base]), Type::Dynamic { .. })
        {
            if checks {
                self.emit(Inst::CheckIndex { array: part.base, index }, node);
            }
            if unshares {
                self.emit(Inst::Unshare { array: part.base }, node);
            }
        }
    }

    /// Readies a target for its write, now that `value` has been evaluated.
    fn open(&mut self, node: NodeId, place: Place, value: NodeId) {
        self.follow(node, place, self.may_change(value, node), true);
    }

    /// Puts a blank in place of a value that has just been copied out of an array, unless the array is shared: then
    /// the value has another holder anyway, and a write now might duplicate an array that is unshared in time.
    pub(super) fn vacate(&mut self, place: Place, origin: NodeId) {
        let done = self.new_block();
        self.open_unless_shared(place, done, origin);
        let blank = blank(self.pool, self.type_of(place)).expect("only what has a blank is vacated");
        self.emit(Inst::Drop { place }, origin);
        self.emit(Inst::Copy { dst: place, src: blank.into() }, origin);
        self.start(done, origin);
    }

    fn open_unless_shared(&mut self, place: Place, shared: BlockId, origin: NodeId) {
        let OperandKind::Part(part) = place.kind() else { return };
        let array = self.out.parts[part].base;
        self.open_unless_shared(array, shared, origin);
        if matches!(self.pool.ty(self.type_of(array)), Type::Dynamic { .. }) {
            let (is_unique, next) = (self.temporary(TypeId::BOOL), self.new_block());
            self.emit(Inst::IsUnique { dst: is_unique, array }, origin);
            self.branch_on(is_unique.into(), TypeId::BOOL, next, shared, origin);
            self.start(next, origin);
            // It finds nothing to do, but it is how every later stage knows that a write follows.
            self.emit(Inst::Unshare { array }, origin);
        }
    }

    /// Readies the `&` arguments, whose places lie on the operand stack from `start`.
    pub(super) fn open_inout_arguments(&mut self, args: &[NodeId], start: usize) {
        let body = self.body;
        for (position, &arg) in args.iter().enumerate() {
            let Node::Inout { place } = body.nodes[arg] else { continue };
            let is_local = matches!(body.nodes[place], Node::Local(_));
            let checks = !is_local && args[position + 1..].iter().any(|&later| self.may_change(later, place));
            self.follow(place, self.stacks.operands[start + position], checks, true);
        }
    }

    pub(super) fn assign(&mut self, node: NodeId, place: NodeId, value: NodeId) {
        let (body, ty) = (self.body, self.body.types[place]);
        if let Node::Local(id) = body.nodes[place]
            && self.is_plain_variable(id)
            && (ty.is_scalar() || self.is_made_of_scalars(value))
        {
            return self.compute(value, local(id));
        }
        let is_full = self.pool.is_counted(ty) && !self.moves.finds_empty(node);
        let dst = self.target(place);
        let src = match body.nodes[value] {
            Node::Concat { parts } if is_full => return self.join_over(node, place, dst, value, &body.lists[parts]),
            Node::Build(build) if self.can_update(place, &body.builds[build]) => {
                return self.update_fields(value, dst, &body.builds[build]);
            }
            Node::Call { args, .. }
                if is_full && let Some(arg) = self.moves.stand_in(body, place, &body.lists[args]) =>
            {
                return self.pass_through(node, place, dst, value, arg);
            }
            path if path.is_path()
                && !ty.is_scalar()
                && !self.pool.is_counted(ty)
                && !self.moves.has_releases(value, Moment::After) =>
            {
                self.place(value)
            }
            _ => self.kept(value),
        };
        self.open(place, dst, value);
        if is_full {
            self.emit(Inst::Drop { place: dst }, node);
        }
        // Only `x = x` moves a value to where it is.
        if !src.is_moved() || src.local() != dst.local() {
            self.transfer(dst, src, node);
        }
    }

    /// Whether `value` is made in one step from scalars alone, so that it can be made right where the old one was.
    fn is_made_of_scalars(&self, value: NodeId) -> bool {
        let body = self.body;
        let mut is_plain = matches!(
            body.nodes[value],
            Node::Const(_) | Node::Build(_) | Node::Array { .. } | Node::Repeat { .. } | Node::Call { .. }
        );
        body.each_child(value, |child| {
            is_plain &= body.types[child].is_scalar() && !matches!(body.nodes[child], Node::Inout { .. });
        });
        is_plain
    }

    /// Whether `place = S { ..place, … }` need only store the listed fields.
    fn can_update(&self, place: NodeId, build: &Build) -> bool {
        let Some(base) = build.base.get().filter(|&base| self.moves.is_same_place(self.body, place, base)) else {
            return false;
        };
        let is_stored_apart = |&(_, value): &(u32, NodeId)| {
            let ty = self.body.types[value];
            ty.is_scalar() || self.pool.is_counted(ty) || !self.moves.is_read_in_place(self.body, value)
        };
        let is_in_place = match self.moves.access(base) {
            Access::Move => self.moves.is_late_base(base),
            Access::Read => !self.pool.is_counted(self.body.types[base]) && !self.has_index(base),
            Access::Copy | Access::Vacate => false,
        };
        is_in_place && build.fields.iter().all(is_stored_apart)
    }

    fn has_index(&self, place: NodeId) -> bool {
        match self.body.nodes[place] {
            Node::Field { base, .. } => self.has_index(base),
            other => matches!(other, Node::Index { .. }),
        }
    }

    fn update_fields(&mut self, node: NodeId, dst: Place, build: &Build) {
        let start = self.push_fields(build, fields_of(self.pool, self.body.types[node], 0).len());
        self.replace_fields(node, dst, build, start, false);
        self.release(node, Moment::After);
    }

    /// `a[i] = step(a[i], …)`: if the callee owns the argument, the old element is dropped before the call, which
    /// leaves the callee its only holder.
    fn pass_through(&mut self, node: NodeId, place: NodeId, dst: Place, value: NodeId, position: usize) {
        let Node::Call { func, args } = self.body.nodes[value] else { unreachable!("the value is a call") };
        let (result, mark) = (self.temporary(self.body.types[value]), self.stacks.held.len());
        let call = self.call(result, value, func, &self.body.lists[args], value);
        let is_owned = self.modes.of(self.program, func).is_owned(position);
        if is_owned {
            self.open(place, dst, value);
            self.emit(Inst::Drop { place: dst }, node);
        }
        self.emit_call(call, value);
        self.end_temporaries(mark, value);
        self.release(value, Moment::After);
        if !is_owned {
            self.open(place, dst, value);
            self.emit(Inst::Drop { place: dst }, node);
        }
        self.transfer(dst, result.into(), node);
    }

    /// `place = a + b`, where the place still holds its old string. That is dropped before the parts are joined.
    fn join_over(&mut self, node: NodeId, place: NodeId, dst: Place, value: NodeId, parts: &[NodeId]) {
        let start = self.push_parts(parts);
        self.detach_parts(start, dst, node);
        self.open(place, dst, value);
        self.emit(Inst::Drop { place: dst }, node);
        self.join_into(dst, start, value);
        self.release(value, Moment::After);
    }

    /// Copies those operands from `start` on that lie in the same local as `dst`, so that they outlast a write to it.
    fn detach_parts(&mut self, start: usize, dst: Place, origin: NodeId) {
        for at in start..self.stacks.operands.len() {
            let src = self.stacks.operands[at];
            let ty = self.type_of(src);
            if self.out.root(src) == self.out.root(dst) && self.pool.is_counted(ty) {
                let copy = self.temporary(ty).into();
                self.emit(Inst::Copy { dst: copy, src }, origin);
                self.stacks.held.push(copy);
                self.stacks.operands[at] = copy;
            }
        }
    }

    fn join_into(&mut self, dst: Place, start: usize, origin: NodeId) {
        let (joined, parts) = (self.temporary(TypeId::STRING), self.end_list(start));
        self.emit(Inst::Concat { dst: joined, parts }, origin);
        self.emit(Inst::Move { dst, src: joined.into() }, origin);
    }

    pub(super) fn update(&mut self, node: NodeId, op: BinaryOp, place: NodeId, value: NodeId) {
        let (ty, dst) = (self.body.types[place], self.target(place));
        if ty == TypeId::STRING {
            return self.append(node, place, dst, value);
        }
        if let Some(variable) = dst.local().filter(|&variable| self.out.locals[variable].kind == LocalKind::Value)
            && !self.may_change(value, place)
        {
            let rhs = self.scalar(value);
            return self.emit(Inst::Binary { op, ty, dst: variable, lhs: dst, rhs }, node);
        }
        let (old, new) = (self.temporary(ty).into(), self.temporary(ty));
        self.emit(Inst::Copy { dst: old, src: dst }, place);
        let rhs = self.scalar(value);
        self.emit(Inst::Binary { op, ty, dst: new, lhs: old, rhs }, node);
        self.open(place, dst, value);
        self.emit(Inst::Copy { dst, src: new.into() }, node);
    }

    /// `place += value` on strings. The parts of an f-string are appended one by one.
    fn append(&mut self, node: NodeId, place: NodeId, dst: Place, value: NodeId) {
        let old = self.temporary(TypeId::STRING);
        let is_read_early = self.may_change(value, place);
        if is_read_early {
            self.emit(Inst::Copy { dst: old.into(), src: dst }, place);
            self.stacks.held.push(Operand::moved(old));
        }
        let start = self.stacks.operands.len();
        self.stacks.operands.push(Operand::moved(old));
        let (parts, joined) = match self.body.nodes[value] {
            Node::Concat { parts } => (&self.body.lists[parts], Some(value)),
            _ => (std::slice::from_ref(&value), None),
        };
        for &part in parts {
            let operand = self.operand(part);
            self.stacks.operands.push(operand);
        }
        self.detach_parts(start + 1, dst, node);
        self.open(place, dst, value);
        self.emit(
            if is_read_early { Inst::Drop { place: dst } } else { Inst::Move { dst: old.into(), src: dst } },
            node,
        );
        self.join_into(dst, start, node);
        if let Some(joined) = joined {
            self.release(joined, Moment::After);
        }
    }
}
