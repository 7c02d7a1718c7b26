//! Writes an executable while it is linked, so that it is never whole in memory.

use std::io;
use std::path::Path;
use std::sync::OnceLock;

use cerune_driver::{Timer, WriteAt};
use cerune_replace::{Draft, FileMode};

use super::at_file;
use crate::Result;

/// Replaces the file at `path` by what `link` writes, into the draft that is `ready` or else a new one. The outer error
/// is that of `link`.
pub fn stream_file(
    path: &Path,
    ready: Option<Draft>,
    timer: &Timer,
    link: impl Fn(WriteAt<'_>) -> Result<u64>,
) -> Result<io::Result<()>> {
    // A draft with a name holds off Ctrl-C, so none is made until the code is ready.
    let draft = ready.map_or_else(OnceLock::new, |ready| OnceLock::from(Ok(ready)));
    let new_draft = || at_file(path, |folder, name| Draft::new(folder, name, FileMode::Executable));
    let failure = OnceLock::new();
    let size = link(&|offset, bytes| {
        if let Ok(draft) = draft.get_or_init(new_draft)
            && let Err(cause) = draft.write_at(offset, bytes)
        {
            _ = failure.set(cause);
        }
    })?;
    Ok(timer.stage("write", || {
        let draft = draft.into_inner().unwrap_or_else(new_draft)?;
        match failure.into_inner() {
            Some(cause) => Err(cause),
            None => at_file(path, |folder, name| draft.put_written_at(folder, name, size)),
        }
    }))
}
