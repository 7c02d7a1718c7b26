//! `init`, `fetch` and `build`: the commands of a project.

mod c_objects;
mod native;
mod plan;
mod step;

use std::path::{Path, PathBuf};

use cerune::route::Route;
use cerune::{Compilation, Error, Options, Watched, Watcher};
use cerune_base::{Diagnostic, Location, Set};
use cerune_project::{Dependency, MANIFEST, OUTPUT_FOLDER, Origin, Project, Store, save_dependency};
use clap::{Arg, Command, value_parser};

use self::plan::BuildPlan;
pub use self::plan::Goal;
use super::lint::Linted;
use super::running::Running;
use super::test::{self, Tally};
use crate::cli::{Done, Failure, Invocation, Round, Subcommand, fail, flags, has_dashes, write_error, write_output};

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
        about: "Compile the project's executables and libraries; `build run` also runs one",
        example: "cerune build run -O -- one two",
        arguments: build_arguments,
        run: build,
    },
    Subcommand {
        name: "fetch",
        about: "Download a package, or all that the project lacks",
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

/// The project around this folder, for a command that was given no file.
pub fn folder_in_place_of_file() -> Done<PathBuf> {
    if cerune_base::quota::is_set() {
        // A manifest could name any folder or server.
        return fail("name a file: under a limit of time, memory or output, no manifest is read");
    }
    match Project::folder_above(&here()?) {
        Some(folder) => Ok(folder.to_owned()),
        None => fail(format!("name a file, or work in a project: there is no {MANIFEST} in this folder or above it")),
    }
}

/// As the user would name it from here.
pub fn shown(path: &Path) -> Done<PathBuf> {
    Ok(cerune::relative_path(path, &here()?).into())
}

/// `check` and `test` with no file.
pub fn whole(invocation: &Invocation, goal: Goal) -> Done {
    pursue(invocation, &folder_in_place_of_file()?, goal)
}

/// What `run` with no file compiles: the project's one executable, with its options and packages.
pub fn executable_options(invocation: &Invocation) -> Done<Options> {
    plan::sandboxed_executable(invocation, &Project::open(&folder_in_place_of_file()?)?)
}

fn init(invocation: &Invocation) -> Done {
    let folder: PathBuf = invocation.value(FOLDER).unwrap_or_else(|| ".".into());
    let written = cerune_project::init(&folder)?.join(", ");
    write_output(format!("Wrote {written} in {}. There, `cerune run` runs the program.\n", folder.display()).as_bytes())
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
    pursue(invocation, &project_folder()?, goal)
}

fn pursue(invocation: &Invocation, folder: &Path, goal: Goal) -> Done {
    if invocation.has(flags::WATCH) {
        return watch(invocation, folder, goal);
    }
    let plan = BuildPlan::new(invocation, folder, goal)?;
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
    match plan.goal {
        Goal::Check => check_all(invocation, plan, compilations),
        Goal::Test => run_tests(invocation, plan, compilations, watched),
        Goal::Build | Goal::Run => {
            let _lock = plan.cache.lock()?;
            build_all(invocation, plan, compilations, watched, Some(linted))
        }
    }
}

/// Shows each error once, however many entries lead to it.
fn check_all(invocation: &Invocation, plan: &BuildPlan, compilations: &mut [Compilation]) -> Done {
    let (mut checked, mut reported) = (Set::<PathBuf>::default(), Set::default());
    for (index, compilation) in compilations.iter_mut().enumerate() {
        if index >= plan.orders.len() && checked.contains(&compilation.entry_path()) {
            continue;
        }
        compilation.update()?;
        let sources = compilation.sources();
        let is_new = |error: &&Diagnostic| {
            let Location { file, span } = error.location;
            reported.insert((sources.path(file).map(Path::to_owned), span, error.message.clone()))
        };
        _ = invocation.reject(sources, &Vec::from_iter(compilation.diagnostics().iter().filter(is_new).cloned()));
        if compilation.diagnostics().is_empty() {
            write_output(format!("OK {}\n", compilation.options.entry.display()).as_bytes())?;
        }
        write_error(&compilation.timer.report().unwrap_or_default());
        checked.extend(sources.paths().map(Path::to_owned));
    }
    if reported.is_empty() { refuse_unread_defines(invocation, compilations) } else { Err(Failure::Exit(1)) }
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
    refuse_unread_defines(invocation, compilations)?;
    tally.conclude()
}

/// No one entry need read a `-D`, but some entry must.
fn refuse_unread_defines(invocation: &Invocation, compilations: &[Compilation]) -> Done {
    let is_read = |name: &str| name.ends_with('?') || compilations.iter().any(|one| one.unit().reads_option(name));
    match invocation.values::<(String, String)>(flags::DEFINE).iter().find(|(name, _)| !is_read(name)) {
        Some((name, _)) => fail(format!("`-D {name}` is read by no `build_option` of the project")),
        None => Ok(()),
    }
}

fn watch(invocation: &Invocation, folder: &Path, goal: Goal) -> Done {
    let (mut watcher, mut compilations, mut watched) = (Watcher::new()?, Vec::<Compilation>::new(), Watched::default());
    let mut linted = Linted::default();
    loop {
        let begun = Round::begin(Path::new(if goal == Goal::Check { MANIFEST } else { OUTPUT_FOLDER }));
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
