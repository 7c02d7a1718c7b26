//! The one folder that a program may touch.
//!
//! Invariant: every path is resolved by `cap-std` beneath the open root, so no `..`, absolute path or link leaves it.

use std::io::ErrorKind;
use std::path::Path;

use cap_std::fs::Dir;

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

    pub fn dir(&self) -> &Dir {
        &self.dir
    }
}
