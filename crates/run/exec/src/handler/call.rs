//! Calls.

use super::{Action, Code, Maker, Operand, Place, deliver, perform};
use crate::function::{Function, Parameter, Passing};
use crate::machine::{CallSite, Escape};
use crate::value::WORD;

impl<'a> Maker<'a> {
    /// The whole of a function that calls the function value in its first argument.
    pub fn call_value(self, invoke: &'a Function<'a>) -> Code<'a> {
        self.code(move |machine, frame| unsafe { machine.call_value(invoke, frame.plus(0)) }.map(|()| 0))
    }

    /// Performs `arguments`, then calls `function` with its frame at `base`. A plain result goes to `dest`; any other
    /// stays at `base`.
    pub fn call(
        self,
        function: &'a Function<'a>,
        site: CallSite<'a>,
        arguments: &[Action<'a>],
        base: usize,
        dest: usize,
    ) -> Code<'a> {
        let site = &*self.arena.alloc(site);
        match (function.result.is_some_and(|shape| shape.is_plain), arguments) {
            (true, &[Action::Run(only)]) => self.code(move |machine, frame| unsafe {
                only(machine, frame)?;
                machine.call(function, frame.plus(base), site)?;
                deliver(frame, dest, frame.word(base))
            }),
            (has_word, _) => {
                let arguments = self.keep(arguments);
                self.code(move |machine, frame| unsafe {
                    perform(arguments, machine, frame)?;
                    machine.call(function, frame.plus(base), site)?;
                    if has_word { deliver(frame, dest, frame.word(base)) } else { Ok(0) }
                })
            }
        }
    }

    /// Runs a body that was prepared in place of its call, and gives the word that it leaves in `dest`.
    pub fn catch_return(self, body: &[Action<'a>], dest: usize) -> Code<'a> {
        let body = self.keep(body);
        self.code(move |machine, frame| match perform(body, machine, frame) {
            Err(Escape::Halt) => Err(Escape::Halt),
            _ => Ok(frame.word(dest)),
        })
    }

    /// Holds the call of a host function to the limits.
    pub fn admit(self, site: CallSite<'a>) -> Action<'a> {
        Action::Run(self.code(move |machine, _| machine.admit(&site).map(|()| 0)))
    }

    /// Comes before input or output.
    pub fn admit_effect(self) -> Action<'a> {
        Action::Run(self.effect([], 0, |machine, [], _| Ok(machine.admit_effect()?)))
    }

    /// Passes `place` for an `inout` parameter of a frame at `base`. Gives what must follow the call.
    pub fn lend(
        self,
        mut place: Place<'a>,
        parameter: &Parameter<'a>,
        base: usize,
        actions: &mut Vec<Action<'a>>,
    ) -> Option<Action<'a>> {
        let slot = base + parameter.offset;
        if parameter.passing == Passing::InoutAddress {
            actions.push(self.address(place, slot));
            return None;
        }
        if place.is_indexed() {
            actions.push(self.address(place, slot + WORD));
            place = place.through(slot + WORD);
        }
        actions.push(Action::store(self.load(place, slot), slot));
        Some(self.store(place, Operand::Slot(slot)))
    }
}
