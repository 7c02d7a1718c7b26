//! Waits until one of a compilation's files has been saved.
//!
//! Folders are watched, not files, since many editors save by renaming a new file over the old. Neither size nor time
//! of change is looked at: a file that an event names is read again. A save that the system reports as finished starts
//! the next round at once, and any other change once things have been quiet for a moment.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use cerune_base::Set;
use cerune_driver::Input;
use notify::event::{AccessKind, AccessMode, ModifyKind, RenameMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};

use crate::{Compilation, Error, Result};

/// How long an unfinished save may pause. Only Linux says when a file is closed; elsewhere every save waits this long.
const QUIET: Duration = Duration::from_millis(if cfg!(target_os = "linux") { 100 } else { 20 });

pub struct Watcher {
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    inputs: Vec<Input>,
    folders: Set<PathBuf>,
    /// Whether a file changed before its folder was watched.
    has_missed_change: bool,
}

/// What an event says of the files that it names.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Begun,
    Finished,
}

impl Watcher {
    pub fn new() -> Result<Self> {
        let (sender, events) = channel();
        let watcher =
            notify::recommended_watcher(sender).map_err(|cause| Error(format!("failed to watch: {cause}")))?;
        Ok(Self { watcher, events, inputs: Vec::new(), folders: Set::default(), has_missed_change: false })
    }

    /// Watches what the last update of each compilation read or failed to find, and the `others`.
    pub fn follow(&mut self, compilations: &mut [Compilation], others: &[PathBuf]) -> Result<()> {
        let others = others.iter().map(|path| through_links(path, path));
        self.inputs = compilations.iter_mut().flat_map(inputs).chain(others).collect();
        let parents: Set<&Path> = self.inputs.iter().filter_map(|input| input.path.parent()).collect();
        let existing = parents.into_iter().filter_map(|parent| parent.ancestors().find(|folder| folder.is_dir()));
        let wanted: Set<PathBuf> = existing.map(Path::to_owned).collect();
        for folder in self.folders.difference(&wanted) {
            // A folder that is gone has lost its watch already.
            _ = self.watcher.unwatch(folder);
        }
        self.folders.retain(|folder| wanted.contains(folder));
        for folder in wanted {
            if self.folders.contains(&folder) {
                continue;
            }
            match self.watcher.watch(&folder, RecursiveMode::NonRecursive) {
                Ok(()) => {
                    compilations.iter_mut().for_each(|one| self.has_missed_change |= one.invalidate_changed(&folder))
                }
                Err(_) if !folder.is_dir() => self.has_missed_change = true,
                Err(cause) => return Err(Error(format!("failed to watch {}: {cause}", folder.display()))),
            }
            self.folders.insert(folder);
        }
        Ok(())
    }

    /// Returns once something has been saved, having told the compilations what.
    pub fn wait(&mut self, compilations: &mut [Compilation]) -> Result<()> {
        let mut patience = std::mem::take(&mut self.has_missed_change).then_some(QUIET);
        loop {
            let received = match patience {
                Some(patience) => self.events.recv_timeout(patience),
                None => self.events.recv().map_err(RecvTimeoutError::from),
            };
            let event = match received {
                Ok(Ok(event)) => event,
                Ok(Err(cause)) => return Err(Error(format!("failed to watch: {cause}"))),
                Err(RecvTimeoutError::Timeout) => return Ok(()),
                Err(RecvTimeoutError::Disconnected) => return Err(Error::new("failed to watch: the watcher ended")),
            };
            match self.take_in(&event, compilations) {
                Some(Progress::Begun) => patience = Some(QUIET),
                Some(Progress::Finished) => patience = Some(Duration::ZERO),
                None => {}
            }
        }
    }

    /// Invalidates the inputs that `event` concerns, if any.
    fn take_in(&mut self, event: &Event, compilations: &mut [Compilation]) -> Option<Progress> {
        let progress = match event.kind {
            EventKind::Access(AccessKind::Close(AccessMode::Write))
            | EventKind::Modify(ModifyKind::Name(RenameMode::To)) => Progress::Finished,
            // Each half of a rename has had an event of its own.
            EventKind::Access(_) | EventKind::Modify(ModifyKind::Name(RenameMode::Both)) => return None,
            // Editors set the mode and times of a file that they have just saved.
            EventKind::Modify(ModifyKind::Metadata(_))
                if cfg!(target_os = "linux") && !compilations.iter_mut().any(Compilation::lacks_a_file) =>
            {
                return None;
            }
            _ => Progress::Begun,
        };
        if matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))) {
            // A folder of the same name would be another folder, which needs its own watch.
            event
                .paths
                .iter()
                .filter(|&path| self.folders.remove(path))
                .for_each(|path| _ = self.watcher.unwatch(path));
        }
        let is_named =
            |input: &&Input| event.need_rescan() || event.paths.iter().any(|path| input.path.starts_with(path));
        let named = self
            .inputs
            .iter()
            .filter(is_named)
            .inspect(|input| compilations.iter_mut().for_each(|one| one.invalidate(&input.reader)));
        (named.count() > 0).then_some(progress)
    }
}

/// The paths that the last update read, or went through to find an import.
pub fn input_paths(compilation: &mut Compilation) -> Vec<PathBuf> {
    inputs(compilation).into_iter().map(|input| input.path).collect()
}

fn inputs(compilation: &mut Compilation) -> Vec<Input> {
    let is_canonical = |input: &Input| input.path.as_os_str() == input.reader.as_os_str();
    let resolve = |input| if is_canonical(&input) { input } else { through_links(&input.path, &input.reader) };
    compilation.inputs().into_iter().map(resolve).collect()
}

/// For a `path` that may be missing, or a link: only the folders that exist above it are resolved.
fn through_links(path: &Path, reader: &Path) -> Input {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolve = |folder: &Path| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?));
    Input { path: path.ancestors().skip(1).find_map(resolve).unwrap_or(path.clone()), reader: reader.to_owned() }
}
