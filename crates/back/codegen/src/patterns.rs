//! What every selector looks for in the portable IR.

use cerune_pir::{Address, BlockId, Function, Inst, Ty};

/// Whether `block` comes right after the instruction at `position`.
#[inline]
pub fn follows(function: &Function, block: BlockId, position: usize) -> bool {
    matches!(function.insts.get(position + 1), Some(&Inst::Label(next)) if next == block)
}

/// Where the buffer of the `Unshare` at `position` was just loaded from, if its result is stored straight back there.
/// Then only the slow side need store it: in a loop, each turn's load would otherwise wait for the last turn's store.
#[inline]
pub fn stored_back(function: &Function, position: usize) -> Option<Address> {
    let [
        Inst::Load { dst: loaded, address, .. },
        Inst::Unshare { dst, buffer, .. },
        Inst::Store { address: to, value, .. },
        ..,
    ] = function.insts[position - 1..]
    else {
        return None;
    };
    let keeps_address = [address.base, address.index].iter().all(|&part| part != buffer && part != value);
    (buffer == loaded.into() && value == dst.into() && to == address && keeps_address).then_some(address)
}

/// Whether every value of type `from`, as a register holds it, is also its conversion to `to`.
#[inline]
pub fn keeps_bits(from: Ty, to: Ty) -> bool {
    let widens = to.size() == 8 || (from.size() < to.size() && (to.is_signed() || !from.is_signed()));
    from == to || (widens && !from.is_float() && !to.is_float())
}
