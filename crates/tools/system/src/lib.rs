//! What the toolchain asks of an operating system, around the pure core: threads, output files and watching.

mod files;
mod host;
mod output;
mod watch;
mod workers;

use cerune_driver::{Compilation, Error, Result};

pub use files::{read_file, scratch_folder, scratch_folder_in};
pub use host::{open_root, standard_host};
pub use output::{FileMode, Standby, guard, guard_sources, write_file};
pub use watch::{Watcher, input_paths};
pub use workers::{address_space_limit, with_workers};
