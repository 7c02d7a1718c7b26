//! A running child. A thread waits on each of its pipes, since the standard library cannot wait on several.

use std::io::{self, ErrorKind, Read, Write};
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, Sender, SyncSender, TryRecvError, channel, sync_channel};
use std::thread;
use std::time::Duration;

use cerune_host::{Child, Plan, os_error};
use cerune_stdlib::OsError;

const PIECE: usize = 65536;
const THREAD_STACK: usize = 64 << 10;

pub struct Running {
    child: process::Child,
    leads_group: bool,
    input: Option<Feed>,
    outputs: [Option<Drain>; 2],
    /// Rung by a thread that has something to tell.
    bell: Receiver<()>,
}

struct Feed {
    pieces: Sender<Vec<u8>>,
    results: Receiver<io::Result<usize>>,
    is_busy: bool,
}

struct Drain {
    /// An empty piece is the end.
    pieces: Receiver<io::Result<Vec<u8>>>,
    held: Vec<u8>,
}

impl Running {
    pub fn start(mut command: Command, plan: &Plan) -> Result<Self, OsError> {
        let stream = |is_piped| if is_piped { Stdio::piped() } else { Stdio::inherit() };
        command.stdin(stream(plan.pipes_input)).stdout(stream(plan.pipes_output)).stderr(stream(plan.pipes_output));
        #[cfg(unix)]
        if plan.is_registered {
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
        }
        let mut child = command.spawn().map_err(start_error)?;
        let (pipes, (ringer, bell)) = ((child.stdin.take(), child.stdout.take(), child.stderr.take()), sync_channel(1));
        let mut running = Self { child, leads_group: plan.is_registered, input: None, outputs: [None, None], bell };
        running.input = pipes.0.map(|pipe| Feed::new(pipe, ringer.clone())).transpose()?;
        running.outputs[0] = pipes.1.map(|pipe| Drain::new(pipe, ringer.clone())).transpose()?;
        running.outputs[1] = pipes.2.map(|pipe| Drain::new(pipe, ringer)).transpose()?;
        Ok(running)
    }
}

fn start_error(error: io::Error) -> OsError {
    // `ENOEXEC`, or `ERROR_BAD_EXE_FORMAT`.
    let not_program = if cfg!(windows) { 193 } else { 8 };
    match error.kind() {
        _ if error.raw_os_error() == Some(not_program) => OsError::NotProgram,
        ErrorKind::WouldBlock | ErrorKind::OutOfMemory => OsError::NoResources,
        _ => os_error(error),
    }
}

/// It is never joined, since a descendant of the child may keep its pipe open for good.
fn in_background(work: impl FnOnce() + Send + 'static) -> Result<(), OsError> {
    thread::Builder::new().stack_size(THREAD_STACK).spawn(work).map(drop).map_err(|_| OsError::NoResources)
}

fn next<T>(results: &Receiver<io::Result<T>>) -> Result<T, OsError> {
    match results.try_recv() {
        Ok(result) => result.map_err(os_error),
        Err(TryRecvError::Empty) => Err(OsError::Waiting),
        Err(TryRecvError::Disconnected) => Err(OsError::Other),
    }
}

impl Feed {
    fn new(mut pipe: impl Write + Send + 'static, ringer: SyncSender<()>) -> Result<Self, OsError> {
        let ((pieces, offered), (written, results)) = (channel::<Vec<u8>>(), channel());
        in_background(move || {
            for piece in offered {
                _ = written.send(pipe.write_all(&piece).map(|()| piece.len()));
                _ = ringer.try_send(());
            }
        })?;
        Ok(Self { pieces, results, is_busy: false })
    }
}

impl Drain {
    fn new(mut pipe: impl Read + Send + 'static, ringer: SyncSender<()>) -> Result<Self, OsError> {
        let (read, pieces) = sync_channel(1);
        in_background(move || {
            let (mut room, mut has_ended) = (vec![0; PIECE], false);
            while !has_ended {
                let result = pipe.read(&mut room);
                if !result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Interrupted) {
                    has_ended = !matches!(result, Ok(1..));
                    has_ended |= read.send(result.map(|count| room[..count].to_vec())).is_err();
                    _ = ringer.try_send(());
                }
            }
        })?;
        Ok(Self { pieces, held: Vec::new() })
    }
}

impl Child for Running {
    /// The caller offers the same bytes until it is told that some were taken.
    fn send(&mut self, bytes: &[u8]) -> Result<usize, OsError> {
        if bytes.is_empty() {
            self.input = None;
            return Ok(0);
        }
        let feed = self.input.as_mut().ok_or(OsError::Other)?;
        if !feed.is_busy {
            _ = feed.pieces.send(bytes[..bytes.len().min(PIECE)].to_vec());
        }
        let result = next(&feed.results);
        feed.is_busy = result == Err(OsError::Waiting);
        result
    }

    fn receive(&mut self, channel: u64, most: usize) -> Result<Vec<u8>, OsError> {
        let drain = self.outputs[usize::from(channel == 2)].as_mut().ok_or(OsError::Other)?;
        if drain.held.is_empty() {
            drain.held = next(&drain.pieces)?;
        }
        let rest = drain.held.split_off(most.min(drain.held.len()));
        Ok(std::mem::replace(&mut drain.held, rest))
    }

    fn pause(&mut self, longest: Duration) {
        _ = self.bell.recv_timeout(longest);
    }

    fn wait(&mut self, blocks: bool) -> Result<u64, OsError> {
        let status = if blocks { self.child.wait().map(Some) } else { self.child.try_wait() };
        status.map_err(|_| OsError::Other)?.map(number).ok_or(OsError::Waiting)
    }

    fn kill(&mut self) {
        _ = self.child.kill();
    }
}

/// The exit code, or else `SIGNALED` plus the signal.
fn number(status: ExitStatus) -> u64 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return (1 << 32) + signal as u64;
    }
    (status.code().unwrap_or(1) as u32).into()
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
        if self.leads_group {
            #[cfg(unix)]
            {
                use rustix::process::{Pid, Signal, kill_process_group};
                _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            }
        }
    }
}
