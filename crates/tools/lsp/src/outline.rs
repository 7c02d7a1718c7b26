//! What the editor shows of a whole file: its symbols, and the types that were inferred.

use cerune_base::{Set, Span};
use cerune_sema::{Mention, MentionKind};
use cerune_uir::{Decl, DeclKind, Name};
use lsp_types::{BaseSymbolInformation, DocumentSymbol, InlayHint, InlayHintKind, SymbolInformation, SymbolKind};

use crate::describe::heading;
use crate::params::{Whole, Within};
use crate::view::View;
use crate::workspace::Workspace;

const MOST_SYMBOLS: usize = 500;

fn symbol_kind(decl: &Decl) -> Option<SymbolKind> {
    match decl.kind {
        _ if decl.name.symbol.as_str().trim().is_empty() => None,
        DeclKind::Function { .. } if decl.is_method() => Some(SymbolKind::Method),
        DeclKind::Function { .. } | DeclKind::Test { .. } => Some(SymbolKind::Function),
        DeclKind::Type { is_enum, .. } => Some(if is_enum { SymbolKind::Enum } else { SymbolKind::Struct }),
        DeclKind::Constant { .. } => Some(SymbolKind::Constant),
        DeclKind::TopLevel { .. } => None,
    }
}

pub fn document_symbols(view: &View, _: Whole) -> Option<Vec<DocumentSymbol>> {
    let lines = view.lines();
    let symbols = view.decls().iter().filter_map(|decl| {
        let symbol = |name: Name, kind| {
            let range = lines.range(name.span.shifted(decl.span.start));
            DocumentSymbol::new(name.symbol.to_string(), None, kind, None, None, range, range, None)
        };
        let mut whole = symbol(decl.name, symbol_kind(decl)?);
        whole.range = lines.range(decl.span);
        match decl.kind {
            DeclKind::Type { is_alias: true, .. } | DeclKind::Function { .. } => {
                whole.detail = Some(heading(view, decl))
            }
            DeclKind::Type { is_enum: true, variants, .. } => {
                let variants = decl.code[variants].iter();
                whole.children = Some(variants.map(|variant| symbol(variant.name, SymbolKind::EnumMember)).collect());
            }
            DeclKind::Type { variants, .. } => {
                let fields = decl.code[variants].iter().flat_map(|only| &decl.code[only.fields]);
                whole.children = Some(fields.map(|field| symbol(field.name, SymbolKind::Field)).collect());
            }
            _ => {}
        }
        Some(whole)
    });
    Some(symbols.collect())
}

pub fn workspace_symbols(workspace: &Workspace, query: &str) -> Vec<SymbolInformation> {
    let (query, files) = (query.to_lowercase(), workspace.user_files(&workspace.programs));
    let decls = files.iter().flat_map(|view| view.decls().iter().map(move |decl| (view, decl)));
    let wanted = decls.filter(|(_, decl)| decl.name.symbol.as_str().to_lowercase().contains(&query));
    let symbols = wanted.filter_map(|(view, decl)| {
        let about = BaseSymbolInformation::new(decl.name.symbol.to_string(), symbol_kind(decl)?, None, None);
        Some(SymbolInformation::new(None, view.location(decl.name.span.shifted(decl.span.start)), about))
    });
    symbols.take(MOST_SYMBOLS).collect()
}

pub fn inlay_hints(view: &View, Within { range }: Within) -> Option<Vec<InlayHint>> {
    let (lines, asked) = (view.lines(), view.lines().span(range));
    let is_shown = |decl: &Decl| decl.span.start <= asked.end && asked.start <= decl.span.end;
    let inferred: Set<Span> = (view.decls().iter().filter(|decl| is_shown(decl)))
        .flat_map(|decl| {
            decl.code[decl.locals]
                .iter()
                .filter(|local| local.annotation.get().is_none())
                .map(|local| local.name.span.shifted(decl.span.start))
        })
        .filter(|span| asked.start <= span.start && span.end <= asked.end)
        .collect();
    let declared = view.mentions(is_shown).into_iter().filter(|mention| {
        matches!(mention.kind, MentionKind::Variable | MentionKind::Parameter) && inferred.contains(&mention.span)
    });
    let hints = declared.filter_map(|Mention { span, ty, .. }| {
        let (ty, rest) = (view.unit().type_name(ty?), &view.text()[span.end as usize..]);
        // After `n:` the hint fills the gap, and after `n: infer` it explains the word.
        let (after, label) = match rest.trim_start().strip_prefix(':') {
            Some(after) => after
                .trim_start()
                .strip_prefix("infer")
                .map_or((after, format!(" {ty}")), |after| (after, format!(" ({ty})"))),
            None => (rest, format!(": {ty}")),
        };
        let position = lines.position((view.text().len() - after.len()) as u32);
        Some(InlayHint::new(position, label.into(), Some(InlayHintKind::Type), None, None, None, None, None))
    });
    Some(hints.collect())
}
