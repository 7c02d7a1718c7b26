//! `release native`: the folder of a `build native`, packed for handing on.

use std::path::PathBuf;

use cerune_observe::{NewFolder, release};
use clap::{Arg, value_parser};

use super::observe::new_folder;
use crate::cli::{Subcommand, flags};

const BUILD: &str = "DIR";

pub const COMMANDS: &[Subcommand] = &[Subcommand {
    name: "release",
    about: "Package what `build native` made, with checksums and the libraries it needs",
    example: "cerune release native out -o hello-1.0",
    arguments: |command| {
        command.args([
            Arg::new("KIND").required(true).value_parser(["native"]),
            Arg::new(BUILD).required(true).help("The directory of the build").value_parser(value_parser!(PathBuf)),
            new_folder(),
        ])
    },
    run: |invocation| {
        let [build, output] = [BUILD, flags::OUTPUT].map(|name| invocation.value::<PathBuf>(name).unwrap_or_default());
        Ok(release(&build, include_str!("../../LICENSE"), &NewFolder::at(output)?)?)
    },
}];
