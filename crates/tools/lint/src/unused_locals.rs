//! Variables, bindings and parameters that nothing mentions.

use cerune_base::{Set, Span, Symbol};
use cerune_uir::{DeclKind, Linkage, LocalId, LocalKind, Loop, Node};

use crate::declaration::Declaration;
use crate::module::is_excused;
use crate::unused_items::References;
use crate::{Finding, Rule};

pub fn find(declaration: &Declaration, references: &References) -> Vec<Finding> {
    let mut is_needed = vec![false; declaration.locals.len()];
    let mut need = |first: LocalId, count: u32| is_needed[first.0 as usize..][..count as usize].fill(true);
    for (id, node) in declaration.nodes() {
        match node {
            // Whoever calls a closure decides its parameters, and a range may only count the repetitions.
            Node::Closure(closure) => {
                need(declaration.code.closures[closure].first_local, declaration.code.closures[closure].params)
            }
            Node::Loop { head, .. } if let Loop::Range { local, .. } = declaration.code.loops[head] => need(local, 1),
            _ => declaration.mentioned_local(id).into_iter().for_each(|local| need(local, 1)),
        }
    }
    // Other code may dictate the signature.
    if let DeclKind::Function { params, linkage, .. } = declaration.syntax.kind
        && (linkage != Linkage::Internal || declaration.syntax.is_public || references.is_value(declaration.syntax))
    {
        need(LocalId(0), params);
    }
    let unused = (0..).map(LocalId).zip(declaration.locals).filter(|&(id, local)| {
        let name = local.name.symbol;
        !(is_needed[id.0 as usize] || is_excused(name) || name == Symbol::SELF || declaration.may_bind_nothing(local))
    });
    let unused: Vec<_> = unused.map(|(id, _)| id).collect();
    if unused.is_empty() {
        return Vec::new();
    }
    let bindings = declaration.nodes().flat_map(|(_, node)| declaration.bindings(node));
    let short_forms: Set<_> = bindings.filter(|&(_, is_short)| is_short).map(|(local, _)| local).collect();
    let taken: Set<_> = declaration.locals.iter().map(|local| local.name.symbol).collect();
    unused.into_iter().map(|id| report(declaration, id, short_forms.contains(&id), &taken)).collect()
}

fn report(declaration: &Declaration, id: LocalId, is_short_form: bool, taken: &Set<Symbol>) -> Finding {
    let local = declaration.local(id);
    let (name, span) = (local.name.symbol, declaration.absolute(local.name.span));
    let noun = if local.kind == LocalKind::Parameter { "parameter" } else { "variable" };
    let diagnostic = declaration.diagnostic(local.name.span, format!("unused {noun} `{name}`"));
    let marked = Symbol::intern(&format!("_{name}"));
    let diagnostic = if local.kind == LocalKind::Pattern {
        let start =
            declaration.removal_of_mut(id).filter(|_| local.is_writable).map_or(span.start, |(span, _)| span.start);
        let wildcard = if is_short_form { format!("{name}: _") } else { "_".to_owned() };
        diagnostic.fix("ignore this part", [(Span::new(start, span.end), wildcard)])
    } else if taken.contains(&marked) || declaration.module.constants.contains(&marked) {
        diagnostic.note("a name that starts with `_` says that this is meant")
    } else {
        diagnostic.fix("if this is meant, start the name with `_`", [(span, marked.as_str())])
    };
    Finding { rule: Rule::UnusedVariable, diagnostic }
}
