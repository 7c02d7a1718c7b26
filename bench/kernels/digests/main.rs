//! Hashing: SHA-1 rounds and a CRC-32 over a block, counted in an open table. The size is the number of blocks.

const SLOTS: usize = 65536;

struct Table {
    keys: Vec<u32>,
    counts: Vec<i64>,
    used: i64,
}

fn compress(state: &mut [u32; 5], block: &[u8]) {
    let mut words = [0u32; 80];
    for (word, bytes) in words.iter_mut().zip(block.chunks_exact(4)) {
        *word = u32::from_be_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
    }
    for i in 16..80 {
        words[i] = (words[i - 3] ^ words[i - 8] ^ words[i - 14] ^ words[i - 16]).rotate_left(1);
    }
    let [mut a, mut b, mut c, mut d, mut e] = *state;
    for (i, &word) in words.iter().enumerate() {
        let mixed = match i {
            0..20 => (b & c | !b & d).wrapping_add(0x5A827999),
            20..40 => (b ^ c ^ d).wrapping_add(0x6ED9EBA1),
            40..60 => (b & c | b & d | c & d).wrapping_add(0x8F1BBCDC),
            _ => (b ^ c ^ d).wrapping_add(0xCA62C1D6),
        };
        let next = a.rotate_left(5).wrapping_add(mixed).wrapping_add(e).wrapping_add(word);
        (e, d, c, b, a) = (d, c, b.rotate_left(30), a, next);
    }
    for (word, more) in state.iter_mut().zip([a, b, c, d, e]) {
        *word = word.wrapping_add(more);
    }
}

fn crc_table() -> Vec<u32> {
    let step = |word: u32, _| if word & 1 == 1 { 0xEDB88320 ^ word >> 1 } else { word >> 1 };
    (0..256).map(|word| (0..8).fold(word, step)).collect()
}

fn crc(table: &[u32], block: &[u8]) -> u32 {
    !block.iter().fold(u32::MAX, |word, &byte| table[((word ^ u32::from(byte)) & 255) as usize] ^ word >> 8)
}

impl Table {
    fn count(&mut self, key: u32) {
        let mut slot = (key.wrapping_mul(2654435761) >> 16) as usize;
        while self.counts[slot] != 0 && self.keys[slot] != key {
            slot = (slot + 1) % SLOTS;
        }
        if self.counts[slot] == 0 {
            self.keys[slot] = key;
            self.used += 1;
        }
        self.counts[slot] += 1;
    }
}

fn main() {
    let size: usize = std::env::args().nth(1).and_then(|text| text.parse().ok()).unwrap_or(1);
    let crcs = crc_table();
    let mut table = Table { keys: vec![0; SLOTS], counts: vec![0; SLOTS], used: 0 };
    let mut state = [0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0];
    let mut block = vec![0; 64];
    for i in 0..size {
        compress(&mut state, &block);
        block[i % 64] = state[0] as u8;
        table.count(crc(&crcs, &block) % 50000);
    }
    println!("{}", state[4]);
    println!("{}", table.used);
}
