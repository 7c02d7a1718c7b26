//! Skips a build step whose inputs and outputs are, byte for byte, what they were.
//!
//! Invariant: a step is fresh only if its record is whole, names this toolchain and these settings, and every file
//! that it lists, output or input, has the hash that it lists. Sizes and clocks are never trusted, and hashes are of
//! the bytes that the step really read and wrote. So a killed build, two at once or a damaged file cost a rebuild at
//! worst.

use std::fs::{self, File, TryLockError};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use cerune_driver::{Error, Result};
use cerune_system::{FileMode, last_change, write_file};
use rayon::prelude::*;

pub struct Cache {
    folder: PathBuf,
    toolchain: String,
}

/// The files that a step read or wrote.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Inputs(Vec<[String; 2]>);

impl Inputs {
    pub fn contents(&mut self, path: &Path, bytes: &[u8]) {
        self.0.push(Self::row(path, bytes));
    }

    pub fn all_contents(&mut self, files: Vec<(&Path, &[u8])>) {
        self.0.par_extend(files.into_par_iter().map(|(path, bytes)| Self::row(path, bytes)));
    }

    fn row(path: &Path, bytes: &[u8]) -> [String; 2] {
        [path.display().to_string(), blake3::hash(bytes).to_string()]
    }

    /// The step depends on where the links in `path` lead.
    pub fn leads_where_it_does(&mut self, path: &Path) {
        self.0.push([path.display().to_string(), format!("={}", path.canonicalize().unwrap_or_default().display())]);
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|[path, _]| Path::new(path))
    }

    pub fn still_hold(&self) -> bool {
        self.0.par_iter().all(|[path, expected]| match expected.strip_prefix('=') {
            Some(target) => fs::canonicalize(path).is_ok_and(|found| found == Path::new(target)),
            None => fs::read(path).is_ok_and(|bytes| blake3::hash(&bytes).to_hex().as_str() == expected),
        })
    }
}

impl Cache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, toolchain: std::env::current_exe().map_or(String::new(), |path| Self::identity(&path)) }
    }

    /// Tells one installation of a program from another, without reading all of it.
    pub fn identity(program: &Path) -> String {
        format!("{} {:?}", program.display(), (program.metadata().map(|file| file.len()).ok(), last_change(program)))
    }

    /// Waits for any other build of the project, and keeps the next one waiting until the file is dropped.
    pub fn lock(&self) -> Result<File> {
        let path = self.path("build", "lock")?;
        let failed = |cause| Error::io("lock", &path, &cause);
        // A project that is already built may be read-only.
        let file = File::create(&path).or_else(|cause| File::open(&path).map_err(|_| cause)).map_err(failed)?;
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && io::stderr().is_terminal() {
            _ = writeln!(io::stderr(), "cerune: waiting for another build of this project");
        }
        file.lock().map_err(failed)?;
        Ok(file)
    }

    /// Where a step may keep a file of its own. `step` names it, and so stays the same from build to build.
    pub fn path(&self, step: &str, extension: &str) -> Result<PathBuf> {
        fs::create_dir_all(&self.folder).map_err(|cause| Error::io("make", &self.folder, &cause))?;
        Ok(self.folder.join(&blake3::hash(step.as_bytes()).to_hex()[..32]).with_extension(extension))
    }

    /// The files of `step`, if it last ran with `settings` and none of them has changed.
    pub fn fresh(&self, step: &str, settings: &str) -> Option<Inputs> {
        let record = fs::read_to_string(self.path(step, "record").ok()?).ok()?;
        let (seal, listing) = record.split_once('\n')?;
        let inputs = Inputs(serde_json::from_str(listing).ok().filter(|_| seal == self.seal(settings, listing))?);
        inputs.still_hold().then_some(inputs)
    }

    pub fn record(&self, step: &str, settings: &str, inputs: &Inputs) -> Result<()> {
        let listing = serde_json::to_string(&inputs.0).expect("strings are JSON");
        let record = format!("{}\n{listing}", self.seal(settings, &listing));
        write_file(&self.path(step, "record")?, record.as_bytes(), FileMode::Data)
    }

    fn seal(&self, settings: &str, listing: &str) -> String {
        blake3::hash([&self.toolchain, settings, listing].join("\0").as_bytes()).to_string()
    }
}
