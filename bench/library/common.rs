//! What the library's benchmarks share; `common.ceru` is its twin.

use std::hash::{BuildHasherDefault, Hasher};

pub fn size() -> usize {
    std::env::args().nth(1).unwrap().parse().unwrap()
}

/// The `index`th of a fixed sequence of random numbers.
pub fn random(index: usize) -> u64 {
    let mut bits = (index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}

/// One of `kinds` words.
pub fn word(index: usize, kinds: u64) -> String {
    format!("word{}", random(index) % kinds)
}

/// A JSON array of so many records, as a web service would send it.
pub fn records(count: usize) -> String {
    let mut out = String::from("[");
    for index in 0..count {
        let (bits, name) = (random(index), word(index, 50_000));
        out += if index == 0 { "\n" } else { ",\n" };
        out += &format!(r#"{{"id": {}, "name": "{name}", "active": {}, "parent": null, "#, bits >> 20, bits % 3 == 0);
        out += &format!(r#""score": {}.{}5, "tags": ["{name}", "café", {}], "#, bits % 997, bits % 89, bits % 100);
        out += &format!(r#""note": {{"text": "A \"longer\" line about {name}, with an end.\n", "rank": {index}}}}}"#);
    }
    out + "]"
}

/// hashbrown with a folded multiply, like its own default, in place of the standard library's slower SipHash.
pub type Map<K, V> = std::collections::HashMap<K, V, BuildHasherDefault<Folded>>;

#[derive(Default)]
pub struct Folded(u64);

impl Hasher for Folded {
    fn write_u64(&mut self, word: u64) {
        let product = u128::from(self.0 ^ word ^ 0x243F_6A88_85A3_08D3) * 0x9E37_79B9_7F4A_7C15;
        self.0 = (product >> 64) as u64 ^ product as u64;
    }

    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|&word| self.write_u64(u64::from_le_bytes(word)));
        self.write_u64(rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)));
    }

    fn write_u8(&mut self, byte: u8) {
        self.0 ^= u64::from(byte);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
