//! Finds the module that an import names.

use std::io;
use std::path::{Path, PathBuf};

use cerune_base::{Platform, SourceKind};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Module {
    /// By its canonical path. `package` indexes [`Packages`].
    File { path: PathBuf, package: usize },
    /// A `std:` or `rt:` module.
    Bundled(String),
}

impl Module {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File { path, .. } => Some(path),
            Self::Bundled(_) => None,
        }
    }

    pub fn kind(&self) -> SourceKind {
        match self {
            Self::File { package: 0, .. } => SourceKind::User,
            Self::File { .. } => SourceKind::Package,
            Self::Bundled(name) if name.starts_with("std:") => SourceKind::Standard,
            Self::Bundled(_) => SourceKind::Runtime,
        }
    }
}

/// The program's own package, then all that it depends on. Empty outside a project.
pub type Packages = Vec<Package>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    pub name: String,
    /// Canonical. No import of a dependency may leave it.
    pub folder: PathBuf,
    /// What `pkg:NAME` alone stands for, from `folder`.
    pub root_file: String,
    /// The name that its imports give each dependency, and that one's place in [`Packages`].
    pub dependencies: Vec<(String, usize)>,
}

/// `find_file` gives the canonical path of a file, from a folder and the way on.
pub fn resolve(
    from: &Module,
    import: &str,
    packages: &Packages,
    find_file: impl Fn(&Path, &Path) -> io::Result<PathBuf>,
) -> Result<Module, String> {
    let (importer, mut package) = match from {
        Module::File { path, package } if !import.starts_with("std:") => (path, *package),
        _ => return bundled(import),
    };
    let (folder, relative) = match import.strip_prefix("pkg:") {
        None => (importer.parent().unwrap_or(importer), import),
        Some(named) => {
            let (name, file) = named.split_once('/').map_or((named, None), |(name, file)| (name, Some(file)));
            let mut dependencies = packages.get(package).into_iter().flat_map(|package| &package.dependencies);
            let found = dependencies.find(|(known, _)| known == name);
            package = found.ok_or_else(|| format!("no dependency in `cerune.toml` is called `{name}`"))?.1;
            (packages[package].folder.as_path(), file.unwrap_or(&packages[package].root_file))
        }
    };
    check_spelling(relative)?;
    let path = find_file(folder, Path::new(relative)).map_err(|cause| format!("failed to read `{import}`: {cause}"))?;
    if package != 0 && !path.starts_with(&packages[package].folder) {
        return Err(format!("the import `{import}` leaves the package `{}`", packages[package].name));
    }
    Ok(Module::File { path, package })
}

fn bundled(name: &str) -> Result<Module, String> {
    match cerune_stdlib::source(name, Platform::Hosted) {
        Some(_) => Ok(Module::Bundled(name.to_owned())),
        None => Err(format!("unknown standard module `{name}`")),
    }
}

fn check_spelling(path: &str) -> Result<(), String> {
    let fault = if path.starts_with('/') {
        "must be relative to the importing file"
    } else if path.contains('\\') {
        "must separate folders with `/`, not `\\`"
    } else if path.contains(|c: char| c == ':' || c.is_control()) {
        "may hold no `:` or control character"
    } else if !path.ends_with(".ceru") {
        "must end in `.ceru`, or start with `std:` or `pkg:`"
    } else {
        return Ok(());
    };
    Err(format!("the import path `{path}` {fault}"))
}
