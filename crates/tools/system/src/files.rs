//! Reading whole files, and scratch folders.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use crate::{Error, Result};

/// When the file was last written, renamed or given another time. Only on Unix can no program set this back.
pub fn last_change(path: &Path) -> Option<SystemTime> {
    let file = path.metadata().ok()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let since_epoch = std::time::Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
        SystemTime::UNIX_EPOCH.checked_add(since_epoch)
    }
    #[cfg(not(unix))]
    file.modified().ok()
}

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
