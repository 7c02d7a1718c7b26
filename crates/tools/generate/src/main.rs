//! `cerune-generate`: tries a range of seeds, or prints one program.

use std::path::PathBuf;
use std::process::ExitCode;

use cerune_driver::Result;
use cerune_generate::{Campaign, Way, generate};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

fn command() -> Command {
    let option = |name: &'static str, value: &'static str, help: &'static str| {
        Arg::new(name).long(name).value_name(value).help(help)
    };
    Command::new("cerune-generate").about("Compare every route with `cerune run` on random programs").args([
        option("cerune", "PATH", "The toolchain to try")
            .value_parser(value_parser!(PathBuf))
            .required_unless_present("print"),
        option("first", "SEED", "The first seed").value_parser(value_parser!(u64)).default_value("0"),
        option("count", "N", "How many programs").value_parser(value_parser!(u64)).default_value("1000"),
        option("only", "WAY", "Take only this way, such as `native -O`, with every program").action(ArgAction::Append),
        option("skip", "WAY", "Leave this way out").action(ArgAction::Append),
        option("print", "SEED", "Write the program of this seed, and try nothing").value_parser(value_parser!(u64)),
    ])
}

fn main() -> ExitCode {
    let matches = command().get_matches();
    if let Some(&seed) = matches.get_one("print") {
        print!("{}", generate(seed).text());
        return ExitCode::SUCCESS;
    }
    match try_seeds(&matches) {
        Ok(0) => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("cerune-generate: {error}");
            ExitCode::FAILURE
        }
    }
}

fn chosen_ways(matches: &ArgMatches) -> Result<Vec<Way>> {
    let named = |flag| {
        let find = |name: &String| {
            let way = Way::all().into_iter().find(|way| way.to_string() == *name);
            way.ok_or_else(|| cerune_driver::Error(format!("this machine has no way `{name}`")))
        };
        matches.get_many(flag).into_iter().flatten().map(find).collect::<Result<Vec<_>>>()
    };
    let (only, skipped) = (named("only")?, named("skip")?);
    if only.is_empty() {
        return Ok(Way::all().into_iter().filter(|way| !skipped.contains(way)).collect());
    }
    Ok(only.into_iter().map(|way| Way { one_in: 1, ..way }).collect())
}

/// Gives the number of failures.
fn try_seeds(matches: &ArgMatches) -> Result<u64> {
    let [first, count] = ["first", "count"].map(|flag| *matches.get_one::<u64>(flag).expect("it has a default"));
    let cerune: &PathBuf = matches.get_one("cerune").expect("clap requires it");
    let (mut campaign, mut failures) = (Campaign::new(cerune, chosen_ways(matches)?)?, 0);
    for seed in first..first.saturating_add(count) {
        if let Some(failure) = campaign.try_seed(seed)? {
            println!("{failure}");
            failures += 1;
        }
    }
    campaign.tally.endings.iter().for_each(|(ending, programs)| println!("{programs:>8} ended: {ending}"));
    campaign.tally.runs.iter().for_each(|(way, programs)| println!("{programs:>8} ran on: {way}"));
    println!("{count} programs, {failures} failed");
    Ok(failures)
}
