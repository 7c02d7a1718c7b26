//! The x86-64 back end of cerune.
//!
//! A [`Compiler`] turns one function of the portable IR into machine [`Code`] that knows nothing of its place.
//! [`link`] makes a file of such code, and [`assembly`] and [`lir`] show it. `docs/native.md` has the design.

mod abi;
mod assembler;
mod check;
mod direct;
mod emitter;
mod frame;
mod lir;
mod optimize;
mod routines;
mod select;
mod text;

use cerune_base::{Symbol, Target};
pub use cerune_link::Output;
use cerune_link::{Code, DebugSection, Error, Machine, Module};
use cerune_pir::{Function, Image};

use assembler::Assembler;
use emitter::{Emitter, Stubs};
use routines::{Names, PROCESS_ENTRY, Routines};
pub use text::{Locate, Piece, Row, assembly, lir, pieces};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Allocates registers with care, for `-O`.
    pub optimize: bool,
    /// Fills [`Code::origins`].
    pub origins: bool,
    /// As `origins`. Without `optimize` it also keeps the source's variables in the frame, and fills [`Code::homes`].
    pub debug: bool,
    /// C can call the program, and so its code may run on a stack that is not ours, with another limit and a small guard.
    pub has_exports: bool,
}

/// What stays the same from one function to the next.
struct Settings {
    target: Target,
    options: Options,
    names: Names,
}

/// One worker's code generator. It keeps its storage between functions.
pub struct Compiler {
    settings: Settings,
    assembler: Assembler,
    stubs: Stubs,
    direct: direct::Scratch,
    optimize: optimize::Scratch,
}

impl Compiler {
    pub fn new(target: Target, options: Options) -> Self {
        Self {
            settings: Settings { target, options, names: Names::new() },
            assembler: Assembler::new(options.origins || options.debug),
            stubs: Stubs::default(),
            direct: direct::Scratch::default(),
            optimize: optimize::Scratch::default(),
        }
    }

    /// `function` is not in SSA form.
    pub fn compile(&mut self, function: &Function) -> Code {
        let (mut code, reference) = self.generate(function);
        if let Some(reference) = reference {
            reference.verify(function, &self.settings, &self.assembler);
        }
        code.has_externs = !function.externs.is_empty();
        code.params = function.vars.rows[..function.params.len()].iter().map(|param| param.ty).collect();
        code.origins =
            self.assembler.listing.origin_changes().map(|line| (line.offset, function.node(line.origin))).collect();
        code
    }

    fn generate(&mut self, function: &Function) -> (Code, Option<check::Reference>) {
        let Self { settings, assembler, stubs, direct, optimize } = self;
        let optimized = settings
            .options
            .optimize
            .then(|| optimize::compile(Emitter::new(function, settings, assembler, stubs), optimize));
        match optimized {
            Some(Ok(compiled)) => compiled,
            _ => direct::compile(Emitter::new(function, settings, assembler, stubs), direct),
        }
    }
}

/// Makes a file of `functions`, which are in the order of [`Image::functions`].
pub fn link(
    target: Target,
    output: Output,
    image: &Image,
    functions: &[&Code],
    debug: Vec<DebugSection>,
) -> Result<Vec<u8>, Error> {
    cerune_link::link(&module(target, output, image, functions, debug), target.system(), output)
}

/// As [`link`], for a Linux executable that is handed to `write_at` in parts. Gives its size.
pub fn stream_executable(
    image: &Image,
    functions: &[&Code],
    debug: Vec<DebugSection>,
    write_at: cerune_link::elf::WriteAt<'_>,
) -> Result<u64, Error> {
    let module = module(Target::Linux, Output::Executable, image, functions, debug);
    cerune_link::elf::stream_executable(&module, Symbol::intern(PROCESS_ENTRY), write_at)
}

fn module<'a>(
    target: Target,
    output: Output,
    image: &'a Image,
    functions: &'a [&'a Code],
    debug: Vec<DebugSection>,
) -> Module<'a> {
    let routines = Routines::new(target, image, functions, output == Output::Executable).routines;
    Module { machine: Machine::X86_64, image, functions, routines, debug }
}
