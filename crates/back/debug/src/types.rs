//! Describes types so that a debugger shows values as the source has them: a string as its text, a dynamic array as
//! its elements, and an enum as the one variant that it is.

use cerune_base::{Map, Symbol};
use cerune_hir::{Definition, InternPool, Type, TypeId, Variant};
use cerune_lower::Layouts;
use cerune_pir::abi::buffer;
use gimli::constants::*;
use gimli::write::{AttributeValue as Value, Expression, Unit, UnitEntryId as Entry};

use crate::unit::{add, text};

const POINTER_SIZE: (DwAt, Value) = (DW_AT_byte_size, Value::Udata(8));

/// How a value's strings and dynamic arrays are described.
///
/// gdb evaluates the expressions of a type for a variable, and for what a pointer leads to. It does not for the elements
/// of an array that it prints: it aborts at a `DW_AT_data_location` there, and shows every variant of an enum.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Buffers {
    /// As their elements.
    Inline,
    /// Within an array: as references.
    Referred,
}

pub struct Types<'a> {
    pool: &'a InternPool,
    layouts: Layouts,
    known: Map<(TypeId, Buffers), Entry>,
}

impl<'a> Types<'a> {
    pub fn new(pool: &'a InternPool) -> Self {
        Self { pool, layouts: Layouts::default(), known: Map::default() }
    }

    pub fn of(&mut self, unit: &mut Unit, ty: TypeId) -> Value {
        self.described(unit, ty, Buffers::Inline)
    }

    /// The name, type and offset of each capture, if `ty` holds those of a closure.
    pub fn captures(&mut self, ty: TypeId) -> Vec<(Symbol, TypeId, u32)> {
        let (Type::Captures(_), Some(definition)) = (self.pool.ty(ty), self.pool.definition(ty)) else {
            return Vec::new();
        };
        let fields = definition.variants[0].fields.iter().zip(0..).skip(1);
        fields.map(|(field, index)| (field.name, field.ty, self.layouts.offset(self.pool, ty, 0, index))).collect()
    }

    fn described(&mut self, unit: &mut Unit, ty: TypeId, buffers: Buffers) -> Value {
        let buffers = if self.pool.is_counted(ty) { buffers } else { Buffers::Inline };
        if let Some(&entry) = self.known.get(&(ty, buffers)) {
            return Value::UnitRef(entry);
        }
        let (layout, definition) = (self.layouts.of(self.pool, ty), self.pool.definition(ty));
        let is_function = self.pool.function_type(ty).is_some();
        let tag = match definition {
            _ if ty.is_scalar() => DW_TAG_base_type,
            Some(definition) if definition.is_enum && layout.word.is_some() => DW_TAG_enumeration_type,
            Some(_) => DW_TAG_structure_type,
            None if is_function => DW_TAG_pointer_type,
            None if buffers == Buffers::Inline || matches!(self.pool.ty(ty), Type::Fixed { .. }) => DW_TAG_array_type,
            None => DW_TAG_reference_type,
        };
        let root = unit.root();
        let entry = add(
            unit,
            root,
            tag,
            [(DW_AT_name, text(&self.pool.type_name(ty))), (DW_AT_byte_size, Value::Udata(layout.size.into()))],
        );
        // Before its parts, which may lead back to it.
        self.known.insert((ty, buffers), entry);
        match definition {
            _ if ty.is_scalar() => unit.get_mut(entry).set(DW_AT_encoding, Value::Encoding(encoding(ty))),
            Some(definition) if tag == DW_TAG_enumeration_type => add_enumerators(unit, entry, definition),
            Some(definition) if definition.is_enum => self.add_variants(unit, entry, ty, definition, buffers),
            Some(definition) => self.add_fields(unit, entry, ty, (0, &definition.variants[0]), buffers),
            None if is_function => {}
            None if tag == DW_TAG_array_type => self.add_elements(unit, entry, ty, buffers),
            None => {
                let buffer = unit.add(root, DW_TAG_array_type);
                self.add_elements(unit, buffer, ty, buffers);
                unit.get_mut(entry).set(DW_AT_type, Value::UnitRef(buffer));
            }
        }
        Value::UnitRef(entry)
    }

    fn add_fields(
        &mut self,
        unit: &mut Unit,
        parent: Entry,
        ty: TypeId,
        (number, variant): (u32, &Variant),
        buffers: Buffers,
    ) {
        let is_tuple = matches!(self.pool.ty(ty), Type::Tuple { .. });
        for (field, index) in variant.fields.iter().zip(0..) {
            let field_type = match self.pool.element(field.ty).filter(|_| field.is_boxed) {
                Some(content) => self.box_of(unit, content),
                None => self.described(unit, field.ty, buffers),
            };
            // A debugger would read `pair.0` as a name and a number.
            let name = if is_tuple { &format!("_{index}") } else { field.name.as_str() };
            add(
                unit,
                parent,
                DW_TAG_member,
                member(name, field_type, self.layouts.offset(self.pool, ty, number, index)),
            );
        }
    }

    /// A reference to a struct whose one member has no name, so the fields of the `content` are reached through it.
    fn box_of(&mut self, unit: &mut Unit, content: TypeId) -> Value {
        let (root, offset) = (unit.root(), buffer::ELEMENTS as u64);
        let size = offset + u64::from(self.layouts.of(self.pool, content).size);
        let buffer = add(unit, root, DW_TAG_structure_type, [(DW_AT_byte_size, Value::Udata(size))]);
        let content = self.of(unit, content);
        add(unit, buffer, DW_TAG_member, [(DW_AT_type, content), (DW_AT_data_member_location, Value::Udata(offset))]);
        Value::UnitRef(add(unit, root, DW_TAG_reference_type, [(DW_AT_type, Value::UnitRef(buffer)), POINTER_SIZE]))
    }

    fn add_variants(&mut self, unit: &mut Unit, parent: Entry, ty: TypeId, definition: &Definition, buffers: Buffers) {
        let layout = self.layouts.of(self.pool, ty);
        let tag_type = add(
            unit,
            parent,
            DW_TAG_enumeration_type,
            [(DW_AT_byte_size, Value::Udata(layout.tag.map_or(1, |tag| tag.size()).into()))],
        );
        add_enumerators(unit, tag_type, definition);
        let tag_type = Value::UnitRef(tag_type);
        let choice = unit.add(parent, DW_TAG_variant_part);
        let tag = add(unit, choice, DW_TAG_member, member("variant", tag_type, 0));
        unit.get_mut(choice).set(DW_AT_discr, Value::UnitRef(tag));
        for (variant, number) in definition.variants.iter().zip(0..) {
            let fields =
                add(unit, parent, DW_TAG_structure_type, [(DW_AT_byte_size, Value::Udata(layout.size.into()))]);
            self.add_fields(unit, fields, ty, (number, variant), buffers);
            let case = add(unit, choice, DW_TAG_variant, [(DW_AT_discr_value, Value::Udata(number.into()))]);
            add(unit, case, DW_TAG_member, member(variant.name.as_str(), Value::UnitRef(fields), 0));
        }
    }

    fn add_elements(&mut self, unit: &mut Unit, array: Entry, ty: TypeId, buffers: Buffers) {
        let element = self.pool.element(ty).expect("what is left is an array or a string");
        let element_type = match ty {
            TypeId::STRING => {
                let (root, attributes) = (
                    unit.root(),
                    [
                        (DW_AT_name, text("char")),
                        (DW_AT_byte_size, Value::Udata(1)),
                        (DW_AT_encoding, Value::Encoding(DW_ATE_signed_char)),
                    ],
                );
                Value::UnitRef(add(unit, root, DW_TAG_base_type, attributes))
            }
            _ => self.described(unit, element, Buffers::Referred),
        };
        unit.get_mut(array).set(DW_AT_type, element_type);
        unit.get_mut(array).set(DW_AT_byte_stride, Value::Udata(self.layouts.of(self.pool, element).size.into()));
        let count = match *self.pool.ty(ty) {
            Type::Fixed { length, .. } => Value::Udata(length),
            _ => {
                unit.get_mut(array).set(DW_AT_data_location, Value::Exprloc(within_buffer(buffer::ELEMENTS, buffers)));
                let mut length = within_buffer(buffer::LENGTH, buffers);
                length.op_deref();
                Value::Exprloc(length)
            }
        };
        add(unit, array, DW_TAG_subrange_type, [(DW_AT_count, count)]);
    }
}

fn encoding(ty: TypeId) -> DwAte {
    match ty {
        TypeId::BOOL => DW_ATE_boolean,
        _ if ty.is_float() => DW_ATE_float,
        _ if ty.is_signed() => DW_ATE_signed,
        _ => DW_ATE_unsigned,
    }
}

fn member(name: &str, ty: Value, offset: u32) -> [(DwAt, Value); 3] {
    [(DW_AT_name, text(name)), (DW_AT_type, ty), (DW_AT_data_member_location, Value::Udata(offset.into()))]
}

fn add_enumerators(unit: &mut Unit, parent: Entry, definition: &Definition) {
    for (variant, number) in definition.variants.iter().zip(0..) {
        add(
            unit,
            parent,
            DW_TAG_enumerator,
            [(DW_AT_name, text(variant.name.as_str())), (DW_AT_const_value, Value::Udata(number))],
        );
    }
}

/// The address of a field of the buffer that the object points to if it is inline, and otherwise is.
fn within_buffer(offset: i32, buffers: Buffers) -> Expression {
    let mut address = Expression::new();
    address.op(DW_OP_push_object_address);
    if buffers == Buffers::Inline {
        address.op_deref();
    }
    address.op_plus_uconst(offset as u64);
    address
}
