//! The formatter. `plan` decides what may stand between each two tokens, and `write` which lists to break.
//!
//! Invariant: every token and comment is copied once, in order, and only white space and `let` differ. The layout
//! depends on nothing but the tokens, the comments and the blank lines, which it keeps: so a second run changes nothing.

mod plan;
mod write;

use std::cell::RefCell;

use cerune_base::{Diagnostic, FileId, named_enum};
use cerune_syntax::{Parser, Source};

use plan::SpacingPlan;

named_enum! {
    /// What becomes of the optional `let` before a variable.
    #[derive(Default)]
    pub enum LetStyle {
        #[default]
        Preserve = "preserve",
        Show = "show",
        Hide = "hide",
    }
}

thread_local! {
    static SCRATCH: RefCell<(Parser, SpacingPlan)> = RefCell::default();
}

/// The formatted `text`, or its syntax errors. Uses the current `rayon` pool for a long text.
pub fn format(file: FileId, text: &str, lets: LetStyle) -> Result<String, Vec<Diagnostic>> {
    let source = Source::whole(file, text);
    match source.map_pieces(|piece| format_piece(piece, lets).ok()) {
        Some(pieces) => Ok(pieces.concat()),
        None => format_piece(source, lets),
    }
}

fn format_piece(source: Source, lets: LetStyle) -> Result<String, Vec<Diagnostic>> {
    SCRATCH.with_borrow_mut(|(parser, plan)| {
        let ast = parser.parse(source);
        if !ast.diagnostics.is_empty() {
            return Err(ast.diagnostics.clone());
        }
        plan.make(source, ast, lets);
        Ok(write::write(source, &ast.comments, plan))
    })
}
