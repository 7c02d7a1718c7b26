//! The parameter and result types of functions, constants, tests and defaults.

use cerune_base::{FuncId, Symbol};
use cerune_hir::{FunctionKind, Instance, Param, Signature, TypeId};
use cerune_uir::{DeclKind, Linkage};

use crate::checker::{Checker, Worker};
use crate::report::PackedReport;
use crate::unit::{Unit, publish};

pub(crate) struct Declared {
    pub signature: Signature,
    report: PackedReport,
}

impl Declared {
    #[inline]
    pub fn report(&self) -> &PackedReport {
        &self.report
    }
}

impl Unit {
    #[inline]
    pub(crate) fn declared(&self, worker: &mut Worker, func: FuncId) -> &Declared {
        publish(&self.functions[func].declared, || self.resolve_signature(worker, func))
    }

    #[inline(never)]
    fn resolve_signature(&self, worker: &mut Worker, func: FuncId) -> Declared {
        if let Some(signature) = self.indirect_signature(worker, func) {
            return Declared { signature, report: crate::report::Report::default().into() };
        }
        let (decl, args) = self.origin(func);
        let mut checker = Checker::new(self, worker, decl, args);
        let signature = checker.signature(func);
        Declared { signature, report: checker.take_report().into() }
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
            fixed_params: None,
            result: TypeId::VOID,
        };
        match *self.unit.pool.instance(func) {
            Instance::Default { owner, field } => {
                signature.kind = FunctionKind::Default;
                signature.name = Symbol::intern(&self.unit.instance_name(func));
                signature.result = self.unit.shape(self.worker, owner).variants[0].fields[field as usize].ty;
                self.report.is_poisoned |= self.unit.completion(self.worker, signature.result).is_err();
            }
            Instance::Entry { .. } => {
                (signature.kind, signature.name) = (FunctionKind::TopLevel, Symbol::intern("main.entry"))
            }
            _ if self.is_template() => self.check_owner(),
            _ => self.fill_signature(&mut signature),
        }
        signature
    }

    pub fn fill_signature(&mut self, signature: &mut Signature) {
        if self.decl.owner.get().is_some() {
            self.check_owner();
        }
        self.is_exposed = self.decl.is_public;
        match self.decl.kind {
            DeclKind::Function { linkage, params, is_variadic, result, .. } => {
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
                if linkage == Linkage::Extern {
                    self.add_variadic_part(signature, is_variadic);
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
}
