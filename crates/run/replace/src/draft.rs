//! A file on its way to taking another's place.
//!
//! Invariant: nobody can read a draft who cannot read the file that it replaces, and while it has a name of its own,
//! a request to end the process waits.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};

use cap_std::fs::{Dir, File, OpenOptions};

use crate::access::Existing;
use crate::{FileMode, Uninterrupted};

pub struct Draft {
    file: File,
    /// `None` where the system has nameless files, of which a kill leaves nothing behind.
    name: Option<DraftName>,
    mode: FileMode,
}

/// What is known of the file whose place a draft takes.
struct Replaced {
    is_file: bool,
    /// The draft could not be given its owner and group.
    is_anothers: bool,
}

impl Draft {
    /// For the file `name`, which is no link.
    pub fn new(folder: &Dir, name: &OsStr, mode: FileMode) -> io::Result<Self> {
        Self::nameless(folder, name, mode).or_else(|_| Self::named(folder, name, mode))
    }

    /// As [`Self::new`], but only where it needs no name.
    pub fn nameless(folder: &Dir, name: &OsStr, mode: FileMode) -> io::Result<Self> {
        Ok(Self { file: system::create_nameless(folder, first_permissions(folder, name, mode))?, name: None, mode })
    }

    #[cfg_attr(not(unix), expect(unused_variables))]
    fn named(folder: &Dir, name: &OsStr, mode: FileMode) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::mode(&mut options, first_permissions(folder, name, mode));
        let (file, name) =
            DraftName::make(folder, |name| folder.open_with(name, options.write(true).create_new(true)))?;
        Ok(Self { file, name: Some(name), mode })
    }

    /// Several threads may write at once.
    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        check_size(offset + bytes.len() as u64)?;
        write_all_at(&self.file, offset, bytes)
    }

    /// Fills it, and makes it the file `name`.
    pub fn put_at(self, folder: &Dir, name: &OsStr, bytes: &[u8]) -> io::Result<()> {
        let old = self.take_over_access(folder, name)?;
        if old.is_anothers && self.mode == FileMode::Source {
            check_size(bytes.len() as u64)?;
            let _held = Uninterrupted::begin();
            return folder.write(name, bytes);
        }
        self.write_at(0, bytes)?;
        self.rename(folder, name, bytes.len() as u64, old)
    }

    /// Makes the `size` bytes that have been written the file `name`, which is not a [`FileMode::Source`].
    pub fn put_written_at(self, folder: &Dir, name: &OsStr, size: u64) -> io::Result<()> {
        let old = self.take_over_access(folder, name)?;
        self.rename(folder, name, size, old)
    }

    fn take_over_access(&self, folder: &Dir, name: &OsStr) -> io::Result<Replaced> {
        let Ok(metadata) = folder.metadata(name) else { return Ok(Replaced { is_file: false, is_anothers: false }) };
        let existing = Existing { folder, name, metadata };
        existing.refuse_read_only()?;
        let has_owner = existing.hand_on(&self.file, self.mode)?;
        Ok(Replaced { is_file: existing.metadata.is_file(), is_anothers: !has_owner })
    }

    fn rename(self, folder: &Dir, name: &OsStr, size: u64, old: Replaced) -> io::Result<()> {
        if self.file.metadata()?.len() > size {
            self.file.set_len(size)?;
        }
        let Self { file, name: draft, mode } = self;
        let draft = match draft {
            Some(draft) => draft,
            None => DraftName::make(folder, |name| system::link(&file, folder, name))?.1,
        };
        // Closed first: a file that is open for writing cannot be started.
        drop(file);
        // Before ext4 renames one file over another, it writes the new one to the disk. That is worth the wait for a
        // source, which cannot be made again. An exchange is as atomic, and the old file goes with the draft's name.
        let may_exchange = mode != FileMode::Source && old.is_file;
        if may_exchange && system::exchange(folder, &draft.name, name).is_ok() {
            return Ok(());
        }
        folder.rename(&draft.name, folder, name)
    }
}

/// Writing past the limit would end the process with a signal, and no word of why.
fn check_size(size: u64) -> io::Result<()> {
    if size > system::file_size_limit() { Err(ErrorKind::FileTooLarge.into()) } else { Ok(()) }
}

#[cfg(unix)]
fn write_all_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    cap_std::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(windows)]
fn write_all_at(file: &File, mut offset: u64, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match cap_std::fs::FileExt::seek_write(file, bytes, offset)? {
            0 => return Err(ErrorKind::WriteZero.into()),
            count => (offset, bytes) = (offset + count as u64, &bytes[count..]),
        }
    }
    Ok(())
}

/// A draft that replaces a file is private until it has that file's owner and permissions.
fn first_permissions(folder: &Dir, name: &OsStr, mode: FileMode) -> u32 {
    match mode {
        _ if folder.exists(name) => 0o600,
        FileMode::Executable => 0o777,
        FileMode::Data | FileMode::Source => 0o666,
    }
}

/// Whatever has this name when it is dropped is removed.
struct DraftName {
    folder: Dir,
    name: String,
    _held: Uninterrupted,
}

impl DraftName {
    /// Has `create` make a file under a new name.
    fn make<T>(folder: &Dir, create: impl FnOnce(&str) -> io::Result<T>) -> io::Result<(T, Self)> {
        let (folder, held) = (folder.try_clone()?, Uninterrupted::begin());
        let name = format!(".cerune-{}-{:016x}", std::process::id(), fastrand::u64(..));
        Ok((create(&name)?, Self { folder, name, _held: held }))
    }
}

impl Drop for DraftName {
    fn drop(&mut self) {
        _ = self.folder.remove_file(&self.name);
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::os::fd::AsRawFd;
    use std::path::Path;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags};
    use rustix::process::{Resource, getrlimit};

    use super::{Dir, File, OsStr, io};

    /// The one way to name a nameless file. A build sandbox may lack it.
    const HANDLES: &str = "/proc/self/fd";

    pub fn create_nameless(folder: &Dir, permissions: u32) -> io::Result<File> {
        Path::new(HANDLES).metadata()?;
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(folder, ".", flags, Mode::from_raw_mode(permissions))?.into())
    }

    pub fn link(file: &File, folder: &Dir, name: &str) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, format!("{HANDLES}/{}", file.as_raw_fd()), folder, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    pub fn exchange(folder: &Dir, one: &str, other: &OsStr) -> io::Result<()> {
        Ok(rustix::fs::renameat_with(folder, one, folder, other, RenameFlags::EXCHANGE)?)
    }

    pub fn file_size_limit() -> u64 {
        getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::{Dir, ErrorKind, File, OsStr, io};

    pub fn create_nameless(_: &Dir, _: u32) -> io::Result<File> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Dir, _: &str) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn exchange(_: &Dir, _: &str, _: &OsStr) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn file_size_limit() -> u64 {
        u64::MAX
    }
}

#[cfg(all(test, unix))]
mod tests {
    use cap_std::fs::{Permissions, PermissionsExt};

    use super::*;

    #[test]
    fn a_named_draft_is_private_until_it_takes_the_old_permissions() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Dir::open_ambient_dir(scratch.path(), cap_std::ambient_authority()).unwrap();
        let bits = |name: &str| folder.metadata(name).unwrap().permissions().mode() & 0o777;
        folder.write("secret", "old").unwrap();
        folder.set_permissions("secret", Permissions::from_mode(0o640)).unwrap();
        let draft = Draft::named(&folder, "secret".as_ref(), FileMode::Data).unwrap();
        assert_eq!(bits(&draft.name.as_ref().unwrap().name), 0o600);
        draft.put_at(&folder, "secret".as_ref(), b"new").unwrap();
        assert_eq!((bits("secret"), folder.read("secret").unwrap()), (0o640, b"new".to_vec()));
        assert_eq!(folder.entries().unwrap().count(), 1);
    }
}
