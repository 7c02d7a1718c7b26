//! Runs programs for macOS on Linux, by the loader in this folder.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use cerune_base::Target;

use crate::support::{repository, run, skip, tool};

/// The C compiler for the loader, and the emulator that it runs under, if any.
fn tools(target: Target) -> Option<(PathBuf, Option<PathBuf>)> {
    if Target::HOST != Some(Target::Linux) {
        skip("x86-64 Linux");
        return None;
    }
    match target {
        Target::X64Darwin => Some((tool("cc")?, None)),
        _ => Some((tool("aarch64-linux-gnu-gcc")?, Some(tool("qemu-aarch64")?))),
    }
}

/// The targets whose programs this machine can run.
pub fn targets() -> Vec<Target> {
    let all = [Target::X64Darwin, Target::Arm64Darwin];
    all.into_iter().filter(|&target| tools(target).is_some()).collect()
}

/// The command that runs `program`, which is for one of [`targets`].
pub fn load(target: Target, program: &Path) -> Command {
    static LOADERS: [OnceLock<PathBuf>; 2] = [const { OnceLock::new() }; 2];
    let (compiler, emulator) = tools(target).unwrap();
    let loader = LOADERS[usize::from(target == Target::X64Darwin)].get_or_init(|| {
        // Another process may be running the one that is there.
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let (scratch, loader) = (tempfile::tempdir_in(folder).unwrap(), folder.join(format!("loader-{target}")));
        let mut command = Command::new(compiler);
        command.args("-O1 -Wall -Wextra -Werror -static loader.c libsystem.c -lm -o".split(' '));
        run(command.arg(scratch.path().join("loader")).current_dir(repository("tests/darwin"))).success();
        std::fs::rename(scratch.path().join("loader"), &loader).unwrap();
        loader
    });
    let mut words = emulator.iter().chain([loader]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words).arg(program);
    command
}
