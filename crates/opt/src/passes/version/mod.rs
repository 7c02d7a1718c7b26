//! Loop versioning: tests, once before an inner loop, what the loop would test on each pass. If all is well, a copy of
//! the loop runs that has no such tests; if not, the loop runs as it was.
//!
//! The tests that are lifted are those of sharing, of an index that does not change, and of an index that follows the
//! loop's counter, together with the overflow checks that lead to such an index.
//!
//! Invariant: the code before the two loops has no effect and cannot stop, so any stop still happens in its own place.

mod plan;
mod spans;

use cerune_base::Set;
use cerune_pir::{BlockId, Inst};

use self::plan::{Plan, Planner};
use super::{Context, flow};
use crate::analysis::alias::Aliases;
use crate::analysis::loops::{self, Homes, Shape};
use crate::body::{Block, Body, Definitions, Node};

const MAX_LOOP_SIZE: usize = 400;
/// How often a plan is made again without the hopes that failed.
const MAX_ATTEMPTS: usize = 5;

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    if !loops::normalize(body) {
        return false;
    }
    let is_liftable = |node: &Node| matches!(node.inst, Inst::Unshare { .. }) || plan::is_bounds_check(node.inst);
    let mut shapes = Shape::all(body);
    shapes.retain(|shape| {
        let blocks = body.cfg.loop_blocks(shape.id);
        shape.is_hot_and_innermost(body)
            && body.size_of(blocks) <= MAX_LOOP_SIZE
            && blocks.iter().flat_map(|&block| &body.blocks[block].nodes).any(is_liftable)
    });
    if shapes.is_empty() {
        return false;
    }
    let (aliases, definitions, homes) = (Aliases::of(body, context.graph), Definitions::of(body), Homes::of(body));
    let mut is_changed = false;
    for shape in shapes {
        let mut given_up = Set::default();
        let mut attempts =
            (0..MAX_ATTEMPTS).filter_map(|_| Planner::plan(body, &aliases, &definitions, &homes, shape, &mut given_up));
        if let Some(plan) = attempts.next().filter(Plan::is_worthwhile) {
            apply(body, &shape, plan);
            is_changed = true;
        }
    }
    if is_changed {
        body.repair();
        flow::tidy(body);
    }
    is_changed
}

fn apply(body: &mut Body, shape: &Shape, plan: Plan) {
    let blocks = shape.blocks(body);
    let copies = body.copy_blocks(&blocks);
    for ((block, index), inst) in plan.edits {
        let copy = copies[body.cfg.position(block) - body.cfg.position(shape.header)];
        body.blocks[copy].nodes[index].inst = inst.unwrap_or(Inst::Unreachable);
    }
    copies.iter().for_each(|&copy| body.blocks[copy].nodes.retain(|node| node.inst != Inst::Unreachable));
    blocks.iter().for_each(|&block| body.blocks[block].is_cold = true);

    let (origin, args) = (body.blocks[shape.header].origin, std::mem::take(&mut body.blocks[shape.preheader].args));
    let fallback =
        body.blocks.push(Block { args: args.clone(), is_cold: true, ..Block::new(origin, Inst::Jump(shape.header)) });
    let mut last: BlockId = shape.preheader;
    for node in plan.prelude {
        if let Inst::Check { test, .. } = node.inst {
            let then = body.blocks.push(Block::new(node.origin, Inst::Unreachable));
            body.blocks[last].exit = Node { inst: Inst::Branch { test, then, otherwise: fallback }, ..node };
            last = then;
        } else {
            body.blocks[last].nodes.push(node);
        }
    }
    (body.blocks[last].exit.inst, body.blocks[last].args) = (Inst::Jump(copies[0]), args);
}
