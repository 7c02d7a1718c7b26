//! Object files and executables from Cerune's machine code.
//!
//! A back end hands over a [`Module`]: each function's [`Code`], its own [`Routine`]s and a [`Machine`]. That is the
//! whole seam, and nothing here decodes an instruction. [`Layout`] gives everything a place, and a writer for each
//! file format does the rest.

pub mod archive;
mod code;
mod debug;
pub mod elf;
mod imports;
mod layout;
mod machine;
mod macho;
pub mod mixed;
pub mod pe;
pub mod relocatable;
mod relocation;
pub mod unwind;
mod window;

use std::fmt;

use cerune_base::{Symbol, System};
use cerune_pir::Image;

pub use code::*;
pub use debug::*;
pub use layout::{Layout, Place, Section, call_table};
pub use machine::Machine;
pub use relocation::{Relocation, RelocationKind};

/// The kinds of file that code is linked into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output<'a> {
    /// It starts at the routine [`elf::ENTRY`], or on Darwin at `main`. Static on Linux.
    Executable,
    /// Position-independent. It defines the exports, and `main` if the program has an entry.
    Object,
    /// A DLL of this name.
    WindowsLibrary(&'a str),
}

/// Makes a file in the format of `system`.
pub fn link(module: &Module<'_>, system: System, output: Output<'_>) -> Result<Vec<u8>, Error> {
    let entry = Symbol::intern(elf::ENTRY);
    match (output, system) {
        (Output::Executable, System::Windows) => pe::image(module, pe::Kind::Executable(entry)),
        (Output::Executable, System::Darwin) => macho::executable(module, Symbol::intern("main")),
        (Output::Executable, _) => elf::executable(module, entry),
        (Output::Object, System::Windows) => relocatable::object(module, relocatable::Format::Coff),
        (Output::Object, System::Darwin) => relocatable::object(module, relocatable::Format::MachO),
        (Output::Object, _) => relocatable::object(module, relocatable::Format::Elf),
        (Output::WindowsLibrary(name), _) => pe::image(module, pe::Kind::Library(name)),
    }
}

/// All that goes into one output file. Its *pieces* are the functions and then the routines.
pub struct Module<'a> {
    pub machine: Machine,
    pub image: &'a Image,
    /// In the order of [`Image::functions`].
    pub functions: &'a [&'a Code],
    pub routines: Vec<Routine>,
    pub debug: Vec<DebugSection>,
}

impl Module<'_> {
    pub fn piece_count(&self) -> usize {
        self.functions.len() + self.routines.len()
    }

    pub fn routine(&self, piece: usize) -> Option<&Routine> {
        self.routines.get(piece.checked_sub(self.functions.len())?)
    }

    pub fn code(&self, piece: usize) -> &Code {
        self.routine(piece).map_or_else(|| self.functions[piece], |routine| &routine.code)
    }

    pub fn symbol(&self, piece: usize) -> String {
        let mut symbol = String::new();
        self.write_symbol(piece, &mut symbol);
        symbol
    }

    pub fn write_symbol(&self, piece: usize, out: &mut String) {
        match self.routine(piece) {
            Some(routine) => out.push_str(routine.name.as_str()),
            None => self.image.write_symbol(piece, out),
        }
    }

    pub fn is_global(&self, piece: usize) -> bool {
        self.routine(piece).is_some_and(|routine| routine.is_global)
    }
}

/// The symbol that marks where code for node `number` starts, at the `index`th change of origin within a piece.
pub fn origin_symbol(number: u32, piece: usize, index: usize) -> String {
    format!("cerune_origin_n{number}_f{piece}_{index}")
}

fn words(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    Undefined(Symbol),
    /// Nothing defines what the shared library `user` needs.
    Unresolved {
        name: String,
        user: String,
    },
    Duplicate(Symbol),
    /// The object `user` takes `name` to be near or at a fixed address, and the output cannot promise that.
    NotPositionIndependent {
        name: String,
        user: String,
    },
    /// Code and data together pass what a 32-bit distance reaches.
    TooLarge,
    /// The code passes what a call reaches, which is this many bytes.
    TooMuchCode(u64),
    /// The file format cannot hold the program, for this reason.
    Format(String),
    /// An input is valid, but for this reason is beyond our linker.
    Unsupported {
        file: String,
        what: String,
    },
    Damaged {
        file: String,
        cause: String,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undefined(name) => write!(f, "nothing defines `{name}`; name the file or the `-l` library that does"),
            Self::Unresolved { name, user } => {
                write!(f, "nothing defines `{name}`, which {user} needs; name the file or the `-l` library that does")
            }
            Self::NotPositionIndependent { name, user } => {
                write!(f, "{user} must be compiled with `-fPIC` for its use of `{name}`")
            }
            Self::Duplicate(name) => write!(f, "`{name}` is defined twice"),
            Self::TooLarge => f.write_str("the program's code and constants pass the limit of 2 GiB"),
            Self::TooMuchCode(range) => {
                write!(
                    f,
                    "the program's code passes the limit of {} MiB that a call reaches on this target",
                    range >> 20
                )
            }
            Self::Unsupported { file, what } => {
                write!(f, "our linker cannot link {file}: {what}; `--linker CC` hands the link to a C compiler")
            }
            Self::Damaged { file, cause } => write!(f, "{file} is damaged: {cause}"),
            Self::Format(reason) => write!(f, "cannot write the file: {reason}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<object::write::Error> for Error {
    fn from(error: object::write::Error) -> Self {
        Self::Format(error.to_string())
    }
}
