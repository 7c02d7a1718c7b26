//! The sections of the output, and the joining of the objects' sections into them.

use std::ops::{Index, IndexMut};

use cerune_base::named_enum;
use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian as LE, elf};

use super::input::{self, damaged};
use super::resolve::{OFFSET_TABLE, Program};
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

impl Spot {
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
        let mut sections =
            Self { all, spots: program.objects.iter().map(|(object, _)| vec![None; object.sections.len()]).collect() };
        let mut inputs: Vec<_> = (program.objects.iter().enumerate())
            .flat_map(|(number, (object, _))| {
                object.sections.iter().enumerate().map(move |(index, section)| (number, index, section))
            })
            .collect();
        inputs.sort_by_key(|(.., section)| priority(section.name));
        for (number, index, section) in inputs {
            let file = &program.objects[number].0.name;
            if let Some(destination) = sections.destination(file, section)? {
                // A gap between two objects' frame descriptions would read as their end.
                let alignment = if destination == Part::Frames as usize { 4 } else { section.header.sh_addralign(LE) };
                let spot = sections.reserve_checked(file, destination, section.header.sh_size(LE), alignment)?;
                sections.write(spot, section.bytes);
                sections.spots[number][index] = Some(spot);
            }
        }
        sections.reserve(Part::Frames, 4, 4);

        for symbol in &mut program.symbols.rows {
            let (input::Symbol { name, raw, section }, file) = (symbol.source, &program.objects[symbol.object].0.name);
            symbol.spot = match section {
                Some(section) => sections.spots[symbol.object]
                    .get(section)
                    .copied()
                    .flatten()
                    .map(|spot| spot.plus(raw.st_value(LE))),
                None if raw.is_common(LE) => {
                    Some(sections.reserve_checked(file, Part::Zeros as usize, raw.st_size(LE), raw.st_value(LE))?)
                }
                None => (name == OFFSET_TABLE).then_some(Spot { section: Part::Addresses as usize, offset: 0 }),
            };
        }
        Ok(sections)
    }

    fn destination(&mut self, file: &str, section: &input::Section) -> Result<Option<usize>, Error> {
        let (kind, has) = (section.header.sh_type(LE), |flag| section.header.sh_flags(LE).contains(flag));
        let part = match kind {
            _ if section.name.starts_with(b".debug_") && !has(elf::SHF_COMPRESSED) => {
                let name = text(section.name);
                let known = self.all.iter().position(|known| known.name == name).unwrap_or(self.all.len());
                self.all.extend((known == self.all.len()).then(|| Section {
                    name,
                    alignment: 1,
                    ..Section::default()
                }));
                return Ok(Some(known));
            }
            _ if !has(elf::SHF_ALLOC) || kind == elf::SHT_NOTE => return Ok(None),
            _ if kind == elf::SHT_PREINIT_ARRAY
                || [".init", ".fini", ".ctors", ".dtors"].contains(&&*text(section.name)) =>
            {
                return unsupported(file, format_args!("it has a `{}` section", text(section.name)));
            }
            elf::SHT_INIT_ARRAY => Part::Initializers,
            elf::SHT_FINI_ARRAY => Part::Finalizers,
            _ if has(elf::SHF_TLS) => Part::ThreadData,
            elf::SHT_NOBITS => Part::Zeros,
            _ if section.name == b".eh_frame" => Part::Frames,
            _ if has(elf::SHF_EXECINSTR) => Part::Text,
            _ if has(elf::SHF_WRITE) => Part::Data,
            _ => Part::Constants,
        };
        Ok(Some(part as usize))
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

/// Constructors and destructors that have a priority come first, by it.
fn priority(name: &[u8]) -> u32 {
    let digits = name.strip_prefix(b".init_array.").or_else(|| name.strip_prefix(b".fini_array."));
    digits.and_then(|digits| text(digits).parse().ok()).unwrap_or(u32::MAX)
}
