//! Hashing: SHA-256's rounds over made-up constants, and a CRC. The size is the number of blocks.

#[path = "../../library/common.rs"]
pub mod common;

fn compress(state: &mut [u32; 8], words: &mut [u32; 64], keys: &[u32]) {
    let spread = |word: u32, [a, b, c]: [u32; 3]| word.rotate_right(a) ^ word.rotate_right(b) ^ word.rotate_right(c);
    let sum = |terms: &[u32]| terms.iter().fold(0, |sum: u32, &term| sum.wrapping_add(term));
    for i in 16..64 {
        let (far, near) = (words[i - 15], words[i - 2]);
        let far = far.rotate_right(7) ^ far.rotate_right(18) ^ far >> 3;
        let near = near.rotate_right(17) ^ near.rotate_right(19) ^ near >> 10;
        words[i] = sum(&[words[i - 16], words[i - 7], far, near]);
    }
    let mut s = *state;
    for i in 0..64 {
        let first = sum(&[s[7], spread(s[4], [6, 11, 25]), s[4] & s[5] ^ !s[4] & s[6], keys[i], words[i]]);
        let second = spread(s[0], [2, 13, 22]).wrapping_add(s[0] & s[1] ^ s[0] & s[2] ^ s[1] & s[2]);
        s = [first.wrapping_add(second), s[0], s[1], s[2], s[3].wrapping_add(first), s[4], s[5], s[6]];
    }
    state.iter_mut().zip(s).for_each(|(word, added)| *word = word.wrapping_add(added));
}

fn main() {
    let keys: Vec<u32> = (0..256).map(|i| common::random(i) as u32).collect();
    let (mut state, mut words, mut check) = ([1; 8], [0; 64], 0_u32);
    for _ in 0..common::size() {
        for i in 0..16 {
            check = keys[((check ^ state[i % 8]) & 255) as usize] ^ check >> 8;
            words[i] = check;
        }
        compress(&mut state, &mut words, &keys);
    }
    println!("{}", state[0] ^ check);
}
