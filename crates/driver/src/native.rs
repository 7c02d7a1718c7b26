//! From checked HIR to x86-64 code.

use cerune_base::{FuncId, Target};
use cerune_link::Code;
use cerune_lower::Lowering;
use cerune_pir::{Function, Image, Program};
use cerune_sema::Unit;
use cerune_stdlib::Runtime;
use cerune_x64::{self as x64, Compiler, Output};
use rayon::prelude::*;

use crate::reach::{Consumer, reach};
use crate::reuse::{Kept, Reuse};
use crate::{Compilation, Error, Options, Passes, Result, Timer};

struct Encode<'a> {
    target: Target,
    options: x64::Options,
    reuse: Option<Reuse<'a, Code>>,
}

impl Consumer for Encode<'_> {
    const STAGE: &'static str = "x86-64";

    type Worker = Compiler;
    type Result = Code;

    fn worker(&self) -> Compiler {
        Compiler::new(self.target, self.options)
    }

    fn consume(&self, compiler: &mut Compiler, function: &Function) -> Code {
        compiler.compile(function)
    }

    fn reuse(&self) -> Option<&Reuse<'_, Code>> {
        self.reuse.as_ref()
    }
}

/// The code of what `main` reaches, made while the program is checked. Each function goes from text to bytes in one
/// worker's cache, and neither its syntax nor its HIR ever takes memory of its own.
pub(crate) fn encode_early(unit: &Unit, main: FuncId, target: Target, options: &Options, timer: &Timer) -> Kept<Code> {
    let lowering = Lowering::new(unit, options.for_lowering(Runtime::Stop));
    let encode = Encode { target, options: x64::Options::default(), reuse: None };
    Kept::early(unit, reach(unit, &lowering, &[lowering.usual_entry(main), lowering.stop()], &encode, timer))
}

impl Compilation {
    /// With `origins`, the code remembers the node that each instruction comes from.
    pub fn x64_options(&self, origins: bool) -> x64::Options {
        x64::Options { optimize: self.options.optimize, origins, debug: self.options.debug }
    }

    /// For a program that does not call C; `cerune_cc::Build` makes any.
    pub fn executable(&self, target: Target) -> Result<Vec<u8>> {
        self.link(target, Output::Executable, false)
    }

    /// One object file. With `origins`, symbols mark where each node's code starts.
    pub fn object(&self, target: Target, origins: bool) -> Result<Vec<u8>> {
        self.link(target, Output::Object, origins)
    }

    pub fn link(&self, target: Target, output: Output, origins: bool) -> Result<Vec<u8>> {
        if self.options.debug && target == Target::Windows && output != Output::Object {
            return Err(Error::new(
                "our linker leaves DWARF out of Windows files; with `-g`, hand the link over by `--linker CC`",
            ));
        }
        let mut encode = Encode { target, options: self.x64_options(origins), reuse: None };
        let link = |image: &Image, code: Vec<&Code>| {
            let describe = || self.timer.stage("DWARF", || cerune_debug::describe(self.unit(), image, &code));
            let debug = if self.options.debug { describe() } else { Vec::new() };
            let linked = self.timer.stage("link", || x64::link(target, output, image, &code, debug));
            linked.map_err(|cause| Error(cause.to_string()))
        };
        // Passes see the whole program, so no function's code can be kept from an earlier build.
        if !matches!(self.options.passes, Passes::None) {
            let Program { functions, image } = self.portable();
            let code = functions
                .into_par_iter()
                .map_init(|| encode.worker(), |worker, function| encode.consume(worker, &function));
            let code: Vec<_> = self.timer.stage("encode", || code.collect());
            return link(&image, code.iter().collect());
        }
        let has_early_code = self.options.early_target() == Some(target) && encode.options == x64::Options::default();
        encode.reuse = (self.options.keeps_code || has_early_code)
            .then(|| Reuse::new(self.unit(), std::mem::take(&mut self.kept_code())));
        let (reached, image) = self.lower("lower and encode", &encode);
        let linked = link(&image, reached.iter().map(|reached| &reached.result).collect());
        match encode.reuse.filter(|_| self.options.keeps_code) {
            Some(reuse) => *self.kept_code() = reuse.finish(reached, &image),
            // Another core can free these while this one writes the file.
            None => rayon::spawn(move || drop((reached, image))),
        }
        linked
    }
}
