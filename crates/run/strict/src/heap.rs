//! The heap: counts, and the entry points of the runtime's allocator.
//!
//! The real allocator cuts buffers out of chunks, where an overrun would land unseen in a neighbour. So its entry
//! points are done here instead, and each allocation is a block of its own, of exactly the size that was asked for.

use cerune_base::{StopCode, named_enum};
use cerune_pir::abi::buffer;

use crate::memory::{Kind, Memory};
use crate::value::Value;
use crate::{Checked, fault};

/// No machine has this much memory, so asking for it stops a program on every route.
const IMPOSSIBLE_BYTES: u64 = 1 << 40;
const HEADER_BYTES: u64 = buffer::ELEMENTS as u64;

named_enum! {
    pub enum Intercept {
        NewBuffer = "rt:heap::new_buffer",
        GrowBuffer = "rt:heap::grow_buffer",
        IntoBuffer = "rt:heap::into_buffer",
        FreeBuffer = "rt:heap::free_buffer",
        Allocate = "rt:heap::allocate",
        Resize = "rt:heap::resize",
        Release = "rt:heap::release",
        CameZeroed = "rt:heap::came_zeroed",
        /// The normal end, at which nothing may be left. It then runs as it is.
        Finish = "rt:process::finish",
    }
}

/// Whether the interpreter must see each call of the function of this name, so that no pass may inline it.
pub fn is_intercepted(name: &str) -> bool {
    Intercept::from_name(name).is_some()
}

/// The result of a call, or why the program stops in it.
pub type Answer = Result<Value, StopCode>;

const NOTHING: Answer = Ok(Value::number(0));

impl Memory {
    pub fn intercept(&mut self, call: Intercept, arguments: &[Value]) -> Checked<Answer> {
        for argument in arguments {
            argument.defined("an argument of the allocator")?;
        }
        match (call, arguments) {
            (Intercept::NewBuffer, &[length, capacity, size]) => self.new_buffer(length.bits, capacity.bits, size.bits),
            (Intercept::GrowBuffer, &[old, capacity, size]) => self.grow_buffer(old, capacity.bits, size.bits),
            (Intercept::IntoBuffer, &[old, size, length]) => {
                let new = self.new_buffer(length.bits, size.bits.wrapping_sub(HEADER_BYTES), 1)?;
                self.move_elements(new, old, length.bits)?;
                self.release_block(old, size.bits).map(|()| new)
            }
            (Intercept::FreeBuffer, &[old, size]) => {
                self.check_sole_holder(old, size.bits)?;
                self.free(old).map(|()| NOTHING)
            }
            (Intercept::Allocate, &[size]) => self.new_block(Kind::Raw, size.bits),
            (Intercept::Resize, &[old, old_size, size, used]) => {
                let new = self.new_block(Kind::Raw, size.bits)?;
                if let (Ok(new), 1..) = (new, old_size.bits) {
                    self.move_bytes(new, old, used.bits, false)?;
                    self.release_block(old, old_size.bits)?;
                }
                Ok(new)
            }
            (Intercept::Release, &[old, size]) => self.release_block(old, size.bits).map(|()| NOTHING),
            (Intercept::CameZeroed, _) => Ok(NOTHING),
            _ => fault(format_args!("`{call}` has other parameters than the interpreter expects")),
        }
    }

    pub fn new_block(&mut self, kind: Kind, size: u64) -> Checked<Answer> {
        if size >= IMPOSSIBLE_BYTES {
            return Ok(Err(StopCode::AllocationFailed));
        }
        Ok(Ok(self.allocate(kind, size)?.id.start()))
    }

    fn release_block(&mut self, old: Value, size: u64) -> Checked {
        let block = self.whole(old)?;
        if block.kind != Kind::Raw || block.size as u64 != size {
            return fault(format_args!("{} of {} bytes is released as a block of {size}", block.kind, block.size));
        }
        self.free(old)
    }

    fn new_buffer(&mut self, length: u64, capacity: u64, element_size: u64) -> Checked<Answer> {
        let Some(bytes) = capacity.checked_mul(element_size).filter(|&bytes| i64::try_from(bytes).is_ok()) else {
            return Ok(Err(StopCode::AllocationSizeOverflow));
        };
        if capacity > buffer::MAX_LENGTH as u64 {
            return Ok(Err(StopCode::AllocationFailed));
        }
        if length > capacity {
            return fault(format_args!("a buffer with room for {capacity} elements gets the length {length}"));
        }
        let new = self.new_block(Kind::Buffer { element_size, is_dying: false }, HEADER_BYTES + bytes)?;
        if let Ok(new) = new {
            let block = self.whole(new)?;
            block.set_header(buffer::COUNT, 1);
            block.set_header(buffer::LENGTH, length as i64);
            block.set_header(buffer::CAPACITY, capacity as i64);
        }
        Ok(new)
    }

    /// It always moves, so that an address from before is stale.
    fn grow_buffer(&mut self, old: Value, capacity: u64, element_size: u64) -> Checked<Answer> {
        self.check_sole_holder(old, element_size)?;
        let length = self.buffer(old)?.header(buffer::LENGTH) as u64;
        let new = self.new_buffer(length, capacity, element_size)?;
        if new.is_ok() {
            self.move_elements(new, old, length * element_size)?;
            self.free(old)?;
        }
        Ok(new)
    }

    fn move_elements(&mut self, new: Answer, old: Value, bytes: u64) -> Checked {
        let first = |start: Value| start.plus(buffer::ELEMENTS.into());
        new.map_or(Ok(()), |new| self.move_bytes(first(new), first(old), bytes, false))
    }

    /// For a buffer that is to go. The real allocator would find its size from its capacity and `size`.
    fn check_sole_holder(&mut self, old: Value, size: u64) -> Checked {
        let block = self.whole(old)?;
        let Kind::Buffer { is_dying, .. } = block.kind else {
            return fault(format_args!("{} is freed or grown as a buffer of the heap", block.kind));
        };
        let (count, capacity) = (block.header(buffer::COUNT), block.header(buffer::CAPACITY));
        if !is_dying && count != 1 {
            return fault(format_args!("a buffer that {count} values hold is freed or grown"));
        }
        let bytes = block.size as u64 - HEADER_BYTES;
        if (capacity as u64).checked_mul(size) != Some(bytes) {
            return fault(format_args!("a buffer of {bytes} bytes is freed or grown as {capacity} times {size}"));
        }
        Ok(())
    }

    #[inline]
    pub fn retain(&mut self, pointer: Value) -> Checked {
        let block = self.buffer(pointer)?;
        block.set_header(buffer::COUNT, block.header(buffer::COUNT) + 1);
        Ok(())
    }

    /// Says whether that was the last holder.
    #[inline]
    pub fn release(&mut self, pointer: Value) -> Checked<bool> {
        pointer.defined("a buffer that is released")?;
        let block = self.buffer(pointer)?;
        let count = block.header(buffer::COUNT) - 1;
        block.set_header(buffer::COUNT, count);
        if let Kind::Buffer { is_dying, .. } = &mut block.kind {
            *is_dying = count == 0;
        }
        Ok(count == 0)
    }

    pub fn check_for_leaks(&self) -> Checked {
        let mut left = self.live_blocks().filter(|block| matches!(block.kind, Kind::Buffer { .. }));
        let Some(first) = left.next() else { return Ok(()) };
        let (count, length) = (first.header(buffer::COUNT), first.header(buffer::LENGTH));
        fault(format_args!("a leak of a buffer with length {length} and count {count}, and of {} more", left.count()))
    }
}
