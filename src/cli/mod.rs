//! Parses the command line and runs a command. Every failure ends with status 1 and `cerune: MESSAGE`.

pub mod flags;
mod help;
mod invocation;
pub mod quota;
mod watch;

use std::io::{self, Write};

use cerune::report::{self, Format};
use cerune::{Error, with_workers};
use cerune_system::streams;
use clap::Command;
use clap::error::ErrorKind;

use crate::commands;

pub use invocation::{Invocation, save};
pub use watch::Round;

/// One command of the tool.
pub struct Subcommand {
    pub name: &'static str,
    pub about: &'static str,
    pub example: &'static str,
    /// Adds its arguments; called only for the command that is used.
    pub arguments: fn(Command) -> Command,
    pub run: fn(&Invocation) -> Done,
}

pub type Done<T = ()> = Result<T, Failure>;

pub enum Failure {
    Error(Error),
    /// Ends with this status, all having been said.
    Exit(u8),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub fn fail<T>(message: impl Into<String>) -> Done<T> {
    Err(Error::new(message).into())
}

pub fn command() -> Command {
    let subcommands = commands::all().map(|known| {
        Command::new(known.name)
            .about(known.about)
            .after_help(format!("Example:\n  {}", known.example))
            .defer(known.arguments)
    });
    Command::new("cerune")
        .version(env!("CARGO_PKG_VERSION"))
        .about("A toolchain for the Cerune language")
        .help_template(help::template())
        .after_help(
            "In a project, `check`, `run`, `test`, `fmt`, `lint` and `doc` need no file.\n\
             `cerune COMMAND --help` gives a command's flags and an example.",
        )
        .subcommands(subcommands)
}

/// The exit status.
pub fn main() -> u8 {
    if asks_for_passes() {
        return status(write_output(cerune::opt::help().as_bytes()), Format::Human);
    }
    let matches = match command().try_get_matches() {
        Ok(matches) => matches,
        Err(error) => return status(explain(&error), Format::Human),
    };
    let Some((name, matches)) = matches.subcommand() else {
        return status(write_output(command().render_help().to_string().as_bytes()), Format::Human);
    };
    let known = commands::all().find(|known| known.name == name).expect("clap only matches what it was given");
    let invocation = Invocation::new(matches);
    let run = || {
        refuse_dashes(known, &invocation)?;
        (known.run)(&invocation)
    };
    let done = quota::impose(&invocation).and_then(|()| with_workers(invocation.value(flags::THREADS), run)?);
    let status = status(done, invocation.format());
    if quota::report_if_spent() { 1 } else { status }
}

/// Whether the command line has a `--`, of which clap leaves no trace if nothing follows it.
pub fn has_dashes() -> bool {
    std::env::args_os().any(|word| word == "--")
}

fn refuse_dashes(known: &Subcommand, invocation: &Invocation) -> Done {
    let takes_them = || {
        let outer = (known.arguments)(Command::new(known.name));
        let command = invocation.inner_command.and_then(|name| outer.find_subcommand(name)).unwrap_or(&outer);
        command.get_arguments().any(|argument| argument.get_id() == flags::PROGRAM_ARGUMENTS)
    };
    if has_dashes() && !takes_them() { fail("this command takes no `--`") } else { Ok(()) }
}

/// `--passes help` needs no file, so it is looked for before the rest is parsed.
fn asks_for_passes() -> bool {
    let words: Vec<_> = std::env::args_os().take_while(|word| word != "--").collect();
    words.windows(2).any(|pair| pair == ["--passes", "help"] || pair[1] == "--passes=help")
}

fn explain(error: &clap::Error) -> Done {
    if matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) {
        return error.print().map_err(|_| Failure::Exit(1));
    }
    let text = error.render().to_string();
    fail(text.trim_start_matches("error: ").trim_end())
}

fn status(done: Done, format: Format) -> u8 {
    match done {
        Ok(()) => 0,
        Err(Failure::Exit(status)) => status,
        Err(Failure::Error(error)) => {
            write_error(&report::message(&error.0, format));
            1
        }
    }
}

/// A closed pipe ends the command quietly.
pub fn write_output(bytes: &[u8]) -> Done {
    // The lock keeps one thread's text together.
    let (_lock, mut stdout) = (io::stdout().lock(), streams::output());
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(()),
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Err(Failure::Exit(1)),
        Err(cause) => fail(format!("failed to write standard output: {cause}")),
    }
}

pub fn write_error(text: &str) {
    // There is nowhere left to report a failure of standard error.
    if cfg!(unix) {
        let _lock = io::stderr().lock();
        _ = streams::errors().write_all(text.as_bytes());
    } else {
        // An old console needs its colours translated.
        _ = anstream::AutoStream::always(io::stderr().lock()).write_all(text.as_bytes());
    }
}
