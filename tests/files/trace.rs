//! Holds the trace of one case on one route to that of `run`.

use std::ffi::OsString;

use cerune::route::{Job, Route};
use libtest_mimic::Failed;
use serde_json::Value;

use crate::case::{Case, ENTRY};
use crate::support::{CERUNE, Folder, Ran, prepare_traced, run_with_input};

/// Among the flags of a way, it stands for whatever has that route save a trace.
pub const TRACED: &str = "--trace";
const FILE: &str = "trace.jsonl";

pub fn take_beside_run(case: &Case, folder: &Folder, route: Route, flags: &[&str]) -> Result<Ran, Failed> {
    let (ran, trace) = take(case, folder, route, flags)?;
    if route == Route::Run {
        check_nesting(&trace, ran.status)?;
        return Ok(ran);
    }
    let (_, expected) = take(case, folder, Route::Run, &[])?;
    // How deep a route gets before it runs out differs.
    let overflows = case.mark("//! stop").is_some_and(|stop| stop.text == "stack-overflow");
    let is_deep = |line: &str| overflows && (line.contains("stack-overflow") || line.contains("\"event\":\"end\""));
    match expected.lines().zip(trace.lines()).find(|(expected, line)| expected != line) {
        Some((expected, line)) if !is_deep(expected) && !is_deep(line) => {
            Err(format!("`run` records\n{expected}\nbut this route\n{line}").into())
        }
        None if trace != expected => Err("one trace is cut short".into()),
        _ => Ok(ran),
    }
}

fn take(case: &Case, folder: &Folder, route: Route, flags: &[&str]) -> Result<(Ran, String), Failed> {
    // A case may end its flags with passes, which `run` does not take.
    let own = case.words("//%").take_while(|&word| route.takes_passes() || word != "--passes");
    let flags = flags.iter().copied().filter(|&flag| flag != TRACED).chain(own);
    let (flags, scratch, files) = (Vec::from_iter(flags.map(OsString::from)), Folder::new(), Folder::new());
    let job = Job {
        cerune: CERUNE.as_ref(),
        source: &folder.join(ENTRY),
        scratch: scratch.path(),
        flags: &flags,
        file_root: case.mark("//! files").map(|_| files.path()),
    };
    let settings = [TRACED, FILE, "--trace-event-limit", "20000", "--trace-byte-limit", "2000000"];
    let mut command = prepare_traced(route, &job, &settings)?;
    let ran = run_with_input(command.current_dir(files.path()).args(case.words("//$")), case.lines("//<").as_bytes());
    let trace = std::fs::read_to_string(files.join(FILE)).map_err(|cause| format!("{cause}\n{}", ran.stderr))?;
    Ok((ran, trace))
}

/// Each `return` is from the innermost call, and a run that is traced to a plain end leaves none open.
fn check_nesting(trace: &str, status: i32) -> Result<(), Failed> {
    let mut open = Vec::new();
    for (line, number) in trace.lines().zip(1..) {
        let event: Value = serde_json::from_str(line)?;
        let is_right = match event["event"].as_str() {
            Some("end") => {
                let has_exited = open.last().is_some_and(|name| name == "std:process::exit");
                open.is_empty() || has_exited || status != 0 || event["status"] != "complete"
            }
            _ if event["seq"] != number => false,
            Some("call") => {
                open.push(event["function"].clone());
                true
            }
            Some("return") => open.pop().as_ref() == Some(&event["function"]),
            other => matches!(other, Some("branch" | "stop")),
        };
        if !is_right {
            return Err(format!("{line}\nis out of place within {open:?}").into());
        }
    }
    Ok(())
}
