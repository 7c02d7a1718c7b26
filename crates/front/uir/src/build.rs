//! Takes a file from text to untyped IR, a long one in pieces on several workers.

use std::cell::RefCell;

use cerune_base::{Diagnostic, FileId, Map, Span};
use cerune_syntax::{Parser, Source, v02_limits};

use crate::lower::{lower, lower_alone};
use crate::scopes::Scopes;
use crate::{Decl, DeclKind, File};

thread_local! {
    static SCRATCH: RefCell<(Parser, Scopes)> = RefCell::default();
}

/// The untyped IR of `text`, and its syntax errors in source order. Uses the current `rayon` pool for a long text.
pub fn build(file: FileId, text: &str) -> (File, Vec<Diagnostic>) {
    let source = Source::whole(file, text);
    let pieces = source.map_pieces(|piece| {
        let (built, errors) = build_piece(piece);
        errors.is_empty().then_some(built)
    });
    if let Some(whole) = pieces.and_then(join) {
        return (whole, Vec::new());
    }
    let (mut whole, errors) = build_piece(source);
    if !errors.is_empty()
        && let Some(outline) = outline(file, text)
    {
        confine_errors(&mut whole, file, text, &outline);
    }
    (whole, errors)
}

/// As [`build`], for a text that has this `outline`. Each declaration has the same place in both.
pub fn fill_in(file: FileId, text: &str, outline: &File) -> (File, Vec<Diagnostic>) {
    let (mut whole, errors) = build_piece(Source::whole(file, text));
    if !errors.is_empty() {
        confine_errors(&mut whole, file, text, outline);
    }
    (whole, errors)
}

/// Gives `whole` the declarations of its `outline`, whatever recovery made of them. So an error within a function
/// whose braces match never changes what the file declares, and analysis can start from the outline.
fn confine_errors(whole: &mut File, file: FileId, text: &str, outline: &File) {
    let key = |decl: &Decl| (decl.span.start, decl.signature_hash);
    let mut recovered: Map<_, _> = whole.decls.drain(..).map(|decl| (key(&decl), decl)).collect();
    for decl in &outline.decls {
        let recovered = recovered.remove(&key(decl));
        let parsed = if decl.is_outline { complete(file, text, decl, None) } else { Some(decl.clone()) };
        let broken = || Decl { has_errors: true, is_outline: false, ..recovered.unwrap_or_else(|| decl.clone()) };
        whole.decls.push(parsed.unwrap_or_else(broken));
    }
    whole.has_lost_decls |= recovered.values().any(|decl| !matches!(decl.kind, DeclKind::TopLevel { .. }));
    whole.imports.clone_from(&outline.imports);
    whole.is_modular = outline.is_modular;
}

/// As [`build`], but most functions are only outlines. `None` for a text that must be built whole.
pub fn outline(file: FileId, text: &str) -> Option<File> {
    let source = Source::whole(file, text);
    let outline = |piece| SCRATCH.with_borrow_mut(|(parser, scopes)| Some(lower(parser.outline(piece)?, text, scopes)));
    source.map_pieces(outline).and_then(join).or_else(|| outline(source))
}

/// The whole of a function that is an outline in `text`, in the storage of `spare`. `None` if it has a syntax error,
/// which [`fill_in`] reports.
pub fn complete(file: FileId, text: &str, outline: &Decl, spare: Option<Decl>) -> Option<Decl> {
    SCRATCH.with_borrow_mut(|(parser, scopes)| {
        let ast = parser.parse(Source { file, text, part: outline.span });
        let ([item], [], []) = (&ast.items[..], &ast.imports[..], &ast.diagnostics[..]) else { return None };
        (item.span == outline.span).then(|| lower_alone(ast, text, outline, spare.map(|spare| spare.code), scopes))
    })
}

/// Where `text` first nests more deeply than the reference implementation allows, and the limit that it passes.
pub fn first_excess_over_v02(file: FileId, text: &str) -> Option<(Span, String)> {
    SCRATCH.with_borrow_mut(|(parser, _)| v02_limits::first_excess(parser.parse(Source::whole(file, text))))
}

fn build_piece(source: Source) -> (File, Vec<Diagnostic>) {
    SCRATCH.with_borrow_mut(|(parser, scopes)| {
        let ast = parser.parse(source);
        (lower(ast, source.text, scopes), ast.diagnostics.clone())
    })
}

/// `None` if top-level statements lie in more than one piece, since they share a scope.
fn join(pieces: Vec<File>) -> Option<File> {
    let mut whole =
        File { decls: Vec::with_capacity(pieces.iter().map(|piece| piece.decls.len()).sum()), ..File::default() };
    let mut script = None;
    for mut piece in pieces {
        if let Some(statements) = piece.decls.pop_if(|decl| matches!(decl.kind, DeclKind::TopLevel { .. }))
            && script.replace(statements).is_some()
        {
            return None;
        }
        whole.imports.append(&mut piece.imports);
        whole.decls.append(&mut piece.decls);
        whole.is_modular |= piece.is_modular;
        piece.extensions.retain(|later| whole.extensions.iter().all(|known| known.name != later.name));
        whole.extensions.append(&mut piece.extensions);
    }
    whole.decls.extend(script);
    Some(whole)
}
