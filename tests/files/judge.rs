//! Holds one route to the markers of one case.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use cerune::route::{Job, Route, finish};
use cerune_base::Target;
use libtest_mimic::Failed;

use crate::case::{Case, ENTRY, Mark};
use crate::support::{self, CERUNE, Folder, Ran, SELF_HOSTED, repository, run_with_input};
use crate::trace::{self, TRACED};

macro_rules! require {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err(format!($($message)*).into());
        }
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compiler {
    Rust,
    SelfHosted,
    /// [`ARM_HOST`].
    OnArm,
}

/// A script that starts the toolchain, built for AArch64 Linux, under QEMU.
pub static ARM_HOST: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::var_os("CERUNE_ARM_HOST").map(Into::into));

/// What runs the program that a route has built.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runner {
    Usual,
    /// `cerune-rt`, for the route `image`.
    CRuntime,
    /// That of `tests/darwin`, for the route `native`.
    MacLoader(Target),
}

static C_RUNTIME: LazyLock<PathBuf> = LazyLock::new(|| {
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("c-runtime");
    for stage in ["host-1", "target-1"] {
        let mut command = Command::new(CERUNE);
        support::run(command.current_dir(repository("")).args(["bootstrap", "--stage", stage, "-o"]).arg(&out))
            .success();
    }
    out.join("cerune-rt")
});

impl Compiler {
    fn program(self) -> &'static Path {
        match self {
            Self::Rust => Path::new(CERUNE),
            Self::SelfHosted => &SELF_HOSTED,
            Self::OnArm => ARM_HOST.as_ref().unwrap(),
        }
    }

    fn flags(self, case: &Case, more: &[&str]) -> Vec<OsString> {
        let mut flags: Vec<OsString> = more.iter().copied().chain(case.words("//%")).map(Into::into).collect();
        if self == Self::SelfHosted {
            flags.extend(["--lib".into(), repository("crates/stdlib").into()]);
        }
        flags
    }
}

pub fn rejection(case: &Case, compiler: Compiler, error: &Mark) -> Result<(), Failed> {
    let folder = Folder::new();
    case.write_to(folder.path());
    let mut command = folder.command(compiler.program(), &["check", ENTRY]);
    let Ran { status, stderr, .. } = support::run(command.args(compiler.flags(case, &[])));
    let first = stderr.lines().next().unwrap_or("");
    let place = first.rsplit_once(" at ").map_or("", |(_, place)| place.split(" (file=").next().unwrap());
    let mut parts = place.rsplitn(3, ':').skip(1);
    let line = parts.next().and_then(|line| line.parse().ok());
    let file = Path::new(parts.next().unwrap_or(ENTRY)).file_name();
    let is_right = status == 1 && line == Some(error.line) && file == Path::new(error.file).file_name();
    require!(
        is_right && (compiler == Compiler::SelfHosted || first.contains(error.text)),
        "expected an error at {}:{}; status {status}\n{stderr}",
        error.file,
        error.line
    );
    Ok(())
}

pub fn run(case: &Case, compiler: Compiler, route: Route, runner: Runner, flags: &[&str]) -> Result<(), Failed> {
    let folder = Folder::new();
    case.write_to(folder.path());
    let Ran { status, stdout, stderr } = match flags.contains(&TRACED) {
        true => trace::take_beside_run(case, &folder, route, flags)?,
        false => take(case, &folder, compiler, route, runner, flags)?,
    };
    let expected = case.lines("//>");
    require!(stdout == expected, "expected output:\n{expected}\ngot:\n{stdout}\nstatus {status}\n{stderr}");
    let (stop, exit) = (case.mark("//! stop"), case.mark("//! exit"));
    let expected: i32 = exit.as_ref().map_or(stop.is_some().into(), |exit| exit.text.parse().unwrap());
    require!(status == expected, "expected status {expected}, got {status}\n{stderr}");
    for wanted in case.marks("//! stderr") {
        require!(stderr.contains(wanted.text), "expected `{}` in\n{stderr}", wanted.text);
    }

    if let Some(stop) = stop {
        blame(case, &stop, &stderr)?;
        // How deep a route gets before it runs out differs, and so may the call at which it does.
        if route != Route::Run && stop.text != "stack-overflow" {
            let reference = take(case, &folder, Compiler::Rust, Route::Run, Runner::Usual, &[])?.stderr;
            // Each compiler numbers its nodes in its own way.
            let is_shared = |word: &&str| compiler != Compiler::SelfHosted || !word.starts_with("node=");
            require!(
                record(&stderr).split(' ').filter(is_shared).eq(record(&reference).split(' ').filter(is_shared)),
                "`run` stops with\n{reference}\nbut this route with\n{stderr}"
            );
        }
    } else if exit.is_none() && flags.contains(&"--heap-stats") {
        let stats = stderr.lines().find(|line| line.starts_with("cerune: heap-v1 ")).unwrap_or("");
        require!(field(stats, "live") == Some("0"), "expected live=0\n{stderr}");
        if let Some(most) = case.mark("//! duplications") {
            let count = |text: &str| text.parse::<u64>().unwrap();
            require!(
                count(field(stats, "duplications").unwrap()) <= count(most.text),
                "too many duplications\n{stderr}"
            );
        }
    }
    Ok(())
}

fn take(
    case: &Case,
    folder: &Folder,
    compiler: Compiler,
    route: Route,
    runner: Runner,
    flags: &[&str],
) -> Result<Ran, Failed> {
    let flags = compiler.flags(case, flags);
    let (scratch, files) = (Folder::new(), Folder::new());
    let job = Job {
        cerune: compiler.program(),
        source: &folder.join(ENTRY),
        scratch: scratch.path(),
        flags: &flags,
        file_root: case.mark("//! files").map(|_| files.path()),
    };
    let is_mixed = route == Route::Image && (compiler, runner) != (Compiler::Rust, Runner::Usual);
    let mut command = match runner {
        Runner::MacLoader(target) => prepare_for_mac(&job, target)?,
        _ if (compiler, route) == (Compiler::OnArm, Route::Native) => {
            let mut command = Command::new("qemu-aarch64");
            command.arg(route.prepare(&job)?.get_program()).current_dir(job.file_root.unwrap_or(job.scratch));
            command
        }
        _ if is_mixed => prepare_image(&job, runner)?,
        _ => route.prepare(&job)?,
    };
    Ok(run_with_input(command.args(case.words("//$")), case.lines("//<").as_bytes()))
}

fn prepare_for_mac(job: &Job, target: Target) -> Result<Command, Failed> {
    let flags = [job.flags, &["--target".into(), target.name().into()]].concat();
    let built = Route::Native.prepare(&Job { flags: &flags, ..*job })?;
    let mut command = crate::darwin::load(target, built.get_program().as_ref());
    command.current_dir(job.file_root.unwrap_or(job.scratch));
    Ok(command)
}

/// The route `image`, where the program that runs the image is not the one that built it.
fn prepare_image(job: &Job, runner: Runner) -> Result<Command, Failed> {
    let image = job.scratch.join("program.core");
    finish(
        Command::new(job.cerune).arg("build-image").arg(job.source).args(job.compile_flags()).arg("-o").arg(&image),
    )?;
    let mut command = Command::new(if runner == Runner::CRuntime { &C_RUNTIME } else { Path::new(CERUNE) });
    match runner {
        Runner::CRuntime => command.arg(image),
        _ => {
            let root = job.file_root.map(|_| "--file-root=.");
            command.arg("run-image").arg(image).args(root).args(job.grants()).args([
                "--diagnostic-format",
                "runtime-v1",
                "--",
            ])
        }
    };
    command.current_dir(job.file_root.unwrap_or(job.scratch));
    Ok(command)
}

fn blame(case: &Case, stop: &Mark, stderr: &str) -> Result<(), Failed> {
    let record = record(stderr);
    require!(field(record, "code") == Some(stop.text), "expected the stop {}\n{stderr}", stop.text);
    let in_entry = matches!(field(record, "file"), None | Some("1"));
    require!(in_entry == (stop.file == ENTRY), "expected a stop in {}\n{stderr}", stop.file);
    let start: usize = field(record, "bytes").and_then(|bytes| bytes.split_once("..")).unwrap().0.parse().unwrap();
    let line = case.text(stop.file).bytes().take(start).filter(|&byte| byte == b'\n').count() + 1;
    require!(line == stop.line, "expected a stop on line {}, not {line}\n{stderr}", stop.line);
    Ok(())
}

fn record(stderr: &str) -> &str {
    stderr.lines().find(|line| line.starts_with("cerune: runtime-v1 ")).unwrap_or("")
}

fn field<'a>(record: &'a str, name: &str) -> Option<&'a str> {
    record.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
}
