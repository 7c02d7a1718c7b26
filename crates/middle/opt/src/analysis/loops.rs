//! The shape that loop passes work on, and what they ask about a loop.

use std::collections::BTreeSet;

use cerune_base::Table;
use cerune_pir::{BlockId, Cond, Inst, LoopId, Operand, Test, Ty, Var};

use super::alias::{Aliases, Writes, split_constant};
use crate::body::{Block, Body, Definitions, MERGE};
use crate::passes::fold::negated;

/// Gives each loop one block that enters it and one that closes it. Returns whether there is any loop.
pub(crate) fn normalize(body: &mut Body) -> bool {
    let block_count = body.blocks.len();
    for id in body.cfg.loops().ids() {
        let header = body.cfg.loops()[id].header;
        let (inside, outside): (Vec<_>, Vec<_>) =
            body.cfg.predecessors(header).iter().partition(|&&from| body.cfg.loop_contains(id, from));
        for arrivals in [outside, inside].into_iter().filter(|arrivals: &Vec<BlockId>| arrivals.len() > 1) {
            let params: Vec<_> = body.blocks[header].params.clone().into_iter().map(|param| body.twin(param)).collect();
            let args = params.iter().map(|&param| param.into()).collect();
            let is_cold = body.blocks[header].is_cold;
            let join = body.blocks.push(Block { params, args, is_cold, ..Block::new(MERGE, Inst::Jump(header)) });
            arrivals.into_iter().for_each(|from| body.blocks[from].exit.inst = Inst::Jump(join));
        }
    }
    if body.blocks.len() > block_count {
        body.refresh();
    }
    !body.cfg.loops().is_empty()
}

/// A loop after [`normalize`].
#[derive(Clone, Copy)]
pub(crate) struct LoopForm {
    pub id: LoopId,
    pub preheader: BlockId,
    pub header: BlockId,
    pub latch: BlockId,
}

/// A parameter of the header that each iteration adds the same amount to.
#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub var: Var,
    pub start: Operand,
    pub step: i64,
}

impl LoopForm {
    /// Inner loops first.
    pub fn all(body: &Body) -> Vec<Self> {
        let form = |id| {
            let header = body.cfg.loops()[id].header;
            let &[preheader, latch] = body.cfg.predecessors(header) else { unreachable!("loops were normalized") };
            Self { id, preheader, header, latch }
        };
        body.cfg.loops().ids().map(form).collect()
    }

    pub fn is_hot_and_innermost(&self, body: &Body) -> bool {
        body.cfg.loops()[self.id].is_innermost && !body.blocks[self.header].is_cold
    }

    pub fn blocks(&self, body: &Body) -> Vec<BlockId> {
        body.cfg.loop_blocks(self.id).to_vec()
    }

    /// The blocks outside that it leads to. Each has one predecessor.
    pub fn exits(&self, body: &Body) -> Vec<BlockId> {
        let targets = body.cfg.loop_blocks(self.id).iter().flat_map(|&block| body.cfg.successors(block));
        targets.copied().filter(|&target| !body.cfg.loop_contains(self.id, target)).collect()
    }

    /// The test with which the loop starts, as what holds while it goes on.
    pub fn condition(&self, body: &Body) -> Option<Test> {
        let Inst::Branch { test, then, otherwise } = body.blocks[self.header].exit.inst else { return None };
        match [then, otherwise].map(|arm| body.cfg.loop_contains(self.id, arm)) {
            [true, false] => Some(test),
            [false, true] => negated(test),
            _ => None,
        }
    }

    /// Whether it leaves at every byte but a few, as one that skips white space does. Most runs of such a loop are
    /// over before any test ahead of it has paid.
    pub fn is_likely_short(&self, body: &Body) -> bool {
        let arm_of_one_byte = |block: BlockId| {
            let Inst::Branch { test, then, otherwise } = body.blocks[block].exit.inst else { return None };
            let is_of_byte = test.ty == Ty::U8 && body.bits(test.rhs).is_some_and(|byte| byte > 1);
            match test.cond {
                Cond::Eq if is_of_byte => Some(then),
                Cond::Ne if is_of_byte => Some(otherwise),
                _ => None,
            }
        };
        // The blocks that a byte reaches if it is none of those that the loop names.
        let mut reached = BTreeSet::from([self.header]);
        let mut pending = vec![self.header];
        while let Some(block) = pending.pop() {
            for &next in body.cfg.successors(block) {
                if Some(next) != arm_of_one_byte(block) && body.cfg.loop_contains(self.id, next) && reached.insert(next)
                {
                    pending.push(next);
                }
            }
        }
        !reached.contains(&self.latch)
    }

    /// Each parameter of the header, with its value on entry and its next value.
    pub fn carried(&self, body: &Body) -> Vec<(Var, Operand, Operand)> {
        let values = body.blocks[self.preheader].args.iter().zip(&body.blocks[self.latch].args);
        body.blocks[self.header].params.iter().zip(values).map(|(&var, (&start, &next))| (var, start, next)).collect()
    }

    pub fn counters(&self, body: &Body, definitions: &Definitions) -> Vec<Counter> {
        let counter = |(var, start, next): (Var, Operand, Operand)| {
            let (base, step) = split_constant(body, definitions, next).filter(|_| body.ty(var).is_integer())?;
            (base == var.into()).then_some(Counter { var, start, step })
        };
        self.carried(body).into_iter().filter_map(counter).collect()
    }
}

/// What each loop may write, its inner loops included.
pub(crate) fn writes(body: &Body, aliases: &Aliases, definitions: &Definitions) -> Table<LoopId, Writes> {
    let mut all = Table::filled(body.cfg.loops().len(), Writes::default());
    for &block in body.cfg.order() {
        let Some(id) = body.cfg.innermost_loop(block) else { continue };
        for node in &body.blocks[block].nodes {
            aliases.each_write(body, definitions, node.inst, |write| all[id].add(write));
        }
    }
    for (id, inner) in body.cfg.loops().iter() {
        if let Some(parent) = inner.parent.get() {
            let writes = all[id].clone();
            all[parent].extend(&writes);
        }
    }
    all
}

/// The block that assigns each variable.
pub(crate) struct Homes(Table<Var, BlockId>);

impl Homes {
    pub fn at_entry(body: &Body) -> Self {
        Self(Table::filled(body.function.vars.len(), body.entry))
    }

    pub fn of(body: &Body) -> Self {
        let Self(mut homes) = Self::at_entry(body);
        for (id, block) in body.blocks.iter() {
            let assigned = block.nodes.iter().filter_map(|node| node.inst.dst());
            block.params.iter().copied().chain(assigned).for_each(|var| homes[var] = id);
        }
        Self(homes)
    }

    pub fn of_var(&self, var: Var) -> BlockId {
        self.0[var]
    }

    pub fn set(&mut self, var: Var, block: BlockId) {
        self.0[var] = block;
    }

    /// Variables that are newer than this table were made outside every loop that is asked about.
    pub fn is_outside(&self, body: &Body, id: LoopId, operand: Operand) -> bool {
        operand.var().and_then(|var| self.0.get(var)).is_none_or(|&home| !body.cfg.loop_contains(id, home))
    }
}
