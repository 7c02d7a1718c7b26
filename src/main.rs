//! The `cerune` command.

mod allocator;
mod cli;
mod commands;

use std::panic::{self, PanicHookInfo};
use std::process::ExitCode;
use std::sync::OnceLock;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

// SAFETY: the loader calls each entry of this section once, with the C ABI, before `main`. This one makes only system
// calls, so it needs nothing of Rust's start-up.
#[cfg(unix)]
#[allow(unsafe_code)]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
#[used]
static BEFORE_MAIN: extern "C" fn() = cerune_system::streams::keep_closed_streams_failing;

/// What the first panic said, and where.
static PANIC: OnceLock<String> = OnceLock::new();

fn main() -> ExitCode {
    panic::set_hook(Box::new(remember_panic));
    let status = panic::catch_unwind(cli::main).unwrap_or_else(|_| {
        let culprit = cerune_base::crash::culprit().map_or(String::new(), |name| format!(" while compiling `{name}`"));
        cli::write_error(&format!(
            "cerune: internal error{culprit}: {}\n\
             This is a fault in cerune {}, not in your program. Please report it, with the command and the program.\n",
            PANIC.get().map_or("", String::as_str),
            env!("CARGO_PKG_VERSION"),
        ));
        1
    });
    allocator::stop_returning_memory();
    ExitCode::from(status)
}

fn remember_panic(panic: &PanicHookInfo) {
    PANIC.get_or_init(|| {
        let place = panic.location().map_or(String::new(), |place| format!(" ({place})"));
        let trace = std::backtrace::Backtrace::capture();
        let trace = if trace.status() == std::backtrace::BacktraceStatus::Captured {
            format!("\n{trace}")
        } else {
            String::new()
        };
        format!("{}{place}{trace}", panic.payload_as_str().unwrap_or("unknown cause"))
    });
}
