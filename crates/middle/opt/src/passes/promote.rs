//! Keeps in a variable, for the length of an inner loop, a scalar that the loop writes behind an `inout` parameter or
//! in a slot. It is loaded before the loop and stored on each way out.
//!
//! Invariant: nothing else in the loop reads or writes any of its bytes. A stop needs no store: nothing runs after it.

use cerune_pir::{Address, Guard, Inst, Operand, OperandKind, ParamKind, Region, Ty};

use super::Context;
use crate::analysis::alias::{Aliases, Place};
use crate::analysis::loops::{self, LoopForm};
use crate::body::{Body, Definitions, Node};
use crate::guards::stand_in;

/// More would not stay in registers.
const MAX_PROMOTED: usize = 6;

/// Whether `place` is at a fixed offset within a slot, or within what a parameter points to, so that its bytes can be
/// copied out and back whatever they hold.
fn is_in_frame(body: &Body, place: &Place) -> bool {
    let Address { base, index, offset, .. } = place.address;
    let size = match base.kind() {
        OperandKind::Slot(slot) => body.function.slots[slot].size,
        OperandKind::Var(var) => match body.function.params.get(var.0 as usize) {
            Some(&ParamKind::Exclusive { size }) => size,
            _ => return false,
        },
        _ => return false,
    };
    let is_within = offset >= 0 && i64::from(offset) + i64::from(place.size) <= size.into();
    place.is_private && index == Operand::NONE && is_within
}

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    let has_frame = body.function.params.iter().any(|kind| matches!(kind, ParamKind::Exclusive { .. }));
    if !has_frame && body.function.slots.is_empty() || !loops::normalize(body) {
        return false;
    }
    let (aliases, definitions) = (Aliases::of(body, context.graph), Definitions::of(body));
    let mut is_changed = false;
    for form in LoopForm::all(body).into_iter().filter(|form| form.is_hot_and_innermost(body)).collect::<Vec<_>>() {
        // For a load or store, its type and whether it writes.
        let mut accesses: Vec<(Place, Option<(Ty, bool)>)> = Vec::new();
        let scalar = |body: &Body, inst| match inst {
            Inst::Load { dst, region, address } => {
                Some((aliases.place(body, &definitions, region, body.ty(dst), address), body.ty(dst)))
            }
            Inst::Store { ty, region, address, .. } => {
                Some((aliases.place(body, &definitions, region, ty, address), ty))
            }
            _ => None,
        };
        for node in body.cfg.loop_blocks(form.id).iter().flat_map(|&block| &body.blocks[block].nodes) {
            match scalar(body, node.inst) {
                Some((place, ty)) => accesses.push((place, Some((ty, node.inst.dst().is_none())))),
                None => aliases.each_span(body, &definitions, node.inst, |place| accesses.push((place, None))),
            }
        }
        let mut promoted = Vec::new();
        let candidates =
            accesses.iter().filter_map(|&(place, scalar)| Some((place, scalar.filter(|scalar| scalar.1)?.0)));
        for (place, ty) in candidates.filter(|(place, _)| is_in_frame(body, place)).take(8 * MAX_PROMOTED) {
            let is_alone = |(other, scalar): &(Place, Option<(Ty, bool)>)| {
                !other.overlaps(&place) || other.address == place.address && scalar.is_some_and(|scalar| scalar.0 == ty)
            };
            let keeps_its_bits = ty != Ty::Ptr || !context.has_narrow_pointers();
            if keeps_its_bits && !promoted.contains(&(place.address, ty)) && accesses.iter().all(is_alone) {
                promoted.push((place.address, ty));
            }
        }
        for &(address, ty) in promoted.iter().take(MAX_PROMOTED) {
            let (var, origin) = (body.function.new_var(ty), body.blocks[form.header].origin);
            for block in form.blocks(body) {
                for index in 0..body.blocks[block].nodes.len() {
                    let inst = body.blocks[block].nodes[index].inst;
                    let is_promoted = scalar(body, inst).is_some_and(|(place, _)| place.address == address);
                    body.blocks[block].nodes[index].inst = match inst {
                        Inst::Load { dst, address, .. } if is_promoted => {
                            let is_direct = definitions.get(address.base) == Inst::Unreachable;
                            stand_in(body, dst, if is_direct { address.guard } else { Guard::Path }, var.into())
                        }
                        Inst::Store { value, .. } if is_promoted => Inst::Copy { dst: var, src: value },
                        _ => inst,
                    };
                }
            }
            let region = Region::Bytes;
            body.blocks[form.preheader].nodes.push(Node { inst: Inst::Load { dst: var, region, address }, origin });
            for exit in form.exits(body) {
                let inst = Inst::Store { ty, region, address, value: var.into() };
                body.blocks[exit].nodes.insert(0, Node { inst, origin });
            }
            is_changed = true;
        }
    }
    if is_changed {
        body.restore_ssa();
    }
    is_changed
}
