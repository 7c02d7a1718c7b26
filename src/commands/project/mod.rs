//! `init`, `fetch` and `build`: the commands of a project.

mod c_objects;
mod native;
mod plan;
mod step;

use std::path::{Path, PathBuf};

use cerune::route::Route;
use cerune::{Compilation, Error, Options, Watched, Watcher};
use cerune_base::Set;
use cerune_project::{Dependency, MANIFEST, OUTPUT_FOLDER, Origin, Project, Store, save_dependency};
use clap::{Arg, Command, value_parser};

use self::plan::{BuildPlan, Goal};
use super::build::Running;
use super::lint::Linted;
use super::test::{self, Tally};
use crate::cli::{Done, Invocation, Round, Subcommand, fail, flags, has_dashes, write_output};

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
            flags::reporting(command)
                .arg(Arg::new(FOLDER).help("Its folder [default: this one]").value_parser(value_parser!(PathBuf)))
        },
        run: init,
    },
    Subcommand {
        name: "build",
        about: "Build the project that `cerune.toml` describes; then perhaps run it, or test it. `build native`: one file, with its records",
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
            flags::reporting(command).args([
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
    flags::grants(test::selection(flags::project(command))).args([
        Arg::new(ACTION).value_parser(["run", "test"]).help("What to do besides"),
        Arg::new(NAME).help("The executable to run, if there are several"),
        flags::target(),
        flags::debug(),
        flags::linker(),
        flags::watch(),
        flags::program_arguments(),
    ])
}

pub fn here() -> Done<PathBuf> {
    Ok(Path::new(".").canonicalize().map_err(|cause| Error::io("read", Path::new("."), &cause))?)
}

pub fn project_folder() -> Done<PathBuf> {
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
    let goal = match invocation.value::<String>(ACTION).as_deref() {
        None => Goal::Build,
        Some("run") => Goal::Run,
        Some(_) => Goal::Test,
    };
    refuse_strays(invocation, goal)?;
    let folder = project_folder()?;
    if invocation.has(flags::WATCH) {
        return watch(invocation, &folder, goal);
    }
    let plan = BuildPlan::new(invocation, &folder, goal)?;
    let (mut compilations, watched) = (plan.compilations(false), &mut Watched::default());
    if goal != Goal::Run {
        return round(invocation, &plan, &mut compilations, watched, &mut Linted::default());
    }
    // Until the program has started, another build could put its own in that place.
    let lock = plan.cache.lock()?;
    build_all(invocation, &plan, &mut compilations, watched, None)?;
    let running = Running::start(invocation, &plan.orders[0].output)?;
    drop(lock);
    running.finish()
}

/// The goals share one list of arguments, since flags may come before the word that names the goal.
fn refuse_strays(invocation: &Invocation, goal: Goal) -> Done {
    let allows = invocation.has(flags::ALLOW_ALL)
        || invocation.is_given(flags::ALLOW_ENV)
        || invocation.is_given(flags::ALLOW_RUN);
    let takers: [(bool, &str, &[Goal]); 8] = [
        (invocation.is_given(NAME), "name", &[Goal::Run]),
        (has_dashes(), "`--`", &[Goal::Run]),
        (invocation.is_given(test::FILTER), "`--filter`", &[Goal::Test]),
        (invocation.is_given(test::VIA), "`--via`", &[Goal::Test]),
        (invocation.is_given(flags::FILE_ROOT), "`--file-root`", &[Goal::Run, Goal::Test]),
        (invocation.is_given(flags::PROCESS_CONFIG), "`--process-config`", &[Goal::Run, Goal::Test]),
        (allows, "`--allow-…`", &[Goal::Test]),
        (invocation.has(flags::WATCH), "`--watch`", &[Goal::Build, Goal::Test]),
    ];
    let Some((_, word, goals)) = takers.iter().find(|(is_given, _, goals)| *is_given && !goals.contains(&goal)) else {
        return Ok(());
    };
    let others: Vec<_> = goals.iter().map(|goal| goal.command()).collect();
    fail(format!("`{}` takes no {word}; that is for `{}`", goal.command(), others.join("` and `")))
}

/// Builds or tests all of the plan. The files that were read beside Cerune's are added to `watched`.
fn round(
    invocation: &Invocation,
    plan: &BuildPlan,
    compilations: &mut [Compilation],
    watched: &mut Watched,
    linted: &mut Linted,
) -> Done {
    if plan.goal == Goal::Test {
        return run_tests(invocation, plan, compilations, watched);
    }
    let _lock = plan.cache.lock()?;
    build_all(invocation, plan, compilations, watched, Some(linted))
}

fn build_all(
    invocation: &Invocation,
    plan: &BuildPlan,
    compilations: &mut [Compilation],
    watched: &mut Watched,
    mut linted: Option<&mut Linted>,
) -> Done {
    let (mut compilations, mut checked) = (compilations.iter_mut(), Set::<PathBuf>::default());
    let mut lint = |order, compilation: &mut Compilation| {
        linted.as_mut().map_or(Ok(()), |linted| step::lint(invocation, &plan.cache, order, compilation, linted))
    };
    for order in &plan.orders {
        let mut compilation = order.options.as_ref().and_then(|_| compilations.next());
        checked.extend(step::build(invocation, &plan.cache, order, compilation.as_deref_mut(), watched)?);
        compilation.map(|compilation| lint(order, compilation)).transpose()?;
    }
    for (order, compilation) in plan.loose.iter().zip(compilations) {
        if !checked.contains(&compilation.entry_path()) {
            checked.extend(step::check(invocation, &plan.cache, order, compilation)?);
            lint(order, compilation)?;
        }
    }
    // With no product to link it, a package's C would otherwise go unseen.
    if let ([], [order, ..]) = (&plan.orders[..], &plan.loose[..]) {
        c_objects::with_c_compiled(&plan.cache, &order.foreign, watched)?;
    }
    Ok(())
}

/// Each file's tests run once, with the first entry that imports it.
fn run_tests(
    invocation: &Invocation,
    plan: &BuildPlan,
    compilations: &mut [Compilation],
    watched: &mut Watched,
) -> Done {
    let (mut tally, mut tested) = (Tally::default(), Set::<PathBuf>::default());
    for (index, (compilation, order)) in compilations.iter_mut().zip(plan.orders.iter().chain(&plan.loose)).enumerate()
    {
        let is_loose = index >= plan.orders.len();
        if is_loose && tested.contains(&compilation.entry_path()) {
            continue;
        }
        invocation.round(compilation, |compilation| {
            let route =
                invocation.value(test::VIA).unwrap_or(if compilation.calls_c() { Route::Native } else { Route::Run });
            let words =
                if route == Route::Native { step::link_words(&plan.cache, order, watched)? } else { Vec::new() };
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
    // No one entry need read a `-D`, but some entry must.
    let is_read = |name: &str| name.ends_with('?') || compilations.iter().any(|one| one.unit().reads_option(name));
    match invocation.values::<(String, String)>(flags::DEFINE).iter().find(|(name, _)| !is_read(name)) {
        Some((name, _)) => fail(format!("`-D {name}` is read by no `build_option` of the project")),
        None => tally.conclude(),
    }
}

fn watch(invocation: &Invocation, folder: &Path, goal: Goal) -> Done {
    let (mut watcher, mut compilations, mut watched) = (Watcher::new()?, Vec::<Compilation>::new(), Watched::default());
    let mut linted = Linted::default();
    loop {
        let begun = Round::begin(Path::new(OUTPUT_FOLDER));
        watched.files.extend(cerune_project::manifest_paths(folder));
        let done = BuildPlan::new(invocation, folder, goal).and_then(|plan| {
            let wanted = plan.compilations(true);
            let settings =
                |all: &[Compilation]| format!("{:?}", all.iter().map(|one| &one.options).collect::<Vec<&Options>>());
            if settings(&wanted) != settings(&compilations) {
                compilations = wanted;
            }
            watched.searched.extend(plan.searched.iter().map(|folder| (folder.clone(), "ceru")));
            round(invocation, &plan, &mut compilations, &mut watched, &mut linted)
        });
        watched.leave_out(&folder.join(OUTPUT_FOLDER));
        invocation.end_round(&mut watcher, &mut compilations, &watched, begun, done)?;
    }
}
