//! The one folder that a program may touch.
//!
//! Invariant: every path is resolved by `cap-std` beneath the open root, so no `..`, absolute path or link leaves it.

use std::io::ErrorKind;
use std::path::Path;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};
use cerune_host::{File, Folder, os_error};
use cerune_stdlib::{OpenMode, OsError, PathKind};

pub struct FileRoot {
    dir: Dir,
}

impl FileRoot {
    /// The error is the `code` of the record `file-v1 operation=connect phase=open-root`.
    pub fn open(path: &Path) -> Result<Self, &'static str> {
        if path.as_os_str().is_empty() {
            return Err("invalid-root");
        }
        let code =
            |error: std::io::Error| if error.kind() == ErrorKind::NotFound { "not-found" } else { "open-failed" };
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
            OpenMode::Create | OpenMode::CreateInRoot => options.write(true).create_new(true),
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

    fn replace(&self, from: &str, to: &str) -> Result<(), OsError> {
        if let Ok(old) = self.dir.metadata(to)
            && old.is_file()
        {
            self.dir.set_permissions(from, old.permissions()).map_err(os_error)?;
        }
        self.dir.rename(from, &self.dir, to).map_err(os_error)
    }

    fn remove(&self, path: &str) -> Result<(), OsError> {
        let is_directory = self.dir.symlink_metadata(path).map_err(os_error)?.is_dir();
        if is_directory { self.dir.remove_dir(path) } else { self.dir.remove_file(path) }.map_err(os_error)
    }

    fn make_dir(&self, path: &str) -> Result<(), OsError> {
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
