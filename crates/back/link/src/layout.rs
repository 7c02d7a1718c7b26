//! Gives each function, constant and datum its offset in a section, and copies them there.
//!
//! Invariant: offsets follow the order of the [`Module`] alone, so output never depends on ids or threads.

use cerune_base::{Map, Symbol, prefetch};
use rayon::prelude::*;

use crate::{Error, Module, Referent, RelocationKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Text,
    Constants,
    Data,
    /// Data that is all zeros, and takes no room in the file.
    Zeros,
}

/// What a [`Referent`] comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Within(Section, u64),
    Outside(Symbol),
    Number(u32),
}

pub struct Layout<'a> {
    pub module: &'a Module<'a>,
    sizes: [u64; 4],
    text_alignment: u64,
    /// For each piece, the offsets of its code and of its constants.
    pieces: Vec<(u64, u64)>,
    data: Vec<(Section, u64)>,
    routines: Map<Symbol, usize>,
}

/// Leaves room for headers and page alignment below 2 GiB.
const SIZE_LIMIT: u64 = (1 << 31) - (1 << 24);
/// Less than this is not worth handing to another thread.
const BYTES_PER_JOB: u64 = 128 << 10;

impl<'a> Layout<'a> {
    pub fn new(module: &'a Module<'a>) -> Result<Self, Error> {
        let mut sizes = [0_u64; 4];
        let mut reserve = |section: Section, size: usize, alignment: u64| {
            let offset = sizes[section as usize].next_multiple_of(alignment);
            sizes[section as usize] = offset + size as u64;
            offset
        };
        let mut text_alignment = 16;
        let pieces = (0..module.piece_count()).map(|piece| {
            let code = module.code(piece);
            text_alignment = text_alignment.max(1 << code.alignment_log);
            let text = reserve(Section::Text, code.bytes.len(), 1 << code.alignment_log);
            (text, reserve(Section::Constants, code.constants.len(), 8))
        });
        let pieces = pieces.collect();
        let data = module.image.data.iter().map(|data| {
            let section = Section::of(data);
            (section, reserve(section, data.size as usize, 8))
        });
        let data = data.collect();
        let mut routines = Map::default();
        for (routine, piece) in module.routines.iter().zip(module.functions.len()..) {
            if routines.insert(routine.name, piece).is_some() {
                return Err(Error::Duplicate(routine.name));
            }
        }
        if sizes.iter().sum::<u64>() > SIZE_LIMIT {
            return Err(Error::TooLarge);
        }
        Ok(Self { module, sizes, text_alignment, pieces, data, routines })
    }

    pub fn size(&self, section: Section) -> u64 {
        self.sizes[section as usize]
    }

    pub fn alignment(&self, section: Section) -> u64 {
        if section == Section::Text { self.text_alignment } else { 8 }
    }

    /// Where a piece's code starts within [`Section::Text`].
    pub fn text_offset(&self, piece: usize) -> u64 {
        self.pieces[piece].0
    }

    pub fn routine_offset(&self, name: Symbol) -> Option<u64> {
        self.routines.get(&name).map(|&piece| self.text_offset(piece))
    }

    /// What `target` means in the code of `piece`.
    #[inline]
    pub fn place(&self, piece: usize, target: Referent) -> Place {
        let image = self.module.image;
        match target {
            Referent::Function(func) => Place::Within(Section::Text, self.text_offset(image.function_position(func))),
            Referent::Data(data) => {
                let (section, offset) = self.data[image.data_position(data)];
                Place::Within(section, offset)
            }
            Referent::Named(name) => {
                self.routine_offset(name).map_or(Place::Outside(name), |offset| Place::Within(Section::Text, offset))
            }
            Referent::Constants => Place::Within(Section::Constants, self.pieces[piece].1),
            Referent::FirstNode(func) => Place::Number(image.numbering.first_node(func)),
        }
    }

    /// Fills `text`, the whole of [`Section::Text`], which will lie at `text_address`. `address` is asked about places
    /// in other sections and outside. The fields for which it has no answer are left, and the first is returned.
    pub fn write_text(
        &self,
        text: &mut [u8],
        text_address: u64,
        address: impl Fn(Place) -> Option<u64> + Sync,
    ) -> Option<Place> {
        let mut jobs = Vec::new();
        let (mut rest, mut first) = (text, 0);
        for piece in 1..self.pieces.len() {
            let size = self.text_offset(piece) - self.text_offset(first);
            if size >= BYTES_PER_JOB {
                let (job, after) = rest.split_at_mut(size as usize);
                jobs.push((first..piece, job));
                (rest, first) = (after, piece);
            }
        }
        if jobs.is_empty() {
            return self.write_pieces(0..self.pieces.len(), rest, text_address, &address);
        }
        jobs.push((first..self.pieces.len(), rest));
        let unresolved =
            jobs.into_par_iter().map(|(pieces, out)| self.write_pieces(pieces, out, text_address, &address));
        unresolved.reduce(|| None, Option::or)
    }

    fn write_pieces(
        &self,
        pieces: std::ops::Range<usize>,
        out: &mut [u8],
        text_address: u64,
        address: &impl Fn(Place) -> Option<u64>,
    ) -> Option<Place> {
        let base = self.pieces.get(pieces.start)?.0;
        let (mut unresolved, mut written) = (None, 0);
        for piece in pieces {
            if let Some(later) = self.module.functions.get(piece + 1) {
                prefetch(&later.relocations);
                prefetch(&later.bytes);
            }
            let (code, offset) = (self.module.code(piece), self.text_offset(piece));
            let start = (offset - base) as usize;
            out[written..start].fill(self.module.machine.padding);
            written = start + code.bytes.len();
            let bytes = &mut out[start..written];
            bytes.copy_from_slice(&code.bytes);
            for relocation in &code.relocations {
                let place = self.place(piece, relocation.target);
                let value = match place {
                    Place::Within(Section::Text, offset) => Some(text_address + offset),
                    Place::Number(number) => Some(number.into()),
                    _ => address(place),
                };
                let Some(value) = value else {
                    unresolved = unresolved.or(Some(place));
                    continue;
                };
                let from = match relocation.kind {
                    RelocationKind::Relative32 | RelocationKind::Call32 => {
                        text_address + offset + u64::from(relocation.offset)
                    }
                    RelocationKind::Number32 => 0,
                };
                let field = (value.wrapping_sub(from) as i32).wrapping_add(relocation.addend);
                bytes[relocation.offset as usize..][..4].copy_from_slice(&field.to_le_bytes());
            }
        }
        out[written..].fill(self.module.machine.padding);
        unresolved
    }

    /// Fills `constants`, the whole of [`Section::Constants`].
    pub fn write_constants(&self, constants: &mut [u8]) {
        for (piece, &(_, offset)) in self.pieces.iter().enumerate() {
            let own = &self.module.code(piece).constants;
            constants[offset as usize..][..own.len()].copy_from_slice(own);
        }
    }

    /// Fills `data`, the whole of [`Section::Data`] and zeros so far, but for its [`Self::pointers`].
    pub fn write_data(&self, data: &mut [u8]) {
        for (datum, &(section, offset)) in self.module.image.data.iter().zip(&self.data) {
            if section == Section::Data {
                data[offset as usize..][..datum.bytes.len()].copy_from_slice(&datum.bytes);
            }
        }
    }

    /// Each offset in [`Section::Data`] at which an address of eight bytes belongs, and what it points to.
    pub fn pointers(&self) -> impl Iterator<Item = (u64, Section, u64)> {
        let image = self.module.image;
        image.data.iter().zip(&self.data).flat_map(move |(datum, &(_, start))| {
            datum.pointers.iter().map(move |&(field, target)| {
                let (section, offset) = self.data[image.data_position(target)];
                (start + u64::from(field), section, offset)
            })
        })
    }
}

/// The table that `rt:calls` reads, for `functions` laid out from the start of [`Section::Text`].
pub fn call_table(image: &cerune_pir::Image, functions: &[&crate::Code]) -> Vec<u64> {
    let (mut table, mut end) = (vec![0, 0], 0_u64);
    for code in functions {
        let start = end.next_multiple_of(1 << code.alignment_log);
        table.extend(
            code.calls
                .iter()
                .map(|call| (start + u64::from(call.resume)) << 32 | u64::from(image.numbering.number(call.site))),
        );
        end = start + code.bytes.len() as u64;
    }
    (table[0], table[1]) = (end, table.len() as u64 - 2);
    table
}

impl Section {
    pub const ALL: [Self; 4] = [Self::Text, Self::Constants, Self::Data, Self::Zeros];

    pub fn of(data: &cerune_pir::Data) -> Self {
        if data.bytes.is_empty() && data.pointers.is_empty() { Self::Zeros } else { Self::Data }
    }
}
