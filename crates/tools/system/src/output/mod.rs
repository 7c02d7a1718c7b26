//! Writes output files whole or not at all.

mod draft;
mod standby;

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use cerune_driver::Sources;
use draft::Draft;
pub use standby::Standby;

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileMode {
    Data,
    Executable,
    /// That of the file that is replaced, if there is one.
    Unchanged,
}

#[cfg(unix)]
impl FileMode {
    fn permissions(self) -> u32 {
        if self == Self::Executable { 0o777 } else { 0o666 }
    }
}

/// Fails if writing `output` would destroy one of `inputs`.
pub fn guard(output: &Path, inputs: impl IntoIterator<Item: AsRef<Path>>) -> Result<()> {
    guard_canonical(output, inputs.into_iter().filter_map(|input| input.as_ref().canonicalize().ok()))
}

/// Fails if writing `output` would destroy one of a program's files.
pub fn guard_sources(output: &Path, sources: &Sources) -> Result<()> {
    guard_canonical(output, sources.paths())
}

fn guard_canonical(output: &Path, mut inputs: impl Iterator<Item: AsRef<Path>>) -> Result<()> {
    match output.canonicalize() {
        Ok(path) if path.is_file() && inputs.any(|input| input.as_ref() == path) => {
            Err(Error(format!("the output {} is one of the inputs", output.display())))
        }
        _ => Ok(()),
    }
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

fn replace(path: &Path, bytes: &[u8], mode: FileMode) -> io::Result<()> {
    let mut draft = Draft::beside(path, mode)?;
    draft.fill(bytes)?;
    draft.put_at(path)
}
