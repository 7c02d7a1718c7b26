//! Every file that the user may touch, for `--allow-all`.

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata};
use cerune_host::{Facts, File, Folder, os_error};
use cerune_replace::{folder_and_name, follow_links};
use cerune_stdlib::{OpenMode, OsError, PathKind};

use crate::FileRoot;
use crate::facts::{facts, names};
use crate::root::{replace_in, target_error};

/// Relative paths start at the root, which also still holds the files of `std:fs`.
pub struct Everywhere(pub FileRoot);

impl Everywhere {
    fn whole(&self, path: &Path) -> PathBuf {
        if path.as_os_str().is_empty() { PathBuf::new() } else { self.0.path.join(path) }
    }
}

impl Folder for Everywhere {
    fn open_file(&self, path: &Path, mode: OpenMode) -> Result<Box<dyn File>, OsError> {
        if mode != OpenMode::Read {
            return self.0.open_file(path, mode);
        }
        Ok(Box::new(fs::File::open(self.whole(path)).map_err(target_error)?))
    }

    fn replace(&self, path: &Path, bytes: &[u8]) -> Result<(), OsError> {
        let path = self.whole(path);
        let append = || OpenOptions::new().append(true).open(&path)?.write_all(bytes);
        match path.metadata() {
            Ok(found) if found.is_dir() => return Err(OsError::IsDirectory),
            Ok(found) if !found.is_file() => return append().map_err(target_error),
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(target_error(error)),
            _ => {}
        }
        let file = follow_links(&path, |link| link.read_link().ok().filter(|_| !stands_for_open_file(link)));
        let file = file.map_err(os_error)?;
        if stands_for_open_file(&file) {
            return append().map_err(target_error);
        }
        let (folder, name) = folder_and_name(&file).map_err(os_error)?;
        replace_in(&Dir::open_ambient_dir(folder, cap_std::ambient_authority()).map_err(os_error)?, name, bytes)
    }

    fn remove(&self, path: &Path) -> Result<(), OsError> {
        let path = self.whole(path);
        let is_directory = path.symlink_metadata().map_err(os_error)?.is_dir();
        if is_directory { fs::remove_dir(path) } else { fs::remove_file(path) }.map_err(os_error)
    }

    fn make_dir(&self, path: &Path) -> Result<(), OsError> {
        fs::create_dir(self.whole(path)).map_err(os_error)
    }

    fn kind(&self, path: &Path) -> Result<PathKind, OsError> {
        Ok(self.describe(path, true)?.kind)
    }

    fn names(&self, path: &Path) -> Result<Vec<u8>, OsError> {
        names(self.whole(path).read_dir().map_err(os_error)?.map(|entry| Ok(entry?.file_name())))
    }

    fn create(&self, path: &Path, appends: bool, permissions: u32) -> Result<Box<dyn File>, OsError> {
        let mut options = OpenOptions::new();
        options.write(true).create(true).append(appends).truncate(!appends);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, permissions);
        #[cfg(not(unix))]
        let _ = permissions;
        Ok(Box::new(options.open(self.whole(path)).map_err(target_error)?))
    }

    fn describe(&self, path: &Path, follows: bool) -> Result<Facts, OsError> {
        let path = self.whole(path);
        let found = if follows { path.metadata() } else { path.symlink_metadata() }.map_err(os_error)?;
        Ok(facts(&Metadata::from_just_metadata(found), || path.canonicalize().ok()))
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<(), OsError> {
        fs::rename(self.whole(from), self.whole(to)).map_err(os_error)
    }

    fn locate(&self, path: &Path) -> Result<PathBuf, OsError> {
        self.whole(path).canonicalize().map_err(os_error)
    }
}

/// Whether this is where a name such as `/dev/stdout` leads.
fn stands_for_open_file(path: &Path) -> bool {
    path.starts_with("/dev/fd")
        || path.starts_with("/proc") && path.parent().is_some_and(|folder| folder.ends_with("fd"))
}
