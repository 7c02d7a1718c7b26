//! Unrolls, whole, a small inner loop that runs a small and constant number of times. Its counter is then a constant
//! in each copy, and so are the indices that it makes.
//!
//! Invariant: iterations are only peeled off the front. The loop itself stays until folding shows that it never runs.

use cerune_pir::{Inst, Operand, OperandKind, Test};

use super::dead::{self, calls_out};
use super::fold::{self, decided};
use super::{Context, split};
use crate::analysis::loops::{self, LoopForm};
use crate::body::{Body, Definitions};

const MAX_ITERATIONS: usize = 16;
/// Once a loop is gone, the one around it is innermost, as in a product of small matrices.
const MAX_NESTED: usize = 3;
const MAX_UNROLLED_SIZE: usize = 128;
/// A loop that indexes a slot is worth more, since `split` can then keep the slot in variables.
const MAX_UNROLLED_SIZE_FOR_SLOT: usize = 320;
/// A larger loop gains little unless it has indices to make constant.
const TINY_LOOP: usize = 8;

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    (0..MAX_NESTED).take_while(|_| unroll_innermost(body, context)).count() > 0
}

fn unroll_innermost(body: &mut Body, context: &Context) -> bool {
    if !loops::normalize(body) {
        return false;
    }
    let definitions = Definitions::of(body);
    let mut is_changed = false;
    for form in LoopForm::all(body) {
        let Some(iterations) = iterations(body, &definitions, &form) else { continue };
        let blocks = form.blocks(body);
        let latch = blocks.iter().position(|&block| block == form.latch).unwrap_or_default();
        let mut last = form.preheader;
        // One more copy takes the test that ends the loop.
        for _ in 0..=iterations {
            let copies = body.copy_blocks(&blocks);
            body.blocks[last].exit.inst = Inst::Jump(copies[0]);
            last = copies[latch];
        }
        body.blocks[last].exit.inst = Inst::Jump(form.header);
        is_changed = true;
    }
    if is_changed {
        body.repair();
        // What the copies have in common must go before the loop around them is measured.
        fold::run_with_numbering(body, context);
        dead::run(body, context);
    }
    is_changed
}

fn iterations(body: &mut Body, definitions: &Definitions, form: &LoopForm) -> Option<usize> {
    let test = form.condition(body).filter(|_| form.is_hot_and_innermost(body))?;
    let counter = form.counters(body, definitions).into_iter().find(|counter| test.lhs == counter.var.into())?;
    let blocks = body.cfg.loop_blocks(form.id);
    let insts = || blocks.iter().flat_map(|&block| &body.blocks[block].nodes).map(|node| node.inst);
    let indexed_base = |inst| match inst {
        Inst::Load { address, .. } | Inst::Store { address, .. } | Inst::AddressOf { address, .. } => {
            address.index.var().map(|_| address.base)
        }
        _ => None,
    };
    let is_tiny = body.size_of(blocks) <= TINY_LOOP;
    if insts().any(calls_out) || !is_tiny && insts().find_map(indexed_base).is_none() {
        return None;
    }
    let is_small_slot = |base: Operand| {
        let base = if let Inst::AddressOf { address, .. } = definitions.get(base) { address.base } else { base };
        matches!(base.kind(), OperandKind::Slot(slot) if body.function.slots[slot].size <= split::MAX_SLOT)
    };
    let room = if insts().filter_map(indexed_base).any(is_small_slot) {
        MAX_UNROLLED_SIZE_FOR_SLOT
    } else {
        MAX_UNROLLED_SIZE
    };
    let (mut value, most) = (body.bits(counter.start)?, room / body.size_of(blocks));
    for iterations in 0..=most.min(MAX_ITERATIONS) {
        let lhs = body.constant(test.ty.wrap(value));
        if !decided(body, Test { lhs, ..test })? {
            return Some(iterations);
        }
        value = value.wrapping_add(counter.step);
    }
    None
}
