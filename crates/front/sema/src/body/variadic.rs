//! Calls of an `extern fn` that takes `...`.
//!
//! Each list of further arguments makes an instance of the function, with a parameter for each. So every later stage
//! sees a call that matches its callee's signature.

use cerune_hir::{DeclId, GenericArg, Signature, TypeId};
use cerune_uir as uir;

use super::call::Call;
use super::{ANY, Typed};
use crate::checker::Checker;

impl<'a> Checker<'a> {
    /// `declared` has the parameters that the declaration names.
    pub(super) fn call_variadic(&mut self, decl: DeclId, declared: &Signature, call: Call<'a>) -> Typed {
        let named = declared.params.len();
        if !self.check_arity(call, named, usize::MAX, Some(decl)) {
            return self.failed();
        }
        let start = self.draft.pending.len();
        self.push_arguments(decl, declared, call, 0);
        let mut further = Vec::new();
        for &arg in &call.args[named..] {
            let is_inout = matches!(self.code.nodes[arg], uir::Node::Inout { .. });
            let value = self.argument(arg, is_inout, ANY);
            self.draft.pending.push(value.node);
            if value.ty == TypeId::VOID {
                self.error_at(self.span(arg), "this gives no value to pass");
            } else if value.ty != TypeId::ERROR
                && !self.has_open_part(value.ty)
                && self.check_extern_parameter(self.span(arg), value.ty, is_inout)
            {
                further.push(GenericArg::Type(self.unit.further_argument(value.ty, is_inout)));
            }
        }
        let args = self.draft.close_list(start);
        if named + further.len() < call.args.len() {
            return self.failed();
        }
        let func = self.unit.instantiate(decl, &further);
        self.use_function(func, !further.is_empty(), self.span(call.node));
        self.call_of(func, args, declared.result, self.span(call.node))
    }
}
