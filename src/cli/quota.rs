//! `--time-limit`, `--memory-limit` and `--output-limit`, which bound the whole command.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use cerune::report::{self, Format};
use cerune_base::quota::{self, Resource};
use clap::{Arg, Command};

use super::{Done, Invocation, fail, flags, write_error};

const TIME: &str = "time-limit";
const MEMORY: &str = "memory-limit";
const OUTPUT: &str = "output-limit";

/// By resource, what to say when it runs out. They are made early, since there may be no memory left then.
static MESSAGES: OnceLock<[String; 3]> = OnceLock::new();

pub fn arguments(command: Command) -> Command {
    let seconds = |text: &str| {
        let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        time.filter(|time| !time.is_zero()).ok_or("expected a number of seconds above 0, such as 2 or 0.5")
    };
    command.args([
        flags::option(TIME, "SECONDS", "The most time that the command may take").value_parser(seconds),
        bytes(MEMORY, "The most memory that compiling and running may take, such as 256M"),
        bytes(OUTPUT, "The most that the program may write, to its streams and to files"),
    ])
}

/// Takes a number of bytes, which may end in `K`, `M` or `G` for powers of 1,024.
pub fn bytes(name: &'static str, help: &'static str) -> Arg {
    flags::option(name, "BYTES", help).value_parser(|text: &str| {
        let scaled = |(unit, shift): (char, u32)| Some((text.strip_suffix(unit)?, 1 << shift));
        let (number, scale) = [('K', 10), ('M', 20), ('G', 30)].into_iter().find_map(scaled).unwrap_or((text, 1));
        let bytes = flags::digits::<u64>(number).and_then(|number| number.checked_mul(scale));
        bytes.ok_or("expected a number of bytes, which may end in K, M or G")
    })
}

/// Starts the clock and the counts, if the command line has any of the flags.
pub fn impose(invocation: &Invocation) -> Done {
    let time = invocation.value::<Duration>(TIME);
    let [memory, output] = [MEMORY, OUTPUT].map(|flag| invocation.value::<u64>(flag));
    if (time, memory, output) == (None, None, None) {
        return Ok(());
    }
    if invocation.has(flags::WATCH) {
        return fail("the limits of time, memory and output are for one run, and not for `--watch`");
    }
    let messages = [
        format!("the time ran out: `--{TIME}` is {} s", time.unwrap_or_default().as_secs_f64()),
        format!("the memory ran out: `--{MEMORY}` is {} bytes", memory.unwrap_or_default()),
        format!("the program wrote too much: `--{OUTPUT}` is {} bytes", output.unwrap_or_default()),
    ];
    let format = if invocation.format() == Format::Json { Format::Json } else { Format::Human };
    MESSAGES.get_or_init(|| messages.map(|message| report::message(&message, format)));
    if memory.is_some() {
        crate::allocator::return_memory_at_once();
    }
    quota::set(memory, output);
    match time.map(|time| std::thread::Builder::new().spawn(move || keep_time(time))) {
        Some(Err(cause)) => fail(format!("failed to start the clock of `--{TIME}`: {cause}")),
        _ => Ok(()),
    }
}

/// An executor stops by itself. What cannot, such as the compiler or a read that waits, is cut off a little later.
fn keep_time(limit: Duration) {
    std::thread::sleep(limit);
    quota::run_out_of(Resource::Time);
    std::thread::sleep((limit / 10).max(Duration::from_millis(50)));
    report_if_spent();
    std::process::exit(1);
}

/// Says once what has run out. Gives whether anything has.
pub fn report_if_spent() -> bool {
    static IS_SAID: AtomicBool = AtomicBool::new(false);
    let Some((resource, messages)) = quota::spent().zip(MESSAGES.get()) else { return false };
    if !IS_SAID.swap(true, Ordering::Relaxed) {
        write_error(&messages[resource as usize]);
    }
    true
}
