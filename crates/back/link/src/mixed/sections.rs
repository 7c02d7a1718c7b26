//! The sections of the output, and the joining of the objects' sections into them.

use std::ops::{Index, IndexMut};

use cerune_base::{Map, named_enum};
use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian as LE, elf};

use super::input::{self, damaged};
use super::resolve::Program;
use super::{text, unsupported};
use crate::Error;

const SIZE_LIMIT: u64 = 1 << 31;
pub const PAGE: u64 = 4096;

named_enum! {
    /// The sections that are loaded, in their order.
    pub enum Part {
        Interpreter = ".interp",
        Hash = ".hash",
        DynamicSymbols = ".dynsym",
        DynamicNames = ".dynstr",
        Versions = ".gnu.version",
        VersionNeeds = ".gnu.version_r",
        Relocations = ".rela.dyn",
        Constants = ".rodata",
        FrameIndex = ".eh_frame_hdr",
        Frames = ".eh_frame",
        Text = ".text",
        Stubs = ".plt",
        ThreadData = ".tdata",
        EarlyInitializers = ".preinit_array",
        Initializers = ".init_array",
        Finalizers = ".fini_array",
        Dynamic = ".dynamic",
        Addresses = ".got",
        Data = ".data",
        Zeros = ".bss",
    }
}

/// A place in the output. The section is a [`Part`], or one of the debugging sections that follow those.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Spot {
    pub section: usize,
    pub offset: u64,
}

impl Part {
    pub fn start(self) -> Spot {
        Spot { section: self as usize, offset: 0 }
    }
}

impl Spot {
    pub fn is_loaded(self) -> bool {
        self.section < Part::ALL.len()
    }

    /// Whether the loader may write there.
    pub fn is_writable(self) -> bool {
        self.is_loaded() && self.section >= Part::ThreadData as usize
    }

    pub fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

#[derive(Default)]
pub struct Section {
    pub name: String,
    /// Empty for [`Part::Zeros`].
    pub bytes: Vec<u8>,
    pub size: u64,
    pub alignment: u64,
    /// 0 for a section that is not loaded.
    pub address: u64,
    pub file_offset: u64,
}

pub struct Sections {
    pub all: Vec<Section>,
    /// For each linked object, where each of its sections went.
    pub spots: Vec<Vec<Option<Spot>>>,
    /// The start and end of each [set](input::Section::is_set), by its name.
    pub sets: Map<Vec<u8>, [Spot; 2]>,
}

impl Index<Part> for Sections {
    type Output = Section;

    fn index(&self, part: Part) -> &Section {
        &self.all[part as usize]
    }
}

impl IndexMut<Part> for Sections {
    fn index_mut(&mut self, part: Part) -> &mut Section {
        &mut self.all[part as usize]
    }
}

impl Sections {
    /// Also tells each symbol that an object defines its place.
    pub fn join(program: &mut Program) -> Result<Self, Error> {
        let all = Part::ALL
            .iter()
            .map(|part| Section { name: part.name().into(), alignment: 8, ..Section::default() })
            .collect();
        let spots = program.objects.iter().map(|(object, _)| vec![None; object.sections.len()]).collect();
        let mut sections = Self { all, spots, sets: Map::default() };
        sections.place_inputs(program)?;
        // A length of zero ends the frame descriptions.
        sections.reserve(Part::Frames, 4, 4);

        for symbol in program.symbols.rows.iter_mut().filter(|symbol| symbol.is_defined_by_object()) {
            let input::Symbol { raw, section, .. } = symbol.source;
            if let Some(section) = section {
                let start = sections.spots[symbol.object].get(section).copied().flatten();
                symbol.spot = start.map(|start| start.plus(raw.st_value(LE)));
            } else if raw.is_common(LE) {
                let (file, size) = (&program.objects[symbol.object].0.name, raw.st_size(LE));
                symbol.spot =
                    Some(sections.reserve_checked(file, Part::Zeros as usize, size, symbol.common_alignment)?);
            }
        }
        Ok(sections)
    }

    fn place_inputs(&mut self, program: &Program) -> Result<(), Error> {
        let mut inputs = Vec::new();
        // A set stays in one piece, so all of it goes where its most demanding member must.
        let mut set_parts: Map<&[u8], usize> = Map::default();
        for (number, (object, _)) in program.objects.iter().enumerate() {
            // Debugging sections refer to each other, so they are of use only all together.
            let keeps_debugging = !object.sections.iter().any(|section| section.has(elf::SHF_COMPRESSED));
            for (index, section) in object.sections.iter().enumerate().filter(|(_, section)| !section.is_discarded) {
                let destination = match part_of(&object.name, section)? {
                    Some(part) => part as usize,
                    None if keeps_debugging && section.name.starts_with(b".debug_") => self.unloaded(section.name),
                    None => continue,
                };
                if section.is_set() {
                    let part = set_parts.entry(section.name).or_default();
                    *part = destination.min(Part::Data as usize).max(*part);
                }
                inputs.push((number, index, section, destination));
            }
        }
        inputs.sort_by_key(|&(_, _, section, _)| (priority(section.name), section.is_set().then_some(section.name)));

        for (number, index, section, destination) in inputs {
            let destination = set_parts.get(section.name).copied().unwrap_or(destination);
            // A gap between two objects' frame descriptions would read as their end.
            let alignment = if destination == Part::Frames as usize { 4 } else { section.header.sh_addralign(LE) };
            let size = section.header.sh_size(LE);
            let spot = self.reserve_checked(&program.objects[number].0.name, destination, size, alignment)?;
            self.write(spot, section.bytes);
            self.spots[number][index] = Some(spot);
            if section.is_set() {
                self.sets.entry(section.name.to_vec()).or_insert([spot; 2])[1] = spot.plus(size);
            }
        }
        Ok(())
    }

    /// The number of the section of this name that is not loaded.
    fn unloaded(&mut self, name: &[u8]) -> usize {
        let name = text(name);
        self.all.iter().position(|known| known.name == name).unwrap_or_else(|| {
            self.all.push(Section { name, alignment: 1, ..Section::default() });
            self.all.len() - 1
        })
    }

    pub fn end(&self, part: Part) -> Spot {
        part.start().plus(self[part].size)
    }

    /// As [`Self::reserve`], for numbers that an input gave.
    pub fn reserve_checked(&mut self, file: &str, section: usize, size: u64, alignment: u64) -> Result<Spot, Error> {
        if !alignment.max(1).is_power_of_two() {
            return Err(damaged(file, "an alignment is not a power of two"));
        }
        if alignment > PAGE {
            return unsupported(file, format_args!("it asks for an alignment of {alignment} bytes"));
        }
        if size.saturating_add(self.all[section].size) > SIZE_LIMIT {
            return Err(Error::TooLarge);
        }
        Ok(self.grow(section, size, alignment.max(1)))
    }

    /// Adds zeros.
    pub fn reserve(&mut self, part: Part, size: u64, alignment: u64) -> Spot {
        self.grow(part as usize, size, alignment)
    }

    fn grow(&mut self, index: usize, size: u64, alignment: u64) -> Spot {
        let section = &mut self.all[index];
        let offset = section.size.next_multiple_of(alignment);
        (section.size, section.alignment) = (offset + size, section.alignment.max(alignment));
        if index != Part::Zeros as usize {
            section.bytes.resize(section.size as usize, 0);
        }
        Spot { section: index, offset }
    }

    pub fn append(&mut self, part: Part, bytes: &[u8]) -> Spot {
        let spot = self.reserve(part, bytes.len() as u64, 1);
        self.write(spot, bytes);
        spot
    }

    pub fn write(&mut self, spot: Spot, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.all[spot.section].bytes[spot.offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
    }

    pub fn address(&self, spot: Spot) -> u64 {
        self.all[spot.section].address.wrapping_add(spot.offset)
    }
}

/// `None` for a section that is not loaded.
fn part_of(file: &str, section: &input::Section) -> Result<Option<Part>, Error> {
    let kind = section.header.sh_type(LE);
    if !section.has(elf::SHF_ALLOC) || kind == elf::SHT_NOTE {
        return Ok(None);
    }
    if section.name == b".init" || section.name == b".fini" {
        return unsupported(file, format_args!("it has a `{}` section", text(section.name)));
    }
    let part = if kind == elf::SHT_PREINIT_ARRAY {
        Part::EarlyInitializers
    } else if kind == elf::SHT_INIT_ARRAY || section.is_named(".init_array") || section.is_named(".ctors") {
        Part::Initializers
    } else if kind == elf::SHT_FINI_ARRAY || section.is_named(".fini_array") || section.is_named(".dtors") {
        Part::Finalizers
    } else if section.has(elf::SHF_TLS) {
        Part::ThreadData
    } else if kind == elf::SHT_NOBITS {
        Part::Zeros
    } else if section.name == b".eh_frame" {
        Part::Frames
    } else if section.has(elf::SHF_EXECINSTR) {
        Part::Text
    } else if section.has(elf::SHF_WRITE) {
        Part::Data
    } else {
        Part::Constants
    };
    Ok(Some(part))
}

/// Constructors and destructors that have a priority come first, by it. `.ctors` and `.dtors` count theirs downward.
fn priority(name: &[u8]) -> u32 {
    let number = |prefixes: [&str; 2]| {
        let digits = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix.as_bytes()))?;
        text(digits).parse::<u16>().ok()
    };
    let priority =
        number([".init_array.", ".fini_array."]).or_else(|| Some(u16::MAX - number([".ctors.", ".dtors."])?));
    priority.map_or(u32::MAX, u32::from)
}
