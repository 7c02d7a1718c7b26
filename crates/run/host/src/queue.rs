//! Bytes that were read, on their way to becoming a value.
//!
//! Long input lies in pieces that come straight from the system and go back one by one as they are copied out, so it
//! is never held twice. No piece ends within a character.

use std::io::{self, Read};

use cerune_base::memory::fallibly;
use memmap2::MmapMut;

/// Long enough to hide the cost of mapping it, and short enough to hold twice.
const PIECE: usize = 4 << 20;

#[derive(Default)]
pub struct Queue {
    pieces: Vec<MmapMut>,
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
        let mut piece = MmapMut::map_anon(end).map_err(|_| io::ErrorKind::OutOfMemory)?;
        piece.copy_from_slice(&self.tail[..end]);
        self.pieces.push(piece);
        self.in_pieces += end;
        self.tail.drain(..end);
        Ok(())
    }

    pub fn is_utf8(&self) -> bool {
        self.pieces.iter().all(|piece| str::from_utf8(piece).is_ok()) && str::from_utf8(&self.tail).is_ok()
    }

    /// Empties the queue, showing each part of it to `take` with its offset.
    pub fn drain(&mut self, mut take: impl FnMut(usize, &[u8])) {
        let mut offset = 0;
        for piece in self.pieces.drain(..) {
            take(offset, &piece);
            offset += piece.len();
        }
        take(offset, &self.tail);
        self.tail.clear();
        self.in_pieces = 0;
    }

    pub fn clear(&mut self) {
        self.drain(|_, _| {});
    }
}
