//! Runs the `cerune` command and outside tools in throwaway folders.

use std::fs;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use cerune::route::{Job, Route, find_tool};
use wait_timeout::ChildExt;

pub const CERUNE: &str = env!("CARGO_BIN_EXE_cerune");

/// Only there so that a hang fails one test; nothing is timed.
pub const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Debug, PartialEq, Eq)]
pub struct Ran {
    /// -1 after a signal.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// The output of a run that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// The message of a run that must have failed cleanly.
    #[track_caller]
    pub fn failure(self) -> String {
        assert_eq!(self.status, 1, "{}{}", self.stdout, self.stderr);
        assert!(!self.stderr.contains("internal error"), "{}", self.stderr);
        self.stderr
    }
}

pub fn run(command: &mut Command) -> Ran {
    run_with_input(command, b"")
}

pub fn run_with_input(command: &mut Command, input: &[u8]) -> Ran {
    let [mut stdin, stdout, stderr] = [(); 3].map(|()| tempfile::tempfile().unwrap());
    stdin.write_all(input).unwrap();
    stdin.rewind().unwrap();
    command.stdin(stdin).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
    let mut child = command.spawn().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    let Some(status) = child.wait_timeout(PATIENCE).unwrap() else {
        child.kill().and_then(|()| child.wait()).unwrap();
        panic!("{command:?} hangs");
    };
    let [stdout, stderr] = [stdout, stderr].map(|mut file| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    });
    Ran { status: status.code().unwrap_or(-1), stdout, stderr }
}

pub struct Folder {
    path: PathBuf,
    _removed_on_drop: tempfile::TempDir,
}

impl Default for Folder {
    fn default() -> Self {
        Self::new()
    }
}

impl Folder {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().canonicalize().unwrap(), _removed_on_drop: folder }
    }

    /// A folder that holds `main.ceru`.
    pub fn with_main(text: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write("main.ceru", text);
        folder
    }

    /// A folder that holds a copy of the files of `examples/NAME`.
    pub fn with_example(name: &str) -> Self {
        let folder = Self::new();
        for entry in repository("examples").join(name).read_dir().unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), folder.path.join(entry.file_name())).unwrap();
        }
        folder
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        let path = self.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.join(name)).unwrap()
    }

    /// A command that starts in this folder.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, words: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(words).current_dir(&self.path);
        command
    }

    pub fn cerune(&self, words: &[&str]) -> Ran {
        run(&mut self.command(CERUNE, words))
    }

    /// Runs a line of `sh`, in which `$0` is `cerune`.
    pub fn shell(&self, line: &str) -> Ran {
        run(&mut self.command("sh", &["-c", line, CERUNE]))
    }

    /// Runs a program that lies in this folder.
    pub fn start(&self, program: &str, words: &[&str]) -> Ran {
        run(&mut self.command(self.join(program), words))
    }
}

/// A path within the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The compiler in `selfhost/`, as the Rust compiler builds it. Outside the repository's root it needs `--lib`.
pub static SELF_HOSTED: LazyLock<PathBuf> = LazyLock::new(|| {
    let name = format!("selfhost-{}{}", env!("CARGO_CRATE_NAME"), std::env::consts::EXE_SUFFIX);
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    run(Command::new(CERUNE).arg("build-exe").arg(repository("selfhost/main.ceru")).arg("-o").arg(&program)).success();
    program
});

/// As [`Route::prepare`], for a run with these flags of tracing.
pub fn prepare_traced(route: Route, job: &Job, settings: &[&str]) -> cerune::Result<Command> {
    let is_one_step = route.is_executor() && route != Route::Image;
    let more = if is_one_step { settings } else { &["--with-trace"] };
    let flags: Vec<_> = job.flags.iter().cloned().chain(more.iter().map(Into::into)).collect();
    let mut command = route.prepare(&Job { flags: &flags, ..*job })?;
    if route == Route::Image {
        let built = std::mem::replace(&mut command, Command::new(job.cerune));
        command.arg("run-image").args(settings).args(built.get_args().skip(1));
    } else if !is_one_step {
        command.arg("--cerune-runtime-v1").args(settings).arg("--");
    }
    Ok(command)
}

/// Every `.ceru` file below `folder`, sorted.
pub fn sources_in(folder: &Path) -> Vec<PathBuf> {
    let paths = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "ceru")).collect()
}

/// Whether to leave nothing out, however slow.
pub fn runs_everything() -> bool {
    std::env::var_os("CERUNE_TEST_ALL").is_some()
}

/// An outside program. Without it, the test that asks is skipped.
pub fn tool(name: &str) -> Option<PathBuf> {
    let found = find_tool(&[name]);
    if found.is_none() {
        skip(name);
    }
    found
}

/// A headless browser that keeps to itself, with its profile in `folder`.
pub fn chromium(folder: &Folder) -> Option<Command> {
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --no-proxy-server";
    let mut command = folder.command(tool("chromium")?, &flags.split(' ').collect::<Vec<_>>());
    command.arg(format!("--user-data-dir={}", folder.join("profile").display()));
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.path.metadata().unwrap()) == 0 {
        // It refuses to start as root otherwise.
        command.arg("--no-sandbox");
    }
    Some(command)
}

pub fn can_take(route: Route) -> bool {
    route.lacks().inspect(|what| skip(what)).is_none()
}

/// Says so past the capture of test output. CI installs every tool, so there a skip is a failure.
pub fn skip(missing: &str) {
    assert!(std::env::var_os("CI").is_none(), "{missing} is missing");
    _ = writeln!(std::io::stderr(), "skipped the tests that need {missing}, which is missing");
}
