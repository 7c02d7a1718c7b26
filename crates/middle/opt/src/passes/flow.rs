//! Tidies control flow: drops parameters that have one value or a twin, steps over empty blocks, turns a branch to a stop into
//! a check, and merges blocks that always follow each other.
//!
//! Invariant: the edge into a loop and the edges that close it are never stepped over, so loops keep their shape.

use std::mem::take;

use cerune_pir::{BlockId, Inst, Operand};

use super::Context;
use super::fold::negated;
use crate::body::{Body, Node, Renames};

/// Each round can open the way for the next only through one more level of nesting.
const MAX_ROUNDS: usize = 4;
const MAX_COMPARED_PARAMS: usize = 32;

/// Applies `change` to each block, and says whether it changed any.
pub(super) fn change_each_block(body: &mut Body, change: impl Fn(&mut Body, BlockId) -> bool) -> bool {
    let mut is_changed = false;
    body.cfg.order().to_vec().into_iter().for_each(|block| is_changed |= change(body, block));
    is_changed
}

pub(super) fn run(body: &mut Body, _: &Context) -> bool {
    tidy(body)
}

pub(super) fn tidy(body: &mut Body) -> bool {
    let mut is_changed = false;
    for _ in 0..MAX_ROUNDS {
        is_changed |= remove_trivial_params(body);
        let order = body.cfg.order().to_vec();
        let (mut lost_edges, mut is_reshaped) = (false, false);
        for &block in order.iter().rev() {
            is_reshaped |= step_over_empty_join(body, block);
            lost_edges |= remove_branch(body, block);
        }
        order.iter().for_each(|&block| is_reshaped |= absorb_successors(body, block));
        if lost_edges || is_reshaped {
            body.refresh();
            is_changed = true;
        }
        if !lost_edges {
            break;
        }
    }
    is_changed
}

fn remove_trivial_params(body: &mut Body) -> bool {
    let joins: Vec<_> = body.cfg.order().iter().copied().filter(|&id| !body.blocks[id].params.is_empty()).collect();
    let mut renames = Renames::new(body);
    let mut is_changed = false;
    for round in 0.. {
        let mut removed = Vec::new();
        for &block in &joins {
            let before = removed.len();
            for (index, &param) in body.blocks[block].params.iter().enumerate() {
                if let Some(value) =
                    only_value(body, &mut renames, block, index).or_else(|| twin(body, &mut renames, block, index))
                {
                    renames.set(param, value);
                    removed.push(param);
                }
            }
            removed[before..].sort_unstable();
            body.retain_params(block, |param| removed[before..].binary_search(&param).is_err());
        }
        is_changed |= !removed.is_empty();
        if removed.is_empty() || round == 2 * MAX_ROUNDS {
            break;
        }
    }
    if is_changed {
        body.rename(&mut renames);
    }
    is_changed
}

fn only_value(body: &Body, renames: &mut Renames, block: BlockId, index: usize) -> Option<Operand> {
    let args = body.cfg.predecessors(block).iter().map(|&from| renames.get(body.blocks[from].args[index]));
    let mut others = args.filter(|&arg| arg != body.blocks[block].params[index].into());
    others.next().filter(|&first| others.all(|arg| arg == first))
}

/// An earlier parameter that is passed the same values.
fn twin(body: &Body, renames: &mut Renames, block: BlockId, index: usize) -> Option<Operand> {
    let params = &body.blocks[block].params;
    let is_twin = |&other: &usize| {
        let mut args = body.cfg.predecessors(block).iter().map(|&from| &body.blocks[from].args);
        body.ty(params[other]) == body.ty(params[index])
            && args.all(|args| renames.get(args[other]) == renames.get(args[index]))
    };
    (0..index.min(MAX_COMPARED_PARAMS)).find(is_twin).map(|other| params[other].into())
}

fn is_plain_join(body: &Body, block: BlockId) -> bool {
    body.cfg.predecessors(block).len() > 1 && body.cfg.loop_headed_by(block).is_none()
}

fn step_over_empty_join(body: &mut Body, block: BlockId) -> bool {
    let Some(join) = body.blocks[block].jump_target().filter(|&join| is_plain_join(body, join)) else { return false };
    let (passed, join) = (&body.blocks[block].args, &body.blocks[join]);
    let Some(next) = join.jump_target().filter(|&next| join.nodes.is_empty() && is_plain_join(body, next)) else {
        return false;
    };
    let value = |&arg: &Operand| join.params.iter().position(|&param| arg == param.into()).map_or(arg, |at| passed[at]);
    body.blocks[block].args = join.args.iter().map(value).collect();
    body.blocks[block].exit.inst = Inst::Jump(next);
    true
}

fn remove_branch(body: &mut Body, block: BlockId) -> bool {
    let Inst::Branch { test, then, otherwise } = body.blocks[block].exit.inst else { return false };
    let bare_exit = |arm: BlockId| body.blocks[arm].nodes.is_empty().then_some(body.blocks[arm].exit);
    let check = |arm, test| match bare_exit(arm)? {
        Node { inst: Inst::Stop(code), origin } => Some(Node { inst: Inst::Check { code, test }, origin }),
        _ => None,
    };
    let (check, kept) = match [then, otherwise].map(|arm| bare_exit(arm).map(|exit| exit.inst)) {
        _ if then == otherwise => (None, then),
        [_, Some(Inst::Unreachable)] => (None, then),
        [Some(Inst::Unreachable), _] => (None, otherwise),
        [Some(Inst::Jump(left)), Some(Inst::Jump(right))]
            if left == right && body.blocks[then].args == body.blocks[otherwise].args =>
        {
            (None, then)
        }
        [_, Some(Inst::Stop(_))] => (check(otherwise, test), then),
        [Some(Inst::Stop(_)), _] => match negated(test) {
            Some(test) => (check(then, test), otherwise),
            None => return false,
        },
        _ => return false,
    };
    body.blocks[block].nodes.extend(check);
    body.blocks[block].exit.inst = Inst::Jump(kept);
    true
}

fn absorb_successors(body: &mut Body, block: BlockId) -> bool {
    let (is_entry, mut is_changed) = (block == body.entry, false);
    while let Some(next) = body.blocks[block].jump_target().filter(|&next| body.cfg.predecessors(next).len() == 1) {
        let mut next = take(&mut body.blocks[next]);
        let block = &mut body.blocks[block];
        block.is_cold |= next.is_cold && block.nodes.is_empty() && block.params.is_empty() && !is_entry;
        block.nodes.append(&mut next.nodes);
        (block.exit, block.args) = (next.exit, next.args);
        is_changed = true;
    }
    is_changed
}
