//! Input and output, arguments, files and budgets.

use cerune_host::{Queue, System};
use cerune_stdlib::{HostFn, OpenMode, OsError};

use super::{Invocation, start_option};
use crate::Reason;
use crate::fault::Fault;
use crate::handler::Code;
use crate::value::{Address, Buffer, Heap, ValueShape};

/// A count, or an error as a negative number.
fn status(result: Result<usize, OsError>) -> u64 {
    result.map_or_else(|error| error as i64 as u64, |count| count as u64)
}

unsafe fn count(value: Address) -> usize {
    usize::try_from(value.read::<u64>()).unwrap_or(usize::MAX)
}

/// Stores in `holder` a new string or `[u8]` of all that is queued.
unsafe fn take<'a>(
    queue: &mut Queue,
    heap: &mut Heap<'a>,
    holder: Address,
    shape: &'a ValueShape<'a>,
) -> Result<(), Fault> {
    let elements = heap.create(holder, shape, queue.length())?;
    queue.drain(|offset, bytes| elements.plus(offset).write_bytes(bytes));
    Ok(())
}

impl<'a> Invocation<'a, '_> {
    pub(super) fn system(self, function: HostFn) -> Code<'a> {
        let Self { maker, dest, result, .. } = self;
        match function {
            HostFn::Write | HostFn::WriteBytes => maker.effect(self.args(), dest, |machine, [data], _| unsafe {
                Ok(machine.system.streams.write(Buffer::at(data).bytes())?)
            }),
            HostFn::WriteError => maker.effect(self.args(), dest, |machine, [text], _| unsafe {
                Ok(machine.system.streams.write_error(Buffer::at(text).bytes())?)
            }),
            HostFn::Exit => {
                maker.effect(self.args(), dest, |_, [code], _| unsafe { Err(Fault::exit(code.read::<u64>() as u8)) })
            }
            HostFn::NowNs => maker.query([], dest, |machine, []| Ok(machine.system.now_ns())),
            HostFn::Entropy => maker.query([], dest, |machine, []| Ok(machine.system.entropy())),
            HostFn::Fail => maker.effect(self.args(), dest, |_, [record], _| unsafe {
                Err(Reason::Record(Buffer::at(record).text().into_owned()).into())
            }),
            HostFn::LiftBudgets => maker.effect([], dest, |machine, [], _| {
                machine.heap.lift_budgets();
                Ok(())
            }),
            HostFn::StringRoom | HostFn::ArrayRoom => maker.query([], dest, move |machine, []| {
                Ok(machine.heap.room(function == HostFn::StringRoom).min(i64::MAX as u64))
            }),
            HostFn::ArgumentCount => {
                maker.query([], dest, |machine, []| Ok(machine.system.streams.arguments().len() as u64))
            }
            HostFn::ArgumentLength => maker.query(self.args(), dest, |machine, [index]| unsafe {
                Ok(machine.system.streams.arguments()[count(index)].len() as u64)
            }),
            HostFn::ArgumentText => maker.effect(self.args(), dest, move |machine, [index], dest| unsafe {
                let text = machine.system.streams.arguments()[count(index)].as_bytes();
                Ok(machine.heap.create_bytes(dest, result, text)?)
            }),
            HostFn::QueueLine | HostFn::QueueAll => maker.query(self.args(), dest, move |machine, [limit]| unsafe {
                Ok(status(machine.system.queue_input(count(limit), function == HostFn::QueueLine)?))
            }),
            HostFn::TakeText => maker.effect(self.args(), dest, move |machine, [source, _], dest| unsafe {
                let queue = machine.system.queue(count(source));
                match start_option(result, dest, queue.is_utf8()) {
                    Some((holder, string)) => take(queue, &mut machine.heap, holder, string)?,
                    None => queue.clear(),
                }
                Ok(())
            }),
            HostFn::TakeBytes => maker.effect(self.args(), dest, move |machine, [source, _], dest| unsafe {
                take(machine.system.queue(count(source)), &mut machine.heap, dest, result)
            }),
            HostFn::HasRoot | HostFn::HasPaths => {
                maker.query([], dest, |machine, []| Ok(machine.system.root().is_ok().into()))
            }
            _ => self.files(function),
        }
    }

    fn files(self, function: HostFn) -> Code<'a> {
        let text = |value| unsafe { Buffer::at(value).text() };
        match function {
            HostFn::Open => self
                .fallible(move |system, [path, mode]| unsafe { system.open(&text(path), OpenMode::ALL[count(mode)]) }),
            HostFn::QueueFile => self.maker.query(self.args(), self.dest, |machine, [handle, limit]| unsafe {
                Ok(status(machine.system.queue_file(handle.read(), limit.read())?))
            }),
            HostFn::WriteFile => self.fallible(|system, [handle, data, from]| unsafe {
                system.write_file(handle.read(), &Buffer::at(data).bytes()[count(from)..])
            }),
            HostFn::Close => self.fallible(|system, [handle]| unsafe { system.close(handle.read()).map(|()| 0) }),
            HostFn::Replace => self.fallible(move |system, [path, data]| unsafe {
                system.root()?.replace(&text(path), Buffer::at(data).bytes()).map(|()| 0)
            }),
            HostFn::RemovePath => self.fallible(move |system, [path]| system.root()?.remove(&text(path)).map(|()| 0)),
            HostFn::MakeDir => self.fallible(move |system, [path]| system.root()?.make_dir(&text(path)).map(|()| 0)),
            HostFn::Kind => self.fallible(move |system, [path]| Ok(system.root()?.kind(&text(path))? as usize)),
            HostFn::QueueNames => self.fallible(move |system, [path]| system.queue_names(&text(path))),
            _ => unreachable!("{function:?} is no operation on files"),
        }
    }

    fn fallible<const N: usize>(
        self,
        operation: impl Fn(&mut System<'a>, [Address; N]) -> Result<usize, OsError> + Copy + 'a,
    ) -> Code<'a> {
        self.maker.query(self.args(), self.dest, move |machine, args| Ok(status(operation(&mut machine.system, args))))
    }
}
