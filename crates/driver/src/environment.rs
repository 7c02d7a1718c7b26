//! All that a compilation takes from outside: files and the time. Its threads are those of the `rayon` pool that it
//! is called in, and one is enough.

use std::fmt::Debug;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use cerune_base::{Clock, Map, system_clock};

/// So that a span, and the sum of two, fits 32 bits.
const MAX_FILE_BYTES: u64 = 1 << 30;

pub trait Environment: Debug + Send + Sync {
    /// The canonical path of the regular file that `path` leads to. Two paths to one file give the same.
    fn find_file(&self, path: &Path) -> io::Result<PathBuf>;

    /// As [`Self::find_file`], for the path `relative` from a `folder` that is canonical.
    fn find_file_in(&self, folder: &Path, relative: &Path) -> io::Result<PathBuf> {
        self.find_file(&folder.join(relative))
    }

    /// As [`Self::find_file`], for an entry, which may also be a pipe or not be saved yet.
    fn entry_path(&self, path: &Path) -> PathBuf;

    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    fn clock(&self) -> Option<Clock>;
}

/// The machine's own files and clock.
#[derive(Debug)]
pub struct System;

impl Environment for System {
    fn find_file(&self, path: &Path) -> io::Result<PathBuf> {
        let path = path.canonicalize()?;
        if path.is_file() { Ok(path) } else { Err(io::Error::other("it is not a regular file")) }
    }

    /// A canonical path takes a system call for each of its folders, and most imports need only one. Other systems also
    /// mend the case of a name.
    #[cfg(target_os = "linux")]
    fn find_file_in(&self, folder: &Path, relative: &Path) -> io::Result<PathBuf> {
        path_without_links(folder, relative).map_or_else(|| self.find_file(&folder.join(relative)), Ok)
    }

    fn entry_path(&self, path: &Path) -> PathBuf {
        path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let opened = File::open(path)?;
        let size = opened.metadata()?.len();
        check_size(size)?;
        // A pipe has no size, and the spare byte lets the read find the end without growing.
        let mut bytes = Vec::with_capacity(size as usize + 1);
        let count = opened.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        check_size(count as u64)?;
        Ok(bytes)
    }

    fn clock(&self) -> Option<Clock> {
        Some(system_clock)
    }
}

/// As [`System`], but only the files within some folders can be found.
#[derive(Debug)]
pub struct Confined {
    /// Canonical.
    pub folders: Vec<PathBuf>,
}

impl Environment for Confined {
    /// A file outside gets the same answer whether or not it exists.
    fn find_file(&self, path: &Path) -> io::Result<PathBuf> {
        let found =
            System.find_file(path).ok().filter(|found| self.folders.iter().any(|folder| found.starts_with(folder)));
        found.ok_or_else(|| io::Error::other("there is no such file in the entry's folder or the file root"))
    }

    fn entry_path(&self, path: &Path) -> PathBuf {
        System.entry_path(path)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        System.read(path)
    }

    fn clock(&self) -> Option<Clock> {
        System.clock()
    }
}

/// The path of a regular file, if `relative` leads to one from the canonical `folder` with no link on the way.
#[cfg(target_os = "linux")]
fn path_without_links(folder: &Path, relative: &Path) -> Option<PathBuf> {
    let (mut path, mut is_file) = (folder.to_owned(), false);
    for component in relative.components() {
        match component {
            _ if is_file => return None,
            Component::Normal(name) => {
                path.push(name);
                let found = path.symlink_metadata().ok().filter(|found| found.is_file() || found.is_dir())?;
                is_file = found.is_file();
            }
            Component::ParentDir => _ = path.pop(),
            Component::CurDir => {}
            Component::Prefix(_) | Component::RootDir => return None,
        }
    }
    is_file.then_some(path)
}

fn check_size(bytes: u64) -> io::Result<()> {
    if bytes > MAX_FILE_BYTES {
        return Err(io::Error::new(ErrorKind::FileTooLarge, "a source file may be at most 1 GiB"));
    }
    Ok(())
}

/// A tree of files in memory, with no links and no clock.
#[derive(Debug, Default)]
pub struct InMemory {
    files: Map<PathBuf, Vec<u8>>,
}

impl InMemory {
    pub fn insert(&mut self, path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) {
        self.files.insert(from_root(path.as_ref()), bytes.into());
    }

    fn file(&self, path: &Path) -> io::Result<(&PathBuf, &Vec<u8>)> {
        self.files.get_key_value(&from_root(path)).ok_or_else(|| io::Error::new(ErrorKind::NotFound, "no such file"))
    }
}

impl Environment for InMemory {
    fn find_file(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(self.file(path)?.0.clone())
    }

    fn entry_path(&self, path: &Path) -> PathBuf {
        from_root(path)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let (_, bytes) = self.file(path)?;
        check_size(bytes.len() as u64)?;
        Ok(bytes.clone())
    }

    fn clock(&self) -> Option<Clock> {
        None
    }
}

/// `path` from the root, with no `.` or `..`.
fn from_root(path: &Path) -> PathBuf {
    let mut plain = PathBuf::from("/");
    for component in path.components() {
        match component {
            Component::Normal(name) => plain.push(name),
            Component::ParentDir => _ = plain.pop(),
            Component::Prefix(_) | Component::RootDir | Component::CurDir => {}
        }
    }
    plain
}
