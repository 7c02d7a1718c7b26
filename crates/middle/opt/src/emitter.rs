//! Builds the nodes of a block anew, for a pass that puts several instructions in the place of one.

use cerune_pir::{BinaryOp, BlockId, Inst, Operand, Origin, Ty, Var};

use crate::body::{Body, Node};

pub(crate) struct Emitter<'a> {
    pub body: &'a mut Body,
    /// That of the instruction being replaced.
    pub origin: Origin,
    block: BlockId,
    nodes: Vec<Node>,
}

impl<'a> Emitter<'a> {
    pub fn new(body: &'a mut Body, block: BlockId, capacity: usize) -> Self {
        Self { origin: body.blocks[block].origin, body, block, nodes: Vec::with_capacity(capacity) }
    }

    pub fn finish(self) {
        self.body.blocks[self.block].nodes = self.nodes;
    }

    /// The nodes so far, in place of [`Self::finish`].
    pub fn into_nodes(self) -> Vec<Node> {
        self.nodes
    }

    pub fn take_nodes(&mut self) -> Vec<Node> {
        std::mem::take(&mut self.nodes)
    }

    pub fn push(&mut self, inst: Inst) {
        self.nodes.push(Node { inst, origin: self.origin });
    }

    /// Adds an instruction that assigns a new variable.
    pub fn value(&mut self, ty: Ty, inst: impl FnOnce(Var) -> Inst) -> Operand {
        let dst = self.body.function.new_var(ty);
        self.push(inst(dst));
        dst.into()
    }

    pub fn binary(&mut self, op: BinaryOp, ty: Ty, lhs: Operand, rhs: Operand) -> Operand {
        self.value(ty, |dst| Inst::Binary { op, dst, lhs, rhs })
    }

    pub fn with_constant(&mut self, op: BinaryOp, ty: Ty, lhs: Operand, bits: i64) -> Operand {
        let rhs = self.body.constant(ty.wrap(bits));
        self.binary(op, ty, lhs, rhs)
    }

    pub fn convert(&mut self, src: Operand, from: Ty, to: Ty) -> Operand {
        if from == to { src } else { self.value(to, |dst| Inst::Convert { dst, from, src }) }
    }
}
