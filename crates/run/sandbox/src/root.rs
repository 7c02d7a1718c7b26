//! The one folder that a program may touch.
//!
//! Invariant: every path is resolved by `cap-std` beneath the open root, so no `..`, absolute path or link leaves it.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};
use cerune_host::{Facts, File, Folder, os_error};
use cerune_replace::{FileMode, folder_and_name, follow_links, replace};
use cerune_stdlib::{OpenMode, OsError, PathKind};
#[cfg(unix)]
use rustix::io::Errno;

use crate::facts::{facts, kind, names};

pub struct FileRoot {
    dir: Dir,
    /// Absolute, and with no link in it.
    pub(crate) path: PathBuf,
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
        let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority()).map_err(code)?;
        Ok(Self { dir, path: path.canonicalize().map_err(code)? })
    }

    /// Lets a program use a path that it made from `env::current_dir`.
    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        match path.strip_prefix(&self.path) {
            Ok(rest) if rest.as_os_str().is_empty() => Path::new("."),
            Ok(rest) => rest,
            Err(_) => path,
        }
    }
}

impl Folder for FileRoot {
    fn open_file(&self, path: &Path, mode: OpenMode) -> Result<Box<dyn File>, OsError> {
        let (path, mut options) = (self.relative(path), OpenOptions::new());
        match mode {
            OpenMode::Read | OpenMode::ReadInRoot => options.read(true),
            OpenMode::CreateInRoot => options.write(true).create_new(true),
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

    fn replace(&self, path: &Path, bytes: &[u8]) -> Result<(), OsError> {
        let path = self.relative(path);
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
        let file = follow_links(path, |link| self.dir.read_link(link).ok()).map_err(os_error)?;
        let (folder, name) = folder_and_name(&file).map_err(os_error)?;
        replace_in(&self.dir.open_dir(folder).map_err(os_error)?, name, bytes)
    }

    fn remove(&self, path: &Path) -> Result<(), OsError> {
        let path = self.relative(path);
        let is_directory = self.dir.symlink_metadata(path).map_err(os_error)?.is_dir();
        if is_directory { self.dir.remove_dir(path) } else { self.dir.remove_file(path) }.map_err(os_error)
    }

    fn make_dir(&self, path: &Path) -> Result<(), OsError> {
        self.dir.create_dir(self.relative(path)).map_err(os_error)
    }

    fn kind(&self, path: &Path) -> Result<PathKind, OsError> {
        Ok(kind(&self.dir.metadata(self.relative(path)).map_err(os_error)?))
    }

    fn names(&self, path: &Path) -> Result<Vec<u8>, OsError> {
        names(self.dir.read_dir(self.relative(path)).map_err(os_error)?.map(|entry| Ok(entry?.file_name())))
    }

    fn create(&self, path: &Path, appends: bool, permissions: u32) -> Result<Box<dyn File>, OsError> {
        let mut options = OpenOptions::new();
        options.write(true).create(true).append(appends).truncate(!appends);
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::mode(&mut options, permissions);
        #[cfg(not(unix))]
        let _ = permissions;
        Ok(Box::new(self.dir.open_with(self.relative(path), &options).map_err(target_error)?))
    }

    fn describe(&self, path: &Path, follows: bool) -> Result<Facts, OsError> {
        let path = self.relative(path);
        let found = if follows { self.dir.metadata(path) } else { self.dir.symlink_metadata(path) };
        Ok(facts(&found.map_err(os_error)?, || self.dir.canonicalize(path).ok()))
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<(), OsError> {
        self.dir.rename(self.relative(from), &self.dir, self.relative(to)).map_err(os_error)
    }

    fn locate(&self, path: &Path) -> Result<PathBuf, OsError> {
        let inside = self.dir.canonicalize(self.relative(path)).map_err(os_error)?;
        Ok(self.path.join(inside).components().collect())
    }
}

pub(crate) fn replace_in(folder: &Dir, name: &OsStr, bytes: &[u8]) -> Result<(), OsError> {
    // One name in an open folder cannot leave the root, so a refusal is the file's own.
    replace(folder, name, bytes, FileMode::Source).map_err(|error| match os_error(error) {
        OsError::OutsideRoot => OsError::Denied,
        other => other,
    })
}

/// A socket, or links in a circle, cannot be written to.
pub(crate) fn target_error(error: io::Error) -> OsError {
    #[cfg(unix)]
    if matches!(Errno::from_io_error(&error), Some(Errno::NXIO | Errno::LOOP)) {
        return OsError::NotRegular;
    }
    os_error(error)
}
