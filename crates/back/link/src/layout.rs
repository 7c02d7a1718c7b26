//! Gives each function, constant and datum its offset in a section, and copies them there.
//!
//! Invariant: offsets follow the order of the [`Module`] alone, so output never depends on ids or threads.

use cerune_base::{Map, Symbol, prefetch, prefetch_ahead};
use rayon::prelude::*;

use crate::window::{WINDOW_BYTES, Window};
use crate::{Error, Module, Referent};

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
    /// The positions of the data that lie in [`Section::Data`].
    initialized: Vec<usize>,
    routines: Map<Symbol, usize>,
}

/// Leaves room for headers and page alignment below 2 GiB.
const SIZE_LIMIT: u64 = (1 << 31) - (1 << 24);
const ROOM_FOR_STUBS: u64 = 1 << 20;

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
        let data: Vec<_> = data.collect();
        let initialized = (0..data.len()).filter(|&position| data[position].0 == Section::Data).collect();
        let mut routines = Map::default();
        for (routine, piece) in module.routines.iter().zip(module.functions.len()..) {
            if routines.insert(routine.name, piece).is_some() {
                return Err(Error::Duplicate(routine.name));
            }
        }
        if sizes.iter().sum::<u64>() > SIZE_LIMIT {
            return Err(Error::TooLarge);
        }
        if sizes[Section::Text as usize] > module.machine.call_range - ROOM_FOR_STUBS {
            return Err(Error::TooMuchCode(module.machine.call_range));
        }
        Ok(Self { module, sizes, text_alignment, pieces, data, initialized, routines })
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
        let unresolved = text.par_chunks_mut(WINDOW_BYTES).enumerate().map(|(number, bytes)| {
            self.fill_text(Window { start: (number * WINDOW_BYTES) as u64, bytes }, text_address, &address)
        });
        unresolved.reduce(|| None, Option::or)
    }

    /// As [`Self::write_text`], for a part.
    pub(crate) fn fill_text(
        &self,
        mut window: Window<'_>,
        text_address: u64,
        address: &impl Fn(Place) -> Option<u64>,
    ) -> Option<Place> {
        window.bytes.fill(self.module.machine.padding);
        let mut unresolved = None;
        for piece in window.overlapping(&self.pieces, |piece| piece.0) {
            prefetch_ahead(self.module.functions, piece, |later| {
                prefetch(&later.relocations);
                &later.bytes
            });
            let (code, offset) = (self.module.code(piece), self.text_offset(piece));
            let mut own = window.within(offset, code.bytes.len() as u64);
            own.put(0, &code.bytes);
            let relocations = match own.bytes.len() == code.bytes.len() {
                true => &code.relocations[..],
                false => &code.relocations[own.overlapping(&code.relocations, |field| field.offset.into())],
            };
            for relocation in relocations {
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
                let at = u64::from(relocation.offset);
                let value = value.wrapping_add_signed(relocation.addend.into());
                let field = relocation.kind.apply(code.blank(relocation), text_address + offset + at, value);
                own.put(at, &field.to_le_bytes());
            }
        }
        unresolved
    }

    /// Fills a part of [`Section::Constants`].
    pub(crate) fn fill_constants(&self, mut window: Window<'_>) {
        for piece in window.overlapping(&self.pieces, |piece| piece.1) {
            window.put(self.pieces[piece].1, &self.module.code(piece).constants);
        }
    }

    /// Fills a part of [`Section::Data`], which is zeros so far, but for its [`Self::pointers`].
    pub(crate) fn fill_data(&self, mut window: Window<'_>) {
        let offset = |&position: &usize| self.data[position].1;
        for position in &self.initialized[window.overlapping(&self.initialized, offset)] {
            window.put(offset(position), &self.module.image.data[*position].bytes);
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
    let mut table = Vec::with_capacity(2 + functions.iter().map(|code| code.calls.len()).sum::<usize>());
    table.extend([0, 0]);
    let mut end = 0_u64;
    for (position, code) in functions.iter().enumerate() {
        prefetch_ahead(functions, position, |code| &code.calls);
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
