//! A file on its way to taking another's place.

use std::fs::{File, OpenOptions};
use std::io::{self, Seek, Write};
use std::path::Path;

use tempfile::{NamedTempFile, TempPath};

use super::FileMode;

pub struct Draft {
    file: File,
    /// `None` where the system has nameless files, of which a kill leaves nothing behind.
    name: Option<TempPath>,
    mode: FileMode,
}

impl Draft {
    /// For `path`, which is no link.
    pub fn beside(path: &Path, mode: FileMode) -> io::Result<Self> {
        Self::nameless(path, mode).or_else(|_| {
            let mut options = OpenOptions::new();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode.permissions());
            let (file, name) =
                under_new_name(path, |name| options.write(true).create_new(true).open(name))?.into_parts();
            Ok(Self { file, name: Some(name), mode })
        })
    }

    pub fn nameless(path: &Path, mode: FileMode) -> io::Result<Self> {
        Ok(Self { file: system::create_nameless(folder_of(path), mode)?, name: None, mode })
    }

    /// Replaces what it held.
    pub fn fill(&mut self, bytes: &[u8]) -> io::Result<()> {
        // Writing past the limit would end the process with a signal, and no word of why.
        if bytes.len() as u64 > system::file_size_limit() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let had = self.file.stream_position()?;
        self.file.rewind()?;
        self.file.write_all(bytes)?;
        if had > bytes.len() as u64 { self.file.set_len(bytes.len() as u64) } else { Ok(()) }
    }

    pub fn put_at(self, path: &Path) -> io::Result<()> {
        let Self { file, name, mode } = self;
        if mode == FileMode::Unchanged
            && let Ok(replaced) = path.metadata()
        {
            file.set_permissions(replaced.permissions())?;
        }
        let name = match name {
            Some(name) => name,
            None => under_new_name(path, |name| system::link(&file, name))?.into_temp_path(),
        };
        // Closed first: a file that is open for writing cannot be started.
        drop(file);
        // Before ext4 renames one file over another, it writes the new one to the disk. That is worth the wait for a
        // source, which cannot be made again. An exchange is as atomic, and the old file goes with the draft's name.
        if mode != FileMode::Unchanged && path.is_file() && system::exchange(&name, path).is_ok() {
            return Ok(());
        }
        Ok(name.persist(path)?)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Has `make` create a file beside `path`. It is removed unless it is persisted.
fn under_new_name<T>(path: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".cerune-").make_in(folder_of(path), make)
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::Path;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags};
    use rustix::process::{Resource, getrlimit};

    use super::FileMode;

    /// The one way to name a nameless file. A build sandbox may lack it.
    const HANDLES: &str = "/proc/self/fd";

    pub fn create_nameless(folder: &Path, mode: FileMode) -> io::Result<File> {
        Path::new(HANDLES).metadata()?;
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        Ok(rustix::fs::open(folder, flags, Mode::from_raw_mode(mode.permissions()))?.into())
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, format!("{HANDLES}/{}", file.as_raw_fd()), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
        Ok(rustix::fs::renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
    }

    pub fn file_size_limit() -> u64 {
        getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::fs::File;
    use std::io::{self, ErrorKind};
    use std::path::Path;

    pub fn create_nameless(_: &Path, _: super::FileMode) -> io::Result<File> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn exchange(_: &Path, _: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn file_size_limit() -> u64 {
        u64::MAX
    }
}
