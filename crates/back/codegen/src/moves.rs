//! Copies between registers that must happen as if at once.

use crate::Reg;

#[derive(Clone, Copy)]
pub enum Move {
    Copy { to: Reg, from: Reg },
    Swap(Reg, Reg),
}

/// No two of `moves`, which are `(to, from)`, write the same register. A cycle is turned by swaps.
#[inline]
pub fn parallel_move(mut moves: &mut [(Reg, Reg)], mut emit: impl FnMut(Move)) {
    while !moves.is_empty() {
        let is_ready = |&(to, from): &(Reg, Reg)| to == from || moves.iter().all(|&(_, source)| source != to);
        let ready = moves.iter().position(is_ready);
        moves.swap(0, ready.unwrap_or(0));
        let (to, from) = moves[0];
        moves = &mut moves[1..];
        if ready.is_none() {
            emit(Move::Swap(to, from));
            moves.iter_mut().filter(|(_, source)| *source == to).for_each(|(_, source)| *source = from);
        } else if to != from {
            emit(Move::Copy { to, from });
        }
    }
}
