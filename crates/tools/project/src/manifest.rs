//! `cerune.toml`.

use std::fs;
use std::path::Path;

use cerune_base::{SourceText, Target};
use cerune_cc::Foreign;
use cerune_driver::{Error, Result};
use cerune_system::{FileMode, write_file};
use toml_edit::{Document, InlineTable, Item, Value};

use crate::Origin;
use crate::store::is_hash;
use crate::table::{Table, Text};

pub const MANIFEST: &str = "cerune.toml";

const C_KEYS: [&str; 4] = ["c_sources", "include", "c_flags", "link"];

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub name: String,
    pub description: Option<String>,
    /// What `pkg:NAME` imports.
    pub root: Option<String>,
    /// What each program that uses this package links.
    pub c: CInputs,
    pub artifacts: Vec<Artifact>,
    /// Values for `build_option`s.
    pub options: Vec<(String, String)>,
    pub dependencies: Vec<Dependency>,
}

#[derive(Clone, Debug)]
pub struct Artifact {
    pub name: String,
    pub kind: ArtifactKind,
    /// `None` for a program that is all C.
    pub entry: Option<String>,
    pub c: CInputs,
    pub optimize: bool,
    pub target: Option<Target>,
    pub options: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArtifactKind {
    Executable,
    StaticLibrary,
    SharedLibrary,
}

/// Paths count from the manifest's folder.
#[derive(Clone, Debug, Default)]
pub struct CInputs {
    /// `.c`, `.o` and `.a` files.
    pub sources: Vec<String>,
    pub include: Vec<String>,
    pub flags: Vec<String>,
    /// As for `-l`.
    pub libraries: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Dependency {
    pub name: String,
    pub origin: Origin,
    /// Only a path may go without.
    pub hash: Option<String>,
}

impl CInputs {
    /// `folder` is the manifest's.
    pub fn add_to(&self, foreign: &mut Foreign, folder: &Path) {
        foreign.files.extend(self.sources.iter().map(|source| folder.join(source)));
        foreign.libraries.extend(self.libraries.iter().cloned());
        foreign.c_flags.extend(self.include.iter().flat_map(|include| ["-I".into(), folder.join(include).into()]));
        foreign.c_flags.extend(self.flags.iter().map(Into::into));
    }
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&path.display().to_string(), read_text(path)?)
    }

    /// `name` is what errors call the file.
    pub fn parse(name: &str, text: String) -> Result<Self> {
        let text = Text { name, text: SourceText::new(text) };
        let document = parse_toml(&text)?;
        let top = Table::new(&text, document.as_table(), None).only(&[
            "package",
            "executable",
            "library",
            "options",
            "dependencies",
        ])?;
        let package = top.table("package")?.ok_or_else(|| top.error("package", "`[package]` is missing"))?;
        package.only(&[&["name", "version", "description", "root"][..], &C_KEYS].concat())?;

        let mut artifacts: Vec<Artifact> = Vec::new();
        for (key, is_library) in [("executable", false), ("library", true)] {
            for table in top.tables(key)? {
                let artifact = artifact(table, is_library)?;
                if artifacts.iter().any(|other| {
                    other.name == artifact.name && other.kind == artifact.kind && other.target == artifact.target
                }) {
                    return Err(table.error("name", format!("another {key} is called `{}`", artifact.name)));
                }
                artifacts.push(artifact);
            }
        }
        let dependencies = top.table("dependencies")?;
        let dependencies = dependencies.iter().flat_map(|all| all.keys().map(|name| dependency(*all, name)));
        Ok(Self {
            name: named(package)?,
            // Released manifests may hold any value here.
            description: package.string("description").ok().flatten(),
            root: package.string("root")?,
            c: c_inputs(package)?,
            artifacts,
            options: options(top)?,
            dependencies: dependencies.collect::<Result<_>>()?,
        })
    }
}

fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|cause| Error::io("read", path, &cause))
}

fn parse_toml<'a>(text: &'a Text) -> Result<Document<&'a str>> {
    Document::parse(text.text.as_str()).map_err(|error| text.error(error.span(), error.message().trim_end()))
}

/// A name becomes a file's name, or part of an import.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_plain = |character: char| character.is_alphanumeric() || matches!(character, '_' | '-');
    if name.is_empty() || name.starts_with('-') || !name.chars().all(is_plain) {
        return Err(format!("the name `{}` must be letters, digits, `_` and `-`", name.escape_debug()));
    }
    Ok(())
}

fn named(table: Table) -> Result<String> {
    let name = table.required("name")?;
    check_name(&name).map_err(|message| table.error("name", message))?;
    Ok(name)
}

fn artifact(table: Table, is_library: bool) -> Result<Artifact> {
    let own: &[&str] = if is_library { &["shared"] } else { &[] };
    table.only(&[&["name", "entry", "optimize", "target", "options"][..], &C_KEYS, own].concat())?;
    let kind = match (is_library, table.switch("shared")?) {
        (false, _) => ArtifactKind::Executable,
        (true, false) => ArtifactKind::StaticLibrary,
        (true, true) => ArtifactKind::SharedLibrary,
    };
    let targets =
        format!("one of {}", Target::ALL.iter().map(|target| format!("\"{target}\"")).collect::<Vec<_>>().join(", "));
    let c = c_inputs(table)?;
    let entry =
        if is_library || c.sources.is_empty() { Some(table.required("entry")?) } else { table.string("entry")? };
    Ok(Artifact {
        name: named(table)?,
        kind,
        entry,
        c,
        optimize: table.switch("optimize")?,
        target: table.get("target", &targets, |item| Target::from_name(item.as_str()?))?,
        options: options(table)?,
    })
}

fn c_inputs(table: Table) -> Result<CInputs> {
    let [sources, include, flags, libraries] = C_KEYS.map(|key| table.strings(key));
    Ok(CInputs { sources: sources?, include: include?, flags: flags?, libraries: libraries? })
}

fn options(owner: Table) -> Result<Vec<(String, String)>> {
    let Some(table) = owner.table("options")? else { return Ok(Vec::new()) };
    let spelling = |item: &Item| match item.as_value()? {
        Value::String(text) => Some(text.value().clone()),
        Value::Integer(number) => Some(number.value().to_string()),
        Value::Boolean(switch) => Some(switch.value().to_string()),
        _ => None,
    };
    let option = |name: &str| {
        Ok((name.to_owned(), table.get(name, "a boolean, an integer or a string", spelling)?.unwrap_or_default()))
    };
    table.keys().map(option).collect()
}

fn dependency(all: Table, name: &str) -> Result<Dependency> {
    check_name(name).map_err(|message| all.error(name, message))?;
    let table = all.table(name)?.expect("the name is one of its keys");
    let origin = match [table.string("path")?, table.string("git")?, table.string("url")?] {
        [Some(path), None, None] => table.only(&["path", "hash"]).map(|_| Origin::Path(path))?,
        [None, Some(url), None] => Origin::Git { url, revision: table.only(&["git", "rev", "hash"])?.string("rev")? },
        [None, None, Some(url)] => table.only(&["url", "hash"]).map(|_| Origin::Archive(url))?,
        _ => {
            return Err(
                all.error(name, format!("the dependency `{name}` needs exactly one of `path`, `git` and `url`"))
            );
        }
    };
    let hash =
        table.get("hash", "a hash as `cerune fetch` prints it", |item| item.as_str().filter(|text| is_hash(text)))?;
    if hash.is_none() && !matches!(origin, Origin::Path(_)) {
        return Err(
            all.error(name, format!("the dependency `{name}` has no `hash`; `cerune fetch --save {name} URL` adds it"))
        );
    }
    Ok(Dependency { name: name.to_owned(), origin, hash: hash.map(str::to_owned) })
}

/// Adds or replaces one dependency, and leaves the rest of the file as it is, comments and line ends too.
pub fn save_dependency(path: &Path, dependency: &Dependency) -> Result<()> {
    check_name(&dependency.name).map_err(Error)?;
    let name = path.display().to_string();
    let text = Text { name: &name, text: SourceText::new(read_text(path)?) };
    let mut document = parse_toml(&text)?.into_mut();

    let mut fields = match &dependency.origin {
        Origin::Path(path) => vec![("path", path)],
        Origin::Archive(url) => vec![("url", url)],
        Origin::Git { url, revision } => {
            [("git", url)].into_iter().chain(revision.iter().map(|revision| ("rev", revision))).collect()
        }
    };
    fields.extend(dependency.hash.iter().map(|hash| ("hash", hash)));
    let not_a_table = || Error(format!("`dependencies` and each of them must be a table in {name}"));
    let all =
        document.entry("dependencies").or_insert_with(toml_edit::table).as_table_like_mut().ok_or_else(not_a_table)?;
    let entry = all.entry(&dependency.name).or_insert_with(|| toml_edit::value(InlineTable::new()));
    let table = entry.as_table_like_mut().ok_or_else(not_a_table)?;
    for stale in ["path", "git", "rev", "url"].into_iter().filter(|key| fields.iter().all(|field| field.0 != *key)) {
        table.remove(stale);
    }
    for (key, value) in fields {
        let item = table.entry(key).or_insert(Item::None);
        let mut value = Value::from(value);
        *value.decor_mut() = item.as_value().map(|old| old.decor().clone()).unwrap_or_default();
        *item = value.into();
    }

    let mut edited = document.to_string();
    if text.text.as_str().contains("\r\n") {
        edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    write_file(path, edited.as_bytes(), FileMode::Source)
}
