//! Zeros that are aligned to a page, and take no memory until they are touched.
//!
//! WebAssembly cannot give pages back, so a host there runs each program in an instance of its own.

use std::io;

#[cfg(not(target_family = "wasm"))]
pub(super) type Pages = memmap2::MmapMut;

#[cfg(not(target_family = "wasm"))]
pub(super) fn reserve(bytes: usize) -> io::Result<Pages> {
    memmap2::MmapOptions::new().len(bytes).no_reserve_swap().map_anon()
}

#[cfg(target_family = "wasm")]
pub(super) type Pages = &'static mut [u8];

/// The allocator would clear every byte, and so touch it.
#[cfg(target_family = "wasm")]
#[allow(unsafe_code)]
pub(super) fn reserve(bytes: usize) -> io::Result<Pages> {
    const PAGE: usize = 64 << 10;
    match std::arch::wasm32::memory_grow::<0>(bytes.div_ceil(PAGE)) {
        usize::MAX => Err(io::ErrorKind::OutOfMemory.into()),
        // SAFETY: the pages are new and zeroed, and the allocator uses only those that it asked for itself.
        first => {
            Ok(unsafe { std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(first * PAGE), bytes) })
        }
    }
}
