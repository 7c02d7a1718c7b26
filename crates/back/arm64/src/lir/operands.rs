//! AArch64 as the allocators see it: where an instruction leads, and what it reads and writes.

use cerune_codegen::isa::{self, Kind, Registers};

use crate::abi::{CALLEE_SAVED, CALLER_SAVED};
use crate::improve;
use crate::lir::*;

impl isa::Condition for Condition {
    const EQUAL: Self = Self::Equal;

    #[inline]
    fn negated(self) -> Self {
        self.negated()
    }
}

/// Those that calls change come first, and of them those that seldom carry an argument.
const PINNED: [Reg; 17] = {
    let (mut regs, mut index) = (Reg(11).and_next(), 0);
    while index < 8 {
        regs[index] = Reg(12 - index as u32);
        index += 1;
    }
    regs
};

impl Instruction for Inst {
    type Condition = Condition;

    /// Without `-O` the selector keeps `x13` to `x15`, `x17`, `v30` and `v31`.
    const REGISTERS: Registers = Registers {
        caller_saved: CALLER_SAVED,
        callee_saved: CALLEE_SAVED,
        thread_state: super::STATE,
        unnamed: RegSet(RegSet::between(X8, X15).with(X17).0 | RegSet::between(V16, V31).0),
        frame_pointer: FP,
        stack_pointer: SP,
        pinned: [&PINNED, &V16.and_next::<14>()],
        temporary: [&X0.and_next::<5>(), &V0.and_next::<8>()],
    };

    #[inline]
    fn nothing() -> Self {
        Self::bare(Op::Label)
    }

    #[inline(always)]
    fn label(label: Label) -> Self {
        Self::label(label)
    }

    #[inline(always)]
    fn jump(label: Label) -> Self {
        Self::jump(label)
    }

    #[inline]
    fn jump_if(condition: Condition, label: Label) -> Self {
        Self::jump_if(condition, label)
    }

    fn bare_return() -> Self {
        Self::bare(Op::Ret)
    }

    #[inline]
    fn copy(to: Reg, from: Reg) -> Self {
        Self::copy(to, from)
    }

    #[inline]
    fn load_frame(to: Reg, offset: i32) -> Self {
        Self::load(Size::Double, to, Mem::at(FP, offset))
    }

    #[inline]
    fn store_frame(offset: i32, from: Reg) -> Self {
        Self::store(Size::Double, Mem::at(FP, offset), from)
    }

    fn swap(first: Reg, second: Reg) -> [Self; 3] {
        let (keep, restore) = if first.is_float() {
            let convert = |op, to, from| Self::unary(op, Size::Double, to, from);
            (convert(Op::FloatToBits, X16, first), convert(Op::BitsToFloat, second, X16))
        } else {
            (Self::copy(X16, first), Self::copy(second, X16))
        };
        [keep, Self::copy(first, second), restore]
    }

    #[inline(always)]
    fn kind(&self) -> Kind {
        match self.op {
            Op::Label => Kind::Label,
            Op::Jump => Kind::Jump,
            Op::JumpIf | Op::JumpIfZero | Op::JumpIfNegative | Op::JumpIfBit => Kind::Branch,
            Op::JumpIndirect => Kind::Table,
            Op::Call => Kind::Call,
            Op::Retain | Op::Release | Op::Unshare => Kind::Counted,
            Op::FailIf => Kind::Check,
            Op::Fail => Kind::Fail,
            Op::Trap => Kind::Trap,
            Op::Return => Kind::Return,
            _ => Kind::Plain,
        }
    }

    #[inline]
    fn target(&self) -> Option<Label> {
        if let Target::Label(label) = self.target { Some(label) } else { None }
    }

    #[inline]
    fn branch(&self) -> (Condition, bool) {
        (self.condition, *self == self.rarely())
    }

    fn table(&self) -> usize {
        self.immediate as usize
    }

    #[inline(always)]
    fn each_register_mut(&mut self, mut visit: impl FnMut(&mut Reg, Role)) {
        let form = self.op.form();
        let last = if form.shape == Shape::Pair { form.role } else { Role::Read };
        for (reg, role) in
            [(&mut self.n, Role::Read), (&mut self.m, Role::Read), (&mut self.a, last), (&mut self.d, form.role)]
        {
            if *reg != ZR {
                visit(reg, role);
            }
        }
    }

    #[inline]
    fn implied(&self) -> (RegSet, RegSet) {
        match self.op {
            Op::Call | Op::Return => (RegSet(self.immediate as u64), RegSet::EMPTY),
            _ => Default::default(),
        }
    }

    #[inline]
    fn as_copy(&self) -> Option<(Reg, Reg)> {
        match (self.op, self.size) {
            (Op::Move, Size::Double) => Some((self.d, self.m)),
            (Op::FloatMove, _) => Some((self.d, self.n)),
            _ => None,
        }
    }

    #[inline]
    fn with_frame_for(self, reg: Reg, offset: i32) -> Option<Self> {
        match self.as_copy() {
            Some((to, from)) if to == from => None,
            Some((to, from)) if to == reg => Some(Self::store_frame(offset, from)),
            Some((to, _)) => Some(Self::load_frame(to, offset)),
            None => (self == Self::constant(reg, 0)).then(|| Self::store_frame(offset, ZR)),
        }
    }

    #[inline]
    fn stores_vector(&self) -> bool {
        matches!(self.op, Op::FloatStore | Op::FloatStorePair) && self.size == Size::Quad
    }

    /// Registers are saved in pairs, from `x19` and `x20` on.
    #[inline]
    fn saved_with(used: RegSet) -> RegSet {
        const FIRSTS: u64 = 0b1_0101_0101 << 19;
        let firsts = (used.0 | used.0 >> 1) & FIRSTS;
        RegSet(used.0 | firsts | firsts << 1)
    }

    #[inline]
    fn append(out: &mut Vec<Item>, start: usize, item: Item, _: bool) {
        improve::append(out, start, item);
    }

    /// The emitter merges a comparison with its branch.
    fn before_branch(_: &mut Vec<Item>, _: usize, _: Condition) {}
}

impl Inst {
    #[inline]
    pub fn is_access(&self) -> bool {
        matches!(self.op.form().shape, Shape::Memory | Shape::Pair)
    }

    #[inline]
    pub fn is_store(&self) -> bool {
        self.is_access() && self.op.form().role == Role::Read
    }

    /// One access that does what this and `next` do, if they are neighbours in memory. A load must leave the base of
    /// `next` alone.
    #[inline]
    pub fn paired_with(self, next: Self) -> Option<Self> {
        let op = match self.op {
            Op::Load => Op::LoadPair,
            Op::Store => Op::StorePair,
            Op::FloatLoad => Op::FloatLoadPair,
            Op::FloatStore => Op::FloatStorePair,
            _ => return None,
        };
        let is_alike = (next.op, next.size, next.n, next.m, self.m) == (self.op, self.size, self.n, ZR, ZR);
        let is_next_to = self.immediate.abs_diff(next.immediate) == self.size.bytes().into();
        if !is_alike || !is_next_to || self.size < Size::Word || (self.d == next.d && !self.is_store()) {
            return None;
        }
        let is_falling = next.immediate < self.immediate;
        let (lower, upper) = if is_falling { (next, self) } else { (self, next) };
        Some(Self { op, ..lower }.and(upper.d).by(is_falling.into()))
    }

    /// What it does to `n`, if another instruction can do that to its `m`.
    #[inline]
    pub fn as_modifier(&self) -> Option<Modifier> {
        match self.op {
            Op::ShiftLeft => Some(Modifier::Left),
            Op::ShiftRight => Some(Modifier::Right),
            Op::ShiftSigned => Some(Modifier::RightSigned),
            Op::Rotate => Some(Modifier::Rotated),
            _ => None,
        }
    }

    #[inline]
    pub fn reads_flags(&self) -> bool {
        self.op.form().shape == Shape::Choice || matches!(self.op, Op::FailIf | Op::JumpIf)
    }
}
