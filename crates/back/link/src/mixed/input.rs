//! Reads objects, archives and shared libraries.

use object::read::archive::ArchiveFile;
use object::read::elf::{Dyn, FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, elf};

use super::{text, unsupported};
use crate::Error;

type Header = elf::FileHeader64<LE>;

#[derive(Default)]
pub struct Files<'a> {
    pub objects: Vec<Object<'a>>,
    pub libraries: Vec<Library<'a>>,
    /// How many files have been added.
    count: usize,
}

pub struct Object<'a> {
    pub name: String,
    pub rank: usize,
    /// An archive's member is linked only if something needs it.
    pub is_linked: bool,
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Symbol<'a>>,
}

pub struct Section<'a> {
    pub name: &'a [u8],
    pub header: &'a elf::SectionHeader64<LE>,
    pub bytes: &'a [u8],
    pub relocations: &'a [elf::Rela64<LE>],
}

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub raw: &'a elf::Sym64<LE>,
    pub section: Option<usize>,
}

pub struct Library<'a> {
    pub name: Vec<u8>,
    pub rank: usize,
    /// With the version that a new program should ask for, if it has versions.
    pub defined: Vec<(Symbol<'a>, Option<&'a [u8]>)>,
    pub undefined: Vec<&'a [u8]>,
}

impl<'a> Files<'a> {
    pub fn add(&mut self, name: &str, bytes: &'a [u8]) -> Result<(), Error> {
        self.count += 1;
        let Ok(archive) = ArchiveFile::parse(bytes) else { return self.add_elf(name.to_owned(), bytes, true) };
        if archive.is_thin() {
            return unsupported(name, "it is a thin archive");
        }
        for member in archive.members() {
            let (member, bytes) = member
                .and_then(|member| Ok((member.name(), member.data(bytes)?)))
                .map_err(|cause| damaged(name, cause))?;
            // Some toolchains keep notes of their own among the objects.
            if bytes.starts_with(&elf::ELFMAG) || member.ends_with(b".o") {
                self.add_elf(format!("{name}({})", text(member)), bytes, false)?;
            }
        }
        Ok(())
    }

    fn add_elf(&mut self, name: String, bytes: &'a [u8], is_linked: bool) -> Result<(), Error> {
        let header = Header::parse(bytes)
            .ok()
            .filter(|header| header.is_little_endian() && header.e_machine(LE) == elf::EM_X86_64);
        match header.map(|header| (header, header.e_type(LE))) {
            Some((header, elf::ET_REL)) => {
                let (sections, symbols) = read_object(header, bytes).map_err(|cause| damaged(&name, cause))?;
                self.objects.push(Object { name, rank: self.count, is_linked, sections, symbols });
            }
            Some((header, elf::ET_DYN)) => {
                let library = read_library(header, bytes, &name, self.count);
                self.libraries.push(library.map_err(|cause| damaged(&name, cause))?);
            }
            _ => return unsupported(&name, "it is not an x86-64 ELF object, archive or shared library"),
        }
        Ok(())
    }
}

pub fn damaged(file: &str, cause: impl std::fmt::Display) -> Error {
    Error::Damaged { file: file.to_owned(), cause: cause.to_string() }
}

fn read_object<'a>(header: &'a Header, bytes: &'a [u8]) -> object::Result<(Vec<Section<'a>>, Vec<Symbol<'a>>)> {
    let table = header.sections(LE, bytes)?;
    let read = |header| {
        Ok(Section { name: table.section_name(LE, header)?, header, bytes: header.data(LE, bytes)?, relocations: &[] })
    };
    let mut sections = table.iter().map(read).collect::<object::Result<Vec<_>>>()?;
    for header in table.iter() {
        if let (Some((relocations, _)), Some(target)) =
            (header.rela(LE, bytes)?, sections.get_mut(header.sh_info(LE) as usize))
        {
            target.relocations = relocations;
        }
    }
    let symbols = table.symbols(LE, bytes, elf::SHT_SYMTAB)?;
    let read = |(index, raw)| {
        let section = symbols.symbol_section(LE, raw, index)?.map(|section| section.0);
        Ok(Symbol { name: symbols.symbol_name(LE, raw)?, raw, section })
    };
    Ok((sections, symbols.enumerate().map(read).collect::<object::Result<_>>()?))
}

fn read_library<'a>(header: &'a Header, bytes: &'a [u8], name: &str, rank: usize) -> object::Result<Library<'a>> {
    let table = header.sections(LE, bytes)?;
    let (symbols, versions) =
        (table.symbols(LE, bytes, elf::SHT_DYNSYM)?, table.versions(LE, bytes)?.unwrap_or_default());
    let mut library = Library { name: name.into(), rank, defined: Vec::new(), undefined: Vec::new() };
    let entries = table.dynamic(LE, bytes)?.map_or(&[][..], |(entries, _)| entries);
    if let Some(entry) = entries.iter().find(|entry| entry.d_tag(LE) == elf::DT_SONAME) {
        library.name = entry.string(LE, symbols.strings())?.into();
    }
    for (index, raw) in symbols.enumerate().filter(|(_, raw)| !raw.is_local()) {
        let (name, version) = (symbols.symbol_name(LE, raw)?, versions.version_index(LE, index));
        if raw.is_undefined(LE) {
            library.undefined.push(name);
        } else if !version.is_hidden() {
            let version = versions.version(version.index())?.map(|version| version.name());
            library.defined.push((Symbol { name, raw, section: None }, version));
        }
    }
    Ok(library)
}
