//! Files, streams, the environment and children.

use std::path::Path;

use cerune_base::StopCode;
use cerune_host::{OutputFailure, System, os_error, path_of};
use cerune_stdlib::{HostFn, OpenMode, OsError};

use super::Invocation;
use super::system::{count, status};
use crate::Detail;
use crate::fault::Fault;
use crate::handler::Code;
use crate::value::{Address, Buffer};

/// The writers of `rt:stream` that are no files.
const OUTPUT: u64 = 1;
const ERRORS: u64 = 2;

unsafe fn bytes<'b>(value: Address) -> &'b [u8] {
    Buffer::at(value).bytes()
}

unsafe fn path<'b>(value: Address) -> Result<&'b Path, OsError> {
    path_of(bytes(value))
}

unsafe fn is_true(value: Address) -> bool {
    value.read::<u64>() != 0
}

fn nothing((): ()) -> u64 {
    0
}

fn queue(system: &mut System, bytes: Result<Vec<u8>, OsError>) -> Result<u64, OsError> {
    system.queue_bytes(bytes).map(|count| count as u64)
}

/// A `Writer` is told of a failure of standard output, unless that ends the program quietly.
fn told(result: Result<(), OutputFailure>) -> Result<u64, Fault> {
    match result {
        Err(failure) if failure.is_quiet() => Err(failure.into()),
        _ => Ok(status(result.map(|()| 0).map_err(|failure| os_error(failure.kind.into())))),
    }
}

impl<'a> Invocation<'a, '_> {
    pub(super) fn outside(self, function: HostFn) -> Code<'a> {
        match function.module() {
            "rt:stream" => self.stream(function),
            "rt:steps" => self.child(function),
            "rt:world" | "rt:registry" => self.world(function),
            _ => self.files(function),
        }
    }

    fn files(self, function: HostFn) -> Code<'a> {
        match function {
            HostFn::HasRoot | HostFn::HasPaths => self.fallible(|system, []| Ok(system.root().is_ok().into())),
            HostFn::Open => {
                self.fallible(|system, [name, mode]| unsafe { system.open(path(name)?, OpenMode::ALL[count(mode)]) })
            }
            HostFn::Create => self.fallible(|system, [name, appends, permissions]| unsafe {
                system.create(path(name)?, is_true(appends), permissions.read())
            }),
            HostFn::QueueFile => self.outward(|system, [handle, limit]| unsafe {
                Ok(status(system.queue_file(handle.read(), limit.read())?))
            }),
            HostFn::WriteFile => self.fallible(|system, [handle, data, from]| unsafe {
                Ok(system.files.write(handle.read(), &bytes(data)[count(from)..])? as u64)
            }),
            HostFn::Close => {
                self.fallible(|system, [handle]| unsafe { system.files.close(handle.read()).map(nothing) })
            }
            HostFn::Replace => {
                self.fallible(|system, [name, data]| unsafe { system.replace(path(name)?, bytes(data)).map(nothing) })
            }
            HostFn::RemovePath => {
                self.fallible(|system, [name]| unsafe { system.root()?.remove(path(name)?).map(nothing) })
            }
            HostFn::MakeDir => self.fallible(|system, [name]| unsafe { system.make_dir(path(name)?).map(nothing) }),
            HostFn::Kind => self.fallible(|system, [name]| unsafe { Ok(system.root()?.kind(path(name)?)? as u64) }),
            HostFn::QueueNames => self.fallible(|system, [name]| unsafe {
                let names = path(name).and_then(|name| system.root()?.names(name));
                queue(system, names)
            }),
            HostFn::Describe => self.fallible(|system, [to, name, follows]| unsafe {
                let facts = system.root()?.describe(path(name)?, is_true(follows))?;
                to.write(facts.words());
                Ok(facts.kind as u64)
            }),
            HostFn::Rename => self
                .fallible(|system, [from, to]| unsafe { system.root()?.rename(path(from)?, path(to)?).map(nothing) }),
            _ => unreachable!("{function:?} is no operation on files"),
        }
    }

    fn stream(self, function: HostFn) -> Code<'a> {
        match function {
            HostFn::NewReader => self.fallible(|system, [handle]| unsafe { system.files.make_reader(handle.read()) }),
            HostFn::NewWriter => self.fallible(|system, [handle, listed]| unsafe {
                let listed = Buffer::at(listed).text();
                system.files.make_writer(handle.read(), listed[1..listed.len() - 1].into())
            }),
            HostFn::Put => self.outward(|system, [id, data]| unsafe {
                match id.read() {
                    OUTPUT => told(system.streams.write(bytes(data))),
                    ERRORS => Ok(system.streams.write_error(bytes(data)).map(nothing)?),
                    id => {
                        Ok(status(system.files.writer(id).and_then(|mut writer| writer.put(bytes(data))).map(|()| 0)))
                    }
                }
            }),
            HostFn::Drain => self.outward(|system, [id]| unsafe {
                match id.read() {
                    OUTPUT | ERRORS => told(system.streams.flush()),
                    id => Ok(status(system.files.writer(id).and_then(|mut writer| writer.drain()).map(|()| 0))),
                }
            }),
            HostFn::CloseWriter => {
                self.fallible(|system, [id]| unsafe { system.files.writer(id.read())?.close().map(nothing) })
            }
            HostFn::SeekReader => {
                self.fallible(|system, [id, position]| unsafe { system.files.seek_reader(id.read(), position.read()) })
            }
            HostFn::SeekWriter => self.fallible(|system, [id, offset, origin]| unsafe {
                system.files.writer(id.read())?.seek(offset.read(), origin.read())
            }),
            _ => unreachable!("{function:?} is not of `rt:stream`"),
        }
    }

    fn world(self, function: HostFn) -> Code<'a> {
        match function {
            HostFn::IsWindows => self.fallible(|_, []| Ok(cfg!(windows).into())),
            HostFn::IsSandbox => self.fallible(|_, []| Ok(true.into())),
            HostFn::IsGranted => {
                self.fallible(|system, [kind, name]| unsafe { Ok(system.is_granted(kind.read(), bytes(name)).into()) })
            }
            HostFn::Refuse => self.outward(|_, [message]| unsafe {
                Err(Fault::with(StopCode::Unconfigured, Detail::Message(Buffer::at(message).text().into())))
            }),
            HostFn::QueueFact => self.fallible(|system, [what]| unsafe {
                let fact = match count(what) {
                    0 => Ok(system.variables()),
                    1 => system.directory(),
                    _ => system.process_config(),
                };
                queue(system, fact)
            }),
            HostFn::IsDisabled => self.fallible(|system, []| Ok(system.is_run_disabled.into())),
            HostFn::Disable => self.fallible(|system, []| {
                system.is_run_disabled = true;
                Ok(0)
            }),
            _ => unreachable!("{function:?} tells nothing of the world"),
        }
    }

    fn child(self, function: HostFn) -> Code<'a> {
        match function {
            HostFn::StartChild => self.fallible(|system, [plan, argument_count, how]| unsafe {
                system.start_child(bytes(plan), argument_count.read(), how.read()).map(nothing)
            }),
            HostFn::Send => self.fallible(|system, [data, from]| unsafe {
                Ok(system.child()?.send(&bytes(data)[count(from)..])? as u64)
            }),
            HostFn::Receive => self.fallible(|system, [channel, most]| unsafe {
                let received = system.child()?.receive(channel.read(), count(most));
                queue(system, received)
            }),
            HostFn::Pause => self.fallible(|system, [ms]| unsafe { system.pause_for_child(ms.read()).map(nothing) }),
            HostFn::Wait => self.fallible(|system, [blocks]| unsafe { system.wait_for_child(is_true(blocks)) }),
            HostFn::Kill => self.fallible(|system, []| system.child().map(|child| child.kill()).map(nothing)),
            HostFn::FinishChild => self.fallible(|system, []| {
                system.finish_child();
                Ok(0)
            }),
            _ => unreachable!("{function:?} is not of `rt:steps`"),
        }
    }
}
