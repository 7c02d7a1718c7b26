//! The functions of the runtime's `hosted.ceru` modules, over the sandbox that the other executors use.
//!
//! Invariant: no argument is trusted. An address outside memory is an error like any other.

use std::path::Path;

use cerune_host::{Host, System, os_error, path_of};
use cerune_stdlib::{OpenMode, OsError};

use super::Memory;
use super::memory::span;
use crate::{HostCall, Passed};

const STANDARD_INPUT: u64 = 0;
const STANDARD_OUTPUT: u64 = 1;
pub(super) const STANDARD_ERROR: u64 = 2;
const TRACE: u64 = -1i64 as u64;
const SANDBOX: u64 = 1;
const SANDBOX_WITH_ROOT: u64 = 2;

pub struct Os<'a> {
    pub(super) system: System<'a>,
    is_terminal: bool,
}

impl<'a> Os<'a> {
    pub fn new(host: &'a mut Host) -> Self {
        Self { is_terminal: host.output.flushes_lines, system: System::new(host) }
    }

    /// Any call but those that end the run.
    pub(super) fn call_in(&mut self, call: HostCall, arguments: [u64; 4], memory: &mut Memory) -> Result<u64, OsError> {
        let [first, second, third, _] = arguments;
        Ok(match call {
            HostCall::Allocate => memory.allocate(first).unwrap_or(0),
            HostCall::Resize => memory.resize(first, second, third).unwrap_or(0),
            HostCall::Release => memory.resize(first, second, 0).is_some().into(),
            HostCall::Discard => memory.discard(first, second).map(|()| 0).ok_or(OsError::Other)?,
            _ => self.call(call, arguments, memory.all())?,
        })
    }

    /// A call whose addresses are offsets in `memory`. Those that manage memory or the run itself give 0.
    pub fn call(
        &mut self,
        call: HostCall,
        [first, second, third, fourth]: [u64; 4],
        memory: &mut [u8],
    ) -> Result<u64, OsError> {
        let system = &mut self.system;
        let path = |address| path_at(memory, address);
        let bytes = span(memory, second, third).ok_or(OsError::Other);
        let leading_bytes = span(memory, first, second).ok_or(OsError::Other);
        Ok(match call {
            HostCall::Start | HostCall::Exit | HostCall::Stop => 0,
            HostCall::Allocate | HostCall::Resize | HostCall::Release | HostCall::Discard => 0,
            HostCall::Read => self.read(first, &mut memory[bytes?])? as u64,
            HostCall::Write => self.write(first, &memory[bytes?])? as u64,
            HostCall::IsTerminal => self.is_terminal.into(),
            HostCall::NowNs => system.now_ns(),
            HostCall::Entropy => system.entropy(),
            HostCall::Confinement => system.root().map_or(SANDBOX, |_| SANDBOX_WITH_ROOT),
            HostCall::OpenRoot => return Err(OsError::Denied),
            HostCall::Open => {
                let mode = *OpenMode::ALL.get(second as usize).ok_or(OsError::Other)?;
                system.open(path(first)?, mode)?
            }
            HostCall::Close => system.files.close(first).map(|()| 0)?,
            HostCall::Replace => system.replace(path(first)?, &memory[bytes?]).map(|()| 0)?,
            HostCall::Remove => system.root()?.remove(path(first)?).map(|()| 0)?,
            HostCall::MakeDir => system.make_dir(path(first)?).map(|()| 0)?,
            HostCall::Kind => system.root()?.kind(path(first)?)? as u64,
            HostCall::List => give(&system.root()?.names(path(first)?)?, &mut memory[bytes?]),
            HostCall::Create => system.create(path(first)?, second != 0, third)?,
            HostCall::Seek => system.files.seek(first, second, third)?,
            HostCall::Describe => {
                let facts = system.root()?.describe(path(first)?, third != 0)?;
                let room = span(memory, second, Passed::FACTS_SIZE).ok_or(OsError::Other)?;
                memory[room].copy_from_slice(facts.words().map(u64::to_le_bytes).as_flattened());
                facts.kind as u64
            }
            HostCall::Rename => system.root()?.rename(path(first)?, path(second)?).map(|()| 0)?,
            HostCall::IsWindows => cfg!(windows).into(),
            HostCall::Variables => give(&system.variables(), &mut memory[leading_bytes?]),
            HostCall::Directory => give(&system.directory()?, &mut memory[leading_bytes?]),
            HostCall::ProcessConfig => give(&system.process_config()?, &mut memory[leading_bytes?]),
            HostCall::UnixNs => system.unix_ns(),
            HostCall::Sleep => {
                system.sleep(first);
                0
            }
            HostCall::IsGranted => system.is_granted(first, &memory[bytes?]).into(),
            HostCall::Spawn => system.start_child(&memory[leading_bytes?], third, fourth).map(|()| 0)?,
            HostCall::Send => system.child()?.send(&memory[leading_bytes?])? as u64,
            HostCall::Receive => {
                let room = &mut memory[bytes?];
                give(&system.child()?.receive(first, room.len())?, room)
            }
            HostCall::Pause => system.pause_for_child(first).map(|()| 0)?,
            HostCall::Wait => system.wait_for_child(first != 0)?,
            HostCall::Kill => system.child().map(|child| child.kill()).map(|()| 0)?,
            HostCall::Finish => {
                system.finish_child();
                0
            }
        })
    }

    fn read(&mut self, handle: u64, room: &mut [u8]) -> Result<usize, OsError> {
        if handle != STANDARD_INPUT {
            return self.system.files.read(handle, room);
        }
        let bytes = self.system.streams.available().map_err(|_| OsError::Other)?.map_err(os_error)?;
        let count = bytes.len().min(room.len());
        room[..count].copy_from_slice(&bytes[..count]);
        self.system.streams.consume(count);
        Ok(count)
    }

    fn write(&mut self, handle: u64, bytes: &[u8]) -> Result<usize, OsError> {
        let streams = &mut *self.system.streams;
        let written = match handle {
            STANDARD_OUTPUT => streams.write(bytes).and_then(|()| streams.flush()),
            STANDARD_ERROR => streams.write_error(bytes),
            TRACE => {
                let trace = streams.trace().ok_or(OsError::Other)?;
                trace.is_connected = true;
                return trace.write(bytes).then_some(bytes.len()).ok_or(OsError::NoSpace);
            }
            _ => return self.system.files.write(handle, bytes),
        };
        match written {
            Ok(()) => Ok(bytes.len()),
            Err(failure) if failure.accepted > 0 => Ok(failure.accepted),
            Err(failure) => Err(os_error(failure.kind.into())),
        }
    }
}

/// The bytes from `start` up to a NUL.
fn path_at(memory: &[u8], start: u64) -> Result<&Path, OsError> {
    let rest = usize::try_from(start).ok().and_then(|start| memory.get(start..)).ok_or(OsError::InvalidPath)?;
    path_of(std::ffi::CStr::from_bytes_until_nul(rest).map_err(|_| OsError::InvalidPath)?.to_bytes())
}

/// Copies the bytes if they fit, and gives their number.
fn give(bytes: &[u8], room: &mut [u8]) -> u64 {
    if let Some(room) = room.get_mut(..bytes.len()) {
        room.copy_from_slice(bytes);
    }
    bytes.len() as u64
}
