//! Expressions: as operands to read, as operands to keep, and into a local.

use cerune_base::{FuncId, List, NodeId, StopCode};
use cerune_hir::{Access, Build, Builtin, Moment, Node, Raw, TypeId};

use super::{Emitter, fields_of, local};
use crate::{Inst, Local, LocalKind, Operand, Place, Step};

impl Emitter<'_> {
    /// The value of a scalar expression, which no later operand changes.
    #[inline]
    pub(super) fn scalar(&mut self, node: NodeId) -> Operand {
        match self.body.nodes[node] {
            Node::Scalar(bits) => self.out.scalar(self.body.types[node], bits),
            Node::Local(id) if self.is_plain_variable(id) => local(id).into(),
            _ => self.evaluate(node).into(),
        }
    }

    /// Whether only an assignment to `id` changes it, and nothing else sees that.
    #[inline]
    pub(super) fn is_plain_variable(&self, id: cerune_hir::LocalId) -> bool {
        self.out.locals[local(id)].kind == LocalKind::Value && !self.moves.is_exposed(id)
    }

    /// An operand to read, until the temporaries of its operation end.
    #[inline]
    pub(super) fn operand(&mut self, node: NodeId) -> Operand {
        if self.body.types[node].is_scalar() { self.scalar(node) } else { self.aggregate(node) }
    }

    fn aggregate(&mut self, node: NodeId) -> Operand {
        match self.body.nodes[node] {
            Node::Const(value) => value.into(),
            _ if self.moves.is_read_in_place(self.body, node) => self.place(node),
            _ => self.hold(node),
        }
    }

    /// Evaluates `node` into a temporary that lasts as long as those of its parent.
    pub(super) fn hold(&mut self, node: NodeId) -> Operand {
        let value = self.evaluate(node).into();
        if self.pool.is_counted(self.body.types[node]) {
            self.stacks.held.push(value);
        }
        value
    }

    /// An operand for an operation to keep.
    pub(super) fn kept(&mut self, node: NodeId) -> Operand {
        if !self.pool.is_counted(self.body.types[node]) {
            return self.operand(node);
        }
        let holder = match self.body.nodes[node] {
            Node::Local(id)
                if self.moves.access(node) == Access::Move && self.out.locals[local(id)].kind == LocalKind::Value =>
            {
                local(id)
            }
            _ => self.evaluate(node),
        };
        self.stacks.held.push(Operand::moved(holder));
        Operand::moved(holder)
    }

    #[inline]
    pub(super) fn evaluate(&mut self, node: NodeId) -> Local {
        let dst = self.temporary(self.body.types[node]);
        self.compute(node, dst);
        dst
    }

    /// Follows a path for reading, and checks its indices.
    pub(super) fn place(&mut self, node: NodeId) -> Place {
        let (base, step) = match self.body.nodes[node] {
            Node::Local(id) => return local(id).into(),
            Node::Field { base, field } => (self.aggregate(base), self.field_step(base, field)),
            Node::Index { base, index } => {
                let array = self.aggregate(base);
                let index = self.scalar(index);
                if !matches!(self.body.nodes[base], Node::Local(holder) if self.body.locals[holder].is_box) {
                    self.emit(Inst::CheckIndex { array, index }, node);
                }
                (array, Step::Index(index))
            }
            _ => unreachable!("a path has only these nodes"),
        };
        self.part(base, step, self.body.types[node])
    }

    #[inline]
    pub(super) fn field_step(&self, base: NodeId, key: u32) -> Step {
        let Some(definition) = self.pool.definition(self.body.types[base]).filter(|definition| definition.is_enum)
        else {
            return Step::Field(key);
        };
        let (variant, field) = definition.field_at(key);
        Step::Payload { variant, field }
    }

    /// Evaluates `node` into `dst`, which is `NONE` for `void`. Only the last instruction on each path writes it.
    pub(super) fn compute(&mut self, node: NodeId, dst: Local) {
        let (body, mark) = (self.body, self.stacks.held.len());
        match body.nodes[node] {
            Node::Binary { op, lhs, rhs } => {
                let (lhs, rhs) = (self.scalar(lhs), self.scalar(rhs));
                return self.emit(Inst::Binary { op, ty: body.types[node], dst, lhs, rhs }, node);
            }
            Node::Convert { how, operand } => {
                let (from, src) = (body.types[operand], self.scalar(operand));
                return self.emit(Inst::Convert { how, from, to: body.types[node], dst, src }, node);
            }
            Node::Scalar(bits) => {
                let src = self.out.scalar(body.types[node], bits);
                return self.emit(Inst::Copy { dst: dst.into(), src }, node);
            }
            _ => self.compute_other(node, dst),
        }
        self.end_temporaries(mark, node);
        self.release(node, Moment::After);
    }

    /// Apart from [`Self::compute`], so that arithmetic does not pay for its frame.
    #[inline(never)]
    fn compute_other(&mut self, node: NodeId, dst: Local) {
        let body = self.body;
        let inst = match body.nodes[node] {
            Node::Const(value) => Inst::Copy { dst: dst.into(), src: value.into() },
            Node::Local(_) | Node::Field { .. } | Node::Index { .. } => {
                let (dst, src) = (dst.into(), self.place(node));
                match self.moves.access(node) {
                    Access::Move => Inst::Move { dst, src },
                    Access::Read | Access::Copy => Inst::Copy { dst, src },
                    Access::Vacate => {
                        self.emit(Inst::Copy { dst, src }, node);
                        return self.vacate(src, node);
                    }
                }
            }
            Node::Unary { op, operand } => Inst::Unary { op, ty: body.types[node], dst, src: self.scalar(operand) },
            Node::Compare { op, lhs, rhs } => {
                Inst::Compare { op, ty: body.types[lhs], dst, lhs: self.operand(lhs), rhs: self.operand(rhs) }
            }
            Node::Concat { parts } => {
                let start = self.push_parts(&body.lists[parts]);
                Inst::Concat { dst, parts: self.end_list(start) }
            }
            Node::Array { elements } => Inst::Array { dst, elements: self.arguments(&body.lists[elements], |_| true) },
            Node::Repeat { value } => Inst::Repeat { dst, value: self.operand(value) },
            Node::Build(build) if body.builds[build].base == NodeId::NONE => self.build(dst, &body.builds[build]),
            Node::Build(build) => return self.rebuild(node, dst, &body.builds[build]),
            Node::Call { func, args } => {
                let call = self.call(dst, node, func, &body.lists[args], node);
                return self.emit_call(call, node);
            }
            Node::Builtin { op: Builtin::Length, args } => {
                Inst::Length { dst, src: self.aggregate(body.lists[args][0]) }
            }
            Node::Builtin { op, args } => Inst::Builtin { op, dst, args: self.arguments(&body.lists[args], |_| false) },
            Node::Raw { op, args } => return self.raw(node, op, dst, &body.lists[args]),
            Node::SizeOf(ty) => Inst::SizeOf { dst, ty },
            Node::And { .. } | Node::Or { .. } => return self.truth(node, dst),
            Node::Try { operand } => return self.propagate(node, dst, operand),
            Node::Block { statements, value } => {
                body.lists[statements].iter().for_each(|&statement| self.statement(statement));
                return value.get().map_or((), |value| self.outcome(value, dst));
            }
            Node::If { branches, otherwise } => return self.branches(node, dst, &body.lists[branches], otherwise),
            Node::Match { subject, arms } => return self.arms(node, dst, subject, &body.matches[arms]),
            Node::First { alternatives } => return self.alternatives(node, dst, &body.lists[alternatives]),
            Node::Fail => return self.fail(node),
            Node::Panic { message } => {
                let message = self.aggregate(message);
                return self.terminate(Inst::Panic { message }, node);
            }
            other => unreachable!("{other:?} is no expression"),
        };
        self.emit(inst, node);
    }

    /// Evaluates the parts of a `Concat` onto the operand stack, and returns where they start.
    pub(super) fn push_parts(&mut self, parts: &[NodeId]) -> usize {
        let start = self.stacks.operands.len();
        for (position, &part) in parts.iter().enumerate() {
            let is_extended = position == 0
                && self.body.types[part] == TypeId::STRING
                && !matches!(self.body.nodes[part], Node::Const(_))
                && !self.moves.is_read_in_place(self.body, part);
            let operand = if is_extended { self.kept(part) } else { self.operand(part) };
            self.stacks.operands.push(operand);
        }
        start
    }

    pub(super) fn end_list(&mut self, start: usize) -> List {
        let list = self.out.operands.push(&self.stacks.operands[start..]);
        self.stacks.operands.truncate(start);
        list
    }

    #[inline]
    fn arguments(&mut self, args: &[NodeId], keeps: impl Fn(usize) -> bool) -> List {
        let (body, start) = (self.body, self.stacks.operands.len());
        let mut has_inout = false;
        for (position, &arg) in args.iter().enumerate() {
            let operand = match body.nodes[arg] {
                Node::Inout { place } => {
                    has_inout = true;
                    self.target(place)
                }
                _ if body.types[arg].is_scalar() => self.scalar(arg),
                _ if keeps(position) => self.kept(arg),
                _ => self.aggregate(arg),
            };
            self.stacks.operands.push(operand);
        }
        if has_inout {
            self.open_inout_arguments(args, start);
        }
        self.end_list(start)
    }

    pub(super) fn call(&mut self, dst: Local, node: NodeId, func: FuncId, args: &[NodeId], site: NodeId) -> Inst {
        let modes = self.moves.modes_of_call(node).unwrap_or_else(|| {
            let has_counted = args.iter().any(|&arg| self.pool.is_counted(self.body.types[arg]));
            if has_counted { self.modes.of(self.program, func) } else { Default::default() }
        });
        Inst::Call { dst, func, args: self.arguments(args, |position| modes.is_owned(position)), site }
    }

    fn raw(&mut self, node: NodeId, op: Raw, dst: Local, args: &[NodeId]) {
        match (op, args.first().map(|&arg| self.body.nodes[arg])) {
            (Raw::Stop, Some(Node::Scalar(code))) => {
                return self.terminate(Inst::Stop(StopCode::ALL[code.get() as usize]), node);
            }
            (Raw::AddressOf, Some(Node::Inout { place })) => {
                let root = self.body.root_local(place).expect("`&` stands before a place");
                self.out.locals[local(root)].is_addressed = true;
            }
            _ => {}
        }
        let args = self.arguments(args, |position| op.keeps(position));
        self.emit(Inst::Raw { op, dst, args }, node);
    }

    fn build(&mut self, dst: Local, build: &Build) -> Inst {
        let start = self.push_fields(build, build.fields.len());
        Inst::Build { dst, variant: build.variant, fields: self.end_list(start) }
    }

    /// Evaluates the listed fields into their places among `count` operands, and returns where those start.
    pub(super) fn push_fields(&mut self, build: &Build, count: usize) -> usize {
        let start = self.stacks.operands.len();
        self.stacks.operands.resize(start + count, Operand::NONE);
        for &(field, value) in &build.fields {
            self.stacks.operands[start + field as usize] = self.kept(value);
        }
        start
    }

    /// `S { ..base, … }`.
    fn rebuild(&mut self, node: NodeId, dst: Local, build: &Build) {
        let declared = fields_of(self.pool, self.body.types[node], 0);
        let is_late = self.moves.is_late_base(build.base);
        let base = if is_late { self.place(build.base) } else { self.kept(build.base) };
        let start = self.push_fields(build, declared.len());
        if is_late && self.moves.access(build.base) != Access::Move {
            for (number, field) in (0..).zip(declared) {
                if self.stacks.operands[start + number as usize] == Operand::NONE {
                    let (copy, src) = (self.temporary(field.ty), self.field(base, number));
                    self.emit(Inst::Copy { dst: copy.into(), src }, node);
                    self.stacks.operands[start + number as usize] =
                        if self.pool.is_counted(field.ty) { Operand::moved(copy) } else { copy.into() };
                }
            }
            let fields = self.end_list(start);
            return self.emit(Inst::Build { dst, variant: 0, fields }, node);
        }
        self.transfer(dst.into(), base, node);
        self.replace_fields(node, dst.into(), build, start, !is_late);
    }

    /// Stores the listed fields, which lie on the operand stack from `start`, in the struct at `place`.
    pub(super) fn replace_fields(&mut self, node: NodeId, place: Place, build: &Build, start: usize, are_full: bool) {
        for &(number, _) in &build.fields {
            let field = self.field(place, number);
            if are_full {
                self.drop_if_counted(field, node);
            }
            self.transfer(field, self.stacks.operands[start + number as usize], node);
        }
        self.stacks.operands.truncate(start);
    }
}
