//! Tokens and syntax trees of Cerune, for the compiler, the formatter and the language server alike.
//!
//! Invariant: any text gives an [`Ast`]. Where the text is wrong, the tree holds what could be understood, and the
//! diagnostics hold each independent fault once.

mod ast;
mod extension;
mod implied;
mod lexer;
pub mod literal;
mod operator;
mod parser;
mod parts;
mod print;
mod run;
mod source;
mod token;
pub mod v02_limits;

use cerune_base::{Diagnostic, FileId, Location};

pub use ast::{Ast, Binding, Item, Node, Tree};
pub use extension::{Extension, Extensions};
pub use implied::Implied;
use lexer::{Lexer, Words};
pub use operator::{BinaryOp, Cast, Primitive, UnaryOp};
pub use parts::*;
pub use print::{print_ast, print_tokens};
pub use run::Run;
pub use source::Source;
pub use token::{Comment, CommentKind, Role, Token, TokenKind};

/// How deep brackets, blocks, and chains of prefix or postfix operators may go.
pub const MAX_NESTING: u32 = 1000;
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The lexer and the parser each stop reporting here: such a file is not Cerune at all.
const MAX_ERRORS: usize = 500;

/// One worker's buffers. Once they have grown, parsing another file allocates nothing but new names.
#[derive(Default)]
pub struct Parser {
    words: Words,
    stacks: parser::Stacks,
    ast: Ast,
}

impl Parser {
    pub fn parse(&mut self, source: Source) -> &Ast {
        self.ast.clear();
        Lexer::new(source, &mut self.words, &mut self.ast).read_all();
        parser::parse(source, &mut self.stacks, &mut self.ast);
        &self.ast
    }

    /// The tree with the bodies of most functions left empty. `None` if the source must be parsed whole, as one with an
    /// error must.
    pub fn outline(&mut self, source: Source) -> Option<&Ast> {
        self.ast.clear();
        Lexer::new(source, &mut self.words, &mut self.ast).read_outline();
        parser::parse(source, &mut self.stacks, &mut self.ast);
        let ast = &self.ast;
        let outlines = ast.items.iter().filter(|item| ast.is_outline(item)).count();
        (ast.diagnostics.is_empty() && outlines == ast.skipped.len()).then_some(ast)
    }
}

/// The imports at the top of a file, at a cost that does not depend on the rest of it. Errors are left to the parse.
pub fn scan_imports(text: &str) -> Vec<Import> {
    let source = Source::whole(FileId::NONE, text);
    let Parser { mut words, mut stacks, mut ast } = Parser::default();
    Lexer::new(source, &mut words, &mut ast).read_imports();
    parser::parse(source, &mut stacks, &mut ast);
    ast.imports
}

fn nesting_error(location: Location) -> Diagnostic {
    Diagnostic::new(location, format!("nesting is deeper than the limit of {MAX_NESTING}"))
        .note("give an inner part a name of its own, as a variable or a function")
}
