//! The one folder that a program may touch.
//!
//! Invariant: every path is resolved by `cap-std` beneath the open root, so no `..`, absolute path or link leaves it.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};
use cerune_host::{File, Folder, NAME_BYTES, os_error, spend_on_disk};
use cerune_replace::{FileMode, folder_and_name, follow_links, replace};
use cerune_stdlib::{OpenMode, OsError, PathKind};
#[cfg(unix)]
use rustix::io::Errno;

pub struct FileRoot {
    dir: Dir,
}

impl FileRoot {
    /// The error is the `code` of the record `file-v1 operation=connect phase=open-root`.
    pub fn open(path: &Path) -> Result<Self, &'static str> {
        if path.as_os_str().is_empty() {
            return Err("invalid-root");
        }
        let code = |error: io::Error| if error.kind() == ErrorKind::NotFound { "not-found" } else { "open-failed" };
        // Without its trailing separator, a link is seen as one.
        if !path.components().as_path().symlink_metadata().map_err(code)?.is_dir() {
            return Err("unsupported-target");
        }
        Dir::open_ambient_dir(path, cap_std::ambient_authority()).map(|dir| Self { dir }).map_err(code)
    }
}

impl Folder for FileRoot {
    fn open_file(&self, path: &str, mode: OpenMode) -> Result<Box<dyn File>, OsError> {
        let mut options = OpenOptions::new();
        match mode {
            OpenMode::Read | OpenMode::ReadInRoot => options.read(true),
            OpenMode::CreateInRoot => spend_on_disk(NAME_BYTES).map(|()| options.write(true).create_new(true))?,
        };
        if mode != OpenMode::ReadInRoot {
            return Ok(Box::new(self.dir.open_with(path, &options).map_err(os_error)?));
        }
        if !self.dir.symlink_metadata(path).map_err(os_error)?.is_file() {
            return Err(OsError::NotRegular);
        }
        // The name may have been replaced since, so the open file is asked again.
        let file = self.dir.open_with(path, options.follow(FollowSymlinks::No).nonblock(true)).map_err(os_error)?;
        if file.metadata().map_err(os_error)?.is_file() { Ok(Box::new(file)) } else { Err(OsError::NotRegular) }
    }

    fn replace(&self, path: &str, bytes: &[u8]) -> Result<(), OsError> {
        spend_on_disk(bytes.len().max(NAME_BYTES))?;
        // This also refuses any link that leaves the root, even to where nothing is yet.
        match self.dir.metadata(path) {
            Ok(found) if found.is_dir() => return Err(OsError::IsDirectory),
            Ok(found) if !found.is_file() => {
                let stream = self.dir.open_with(path, OpenOptions::new().append(true));
                return stream.and_then(|mut stream| stream.write_all(bytes)).map_err(target_error);
            }
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(target_error(error)),
            _ => {}
        }
        let file = follow_links(path.as_ref(), |link| self.dir.read_link(link).ok()).map_err(os_error)?;
        let (folder, name) = folder_and_name(&file).map_err(os_error)?;
        let folder = self.dir.open_dir(folder).map_err(os_error)?;
        // One name in an open folder cannot leave the root, so a refusal is the file's own.
        replace(&folder, name, bytes, FileMode::Source).map_err(|error| match os_error(error) {
            OsError::OutsideRoot => OsError::Denied,
            other => other,
        })
    }

    fn remove(&self, path: &str) -> Result<(), OsError> {
        let is_directory = self.dir.symlink_metadata(path).map_err(os_error)?.is_dir();
        if is_directory { self.dir.remove_dir(path) } else { self.dir.remove_file(path) }.map_err(os_error)
    }

    fn make_dir(&self, path: &str) -> Result<(), OsError> {
        spend_on_disk(NAME_BYTES)?;
        self.dir.create_dir(path).map_err(os_error)
    }

    fn kind(&self, path: &str) -> Result<PathKind, OsError> {
        Ok(match self.dir.metadata(path).map_err(os_error)? {
            found if found.is_file() => PathKind::File,
            found if found.is_dir() => PathKind::Directory,
            _ => PathKind::Other,
        })
    }

    fn names(&self, path: &str) -> Result<Vec<u8>, OsError> {
        let mut names = Vec::new();
        for entry in self.dir.read_dir(path).map_err(os_error)? {
            names.extend(entry.map_err(os_error)?.file_name().as_encoded_bytes().iter().chain(b"\0"));
        }
        Ok(names)
    }
}

/// A socket, or links in a circle, cannot be written to.
fn target_error(error: io::Error) -> OsError {
    #[cfg(unix)]
    if matches!(Errno::from_io_error(&error), Some(Errno::NXIO | Errno::LOOP)) {
        return OsError::NotRegular;
    }
    os_error(error)
}
