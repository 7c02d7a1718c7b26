//! `cerune test`: runs each `test` block apart.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Mutex;

use cerune::report::one_line;
use cerune::route::{Job, Route};
use cerune::{Compilation, Error, Executor};
use cerune_base::FuncId;
use cerune_exec::{Ending, Host};
use rayon::prelude::*;

use super::examples;
use super::project::{self, Goal};
use crate::cli::{Done, Failure, Invocation, Subcommand, fail, flags, quota, write_error, write_output};

pub const FILTER: &str = "filter";
pub const VIA: &str = "via";

pub const COMMANDS: &[Subcommand] = &[Subcommand {
    name: "test",
    about: "Run `test` blocks, and the examples in comments",
    example: "cerune test main.ceru --filter parse --via native",
    arguments: |command| {
        let help = "The file to test, with what it imports [default: all of the project]";
        let command = flags::or_project(flags::lowering(command), help);
        flags::grants(selection(quota::arguments(command))).arg(flags::watch())
    },
    run: |invocation| {
        if !invocation.is_given(flags::FILE) {
            return project::whole(invocation, Goal::Test);
        }
        invocation.compile_or_watch(invocation.options(None), &invocation.file(), |compilation| {
            let mut tally = Tally::default();
            tally.run(invocation, compilation, invocation.value(VIA).unwrap_or(Route::Run), &[], |_| true)?;
            tally.conclude()
        })
    },
}];

/// The flags that say which tests to run, and how.
pub fn selection(command: clap::Command) -> clap::Command {
    command.args([
        flags::option(FILTER, "TEXT", "Run only the tests whose names contain this"),
        flags::option(
            VIA,
            "ROUTE",
            "How to run `test` blocks: in the sandbox, as native code, or by another back end [default: run]",
        )
        .value_parser(flags::one_of(Route::ALL, Route::name)),
    ])
}

/// A passed test's line for `--heap-stats`; or all that a failed test wrote, and then why it failed.
pub type Verdict = Result<Option<String>, Vec<u8>>;

#[derive(Default)]
pub struct Tally {
    passed: usize,
    failed: usize,
}

impl Tally {
    /// Runs the tests and examples of the files that `takes`, and shows each failure. `words` go to the command of the route.
    pub fn run(
        &mut self,
        invocation: &Invocation,
        compilation: &Compilation,
        route: Route,
        words: &[OsString],
        takes: impl Fn(&Path) -> bool,
    ) -> Done {
        let filter: String = invocation.value(FILTER).unwrap_or_default();
        let tests = compilation.tests().enumerate().filter(|(_, test)| test.name.as_str().contains(&filter));
        let tests: Vec<_> =
            tests.filter(|(_, test)| compilation.sources().path(test.file).is_none_or(&takes)).collect();
        if cerune_base::quota::is_set() && !matches!(route, Route::Run | Route::RunMir) {
            return fail("the limits of time, memory and output hold only with `--via run` or `--via run-mir`");
        }
        if let Some(missing) = route.lacks() {
            return fail(format!("the route `{route}` needs {missing}"));
        }
        if let (true, Err(error)) =
            (route.is_executor(), compilation.refuse_externs(tests.iter().map(|(_, test)| test.func)))
        {
            return invocation.reject(compilation.sources(), &[error.note("`--via native` runs tests that call C")]);
        }

        // Tests that may share files take turns.
        let shares_files = invocation.is_given(flags::FILE_ROOT);
        let batch_size = |takes_turns| if takes_turns { 1 } else { 16 * rayon::current_num_threads() };
        for batch in tests.chunks(batch_size(shares_files || !route.is_executor())) {
            let verdicts = batch.par_iter().map(|&(index, test)| match route {
                Route::Run => in_process(invocation, compilation, Executor::Hir, test.func),
                Route::RunMir => in_process(invocation, compilation, Executor::Mir, test.func),
                _ => by_route(invocation, compilation, route, words, index),
            });
            for ((_, test), verdict) in batch.iter().zip(verdicts.collect::<Done<Vec<_>>>()?) {
                let (name, file) = (one_line(test.name.as_str()), &compilation.sources().file(test.file).name);
                self.count(invocation, &format!("test \"{name}\" in {}", one_line(file)), verdict)?;
            }
        }
        let examples = examples::find(compilation, &filter, takes)?;
        for batch in examples.chunks(batch_size(shares_files)) {
            let verdicts = batch.par_iter().map(|example| example.judge(invocation));
            for (example, verdict) in batch.iter().zip(verdicts.collect::<Done<Vec<_>>>()?) {
                self.count(invocation, &example.title, verdict)?;
            }
        }
        Ok(())
    }

    fn count(&mut self, invocation: &Invocation, title: &str, verdict: Verdict) -> Done {
        match verdict {
            Ok(heap) => {
                self.passed += 1;
                heap.filter(|_| invocation.has(flags::HEAP_STATS)).inspect(|line| write_error(line));
                Ok(())
            }
            Err(written) => {
                self.failed += 1;
                write_output(&[format!("FAILED {title}\n").as_bytes(), &written, b"\n"].concat())
            }
        }
    }

    pub fn conclude(self) -> Done {
        write_output(format!("{} passed, {} failed\n", self.passed, self.failed).as_bytes())?;
        if self.failed == 0 { Ok(()) } else { Err(Failure::Exit(1)) }
    }
}

/// Takes both of a test's streams, in the order of writing.
#[derive(Default)]
struct Transcript(Mutex<Vec<u8>>);

impl Write for &Transcript {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().expect("appending never panics").write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn in_process(invocation: &Invocation, compilation: &Compilation, executor: Executor, test: FuncId) -> Done<Verdict> {
    let transcript = Transcript::default();
    let mut host = Host::new(io::empty(), &transcript, &transcript);
    super::run::grant(invocation, &mut host)?;
    let outcome = compilation.execute(executor, Some(test), &mut host);
    drop(host);
    let reporter = cerune::report::Reporter { is_colored: false, ..invocation.reporter(compilation.sources()) };
    let cause = match outcome.ending {
        Ending::Finished | Ending::Exited(0) => return Ok(Ok(Some(reporter.heap_stats(&outcome.heap, compilation)))),
        Ending::Exited(status) => format!("exited with status {status}\n"),
        Ending::Stopped(stop) => reporter.stop(&stop, compilation),
    };
    Ok(Err([transcript.0.into_inner().expect("appending never panics"), cause.into_bytes()].concat()))
}

/// The flags that a [`Job`] keeps for the run.
fn grants(invocation: &Invocation) -> Vec<OsString> {
    let joined = |flag: &str, value: &OsStr| OsString::from_iter([format!("--{flag}=").as_ref(), value]);
    let mut words = Vec::from_iter(invocation.has(flags::ALLOW_ALL).then(|| format!("--{}", flags::ALLOW_ALL).into()));
    for flag in [flags::ALLOW_ENV, flags::ALLOW_RUN] {
        words.extend(invocation.values::<OsString>(flag).iter().map(|name| joined(flag, name)));
    }
    let config = invocation.value::<PathBuf>(flags::PROCESS_CONFIG).and_then(|path| std::path::absolute(path).ok());
    words.extend(config.map(|path| joined(flags::PROCESS_CONFIG, path.as_ref())));
    words
}

fn by_route(
    invocation: &Invocation,
    compilation: &Compilation,
    route: Route,
    words: &[OsString],
    index: usize,
) -> Done<Verdict> {
    let mut flags = [words, &invocation.compile_flags(route.takes_passes())].concat();
    flags.extend([format!("--{}", flags::ENTRY_TEST), index.to_string()].map(OsString::from));
    flags.extend(grants(invocation));
    let (cerune, scratch) = (super::own_path()?, cerune::scratch_folder()?);
    let file_root = invocation.value::<PathBuf>(flags::FILE_ROOT).and_then(|root| std::path::absolute(root).ok());
    let job = Job {
        cerune: &cerune,
        source: &compilation.entry_path(),
        scratch: scratch.path(),
        flags: &flags,
        file_root: file_root.as_deref(),
    };
    let mut command = match route.prepare(&job) {
        Ok(command) => command,
        Err(unbuilt) => return Ok(Err(format!("{unbuilt}\n").into())),
    };
    let ran = command
        .stdin(Stdio::null())
        .output()
        .map_err(|cause| Error::io("start", command.get_program().as_ref(), &cause))?;
    let errors = String::from_utf8_lossy(&ran.stderr);
    let heap = errors.rfind("cerune: heap-v1 ").map(|at| errors[at..].to_owned());
    Ok(if ran.status.success() { Ok(heap) } else { Err([ran.stdout, ran.stderr].concat()) })
}
