//! Makes one access of two whose places are neighbours.
//!
//! Why it is safe: a load moves up, and a store moves down, past no check, no call and no change of its registers. A
//! load passes only stores that have its base and miss its bytes. A store passes no other store, and only such loads.

use cerune_codegen::isa::Kind;

use crate::lir::*;

/// How far an access may move.
const REACH: usize = 10;

pub(super) fn run(items: &mut [Item]) {
    for position in 0..items.len() {
        let first = items[position].inst;
        if first.op.form().shape != Shape::Memory || first.m != ZR || first.writes_register(first.n) {
            continue;
        }
        let rest = items[position + 1..].iter().take(REACH).take_while(|item| is_passable(&item.inst, first.n));
        let pair_with = |(row, item): (usize, &Item)| Some((position + 1 + row, first.paired_with(item.inst)?));
        let Some((later, pair)) = rest.enumerate().find_map(pair_with).filter(|(_, pair)| is_worth_it(pair)) else {
            continue;
        };
        let (from, to) = if first.is_store() { (position, later) } else { (later, position) };
        let moved = items[from].inst;
        if items[position + 1..later].iter().all(|item| may_pass(&moved, &item.inst)) {
            items[to].inst = pair;
            items[from].delete();
        }
    }
}

fn is_passable(inst: &Inst, base: Reg) -> bool {
    matches!(inst.kind(), Kind::Plain | Kind::Label) && inst.op != Op::Blame && !inst.writes_register(base)
}

/// A place in the frame may be in reach of the stack pointer instead, and otherwise both accesses were out of reach.
fn is_worth_it(pair: &Inst) -> bool {
    pair.reaches() || pair.n == FP
}

fn may_pass(moved: &Inst, other: &Inst) -> bool {
    if !moved.is_store() {
        return !other.mentions(moved.d) && (!other.is_store() || are_apart(moved, other));
    }
    !other.writes_register(moved.d) && (!other.is_access() || (!other.is_store() && are_apart(moved, other)))
}

/// Each counts as a word at least, as it does for the checker.
fn are_apart(first: &Inst, second: &Inst) -> bool {
    let end = |inst: &Inst| {
        let before_last = if inst.op.form().shape == Shape::Pair { inst.size.bytes() } else { 0 };
        inst.immediate.saturating_add((before_last + inst.size.bytes().max(8)).into())
    };
    (first.n, second.m) == (second.n, ZR) && (end(first) <= second.immediate || end(second) <= first.immediate)
}

/// Appends `item`, whose registers are settled, to the block that starts at `start`. Spills and reloads pair up here.
pub fn append(out: &mut Vec<Item>, start: usize, mut item: Item) {
    if let Some(previous) = out[start..].last_mut().filter(|_| item.inst.n == FP) {
        let (before, inst) = (previous.inst, item.inst);
        let reloads = before == Inst::store(Size::Double, inst.memory(), before.d)
            && inst == Inst::load(Size::Double, inst.d, inst.memory());
        if reloads && before.d == inst.d {
            return;
        } else if reloads && before.d != ZR && before.d.is_float() == inst.d.is_float() {
            item.inst = Inst::copy(inst.d, before.d);
        } else if let Some(pair) = before.paired_with(inst) {
            previous.inst = pair;
            return;
        }
    }
    out.push(item);
}
