//! The parameter and result types of functions, constants, tests and defaults.

use cerune_base::{FuncId, Symbol};
use cerune_hir::{FunctionKind, Instance, Param, Signature, Type, TypeId};
use cerune_uir::{self as uir, DeclKind, Linkage};

use crate::checker::{Checker, Worker};
use crate::report::Report;
use crate::unit::{Unit, publish};

pub(crate) struct Declared {
    pub signature: Signature,
    pub report: Report,
}

impl Unit {
    #[inline]
    pub(crate) fn declared(&self, worker: &mut Worker, func: FuncId) -> &Declared {
        publish::<Box<_>>(&self.functions[func].declared, || self.resolve_signature(worker, func))
    }

    #[inline(never)]
    fn resolve_signature(&self, worker: &mut Worker, func: FuncId) -> Box<Declared> {
        let (decl, args) = self.origin(func);
        let mut checker = Checker::new(self, worker, decl, args);
        let signature = checker.signature(func);
        Box::new(Declared { signature, report: checker.take_report() })
    }
}

impl Checker<'_> {
    /// Whether this is a generic declaration that is checked with no instance.
    pub fn is_template(&self) -> bool {
        self.args.is_empty() && !self.decl.generics.is_empty()
    }

    fn signature(&mut self, func: FuncId) -> Signature {
        let mut signature = Signature {
            name: self.decl.name.symbol,
            kind: FunctionKind::Plain,
            file: self.file.id,
            source: self.file.source.kind,
            params: Box::default(),
            result: TypeId::VOID,
        };
        match *self.unit.pool.instance(func) {
            Instance::Default { owner, field } => {
                signature.kind = FunctionKind::Default;
                signature.name = Symbol::intern(&self.unit.instance_name(func));
                signature.result = self.unit.shape(self.worker, owner).variants[0].fields[field as usize].ty;
                self.report.is_poisoned |= self.unit.completion(self.worker, signature.result).is_err();
            }
            _ if self.is_template() => {}
            _ => self.fill_signature(&mut signature),
        }
        signature
    }

    pub fn fill_signature(&mut self, signature: &mut Signature) {
        self.is_exposed = self.decl.is_public;
        match self.decl.kind {
            DeclKind::Function { linkage, params, result, .. } => {
                let params = self.locals[..params as usize].iter().map(|local| Param {
                    name: local.name.symbol,
                    ty: local.annotation.get().map_or(TypeId::ERROR, |annotation| self.written_type(annotation)),
                    is_inout: local.is_writable,
                });
                signature.params = params.collect();
                signature.result = result.get().map_or(TypeId::VOID, |result| self.written_type(result));
                self.report.is_poisoned |= signature.params.iter().any(|param| param.ty == TypeId::ERROR);
                if linkage != Linkage::Internal {
                    signature.kind =
                        if linkage == Linkage::Extern { FunctionKind::Extern } else { FunctionKind::Export };
                    self.check_c_signature(signature, result);
                }
            }
            DeclKind::Constant { ty, .. } => {
                signature.kind = FunctionKind::Constant;
                signature.result = self.written_type(ty);
            }
            DeclKind::Test { .. } => signature.kind = FunctionKind::Test,
            DeclKind::TopLevel { .. } => (signature.kind, signature.name) = (FunctionKind::TopLevel, Symbol::MAIN),
            DeclKind::Type { .. } => {}
        }
        self.is_exposed = false;
    }

    /// Reports the types that cannot cross to or from C.
    fn check_c_signature(&mut self, signature: &Signature, result: uir::NodeId) {
        let is_extern = signature.kind == FunctionKind::Extern;
        let is_plain = |ty: TypeId| ty.is_scalar() || ty == TypeId::ERROR || ty == TypeId::VOID;
        for (param, local) in signature.params.iter().zip(self.locals) {
            let is_buffer = matches!(*self.unit.pool.ty(param.ty), Type::Dynamic { element } if element.is_number());
            let (fits, rule) = match (is_extern, param.is_inout) {
                (false, _) => {
                    (is_plain(param.ty) && !param.is_inout, "an `export fn` takes numbers and `bool`, by value")
                }
                (true, true) => (
                    is_plain(param.ty) || is_buffer,
                    "an `extern fn` takes `inout` of a number, a `bool` or a dynamic array of numbers",
                ),
                (true, false) => (
                    is_plain(param.ty) || is_buffer || param.ty == TypeId::STRING,
                    "an `extern fn` takes numbers, `bool`, `string` and dynamic arrays of numbers",
                ),
            };
            if !fits && let Some(annotation) = local.annotation.get() {
                let written = format!("{}{}", if param.is_inout { "inout " } else { "" }, self.type_name(param.ty));
                self.error(self.diagnostic(self.span(annotation), format!("`{written}` cannot cross to C")).note(rule));
            }
        }
        if !is_plain(signature.result) {
            let message = format!("`{}` cannot cross to C", self.type_name(signature.result));
            self.error(self.diagnostic(self.span(result), message).note("a result must be a number, `bool` or `void`"));
        }
    }
}
