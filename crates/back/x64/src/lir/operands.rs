//! x86-64 as the allocators see it: where an instruction leads, and what it reads and writes.

use cerune_codegen::isa::{self, Kind, Registers};

use crate::abi::{CALLEE_SAVED, CALLER_SAVED};
use crate::lir::*;
use crate::peephole;

impl isa::Condition for Condition {
    const EQUAL: Self = Self::Equal;

    #[inline]
    fn negated(self) -> Self {
        self.negated()
    }
}

impl Instruction for Inst {
    type Condition = Condition;

    /// Without `-O` the selector keeps `rax`, `rcx`, `rdx`, `xmm14` and `xmm15`.
    const REGISTERS: Registers = Registers {
        caller_saved: CALLER_SAVED,
        callee_saved: CALLEE_SAVED,
        thread_state: super::THREAD_STATE,
        unnamed: RegSet(RegSet::between(R8, R11).0 | RegSet::between(Reg::float(2), XMM15).0),
        frame_pointer: RBP,
        stack_pointer: RSP,
        pinned: [&[R11, R10, R9, RBX, R12, R13, R14, R15], &Reg::float(3).and_next::<11>()],
        temporary: [&[RDI, RSI, R8], &XMM0.and_next::<3>()],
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
        Self::copy(to, Rm::at(RBP, offset))
    }

    #[inline]
    fn store_frame(offset: i32, from: Reg) -> Self {
        Self::store(Size::Quad, Rm::at(RBP, offset), from)
    }

    fn swap(first: Reg, second: Reg) -> [Self; 3] {
        let (op, size) = if first.is_float() { (Op::FloatXor, Size::Long) } else { (Op::Xor, Size::Quad) };
        [(first, second), (second, first), (first, second)].map(|(to, from)| Self::new(op, size, to, from))
    }

    #[inline(always)]
    fn kind(&self) -> Kind {
        match self.op {
            Op::Label => Kind::Label,
            Op::Jump => Kind::Jump,
            Op::JumpIf => Kind::Branch,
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
        if let Rm::Label(label) = self.rm { Some(label) } else { None }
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
        match &mut self.rm {
            Rm::Reg(reg) => visit(reg, form.rm),
            Rm::Mem(Mem { base, index, .. }) => {
                visit(base, Role::Read);
                if *index != Reg::NONE {
                    visit(index, Role::Read);
                }
            }
            _ => {}
        }
        if form.reg != Role::Unused {
            visit(&mut self.reg, form.reg);
        }
    }

    #[inline]
    fn implied(&self) -> (RegSet, RegSet) {
        const PAIR: RegSet = RegSet::of(&[RAX, RDX]);
        match self.op {
            Op::WideMultiply | Op::WideSignedMultiply => (PAIR.without(RDX), PAIR),
            Op::Divide | Op::SignedDivide => (PAIR, PAIR),
            Op::SpreadSignLong | Op::SpreadSignQuad => (PAIR.without(RDX), PAIR.without(RAX)),
            Op::Call | Op::Return => (RegSet(self.immediate as u64), RegSet::EMPTY),
            op if op.shifts_by_cl() => (RegSet::EMPTY.with(RCX), RegSet::EMPTY),
            _ => Default::default(),
        }
    }

    #[inline]
    fn as_copy(&self) -> Option<(Reg, Reg)> {
        match (self.op, self.size, self.rm) {
            (Op::Move, Size::Quad, Rm::Reg(from)) | (Op::FloatMove, _, Rm::Reg(from)) => Some((self.reg, from)),
            _ => None,
        }
    }

    #[inline]
    fn with_frame_for(self, reg: Reg, offset: i32) -> Option<Self> {
        self.with_memory_for(reg, Rm::at(RBP, offset))
    }

    #[inline]
    fn stores_vector(&self) -> bool {
        self.op == Op::VectorStore
    }

    #[inline]
    fn append(out: &mut Vec<Item>, start: usize, item: Item, needs_flags: bool) {
        peephole::append(out, start, item, needs_flags);
    }

    #[inline]
    fn before_branch(out: &mut Vec<Item>, start: usize, condition: Condition) {
        peephole::drop_needless_test(out, start, condition);
    }
}

impl Inst {
    #[inline]
    pub fn writes_memory(&self) -> bool {
        self.may_call() || (self.op.form().rm.writes() && !matches!(self.rm, Rm::Reg(_)))
    }

    /// The instruction with `memory` in the place of `reg`, which it names once, if there is such an instruction.
    /// The memory holds all 64 bits of the value, before and after.
    pub fn with_memory_for(self, reg: Reg, memory: Rm) -> Option<Self> {
        let (form, Rm::Reg(rm)) = (self.op.form(), self.rm) else {
            let is_constant = self.op == Op::Zero || (self.op == Op::Constant && fits_i32(self.immediate));
            return is_constant.then(|| Self::immediate(Op::StoreImmediate, Size::Quad, memory, self.immediate));
        };
        // A write of 32 bits clears the rest of a register, but not of memory.
        let is_whole = |role: Role| !role.writes() || self.size != Size::Long;
        match self.op {
            Op::Test if rm == self.reg => Some(Self::immediate(Op::CompareImmediate, self.size, memory, 0)),
            _ if rm == self.reg => None,
            Op::FloatMove if rm == reg => Some(Self::copy(self.reg, memory)),
            Op::FloatMove => Some(Self::store(Size::Quad, memory, rm)),
            // These would read sixteen aligned bytes.
            Op::FloatAnd | Op::FloatXor => None,
            _ if rm == reg => is_whole(form.rm).then_some(Self { rm: memory, ..self }),
            _ if form.shape == Shape::ToRegMirrored && is_whole(form.reg) => {
                Some(Self { op: self.op.on_rm(), reg: rm, rm: memory, ..self })
            }
            _ => None,
        }
    }
}
