//! What an instruction reads and writes.

use crate::lir::*;

impl Role {
    #[inline]
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::Modify)
    }

    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Modify)
    }
}

impl Inst {
    /// Visits the registers that the instruction names, with repeats.
    #[inline(always)]
    pub fn each_register_mut(&mut self, mut visit: impl FnMut(&mut Reg, Role)) {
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

    #[inline(always)]
    pub fn each_register(mut self, mut visit: impl FnMut(Reg, Role)) {
        self.each_register_mut(|reg, role| visit(*reg, role));
    }

    /// The registers that it reads, and those that it writes, without naming them. A call writes its result too.
    #[inline]
    pub fn implied(&self) -> (RegSet, RegSet) {
        const PAIR: RegSet = RegSet::of(&[RAX, RDX]);
        match self.op {
            Op::WideMultiply | Op::WideSignedMultiply => (PAIR.without(RDX), PAIR),
            Op::Divide | Op::SignedDivide => (PAIR, PAIR),
            Op::SpreadSignLong | Op::SpreadSignQuad => (PAIR.without(RDX), PAIR.without(RAX)),
            Op::Call | Op::Return => (RegSet(self.immediate as u32), RegSet::EMPTY),
            op if op.shifts_by_cl() => (RegSet::EMPTY.with(RCX), RegSet::EMPTY),
            _ => Default::default(),
        }
    }

    /// `(to, from)`, if it copies a whole register.
    #[inline]
    pub fn as_copy(&self) -> Option<(Reg, Reg)> {
        match (self.op, self.size, self.rm) {
            (Op::Move, Size::Quad, Rm::Reg(from)) | (Op::FloatMove, _, Rm::Reg(from)) => Some((self.reg, from)),
            _ => None,
        }
    }

    #[inline]
    pub fn writes_register(&self, wanted: Reg) -> bool {
        let mut found = false;
        self.each_register(|reg, role| found |= reg == wanted && role.writes());
        found
    }

    #[inline]
    pub fn mentions(&self, wanted: Reg) -> bool {
        let mut found = false;
        self.each_register(|reg, _| found |= reg == wanted);
        found
    }

    #[inline]
    pub fn writes_memory(&self) -> bool {
        self.may_call() || (self.op.form().rm.writes() && !matches!(self.rm, Rm::Reg(_)))
    }

    #[inline]
    pub fn may_call(&self) -> bool {
        matches!(self.op, Op::Call | Op::Release | Op::Unshare)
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
