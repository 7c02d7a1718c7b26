//! All that a program can address, and the rules for reaching it.
//!
//! Invariant: no two allocations of one run share an address, so a stale pointer is always known as one.

mod block;
mod loans;

use std::fmt;
use std::ops::Range;

use cerune_pir::abi::buffer;
use cerune_pir::{Data, Region, Ty};

pub use self::block::{Block, BlockId, Kind};
pub use self::loans::Permit;
use self::loans::{Loan, is_bookkeeping};
use crate::value::{Value, undefined};
use crate::{Checked, fault, limit};

/// Of the program's own. The interpreter needs four times as many.
const MOST_LIVE_BYTES: u64 = 1 << 29;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// A write to a count or a capacity, which is no change of the value.
    Bookkeeping,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Read { "a read" } else { "a write" })
    }
}

/// A load or a store.
#[derive(Clone, Copy)]
pub struct Scalar {
    pub pointer: Value,
    pub ty: Ty,
    pub region: Region,
}

pub struct Memory {
    blocks: Vec<Block>,
    /// The rows to use again: those of slots, and the rest. Kept apart, a row tells what a stale pointer was to.
    spare_rows: [Vec<usize>; 2],
    loans: Vec<Loan>,
    live_bytes: u64,
}

impl Memory {
    pub fn new() -> Self {
        let blocks = vec![Block::unused(BlockId::NONE)];
        Self { blocks, spare_rows: Default::default(), loans: Vec::new(), live_bytes: 0 }
    }

    /// A block of undefined bytes.
    pub fn allocate(&mut self, kind: Kind, size: u64) -> Checked<&mut Block> {
        self.live_bytes = self.live_bytes.saturating_add(size);
        if self.live_bytes > MOST_LIVE_BYTES {
            return limit(format_args!("the program needs more than {} MiB", MOST_LIVE_BYTES >> 20));
        }
        let row = match self.spare_rows[usize::from(kind == Kind::Slot)].pop() {
            Some(row) => row,
            None if self.blocks.len() == BlockId::ROWS => return limit("the program makes too many allocations"),
            None => {
                self.blocks.push(Block::unused(BlockId::first_in(self.blocks.len())));
                self.blocks.len() - 1
            }
        };
        self.blocks[row].open(kind, size as usize);
        Ok(&mut self.blocks[row])
    }

    pub fn deallocate(&mut self, id: BlockId) {
        let block = &mut self.blocks[id.row()];
        self.live_bytes -= block.size as u64;
        block.close();
        if let Some(next) = id.successor() {
            block.id = next;
            self.spare_rows[usize::from(block.kind == Kind::Slot)].push(id.row());
        }
    }

    /// Frees the block that starts at `pointer`, on the program's word.
    pub fn free(&mut self, pointer: Value) -> Checked {
        self.whole(pointer)?;
        self.check_not_lent(pointer)?;
        self.deallocate(pointer.block);
        Ok(())
    }

    pub fn live_blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| block.is_live)
    }

    /// Fills in static data. `address_of` finds the data that it points to.
    pub fn initialize(&mut self, id: BlockId, data: &Data, address_of: impl Fn(cerune_pir::DataId) -> Value) {
        let block = &mut self.blocks[id.row()];
        block.fill(0, block.size, Value::number(0));
        block.set_bytes(0, &data.bytes);
        for &(offset, target) in &data.pointers {
            block.store(offset as usize, Ty::Ptr, Region::Any, address_of(target));
        }
    }

    /// The live block that `pointer` may reach, and its offset from the start of that.
    #[inline]
    fn locate(&self, pointer: Value) -> Checked<(&Block, i64)> {
        match self.blocks.get(pointer.block.row()) {
            Some(block) if block.id == pointer.block && block.is_live && pointer.undefined == 0 => {
                Ok((block, pointer.bits.wrapping_sub(block.id.start().bits) as i64))
            }
            _ => self.dangling(pointer),
        }
    }

    #[cold]
    fn dangling<T>(&self, pointer: Value) -> Checked<T> {
        let bits = pointer.defined("an address")?;
        match self.blocks.get(pointer.block.row()).filter(|_| pointer.block.is_block()) {
            None => fault(format_args!("the number {bits:#x} is used as an address")),
            Some(block) if block.kind == Kind::Slot => fault("a slot is used after its function returned"),
            Some(_) => fault("memory is used after it was freed"),
        }
    }

    /// The block that starts at `pointer`.
    #[inline]
    pub fn whole(&mut self, pointer: Value) -> Checked<&mut Block> {
        match self.locate(pointer)? {
            (_, 0) => Ok(&mut self.blocks[pointer.block.row()]),
            (block, offset) => fault(format_args!("offset {offset} of {} is taken for its start", block.kind)),
        }
    }

    /// The buffer that a value holds.
    #[inline]
    pub fn buffer(&mut self, pointer: Value) -> Checked<&mut Block> {
        let block = self.whole(pointer)?;
        match block.kind {
            Kind::Buffer { is_dying: true, .. } => fault("a buffer is used after its count reached 0"),
            kind if !block.has_header() => fault(format_args!("{kind} is taken for a buffer")),
            _ => Ok(block),
        }
    }

    /// The offsets of `size` bytes at `pointer`, if the program may do this to them.
    #[inline]
    fn reach(&self, pointer: Value, size: u64, access: Access) -> Checked<Range<usize>> {
        let (block, offset) = self.locate(pointer)?;
        let (kind, room) = (block.kind, block.size as u64);
        if size > room || offset as u64 > room - size {
            return fault(format_args!("{access} of {size} bytes at offset {offset} of {kind}, which has {room}"));
        }
        let bytes = offset as usize..offset as usize + size as usize;
        match (access, kind) {
            (Access::Bookkeeping, _) => return Ok(bytes),
            (Access::Write, Kind::Constant) => return fault("a write to a constant"),
            (Access::Write, Kind::Buffer { is_dying: false, .. }) if block.header(buffer::COUNT) != 1 => {
                return fault(format_args!("a write to a buffer that {} values hold", block.header(buffer::COUNT)));
            }
            _ => {}
        }
        self.check_loans(pointer, &bytes, access)?;
        Ok(bytes)
    }

    /// As [`Self::reach`], and holds the access to its region.
    ///
    /// `push` and `pop` reach an element while the length leaves it out, so `may_pass_length` is asked about that.
    #[inline]
    fn reach_scalar(&self, scalar: Scalar, access: Access, may_pass_length: impl FnOnce() -> bool) -> Checked<usize> {
        let Scalar { pointer, ty, region } = scalar;
        let bytes = self.reach(pointer, ty.size().into(), access)?;
        let (block, offset) = (&self.blocks[pointer.block.row()], bytes.start);
        match (region, block.kind) {
            (Region::Any, _) => {}
            (Region::Length, _) if offset == buffer::LENGTH as usize && block.has_header() => {}
            (Region::Length, kind) => return fault(format_args!("offset {offset} of {kind} is taken for a length")),
            (Region::Value { .. }, _) if !offset.is_multiple_of(bytes.len()) => {
                return fault(format_args!("{access} of {ty} at offset {offset}, which is not aligned"));
            }
            (_, Kind::Buffer { element_size, .. }) => {
                let (first, length) = (buffer::ELEMENTS as usize, block.header(buffer::LENGTH));
                if offset < first {
                    return fault(format_args!("{access} of a value in the header of a buffer"));
                }
                if (bytes.end - first) as u64 > element_size.saturating_mul(length as u64) && !may_pass_length() {
                    let index = (offset - first) as u64 / element_size;
                    return fault(format_args!("{access} of element {index} of a buffer whose length is {length}"));
                }
            }
            _ => {}
        }
        Ok(offset)
    }

    #[inline]
    pub fn load(&self, scalar: Scalar, may_pass_length: impl FnOnce() -> bool) -> Checked<Value> {
        let offset = self.reach_scalar(scalar, Access::Read, may_pass_length)?;
        let mut value = self.blocks[scalar.pointer.block.row()].load(offset, scalar.ty, scalar.region);
        if value.block != BlockId::NONE {
            value.permit = self.permit_through(scalar.pointer.permit);
        }
        Ok(value)
    }

    #[inline]
    pub fn store(&mut self, scalar: Scalar, value: Value, may_pass_length: impl FnOnce() -> bool) -> Checked {
        let access = match scalar.region {
            Region::Any | Region::Length => self.check_header_store(scalar, value)?,
            _ => Access::Write,
        };
        let offset = self.reach_scalar(scalar, access, may_pass_length)?;
        self.blocks[scalar.pointer.block.row()].store(offset, scalar.ty, scalar.region, value);
        Ok(())
    }

    /// The runtime keeps counts and lengths by plain stores. Says what kind of access this one is.
    fn check_header_store(&self, Scalar { pointer, ty, .. }: Scalar, value: Value) -> Checked<Access> {
        let (block, offset) = self.locate(pointer)?;
        if ty.size() != 8 || block.kind == Kind::Raw || !block.has_header() {
            return Ok(Access::Write);
        }
        let is_dying = matches!(block.kind, Kind::Buffer { is_dying: true, .. });
        if offset == buffer::COUNT.into() && !is_dying {
            let (old, new) = (block.header(buffer::COUNT), value.defined("a count")? as i64);
            if new < 1 || new.abs_diff(old) > 1 {
                return fault(format_args!("the count of a buffer goes from {old} to {new}"));
            }
        } else if offset == buffer::LENGTH.into() && block.kind != Kind::Constant {
            let (length, capacity) = (value.defined("a length")? as i64, block.header(buffer::CAPACITY));
            if !(0..=capacity).contains(&length) {
                return fault(format_args!("a buffer with room for {capacity} elements gets the length {length}"));
            }
        }
        Ok(if is_bookkeeping(offset) { Access::Bookkeeping } else { Access::Write })
    }

    pub fn move_bytes(&mut self, to: Value, from: Value, size: u64, may_overlap: bool) -> Checked {
        if size == 0 {
            return Ok(());
        }
        let (source, target) = (self.reach(from, size, Access::Read)?, self.reach(to, size, Access::Write)?);
        match self.blocks.get_disjoint_mut([to.block.row(), from.block.row()]) {
            Ok([to, from]) => to.copy(target.start, Some(from), source.start, source.len()),
            Err(_) if !may_overlap && (1..source.len()).contains(&source.start.abs_diff(target.start)) => {
                return fault("the two ranges of a copy overlap");
            }
            Err(_) => self.blocks[to.block.row()].copy(target.start, None, source.start, source.len()),
        }
        Ok(())
    }

    pub fn fill_bytes(&mut self, to: Value, byte: Value, size: u64) -> Checked {
        if size > 0 {
            let target = self.reach(to, size, Access::Write)?;
            self.blocks[to.block.row()].fill(target.start, target.len(), byte);
        }
        Ok(())
    }

    /// Bytes that leave the program.
    pub fn bytes(&self, from: Value, size: u64) -> Checked<&[u8]> {
        if size == 0 {
            return Ok(&[]);
        }
        let source = self.reach(from, size, Access::Read)?;
        let bytes = self.blocks[from.block.row()].bytes(source.start, source.len());
        bytes.map_or_else(|| undefined("a byte that is given to the system"), Ok)
    }

    /// Bytes that enter the program.
    pub fn set_bytes(&mut self, to: Value, bytes: &[u8]) -> Checked {
        if !bytes.is_empty() {
            let target = self.reach(to, bytes.len() as u64, Access::Write)?;
            self.blocks[to.block.row()].set_bytes(target.start, bytes);
        }
        Ok(())
    }

    /// Whether so many bytes lie there, whatever they hold.
    pub fn check_extent(&self, at: Value, size: u64) -> Checked {
        self.reach(at, size, Access::Bookkeeping).map(drop)
    }

    pub fn check_room(&self, to: Value, size: u64) -> Checked {
        if size == 0 { Ok(()) } else { self.reach(to, size, Access::Write).map(drop) }
    }
}
