//! Writes output files whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use tempfile::{NamedTempFile, TempPath};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileMode {
    Data,
    Executable,
    /// That of the file that is replaced, if there is one.
    Unchanged,
}

/// Replaces `path` by renaming a finished file over it, so that a reader, a running program or a kill never meets
/// half of one. A link is followed, and a device or pipe is written in place.
pub fn write_file(path: &Path, bytes: &[u8], mode: FileMode) -> Result<()> {
    let write = || match fs::metadata(path) {
        Ok(existing) if !existing.is_file() => fs::OpenOptions::new().write(true).open(path)?.write_all(bytes),
        Ok(_) => replace(&fs::canonicalize(path)?, bytes, mode),
        Err(_) => replace(path, bytes, mode),
    };
    write().map_err(|cause| Error::io("write", path, &cause))
}

/// Has `make` create a file under a new name in `folder`. It is removed unless it is persisted.
pub fn draft_in<T>(folder: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".cerune-").make_in(folder, make)
}

fn replace(path: &Path, bytes: &[u8], mode: FileMode) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut options = fs::OpenOptions::new();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if mode == FileMode::Executable { 0o777 } else { 0o666 });

    let (mut file, draft) = draft_in(folder, |draft| options.open(draft))?.into_parts();
    if mode == FileMode::Unchanged
        && let Ok(replaced) = fs::metadata(path)
    {
        file.set_permissions(replaced.permissions())?;
    }
    file.write_all(bytes)?;
    // Closed first: a file that is open for writing cannot be started.
    drop(file);
    // A source file cannot be made again, so it is worth the wait for the disk.
    if mode == FileMode::Unchanged { Ok(draft.persist(path)?) } else { put_in_place(draft, path) }
}

/// Before ext4 renames one file over another, it writes the new one to the disk. Exchanging them is as atomic, and
/// does not wait; the old file then goes with the draft's name.
pub fn put_in_place(draft: TempPath, path: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if path.is_file() && renameat_with(CWD, &*draft, CWD, path, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    Ok(draft.persist(path)?)
}
