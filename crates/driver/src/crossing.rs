//! What the runtime must know of a program's dealings with C, found from syntax so that it can gate the runtime's code.

use cerune_sema::Module;
use cerune_uir::{Decl, DeclKind, Linkage, Node};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Crossing {
    pub calls_c: bool,
    /// Output may be waiting in our buffer when control passes to C.
    pub shares_output: bool,
}

impl Crossing {
    pub fn of(modules: &[Module]) -> Self {
        let decls =
            || modules.iter().filter(|module| !module.source.kind.is_bundled()).flat_map(|module| &module.uir.decls);
        let has =
            |wanted| decls().any(|decl| matches!(decl.kind, DeclKind::Function { linkage, .. } if linkage == wanted));
        let prints = |decl: &Decl| {
            !matches!(decl.kind, DeclKind::Test { .. })
                && decl.code[decl.nodes].iter().any(|node| matches!(node, Node::Print { .. }))
        };
        let may_write = || modules.iter().any(|module| module.source.name == "std:io") || decls().any(prints);
        let calls_c = has(Linkage::Extern);
        Self { calls_c, shares_output: (calls_c || has(Linkage::Export)) && may_write() }
    }
}
