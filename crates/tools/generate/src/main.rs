//! `cerune-generate`: tries a range of seeds, or prints one program.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use cerune_driver::{Error, Result};
use cerune_generate::{Batch, Campaign, Corpus, Toolchain, Way, generate};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn command() -> Command {
    let option = |name: &'static str, value: &'static str, help: &'static str| {
        Arg::new(name).long(name).value_name(value).help(help)
    };
    let switch =
        |name: &'static str, help: &'static str| Arg::new(name).long(name).help(help).action(ArgAction::SetTrue);
    Command::new("cerune-generate").about("Compare every route with `cerune run` on random programs").args([
        option("cerune", "PATH", "The toolchain to try")
            .value_parser(value_parser!(PathBuf))
            .required_unless_present_any(["print", "batch", "serve"]),
        switch("batch", "Try the toolchain that is built in, on `run-mir` and `strict`").conflicts_with("cerune"),
        option("self-hosted", "PATH", "Try this build of `selfhost/`. Run from the root of a checkout")
            .value_parser(value_parser!(PathBuf))
            .requires("cerune"),
        switch("serve", "Be the process that `--batch` starts").hide(true),
        option("each-pass", "N", "Run one in N programs on `strict` after each pass")
            .value_parser(value_parser!(u64).range(1..))
            .default_value("1"),
        option("first", "SEED", "The first seed").value_parser(value_parser!(u64)).default_value("0"),
        option("step", "N", "The distance between seeds").value_parser(value_parser!(u64)).default_value("1"),
        option("count", "N", "How many programs").value_parser(value_parser!(u64)).default_value("1000"),
        option("only", "WAY", "Take only this way, such as `native -O`, with every program").action(ArgAction::Append),
        option("skip", "WAY", "Leave this way out").action(ArgAction::Append),
        option("mutate", "PATH", "Take mutants of the programs in these files and folders")
            .value_parser(value_parser!(PathBuf))
            .num_args(1..),
        option("print", "SEED", "Write the program of this seed, and try nothing").value_parser(value_parser!(u64)),
    ])
}

fn main() -> ExitCode {
    let matches = command().get_matches();
    let failures = match matches.get_one("print") {
        Some(&seed) => print(&matches, seed).map(|()| 0),
        None if matches.get_flag("serve") => cerune_generate::serve().map(|()| 0),
        None => try_seeds(&matches),
    };
    match failures {
        Ok(0) => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("cerune-generate: {error}");
            ExitCode::FAILURE
        }
    }
}

fn corpus(matches: &ArgMatches) -> Result<Option<Corpus>> {
    let paths = matches.get_many("mutate").map(|paths| Vec::from_iter(paths.cloned()));
    paths.map(|paths| Corpus::read(&paths)).transpose()
}

fn print(matches: &ArgMatches, seed: u64) -> Result<()> {
    let draft = corpus(matches)?.map_or_else(|| generate(seed), |corpus| corpus.mutant(seed));
    print!("{}", draft.text());
    Ok(())
}

fn chosen_ways(matches: &ArgMatches) -> Result<Vec<Way>> {
    let mut ways = if matches.contains_id("self-hosted") { Way::SELF_HOSTED.to_vec() } else { Way::all() };
    ways.retain(|way| !matches.get_flag("batch") || Batch::takes(way.route));
    let named = |flag| {
        let find = |name: &String| {
            let way = ways.iter().copied().find(|way| way.to_string() == *name);
            way.ok_or_else(|| Error(format!("there is no way `{name}` here")))
        };
        matches.get_many(flag).into_iter().flatten().map(find).collect::<Result<Vec<_>>>()
    };
    let (only, skipped) = (named("only")?, named("skip")?);
    if only.is_empty() {
        return Ok(ways.into_iter().filter(|way| !skipped.contains(way)).collect());
    }
    Ok(only.into_iter().map(|way| Way { one_in: 1, ..way }).collect())
}

/// Gives the number of failures.
fn try_seeds(matches: &ArgMatches) -> Result<u64> {
    let [first, step, count, each_pass] =
        ["first", "step", "count", "each-pass"].map(|flag| *matches.get_one::<u64>(flag).expect("it has a default"));
    let toolchain = match ["cerune", "self-hosted"].map(|flag| matches.get_one::<PathBuf>(flag).cloned()) {
        [Some(reference), Some(compiler)] => {
            Toolchain::SelfHosted { reference, compiler, library: "crates/stdlib".into() }
        }
        [Some(cerune), None] => Toolchain::command(&cerune),
        [None, _] => {
            let own = std::env::current_exe().map_err(|cause| Error(format!("failed to find itself: {cause}")))?;
            Toolchain::Batch(Batch::new(own, vec!["--serve".into()])?)
        }
    };
    let mut campaign = Campaign::new(toolchain, chosen_ways(matches)?)?;
    campaign.each_pass_one_in = each_pass;
    campaign.corpus = corpus(matches)?;
    let (started, mut failures) = (Instant::now(), 0);
    for seed in (0..count).map_while(|index| first.checked_add(index.checked_mul(step)?)) {
        if let Some(failure) = campaign.try_seed(seed)? {
            println!("{failure}");
            failures += 1;
        }
    }
    if campaign.corpus.is_some() {
        println!("{:>8} dropped: they did not compile, or did not end soon", campaign.tally.dropped);
    }
    campaign.tally.endings.iter().for_each(|(ending, programs)| println!("{programs:>8} ended: {ending}"));
    campaign.tally.runs.iter().for_each(|(way, programs)| println!("{programs:>8} ran on: {way}"));
    let seconds = started.elapsed().as_secs_f64();
    println!("{count} programs from seed {first}, {failures} failed, in {seconds:.1} s");
    Ok(failures)
}
