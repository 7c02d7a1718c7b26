//! The order of tuples and arrays.
//!
//! [`Glue::Order`] gives a negative number if its first value is the lesser, zero if the two are equal, and a positive
//! one otherwise, as where a NaN decides. So it answers `<` and `<=`, and the sides of `>` and `>=` are exchanged.
//! [`Glue::SortOrder`] differs only in that a NaN equals another, and is greater than any number.

use cerune_hir::{CompareOp, TypeId};
use cerune_pir::{BinaryOp, Cond, Inst, Operand, Ty, Var};
use cerune_stdlib::Runtime;

use crate::builder::{Builder, Comparison};
use crate::glue::Glue;
use crate::value::Value;

impl Builder<'_> {
    pub fn order_by_parts(&mut self, cond: Cond, ty: TypeId, [lhs, rhs]: [Operand; 2]) -> Comparison {
        let (cond, args) = match cond {
            Cond::Gt => (Cond::Lt, [rhs, lhs]),
            Cond::Ge => (Cond::Le, [rhs, lhs]),
            _ => (cond, [lhs, rhs]),
        };
        (cond, Ty::I64, self.order(Glue::Order, ty, args).into(), Operand::ZERO)
    }

    /// Of two strings, tuples or arrays.
    pub fn order(&mut self, kind: Glue, ty: TypeId, args: [Operand; 2]) -> Var {
        let func = if ty == TypeId::STRING { self.runtime(Runtime::StringCompare) } else { self.glue(kind, ty) };
        let answer = self.var(Ty::I64);
        self.call_reader(ty, answer, func, &args);
        answer
    }

    /// The body of [`Glue::Order`] or [`Glue::SortOrder`].
    pub fn order_parts(&mut self, kind: Glue, ty: TypeId) {
        self.function.result = Some(Ty::I64);
        let sides = [(); 2].map(|()| self.borrowed_parameter(ty));
        if self.layout(ty).word.is_some() {
            return self.order_elements(kind, self.element_type(ty), sides);
        }
        let wholes = sides.map(|side| self.memory(side));
        self.each_part(ty, 0, wholes, |builder, ty, parts| {
            builder.return_unless_equal(kind, ty, parts.map(Value::Memory))
        });
        self.push(Inst::Return(Operand::ZERO));
    }

    /// Of two dynamic arrays.
    fn order_elements(&mut self, kind: Glue, element: TypeId, sides: [Value; 2]) {
        let [(left, left_length), (right, right_length)] = sides.map(|side| {
            let (buffer, length) = (self.word(Ty::Ptr, side), self.buffer_length(side));
            (self.elements_of_buffer(buffer), self.word(Ty::I64, length))
        });
        let (index, one) = (self.var(Ty::I64), self.int(1));
        let [head, done] = [(); 2].map(|()| self.block());
        self.push(Inst::Copy { dst: index, src: Operand::ZERO });
        self.push(Inst::Jump(head));
        self.push(Inst::Label(head));
        self.require((Cond::Lt, Ty::I64, index.into(), left_length), done);
        self.require((Cond::Lt, Ty::I64, index.into(), right_length), done);
        let parts = [left, right].map(|first| Value::Memory(self.element(element, first, index.into())));
        self.return_unless_equal(kind, element, parts);
        self.push(Inst::Binary { op: BinaryOp::Add, dst: index, lhs: index.into(), rhs: one });
        self.push(Inst::Jump(head));
        self.push(Inst::Label(done));
        let difference = self.binary(BinaryOp::Sub, Ty::I64, left_length, right_length);
        self.push(Inst::Return(difference));
    }

    fn return_unless_equal(&mut self, kind: Glue, ty: TypeId, [lhs, rhs]: [Value; 2]) {
        let equal = self.block();
        if self.layout(ty).word.is_some_and(|word| word != Ty::Ptr) {
            let differ = self.comparison(CompareOp::Ne, ty, lhs, rhs);
            self.require(differ, equal);
            let (is_less, otherwise) = (self.comparison(CompareOp::Lt, ty, lhs, rhs), self.block());
            let [less, more] = [-1, 1].map(|answer| self.int(answer));
            self.require(is_less, otherwise);
            self.push(Inst::Return(less));
            self.push(Inst::Label(otherwise));
            if kind == Glue::SortOrder && ty.is_float() {
                self.order_nans(ty, [lhs, rhs], equal);
            }
            self.push(Inst::Return(more));
        } else {
            let args = [lhs, rhs].map(|side| self.argument(ty, side));
            let answer = self.order(kind, ty, args).into();
            self.require((Cond::Ne, Ty::I64, answer, Operand::ZERO), equal);
            self.push(Inst::Return(answer));
        }
        self.push(Inst::Label(equal));
    }

    /// Goes on only if `rhs` is no NaN. Otherwise it goes to `equal` if `lhs` is one too, or returns that `lhs` is less.
    fn order_nans(&mut self, ty: TypeId, [lhs, rhs]: [Value; 2], equal: cerune_pir::BlockId) {
        let (is_nan, number) = (self.comparison(CompareOp::Ne, ty, rhs, rhs), self.block());
        self.require(is_nan, number);
        let (is_number, less) = (self.comparison(CompareOp::Eq, ty, lhs, lhs), self.int(-1));
        self.require(is_number, equal);
        self.push(Inst::Return(less));
        self.push(Inst::Label(number));
    }
}
