//! The language's array built-ins, and the `raw::` primitives of bundled code.

use cerune_hir::{Builtin, Raw};
use cerune_mir::{self as mir, Local};
use cerune_pir::{BinaryOp, DataId, Inst, Operand, Ty, UnaryOp, Var};
use cerune_stdlib::Runtime;

use super::Translator;
use crate::layout::scalar_ty;
use crate::value::{Memory, Value};

impl Translator<'_> {
    pub(super) fn builtin(&mut self, op: Builtin, dst: Local, args: &[mir::Operand]) {
        let element = self.out.element_type(self.mir.locals[dst].ty);
        if op == Builtin::ArrayRepeat {
            let repeat = self.out.runtime_for(Runtime::Repeat, element);
            let value = self.value(args[0]);
            let args = [self.out.lent_argument((repeat, 0), element, value), self.scalar(args[1])];
            let dst = self.target(dst);
            return self.out.call(dst, repeat, &args);
        }
        let range = if let [_, from, to] = *args { Some((self.scalar(from), self.scalar(to))) } else { None };
        match (self.out.fixed_length(self.type_of(args[0])), range) {
            (None, None) => self.assign(dst.into(), args[0], true),
            (None, Some((from, to))) => {
                let (copy, array) = (self.out.runtime_for(Runtime::CopyRange, element), self.buffer(args[0]));
                let dst = self.target(dst);
                self.out.call(dst, copy, &[array, from, to]);
            }
            (Some(length), _) => {
                let (copy, length) =
                    (self.out.runtime_for(Runtime::CopyElements, element), self.out.int(length as i64));
                let (from, to) = range.unwrap_or((Operand::ZERO, length));
                let first = self.argument(args[0]);
                let (first, dst) = (self.out.convert(Ty::U64, Ty::Ptr, first), self.target(dst));
                self.out.call(dst, copy, &[first, length, from, to]);
            }
        }
    }

    pub(super) fn raw(&mut self, op: Raw, dst: Local, args: &[mir::Operand]) {
        match op {
            Raw::Store => {
                let (to, (ty, value)) = (self.raw_memory(args[0]), self.typed(args[1]));
                self.out.store(ty, to, value);
            }
            Raw::PutElement => {
                let (to, (ty, value)) = (self.unchecked_element(args[0], args[1]), self.typed(args[2]));
                self.out.store(ty, to, value);
            }
            Raw::SetLength => {
                let (length, value) = (self.length(args[0]), self.scalar(args[1]));
                let length = self.out.memory(length);
                self.out.store_word(Ty::I64, length, value);
            }
            Raw::Close => {
                let environment = self.word(Ty::Ptr, args[0]);
                self.out.close(self.type_of(args[0]), environment);
                self.define(dst, Value::Word(environment));
            }
            Raw::Trace => {
                let texts = [args[0], args[1]].map(|text| self.word(Ty::Ptr, text));
                let probe = self.out.runtime(Runtime::Probe);
                // The VM may run out of stack within a probe, which is then blamed on the latest call.
                if matches!(self.mir.insts[self.next], mir::Inst::Call { .. }) {
                    self.out.call(Var::NONE, probe, &texts);
                } else {
                    self.out.call_without_blame(Var::NONE, probe, &texts);
                }
            }
            Raw::Unshare => self.unshare(args[0]),
            Raw::MoveBytes => {
                let [to, from] = [args[0], args[1]].map(|address| self.raw_pointer(address));
                let size = self.scalar(args[2]);
                self.out.push(Inst::MoveBytes { to, from, size, may_overlap: true });
            }
            Raw::FillBytes => {
                let (to, byte, size) = (self.raw_pointer(args[0]), self.scalar(args[1]), self.scalar(args[2]));
                self.out.push(Inst::FillBytes { to, byte, size });
            }
            Raw::Load | Raw::Copy => {
                let from = self.raw_memory(args[0]);
                self.assign_value(dst.into(), Value::Memory(from), op == Raw::Copy);
            }
            Raw::TakeElement => {
                let from = self.unchecked_element(args[0], args[1]);
                self.define(dst, Value::Memory(from));
            }
            Raw::SortOrder => {
                let sides = [self.argument(args[0]), self.argument(args[1])];
                let order = self.out.order(crate::glue::Glue::SortOrder, self.type_of(args[0]), sides);
                self.define(dst, Value::Word(order.into()));
            }
            Raw::Hash => {
                let (ty, value) = self.typed(args[0]);
                let state = self.argument(args[1]);
                let hash = self.out.hash(ty, value, state);
                self.define(dst, Value::Word(hash));
            }
            _ => {
                let inst = self.raw_computation(op, dst, args);
                self.out.push(inst);
            }
        }
    }

    /// The one instruction that a primitive comes down to.
    fn raw_computation(&mut self, op: Raw, dst: Local, args: &[mir::Operand]) -> Inst {
        let dst = self.target(dst);
        let mut unary = |op| Inst::Unary { op, dst, src: self.scalar(args[0]) };
        let address = |src| Inst::Convert { dst, from: Ty::Ptr, src };
        match op {
            Raw::Sqrt => unary(UnaryOp::Sqrt),
            Raw::CountOnes => unary(UnaryOp::CountOnes),
            Raw::LeadingZeros => unary(UnaryOp::LeadingZeros),
            Raw::TrailingZeros => unary(UnaryOp::TrailingZeros),
            Raw::Bitcast => Inst::Bitcast { dst, from: scalar_ty(self.type_of(args[0])), src: self.scalar(args[0]) },
            Raw::MulHigh => {
                Inst::Binary { op: BinaryOp::MulHigh, dst, lhs: self.scalar(args[0]), rhs: self.scalar(args[1]) }
            }
            Raw::Adopt => Inst::Convert { dst, from: Ty::U64, src: self.scalar(args[0]) },
            Raw::Buffer => address(self.buffer(args[0])),
            Raw::AddressOf => {
                let place = self.memory(args[0]);
                address(self.out.pointer(place))
            }
            Raw::State => address(self.out.data(DataId::STATE)),
            Raw::SiteTable => address(self.out.data(DataId::SITE_TABLE)),
            _ => unreachable!("`raw` takes the other primitives, and a stop is a terminator in MIR"),
        }
    }

    fn raw_pointer(&mut self, address: mir::Operand) -> Operand {
        let address = self.scalar(address);
        self.out.convert(Ty::Ptr, Ty::U64, address)
    }

    fn raw_memory(&mut self, address: mir::Operand) -> Memory {
        Memory::at(self.raw_pointer(address)).loose().pinned()
    }

    fn unchecked_element(&mut self, array: mir::Place, index: mir::Operand) -> Memory {
        let (buffer, index) = (self.buffer(array), self.scalar(index));
        let element = self.out.element_type(self.type_of(array));
        self.out.element(element, self.out.elements_of_buffer(buffer), index)
    }
}
