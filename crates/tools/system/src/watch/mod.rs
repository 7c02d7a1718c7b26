//! Waits until one of a compilation's files has been saved.
//!
//! Folders are watched, not files, since many editors save by renaming a new file over the old. Each folder and link
//! on the way to a file is followed too, since replacing one replaces the file. A file that an event names is read
//! again, whatever its size and time. A save that the system reports as finished starts the next round at once, and any
//! other change once things have been quiet for a moment.

mod links;

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant, SystemTime};

use cerune_base::Set;
use cerune_driver::Input;
use notify::event::{AccessKind, AccessMode, ModifyKind, RenameMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};

use self::links::Tracer;
use crate::{Compilation, Error, Result, last_change};

/// How long an unfinished save may pause. Only Linux says when a file is closed; elsewhere every save waits this long.
const QUIET: Duration = Duration::from_millis(if cfg!(target_os = "linux") { 100 } else { 20 });

/// What rounds have depended on, beside the files of their compilations. A round that fails may not get to all that it
/// needs, so nothing is taken out again.
#[derive(Default)]
pub struct Watched {
    pub files: Set<PathBuf>,
    /// Folders in which any file with this extension matters, as does a new folder.
    pub searched: Set<(PathBuf, &'static str)>,
}

impl Watched {
    /// For a folder that each round writes to.
    pub fn leave_out(&mut self, folder: &Path) {
        self.files.retain(|path| !path.starts_with(folder));
        self.searched.retain(|(path, _)| !path.starts_with(folder));
    }
}

pub struct Watcher {
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    inputs: Vec<Input>,
    /// As in [`Watched`], but canonical.
    searched: Vec<(PathBuf, &'static str)>,
    folders: Set<PathBuf>,
    round_start: SystemTime,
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
        Ok(Self {
            watcher,
            events,
            inputs: Vec::new(),
            searched: Vec::new(),
            folders: Set::default(),
            round_start: SystemTime::now(),
            has_missed_change: false,
        })
    }

    /// Watches what the last update of each compilation read or failed to find, and the `others`.
    pub fn follow(&mut self, compilations: &mut [Compilation], others: &Watched) -> Result<()> {
        let mut tracer = Tracer::default();
        self.inputs = compilations.iter_mut().flat_map(|one| inputs(one, &mut tracer)).collect();
        for path in others.files.iter().chain(others.searched.iter().map(|(folder, _)| folder)) {
            tracer.add_inputs(path, path, &mut self.inputs);
        }
        let canonical = |(folder, extension): &(PathBuf, _)| Some((folder.canonicalize().ok()?, *extension));
        self.searched = others.searched.iter().filter_map(canonical).collect();

        let wanted = self.wanted_folders();
        for folder in self.folders.difference(&wanted) {
            // A folder that is gone has lost its watch already.
            _ = self.watcher.unwatch(folder);
        }
        self.folders.retain(|folder| wanted.contains(folder));
        for folder in wanted {
            if !self.folders.contains(&folder) {
                self.start_watching(folder, compilations)?;
            }
        }
        Ok(())
    }

    /// Each folder on the way to an input, but for those that only lead to the working folder: they are busy, and
    /// a process moves with its folder.
    fn wanted_folders(&self) -> Set<PathBuf> {
        let here = Path::new(".").canonicalize().unwrap_or_default();
        let mut wanted: Set<&Path> = self.searched.iter().map(|(folder, _)| folder.as_path()).collect();
        let mut seen = Set::default();
        for input in &self.inputs {
            let steps = input.path.ancestors().take_while(|&step| seen.insert(step) && !here.starts_with(step));
            wanted.extend(steps.filter_map(Path::parent));
        }
        wanted.into_iter().filter(|folder| folder.is_dir()).map(Path::to_owned).collect()
    }

    fn start_watching(&mut self, folder: PathBuf, compilations: &mut [Compilation]) -> Result<()> {
        let inside = || self.inputs.iter().filter(|input| input.path.parent() == Some(&folder));
        if let Err(cause) = self.watcher.watch(&folder, RecursiveMode::NonRecursive) {
            if !folder.is_dir() {
                self.has_missed_change = true;
            } else if inside().any(|input| input.path.is_file()) || folder.read_dir().is_ok() {
                return Err(Error(format!("failed to watch {}: {cause}", folder.display())));
            }
            // What is left is a folder that we may pass through and not read, as other users' homes often are.
            return Ok(());
        }
        for compilation in &mut *compilations {
            self.has_missed_change |= compilation.invalidate_changed(&folder);
        }
        // A header, or an import that was missing, has no earlier text to compare with.
        for input in inside().filter(|input| input.path.is_file() && last_change(&input.path) > Some(self.round_start))
        {
            compilations.iter_mut().for_each(|one| one.invalidate(&input.reader));
            self.has_missed_change = true;
        }
        self.folders.insert(folder);
        Ok(())
    }

    /// Returns once something has been saved, having told the compilations what.
    pub fn wait(&mut self, compilations: &mut [Compilation]) -> Result<()> {
        let mut deadline = std::mem::take(&mut self.has_missed_change).then(|| Instant::now() + QUIET);
        loop {
            let received = match deadline {
                Some(deadline) => self.events.recv_timeout(deadline.saturating_duration_since(Instant::now())),
                None => self.events.recv().map_err(RecvTimeoutError::from),
            };
            let event = match received {
                Ok(Ok(event)) => event,
                Ok(Err(cause)) => return Err(Error(format!("failed to watch: {cause}"))),
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => return Err(Error::new("failed to watch: the watcher ended")),
            };
            match self.take_in(&event, compilations) {
                Some(Progress::Begun) => deadline = Some(Instant::now() + QUIET),
                Some(Progress::Finished) => deadline = Some(Instant::now()),
                None => {}
            }
        }
        self.round_start = SystemTime::now();
        Ok(())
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
            // Some systems say that a folder has changed when anything in it has, our own output included.
            EventKind::Modify(ModifyKind::Any | ModifyKind::Data(_))
                if event.paths.iter().all(|path| path.is_dir()) =>
            {
                return None;
            }
            _ => Progress::Begun,
        };
        let is_within = |inner: &Path| event.need_rescan() || event.paths.iter().any(|path| inner.starts_with(path));
        if event.need_rescan() || matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))) {
            // A folder of the same name would be another folder, which needs its own watch, as do those within it.
            for folder in self.folders.extract_if(|folder| is_within(folder)) {
                _ = self.watcher.unwatch(&folder);
            }
        }
        let mut matters = event.paths.iter().any(|path| self.is_searched_for(path));
        for input in self.inputs.iter().filter(|input| is_within(&input.path)) {
            compilations.iter_mut().for_each(|one| one.invalidate(&input.reader));
            matters = true;
        }
        matters.then_some(progress)
    }

    fn is_searched_for(&self, path: &Path) -> bool {
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_found_in = |(folder, extension): &(PathBuf, &str)| {
            path.parent() == Some(folder) && (path.extension() == Some(extension.as_ref()) || path.is_dir())
        };
        !is_hidden && self.searched.iter().any(is_found_in)
    }
}

/// The files that the last update read or looked for, and the links that it went through.
pub fn input_paths(compilation: &mut Compilation) -> Set<PathBuf> {
    inputs(compilation, &mut Tracer::default()).into_iter().map(|input| input.path).collect()
}

fn inputs(compilation: &mut Compilation, tracer: &mut Tracer) -> Vec<Input> {
    let mut inputs = Vec::new();
    for input in compilation.inputs() {
        let is_canonical = input.path.as_os_str() == input.reader.as_os_str();
        if is_canonical { inputs.push(input) } else { tracer.add_inputs(&input.path, &input.reader, &mut inputs) }
    }
    inputs
}
