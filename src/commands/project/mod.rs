//! `init`, `fetch` and `build`: the commands of a project.

mod native;
mod plan;
mod step;

use std::path::{Path, PathBuf};

use cerune::route::Route;
use cerune::{Compilation, Error, Options, Product, Watcher};
use cerune_base::{Set, Target};
use cerune_project::{Dependency, MANIFEST, Origin, Project, Store, save_dependency};
use clap::{Arg, Command, value_parser};

use self::plan::Plan;
use super::test::{self, Tally};
use crate::cli::{Done, Invocation, Round, Subcommand, fail, flags, write_output};

const ACTION: &str = "ACTION";
const FOLDER: &str = "DIR";
const NAME: &str = "NAME";
const SAVE: &str = "save";
const URL: &str = "URL";

pub const COMMANDS: &[Subcommand] = &[
    Subcommand {
        name: "init",
        about: "Start a project",
        example: "cerune init hello",
        arguments: |command| {
            command.arg(Arg::new(FOLDER).help("Its folder [default: this one]").value_parser(value_parser!(PathBuf)))
        },
        run: init,
    },
    Subcommand {
        name: "build",
        about: "Build the project that `cerune.toml` describes; then perhaps run it, or test it",
        example: "cerune build run -O -- one two",
        arguments: build_arguments,
        run: build,
    },
    Subcommand {
        name: "fetch",
        about: "Bring a package into the cache and print its hash; with no URL, all that the project lacks",
        example: "cerune fetch --save json https://example.com/json.git#v1.2",
        arguments: |command| {
            let url = Arg::new(URL).help("A folder, a `.tar.gz`, or a git repository with an optional `#REVISION`");
            command.args([
                url,
                flags::option(SAVE, "NAME", "Add it to `cerune.toml`, to be imported as `pkg:NAME`").requires(URL),
            ])
        },
        run: fetch,
    },
];

fn build_arguments(command: Command) -> Command {
    let command =
        command.subcommand(native::command()).args_conflicts_with_subcommands(true).disable_help_subcommand(true);
    test::selection(flags::project(command)).args([
        Arg::new(ACTION).value_parser(["run", "test"]).help("What to do besides"),
        Arg::new(NAME).help("The executable to run, if there are several"),
        flags::target(),
        flags::debug(),
        flags::linker(),
        flags::watch(),
        flags::file_root(),
        flags::program_arguments(),
    ])
}

fn here() -> Done<PathBuf> {
    Ok(Path::new(".").canonicalize().map_err(|cause| Error::io("read", Path::new("."), &cause))?)
}

fn project_folder() -> Done<PathBuf> {
    match Project::folder_above(&here()?) {
        Some(folder) => Ok(folder.to_owned()),
        None => fail(format!("there is no {MANIFEST} in this folder or above it; `cerune init` starts a project")),
    }
}

fn init(invocation: &Invocation) -> Done {
    let folder: PathBuf = invocation.value(FOLDER).unwrap_or_else(|| ".".into());
    let written = cerune_project::init(&folder)?.join(", ");
    write_output(
        format!("Wrote {written} in {}. There, `cerune build run` runs the program.\n", folder.display()).as_bytes(),
    )
}

fn fetch(invocation: &Invocation) -> Done {
    let Some(url) = invocation.value::<String>(URL) else {
        return Ok(Project::open(&project_folder()?)?.resolve().map(drop)?);
    };
    let destination =
        invocation.value::<String>(SAVE).map(|name| project_folder().map(|folder| (name, folder))).transpose()?;
    let (hash, origin) = Store::open()?.add(&Origin::parse(&url), &here()?, None)?;
    if let Some((name, folder)) = destination {
        let dependency = Dependency { name, origin: origin.seen_from(&here()?, &folder), hash: Some(hash.clone()) };
        save_dependency(&folder.join(MANIFEST), &dependency)?;
        Project::open(&folder)?.resolve()?;
    }
    write_output(format!("{hash}\n").as_bytes())
}

fn build(invocation: &Invocation) -> Done {
    if invocation.inner_command == Some(native::NAME) {
        return native::build(invocation);
    }
    let (folder, action) = (project_folder()?, invocation.value::<String>(ACTION));
    match action.as_deref() {
        Some("run") if invocation.has(flags::WATCH) => {
            fail("`build run` takes no `--watch`; `build --watch` and `build test --watch` do")
        }
        Some("run") => run(invocation, Plan::new(invocation, &folder)?),
        _ if invocation.has(flags::WATCH) => watch(invocation, &folder, action.is_some()),
        _ => {
            let plan = Plan::new(invocation, &folder)?;
            round(invocation, &plan, &mut plan.compilations(action.is_some(), false), action.is_some(), &mut Vec::new())
        }
    }
}

/// Builds or tests the whole project. The files that were read beside Cerune's are added to `inputs`.
fn round(
    invocation: &Invocation,
    plan: &Plan,
    compilations: &mut [Compilation],
    tests: bool,
    inputs: &mut Vec<PathBuf>,
) -> Done {
    if tests {
        return run_tests(invocation, plan, compilations, inputs);
    }
    let mut compilations = compilations.iter_mut();
    plan.orders.iter().try_for_each(|order| {
        step::build(invocation, &plan.cache, order, order.options.as_ref().and_then(|_| compilations.next()), inputs)
    })
}

fn run(invocation: &Invocation, mut plan: Plan) -> Done {
    let name: Option<String> = invocation.value(NAME);
    plan.orders.retain(|order| order.product == Product::Executable && order.target == Target::HOST);
    let names: Vec<_> =
        plan.orders.iter().map(|order| order.output.file_stem().unwrap_or_default().display().to_string()).collect();
    plan.orders.retain(|order| {
        name.as_ref().is_none_or(|name| order.output.file_stem().is_some_and(|stem| stem == name.as_str()))
    });
    match &plan.orders[..] {
        [order] => {
            round(invocation, &plan, &mut plan.compilations(false, false), false, &mut Vec::new())?;
            super::build::start(invocation, &order.output, None)
        }
        _ if names.is_empty() => fail(format!("{MANIFEST} has no `[[executable]]` for this machine")),
        _ => fail(format!("say which executable to run: {}", names.join(", "))),
    }
}

/// Each file's tests run once, with the first entry that imports it.
fn run_tests(
    invocation: &Invocation,
    plan: &Plan,
    compilations: &mut [Compilation],
    inputs: &mut Vec<PathBuf>,
) -> Done {
    let (mut tally, mut tested) = (Tally::default(), Set::<PathBuf>::default());
    for (compilation, order) in compilations.iter_mut().zip(plan.tested()) {
        invocation.round(compilation, |compilation| {
            let route =
                invocation.value(test::VIA).unwrap_or(if compilation.calls_c() { Route::Native } else { Route::Run });
            let words = if route == Route::Native { step::link_words(&plan.cache, order, inputs)? } else { Vec::new() };
            let is_new = |path: &Path| !tested.contains(path);
            tally.run(
                invocation,
                compilation,
                route,
                &[plan::define_words(&compilation.options), words].concat(),
                is_new,
            )?;
            tested.extend(compilation.sources().paths().map(Path::to_owned));
            Ok(())
        })?;
    }
    tally.conclude()
}

fn watch(invocation: &Invocation, folder: &Path, tests: bool) -> Done {
    let (mut watcher, mut compilations) = (Watcher::new()?, Vec::<Compilation>::new());
    loop {
        let (begun, mut inputs) = (Round::begin(Path::new(cerune_project::OUTPUT_FOLDER)), vec![folder.join(MANIFEST)]);
        let done = Plan::new(invocation, folder).and_then(|plan| {
            let wanted = plan.compilations(tests, true);
            let settings =
                |all: &[Compilation]| format!("{:?}", all.iter().map(|one| &one.options).collect::<Vec<&Options>>());
            if settings(&wanted) != settings(&compilations) {
                compilations = wanted;
            }
            inputs.extend(plan.manifests.iter().cloned());
            round(invocation, &plan, &mut compilations, tests, &mut inputs)
        });
        invocation.end_round(&mut watcher, &mut compilations, &inputs, begun, done)?;
    }
}
