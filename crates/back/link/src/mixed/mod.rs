//! Links ELF objects and archives against shared libraries, into an executable or a shared library.
//!
//! This is the road for a program with C in it: Cerune's code comes as one more object. It knows what C compilers
//! emit for x86-64 Linux, and refuses by name what it does not know. Symbols are bound when the file is loaded.
//!
//! [`input`] parses, [`resolve`] picks each name's definition, [`sections`] joins the sections, [`relocate`] plans
//! and then fills in the references, [`dynamic`] makes the loader's tables, and [`write`] lays out the file.

mod dynamic;
mod input;
mod relocate;
mod resolve;
mod sections;
mod start;
mod write;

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

/// The order of `inputs` matters only between two libraries that define one name: the first wins.
pub fn link(inputs: &[Input<'_>], output: Output<'_>) -> Result<Vec<u8>, Error> {
    let start = start::object(output == Output::Executable)?;
    let mut files = input::Files::default();
    for input in inputs {
        files.add(&input.name, input.bytes)?;
    }
    files.add("the start-up code", &start)?;

    let mut program = resolve::resolve(files, output)?;
    let mut sections = sections::Sections::join(&mut program)?;
    let plan = relocate::Plan::make(&mut program, &mut sections)?;
    let tables = dynamic::Tables::reserve(&program, &plan, &mut sections);
    let segments = write::assign_addresses(&mut sections, output);
    plan.apply(&mut sections)?;
    tables.fill(&program, &plan, &mut sections);
    write::file(&program, sections, &segments, tables.version_groups())
}

fn text(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}

fn unsupported<T>(file: &str, what: impl std::fmt::Display) -> Result<T, Error> {
    Err(Error::Unsupported { file: file.to_owned(), what: what.to_string() })
}
