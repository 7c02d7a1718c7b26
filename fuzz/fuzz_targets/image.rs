//! Any bytes are a verified image or an error, and an image is saved as it was read.
#![no_main]

use cerune_vm::{Image, Verified};

const CHECKSUM: std::ops::Range<usize> = 12..16;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The checksum is made right, or no change would get past it.
    let mut bytes = bytes.to_vec();
    if let Some(checksum) = bytes.get(CHECKSUM.end..).map(crc32fast::hash) {
        bytes[CHECKSUM].copy_from_slice(&checksum.to_le_bytes());
    }
    if let Ok(image) = Image::decode(&bytes) {
        assert!(Image::decode(&image.encode()).as_ref() == Ok(&image));
        _ = Verified::new(image);
    }
});
