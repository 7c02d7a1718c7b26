//! Tests of the `cerune` command as a user calls it.

mod arithmetic;
mod bootstrap;
mod c_programs;
mod compare;
mod debugging;
mod editor;
mod emitters;
mod examples;
mod executors;
mod format;
mod images;
mod incremental;
mod large_programs;
mod libraries;
mod library;
mod mir_verifier;
mod native;
mod outputs;
mod ownership;
mod packages;
mod projects;
mod records;
mod server;
mod source_files;
pub mod support;
mod test_blocks;
mod usage;
