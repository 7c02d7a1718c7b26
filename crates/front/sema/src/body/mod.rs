//! Checks one body and builds its HIR, in one walk over its UIR.
//!
//! Invariant: wherever an expression has the type `ERROR`, the report has failed. `ERROR` fits everywhere, and as an
//! expectation it excuses what cannot be typed alone, so one fault gives one message. A failed body is never shown
//! to a later stage.

mod boxed;
mod branch;
mod builtin;
mod call;
mod closure;
mod compare;
mod construct;
mod coverage;
mod decision;
mod defaults;
mod draft;
mod each;
mod entry;
mod expression;
mod format;
mod function_value;
mod infer;
mod is;
mod jump;
mod literal;
mod loan;
mod lookup;
mod method;
mod mismatch;
mod operator;
mod path;
mod pattern;
mod place;
mod raw;
mod statement;
mod tuple;
mod unknown_method;
mod variadic;
mod variant;

use cerune_base::crash::Blame;
use cerune_base::{FuncId, NodeId, Span, Symbol};
use cerune_hir::{Body, FunctionKind, Instance, Local, LocalId, Node, Signature, TypeId};
use cerune_uir::{self as uir, DeclKind};

pub(crate) use call::Callee;
pub(crate) use draft::{Draft, Mark};
pub use entry::{FALLIBLE_MAIN_NEEDS, is_fallible_main};
pub(crate) use infer::Scheme;
use mismatch::Because;
use statement::Flow;

use crate::checker::{Checker, Worker};
use crate::report::Report;
use crate::unit::Unit;

/// A checked expression.
#[derive(Clone, Copy)]
pub(crate) struct Typed {
    node: NodeId,
    ty: TypeId,
}

pub(crate) struct Analyzed {
    pub func: FuncId,
    pub body: Body,
    pub report: Report,
}

/// No expectation.
const ANY: TypeId = TypeId::NONE;

impl Unit {
    /// Checks any function but a closure, and gives the closures that it holds too.
    pub(crate) fn analyze(&self, worker: &mut Worker, func: FuncId) -> (Analyzed, Vec<Analyzed>) {
        let (decl, args) = self.origin(func);
        let declared = self.declared(worker, func);
        if let Instance::Adapter(target) = *self.pool.instance(func) {
            let body = self.adapter_body(&declared.signature, target);
            return (Analyzed { func, body, report: Report::default() }, Vec::new());
        }
        let _blame = Blame(|| self.instance_name(func));
        self.with_syntax(decl, |syntax| {
            let mut checker = Checker::reading(self, worker, decl, syntax, args, Draft::spare());
            checker.func = func;
            checker.report.is_poisoned = declared.report().has_failed() || syntax.has_errors;
            match *self.pool.instance(func) {
                _ if checker.is_template() => checker.check_template(),
                Instance::Entry { .. } => checker.check_entry(),
                Instance::Default { field, .. } => checker.check_body(&declared.signature, Some(field)),
                _ => checker.check_body(&declared.signature, None),
            }
            let (body, report) = (checker.draft.finish(), checker.take_report());
            checker.draft.put_away();
            (Analyzed { func, body, report }, checker.closures)
        })
    }
}

/// The expression that the body of a constant or default returns.
pub(crate) fn returned_value(body: &Body) -> NodeId {
    let mut value = body.root;
    for _block_then_return in 0..2 {
        body.each_child(value, |child| value = child);
    }
    value
}

impl Checker<'_> {
    pub fn start_body(&mut self, kind: FunctionKind, result: TypeId) {
        self.draft.start(self.locals.len(), kind, result);
    }

    /// Checks the code of this declaration, or else the default of its `field`.
    pub fn check_body(&mut self, signature: &Signature, field: Option<u32>) {
        self.start_body(signature.kind, signature.result);
        // What a call passes for `...` has no local.
        for (param, local) in signature.params.iter().zip(0..self.locals.len() as u32) {
            self.declare(uir::LocalId(local), param.ty);
        }
        let (value, annotation) = match (self.decl.kind, field) {
            (DeclKind::Function { body, .. } | DeclKind::Test { body } | DeclKind::TopLevel { body }, _) => {
                return self.check_statements(body);
            }
            (DeclKind::Constant { value, ty }, _) => (value, ty),
            (DeclKind::Type { .. }, field) => {
                let field = self.unit.fields(self.id, 0)[field.unwrap_or(0) as usize];
                (field.default, field.ty)
            }
        };
        let value = self.check(value, signature.result, Because::Annotation(annotation));
        self.draft.body.root = self.draft.returning(value);
    }

    fn check_statements(&mut self, body: uir::NodeId) {
        let Some(body) = body.get() else { return };
        let flow;
        (self.draft.body.root, flow) = self.block(body);
        let (result, name) = (self.draft.result, self.decl.name);
        if result == TypeId::VOID || result == TypeId::ERROR {
            return;
        }
        match flow {
            Flow::Returns => {}
            Flow::Ends => self.extension(name.span, "a path that ends without `return`"),
            Flow::Continues | Flow::Jumps => {
                let end = self.span(body).end;
                let error = self
                    .diagnostic(name.span, format!("`{}` may end without returning a value", name.symbol))
                    .label(format!("this must return `{}` on every path", self.type_name(result)))
                    .related(self.at(Span::new(end.saturating_sub(1), end)), "a path can reach this end");
                let error = match self.payload(result, Symbol::RESULT) {
                    Some(value) if self.is_unit(value) => error.note("end it with `return Ok(());`"),
                    _ if self.is_unit(result) => error.note("a function that gives nothing has the result `void`"),
                    _ => error,
                };
                self.error_unless_broken(self.decl, error);
            }
        }
    }

    /// Gives a local its type, and its id in the HIR.
    #[inline]
    fn declare(&mut self, id: uir::LocalId, ty: TypeId) -> LocalId {
        let local = &self.locals[id.0 as usize];
        if local.redeclares && self.draft.locals[local.hides.0 as usize] != pattern::UNBOUND {
            self.redeclared(local);
        }
        self.check_local_name(local);
        let name = Some(local.name.symbol).filter(|&name| name != Symbol::MISSING);
        if name.is_some() {
            self.mention_local(local.name.span, id, ty);
        }
        let row =
            Local { name, ty, is_writable: local.is_writable, is_part: false, is_box: false, span: local.name.span };
        let declared = self.draft.body.locals.push(row);
        self.draft.locals[id.0 as usize] = (declared, ty);
        declared
    }

    /// A local that the source does not name.
    fn nameless_local(&mut self, ty: TypeId, span: Span) -> LocalId {
        self.draft.body.locals.push(Local { name: None, ty, is_writable: false, is_part: false, is_box: false, span })
    }

    /// Adds the HIR for the UIR node `from`.
    #[inline(always)]
    fn emit(&mut self, from: uir::NodeId, node: Node, ty: TypeId) -> Typed {
        Typed { node: self.draft.push(node, ty, self.span(from)), ty }
    }

    /// Stands for an expression with an error, whose type may still be known.
    #[cold]
    fn failed_as(&mut self, ty: TypeId) -> Typed {
        debug_assert!(self.report.has_failed());
        Typed { node: self.draft.push(Node::Flush, ty, Span::default()), ty }
    }

    fn failed(&mut self) -> Typed {
        self.failed_as(TypeId::ERROR)
    }

    /// Reports `error`, and stands for the expression that has it.
    #[cold]
    fn fail(&mut self, error: cerune_base::Diagnostic) -> Typed {
        self.error(error);
        self.failed()
    }

    #[cold]
    fn fail_at(&mut self, node: uir::NodeId, message: impl Into<String>) -> Typed {
        self.fail(self.diagnostic(self.span(node), message))
    }

    /// Looks for errors within operands whose user has already failed.
    #[cold]
    fn check_orphans(&mut self, operands: impl IntoIterator<Item = uir::NodeId>) -> Typed {
        for operand in operands {
            match self.code.nodes[operand] {
                uir::Node::Inout { place } => self.place(place),
                _ => self.expression(operand, TypeId::ERROR),
            };
        }
        self.failed()
    }
}
