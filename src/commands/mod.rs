//! The commands. `cli/help.rs` groups them for `--help`.

mod about;
mod bootstrap;
mod build;
mod cc;
mod compare;
mod doc;
mod emit;
mod examples;
mod format;
mod image;
mod lint;
mod lsp;
mod observe;
mod product;
mod project;
mod release;
mod run;
mod running;
mod strict;
mod test;
mod trace;
mod translate;

use std::path::PathBuf;

use crate::cli::{Done, Subcommand, fail};

const FAMILIES: &[&[Subcommand]] = &[
    run::COMMANDS,
    test::COMMANDS,
    compare::COMMANDS,
    strict::COMMANDS,
    format::COMMANDS,
    lint::COMMANDS,
    doc::COMMANDS,
    build::COMMANDS,
    image::COMMANDS,
    project::COMMANDS,
    release::COMMANDS,
    cc::COMMANDS,
    observe::COMMANDS,
    emit::COMMANDS,
    translate::COMMANDS,
    trace::COMMANDS,
    lsp::COMMANDS,
    bootstrap::COMMANDS,
    about::COMMANDS,
];

pub fn all() -> impl Iterator<Item = &'static Subcommand> {
    FAMILIES.iter().copied().flatten()
}

fn own_path() -> Done<PathBuf> {
    std::env::current_exe().or_else(|cause| fail(format!("failed to find the `cerune` executable: {cause}")))
}
