//! Loop versioning: tests, once before an inner loop, what the loop would test on each iteration. If all is well, a copy of
//! the loop runs that has no such tests; if not, the loop runs as it was.
//!
//! The tests that are lifted are those of sharing, of an index that does not change, and of an index that follows the
//! loop's counter, together with the overflow checks that lead to such an index. A buffer that is likely to be shared at
//! first no longer is after one write, so for such a loop the tests are tried once more after the first slow iteration.
//!
//! Invariant: the code before the two loops has no effect and cannot stop, so any stop still happens in its own place.

mod plan;
mod spans;

use std::mem::take;

use cerune_base::Set;
use cerune_pir::{BlockId, Cond, Inst, Operand, Test, Ty, Var};

use self::plan::{Planner, VersionPlan};
use super::{Context, flow};
use crate::analysis::alias::Aliases;
use crate::analysis::loops::{self, Homes, LoopForm};
use crate::body::{Block, Body, Definitions, Node};

const MAX_LOOP_SIZE: usize = 400;
/// How often a plan is made again without the hopes that failed.
const MAX_ATTEMPTS: usize = 5;

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    if !loops::normalize(body) {
        return false;
    }
    let is_liftable = |node: &Node| matches!(node.inst, Inst::Unshare { .. }) || plan::is_bounds_check(node.inst);
    let mut forms = LoopForm::all(body);
    forms.retain(|form| {
        let blocks = body.cfg.loop_blocks(form.id);
        form.is_hot_and_innermost(body)
            && !form.is_likely_short(body)
            && body.size_of(blocks) <= MAX_LOOP_SIZE
            && blocks.iter().flat_map(|&block| &body.blocks[block].nodes).any(is_liftable)
    });
    if forms.is_empty() {
        return false;
    }
    let (aliases, definitions, homes) = (Aliases::of(body, context.graph), Definitions::of(body), Homes::of(body));
    let mut is_changed = false;
    for form in forms {
        let mut given_up = Set::default();
        let mut attempts =
            (0..MAX_ATTEMPTS).filter_map(|_| Planner::plan(body, &aliases, &definitions, &homes, form, &mut given_up));
        if let Some(plan) = attempts.next().filter(VersionPlan::is_worthwhile) {
            apply(body, &form, plan);
            is_changed = true;
        }
    }
    if is_changed {
        body.repair();
        flow::tidy(body);
    }
    is_changed
}

fn apply(body: &mut Body, form: &LoopForm, plan: VersionPlan) {
    let blocks = form.blocks(body);
    let copies = body.copy_blocks(&blocks);
    for ((block, index), inst) in plan.edits {
        let copy = copies[body.cfg.position(block) - body.cfg.position(form.header)];
        body.blocks[copy].nodes[index].inst = inst.unwrap_or(Inst::Unreachable);
    }
    copies.iter().for_each(|&copy| body.blocks[copy].nodes.retain(|node| node.inst != Inst::Unreachable));
    blocks.iter().for_each(|&block| body.blocks[block].is_cold = true);

    let params = body.blocks[form.header].params.clone();
    let args = params.iter().map(|&param| param.into()).collect();
    let join =
        Block { params: params.clone(), args, ..Block::new(body.blocks[form.header].origin, Inst::Jump(copies[0])) };
    let fork = Fork { params, prelude: &plan.prelude, fast: body.blocks.push(join), slow: form.header };
    let is_first = plan.is_worth_retrying.then(|| body.constant(1));
    body.blocks[form.preheader].exit.inst = Inst::Jump(fork.build(body, is_first, false));
    if !plan.is_worth_retrying {
        return;
    }
    let (is_first, retry) = (body.function.new_var(Ty::U8), fork.build(body, Some(Operand::ZERO), true));
    body.blocks[form.header].params.push(is_first);
    let (origin, mut args) = (body.blocks[form.latch].exit.origin, take(&mut body.blocks[form.latch].args));
    let then = body.blocks.push(Block { args: args.clone(), is_cold: true, ..Block::new(origin, Inst::Jump(retry)) });
    args.push(Operand::ZERO);
    let otherwise = body.blocks.push(Block { args, is_cold: true, ..Block::new(origin, Inst::Jump(form.header)) });
    let test = Test { cond: Cond::Ne, ty: Ty::U8, lhs: is_first.into(), rhs: Operand::ZERO };
    body.blocks[form.latch].exit.inst = Inst::Branch { test, then, otherwise };
}

/// The tests that choose between the two loops.
struct Fork<'a> {
    params: Vec<Var>,
    prelude: &'a [Node],
    fast: BlockId,
    slow: BlockId,
}

impl Fork<'_> {
    /// Gives the first block, which takes what the loop's header does. `more` is a further value for the slow loop.
    fn build(&self, body: &mut Body, more: Option<Operand>, is_cold: bool) -> BlockId {
        let origin = body.blocks[self.slow].origin;
        let mut args: Vec<Operand> = self.params.iter().map(|&param| param.into()).collect();
        let to_fast = Block { args: args.clone(), is_cold, ..Block::new(origin, Inst::Jump(self.fast)) };
        args.extend(more);
        let otherwise = body.blocks.push(Block { args, is_cold: true, ..Block::new(origin, Inst::Jump(self.slow)) });
        let first = body.blocks.push(Block { params: self.params.clone(), ..to_fast.clone() });
        let mut last = first;
        for &node in self.prelude {
            if let Inst::Check { test, .. } = node.inst {
                let then = body.blocks.push(to_fast.clone());
                body.blocks[last].exit = Node { inst: Inst::Branch { test, then, otherwise }, ..node };
                body.blocks[last].args.clear();
                last = then;
            } else {
                body.blocks[last].nodes.push(node);
            }
        }
        first
    }
}
