//! Standard input and output, arguments and budgets.

use std::ops::Range;

use cerune_host::{Queue, System};
use cerune_stdlib::{HostFn, OsError};

use super::{Invocation, start_option};
use crate::Reason;
use crate::fault::Fault;
use crate::handler::Code;
use crate::machine::HandlerMachine;
use crate::value::{Address, Buffer, Heap, ValueShape};

/// A count, or an error as a negative number.
pub(super) fn status(result: Result<usize, OsError>) -> u64 {
    result.map_or_else(|error| error as i64 as u64, |count| count as u64)
}

pub(super) unsafe fn count(value: Address) -> usize {
    usize::try_from(value.read::<u64>()).unwrap_or(usize::MAX)
}

/// Empties a queue, and stores in `holder` a new string or `[u8]` of `range`.
unsafe fn take<'a>(
    (queue, range): (&mut Queue, Range<usize>),
    heap: &mut Heap<'a>,
    holder: Address,
    shape: &'a ValueShape<'a>,
) -> Result<(), Fault> {
    let elements = heap.create(holder, shape, range.len())?;
    queue.drain(range, |offset, bytes| elements.plus(offset).write_bytes(bytes));
    Ok(())
}

/// The same for an `Option<string>`.
unsafe fn take_text<'a>(
    machine: &mut HandlerMachine<'a>,
    (source, range): (Address, Range<usize>),
    dest: Address,
    option: &'a ValueShape<'a>,
) -> Result<(), Fault> {
    let queue = machine.system.queue(source.read());
    match start_option(option, dest, queue.is_utf8(range.clone())) {
        Some((holder, string)) => take((queue, range), &mut machine.heap, holder, string)?,
        None => queue.clear(),
    }
    Ok(())
}

impl<'a> Invocation<'a, '_> {
    pub(super) fn system(self, function: HostFn) -> Code<'a> {
        let Self { maker, dest, result, .. } = self;
        match function {
            HostFn::Write | HostFn::WriteBytes => self
                .outward(|system, [data]| unsafe { Ok(system.streams.write(Buffer::at(data).bytes()).map(|()| 0)?) }),
            HostFn::WriteError => self.outward(|system, [text]| unsafe {
                Ok(system.streams.write_error(Buffer::at(text).bytes()).map(|()| 0)?)
            }),
            HostFn::Exit => {
                maker.effect(self.args(), dest, |_, [code], _| unsafe { Err(Fault::exit(code.read::<u64>() as u8)) })
            }
            HostFn::NowNs => maker.query([], dest, |machine, []| Ok(machine.system.now_ns())),
            HostFn::UnixNs => maker.query([], dest, |machine, []| Ok(machine.system.unix_ns())),
            HostFn::Sleep => self.outward(|system, [ns]| unsafe {
                system.sleep(ns.read());
                Ok(0)
            }),
            HostFn::Entropy => maker.query([], dest, |machine, []| Ok(machine.system.entropy())),
            HostFn::Fail => maker.effect(self.args(), dest, |_, [record], _| unsafe {
                Err(Reason::Record(Buffer::at(record).text().into_owned()).into())
            }),
            HostFn::EnterParallel => maker.query([], dest, |machine, []| {
                machine.parallel_depth += 1;
                Ok(1)
            }),
            HostFn::LeaveParallel => maker.effect([], dest, |machine, [], _| {
                machine.parallel_depth -= 1;
                Ok(())
            }),
            HostFn::SplitWork => maker.refuse("share work among threads"),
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
            HostFn::QueueLine | HostFn::QueueAll => self.outward(move |system, [source, limit]| unsafe {
                Ok(status(system.queue_input(source.read(), count(limit), function == HostFn::QueueLine)?))
            }),
            HostFn::Position => self.fallible(|system, [source]| unsafe { system.position(source.read()) }),
            HostFn::Peek => maker.query(self.args(), dest, |machine, [source, index]| unsafe {
                Ok(machine.system.queue(source.read()).byte(count(index)).into())
            }),
            HostFn::TakeText => maker.effect(self.args(), dest, move |machine, [source, length], dest| unsafe {
                take_text(machine, (source, 0..count(length)), dest, result)
            }),
            HostFn::TakePart => maker.effect(self.args(), dest, move |machine, [source, _, start, end], dest| unsafe {
                take_text(machine, (source, count(start)..count(end)), dest, result)
            }),
            HostFn::TakeBytes => maker.effect(self.args(), dest, move |machine, [source, length], dest| unsafe {
                take((machine.system.queue(source.read()), 0..count(length)), &mut machine.heap, dest, result)
            }),
            _ => self.outside(function),
        }
    }

    /// A call that the world could notice, which gives a word or nothing.
    pub(super) fn outward<const N: usize>(
        self,
        operation: impl Fn(&mut System<'a>, [Address; N]) -> Result<u64, Fault> + Copy + 'a,
    ) -> Code<'a> {
        let has_result = self.result.ty != cerune_hir::TypeId::VOID;
        self.maker.primitive(self.args(), self.dest, move |machine, args, dest| unsafe {
            machine.system.check_for_loss()?;
            let word = operation(&mut machine.system, args)?;
            if has_result {
                dest.write(word);
            }
            Ok(word)
        })
    }

    /// The same, where an error is a negative number.
    pub(super) fn fallible<const N: usize>(
        self,
        operation: impl Fn(&mut System<'a>, [Address; N]) -> Result<u64, OsError> + Copy + 'a,
    ) -> Code<'a> {
        self.outward(move |system, args| Ok(operation(system, args).unwrap_or_else(|error| error as i64 as u64)))
    }
}
