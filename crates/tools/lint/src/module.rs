//! The file that is being linted.

use cerune_base::{Diagnostic, FileId, Location, Set, SourceFile, Span, Symbol};
use cerune_uir::{self as uir, DeclKind};

use crate::{Finding, Linter, Rule};

/// A comment that starts so, and goes on with names of rules, silences them for its own line or else the next.
const ALLOWANCE: &str = "// lint: allow ";

/// A search for the ends of a line goes no further, so that many findings in one long line stay cheap.
const LONGEST_LINE: usize = 1000;

pub struct Module<'a> {
    pub linter: &'a Linter<'a>,
    pub id: FileId,
    pub source: &'a SourceFile,
    pub syntax: &'a uir::File,
    pub constants: Set<Symbol>,
    /// The file has a function of its own that is called `panic`.
    pub redefines_panic: bool,
}

impl<'a> Module<'a> {
    pub fn new(linter: &'a Linter<'a>, id: FileId) -> Self {
        let syntax = linter.unit.whole_syntax_of(id);
        let constants = syntax.decls.iter().filter(|decl| matches!(decl.kind, DeclKind::Constant { .. }));
        let is_panic =
            |decl: &uir::Decl| decl.name.symbol == Symbol::PANIC && matches!(decl.kind, DeclKind::Function { .. });
        Self {
            linter,
            id,
            source: linter.program.sources().file(id),
            syntax,
            constants: constants.map(|decl| decl.name.symbol).collect(),
            redefines_panic: syntax.decls.iter().any(is_panic),
        }
    }

    pub fn text(&self) -> &'a str {
        self.source.text.as_str()
    }

    pub fn at(&self, span: Span) -> Location {
        Location { file: self.id, span }
    }

    pub fn diagnostic(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.at(span), message)
    }

    /// Whether this file imports the standard `module` as `alias`.
    pub fn imports_as(&self, module: &str, alias: Symbol) -> bool {
        self.syntax.imports.iter().any(|import| import.alias.symbol == alias && *import.path == *module)
    }

    /// An edit that removes `span`, with its lines if it has them to itself.
    pub fn removal(&self, span: Span) -> (Span, String) {
        let text = self.text();
        let before = text[..span.start as usize].trim_end_matches([' ', '\t']);
        let after = text[span.end as usize..].trim_start_matches([' ', '\t', '\r']);
        let starts_line = matches!(before, "" | "\u{feff}") || before.ends_with('\n');
        let end = after.strip_prefix('\n').filter(|_| starts_line).map(|rest| text.len() - rest.len());
        (end.map_or(span, |end| Span::new(before.len() as u32, end as u32)), String::new())
    }

    pub fn allows(&self, finding: &Finding) -> bool {
        let line = self.source.text.line(finding.diagnostic.location.span.start) as usize - 1;
        let names_rule = |rest: &str| {
            let words = rest.split([',', ':', ' ', '\t']).filter(|word| !word.is_empty());
            words.map_while(Rule::from_name).any(|rule| rule == finding.rule)
        };
        let own = self.line(line).split_once(ALLOWANCE).map(|(_, rules)| rules);
        let above = line.checked_sub(1).and_then(|above| self.line(above).trim_start().strip_prefix(ALLOWANCE));
        own.into_iter().chain(above).any(names_rule)
    }

    fn line(&self, index: usize) -> &'a str {
        let rest = &self.text()[self.source.text.line_starts()[index] as usize..];
        rest[..rest.floor_char_boundary(LONGEST_LINE)].lines().next().unwrap_or("")
    }
}

/// Whether a name says that it is unused on purpose.
pub fn is_excused(name: Symbol) -> bool {
    name == Symbol::MISSING || name.as_str().starts_with('_')
}
