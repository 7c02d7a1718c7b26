//! Moves what is the same on each pass of a loop to the block before it: arithmetic, lengths, fields and buffers.
//!
//! Invariant: what is moved either cannot fail, or was the first thing in the loop that could, with no effect before
//! it. So a failing check in a loop that runs no times still does not stop.

use std::mem::take;

use cerune_base::Table;
use cerune_pir::{BlockId, Inst, Region};

use super::Context;
use super::dead::has_no_effect;
use crate::analysis::alias::Aliases;
use crate::analysis::loops::{self, Homes, Shape};
use crate::analysis::speculation::{is_safe_load, is_total, may_test_tag};
use crate::body::{Body, Definitions};

/// In a larger loop, what only some passes run stays where it is, and leaves the registers to the rest.
const MAX_EAGER_BLOCKS: usize = 24;

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    if !loops::normalize(body) {
        return false;
    }
    let (aliases, definitions, mut homes) = (Aliases::of(body, context.graph), Definitions::of(body), Homes::of(body));
    let writes = loops::writes(body, &aliases, &definitions);
    let mut is_behind_tag = Table::<BlockId, _>::filled(body.blocks.len(), false);
    let mut is_changed = false;
    for shape in Shape::all(body) {
        let blocks = shape.blocks(body);
        let mut hoisted = Vec::new();
        for &block in &blocks {
            let is_header = block == shape.header;
            let mut is_behind =
                !is_header && body.cfg.immediate_dominator(block).is_some_and(|above| is_behind_tag[above]);
            let is_eager = body.cfg.innermost_loop(block) == Some(shape.id)
                && (blocks.len() <= MAX_EAGER_BLOCKS || body.cfg.dominates(block, shape.latch));
            let mut is_first = is_header;
            let mut nodes = take(&mut body.blocks[block].nodes);
            nodes.retain(|node| {
                let mut is_invariant = is_eager;
                body.function
                    .each_operand(node.inst, |operand| is_invariant &= homes.is_outside(body, shape.id, operand));
                let is_moved = is_invariant
                    && match node.inst {
                        Inst::Load { dst, region, address } => {
                            let place = aliases.place(body, &definitions, region, body.ty(dst), address);
                            (is_first || is_safe_load(body, &definitions, node.inst, &place, is_behind))
                                && !writes[shape.id].changes(&place)
                        }
                        Inst::Check { .. } | Inst::Checked { .. } => is_first,
                        inst => is_total(body, inst) || is_first && has_no_effect(inst),
                    };
                if is_moved {
                    node.inst.dst().into_iter().for_each(|dst| homes.set(dst, shape.preheader));
                    hoisted.push(*node);
                } else {
                    let is_quiet =
                        matches!(node.inst, Inst::Store { region: Region::Value { .. }, .. } | Inst::Retain { .. });
                    is_first &= has_no_effect(node.inst) || is_quiet;
                    is_behind |=
                        may_test_tag(&definitions, node.inst, |operand| homes.is_outside(body, shape.id, operand));
                }
                !is_moved
            });
            body.blocks[block].nodes = nodes;
            let exit = body.blocks[block].exit.inst;
            is_behind_tag[block] =
                is_behind || may_test_tag(&definitions, exit, |operand| homes.is_outside(body, shape.id, operand));
        }
        is_changed |= !hoisted.is_empty();
        body.blocks[shape.preheader].nodes.append(&mut hoisted);
    }
    is_changed
}
