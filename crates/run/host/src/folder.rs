//! The files that a program may touch, and how their failures are told to it.

use std::io::{ErrorKind, Read, Write};

use cerune_stdlib::{OpenMode, OsError, PathKind};

/// A tree of files that no path may leave.
pub trait Folder: Send {
    fn open_file(&self, path: &str, mode: OpenMode) -> Result<Box<dyn File>, OsError>;

    /// Creates or replaces a file, as `file::write` says.
    fn replace(&self, path: &str, bytes: &[u8]) -> Result<(), OsError>;

    /// Removes a file, a link or an empty directory.
    fn remove(&self, path: &str) -> Result<(), OsError>;

    fn make_dir(&self, path: &str) -> Result<(), OsError>;

    fn kind(&self, path: &str) -> Result<PathKind, OsError>;

    /// The names in a directory, each followed by a NUL.
    fn names(&self, path: &str) -> Result<Vec<u8>, OsError>;
}

pub trait File: Read + Write + Send {}

impl<T: Read + Write + Send> File for T {}

pub fn os_error(error: std::io::Error) -> OsError {
    match error.kind() {
        // `cap-std` makes this one up; the system's refusals carry a number.
        ErrorKind::PermissionDenied if error.raw_os_error().is_none() => OsError::OutsideRoot,
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => OsError::Denied,
        ErrorKind::NotFound => OsError::NotFound,
        ErrorKind::AlreadyExists => OsError::Exists,
        ErrorKind::NotADirectory => OsError::NotDirectory,
        ErrorKind::IsADirectory => OsError::IsDirectory,
        ErrorKind::DirectoryNotEmpty => OsError::NotEmpty,
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => OsError::NoSpace,
        ErrorKind::BrokenPipe => OsError::BrokenPipe,
        ErrorKind::InvalidFilename | ErrorKind::InvalidInput => OsError::InvalidPath,
        _ => OsError::Other,
    }
}

/// What making a file or a folder counts as, in the quota of output: a block of the disk.
pub const NAME_BYTES: usize = 4096;

/// Refuses all of a write that would pass the quota of output.
pub fn spend_on_disk(bytes: usize) -> Result<(), OsError> {
    if cerune_base::quota::take_output(bytes) == bytes { Ok(()) } else { Err(OsError::Other) }
}
