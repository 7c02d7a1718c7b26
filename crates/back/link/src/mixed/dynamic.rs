//! The tables that the system's loader reads: the libraries, symbols and versions that it must find.

use cerune_base::{Map, Set};
use object::write::elf::{Rel, Sym};
use object::{LittleEndian as LE, elf};

use super::relocate::Fixups;
use super::resolve::{Program, SymbolId};
use super::sections::{Part, Sections};
use super::write::{encoder, symbol_entry};
use super::{Output, x86_64};

const UNVERSIONED: u16 = 1;
const VERSION_ROW_BYTES: u32 = 16;

pub struct Tables {
    /// Each with the offset of its name.
    symbols: Vec<(SymbolId, u32)>,
    /// The entries of `.dynamic` that hold no address.
    entries: Vec<(elf::DynamicTag, u64)>,
}

fn add_name(sections: &mut Sections, name: &[u8]) -> u32 {
    sections.append(Part::DynamicNames, &[name, &[0]].concat()).offset as u32
}

/// The symbols that the loader must look up, and those that it may offer to other files.
fn dynamic_symbols(program: &Program, fixups: &Fixups) -> Vec<SymbolId> {
    let mut wanted: Set<_> = fixups.deferred.iter().filter_map(|deferred| deferred.symbol).collect();
    // An executable shows what its libraries may call back, or define too, such as a hook.
    let loaded = program.loaded_libraries();
    for library in &loaded.known {
        let defined = library.defined.iter().map(|export| export.symbol.name);
        let names = library.undefined.iter().map(|import| import.name).chain(defined);
        wanted.extend(names.filter_map(|name| program.globals.get(name)));
    }
    let shows_all = program.is_shared() || loaded.has_unknown;
    let mut shown = Vec::new();
    for (id, symbol) in program.symbols.iter().filter(|(_, symbol)| symbol.is_public()) {
        if wanted.contains(&id) || shows_all && symbol.is_here() {
            shown.push(id);
        }
    }
    shown
}

impl Tables {
    /// Gives each table its size, and those that hold no address their contents.
    pub fn reserve(program: &Program, fixups: &Fixups, sections: &mut Sections) -> Self {
        add_name(sections, b"");
        let shown = dynamic_symbols(program, fixups).into_iter();
        let symbols = shown.map(|id| (id, add_name(sections, program.dynamic_name(id)))).collect();

        let mut tables = Self { symbols, entries: Vec::new() };
        let libraries = program.libraries.iter().enumerate().filter(|(_, library)| library.is_needed);
        let needed: Vec<_> = libraries.map(|(number, library)| (number, add_name(sections, &library.name))).collect();
        tables.entries.extend(needed.iter().map(|&(_, name)| (elf::DT_NEEDED, name.into())));
        match program.output {
            Output::Executable => {
                sections.append(Part::Interpreter, x86_64::INTERPRETER);
                tables.entries.push((elf::DT_DEBUG, 0));
            }
            Output::Shared(name) => {
                tables.entries.push((elf::DT_SONAME, add_name(sections, name.as_bytes()).into()));
            }
        }
        tables.add_versions(program, &needed, sections);
        tables.add_hash_table(program, sections);
        sections.reserve(Part::DynamicSymbols, encoder().sym_size() * (tables.symbols.len() as u64 + 1), 8);
        sections.reserve(Part::Relocations, encoder().rel_size(true) * fixups.deferred.len() as u64, 8);
        sections.reserve(Part::Dynamic, tables.dynamic(sections).len() as u64, 8);
        tables
    }

    fn add_versions(&mut self, program: &Program, needed: &[(usize, u32)], sections: &mut Sections) {
        let version_of =
            |id: SymbolId| Some((program.symbols[id].import?.0, program.imported(&program.symbols[id])?.version?));
        let mut versions: Vec<_> = self.symbols.iter().filter_map(|&(id, _)| version_of(id)).collect();
        versions.sort_unstable();
        versions.dedup();
        if versions.is_empty() {
            return;
        }
        let number =
            |version| versions.binary_search(&version).map_or(UNVERSIONED, |index| index as u16 + UNVERSIONED + 1);
        let numbers =
            [0].into_iter().chain(self.symbols.iter().map(|&(id, _)| version_of(id).map_or(UNVERSIONED, number)));
        sections.append(Part::Versions, &numbers.flat_map(u16::to_le_bytes).collect::<Vec<_>>());

        let groups: Vec<_> = versions.chunk_by(|left, right| left.0 == right.0).collect();
        let mut words = Vec::new();
        for (index, group) in groups.iter().enumerate() {
            let (count, file) = (
                group.len() as u32,
                needed.iter().find(|library| library.0 == group[0].0).map_or(0, |library| library.1),
            );
            let next = if index + 1 < groups.len() { VERSION_ROW_BYTES * (count + 1) } else { 0 };
            words.extend([1 | count << 16, file, VERSION_ROW_BYTES, next]);
            for (&version, left) in group.iter().zip((0..count).rev()) {
                words.extend([
                    elf::hash(version.1),
                    u32::from(number(version)) << 16,
                    add_name(sections, version.1),
                    VERSION_ROW_BYTES * left.min(1),
                ]);
            }
        }
        sections.append(Part::VersionNeeds, &crate::words(words));
        self.entries.push((elf::DT_VERNEEDNUM, groups.len() as u64));
    }

    fn add_hash_table(&self, program: &Program, sections: &mut Sections) {
        let count = self.symbols.len() + 1;
        let (mut buckets, mut chains) = (vec![0; count], vec![0; count]);
        for (&(id, _), index) in self.symbols.iter().zip(1..) {
            chains[index as usize] =
                std::mem::replace(&mut buckets[elf::hash(program.dynamic_name(id)) as usize % count], index);
        }
        sections.append(Part::Hash, &crate::words([vec![count as u32; 2], buckets, chains].concat()));
    }

    /// How many libraries the version table speaks of.
    pub fn version_groups(&self) -> u32 {
        self.entries.iter().find(|entry| entry.0 == elf::DT_VERNEEDNUM).map_or(0, |entry| entry.1 as u32)
    }

    fn dynamic(&self, sections: &Sections) -> Vec<u8> {
        let mut entries = self.entries.clone();
        let tables = [
            (Part::Hash, elf::DT_HASH, None),
            (Part::DynamicSymbols, elf::DT_SYMTAB, None),
            (Part::DynamicNames, elf::DT_STRTAB, Some(elf::DT_STRSZ)),
            (Part::Versions, elf::DT_VERSYM, None),
            (Part::VersionNeeds, elf::DT_VERNEED, None),
            (Part::Relocations, elf::DT_RELA, Some(elf::DT_RELASZ)),
            (Part::EarlyInitializers, elf::DT_PREINIT_ARRAY, Some(elf::DT_PREINIT_ARRAYSZ)),
            (Part::Initializers, elf::DT_INIT_ARRAY, Some(elf::DT_INIT_ARRAYSZ)),
            (Part::Finalizers, elf::DT_FINI_ARRAY, Some(elf::DT_FINI_ARRAYSZ)),
        ];
        for (part, address, size) in tables.into_iter().filter(|&(part, ..)| sections[part].size > 0) {
            entries.push((address, sections[part].address));
            entries.extend(size.map(|size| (size, sections[part].size)));
        }
        entries.extend([(elf::DT_SYMENT, encoder().sym_size()), (elf::DT_RELAENT, encoder().rel_size(true))]);
        entries.extend([(elf::DT_FLAGS, elf::DF_BIND_NOW.0), (elf::DT_NULL, 0)]);
        entries.into_iter().flat_map(|(tag, value)| [tag.0 as u64, value]).flat_map(u64::to_le_bytes).collect()
    }

    pub fn fill(&self, program: &Program, fixups: &Fixups, sections: &mut Sections) {
        let (mut symbols, mut relocations) = (Vec::new(), Vec::new());
        encoder().null_symbol(&mut symbols);
        for &(id, st_name) in &self.symbols {
            let (symbol, imported) = (&program.symbols[id], program.imported(&program.symbols[id]));
            let mut entry = Sym { st_name, ..symbol_entry(symbol, sections) };
            if let Some(original) = imported.map(|export| export.symbol.raw) {
                if symbol.spot.is_some() {
                    (entry.st_info, entry.st_size) = (original.st_info, original.st_size.get(LE));
                } else if let Some(stub) = fixups.canonical_stub(id) {
                    // An undefined function with a value: the loader gives that to every file that takes its address.
                    entry.st_info = elf::SymbolInfo::new(symbol.source.raw.st_bind(), elf::STT_FUNC);
                    entry.st_value = sections.address(stub);
                }
            }
            encoder().symbol(&mut symbols, &entry);
        }
        let indices: Map<_, _> = self.symbols.iter().map(|&(id, _)| id).zip(1..).collect();
        for deferred in &fixups.deferred {
            let r_sym = deferred.symbol.and_then(|id| indices.get(&id).copied()).unwrap_or(0);
            let row = Rel {
                r_offset: sections.address(deferred.at),
                r_sym,
                r_type: x86_64::dynamic_relocation(deferred.action),
                r_addend: deferred.addend.get(sections) as i64,
            };
            encoder().relocation(&mut relocations, true, &row);
        }
        sections.write(Part::DynamicSymbols.start(), &symbols);
        sections.write(Part::Relocations.start(), &relocations);
        sections.write(Part::Dynamic.start(), &self.dynamic(sections));
    }
}
