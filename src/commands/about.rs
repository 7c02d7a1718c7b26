//! Commands about the tool itself.

use clap::{Arg, Command, value_parser};
use clap_complete::Shell;

use crate::cli::{self, Done, Invocation, Subcommand, write_output};

pub const COMMANDS: &[Subcommand] = &[
    Subcommand {
        name: "completions",
        about: "Write shell completions",
        example: "cerune completions bash > ~/.local/share/bash-completion/completions/cerune",
        arguments: |command| command.arg(Arg::new("SHELL").required(true).value_parser(value_parser!(Shell))),
        run: completions,
    },
    Subcommand {
        name: "version",
        about: "Print the version",
        example: "cerune version",
        arguments: |command| command,
        run: |_| write_output(cli::command().render_version().as_bytes()),
    },
];

fn completions(invocation: &Invocation) -> Done {
    let mut script = Vec::new();
    let shell: Shell = invocation.value("SHELL").expect("it is required");
    let whole = Box::leak(Box::new(cli::command()));
    whole.build();
    clap_complete::generate(shell, &mut visible(whole), "cerune", &mut script);
    write_output(&script)
}

/// A copy without the hidden arguments, which the generators would offer.
fn visible(command: &'static Command) -> Command {
    Command::new(command.get_name())
        .about(command.get_about().cloned().unwrap_or_default())
        .version(command.get_version())
        .disable_help_flag(true)
        .disable_help_subcommand(true)
        .disable_version_flag(true)
        .args(command.get_arguments().filter(|argument| !argument.is_hide_set()))
        .subcommands(command.get_subcommands().map(visible))
}
