//! Reads objects, archives and shared libraries.

use object::read::archive::ArchiveFile;
use object::read::elf::{Dyn, FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, elf};

use super::{text, unsupported, x86_64};
use crate::Error;

type Header = elf::FileHeader64<LE>;

pub enum File<'a> {
    Object(Object<'a>),
    Archive(Vec<Object<'a>>),
    Library(Library<'a>),
}

pub struct Object<'a> {
    pub name: String,
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Symbol<'a>>,
    pub groups: Vec<Group<'a>>,
}

/// A COMDAT group: sections that many objects may bring, such as an inline function's. The first copy is kept.
pub struct Group<'a> {
    pub signature: &'a [u8],
    pub sections: Vec<usize>,
}

pub struct Section<'a> {
    pub name: &'a [u8],
    pub header: &'a elf::SectionHeader64<LE>,
    pub bytes: &'a [u8],
    pub relocations: &'a [elf::Rela64<LE>],
    /// An earlier object has brought its [`Group`].
    pub is_discarded: bool,
}

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub raw: &'a elf::Sym64<LE>,
    pub section: Option<usize>,
}

pub struct Library<'a> {
    pub name: Vec<u8>,
    pub defined: Vec<Export<'a>>,
    pub undefined: Vec<Import<'a>>,
    /// The names of the libraries that the loader brings in with it.
    pub dependencies: Vec<&'a [u8]>,
    pub needs_executable_stack: bool,
    /// The output names it to the loader.
    pub is_needed: bool,
}

#[derive(Clone, Copy)]
pub struct Export<'a> {
    pub symbol: Symbol<'a>,
    pub version: Option<&'a [u8]>,
    /// A reference that names no version gets this one.
    pub is_default: bool,
}

pub struct Import<'a> {
    pub name: &'a [u8],
    /// It is not weak, and has no version to tie it to one of the library's own dependencies.
    pub is_required: bool,
}

impl Section<'_> {
    pub fn has(&self, flag: elf::SectionFlags) -> bool {
        self.header.sh_flags(LE).contains(flag)
    }

    /// Whether it is called `stem`, or `stem.` and more.
    pub fn is_named(&self, stem: &str) -> bool {
        matches!(self.name.strip_prefix(stem.as_bytes()), Some([] | [b'.', ..]))
    }

    /// Whether its name is an identifier of C, so that `__start_NAME` and `__stop_NAME` can enclose all of that name.
    pub fn is_set(&self) -> bool {
        let is_identifier = self.name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        is_identifier && !self.name.is_empty() && self.has(elf::SHF_ALLOC) && !self.has(elf::SHF_TLS)
    }
}

impl Symbol<'_> {
    pub fn is_function(&self) -> bool {
        // Assembly often gives a function neither a type nor a size.
        let is_bare = self.raw.st_type() == elf::STT_NOTYPE && self.raw.st_size(LE) == 0;
        is_bare || matches!(self.raw.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC)
    }
}

/// Splits what `.symver` writes, `name@version` or `name@@version`. The second `@` stays with the version.
pub fn split_version(name: &[u8]) -> Option<(&[u8], &[u8])> {
    let at = name.iter().position(|&byte| byte == b'@')?;
    Some((&name[..at], &name[at + 1..]))
}

pub fn read<'a>(name: &str, bytes: &'a [u8]) -> Result<File<'a>, Error> {
    let Ok(archive) = ArchiveFile::parse(bytes) else { return read_elf(name, bytes) };
    if archive.is_thin() {
        return unsupported(name, "it is a thin archive");
    }
    let mut objects = Vec::new();
    for member in archive.members() {
        let member = member.map_err(|cause| damaged(name, cause))?;
        let bytes = member.data(bytes).map_err(|cause| damaged(name, cause))?;
        // Some toolchains keep notes of their own among the objects.
        if bytes.starts_with(&elf::ELFMAG) || member.name().ends_with(b".o") {
            match read_elf(&format!("{name}({})", text(member.name())), bytes)? {
                File::Object(object) => objects.push(object),
                _ => return unsupported(name, "it holds a shared library"),
            }
        }
    }
    Ok(File::Archive(objects))
}

fn read_elf<'a>(name: &str, bytes: &'a [u8]) -> Result<File<'a>, Error> {
    let is_ours = |header: &&Header| header.is_little_endian() && header.e_machine(LE) == x86_64::MACHINE;
    let file = match Header::parse(bytes).ok().filter(is_ours) {
        Some(header) if header.e_type(LE) == elf::ET_REL => read_object(header, bytes, name).map(File::Object),
        Some(header) if header.e_type(LE) == elf::ET_DYN => read_library(header, bytes, name).map(File::Library),
        _ => return unsupported(name, "it is not an x86-64 ELF object, archive or shared library"),
    };
    file.map_err(|cause| damaged(name, cause))
}

pub fn damaged(file: &str, cause: impl std::fmt::Display) -> Error {
    Error::Damaged { file: file.to_owned(), cause: cause.to_string() }
}

fn read_object<'a>(header: &'a Header, bytes: &'a [u8], name: &str) -> object::Result<Object<'a>> {
    let table = header.sections(LE, bytes)?;
    let mut object = Object { name: name.into(), sections: Vec::new(), symbols: Vec::new(), groups: Vec::new() };
    for header in table.iter() {
        let (name, bytes) = (table.section_name(LE, header)?, header.data(LE, bytes)?);
        object.sections.push(Section { name, header, bytes, relocations: &[], is_discarded: false });
    }

    let symbols = table.symbols(LE, bytes, elf::SHT_SYMTAB)?;
    for (index, raw) in symbols.enumerate() {
        let section = symbols.symbol_section(LE, raw, index)?.map(|section| section.0);
        let name = match symbols.symbol_name(LE, raw)? {
            // The default version also answers to the plain name.
            name if let Some((plain, [b'@', ..])) = split_version(name) => plain,
            name => name,
        };
        object.symbols.push(Symbol { name, raw, section });
    }

    for (index, header) in table.iter().enumerate() {
        let subject = header.sh_info(LE) as usize;
        if let (Some((relocations, _)), Some(target)) = (header.rela(LE, bytes)?, object.sections.get_mut(subject)) {
            target.relocations = relocations;
        }
        if let (Some((elf::GRP_COMDAT, members)), Some(symbol)) =
            (header.group(LE, bytes)?, object.symbols.get(subject))
        {
            // A section's own symbol has no name but the section's.
            let section = symbol.section.and_then(|index| object.sections.get(index));
            let signature = section.filter(|_| symbol.name.is_empty()).map_or(symbol.name, |section| section.name);
            let sections = members.iter().map(|member| member.get(LE) as usize).collect();
            object.groups.push(Group { signature, sections });
        }
        if object.sections[index].is_named(".gnu.linkonce") {
            object.groups.push(Group { signature: object.sections[index].name, sections: vec![index] });
        }
    }
    Ok(object)
}

fn read_library<'a>(header: &'a Header, bytes: &'a [u8], name: &str) -> object::Result<Library<'a>> {
    let table = header.sections(LE, bytes)?;
    let symbols = table.symbols(LE, bytes, elf::SHT_DYNSYM)?;
    let versions = table.versions(LE, bytes)?.unwrap_or_default();
    let mut stacks =
        header.program_headers(LE, bytes)?.iter().filter(|segment| segment.p_type(LE) == elf::PT_GNU_STACK);
    let mut library = Library {
        name: name.into(),
        defined: Vec::new(),
        undefined: Vec::new(),
        dependencies: Vec::new(),
        needs_executable_stack: stacks.any(|stack| stack.p_flags(LE).contains(elf::PF_X)),
        is_needed: false,
    };
    for entry in table.dynamic(LE, bytes)?.map_or(&[][..], |(entries, _)| entries) {
        match entry.d_tag(LE) {
            elf::DT_SONAME => library.name = entry.string(LE, symbols.strings())?.into(),
            elf::DT_NEEDED => library.dependencies.push(entry.string(LE, symbols.strings())?),
            _ => {}
        }
    }
    for (index, raw) in symbols.enumerate().filter(|(_, raw)| !raw.is_local()) {
        let (name, number) = (symbols.symbol_name(LE, raw)?, versions.version_index(LE, index));
        let version = versions.version(number.index())?.map(|version| version.name());
        if raw.is_undefined(LE) {
            library.undefined.push(Import { name, is_required: !raw.is_weak() && version.is_none() });
        } else {
            let symbol = Symbol { name, raw, section: None };
            library.defined.push(Export { symbol, version, is_default: !number.is_hidden() });
        }
    }
    Ok(library)
}
