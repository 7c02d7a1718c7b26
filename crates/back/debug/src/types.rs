//! Describes types so that a debugger shows values as the source has them: a string as its text, a dynamic array as
//! its elements, and an enum as the one variant that it is.

use cerune_base::Map;
use cerune_hir::{Definition, InternPool, Type, TypeId, Variant};
use cerune_lower::Layouts;
use cerune_pir::abi::buffer;
use gimli::constants::*;
use gimli::write::{AttributeValue as Value, Expression, Unit, UnitEntryId as Entry};

use crate::unit::{add, text};

pub struct Types<'a> {
    pool: &'a InternPool,
    layouts: Layouts,
    known: Map<TypeId, Entry>,
}

impl<'a> Types<'a> {
    pub fn new(pool: &'a InternPool) -> Self {
        Self { pool, layouts: Layouts::default(), known: Map::default() }
    }

    pub fn of(&mut self, unit: &mut Unit, ty: TypeId) -> Value {
        if let Some(&entry) = self.known.get(&ty) {
            return Value::UnitRef(entry);
        }
        let (layout, definition) = (self.layouts.of(self.pool, ty), self.pool.definition(ty));
        let tag = match definition {
            _ if ty.is_scalar() => DW_TAG_base_type,
            Some(_) if layout.word.is_some() => DW_TAG_enumeration_type,
            Some(_) => DW_TAG_structure_type,
            None if self.pool.function_type(ty).is_some() => DW_TAG_pointer_type,
            None => DW_TAG_array_type,
        };
        let root = unit.root();
        let entry = add(
            unit,
            root,
            tag,
            [(DW_AT_name, text(&self.pool.type_name(ty))), (DW_AT_byte_size, Value::Udata(layout.size.into()))],
        );
        // Before its parts, which may lead back to it.
        self.known.insert(ty, entry);
        match definition {
            _ if ty.is_scalar() => unit.get_mut(entry).set(DW_AT_encoding, Value::Encoding(encoding(ty))),
            Some(definition) if layout.word.is_some() => add_enumerators(unit, entry, definition),
            Some(definition) if definition.is_enum => self.add_variants(unit, entry, ty, definition),
            Some(definition) => self.add_fields(unit, entry, ty, 0, &definition.variants[0]),
            None if tag == DW_TAG_pointer_type => {}
            None => self.add_elements(unit, entry, ty),
        }
        Value::UnitRef(entry)
    }

    fn add_fields(&mut self, unit: &mut Unit, parent: Entry, ty: TypeId, number: u32, variant: &Variant) {
        for (field, index) in variant.fields.iter().zip(0..) {
            let (field_type, offset) = (self.of(unit, field.ty), self.layouts.offset(self.pool, ty, number, index));
            add(unit, parent, DW_TAG_member, member(field.name.as_str(), field_type, offset));
        }
    }

    fn add_variants(&mut self, unit: &mut Unit, parent: Entry, ty: TypeId, definition: &Definition) {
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
            self.add_fields(unit, fields, ty, number, variant);
            let case = add(unit, choice, DW_TAG_variant, [(DW_AT_discr_value, Value::Udata(number.into()))]);
            add(unit, case, DW_TAG_member, member(variant.name.as_str(), Value::UnitRef(fields), 0));
        }
    }

    fn add_elements(&mut self, unit: &mut Unit, array: Entry, ty: TypeId) {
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
            _ => self.of(unit, element),
        };
        unit.get_mut(array).set(DW_AT_type, element_type);
        unit.get_mut(array).set(DW_AT_byte_stride, Value::Udata(self.layouts.of(self.pool, element).size.into()));
        let count = match *self.pool.ty(ty) {
            Type::Fixed { length, .. } => Value::Udata(length),
            _ => {
                unit.get_mut(array).set(DW_AT_data_location, Value::Exprloc(within_buffer(buffer::ELEMENTS)));
                let mut length = within_buffer(buffer::LENGTH);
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

/// The address of a field of the buffer that the value points to.
fn within_buffer(offset: i32) -> Expression {
    let mut address = Expression::new();
    address.op(DW_OP_push_object_address);
    address.op_deref();
    address.op_plus_uconst(offset as u64);
    address
}
