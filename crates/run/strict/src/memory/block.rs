//! One allocation: its bytes, and what is known of each.

use std::fmt;

use cerune_pir::abi::buffer;
use cerune_pir::{Region, Ty};

use super::Permit;
use crate::value::Value;

/// Names one allocation for the whole run: a row of the table of blocks, and how often that row was used before.
/// It is also the upper half of each address in the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockId(u32);

impl BlockId {
    /// A mere number. Row 0 holds no block.
    pub const NONE: Self = Self(0);
    /// Some of the bytes of an address, on their way from one place in memory to another.
    const FRAGMENT: Self = Self(u32::MAX);
    pub(super) const ROWS: usize = 1 << 22;

    pub(super) fn first_in(row: usize) -> Self {
        Self(row as u32)
    }

    /// The next block of the same row. Ids stay below 2^31, so that an address is positive as an `i64`.
    pub(super) fn successor(self) -> Option<Self> {
        Some(Self(self.0 + Self::ROWS as u32)).filter(|next| next.0 < 1 << 31)
    }

    #[inline]
    pub(super) fn row(self) -> usize {
        self.0 as usize % Self::ROWS
    }

    #[inline]
    pub fn around(address: u64) -> Self {
        Self((address >> 32) as u32)
    }

    /// A block starts in the middle of its range, so that an address a little before it still names it.
    #[inline]
    pub fn start(self) -> Value {
        Value { block: self, ..Value::number(u64::from(self.0) << 32 | 1 << 31) }
    }

    #[inline]
    pub(super) fn is_block(self) -> bool {
        self != Self::NONE && self != Self::FRAGMENT
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Slot,
    Constant,
    /// Memory that the runtime uses as it likes.
    Raw,
    Buffer {
        element_size: u64,
        /// Its count has reached 0, and that word is now the runtime's own.
        is_dying: bool,
    },
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Slot => "a slot",
            Self::Constant => "a constant",
            Self::Raw => "a block of the runtime",
            Self::Buffer { .. } => "a buffer",
        })
    }
}

/// Each byte of a block has one byte in each plane. All zeros is a byte that was never written.
#[derive(Clone, Copy)]
enum Plane {
    Data,
    /// A 1 for each bit that is defined.
    Defined,
    /// `ADDRESS`, and in `TYPE` one more than the [`Ty`] of the [`Region::Value`] that stored it, or 0.
    Marks,
    /// The `field` of that region.
    Field,
}

const PLANES: [Plane; 4] = [Plane::Data, Plane::Defined, Plane::Marks, Plane::Field];
const ADDRESS: u8 = 0x80;
const TYPE: u8 = 0x0F;
/// After each plane, so that any scalar can be read as a word.
const PADDING: usize = 8;
/// A larger block gets fresh pages, which cost nothing until they are touched.
const MOST_REUSED_BYTES: usize = 4096;

pub struct Block {
    pub id: BlockId,
    pub kind: Kind,
    pub is_live: bool,
    pub size: usize,
    /// The last parameter that was given part of it, among the calls under way.
    pub(super) newest_loan: Permit,
    planes: Vec<u8>,
}

#[inline]
fn repeated(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

#[inline]
fn mask_of(ty: Ty) -> u64 {
    u64::MAX >> (64 - ty.bits())
}

impl Block {
    pub(super) fn unused(id: BlockId) -> Self {
        Self { id, kind: Kind::Raw, is_live: false, size: 0, newest_loan: Permit::ANY, planes: Vec::new() }
    }

    pub(super) fn open(&mut self, kind: Kind, size: usize) {
        (self.kind, self.size, self.is_live) = (kind, size, true);
        let bytes = PLANES.len() * (size + PADDING);
        if bytes > MOST_REUSED_BYTES {
            self.planes = vec![0; bytes];
        } else {
            self.planes.clear();
            self.planes.resize(bytes, 0);
        }
    }

    pub(super) fn close(&mut self) {
        self.is_live = false;
        if self.planes.len() > MOST_REUSED_BYTES {
            self.planes = Vec::new();
        }
    }

    #[inline]
    fn range(&self, plane: Plane, offset: usize, size: usize) -> std::ops::Range<usize> {
        let start = plane as usize * (self.size + PADDING) + offset;
        start..start + size
    }

    #[inline]
    fn word(&self, plane: Plane, offset: usize) -> u64 {
        u64::from_le_bytes(self.planes[self.range(plane, offset, 8)].try_into().expect("the range has eight bytes"))
    }

    #[inline]
    fn set_word(&mut self, plane: Plane, offset: usize, mask: u64, word: u64) {
        let (range, merged) = (self.range(plane, offset, 8), self.word(plane, offset) & !mask | word & mask);
        self.planes[range].copy_from_slice(&merged.to_le_bytes());
    }

    /// One of the words of a buffer's header.
    #[inline]
    pub fn header(&self, offset: i32) -> i64 {
        self.word(Plane::Data, offset as usize) as i64
    }

    #[inline]
    pub fn set_header(&mut self, offset: i32, word: i64) {
        self.store(offset as usize, Ty::I64, Region::Any, Value::number(word as u64));
    }

    /// Whether it starts with a header. Besides the heap's, constants do, and so does the runtime's buffer for output.
    #[inline]
    pub fn has_header(&self) -> bool {
        match self.kind {
            Kind::Buffer { .. } => true,
            _ if self.size < buffer::ELEMENTS as usize => false,
            Kind::Slot => false,
            Kind::Constant => self.header(buffer::COUNT) > buffer::IMMORTAL / 2,
            Kind::Raw => self.word(Plane::Defined, 0) == u64::MAX && self.header(buffer::COUNT) > 0,
        }
    }

    #[inline]
    pub(super) fn load(&self, offset: usize, ty: Ty, region: Region) -> Value {
        let mask = mask_of(ty);
        let (bits, marks) = (self.word(Plane::Data, offset), self.word(Plane::Marks, offset) & mask);
        if let Region::Value { field } = region
            && !self.was_stored_as(offset, ty, field, marks)
        {
            return Value::UNDEFINED.wrapped(ty);
        }
        let block = match ty.size() {
            _ if marks & repeated(ADDRESS) != repeated(ADDRESS) & mask => BlockId::NONE,
            8 => BlockId::around(bits),
            _ => BlockId::FRAGMENT,
        };
        Value { bits, undefined: !self.word(Plane::Defined, offset), block, permit: Permit::ANY }.wrapped(ty)
    }

    /// Whether the regions allow a load to see the stores that made these bytes. If not, a pass may reorder the two.
    #[inline]
    fn was_stored_as(&self, offset: usize, ty: Ty, field: u8, marks: u64) -> bool {
        let agrees = |found: u64, wanted: u8| {
            found == 0
                || found == repeated(wanted) & mask_of(ty)
                || found.to_le_bytes().iter().all(|&byte| byte == 0 || byte == wanted)
        };
        agrees(marks & repeated(TYPE), ty as u8 + 1)
            && (field == 0 || agrees(self.word(Plane::Field, offset) & mask_of(ty), field))
    }

    #[inline]
    pub(super) fn store(&mut self, offset: usize, ty: Ty, region: Region, value: Value) {
        let (mut marks, field) = match region {
            Region::Value { field } => (ty as u8 + 1, field),
            _ => (0, 0),
        };
        let is_whole_address = value.block != BlockId::NONE && value.block == BlockId::around(value.bits);
        if is_whole_address || value.block == BlockId::FRAGMENT {
            marks |= ADDRESS;
        }
        for (plane, word) in PLANES.into_iter().zip([value.bits, !value.undefined, repeated(marks), repeated(field)]) {
            self.set_word(plane, offset, mask_of(ty), word);
        }
    }

    pub(super) fn fill(&mut self, offset: usize, size: usize, byte: Value) {
        for (plane, byte) in PLANES.into_iter().zip([byte.bits as u8, !byte.undefined as u8, 0, 0]) {
            let range = self.range(plane, offset, size);
            self.planes[range].fill(byte);
        }
    }

    /// Copies from `source`, or with `None` from this block. The bytes forget their region: a copy overlaps any.
    pub(super) fn copy(&mut self, offset: usize, source: Option<&Self>, from: usize, size: usize) {
        for plane in [Plane::Data, Plane::Defined, Plane::Marks] {
            let (to, from) = (self.range(plane, offset, size), source.unwrap_or(self).range(plane, from, size));
            match source {
                Some(source) => self.planes[to].copy_from_slice(&source.planes[from]),
                None => self.planes.copy_within(from, to.start),
            }
        }
        let (marks, fields) = (self.range(Plane::Marks, offset, size), self.range(Plane::Field, offset, size));
        self.planes[marks].iter_mut().for_each(|marks| *marks &= ADDRESS);
        self.planes[fields].fill(0);
    }

    /// `None` if any is undefined.
    pub(super) fn bytes(&self, offset: usize, size: usize) -> Option<&[u8]> {
        let is_defined = self.planes[self.range(Plane::Defined, offset, size)].iter().all(|&bits| bits == u8::MAX);
        is_defined.then(|| &self.planes[self.range(Plane::Data, offset, size)])
    }

    pub(super) fn set_bytes(&mut self, offset: usize, bytes: &[u8]) {
        self.fill(offset, bytes.len(), Value::number(0));
        let range = self.range(Plane::Data, offset, bytes.len());
        self.planes[range].copy_from_slice(bytes);
    }
}
