//! What the toolchain asks of an operating system, around the pure core: threads, output files and watching.

mod files;
mod host;
mod output;
pub mod streams;
mod watch;
mod workers;

use cerune_driver::{Compilation, Error, Result};

pub use cerune_replace::{FileMode, Uninterrupted};
pub use cerune_sandbox::Grants;
pub use files::{last_change, read_file, scratch_folder, scratch_folder_in};
pub use host::{open_everywhere, open_root, standard_host};
pub use output::{
    Standby, guard, guard_default_name, guard_other_sources, guard_sources, holds_other_than_a_product, is_stream,
    write_file,
};
pub use watch::{Watched, Watcher, input_paths};
pub use workers::{address_space_limit, with_workers};
