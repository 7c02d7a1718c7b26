//! Builds the self-hosted compiler from any host, and proves that neither host nor seed changed the result.
//!
//! This crate only starts programs and compares their files: the compiling is that of `selfhost/`, and the running
//! that of `bootstrap/rt`. `docs/bootstrap.md` says what each stage does and what each proof shows.

mod files;
mod host;
mod proof;
mod seed;
mod stages;

use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

use cerune_driver::{Error, Result};

pub use files::Digest;
pub use host::Host;
pub use stages::Stage;

/// The entry of the self-hosted compiler, from the root of a checkout.
const COMPILER: &str = "selfhost/main.ceru";

/// Where a bootstrap finds its inputs, and whom it tells of each step.
pub struct Bootstrap<'a> {
    cerune: &'a Path,
    checkout: &'a Path,
    progress: &'a dyn Progress,
}

/// A piece of work, as a row of the table.
#[derive(Clone, Copy)]
pub struct Step {
    pub host: Host,
    pub name: &'static str,
    pub product: &'static str,
}

pub trait Progress {
    fn begin(&self, step: Step);
    /// The outcome is `None` if the step failed.
    fn end(&self, outcome: Option<(Duration, Digest)>);
}

impl<'a> Bootstrap<'a> {
    /// `cerune` is the executable of this toolchain. Both paths are absolute.
    pub fn new(cerune: &'a Path, checkout: &'a Path, progress: &'a dyn Progress) -> Self {
        Self { cerune, checkout, progress }
    }

    fn require_checkout(&self) -> Result<()> {
        if self.checkout.join(COMPILER).is_file() {
            return Ok(());
        }
        Err(Error(format!("there is no {COMPILER} here; run `cerune bootstrap` from the root of a checkout")))
    }

    /// Does `work`, which writes the step's product in `folder`, and gives the product's digest.
    fn step(&self, step: Step, folder: &Path, work: impl FnOnce() -> Result<()>) -> Result<Digest> {
        self.progress.begin(step);
        let started = Instant::now();
        let digest = work().and_then(|()| files::Tree::read(folder, &[step.product])).map(|tree| tree.digest());
        self.progress.end(digest.as_ref().ok().map(|&digest| (started.elapsed(), digest)));
        digest.map_err(|cause| Error(format!("{step}: {cause}")))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} from {}", self.name, self.host)
    }
}
