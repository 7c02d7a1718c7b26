//! Reads the files to document. A file's key is its canonical path.

use std::path::{Path, PathBuf};

use cerune::{Error, Package, Sources, read_source, relative_path};
use cerune_base::Set;
use cerune_doc::{Library, Module};
use cerune_project::{Project, Resolved};
use rayon::prelude::*;

use crate::cli::{Done, Failure, Invocation};
use crate::commands::project::shown;

/// The project's own package, and then each that it depends on directly.
pub fn of_project(invocation: &Invocation, folder: &Path) -> Done<Vec<Library>> {
    let resolved = Project::open(folder)?.resolve()?;
    let own = &resolved.packages[0];
    let mut libraries = vec![of_package(&resolved, &own.name, 0)?];
    refuse_errors(invocation, &libraries[0].modules)?;
    let mut seen = Set::from_iter([0]);
    for (name, index) in own.dependencies.iter().filter(|(_, index)| seen.insert(*index)) {
        let mut library = of_package(&resolved, name, *index)?;
        // The user cannot mend these, nor import them.
        library.modules.retain(|module| module.errors.is_empty());
        libraries.push(library);
    }
    Ok(libraries)
}

/// `name` is what imports call it. Its root file comes first, and files that offer nothing are left out.
fn of_package(resolved: &Resolved, name: &str, index: usize) -> Done<Library> {
    let package = &resolved.packages[index];
    let root = package.folder.join(&package.root_file).canonicalize().ok();
    let root = root.filter(|root| index == 0 || root.starts_with(&package.folder));
    let mut files = resolved.sources_of(index).files;
    files.retain(|file| Some(file) != root.as_ref());
    let import_path = |file: &PathBuf| match &root {
        Some(root) if root == file => format!("pkg:{name}"),
        _ => format!("pkg:{name}/{}", relative_path(file, &package.folder)),
    };
    let package_named = |name: &str| {
        package.dependencies.iter().find(|dependency| dependency.0 == name).map(|found| &resolved.packages[found.1])
    };
    let modules = root.par_iter().chain(&files).map(|file| read(file, import_path(file), package_named));
    let mut modules = modules.collect::<Result<Vec<_>, _>>()?;
    let is_root = |module: &Module| root.as_deref() == Some(module.key.as_ref());
    modules.retain(|module| !module.items.is_empty() || is_root(module));
    let introduction = resolved.manifests[index].description.clone().unwrap_or_default();
    Ok(Library { title: name.to_owned(), introduction, modules })
}

/// The file, and each that it reaches by relative imports.
pub fn of_file(invocation: &Invocation, file: &Path) -> Done<Library> {
    let entry = file.canonicalize().map_err(|cause| Error::io("read", file, &cause))?;
    let folder = entry.parent().unwrap_or(&entry);
    let (mut files, mut seen, mut modules) = (vec![entry.clone()], Set::from_iter([entry.clone()]), Vec::new());
    while let Some(path) = files.get(modules.len()) {
        let module = read(path, relative_path(path, folder), |_| None)?;
        let imported = module.imports.iter().map(|(_, key)| PathBuf::from(key));
        files.extend(imported.filter(|path| path.is_absolute() && path.is_file() && seen.insert(path.clone())));
        modules.push(module);
    }
    refuse_errors(invocation, &modules)?;
    let title = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Library { title, introduction: String::new(), modules })
}

fn read<'a>(
    path: &Path,
    import_path: String,
    package_named: impl Fn(&str) -> Option<&'a Package>,
) -> Result<Module, Error> {
    let (text, invalid) = read_source(path, Sources::SINGLE).map_err(|cause| Error::io("read", path, &cause))?;
    let mut module = Module::new(Some(import_path), path.display().to_string(), &text);
    if let Some(error) = invalid {
        (module.source, module.errors) = (text, vec![error]);
    }
    let target = |import: &str| match import.strip_prefix("pkg:") {
        None => Some(path.with_file_name(import)).filter(|_| import.ends_with(".ceru") && !import.starts_with('/')),
        Some(named) => {
            let (name, file) = named.split_once('/').map_or((named, None), |(name, file)| (name, Some(file)));
            package_named(name).map(|package| package.folder.join(file.unwrap_or(&package.root_file)))
        }
    };
    for (_, import) in &mut module.imports {
        if !import.starts_with("std:") {
            let found = target(import).and_then(|path| path.canonicalize().ok());
            *import = found.map_or(String::new(), |path| path.display().to_string());
        }
    }
    Ok(module)
}

fn refuse_errors(invocation: &Invocation, modules: &[Module]) -> Done {
    let faulty: Vec<_> = modules.iter().filter(|module| !module.errors.is_empty()).collect();
    for module in &faulty {
        let sources = Sources::single(&shown(module.key.as_ref())?, 1, module.source.clone());
        _ = invocation.reject(&sources, &module.errors);
    }
    if faulty.is_empty() { Ok(()) } else { Err(Failure::Exit(1)) }
}
