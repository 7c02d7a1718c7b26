//! Structural equality, order and hashing.
//!
//! A value that shares its buffers may be far larger than its memory, so each walk spends [`Effort`]. When that runs out
//! the walk gives up, and its answer means nothing.

use std::cmp::Ordering;

use cerune_hir::{Collection, TypeId};
use cerune_stdlib::hash::{self, mix};

use super::map::Entries;
use super::{Address, Buffer, Kind, ValueShape};
use crate::effort::Effort;
use crate::number;

/// Whether values of this type are equal exactly when their bytes are.
fn is_bytewise(shape: &ValueShape<'_>) -> bool {
    shape.is_plain && !shape.ty.is_float()
}

/// The language's `==`. Sharing a buffer proves nothing, since it may hold a NaN.
pub unsafe fn equal<'a>(left: Address, right: Address, shape: &'a ValueShape<'a>, effort: &mut Effort) -> bool {
    let mut comparison = Comparison { postponed: Vec::new(), effort };
    let mut is_equal = comparison.values(left, right, shape);
    while is_equal && let Some((left, right, length, element)) = comparison.postponed.pop() {
        is_equal = comparison.elements(left, right, length, element);
    }
    is_equal
}

struct Comparison<'a, 'e> {
    effort: &'e mut Effort,
    /// Two runs of elements, of one length, that may hold further buffers.
    postponed: Vec<(Address, Address, usize, &'a ValueShape<'a>)>,
}

impl<'a> Comparison<'a, '_> {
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
        let mut by_hash: Vec<_> =
            (0..right.count).map(|at| (hash(right.key(at).0, right.key(at).1, 0, self.effort), at)).collect();
        by_hash.sort_unstable();
        (0..left.count).all(|index| {
            let ((key, shape), (value, value_shape)) = (left.key(index), left.value(index));
            let wanted = hash(key, shape, 0, self.effort);
            let candidates = by_hash[by_hash.partition_point(|&(hash, _)| hash < wanted)..].iter();
            let mut candidates = candidates.take_while(|&&(hash, _)| hash == wanted);
            let found = candidates.find(|&&(_, at)| equal(key, right.key(at).0, shape, self.effort));
            found.inspect(|&&(_, at)| self.postponed.push((value, right.value(at).0, 1, value_shape))).is_some()
        })
    }

    unsafe fn elements(&mut self, left: Address, right: Address, length: usize, element: &'a ValueShape<'a>) -> bool {
        let size = length * element.stride;
        if is_bytewise(element) {
            self.effort.note_bytes(size);
            return left.bytes(size) == right.bytes(size);
        }
        if !self.effort.spend(length) {
            return false;
        }
        let mut offsets = (0..size).step_by(element.stride);
        offsets.all(|offset| self.values(left.plus(offset), right.plus(offset), element))
    }
}

/// The order of the first parts of two tuples or arrays that are not equal, or else of the lengths. No type with an
/// order holds itself, so its spelling bounds the recursion.
pub unsafe fn order<'a>(
    left: Address,
    right: Address,
    shape: &'a ValueShape<'a>,
    effort: &mut Effort,
) -> Option<Ordering> {
    order_by(left, right, shape, effort, |left, right| left.partial_cmp(&right))
}

/// The same, but a NaN equals another, and is greater than any number.
pub unsafe fn sort_order<'a>(
    left: Address,
    right: Address,
    shape: &'a ValueShape<'a>,
    effort: &mut Effort,
) -> Ordering {
    let floats = |left: f64, right: f64| left.partial_cmp(&right).or(Some(left.is_nan().cmp(&right.is_nan())));
    order_by(left, right, shape, effort, floats).unwrap_or(Ordering::Equal)
}

unsafe fn order_by<'a>(
    left: Address,
    right: Address,
    shape: &'a ValueShape<'a>,
    effort: &mut Effort,
    floats: fn(f64, f64) -> Option<Ordering>,
) -> Option<Ordering> {
    let mut order = |left, right, shape| effort.spend(1).then(|| order_by(left, right, shape, effort, floats))?;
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
pub unsafe fn hash<'a>(value: Address, shape: &'a ValueShape<'a>, state: u64, effort: &mut Effort) -> u64 {
    hash_leaf(value, shape, state, effort).unwrap_or_else(|| hash_aggregate(value, shape, state, effort))
}

#[inline]
unsafe fn hash_leaf(value: Address, shape: &ValueShape<'_>, state: u64, effort: &mut Effort) -> Option<u64> {
    match shape.ty {
        _ if shape.is_plain => Some(mix(state, shape.width.load(value))),
        TypeId::STRING => {
            effort.note_bytes(Buffer::at(value).length());
            Some(hash::text(state, Buffer::at(value).bytes()))
        }
        _ => None,
    }
}

/// Keeps its own stack, since a value may nest to any depth.
unsafe fn hash_aggregate<'a>(value: Address, shape: &'a ValueShape<'a>, mut state: u64, effort: &mut Effort) -> u64 {
    let (mut parts, mut outer) = (Parts::open(value, shape, &mut state), Vec::new());
    while effort.spend(1) {
        match parts.next_part() {
            Some((part, shape)) if let Some(next) = hash_leaf(part, shape, state, effort) => state = next,
            Some((part, shape)) => outer.push(std::mem::replace(&mut parts, Parts::open(part, shape, &mut state))),
            None if let Some(parent) = outer.pop() => parts = parent,
            None => break,
        }
    }
    state
}

/// An array, struct or enum that is partly hashed.
struct Parts<'a> {
    value: Address,
    shape: &'a ValueShape<'a>,
    done: usize,
}

impl<'a> Parts<'a> {
    unsafe fn open(value: Address, shape: &'a ValueShape<'a>, state: &mut u64) -> Self {
        match shape.kind {
            Kind::Enum(_) => *state = mix(*state, shape.tag(value).into()),
            Kind::Buffer => *state = mix(*state, Buffer::at(value).length() as u64),
            _ => {}
        }
        Self { value, shape, done: 0 }
    }

    unsafe fn next_part(&mut self) -> Option<(Address, &'a ValueShape<'a>)> {
        let Self { value, shape, done: at } = *self;
        self.done += 1;
        if let Kind::Struct(_) | Kind::Enum(_) = shape.kind {
            let field = shape.variant(shape.tag(value)).fields.get(at)?;
            return Some((value.plus(field.offset), field.shape));
        }
        let ((first, length), element) = (shape.elements(value), shape.element());
        (at < length).then(|| (first.plus(at * element.stride), element))
    }
}
