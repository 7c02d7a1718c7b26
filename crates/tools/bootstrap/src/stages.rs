//! Chain 2: five stages from a host to the warm image.
//!
//! Invariant: a stage reads only what earlier ones wrote in the output folder, and names it by a path from there. So
//! each can run alone, and the products do not depend on where the folder lies.

use std::path::Path;
use std::process::Command;

use cerune_base::named_enum;
use cerune_cc::CCompiler;
use cerune_driver::{Error, Result};
use cerune_routes::route::finish;

use crate::files::{self, Digest, Tree};
use crate::host::run_compiler;
use crate::{Bootstrap, Host, Step};

named_enum! {
    pub enum Stage {
        Host1 = "host-1",
        Target1 = "target-1",
        Host2 = "host-2",
        Genesis = "genesis",
        Target2 = "target-2",
    }
}

/// What compiling the compiler reads.
pub const SOURCES: &[&str] = &["selfhost", "crates/stdlib/rt", "crates/stdlib/std"];
const TOOLS: &[&str] = &["bootstrap", "crates/stdlib/c"];

/// A second copy of the compiler's sources, which gets the target's own module of constants.
const FOR_TARGET: &str = "target";
const TARGET_COMPILER: &str = "target/selfhost/main.ceru";
const TARGET_MODULE: &str = "target/selfhost/image/target.ceru";

const HEADER: &str = "bytecode.h";
const RUNTIME: &str = if cfg!(windows) { "cerune-rt.exe" } else { "cerune-rt" };
const RUNTIME_PARTS: &[&str] = &["main", "image", "verify", "machine", "system"];
const OBJECTS: &str = "objects";
const COLD: &str = "cold.core";
pub const WARM: &str = "cerune.core";

impl Stage {
    pub const fn product(self) -> &'static str {
        match self {
            Self::Host1 => HEADER,
            Self::Target1 => RUNTIME,
            Self::Host2 => OBJECTS,
            Self::Genesis => COLD,
            Self::Target2 => WARM,
        }
    }
}

impl Bootstrap<'_> {
    /// `out` is absolute. The first stage empties it.
    pub fn run_stage(&self, stage: Stage, host: Host, out: &Path) -> Result<Digest> {
        if let Some(missing) =
            Stage::ALL.iter().find(|&&earlier| earlier < stage && !out.join(earlier.product()).exists())
        {
            return Err(Error(format!(
                "{} has no {}; run the stage {missing} first",
                out.display(),
                missing.product()
            )));
        }
        self.step(Step { host, name: stage.name(), product: stage.product() }, out, || match stage {
            Stage::Host1 => {
                self.copy_sources(out)?;
                host.load(self.cerune, out)?;
                run_compiler(out, &["emit-header", "-o", HEADER])
            }
            Stage::Target1 => build_runtime(out),
            Stage::Host2 => run_compiler(out, &["build-objects", TARGET_COMPILER, "-D", "env=core", "-o", OBJECTS]),
            Stage::Genesis => run_compiler(out, &["genesis", OBJECTS, "-o", COLD]),
            Stage::Target2 => build_warm_image(out, COLD, WARM),
        })
    }

    fn copy_sources(&self, out: &Path) -> Result<()> {
        self.require_checkout()?;
        let parts = [SOURCES, TOOLS].concat();
        if let Some(part) = parts.iter().find(|part| out.starts_with(self.checkout.join(part))) {
            return Err(Error(format!("the output folder lies in {part}, which is copied into it")));
        }
        let (all, compiler) = (Tree::read(self.checkout, &parts)?, Tree::read(self.checkout, &SOURCES[..1])?);
        files::claim(out)?;
        all.write(out)?;
        compiler.write(&out.join(FOR_TARGET))
    }
}

fn build_runtime(out: &Path) -> Result<()> {
    let compile = |program: &str, parts: &[&str]| {
        let mut command = CCompiler::for_c().command();
        command.current_dir(out).args(["-O2", "-I.", "-o", program]);
        finish(command.args(parts.iter().map(|part| format!("bootstrap/rt/{part}.c"))).arg("-lm"))
    };
    compile(RUNTIME, RUNTIME_PARTS)?;
    compile("probe", &["probe"])?;
    let path = out.join(TARGET_MODULE);
    let module = std::fs::File::create(&path).map_err(|cause| Error::io("write", &path, &cause))?;
    finish(Command::new(out.join("probe")).stdout(module))
}

/// The compiler in the image `from` compiles the full one, whose heap is saved as `to` once its initializers have run.
pub fn build_warm_image(out: &Path, from: &str, to: &str) -> Result<()> {
    let run = |arguments: &[&str]| finish(Command::new(out.join(RUNTIME)).current_dir(out).args(arguments));
    let loaded = "full.core";
    run(&[from, "build-image", TARGET_COMPILER, "-D", "env=full", "-o", loaded])?;
    run(&["--save", to, loaded])
}
