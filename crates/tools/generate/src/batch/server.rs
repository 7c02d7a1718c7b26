//! The process that does the runs of a batch.

use std::io::{self, Write};
use std::num::NonZero;

use cerune_base::Platform;
use cerune_driver::{Compilation, Error, Executor, Keeps, Options, Passes, Result};
use cerune_exec::Ending;
use cerune_host::Host;
use cerune_report::{Format, Reporter};
use cerune_routes::behaviour::{Behaviour, End};
use cerune_routes::route::Route;
use cerune_routes::strict::{self, Inputs, Reporting, Subject};
use cerune_system::with_workers;

use super::{Reply, Request};

/// A compilation keeps what it has checked of the runtime from one program to the next, as under `--watch`. It also
/// keeps every type and constant that it has met, so now and then it starts afresh.
const PROGRAMS_PER_COMPILATION: usize = 64;

/// Answers requests on standard input until it ends. It uses one thread: to use more cores, run more campaigns.
pub fn serve() -> Result<()> {
    let failure = |cause: io::Error| Error(format!("failed to serve: {cause}"));
    with_workers(NonZero::new(1), || {
        let (mut compilation, mut loaded, mut programs) = (fresh_compilation(), None, 0);
        for line in io::stdin().lines() {
            let (route, flags, text): Request =
                serde_json::from_str(&line.map_err(failure)?).map_err(|cause| failure(cause.into()))?;
            if loaded.as_ref() != Some(&text) {
                programs += 1;
                if programs % PROGRAMS_PER_COMPILATION == 0 {
                    compilation = fresh_compilation();
                }
                compilation.set_text(&compilation.entry_path(), Some(text.clone()));
                compilation.update()?;
                loaded = Some(text);
            }
            let reply = serde_json::json!(answer(&mut compilation, &route, &flags)?);
            io::stdout().write_all(format!("{reply}\n").as_bytes()).map_err(failure)?;
        }
        Ok(())
    })?
}

fn fresh_compilation() -> Compilation {
    Compilation::new(Options { platform: Some(Platform::Hosted), keeps: Keeps::Syntax, ..Options::new("main.ceru") })
}

fn answer(compilation: &mut Compilation, route: &str, flags: &[String]) -> Result<Reply> {
    let reporter = Reporter { sources: compilation.sources(), format: Format::Records, is_colored: false };
    if !compilation.diagnostics().is_empty() {
        return Ok((1, Vec::new(), reporter.diagnostics(compilation.diagnostics())));
    }
    match Route::from_name(route) {
        Some(Route::Run) => Ok(execute(compilation, Executor::Hir, &reporter)),
        Some(Route::RunMir) => Ok(execute(compilation, Executor::Mir, &reporter)),
        Some(Route::Strict) => interpret(compilation, flags),
        _ => Err(Error(format!("a batch cannot take the route `{route}`"))),
    }
}

fn execute(compilation: &Compilation, executor: Executor, reporter: &Reporter) -> Reply {
    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let mut host = Host::new(io::empty(), &mut output, &mut errors);
    let outcome = compilation.execute(executor, compilation.main(), &mut host);
    drop(host);
    let record = match &outcome.ending {
        Ending::Stopped(stop) => reporter.stop(stop, compilation),
        _ => format!("cerune: {}\n", outcome.heap),
    };
    (outcome.ending.exit_status().into(), output, String::from_utf8_lossy(&errors).into_owned() + &record)
}

fn interpret(compilation: &mut Compilation, flags: &[String]) -> Result<Reply> {
    let has = |wanted| flags.iter().any(|flag| flag == wanted);
    compilation.options.passes = match flags.iter().find_map(|flag| flag.strip_prefix("--passes=")) {
        Some(list) => Passes::Listed(cerune_opt::parse_passes(list).map_err(|cause| Error(cause.to_string()))?),
        None if has("-O") => Passes::Standard,
        None => Passes::None,
    };
    let steps = flags.iter().find_map(|flag| flag.strip_prefix("--step-limit=")?.parse().ok());
    let options = strict::Options { steps: steps.unwrap_or(strict::USUAL_STEPS), reporting: Reporting::Record };
    let (subject, inputs) = (Subject { compilation, options }, Inputs::default());
    let observed = if has("--each-pass") { subject.observe_each_pass(inputs) } else { Ok(subject.observe(inputs)) };
    Ok(match observed {
        Ok(Behaviour { end: End::Status(status), output, errors, record }) if record.is_empty() => {
            (status, output, errors)
        }
        Ok(Behaviour { end: End::Status(status), output, errors, record }) => {
            (status, output, format!("{errors}cerune: {record}\n"))
        }
        Ok(_) => unreachable!("the interpreter always gives a status"),
        Err(Error(record)) => (1, Vec::new(), format!("cerune: {record}\n")),
    })
}
