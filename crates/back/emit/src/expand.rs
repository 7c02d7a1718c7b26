//! Spells out the instructions that QBE and WebAssembly lack: checked arithmetic, the upper half of a product, and the
//! counting of buffers.
//!
//! New blocks lie where their instruction stood and jump only forward, so the function keeps PIR's invariants.

use cerune_base::{FuncId, StopCode};
use cerune_pir::abi::buffer;
use cerune_pir::{Address, BinaryOp, BlockId, CheckedOp, Cond, Function, Inst, Operand, Origin, Region, Test, Ty, Var};

pub fn expand(source: &Function) -> Function {
    let mut function = source.clone();
    function.insts.clear();
    function.origins.clear();
    let mut expander = Expander { function, origin: Origin(0) };
    for (&inst, &origin) in source.insts.iter().zip(&source.origins) {
        expander.origin = origin;
        expander.inst(inst);
    }
    expander.function
}

struct Expander {
    function: Function,
    origin: Origin,
}

const COUNT_REGION: Region = Region::Any;

impl Expander {
    fn inst(&mut self, inst: Inst) {
        match inst {
            Inst::Checked { op, dst, lhs, rhs } => self.checked(op, dst, lhs, rhs),
            Inst::Binary { op: BinaryOp::MulHigh, dst, lhs, rhs } => self.multiply_high(dst, lhs, rhs),
            Inst::Retain { buffer } => _ = self.add_to_count(buffer, 1),
            Inst::Release { buffer, free } => {
                let done = self.function.new_block();
                let left = self.add_to_count(buffer, -1);
                self.skip_if(Cond::Ne, Ty::I64, left, 0, done);
                self.call(Var::NONE, free, buffer, false);
                self.join(done);
            }
            Inst::Unshare { dst, buffer, duplicate } => {
                let done = self.function.new_block();
                if buffer != dst.into() {
                    self.push(Inst::Copy { dst, src: buffer });
                }
                let count = self.count(dst.into());
                self.skip_if(Cond::Eq, Ty::I64, count, 1, done);
                self.call(dst, duplicate, dst.into(), true);
                self.join(done);
            }
            _ => self.push(inst),
        }
    }

    fn push(&mut self, inst: Inst) {
        self.function.push(inst, self.origin);
    }

    fn compute(&mut self, ty: Ty, inst: impl FnOnce(Var) -> Inst) -> Operand {
        let dst = self.function.new_var(ty);
        self.push(inst(dst));
        dst.into()
    }

    fn binary(&mut self, op: BinaryOp, ty: Ty, lhs: Operand, rhs: Operand) -> Operand {
        self.compute(ty, |dst| Inst::Binary { op, dst, lhs, rhs })
    }

    fn binary_with(&mut self, op: BinaryOp, ty: Ty, lhs: Operand, bits: i64) -> Operand {
        let rhs = self.function.constant(bits);
        self.binary(op, ty, lhs, rhs)
    }

    /// To another integer type that is 64 bits wide.
    fn widen(&mut self, to: Ty, from: Ty, src: Operand) -> Operand {
        if to == from || src.var().is_none() { src } else { self.compute(to, |dst| Inst::Convert { dst, from, src }) }
    }

    fn check(&mut self, cond: Cond, ty: Ty, lhs: Operand, rhs: Operand) {
        self.push(Inst::Check { code: StopCode::IntegerOverflow, test: Test { cond, ty, lhs, rhs } });
    }

    /// Checks that `value` lies from `low` through `high`, as far as its type does not see to that.
    fn check_range(&mut self, ty: Ty, value: Operand, (low, high): (i128, i128)) {
        let (least, greatest) = ty.bounds();
        for (may_fail, cond, limit) in [(low > least, Cond::Ge, low), (high < greatest, Cond::Le, high)] {
            if may_fail {
                let limit = self.function.constant(limit as i64);
                self.check(cond, ty, value, limit);
            }
        }
    }

    fn skip_if(&mut self, cond: Cond, ty: Ty, lhs: Operand, bits: i64, done: BlockId) {
        let (rhs, next) = (self.function.constant(bits), self.function.new_block());
        self.push(Inst::Branch { test: Test { cond, ty, lhs, rhs }, then: done, otherwise: next });
        self.push(Inst::Label(next));
    }

    fn join(&mut self, done: BlockId) {
        self.push(Inst::Jump(done));
        self.push(Inst::Label(done));
    }

    fn call(&mut self, dst: Var, func: FuncId, buffer: Operand, blames: bool) {
        let args = self.function.operands.push(&[buffer]);
        self.push(Inst::Call { dst, func, args, blames });
    }

    fn count(&mut self, buffer: Operand) -> Operand {
        self.compute(Ty::I64, |dst| Inst::Load {
            dst,
            region: COUNT_REGION,
            address: Address::at(buffer, buffer::COUNT),
        })
    }

    fn add_to_count(&mut self, buffer: Operand, step: i64) -> Operand {
        let count = self.count(buffer);
        let value = self.binary_with(BinaryOp::Add, Ty::I64, count, step);
        self.push(Inst::Store {
            ty: Ty::I64,
            region: COUNT_REGION,
            address: Address::at(buffer, buffer::COUNT),
            value,
        });
        value
    }

    fn checked(&mut self, checked: CheckedOp, dst: Var, mut lhs: Operand, mut rhs: Operand) {
        let ty = self.function.vars[dst].ty;
        let op = match checked {
            CheckedOp::Add => BinaryOp::Add,
            CheckedOp::Sub => BinaryOp::Sub,
            CheckedOp::Mul => BinaryOp::Mul,
        };
        if checked != CheckedOp::Sub && lhs.var().is_none() {
            (lhs, rhs) = (rhs, lhs);
        }
        if let Some(bits) = self.function.constant_bits(rhs) {
            let constant = if ty.is_signed() { i128::from(bits) } else { i128::from(bits as u64) };
            self.check_range(ty, lhs, safe_operands(checked, ty, constant));
            return self.push(Inst::Binary { op, dst, lhs, rhs });
        }
        if ty.bits() < 64 {
            // A negative result is a great one when unsigned.
            let wide = if ty.is_signed() { Ty::I64 } else { Ty::U64 };
            let (lhs, rhs) = (self.widen(wide, ty, lhs), self.widen(wide, ty, rhs));
            let exact = self.binary(op, wide, lhs, rhs);
            self.check_range(wide, exact, ty.bounds());
            return self.push(Inst::Convert { dst, from: wide, src: exact });
        }
        let wrapped = self.binary(op, ty, lhs, rhs);
        match (checked, ty) {
            (CheckedOp::Mul, _) => self.check_product(ty, lhs, rhs, wrapped),
            (CheckedOp::Add, Ty::U64) => self.check(Cond::Ge, ty, wrapped, lhs),
            (CheckedOp::Sub, Ty::U64) => self.check(Cond::Ge, ty, lhs, rhs),
            _ => {
                // A sum has overflowed if its sign is that of neither term.
                let (sum, term) = if checked == CheckedOp::Add { (wrapped, lhs) } else { (lhs, wrapped) };
                let [first, second] = [term, rhs].map(|term| self.binary(BinaryOp::Xor, ty, sum, term));
                let both = self.binary(BinaryOp::And, ty, first, second);
                self.check(Cond::Ge, ty, both, Operand::ZERO);
            }
        }
        self.push(Inst::Copy { dst, src: wrapped });
    }

    /// Factors of 32 bits cannot overflow. For others, the product must divide back.
    fn check_product(&mut self, ty: Ty, lhs: Operand, rhs: Operand, wrapped: Operand) {
        let done = self.function.new_block();
        let [first, second] = [lhs, rhs]
            .map(|factor| if ty.is_signed() { self.binary_with(BinaryOp::Add, ty, factor, 1 << 31) } else { factor });
        let both = self.binary(BinaryOp::Or, ty, first, second);
        self.skip_if(Cond::Below, ty, both, 1 << 32, done);
        self.skip_if(Cond::Eq, ty, rhs, 0, done);
        if ty.is_signed() {
            let (minus_one, least) = (self.function.constant(-1), self.function.constant(i64::MIN));
            let test = Test { cond: Cond::Eq, ty, lhs: rhs, rhs: minus_one };
            let negated = self.compute(ty, |dst| Inst::Select { dst, test, then: lhs, otherwise: Operand::ZERO });
            self.check(Cond::Ne, ty, negated, least);
        }
        let quotient = self.binary(BinaryOp::Div, ty, wrapped, rhs);
        self.check(Cond::Eq, ty, quotient, lhs);
        self.join(done);
    }

    /// Long multiplication by halves. The upper halves carry the sign, and so does each `Shr` but the first.
    fn multiply_high(&mut self, dst: Var, lhs: Operand, rhs: Operand) {
        const HALF: i64 = 32;
        const LOW: i64 = (1 << HALF) - 1;
        let ty = self.function.vars[dst].ty;
        let halves = |this: &mut Self, whole| {
            (this.binary_with(BinaryOp::Shr, ty, whole, HALF), this.binary_with(BinaryOp::And, ty, whole, LOW))
        };
        let multiply_add = |this: &mut Self, first, second, term| {
            let product = this.binary(BinaryOp::Mul, ty, first, second);
            this.binary(BinaryOp::Add, ty, product, term)
        };
        let ((lhs_high, lhs_low), (rhs_high, rhs_low)) = (halves(self, lhs), halves(self, rhs));
        let lowest = self.binary(BinaryOp::Mul, ty, lhs_low, rhs_low);
        let carry = self.binary_with(BinaryOp::Shr, ty, lowest, HALF);
        let carry = self.binary_with(BinaryOp::And, ty, carry, LOW);
        let middle = multiply_add(self, lhs_high, rhs_low, carry);
        let (middle_high, middle_low) = halves(self, middle);
        let other_middle = multiply_add(self, lhs_low, rhs_high, middle_low);
        let other_high = self.binary_with(BinaryOp::Shr, ty, other_middle, HALF);
        let highest = multiply_add(self, lhs_high, rhs_high, middle_high);
        self.push(Inst::Binary { op: BinaryOp::Add, dst, lhs: highest, rhs: other_high });
    }
}

/// The least and greatest `x` for which `x op constant` fits `ty`. They may lie beyond the type.
fn safe_operands(op: CheckedOp, ty: Ty, constant: i128) -> (i128, i128) {
    let (least, greatest) = ty.bounds();
    match op {
        CheckedOp::Add => (least - constant, greatest - constant),
        CheckedOp::Sub => (least + constant, greatest + constant),
        CheckedOp::Mul if constant == 0 => (least, greatest),
        CheckedOp::Mul if constant > 0 => (least / constant, greatest / constant),
        CheckedOp::Mul => (greatest / constant, least / constant),
    }
}
