//! Makes one instruction of two in a block, where a register only carries the first's result to the second.
//!
//! Why it is safe: the first has no effect but that result, and its sources are unchanged where the second stands.

use cerune_codegen::optimize::Exit;

use super::{Registers, is_steady};
use crate::lir::*;

/// How far an instruction may move.
const REACH: usize = 12;

pub(super) fn run(items: &mut [Item], exit: &Exit<Condition>, registers: &Registers) {
    for position in 0..items.len() {
        let first = items[position].inst;
        let is_wanted = first.as_modifier().is_some()
            || matches!(first.op, Op::Multiply | Op::And | Op::AndImmediate | Op::AddImmediate);
        if !is_wanted || !registers.is_lone(first.d) || !is_steady(first.n) || !is_steady(first.m) {
            continue;
        }
        let rest = &mut items[position + 1..];
        let is_in_the_way = |inst: Inst| inst.writes_register(first.n) || inst.writes_register(first.m);
        let next = rest.iter().take(REACH).position(|item| item.inst.mentions(first.d) || is_in_the_way(item.inst));
        if let Some(next) = next.filter(|&next| rest[next].inst.mentions(first.d))
            && let Some(merged) = merged(first, &rest[next..], exit)
        {
            rest[next].inst = merged;
            items[position].delete();
        }
    }
}

/// `first` and the first of `items` as one.
fn merged(first: Inst, items: &[Item], exit: &Exit<Condition>) -> Option<Inst> {
    let mut second = items[0].inst;
    if second.size != first.size {
        return None;
    }
    let commutes = matches!(second.op, Op::Add | Op::AddFlags | Op::And | Op::Or | Op::Xor | Op::Test);
    let is_plain = (second.modifier, second.amount) == (Modifier::Left, 0);
    if commutes && is_plain && second.n == first.d {
        (second.n, second.m) = (second.m, second.n);
    }
    let takes_it_last = second.op.form().shape == Shape::Modified && is_plain && second.m == first.d;
    match (first.op, second.op) {
        (Op::ShiftLeft | Op::ShiftRight, Op::Or | Op::Xor | Op::Add) if second.n == first.d => rotation(first, second),
        (Op::ShiftRight, Op::AndImmediate) => {
            let width = second.immediate.trailing_ones();
            let is_field =
                width == second.immediate.count_ones() && width + u32::from(first.amount) <= first.size.bits();
            is_field.then_some(Inst { op: Op::Extract, d: second.d, ..first.with(width) })
        }
        (_, Op::Move) => None,
        (Op::Rotate, _) if !matches!(second.op, Op::And | Op::Or | Op::Xor) => None,
        _ if let Some(modifier) = first.as_modifier() => {
            takes_it_last.then_some(Inst { m: first.n, ..second.modified(modifier, first.amount.into()) })
        }
        (Op::Multiply, Op::Add | Op::Sub) if takes_it_last => {
            let op = if second.op == Op::Add { Op::MultiplyAdd } else { Op::MultiplySub };
            Some(Inst { op, d: second.d, a: second.n, ..first })
        }
        (Op::And | Op::AndImmediate, Op::CompareImmediate) if second.immediate == 0 => {
            let op = if first.op == Op::And { Op::Test } else { Op::TestImmediate };
            tested_condition(items, exit)?.is_equality().then_some(Inst { op, d: ZR, ..first })
        }
        (Op::AddImmediate, Op::Choose) if first.immediate == 1 => {
            let (other, condition) =
                if second.m == first.d { (second.n, second.condition) } else { (second.m, second.condition.negated()) };
            Some(Inst::new(Op::ChooseOrNext, first.size, second.d, other, first.n).when(condition))
        }
        (Op::AddImmediate, _) if second.is_access() && second.n == first.d && second.m == ZR => {
            Some(Inst { n: first.n, ..second.with(second.immediate.wrapping_add(first.immediate)) })
                .filter(Inst::reaches)
        }
        _ => None,
    }
}

/// `x << n` and `x >> (width - n)` together are a rotation. One of them is already part of `merge`.
fn rotation(shift: Inst, merge: Inst) -> Option<Inst> {
    let right = match (shift.op, merge.modifier) {
        (Op::ShiftLeft, Modifier::Right) => merge.amount,
        (Op::ShiftRight, Modifier::Left) => shift.amount,
        _ => return None,
    };
    let are_halves = merge.m == shift.n && u32::from(shift.amount + merge.amount) == shift.size.bits();
    are_halves.then_some(Inst::shift(Op::Rotate, shift.size, merge.d, shift.n, right.into()))
}

/// What is asked of the flags that the first of `items` sets. The selector asks only once.
fn tested_condition(items: &[Item], exit: &Exit<Condition>) -> Option<Condition> {
    match (items.iter().find(|item| item.inst.reads_flags()), exit) {
        (Some(item), _) => Some(item.inst.condition),
        (None, &Exit::Branch(condition, ..)) => Some(condition),
        _ => None,
    }
}
