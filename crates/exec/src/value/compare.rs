//! Structural equality and hashing.

use std::hash::{BuildHasher, Hasher};

use cerune_hir::TypeId;

use super::{Address, Buffer, Kind, Shape, Width};

/// Whether values of this type are equal exactly when their bytes are.
fn is_bytewise(shape: &Shape<'_>) -> bool {
    shape.is_plain && !shape.ty.is_float()
}

/// The language's `==`. Sharing a buffer proves nothing, since it may hold a NaN.
pub fn equal<'a>(left: Address, right: Address, shape: &'a Shape<'a>) -> bool {
    let mut comparison = Comparison { postponed: Vec::new() };
    let mut is_equal = comparison.values(left, right, shape, Width::Word);
    while is_equal && let Some((left, right, element)) = comparison.postponed.pop() {
        is_equal = comparison.elements(left.elements(), right.elements(), left.length(), element);
    }
    is_equal
}

struct Comparison<'a> {
    /// Buffers of one length whose elements hold further buffers.
    postponed: Vec<(Buffer, Buffer, &'a Shape<'a>)>,
}

impl<'a> Comparison<'a> {
    fn values(&mut self, left: Address, right: Address, shape: &'a Shape<'a>, width: Width) -> bool {
        match shape.kind {
            Kind::Scalar => match (shape.ty, width.load(left), width.load(right)) {
                (TypeId::F32, left, right) => f32::from_bits(left as u32) == f32::from_bits(right as u32),
                (TypeId::F64, left, right) => f64::from_bits(left) == f64::from_bits(right),
                (_, left, right) => left == right,
            },
            Kind::Fixed { length } => self.elements(left, right, length, shape.element()),
            Kind::Buffer => {
                let (left, right, element) = (Buffer::at(left), Buffer::at(right), shape.element());
                if left.length() != right.length() {
                    return false;
                }
                if element.is_counted {
                    self.postponed.push((left, right, element));
                    return true;
                }
                self.elements(left.elements(), right.elements(), left.length(), element)
            }
            Kind::Struct(_) | Kind::Enum(_) => {
                let tag = shape.tag(left);
                tag == shape.tag(right)
                    && shape.variant(tag).fields.iter().all(|field| {
                        self.values(left.plus(field.offset), right.plus(field.offset), field.shape, Width::Word)
                    })
            }
        }
    }

    fn elements(&mut self, left: Address, right: Address, length: usize, element: &'a Shape<'a>) -> bool {
        let size = length * element.stride;
        if is_bytewise(element) {
            return left.bytes(size) == right.bytes(size);
        }
        let mut offsets = (0..size).step_by(element.stride);
        offsets.all(|offset| self.values(left.plus(offset), right.plus(offset), element, element.width))
    }
}

/// Equal for equal values, which hold no float.
#[inline]
pub fn hash<'a>(value: Address, shape: &'a Shape<'a>) -> u64 {
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    match shape.ty {
        _ if shape.is_plain => hasher.write_u64(value.read()),
        TypeId::STRING => hasher.write(Buffer::at(value).bytes()),
        _ => return hash_aggregate(hasher, value, shape),
    }
    hasher.finish()
}

fn hash_aggregate<'a>(hasher: impl Hasher, value: Address, shape: &'a Shape<'a>) -> u64 {
    let mut digest = Digest { hasher, postponed: Vec::new() };
    digest.value(value, shape);
    while let Some((buffer, element)) = digest.postponed.pop() {
        digest.elements(buffer.elements(), buffer.length(), element);
    }
    digest.hasher.finish()
}

struct Digest<'a, H> {
    hasher: H,
    postponed: Vec<(Buffer, &'a Shape<'a>)>,
}

impl<'a, H: Hasher> Digest<'a, H> {
    fn value(&mut self, value: Address, shape: &'a Shape<'a>) {
        match shape.kind {
            Kind::Scalar => self.hasher.write_u64(value.read()),
            Kind::Buffer if shape.element().is_counted => self.postponed.push((Buffer::at(value), shape.element())),
            Kind::Buffer | Kind::Fixed { .. } => {
                let (first, length) = shape.elements(value);
                self.elements(first, length, shape.element());
            }
            Kind::Struct(_) | Kind::Enum(_) => {
                let tag = shape.tag(value);
                self.hasher.write_u32(tag);
                shape.variant(tag).fields.iter().for_each(|field| self.value(value.plus(field.offset), field.shape));
            }
        }
    }

    fn elements(&mut self, first: Address, length: usize, element: &'a Shape<'a>) {
        if element.is_plain {
            return self.hasher.write(first.bytes(length * element.stride));
        }
        self.hasher.write_usize(length);
        (0..length).for_each(|index| self.value(first.plus(index * element.stride), element));
    }
}
