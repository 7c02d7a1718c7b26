//! Handlers: closures that each do one operation, chosen for its operator, type and kinds of operand.
//!
//! Both executors prepare a function once, at its first call, by asking a [`Maker`] for a handler for each node or
//! instruction. All that the types decide is decided then, so a handler tests only what the program could get wrong.
//!
//! A `dest` is an offset in the frame. A handler that computes a word writes it there, last of all, and also returns it.
//!
//! # Safety
//!
//! Making a handler is safe, and running one is not: that takes a [`Frame`], which only unsafe code can make. The
//! `unsafe` blocks of handlers all rest on the promise of [`Preparer`](crate::machine::Preparer) that the slots and
//! places they were made with hold what their shapes say. What is left to a handler is to check each index, and to
//! touch nothing else.
#![allow(unsafe_code)]

mod aggregate;
mod arithmetic;
mod call;
mod control;
mod place;
mod text;

use bumpalo::Bump;

pub use arithmetic::{Condition, Consumer, Test};
pub use control::{Binding, Block, Selector};
pub use place::{LARGEST_INLINE_VIEW, Locate, Locator, Place};

use crate::effort::Effort;
use crate::fault::Fault;
use crate::machine::{Flow, HandlerMachine, Site};
use crate::value::Address;

/// The slots of one call.
#[derive(Clone, Copy)]
pub struct Frame(Address);

impl Frame {
    /// # Safety
    ///
    /// It goes only to the code of one function, has the size that the function needs, and holds its arguments.
    #[inline(always)]
    pub unsafe fn at(start: Address) -> Self {
        Self(start)
    }

    #[inline(always)]
    fn plus(self, offset: usize) -> Address {
        self.0.plus(offset)
    }

    /// `slot` is one that the running handler was made with.
    #[inline(always)]
    fn word(self, slot: usize) -> u64 {
        unsafe { self.plus(slot).read() }
    }
}

pub type Code<'a> = &'a (dyn Fn(&mut HandlerMachine<'a>, Frame) -> Flow + 'a);

/// Makes the handlers of one node.
#[derive(Clone, Copy)]
pub struct Maker<'a> {
    pub arena: &'a Bump,
    /// What their stops are blamed on.
    pub site: Site<'a>,
    /// Whether what they allocate is counted for that site.
    pub counts_site: bool,
}

/// Where a word comes from.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Slot(usize),
    Const(u64),
    Code(Code<'a>),
}

/// An [`Operand`], or one kind of operand, so that a handler need not ask which it has.
pub trait Evaluate<'a>: Copy + 'a {
    fn evaluate(self, machine: &mut HandlerMachine<'a>, frame: Frame) -> Flow;
}

#[derive(Clone, Copy)]
struct Slot(usize);

impl<'a> Evaluate<'a> for Slot {
    #[inline(always)]
    fn evaluate(self, _: &mut HandlerMachine<'a>, frame: Frame) -> Flow {
        Ok(frame.word(self.0))
    }
}

impl<'a> Evaluate<'a> for u64 {
    #[inline(always)]
    fn evaluate(self, _: &mut HandlerMachine<'a>, _: Frame) -> Flow {
        Ok(self)
    }
}

impl<'a> Evaluate<'a> for Code<'a> {
    #[inline(always)]
    fn evaluate(self, machine: &mut HandlerMachine<'a>, frame: Frame) -> Flow {
        self(machine, frame)
    }
}

impl<'a> Evaluate<'a> for Operand<'a> {
    #[inline(always)]
    fn evaluate(self, machine: &mut HandlerMachine<'a>, frame: Frame) -> Flow {
        match self {
            Self::Slot(slot) => Slot(slot).evaluate(machine, frame),
            Self::Const(word) => Ok(word),
            Self::Code(code) => code(machine, frame),
        }
    }
}

/// One step of a sequence. Filling a word is not worth a call.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    Run(Code<'a>),
    Copy { from: usize, to: usize },
    Set { word: u64, to: usize },
}

impl<'a> Action<'a> {
    /// Leaves `operand` in `dest`. Code must have been made for that `dest`.
    pub fn store(operand: Operand<'a>, dest: usize) -> Self {
        match operand {
            Operand::Slot(from) => Self::Copy { from, to: dest },
            Operand::Const(word) => Self::Set { word, to: dest },
            Operand::Code(code) => Self::Run(code),
        }
    }

    #[inline(always)]
    fn perform(&self, machine: &mut HandlerMachine<'a>, frame: Frame) -> Flow {
        match *self {
            Self::Run(code) => code(machine, frame),
            Self::Copy { from, to } => deliver(frame, to, frame.word(from)),
            Self::Set { word, to } => deliver(frame, to, word),
        }
    }
}

#[inline(always)]
fn perform<'a>(actions: &[Action<'a>], machine: &mut HandlerMachine<'a>, frame: Frame) -> Flow<()> {
    for action in actions {
        action.perform(machine, frame)?;
    }
    Ok(())
}

#[inline(always)]
fn deliver(frame: Frame, dest: usize, word: u64) -> Flow {
    unsafe { frame.plus(dest).write(word) };
    Ok(word)
}

impl<'a> Maker<'a> {
    /// `Copy`, since the arena drops nothing.
    fn code(self, handler: impl Fn(&mut HandlerMachine<'a>, Frame) -> Flow + Copy + 'a) -> Code<'a> {
        let code = self.arena.alloc(handler);
        if self.counts_site { self.counting(code) } else { code }
    }

    #[cold]
    fn counting(self, code: Code<'a>) -> Code<'a> {
        let site = self.site.at;
        self.arena.alloc(move |machine: &mut HandlerMachine<'a>, frame| {
            let outer = machine.hotspots.switch(Some(site), machine.heap.total);
            let flow = code(machine, frame);
            machine.hotspots.switch(outer, machine.heap.total);
            flow
        })
    }

    pub fn keep<T: Copy>(self, items: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(items)
    }

    /// Finds each place in turn, and gives `operation` their addresses and then that of `dest`. It may follow them as
    /// their shapes say.
    pub fn primitive<const N: usize>(
        self,
        places: [Place<'a>; N],
        dest: usize,
        operation: impl Fn(&mut HandlerMachine<'a>, [Address; N], Address) -> Result<u64, Fault> + Copy + 'a,
    ) -> Code<'a> {
        let (locators, site) = (places.map(|place| self.locator(place)), self.site);
        self.code(move |machine, frame| {
            let mut addresses = [Address::NULL; N];
            for (index, address) in addresses.iter_mut().enumerate() {
                *address = locators[index].locate(machine, frame)?;
            }
            operation(machine, addresses, frame.plus(dest)).map_err(|fault| machine.halt(site, fault))
        })
    }

    /// A [`Self::primitive`] that computes a word.
    pub fn query<const N: usize>(
        self,
        places: [Place<'a>; N],
        dest: usize,
        operation: impl Fn(&mut HandlerMachine<'a>, [Address; N]) -> Result<u64, Fault> + Copy + 'a,
    ) -> Code<'a> {
        self.primitive(places, dest, move |machine, addresses, dest| unsafe {
            operation(machine, addresses).inspect(|&word| dest.write(word))
        })
    }

    /// A [`Self::query`] that walks over values, and gives up when the run may do no more.
    pub fn walk<const N: usize>(
        self,
        places: [Place<'a>; N],
        dest: usize,
        operation: impl Fn(&mut Effort, [Address; N]) -> u64 + Copy + 'a,
    ) -> Code<'a> {
        self.query(places, dest, move |machine, addresses| {
            let answer = operation(&mut machine.heap.effort, addresses);
            machine.heap.effort.check()?;
            Ok(answer)
        })
    }

    /// Counts the work of writing a value of this size, if that is worth a handler.
    pub fn note_bytes(self, size: usize) -> Option<Action<'a>> {
        const LARGE: usize = 4096;
        let note = move |machine: &mut HandlerMachine<'a>, _| {
            machine.heap.effort.note_bytes(size);
            Ok(0)
        };
        (size >= LARGE).then(|| Action::Run(self.code(note)))
    }

    /// A [`Self::primitive`] that computes no word.
    pub fn effect<const N: usize>(
        self,
        places: [Place<'a>; N],
        dest: usize,
        operation: impl Fn(&mut HandlerMachine<'a>, [Address; N], Address) -> Result<(), Fault> + Copy + 'a,
    ) -> Code<'a> {
        self.primitive(places, dest, move |machine, addresses, dest| operation(machine, addresses, dest).map(|()| 0))
    }
}
