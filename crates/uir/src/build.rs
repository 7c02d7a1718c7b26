//! Takes a file from text to untyped IR, a long one in pieces on several workers.
//!
//! A cut is a guess: it follows a line that holds only `}`. If the piece before it parses with no error, then that
//! line closed an item, and was in no comment; and if the piece after it does too, no `else` was cut off. So pieces
//! that are all free of errors give just what the whole would. Otherwise the file is read again, in one piece.

use std::cell::RefCell;

use cerune_base::{Diagnostic, FileId, Span};
use cerune_syntax::{Parser, Source};
use rayon::prelude::*;

use crate::lower::lower;
use crate::scopes::Scopes;
use crate::{DeclKind, File};

/// The tokens and tree of this much text stay in a core's cache.
const PIECE_BYTES: usize = 32 << 10;

thread_local! {
    static SCRATCH: RefCell<(Parser, Scopes)> = RefCell::default();
}

/// The untyped IR of `text`, and its syntax errors in source order. Uses the current `rayon` pool for a long text.
pub fn build(file: FileId, text: &str) -> (File, Vec<Diagnostic>) {
    let pieces = cut(text);
    if pieces.len() > 1 {
        let built = pieces.into_par_iter().with_max_len(1).map(|part| {
            let (piece, errors) = build_piece(Source { file, text, part });
            errors.is_empty().then_some(piece)
        });
        if let Some(whole) = built.collect::<Option<Vec<File>>>().and_then(join) {
            return (whole, Vec::new());
        }
    }
    build_piece(Source::whole(file, text))
}

fn build_piece(source: Source) -> (File, Vec<Diagnostic>) {
    SCRATCH.with_borrow_mut(|(parser, scopes)| {
        let ast = parser.parse(source);
        (lower(ast, source.text, scopes), ast.diagnostics.clone())
    })
}

fn cut(text: &str) -> Vec<Span> {
    let bytes = text.as_bytes();
    let (mut pieces, mut start) = (Vec::new(), 0);
    while bytes.len() - start > 2 * PIECE_BYTES {
        let from = start + PIECE_BYTES;
        let mut ends = memchr::memmem::find_iter(&bytes[from..], b"\n}").filter_map(|at| {
            let after = from + at + 2;
            ["\n", "\r\n"]
                .into_iter()
                .find(|ending| text[after..].starts_with(ending))
                .map(|ending| after + ending.len())
        });
        let Some(end) = ends.next() else { break };
        pieces.push(Span::new(start as u32, end as u32));
        start = end;
    }
    pieces.push(Span::new(start as u32, bytes.len() as u32));
    pieces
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
