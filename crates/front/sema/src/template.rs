//! Checks a generic declaration apart from any instance: only its names, as the language asks.

use cerune_uir::{self as uir, DeclKind, Linkage, Node};

use crate::checker::Checker;
use crate::files::Namespace;

impl Checker<'_> {
    pub fn check_template(&mut self) {
        self.skips_constants = true;
        self.check_generic_names();
        let DeclKind::Function { linkage, params, result, .. } = self.decl.kind else {
            self.check_member_names();
            self.resolve_variants();
            return self.resolve_mentions();
        };
        if linkage != Linkage::Internal {
            self.error_at(self.decl.name.span, "a function that C calls or defines cannot be generic");
        }
        let params = &self.locals[..params as usize];
        for param in params {
            if param.redeclares {
                self.redeclared(param);
            } else if self.generic_named(param.name.symbol).is_some() {
                self.check_local_name(param);
            }
        }
        if self.unit.is_modular {
            self.is_exposed = self.decl.is_public;
            for written in params.iter().map(|param| param.annotation).chain([result]).filter_map(uir::NodeId::get) {
                self.named_type(written);
            }
            self.is_exposed = false;
            self.resolve_mentions();
        }
    }

    /// Resolves every type, function and constant that the declaration names.
    fn resolve_mentions(&mut self) {
        let decl = self.decl;
        decl.each_pattern_path(&mut |path| {
            if self.predeclared_variant(path).is_none() {
                self.resolve_constructor_name(path)
            }
        });
        for local in self.locals {
            if !self.names_constant(local) {
                self.check_local_name(local);
            }
            local.annotation.get().map(|annotation| self.named_type(annotation));
        }
        for (node, id) in self.code[self.decl.nodes].iter().zip((self.decl.nodes.start..).map(uir::NodeId)) {
            match *node {
                Node::Convert { target, .. } => _ = self.named_type(target),
                Node::Repeat { length, .. } => _ = self.length(length),
                Node::Call { callee, .. } if self.code.called_local(id).is_none() => self.resolve_callee_name(callee),
                Node::Closure(closure) => {
                    _ = self.code.closures[closure].result.get().map(|result| self.named_type(result))
                }
                Node::Build { path, .. } => self.resolve_constructor_name(path),
                Node::Path(path) => self.resolve_any(path),
                _ => {}
            }
        }
    }

    fn resolve_callee_name(&mut self, path: uir::PathId) {
        if let Some(crate::body::Callee::Declared(decl)) = self.callee(path) {
            if self.unit.syntax(decl).owner.get().is_some() {
                self.given_arguments(decl, path, Self::named_type);
            } else if !self.path_args(path).is_empty() {
                self.generic_arguments(decl, path, Self::named_type);
            } else if !self.unit.syntax(decl).generics.is_empty() {
                self.extension(self.path_span(path), "an inferred type argument");
            }
        }
    }

    fn resolve_constructor_name(&mut self, path: uir::PathId) {
        let Some(lookup) = self.lookup(path) else { return };
        if self.find(lookup, Namespace::Type).is_none() {
            self.unknown_constructor(lookup);
        }
    }

    /// A path may stand for a type or for a value. The former have been resolved in their places, with better words.
    fn resolve_any(&mut self, path: uir::PathId) {
        let Some(lookup) = self.lookup(path) else { return };
        if self.find_member(lookup).is_some() {
            return;
        }
        if lookup.names.len() > 1 {
            return self.resolve_constructor_name(path);
        }
        let is_known = (!lookup.is_qualified && self.generic_named(lookup.names[0].symbol).is_some())
            || self.find(lookup, Namespace::Constant).is_some()
            || self.find(lookup, Namespace::Type).is_some()
            || self.find(lookup, Namespace::Function).is_some()
            || self.predeclared_variant(path).is_some();
        match (is_known, lookup.is_qualified) {
            (true, _) => {}
            (false, true) => self.unknown(lookup, Namespace::Constant),
            (false, false) => self.unknown_value(lookup),
        }
    }
}
