//! A part of a file or section that is being written.

use std::ops::Range;

/// Windows of this size stay in a core's cache from when they are filled until the system has copied them.
pub(crate) const WINDOW_BYTES: usize = 256 << 10;

/// Whatever is put outside it is left to another window.
pub(crate) struct Window<'a> {
    /// The offset of `bytes` within the whole.
    pub start: u64,
    pub bytes: &'a mut [u8],
}

impl<'a> Window<'a> {
    pub fn whole(bytes: &'a mut [u8]) -> Self {
        Self { start: 0, bytes }
    }

    pub fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    /// What it has of the `size` bytes at `offset`, counted from there.
    pub fn within(&mut self, offset: u64, size: u64) -> Window<'_> {
        let local = |at: u64| (at.clamp(self.start, self.end()) - self.start) as usize;
        let range = local(offset)..local(offset + size);
        Window { start: self.start.saturating_sub(offset).min(size), bytes: &mut self.bytes[range] }
    }

    #[inline]
    pub fn put(&mut self, offset: u64, bytes: &[u8]) {
        if offset >= self.start && offset + bytes.len() as u64 <= self.end() {
            self.bytes[(offset - self.start) as usize..][..bytes.len()].copy_from_slice(bytes);
        } else {
            self.put_part(offset, bytes);
        }
    }

    #[cold]
    fn put_part(&mut self, offset: u64, bytes: &[u8]) {
        let part = self.within(offset, bytes.len() as u64);
        part.bytes.copy_from_slice(&bytes[part.start as usize..][..part.bytes.len()]);
    }

    /// Which of `rows` may lie in it. They follow each other, each from its `offset`.
    pub fn overlapping<T>(&self, rows: &[T], offset: impl Fn(&T) -> u64) -> Range<usize> {
        let first = rows.partition_point(|row| offset(row) <= self.start).saturating_sub(1);
        first..rows.partition_point(|row| offset(row) < self.end()).max(first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_of_any_size_together_hold_the_whole() {
        let rows: [(u64, &[u8]); 6] = [(0, b""), (1, b"abc"), (4, b""), (4, b"defghij"), (13, b"k"), (14, b"lm")];
        for size in 1..=20 {
            let mut file = [b'.'; 20];
            for (number, bytes) in file.chunks_mut(size).enumerate() {
                let mut window = Window { start: (number * size) as u64, bytes };
                let mut section = window.within(2, 16);
                for &(offset, bytes) in &rows[section.overlapping(&rows, |row| row.0)] {
                    section.put(offset, bytes);
                }
            }
            assert_eq!(&file, b"...abcdefghij..klm..", "{size}");
        }
    }
}
