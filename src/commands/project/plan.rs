//! Turns a manifest and the command line into what to build.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cerune::{CCompiler, Compilation, Foreign, Options, Product, Shape};
use cerune_base::Target;
use cerune_project::{Artifact, ArtifactKind, CInputs, Cache, MANIFEST, OUTPUT_FOLDER, Project, Resolved};

use crate::cli::{Done, Invocation, flags};
use crate::commands::product::Order;

pub struct Plan {
    pub orders: Vec<Order>,
    /// The package's root file, as if it were a library: it is tested even if nothing of the project imports it.
    root: Option<Order>,
    pub manifests: Vec<PathBuf>,
    pub cache: Cache,
}

impl Plan {
    pub fn new(invocation: &Invocation, folder: &Path) -> Done<Self> {
        let project = Project::open(folder)?;
        let resolved = project.resolve()?;
        let (manifest, own) = (&project.manifest, &resolved.packages[0]);
        let order = |artifact: &Artifact| order(invocation, &project, &resolved, artifact);
        let root = folder.join(&own.root_file).is_file().then(|| Artifact {
            name: manifest.name.clone(),
            kind: ArtifactKind::StaticLibrary,
            entry: Some(own.root_file.clone()),
            c: CInputs::default(),
            optimize: false,
            target: None,
            options: Vec::new(),
        });
        Ok(Self {
            orders: manifest.artifacts.iter().map(order).collect::<Done<_>>()?,
            root: root.as_ref().map(order).transpose()?,
            manifests: resolved.packages.iter().map(|package| package.folder.join(MANIFEST)).collect(),
            cache: Cache::new(folder.join(OUTPUT_FOLDER).join(".cache")),
        })
    }

    /// The orders whose Cerune `build test` tests.
    pub fn tested(&self) -> impl Iterator<Item = &Order> {
        self.orders.iter().chain(&self.root).filter(|order| order.options.is_some())
    }

    /// One for each order that has Cerune in it, or for each of [`Self::tested`].
    pub fn compilations(&self, for_tests: bool, keeps_code: bool) -> Vec<Compilation> {
        let options =
            self.orders.iter().chain(self.root.iter().filter(|_| for_tests)).filter_map(|order| order.options.clone());
        let for_use = |options: Options| match for_tests {
            true => {
                let defines = options.defines.iter().map(|(name, value)| (optional(name), value.clone())).collect();
                Options { platform: None, shape: Shape::Program, is_native: false, defines, ..options }
            }
            false => Options { keeps_code, ..options },
        };
        options.map(for_use).map(Compilation::new).collect()
    }
}

/// A define that some entries may have no use for.
fn optional(name: &str) -> String {
    format!("{}?", name.trim_end_matches('?'))
}

pub fn define_words(options: &Options) -> Vec<OsString> {
    options.defines.iter().flat_map(|(name, value)| ["-D".into(), format!("{name}={value}").into()]).collect()
}

fn order(invocation: &Invocation, project: &Project, resolved: &Resolved, artifact: &Artifact) -> Done<Order> {
    let Project { folder, manifest } = project;
    let product = match artifact.kind {
        ArtifactKind::Executable => Product::Executable,
        ArtifactKind::StaticLibrary => Product::StaticLibrary,
        ArtifactKind::SharedLibrary => Product::SharedLibrary,
    };
    let target = artifact.target.or(invocation.value(flags::TARGET)).or(Target::HOST);
    let mut output = folder.join(OUTPUT_FOLDER);
    output.extend(target.filter(|_| target != Target::HOST).map(Target::name));
    output.push(product.file_name(artifact.name.as_ref(), target.unwrap_or(Target::Linux)));

    let mut options = invocation.options(None);
    options.optimize |= artifact.optimize;
    let for_all = |(name, value): &(String, String)| {
        (if manifest.artifacts.len() > 1 { optional(name) } else { name.clone() }, value.clone())
    };
    options.defines = manifest
        .options
        .iter()
        .map(for_all)
        .chain(artifact.options.clone())
        .chain(options.defines.iter().map(for_all))
        .collect();
    options.packages = resolved.packages.clone();

    let mut foreign = Foreign {
        linker: invocation.value::<OsString>(flags::LINKER).as_deref().map(CCompiler::named),
        ..Foreign::default()
    };
    let packages =
        resolved.packages.iter().zip(&resolved.manifests).map(|(package, manifest)| (&package.folder, &manifest.c));
    for (owner, c) in [(folder, &artifact.c)].into_iter().chain(packages) {
        foreign.files.extend(c.sources.iter().map(|source| owner.join(source)));
        foreign.libraries.extend(c.libraries.iter().cloned());
        foreign.c_flags.extend(c.include.iter().flat_map(|include| ["-I".into(), owner.join(include).into()]));
        foreign.c_flags.extend(c.flags.iter().map(Into::into));
    }
    let here = super::here()?;
    let entry = artifact
        .entry
        .as_ref()
        .map(|entry| folder.join(entry))
        .map(|entry| entry.strip_prefix(&here).map_or(entry.clone(), Path::to_owned));
    Order::new(options, entry, foreign, product, target, output)
}
