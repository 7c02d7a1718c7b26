//! Reading whole files, and scratch folders.

use std::io;
use std::path::Path;

use crate::{Error, Result};

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| Error::io("read", path, &cause))
}

/// A folder that is removed with all it holds when dropped.
pub fn scratch_folder() -> Result<tempfile::TempDir> {
    let parent = std::env::temp_dir();
    scratch_folder_in(&parent).map_err(|cause| Error::io("make a folder in", &parent, &cause))
}

pub fn scratch_folder_in(parent: &Path) -> io::Result<tempfile::TempDir> {
    // The library's error ends in the random name that it tried, which tells the user nothing.
    let plain =
        |cause: io::Error| io::Error::new(cause.kind(), cause.to_string().split(" at path ").next().unwrap_or(""));
    tempfile::Builder::new().prefix(".cerune-").tempdir_in(parent).map_err(plain)
}
