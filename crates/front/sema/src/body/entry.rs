//! The function that runs a `main` which returns a `Result`.

use cerune_base::{NodeId, Span, Symbol};
use cerune_hir::{Bits, FunctionKind, GenericArg, LocalId, Node, Program, TypeId, Value};
use cerune_stdlib::HostFn;
use cerune_uir::{self as uir, DeclKind, Linkage};

use crate::checker::Checker;
use crate::wording;

/// What the entry calls on an `Err`. Their modules must be loaded, whatever the program imports.
pub const FALLIBLE_MAIN_NEEDS: [HostFn; 2] = [HostFn::WriteError, HostFn::Exit];

/// Whether `decl` is a `main` that has a result, and is otherwise right.
pub fn is_fallible_main(decl: &uir::Decl) -> bool {
    decl.name.symbol == Symbol::MAIN
        && decl.generics.is_empty()
        && matches!(decl.kind, DeclKind::Function { linkage: Linkage::Internal, params: 0, result, .. } if result != uir::NodeId::NONE)
}

impl Checker<'_> {
    /// `match main() { Ok(_) => {} Err(error) => { write_error(f"error: {error}\n"); exit(1); } }`.
    pub(super) fn check_entry(&mut self) {
        self.start_body(FunctionKind::TopLevel, TypeId::VOID);
        let (unit, span) = (self.unit, self.decl.name.span);
        let main = unit.instantiate(self.id, &[]);
        let result = self.use_function(main, false, span).result;
        let Some(error_type) = self.error_type(result) else {
            return if result == TypeId::ERROR { self.poison() } else { self.error(wording::bad_main(self.at(span))) };
        };
        self.extension(span, "a `main` that returns a `Result`");
        self.check_transparent(error_type, span, "print");
        let args = self.draft.body.lists.push(&[]);
        let subject = self.draft.push(Node::Call { func: main, args }, result, span);
        let (holder, error) = self.payload_holder(result, 1, error_type, span);
        let text = |text: &str| Node::Const(unit.pool.intern_value(Value::String(text.into())));
        let [before, after] = ["error: ", "\n"].map(|piece| self.draft.push(text(piece), TypeId::STRING, span));
        let parts = self.draft.body.lists.push(&[before, error, after]);
        let message = self.draft.push(Node::Concat { parts }, TypeId::STRING, span);
        let status = self.draft.push(Node::Scalar(Bits::new(1)), TypeId::U8, span);
        let [write_error, exit] = FALLIBLE_MAIN_NEEDS;
        let failure = [self.call_host(write_error, message, span), self.call_host(exit, status, span)];
        let arms = [(LocalId::NONE, self.statement_block(&[], span)), (holder, self.statement_block(&failure, span))];
        let choice = self.two_way_match(subject, arms, TypeId::VOID, span);
        self.draft.body.root = self.statement_block(&[choice], span);
    }

    /// The `E` of `Result<(), E>`.
    fn error_type(&self, result: TypeId) -> Option<TypeId> {
        let (decl, &[GenericArg::Type(value), GenericArg::Type(error)]) = self.unit.declaration(result)? else {
            return None;
        };
        (Some(decl) == self.prelude_type(Symbol::RESULT) && self.unit.tuple_parts(value)?.is_empty()).then_some(error)
    }

    fn call_host(&mut self, function: HostFn, argument: NodeId, span: Span) -> NodeId {
        let func = self.unit.bundled(function.module(), function.name(), &[]);
        self.use_function(func, false, span);
        let args = self.draft.body.lists.push(&[argument]);
        let value = self.draft.push(Node::Call { func, args }, TypeId::VOID, span);
        self.draft.push(Node::Discard { value }, TypeId::VOID, span)
    }
}
