//! A project and, transitively, the packages that it depends on.

use std::path::{Path, PathBuf};

use cerune_cc::Foreign;
use cerune_driver::{Compilation, Error, Options, Package, Packages, Result};

use crate::{Artifact, CInputs, Dependency, MANIFEST, Manifest, Origin, Store};

/// Where `pkg:NAME` looks if the manifest names no `root`.
const USUAL_ROOTS: [&str; 2] = ["src/lib.ceru", "lib.ceru"];

pub struct Project {
    /// Canonical.
    pub folder: PathBuf,
    pub manifest: Manifest,
}

/// A project's packages, itself first, and the manifest of each.
pub struct Resolved {
    pub packages: Packages,
    pub manifests: Vec<Manifest>,
}

impl Project {
    /// The nearest folder, from the canonical `start` upward, that holds a manifest.
    pub fn folder_above(start: &Path) -> Option<&Path> {
        start.ancestors().find(|folder| folder.join(MANIFEST).is_file())
    }

    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { folder: folder.to_owned(), manifest: Manifest::read(&folder.join(MANIFEST))? })
    }

    /// The product whose entry is the file at this canonical path.
    pub fn artifact_of(&self, entry: &Path) -> Option<&Artifact> {
        let is_it = |own: &String| self.folder.join(own).canonicalize().is_ok_and(|own| own == entry);
        self.manifest.artifacts.iter().find(|artifact| artifact.entry.as_ref().is_some_and(is_it))
    }

    /// Fetches what the cache lacks.
    pub fn resolve(&self) -> Result<Resolved> {
        let mut resolved = Resolved { packages: Vec::new(), manifests: Vec::new() };
        resolved.add(self.folder.clone(), self.manifest.clone());
        // For each package, the fetched one that it lies in, which its paths may not leave.
        let mut fences: Vec<Option<PathBuf>> = vec![None];
        let mut next = 0;
        while next < resolved.packages.len() {
            for dependency in resolved.manifests[next].dependencies.clone() {
                let owner = &resolved.packages[next];
                let explain =
                    |error: Error| Error(format!("{error} (dependency `{}` of `{}`)", dependency.name, owner.name));
                let folder = locate(&dependency, &owner.folder, fences[next].as_deref()).map_err(explain)?;
                let mut index = resolved.packages.iter().position(|package| package.folder == folder);
                if index.is_none() {
                    fences.push(if dependency.hash.is_some() { Some(folder.clone()) } else { fences[next].clone() });
                    let manifest = manifest_of(&folder, &dependency.name)?;
                    index = Some(resolved.add(folder, manifest));
                }
                resolved.packages[next].dependencies.extend(index.map(|index| (dependency.name, index)));
            }
            next += 1;
        }
        Ok(resolved)
    }
}

/// Updates `compilation`. If it turns out to import a package, that is looked up in the project around its entry.
pub fn update(compilation: &mut Compilation) -> Result<()> {
    compilation.update()?;
    if compilation.lacks_packages()
        && let Some(folder) = Project::folder_above(&compilation.entry_path())
    {
        compilation.set_packages(Project::open(folder)?.resolve()?.packages);
        compilation.update()?;
    }
    Ok(())
}

/// The build options that the manifest above the canonical path `entry` sets for it. It need read none of them.
pub fn manifest_options(entry: &Path) -> Vec<(String, String)> {
    let Some(Ok(project)) = Project::folder_above(entry).map(Project::open) else { return Vec::new() };
    let own = project.artifact_of(entry).into_iter().flat_map(|artifact| &artifact.options);
    project.manifest.options.iter().chain(own).map(Options::optional).collect()
}

/// Whether the manifests now give other packages than those that `compilation` has found.
pub fn has_other_packages(compilation: &Compilation) -> Result<bool> {
    let Some(own) = compilation.options.packages.first() else { return Ok(false) };
    Ok(Project::open(&own.folder)?.resolve()?.packages != compilation.options.packages)
}

/// The paths that decide which packages the project in `folder` has: its manifest, and by the way that each is named,
/// those of the folders that it depends on. Some may be missing.
pub fn manifest_paths(folder: &Path) -> Vec<PathBuf> {
    let (mut paths, mut seen) = (vec![folder.join(MANIFEST)], cerune_base::Set::default());
    let mut next = 0;
    while let Some(path) = paths.get(next) {
        next += 1;
        let Some(path) = path.canonicalize().ok().filter(|path| seen.insert(path.clone())) else { continue };
        for dependency in Manifest::read(&path).map_or(Vec::new(), |manifest| manifest.dependencies) {
            if let Origin::Path(relative) = dependency.origin {
                paths.push(path.with_file_name(relative).join(MANIFEST));
            }
        }
    }
    paths
}

/// Fails if writing `output` would destroy a source of `compilation`, or the manifest of its project or a package.
pub fn guard(compilation: &Compilation, output: &Path) -> Result<()> {
    cerune_system::guard_sources(output, compilation.sources())?;
    let entry = compilation.entry_path();
    let packages = compilation.options.packages.iter().map(|package| package.folder.as_path());
    cerune_system::guard(output, packages.chain(Project::folder_above(&entry)).map(|folder| folder.join(MANIFEST)))
}

/// Adds the C that `cerune build` would link with `compilation`, if that has found its project's packages.
pub fn add_c(compilation: &Compilation, foreign: &mut Foreign) -> Result<()> {
    let Some(own) = compilation.options.packages.first() else { return Ok(()) };
    let project = Project::open(&own.folder)?;
    if let Some(artifact) = project.artifact_of(&compilation.entry_path()) {
        artifact.c.add_to(foreign, &project.folder);
    }
    project.resolve()?.c_inputs().for_each(|(package, c)| c.add_to(foreign, &package.folder));
    Ok(())
}

impl Resolved {
    /// The C of each package.
    pub fn c_inputs(&self) -> impl Iterator<Item = (&Package, &CInputs)> {
        self.packages.iter().zip(self.manifests.iter().map(|manifest| &manifest.c))
    }

    fn add(&mut self, folder: PathBuf, manifest: Manifest) -> usize {
        let usual =
            || USUAL_ROOTS.into_iter().find(|root| folder.join(root).is_file()).unwrap_or(USUAL_ROOTS[0]).to_owned();
        let root_file = manifest.root.clone().unwrap_or_else(usual);
        self.packages.push(Package { name: manifest.name.clone(), folder, root_file, dependencies: Vec::new() });
        self.manifests.push(manifest);
        self.packages.len() - 1
    }
}

fn locate(dependency: &Dependency, base: &Path, fence: Option<&Path>) -> Result<PathBuf> {
    let canonical = |path: PathBuf| path.canonicalize().map_err(|cause| Error::io("read", &path, &cause));
    if let (Origin::Path(path), Some(fence)) = (&dependency.origin, fence)
        && !canonical(base.join(path))?.starts_with(fence)
    {
        return Err(Error(format!("the path `{path}` leaves the fetched package")));
    }
    canonical(match &dependency.hash {
        Some(hash) => Store::open()?.find(dependency, hash, base)?,
        None => base.join(dependency.origin.address()),
    })
}

/// A package needs no manifest.
fn manifest_of(folder: &Path, name: &str) -> Result<Manifest> {
    let path = folder.join(MANIFEST);
    if path.exists() { Manifest::read(&path) } else { Ok(Manifest { name: name.to_owned(), ..Manifest::default() }) }
}
