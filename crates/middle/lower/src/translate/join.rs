//! Joins the parts of a string, by appending them in order.

use cerune_base::List;
use cerune_hir::TypeId;
use cerune_mir::{self as mir, Local, OperandKind};
use cerune_pir::{BinaryOp, Operand, SlotId, Ty};
use cerune_stdlib::Runtime;

use super::Translator;
use crate::value::{Memory, Value};

/// The room for a part that is no string.
const GUESSED_BYTES: i64 = 8;

impl Translator<'_> {
    pub(super) fn concat(&mut self, dst: Local, parts: List) {
        let parts = &self.mir.operands[parts];
        let (text, rest) = match parts {
            _ if self.is_worth_measuring(parts) => (self.start_with_room(parts), parts),
            [first, rest @ ..] if self.type_of(*first) == TypeId::STRING => (self.start_text(*first), rest),
            _ => (self.start_text(mir::Operand::NONE), parts),
        };
        for &part in rest {
            let (ty, value) = self.typed(part);
            if let Some([start, end]) = self.lent_range(part) {
                let whole = self.out.argument(ty, value);
                self.out.call_runtime(Runtime::AppendRange, &[text.into(), whole, start, end]);
            } else {
                self.out.append(text.into(), ty, value);
            }
            // The first call has left the site for the others, unless a pass may inline it.
            self.out.is_blamed = self.out.lowering.options.is_compact;
        }
        self.out.is_blamed = false;
        self.define(dst, Value::Memory(Memory::at(text)));
        self.tables.spare_slots.push((Ty::Ptr, text));
    }

    /// A slot that holds the string `start`, or `""` for `NONE`, to append to.
    pub(super) fn start_text(&mut self, start: mir::Operand) -> SlotId {
        let text = self.word_slot(Ty::Ptr);
        let value = if start == mir::Operand::NONE { self.out.empty_string() } else { self.value(start) };
        if start.is_moved() {
            self.out.store(TypeId::STRING, Memory::at(text), value);
        } else {
            self.out.store_copy(TypeId::STRING, Memory::at(text), value);
        }
        text
    }

    /// Whether the join makes a new string that would otherwise grow part by part.
    fn is_worth_measuring(&self, parts: &[mir::Operand]) -> bool {
        let is_string = |part| self.type_of(part) == TypeId::STRING;
        let adds_text = |&part: &mir::Operand| match part.kind() {
            OperandKind::Const(id) if is_string(part) => self.out.pool.value(id).parts().len() > 0,
            _ => !is_string(part),
        };
        let continues = parts.first().is_some_and(|&first| is_string(first) && first.is_moved());
        !self.out.lowering.options.is_compact && !continues && parts.iter().any(adds_text)
    }

    fn start_with_room(&mut self, parts: &[mir::Operand]) -> SlotId {
        let mut room = Operand::ZERO;
        for &part in parts {
            let length = if let Some([start, end]) = self.lent_range(part) {
                self.out.binary(BinaryOp::Sub, Ty::I64, end, start)
            } else if self.type_of(part) == TypeId::STRING {
                let value = self.value(part);
                let length = self.out.buffer_length(value);
                self.out.word(Ty::I64, length)
            } else {
                self.out.int(GUESSED_BYTES)
            };
            room = self.out.binary(BinaryOp::Add, Ty::I64, room, length);
        }
        let (text, func) = (self.word_slot(Ty::Ptr), self.out.runtime(Runtime::StringWithRoom));
        let empty = self.out.call_for(Ty::Ptr, func, &[room]);
        self.out.store(TypeId::STRING, Memory::at(text), Value::Word(empty));
        text
    }
}
