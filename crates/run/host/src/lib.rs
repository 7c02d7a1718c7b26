//! All that a running program can reach of the world. Nothing here knows how an executor holds values.

mod files;
mod folder;
mod input;
mod metered;
mod output;
mod outside;
mod queue;
mod system;
mod trace;

use std::io::{Read, Write};
use std::time::{Duration, SystemTime};

use cerune_base::{Clock, system_clock};
pub use files::{FIRST_HANDLE, Files, Writer};
pub use folder::{Facts, File, Folder, os_error, path_of};
pub use input::Input;
pub use output::{Output, OutputFailure};
pub use outside::{Child, Grant, Outside, Plan};
pub use queue::Queue;
pub use system::{Failure, Streams, System};
pub use trace::{Trace, TraceLimits};

pub struct Host<'io> {
    pub arguments: Vec<String>,
    pub input: Input<'io>,
    pub output: Output<'io>,
    /// Not buffered.
    pub errors: Box<dyn Write + Send + 'io>,
    /// Without one, every file operation stops.
    pub file_root: Option<Box<dyn Folder>>,
    /// Without one, no variable or program is granted.
    pub outside: Option<Box<dyn Outside>>,
    pub clock: Clock,
    /// Gives the time since 1970.
    pub calendar: fn() -> Duration,
    pub sleep: fn(Duration),
    /// Takes the events of a program that was compiled to be traced.
    pub trace: Option<Trace>,
}

impl<'io> Host<'io> {
    /// A host with no arguments and no files.
    pub fn new(
        input: impl Read + Send + 'io,
        output: impl Write + Send + 'io,
        errors: impl Write + Send + 'io,
    ) -> Self {
        let (input, output, errors) = (Input::new(input), Output::new(output), Box::new(errors));
        let (file_root, outside, trace) = (None, None, None);
        let (clock, sleep) = (system_clock, std::thread::sleep);
        let calendar = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self { arguments: Vec::new(), input, output, errors, file_root, outside, clock, calendar, sleep, trace }
    }
}
