//! Shapes addresses for machines that add a base, an index times 1, 2, 4 or 8, and an offset at no cost.
//!
//! A constant in the index joins the offset. A part of the index that is the same on each iteration of the loop joins the
//! base, for `hoist` to move. An odd scale becomes a multiplication, for `values` to share between accesses.
//!
//! Invariant: addresses wrap as indices do, so each is the same number as before. One whose index is no longer
//! that of an element depends on more than a test of that index, and its guard says so.

use std::mem::take;

use cerune_base::Table;
use cerune_pir::{Address, BinaryOp, BlockId, Inst, Operand, Ty, Var};

use super::fold::is_natural;
use super::{Context, dead};
use crate::analysis::alias::{reindexed, split_constant};
use crate::analysis::loops::{self, Homes, LoopForm};
use crate::body::{Body, Definitions, Node};
use crate::emitter::Emitter;

fn address_of(inst: &mut Inst) -> Option<&mut Address> {
    match inst {
        Inst::Load { address, .. } | Inst::Store { address, .. } | Inst::AddressOf { address, .. } => {
            Some(address).filter(|address| address.index.var().is_some())
        }
        _ => None,
    }
}

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    if !body.nodes().any(|node| address_of(&mut { node.inst }).is_some()) {
        return false;
    }
    let mut is_changed = step_counters_last(body);
    let mut is_needed = Table::filled(body.function.vars.len(), false);
    let mut need = |operand: Operand| operand.var().into_iter().for_each(|var| is_needed[var] = true);
    for block in &body.blocks.rows {
        let tests = block.nodes.iter().filter(|node| matches!(node.inst, Inst::Check { .. })).chain([&block.exit]);
        tests.for_each(|node| body.function.each_operand(node.inst, &mut need));
        block.args.iter().copied().for_each(&mut need);
    }
    let shaper = Shaper { definitions: Definitions::of(body), homes: Homes::of(body), is_needed };
    for block in body.cfg.order().to_vec() {
        let nodes = take(&mut body.blocks[block].nodes);
        let mut out = Emitter::new(body, block, nodes.len());
        for mut node in nodes {
            out.origin = node.origin;
            if let Some(address) = address_of(&mut node.inst) {
                let old = *address;
                *address = shaper.shape(&mut out, block, old);
                is_changed |= *address != old;
            }
            out.push(node.inst);
        }
        out.finish();
    }
    if is_changed {
        dead::run(body, context);
    }
    is_changed
}

/// Gives each counter a step of its own at the end of its loop. An earlier `i + 1` can then go into addresses, and
/// need not be kept beside `i`.
fn step_counters_last(body: &mut Body) -> bool {
    loops::normalize(body);
    let (definitions, mut is_changed) = (Definitions::of(body), false);
    for form in LoopForm::all(body) {
        for (index, (var, _, next)) in form.carried(body).into_iter().enumerate() {
            if let Inst::Binary { op: BinaryOp::Add, lhs, rhs, .. } = definitions.get(next)
                && lhs == var.into()
                && body.bits(rhs).is_some()
                && body.blocks[form.latch].nodes.last().and_then(|last| last.inst.dst()) != next.var()
                && form.condition(body).is_some_and(|test| test.lhs == lhs)
            {
                let dst = body.twin(var);
                let latch = &mut body.blocks[form.latch];
                latch
                    .nodes
                    .push(Node { inst: Inst::Binary { op: BinaryOp::Add, dst, lhs, rhs }, origin: latch.exit.origin });
                (latch.args[index], is_changed) = (dst.into(), true);
            }
        }
    }
    is_changed
}

struct Shaper {
    definitions: Definitions,
    homes: Homes,
    /// An index that is tested or carried on is computed anyway, and taking it apart would keep its parts alive.
    is_needed: Table<Var, bool>,
}

impl Shaper {
    fn shape(&self, out: &mut Emitter, block: BlockId, mut address: Address) -> Address {
        for _ in 0..4 {
            let body = &*out.body;
            if address.index.var().is_none_or(|index| self.is_needed[index]) {
                break;
            }
            let is_invariant =
                |operand| body.cfg.innermost_loop(block).is_some_and(|id| self.homes.is_outside(body, id, operand));
            let split = split_constant(body, &self.definitions, address.index);
            if let Some(moved) = split.and_then(|(index, steps)| reindexed(address, index, steps)) {
                address = moved;
            } else if let Inst::Binary { op: BinaryOp::Add, lhs, rhs, .. } = self.definitions.get(address.index)
                && is_invariant(address.base)
                && is_invariant(lhs) != is_invariant(rhs)
                && !body.blocks[block].is_cold
            {
                let (fixed, index) = if is_invariant(lhs) { (lhs, rhs) } else { (rhs, lhs) };
                let start = Address { index: fixed, offset: 0, ..address }.pinned();
                let base = out.value(Ty::Ptr, |dst| Inst::AddressOf { dst, address: start });
                address = Address { base, index, ..address }.pinned();
            } else {
                break;
            }
        }
        if is_natural(address.scale) {
            return address;
        }
        let scale = 1 << address.scale.trailing_zeros().min(3);
        let index = out.with_constant(BinaryOp::Mul, Ty::I64, address.index, (address.scale / scale).into());
        Address { index, scale, ..address }.pinned()
    }
}
