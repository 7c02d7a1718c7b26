//! Carries in a variable what one pass of a loop stores and the next loads, as `row[j - 1]` is after `row[j] = …`.
//! That takes memory out of the chain by which each pass waits for the last.
//!
//! Invariant: the store runs on each pass and is the loop's only write that could reach the element. The first value is
//! loaded before the loop, which is safe because nothing that could have kept it in bounds comes before the load.

use cerune_pir::{Address, CheckedOp, Inst, Operand, Var};

use super::Context;
use super::dead::has_no_effect;
use crate::analysis::alias::{Aliases, Place, reindexed};
use crate::analysis::loops::{self, Homes, Shape};
use crate::body::{Body, Definitions, Node};

const MAX_LOOP_SIZE: usize = 200;

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    let is_element_store =
        |node: &Node| matches!(node.inst, Inst::Store { address, .. } if address.index.var().is_some());
    let mut in_loops = body.cfg.order().iter().filter(|&&block| body.cfg.loop_depth(block) > 0);
    if !in_loops.any(|&block| body.blocks[block].nodes.iter().any(is_element_store)) {
        return false;
    }
    loops::normalize(body);
    let (aliases, definitions, homes) = (Aliases::of(body, context.graph), Definitions::of(body), Homes::of(body));
    let mut is_changed = false;
    for shape in Shape::all(body) {
        if !shape.is_hot_and_innermost(body) || body.size_of(body.cfg.loop_blocks(shape.id)) > MAX_LOOP_SIZE {
            continue;
        }
        let counters = shape.counters(body, &definitions);
        for index in 0..body.blocks[shape.header].nodes.len() {
            let Node { inst, origin } = body.blocks[shape.header].nodes[index];
            let is_data = |operand| {
                matches!(definitions.get(operand), Inst::Load { .. } | Inst::Select { .. } | Inst::Checked { .. })
            };
            match inst {
                Inst::Load { dst, region, address } => {
                    let place = aliases.place(body, &definitions, region, body.ty(dst), address);
                    let address = place.address;
                    let Some(counter) = counters.iter().find(|counter| address.index == counter.var.into()) else {
                        continue;
                    };
                    let next = reindexed(address, address.index, counter.step).filter(|&next| next != address);
                    let next = next.filter(|_| homes.is_outside(body, shape.id, address.base));
                    let Some(value) =
                        next.and_then(|next| only_store(body, &aliases, &definitions, &shape, &place, next, dst))
                    else {
                        continue;
                    };
                    let (first, carried) = (body.twin(dst), body.twin(dst));
                    let inst = Inst::Load { dst: first, region, address: Address { index: counter.start, ..address } };
                    body.blocks[shape.preheader].nodes.push(Node { inst, origin });
                    body.blocks[shape.preheader].args.push(first.into());
                    body.blocks[shape.latch].args.push(value);
                    body.blocks[shape.header].params.push(carried);
                    body.blocks[shape.header].nodes[index].inst = Inst::Copy { dst, src: carried.into() };
                    is_changed = true;
                }
                Inst::Checked { op: CheckedOp::Add | CheckedOp::Sub, lhs, rhs, .. } if is_data(lhs) || is_data(rhs) => {
                }
                _ if has_no_effect(inst) => {}
                _ => break,
            }
        }
    }
    is_changed
}

/// The value that each pass stores at `next`, if the loop writes nothing else like `loaded`.
fn only_store(
    body: &Body,
    aliases: &Aliases,
    definitions: &Definitions,
    shape: &Shape,
    loaded: &Place,
    next: Address,
    dst: Var,
) -> Option<Operand> {
    let (elements, mut found) = (loaded.anywhere_in_zone(), Vec::new());
    for &block in body.cfg.loop_blocks(shape.id) {
        for node in &body.blocks[block].nodes {
            aliases.each_write(body, definitions, node.inst, |write| {
                found.extend(write.changes(&elements).then_some((block, node.inst)))
            });
        }
    }
    let [(block, Inst::Store { ty, region, address, value })] = found[..] else { return None };
    let is_next = ty == body.ty(dst) && aliases.place(body, definitions, region, ty, address).address == next;
    (is_next && body.cfg.dominates(block, shape.latch)).then_some(value)
}
