//! Which instructions may run before a loop although the loop might not have run them.

use cerune_pir::{Address, BinaryOp, Inst, Operand, OperandKind, ParamKind, Region, TAG_HOLDER, Test, Ty};

use super::alias::Place;
use crate::body::{Body, Definitions};

/// Whether `inst` only gives a value, and needs no earlier check to be defined.
pub(crate) fn is_total(body: &Body, inst: Inst) -> bool {
    match inst {
        Inst::Binary { op: BinaryOp::Div | BinaryOp::Rem, dst, rhs, .. } => {
            body.ty(dst).is_float() || body.bits(rhs).is_some_and(|divisor| divisor > 0)
        }
        Inst::Binary { op: BinaryOp::Shl | BinaryOp::Shr, dst, rhs, .. } => {
            body.bits(rhs).is_some_and(|count| (0..body.ty(dst).bits().into()).contains(&count))
        }
        Inst::Convert { dst, from, .. } => !from.is_float() || body.ty(dst).is_float(),
        Inst::Copy { .. } | Inst::Unary { .. } | Inst::Binary { .. } | Inst::Bitcast { .. } => true,
        Inst::Compare { .. } | Inst::Select { .. } | Inst::AddressOf { .. } => true,
        _ => false,
    }
}

/// Whether `inst` may tell one variant of an enum from another, where the enum is the same on each pass.
/// Until it has, what looks like a buffer may be the number in another variant.
pub(crate) fn may_test_tag(definitions: &Definitions, inst: Inst, is_invariant: impl Fn(Operand) -> bool) -> bool {
    // Past a constant index that is out of bounds, what looks like a buffer may be a neighbouring field.
    if matches!(inst, Inst::Check { test, .. } if test.lhs.var().is_none() && test.rhs.var().is_none()) {
        return true;
    }
    let (Inst::Branch { test: Test { ty, lhs: tested, .. }, .. }
    | Inst::Check { test: Test { ty, lhs: tested, .. }, .. }
    | Inst::Switch { ty, value: tested, .. }) = inst
    else {
        return false;
    };
    let (ty, source) = match definitions.get(tested) {
        Inst::Convert { from, src, .. } if from.size() < ty.size() => (from, definitions.get(src)),
        source => (ty, source),
    };
    let is_other_value = match source {
        Inst::Load { region: Region::Value { field }, .. } if field != 0 && field != TAG_HOLDER => true,
        Inst::Load { address, .. } => {
            !is_invariant(address.index)
                || matches!(definitions.get(address.base), Inst::AddressOf { address, .. } if !is_invariant(address.index))
        }
        Inst::Checked { .. } | Inst::Binary { op: BinaryOp::Add | BinaryOp::Mul | BinaryOp::Xor, .. } => true,
        _ => false,
    };
    matches!(ty, Ty::U8 | Ty::U16 | Ty::U32 | Ty::Ptr) && !is_other_value
}

/// Whether `pointer` is a buffer whichever variant any enum has.
pub(crate) fn is_surely_buffer(body: &Body, definitions: &Definitions, pointer: Operand) -> bool {
    is_param(body, pointer)
        || matches!(
            definitions.get(pointer),
            Inst::Call { .. } | Inst::Unshare { .. } | Inst::Load { region: Region::Value { .. }, .. }
        )
}

fn is_param(body: &Body, operand: Operand) -> bool {
    operand.var().is_some_and(|var| (var.0 as usize) < body.function.params.len())
}

/// Whether `place` is at a fixed offset within a slot, or within what a parameter points to. A constant index that is out
/// of bounds gives a fixed offset too, behind a check that fails.
pub(crate) fn is_in_frame(body: &Body, place: &Place) -> bool {
    let Address { base, index, offset, .. } = place.address;
    let size = match base.kind() {
        OperandKind::Slot(slot) => body.function.slots[slot].size,
        OperandKind::Var(var) => match body.function.params.get(var.0 as usize) {
            Some(&(ParamKind::Exclusive { size } | ParamKind::ReadOnly { size })) => size,
            _ => return false,
        },
        _ => return false,
    };
    let is_within = offset >= 0 && i64::from(offset) + i64::from(place.size) <= size.into();
    place.is_private && index == Operand::NONE && is_within
}

/// Whether a load reads valid memory, and gives a value that is valid for its type, with no check before it.
pub(crate) fn is_safe_load(
    body: &Body,
    definitions: &Definitions,
    load: Inst,
    place: &Place,
    is_behind_tag: bool,
) -> bool {
    let Inst::Load { dst, region, address } = load else { return false };
    match region {
        Region::Length => !is_behind_tag || is_surely_buffer(body, definitions, address.base),
        _ => is_in_frame(body, place) && !(is_behind_tag && body.ty(dst) == Ty::Ptr),
    }
}
