//! Structural equality and hashing.

use std::cmp::Ordering;

use cerune_hir::{Collection, TypeId};
use cerune_stdlib::hash::{self, mix};

use super::map::Entries;
use super::{Address, Buffer, Kind, ValueShape};
use crate::number;

/// Whether values of this type are equal exactly when their bytes are.
fn is_bytewise(shape: &ValueShape<'_>) -> bool {
    shape.is_plain && !shape.ty.is_float()
}

/// The language's `==`. Sharing a buffer proves nothing, since it may hold a NaN.
pub unsafe fn equal<'a>(left: Address, right: Address, shape: &'a ValueShape<'a>) -> bool {
    let mut comparison = Comparison { postponed: Vec::new() };
    let mut is_equal = comparison.values(left, right, shape);
    while is_equal && let Some((left, right, length, element)) = comparison.postponed.pop() {
        is_equal = comparison.elements(left, right, length, element);
    }
    is_equal
}

struct Comparison<'a> {
    /// Two runs of elements, of one length, that may hold further buffers.
    postponed: Vec<(Address, Address, usize, &'a ValueShape<'a>)>,
}

impl<'a> Comparison<'a> {
    unsafe fn values(&mut self, left: Address, right: Address, shape: &'a ValueShape<'a>) -> bool {
        match shape.kind {
            Kind::Scalar => match (shape.ty, shape.width.load(left), shape.width.load(right)) {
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
                    self.postponed.push((left.elements(), right.elements(), left.length(), element));
                    return true;
                }
                self.elements(left.elements(), right.elements(), left.length(), element)
            }
            Kind::Struct(_) if shape.collection == Some(Collection::Map) => {
                self.maps(Entries::of(left, shape), Entries::of(right, shape))
            }
            Kind::Struct(_) | Kind::Enum(_) => {
                let tag = shape.tag(left);
                tag == shape.tag(right)
                    && shape
                        .variant(tag)
                        .fields
                        .iter()
                        .all(|field| self.values(left.plus(field.offset), right.plus(field.offset), field.shape))
            }
        }
    }

    /// Pairs the entries by their keys, and leaves the values for later.
    unsafe fn maps(&mut self, left: Entries<'a>, right: Entries<'a>) -> bool {
        if left.count != right.count {
            return false;
        }
        let mut by_hash: Vec<_> = (0..right.count).map(|at| (hash(right.key(at).0, right.key(at).1), at)).collect();
        by_hash.sort_unstable();
        (0..left.count).all(|index| {
            let ((key, shape), (value, value_shape)) = (left.key(index), left.value(index));
            let wanted = hash(key, shape);
            let candidates = by_hash[by_hash.partition_point(|&(hash, _)| hash < wanted)..].iter();
            let mut candidates = candidates.take_while(|&&(hash, _)| hash == wanted);
            let found = candidates.find(|&&(_, at)| equal(key, right.key(at).0, shape));
            found.inspect(|&&(_, at)| self.postponed.push((value, right.value(at).0, 1, value_shape))).is_some()
        })
    }

    unsafe fn elements(&mut self, left: Address, right: Address, length: usize, element: &'a ValueShape<'a>) -> bool {
        let size = length * element.stride;
        if is_bytewise(element) {
            return left.bytes(size) == right.bytes(size);
        }
        let mut offsets = (0..size).step_by(element.stride);
        offsets.all(|offset| self.values(left.plus(offset), right.plus(offset), element))
    }
}

/// The order of the first parts of two tuples or arrays that are not equal, or else of the lengths. No type with an
/// order holds itself, so its spelling bounds the recursion.
pub unsafe fn order<'a>(left: Address, right: Address, shape: &'a ValueShape<'a>) -> Option<Ordering> {
    order_by(left, right, shape, |left, right| left.partial_cmp(&right))
}

/// The same, but a NaN equals another, and is greater than any number.
pub unsafe fn sort_order<'a>(left: Address, right: Address, shape: &'a ValueShape<'a>) -> Ordering {
    let floats = |left: f64, right: f64| left.partial_cmp(&right).or(Some(left.is_nan().cmp(&right.is_nan())));
    order_by(left, right, shape, floats).expect("any two floats have an order")
}

unsafe fn order_by<'a>(
    left: Address,
    right: Address,
    shape: &'a ValueShape<'a>,
    floats: fn(f64, f64) -> Option<Ordering>,
) -> Option<Ordering> {
    let order = |left, right, shape| order_by(left, right, shape, floats);
    let is_decisive = |order: &Option<Ordering>| *order != Some(Ordering::Equal);
    match shape.kind {
        Kind::Scalar if shape.ty.is_float() => {
            floats(number::float(shape.ty, shape.width.load(left)), number::float(shape.ty, shape.width.load(right)))
        }
        Kind::Scalar => number::integer(shape.ty, shape.width.load(left))
            .partial_cmp(&number::integer(shape.ty, shape.width.load(right))),
        Kind::Buffer | Kind::Fixed { .. } => {
            let [(left, left_length), (right, right_length)] = [left, right].map(|side| shape.elements(side));
            let element = shape.element();
            let offsets = (0..left_length.min(right_length)).map(|index| index * element.stride);
            let mut orders = offsets.map(|offset| order(left.plus(offset), right.plus(offset), element));
            orders.find(is_decisive).unwrap_or(Some(left_length.cmp(&right_length)))
        }
        Kind::Struct(_) | Kind::Enum(_) => {
            let fields = shape.variant(0).fields.iter();
            let mut orders = fields.map(|field| order(left.plus(field.offset), right.plus(field.offset), field.shape));
            orders.find(is_decisive).unwrap_or(Some(Ordering::Equal))
        }
    }
}

/// As [`cerune_stdlib::hash`] defines it, for a value that holds no float.
#[inline]
pub unsafe fn hash<'a>(value: Address, shape: &'a ValueShape<'a>) -> u64 {
    hash_leaf(value, shape).unwrap_or_else(|| hash_aggregate(value, shape))
}

#[inline]
unsafe fn hash_leaf(value: Address, shape: &ValueShape<'_>) -> Option<u64> {
    match shape.ty {
        _ if shape.is_plain => Some(mix(0, shape.width.load(value))),
        TypeId::STRING => Some(hash::text(Buffer::at(value).bytes())),
        _ => None,
    }
}

/// Keeps its own stack, since a value may nest to any depth.
unsafe fn hash_aggregate<'a>(value: Address, shape: &'a ValueShape<'a>) -> u64 {
    let (mut digest, mut outer) = (Digest::of(value, shape), Vec::new());
    loop {
        let part = match digest.next_part() {
            Some((part, shape)) if let Some(hash) = hash_leaf(part, shape) => hash,
            Some((part, shape)) => {
                outer.push(std::mem::replace(&mut digest, Digest::of(part, shape)));
                continue;
            }
            None if let Some(parent) = outer.pop() => std::mem::replace(&mut digest, parent).so_far,
            None => return digest.so_far,
        };
        digest.so_far = mix(digest.so_far, part);
    }
}

/// An array, struct or enum that is partly hashed.
struct Digest<'a> {
    value: Address,
    shape: &'a ValueShape<'a>,
    parts_done: usize,
    so_far: u64,
}

impl<'a> Digest<'a> {
    unsafe fn of(value: Address, shape: &'a ValueShape<'a>) -> Self {
        let so_far = match shape.kind {
            Kind::Enum(_) => mix(0, shape.tag(value).into()),
            Kind::Buffer => mix(0, Buffer::at(value).length() as u64),
            _ => 0,
        };
        Self { value, shape, parts_done: 0, so_far }
    }

    unsafe fn next_part(&mut self) -> Option<(Address, &'a ValueShape<'a>)> {
        let Self { value, shape, parts_done: at, .. } = *self;
        self.parts_done += 1;
        if let Kind::Struct(_) | Kind::Enum(_) = shape.kind {
            let field = shape.variant(shape.tag(value)).fields.get(at)?;
            return Some((value.plus(field.offset), field.shape));
        }
        let ((first, length), element) = (shape.elements(value), shape.element());
        (at < length).then(|| (first.plus(at * element.stride), element))
    }
}
