//! The files that a program may touch, and how their failures are told to it.

use std::io::{ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use cerune_stdlib::{OpenMode, OsError, PathKind};

/// The files that paths may name, and the folder from which relative ones start.
pub trait Folder: Send {
    fn open_file(&self, path: &Path, mode: OpenMode) -> Result<Box<dyn File>, OsError>;

    /// Creates or replaces a file, as `file::write` says.
    fn replace(&self, path: &Path, bytes: &[u8]) -> Result<(), OsError>;

    /// Removes a file, a link or an empty directory.
    fn remove(&self, path: &Path) -> Result<(), OsError>;

    fn make_dir(&self, path: &Path) -> Result<(), OsError>;

    fn kind(&self, path: &Path) -> Result<PathKind, OsError>;

    /// The names in a directory, each followed by a NUL.
    fn names(&self, path: &Path) -> Result<Vec<u8>, OsError>;

    /// Opens a file for writing, and empties it unless each write `appends`. A new one has `permissions`, less the umask.
    fn create(&self, path: &Path, appends: bool, permissions: u32) -> Result<Box<dyn File>, OsError>;

    fn describe(&self, path: &Path, follows: bool) -> Result<Facts, OsError>;

    fn rename(&self, from: &Path, to: &Path) -> Result<(), OsError>;

    /// The system's own absolute path for something that exists.
    fn locate(&self, path: &Path) -> Result<PathBuf, OsError>;
}

pub trait File: Read + Write + Seek + Send {}

impl<T: Read + Write + Seek + Send> File for T {}

pub struct Facts {
    pub kind: PathKind,
    pub size: u64,
    pub modified_ns: i64,
    /// The device and the number that tell one file from another.
    pub identity: [u64; 2],
    pub permissions: u32,
}

impl Facts {
    /// In the order of `rt:files`.
    pub fn words(&self) -> [u64; 5] {
        let [device, number] = self.identity;
        [self.size, self.modified_ns as u64, device, number, self.permissions.into()]
    }
}

/// The path that a program means by these bytes. Only on Unix can it be other than UTF-8.
pub fn path_of(bytes: &[u8]) -> Result<&Path, OsError> {
    #[cfg(unix)]
    return Ok(Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes)));
    #[cfg(not(unix))]
    return str::from_utf8(bytes).map(Path::new).map_err(|_| OsError::InvalidPath);
}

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
        ErrorKind::FileTooLarge => OsError::TooLarge,
        ErrorKind::CrossesDevices => OsError::OtherDevice,
        ErrorKind::ArgumentListTooLong => OsError::TooLong,
        // `ENFILE` and `EMFILE` have no kind, and have these numbers on every Unix.
        _ if cfg!(unix) && matches!(error.raw_os_error(), Some(23 | 24)) => OsError::TooManyFiles,
        _ => OsError::Other,
    }
}
