//! Tests of the `cerune` command as a user calls it.

mod examples;
mod format;
mod incremental;
mod large_programs;
mod library;
mod native;
mod outputs;
mod records;
mod source_files;
pub mod support;
mod test_blocks;
mod usage;
