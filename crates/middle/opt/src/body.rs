//! A function as the passes see it: a graph of blocks in SSA form, whose joins take parameters in place of phis.
//!
//! Invariants between passes:
//! - The target of a `Branch` or `Switch` has no other predecessor and no parameters. So only a `Jump` carries
//!   values, and there is a block on every edge to put code in.
//! - `cfg` is current, and a block that cannot be reached is empty.
//!
//! A pass that copies blocks keeps their variables, which are then assigned twice, and calls [`Body::repair`].

use std::mem::{replace, take};

use cerune_base::{Map, Table};
use cerune_pir::{BlockId, Cfg, Function, Inst, Operand, OperandKind, Origin, SlotId, Synthetic, Ty, Var};

use crate::passes::dead;
use crate::{guards, ssa};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub inst: Inst,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    /// That of its label.
    pub origin: Origin,
    pub params: Vec<Var>,
    pub nodes: Vec<Node>,
    pub exit: Node,
    /// What a `Jump` passes to the parameters of its target.
    pub args: Vec<Operand>,
    /// Seldom run, so not worth any growth.
    pub is_cold: bool,
}

pub(crate) const MERGE: Origin = Origin::synthetic(Synthetic::Merge);

impl Block {
    pub fn new(origin: Origin, exit: Inst) -> Self {
        let exit = Node { inst: exit, origin };
        Self { origin, params: Vec::new(), nodes: Vec::new(), exit, args: Vec::new(), is_cold: false }
    }

    pub fn jump_target(&self) -> Option<BlockId> {
        if let Inst::Jump(target) = self.exit.inst { Some(target) } else { None }
    }

    /// How many of its nodes become code.
    pub fn size(&self) -> usize {
        self.nodes.iter().filter(|node| !matches!(node.inst, Inst::Guard { .. })).count()
    }

    /// Whether the program ends here.
    pub fn is_dead_end(&self) -> bool {
        matches!(self.exit.inst, Inst::Stop(_) | Inst::Unreachable)
    }
}

impl Default for Block {
    fn default() -> Self {
        Self::new(MERGE, Inst::Unreachable)
    }
}

#[derive(Clone)]
pub(crate) struct Body {
    /// All but its instructions.
    pub function: Function,
    pub blocks: Table<BlockId, Block>,
    pub entry: BlockId,
    pub cfg: Cfg,
    /// Each number has one operand, so that operands compare as values.
    large_constants: Map<i64, Operand>,
}

/// The instruction that assigns each variable; `Unreachable` for a parameter of the function or of a block.
pub(crate) struct Definitions(Table<Var, Inst>);

impl Definitions {
    pub fn empty(body: &Body) -> Self {
        Self(Table::filled(body.function.vars.len(), Inst::Unreachable))
    }

    pub fn of(body: &Body) -> Self {
        let mut definitions = Self::empty(body);
        body.nodes().for_each(|node| definitions.record(node.inst));
        definitions
    }

    #[inline]
    pub fn record(&mut self, inst: Inst) {
        if let Some(dst) = inst.dst() {
            if self.0.get(dst).is_none() {
                self.0.rows.resize(dst.0 as usize + 1, Inst::Unreachable);
            }
            self.0[dst] = inst;
        }
    }

    #[inline]
    pub fn get(&self, operand: Operand) -> Inst {
        *self.0.rows.get(operand.var_index_or_more()).unwrap_or(&Inst::Unreachable)
    }

    /// The pointer that `operand` equals, if guards are left aside. It tells what is the same, never what is valid.
    #[inline]
    pub fn unguarded(&self, mut operand: Operand) -> Operand {
        while let Inst::Guard { src, .. } = self.get(operand) {
            operand = src;
        }
        operand
    }
}

/// Variables that are to be replaced by other operands.
pub(crate) struct Renames(Table<Var, Operand>);

impl Renames {
    pub fn new(body: &Body) -> Self {
        Self(Table::filled(body.function.vars.len(), Operand::NONE))
    }

    #[inline]
    pub fn set(&mut self, var: Var, to: Operand) {
        if self.0.get(var).is_none() {
            self.0.rows.resize(var.0 as usize + 1, Operand::NONE);
        }
        self.0[var] = to;
    }

    #[inline]
    pub fn get(&mut self, operand: Operand) -> Operand {
        match self.0.rows.get(operand.var_index_or_more()) {
            None | Some(&Operand::NONE) => operand,
            Some(_) => self.follow(operand),
        }
    }

    fn follow(&mut self, operand: Operand) -> Operand {
        let mut found = operand;
        while let Some(next) = found.var().and_then(|var| self.0.get(var)?.get()) {
            found = next;
        }
        if let Some(var) = operand.var().filter(|_| found != operand) {
            self.0[var] = found;
        }
        found
    }
}

/// Visits each operand of `inst`, those in its list included, which no other instruction shares.
#[inline]
pub(crate) fn edit_operands(function: &mut Function, inst: &mut Inst, mut edit: impl FnMut(&mut Operand)) {
    inst.each_inline_operand(&mut edit);
    function.operands[inst.operand_list()].iter_mut().for_each(edit);
}

pub(crate) fn edit_successors(function: &mut Function, inst: &mut Inst, mut edit: impl FnMut(&mut BlockId)) {
    match inst {
        Inst::Jump(target) => edit(target),
        Inst::Branch { then, otherwise, .. } => [then, otherwise].into_iter().for_each(edit),
        Inst::Switch { targets, otherwise, .. } => {
            function.tables[*targets].iter_mut().chain([otherwise]).for_each(edit);
        }
        _ => {}
    }
}

/// Gives `inst` lists of its own in `to`, as copies of those in `from`; with `None`, of those in `to`.
pub(crate) fn copy_lists(from: Option<&Function>, to: &mut Function, inst: &mut Inst) {
    match inst {
        Inst::Call { args, .. } | Inst::CallExtern { args, .. } => {
            let list = from.unwrap_or(to).operands[*args].to_vec();
            *args = to.operands.push(&list);
        }
        Inst::Switch { targets, .. } => {
            let list = from.unwrap_or(to).tables[*targets].to_vec();
            *targets = to.tables.push(&list);
        }
        _ => {}
    }
}

impl Body {
    pub fn new(mut function: Function) -> Self {
        let (entry, insts, origins) = (function.entry(), take(&mut function.insts), take(&mut function.origins));
        let blocks = Table::filled(function.block_count as usize, Block::default());
        let mut body = Self { function, blocks, entry, cfg: Cfg::default(), large_constants: Map::default() };
        let constants: Vec<_> =
            take(&mut body.function.constants).rows.iter().map(|&bits| body.constant(bits)).collect();
        let (mut block, mut phis) = (entry, Vec::new());
        let mut nodes = Vec::new();
        for (mut inst, origin) in insts.into_iter().zip(origins) {
            copy_lists(None, &mut body.function, &mut inst);
            edit_operands(&mut body.function, &mut inst, |operand| {
                if let OperandKind::Large(id) = operand.kind() {
                    *operand = constants[id.0 as usize];
                }
            });
            match inst {
                Inst::Label(label) => (block, body.blocks[label].origin) = (label, origin),
                Inst::Phi { dst, incoming } => {
                    body.blocks[block].params.push(dst);
                    phis.push((block, incoming));
                }
                _ if inst.is_terminator() => {
                    body.blocks[block].exit = Node { inst, origin };
                    body.blocks[block].nodes.append(&mut nodes);
                }
                _ if body.function.is_ssa => nodes.push(Node { inst, origin }),
                _ => guards::push_guarded(&mut body, &mut nodes, Node { inst, origin }),
            }
        }
        take(&mut body.function.cold).into_iter().for_each(|block| body.blocks[block].is_cold = true);
        body.refresh();
        let mut carriers = Table::filled(if phis.is_empty() { 0 } else { body.blocks.len() }, BlockId::NONE);
        for (block, incoming) in phis {
            for &from in body.cfg.predecessors(block) {
                let is_new_edge = from.0 >= body.function.block_count;
                carriers[if is_new_edge { body.cfg.predecessors(from)[0] } else { from }] = from;
            }
            body.function.phi_inputs(incoming).for_each(|(from, value)| body.blocks[carriers[from]].args.push(value));
        }
        if !body.function.is_ssa {
            body.restore_ssa();
        }
        body
    }

    pub fn constant(&mut self, bits: i64) -> Operand {
        Operand::small(bits)
            .unwrap_or_else(|| *self.large_constants.entry(bits).or_insert_with(|| self.function.constant(bits)))
    }

    #[inline]
    pub fn bits(&self, operand: Operand) -> Option<i64> {
        self.function.constant_bits(operand)
    }

    #[inline]
    pub fn ty(&self, var: Var) -> Ty {
        self.function.vars[var].ty
    }

    /// A new variable of the same type and name.
    pub fn twin(&mut self, var: Var) -> Var {
        self.function.vars.push(self.function.vars[var])
    }

    /// The nodes of all blocks that can be reached, each after those that dominate it.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.cfg.order().iter().flat_map(|&block| &self.blocks[block].nodes)
    }

    /// A rough count of instructions.
    pub fn size_of(&self, blocks: &[BlockId]) -> usize {
        let size = |block: &Block| block.size() + usize::from(block.jump_target().is_none());
        blocks.iter().map(|&block| size(&self.blocks[block])).sum()
    }

    /// The bytes of the slots that are still in use.
    pub fn frame_size(&self) -> u64 {
        let mut is_used = Table::<SlotId, _>::filled(self.function.slots.len(), false);
        for &block in self.cfg.order().iter().filter(|_| !self.function.slots.is_empty()) {
            self.each_use(block, |operand| {
                if let OperandKind::Slot(slot) = operand.kind() {
                    is_used[slot] = true;
                }
            });
        }
        self.function.slots.iter().filter(|&(id, _)| is_used[id]).map(|(_, slot)| u64::from(slot.size)).sum()
    }

    /// Visits every operand that `block` reads.
    pub fn each_use(&self, block: BlockId, mut visit: impl FnMut(Operand)) {
        let block = &self.blocks[block];
        block.nodes.iter().chain([&block.exit]).for_each(|node| self.function.each_operand(node.inst, &mut visit));
        block.args.iter().copied().for_each(visit);
    }

    pub fn edit_uses(&mut self, block: BlockId, mut edit: impl FnMut(&mut Operand)) {
        let block = &mut self.blocks[block];
        for node in block.nodes.iter_mut().chain([&mut block.exit]) {
            edit_operands(&mut self.function, &mut node.inst, &mut edit);
        }
        block.args.iter_mut().for_each(edit);
    }

    pub fn rename(&mut self, renames: &mut Renames) {
        for block in self.blocks.ids() {
            self.edit_uses(block, |operand| *operand = renames.get(*operand));
        }
    }

    /// Drops the parameters of `block` that fail `keeps`, and what its predecessors pass to them.
    pub fn retain_params(&mut self, block: BlockId, keeps: impl Fn(Var) -> bool) -> bool {
        if self.blocks[block].params.iter().all(|&param| keeps(param)) {
            return false;
        }
        let mut params = take(&mut self.blocks[block].params);
        for &from in self.cfg.predecessors(block) {
            let mut params = params.iter();
            self.blocks[from].args.retain(|_| params.next().is_some_and(|&param| keeps(param)));
        }
        params.retain(|&param| keeps(param));
        self.blocks[block].params = params;
        true
    }

    pub fn redirect(&mut self, block: BlockId, edit: impl FnMut(&mut BlockId)) {
        edit_successors(&mut self.function, &mut self.blocks[block].exit.inst, edit);
    }

    /// Copies `originals`, with their variables. Edges among them go to the copies, which come back in their order.
    pub fn copy_blocks(&mut self, originals: &[BlockId]) -> Vec<BlockId> {
        let copies: Vec<_> = originals.iter().map(|&block| self.blocks.push(self.blocks[block].clone())).collect();
        let copy_of: Map<_, _> = originals.iter().copied().zip(copies.iter().copied()).collect();
        for &copy in &copies {
            let block = &mut self.blocks[copy];
            for node in block.nodes.iter_mut().chain([&mut block.exit]) {
                copy_lists(None, &mut self.function, &mut node.inst);
            }
            self.redirect(copy, |target| *target = copy_of.get(target).copied().unwrap_or(*target));
        }
        copies
    }

    /// Restores the invariants after edges were changed.
    pub fn refresh(&mut self) {
        self.split_edges();
        let Self { function, blocks, entry, cfg, .. } = self;
        cfg.compute_graph(blocks.len(), *entry, |block, targets| {
            function.each_successor(blocks[block].exit.inst, |target| targets.push(target));
        });
        for block in blocks.ids().filter(|&block| !cfg.is_reachable(block)) {
            blocks[block] = Block::default();
        }
    }

    /// Restores the invariants after edges were changed and variables were assigned more than once.
    pub fn repair(&mut self) {
        self.refresh();
        self.restore_ssa();
    }

    pub fn restore_ssa(&mut self) {
        if ssa::construct(self) {
            dead::remove_unused_params(self);
        }
    }

    fn split_edges(&mut self) {
        #[derive(Clone, Copy)]
        struct Arrivals {
            last_from: BlockId,
            are_several: bool,
            edge: BlockId,
        }
        let none = Arrivals { last_from: BlockId::NONE, are_several: false, edge: BlockId::NONE };
        let mut arrivals = Table::<BlockId, _>::filled(self.blocks.len(), none);
        for (from, block) in self.blocks.iter() {
            self.function.each_successor(block.exit.inst, |to| {
                let last = replace(&mut arrivals[to].last_from, from);
                arrivals[to].are_several |= last != from && last != BlockId::NONE;
            });
        }
        arrivals.rows.iter_mut().for_each(|arrivals| arrivals.last_from = BlockId::NONE);
        for from in self.blocks.ids() {
            let Block { mut exit, is_cold, .. } = self.blocks[from];
            if !matches!(exit.inst, Inst::Branch { .. } | Inst::Switch { .. }) {
                continue;
            }
            edit_successors(&mut self.function, &mut exit.inst, |to| {
                let arrivals = &mut arrivals[*to];
                if arrivals.are_several || !self.blocks[*to].params.is_empty() {
                    if replace(&mut arrivals.last_from, from) != from {
                        arrivals.edge = self.blocks.push(Block { is_cold, ..Block::new(MERGE, Inst::Jump(*to)) });
                    }
                    *to = arrivals.edge;
                }
            });
            self.blocks[from].exit = exit;
        }
    }
}
