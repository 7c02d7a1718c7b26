//! One function's read-only numbers and jump tables.

use std::ops::Range;

use cerune_base::Table;

use crate::Label;

/// What a jump table's words hold until its labels are bound.
const RESERVED: u64 = u64::MAX;

#[derive(Clone, Default)]
pub struct Pool {
    pub words: Vec<u64>,
    pub tables: Vec<JumpTable>,
    pub targets: Vec<Label>,
    /// By a hash of a number, the word that may already hold it.
    recent: [u32; 32],
}

/// Each entry is four bytes: the offset of a label from the start of the function.
#[derive(Clone)]
pub struct JumpTable {
    pub first_word: usize,
    /// Within [`Pool::targets`].
    pub targets: Range<usize>,
}

impl Pool {
    #[inline]
    pub fn clear(&mut self) {
        self.words.clear();
        self.tables.clear();
        self.targets.clear();
        self.recent.fill(0);
    }

    /// The offset of a word that holds `bits`.
    #[inline]
    pub fn number(&mut self, bits: u64) -> i32 {
        let word = &mut self.recent[(bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59) as usize];
        if bits == RESERVED || self.words.get(*word as usize) != Some(&bits) {
            *word = self.words.len() as u32;
            self.words.push(bits);
        }
        *word as i32 * 8
    }

    /// The new table's number and offset.
    pub fn table(&mut self, targets: impl ExactSizeIterator<Item = Label>) -> (u32, i32) {
        let (first_word, start) = (self.words.len(), self.targets.len());
        self.words.resize(first_word + targets.len().div_ceil(2), RESERVED);
        self.targets.extend(targets);
        self.tables.push(JumpTable { first_word, targets: start..self.targets.len() });
        (self.tables.len() as u32 - 1, first_word as i32 * 8)
    }

    #[inline]
    pub(crate) fn bytes(&self, labels: &Table<Label, u32>) -> Vec<u8> {
        let mut out = Vec::from_iter(self.words.iter().map(|word| word.to_le_bytes())).into_flattened();
        for table in &self.tables {
            let entries = out[table.first_word * 8..].chunks_exact_mut(4);
            for (entry, &label) in entries.zip(&self.targets[table.targets.clone()]) {
                entry.copy_from_slice(&labels[label].to_le_bytes());
            }
        }
        out
    }
}
