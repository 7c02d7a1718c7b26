//! What `print` writes for a value, appended to a string.
//!
//! `text` is always the address of the string that grows. Standard output is such a string too.

use cerune_base::StopCode;
use cerune_hir::{self as hir, TypeId};
use cerune_pir::{BinaryOp, Cond, Inst, Operand, Ty, Var};
use cerune_stdlib::Runtime;

use crate::builder::Builder;
use crate::glue::Glue;
use crate::layout::scalar_ty;
use crate::value::{Memory, Value};

/// The names of more variants without fields than this come from a table, which is smaller than the code for them.
const MOST_SPELLED_IN_CODE: usize = 4;

impl Builder<'_> {
    pub fn literal(&self, text: &str) -> Value {
        Value::Constant(self.pool.intern_value(hir::Value::String(text.into())))
    }

    pub fn empty_string(&mut self) -> Value {
        let pool = self.pool;
        Value::Constant(*self.memo.empty_string.get_or_insert_with(|| pool.intern_value(hir::Value::String("".into()))))
    }

    pub fn append_literal(&mut self, text: Operand, literal: &str) {
        self.append(text, TypeId::STRING, self.literal(literal));
    }

    /// Appends a value that stands alone.
    pub fn append(&mut self, text: Operand, ty: TypeId, value: Value) {
        let argument = self.argument(ty, value);
        let (which, argument) = match ty {
            TypeId::STRING => (Runtime::Append, argument),
            TypeId::BOOL => (Runtime::AppendBool, argument),
            TypeId::F32 => (Runtime::AppendF32, argument),
            TypeId::F64 => (Runtime::AppendF64, argument),
            TypeId::U64 => (Runtime::AppendUnsigned, argument),
            _ if ty.is_integer() => (Runtime::AppendSigned, self.convert(Ty::I64, scalar_ty(ty), argument)),
            _ => {
                let glue = self.glue(Glue::Format, ty);
                return self.call(Var::NONE, glue, &[text, argument]);
            }
        };
        self.call_runtime(which, &[text, argument]);
    }

    /// Appends a value as it is shown inside another.
    pub fn append_nested(&mut self, text: Operand, ty: TypeId, value: Value) {
        if ty != TypeId::STRING {
            return self.append(text, ty, value);
        }
        let string = self.word(Ty::Ptr, value);
        self.call_runtime(Runtime::AppendQuoted, &[text, string]);
    }

    /// The body of [`Glue::Format`].
    pub fn append_parts(&mut self, text: Operand, ty: TypeId, value: Value) {
        let Some(definition) = self.pool.definition(ty) else { return self.append_elements(text, ty, value) };
        if let Some(collection) = definition.collection {
            // A set's one field lies where the set does.
            let format = match collection {
                hir::Collection::Map => self.map_function("builtin_format", ty),
                hir::Collection::Set => self.map_function("builtin_format_keys", definition.variants[0].fields[0].ty),
            };
            let map = self.lent_argument((format, 1), ty, value);
            return self.call(Var::NONE, format, &[text, map]);
        }
        if let [only] = &*definition.variants
            && only.is_tuple()
        {
            return self.append_tuple(text, ty, value, &only.fields);
        }
        let bare_count = definition.variants.iter().filter(|variant| variant.fields.is_empty()).count();
        let has_table = bare_count > MOST_SPELLED_IN_CODE;
        if has_table {
            self.append_bare_name(text, ty, value, definition);
        }
        self.each_variant(
            ty,
            value,
            |variant| !(has_table && variant.fields.is_empty()),
            |builder, number| {
                let variant = &definition.variants[number as usize];
                let mut before = format!("{}{{", if definition.is_enum { variant.name.as_str() } else { "" });
                for (field, index) in variant.fields.iter().zip(0..) {
                    builder.append_literal(text, &format!("{before}{}: ", field.name));
                    let whole = builder.memory(value);
                    let part = builder.field(ty, whole, number, index);
                    if field.is_boxed {
                        let append = builder.runtime_for(Runtime::AppendBox, builder.element_type(field.ty));
                        let boxed = builder.word(Ty::Ptr, Value::Memory(part));
                        builder.call(Var::NONE, append, &[text, boxed]);
                    } else {
                        builder.append_nested(text, field.ty, Value::Memory(part));
                    }
                    before = ", ".into();
                }
                builder.append_literal(text, &if variant.fields.is_empty() { before + "}" } else { "}".into() });
            },
        );
    }

    fn append_tuple(&mut self, text: Operand, ty: TypeId, value: Value, parts: &[hir::Field]) {
        self.append_literal(text, "(");
        for (part, number) in parts.iter().zip(0..) {
            if number > 0 {
                self.append_literal(text, ", ");
            }
            let whole = self.memory(value);
            let memory = self.field(ty, whole, 0, number);
            self.append_nested(text, part.ty, Value::Memory(memory));
        }
        self.append_literal(text, ")");
    }

    /// Appends the whole text of a variant without fields, and nothing for any other.
    fn append_bare_name(&mut self, text: Operand, ty: TypeId, value: Value, definition: &hir::Definition) {
        let pool = self.pool;
        let name = |variant: &hir::Variant| {
            let shown = if variant.fields.is_empty() { format!("{}{{}}", variant.name) } else { String::new() };
            hir::Constant::Pooled(pool.intern_value(hir::Value::String(shown.into())))
        };
        let length = definition.variants.len() as u64;
        let table_ty = pool.intern_type(hir::Type::Fixed { element: TypeId::STRING, length });
        let parts = definition.variants.iter().map(name).collect();
        let table = pool.intern_value(hir::Value::Aggregate { ty: table_ty, variant: 0, parts });

        let (tag_ty, tag) = self.tag(ty, value);
        let (first, index) = (self.memory(Value::Constant(table)), self.convert(Ty::I64, tag_ty, tag));
        // It cannot fail, but tells the passes what the load depends on.
        let length = self.int(length as i64);
        self.check(StopCode::ArrayIndexOutOfBounds, Cond::Below, Ty::I64, index, length);
        let name = self.element(TypeId::STRING, first, index);
        self.append(text, TypeId::STRING, Value::Memory(name));
    }

    fn append_elements(&mut self, text: Operand, ty: TypeId, value: Value) {
        let (first, length) = match self.fixed_length(ty) {
            Some(length) => (self.memory(value), self.int(length as i64)),
            None => {
                let (buffer, length) = (self.word(Ty::Ptr, value), self.buffer_length(value));
                (self.elements_of_buffer(buffer), self.word(Ty::I64, length))
            }
        };
        let (index, one, element) = (self.var(Ty::I64), self.int(1), self.element_type(ty));
        let [head, item, done] = [(); 3].map(|()| self.block());
        self.append_literal(text, "[");
        self.push(Inst::Copy { dst: index, src: Operand::ZERO });
        self.push(Inst::Jump(head));
        self.push(Inst::Label(head));
        self.require((Cond::Lt, Ty::I64, index.into(), length), done);
        self.require((Cond::Ne, Ty::I64, index.into(), Operand::ZERO), item);
        self.append_literal(text, ", ");
        self.push(Inst::Jump(item));
        self.push(Inst::Label(item));
        let part = self.element(element, first, index.into());
        self.append_nested(text, element, Value::Memory(part));
        self.push(Inst::Binary { op: BinaryOp::Add, dst: index, lhs: index.into(), rhs: one });
        self.push(Inst::Jump(head));
        self.push(Inst::Label(done));
        self.append_literal(text, "]");
    }

    /// The body of [`Glue::Print`].
    pub fn print_line(&mut self, ty: TypeId, value: Value) {
        let (output, slot) = (self.runtime(Runtime::Output), self.slot(Ty::Ptr.size()));
        let sink = self.call_for(Ty::Ptr, output, &[]);
        self.store_word(Ty::Ptr, Memory::at(slot), sink);
        self.append(slot.into(), ty, value);
        self.call_runtime(Runtime::EndLine, &[]);
    }
}
