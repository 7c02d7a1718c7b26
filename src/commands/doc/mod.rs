//! `cerune doc`: writes the documentation of a project, a file or the standard library.

mod folder;
mod libraries;

use std::path::{Path, PathBuf};

use cerune::{FileMode, write_file};
use cerune_doc::{markdown, site, standard_library};
use cerune_project::{OUTPUT_FOLDER, Project};
use clap::{Arg, value_parser};

use super::project;
use crate::cli::{Done, Invocation, Subcommand, fail, flags, write_output};

const MARKDOWN: &str = "markdown";
const STANDARD_LIBRARY: &str = "std:";

pub const COMMANDS: &[Subcommand] = &[Subcommand {
    name: "doc",
    about: "Write searchable documentation, for your code or the standard library",
    example: "cerune doc std: --open",
    arguments: |command| {
        let help =
            "A file, with those that it imports; or `std:`, or a module such as `std:map` [default: the project]";
        flags::reporting(command).mut_arg(flags::TIME_REPORT, |flag| flag.hide(true)).args([
            Arg::new(flags::FILE).help(help).value_parser(value_parser!(PathBuf)),
            flags::output().help("The folder of the site [default: cerune-out/doc]; or the file of `--markdown`"),
            flags::open(),
            flags::switch(MARKDOWN, "Write one page of Markdown, by default to standard output")
                .conflicts_with(flags::OPEN),
        ])
    },
    run: document,
}];

fn document(invocation: &Invocation) -> Done {
    let file: Option<PathBuf> = invocation.value(flags::FILE);
    let standard_name = file.as_deref().and_then(Path::to_str).filter(|name| name.starts_with(STANDARD_LIBRARY));
    let mut libraries = match (&file, standard_name) {
        (_, Some(_)) => Vec::new(),
        (Some(file), None) => vec![libraries::of_file(invocation, file)?],
        (None, None) => libraries::of_project(invocation, &project::folder_in_place_of_file()?)?,
    };
    libraries.push(standard_library());
    let wanted = standard_name.filter(|&name| name != STANDARD_LIBRARY);
    if let Some(name) = wanted.filter(|&name| libraries[0].modules.iter().all(|module| module.key != name)) {
        return fail(format!("unknown standard module `{name}`"));
    }
    let output: Option<PathBuf> = invocation.value(flags::OUTPUT);
    if invocation.has(MARKDOWN) {
        libraries[0].modules.retain(|module| wanted.is_none_or(|name| module.key == name));
        let page = markdown(&libraries[0]);
        let Some(path) = output else { return write_output(page.as_bytes()) };
        cerune::guard(&path, &file)?;
        cerune::guard_other_sources(&path, false)?;
        return Ok(write_file(&path, page.as_bytes(), FileMode::Data)?);
    }
    let (site, folder) = (site(&libraries), output.map_or_else(usual_folder, Ok)?);
    folder::update(&folder, &site.files)?;
    let page = folder.join(site.page_of(wanted.unwrap_or_default()));
    write_output(format!("Wrote {}\n", page.display()).as_bytes())?;
    invocation.open_page(&page)
}

/// Beside the manifest, if there is one.
fn usual_folder() -> Done<PathBuf> {
    let here = project::here()?;
    project::shown(&Project::folder_above(&here).unwrap_or(&here).join(OUTPUT_FOLDER).join("doc"))
}
