//! Bytes that were read, on their way to becoming a value.
//!
//! Long input lies in pieces that come straight from the system and go back one by one as they are copied out, so it
//! is never held twice. No piece ends within a character.

use std::io::{self, Read};
use std::ops::Range;

use cerune_base::memory::fallibly;

/// Long enough to hide the cost of mapping it, and short enough to hold twice.
const PIECE: usize = 4 << 20;

#[cfg(not(target_family = "wasm"))]
type Piece = memmap2::MmapMut;
#[cfg(target_family = "wasm")]
type Piece = Vec<u8>;

fn piece_of(bytes: &[u8]) -> io::Result<Piece> {
    #[cfg(not(target_family = "wasm"))]
    let mut piece = Piece::map_anon(bytes.len()).map_err(|_| io::ErrorKind::OutOfMemory)?;
    #[cfg(target_family = "wasm")]
    let mut piece = vec![0; bytes.len()];
    piece.copy_from_slice(bytes);
    Ok(piece)
}

#[derive(Default)]
pub struct Queue {
    pieces: Vec<Piece>,
    in_pieces: usize,
    tail: Vec<u8>,
}

impl Queue {
    pub fn length(&self) -> usize {
        self.in_pieces + self.tail.len()
    }

    /// Reads `source` to its end. The error may be [`io::ErrorKind::OutOfMemory`].
    pub(crate) fn read_from(&mut self, mut source: impl Read) -> io::Result<()> {
        while fallibly(|| source.by_ref().take(PIECE as u64).read_to_end(&mut self.tail))? == PIECE {
            self.cut_piece()?;
        }
        Ok(())
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        fallibly(|| self.tail.try_reserve(bytes.len()))?;
        self.tail.extend_from_slice(bytes);
        if self.tail.len() >= PIECE { self.cut_piece() } else { Ok(()) }
    }

    fn cut_piece(&mut self) -> io::Result<()> {
        let last_four = self.tail.len() - 4..self.tail.len();
        let end = last_four.rev().find(|&at| self.tail[at] & 0xC0 != 0x80).unwrap_or(self.tail.len());
        self.pieces.push(piece_of(&self.tail[..end])?);
        self.in_pieces += end;
        self.tail.drain(..end);
        Ok(())
    }

    pub fn byte(&self, index: usize) -> u8 {
        match index.checked_sub(self.in_pieces) {
            Some(in_tail) => self.tail[in_tail],
            None => self.parts(index..index + 1).find_map(|part| part.first().copied()).expect("it lies in a piece"),
        }
    }

    fn parts(&self, range: Range<usize>) -> impl Iterator<Item = &[u8]> {
        let mut offset = 0;
        let all = self.pieces.iter().map(|piece| &piece[..]).chain([&self.tail[..]]);
        all.map(move |bytes| overlap(bytes, &mut offset, &range))
    }

    pub fn is_utf8(&self, range: Range<usize>) -> bool {
        self.parts(range).all(|part| str::from_utf8(part).is_ok())
    }

    /// Empties the queue, showing each part of `range` to `take` with its offset in that.
    pub fn drain(&mut self, range: Range<usize>, mut take: impl FnMut(usize, &[u8])) {
        let (mut offset, mut taken) = (0, 0);
        for piece in self.pieces.drain(..) {
            let part = overlap(&piece, &mut offset, &range);
            take(taken, part);
            taken += part.len();
        }
        take(taken, overlap(&self.tail, &mut offset, &range));
        self.tail.clear();
        self.in_pieces = 0;
    }

    pub fn clear(&mut self) {
        self.drain(0..0, |_, _| {});
    }
}

/// What lies within `range` of the bytes that start at `offset`, which then moves past them.
fn overlap<'a>(bytes: &'a [u8], offset: &mut usize, range: &Range<usize>) -> &'a [u8] {
    let [start, end] = [range.start, range.end].map(|at| at.saturating_sub(*offset).min(bytes.len()));
    *offset += bytes.len();
    &bytes[start..end]
}
