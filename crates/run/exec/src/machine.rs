//! The state of one run: its memory, its limits, and how it ends.
//!
//! Each frame is made here, once it is known to fit, and is handed to the code that it was made for.
#![allow(unsafe_code)]

mod indirect;

use bumpalo::Bump;
use cerune_base::{FuncId, NodeId, NodeRef, StopCode, quota};
use cerune_hir::{FunctionKind, Program};
use cerune_host::{Streams, System};

use crate::fault::{Cause, Fault};
use crate::function::{Function, Loader, Prepared};
use crate::handler::Frame;
use crate::hotspots::Hotspots;
use crate::stack::Stack;
use crate::value::{Address, Heap};
use crate::{Call, Ending, Limits, Reason, Stop};

/// Why a handler leaves early. As wide as a word, so that a [`Flow`] comes back in two registers.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
pub enum Escape {
    Break,
    Continue,
    /// A `break` or `continue` of an outer loop, which the machine holds.
    Far,
    /// On to the next alternative.
    Fail,
    Return,
    /// The machine holds the cause. Nothing is dropped on the way out: the heap goes as a whole.
    Halt,
}

pub type Flow<T = u64> = Result<T, Escape>;

/// Turns one function of an IR into handlers.
///
/// # Safety
///
/// Given HIR that has passed the checker, each slot lies within the frame's size, and each place holds a live value of
/// its shape whenever a handler reads it. A counted value is dropped at most once.
pub unsafe trait Preparer {
    fn prepare<'a>(&mut self, loader: &mut Loader<'a>, function: &'a Function<'a>) -> Prepared<'a>;
}

/// Where a handler comes from.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub at: NodeRef,
    /// The call in whose place its function was prepared, if it was.
    pub within: Option<&'a CallSite<'a>>,
}

#[derive(Clone, Copy)]
pub struct CallSite<'a> {
    pub callee: FuncId,
    /// What a stop in bundled code is blamed on.
    pub call: Site<'a>,
    /// What the chain of calls names: the statement, if the call is one.
    pub statement: NodeId,
    /// Whether it counts toward the call depth.
    pub is_counted: bool,
}

impl<'a> CallSite<'a> {
    pub fn new(program: &dyn Program, callee: FuncId, call: Site<'a>, statement: NodeId) -> Self {
        let is_counted = is_source_function(program, callee) && !is_bundled(program, call.at.func);
        Self { callee, call, statement, is_counted }
    }

    fn named(&self) -> NodeRef {
        NodeRef { node: self.statement, ..self.call.at }
    }
}

fn is_source_function(program: &dyn Program, func: FuncId) -> bool {
    matches!(program.signature(func).kind, FunctionKind::Plain | FunctionKind::Export | FunctionKind::Invoke)
}

fn is_bundled(program: &dyn Program, func: FuncId) -> bool {
    program.signature(func).source.is_bundled()
}

fn is_out_of_memory() -> bool {
    cerune_base::quota::spent() == Some(cerune_base::quota::Resource::Memory)
}

pub struct HandlerMachine<'a> {
    pub stack: Stack,
    pub heap: Heap<'a>,
    pub hotspots: Hotspots,
    pub system: System<'a>,
    /// How many calls of `std:parallel` are under way.
    pub parallel_depth: u64,
    limits: Limits,
    depth: u64,
    loader: Loader<'a>,
    preparer: &'a mut dyn Preparer,
    halt: Option<(Cause, NodeRef)>,
    /// Of an [`Escape::Far`]: how many more loops it leaves, and what it is to the one after them.
    pub far_jump: (u32, Escape),
    /// The calls that a halt has passed through, innermost first.
    unwound: Vec<&'a CallSite<'a>>,
    /// The functions that values have called, by the type of their environment.
    targets: cerune_base::Map<cerune_hir::TypeId, indirect::Target<'a>>,
    /// Asked before the first such call of each.
    pub may_call: Option<&'a mut dyn FnMut(FuncId) -> bool>,
}

impl<'a> HandlerMachine<'a> {
    pub fn new(
        arena: &'a Bump,
        program: &'a dyn Program,
        preparer: &'a mut dyn Preparer,
        limits: &Limits,
        streams: &'a mut dyn Streams,
    ) -> Self {
        let loader = Loader::new(arena, program, limits);
        let system = System::new(streams);
        Self {
            stack: Stack::new(limits),
            heap: Heap::new(arena, limits, loader.environments(), system.files.clone()),
            hotspots: Hotspots::default(),
            system,
            limits: *limits,
            depth: 0,
            loader,
            targets: Default::default(),
            may_call: None,
            parallel_depth: 0,
            preparer,
            halt: None,
            far_jump: (0, Escape::Break),
            unwound: Vec::new(),
        }
    }

    pub fn is_at_compile_time(&self) -> bool {
        self.may_call.is_some()
    }

    /// Runs a function without parameters. Its result lies at the address for as long as the machine lives.
    pub fn run(&mut self, entry: FuncId) -> Result<(&'a Function<'a>, Address), Ending> {
        let function = self.loader.declare(entry);
        assert!(function.params.is_empty(), "an entry takes no arguments");
        let Prepared { code, frame_size } = self.prepared(function);
        self.stack.deepen();
        self.depth = is_source_function(self.loader.program, entry).into();
        let Some(frame) = self.stack.push_segment(frame_size) else {
            let root = NodeRef { func: entry, node: self.loader.program.body(entry).root };
            self.halt(Site { at: root, within: None }, StopCode::StackOverflow.into());
            return Err(self.ending(entry));
        };
        // SAFETY: the segment has the size that the function needs, and it takes no arguments.
        if code(self, unsafe { Frame::at(frame) }) == Err(Escape::Halt) {
            Err(self.ending(entry))
        } else {
            Ok((function, frame))
        }
    }

    #[cold]
    #[inline(never)]
    pub fn halt(&mut self, site: Site<'a>, fault: Fault) -> Escape {
        self.halt = Some((*fault.0, site.at));
        site.within.map_or(Escape::Halt, |call| self.unwind(call))
    }

    /// # Safety
    ///
    /// `frame` lies in the segment in use, above all that the caller needs, and holds the arguments of `function`.
    #[inline(always)]
    pub unsafe fn call(&mut self, function: &'a Function<'a>, frame: Address, site: &'a CallSite<'a>) -> Flow<()> {
        let Prepared { code, frame_size } = function.direct.get();
        if !self.stack.fits(frame, frame_size) || quota::is_spent() {
            return unsafe { self.call_slowly(function, frame, site) };
        }
        if code(self, unsafe { Frame::at(frame) }) == Err(Escape::Halt) { Err(self.unwind(site)) } else { Ok(()) }
    }

    /// For a first call, one that is counted, or one whose frame needs another segment.
    #[cold]
    #[inline(never)]
    unsafe fn call_slowly(&mut self, function: &'a Function<'a>, frame: Address, site: &'a CallSite<'a>) -> Flow<()> {
        self.admit(site)?;
        self.stack.deepen();
        let Prepared { code, frame_size } = self.prepared(function);
        self.depth += u64::from(site.is_counted);
        let flow = if self.stack.fits(frame, frame_size) {
            code(self, unsafe { Frame::at(frame) })
        } else {
            let segment = self.stack.push_segment(frame_size);
            let moved = segment.ok_or_else(|| self.halt(site.call, StopCode::StackOverflow.into()))?;
            // SAFETY: the caller's frame and the new segment both have room for the result and the arguments.
            let flow = unsafe {
                frame.copy_bytes(moved, function.head_size);
                let flow = code(self, Frame::at(moved));
                moved.copy_bytes(frame, function.head_size);
                flow
            };
            self.stack.pop_segment();
            flow
        };
        self.depth -= u64::from(site.is_counted);
        if flow == Err(Escape::Halt) { Err(self.unwind(site)) } else { Ok(()) }
    }

    /// Holds a call to the limits.
    pub fn admit(&mut self, site: &CallSite<'a>) -> Flow<()> {
        match self.limits.call_depth {
            Some(limit) if site.is_counted && self.depth >= limit => Err(self.halt(
                Site { at: site.named(), ..site.call },
                Reason::DepthLimit { limit, callee: site.callee }.into(),
            )),
            _ => self.step(site.call),
        }
    }

    #[inline]
    pub fn step(&mut self, site: Site<'a>) -> Flow<()> {
        if self.heap.effort.spend(1) {
            return Ok(());
        }
        self.heap.effort.check().map_err(|reason| self.halt(site, reason.into()))
    }

    fn prepared(&mut self, function: &'a Function<'a>) -> Prepared<'a> {
        let prepared = *function.prepared.get_or_init(|| match self.loader.program.signature(function.id).kind {
            FunctionKind::Invoke => indirect::prepare(&self.loader, function),
            _ => self.preparer.prepare(&mut self.loader, function),
        });
        if !self.loader.is_metered {
            function.direct.set(prepared);
        }
        prepared
    }

    #[cold]
    #[inline(never)]
    fn unwind(&mut self, site: &'a CallSite<'a>) -> Escape {
        // With no memory for a chain of calls, only what the blame needs is kept.
        if is_out_of_memory()
            && self.unwound.last().is_some_and(|last| !is_bundled(self.loader.program, last.call.at.func))
        {
            return Escape::Halt;
        }
        self.unwound.extend(std::iter::successors(Some(site), |inner| inner.call.within));
        Escape::Halt
    }

    fn ending(&mut self, entry: FuncId) -> Ending {
        let (reason, mut site) = match self.halt.take().expect("a halt leaves its cause") {
            (Cause::Exit(status), _) => return Ending::Exited(status),
            (Cause::Stop(reason), site) => (reason, site),
        };
        let program = self.loader.program;
        let mut unwound = self.unwound.drain(..);
        // The tests of a bundled module have no user to blame, and stand in for one.
        while is_bundled(program, site.func)
            && let Some(outer) = unwound.next()
        {
            site = outer.call.at;
        }
        if is_out_of_memory() {
            return Ending::Stopped(Stop { reason, site: Some(site), calls: Vec::new() });
        }
        let first = is_source_function(program, entry).then_some(Call { callee: entry, site: None });
        let mut calls = Vec::from_iter(first);
        for call in unwound.rev() {
            let is_invoke = |func| program.signature(func).kind == FunctionKind::Invoke;
            match calls.last_mut() {
                _ if call.is_counted => calls.push(Call { callee: call.callee, site: Some(call.named()) }),
                // The call of a function value is named for the function that it reached.
                Some(last) if is_invoke(last.callee) => last.callee = call.callee,
                _ => {}
            }
        }
        Ending::Stopped(Stop { reason, site: Some(site), calls })
    }
}

impl HandlerMachine<'_> {
    pub fn admit_effect(&self) -> Result<(), StopCode> {
        if self.parallel_depth == 0 { Ok(()) } else { Err(StopCode::ParallelEffect) }
    }
}
