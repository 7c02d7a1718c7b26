//! Statements, conditions and loops.

use cerune_base::NodeId;
use cerune_hir::{BinaryOp, CompareOp, LocalId, Loop, Moment, Node, TypeId, UnaryOp, When};

use super::{Cleanup, Emitter, fields_of, local};
use crate::{BlockId, Inst, Local, LocalDecl, LocalKind, Operand, OperandKind, Origin, Step};

/// Where the `break` and `continue` of a loop go, and how many temporaries outlast them.
pub(super) struct Targets {
    exit: (BlockId, Cleanup),
    next: (BlockId, Cleanup),
    held: usize,
}

/// The blocks of one loop.
#[derive(Clone, Copy)]
struct Blocks {
    head: BlockId,
    body: BlockId,
    next: BlockId,
    /// Where the loop's own test leaves it.
    done: BlockId,
    exit: BlockId,
}

impl Emitter<'_> {
    pub(super) fn statement(&mut self, node: NodeId) {
        if !self.is_open {
            return;
        }
        self.probe(node, When::Entering);
        let (body, mark) = (self.body, self.stacks.held.len());
        match body.nodes[node] {
            Node::Let { local: id, value } if self.moves.is_view(id) => {
                let src = self.place(value);
                self.bind(id, src, node);
            }
            Node::Let { local: id, value } => self.compute(value, local(id)),
            Node::Assign { place, value } => self.assign(node, place, value),
            Node::Update { op, place, value } => self.update(node, op, place, value),
            Node::Discard { value } => self.discard(node, value),
            Node::Print { value } => {
                let value = self.operand(value);
                self.emit(Inst::Print { value }, node);
            }
            Node::Flush => self.emit(Inst::Flush, node),
            Node::Assert { condition, message } => self.assert(node, condition, message),
            Node::Return { value } => self.leave(node, value),
            Node::Loop { head, body: inside } => self.repeat(node, body.loops[head], inside),
            Node::Break { outward } | Node::Continue { outward } => {
                let mut loops = std::mem::take(&mut self.stacks.loops);
                let targets = loops.iter_mut().nth_back(outward as usize).expect("a jump lies in its loop");
                let is_break = matches!(body.nodes[node], Node::Break { .. });
                let (target, cleanup) = if is_break { &mut targets.exit } else { &mut targets.next };
                self.go_to(*target, cleanup, node, Moment::Leaving, targets.held);
                self.stacks.loops = loops;
            }
            Node::Block { statements, value: NodeId::NONE } => {
                body.lists[statements].iter().for_each(|&statement| self.statement(statement));
            }
            _ => return self.compute(node, Local::NONE),
        }
        self.end_temporaries(mark, node);
        self.release(node, Moment::After);
    }

    /// The body of a branch or arm, or the value of a block, which is a statement if `dst` is `NONE`.
    pub(super) fn outcome(&mut self, node: NodeId, dst: Local) {
        if dst == Local::NONE {
            return self.statement(node);
        }
        self.probe(node, When::Entering);
        self.compute(node, dst);
    }

    fn discard(&mut self, node: NodeId, value: NodeId) {
        match self.body.nodes[value] {
            _ if self.body.types[value] != TypeId::VOID => _ = self.hold(value),
            Node::Call { func, args } => {
                let call = self.call(Local::NONE, value, func, &self.body.lists[args], node);
                self.emit_call(call, value);
                self.release(value, Moment::After);
            }
            _ => self.compute(value, Local::NONE),
        }
    }

    fn leave(&mut self, node: NodeId, value: NodeId) {
        let result = match (value.get(), self.out.result.get()) {
            (None, _) => Operand::NONE,
            (Some(value), None) => self.scalar(value),
            (Some(value), Some(result)) => {
                self.compute(value, result);
                self.result()
            }
        };
        self.give(result, node);
    }

    /// Drops all that is still held, and returns.
    fn give(&mut self, result: Operand, node: NodeId) {
        self.probe(node, When::Returning);
        let Some(held) = self.drop_few(node, Moment::Leaving, 0) else {
            return self.terminate(Inst::Return(result), node);
        };
        if result != Operand::NONE && self.out.result == Local::NONE {
            if self.returned_scalar == Local::NONE {
                self.returned_scalar = self.temporary(self.type_of(result));
            }
            self.emit(Inst::Copy { dst: self.returned_scalar.into(), src: result }, node);
        }
        let mut returns = std::mem::take(&mut self.returns);
        self.enter_cleanup(&mut returns, held, node);
        self.returns = returns;
    }

    /// Emits the end of the returns that share their drops.
    pub(super) fn finish_returns(&mut self) {
        let returns = std::mem::take(&mut self.returns);
        self.emit_cleanup(returns, Origin::FRAME);
        let result = match self.out.result.get() {
            Some(_) => self.result(),
            None => self.returned_scalar.get().map_or(Operand::NONE, Operand::from),
        };
        self.terminate(Inst::Return(result), Origin::FRAME);
    }

    fn result(&self) -> Operand {
        let result = self.out.result;
        if self.pool.is_counted(self.out.locals[result].ty) { Operand::moved(result) } else { result.into() }
    }

    /// `operand?`.
    pub(super) fn propagate(&mut self, node: NodeId, dst: Local, operand: NodeId) {
        let subject = self.kept(operand);
        if subject.is_moved() {
            self.stacks.held.pop();
        }
        let subject = subject.local().map_or(subject, Operand::from);
        let (variant, fails, succeeds) = (self.variant_of(subject, node), self.new_block(), self.new_block());
        self.branch_on(variant, self.type_of(variant), fails, succeeds, node);

        self.start(fails, node);
        let start = self.stacks.operands.len();
        for (number, field) in (0..).zip(fields_of(self.pool, self.body.types[operand], 1)) {
            let (error, src) = (self.temporary(field.ty), self.payload(subject, 1, number));
            self.transfer(error.into(), src, node);
            self.stacks.operands.push(if self.pool.is_counted(field.ty) {
                Operand::moved(error)
            } else {
                error.into()
            });
        }
        let fields = self.end_list(start);
        self.emit(Inst::Build { dst: self.out.result, variant: 1, fields }, node);
        self.drop_unless_taken_apart(subject, 1, node);
        self.give(self.result(), node);

        self.start(succeeds, node);
        let value = self.payload(subject, 0, 0);
        self.transfer(dst.into(), value, node);
        self.drop_unless_taken_apart(subject, 0, node);
    }

    /// Ends an enum all of whose fields have been taken: if none was counted, that moved nothing out of it.
    fn drop_unless_taken_apart(&mut self, subject: Operand, variant: u32, origin: NodeId) {
        if !fields_of(self.pool, self.type_of(subject), variant).iter().any(|field| self.pool.is_counted(field.ty)) {
            self.drop_if_counted(subject, origin);
        }
    }

    fn assert(&mut self, node: NodeId, condition: NodeId, message: NodeId) {
        let (holds, fails) = (self.new_block(), self.new_block());
        let [mut lhs, mut rhs] = [Operand::NONE; 2];
        if let Some(sides) = self.body.asserted_sides(condition) {
            [lhs, rhs] = sides.map(|side| self.operand(side));
            self.branch_if_equal(lhs, rhs, holds, fails, condition);
        } else {
            self.condition(condition, holds, fails);
        }
        self.start(fails, node);
        let mark = self.stacks.held.len();
        let message = match message.get() {
            Some(message) if matches!(self.body.nodes[message], Node::Const(_)) => self.operand(message),
            Some(message) => self.hold(message),
            None => Operand::NONE,
        };
        self.terminate(Inst::AssertFailed { message, lhs, rhs }, node);
        self.end_temporaries(mark, node);
        self.start(holds, node);
    }

    pub(super) fn branch_if_equal(
        &mut self,
        lhs: Operand,
        rhs: Operand,
        then: BlockId,
        otherwise: BlockId,
        origin: NodeId,
    ) {
        let (op, ty) = (CompareOp::Eq, self.type_of(lhs));
        if ty.is_scalar() {
            return self.terminate(Inst::Branch { op, ty, lhs, rhs, then, otherwise }, origin);
        }
        let dst = self.temporary(TypeId::BOOL);
        self.emit(Inst::Compare { op, ty, dst, lhs, rhs }, origin);
        self.branch_on(dst.into(), TypeId::BOOL, then, otherwise, origin);
    }

    /// Goes to `then` unless `value` is zero or `false`.
    pub(super) fn branch_on(&mut self, value: Operand, ty: TypeId, then: BlockId, otherwise: BlockId, origin: NodeId) {
        let rhs = self.constant(ty, 0);
        self.terminate(Inst::Branch { op: CompareOp::Ne, ty, lhs: value, rhs, then, otherwise }, origin);
    }

    pub(super) fn condition(&mut self, node: NodeId, then: BlockId, otherwise: BlockId) {
        match self.body.nodes[node] {
            Node::Compare { op, lhs, rhs } if self.body.types[lhs].is_scalar() => {
                let (ty, lhs, rhs) = (self.body.types[lhs], self.scalar(lhs), self.scalar(rhs));
                self.terminate(Inst::Branch { op, ty, lhs, rhs, then, otherwise }, node);
            }
            Node::Scalar(bits) => self.jump(if bits.get() != 0 { then } else { otherwise }, node),
            Node::Unary { op: UnaryOp::Not, operand } => self.condition(operand, otherwise, then),
            Node::And { lhs, rhs } | Node::Or { lhs, rhs } => {
                let is_and = matches!(self.body.nodes[node], Node::And { .. });
                let (undecided, decided) = (self.new_block(), if is_and { otherwise } else { then });
                let skip = self.bypass(rhs, decided);
                if is_and {
                    self.condition(lhs, undecided, skip)
                } else {
                    self.condition(lhs, skip, undecided)
                }
                self.start(undecided, node);
                self.release(rhs, Moment::Before);
                self.condition(rhs, then, otherwise);
                self.finish_bypass(rhs, skip, decided);
            }
            _ => {
                let value = self.scalar(node);
                self.branch_on(value, TypeId::BOOL, then, otherwise, node);
            }
        }
    }

    /// The block that an edge past `node` goes to on its way to `target`: one of its own, if anything dies there.
    #[inline]
    pub(super) fn bypass(&mut self, node: NodeId, target: BlockId) -> BlockId {
        if self.moves.has_releases(node, Moment::Skipped) { self.new_block() } else { target }
    }

    #[inline]
    pub(super) fn finish_bypass(&mut self, node: NodeId, bypass: BlockId, target: BlockId) {
        if bypass != target {
            self.start(bypass, node);
            self.release(node, Moment::Skipped);
            self.jump(target, node);
        }
    }

    /// The value of `&&` or `||`.
    pub(super) fn truth(&mut self, node: NodeId, dst: Local) {
        let (holds, fails, join) = (self.new_block(), self.new_block(), self.new_block());
        self.condition(node, holds, fails);
        for (block, value) in [(holds, 1), (fails, 0)] {
            self.start(block, node);
            let src = self.constant(TypeId::BOOL, value);
            self.emit(Inst::Copy { dst: dst.into(), src }, node);
            self.jump(join, node);
        }
        self.start(join, node);
    }

    pub(super) fn branches(&mut self, node: NodeId, dst: Local, branches: &[NodeId], otherwise: NodeId) {
        let (join, mut cleanup) = (self.new_block(), Cleanup::default());
        let mut branches = branches.as_chunks().0.iter().peekable();
        while let Some(&[condition, body]) = branches.next() {
            let is_last = branches.peek().is_none() && otherwise == NodeId::NONE && self.probes.is_none();
            let (then, rest) = (self.new_block(), if is_last { self.bypass(body, join) } else { self.new_block() });
            self.condition(condition, then, rest);
            self.start(then, node);
            self.release(body, Moment::Before);
            self.outcome(body, dst);
            if self.moves.has_releases(body, Moment::Joining) {
                self.go_to(join, &mut cleanup, body, Moment::Joining, self.stacks.held.len());
            }
            self.jump(join, node);
            if rest != join {
                self.start(rest, node);
                self.probe(body, When::Skipping);
                self.release(body, Moment::Skipped);
            }
        }
        if let Some(otherwise) = otherwise.get() {
            self.outcome(otherwise, dst);
        }
        self.finish_cleanup(cleanup, join, node);
        self.start(join, node);
    }

    fn repeat(&mut self, node: NodeId, head: Loop, body: NodeId) {
        let exit = self.new_block();
        let done = self.bypass(body, exit);
        let blocks = Blocks { head: self.new_block(), body: self.new_block(), next: self.new_block(), done, exit };
        let breaks = match head {
            Loop::While { condition, update } => {
                self.start(blocks.head, node);
                self.condition(condition, blocks.body, done);
                self.start(blocks.body, node);
                let breaks = self.iteration(node, body, blocks);
                update.get().into_iter().for_each(|update| self.statement(update));
                breaks
            }
            Loop::Range { local: id, low, high, is_inclusive } => {
                self.count(node, local(id), [low, high], is_inclusive, body, blocks)
            }
            Loop::Each { index, element, subject } => self.each(node, index, element, subject, body, blocks),
        };
        self.jump(blocks.head, node);
        self.finish_cleanup(breaks, exit, node);
        self.finish_bypass(body, done, exit);
        self.start(exit, node);
    }

    /// The body of a loop, up to where the next iteration is prepared. Gives the ways by which it breaks.
    fn iteration(&mut self, node: NodeId, body: NodeId, blocks: Blocks) -> Cleanup {
        self.release(body, Moment::Before);
        let [exit, next] = [blocks.exit, blocks.next].map(|block| (block, Cleanup::default()));
        self.stacks.loops.push(Targets { exit, next, held: self.stacks.held.len() });
        self.statement(body);
        let targets = self.stacks.loops.pop().expect("the loop was pushed");
        self.finish_cleanup(targets.next.1, blocks.next, node);
        if self.stacks.is_reached[blocks.next.0 as usize] {
            self.start(blocks.next, node);
        }
        targets.exit.1
    }

    fn count(
        &mut self,
        node: NodeId,
        counter: Local,
        [low, high]: [NodeId; 2],
        is_inclusive: bool,
        body: NodeId,
        blocks: Blocks,
    ) -> Cleanup {
        let ty = self.body.types[low];
        self.compute(low, counter);
        let (lhs, rhs) = match self.body.nodes[high] {
            Node::Local(id) if self.body.locals[id].is_writable => (counter.into(), self.evaluate(high).into()),
            _ => (counter.into(), self.scalar(high)),
        };
        let test = |op, then| Inst::Branch { op, ty, lhs, rhs, then, otherwise: blocks.done };
        let has_successor = matches!(self.body.nodes[high], Node::Scalar(bits) if bits.get() != ty.bounds().1 as u64);
        let breaks;
        if is_inclusive && !has_successor {
            // The test comes before the step, since there may be no value after `high`.
            let step = self.new_block();
            self.terminate(test(CompareOp::Le, blocks.head), node);
            self.start(blocks.head, node);
            breaks = self.iteration(node, body, blocks);
            self.terminate(test(CompareOp::Lt, step), node);
            self.start(step, node);
        } else {
            self.start(blocks.head, node);
            self.terminate(test(if is_inclusive { CompareOp::Le } else { CompareOp::Lt }, blocks.body), node);
            self.start(blocks.body, node);
            breaks = self.iteration(node, body, blocks);
        }
        self.step(counter, ty, node);
        breaks
    }

    fn step(&mut self, counter: Local, ty: TypeId, origin: NodeId) {
        let rhs = self.constant(ty, 1);
        self.emit(Inst::Binary { op: BinaryOp::WrappingAdd, ty, dst: counter, lhs: counter.into(), rhs }, origin);
    }

    fn each(
        &mut self,
        node: NodeId,
        index: LocalId,
        element: LocalId,
        subject: NodeId,
        body: NodeId,
        blocks: Blocks,
    ) -> Cleanup {
        let mut array = self.operand(subject);
        // A path is followed once: its indices may change in the loop.
        if matches!(array.kind(), OperandKind::Part(_)) {
            let ty = self.body.types[subject];
            let view = self.out.locals.push(LocalDecl { ty, kind: LocalKind::View, name: None, is_addressed: false });
            self.emit(Inst::Borrow { dst: view, src: array }, subject);
            array = view.into();
        }
        let ty = TypeId::I64;
        let (length, counter) = (self.temporary(ty), index.get().map_or_else(|| self.temporary(ty), local));
        self.emit(Inst::Length { dst: length, src: array }, node);
        self.emit(Inst::Copy { dst: counter.into(), src: Operand::ZERO }, node);
        self.start(blocks.head, node);
        let (lhs, rhs) = (counter.into(), length.into());
        self.terminate(
            Inst::Branch { op: CompareOp::Lt, ty, lhs, rhs, then: blocks.body, otherwise: blocks.done },
            node,
        );
        self.start(blocks.body, node);
        let src = self.part(array, Step::Index(lhs), self.body.locals[element].ty);
        self.bind(element, src, node);
        let breaks = self.iteration(node, body, blocks);
        self.step(counter, ty, node);
        breaks
    }

    /// Gives a binding its value from a place that keeps it.
    pub(super) fn bind(&mut self, binding: LocalId, src: Operand, origin: NodeId) {
        let dst = local(binding);
        self.emit(
            if self.moves.is_view(binding) { Inst::Borrow { dst, src } } else { Inst::Copy { dst: dst.into(), src } },
            origin,
        );
    }
}
