//! Making, growing and shrinking strings and dynamic arrays.
//!
//! Each `shape` here is that of the string or array, and each `holder` is the word that owns its buffer.
//! After an error the run stops, so nothing is rolled back.

use cerune_base::StopCode;
use cerune_hir::TypeId;

use super::heap::{retain_elements, roomy_capacity};
use super::{Address, Buffer, Heap, ValueShape};

#[inline]
fn byte_size(length: usize, stride: usize) -> Result<usize, StopCode> {
    length.checked_mul(stride).filter(|&bytes| bytes <= isize::MAX as usize).ok_or(StopCode::AllocationSizeOverflow)
}

/// The elements to make room for, so that appending is amortized. An array grows as in compiled code.
fn next_capacity(shape: &ValueShape<'_>, length: usize, extra: usize) -> usize {
    // With the header, 24 bytes of text fill a block, and spare most words a second step.
    let least = if shape.ty == TypeId::STRING { 24 } else { 4 };
    if extra == 0 { length } else { length.saturating_add(extra).max(2 * length).max(least) }
}

impl<'a> Heap<'a> {
    /// Stores a new buffer in `holder`, and returns its elements for the caller to write.
    #[inline]
    pub unsafe fn create(
        &mut self,
        holder: Address,
        shape: &'a ValueShape<'a>,
        length: usize,
    ) -> Result<Address, StopCode> {
        let buffer = if length == 0 {
            self.empty.set_count(|count| count + 1);
            self.empty
        } else {
            let bytes = byte_size(length, shape.element().stride)?;
            self.charge(shape, bytes)?;
            self.allocate(bytes).inspect(|buffer| buffer.set_length(length))?
        };
        buffer.store(holder);
        Ok(buffer.elements())
    }

    /// Stores a new string or `[u8]` in `holder`.
    pub unsafe fn create_bytes(
        &mut self,
        holder: Address,
        shape: &'a ValueShape<'a>,
        bytes: &[u8],
    ) -> Result<(), StopCode> {
        self.create(holder, shape, bytes.len()).map(|elements| elements.write_bytes(bytes))
    }

    /// Stores in `holder` a new buffer with copies of `length` elements.
    pub unsafe fn create_copy(
        &mut self,
        holder: Address,
        shape: &'a ValueShape<'a>,
        first: Address,
        length: usize,
    ) -> Result<(), StopCode> {
        self.create(holder, shape, length).map(|elements| copy_elements(first, elements, length, shape.element()))
    }

    /// Stores in `holder` a string with room for `extra` more bytes. If it `continues`, it takes the place of the
    /// shared one there, and starts with its text.
    pub unsafe fn start_string(
        &mut self,
        holder: Address,
        shape: &'a ValueShape<'a>,
        continues: bool,
        extra: usize,
    ) -> Result<(), StopCode> {
        let old = continues.then(|| Buffer::at(holder));
        let text = old.map_or(&[][..], |old| old.bytes());
        // Parts whose length was only guessed may use what the allocator would add anyway.
        self.allocate(roomy_capacity(text.len().saturating_add(extra)))?.store(holder);
        old.inspect(|old| old.set_count(|count| count - 1));
        self.append(holder, shape, text)
    }

    /// Makes `holder` the only holder of its buffer, with room for `extra` more elements.
    #[inline]
    pub unsafe fn reserve(
        &mut self,
        holder: Address,
        shape: &'a ValueShape<'a>,
        extra: usize,
    ) -> Result<Buffer, StopCode> {
        let buffer = Buffer::at(holder);
        let needed = byte_size(buffer.length().saturating_add(extra), shape.element().stride)?;
        if buffer.is_unique() && needed <= buffer.capacity() { Ok(buffer) } else { self.replace(holder, shape, extra) }
    }

    #[inline(never)]
    unsafe fn replace(&mut self, holder: Address, shape: &'a ValueShape<'a>, extra: usize) -> Result<Buffer, StopCode> {
        let (old, element) = (Buffer::at(holder), shape.element());
        let capacity = byte_size(next_capacity(shape, old.length(), extra), element.stride)?;
        let new = if old.is_unique() {
            self.grow(old, capacity)?
        } else {
            self.charge(shape, old.length() * element.stride)?;
            let new = self.allocate(capacity)?;
            copy_elements(old.elements(), new.elements(), old.length(), element);
            new.set_length(old.length());
            old.set_count(|count| count - 1);
            self.total.duplicated.count += u64::from(old.length() > 0);
            self.total.duplicated.bytes += (old.length() * element.stride) as u64;
            new
        };
        new.store(holder);
        Ok(new)
    }

    /// Lengthens the buffer by `extra` elements, and returns the first for the caller to write.
    #[inline]
    pub unsafe fn extend(
        &mut self,
        holder: Address,
        shape: &'a ValueShape<'a>,
        extra: usize,
    ) -> Result<Address, StopCode> {
        let stride = shape.element().stride;
        self.charge(shape, byte_size(extra, stride)?)?;
        let buffer = self.reserve(holder, shape, extra)?;
        let length = buffer.length();
        buffer.set_length(length + extra);
        Ok(buffer.elements().plus(length * stride))
    }

    /// Appends to a string or `[u8]` bytes that do not lie in its buffer, or else that another holder keeps.
    #[inline]
    pub unsafe fn append(&mut self, holder: Address, shape: &'a ValueShape<'a>, bytes: &[u8]) -> Result<(), StopCode> {
        if !bytes.is_empty() {
            self.extend(holder, shape, bytes.len())?.write_bytes(bytes);
        }
        Ok(())
    }

    /// Shortens a unique buffer. The caller has moved the elements beyond `length` out.
    #[inline]
    pub unsafe fn forget_tail(&mut self, buffer: Buffer, shape: &'a ValueShape<'a>, length: usize) {
        self.refund(shape, (buffer.length() - length) * shape.element().stride);
        buffer.set_length(length);
    }

    /// Drops the elements beyond `length`, if there are any.
    pub unsafe fn truncate(
        &mut self,
        holder: Address,
        shape: &'a ValueShape<'a>,
        length: usize,
    ) -> Result<(), StopCode> {
        let (buffer, element) = (Buffer::at(holder), shape.element());
        if length >= buffer.length() {
            return Ok(());
        }
        if !buffer.is_unique() {
            buffer.set_count(|count| count - 1);
            return self.create_copy(holder, shape, buffer.elements(), length);
        }
        self.release_elements(buffer.elements().plus(length * element.stride), buffer.length() - length, element);
        self.forget_tail(buffer, shape, length);
        Ok(())
    }
}

/// Writes owning copies of `count` elements.
pub unsafe fn copy_elements<'a>(first: Address, target: Address, count: usize, element: &'a ValueShape<'a>) {
    first.copy_bytes(target, count * element.stride);
    retain_elements(target, count, element);
}

/// Writes `count` owning copies of the value at `value` as elements.
pub unsafe fn repeat_element<'a>(value: Address, target: Address, count: usize, element: &'a ValueShape<'a>) {
    /// Copying more at once would leave the cache.
    const LONGEST_RUN: usize = 1024;
    if count == 0 {
        return;
    }
    element.pack(value, target);
    let mut written = 1;
    while written < count {
        let run = written.min(count - written).min(LONGEST_RUN);
        target.copy_bytes(target.plus(written * element.stride), run * element.stride);
        written += run;
    }
    retain_elements(target, count, element);
}
