//! The hosts: the ways in which `selfhost/` can run before there is an image.

use std::path::Path;
use std::process::Command;

use cerune_base::named_enum;
use cerune_cc::CCompiler;
use cerune_driver::{Error, Result};
use cerune_routes::route::{Job, Route, finish};

use crate::{COMPILER, files};

named_enum! {
    /// A route of this toolchain, or the compiler that chain 1 grows from the seed.
    pub enum Host {
        Native = "native",
        Vm = "vm",
        Mir = "mir",
        Ir = "ir",
        C = "c",
        Wasm = "wasm",
        Seed = "seed",
    }
}

/// What a host builds lies in this folder of the root.
const FOLDER: &str = "host";
/// The words that start the cross-compiler, with a NUL between each two.
const COMMAND: &str = "host/command";
/// The fixed point of chain 1.
pub const CHAIN_1_SOURCE: &str = "host/cerune3.c";

impl Host {
    /// The one that runs the compiler soonest on this machine.
    pub fn quickest() -> Self {
        if Route::Native.lacks().is_none() { Self::Native } else { Self::Vm }
    }

    fn route(self) -> Option<Route> {
        Some(match self {
            Self::Native => Route::Native,
            Self::Vm => Route::RunVm,
            Self::Mir => Route::RunMir,
            Self::Ir => Route::Run,
            Self::C => Route::C,
            Self::Wasm => Route::Wasm,
            Self::Seed => return None,
        })
    }

    pub(crate) fn require(self) -> Result<()> {
        match self.route().and_then(Route::lacks) {
            Some(missing) => Err(Error(format!("the host `{self}` needs {missing}"))),
            None => Ok(()),
        }
    }

    /// Loads the compiler whose sources lie in `root`, and notes there how [`run_compiler`] is to start it.
    pub(crate) fn load(self, cerune: &Path, root: &Path) -> Result<()> {
        self.require()?;
        let scratch = root.join(FOLDER);
        files::make_folder(&scratch)?;
        let command = match self.route() {
            Some(route) => route.prepare(&Job {
                cerune,
                source: &root.join(COMPILER),
                scratch: &scratch,
                flags: &[],
                file_root: Some(root),
            })?,
            None => run_chain_1(root)?,
        };
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let words: Option<Vec<_>> = words.map(|word| word.to_str()).collect();
        let words = words.ok_or_else(|| Error(format!("the path {} is not UTF-8", root.display())))?;
        files::write(&root.join(COMMAND), words.join("\0").as_bytes())
    }
}

/// Gives the command of its last compiler.
fn run_chain_1(root: &Path) -> Result<Command> {
    let driver = root.join(FOLDER).join("run");
    finish(CCompiler::for_c().command().current_dir(root).arg("-o").arg(&driver).arg("bootstrap/bootstrap.c"))?;
    finish(Command::new(driver).current_dir(root).arg(FOLDER))?;
    Ok(Command::new(root.join(FOLDER).join("cerune3")))
}

/// Runs the compiler that a host has loaded in `root`, which is also its file root.
pub fn run_compiler(root: &Path, arguments: &[&str]) -> Result<()> {
    let path = root.join(COMMAND);
    let noted = std::fs::read_to_string(&path).map_err(|cause| Error::io("read", &path, &cause))?;
    let mut words = noted.split('\0');
    finish(Command::new(words.next().unwrap_or_default()).args(words).args(arguments).current_dir(root))
}
