//! An ad hoc code signature: a hash of each page of the file, under no certificate. An Arm Mac runs nothing without one.

use object::macho;
use object::write::macho::{CodeDirectory, CodeSignatureEncoder as Encoder};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

/// Every kernel takes hashes of 4 KiB, whatever its own pages.
const PAGE_LOG: u8 = 12;
const PAGE: usize = 1 << PAGE_LOG;
const HASH_BYTES: usize = 32;
/// Not the file's name, so that the bytes do not depend on where they are written.
const IDENTIFIER: &[u8] = b"a.out\0";
/// After the outer header and its one index entry, aligned.
const DIRECTORY_OFFSET: usize = 24;

pub type Hash = [u8; HASH_BYTES];

pub fn hash(bytes: &[u8]) -> Hash {
    Sha256::digest(bytes).into()
}

pub fn page_hashes(file: &[u8]) -> Vec<Hash> {
    file.par_chunks(PAGE).with_min_len(16).map(hash).collect()
}

fn identifier_offset() -> usize {
    Encoder.code_directory_size(macho::CS_SUPPORTSEXECSEG) as usize
}

fn hashes_offset() -> usize {
    (DIRECTORY_OFFSET + identifier_offset() + IDENTIFIER.len()).next_multiple_of(16)
}

/// Of the signature for a file of `signed` bytes.
pub fn size(signed: u64) -> u64 {
    (hashes_offset() + (signed as usize).div_ceil(PAGE) * HASH_BYTES) as u64
}

/// Appends the signature. `hashes` are those of the file's pages, of which only the first `changed` bytes may have
/// changed since. The file starts with `text_size` bytes that are executable.
pub fn append(file: &mut Vec<u8>, mut hashes: Vec<Hash>, changed: usize, text_size: u64) {
    hashes.iter_mut().zip(file.chunks(PAGE)).take(changed.div_ceil(PAGE)).for_each(|(old, page)| *old = hash(page));
    let (start, size) = (file.len(), size(file.len() as u64) as u32);
    Encoder.signature_super_blob(file, size, 1);
    Encoder.blob_index(file, macho::CSSLOT_CODEDIRECTORY, DIRECTORY_OFFSET as u32);
    file.resize(start + DIRECTORY_OFFSET, 0);
    let directory = CodeDirectory {
        length: size - DIRECTORY_OFFSET as u32,
        version: macho::CS_SUPPORTSEXECSEG,
        // `strip` and `codesign` replace a linker's signature without being forced to.
        flags: macho::CS_ADHOC | macho::CS_LINKER_SIGNED,
        hash_offset: (hashes_offset() - DIRECTORY_OFFSET) as u32,
        ident_offset: identifier_offset() as u32,
        n_code_slots: hashes.len() as u32,
        code_limit: start as u64,
        hash_size: HASH_BYTES as u8,
        hash_type: macho::CS_HASHTYPE_SHA256,
        page_size: PAGE_LOG,
        exec_seg_limit: text_size,
        exec_seg_flags: macho::CS_EXECSEG_MAIN_BINARY,
        ..Default::default()
    };
    Encoder.code_directory(file, &directory);
    file.extend_from_slice(IDENTIFIER);
    file.resize(start + hashes_offset(), 0);
    file.extend_from_slice(hashes.as_flattened());
}
