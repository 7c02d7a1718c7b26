//! Gets ready, while a watcher is idle, to replace its output once more.
//!
//! Most of the time of a rebuild would go to the system: finding fresh pages for the image and for the new file.
//! Both can be done between rounds.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::{Draft, FileMode, write_file};
use crate::Result;

#[derive(Default)]
pub struct Standby {
    /// The executable that was last saved.
    path: Option<PathBuf>,
    /// A file beside it that has its pages already, but no name: a kill leaves nothing behind.
    draft: Option<Draft>,
    /// Room for the next image, which the allocator gets back just before.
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
        let last = fs::read(path)?;
        let mut draft = Draft::nameless(&fs::canonicalize(path)?, FileMode::Executable)?;
        draft.fill(&last)?;
        self.draft = Some(draft);
        // The linker asks for a little more than the file will take.
        self.memory = vec![1; last.len() + last.len() / 4];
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

fn replace_with(mut draft: Draft, path: &Path, bytes: &[u8]) -> io::Result<()> {
    draft.fill(bytes)?;
    draft.put_at(&fs::canonicalize(path)?)
}
