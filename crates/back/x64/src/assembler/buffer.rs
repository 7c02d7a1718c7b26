//! The bytes of the function being assembled. An instruction's bytes go in by one store of a whole word.

const WORD: u32 = 8;
const GROWTH: usize = 4096;

#[derive(Default)]
pub struct Buffer {
    /// Past `length` it holds leftovers.
    storage: Vec<u8>,
    length: u32,
}

impl Buffer {
    pub fn clear(&mut self) {
        self.length = 0;
    }

    #[inline(always)]
    pub fn length(&self) -> u32 {
        self.length
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.storage[..self.length as usize]
    }

    /// Makes room for `count` more bytes, and gives a length below which there is still that much.
    pub fn reserve(&mut self, count: u32) -> u32 {
        let spare = (count + WORD) as usize;
        if self.storage.len() <= self.length as usize + spare {
            self.storage.resize(self.length as usize + spare + GROWTH, 0);
        }
        (self.storage.len() - spare) as u32
    }

    /// Appends the low `count` bytes of `word`, for which room has been reserved.
    #[inline(always)]
    pub fn put(&mut self, word: u64, count: usize) {
        let start = self.length as usize;
        self.storage[start..start + WORD as usize].copy_from_slice(&word.to_le_bytes());
        self.length = (start + count) as u32;
    }

    /// `bytes` are no more than it has.
    pub fn replace(&mut self, bytes: &[u8]) {
        self.storage[..bytes.len()].copy_from_slice(bytes);
        self.length = bytes.len() as u32;
    }
}
