//! Reads and writes the operands of MIR.

use cerune_hir::TypeId;
use cerune_mir::{self as mir, Local, OperandKind, PartId, Step};
use cerune_pir::{Inst, Operand, Ty, Var};
use cerune_stdlib::Runtime;

use super::Translator;
use super::frame::Home;
use crate::glue::Glue;
use crate::layout::scalar_ty;
use crate::value::{Memory, Value};

impl Translator<'_> {
    #[inline(always)]
    pub(super) fn type_of(&self, operand: mir::Operand) -> TypeId {
        self.mir.type_of(self.out.pool, operand)
    }

    #[inline]
    pub(super) fn scalar(&mut self, operand: mir::Operand) -> Operand {
        match operand.kind() {
            OperandKind::Local(local) if let Home::Variable(var) = self.tables.homes[local] => var.into(),
            OperandKind::Small(value) => self.out.int(value.into()),
            _ => self.word(scalar_ty(self.type_of(operand)), operand),
        }
    }

    pub(super) fn word(&mut self, ty: Ty, operand: mir::Operand) -> Operand {
        let value = self.value(operand);
        self.out.word(ty, value)
    }

    #[inline(always)]
    pub(super) fn memory(&mut self, place: mir::Place) -> Memory {
        match place.local().map(|local| self.tables.homes[local]) {
            Some(Home::Pointer(var)) => Memory::at(var),
            Some(Home::Slot(slot)) => Memory::at(slot),
            _ => {
                let value = self.other_value(place);
                self.out.memory(value)
            }
        }
    }

    #[inline]
    pub(super) fn argument(&mut self, operand: mir::Operand) -> Operand {
        match operand.local().map(|local| self.tables.homes[local]) {
            Some(Home::Variable(var)) => var.into(),
            // An `inout` parameter points to a word too.
            Some(Home::Pointer(var)) if self.out.layout(self.type_of(operand)).word.is_none() => var.into(),
            _ if let OperandKind::Small(value) = operand.kind() => self.out.int(value.into()),
            _ => self.other_argument(operand),
        }
    }

    fn other_argument(&mut self, operand: mir::Operand) -> Operand {
        let (ty, value) = self.typed(operand);
        self.out.argument(ty, value)
    }

    #[inline(always)]
    pub(super) fn typed(&mut self, operand: mir::Operand) -> (TypeId, Value) {
        (self.type_of(operand), self.value(operand))
    }

    /// Follows the path of a place, but does not load what lies at its end.
    #[inline(always)]
    pub(super) fn value(&mut self, operand: mir::Operand) -> Value {
        match operand.local().map(|local| self.tables.homes[local]) {
            Some(Home::Variable(var)) => Value::Word(var.into()),
            _ if let OperandKind::Part(part) = operand.kind() => Value::Memory(self.part(part)),
            _ => self.other_value(operand),
        }
    }

    fn other_value(&mut self, operand: mir::Operand) -> Value {
        match operand.kind() {
            OperandKind::Local(local) | OperandKind::Moved(local) => match self.tables.homes[local] {
                Home::Variable(var) => Value::Word(var.into()),
                Home::Pointer(var) => Value::Memory(Memory::at(var)),
                Home::Slot(slot) => Value::Memory(Memory::at(slot)),
                Home::Unplaced => Value::Memory(Memory::at(self.place_in_new_slot(local))),
            },
            OperandKind::Part(part) => Value::Memory(self.part(part)),
            OperandKind::Small(value) => Value::Word(self.out.int(value.into())),
            OperandKind::Scalar(id) => Value::Word(self.out.int(self.mir.scalars[id].1.get() as i64)),
            OperandKind::Const(id) => Value::Constant(id),
            OperandKind::None => unreachable!("no instruction reads an operand that it lacks"),
        }
    }

    #[inline(never)]
    fn part(&mut self, part: PartId) -> Memory {
        let mir::Part { base, step, ty } = self.mir.parts[part];
        let base_ty = self.type_of(base);
        let (variant, field) = match step {
            Step::Field(field) => (0, field),
            Step::Payload { variant, field } => (variant, field),
            Step::Index(index) => return self.element(base, ty, index),
        };
        let whole = self.memory(base);
        self.out.field(base_ty, whole, variant, field)
    }

    fn element(&mut self, array: mir::Place, ty: TypeId, index: mir::Operand) -> Memory {
        let Some(length) = self.out.fixed_length(self.type_of(array)) else {
            let (buffer, index) = (self.buffer(array), self.scalar(index));
            return self.out.element_in_bounds(ty, buffer, index);
        };
        let (first, index) = (self.memory(array), self.scalar(index));
        let is_in_bounds = self.out.bits(index).is_some_and(|index| (index as u64) < length);
        self.out.element(ty, if is_in_bounds { first } else { first.pinned() }, index)
    }

    pub(super) fn buffer(&mut self, array: mir::Place) -> Operand {
        if self.recent_buffer.0 != array {
            self.recent_buffer = (array, self.word(Ty::Ptr, array));
        }
        self.recent_buffer.1
    }

    pub(super) fn length(&mut self, array: mir::Place) -> Value {
        if let Some(length) = self.out.fixed_length(self.type_of(array)) {
            return Value::Word(self.out.int(length as i64));
        }
        let value = match array.kind() {
            OperandKind::Const(id) => Value::Constant(id),
            _ => Value::Word(self.buffer(array)),
        };
        self.out.buffer_length(value)
    }

    pub(super) fn unshare(&mut self, array: mir::Place) {
        let element = self.out.element_type(self.type_of(array));
        let duplicate = self.out.runtime_for(Runtime::Duplicate, element);
        let value = self.value(array);
        let buffer = if self.recent_buffer.0 == array { self.recent_buffer.1 } else { self.out.word(Ty::Ptr, value) };
        let dst = match value {
            Value::Word(word) => word.var().expect("a writable place is no constant"),
            _ => self.out.var(Ty::Ptr),
        };
        self.out.push(Inst::Unshare { dst, buffer, duplicate });
        if let Value::Memory(memory) = value {
            self.out.store_word(Ty::Ptr, memory, dst.into());
        }
        self.recent_buffer = (array, dst.into());
    }

    /// The variable in which the current instruction is to leave the word of `local`.
    #[inline]
    pub(super) fn target(&mut self, local: Local) -> Var {
        match self.tables.homes[local] {
            Home::Variable(var) => var,
            _ => self.stand_in(local),
        }
    }

    #[cold]
    fn stand_in(&mut self, local: Local) -> Var {
        let (Home::Slot(slot), Some(ty)) = (self.tables.homes[local], self.out.layout(self.mir.locals[local].ty).word)
        else {
            unreachable!("a word lives in a variable, or in a slot if its address is taken")
        };
        let var = self.out.var(ty);
        self.pending_store = Some((var, slot));
        var
    }

    /// Gives `local` the bytes of a value, and changes no count.
    pub(super) fn define(&mut self, local: Local, value: Value) {
        match self.tables.homes[local] {
            Home::Variable(var) => self.out.read(var, value),
            _ => {
                let to = self.memory(local.into());
                self.out.store(self.mir.locals[local].ty, to, value);
            }
        }
    }

    /// A `Copy` if `counts`, and otherwise a `Move`.
    #[inline]
    pub(super) fn assign(&mut self, dst: mir::Place, src: mir::Operand, counts: bool) {
        let value = self.value(src);
        self.assign_value(dst, value, counts);
    }

    #[inline]
    pub(super) fn assign_value(&mut self, dst: mir::Place, value: Value, counts: bool) {
        if let Some(Home::Variable(var)) = dst.local().map(|local| self.tables.homes[local]) {
            self.out.read(var, value);
            if counts && self.out.function.vars[var].ty == Ty::Ptr && !matches!(value, Value::Constant(_)) {
                self.out.count(Glue::Retain, self.type_of(dst), Value::Word(var.into()));
            }
            return;
        }
        let (ty, to) = (self.type_of(dst), self.memory(dst));
        if counts { self.out.store_copy(ty, to, value) } else { self.out.store(ty, to, value) }
    }

    pub(super) fn borrow(&mut self, view: Local, src: mir::Place) {
        let value = self.value(src);
        let Home::Pointer(dst) = self.tables.homes[view] else { return self.define(view, value) };
        let address = self.out.memory(value).address;
        self.out.push(Inst::AddressOf { dst, address });
    }
}
