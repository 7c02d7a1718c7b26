//! Chooses the members of archives and the shared libraries that the output needs.
//!
//! The files are taken in order, as by GNU ld: a library supplies only what is missing when its turn comes. Where GNU ld
//! would then give up, the libraries get further turns, so any link that it accepts has the same result here.

use std::collections::BTreeSet;

use cerune_base::{Map, Set};
use object::elf;
use object::read::elf::Sym;

use super::input::{self, File, Object, split_version};
use super::resolve::{Program, Strength};
use super::{Output, text};
use crate::Error;

struct Search<'a> {
    program: Program<'a>,
    /// What the needed libraries define, by name and version. The first to define a name has it.
    exports: Map<Versioned<'a>, (usize, usize)>,
    /// What the needed libraries require of others, each with the first that does.
    requirements: Map<&'a [u8], usize>,
}

/// With no version, the name stands for its default one.
type Versioned<'a> = (&'a [u8], Option<&'a [u8]>);

enum Source<'a> {
    Archive(Archive<'a>),
    Library(usize),
}

struct Archive<'a> {
    /// `None` once it is linked.
    members: Vec<Option<Object<'a>>>,
    definers: Map<&'a [u8], Vec<usize>>,
}

pub fn search<'a>(files: Vec<File<'a>>, output: Output<'a>) -> Result<Program<'a>, Error> {
    let mut search = Search { program: Program::new(output), exports: Map::default(), requirements: Map::default() };
    let mut sources = Vec::new();
    for file in files {
        let mut source = match file {
            File::Object(object) => {
                search.program.add(object)?;
                continue;
            }
            File::Archive(members) => Source::Archive(Archive::new(members)),
            File::Library(library) => {
                search.program.libraries.push(library);
                Source::Library(search.program.libraries.len() - 1)
            }
        };
        search.take_from(&mut source)?;
        sources.push(source);
    }
    let mut has_grown = true;
    while has_grown && search.lacks_something() {
        has_grown = false;
        for source in &mut sources {
            has_grown |= search.take_from(source)?;
        }
    }
    search.finish()
}

fn versioned(name: &[u8]) -> Versioned<'_> {
    split_version(name).map_or((name, None), |(name, version)| (name, Some(version)))
}

fn definitions<'o, 'a>(object: &'o Object<'a>) -> impl Iterator<Item = &'o input::Symbol<'a>> {
    object.symbols.iter().filter(|symbol| !symbol.raw.is_local() && Strength::of(symbol, object) > Strength::Reference)
}

impl<'a> Archive<'a> {
    fn new(members: Vec<Object<'a>>) -> Self {
        let mut definers: Map<_, Vec<_>> = Map::default();
        for (member, object) in members.iter().enumerate() {
            definitions(object).for_each(|symbol| definers.entry(symbol.name).or_default().push(member));
        }
        Self { members: members.into_iter().map(Some).collect(), definers }
    }
}

impl<'a> Search<'a> {
    /// Says whether it took anything.
    fn take_from(&mut self, source: &mut Source<'a>) -> Result<bool, Error> {
        match source {
            Source::Archive(archive) => self.take_members(archive),
            Source::Library(number) => Ok(self.take_library(*number)),
        }
    }

    /// Goes round the archive in order until no member is wanted, but looks again only at those that may have become so.
    fn take_members(&mut self, archive: &mut Archive<'a>) -> Result<bool, Error> {
        let mut candidates: BTreeSet<_> = (0..archive.members.len()).collect();
        let (mut position, mut has_taken) = (0, false);
        while let Some(&member) = candidates.range(position..).next().or(candidates.first()) {
            candidates.remove(&member);
            position = member;
            if let Some(object) = archive.members[member].take_if(|object| self.wants_member(object)) {
                for symbol in &object.symbols {
                    // A name that is defined now can make no further member wanted.
                    if matches!(Strength::of(symbol, &object), Strength::Reference | Strength::Common) {
                        candidates.extend(archive.definers.get(symbol.name).into_iter().flatten());
                    }
                }
                self.program.add(object)?;
                has_taken = true;
            }
        }
        Ok(has_taken)
    }

    fn wants_member(&self, object: &Object<'a>) -> bool {
        definitions(object).any(|offered| {
            let known = self.program.globals.get(offered.name).map(|&id| self.program.symbols[id].strength);
            if known == Some(Strength::Common) {
                // A common variable takes its value from a member that gives it one.
                return Strength::of(offered, object) == Strength::Definition && !offered.is_function();
            }
            let is_public = matches!(offered.raw.st_visibility(), elf::STV_DEFAULT | elf::STV_PROTECTED);
            self.objects_lack(offered.name) || is_public && self.library_lacking(offered.name).is_some()
        })
    }

    fn take_library(&mut self, number: usize) -> bool {
        let libraries = &self.program.libraries;
        let library = &libraries[number];
        if libraries.iter().any(|other| other.is_needed && other.name == library.name) {
            return false;
        }
        let lacked = self
            .program
            .globals
            .iter()
            .filter(|&(name, &id)| self.program.symbols[id].is_public() && self.objects_lack(name));
        let mut lacked: Set<_> = lacked.map(|(&name, _)| versioned(name)).collect();
        for &name in self.requirements.keys() {
            // The loader follows a library's own dependencies by itself.
            let brings_it = |user: usize| libraries[user].dependencies.contains(&&library.name[..]);
            if self.library_lacking(name).is_some_and(|user| !brings_it(user)) {
                lacked.insert((name, None));
            }
        }
        let offers = || {
            library.defined.iter().enumerate().flat_map(|(index, export)| {
                let name = export.symbol.name;
                let keys = [export.is_default.then_some((name, None)), export.version.map(|_| (name, export.version))];
                keys.into_iter().flatten().map(move |key| (key, index))
            })
        };
        if lacked.is_empty() || !offers().any(|(key, _)| lacked.contains(&key)) {
            return false;
        }
        for (key, index) in offers() {
            self.exports.entry(key).or_insert((number, index));
        }
        for import in library.undefined.iter().filter(|import| import.is_required) {
            self.requirements.entry(import.name).or_insert(number);
        }
        self.program.libraries[number].is_needed = true;
        true
    }

    /// Whether an object needs `name`, and nothing so far defines it.
    fn objects_lack(&self, name: &'a [u8]) -> bool {
        let Some(&id) = self.program.globals.get(name) else { return false };
        let symbol = &self.program.symbols[id];
        symbol.strength == Strength::Reference && !(symbol.is_public() && self.exports.contains_key(&versioned(name)))
    }

    /// The library that needs `name`, if nothing so far defines it.
    fn library_lacking(&self, name: &'a [u8]) -> Option<usize> {
        let &user = self.requirements.get(name)?;
        let is_ours = self.program.globals.get(name).is_some_and(|&id| self.program.symbols[id].is_defined_by_object());
        (!is_ours && !self.exports.contains_key(&(name, None))).then_some(user)
    }

    fn lacks_something(&self) -> bool {
        self.program.globals.keys().any(|name| self.objects_lack(name))
            || self.requirements.keys().any(|name| self.library_lacking(name).is_some())
    }

    fn finish(mut self) -> Result<Program<'a>, Error> {
        for symbol in &mut self.program.symbols.rows {
            if !symbol.is_defined_by_object() && symbol.is_public() {
                symbol.import = self.exports.get(&versioned(symbol.source.name)).copied();
            }
        }
        self.check_requirements()?;
        Ok(self.program)
    }

    /// Refuses an executable that the loader is sure to refuse.
    fn check_requirements(&self) -> Result<(), Error> {
        let (program, loaded) = (&self.program, self.program.loaded_libraries());
        if program.is_shared() || loaded.has_unknown {
            return Ok(());
        }
        let is_exported = |name| self.exports.contains_key(&(name, None));
        let is_ours = |name| {
            let symbol = program.globals.get(name).map(|&id| &program.symbols[id]);
            symbol.is_some_and(|symbol| symbol.is_defined_by_object() && symbol.is_public())
        };
        let indirect = loaded.known.iter().filter(|library| !library.is_needed);
        let indirect: Set<_> = indirect.flat_map(|library| &library.defined).map(|export| export.symbol.name).collect();
        for library in program.libraries.iter().filter(|library| library.is_needed) {
            for &input::Import { name, is_required } in &library.undefined {
                if is_required && !is_exported(name) && !is_ours(name) && !indirect.contains(name) {
                    return Err(Error::Unresolved { name: text(name), user: text(&library.name) });
                }
            }
        }
        Ok(())
    }
}
