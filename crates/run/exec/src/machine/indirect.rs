//! Calls of function values.
//!
//! The caller makes a frame as for any function, with the value first. That is copied to a frame above it, which
//! differs only in holding the captures in place of the value.

use cerune_base::{NodeId, NodeRef};

use super::{CallSite, Flow, HandlerMachine, Site};
use crate::Reason;
use crate::function::{Function, Loader, Prepared};
use crate::handler::LARGEST_INLINE_VIEW;
use crate::value::{Address, Buffer, ValueShape, WORD};

#[derive(Clone, Copy)]
pub struct Target<'a> {
    function: &'a Function<'a>,
    site: &'a CallSite<'a>,
}

/// `invoke` is a [`cerune_hir::Instance::Invoke`].
pub fn prepare<'a>(loader: &Loader<'a>, invoke: &'a Function<'a>) -> Prepared<'a> {
    let maker = loader.maker(invoke.id, NodeId::NONE, None);
    let code = maker.call_value(invoke);
    Prepared { code, frame_size: 2 * invoke.head_size + LARGEST_INLINE_VIEW }
}

impl<'a> HandlerMachine<'a> {
    /// # Safety
    ///
    /// `frame` has the size that [`prepare`] gave for `invoke`, and holds its arguments.
    #[allow(unsafe_op_in_unsafe_fn)]
    pub unsafe fn call_value(&mut self, invoke: &'a Function<'a>, frame: Address) -> Flow<()> {
        let result_size = invoke.params[0].offset;
        let buffer = Buffer::at(frame.plus(result_size));
        let Target { function, site } = self.target(invoke, self.heap.environments.shape_of(buffer))?;

        let (inner, captures) = (frame.plus(invoke.head_size), &function.params[0]);
        match captures.place().as_slot() {
            Some(slot) => buffer.elements().copy_words(inner.plus(slot), captures.shape.size),
            None => inner.plus(captures.offset).write(buffer.elements()),
        }
        let (args, inner_args) = (frame.plus(result_size + WORD), inner.plus(result_size + captures.size()));
        let args_size = invoke.head_size - result_size - WORD;
        args.copy_bytes(inner_args, args_size);
        self.call(function, inner, site)?;
        // An `inout` word is handed back where it was passed.
        inner_args.copy_bytes(args, args_size);
        inner.copy_bytes(frame, result_size);
        Ok(())
    }

    fn target(&mut self, invoke: &Function<'a>, environment: &ValueShape<'a>) -> Flow<Target<'a>> {
        if let Some(&known) = self.targets.get(&environment.ty) {
            return Ok(known);
        }
        let program = self.loader.program;
        let func = program.pool().function_of_environment(environment.ty).expect("a function value holds captures");
        let call = Site { at: NodeRef { func: invoke.id, node: NodeId::NONE }, within: None };
        if self.may_call.as_mut().is_some_and(|may_call| !may_call(func)) {
            // Whoever refused knows why, so the reason is never shown.
            return Err(self.halt(call, Reason::StepLimit { limit: 0 }.into()));
        }
        let site = self.loader.arena.alloc(CallSite::new(program, func, call, NodeId::NONE));
        let target = Target { function: self.loader.declare(func), site };
        self.targets.insert(environment.ty, target);
        Ok(target)
    }
}
