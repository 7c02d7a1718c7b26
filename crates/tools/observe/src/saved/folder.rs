//! Makes a folder of files whole or not at all.

use std::borrow::Cow;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use cerune_driver::{Error, Result};
use cerune_system::{FileMode, Uninterrupted, scratch_folder_in, write_file};
use rayon::prelude::*;

/// A file for a [`NewFolder`]. Its name may start with that of a folder there.
pub struct Entry<'a> {
    pub name: Cow<'a, str>,
    pub bytes: Cow<'a, [u8]>,
    pub mode: FileMode,
}

impl<'a> Entry<'a> {
    pub fn new(name: &'a str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into().into(), mode: FileMode::Data }
    }

    pub fn borrowing(name: &'a str, text: &'a str) -> Self {
        Self { name: name.into(), bytes: text.as_bytes().into(), mode: FileMode::Data }
    }

    pub fn json(name: &'a str, value: &serde_json::Value) -> Self {
        Self::new(name, format!("{value}\n"))
    }
}

/// A path at which there is nothing yet, in a folder that exists.
pub struct NewFolder {
    path: PathBuf,
}

impl NewFolder {
    pub fn at(path: PathBuf) -> Result<Self> {
        let folder = Self { path };
        folder.check().map(|()| folder)
    }

    fn parent(&self) -> &Path {
        self.path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    pub(crate) fn lies_in(&self, folder: &Path) -> bool {
        matches!((self.parent().canonicalize(), folder.canonicalize()), (Ok(parent), Ok(folder)) if parent.starts_with(&folder))
    }

    fn check(&self) -> Result<()> {
        let (shown, parent) = (self.path.display(), self.parent());
        // Without a final slash, which would have a dangling link followed.
        match fs::symlink_metadata(self.path.components().as_path()) {
            Ok(_) => Err(Error(format!("{shown} already exists; name a new directory"))),
            Err(_) if !parent.is_dir() => Err(Error(format!(
                "cannot create {shown}: its parent {} is not an existing directory",
                parent.display()
            ))),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
            Err(cause) => Err(Error::io("create", &self.path, &cause)),
        }
    }

    /// Fills a hidden folder beside it, and renames that.
    pub fn fill(&self, entries: &[Entry]) -> Result<()> {
        let failure = |cause| Error::io("create", &self.path, &cause);
        let _held = Uninterrupted::begin();
        let mut draft = scratch_folder_in(self.parent()).map_err(failure)?;
        let folder = draft.path();
        for (inner, _) in entries.iter().filter_map(|entry| entry.name.split_once('/')) {
            fs::create_dir_all(folder.join(inner)).map_err(failure)?;
        }
        entries.par_iter().try_for_each(|entry| write_file(&folder.join(&*entry.name), &entry.bytes, entry.mode))?;
        self.check()?;
        fs::rename(folder, &self.path).map_err(failure)?;
        draft.disable_cleanup(true);
        Ok(())
    }
}
