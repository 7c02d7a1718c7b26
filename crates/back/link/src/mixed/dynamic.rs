//! The tables that the system's loader reads: the libraries, symbols and versions that it must find.

use cerune_base::{Map, Set};
use object::write::elf::{Rel, Sym};
use object::{LittleEndian as LE, elf};

use super::Output;
use super::relocate::Plan;
use super::resolve::{Program, SymbolId};
use super::sections::{Part, Sections, Spot};
use super::write::{encoder, symbol_entry};

const INTERPRETER: &[u8] = b"/lib64/ld-linux-x86-64.so.2\0";
const UNVERSIONED: u16 = 1;
const VERSION_ROW_BYTES: u32 = 16;
/// `.eh_frame_hdr` with the distance to the descriptions and no sorted index, so that an unwinder scans them.
const FRAME_INDEX: [u8; 8] = [1, 0x1b, 0xff, 0xff, 0, 0, 0, 0];

pub struct Tables {
    /// Each with the offset of its name.
    symbols: Vec<(SymbolId, u32)>,
    /// The entries of `.dynamic` that hold no address.
    entries: Vec<(elf::DynamicTag, u64)>,
}

fn add_name(sections: &mut Sections, name: &[u8]) -> u32 {
    sections.append(Part::DynamicNames, &[name, &[0]].concat()).offset as u32
}

fn start_of(part: Part) -> Spot {
    Spot { section: part as usize, offset: 0 }
}

impl Tables {
    /// Gives each table its size, and those that hold no address their contents.
    pub fn reserve(program: &Program, plan: &Plan, sections: &mut Sections) -> Self {
        let used: Set<_> = program.symbols.rows.iter().filter_map(|symbol| Some(symbol.import?.0)).collect();
        let libraries = || program.libraries.iter().enumerate().filter(|(number, _)| used.contains(number));
        // An executable shows what its libraries may call back, or define too, such as a hook.
        let names = libraries().flat_map(|(_, library)| {
            library.undefined.iter().copied().chain(library.defined.iter().map(|(symbol, _)| symbol.name))
        });
        let mut wanted: Set<_> = names.filter_map(|name| program.globals.get(name).copied()).collect();
        wanted.extend(plan.deferred.iter().filter_map(|deferred| deferred.symbol));
        let shown = program.symbols.iter().filter(|(id, symbol)| {
            symbol.is_public() && (wanted.contains(id) || program.is_shared() && symbol.spot.is_some())
        });
        add_name(sections, b"");
        let symbols = shown.map(|(id, symbol)| (id, add_name(sections, symbol.source.name))).collect();

        let mut tables = Self { symbols, entries: Vec::new() };
        let needed: Vec<_> = libraries().map(|(number, library)| (number, add_name(sections, &library.name))).collect();
        tables.entries.extend(needed.iter().map(|&(_, name)| (elf::DT_NEEDED, name.into())));
        match program.output {
            Output::Executable => {
                sections.append(Part::Interpreter, INTERPRETER);
                tables.entries.push((elf::DT_DEBUG, 0));
            }
            Output::Shared(name) => {
                // It has no code to run at unloading, so it stays.
                tables.entries.extend([
                    (elf::DT_SONAME, add_name(sections, name.as_bytes()).into()),
                    (elf::DT_FLAGS_1, elf::DF_1_NODELETE.0),
                ]);
            }
        }
        tables.add_versions(program, &needed, sections);
        tables.add_hash_table(program, sections);
        sections.append(Part::FrameIndex, &FRAME_INDEX);
        sections.reserve(Part::DynamicSymbols, encoder().sym_size() * (tables.symbols.len() as u64 + 1), 8);
        sections.reserve(Part::Relocations, encoder().rel_size(true) * plan.deferred.len() as u64, 8);
        sections.reserve(Part::Dynamic, tables.dynamic(sections).len() as u64, 8);
        tables
    }

    fn add_versions(&mut self, program: &Program, needed: &[(usize, u32)], sections: &mut Sections) {
        let version_of =
            |id: SymbolId| Some((program.symbols[id].import?.0, program.imported(&program.symbols[id])?.1?));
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
                std::mem::replace(&mut buckets[elf::hash(program.symbols[id].source.name) as usize % count], index);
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

    pub fn fill(&self, program: &Program, plan: &Plan, sections: &mut Sections) {
        let (mut symbols, mut relocations) = (Vec::new(), Vec::new());
        encoder().null_symbol(&mut symbols);
        for &(id, st_name) in &self.symbols {
            let (symbol, imported) = (&program.symbols[id], program.imported(&program.symbols[id]));
            let mut entry = Sym { st_name, ..symbol_entry(symbol, sections) };
            if let (Some((original, _)), Some(_)) = (imported, symbol.spot) {
                (entry.st_info, entry.st_size) = (original.raw.st_info, original.raw.st_size.get(LE));
            }
            encoder().symbol(&mut symbols, &entry);
        }
        let indices: Map<_, _> = self.symbols.iter().map(|&(id, _)| id).zip(1..).collect();
        for deferred in &plan.deferred {
            let r_sym = deferred.symbol.and_then(|id| indices.get(&id).copied()).unwrap_or(0);
            let row = Rel {
                r_offset: sections.address(deferred.at),
                r_sym,
                r_type: deferred.kind,
                r_addend: deferred.addend.get(sections) as i64,
            };
            encoder().relocation(&mut relocations, true, &row);
        }
        sections.write(start_of(Part::DynamicSymbols), &symbols);
        sections.write(start_of(Part::Relocations), &relocations);
        sections.write(start_of(Part::Dynamic), &self.dynamic(sections));
        let field = start_of(Part::FrameIndex).plus(4);
        sections.write(field, &((sections[Part::Frames].address - sections.address(field)) as u32).to_le_bytes());
    }
}
