//! A vector kernel as a function of the module.
//!
//! Its locals are its parameters, the count of iterations that are done, its cursors, and then one for each register
//! and slot of its [`Program`].

use cerune_codegen::vector::{self, Action, BLOCK, Cursor, Op, Program, Unit};
use cerune_pir::vector::{LaneBinary, LaneUnary};
use cerune_pir::{Extern, Ty};

use super::ValueType::{F32, F64, I32, I64, V128};
use super::scopes::Label;
use super::{Local, LocalAccess, Plain, Sink, simd};

const SIMD128: Unit = Unit { bytes: BLOCK, registers: 32, has };
const COUNT: u32 = 0;
const TOTALS: u32 = 1;
const AFTER: Label = Label { target: 0, is_loop: false };
const HEAD: Label = Label { target: 0, is_loop: true };

fn has(op: Op<()>) -> bool {
    match op {
        Op::Binary(op, width, ..) => simd::binary(op, width).is_some(),
        Op::LoadExtended { .. } | Op::SumBytes(_) => false,
        _ => true,
    }
}

pub(super) fn encode(callee: &Extern, sink: &mut impl Sink) {
    let program = vector::compile(callee.kernel.as_deref().expect("it is a kernel"), &SIMD128);
    let parameters = Vec::from_iter(callee.params.iter().map(|&ty| Local { ty: ty.into(), name: "argument" }));
    let mut others = vec![Local { ty: I64, name: "done" }];
    others.extend(program.cursors.iter().map(|_| Local { ty: I32, name: "cursor" }));
    others.extend((0..u32::from(SIMD128.registers) + program.slots).map(|_| Local { ty: V128, name: "v" }));
    sink.begin(callee.name.as_str(), callee.result, &parameters, &others);
    Encoder { params: &callee.params, program: &program, sink }.body();
}

struct Encoder<'a, S> {
    params: &'a [Ty],
    program: &'a Program,
    sink: &'a mut S,
}

impl<S: Sink> Encoder<'_, S> {
    fn done(&self) -> u32 {
        self.params.len() as u32
    }

    fn cursor(&self, cursor: Cursor) -> u32 {
        let position = self.program.cursors.iter().position(|&known| known == cursor);
        self.done() + 1 + position.expect("the program lists its cursors") as u32
    }

    fn vector(&self, register: impl Into<u32>) -> u32 {
        self.done() + 1 + self.program.cursors.len() as u32 + register.into()
    }

    fn copy(&mut self, to: u32, from: u32) {
        self.sink.local(LocalAccess::Get, from);
        self.sink.local(LocalAccess::Set, to);
    }

    fn body(&mut self) {
        for &cursor in &self.program.cursors {
            self.copy(self.cursor(cursor), cursor.argument.into());
        }
        let slot = |encoder: &Self, slot: u32| encoder.vector(u32::from(SIMD128.registers) + slot);
        for &action in &self.program.actions {
            match action {
                Action::Size(_) => {}
                Action::Unless { lanes } => {
                    self.sink.open(AFTER);
                    self.compare_what_is_left("lt_s", lanes);
                    self.sink.branch(true, AFTER, 0);
                }
                Action::Head => self.sink.open(HEAD),
                Action::Next { lanes, .. } => self.next(lanes),
                Action::Do(op, register) => self.operation(op, register),
                Action::Spill { register, slot: number } => self.copy(slot(self, number), self.vector(register)),
                Action::Reload { register, slot: number } => self.copy(self.vector(register), slot(self, number)),
            }
        }
        self.sink.local(LocalAccess::Get, self.done());
    }

    fn compare_what_is_left(&mut self, test: &str, lanes: u8) {
        self.sink.local(LocalAccess::Get, COUNT);
        self.sink.local(LocalAccess::Get, self.done());
        self.sink.numeric(I64, "sub");
        self.sink.constant(I64, lanes.into());
        self.sink.numeric(I64, test);
    }

    fn next(&mut self, lanes: u8) {
        let cursors = self.program.cursors.iter().map(|&cursor| (self.cursor(cursor), I32, cursor.stride));
        for (local, ty, step) in Vec::from_iter(cursors.chain([(self.done(), I64, 1)])) {
            self.sink.local(LocalAccess::Get, local);
            self.sink.constant(ty, i64::from(step) * i64::from(lanes));
            self.sink.numeric(ty, "add");
            self.sink.local(LocalAccess::Set, local);
        }
        self.compare_what_is_left("ge_s", lanes);
        self.sink.branch(true, HEAD, 0);
        self.sink.plain(Plain::END);
        self.sink.plain(Plain::END);
    }

    fn push(&mut self, registers: &[u8]) {
        registers.iter().for_each(|&register| self.sink.local(LocalAccess::Get, self.vector(register)));
    }

    /// Pushes an address, and gives what is left for the access to add, which cannot be negative.
    fn push_address(&mut self, cursor: Cursor, offset: i32) -> u32 {
        self.sink.local(LocalAccess::Get, self.cursor(cursor));
        u32::try_from(offset).unwrap_or_else(|_| {
            self.sink.constant(I32, offset.into());
            self.sink.numeric(I32, "add");
            0
        })
    }

    fn push_argument(&mut self, argument: u8, width: u8) {
        let ty = self.params[usize::from(argument)];
        self.sink.local(LocalAccess::Get, argument.into());
        match ty.into() {
            F32 => self.sink.numeric(I32, "reinterpret_f32"),
            F64 => self.sink.numeric(I64, "reinterpret_f64"),
            _ => {}
        }
        match (ty.size() == 8 && ty != Ty::Ptr, width == 8) {
            (true, false) => self.sink.numeric(I32, "wrap_i64"),
            (false, true) => self.sink.numeric(I64, if ty.is_signed() { "extend_i32_s" } else { "extend_i32_u" }),
            _ => {}
        }
        self.sink.simd(simd::splat(width));
    }

    /// Pushes the low halves of the lanes, in the low half of a vector.
    fn push_narrowed(&mut self, register: u8, width: u8) {
        self.push(&[register, register]);
        self.sink.simd(simd::shuffle(width / 2, |lane| 2 * lane));
    }

    fn binary(&mut self, op: LaneBinary, width: u8, lhs: u8, rhs: u8) {
        match op {
            LaneBinary::AndNot | LaneBinary::FloatMin | LaneBinary::FloatMax => self.push(&[rhs, lhs]),
            LaneBinary::MulHalves | LaneBinary::MulHalvesUnsigned => {
                [lhs, rhs].into_iter().for_each(|side| self.push_narrowed(side, width));
            }
            _ => self.push(&[lhs, rhs]),
        }
        self.sink.simd(simd::binary(op, width).expect("the unit has it"));
    }

    fn unary(&mut self, only: u8, steps: &[simd::Simd]) {
        self.push(&[only]);
        steps.iter().for_each(|&step| self.sink.simd(step));
    }

    fn store(&mut self, cursor: Cursor, offset: i32, bytes: u8, value: u8) {
        let offset = self.push_address(cursor, offset);
        self.unary(value, &[simd::store(bytes, offset)]);
    }

    fn load(&mut self, cursor: Cursor, offset: i32, bytes: u8) {
        let offset = self.push_address(cursor, offset);
        self.sink.simd(simd::load(bytes, offset));
    }

    fn operation(&mut self, op: Op<u8>, register: u8) {
        match op {
            Op::Argument(argument, width) => self.push_argument(argument, width),
            Op::Constant(bits) => self.sink.simd(simd::constant([bits; 2])),
            Op::Numbers(width) => self.sink.simd(simd::constant(vector::numbers(width, BLOCK))),
            Op::Copy(only) => self.push(&[only]),
            Op::Load { cursor, offset, bytes } => self.load(cursor, offset, bytes),
            Op::LoadBlocks { cursor, offset, .. } => self.load(cursor, offset, BLOCK),
            Op::Unary(LaneUnary::Sqrt, width, only) => self.unary(only, &[simd::sqrt(width)]),
            Op::Unary(LaneUnary::ToFloat, _, only) => self.unary(only, &[simd::TO_SINGLES]),
            Op::Unary(LaneUnary::ToInteger, 4, only) => self.unary(only, &[simd::TRUNCATE_SINGLES]),
            Op::Unary(LaneUnary::ToInteger, _, only) => self.unary(only, &[simd::TRUNCATE_DOUBLES, simd::EXTEND_LOW]),
            Op::Promote(only) => self.unary(only, &[simd::PROMOTE]),
            Op::Demote(only) => self.unary(only, &[simd::DEMOTE]),
            Op::Binary(op, width, lhs, rhs) => self.binary(op, width, lhs, rhs),
            Op::Shift(op, width, only, count) => {
                self.push(&[only]);
                self.sink.constant(I32, count.into());
                self.sink.simd(simd::shift(op, width));
            }
            Op::Select(mask, then, otherwise) => {
                self.push(&[then, otherwise, mask]);
                self.sink.simd(simd::SELECT);
            }
            Op::Zip { is_high, width, first, second } => {
                let lanes = BLOCK / width;
                let start = if is_high { lanes / 2 } else { 0 };
                self.push(&[first, second]);
                self.sink.simd(simd::shuffle(width, |lane| start + lane / 2 + lane % 2 * lanes));
            }
            Op::Narrow(width, only) => self.push_narrowed(only, width),
            Op::Lower(only, bytes) => {
                self.push(&[only, only]);
                self.sink.simd(simd::shuffle(1, |byte| byte + bytes));
            }
            Op::Refuse(width, only) => {
                self.unary(only, &[simd::top_bits(width)]);
                return self.sink.branch(true, AFTER, 1);
            }
            Op::Store { cursor, offset, bytes, value } => return self.store(cursor, offset, bytes, value),
            Op::StoreBlock { cursor, offset, value, .. } => return self.store(cursor, offset, BLOCK, value),
            Op::Result(total, only) => {
                self.sink.local(LocalAccess::Get, TOTALS);
                return self.unary(only, &[simd::store(8, 8 * u32::from(total))]);
            }
            Op::LoadExtended { .. } | Op::SumBytes(_) | Op::Unary(LaneUnary::ToSingle, ..) => {
                unreachable!("the unit lacks it")
            }
        }
        self.sink.local(LocalAccess::Set, self.vector(register));
    }
}
