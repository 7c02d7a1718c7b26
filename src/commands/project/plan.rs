//! Turns a manifest and the command line into what to build.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cerune::{CCompiler, Compilation, EntryKind, Foreign, Options, Product};
use cerune_base::Target;
use cerune_project::{Artifact, ArtifactKind, CInputs, Cache, MANIFEST, Manifest, OUTPUT_FOLDER, Project, Resolved};

use crate::cli::{Done, Invocation, fail, flags};
use crate::commands::product::Order;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Build,
    Run,
    Test,
}

impl Goal {
    pub fn command(self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::Run => "build run",
            Self::Test => "build test",
        }
    }
}

pub struct Plan {
    pub goal: Goal,
    pub orders: Vec<Order>,
    pub manifests: Vec<PathBuf>,
    pub cache: Cache,
}

impl Plan {
    pub fn new(invocation: &Invocation, folder: &Path, goal: Goal) -> Done<Self> {
        let project = Project::open(folder)?;
        let resolved = project.resolve()?;
        let artifacts = match goal {
            Goal::Build => project.manifest.artifacts.clone(),
            Goal::Run => vec![runnable(invocation, &project.manifest)?.clone()],
            Goal::Test => tested(&project, &resolved.packages[0].root_file),
        };
        let orders = artifacts.iter().map(|artifact| order(invocation, &project, &resolved, artifact));
        let orders = orders.collect::<Done<Vec<_>>>()?;
        if goal == Goal::Build {
            refuse_clashes(&orders)?;
        }
        Ok(Self {
            goal,
            orders,
            manifests: resolved.packages.iter().map(|package| package.folder.join(MANIFEST)).collect(),
            cache: Cache::new(folder.join(OUTPUT_FOLDER).join(".cache")),
        })
    }

    /// One for each order that has Cerune in it.
    pub fn compilations(&self, keeps_code: bool) -> Vec<Compilation> {
        let for_use = |options: Options| match self.goal {
            Goal::Test => {
                let defines = options.defines.iter().map(Options::optional).collect();
                Options { platform: None, entry_kind: EntryKind::Program, is_native: false, defines, ..options }
            }
            Goal::Build | Goal::Run => Options { keeps_code, ..options },
        };
        self.orders.iter().filter_map(|order| order.options.clone()).map(for_use).map(Compilation::new).collect()
    }
}

fn target(invocation: &Invocation, artifact: &Artifact) -> Option<Target> {
    artifact.target.or(invocation.value(flags::TARGET)).or(Target::HOST)
}

/// The executable that `build run` means.
fn runnable<'a>(invocation: &Invocation, manifest: &'a Manifest) -> Done<&'a Artifact> {
    let executables = || manifest.artifacts.iter().filter(|artifact| artifact.kind == ArtifactKind::Executable);
    let ours: Vec<_> = executables().filter(|artifact| target(invocation, artifact) == Target::HOST).collect();
    let names = ours.iter().map(|artifact| artifact.name.as_str()).collect::<Vec<_>>().join(", ");
    let name: Option<String> = invocation.value(super::NAME);
    let chosen: Vec<_> =
        ours.iter().filter(|artifact| name.as_ref().is_none_or(|name| *name == artifact.name)).collect();
    let other_target = invocation.value(flags::TARGET).filter(|&target| Some(target) != Target::HOST);
    match (&chosen[..], other_target, name) {
        ([only], ..) => Ok(only),
        ([], Some(target), _) => fail(format!("this machine cannot run what `--target {target}` builds")),
        _ if ours.is_empty() => fail(format!("{MANIFEST} has no `[[executable]]` for this machine")),
        ([], _, Some(name)) => fail(format!("no executable for this machine is called `{name}`; there is: {names}")),
        _ => fail(format!("say which executable to run: {names}")),
    }
}

/// Each product with Cerune in it, and the package's root file even if none imports it. Tests run on this machine.
fn tested(project: &Project, root_file: &str) -> Vec<Artifact> {
    let root = project.folder.join(root_file).is_file().then(|| Artifact {
        name: project.manifest.name.clone(),
        kind: ArtifactKind::StaticLibrary,
        entry: Some(root_file.to_owned()),
        c: CInputs::default(),
        optimize: false,
        target: None,
        options: Vec::new(),
    });
    let all = project.manifest.artifacts.iter().cloned().chain(root).filter(|artifact| artifact.entry.is_some());
    all.map(|artifact| Artifact { target: Target::HOST.or(artifact.target), ..artifact }).collect()
}

/// No two products may write one file, but for the header of two libraries of one entry.
fn refuse_clashes(orders: &[Order]) -> Done {
    let entry = |order: &Order| order.options.as_ref().and_then(|options| options.entry.canonicalize().ok());
    for (at, order) in orders.iter().enumerate() {
        for other in &orders[..at] {
            let shared = order
                .companions()
                .into_iter()
                .find(|one| other.companions().contains(one) && entry(order) != entry(other));
            if let Some(path) =
                (order.output == other.output).then(|| order.output.clone()).or(shared.map(|(path, _)| path))
            {
                return fail(format!(
                    "two products of {MANIFEST} would write {}; give one another `name`",
                    path.display()
                ));
            }
        }
    }
    Ok(())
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
    let target = target(invocation, artifact);
    let mut output = folder.join(OUTPUT_FOLDER);
    output.extend(target.filter(|_| target != Target::HOST).map(Target::name));
    output.push(product.file_name(artifact.name.as_ref(), target.unwrap_or(Target::Linux)));

    let mut options = invocation.options(None);
    options.optimize |= artifact.optimize;
    let for_all = |define: &(String, String)| {
        if manifest.artifacts.len() > 1 { Options::optional(define) } else { define.clone() }
    };
    options.defines = manifest
        .options
        .iter()
        .map(for_all)
        .chain(artifact.options.clone())
        .chain(options.defines.iter().map(for_all))
        .collect();
    options.packages = resolved.packages.clone();

    // `-g` and `--linker` are meant for the project's other products.
    let is_never_native = artifact.target == Some(Target::Wasi);
    options.debug &= !is_never_native;
    let linker = invocation.value::<OsString>(flags::LINKER).filter(|_| !is_never_native);
    let mut foreign = Foreign { linker: linker.as_deref().map(CCompiler::named), ..Foreign::default() };
    artifact.c.add_to(&mut foreign, folder);
    let mut unlinkable = Vec::new();
    for (package, c) in resolved.c_inputs() {
        if target != Some(Target::Wasi) {
            c.add_to(&mut foreign, &package.folder);
        } else if !c.sources.is_empty() || !c.libraries.is_empty() {
            unlinkable.push(package.clone());
        }
    }
    let here = super::here()?;
    let entry = artifact
        .entry
        .as_ref()
        .map(|entry| folder.join(entry))
        .map(|entry| entry.strip_prefix(&here).map_or(entry.clone(), Path::to_owned));
    Ok(Order { unlinkable, ..Order::new(options, entry, foreign, product, target, output)? })
}
