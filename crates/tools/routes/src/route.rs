//! The routes from a source file to a running program, as a user takes them: through the `cerune` command and
//! whatever outside tools the route needs. The tests, `cerune compare` and `cerune test --via` share this table.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cerune_base::{Target, named_enum};
use cerune_opt::Consumer;

use crate::{Error, Result};

named_enum! {
    /// In the order of the pipeline, so that the first route to differ names the stage at fault.
    pub enum Route {
        Run = "run",
        RunMir = "run-mir",
        Strict = "strict",
        Ssa = "ssa",
        RunVm = "run-vm",
        Image = "image",
        Native = "native",
        Asm = "asm",
        Obj = "obj",
        C = "c",
        Llvm = "llvm",
        Qbe = "qbe",
        Wat = "wat",
        Wasm = "wasm",
        Windows = "windows",
        Arm64 = "arm64",
    }
}

/// One program to take down a route.
pub struct Job<'a> {
    pub cerune: &'a Path,
    pub source: &'a Path,
    /// An existing folder for what the route builds.
    pub scratch: &'a Path,
    /// Those for the command that compiles; and grants, each as one word, which go to the one that runs.
    pub flags: &'a [OsString],
    /// The folder that the program may use, and where it should be started.
    pub file_root: Option<&'a Path>,
}

/// Runs a module on Node's WASI, with the working directory open to it. Node 20 crashes if it collects garbage within
/// one of its fast calls, which a module's growing memory brings about, so those are off.
const WASI_HOST: &str = "
require('node:v8').setFlagsFromString('--no-turbo-fast-api-calls');
const { WASI } = require('node:wasi');
const args = process.argv.slice(1);
const wasi = new WASI({ version: 'preview1', args, env: process.env, preopens: { '.': '.' }, returnOnExit: true });
const code = new WebAssembly.Module(require('node:fs').readFileSync(args[0]));
process.exitCode = wasi.start(new WebAssembly.Instance(code, wasi.getImportObject()));
";

const PROCESS_CONFIG: &str = "--process-config=";

/// A step that needs an outside program: any of these names will do.
type Tool = &'static [&'static str];
const CC: Tool = &["cc", "gcc", "clang"];
const CLANG: Tool = &["clang-19", "clang"];
const NODE: Tool = &["node"];
const QBE: Tool = &["qbe"];
const QEMU_ARM64: Tool = &["qemu-aarch64", "qemu-aarch64-static"];
const WAT2WASM: Tool = &["wat2wasm"];
const WINE: Tool = &["wine", "wine64"];

impl Route {
    /// The stage that this route is the first to take.
    pub const fn stage(self) -> &'static str {
        match self {
            Self::Run => "HIR",
            Self::RunMir => "MIR",
            Self::Strict => "portable IR",
            Self::Ssa => "SSA form",
            Self::RunVm => "bytecode",
            Self::Image => "image",
            Self::Native => "x86-64 code",
            Self::Asm => "assembly text",
            Self::Obj => "object file",
            Self::C => "C output",
            Self::Llvm => "LLVM output",
            Self::Qbe => "QBE output",
            Self::Wat => "WebAssembly text",
            Self::Wasm => "WebAssembly",
            Self::Windows => "Windows executable",
            Self::Arm64 => "AArch64 code",
        }
    }

    /// Whether the route goes through the portable IR, and so takes `-O` and `--passes`.
    pub const fn takes_passes(self) -> bool {
        !matches!(self, Self::Run | Self::RunMir)
    }

    /// What the route's passes prepare the portable IR for.
    pub const fn consumer(self) -> Consumer {
        match self {
            Self::Strict | Self::Native | Self::Asm | Self::Obj | Self::Windows | Self::Arm64 => Consumer::Machine,
            _ if self.is_executor() => Consumer::Interpreter,
            _ => Consumer::Compiler,
        }
    }

    /// Whether the route is one of the toolchain's sandboxed executors.
    pub const fn is_executor(self) -> bool {
        matches!(self, Self::Run | Self::RunMir | Self::Strict | Self::Ssa | Self::RunVm | Self::Image)
    }

    /// What this machine lacks to take the route, if anything.
    pub fn lacks(self) -> Option<&'static str> {
        let needs_linux = matches!(self, Self::Asm | Self::Obj | Self::Qbe);
        if needs_linux && Target::HOST != Some(Target::Linux) {
            return Some("x86-64 Linux");
        }
        let tools: &[Tool] = match self {
            Self::Native | Self::Llvm if Target::HOST.is_none() => return Some("an x86-64 back end"),
            Self::Run | Self::RunMir | Self::Strict | Self::Ssa | Self::RunVm | Self::Image | Self::Native => &[],
            Self::Asm | Self::Obj | Self::C => &[CC],
            Self::Llvm => &[CLANG],
            Self::Qbe => &[QBE, CC],
            Self::Wat => &[WAT2WASM, NODE],
            Self::Wasm => &[NODE],
            Self::Windows if cfg!(windows) => &[],
            Self::Windows => &[WINE],
            Self::Arm64 if Target::HOST == Some(Target::Arm64Linux) => &[],
            Self::Arm64 => &[QEMU_ARM64],
        };
        tools.iter().find(|tool| find_tool(tool).is_none()).map(|tool| tool[0])
    }

    /// Fails if the route runs programs under Wine, and that cannot start even one of its own.
    pub fn try_emulator(self) -> Result<()> {
        if self != Self::Windows || cfg!(windows) {
            return Ok(());
        }
        finish(on_windows("cmd".as_ref())?.args(["/c", "exit"]))
            .map_err(|cause| Error(format!("Wine cannot start: {cause}")))
    }

    /// Builds what the route needs, and gives the command that runs it. The program's arguments may follow.
    /// A stop is reported as its record on every route.
    pub fn prepare(self, job: &Job) -> Result<Command> {
        let (linux, windows, wasi) = (Target::Linux.name(), Target::Windows.name(), Target::Wasi.name());
        let program = &format!("program{}", std::env::consts::EXE_SUFFIX);
        let mut command = match self {
            Self::Run => job.execute(job.compile("run", &[])),
            Self::RunMir => job.execute(job.compile("run-mir", &[])),
            Self::Strict => job.execute(job.compile("run-strict", &[])),
            Self::Ssa => job.execute(job.compile("run-mir", &["--ssa"])),
            Self::RunVm => job.execute(job.compile("run-vm", &[])),
            Self::Image => {
                let mut command = Command::new(job.cerune);
                command.arg("run-image").arg(job.emit("build-image", &[], "program.core")?);
                job.execute(command)
            }
            Self::Native => Command::new(job.emit("build-exe", &[], program)?),
            Self::Asm => Command::new(job.convert(
                CC,
                &job.emit("emit-asm", &["--target", linux], "program.s")?,
                &[],
                program,
            )?),
            Self::Obj => Command::new(job.convert(
                CC,
                &job.emit("emit-obj", &["--target", linux], "program.o")?,
                &[],
                program,
            )?),
            Self::C => Command::new(job.compile_c(&job.emit("emit-c", &[], "program.c")?, program)?),
            Self::Llvm => Command::new(job.convert(
                CLANG,
                &job.emit("emit-llvm", &[], "program.ll")?,
                &["-O2", "-lm"],
                program,
            )?),
            Self::Qbe => {
                let assembly = job.convert(QBE, &job.emit("emit-qbe", &[], "program.ssa")?, &[], "program.s")?;
                Command::new(job.convert(CC, &assembly, &["-lm"], program)?)
            }
            Self::Wat => {
                on_wasi(&job.convert(WAT2WASM, &job.emit("emit-wat", &[], "program.wat")?, &[], "program.wasm")?)?
            }
            Self::Wasm => on_wasi(&job.emit("build-exe", &["--target", wasi], "program.wasm")?)?,
            Self::Windows => on_windows(&job.emit("build-exe", &["--target", windows], "program.exe")?)?,
            Self::Arm64 => on_arm64(&job.emit("build-exe", &["--target", Target::Arm64Linux.name()], "program")?)?,
        };
        if let Some(root) = job.file_root {
            command.current_dir(root);
        }
        let config = job.grants().find_map(|flag| flag.to_str()?.strip_prefix(PROCESS_CONFIG));
        if let Some(path) = config.filter(|_| !self.is_executor()) {
            command.args(["--cerune-runtime-v1", "--process-config", path, "--"]);
        }
        Ok(command)
    }
}

fn is_grant(flag: &OsStr) -> bool {
    flag.as_encoded_bytes().starts_with(b"--allow-") || flag.as_encoded_bytes().starts_with(PROCESS_CONFIG.as_bytes())
}

impl Job<'_> {
    pub fn compile_flags(&self) -> impl Iterator<Item = &OsString> {
        self.flags.iter().filter(|flag| !is_grant(flag))
    }

    pub fn grants(&self) -> impl Iterator<Item = &OsString> {
        self.flags.iter().filter(|flag| is_grant(flag))
    }

    fn compile(&self, name: &str, words: &[&str]) -> Command {
        let mut command = Command::new(self.cerune);
        command.arg(name).arg(self.source).args(self.compile_flags()).args(words);
        command
    }

    fn execute(&self, mut command: Command) -> Command {
        command.args(self.file_root.into_iter().flat_map(|root| [OsStr::new("--file-root"), root.as_os_str()]));
        command.args(self.grants()).args(["--diagnostic-format", "runtime-v1", "--"]);
        command
    }

    fn emit(&self, name: &str, words: &[&str], output: &str) -> Result<PathBuf> {
        let output = self.scratch.join(output);
        finish(self.compile(name, words).arg("-o").arg(&output))?;
        Ok(output)
    }

    /// Builds with `cc -O2`, or with the compiler and flags in `CERUNE_CC`.
    fn compile_c(&self, input: &Path, output: &str) -> Result<PathBuf> {
        let chosen = std::env::var("CERUNE_CC").unwrap_or_default();
        match chosen.split_whitespace().chain(["-lm"]).collect::<Vec<_>>()[..] {
            [compiler, ref words @ ..] if !words.is_empty() => self.convert(&[compiler], input, words, output),
            _ => self.convert(CC, input, &["-O2", "-lm"], output),
        }
    }

    fn convert(&self, tool: &[&str], input: &Path, words: &[&str], output: &str) -> Result<PathBuf> {
        let output = self.scratch.join(output);
        finish(tool_command(tool)?.arg("-o").arg(&output).arg(input).args(words))?;
        Ok(output)
    }
}

fn on_wasi(module: &Path) -> Result<Command> {
    let mut command = tool_command(NODE)?;
    command.args(["--no-warnings", "-e", WASI_HOST, "--"]).arg(module);
    Ok(command)
}

fn on_windows(program: &Path) -> Result<Command> {
    if cfg!(windows) {
        return Ok(Command::new(program));
    }
    let mut command = tool_command(WINE)?;
    command.env("WINEDEBUG", "-all").arg(program);
    Ok(command)
}

/// The command that runs an executable for AArch64 Linux.
pub fn on_arm64(program: &Path) -> Result<Command> {
    if Target::HOST == Some(Target::Arm64Linux) {
        return Ok(Command::new(program));
    }
    let mut command = tool_command(QEMU_ARM64)?;
    command.arg(program);
    Ok(command)
}

/// The first of `names` that is on `PATH`.
pub fn find_tool(names: &[&str]) -> Option<PathBuf> {
    names.iter().find_map(|name| which::which(name).ok())
}

fn tool_command(tool: &[&str]) -> Result<Command> {
    find_tool(tool).map(Command::new).ok_or_else(|| Error(format!("`{}` is not installed", tool[0])))
}

/// Runs a build step to its end. If it fails, the error holds what it wrote.
pub fn finish(command: &mut Command) -> Result<()> {
    let program = PathBuf::from(command.get_program());
    let done = command.stdin(Stdio::null()).output().map_err(|cause| Error::io("start", &program, &cause))?;
    if done.status.success() {
        return Ok(());
    }
    let written = String::from_utf8_lossy(&done.stderr);
    Err(Error(format!("{} failed ({}):\n{}", program.display(), done.status, written.trim_end())))
}
