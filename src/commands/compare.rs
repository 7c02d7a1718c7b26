//! `cerune compare`: runs a program on every route, and names the step at which they first differ.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use cerune::behaviour::{Behaviour, Run};
use cerune::report::one_line;
use cerune::route::{Job, Route};
use cerune::{Compilation, Culprit, Error, opt, scratch_folder};

use crate::cli::{Done, Invocation, Subcommand, fail, flags, write_output};

const ROUTES: &str = "routes";

pub const COMMANDS: &[Subcommand] = &[Subcommand {
    name: "compare",
    about: "Run a program on every executor and back end, and say where they differ",
    example: "cerune compare main.ceru -O -- one two",
    arguments: |command| {
        flags::passes(flags::limits(flags::source(command))).args([
            flags::option(ROUTES, "A,B,…", "Compare only these with `run` [default: all that this machine can take]")
                .value_delimiter(',')
                .value_parser(flags::one_of(Route::ALL, Route::name)),
            flags::file_root().help("A folder of which each run gets a copy to work in"),
            flags::program_arguments(),
        ])
    },
    run: |invocation| invocation.compile(None, |compilation| compare(invocation, compilation)),
}];

/// A route may take this many times as long as `run`, and this much more, before it counts as stuck.
const PATIENCE: (u32, Duration) = (20, Duration::from_secs(30));

fn compare(invocation: &Invocation, compilation: &Compilation) -> Done {
    if let Err(error) = compilation.refuse_externs(compilation.main()) {
        return invocation.reject(compilation.sources(), &[*error]);
    }
    let kept = scratch_folder()?;
    let mut trial = Trial {
        cerune: super::own_path()?,
        source: compilation.entry_path(),
        arguments: invocation.program_arguments(),
        input: keep_input(compilation, kept.path())?,
        files: invocation.value(flags::FILE_ROOT),
        patience: None,
    };
    let (expected, time) = trial.take(Route::Run, &invocation.compile_flags(false))?;
    trial.patience = Some(time * PATIENCE.0 + PATIENCE.1);
    write_output(format!("{:<8} {:>11}  outcome\n", "route", "time").as_bytes())?;
    write_row(Route::Run, Some(time), &format!("{expected}, {} bytes of output", expected.output.len()))?;

    let (chosen, mut first_wrong) = (invocation.values::<Route>(ROUTES), None);
    for &route in
        Route::ALL.iter().filter(|&route| *route != Route::Run && (chosen.is_empty() || chosen.contains(route)))
    {
        if let Some(missing) = route.lacks() {
            write_row(route, None, &format!("skipped: it needs {missing}"))?;
            continue;
        }
        let (difference, time) = match trial.take(route, &invocation.compile_flags(route.takes_passes())) {
            Ok((found, _)) if found.is_beyond_limits() => {
                write_row(route, None, "skipped: the program takes too many steps or too much memory")?;
                continue;
            }
            Ok((found, time)) => (found.explained_difference(&expected), Some(time)),
            Err(Error(message)) => (Some(message), None),
        };
        if let Some(Error(cause)) = difference.as_ref().and_then(|_| route.try_emulator().err()) {
            write_row(route, None, &format!("skipped: {}", cause.lines().collect::<Vec<_>>().join(" ")))?;
            continue;
        }
        first_wrong = first_wrong.or(difference.as_ref().map(|_| route));
        write_row(
            route,
            time,
            &difference.map_or("the same".to_owned(), |difference| format!("DIFFERS: {difference}")),
        )?;
    }
    let Some(route) = first_wrong else { return Ok(()) };
    fail(format!("the routes first differ at {}", culprit(invocation, &trial, route, &expected)))
}

fn culprit(invocation: &Invocation, trial: &Trial, route: Route, expected: &Behaviour) -> Culprit {
    let passes = invocation.passes().list(route.consumer()).filter(|_| route.takes_passes());
    let agrees = |passes: Option<&[&opt::Pass]>| {
        let mut words = invocation.compile_flags(false);
        words.extend(passes.map(|passes| format!("--{}={}", flags::PASSES, opt::pass_list(passes)).into()));
        trial.take(route, &words).is_ok_and(|(found, _)| found.difference(expected).is_none())
    };
    passes.map_or(Culprit::Stage(route), |passes| Culprit::find(route, &passes, agrees))
}

fn write_row(route: Route, time: Option<Duration>, outcome: &str) -> Done {
    let time = time.map_or(String::new(), |time| format!("{:.1} ms", time.as_secs_f64() * 1000.0));
    write_output(format!("{route:<8} {time:>11}  {}\n", one_line(outcome)).as_bytes())
}

/// Not if standard input is a terminal, or the program has no means to read it.
pub fn has_input_to_keep(compilation: &Compilation) -> bool {
    let sources = compilation.sources();
    !io::stdin().is_terminal() && sources.imported().iter().any(|&file| sources.file(file).name == "std:io")
}

/// Saves standard input for every route to read.
fn keep_input(compilation: &Compilation, folder: &Path) -> Done<Option<PathBuf>> {
    if !has_input_to_keep(compilation) {
        return Ok(None);
    }
    let path = folder.join("stdin");
    let copied =
        std::fs::File::create(&path).and_then(|mut file| io::copy(&mut cerune_system::streams::input(), &mut file));
    copied.map_err(|cause| Error::io("save standard input as", &path, &cause))?;
    Ok(Some(path))
}

/// What is the same for every route.
struct Trial {
    cerune: PathBuf,
    source: PathBuf,
    arguments: Vec<OsString>,
    input: Option<PathBuf>,
    files: Option<PathBuf>,
    patience: Option<Duration>,
}

impl Trial {
    fn take(&self, route: Route, flags: &[OsString]) -> cerune::Result<(Behaviour, Duration)> {
        let scratch = scratch_folder()?;
        let root = scratch.path().join("files");
        match &self.files {
            Some(files) => copy_folder(files, &root).map_err(|cause| Error::io("copy", files, &cause)),
            None => std::fs::create_dir(&root).map_err(|cause| Error::io("make", &root, &cause)),
        }?;
        // Compiled routes have no sandbox, so the executors must reach as much to agree with them.
        let flags = &[flags, &[format!("--{}", flags::ALLOW_ALL).into()]].concat();
        let job =
            Job { cerune: &self.cerune, source: &self.source, scratch: scratch.path(), flags, file_root: Some(&root) };
        route.observe(&job, &Run { arguments: &self.arguments, input: self.input.as_deref(), patience: self.patience })
    }
}

/// Leaves out links, through which a compiled program could reach the originals.
fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    std::fs::create_dir(to)?;
    for entry in std::fs::read_dir(from)? {
        let entry = entry?;
        let (kind, copy) = (entry.file_type()?, to.join(entry.file_name()));
        if kind.is_dir() && !to.starts_with(entry.path().canonicalize()?) {
            copy_folder(&entry.path(), &copy)?;
        } else if kind.is_file() {
            std::fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}
