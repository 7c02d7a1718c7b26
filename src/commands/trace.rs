//! `--trace` on the executors, and `emit-trace-runtime`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cerune::report::one_line;
use cerune::{FileMode, write_file};
use cerune_host::{Host, Trace, TraceLimits};

use crate::cli::{Done, Invocation, Subcommand, flags, write_error, write_output};

/// ISO C wants a declaration in each file.
const EMPTY_C: &str = "/* Traced output holds all that it needs, so this file defines nothing. */\n\
                       typedef int cerune_trace_runtime;\n";

pub const COMMANDS: &[Subcommand] = &[Subcommand {
    name: "emit-trace-runtime",
    about: "Write an empty C file, for builds that link one with traced output",
    example: "cerune emit-trace-runtime -o trace.c",
    arguments: |command| command.arg(flags::output()),
    run: |invocation| match invocation.value::<PathBuf>(flags::OUTPUT) {
        Some(path) => {
            cerune::guard_other_sources(&path, false)?;
            Ok(write_file(&path, EMPTY_C.as_bytes(), FileMode::Data)?)
        }
        None => write_output(EMPTY_C.as_bytes()),
    },
}];

/// Has `run` run a program on `host`, and then saves its trace if one is asked for. That leaves the status alone.
pub fn traced(invocation: &Invocation, mut host: Host, run: impl FnOnce(&mut Host) -> Done) -> Done {
    let Some(path) = invocation.value::<PathBuf>(flags::TRACE) else { return run(&mut host) };
    let usual = TraceLimits::default();
    host.trace = Some(Trace::new(TraceLimits {
        events: invocation.value(flags::TRACE_EVENT_LIMIT).unwrap_or(usual.events),
        bytes: invocation.value(flags::TRACE_BYTE_LIMIT).unwrap_or(usual.bytes),
    }));
    let done = run(&mut host);
    let saved = match host.trace.filter(|trace| trace.is_connected) {
        Some(trace) => create(&path, &trace.finish()),
        None => Err(io::Error::other("the image was built without `--with-trace`")),
    };
    if let Err(cause) = saved {
        write_error(&(one_line(&format!("trace-v1: could not save {}: {cause}", path.display())) + "\n"));
    }
    done
}

fn create(path: &Path, text: &[u8]) -> io::Result<()> {
    let written = File::create_new(path)?.write_all(text);
    written.inspect_err(|_| _ = fs::remove_file(path))
}
