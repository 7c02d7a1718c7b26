//! Gives a file new contents, and changes nothing else about it.
//!
//! A finished draft with the file's owner and permissions is renamed over it, so a reader, a running program or a kill
//! never meets half of one. All of it happens within one open folder, which may be a sandbox's.

mod access;
mod draft;
mod signals;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
pub use draft::Draft;
pub use signals::Uninterrupted;

/// As many links as Linux follows in one path.
pub const MAX_LINKS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileMode {
    Data,
    Executable,
    /// A user's own file, which cannot be made again. If a new file could not have its owner, it is written in place.
    Source,
}

/// Creates or replaces the regular file `name`, which is no link. A read-only file is refused.
pub fn replace(folder: &Dir, name: &OsStr, bytes: &[u8], mode: FileMode) -> io::Result<()> {
    Draft::new(folder, name, mode)?.put_at(folder, name, bytes)
}

/// The path at the end of a chain of links, which need not exist. `read_link` gives `None` for what is no link.
pub fn follow_links(path: &Path, mut read_link: impl FnMut(&Path) -> Option<PathBuf>) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..=MAX_LINKS {
        match read_link(&path) {
            Some(target) => path.set_file_name(target),
            None => return Ok(path),
        }
    }
    Err(io::Error::other("it leads through too many links"))
}

/// Fails for a path that can name only a folder, such as `new/`.
pub fn folder_and_name(path: &Path) -> io::Result<(&Path, &OsStr)> {
    let is_last = |name: &&OsStr| path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes());
    let name = path.file_name().filter(is_last).ok_or(io::ErrorKind::NotFound)?;
    Ok((path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")), name))
}
