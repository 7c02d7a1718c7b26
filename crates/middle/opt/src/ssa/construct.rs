//! Gives each assignment a variable of its own, and joins their parameters.
//!
//! This is Cytron's method. A variable is assigned on every path to its uses, so it can need a parameter only below
//! the block that dominates all its assignments. That keeps the variables of one arm out of a wide join.
//!
//! Cost: a variable that is assigned once is only looked at. Tests: `tests/passes/ssa.pir`.

use std::mem::{replace, take};

use cerune_base::Table;
use cerune_pir::{BlockId, Cfg, Operand, Var};

use crate::body::{Body, edit_operands};
use crate::scoped::ScopedTable;

#[derive(Clone, Copy)]
struct Assignments {
    first_in: BlockId,
    last_in: BlockId,
    /// Its assignment there keeps the variable. Copies of a block are newer, so that is the original instruction.
    oldest_in: BlockId,
    are_several: bool,
    /// Whether some block reads it before assigning it.
    crosses_blocks: bool,
    is_taken: bool,
}

/// Returns whether any parameter was added; some of those may be unused.
pub(crate) fn construct(body: &mut Body) -> bool {
    let none = BlockId::NONE;
    let unseen = Assignments {
        first_in: none,
        last_in: none,
        oldest_in: none,
        are_several: false,
        crosses_blocks: false,
        is_taken: false,
    };
    let mut vars = Table::<Var, _>::filled(body.function.vars.len(), unseen);
    for param in &mut vars.rows[..body.function.params.len()] {
        (param.first_in, param.last_in, param.is_taken) = (body.entry, body.entry, true);
    }
    let mut reassignments = Vec::new();
    for &id in body.cfg.order() {
        let block = &body.blocks[id];
        let mut assign = |vars: &mut Table<Var, Assignments>, var: Var| {
            vars[var].oldest_in = vars[var].oldest_in.min(id);
            if replace(&mut vars[var].last_in, id) == none {
                vars[var].first_in = id;
            } else {
                vars[var].are_several = true;
                reassignments.push((var, id));
            }
        };
        let read = |vars: &mut Table<Var, Assignments>, operand: Operand| {
            if let Some(var) = operand.var() {
                vars[var].crosses_blocks |= vars[var].last_in != id;
            }
        };
        block.params.iter().for_each(|&param| assign(&mut vars, param));
        for node in block.nodes.iter().chain([&block.exit]) {
            body.function.each_operand(node.inst, |operand| read(&mut vars, operand));
            node.inst.dst().into_iter().for_each(|dst| assign(&mut vars, dst));
        }
        block.args.iter().for_each(|&arg| read(&mut vars, arg));
    }
    if reassignments.is_empty() {
        return false;
    }
    reassignments.retain(|&(var, _)| vars[var].crosses_blocks);
    reassignments.sort_unstable();
    let added = place_params(body, &vars, &reassignments);
    rename(body, &mut vars, &added);
    added.rows.iter().any(|params| !params.is_empty())
}

/// For each block, the joins at which its dominance ends.
fn frontiers(cfg: &Cfg, block_count: usize) -> Table<BlockId, Vec<BlockId>> {
    let mut frontiers = Table::<BlockId, Vec<BlockId>>::filled(block_count, Vec::new());
    for &join in cfg.order().iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
        for &from in cfg.predecessors(join) {
            let mut at = Some(from);
            while let Some(block) = at.filter(|_| at != cfg.immediate_dominator(join))
                && frontiers[block].last() != Some(&join)
            {
                frontiers[block].push(join);
                at = cfg.immediate_dominator(block);
            }
        }
    }
    frontiers
}

fn place_params(
    body: &Body,
    vars: &Table<Var, Assignments>,
    reassignments: &[(Var, BlockId)],
) -> Table<BlockId, Vec<Var>> {
    let cfg = &body.cfg;
    let frontiers = frontiers(cfg, body.blocks.len());
    let mut added = Table::<BlockId, Vec<Var>>::filled(body.blocks.len(), Vec::new());
    let mut pending = Vec::new();
    for group in reassignments.chunk_by(|left, right| left.0 == right.0) {
        let var = group[0].0;
        pending.extend(group.iter().map(|&(_, block)| block));
        let top = pending.iter().fold(vars[var].first_in, |top, &block| cfg.common_dominator(top, block));
        pending.push(vars[var].first_in);
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                if join != top && cfg.dominates(top, join) && added[join].last() != Some(&var) {
                    added[join].push(var);
                    pending.push(join);
                }
            }
        }
    }
    added
}

fn rename(body: &mut Body, vars: &mut Table<Var, Assignments>, added: &Table<BlockId, Vec<Var>>) {
    // A value that no assignment reaches is never looked at, so any will do.
    let mut current = ScopedTable::new(Table::filled(vars.len(), Operand::ZERO));
    for position in 0..body.cfg.order().len() {
        let id = body.cfg.dominator_order()[position];
        current.enter(body.cfg.dominator_depth(id));
        if id == body.entry {
            (0..body.function.params.len() as u32).for_each(|param| current.set(Var(param), Var(param).into()));
        }
        let mut block = take(&mut body.blocks[id]);
        let own_params = block.params.len();
        block.params.extend(&added[id]);
        block.args.extend(block.jump_target().iter().flat_map(|&to| &added[to]).map(|&var| Operand::from(var)));

        let mut renamer = Renamer { body, block: id, vars, current: &mut current };
        let (own, new) = block.params.split_at_mut(own_params);
        new.iter_mut().chain(own).for_each(|param| renamer.assign(param));
        for node in block.nodes.iter_mut().chain([&mut block.exit]) {
            let Renamer { body, vars, current, .. } = &mut renamer;
            edit_operands(&mut body.function, &mut node.inst, |operand| read(vars, current, operand));
            node.inst.dst_mut().into_iter().for_each(|dst| renamer.assign(dst));
        }
        block.args.iter_mut().for_each(|arg| read(vars, &current, arg));
        body.blocks[id] = block;
    }
}

struct Renamer<'a> {
    body: &'a mut Body,
    block: BlockId,
    vars: &'a mut Table<Var, Assignments>,
    current: &'a mut ScopedTable<Var, Operand>,
}

impl Renamer<'_> {
    fn assign(&mut self, var: &mut Var) {
        let old = *var;
        if self.vars[old].are_several {
            if self.vars[old].oldest_in != self.block || replace(&mut self.vars[old].is_taken, true) {
                *var = self.body.twin(old);
            }
            self.current.set(old, (*var).into());
        }
    }
}

#[inline]
fn read(vars: &Table<Var, Assignments>, current: &ScopedTable<Var, Operand>, operand: &mut Operand) {
    if let Some(var) = operand.var().filter(|&var| vars[var].are_several) {
        *operand = current[var];
    }
}
