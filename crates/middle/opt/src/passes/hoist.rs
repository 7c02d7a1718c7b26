//! Moves what is the same on each iteration of a loop to the block before it: arithmetic, lengths, fields and buffers.
//!
//! Invariant: what is moved either needs no guard, or was the first thing in the loop that could fail, with no effect
//! before it. So a failing check in a loop that runs no times still does not stop.

use std::mem::take;

use cerune_pir::{Inst, Region};

use super::Context;
use super::dead::has_no_effect;
use crate::analysis::alias::Aliases;
use crate::analysis::loops::{self, Homes, LoopForm};
use crate::body::{Body, Definitions};
use crate::guards::{is_total, is_unguarded_load};

/// In a larger loop, what only some iterations run stays where it is, and leaves the registers to the rest.
const MAX_EAGER_BLOCKS: usize = 24;

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    if !loops::normalize(body) {
        return false;
    }
    let (aliases, definitions, mut homes) = (Aliases::of(body, context.graph), Definitions::of(body), Homes::of(body));
    let writes = loops::writes(body, &aliases, &definitions);
    let mut is_changed = false;
    for form in LoopForm::all(body) {
        let blocks = form.blocks(body);
        let mut hoisted = Vec::new();
        for &block in &blocks {
            let is_eager = body.cfg.innermost_loop(block) == Some(form.id)
                && (blocks.len() <= MAX_EAGER_BLOCKS || body.cfg.dominates(block, form.latch));
            let mut is_first = block == form.header;
            let mut nodes = take(&mut body.blocks[block].nodes);
            nodes.retain(|node| {
                let mut is_invariant = is_eager;
                body.function
                    .each_operand(node.inst, |operand| is_invariant &= homes.is_outside(body, form.id, operand));
                let is_moved = is_invariant
                    && match node.inst {
                        Inst::Load { dst, region, address } => {
                            let place = aliases.place(body, &definitions, region, body.ty(dst), address);
                            (is_first || is_unguarded_load(node.inst)) && !writes[form.id].changes(&place)
                        }
                        Inst::Check { .. } | Inst::Checked { .. } => is_first,
                        inst => is_total(body, inst) || is_first && has_no_effect(inst),
                    };
                if is_moved {
                    node.inst.dst().into_iter().for_each(|dst| homes.set(dst, form.preheader));
                    hoisted.push(*node);
                } else {
                    let is_quiet =
                        matches!(node.inst, Inst::Store { region: Region::Value { .. }, .. } | Inst::Retain { .. });
                    is_first &= has_no_effect(node.inst) || is_quiet;
                }
                !is_moved
            });
            body.blocks[block].nodes = nodes;
        }
        is_changed |= !hoisted.is_empty();
        body.blocks[form.preheader].nodes.append(&mut hoisted);
    }
    is_changed
}
