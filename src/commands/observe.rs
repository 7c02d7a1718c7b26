//! `observe`: every stage of one compilation, in a new folder.

use std::path::{Path, PathBuf};

use cerune::{Compilation, Error};
use cerune_observe::{Event, NewFolder, Observation, Request, bundle, read_trace};
use clap::{Arg, Command};

use crate::cli::{Done, Invocation, Subcommand, flags, write_output};

const LIR: &str = "lir";

pub const COMMANDS: &[Subcommand] = &[Subcommand {
    name: "observe",
    about: "Write every stage of compiling a program, with a page to explore them in",
    example: "cerune observe main.ceru -O --open",
    arguments,
    run: explore,
}];

fn explore(invocation: &Invocation) -> Done {
    let (folder, scratch) = match invocation.value::<PathBuf>(flags::OUTPUT) {
        Some(folder) => (folder, None),
        None => cerune::scratch_folder().map(|scratch| (scratch.path().join("stages"), Some(scratch)))?,
    };
    observe(invocation, folder.clone(), true, |compilation, observation, folder| {
        let trace = invocation.value::<PathBuf>(flags::TRACE).map(|path| events(&path, observation)).transpose()?;
        let files = bundle(observation, &trace.unwrap_or_default());
        Ok(compilation.timer.stage("write", || folder.fill(&files))?)
    })?;
    let page = folder.join("index.html");
    if let Some(scratch) = scratch {
        // The browser reads it after we have ended.
        _ = scratch.keep();
        write_output(format!("Wrote {}\n", page.display()).as_bytes())?;
    }
    invocation.open_page(&page)
}

fn arguments(command: Command) -> Command {
    flags::generating(command).args([
        new_folder()
            .required(false)
            .required_unless_present(flags::OPEN)
            .help("The directory to make; its parent must exist [default: with `--open`, a temporary one]"),
        flags::open(),
        flags::target().help("The x86-64 or AArch64 machine to compile for [default: this one]"),
        flags::switch(LIR, "Save the LIR too"),
        flags::path(flags::TRACE, "FILE", "Let the page step through this trace, which `run --trace` saved"),
    ])
}

fn events(path: &Path, observation: &Observation) -> Result<Vec<Event>, Error> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::io("read", path, &cause))?;
    read_trace(&text, observation).map_err(|cause| Error(format!("cannot use the trace {}: {cause}", path.display())))
}

pub fn new_folder() -> Arg {
    flags::output().required(true).value_name("NEWDIR").help("The directory to make; its parent must exist")
}

/// Compiles the program, and hands its stages to `write` with the new folder at `path`.
/// With `explores`, the stages are those of a bundle; otherwise, those that lead to an executable.
pub fn observe(
    invocation: &Invocation,
    path: PathBuf,
    explores: bool,
    write: impl FnOnce(&Compilation, &Observation, &NewFolder) -> Done,
) -> Done {
    let target = invocation.native_target()?;
    let folder = NewFolder::at(path)?;
    let request = Request { target, ssa: invocation.has(flags::SSA), lir: invocation.has(LIR) || !explores, explores };
    let mut options = invocation.linkable(target.platform(), true);
    // Here `--trace` names a file to read.
    options.with_trace = invocation.has(flags::WITH_TRACE);
    if !explores {
        options.entry_kind = cerune::EntryKind::Program;
    }
    invocation.compile_with(options, |compilation| {
        // As with the compilation, freeing it would only delay the end of the process.
        let observation = Box::leak(Box::new(Observation::of(compilation, request)));
        write(compilation, observation, &folder)
    })
}
