//! Writes output files whole or not at all.

mod guard;
mod standby;
mod streamed;

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use cerune_replace::{FileMode, folder_and_name, follow_links, replace};
pub use guard::{guard, guard_default_name, guard_other_sources, guard_sources, holds_other_than_a_product};
pub use standby::Standby;

use crate::{Error, Result};

/// Replaces `path` as [`replace`] does. A link is followed, and a stream is written in place.
pub fn write_file(path: &Path, bytes: &[u8], mode: FileMode) -> Result<()> {
    let write = || match file_behind(path)? {
        Some(file) => {
            let (folder, name) = open_folder_of(&file)?;
            replace(&folder, name, bytes, mode)
        }
        None => fs::OpenOptions::new().append(true).open(path)?.write_all(bytes),
    };
    write().map_err(|cause| Error::io("write", path, &cause))
}

/// Whether `path` leads to something other than a regular file, or to one that this process was handed open.
pub fn is_stream(path: &Path) -> bool {
    matches!(file_behind(path), Ok(None))
}

/// Where the links at the end of `path` lead, even if nothing is there yet. `None` for a stream.
fn file_behind(path: &Path) -> io::Result<Option<PathBuf>> {
    match path.metadata() {
        Ok(existing) if !existing.is_file() => return Ok(None),
        // The system may forbid following a link that another user has put in a shared folder.
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
        _ => {}
    }
    let file = follow_links(path, |path| path.read_link().ok().filter(|_| !is_open_file(path)))?;
    Ok((!is_open_file(&file)).then_some(file))
}

/// `/dev/stdout` leads to one. Replacing the file behind it would lose what others have written to the stream.
fn is_open_file(path: &Path) -> bool {
    let folder = folder_and_name(path).and_then(|(folder, _)| folder.canonicalize());
    folder.is_ok_and(|folder| folder.starts_with("/proc") || folder == Path::new("/dev/fd"))
}

fn open_folder_of(file: &Path) -> io::Result<(Dir, &OsStr)> {
    let (folder, name) = folder_and_name(file)?;
    Ok((Dir::open_ambient_dir(folder, cap_std::ambient_authority())?, name))
}

/// Does `work` with the folder and name of the regular file that `path` leads to.
fn at_file<T>(path: &Path, work: impl FnOnce(&Dir, &OsStr) -> io::Result<T>) -> io::Result<T> {
    let file = file_behind(path)?.ok_or(io::ErrorKind::Unsupported)?;
    let (folder, name) = open_folder_of(&file)?;
    work(&folder, name)
}
