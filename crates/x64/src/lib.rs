//! The x86-64 back end of cerune.
//!
//! A [`Compiler`] turns one function of the portable IR into machine [`Code`] that knows nothing of its place.
//! [`executable`] and [`object`] link such code, and [`assembly`] and [`lir`] show it. `docs/native.md` has the design.

mod abi;
mod assembler;
mod direct;
mod emitter;
mod frame;
mod lir;
mod optimize;
mod routines;
mod select;
mod text;

use cerune_base::{Symbol, Target};
use cerune_link::relocatable::Format;
use cerune_link::{Code, Error, Machine, Module, pe};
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
        let Self { settings, assembler, stubs, direct, optimize } = self;
        let optimized = settings
            .options
            .optimize
            .then(|| optimize::compile(Emitter::new(function, settings, assembler, stubs), optimize));
        let mut code = match optimized {
            Some(Ok(code)) => code,
            _ => direct::compile(Emitter::new(function, settings, assembler, stubs), direct),
        };
        code.params = function.vars.rows[..function.params.len()].iter().map(|param| param.ty).collect();
        code.origins =
            self.assembler.listing.origin_changes().map(|line| (line.offset, function.node(line.origin))).collect();
        code
    }
}

/// What the linker needs to make a file of `functions`, which are in the order of [`Image::functions`].
pub fn module<'a>(target: Target, image: &'a Image, functions: &'a [&'a Code], is_executable: bool) -> Module<'a> {
    let routines = Routines::new(target, image, functions, is_executable).routines;
    Module { machine: Machine::X86_64, image, functions, routines }
}

/// A static executable.
pub fn executable(target: Target, image: &Image, functions: &[&Code]) -> Result<Vec<u8>, Error> {
    let module = module(target, image, functions, true);
    match target {
        Target::Linux => cerune_link::elf::executable(&module, Symbol::intern(PROCESS_ENTRY)),
        Target::Windows => pe::image(&module, pe::Kind::Executable(Symbol::intern(PROCESS_ENTRY))),
        Target::Wasi => Err(Error::Format(format!("there is no executable format for {target}"))),
    }
}

/// A position-independent object file. It defines the exports, and `main` if the program has an entry.
pub fn object(target: Target, image: &Image, functions: &[&Code]) -> Result<Vec<u8>, Error> {
    let format = if target == Target::Windows { Format::Coff } else { Format::Elf };
    cerune_link::relocatable::object(&module(target, image, functions, false), format)
}
