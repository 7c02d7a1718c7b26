//! Merges instructions within a block, where a virtual register only carries a value from one to the next.
//!
//! A load moves down to its one use, past nothing that writes memory or changes its address. It may pass a check,
//! since a load that was safe before a check is safe after it.

use std::ops::Range;

use cerune_codegen::optimize::{Exit, Graph};

use crate::emitter::BLAMED;
use crate::lir::*;

/// How far a load may move.
const REACH: usize = 12;
const FORWARD_REACH: usize = 40;

#[derive(Default)]
pub struct Folder {
    /// For each virtual register, the number of instructions that name it.
    mentions: Vec<u32>,
}

impl Folder {
    pub fn run(&mut self, graph: &mut Graph<Inst>) {
        self.mentions.clear();
        self.mentions.resize(graph.register_count, 0);
        for item in &graph.items {
            let mut previous = Reg::NONE;
            item.inst.each_register(|reg, _| {
                if reg.is_virtual() && std::mem::replace(&mut previous, reg) != reg {
                    self.mentions[reg.index()] += 1;
                }
            });
        }
        for block in &graph.blocks.rows {
            let Range { start, end } = block.items;
            for position in start..end {
                self.rotate(&mut graph.items[position..end]);
                self.forward(&mut graph.items[position..end]);
            }
            // The runtime's addresses are sums of sums, and only the last is used as an address at first.
            for position in (start..end).rev() {
                let rest = &mut graph.items[position..end];
                _ = if rest[0].inst.op == Op::Lea { self.forward(rest) } else { self.forward_sum(rest) };
            }
            for position in start..end {
                let rest = &mut graph.items[position..end];
                match rest[0].inst.rm {
                    Rm::Reg(_) => _ = self.test_bits(rest).or_else(|| self.commute(rest)),
                    Rm::Mem(_) | Rm::Symbol(..) => _ = self.update_in_place(rest),
                    _ => {}
                }
            }
            for position in start..end {
                self.fold_load(&mut graph.items[position..end], &block.exit);
            }
        }
    }

    fn is_named(&self, reg: Reg, times: u32) -> bool {
        reg.is_virtual() && self.mentions[reg.index()] == times
    }

    /// `x << n | x >> (width - n)`, in either order, is a rotation.
    fn rotate(&self, items: &mut [Item]) -> Option<()> {
        let (window, after) = items.split_first_chunk_mut::<6>()?;
        // A rotation leaves other flags than a sum does.
        let is_checked = after.first().is_some_and(|next| next.inst.op == Op::FailIf);
        if is_checked || !matches!(window[5].inst.op, Op::Or | Op::Xor | Op::Add) {
            return None;
        }
        let [first_copy, first_shift, second_copy, second_shift, copy, merge] = window.map(|item| item.inst);
        let ((first, value), (second, same), (result, one)) =
            (first_copy.as_copy()?, second_copy.as_copy()?, copy.as_copy()?);
        let left = match (first_shift.op, second_shift.op) {
            (Op::ShiftLeft, Op::ShiftRight) => first_shift.immediate,
            (Op::ShiftRight, Op::ShiftLeft) => second_shift.immediate,
            _ => return None,
        };
        let size = merge.size;
        let are_halves = (first_shift.rm, first_shift.size, second_shift.rm, second_shift.size)
            == (first.into(), size, second.into(), size)
            && first_shift.immediate + second_shift.immediate == i64::from(8 * size.bytes());
        let are_merged =
            merge.reg == result && [(first, second.into()), (second, first.into())].contains(&(one, merge.rm));
        if !are_halves
            || !are_merged
            || value != same
            || value == first
            || !self.is_named(first, 3)
            || !self.is_named(second, 3)
        {
            return None;
        }
        window[..4].iter_mut().for_each(Item::delete);
        (window[4].inst, window[5].inst) =
            (Inst::copy(result, value), Inst::immediate(Op::RotateLeft, size, result, left));
        Some(())
    }

    /// `mov d, a; and d, bits; test d, d` needs no `d`.
    fn test_bits(&self, items: &mut [Item]) -> Option<()> {
        let [copy, mask, test, ..] = items else { return None };
        let (masked, value) = copy.inst.as_copy().filter(|&(masked, _)| self.is_named(masked, 3))?;
        let is_mask = mask.inst.op == Op::AndImmediate && mask.inst.rm == Rm::Reg(masked) && mask.inst.immediate >= 0;
        if !is_mask || test.inst != Inst::new(Op::Test, test.inst.size, masked, masked) {
            return None;
        }
        test.inst = Inst::immediate(Op::TestImmediate, Size::Long, value, mask.inst.immediate);
        copy.delete();
        mask.delete();
        Some(())
    }

    /// In `mov d, a; op d, b` the copy is free if `a` dies there, so let the operand that dies come first.
    fn commute(&self, items: &mut [Item]) -> Option<()> {
        let [copy, operation, ..] = items else { return None };
        let ((result, first), Rm::Reg(second)) = (copy.inst.as_copy()?, operation.inst.rm) else { return None };
        let commutes = matches!(
            operation.inst.op,
            Op::Add | Op::And | Op::Or | Op::Xor | Op::Multiply | Op::FloatAdd | Op::FloatMultiply
        );
        let is_better = first.is_virtual() && !self.is_named(first, 2) && self.is_named(second, 2);
        let is_apart = result != first && result != second;
        (commutes && operation.inst.reg == result && is_better && is_apart).then(|| {
            (copy.inst.rm, operation.inst.rm) = (second.into(), first.into());
        })
    }

    /// Puts a copy's source, or the parts of an address, in the place of each use, if all of them are near.
    fn forward(&mut self, items: &mut [Item]) -> Option<()> {
        let (Inst { reg: result, rm: source, .. }, is_copy) = (items[0].inst, items[0].inst.as_copy().is_some());
        let parts = match source {
            Rm::Reg(reg) if is_copy && reg.is_virtual() => [reg, reg],
            Rm::Mem(mem) if (items[0].inst.op, items[0].inst.size) == (Op::Lea, Size::Quad) => [mem.base, mem.index],
            _ => return None,
        };
        let substitute = |mut inst: Inst| {
            match (source, inst.rm) {
                (Rm::Reg(from), _) if !inst.writes_register(result) => {
                    inst.each_register_mut(|reg, _| *reg = if *reg == result { from } else { *reg })
                }
                (Rm::Mem(inner), Rm::Mem(outer))
                    if outer.base == result && (inner.index == Reg::NONE || outer.index == Reg::NONE) =>
                {
                    let indexed = if outer.index == Reg::NONE { inner } else { outer };
                    inst.rm =
                        Rm::indexed(inner.base, indexed.index, indexed.shift, inner.offset.checked_add(outer.offset)?);
                }
                _ => {}
            }
            (!inst.mentions(result)).then_some(inst)
        };
        let uses =
            result.is_virtual().then(|| self.mentions[result.index()] - 1).filter(|_| !parts.contains(&result))?;
        let (mut left, mut end) = (uses, 1);
        while left > 0 {
            let inst = items.get(end).filter(|_| end < FORWARD_REACH)?.inst;
            if inst.mentions(result) {
                substitute(inst)?;
                left -= 1;
            }
            if left > 0 && parts.iter().any(|&part| inst.writes_register(part)) {
                return None;
            }
            end += 1;
        }
        for item in items[1..end].iter_mut().filter(|item| item.inst.mentions(result)) {
            item.inst = substitute(item.inst)?;
        }
        for part in parts[..if is_copy { 1 } else { 2 }].iter().filter(|&&part| part != Reg::NONE && part.is_virtual())
        {
            self.mentions[part.index()] += uses.saturating_sub(1);
        }
        items[0].delete();
        Some(())
    }

    /// `mov d, a; add d, b`, where `d` is used only in addresses, goes into those.
    fn forward_sum(&mut self, items: &mut [Item]) -> Option<()> {
        let [copy, add, next, ..] = items else { return None };
        let ((result, first), old) = (copy.inst.as_copy()?, add.inst);
        let Rm::Reg(second) = old.rm else { return None };
        let are_flags_read = next.inst.op == Op::FailIf || next.inst.op.is_conditional();
        let are_apart = first.is_virtual() && second.is_virtual() && second != result;
        if old != Inst::new(Op::Add, Size::Quad, result, second)
            || !self.is_named(result, 3)
            || !are_apart
            || are_flags_read
        {
            return None;
        }
        add.inst = Inst::new(Op::Lea, Size::Quad, result, Rm::indexed(first, second, 0, 0));
        self.mentions[result.index()] -= 1;
        if self.forward(&mut items[1..]).is_some() {
            items[0].delete();
        } else {
            items[1].inst = old;
            self.mentions[result.index()] += 1;
        }
        Some(())
    }

    /// The width of the load that `items` starts with, and the position of the only use of what it loads.
    fn lone_use(&self, items: &[Item]) -> Option<(Size, usize)> {
        let load = items[0].inst;
        let is_load = matches!(load.op, Op::Move | Op::FloatLoad) || load.op.is_extension();
        if !is_load
            || !matches!(load.rm, Rm::Mem(_) | Rm::Symbol(..))
            || !self.is_named(load.reg, 2)
            || load.rm.names(load.reg)
        {
            return None;
        }
        let position = 1 + items[1..].iter().take(REACH).position(|item| item.inst.mentions(load.reg))?;
        let is_read = !items[position].inst.writes_register(load.reg);
        (is_read && keeps(&items[1..position], load.rm)).then_some((load.op.rm_size(load.size), position))
    }

    /// `mov t, [m]; mov d, t; op d, x; mov [m], d` is `op [m], x`. A stop cannot tell that memory has changed.
    fn update_in_place(&self, items: &mut [Item]) -> Option<()> {
        let ((size, position), load) = (self.lone_use(items)?, items[0].inst);
        let [copy, operation, after @ ..] = &items[position..] else { return None };
        let ((result, first), operation) = (copy.inst.as_copy()?, operation.inst);
        let stored_at = usize::from(after.first()?.inst.op == Op::FailIf);
        if !self.is_named(result, 3) || after.get(stored_at)?.inst != Inst::new(Op::Store, size, result, load.rm) {
            return None;
        }
        let updated = match (operation.op.form().shape, operation.rm) {
            _ if operation.size != size || first != load.reg || !operation.writes_register(result) => return None,
            (Shape::Digit(_), _) if !operation.op.shifts_by_cl() => Inst { rm: load.rm, ..operation },
            (Shape::ToRegMirrored, Rm::Reg(other)) if other != result && operation.op != Op::Move => {
                Inst::new(operation.op.on_rm(), size, other, load.rm)
            }
            _ => return None,
        };
        items[position + 1].inst = updated;
        [0, position, position + 2 + stored_at].into_iter().for_each(|position| items[position].delete());
        Some(())
    }

    fn fold_load(&self, items: &mut [Item], exit: &Exit<Condition>) -> Option<()> {
        let ((size, position), load) = (self.lone_use(items)?, items[0].inst);
        let user = items[position].inst;
        items[position].inst = match user.op {
            _ if user.as_copy().is_some() => Inst { reg: user.reg, ..load },
            Op::Test | Op::CompareImmediate if size < Size::Long => {
                let is_plain = user.op == Op::CompareImmediate || user.rm == user.reg.into();
                // Narrowing keeps the order of small numbers, but for the signed order of unsigned ones.
                let is_unsigned = matches!(load.op, Op::ZeroExtendByte | Op::ZeroExtendWord);
                let keeps_order = !is_unsigned || tested_condition(&items[position..], exit)? < Condition::Sign;
                let compare = Inst::immediate(Op::CompareImmediate, size, load.rm, user.immediate);
                (is_plain && keeps_order && (0..128).contains(&user.immediate)).then_some(compare)?
            }
            _ if user.op.rm_size(user.size) > size || matches!(user.op, Op::FloatToBits | Op::JumpIndirect) => {
                return None;
            }
            Op::SingleToInteger | Op::DoubleToInteger | Op::Lea | Op::Retain | Op::Release => return None,
            _ => user.with_memory_for(load.reg, load.rm)?,
        };
        items[0].delete();
        Some(())
    }
}

/// What is asked of the flags that the first of `items` sets.
fn tested_condition(items: &[Item], exit: &Exit<Condition>) -> Option<Condition> {
    match (items.iter().find(|item| item.inst.op.is_conditional() || item.inst.op == Op::FailIf), exit) {
        (Some(item), _) => Some(item.inst.condition),
        (None, &Exit::Branch(condition, ..)) => Some(condition),
        _ => None,
    }
}

/// Whether `memory` names the same bytes after `items`, and they are as they were.
fn keeps(items: &[Item], memory: Rm) -> bool {
    items.iter().all(|item| {
        let mut moves = false;
        item.inst.each_register(|reg, role| moves |= role.writes() && memory.names(reg));
        let blames = item.inst.op == Op::Blame && memory == BLAMED;
        !moves && !blames && !item.inst.writes_memory()
    })
}
