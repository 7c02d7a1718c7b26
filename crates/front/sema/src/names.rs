//! Finds what a path names, and says what is wrong when it names nothing.

use cerune_base::{Diagnostic, Span, Symbol};
use cerune_hir::DeclId;
use cerune_uir::{self as uir, LocalKind, Name};

use crate::checker::Checker;
use crate::files::{File, Namespace};
use crate::inspect::MentionKind;
use crate::{foreign_names, wording};

/// A path without its import alias.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'a> {
    pub file: &'a File,
    pub names: &'a [Name],
    pub is_qualified: bool,
    /// Of the whole path.
    pub start: u32,
}

impl<'a> Checker<'a> {
    #[inline]
    pub fn path_names(&self, path: uir::PathId) -> &'a [Name] {
        &self.code[self.code.paths[path].names]
    }

    #[inline]
    pub fn path_args(&self, path: uir::PathId) -> &'a [uir::NodeId] {
        &self.code.lists[self.code.paths[path].args]
    }

    pub fn path_span(&self, path: uir::PathId) -> Span {
        let names = self.path_names(path);
        names[0].span.to(names[names.len() - 1].span)
    }

    /// Follows the alias that `path` may start with. `None` if that import has failed.
    #[inline]
    pub fn peek_lookup(&self, path: uir::PathId) -> Option<Lookup<'a>> {
        let names = self.path_names(path);
        let start = names[0].span.start;
        if names.len() > 1
            && let Some(import) = self.file.scope().get(names[0].symbol).alias
        {
            let file = self.unit.loaded(self.file.imports[import as usize]?);
            return Some(Lookup { file, names: &names[1..], is_qualified: true, start });
        }
        Some(Lookup { file: self.file, names, is_qualified: false, start })
    }

    #[inline]
    pub fn lookup(&mut self, path: uir::PathId) -> Option<Lookup<'a>> {
        let lookup = self.peek_lookup(path);
        match lookup {
            Some(lookup) if lookup.is_qualified => self.mention_alias(self.path_names(path)[0]),
            Some(_) => {}
            None => self.poison(),
        }
        lookup
    }

    /// The generic parameter that an unqualified name means, and its position.
    #[inline]
    pub fn generic_named(&self, name: Symbol) -> Option<(usize, &'a uir::Generic)> {
        self.code[self.decl.generics].iter().enumerate().find(|(_, generic)| generic.name.symbol == name)
    }

    /// The declaration that the first name of `lookup` means, if any.
    #[inline]
    pub fn find(&mut self, lookup: Lookup<'a>, namespace: Namespace) -> Option<DeclId> {
        let name = lookup.names[0];
        let decl =
            lookup.file.scope().get(name.symbol).get(namespace).or_else(|| self.predeclared(lookup, namespace))?;
        self.note_use(name, decl);
        if lookup.is_qualified && !self.unit.decls[decl].is_public {
            self.private(Name { span: Span::new(lookup.start, name.span.end), ..name }, namespace, decl);
        }
        Some(decl)
    }

    #[inline]
    pub fn note_use(&mut self, name: Name, decl: DeclId) {
        if self.unit.options.is_incremental {
            self.report.reads.push(decl);
        }
        self.mention_decl(name.span, decl);
    }

    /// As [`Self::find`], but a name that means nothing is an error.
    pub fn resolve(&mut self, lookup: Lookup<'a>, namespace: Namespace) -> Option<DeclId> {
        let decl = self.find(lookup, namespace);
        if decl.is_none() {
            self.unknown(lookup, namespace);
        }
        decl
    }

    /// As [`Self::resolve`], for a path that must end with that name.
    pub fn resolve_whole(&mut self, lookup: Lookup<'a>, namespace: Namespace) -> Option<DeclId> {
        if lookup.names.len() > 1 {
            self.unknown_qualifier(lookup, namespace.noun());
            return None;
        }
        self.resolve(lookup, namespace)
    }

    #[cold]
    fn predeclared(&mut self, lookup: Lookup<'a>, namespace: Namespace) -> Option<DeclId> {
        let name = lookup.names[0];
        if lookup.is_qualified || namespace != Namespace::Type || self.generic_named(name.symbol).is_some() {
            return None;
        }
        let decl = self.prelude_type(name.symbol)?;
        self.extension(name.span, "a predeclared type");
        Some(decl)
    }

    pub fn prelude_type(&self, name: Symbol) -> Option<DeclId> {
        self.unit.loaded(self.unit.prelude?).scope().get(name).ty.get()
    }

    #[cold]
    pub fn private(&mut self, name: Name, namespace: Namespace, decl: DeclId) {
        let file = self.unit.file_of(decl);
        let message =
            format!("the {} `{}` is private to `{}`", namespace.noun(), name.symbol, file.source.relative_name);
        let error = self.diagnostic(name.span, message).label("not `pub`");
        self.error(if file.source.kind.is_bundled() {
            error
        } else {
            error.related(self.unit.name_location(decl), "declare it with `pub` to use it in other files")
        });
    }

    #[cold]
    pub fn unknown(&mut self, lookup: Lookup<'a>, namespace: Namespace) {
        let Name { symbol, span } = lookup.names[0];
        if lookup.file.whole().has_lost_decls || symbol == Symbol::MISSING {
            return self.poison();
        }
        let noun = namespace.noun();
        if let Some(other) = self.other_meaning(lookup) {
            let message = format!("`{symbol}` is {}, not {}", wording::indefinite(other), wording::indefinite(noun));
            let error = self.diagnostic(span, message);
            return self.error(match (other, namespace) {
                ("type", Namespace::Function) => {
                    error.note(format!("a struct is built as `{symbol} {{ field: value }}`"))
                }
                ("variable", Namespace::Function) if self.draft.kind == cerune_hir::FunctionKind::Closure => {
                    error.note("a closure cannot call itself; a declared function can")
                }
                _ => error,
            });
        }
        // This starts a closure, as a syntax error says.
        if self.decl.has_errors && symbol.as_str() == "function" {
            return self.poison();
        }
        let error = if lookup.is_qualified {
            self.diagnostic(span, format!("`{}` has no {noun} `{symbol}`", lookup.file.source.relative_name))
        } else {
            self.diagnostic(span, format!("unknown {noun} `{symbol}`"))
        };
        let similar = lookup.file.spelled_like(namespace, symbol.as_str());
        let visible = similar.into_iter().filter(|decl| decl.is_public || !lookup.is_qualified);
        let built_in = if lookup.is_qualified { &[][..] } else { built_in_names(namespace) };
        let candidates = visible.map(|decl| decl.name.symbol.as_str()).chain(built_in.iter().copied());
        let mut meant = None;
        if !lookup.is_qualified {
            meant = (self.member_spelling(symbol, span, namespace))
                .or_else(|| self.imported_spelling(lookup, namespace))
                .or_else(|| foreign_names::spelling(symbol.as_str(), namespace).map(Into::into));
            if let Some(advice) = foreign_names::advice(symbol, namespace).filter(|_| meant.is_none()) {
                return self.error(error.note(advice));
            }
        }
        let meant = meant.or_else(|| self.closest(symbol.as_str(), candidates).map(Into::into));
        if namespace == Namespace::Function
            && meant.is_none()
            && let Some(variant) = self.variant_spelling(symbol)
        {
            return self.error(error.note(format!("a variant needs its enum: `{variant}(…)`")));
        }
        self.error(wording::suggest(error.label("not found"), meant.as_deref()));
    }

    /// What else the first name of `lookup` is declared as.
    fn other_meaning(&self, lookup: Lookup<'a>) -> Option<&'static str> {
        let name = lookup.names[0];
        let entry = lookup.file.scope().get(name.symbol);
        let declared = Namespace::ALL.into_iter().find(|&namespace| entry.get(namespace).is_some());
        match self.generic_named(name.symbol) {
            _ if lookup.is_qualified => declared.map(Namespace::noun),
            Some((_, generic)) => Some(if generic.is_length { "length parameter" } else { "type parameter" }),
            None if entry.alias.is_some() => Some("import alias"),
            None if declared.is_some() => declared.map(Namespace::noun),
            None => self.visible_locals(name.span).any(|local| local.name.symbol == name.symbol).then_some("variable"),
        }
    }

    /// What `name` may stand for within a function that is declared under a type.
    fn member_spelling(&self, name: Symbol, at: Span, namespace: Namespace) -> Option<String> {
        let owner_name = self.decl.owner_name()?.symbol;
        let owner = self.file.scope().get(owner_name).ty.get()?;
        let has_self = self.visible_locals(at).any(|local| local.name.symbol == Symbol::SELF);
        match (namespace, name.as_str()) {
            (Namespace::Type, "Self") => {
                let is_built = self.text_after(at).starts_with(['{', ':']) && !self.is_in_heading(at);
                Some(if is_built {
                    owner_name.to_string()
                } else {
                    self.text(self.span(self.decl.owner.ty)).to_owned()
                })
            }
            (Namespace::Constant, "this") if has_self => Some("self".to_owned()),
            (Namespace::Constant, _) if has_self && !self.unit.is_enum(owner) => {
                self.unit.field_named(owner, 0, name).map(|_| format!("self.{name}"))
            }
            (Namespace::Function, _) => self.unit.member(owner, name).map(|member| {
                let is_method = has_self && self.unit.syntax(member).is_method();
                if is_method { format!("self.{name}") } else { format!("{owner_name}::{name}") }
            }),
            _ => None,
        }
    }

    fn is_in_heading(&self, at: Span) -> bool {
        matches!(self.decl.kind, uir::DeclKind::Function { body, .. } if body.get().is_none_or(|body| at.end <= self.span(body).start))
    }

    /// The rest of this declaration, from the token after `span` on.
    pub fn text_after(&self, span: Span) -> &'a str {
        self.text(Span::new(span.end, self.decl.span.end - self.decl.span.start)).trim_start()
    }

    /// `alias::name`, if an imported file exports the unqualified name.
    fn imported_spelling(&self, lookup: Lookup<'a>, namespace: Namespace) -> Option<String> {
        let name = lookup.names.first().filter(|_| !lookup.is_qualified)?.symbol;
        self.file.uir.imports.iter().zip(&self.file.imports).find_map(|(import, &file)| {
            let decl = self.unit.loaded(file?).scope().get(name).get(namespace)?;
            self.unit.syntax(decl).is_public.then(|| format!("{}::{name}", import.alias.symbol))
        })
    }

    pub fn visible_locals(&self, at: Span) -> impl Iterator<Item = &'a uir::Local> + use<'a> {
        let searched = if self.is_past_advice() { &[] } else { self.locals };
        searched.iter().rev().filter(move |local| local.name.span.end <= at.start && at.start < local.scope_end)
    }

    /// Reports an unqualified name in an expression that is neither a local nor a constant.
    #[cold]
    pub fn unknown_value(&mut self, lookup: Lookup<'a>) {
        let Name { symbol, span } = lookup.names[0];
        if self.decl.has_errors || self.file.whole().has_lost_decls {
            return self.poison();
        }
        if let Some(other) = self.other_meaning(lookup).filter(|&other| other != "variable") {
            let error = self.diagnostic(span, format!("`{symbol}` is {}, not a value", wording::indefinite(other)));
            let dot = self.absolute(Span::new(span.end, span.end + 1));
            let is_dotted = self.file.source.text.as_str().get(dot.range()) == Some(".");
            return self.error(if is_dotted { error.fix("write `::`", [(dot, "::")]) } else { error });
        }
        if symbol.is_builtin() && self.locals.iter().all(|local| local.name.symbol != symbol) {
            let error = self.diagnostic(span, format!("`{symbol}` is built in, and is not a value"));
            return self.error(error.note(format!("write a closure that calls it, as in `fn(x) => {symbol}(x)`")));
        }
        let error = self.diagnostic(span, format!("unknown variable `{symbol}`")).label("not found in this scope");
        if self.is_past_advice() {
            return self.error(error);
        }
        let namesakes = || self.locals.iter().filter(|local| local.name.symbol == symbol);
        let error = if let Some(local) = namesakes().rfind(|local| local.name.span.start < span.start) {
            let has_ended = local.scope_end <= span.start;
            let why =
                if has_ended { "declared here, in a scope that has ended" } else { "not usable until it has a value" };
            error.related(self.at(local.name.span), why)
        } else if let Some(local) = namesakes().next() {
            error.related(self.at(local.name.span), "declared only later, here")
        } else if let Some(at) = self.top_level_variable(symbol) {
            error.related(at, "a top-level variable is invisible to declarations").note("pass it, or make it a `const`")
        } else if symbol == Symbol::SELF {
            error.note("a method declares it as its first parameter: `fn Point::length(self) -> f64`")
        } else if let Some(advice) = foreign_names::advice(symbol, Namespace::Constant) {
            error.note(advice)
        } else {
            let locals = self.visible_locals(span).map(|local| local.name.symbol.as_str());
            let constants = self.file.declared_in(Namespace::Constant).map(|decl| decl.name.symbol.as_str());
            let meant = (self.member_spelling(symbol, span, Namespace::Constant))
                .or_else(|| self.imported_spelling(lookup, Namespace::Constant))
                .or_else(|| foreign_names::spelling(symbol.as_str(), Namespace::Constant).map(Into::into))
                .or_else(|| self.variant_spelling(symbol))
                .or_else(|| {
                    self.closest(symbol.as_str(), locals.chain(constants).chain(["true", "false"])).map(Into::into)
                });
            wording::suggest(error, meant.as_deref())
        };
        self.error(error);
    }

    /// `Enum::name`, if an enum in scope has such a variant.
    pub fn variant_spelling(&self, name: Symbol) -> Option<String> {
        let prelude = self.unit.prelude.map(|prelude| self.unit.loaded(prelude));
        let mut types =
            [Some(self.file), prelude].into_iter().flatten().flat_map(|file| file.declared_in(Namespace::Type));
        types.find_map(|decl| match decl.kind {
            uir::DeclKind::Type { is_enum: true, variants, .. } => (decl.code[variants].iter())
                .any(|variant| variant.name.symbol == name)
                .then(|| format!("{}::{name}", decl.name.symbol)),
            _ => None,
        })
    }

    fn top_level_variable(&self, name: Symbol) -> Option<cerune_base::Location> {
        let decl = self.file.uir.decls.last().filter(|decl| matches!(decl.kind, uir::DeclKind::TopLevel { .. }))?;
        let local = decl.code[decl.locals].iter().find(|local| local.name.symbol == name)?;
        Some(self.file.at(local.name.span.shifted(decl.span.start)))
    }

    /// Reports a path that has too many names for a `noun`: its first is no alias, or no enum.
    #[cold]
    pub fn unknown_qualifier(&mut self, lookup: Lookup<'a>, noun: &str) {
        let Name { symbol, span } = lookup.names[0];
        let whole = span.to(lookup.names[lookup.names.len() - 1].span);
        let is_type = lookup.file.scope().get(symbol).ty.get().or_else(|| self.prelude_type(symbol)).is_some();
        if lookup.file.whole().has_lost_decls {
            self.poison();
        } else if is_type || lookup.is_qualified {
            let error = self.diagnostic(whole, format!("`{}` is not {}", self.text(whole), wording::indefinite(noun)));
            self.error(error);
        } else if let Some(other) = self.other_meaning(lookup).filter(|&other| other != "variable") {
            self.error_at(span, format!("`{symbol}` is {}, not an import alias or enum", wording::indefinite(other)));
        } else {
            let error = self.diagnostic(span, format!("unknown import alias or enum `{symbol}`")).label("not found");
            let error = self.offer_import(error, lookup);
            self.error(error);
        }
    }

    fn offer_import(&self, error: Diagnostic, lookup: Lookup<'a>) -> Diagnostic {
        let name = lookup.names[0].symbol;
        let module = format!("std:{name}");
        if cerune_stdlib::module_names().any(|known| known == module) {
            let line = format!("import \"{module}\" as {name};");
            let starts = self.file.uir.decls.iter().map(|decl| if decl.doc.end > 0 { decl.doc } else { decl.span });
            let (offset, text) = match self.file.uir.imports.last() {
                Some(last) => (last.span.end, format!("\n{line}")),
                None => (starts.map(|span| span.start).min().unwrap_or(0), format!("{line}\n")),
            };
            return error.fix(format!("import `{module}`"), [(Span::new(offset, offset), text)]);
        }
        let aliases = self.file.uir.imports.iter().map(|import| import.alias.symbol.as_str());
        let types = self.file.declared_in(Namespace::Type).map(|decl| decl.name.symbol.as_str());
        let meant = (self.member_spelling(name, lookup.names[0].span, Namespace::Type))
            .or_else(|| self.imported_spelling(lookup, Namespace::Type));
        if let Some(advice) = foreign_names::advice(name, Namespace::Type).filter(|_| meant.is_none()) {
            return error.note(advice);
        }
        let meant = meant
            .or_else(|| self.closest(name.as_str(), aliases.chain(types).chain(["Option", "Result"])).map(Into::into));
        wording::suggest(error, meant.as_deref())
    }

    /// Reports a local that is named like something it may not hide.
    #[inline]
    pub fn check_local_name(&mut self, local: &uir::Local) {
        let may_clash = self.file.scope().has_constants || !self.decl.generics.is_empty() || self.unit.options.v02_only;
        if may_clash {
            self.check_against_declarations(local);
        }
    }

    fn check_against_declarations(&mut self, local: &uir::Local) {
        let Name { symbol, span } = local.name;
        let entry = self.file.scope().get(symbol);
        if let Some(constant) = entry.constant.get() {
            let first = self.unit.name_location(constant);
            self.error(wording::clash(self.at(span), noun(local), symbol, "constant", first));
        } else if let Some((_, generic)) = self.generic_named(symbol) {
            let first = self.at(generic.name.span);
            self.error(wording::clash(self.at(span), noun(local), symbol, "generic parameter", first));
        } else if entry.alias.is_some() {
            self.extension(span, "a variable named like an import alias");
        }
    }

    #[cold]
    pub fn redeclared(&mut self, local: &uir::Local) {
        let Name { symbol, span } = local.name;
        let first = &self.locals[local.hides.0 as usize];
        let error = wording::clash(self.at(span), noun(local), symbol, noun(first), self.at(first.name.span));
        if symbol == Symbol::MISSING { self.poison() } else { self.error(error) }
    }

    /// Reports each generic parameter whose name is taken.
    pub fn check_generic_names(&mut self) {
        for (index, generic) in self.code[self.decl.generics].iter().enumerate() {
            let Name { symbol, span } = generic.name;
            let (at, noun, entry) = (self.at(span), "generic parameter", self.file.scope().get(symbol));
            self.mention(span, at, MentionKind::Generic, None);
            let declared = Namespace::ALL.into_iter().find_map(|namespace| Some((namespace, entry.get(namespace)?)));
            if symbol.is_primitive() || symbol.is_builtin() || matches!(symbol, Symbol::INFER | Symbol::CONVERT) {
                self.error(wording::reserved(at, noun, symbol));
            } else if let Some((_, first)) = self.generic_named(symbol).filter(|&(first, _)| first != index) {
                self.error(wording::clash(at, noun, symbol, noun, self.at(first.name.span)));
            } else if let Some((namespace, decl)) = declared {
                self.error(wording::clash(at, noun, symbol, namespace.noun(), self.unit.name_location(decl)));
            } else if let Some(import) = entry.alias {
                let first = self.file.at(self.file.uir.imports[import as usize].alias.span);
                self.error(wording::clash(at, noun, symbol, "import alias", first));
            }
        }
    }
}

fn noun(local: &uir::Local) -> &'static str {
    match local.kind {
        LocalKind::Parameter => "parameter",
        LocalKind::Variable => "variable",
        LocalKind::Element | LocalKind::Counter => "loop variable",
        LocalKind::Pattern => "binding",
    }
}

fn built_in_names(namespace: Namespace) -> &'static [&'static str] {
    match namespace {
        Namespace::Type => &["i64", "f64", "bool", "string", "Option", "Result"],
        Namespace::Function => &[
            "print",
            "flush",
            "byte_len",
            "concat",
            "array_len",
            "array_copy",
            "array_copy_range",
            "array_repeat",
            "panic",
            "assert",
            "build_option",
        ],
        Namespace::Constant => &[],
    }
}
