//! Unrolls, whole, a small inner loop that runs a small and constant number of times. Its counter is then a constant
//! in each copy, and so are the indices that it makes.
//!
//! Invariant: passes are only peeled off the front. The loop itself stays until folding shows that it never runs.

use cerune_pir::{Inst, Test};

use super::Context;
use super::dead::calls_out;
use super::fold::{self, decided};
use crate::analysis::loops::{self, Shape};
use crate::body::{Body, Definitions};

const MAX_PASSES: usize = 16;
const MAX_UNROLLED_SIZE: usize = 128;
/// A larger loop gains little unless it has indices to make constant.
const TINY_LOOP: usize = 8;

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    if !loops::normalize(body) {
        return false;
    }
    let definitions = Definitions::of(body);
    let mut is_changed = false;
    for shape in Shape::all(body) {
        let Some(passes) = passes(body, &definitions, &shape) else { continue };
        let blocks = shape.blocks(body);
        let latch = blocks.iter().position(|&block| block == shape.latch).unwrap_or_default();
        let mut last = shape.preheader;
        // One more copy takes the test that ends the loop.
        for _ in 0..=passes {
            let copies = body.copy_blocks(&blocks);
            body.blocks[last].exit.inst = Inst::Jump(copies[0]);
            last = copies[latch];
        }
        body.blocks[last].exit.inst = Inst::Jump(shape.header);
        is_changed = true;
    }
    if is_changed {
        body.repair();
        fold::run(body, context);
    }
    is_changed
}

fn passes(body: &mut Body, definitions: &Definitions, shape: &Shape) -> Option<usize> {
    let test = shape.condition(body).filter(|_| shape.is_hot_and_innermost(body))?;
    let counter = shape.counters(body, definitions).into_iter().find(|counter| test.lhs == counter.var.into())?;
    let blocks = body.cfg.loop_blocks(shape.id);
    let insts = || blocks.iter().flat_map(|&block| &body.blocks[block].nodes).map(|node| node.inst);
    let is_indexed = |inst| matches!(inst, Inst::Load { address, .. } | Inst::Store { address, .. } if address.index.var().is_some());
    let is_tiny = body.size_of(blocks) <= TINY_LOOP;
    if insts().any(calls_out) || !is_tiny && !insts().any(is_indexed) {
        return None;
    }
    let (mut value, most) = (body.bits(counter.start)?, MAX_UNROLLED_SIZE / body.size_of(blocks));
    for passes in 0..=most.min(MAX_PASSES) {
        let lhs = body.constant(test.ty.wrap(value));
        if !decided(body, Test { lhs, ..test })? {
            return Some(passes);
        }
        value = value.wrapping_add(counter.step);
    }
    None
}
