//! What a file offers to those who import it.

use cerune_base::{Diagnostic, SourceText, Span};
use cerune_syntax::{self as syntax, Ast, DeclKind, Linkage, Parser, TokenKind};

use crate::comment;

/// A constant's value is left out if it would make the declaration longer than this.
const LONGEST_CONSTANT: usize = 100;

/// A package, or the standard library.
pub struct Library {
    pub title: String,
    /// Markdown.
    pub introduction: String,
    pub modules: Vec<Module>,
}

pub struct Module {
    /// What an `import` calls it. `None` for the declarations that every file has.
    pub import_path: Option<String>,
    /// Tells it from all others, and is what [`Self::imports`] are resolved to.
    pub key: String,
    pub source: String,
    /// Markdown.
    pub overview: String,
    /// Each alias, with its path as it is written. Whoever can resolve one puts the module's key in its place.
    pub imports: Vec<(String, String)>,
    /// Those that are `pub` or `export`, in source order.
    pub items: Vec<Item>,
    /// In `source`.
    pub errors: Vec<Diagnostic>,
}

pub struct Item {
    /// Of a function that is declared under a type, `Type::member`.
    pub name: String,
    pub kind: DeclKind,
    /// As it is written, without `pub`, a function's body or the fields of an opaque type.
    pub declaration: String,
    /// Markdown.
    pub description: String,
    pub line: u32,
}

impl Module {
    pub fn new(import_path: Option<String>, key: String, text: &str) -> Self {
        let (source, mut parser) = (SourceText::new(comment::normalized(text)), Parser::default());
        let text = source.as_str();
        let ast = comment::parse(&mut parser, text);
        let is_offered = |item: &&syntax::Item| {
            item.is_public || matches!(item.kind, DeclKind::Function { linkage: Linkage::Export, .. })
        };
        let describe = |item: &syntax::Item| Item {
            name: item.name.symbol.as_str().to_owned(),
            kind: item.kind,
            declaration: declaration(ast, text, item),
            description: comment::prose(&text[ast.doc_above(text, item.span.start).range()]),
            line: source.position(item.span.start).line,
        };
        let alias = |import: &syntax::Import| (import.alias.symbol.as_str().to_owned(), import.path.to_string());
        Self {
            import_path,
            key,
            overview: comment::prose(&text[comment::overview(ast, text).range()]),
            imports: ast.imports.iter().map(alias).collect(),
            items: comment::declarations(ast).filter(is_offered).map(describe).collect(),
            errors: ast.diagnostics.clone(),
            source: text.to_owned(),
        }
    }

    pub fn title(&self) -> &str {
        self.import_path.as_deref().unwrap_or("Option and Result")
    }

    /// A fitting name to import it under.
    pub fn alias(&self) -> Option<String> {
        let last = self.import_path.as_ref()?.rsplit([':', '/']).next()?;
        let name = last.trim_end_matches(".ceru").replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let is_keyword = TokenKind::ALL.iter().any(|kind| kind.is_keyword() && kind.name() == name);
        let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic()) && !is_keyword;
        Some(if is_name { name } else { "lib".to_owned() })
    }
}

impl Item {
    /// The type that it is declared under.
    pub fn owner(&self) -> Option<&str> {
        self.name.split_once("::").map(|(owner, _)| owner)
    }
}

fn declaration(ast: &Ast, text: &str, item: &syntax::Item) -> String {
    let start = if item.is_public { ast.token_from(item.span.start + 1).span.start } else { item.span.start };
    let whole = Span::new(start.min(item.span.end), item.span.end);
    let before = |kind: TokenKind| {
        let tokens = &ast.tokens[ast.tokens.partition_point(|token| token.span.start < whole.start)..];
        let found = tokens.iter().take_while(|token| token.span.start < whole.end).find(|token| token.kind == kind);
        text[whole.start as usize..found.map_or(whole.end, |token| token.span.start) as usize].trim_end()
    };
    match item.kind {
        DeclKind::Function { linkage: Linkage::Extern, .. } => text[whole.range()].trim_end_matches(';').to_owned(),
        DeclKind::Function { .. } | DeclKind::Type { is_opaque: true, .. } => before(TokenKind::OpenBrace).to_owned(),
        DeclKind::Constant { .. } if whole.range().len() > LONGEST_CONSTANT => before(TokenKind::Equal).to_owned(),
        _ => text[whole.range()].to_owned(),
    }
}
