//! Turns a manifest and the command line into what to build.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cerune::{CCompiler, Compilation, EntryKind, Foreign, Keeps, Options, Product, Sources};
use cerune_base::Target;
use cerune_project::{
    Artifact, ArtifactKind, CInputs, Cache, MANIFEST, Manifest, OUTPUT_FOLDER, Project, Resolved, SourceTree,
};
use cerune_syntax::{Extension, Parser, Source};
use rayon::prelude::*;

use crate::cli::{Done, Invocation, fail, flags};
use crate::commands::product::Order;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Check,
    Build,
    Run,
    Test,
}

impl Goal {
    pub fn command(self) -> &'static str {
        match self {
            Self::Check => "check",
            Self::Build => "build",
            Self::Run => "build run",
            Self::Test => "build test",
        }
    }
}

pub struct BuildPlan {
    pub goal: Goal,
    pub orders: Vec<Order>,
    /// Files that are checked or tested on their own, unless an earlier order takes them in. Nothing is made of them.
    pub loose: Vec<Order>,
    /// The folders that were searched for loose files.
    pub searched: Vec<PathBuf>,
    pub cache: Cache,
}

impl BuildPlan {
    pub fn new(invocation: &Invocation, folder: &Path, goal: Goal) -> Done<Self> {
        let project = Project::open(folder)?;
        let resolved = project.resolve()?;
        let artifacts = match goal {
            Goal::Build => project.manifest.artifacts.clone(),
            Goal::Run => vec![runnable(invocation, &project.manifest)?.clone()],
            Goal::Check | Goal::Test => tested(&project.manifest),
        };
        let orders = artifacts.iter().map(|artifact| order(invocation, &project, &resolved, artifact));
        let orders = orders.collect::<Done<Vec<_>>>()?;
        if goal == Goal::Build {
            refuse_clashes(&orders)?;
        }
        let SourceTree { files, folders: searched } = loose_files(&project, &resolved, goal);
        let loose = files.iter().map(|file| loose_order(invocation, &project, &resolved, file)).collect::<Done<_>>()?;
        Ok(Self { goal, orders, loose, searched, cache: Cache::new(folder.join(OUTPUT_FOLDER).join(".cache")) })
    }

    /// One for each order that has Cerune in it, and then for each loose file.
    pub fn compilations(&self, keeps_code: bool) -> Vec<Compilation> {
        let for_use = |order: &Order, is_loose: bool| {
            let options = order.options.clone()?;
            Some(Compilation::new(match self.goal {
                Goal::Test => unlowered(options),
                Goal::Check => Options { keeps_code, keeps: Keeps::Least, ..unlowered(options) },
                _ if is_loose => Options { keeps_code, ..unlowered(options) },
                _ => Options { keeps_code, ..options },
            }))
        };
        let products = self.orders.iter().filter_map(|order| for_use(order, false));
        products.chain(self.loose.iter().filter_map(|order| for_use(order, true))).collect()
    }
}

/// The same program, to be checked or run but not compiled.
pub fn unlowered(options: Options) -> Options {
    let defines = options.defines.iter().map(Options::optional).collect();
    Options { platform: None, entry_kind: EntryKind::Program, is_native: false, is_c: false, defines, ..options }
}

/// The project's one executable, for an executor.
pub fn sandboxed_executable(invocation: &Invocation, project: &Project) -> Done<Options> {
    let executables = || project.manifest.artifacts.iter().filter(|artifact| artifact.kind == ArtifactKind::Executable);
    let mut in_cerune = tested(&project.manifest);
    in_cerune.retain(|artifact| artifact.kind == ArtifactKind::Executable);
    // One program may be built for several targets.
    in_cerune.dedup_by(|one, other| (&one.entry, &one.options) == (&other.entry, &other.options));
    let artifact = match &in_cerune[..] {
        [only] => only,
        [] if executables().next().is_none() => return fail(format!("{MANIFEST} has no `[[executable]]` to run")),
        [] => return fail("the project's executables are all C: `cerune build run` runs one"),
        several => {
            let names = several.iter().map(|artifact| artifact.name.as_str()).collect::<Vec<_>>().join(", ");
            return fail(format!("name the file to run, or give `cerune build run` one of these: {names}"));
        }
    };
    let options = order(invocation, project, &project.resolve()?, artifact)?.options.expect("it has an entry");
    Ok(Options { keeps: Keeps::Hir, defines: options.defines.clone(), ..unlowered(options) })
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

/// Each product with Cerune in it. Tests run on this machine.
fn tested(manifest: &Manifest) -> Vec<Artifact> {
    let with_cerune = manifest.artifacts.iter().filter(|artifact| artifact.entry.is_some()).cloned();
    with_cerune.map(|artifact| Artifact { target: Target::HOST.or(artifact.target), ..artifact }).collect()
}

/// The package's root file. To check or test, also each file that has a test; and for a package of nothing but files, all.
fn loose_files(project: &Project, resolved: &Resolved, goal: Goal) -> SourceTree {
    let root = project.folder.join(&resolved.packages[0].root_file);
    let has_root = root.is_file() || project.manifest.root.is_some();
    let mut tree = match goal {
        Goal::Run => return SourceTree::default(),
        Goal::Build | Goal::Check if !has_root && project.manifest.artifacts.is_empty() => resolved.own_sources(),
        Goal::Build => SourceTree::default(),
        Goal::Check | Goal::Test => {
            let SourceTree { folders, files } = resolved.own_sources();
            SourceTree { folders, files: files.into_par_iter().filter(|file| has_tests(file)).collect() }
        }
    };
    if has_root {
        tree.files.retain(|file| *file != root);
        tree.files.insert(0, root);
    }
    tree
}

fn has_tests(file: &Path) -> bool {
    let Ok(bytes) = std::fs::read(file) else { return false };
    let (text, mut parser) = (String::from_utf8_lossy(&bytes), Parser::default());
    let is_test = |&(extension, _): &(Extension, _)| extension == Extension::Test;
    text.contains("test")
        && parser.parse(Source::whole(Sources::SINGLE, &text)).extensions.first_uses().iter().any(is_test)
        || !cerune_doc::examples(&text).is_empty()
}

/// A program for this machine, with the C and the options of the package.
fn loose_order(invocation: &Invocation, project: &Project, resolved: &Resolved, file: &Path) -> Done<Order> {
    let artifact = Artifact {
        name: project.manifest.name.clone(),
        kind: ArtifactKind::Executable,
        entry: Some(cerune::relative_path(file, &project.folder)),
        c: CInputs::default(),
        optimize: false,
        target: Target::HOST,
        options: Vec::new(),
    };
    order(invocation, project, resolved, &artifact)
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
