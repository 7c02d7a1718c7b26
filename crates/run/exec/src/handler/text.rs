//! Joining and printing text, and stopping with a message.

use cerune_base::StopCode;
use cerune_hir::TypeId;

use super::{Code, Frame, Locate, Locator, Maker, Place};
use crate::Detail;
use crate::fault::Fault;
use crate::machine::{Flow, HandlerMachine};
use crate::value::{Buffer, ValueShape, format, quote};

/// The room that a new string leaves for a part whose length is not known beforehand.
const GUESSED_LENGTH: usize = 8;

type Part<'a> = (Locator<'a>, &'a ValueShape<'a>);

impl<'a> Maker<'a> {
    fn parts(self, parts: &[Place<'a>]) -> &'a [Part<'a>] {
        self.arena.alloc_slice_fill_iter(parts.iter().map(|&part| (self.locator(part), part.shape)))
    }

    /// Makes `string` of what `print` writes for each part. If it `appends`, it goes on from the text that is there,
    /// in place if nothing else holds that; no part may then lie in it.
    pub fn join(self, string: Place<'a>, appends: bool, parts: &[Place<'a>]) -> Code<'a> {
        let (shape, string, parts, site) = (string.shape, self.locator(string), self.parts(parts), self.site);
        self.code(move |machine, frame| unsafe {
            let holder = string.locate(machine, frame)?;
            let mut result = Ok(());
            if !appends || !Buffer::at(holder).is_unique() {
                let capacity = expected_length(parts, machine, frame)?;
                result = machine.heap.start_string(holder, shape, appends, capacity);
            }
            for (part, part_shape) in parts {
                let part = part.locate(machine, frame)?;
                result = result
                    .and_then(|()| format(part, part_shape, &mut |text| machine.heap.append(holder, shape, text)));
            }
            result.map(|()| 0).map_err(|code| machine.halt(site, code.into()))
        })
    }

    pub fn print(self, value: Place<'a>) -> Code<'a> {
        let shape = value.shape;
        self.effect([value], 0, move |machine, [value], _| unsafe {
            machine.admit_effect()?;
            machine.system.check_for_loss()?;
            format(value, shape, &mut |text| machine.system.streams.write(text))?;
            Ok(machine.system.streams.write(b"\n")?)
        })
    }

    pub fn flush(self) -> Code<'a> {
        self.effect([], 0, |machine, [], _| {
            machine.admit_effect()?;
            Ok(machine.system.streams.flush()?)
        })
    }

    pub fn stop(self, code: StopCode) -> Code<'a> {
        self.effect([], 0, move |_, [], _| Err(code.into()))
    }

    /// Stops, since the executors cannot do `what`.
    pub fn refuse(self, what: &'static str) -> Code<'a> {
        self.effect([], 0, move |_, [], _| {
            Err(Fault::explained(StopCode::Unconfigured, format!("only compiled code can {what}")))
        })
    }

    pub fn panic(self, message: Place<'a>) -> Code<'a> {
        self.effect([message], 0, |_, [message], _| unsafe {
            Err(Fault::with(StopCode::Panic, Detail::Message(Buffer::at(message).text().into_owned())))
        })
    }

    pub fn fail_assertion(self, message: Option<Place<'a>>, sides: Option<[Place<'a>; 2]>) -> Code<'a> {
        let (message, site) = (message.map(|message| self.locator(message)), self.site);
        let sides = sides.map(|sides| (sides.map(|side| self.locator(side)), sides[0].shape));
        self.code(move |machine, frame| unsafe {
            let message = message.map(|message| message.locate(machine, frame)).transpose()?;
            let message = message.map(|message| Buffer::at(message).text().into_owned());
            let sides = match sides {
                Some(([lhs, rhs], shape)) => {
                    Some([lhs.locate(machine, frame)?, rhs.locate(machine, frame)?].map(|side| quote(side, shape)))
                }
                None => None,
            };
            Err(machine.halt(site, Fault::with(StopCode::AssertionFailed, Detail::Assertion { message, sides })))
        })
    }
}

fn expected_length<'a>(parts: &[Part<'a>], machine: &mut HandlerMachine<'a>, frame: Frame) -> Flow<usize> {
    parts.iter().try_fold(0, |sum: usize, (part, shape)| match shape.ty {
        TypeId::STRING => Ok(sum.saturating_add(unsafe { Buffer::at(part.locate(machine, frame)?) }.length())),
        _ => Ok(sum.saturating_add(GUESSED_LENGTH)),
    })
}
