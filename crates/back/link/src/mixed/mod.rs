//! Links ELF objects and archives against shared libraries, into an executable or a shared library.
//!
//! This is the road for a program with C in it: Cerune's code comes as one more object. It knows what C compilers
//! emit for x86-64 Linux, and refuses by name what it does not know. Symbols are bound when the file is loaded.
//!
//! Where an input leaves a choice, the result is that of GNU ld under `gcc -no-pie -Wl,--as-needed`.
//!
//! [`input`] parses, [`search`] chooses what to link, [`resolve`] picks each name's definition, [`sections`] joins the
//! sections, [`relocate`] fills in the references, [`dynamic`] and [`frame_index`] make the tables for the loader and
//! the unwinder, and [`write`] lays out the file. What is particular to the processor is in [`x86_64`].

mod bounds;
mod dynamic;
mod frame_index;
mod input;
mod relocate;
mod resolve;
mod search;
mod sections;
mod start;
mod write;
mod x86_64;

use crate::Error;

/// An object, an archive or a shared library.
#[derive(Clone)]
pub struct Input<'a> {
    /// For messages; and how the loader finds a shared library that has no name of its own.
    pub name: String,
    pub bytes: &'a [u8],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output<'a> {
    /// Starts at `main`, by way of the C library.
    Executable,
    /// With this name for the loader.
    Shared(&'a str),
}

/// `inputs` are searched in order. A library may also come before what needs it.
pub fn link(inputs: &[Input<'_>], output: Output<'_>) -> Result<Vec<u8>, Error> {
    let start = start::object(output)?;
    let mut files = vec![input::read("the start-up code", &start)?];
    for input in inputs {
        files.push(input::read(&input.name, input.bytes)?);
    }

    let mut program = search::search(files, output)?;
    let mut sections = sections::Sections::join(&mut program)?;
    let frame_index = frame_index::FrameIndex::reserve(&program, &mut sections);
    let fixups = relocate::Fixups::gather(&mut program, &mut sections)?;
    let tables = dynamic::Tables::reserve(&program, &fixups, &mut sections);
    let segments = write::assign_addresses(&program, &mut sections);
    fixups.apply(&mut sections)?;
    frame_index.fill(&mut sections);
    tables.fill(&program, &fixups, &mut sections);
    write::file(&program, sections, &segments, tables.version_groups())
}

fn text(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}

fn unsupported<T>(file: &str, what: impl std::fmt::Display) -> Result<T, Error> {
    Err(Error::Unsupported { file: file.to_owned(), what: what.to_string() })
}
