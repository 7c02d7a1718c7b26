//! The functions of `rt:os` and `rt:disk`, over the sandbox that the other executors use.
//!
//! Invariant: no argument is trusted. An address outside memory is an error like any other.

use cerune_host::{Host, System, os_error};
use cerune_stdlib::{OpenMode, OsError};

use super::Memory;
use super::memory::span;
use crate::HostCall;

const STANDARD_INPUT: u64 = 0;
const STANDARD_OUTPUT: u64 = 1;
pub(super) const STANDARD_ERROR: u64 = 2;
const FIRST_FILE: u64 = 3;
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
        [first, second, third, _]: [u64; 4],
        memory: &mut [u8],
    ) -> Result<u64, OsError> {
        let system = &mut self.system;
        let path = |address| text(memory, address).ok_or(OsError::InvalidPath);
        let bytes = span(memory, second, third).ok_or(OsError::Other);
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
                system.open(path(first)?, mode)? as u64 + FIRST_FILE
            }
            HostCall::Close => system.close(first.wrapping_sub(FIRST_FILE)).map(|()| 0)?,
            HostCall::Replace => system.root()?.replace(path(first)?, &memory[bytes?]).map(|()| 0)?,
            HostCall::Remove => system.root()?.remove(path(first)?).map(|()| 0)?,
            HostCall::MakeDir => system.root()?.make_dir(path(first)?).map(|()| 0)?,
            HostCall::Kind => system.root()?.kind(path(first)?)? as u64,
            HostCall::List => {
                let names = system.root()?.names(path(first)?)?;
                if let Some(room) = memory[bytes?].get_mut(..names.len()) {
                    room.copy_from_slice(&names);
                }
                names.len() as u64
            }
        })
    }

    fn read(&mut self, handle: u64, room: &mut [u8]) -> Result<usize, OsError> {
        if handle != STANDARD_INPUT {
            return self.system.read_file(handle.wrapping_sub(FIRST_FILE), room);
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
            _ => return self.system.write_file(handle.wrapping_sub(FIRST_FILE), bytes),
        };
        match written {
            Ok(()) => Ok(bytes.len()),
            Err(failure) if failure.accepted > 0 => Ok(failure.accepted),
            Err(failure) => Err(os_error(failure.kind.into())),
        }
    }
}

/// The UTF-8 from `start` up to a NUL.
fn text(memory: &[u8], start: u64) -> Option<&str> {
    std::ffi::CStr::from_bytes_until_nul(memory.get(usize::try_from(start).ok()?..)?).ok()?.to_str().ok()
}
