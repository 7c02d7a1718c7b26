//! Seeded random functions of the portable IR, valid by construction. Each returns a hash of all that it worked out.

use cerune_base::{FuncId, NodeId, StopCode};
use cerune_pir::*;
use fastrand::Rng;

use crate::oracle::float_bits;

const NUMBERS: &[Ty] = Ty::ALL.split_last().unwrap().1;
const SCALES: [u32; 12] = [1, 2, 3, 4, 8, 8, 8, 12, 16, 24, 40, 56];
/// Every access stays within a slot of this size.
const MEMORY: i64 = 3000;

/// A function that others may call: it takes these and returns a `U64`.
pub struct Callee {
    pub func: FuncId,
    pub params: Vec<Ty>,
}

pub struct Generator<'a> {
    pub function: Function,
    rng: &'a mut Rng,
    callees: &'a [Callee],
    /// The variables that may be read and assigned.
    vars: Vec<Var>,
    /// The variable whose new value is being made. Its old one is a likely operand, which is hard on two-address code.
    assigned: Option<Var>,
    hash: Var,
    memory: Operand,
    /// One in this many statements may stop.
    pub calm: u32,
}

impl<'a> Generator<'a> {
    pub fn new(func: FuncId, params: &[Ty], callees: &'a [Callee], rng: &'a mut Rng) -> Self {
        let mut function = Function::new(func);
        let vars = (0..).map(Var).zip(params).filter(|(_, ty)| **ty != Ty::Ptr).map(|(var, _)| var).collect();
        params.iter().for_each(|&ty| _ = function.new_var(ty));
        (function.params, function.result) = (vec![ParamKind::Plain; params.len()], Some(Ty::U64));
        let (hash, entry) = (function.new_var(Ty::U64), function.new_block());
        let mut generator = Self { function, rng, callees, vars, assigned: None, hash, memory: Operand::NONE, calm: 1 };
        generator.push(Inst::Label(entry));
        generator.push(Inst::Copy { dst: hash, src: Operand::ZERO });
        generator
    }

    pub fn random_types(rng: &mut Rng, most: usize) -> Vec<Ty> {
        (0..rng.usize(..=most)).map(|_| Self::random_type(rng)).collect()
    }

    fn random_type(rng: &mut Rng) -> Ty {
        if rng.u8(..3) == 0 { Ty::I64 } else { NUMBERS[rng.usize(..NUMBERS.len())] }
    }

    pub fn push(&mut self, inst: Inst) {
        let origin = Origin::node(NodeId(self.function.origin_count));
        self.function.origin_count += 1;
        self.function.push(inst, origin);
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn temporary(&mut self, ty: Ty, inst: impl FnOnce(Var) -> Inst) -> Operand {
        let dst = self.function.new_var(ty);
        self.push(inst(dst));
        dst.into()
    }

    fn binary(&mut self, ty: Ty, op: BinaryOp, lhs: Operand, rhs: i64) -> Operand {
        let rhs = self.function.constant(ty.wrap(rhs));
        self.temporary(ty, |dst| Inst::Binary { op, dst, lhs, rhs })
    }

    /// Mostly from the edges of the type and of the encodings.
    fn bits(&mut self, ty: Ty) -> i64 {
        let edge = (1_i64 << self.pick(&[0, 1, 2, 3, 7, 8, 15, 16, 24, 31, 32, 53, 62, 63]))
            .wrapping_add(self.rng.i64(-1..=1));
        let any = self.rng.i64(..) >> self.rng.u32(..64);
        let integer = self.pick(&[edge, edge.wrapping_neg(), any, any % 100]);
        if !ty.is_float() {
            return ty.wrap(integer);
        }
        let special = self.pick(&[0.0, -0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e-310]);
        float_bits(ty, self.pick(&[special, integer as f64, integer as u64 as f64, integer as f64 / 7.0]))
    }

    fn constant(&mut self, ty: Ty) -> Operand {
        let bits = self.bits(ty);
        self.function.constant(bits)
    }

    fn variable(&mut self, ty: Ty) -> Option<Var> {
        let fitting: Vec<_> = self.vars.iter().filter(|&&var| self.function.vars[var].ty == ty).collect();
        self.rng.choice(fitting).copied()
    }

    fn operand(&mut self, ty: Ty) -> Operand {
        let own = self.assigned.filter(|&var| self.function.vars[var].ty == ty && self.rng.bool());
        match (self.rng.u8(..8), own.or_else(|| self.variable(ty))) {
            (0, Some(var)) => {
                (0..self.rng.u8(1..3)).fold(var.into(), |src, _| self.temporary(ty, |dst| Inst::Copy { dst, src }))
            }
            (1..4, Some(var)) => var.into(),
            (4, _) if self.memory != Operand::NONE && !ty.is_float() => {
                let address = self.address();
                self.temporary(ty, |dst| Inst::Load { dst, region: Region::Any, address })
            }
            (0..6, _) => {
                let src = self.constant(ty);
                self.temporary(ty, |dst| Inst::Copy { dst, src })
            }
            _ => self.constant(ty),
        }
    }

    /// A constant or a variable from 0 to `mask`.
    fn small(&mut self, ty: Ty, mask: i64) -> Operand {
        let any = self.operand(ty);
        self.function
            .constant_bits(any)
            .and_then(|bits| Operand::small(bits & mask))
            .unwrap_or_else(|| self.binary(ty, BinaryOp::And, any, mask))
    }

    fn address(&mut self) -> Address {
        let (mut base, offset) = (self.memory, self.pick(&[0, 0, 8, 16, 127, 128, 1001]));
        if self.rng.bool() {
            base = self.temporary(Ty::Ptr, |dst| Inst::AddressOf { dst, address: Address::at(base, 8) });
        }
        if self.rng.bool() {
            return Address::at(base, offset);
        }
        Address { base, index: self.small(Ty::I64, 7), scale: self.pick(&SCALES), offset, guard: Guard::Path }
    }

    fn test(&mut self, ty: Ty) -> Test {
        let cond = self.pick(&Cond::ALL[..if ty.is_float() { 6 } else { 8 }]);
        if !ty.is_float() && self.rng.u8(..6) == 0 {
            // Bits that are tested, or a number that a narrow comparison can take.
            let (any, mask, small) = (self.operand(ty), self.bits(ty), self.rng.i64(0..128));
            let (lhs, rhs) =
                if self.rng.bool() { (self.binary(ty, BinaryOp::And, any, mask), 0) } else { (any, small) };
            return Test { cond, ty, lhs, rhs: self.function.constant(rhs) };
        }
        let lhs = self.operand(ty);
        Test { cond, ty, lhs, rhs: if self.rng.u8(..8) == 0 { lhs } else { self.operand(ty) } }
    }

    fn any_test(&mut self) -> Test {
        let ty = Self::random_type(self.rng);
        self.test(ty)
    }

    /// `value` if it passes, and otherwise `instead`.
    fn guarded(&mut self, ty: Ty, value: Operand, cond: Cond, bound: i64, instead: i64) -> Operand {
        let (rhs, otherwise) = (self.function.constant(bound), self.function.constant(instead));
        let test = Test { cond, ty, lhs: value, rhs };
        self.temporary(ty, |dst| Inst::Select { dst, test, then: value, otherwise })
    }

    fn integer_operation(&mut self, dst: Var, ty: Ty) -> Inst {
        let (op, mut lhs, mut rhs) = (self.pick(BinaryOp::ALL), self.operand(ty), self.operand(ty));
        match op {
            BinaryOp::Shl | BinaryOp::Shr => rhs = self.small(ty, i64::from(ty.bits()) - 1),
            BinaryOp::Or | BinaryOp::Xor | BinaryOp::Add if self.rng.bool() => {
                let (left, missing) = (self.rng.i64(2..ty.bits().into()), self.rng.i64(0..2));
                rhs = self.binary(ty, BinaryOp::Shl, lhs, left);
                lhs = self.binary(ty, BinaryOp::Shr, lhs, i64::from(ty.bits()) - left + missing);
                // Unsigned halves share no bit, so their sum passes its check.
                if op == BinaryOp::Add && !ty.is_signed() && self.rng.bool() {
                    return Inst::Checked { op: CheckedOp::Add, dst, lhs, rhs };
                }
            }
            BinaryOp::Div | BinaryOp::Rem => {
                if self.function.constant_bits(rhs).is_none_or(|bits| bits == 0) {
                    rhs = self.guarded(ty, rhs, Cond::Ne, 0, 7);
                }
                if ty.is_signed() && self.function.constant_bits(rhs).is_none_or(|bits| bits == -1) {
                    lhs = self.guarded(ty, lhs, Cond::Ne, ty.bounds().0 as i64, 9);
                }
            }
            BinaryOp::MulHigh if ty.size() < 8 => {
                return Inst::Unary { op: self.pick(&[UnaryOp::Neg, UnaryOp::Not]), dst, src: lhs };
            }
            _ => {}
        }
        Inst::Binary { op, dst, lhs, rhs }
    }

    fn conversion(&mut self, dst: Var, to: Ty) -> Inst {
        let from = Self::random_type(self.rng);
        let mut src = self.operand(from);
        if from.is_float() && !to.is_float() {
            let (least, greatest) = to.bounds();
            src = self.guarded(from, src, Cond::Ge, float_bits(from, least as f64), 0);
            src = self.guarded(from, src, Cond::Lt, float_bits(from, greatest as f64), 0);
        }
        Inst::Convert { dst, from, src }
    }

    fn operation(&mut self, dst: Var, ty: Ty) -> Inst {
        match self.rng.u8(..14) {
            0 => Inst::Copy { dst, src: self.operand(ty) },
            1 | 2 => self.conversion(dst, ty),
            3 => Inst::Select { dst, test: self.any_test(), then: self.operand(ty), otherwise: self.operand(ty) },
            4 => {
                let test = self.test(ty);
                let (then, otherwise) = self.pick(&[(test.lhs, test.rhs), (test.rhs, test.lhs)]);
                Inst::Select { dst, test, then, otherwise }
            }
            5 | 6 if ty.is_float() => {
                Inst::Unary { op: self.pick(&[UnaryOp::Neg, UnaryOp::Abs, UnaryOp::Sqrt]), dst, src: self.operand(ty) }
            }
            _ if ty.is_float() => {
                Inst::Binary { op: self.pick(&BinaryOp::ALL[..4]), dst, lhs: self.operand(ty), rhs: self.operand(ty) }
            }
            5 | 6 if ty == Ty::U8 => Inst::Compare { dst, test: self.any_test() },
            5 if ty == Ty::U64 => Inst::Unary { op: self.pick(&UnaryOp::ALL[4..]), dst, src: self.operand(ty) },
            7..10 if self.rng.u32(..self.calm) == 0 => {
                Inst::Checked { op: self.pick(CheckedOp::ALL), dst, lhs: self.operand(ty), rhs: self.operand(ty) }
            }
            7 => Inst::Checked {
                op: self.pick(&[CheckedOp::Add, CheckedOp::Mul]),
                dst,
                lhs: self.small(ty, 7),
                rhs: self.small(ty, 7),
            },
            _ => self.integer_operation(dst, ty),
        }
    }

    /// Assigns a variable of a random type, which is new if `declares`, and may hash it.
    pub fn assignment(&mut self, declares: bool) {
        let ty = Self::random_type(self.rng);
        let old = self.variable(ty).filter(|_| !declares);
        let dst = old.unwrap_or_else(|| self.function.new_var(ty));
        self.assigned = old;
        let inst = self.operation(dst, ty);
        self.assigned = None;
        self.push(inst);
        if old.is_none() {
            self.vars.push(dst);
        } else if self.rng.bool() {
            self.observe(dst);
        }
    }

    /// All NaNs count as one, since their bits are not promised.
    fn observe(&mut self, var: Var) {
        let (mut from, mut src) = (self.function.vars[var].ty, var.into());
        if from.is_float() {
            let test = Test { cond: Cond::Eq, ty: from, lhs: src, rhs: src };
            let number = self.temporary(from, |dst| Inst::Select { dst, test, then: src, otherwise: Operand::ZERO });
            let bits = if from == Ty::F32 { Ty::U32 } else { Ty::U64 };
            (src, from) = (self.temporary(bits, |dst| Inst::Bitcast { dst, from, src: number }), bits);
        }
        let rhs = self.temporary(Ty::U64, |dst| Inst::Convert { dst, from, src });
        let lhs = self.binary(Ty::U64, BinaryOp::Mul, self.hash.into(), 0x0100_0000_01b3);
        self.push(Inst::Binary { op: BinaryOp::Add, dst: self.hash, lhs, rhs });
    }

    /// A body that uses every kind of statement, with about `live` values alive throughout.
    pub fn large_body(&mut self, live: usize, slow_side: FuncId) {
        self.calm = 300;
        let to = self.function.slots.push(Slot { size: MEMORY as u32, name: None }).into();
        let size = self.function.constant(MEMORY);
        self.push(Inst::FillBytes { to, byte: Operand::ZERO, size });
        self.memory = to;
        (0..live).for_each(|_| self.assignment(true));
        self.statements(0, slow_side, None);
        self.hash_memory(Ty::U64);
    }

    /// A loop of one block that works element by element, on runs that may overlap, and may fail a check on the way.
    fn elementwise(&mut self) {
        let (ty, region, memory) = (Self::random_type(self.rng), Region::Any, self.memory);
        let (start, bound, shift) = (self.small(Ty::I64, 3), self.small(Ty::I64, 127), self.small(Ty::I64, 15));
        let (mut value, length) = (self.operand(ty), self.rng.i64(120..400));
        let (dst, head, exit) = (self.function.new_var(Ty::I64), self.function.new_block(), self.function.new_block());
        [Inst::Copy { dst, src: start }, Inst::Jump(head), Inst::Label(head)]
            .into_iter()
            .for_each(|inst| self.push(inst));
        let (counter, length, fixed) = (dst.into(), self.function.constant(length), value);
        for _ in 0..self.rng.u8(1..3) {
            let index =
                self.temporary(Ty::I64, |dst| Inst::Checked { op: CheckedOp::Add, dst, lhs: counter, rhs: shift });
            let test = Test { cond: Cond::Below, ty: Ty::I64, lhs: index, rhs: length };
            self.push(Inst::Check { code: StopCode::ArrayIndexOutOfBounds, test });
            let [from, to] = [(); 2].map(|()| Address {
                base: memory,
                index: self.pick(&[index, counter]),
                scale: ty.size(),
                offset: self.pick(&[0, 8, 1024]),
                guard: Guard::Path,
            });
            let loaded = self.temporary(ty, |dst| Inst::Load { dst, region, address: from });
            let (lhs, rhs) = self.pick(&[(loaded, value), (value, loaded), (loaded, fixed)]);
            let (op, unary) = (
                self.pick(&BinaryOp::ALL[..if ty.is_float() { 4 } else { 3 }]),
                self.pick(&[UnaryOp::Neg, UnaryOp::Abs]),
            );
            value = match self.rng.u8(..4) {
                0 if ty.is_float() => self.temporary(ty, |dst| Inst::Unary { op: unary, dst, src: loaded }),
                0 => self.temporary(ty, |dst| Inst::Binary { op: BinaryOp::Xor, dst, lhs, rhs }),
                1 => fixed,
                _ => self.temporary(ty, |dst| Inst::Binary { op, dst, lhs, rhs }),
            };
            self.push(Inst::Store { ty, region, address: to, value });
        }
        let one = self.function.constant(1);
        self.push(Inst::Checked { op: CheckedOp::Add, dst, lhs: counter, rhs: one });
        let test = Test { cond: self.pick(&[Cond::Lt, Cond::Le]), ty: Ty::I64, lhs: counter, rhs: bound };
        [Inst::Branch { test, then: head, otherwise: exit }, Inst::Label(exit)]
            .into_iter()
            .for_each(|inst| self.push(inst));
        self.observe(dst);
        self.hash_memory(ty);
    }

    /// A body that fills its memory with numbers of no pattern, and then runs a loop over it.
    pub fn vector_body(&mut self) {
        self.memory = self.function.slots.push(Slot { size: MEMORY as u32, name: None }).into();
        self.counted_loop(MEMORY / 8, |generator, index, _| {
            let value = generator.binary(Ty::I64, BinaryOp::Mul, index, 0x2545_f491_4f6c_dd1d);
            let address = Address { base: generator.memory, index, scale: 8, offset: 0, guard: Guard::Path };
            generator.push(Inst::Store { ty: Ty::I64, region: Region::Any, address, value });
        });
        self.elementwise();
    }

    fn hash_memory(&mut self, ty: Ty) {
        self.counted_loop(MEMORY / i64::from(ty.size()), |generator, index, _| {
            let (dst, address) = (
                generator.function.new_var(ty),
                Address { base: generator.memory, index, scale: ty.size(), offset: 0, guard: Guard::Path },
            );
            generator.push(Inst::Load { dst, region: Region::Any, address });
            generator.observe(dst);
        });
    }

    fn counted_loop(&mut self, turns: i64, body: impl FnOnce(&mut Self, Operand, BlockId)) {
        let [head, inside, exit] = [(); 3].map(|()| self.function.new_block());
        let (counter, rhs) = (self.function.new_var(Ty::I64), self.function.constant(turns));
        let branch = |then| Inst::Branch {
            test: Test { cond: Cond::Lt, ty: Ty::I64, lhs: counter.into(), rhs },
            then,
            otherwise: exit,
        };
        let tests_first = self.rng.bool();
        self.push(Inst::Copy { dst: counter, src: Operand::ZERO });
        [Inst::Jump(head), Inst::Label(head)].into_iter().for_each(|inst| self.push(inst));
        if tests_first {
            [branch(inside), Inst::Label(inside)].into_iter().for_each(|inst| self.push(inst));
        }
        body(self, counter.into(), exit);
        let one = self.function.constant(1);
        self.push(Inst::Checked { op: CheckedOp::Add, dst: counter, lhs: counter.into(), rhs: one });
        self.push(if tests_first { Inst::Jump(head) } else { branch(head) });
        self.push(Inst::Label(exit));
    }

    fn statements(&mut self, depth: u32, slow_side: FuncId, exit: Option<BlockId>) {
        let outer = self.vars.len();
        for _ in 0..self.rng.u32(..24 >> depth) {
            match self.rng.u8(..20) {
                0 | 1 if depth < 3 => {
                    let turns = self.rng.i64(1..4);
                    self.counted_loop(turns, |generator, _, exit| {
                        generator.statements(depth + 1, slow_side, Some(exit))
                    });
                }
                2..5 if depth < 4 => self.choice(depth + 1, slow_side, exit),
                5 | 6 => self.call(),
                7..10 => self.store(),
                10 => self.bytes(),
                11 => self.counting(slow_side),
                12 if self.rng.u32(..self.calm) == 0 => self.check(),
                kind => self.assignment(kind == 12),
            }
        }
        self.vars.split_off(outer).into_iter().for_each(|var| self.observe(var));
    }

    pub fn check(&mut self) {
        let inst = Inst::Check { code: self.pick(StopCode::ALL), test: self.any_test() };
        self.push(inst);
    }

    fn choice(&mut self, depth: u32, slow_side: FuncId, exit: Option<BlockId>) {
        let (arm_count, join) = (self.rng.usize(1..4), self.function.new_block());
        let arms: Vec<_> = (0..arm_count).map(|_| self.function.new_block()).collect();
        let inst = if arm_count < 3 {
            Inst::Branch { test: self.any_test(), then: arms[0], otherwise: *arms.get(1).unwrap_or(&join) }
        } else {
            let targets = self.function.tables.push(&[arms[1], join, arms[0], arms[1], join]);
            Inst::Switch { ty: Ty::I32, value: self.small(Ty::I32, 7), targets, otherwise: arms[2] }
        };
        self.push(inst);
        for (arm, may_leave) in arms.into_iter().zip([true, false, false]) {
            self.push(Inst::Label(arm));
            self.statements(depth, slow_side, exit);
            let leaving = match self.rng.u8(..12) {
                0 if may_leave => Inst::Return(self.hash.into()),
                1..4 if may_leave => Inst::Jump(exit.unwrap_or(join)),
                _ => Inst::Jump(join),
            };
            self.push(leaving);
        }
        self.push(Inst::Label(join));
    }

    pub fn call(&mut self) {
        let Some(callee) = self.rng.choice(self.callees) else { return };
        let args: Vec<_> = callee.params.iter().map(|&ty| self.operand(ty)).collect();
        let (dst, args) = (self.function.new_var(Ty::U64), self.function.operands.push(&args));
        self.push(Inst::Call { dst, func: callee.func, args, blames: false });
        self.vars.push(dst);
    }

    /// Half of the time it updates what is there.
    fn store(&mut self) {
        let (ty, region, address) = (self.pick(&NUMBERS[..8]), Region::Any, self.address());
        let mut value = self.operand(ty);
        if self.rng.bool() {
            let lhs = self.temporary(ty, |dst| Inst::Load { dst, region, address });
            let op = self.pick(&[BinaryOp::Add, BinaryOp::Sub, BinaryOp::And, BinaryOp::Or, BinaryOp::Xor]);
            value = if self.rng.u32(..self.calm.div_ceil(20)) == 0 {
                let op = self.pick(&[CheckedOp::Add, CheckedOp::Sub]);
                self.temporary(ty, |dst| Inst::Checked { op, dst, lhs, rhs: value })
            } else {
                self.temporary(ty, |dst| Inst::Binary { op, dst, lhs, rhs: value })
            };
        }
        self.push(Inst::Store { ty, region, address, value });
    }

    fn pointer(&mut self, offset: i32) -> Operand {
        let address = Address::at(self.memory, offset);
        self.temporary(Ty::Ptr, |dst| Inst::AddressOf { dst, address })
    }

    fn bytes(&mut self) {
        let mask = self.pick(&[15, 63, 511, 0x5ff]);
        let size = self.small(Ty::I64, mask);
        let mut offsets = [self.rng.i32(0..40), self.rng.i32(0..1400)];
        let may_overlap = size.var().is_some() || self.rng.bool();
        if may_overlap && self.rng.bool() {
            offsets[1] = self.rng.i32(0..40);
        }
        if let Some(size) = self.function.constant_bits(size).filter(|_| !may_overlap) {
            offsets = [0, size.min(MEMORY - size) as i32 * i32::from(2 * size <= MEMORY)];
        }
        self.rng.shuffle(&mut offsets);
        let [to, from] = offsets.map(|offset| self.pointer(offset));
        let inst = if self.rng.u8(..4) == 0 {
            Inst::FillBytes { to, byte: self.operand(Ty::U8), size }
        } else {
            Inst::MoveBytes { to, from, size, may_overlap }
        };
        self.push(inst);
    }

    /// `slow_side` takes a pointer and returns it, having used every register that it may.
    fn counting(&mut self, slow_side: FuncId) {
        let (buffer, value) = (self.pointer(64), self.small(Ty::I64, 1));
        self.push(Inst::Store { ty: Ty::I64, region: Region::Any, address: Address::at(buffer, 0), value });
        let buffer = self.temporary(Ty::Ptr, |dst| Inst::Unshare { dst, buffer, duplicate: slow_side });
        self.push(Inst::Retain { buffer });
        self.push(Inst::Release { buffer, free: slow_side });
    }

    pub fn finish(mut self) -> Function {
        std::mem::take(&mut self.vars).into_iter().for_each(|var| self.observe(var));
        self.push(Inst::Return(self.hash.into()));
        self.function
    }
}
