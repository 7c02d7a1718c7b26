//! `build native`: one executable in a new folder, with the records of how it was made.

use cerune_observe::NativeBuild;
use clap::Command;

use crate::cli::{Done, Invocation, flags};
use crate::commands::observe::{new_folder, observe};

pub const NAME: &str = "native";
const INCLUDE_SOURCES: &str = "include-sources";

pub fn command() -> Command {
    let command = Command::new(NAME)
        .about("Compile one program to an executable in a new directory, with its stages and the records of the link")
        .after_help("Example:\n  cerune build native main.ceru --target x86_64-unknown-linux-gnu -o out");
    let timeout = flags::option("link-timeout-seconds", "N", "Accepted and not needed: no other program is started");
    flags::generating(command).args([
        new_folder(),
        flags::target(),
        flags::debug(),
        flags::switch(INCLUDE_SOURCES, "Save the source text too"),
        flags::path(flags::LINKER, "CC", "Accepted and not needed: cerune links by itself"),
        flags::path("process-runtime", "ARCHIVE", "Accepted and not needed: the runtime starts programs by itself"),
        timeout.value_parser(clap::value_parser!(u64).range(1..=3600)),
    ])
}

pub fn build(invocation: &Invocation) -> Done {
    observe(invocation, invocation.value(flags::OUTPUT).unwrap_or_default(), false, |_, observation, folder| {
        let (includes_sources, requested_linker) = (invocation.has(INCLUDE_SOURCES), invocation.value(flags::LINKER));
        Ok(NativeBuild { observation, includes_sources, requested_linker }.write(folder)?)
    })
}
