//! Between the pool's constants and values in memory.

use std::cell::Cell;

use bumpalo::Bump;
use cerune_base::{Map, ValueId};
use cerune_hir::{Bits, Constant, InternPool, TypeId, Value};

use super::{Address, Buffer, Kind, ValueShape, WORD, Width};

/// Lays out each constant once, outside the heap. Its buffers are immortal.
pub struct Constants<'a> {
    arena: &'a Bump,
    pool: &'a InternPool,
    known: Map<ValueId, Address>,
}

impl<'a> Constants<'a> {
    pub fn new(arena: &'a Bump, pool: &'a InternPool) -> Self {
        Self { arena, pool, known: Map::default() }
    }

    pub fn get(&mut self, shapes: &mut super::ValueShapes<'a>, id: ValueId, shape: &'a ValueShape<'a>) -> Address {
        if let Some(&known) = self.known.get(&id) {
            return known;
        }
        let value = Address::of(self.arena.alloc_slice_fill_clone(shape.size / WORD, &Cell::new(0)));
        // SAFETY: it has room for a slot, and HIR gives a constant its own type.
        unsafe { self.write(shapes, id, shape, value) };
        self.known.insert(id, value);
        value
    }

    unsafe fn write(
        &mut self,
        shapes: &mut super::ValueShapes<'a>,
        id: ValueId,
        shape: &'a ValueShape<'a>,
        target: Address,
    ) {
        let start = |length| match shape.kind {
            Kind::Buffer => {
                let buffer = Buffer::immortal(self.arena, length, shape.element().stride);
                buffer.store(target);
                buffer.elements()
            }
            _ => target,
        };
        match (self.pool.value(id), shape.kind) {
            (&Value::Function { environment, .. }, _) => {
                let array = shapes.get(self.pool.value(environment).ty());
                super::close(self.get(shapes, environment, array), array.ty, target);
            }
            (Value::String(text), _) => start(text.len()).write_bytes(text.as_bytes()),
            (value @ Value::Scalars { bytes, .. }, _) => start(value.parts().len()).write_bytes(bytes),
            (Value::Aggregate { variant, parts, .. }, Kind::Struct(_) | Kind::Enum(_)) => {
                if shape.is_enum() {
                    shape.width.store(target, u64::from(*variant));
                }
                for (&part, field) in parts.iter().zip(shape.variant(*variant).fields) {
                    let width = field.shape.width_where(field.is_packed);
                    self.write_part(shapes, part, field.shape, width, target.plus(field.offset));
                }
            }
            (Value::Aggregate { parts, .. }, _) => {
                let (first, element) = (start(parts.len()), shape.element());
                for (index, &part) in parts.iter().enumerate() {
                    self.write_part(shapes, part, element, element.width, first.plus(index * element.stride));
                }
            }
        }
    }

    unsafe fn write_part(
        &mut self,
        shapes: &mut super::ValueShapes<'a>,
        part: Constant,
        shape: &'a ValueShape<'a>,
        width: Width,
        target: Address,
    ) {
        match part {
            Constant::Scalar(bits) => width.store(target, bits.get()),
            Constant::Pooled(id) if shape.is_buffer() => Buffer::at(self.get(shapes, id, shape)).store(target),
            Constant::Pooled(id) => self.write(shapes, id, shape, target),
        }
    }
}

/// The value at `value` as a constant of `pool`.
pub unsafe fn intern<'a>(
    pool: &InternPool,
    environments: &super::Environments<'a>,
    value: Address,
    shape: &'a ValueShape<'a>,
) -> Constant {
    Interning { pool, environments, buffers: Map::default() }.value(value, shape)
}

struct Interning<'p, 'a> {
    environments: &'p super::Environments<'a>,
    pool: &'p InternPool,
    /// So that a buffer with many holders is read once. Empty arrays of all types share a buffer.
    buffers: Map<(Buffer, TypeId), Constant>,
}

impl<'a> Interning<'_, 'a> {
    unsafe fn value(&mut self, value: Address, shape: &'a ValueShape<'a>) -> Constant {
        match shape.kind {
            Kind::Scalar => Constant::Scalar(Bits::new(shape.width.load(value))),
            Kind::Buffer => {
                let key = (Buffer::at(value), shape.ty);
                let constant = self.buffers.get(&key).copied().unwrap_or_else(|| self.pooled(value, shape));
                *self.buffers.entry(key).or_insert(constant)
            }
            _ => self.pooled(value, shape),
        }
    }

    unsafe fn pooled(&mut self, value: Address, shape: &'a ValueShape<'a>) -> Constant {
        let (ty, variant) = (shape.ty, shape.tag(value));
        let value = match shape.kind {
            _ if ty == TypeId::STRING => Value::String(Buffer::at(value).text().into()),
            _ if shape.is_function() => {
                let array = self.environments.shape_of(Buffer::at(value));
                let Constant::Pooled(environment) = self.pooled(value, array) else {
                    unreachable!("an array is pooled")
                };
                Value::Function { ty, environment }
            }
            Kind::Struct(_) | Kind::Enum(_) => {
                let fields = shape.variant(variant).fields.iter();
                let parts = fields.map(|field| self.value(value.plus(field.offset), field.shape));
                Value::Aggregate { ty, variant, parts: parts.collect() }
            }
            _ => {
                let ((first, length), element) = (shape.elements(value), shape.element());
                if element.ty.is_scalar() && length > 0 {
                    Value::Scalars { ty, element: element.ty, bytes: first.bytes(length * element.stride).into() }
                } else {
                    let part = |at| self.value(first.plus(at * element.stride), element);
                    Value::Aggregate { ty, variant, parts: (0..length).map(part).collect() }
                }
            }
        };
        Constant::Pooled(self.pool.intern_value(value))
    }
}
