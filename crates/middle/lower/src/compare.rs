//! Equality, order and hashing of values of any type.

use cerune_hir::{CompareOp, TypeId};
use cerune_pir::{BinaryOp, Cond, Operand, Ty, Var};
use cerune_stdlib::{Runtime, hash};

use crate::arithmetic::condition;
use crate::builder::{Builder, Comparison};
use crate::glue::Glue;
use crate::value::Value;

impl Builder<'_> {
    /// Brings a comparison of any two values down to one of two words.
    pub fn comparison(&mut self, op: CompareOp, ty: TypeId, lhs: Value, rhs: Value) -> Comparison {
        let cond = condition(op);
        if self.is_bare_variant(ty, lhs) || self.is_bare_variant(ty, rhs) {
            let ((tag, lhs), (_, rhs)) = (self.tag(ty, lhs), self.tag(ty, rhs));
            return (cond, tag, lhs, rhs);
        }
        if ty == TypeId::STRING
            && matches!(cond, Cond::Eq | Cond::Ne)
            && [lhs, rhs].into_iter().any(|side| self.is_empty_text(side))
        {
            let lengths = [lhs, rhs].map(|side| self.buffer_length(side));
            let [lhs, rhs] = lengths.map(|length| self.word(Ty::I64, length));
            return (cond, Ty::I64, lhs, rhs);
        }
        let word = self.layout(ty).word;
        let args = [self.argument(ty, lhs), self.argument(ty, rhs)];
        let is_order = !matches!(cond, Cond::Eq | Cond::Ne);
        if is_order && ty != TypeId::STRING && word.is_none_or(|word| word == Ty::Ptr) {
            return self.order_by_parts(cond, ty, args);
        }
        let (result, func) = match word {
            Some(Ty::Ptr) if is_order => (Ty::I64, self.runtime(Runtime::StringCompare)),
            Some(Ty::Ptr) if ty == TypeId::STRING => (Ty::U8, self.runtime(Runtime::StringEqual)),
            Some(Ty::Ptr) => (Ty::U8, self.runtime_for(Runtime::ArrayEqual, self.element_type(ty))),
            Some(word) => return (cond, word, args[0], args[1]),
            None => (Ty::U8, self.glue(Glue::Equal, ty)),
        };
        let answer = self.var(result);
        self.call_reader(ty, answer, func, &args);
        let cond = match cond {
            Cond::Eq => Cond::Ne,
            Cond::Ne => Cond::Eq,
            order => order,
        };
        (cond, result, answer.into(), Operand::ZERO)
    }

    fn is_empty_text(&self, text: Value) -> bool {
        matches!(text, Value::Constant(id) if self.pool.value(id).parts().len() == 0)
    }

    pub fn equal_boxes(&mut self, ty: TypeId, sides: [Value; 2]) -> Comparison {
        let args = sides.map(|side| self.argument(ty, side));
        let (answer, func) = (self.var(Ty::U8), self.runtime_for(Runtime::BoxEqual, self.element_type(ty)));
        self.call(answer, func, &args);
        (Cond::Ne, Ty::U8, answer.into(), Operand::ZERO)
    }

    pub fn hash(&mut self, ty: TypeId, value: Value, state: Operand) -> Operand {
        let argument = self.argument(ty, value);
        let func = match self.layout(ty).word {
            Some(Ty::Ptr) if ty == TypeId::STRING => self.runtime(Runtime::StringHash),
            Some(Ty::Ptr) => self.runtime_for(Runtime::ArrayHash, self.element_type(ty)),
            Some(word) => {
                let bits = self.convert(Ty::U64, word, argument);
                return self.mix(state, bits);
            }
            None => self.glue(Glue::Hash, ty),
        };
        let hash = self.var(Ty::U64);
        self.call_reader(ty, hash, func, &[argument, state]);
        hash.into()
    }

    pub fn mix(&mut self, so_far: Operand, part: Operand) -> Operand {
        let joined = self.binary(BinaryOp::Xor, Ty::U64, so_far, part);
        let (seed, factor) = (self.int(hash::SEED as i64), self.int(hash::FACTOR as i64));
        let seeded = self.binary(BinaryOp::Xor, Ty::U64, joined, seed);
        let [high, low] = [BinaryOp::MulHigh, BinaryOp::Mul].map(|op| self.binary(op, Ty::U64, seeded, factor));
        self.binary(BinaryOp::Xor, Ty::U64, high, low)
    }

    /// Calls a function that only reads values of `ty`. It can stop only by running out of stack.
    pub fn call_reader(&mut self, ty: TypeId, dst: Var, func: cerune_base::FuncId, args: &[Operand]) {
        if self.may_nest(ty) { self.call(dst, func, args) } else { self.call_without_blame(dst, func, args) }
    }

    /// Whether a value of this type might be nested to any depth.
    pub fn may_nest(&mut self, ty: TypeId) -> bool {
        ty != TypeId::STRING && self.layout(ty).buffers != 0
    }
}
