//! Carries in a variable what one iteration of a loop stores and the next loads, as `row[j - 1]` is after `row[j] = …`.
//! That takes memory out of the chain by which each iteration waits for the last.
//!
//! Invariant: the store runs on each iteration and is the loop's only write that could reach the element. The first value
//! is loaded before the loop: at once if no test comes before the load, and otherwise behind a test of its bounds. If
//! that test fails, the loop cannot reach the load either.

use std::mem::take;

use cerune_pir::abi::buffer;
use cerune_pir::{Address, BlockId, Cond, Guard, Inst, Operand, Region, Test, Ty, Var};

use super::Context;
use super::dead::has_no_effect;
use crate::analysis::alias::{Aliases, Place, reindexed};
use crate::analysis::loops::{self, Counter, Homes, LoopForm};
use crate::body::{Block, Body, Definitions, Node};
use crate::emitter::Emitter;
use crate::guards::{can_point, element_index, stand_in};

/// In a larger loop, one load more or less does not decide the speed.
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
    let finder = Finder { aliases, definitions, homes };
    let mut is_changed = false;
    for mut form in LoopForm::all(body) {
        if !form.is_hot_and_innermost(body) || body.size_of(body.cfg.loop_blocks(form.id)) > MAX_LOOP_SIZE {
            continue;
        }
        for load in finder.carried_loads(body, &form) {
            form.preheader = carry(body, &form, &load);
            is_changed = true;
        }
    }
    if is_changed {
        body.refresh();
    }
    is_changed
}

/// A load in a loop's header of what the last iteration stored.
struct CarriedLoad {
    position: usize,
    /// Where it reads on the first iteration, with the guard that is still to be met before the loop.
    first: Address,
    stored: Operand,
}

struct Finder<'a> {
    aliases: Aliases<'a>,
    definitions: Definitions,
    homes: Homes,
}

impl Finder<'_> {
    fn carried_loads(&self, body: &Body, form: &LoopForm) -> Vec<CarriedLoad> {
        let counters = form.counters(body, &self.definitions);
        let (mut found, mut is_behind_test) = (Vec::new(), false);
        for (position, node) in body.blocks[form.header].nodes.iter().enumerate() {
            if let Some((first, stored)) = self.carried_load(body, form, &counters, node.inst, is_behind_test) {
                found.push(CarriedLoad { position, first, stored });
            }
            is_behind_test |= !has_no_effect(node.inst);
        }
        found
    }

    fn carried_load(
        &self,
        body: &Body,
        form: &LoopForm,
        counters: &[Counter],
        inst: Inst,
        is_behind_test: bool,
    ) -> Option<(Address, Operand)> {
        let Inst::Load { dst, region, address: written } = inst else { return None };
        let place = self.aliases.place(body, &self.definitions, region, body.ty(dst), written);
        let address = place.address;
        let counter = counters.iter().find(|counter| address.index == counter.var.into())?;
        let next = reindexed(address, address.index, counter.step).filter(|&next| next != address)?;
        let (base, guard) = match written.guard {
            _ if !is_behind_test => (address.base, Guard::Path),
            Guard::Bounds if self.definitions.unguarded(written.base) == address.base => (written.base, Guard::Bounds),
            _ => return None,
        };
        if !can_point(base) || !self.homes.is_outside(body, form.id, base) {
            return None;
        }
        let stored = only_store(body, &self.aliases, &self.definitions, form, &place, next, dst)?;
        Some((Address { base, index: counter.start, guard, ..address }, stored))
    }
}

/// Gives the block that now enters the loop.
fn carry(body: &mut Body, form: &LoopForm, load: &CarriedLoad) -> BlockId {
    let Node { inst: Inst::Load { dst, region, address }, origin } = body.blocks[form.header].nodes[load.position]
    else {
        unreachable!("only loads are carried")
    };
    let (first, carried) = (body.twin(dst), body.twin(dst));
    let first_load = Node { inst: Inst::Load { dst: first, region, address: load.first }, origin };
    let (preheader, first) = load_before_loop(body, form.preheader, first_load);
    body.blocks[preheader].args.push(first.into());
    body.blocks[form.latch].args.push(load.stored);
    body.blocks[form.header].params.push(carried);
    body.blocks[form.header].nodes[load.position].inst = stand_in(body, dst, address.guard, carried.into());
    preheader
}

/// Ends `preheader` with `load`, behind a test if it has bounds to meet. Gives the last block, and the value there.
fn load_before_loop(body: &mut Body, preheader: BlockId, load: Node) -> (BlockId, Var) {
    let Node { inst: Inst::Load { dst, address, .. }, origin } = load else { unreachable!("only loads are carried") };
    let mut out = Emitter::new(body, preheader, 2);
    out.origin = origin;
    let Some(element) = element_index(&mut out, address, address.scale) else {
        body.blocks[preheader].nodes.push(load);
        return (preheader, dst);
    };
    let length = Address::at(address.base, buffer::LENGTH);
    let length = out.value(Ty::I64, |dst| Inst::Load { dst, region: Region::Length, address: length });
    let mut tests = out.into_nodes();

    let value = body.twin(dst);
    let before = &mut body.blocks[preheader];
    before.nodes.append(&mut tests);
    let last = Block { params: vec![value], args: take(&mut before.args), ..Block::new(origin, before.exit.inst) };
    let last = body.blocks.push(last);
    let arm = |nodes, value| Block { nodes, args: vec![value], ..Block::new(origin, Inst::Jump(last)) };
    let then = body.blocks.push(arm(vec![load], dst.into()));
    let otherwise = body.blocks.push(Block { is_cold: true, ..arm(Vec::new(), Operand::ZERO) });
    let test = Test { cond: Cond::Below, ty: Ty::I64, lhs: element, rhs: length };
    body.blocks[preheader].exit = Node { inst: Inst::Branch { test, then, otherwise }, origin };
    (last, value)
}

/// The value that each iteration stores at `next`, if the loop writes nothing else like `loaded`.
fn only_store(
    body: &Body,
    aliases: &Aliases,
    definitions: &Definitions,
    form: &LoopForm,
    loaded: &Place,
    next: Address,
    dst: Var,
) -> Option<Operand> {
    let (elements, mut found) = (loaded.anywhere_in_zone(), Vec::new());
    for &block in body.cfg.loop_blocks(form.id) {
        for node in &body.blocks[block].nodes {
            aliases.each_write(body, definitions, node.inst, |write| {
                found.extend(write.changes(&elements).then_some((block, node.inst)))
            });
        }
    }
    let [(block, Inst::Store { ty, region, address, value })] = found[..] else { return None };
    let is_next = ty == body.ty(dst) && aliases.place(body, definitions, region, ty, address).address == next;
    (is_next && body.cfg.dominates(block, form.latch)).then_some(value)
}
