//! The commands, in the order of `--help`.

mod about;
mod bootstrap;
mod build;
mod cc;
mod compare;
mod emit;
mod format;
mod image;
mod lint;
mod lsp;
mod observe;
mod product;
mod project;
mod release;
mod run;
mod strict;
mod test;
mod trace;
mod translate;

use std::path::PathBuf;

use crate::cli::{Done, Subcommand, fail};

const GROUPS: &[&[Subcommand]] = &[
    run::COMMANDS,
    test::COMMANDS,
    compare::COMMANDS,
    strict::COMMANDS,
    format::COMMANDS,
    lint::COMMANDS,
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
    GROUPS.iter().copied().flatten()
}

fn own_path() -> Done<PathBuf> {
    std::env::current_exe().or_else(|cause| fail(format!("failed to find the `cerune` executable: {cause}")))
}
