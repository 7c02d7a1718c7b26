//! Gives each name one definition, and so decides which members of archives are linked.

use cerune_base::{Map, Table, id};
use object::read::elf::Sym;
use object::{LittleEndian as LE, elf};

use super::input::{self, Files, Library, Object};
use super::sections::Spot;
use super::{Output, text, unsupported};
use crate::Error;

id!(pub SymbolId);

/// Compilers name this where they mean the table of addresses.
pub const OFFSET_TABLE: &[u8] = b"_GLOBAL_OFFSET_TABLE_";

pub struct Program<'a> {
    pub output: Output<'a>,
    /// Each linked object, and what each of its symbols stands for.
    pub objects: Vec<(Object<'a>, Vec<SymbolId>)>,
    pub libraries: Vec<Library<'a>>,
    pub symbols: Table<SymbolId, Symbol<'a>>,
    pub globals: Map<&'a [u8], SymbolId>,
}

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    /// As its definition has it, or else as its first mention does.
    pub source: input::Symbol<'a>,
    /// The object that defines it, or else the first that needs it.
    pub object: usize,
    /// Its library, and its place among what that defines.
    pub import: Option<(usize, usize)>,
    /// Where it lies in our output, once the sections are joined.
    pub spot: Option<Spot>,
}

impl Symbol<'_> {
    pub fn is_defined_by_object(&self) -> bool {
        !self.source.raw.is_undefined(LE)
    }

    /// Whether other files of the process may see it.
    pub fn is_public(&self) -> bool {
        !self.source.raw.is_local() && matches!(self.source.raw.st_visibility(), elf::STV_DEFAULT | elf::STV_PROTECTED)
    }

    /// Whether only the loader can tell where it is.
    pub fn is_outside(&self) -> bool {
        self.spot.is_none() && !self.is_defined_by_object() && self.is_public()
    }
}

/// Which of two symbols of one name wins.
fn strength(symbol: &input::Symbol) -> u8 {
    let is_strong = symbol.raw.st_bind() == elf::STB_GLOBAL;
    match () {
        () if symbol.raw.is_undefined(LE) => is_strong.into(),
        () if symbol.raw.is_common(LE) => 3,
        () if is_strong => STRONGEST,
        () => 2,
    }
}
const STRONGEST: u8 = 4;

#[derive(Clone, Copy)]
enum Offer {
    Member(usize),
    Import(usize, usize),
}

pub fn resolve<'a>(files: Files<'a>, output: Output<'a>) -> Result<Program<'a>, Error> {
    let offers = offers(&files);
    let mut program = Program {
        output,
        objects: Vec::new(),
        libraries: files.libraries,
        symbols: Table::default(),
        globals: Map::default(),
    };
    let mut waiting: Vec<_> = files.objects.into_iter().map(Some).collect();
    for object in waiting.iter_mut().filter_map(|object| object.take_if(|object| object.is_linked)) {
        program.add(object)?;
    }
    let mut next = 0;
    while next < program.objects.len() {
        for index in 0..program.objects[next].1.len() {
            let symbol = program.symbols[program.objects[next].1[index]];
            if let (1, Some(&Offer::Member(member))) = (strength(&symbol.source), offers.get(symbol.source.name)) {
                waiting[member].take().map(|object| program.add(object)).transpose()?;
            }
        }
        next += 1;
    }

    for symbol in program.symbols.rows.iter_mut().filter(|symbol| !symbol.is_defined_by_object()) {
        match offers.get(symbol.source.name) {
            Some(&Offer::Import(library, index)) => symbol.import = Some((library, index)),
            _ if strength(&symbol.source) == 0 || symbol.source.name == OFFSET_TABLE => {}
            _ => return Err(Error::Undefined(cerune_base::Symbol::intern(&text(symbol.source.name)))),
        }
    }
    Ok(program)
}

/// What the libraries could supply; the first to define a name has it.
fn offers<'a>(files: &Files<'a>) -> Map<&'a [u8], Offer> {
    let members =
        files.objects.iter().enumerate().filter(|(_, object)| !object.is_linked).flat_map(|(member, object)| {
            let defined = object.symbols.iter().filter(|symbol| !symbol.raw.is_local() && !symbol.raw.is_undefined(LE));
            defined.map(move |symbol| (object.rank, symbol.name, Offer::Member(member)))
        });
    let imports = files.libraries.iter().enumerate().flat_map(|(number, library)| {
        library
            .defined
            .iter()
            .enumerate()
            .map(move |(index, (symbol, _))| (library.rank, symbol.name, Offer::Import(number, index)))
    });
    let mut all: Vec<_> = members.chain(imports).collect();
    all.sort_by_key(|&(rank, ..)| rank);
    all.into_iter().rev().map(|(_, name, offer)| (name, offer)).collect()
}

impl<'a> Program<'a> {
    fn add(&mut self, object: Object<'a>) -> Result<(), Error> {
        let mut ids = Vec::with_capacity(object.symbols.len());
        for &source in &object.symbols {
            if source.name == b"__gnu_lto_slim" {
                return unsupported(&object.name, "it was compiled with `-flto`");
            }
            if source.raw.st_type() == elf::STT_GNU_IFUNC {
                return unsupported(&object.name, format_args!("`{}` is an indirect function", text(source.name)));
            }
            let symbol = Symbol { source, object: self.objects.len(), import: None, spot: None };
            let known = self.globals.get(source.name).copied().filter(|_| !source.raw.is_local());
            let id = known.unwrap_or_else(|| self.symbols.push(symbol));
            ids.push(id);
            if !source.raw.is_local() {
                self.globals.insert(source.name, id);
            }
            let rank = |symbol: &input::Symbol| {
                (strength(symbol), if symbol.raw.is_common(LE) { symbol.raw.st_size(LE) } else { 0 })
            };
            if known.is_some() && strength(&source) == STRONGEST && strength(&self.symbols[id].source) == STRONGEST {
                return Err(Error::Duplicate(cerune_base::Symbol::intern(&text(source.name))));
            } else if rank(&source) > rank(&self.symbols[id].source) {
                self.symbols[id] = symbol;
            }
        }
        self.objects.push((object, ids));
        Ok(())
    }

    pub fn is_shared(&self) -> bool {
        self.output != Output::Executable
    }

    /// How its library defines an import, and the version.
    pub fn imported(&self, symbol: &Symbol) -> Option<(input::Symbol<'a>, Option<&'a [u8]>)> {
        symbol.import.map(|(library, index)| self.libraries[library].defined[index])
    }
}
