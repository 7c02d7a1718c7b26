//! Cancels a `Retain` against the `Release`s of the same buffer that follow it.
//!
//! Invariant: between the two, nothing can free the buffer or ask whether it is shared, unless it is frozen, in which
//! case another holder outlives the function and shares it all along. This function must still hold it whenever it
//! gives a holder up, which a later release shows unless a holder was also gained in between.
//! A call that does not act never looks at a count.
//!
//! Where only some paths release the buffer, [`delay`] moves the `Retain` into the others.
//!
//! Cost: the search from each `Retain` is bounded.

mod delay;

use cerune_pir::abi::buffer;
use cerune_pir::{Address, BlockId, Inst, Operand, OperandKind, ParamKind, Region, Ty};

use super::Context;
use crate::analysis::alias::Aliases;
use crate::body::Body;

const MAX_SEARCHED_NODES: usize = 400;

/// A node's block, and its index there.
type Position = (BlockId, usize);

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    if !body.nodes().any(|node| matches!(node.inst, Inst::Retain { .. })) {
        return false;
    }
    let aliases = Aliases::of(body, context.graph);
    let mut is_changed = false;
    // Inner pairs stand in the way of outer ones, and the first field of a struct in the way of its second.
    for (goes_backward, delays) in [(true, false), (false, false), (true, true), (false, true)] {
        let mut blocks = body.cfg.order().to_vec();
        if goes_backward {
            blocks.reverse();
        }
        for block in blocks {
            let count = body.blocks[block].nodes.len();
            for index in (0..count).map(|step| if goes_backward { count - 1 - step } else { step }) {
                let Inst::Retain { buffer } = body.blocks[block].nodes[index].inst else { continue };
                let watch = Watch { context, aliases: &aliases, buffer };
                is_changed |= match delays {
                    true => delay::run(body, &watch, (block, index)),
                    false => cancel(body, &watch, (block, index)),
                };
            }
        }
    }
    body.blocks.rows.iter_mut().for_each(|block| block.nodes.retain(|node| node.inst != Inst::Unreachable));
    is_changed
}

fn cancel(body: &mut Body, watch: &Watch, retain: Position) -> bool {
    let Some(releases) = find_releases(body, watch, retain) else { return false };
    for (block, index) in releases.into_iter().chain([retain]) {
        body.blocks[block].nodes[index].inst = Inst::Unreachable;
    }
    true
}

/// A buffer whose count is one less than it should be.
struct Watch<'a> {
    context: &'a Context<'a>,
    aliases: &'a Aliases<'a>,
    buffer: Operand,
}

impl Watch<'_> {
    /// Whether `inst` may free the buffer, or ask whether it is shared.
    fn needs_count(&self, body: &Body, inst: Inst) -> bool {
        let aliases = self.aliases;
        match inst {
            _ if is_count_by_hand(inst) => true,
            Inst::CallExtern { .. } => !body.function.is_search(inst),
            // Its other holder is our caller's, whose count must not be the one that is given up.
            _ if aliases.is_frozen(self.buffer) => effect_on_holders(self.context, inst).1,
            Inst::Unshare { buffer: written, .. } => !aliases.is_never_shared(written),
            Inst::Release { buffer: released, .. } => !aliases.is_frozen(released),
            Inst::Call { func, args, .. } => {
                let callee = self.context.graph.summary(func);
                // Of what it only borrows, a callee gives up no holder but those that it has added.
                let hands_over = |(&arg, &(kind, _)): (&Operand, &(ParamKind, Ty))| {
                    !matches!(kind, ParamKind::Borrowed | ParamKind::ReadOnly { .. })
                        && aliases.may_hold_buffers(body, arg)
                };
                let mut args = body.function.operands[args].iter().zip(callee.inputs());
                callee.effects.acts && (callee.takes_addresses || callee.effects.releases && args.any(hands_over))
            }
            Inst::Convert { src, .. } => aliases.may_hold_buffers(body, src),
            Inst::MoveBytes { may_overlap, .. } => may_overlap,
            _ => false,
        }
    }
}

fn is_count_by_hand(inst: Inst) -> bool {
    match inst {
        Inst::Load { region: Region::Any, address, .. } | Inst::Store { region: Region::Any, address, .. } => {
            may_be_count(address)
        }
        _ => false,
    }
}

/// A raw access at a fixed offset past the count is of a payload or another part of a buffer's header.
fn may_be_count(address: Address) -> bool {
    let is_in_frame = matches!(address.base.kind(), OperandKind::Slot(_));
    !is_in_frame && (address.index != Operand::NONE || address.offset <= buffer::COUNT)
}

/// Whether `inst` may make this function one more holder of some buffer, and whether one less.
fn effect_on_holders(context: &Context, inst: Inst) -> (bool, bool) {
    match inst {
        Inst::Retain { .. } => (true, false),
        Inst::Release { .. } | Inst::Unshare { .. } => (false, true),
        Inst::Call { func, .. } if context.graph.summary(func).effects.acts => {
            let callee = context.graph.summary(func);
            let may_own = |&(kind, ty): &(ParamKind, Ty)| {
                ty == Ty::Ptr && matches!(kind, ParamKind::Plain | ParamKind::Exclusive { .. })
            };
            let takes_over = callee.effects.releases && callee.inputs().iter().any(may_own);
            (callee.takes_addresses || callee.effects.may_retain(), callee.takes_addresses || takes_over)
        }
        _ => (false, false),
    }
}

/// The releases that end every path from `retain`, if no other path leads to them.
fn find_releases(body: &Body, watch: &Watch, retain: Position) -> Option<Vec<Position>> {
    let (buffer, is_frozen) = (watch.buffer, watch.aliases.is_frozen(watch.buffer));
    let (mut releases, mut entered, mut passed_through) = (Vec::new(), Vec::new(), Vec::new());
    let (mut gains_holder, mut losing_blocks) = (false, Vec::new());
    let (mut pending, mut budget) = (vec![(retain.0, retain.1 + 1)], MAX_SEARCHED_NODES);
    'paths: while let Some((block, start)) = pending.pop() {
        for (index, node) in body.blocks[block].nodes.iter().enumerate().skip(start) {
            budget = budget.checked_sub(1)?;
            let is_in_the_way = match node.inst {
                Inst::Release { buffer: released, .. } if released == buffer => {
                    releases.push((block, index));
                    continue 'paths;
                }
                Inst::Retain { buffer: retained } if retained == buffer => true,
                inst if is_frozen && !is_count_by_hand(inst) => {
                    let (gains, loses) = effect_on_holders(watch.context, inst);
                    gains_holder |= gains;
                    losing_blocks.extend(loses.then_some(block));
                    gains_holder && !losing_blocks.is_empty()
                }
                inst => watch.needs_count(body, inst),
            };
            if is_in_the_way {
                return None;
            }
        }
        if matches!(body.blocks[block].exit.inst, Inst::Return(_)) {
            return None;
        }
        passed_through.push(block);
        for &next in body.cfg.successors(block) {
            budget = budget.checked_sub(2).filter(|_| next != retain.0)?;
            if !entered.contains(&next) {
                entered.push(next);
                pending.push((next, 0));
            }
        }
    }
    let is_closed = |&block: &BlockId| body.cfg.predecessors(block).iter().all(|from| passed_through.contains(from));
    if releases.is_empty() || !entered.iter().all(is_closed) {
        return None;
    }
    // On a path that ends in a stop, or never ends, no release follows.
    let mut before_release: Vec<_> = releases.iter().map(|&(block, _)| block).collect();
    for &block in passed_through.iter().rev().filter(|_| !losing_blocks.is_empty()) {
        if body.cfg.successors(block).iter().any(|next| before_release.contains(next)) {
            before_release.push(block);
        }
    }
    losing_blocks.iter().all(|block| before_release.contains(block)).then_some(releases)
}
