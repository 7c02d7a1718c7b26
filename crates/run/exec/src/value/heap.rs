//! Counted buffers, and the copying and dropping of values that hold them.
//!
//! Invariant: a buffer's count is the number of words that own it, and only a sole owner writes to it.
//! The budgets are charged for a buffer's length, not its capacity.

use std::borrow::Cow;
use std::cell::Cell;

use bumpalo::Bump;
use cerune_base::StopCode;
use cerune_hir::TypeId;
use cerune_host::Files;

use super::allocator::{Allocator, GRAIN};
use super::{Address, Kind, ValueShape, WORD};
use crate::effort::Effort;
use crate::{HeapUse, Limits};

/// Three words, then the elements. Whoever makes one promises to use it only while the buffer lives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Buffer(Address);

const COUNT: usize = 0;
const LENGTH: usize = WORD;
/// The bytes that were asked of the allocator, which `--heap-stats` counts.
const SIZE: usize = 2 * WORD;
const ELEMENTS: usize = 3 * WORD;
/// The count with which a constant starts, so that it never gets down to 1.
const IMMORTAL: u64 = 1 << 62;
/// More than any allocation can ask for, with room to spare for refunds.
const UNLIMITED: u64 = 3 << 62;

impl Buffer {
    /// The buffer of the string or dynamic array at `value`.
    #[inline(always)]
    pub unsafe fn at(value: Address) -> Self {
        Self(value.read())
    }

    #[inline(always)]
    pub unsafe fn from_word(word: u64) -> Self {
        Self(Address::from_word(word))
    }

    /// A buffer outside the heap, whose elements the caller writes.
    pub(super) fn immortal(arena: &Bump, length: usize, stride: usize) -> Self {
        let words = (ELEMENTS + length * stride).div_ceil(WORD);
        let block = Address::of(arena.alloc_slice_fill_clone(words, &Cell::new(0)));
        // SAFETY: the block has that size.
        unsafe { Self::start(block, IMMORTAL, length, words * WORD) }
    }

    #[inline]
    unsafe fn start(block: Address, count: u64, length: usize, size: usize) -> Self {
        block.plus(COUNT).write(count);
        block.plus(LENGTH).write(length as u64);
        block.plus(SIZE).write(size as u64);
        Self(block)
    }

    /// Makes `value` own one count of this buffer.
    #[inline(always)]
    pub unsafe fn store(self, value: Address) {
        value.write(self.0);
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        self.header(LENGTH) as usize
    }

    #[inline(always)]
    pub fn elements(self) -> Address {
        self.0.plus(ELEMENTS)
    }

    /// Of a string or `[u8]`.
    #[inline]
    pub unsafe fn bytes<'a>(self) -> &'a [u8] {
        self.elements().bytes(self.length())
    }

    /// Of a string.
    pub unsafe fn text<'a>(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes())
    }

    #[inline(always)]
    pub fn is_unique(self) -> bool {
        self.count() == 1
    }

    #[inline(always)]
    fn count(self) -> u64 {
        self.header(COUNT)
    }

    #[inline(always)]
    pub(super) unsafe fn set_count(self, change: impl FnOnce(u64) -> u64) {
        self.0.plus(COUNT).write(change(self.count()));
    }

    #[inline(always)]
    pub(super) unsafe fn set_length(self, length: usize) {
        self.0.plus(LENGTH).write(length as u64);
    }

    /// In bytes.
    #[inline(always)]
    pub(super) fn capacity(self) -> usize {
        self.size() - ELEMENTS
    }

    #[inline(always)]
    fn size(self) -> usize {
        self.header(SIZE) as usize
    }

    #[inline(always)]
    fn header(self, offset: usize) -> u64 {
        // SAFETY: the buffer lives, and starts with these words.
        unsafe { self.0.plus(offset).read() }
    }
}

/// Visits each word of the value at `value` that holds a buffer.
#[inline(always)]
unsafe fn each_buffer<'a>(
    value: Address,
    shape: &'a ValueShape<'a>,
    visit: &mut impl FnMut(Address, &'a ValueShape<'a>),
) {
    if shape.is_buffer() { visit(value, shape) } else { each_inner_buffer(value, shape, visit) }
}

unsafe fn each_inner_buffer<'a>(
    value: Address,
    shape: &'a ValueShape<'a>,
    visit: &mut impl FnMut(Address, &'a ValueShape<'a>),
) {
    match shape.kind {
        Kind::Scalar | Kind::Buffer => {}
        Kind::Fixed { length } => each_buffer_in_elements(value, length, shape.element(), visit),
        Kind::Struct(_) | Kind::Enum(_) => {
            for field in shape.variant(shape.tag(value)).counted {
                each_buffer(value.plus(field.offset), field.shape, visit);
            }
        }
    }
}

#[inline]
unsafe fn each_buffer_in_elements<'a>(
    first: Address,
    count: usize,
    element: &'a ValueShape<'a>,
    visit: &mut impl FnMut(Address, &'a ValueShape<'a>),
) {
    if element.is_counted {
        (0..count).for_each(|index| each_buffer(first.plus(index * element.stride), element, visit));
    }
}

/// Makes a bitwise copy of a value an owner too.
#[inline(always)]
pub unsafe fn retain<'a>(value: Address, shape: &'a ValueShape<'a>) {
    each_buffer(value, shape, &mut |holder, _| add_holder(holder));
}

pub(super) unsafe fn retain_elements<'a>(first: Address, count: usize, element: &'a ValueShape<'a>) {
    each_buffer_in_elements(first, count, element, &mut |holder, _| add_holder(holder));
}

#[inline(always)]
unsafe fn add_holder(holder: Address) {
    Buffer::at(holder).set_count(|count| count + 1);
}

pub struct Heap<'a> {
    allocator: Allocator,
    /// The bytes left in the budgets of arrays and of strings.
    room: [u64; 2],
    /// Buffers that nothing holds, whose elements are still to be dropped.
    doomed: Vec<(Buffer, &'a ValueShape<'a>)>,
    pub(super) empty: Buffer,
    pub total: HeapUse,
    /// In bytes.
    pub live: u64,
    pub peak: u64,
    pub effort: Effort,
    pub environments: super::Environments<'a>,
    files: Files,
}

impl<'a> Heap<'a> {
    pub fn new(arena: &'a Bump, limits: &Limits, environments: super::Environments<'a>, files: Files) -> Self {
        Self {
            environments,
            files,
            allocator: Allocator::new(limits.most_memory()),
            effort: Effort::new(limits.steps),
            room: [limits.array_bytes, limits.string_bytes].map(|limit| limit.unwrap_or(UNLIMITED).min(UNLIMITED)),
            doomed: Vec::new(),
            empty: Buffer::immortal(arena, 0, 0),
            total: HeapUse::default(),
            live: 0,
            peak: 0,
        }
    }

    /// Drops the value at `value`.
    #[inline(always)]
    pub unsafe fn release(&mut self, value: Address, shape: &'a ValueShape<'a>) {
        each_buffer(value, shape, &mut |holder, shape| self.release_buffer(Buffer::at(holder), shape));
    }

    pub(super) unsafe fn release_elements(&mut self, first: Address, count: usize, element: &'a ValueShape<'a>) {
        each_buffer_in_elements(first, count, element, &mut |holder, shape| {
            self.release_buffer(Buffer::at(holder), shape);
        });
    }

    #[inline(always)]
    pub unsafe fn release_buffer(&mut self, buffer: Buffer, shape: &'a ValueShape<'a>) {
        if buffer.is_unique() { self.destroy(buffer, shape) } else { buffer.set_count(|count| count - 1) }
    }

    #[inline(never)]
    unsafe fn destroy(&mut self, mut buffer: Buffer, mut shape: &'a ValueShape<'a>) {
        loop {
            if shape.is_function() {
                shape = self.environments.shape_of(buffer);
            }
            let element = shape.element();
            if element.is_open_file {
                _ = self.files.close(buffer.elements().plus(element.variant(0).fields[0].offset).read());
            }
            each_buffer_in_elements(buffer.elements(), buffer.length(), element, &mut |holder, shape| {
                let inner = Buffer::at(holder);
                if inner.is_unique() { self.doomed.push((inner, shape)) } else { inner.set_count(|count| count - 1) }
            });
            self.refund(shape, buffer.length() * element.stride);
            self.live -= buffer.size() as u64;
            self.allocator.free(buffer.0, buffer.size());
            let Some(next) = self.doomed.pop() else { return };
            (buffer, shape) = next;
        }
    }

    /// The bytes left in the budget of strings, or else of arrays.
    pub fn room(&self, of_strings: bool) -> u64 {
        self.room[usize::from(of_strings)]
    }

    pub fn lift_budgets(&mut self) {
        self.room = [UNLIMITED; 2];
    }

    #[inline]
    pub(super) fn charge(&mut self, shape: &ValueShape<'_>, bytes: usize) -> Result<(), StopCode> {
        let room = &mut self.room[usize::from(shape.ty == TypeId::STRING)];
        *room = room.checked_sub(bytes as u64).ok_or(StopCode::AllocationLimitExceeded)?;
        Ok(())
    }

    #[inline]
    pub(super) fn refund(&mut self, shape: &ValueShape<'_>, bytes: usize) {
        self.room[usize::from(shape.ty == TypeId::STRING)] += bytes as u64;
    }

    /// An empty buffer with one holder and room for `capacity` bytes.
    #[inline]
    pub(super) unsafe fn allocate(&mut self, capacity: usize) -> Result<Buffer, StopCode> {
        let size = block_size(capacity)?;
        let block = self.allocator.allocate(size).ok_or(StopCode::AllocationFailed)?;
        self.count_allocation(size);
        Ok(Buffer::start(block, 1, 0, size))
    }

    /// Gives a unique buffer room for `capacity` bytes.
    pub(super) unsafe fn grow(&mut self, buffer: Buffer, capacity: usize) -> Result<Buffer, StopCode> {
        let (length, old_size, size) = (buffer.length(), buffer.size(), block_size(capacity)?);
        let block = self.allocator.grow(buffer.0, old_size, size).ok_or(StopCode::AllocationFailed)?;
        self.count_allocation(size - old_size);
        Ok(Buffer::start(block, 1, length, size))
    }

    #[inline]
    fn count_allocation(&mut self, bytes: usize) {
        self.effort.note_bytes(bytes);
        self.total.allocated.count += 1;
        self.total.allocated.bytes += bytes as u64;
        self.live += bytes as u64;
        self.peak = self.peak.max(self.live);
    }
}

/// At least `capacity`, and all that fits in the block that it would get.
#[inline]
pub(super) fn roomy_capacity(capacity: usize) -> usize {
    (capacity.saturating_add(ELEMENTS + GRAIN - 1) / GRAIN * GRAIN) - ELEMENTS
}

#[inline]
fn block_size(capacity: usize) -> Result<usize, StopCode> {
    capacity.checked_add(ELEMENTS).ok_or(StopCode::AllocationSizeOverflow)
}
