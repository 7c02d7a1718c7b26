//! Gets ready, while a watcher is idle, to replace its output once more.
//!
//! Most of the time of a rebuild would go to the system: finding fresh pages for the image and for the new file.
//! Both can be done between rounds.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use cerune_base::Map;
use cerune_driver::{Timer, WriteAt};
use cerune_replace::{Draft, FileMode};

use super::streamed::stream_file;
use super::{at_file, write_file};
use crate::{Error, Result};

#[derive(Default)]
pub struct Standby {
    /// For each executable that has been saved, a file beside it that has its pages already, but no name: a kill
    /// leaves nothing behind.
    drafts: Mutex<Map<PathBuf, Option<Draft>>>,
}

impl Standby {
    fn drafts(&self) -> MutexGuard<'_, Map<PathBuf, Option<Draft>>> {
        self.drafts.lock().expect("saving never panics")
    }

    /// Gets ready for each executable that has been saved since the last time, and then calls `wait`.
    /// Failing only costs the next round time.
    pub fn during<T>(&self, wait: impl FnOnce() -> T) -> T {
        let mut largest = 0;
        for (path, draft) in self.drafts().iter_mut() {
            if draft.is_none()
                && cfg!(target_os = "linux")
                && path.is_file()
                && let Ok((copy, size)) = nameless_copy(path)
            {
                *draft = Some(copy);
                largest = largest.max(size);
            }
        }
        // The allocator gets these pages back just before the linker asks, for a little more than the file will take.
        let _room = std::hint::black_box(vec![1_u8; largest + largest / 4]);
        wait()
    }

    /// As [`write_file`].
    pub fn save(&self, path: &Path, bytes: &[u8], mode: FileMode) -> Result<()> {
        if mode == FileMode::Executable {
            let draft = self.drafts().insert(path.to_owned(), None).flatten();
            if draft.is_some_and(|draft| path.is_file() && replace_with(draft, path, bytes).is_ok()) {
                return Ok(());
            }
        }
        write_file(path, bytes, mode)
    }

    /// Saves the executable that `link` writes in parts. `path` is no stream.
    pub fn stream(&self, path: &Path, timer: &Timer, link: impl Fn(WriteAt<'_>) -> Result<u64>) -> Result<()> {
        let ready = self.drafts().insert(path.to_owned(), None).flatten().filter(|_| path.is_file());
        if let Some(draft) = ready
            && stream_file(path, Some(draft), timer, &link)?.is_ok()
        {
            return Ok(());
        }
        stream_file(path, None, timer, &link)?.map_err(|cause| Error::io("write", path, &cause))
    }
}

fn nameless_copy(path: &Path) -> io::Result<(Draft, usize)> {
    let draft = at_file(path, |folder, name| Draft::nameless(folder, name, FileMode::Executable))?;
    let bytes = fs::read(path)?;
    draft.write_at(0, &bytes)?;
    Ok((draft, bytes.len()))
}

fn replace_with(draft: Draft, path: &Path, bytes: &[u8]) -> io::Result<()> {
    at_file(path, |folder, name| draft.put_at(folder, name, bytes))
}
