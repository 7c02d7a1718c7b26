//! Runs a program that was just built, and stands in for it until it ends.

use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use cerune::Error;

use crate::cli::{Done, Failure, Invocation, fail, flags};

/// A built program, on our own streams. Its file may now be replaced or removed, where the system allows that.
pub struct Running<'a> {
    program: &'a Path,
    child: Child,
    relay: Relay,
}

impl<'a> Running<'a> {
    pub fn start(invocation: &Invocation, program: &'a Path) -> Done<Self> {
        let mut command = Command::new(program);
        let settings = invocation.words(&[
            flags::FILE_ROOT,
            flags::PROCESS_CONFIG,
            flags::TRACE,
            flags::TRACE_EVENT_LIMIT,
            flags::TRACE_BYTE_LIMIT,
        ]);
        if !settings.is_empty() {
            command.arg("--cerune-runtime-v1").args(settings).arg("--");
        }
        let started = Relay::spawn(command.args(invocation.program_arguments()));
        let (child, relay) = started.map_err(|cause| Error::io("run", program, &cause))?;
        Ok(Self { program, child, relay })
    }

    /// Ends as the program does.
    pub fn finish(mut self) -> Done {
        match self.relay.wait(&mut self.child).map_err(|cause| Error::io("run", self.program, &cause))? {
            status if let Some(code) = status.code() => Err(Failure::Exit(code as u8)),
            status => fail(format!("the program ended by {status}")),
        }
    }
}

/// Hands a request to end on to the program. Ctrl-C needs no help, since a terminal sends it to both processes.
#[cfg(unix)]
struct Relay(signal_hook::iterator::Signals);

#[cfg(unix)]
impl Relay {
    fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        use signal_hook::consts::{SIGCHLD, SIGHUP, SIGTERM};
        let signals = signal_hook::iterator::Signals::new([SIGCHLD, SIGTERM])?;
        let child = command.spawn()?;
        // Only now, so that under `nohup` the program inherits that this is ignored.
        signals.add_signal(SIGHUP)?;
        Ok((child, Self(signals)))
    }

    /// If a signal that was handed on ends the program, it ends this process too.
    fn wait(&mut self, child: &mut Child) -> io::Result<ExitStatus> {
        use std::os::unix::process::ExitStatusExt;

        use rustix::process::{Pid, Signal, kill_process};
        let mut relayed = Vec::new();
        loop {
            if let Some(status) = child.try_wait()? {
                relayed.extend(self.0.pending());
                if let Some(signal) = status.signal().filter(|signal| relayed.contains(signal)) {
                    signal_hook::low_level::emulate_default_handler(signal)?;
                }
                return Ok(status);
            }
            for signal in self.0.wait().filter_map(Signal::from_named_raw).filter(|&signal| signal != Signal::CHILD) {
                relayed.push(signal.as_raw());
                kill_process(Pid::from_child(child), signal)?;
            }
        }
    }
}

#[cfg(not(unix))]
struct Relay;

#[cfg(not(unix))]
impl Relay {
    fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        Ok((command.spawn()?, Self))
    }

    fn wait(&mut self, child: &mut Child) -> io::Result<ExitStatus> {
        child.wait()
    }
}
