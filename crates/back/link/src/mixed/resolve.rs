//! The linked files, and the one definition that each name has among them.

use cerune_base::{Map, Set, Table, id};
use object::read::elf::Sym;
use object::{LittleEndian as LE, elf};

use super::input::{self, Export, Library, Object, split_version};
use super::sections::Spot;
use super::{Output, text, unsupported};
use crate::Error;

id!(pub SymbolId);

pub struct Program<'a> {
    pub output: Output<'a>,
    /// Each linked object, and what each of its symbols stands for.
    pub objects: Vec<(Object<'a>, Vec<SymbolId>)>,
    /// All that were given, needed or not.
    pub libraries: Vec<Library<'a>>,
    pub symbols: Table<SymbolId, Symbol<'a>>,
    pub globals: Map<&'a [u8], SymbolId>,
    /// The signatures of the COMDAT groups so far.
    groups: Set<&'a [u8]>,
}

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    /// As its strongest mention has it.
    pub source: input::Symbol<'a>,
    pub strength: Strength,
    /// The object of that mention.
    pub object: usize,
    /// The narrowest that any mention asks for.
    pub visibility: elf::SymbolVisibility,
    /// The largest that any common mention asks for.
    pub common_alignment: u64,
    /// Its library, and its place among what that defines.
    pub import: Option<(usize, usize)>,
    /// Where it lies in our output, once the sections are joined.
    pub spot: Option<Spot>,
}

/// Of two mentions of one name, the stronger wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    WeakReference,
    Reference,
    WeakDefinition,
    Common,
    Definition,
}

/// The libraries that the loader will bring in.
pub struct Loaded<'p, 'a> {
    pub known: Vec<&'p Library<'a>>,
    /// Some depend on others that the link was not given.
    pub has_unknown: bool,
}

impl Strength {
    pub fn of(symbol: &input::Symbol, object: &Object) -> Self {
        let section = symbol.section.and_then(|index| object.sections.get(index));
        let is_defined = !symbol.raw.is_undefined(LE) && !section.is_some_and(|section| section.is_discarded);
        match (is_defined, symbol.raw.st_bind()) {
            (false, elf::STB_WEAK | elf::STB_LOCAL) => Self::WeakReference,
            (false, _) => Self::Reference,
            (true, _) if symbol.raw.is_common(LE) => Self::Common,
            (true, elf::STB_WEAK | elf::STB_GNU_UNIQUE) => Self::WeakDefinition,
            (true, _) => Self::Definition,
        }
    }
}

impl Symbol<'_> {
    pub fn is_defined_by_object(&self) -> bool {
        self.strength >= Strength::WeakDefinition
    }

    /// Its value, if it stands for a number and not for a place.
    pub fn absolute(&self) -> Option<u64> {
        self.source.raw.is_absolute(LE).then(|| self.source.raw.st_value(LE))
    }

    /// Whether the output defines it.
    pub fn is_here(&self) -> bool {
        self.spot.is_some() || self.absolute().is_some() && !self.source.raw.is_local()
    }

    /// Whether other files of the process may see it.
    pub fn is_public(&self) -> bool {
        !self.source.raw.is_local() && matches!(self.visibility, elf::STV_DEFAULT | elf::STV_PROTECTED)
    }

    /// Whether only the loader can tell where it is.
    pub fn is_outside(&self) -> bool {
        self.spot.is_none() && !self.is_defined_by_object() && self.is_public()
    }

    /// Takes in another mention of the same name.
    fn merge(&mut self, other: Self) {
        let rank = |symbol: &Self| {
            let size = if symbol.strength == Strength::Common { symbol.source.raw.st_size(LE) } else { 0 };
            (symbol.strength, size)
        };
        if rank(&other) > rank(self) {
            (self.source, self.strength, self.object) = (other.source, other.strength, other.object);
        }
        if self.visibility == elf::STV_DEFAULT || !other.is_public() {
            self.visibility = other.visibility;
        }
        self.common_alignment = self.common_alignment.max(other.common_alignment);
    }
}

impl<'a> Program<'a> {
    pub fn new(output: Output<'a>) -> Self {
        Self {
            output,
            objects: Vec::new(),
            libraries: Vec::new(),
            symbols: Table::default(),
            globals: Map::default(),
            groups: Set::default(),
        }
    }

    pub fn add(&mut self, mut object: Object<'a>) -> Result<(), Error> {
        for group in object.groups.iter().filter(|group| !self.groups.insert(group.signature)) {
            for &index in &group.sections {
                let section = object.sections.get_mut(index);
                section.ok_or_else(|| input::damaged(&object.name, "a group is out of range"))?.is_discarded = true;
            }
        }
        let ids = object.symbols.iter().map(|&source| self.mention(source, &object)).collect::<Result<_, _>>()?;
        self.objects.push((object, ids));
        Ok(())
    }

    fn mention(&mut self, source: input::Symbol<'a>, object: &Object) -> Result<SymbolId, Error> {
        if source.name == b"__gnu_lto_slim" {
            return unsupported(&object.name, "it was compiled with `-flto`");
        }
        let strength = Strength::of(&source, object);
        let symbol = Symbol {
            source,
            strength,
            object: self.objects.len(),
            visibility: source.raw.st_visibility(),
            common_alignment: if strength == Strength::Common { source.raw.st_value(LE) } else { 0 },
            import: None,
            spot: None,
        };
        if source.raw.is_local() {
            return Ok(self.symbols.push(symbol));
        }
        if self.is_shared() && symbol.is_defined_by_object() && split_version(source.name).is_some() {
            return unsupported(&object.name, format_args!("`{}` needs a version script", text(source.name)));
        }
        let id = *self.globals.entry(source.name).or_insert_with(|| self.symbols.push(symbol));
        let known = &mut self.symbols[id];
        let is_twice = strength == Strength::Definition && known.strength == Strength::Definition;
        if is_twice && known.object != symbol.object {
            return Err(Error::Duplicate(cerune_base::Symbol::intern(&text(source.name))));
        }
        known.merge(symbol);
        Ok(id)
    }

    pub fn is_shared(&self) -> bool {
        self.output != Output::Executable
    }

    /// Whether the loader picks its definition. Any public name of a shared library yields to one that is loaded
    /// earlier, such as the executable's copy of a variable.
    pub fn is_preemptible(&self, id: SymbolId) -> bool {
        let symbol = &self.symbols[id];
        symbol.is_outside() || self.is_shared() && symbol.is_public() && symbol.visibility == elf::STV_DEFAULT
    }

    /// How its library defines an import.
    pub fn imported(&self, symbol: &Symbol) -> Option<Export<'a>> {
        symbol.import.map(|(library, index)| self.libraries[library].defined[index])
    }

    /// The name that the loader knows a symbol by, which holds no version.
    pub fn dynamic_name(&self, id: SymbolId) -> &'a [u8] {
        let symbol = &self.symbols[id];
        self.imported(symbol).map_or(symbol.source.name, |export| export.symbol.name)
    }

    pub fn loaded_libraries(&self) -> Loaded<'_, 'a> {
        let known = self.libraries.iter().filter(|library| library.is_needed).collect();
        let mut loaded = Loaded { known, has_unknown: false };
        let mut next = 0;
        while let Some(&library) = loaded.known.get(next) {
            for &name in &library.dependencies {
                if !loaded.known.iter().any(|known| known.name == name) {
                    match self.libraries.iter().find(|given| given.name == name) {
                        Some(dependency) => loaded.known.push(dependency),
                        None => loaded.has_unknown = true,
                    }
                }
            }
            next += 1;
        }
        loaded
    }

    /// GCC asks for one where it takes the address of a nested function.
    pub fn needs_executable_stack(&self) -> bool {
        let mut sections = self.objects.iter().flat_map(|(object, _)| &object.sections);
        sections.any(|section| section.name == b".note.GNU-stack" && section.has(elf::SHF_EXECINSTR))
            || self.loaded_libraries().known.iter().any(|library| library.needs_executable_stack)
    }
}
