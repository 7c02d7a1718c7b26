//! Merges neighbouring instructions once their registers are settled.

use crate::lir::*;

/// Appends `item` to the block that starts at `start`, merging it with the instruction before where that is shorter.
pub fn append(out: &mut Vec<Item>, start: usize, mut item: Item, needs_flags: bool) {
    let inst = item.inst;
    if inst.as_copy().is_some_and(|(to, from)| to == from) {
        return;
    }
    let previous = out[start..].last().map(|previous| previous.inst);
    if let Some(stored) =
        previous.filter(|stored| inst.size == Size::Quad && *stored == Inst::store(Size::Quad, inst.rm, stored.reg))
        && inst == Inst::copy(inst.reg, inst.rm)
        && inst.reg.is_float() == stored.reg.is_float()
    {
        return append(out, start, Item { inst: Inst::copy(inst.reg, stored.reg), ..item }, needs_flags);
    }
    if let Some((result, first)) =
        previous.and_then(|copy| copy.as_copy()).filter(|_| !needs_flags && inst.size >= Size::Long)
    {
        let sum = match (inst.op, inst.rm) {
            (Op::Add, Rm::Reg(second)) if inst.reg == result && second != result => {
                Some(Rm::indexed(first, second, 0, 0))
            }
            (Op::AddImmediate, Rm::Reg(reg)) if reg == result && reg != RSP => {
                Some(Rm::at(first, inst.immediate as i32))
            }
            (Op::SubImmediate, Rm::Reg(reg)) if reg == result => {
                (inst.immediate as i32).checked_neg().map(|offset| Rm::at(first, offset))
            }
            (Op::ShiftLeft, Rm::Reg(reg)) if reg == result && inst.immediate == 1 => {
                Some(Rm::indexed(first, first, 0, 0))
            }
            _ => None,
        };
        if let Some(sum) = sum {
            out.pop();
            item.inst = Inst::new(Op::Lea, inst.size, result, sum);
        }
    }
    if let (Op::Lea, Rm::Mem(Mem { base, index: Reg::NONE, offset, .. })) = (item.inst.op, item.inst.rm)
        && base == item.inst.reg
    {
        item.inst = Inst::immediate(Op::AddImmediate, inst.size, base, offset);
    }
    out.push(item);
}

/// Arithmetic has already set the flags for whether its result is zero.
pub fn drop_needless_test(out: &mut Vec<Item>, start: usize, condition: Condition) {
    if let (Condition::Equal | Condition::NotEqual, [.., before, test]) = (condition, &out[start..])
        && test.inst == Inst::new(Op::Test, before.inst.size, test.inst.reg, test.inst.reg)
        && (Op::Add as u8..Op::Compare as u8).contains(&(before.inst.op as u8))
        && before.inst.writes_register(test.inst.reg)
    {
        out.pop();
    }
}
