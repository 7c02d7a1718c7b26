//! The bytes of the function being assembled. An instruction's bytes go in by one store of a whole word.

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

    /// Appends the low `count` bytes of `word`.
    #[inline(always)]
    pub fn put(&mut self, word: u64, count: usize) {
        let start = self.length as usize;
        match self.storage.get_mut(start..start + 8) {
            Some(room) => room.copy_from_slice(&word.to_le_bytes()),
            None => self.grow_with(word),
        }
        self.length = (start + count) as u32;
    }

    #[cold]
    fn grow_with(&mut self, word: u64) {
        self.storage.truncate(self.length as usize);
        self.storage.extend(word.to_le_bytes());
        self.storage.resize(self.storage.len() + 4096, 0);
    }

    pub fn replace(&mut self, bytes: Vec<u8>) {
        (self.length, self.storage) = (bytes.len() as u32, bytes);
    }
}
