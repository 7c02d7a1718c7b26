//! Native code for any target: this picks the processor's back end, once for each function or file.
//!
//! A [`Compiler`] turns one function of the portable IR into machine [`Code`] that knows nothing of its place.
//! [`link`] makes a file of such code, and [`assembly`] and [`lir`] show it. `docs/native.md` has the design.

use cerune_base::{Architecture, Symbol, Target};
use cerune_codegen::isa::Backend;
use cerune_codegen::routines::{PROCESS_ENTRY, routines};
use cerune_codegen::text;
use cerune_link::{Code, DebugSection, Error, Machine, Module};
use cerune_pir::{Function, Image, Program};

pub use cerune_codegen::Options;
pub use cerune_codegen::text::{Locate, Piece, Row};
pub use cerune_link::Output;

type X64 = cerune_x64::Compiler;
type Arm64 = cerune_arm64::Compiler;

/// Calls a function that is generic over the [`Backend`], for that of `target`.
macro_rules! with_backend {
    ($target:expr, $($function:ident)::+ ($($argument:expr),*)) => {
        match $target.architecture() {
            Architecture::Arm64 => $($function)::+::<Arm64>($($argument),*),
            _ => $($function)::+::<X64>($($argument),*),
        }
    };
}

/// One worker's code generator. It keeps its storage between functions.
pub enum Compiler {
    X64(Box<X64>),
    Arm64(Box<Arm64>),
}

impl Compiler {
    pub fn new(target: Target, options: Options) -> Self {
        match target.architecture() {
            Architecture::Arm64 => Self::Arm64(Arm64::new(target, options).into()),
            _ => Self::X64(X64::new(target, options).into()),
        }
    }

    /// `function` is not in SSA form.
    #[inline]
    pub fn compile(&mut self, function: &Function) -> Code {
        match self {
            Self::X64(compiler) => compiler.compile(function),
            Self::Arm64(compiler) => compiler.compile(function),
        }
    }
}

/// What the linker and the debugger must know of the processor.
pub fn machine(target: Target) -> Machine {
    fn of<B: Backend>() -> Machine {
        B::machine()
    }
    with_backend!(target, of())
}

/// One file for the GNU assembler. With `locate`, each change of origin gets a comment and a symbol.
pub fn assembly(target: Target, options: Options, program: &Program, locate: Option<Locate<'_>>) -> String {
    with_backend!(target, text::assembly(target, options, program, locate))
}

/// The text of `emit-lir`.
pub fn lir(target: Target, options: Options, program: &Program, locate: Locate<'_>) -> String {
    with_backend!(target, text::lir(target, options, program, locate))
}

/// Every function of `program` in the order of [`Image::functions`], and then the back end's own routines.
pub fn pieces(target: Target, options: Options, program: &Program) -> Vec<Piece> {
    with_backend!(target, text::pieces(target, options, program))
}

/// What [`assembly`] and [`pieces`] give, for the cost of compiling once.
pub fn assembly_in_pieces(
    target: Target,
    options: Options,
    program: &Program,
    locate: Locate<'_>,
) -> (String, Vec<Piece>) {
    with_backend!(target, text::assembly_in_pieces(target, options, program, locate))
}

/// Makes a file of `functions`, which are in the order of [`Image::functions`].
pub fn link(
    target: Target,
    output: Output,
    image: &Image,
    functions: &[&Code],
    debug: Vec<DebugSection>,
) -> Result<Vec<u8>, Error> {
    cerune_link::link(&with_backend!(target, module(target, output, image, functions, debug)), target.system(), output)
}

/// As [`link`], for a Linux executable that is handed to `write_at` in parts. Gives its size.
pub fn stream_executable(
    target: Target,
    image: &Image,
    functions: &[&Code],
    debug: Vec<DebugSection>,
    write_at: cerune_link::elf::WriteAt<'_>,
) -> Result<u64, Error> {
    let module = with_backend!(target, module(target, Output::Executable, image, functions, debug));
    cerune_link::elf::stream_executable(&module, Symbol::intern(PROCESS_ENTRY), write_at)
}

fn module<'a, B: Backend>(
    target: Target,
    output: Output,
    image: &'a Image,
    functions: &'a [&'a Code],
    debug: Vec<DebugSection>,
) -> Module<'a> {
    let routines = routines::<B>(target, image, functions, output == Output::Executable).routines;
    Module { machine: B::machine(), image, functions, routines, debug }
}
