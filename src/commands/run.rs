//! `check`, and the executors that walk HIR and MIR.

use std::path::{Path, PathBuf};

use cerune::report::Format;
use cerune::{Compilation, Executor, Grants, Keeps, Options, open_everywhere, open_root, standard_host};
use cerune_exec::{Detail, Ending, Reason, Stop};
use cerune_host::{Folder, Host};
use clap::Command;

use super::project::{self, Goal};
use super::trace::traced;
use crate::cli::{Done, Failure, Invocation, Subcommand, fail, flags, quota, write_error, write_output};

pub const COMMANDS: &[Subcommand] = &[
    Subcommand {
        name: "check",
        about: "Report a program's errors",
        example: "cerune check main.ceru",
        arguments: |command| {
            let command = flags::or_project(flags::source(command), "The entry file [default: all of the project]");
            quota::arguments(command)
                .arg(flags::option(flags::STD, "VERSION", "Reject our extensions").value_parser(["v0.2"]))
                .arg(flags::watch())
        },
        run: |invocation| {
            let Some(file) = invocation.value::<PathBuf>(flags::FILE) else {
                return project::whole(invocation, Goal::Check);
            };
            let options = Options { keeps: Keeps::Least, ..invocation.options(None) };
            invocation.compile_or_watch(options, &file, |_| write_output(format!("OK {}\n", file.display()).as_bytes()))
        },
    },
    Subcommand {
        name: "run",
        about: "Run a program at once, in a sandbox",
        example: "cerune run main.ceru --file-root data -- one two",
        arguments: run_arguments,
        run: |invocation| run(invocation, Executor::Hir),
    },
    Subcommand {
        name: "run-ir",
        about: "The same as `run`",
        example: "cerune run-ir main.ceru",
        arguments: run_arguments,
        run: |invocation| run(invocation, Executor::Hir),
    },
    Subcommand {
        name: "run-mir",
        about: "Run a program in the sandbox, from its MIR",
        example: "cerune run-mir main.ceru --heap-stats",
        arguments: |command| {
            let help = "Build and verify the SSA form of the portable IR, and run that on the VM";
            flags::ssa_with_passes(executor_arguments(command), help)
        },
        run: |invocation| {
            if invocation.has(flags::SSA) { super::image::run_vm(invocation) } else { run(invocation, Executor::Mir) }
        },
    },
];

fn run_arguments(command: Command) -> Command {
    flags::or_project(executor_arguments(command), "The entry file [default: that of the project's executable]")
}

pub fn executor_arguments(command: Command) -> Command {
    sandbox_arguments(flags::limits(flags::source(command)))
}

/// What every executor takes.
pub fn sandbox_arguments(command: Command) -> Command {
    quota::arguments(flags::grants(flags::tracing(command))).arg(flags::program_arguments())
}

fn run(invocation: &Invocation, executor: Executor) -> Done {
    let has_file = invocation.is_given(flags::FILE);
    let options = if has_file { invocation.options(None) } else { project::executable_options(invocation)? };
    invocation.compile_with(options, |compilation| {
        traced(invocation, sandbox(invocation, compilation)?, |host| {
            let outcome = compilation.execute(executor, compilation.main(), host);
            if invocation.has(flags::HEAP_STATS) && !matches!(outcome.ending, Ending::Stopped(_)) {
                write_error(&invocation.reporter(compilation.sources()).heap_stats(&outcome.heap, compilation));
            }
            conclude(invocation, compilation, &outcome.ending)
        })
    })
}

/// The host that the command line asks for, if the program can run in one.
pub fn sandbox(invocation: &Invocation, compilation: &Compilation) -> Done<Host<'static>> {
    refuse_externs(invocation, compilation)?;
    host(invocation)
}

pub fn refuse_externs(invocation: &Invocation, compilation: &Compilation) -> Done {
    if let Err(error) = compilation.refuse_externs(compilation.main()) {
        let is_project = !invocation.is_given(flags::FILE);
        let error = if is_project { error.note("so can `cerune build run`, in a project") } else { *error };
        invocation.reject(compilation.sources(), &[error])?;
    }
    Ok(())
}

pub fn host(invocation: &Invocation) -> Done<Host<'static>> {
    let mut host = standard_host(invocation.program_arguments(), None, &invocation.limits())?;
    grant(invocation, &mut host)?;
    Ok(host)
}

/// Gives a host the files, variables and programs that the command line names.
pub fn grant(invocation: &Invocation, host: &mut Host) -> Done {
    let config = invocation.value::<PathBuf>(flags::PROCESS_CONFIG);
    host.file_root = file_root(invocation)?;
    host.outside = Some(Box::new(Grants {
        has_all: invocation.has(flags::ALLOW_ALL),
        variables: invocation.values(flags::ALLOW_ENV),
        programs: invocation.values(flags::ALLOW_RUN),
        process_config: config.as_deref().map(Grants::read_process_config),
    }));
    Ok(())
}

/// Opens the folder of `--file-root`. For people, the record of a failure is followed by what it is about.
fn file_root(invocation: &Invocation) -> Done<Option<Box<dyn Folder>>> {
    let has_all = invocation.has(flags::ALLOW_ALL);
    let Some(path) = invocation.value::<PathBuf>(flags::FILE_ROOT) else {
        return Ok(has_all.then(|| open_everywhere(Path::new("."))).transpose()?);
    };
    match if has_all { open_everywhere(&path) } else { open_root(&path) } {
        Err(record) if invocation.format() == Format::Human => {
            fail(format!("{record}\n  `--file-root {}` must name a folder that can be opened", path.display()))
        }
        opened => Ok(Some(opened?)),
    }
}

/// A program's own words in a stop are output too.
fn within_quota(stop: &Stop) -> Stop {
    let mut stop = stop.clone();
    if let Reason::Code { detail: Detail::Message(text) | Detail::Assertion { message: Some(text), .. }, .. } =
        &mut stop.reason
    {
        text.truncate(text.floor_char_boundary(cerune_base::quota::take_output(text.len())));
    }
    stop
}

/// Reports a stop, and ends as the program did.
pub fn conclude(invocation: &Invocation, compilation: &Compilation, ending: &Ending) -> Done {
    if let Ending::Stopped(stop) = ending {
        write_error(&invocation.reporter(compilation.sources()).stop(&within_quota(stop), compilation));
    }
    Err(Failure::Exit(ending.exit_status()))
}
