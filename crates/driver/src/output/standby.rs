//! Gets ready, while a watcher is idle, to replace its output once more.
//!
//! Most of the time of a rebuild would go to the system: finding fresh pages for the image and for the new file.
//! Both can be done between rounds.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use crate::output::{draft_in, put_in_place};
use crate::{FileMode, Result, write_file};

#[derive(Default)]
pub struct Standby {
    /// The executable that was last saved.
    path: Option<PathBuf>,
    /// A file beside it that has its pages already, but no name: a kill leaves nothing behind.
    draft: Option<File>,
    /// As many bytes as the next image needs, which the allocator gets back just before.
    memory: Vec<u8>,
}

impl Standby {
    /// Does nothing unless an executable has been saved since the last time. Failing only costs the next round time.
    pub fn get_ready(&mut self) {
        if self.draft.is_none() && cfg!(target_os = "linux") {
            _ = self.try_to_get_ready();
        }
    }

    fn try_to_get_ready(&mut self) -> io::Result<()> {
        let Some(path) = self.path.as_deref().filter(|path| path.is_file()) else { return Ok(()) };
        self.memory = fs::read(path)?;
        let mut draft = nameless::create(folder_of(&fs::canonicalize(path)?))?;
        draft.write_all(&self.memory)?;
        self.draft = Some(draft);
        Ok(())
    }

    pub fn start_round(&mut self) {
        self.memory = Vec::new();
    }

    /// As [`write_file`].
    pub fn save(&mut self, path: &Path, bytes: &[u8], mode: FileMode) -> Result<()> {
        if mode == FileMode::Executable {
            let is_expected = self.path.replace(path.to_owned()).is_some_and(|last| last == path) && path.is_file();
            if self.draft.take().is_some_and(|draft| is_expected && replace_with(draft, path, bytes).is_ok()) {
                return Ok(());
            }
        }
        write_file(path, bytes, mode)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn replace_with(mut draft: File, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    draft.rewind()?;
    draft.write_all(bytes)?;
    draft.set_len(bytes.len() as u64)?;
    let named = draft_in(folder_of(&path), |name| nameless::link(&draft, name))?;
    // Closed first: a file that is open for writing cannot be started.
    drop(draft);
    put_in_place(named.into_temp_path(), &path)
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::Path;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    pub fn create(folder: &Path) -> io::Result<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        Ok(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o777))?.into())
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
        Ok(rustix::fs::linkat(CWD, handle, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
