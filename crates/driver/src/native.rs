//! From checked HIR to machine code.

use cerune_base::{Cpu, FuncId, Target};
use cerune_link::Code;
use cerune_link::elf::WriteAt;
use cerune_lower::Lowering;
use cerune_native::{self as native, Compiler, Output};
use cerune_pir::{Function, Image, Program};
use cerune_stdlib::Runtime;
use rayon::prelude::*;

use crate::reach::{Consumer, InOrder, Results, reach};
use crate::reuse::{Kept, Reuse};
use crate::{Compilation, Result};

struct Encode<'a> {
    target: Target,
    options: native::Options,
    reuse: Option<Reuse<'a, Code>>,
}

impl Consumer for Encode<'_> {
    const STAGE: &'static str = "machine code";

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

/// The code of every function of a program.
pub(crate) struct Encoded {
    pub image: Image,
    functions: Functions,
}

enum Functions {
    /// With what it takes to use them again, and how many were so used.
    Reached(InOrder<Code>, usize),
    Optimized(Vec<Code>),
}

impl Encoded {
    /// In the order of the image.
    pub fn code(&self) -> Vec<&Code> {
        match &self.functions {
            Functions::Reached(reached, _) => reached.iter().map(|reached| &reached.result).collect(),
            Functions::Optimized(code) => code.iter().collect(),
        }
    }
}

impl Compilation {
    /// With `origins`, the code remembers the node that each instruction comes from.
    pub fn native_options(&self, origins: bool) -> native::Options {
        let (crate::Options { optimize, debug, cpu, .. }, has_exports) = (&self.options, self.crossing.has_exports);
        let has_threads = self.options.has_threads(self.crossing);
        let cpu = if *cpu == Cpu::Simd128 { Cpu::Any } else { *cpu };
        let has_states = has_threads || self.options.serves_threads(self.crossing);
        native::Options { optimize: *optimize, origins, debug: *debug, has_exports, has_threads, has_states, cpu }
    }

    /// For a program that does not call C; `cerune_cc::Build` makes any.
    pub fn executable(&self, target: Target) -> Result<Vec<u8>> {
        self.link(target, Output::Executable, false)
    }

    /// As [`Self::executable`], for Linux. The file is handed to `write_at` in parts, and its size is returned.
    pub fn stream_executable(&self, target: Target, write_at: WriteAt<'_>) -> Result<u64> {
        self.link_by(target, false, |image, code, debug| {
            native::stream_executable(target, image, code, debug, write_at)
        })
    }

    /// One object file. With `origins`, symbols mark where each node's code starts.
    pub fn object(&self, target: Target, origins: bool) -> Result<Vec<u8>> {
        self.link(target, Output::Object, origins)
    }

    /// The code of what `main` reaches, made before the survey, so that no body outlives its turn in a worker's cache.
    /// `None` if some function has no body to give.
    pub(crate) fn encode_early(&self, main: FuncId, target: Target) -> Option<Kept<Code>> {
        let lowering = Lowering::new(self.unit(), self.options.for_lowering(Runtime::Stop, self.crossing));
        let encode = Encode { target, options: self.native_options(false), reuse: None };
        let roots = [lowering.usual_entry(main), lowering.stop()];
        let search = || reach(self.unit(), &lowering, &roots, Results::default(), &encode, &self.timer);
        let functions = self.timer.stage("check, lower and encode", search).ok()?;
        lowering.modes().are_sound().then(|| Kept::early(self.unit(), functions))
    }

    pub(crate) fn encode_each(&self, target: Target, origins: bool) -> Encoded {
        let kept = std::mem::take(&mut *self.kept_code());
        let (mut reuse, mut done) = (None, Results::default());
        if self.plan.keeps_code {
            reuse = Some(Reuse::new(self.unit(), kept));
        } else if self.plan.early_target == Some(target) && !origins {
            done = kept.into_functions(self.unit());
        }
        let encode = Encode { target, options: self.native_options(origins), reuse };
        let (reached, image) = self.lower("lower and encode", done, &encode);
        Encoded { image, functions: Functions::Reached(reached, encode.reuse.map_or(0, Reuse::taken)) }
    }

    pub(crate) fn encode_whole(&self, Program { functions, image }: Program, target: Target, origins: bool) -> Encoded {
        let compiler = || Compiler::new(target, self.native_options(origins));
        let code = functions.into_par_iter().map_init(compiler, |compiler, function| compiler.compile(&function));
        Encoded { image, functions: Functions::Optimized(self.timer.stage("encode", || code.collect())) }
    }

    /// Keeps the code for the next link, or frees it.
    pub(crate) fn put_away(&self, encoded: Encoded) {
        match encoded.functions {
            Functions::Reached(reached, reused) if self.plan.keeps_code => {
                *self.kept_code() = Kept::of_build(self.unit(), reached, &encoded.image, reused);
                free_elsewhere(encoded.image);
            }
            _ => free_elsewhere(encoded),
        }
    }
}

/// Another core can free it while this one finishes the file, or the process ends first.
fn free_elsewhere(garbage: impl Send + 'static) {
    if rayon::current_num_threads() > 1 {
        rayon::spawn(move || drop(garbage));
    }
}
