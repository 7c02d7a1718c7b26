//! What may run earlier than the source ran it. This is stated by the IR, and never guessed from the tests around it.
//!
//! Invariant: where an address has no [`Guard`], it can be read, and holds a value of its type, at the head of each loop
//! that uses it and does not compute its base. Lowering starts this off, since a variable is whole for as long as it is
//! in use, and puts a guard on each step into a payload or by an index. Passes keep it up by three rules:
//!
//! 1. A guarded load and a `Guard` instruction stay below every test that was above them. A test that is deleted was
//!    implied by facts above it, so they stay below those too.
//! 2. Where a guarded load of a pointer gives way to an older value, a `Guard` takes its place: see [`stand_in`].
//! 3. Computing a guarded address is only arithmetic, and moves freely. A `Guard` after it yields the pointer.
//!
//! [`Depths`] checks the first rule across each pass, and the verifier of the portable IR checks the third.

use cerune_base::Table;
use cerune_pir::abi::buffer;
use cerune_pir::{Address, BinaryOp, BlockId, Guard, Inst, Operand, OperandKind, Region, Ty, Var};

use crate::body::{Body, Node, Renames};
use crate::emitter::Emitter;

/// Whether `inst` only gives a value, and is defined wherever its operands are.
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

/// Whether `inst` is a load that may run before any loop that does not compute its base.
pub(crate) fn is_unguarded_load(inst: Inst) -> bool {
    let Inst::Load { region, address, .. } = inst else { return false };
    address.guard == Guard::None && region != Region::Any && can_point(address.base)
}

/// A number stands for a pointer only in code that never runs.
pub(crate) fn can_point(operand: Operand) -> bool {
    !matches!(operand.kind(), OperandKind::Small(_) | OperandKind::Large(_))
}

/// Whether `inst` is valid only below the tests that are above it.
fn is_pinned(inst: Inst) -> bool {
    matches!(inst, Inst::Guard { .. } | Inst::Load { .. }) && !is_unguarded_load(inst)
}

/// What takes the place of a load into `dst`, once its value is known to be `src`.
///
/// Bytes that hold a pointer in one variant, or below one length, may hold a number or a freed buffer otherwise. So
/// `src` may be older than the guard, and must not be followed before it.
pub(crate) fn stand_in(body: &Body, dst: Var, guard: Guard, src: Operand) -> Inst {
    if body.ty(dst) == Ty::Ptr && guard != Guard::None { Inst::Guard { dst, src } } else { Inst::Copy { dst, src } }
}

/// The index of the element that `address` lies in, if a test of that against the length is all that it depends on.
/// A `stride` that is too small only makes the test stricter.
pub(crate) fn element_index(out: &mut Emitter, address: Address, stride: u32) -> Option<Operand> {
    if address.guard != Guard::Bounds || stride == 0 || !can_point(address.base) {
        return None;
    }
    let steps = (i64::from(address.offset) - i64::from(buffer::ELEMENTS)).div_euclid(stride.into());
    Some(out.with_constant(BinaryOp::Add, Ty::I64, address.index.get().unwrap_or(Operand::ZERO), steps))
}

/// Parts each computation of a guarded address from the `Guard` that yields it, in code that comes from lowering.
pub(crate) fn push_guarded(body: &mut Body, nodes: &mut Vec<Node>, mut node: Node) {
    let is_bare = match node.inst {
        Inst::AddressOf { address, .. } => address.guard != Guard::None,
        Inst::Convert { dst, .. } => body.ty(dst) == Ty::Ptr,
        _ => false,
    };
    let Some(dst) = node.inst.dst_mut().filter(|_| is_bare) else { return nodes.push(node) };
    let bare = body.twin(*dst);
    let inst = Inst::Guard { dst: std::mem::replace(dst, bare), src: bare.into() };
    nodes.extend([node, Node { inst, ..node }]);
}

/// Drops the `Guard` instructions, after which no pass may run. A load that named one is pinned instead, which tells a
/// back end as much as it needs.
pub(crate) fn strip(body: &mut Body) {
    let mut renames = Renames::new(body);
    let mut is_changed = false;
    for &id in body.cfg.order() {
        body.blocks[id].nodes.retain_mut(|node| match &mut node.inst {
            &mut Inst::Guard { dst, src } => {
                renames.set(dst, src);
                is_changed = true;
                false
            }
            Inst::Load { address, .. } if address.guard == Guard::None && renames.get(address.base) != address.base => {
                *address = address.pinned();
                true
            }
            _ => true,
        });
    }
    if is_changed {
        body.rename(&mut renames);
    }
}

/// For each pinned instruction, by its variable: its block, and how many tests lie above it.
pub(crate) struct Depths(Table<Var, Option<(BlockId, u32)>>);

impl Depths {
    pub fn of(body: &Body) -> Self {
        let mut depths = Table::filled(body.function.vars.len(), None);
        let mut at_end = Table::<BlockId, u32>::filled(body.blocks.len(), 0);
        for &id in body.cfg.order() {
            let mut depth = body.cfg.immediate_dominator(id).map_or(0, |above| at_end[above]);
            for node in &body.blocks[id].nodes {
                if let Some(dst) = node.inst.dst().filter(|_| is_pinned(node.inst)) {
                    depths[dst] = Some((id, depth));
                }
                depth += u32::from(matches!(node.inst, Inst::Check { .. } | Inst::Checked { .. } | Inst::Call { .. }));
            }
            at_end[id] = depth + u32::from(body.blocks[id].jump_target().is_none());
        }
        Self(depths)
    }

    /// A pinned instruction that has left its block for an earlier one with fewer tests above it. Merging two blocks
    /// is no such move, since one of them is then gone.
    pub fn find_risen(&self, body: &Body) -> Option<Var> {
        let now = Self::of(body);
        self.0.ids().find(|&var| {
            let (Some((old_block, old_depth)), Some((block, depth))) = (self.0[var], now.0[var]) else { return false };
            let has_risen =
                block != old_block && body.cfg.is_reachable(old_block) && body.cfg.dominates(block, old_block);
            has_risen && depth < old_depth
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOOP: &str = "fn @f(%a: ptr borrowed, %n: i64) {
        b0:
          jump b1
        b1:
          branch lt i64 0, %n then b2 else b3
        b2:
          %x: i64 = load element [%a + 24 in_bounds]
          jump b1
        b3:
          return
        }";

    #[test]
    fn a_guarded_load_that_passes_a_test_is_found() {
        let mut body = Body::new(cerune_pir::parse(LOOP).unwrap().functions.remove(0));
        let before = Depths::of(&body);
        assert_eq!(before.find_risen(&body), None);
        let load = body.blocks[BlockId(2)].nodes.remove(0);
        body.blocks[BlockId(0)].nodes.push(load);
        assert_eq!(before.find_risen(&body), load.inst.dst());
    }
}
