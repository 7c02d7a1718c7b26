//! The system's C compiler, for the jobs that are not ours: compiling C, and any link that is handed to it.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cerune_system::{read_file, scratch_folder};

use crate::{Error, Result};

/// A program and its first arguments.
#[derive(Clone, Debug)]
pub struct CCompiler(Vec<OsString>);

/// A C source, as the compiler proper will see it.
pub struct Preprocessed {
    pub text: Vec<u8>,
    /// The source and all that it includes.
    pub files: Vec<PathBuf>,
}

impl CCompiler {
    /// `CC`, or else `cc`.
    pub fn for_c() -> Self {
        Self::from_environment("CC", "cc")
    }

    /// `CXX`, or else `c++`.
    pub fn for_cpp() -> Self {
        Self::from_environment("CXX", "c++")
    }

    /// `make CC="cerune cc"` passes that setting on to us, and we must not call ourselves.
    fn from_environment(variable: &str, usual: &str) -> Self {
        let setting = std::env::var(variable).unwrap_or_default();
        let is_us = setting.split_whitespace().any(|word| Path::new(word).file_stem() == Some(OsStr::new("cerune")));
        Self::named(OsStr::new(if is_us || setting.trim().is_empty() { usual } else { &setting }))
    }

    /// The path of a program, or words as in `CC`.
    pub fn named(name: &OsStr) -> Self {
        match name.to_str().filter(|text| !Path::new(text).is_file() && !text.trim().is_empty()) {
            Some(text) => Self(text.split_whitespace().map(Into::into).collect()),
            None => Self(vec![name.to_owned()]),
        }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]);
        command
    }

    /// The file that will be run, if there is one.
    pub fn path(&self) -> Option<PathBuf> {
        which::which(&self.0[0]).ok()?.canonicalize().ok()
    }

    /// Runs a command of [`Self::command`] that writes one file, named here, and gives that file's bytes.
    /// Its warnings go to standard error.
    pub fn produce(&self, command: Command, name: &str) -> Result<Vec<u8>> {
        let scratch = scratch_folder()?;
        let output = scratch.path().join(name);
        let warnings = self.run(command, &output)?;
        _ = io::stderr().write_all(&warnings);
        read_file(&output)
    }

    /// Gives its warnings.
    fn run(&self, mut command: Command, output: &Path) -> Result<Vec<u8>> {
        let done = command.arg("-o").arg(output).stdin(Stdio::null()).output();
        let done = done.map_err(|cause| Error::io("start the C compiler", self.0[0].as_ref(), &cause))?;
        if !done.status.success() {
            let said = String::from_utf8_lossy(&done.stderr);
            return Err(Error(format!("`{}` failed ({}):\n{}", self.0[0].display(), done.status, said.trim_end())));
        }
        Ok(done.stderr)
    }

    /// An object that can go into an executable or a shared library.
    pub fn compile(&self, source: &Path, flags: &[OsString]) -> Result<Vec<u8>> {
        self.produce(self.command_for("-c", source, flags), "object.o")
    }

    /// Its warnings are left for [`Self::compile`] to give.
    pub fn preprocess(&self, source: &Path, flags: &[OsString]) -> Result<Preprocessed> {
        let scratch = scratch_folder()?;
        let (text, rule) = (scratch.path().join("text.i"), scratch.path().join("rule"));
        let mut command = self.command_for("-E", source, flags);
        command.args(["-MD", "-MF"]).arg(&rule);
        self.run(command, &text)?;
        let files = prerequisites(&String::from_utf8_lossy(&read_file(&rule)?));
        Ok(Preprocessed { text: read_file(&text)?, files })
    }

    fn command_for(&self, stage: &str, source: &Path, flags: &[OsString]) -> Command {
        let mut command = self.command();
        command.args([stage, "-fPIC"]).args(flags).arg(as_operand(source));
        command
    }
}

/// The files after the colon of the first rule for `make`.
fn prerequisites(rules: &str) -> Vec<PathBuf> {
    let joined = rules.replace("\\\r\n", " ").replace("\\\n", " ").replace("\\ ", "\0");
    let files = joined.lines().next().and_then(|rule| rule.split_once(": ")).map_or("", |(_, files)| files);
    let unescape = |file: &str| file.replace('\0', " ").replace("\\#", "#").replace("$$", "$").into();
    files.split_ascii_whitespace().map(unescape).collect()
}

/// `path`, spelt so that no tool takes it for a flag or a file of flags.
pub fn as_operand(path: &Path) -> PathBuf {
    let is_special = matches!(path.as_os_str().as_encoded_bytes().first(), Some(b'-' | b'@'));
    if is_special { Path::new(".").join(path) } else { path.to_owned() }
}
