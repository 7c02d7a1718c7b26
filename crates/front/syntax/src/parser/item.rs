//! A file: its imports, declarations and top-level statements.

use std::mem::swap;

use cerune_base::{Span, Symbol};

use super::Cursor;
use crate::TokenKind::*;
use crate::literal::decode_string;
use crate::{Binding, DeclKind, Extension, Field, Generic, Item, Linkage, LocalKind, Node, NodeId, Role, Run, Variant};

/// What the keyword of a declaration and the text after it give.
type Declared = (crate::Name, Run<Generic>, DeclKind);

impl Cursor<'_> {
    pub(super) fn file(&mut self) {
        let mut script: Option<(Span, bool)> = None;
        let scope = self.open_scope();
        while self.kind != End {
            self.find_way();
            self.statement_start = self.position;
            if self.kind == Import {
                self.import(self.source.part.start > 0 || !self.ast.items.is_empty() || script.is_some());
            } else if self.at_item() {
                self.item();
            } else if self.kind == CloseBrace {
                self.unmatched_brace();
            } else if self.kind == Semicolon {
                self.replace("", "this `;` ends no statement");
            } else {
                let (span, has_errors) = script.get_or_insert((self.token().span, false));
                let errors = self.error_count;
                self.in_script(span.start, |this| {
                    let statement = this.statement();
                    this.stacks.nodes.extend(statement);
                });
                span.end = self.end;
                *has_errors |= self.error_count > errors;
            }
            self.resume();
        }
        if let Some((span, has_errors)) = script {
            self.in_script(span.start, |this| this.finish_script(span, has_errors, scope));
        }
        self.mark_errors();
    }

    fn in_script(&mut self, origin: u32, parse: impl FnOnce(&mut Self)) {
        (self.origin, self.first_binding) = (origin, 0);
        swap(&mut self.tree, &mut self.ast.script);
        parse(self);
        swap(&mut self.tree, &mut self.ast.script);
    }

    fn finish_script(&mut self, span: Span, has_errors: bool, scope: usize) {
        self.end = span.end;
        self.close_scope(scope);
        // Stray text alone does not make the file a script.
        let is_stray = |node: &NodeId| matches!(self.tree.nodes[*node], Node::Error | Node::Perform { .. });
        let is_only_stray_text = has_errors && !self.ast.items.is_empty() && self.stacks.nodes.iter().all(is_stray);
        let statements = self.close_list(0);
        if is_only_stray_text {
            self.ast.has_lost_items = true;
            return;
        }
        let body = self.node(Node::Block { statements }, span.start);
        self.ast.items.push(Item {
            name: crate::Name { symbol: Symbol::MISSING, span: Span::default() },
            kind: DeclKind::TopLevel { body },
            owner: crate::Owner::NONE,
            is_public: false,
            has_errors,
            span,
            generics: Run::EMPTY,
            bindings: Run::since(0, &self.tree.bindings),
            nodes: Run::since(0, &self.tree.nodes.rows),
        });
    }

    /// Puts the diagnostics in order, and marks the items that hold one of the lexer's.
    fn mark_errors(&mut self) {
        let errors = &mut self.ast.diagnostics;
        errors.sort_by_key(|error| error.location.span.start);
        errors.dedup_by_key(|error| error.location.span.start);
        for item in &mut self.ast.items {
            let first = errors.partition_point(|error| error.location.span.start < item.span.start);
            item.has_errors |= errors.get(first).is_some_and(|error| error.location.span.start < item.span.end);
        }
    }

    /// Whether a declaration or an import starts here.
    pub(super) fn at_item(&self) -> bool {
        match (self.kind, self.peek(1)) {
            (_, Colon) => false,
            (Fn, OpenParen) => false,
            (Fn | Type | Enum | Const | Pub | Import, _) => true,
            (Name, Fn) => matches!(self.token().name, Symbol::EXTERN | Symbol::EXPORT),
            (Name, Type | Enum) => self.token().name == Symbol::OPAQUE,
            (Name, String) => self.token().name == Symbol::TEST,
            (Name, _) => self.foreign_keyword().is_some(),
            _ => false,
        }
    }

    fn import(&mut self, is_late: bool) {
        let keyword = self.bump().span;
        self.origin = 0;
        self.ast.is_modular = true;
        if is_late {
            self.report(self.error(keyword, "an `import` must come before all declarations and statements"));
        }
        let path_span = self.token().span;
        let mut path = std::string::String::new();
        if self.eat(String) {
            decode_string(self.text(path_span), &mut path);
            if self.eat(As) {
                let alias = self.name("a name for the module");
                self.semicolon();
                let span = self.since(keyword.start);
                self.ast.has_lost_items |= alias.symbol == Symbol::MISSING;
                return self.ast.imports.push(crate::Import { path: path.into(), path_span, alias, span });
            }
            let stem = path.trim_end_matches(".ceru").rsplit(['/', ':']).next().unwrap_or_default();
            let error = self.expectation("`as` and a name for the module");
            self.fail(error.fix("name it", [(self.gap(), format!(" as {stem}"))]));
        } else {
            self.fail(self.expectation("a path in quotes").note(r#"as in `import "std:text" as text;`"#));
        }
        self.ast.has_lost_items = true;
        self.skip_statement();
    }

    fn item(&mut self) {
        let (start, errors, first_node) = (self.start(), self.error_count, self.tree.nodes.len());
        (self.origin, self.first_binding) = (start, self.tree.bindings.len());
        let is_public = self.kind == Pub;
        if is_public {
            self.ast.is_modular = true;
            let keyword = self.bump().span;
            if !self.at_item() || matches!(self.kind, Import | Pub) || self.at_word(Symbol::TEST) {
                let error = self.error(keyword, "only a `fn`, `type`, `enum` or `const` can be `pub`");
                return self.report(error.fix("remove it", [(keyword, "")]));
            }
        }
        let (name, generics, kind) = match self.kind {
            Name => self.contextual_item(is_public),
            keyword => {
                self.bump();
                match keyword {
                    Fn => self.function(Linkage::Internal),
                    Const => self.constant(),
                    _ => self.type_declaration(keyword == Enum, false),
                }
            }
        };
        self.ast.has_lost_items |= name.symbol == Symbol::MISSING && !matches!(kind, DeclKind::Test { .. });
        self.ast.items.push(Item {
            name,
            kind,
            owner: std::mem::replace(&mut self.owner, crate::Owner::NONE),
            is_public,
            has_errors: self.error_count > errors,
            span: self.since(start),
            generics,
            bindings: Run::since(self.first_binding, &self.tree.bindings),
            nodes: Run::since(first_node, &self.tree.nodes.rows),
        });
    }

    /// A declaration that starts with a word that is not reserved.
    fn contextual_item(&mut self, is_public: bool) -> Declared {
        if let Some(keyword) = self.foreign_keyword() {
            self.replace(keyword.name(), format!("`{}` is written `{keyword}`", self.token().name));
            return if keyword == Fn { self.function(Linkage::Internal) } else { self.type_declaration(false, false) };
        }
        let word = self.bump_as(Role::Keyword);
        let next = self.bump();
        match word.name {
            Symbol::TEST => {
                self.uses(Extension::Test, word.span);
                let mut title = std::string::String::new();
                decode_string(self.text(next.span), &mut title);
                let name = crate::Name { symbol: Symbol::intern(&title), span: self.relative(next.span) };
                (name, Run::EMPTY, DeclKind::Test { body: self.block() })
            }
            Symbol::OPAQUE => {
                self.uses(Extension::Opaque, word.span);
                if next.kind == Enum {
                    self.report(
                        self.error(word.span, "an `enum` cannot be `opaque`").note("hold it in an opaque `type`"),
                    );
                } else if !is_public {
                    let error = self.error(word.span, "only a `pub` type can be `opaque`");
                    self.report(error.fix("add `pub`", [(word.span, "pub opaque")]));
                }
                self.type_declaration(next.kind == Enum, true)
            }
            Symbol::EXTERN => {
                self.uses(Extension::Extern, word.span);
                self.function(Linkage::Extern)
            }
            _ => {
                self.uses(Extension::Export, word.span);
                self.function(Linkage::Export)
            }
        }
    }

    fn constant(&mut self) -> Declared {
        let name = self.name("a name for the constant");
        let ty = self.annotation("constant");
        let value = if self.eat(Equal) { self.expression() } else { self.missing_value("constant") };
        self.semicolon();
        (name, Run::EMPTY, DeclKind::Constant { ty, value })
    }

    /// `: type`, which `owner` cannot do without.
    fn annotation(&mut self, owner: &str) -> NodeId {
        if self.eat(Colon) {
            return self.ty();
        }
        self.fail(self.expectation("`:` and a type").note(format!("a {owner} is written `name: type`")));
        self.error_node()
    }

    pub(super) fn generic_parameters(&mut self) -> Run<Generic> {
        let first = self.tree.generics.len();
        if self.kind == Less {
            self.angled(|this| {
                let is_length = this.eat(Const);
                let name = this.name("a generic parameter");
                if is_length && this.expect(Colon) {
                    if this.at_word(Symbol::I64) {
                        this.bump();
                    } else if this.kind == Name {
                        this.replace("i64", "a length parameter is always an `i64`");
                    } else {
                        this.expected("`i64`");
                    }
                }
                if !is_length && this.kind == Colon {
                    this.bound();
                }
                this.tree.generics.push(Generic { name, is_length });
            });
        }
        Run::since(first, &self.tree.generics)
    }

    /// Reports the `: Ord` of `T: Ord`, and takes it.
    #[cold]
    fn bound(&mut self) {
        let start = self.bump().span.start;
        while self.eat(Name) && self.eat(Plus) {}
        let error = self.error(self.since(start), "a generic parameter has no bounds");
        let error = error.note("each instance is checked with its own types, so it may use whatever they have");
        self.report(error.fix("remove it", [(self.since(start), "")]));
    }

    fn function(&mut self, linkage: Linkage) -> Declared {
        let mut name = self.name("a name for the function");
        let mut generics = self.generic_parameters();
        if self.kind == Dot {
            let dot = self.token().span;
            self.report(self.error(dot, "a function stands under its type with `::`").fix("write `::`", [(dot, "::")]));
        }
        if matches!(self.kind, ColonColon | Dot) {
            (name, generics) = self.member_heading(name, generics, linkage);
        }
        let scope = self.open_scope();
        let (opener, mut is_variadic) = (self.position, false);
        if self.expect(OpenParen) {
            self.tokens[opener].role = Role::Applied;
            self.list(opener, CloseParen, |this| match this.kind {
                Ellipsis => is_variadic = this.ellipsis(linkage),
                _ => this.parameter(),
            });
        }
        let params = (self.tree.bindings.len() - self.first_binding) as u32;
        let result = self.result_type();
        let body = if linkage != Linkage::Extern {
            self.block_in_scope()
        } else {
            if self.kind == OpenBrace {
                self.fail(self.error(self.token().span, "an `extern fn` has no body").note("`export fn` defines one"));
            }
            self.semicolon();
            NodeId::NONE
        };
        self.close_scope(scope);
        (name, generics, DeclKind::Function { linkage, params, is_variadic, result, body })
    }

    /// Takes `...` among parameters, and says whether it may stand there.
    #[cold]
    fn ellipsis(&mut self, linkage: Linkage) -> bool {
        let span = self.bump().span;
        self.uses(Extension::Variadic, span);
        let is_last = self.kind == CloseParen || self.kind == Comma && self.peek(1) == CloseParen;
        let error = if linkage != Linkage::Extern {
            self.error(span, "only an `extern fn` can take `...`").note("take an array for any number of values")
        } else if !is_last {
            self.error(span, "`...` must come last").note("each call gives the types of what follows")
        } else if self.tree.bindings.len() == self.first_binding {
            self.error(span, "C needs a parameter before `...`")
        } else {
            return true;
        };
        self.report(error);
        false
    }

    /// Takes any `inout` before a parameter, and says whether the parameter is writable.
    #[inline]
    pub(super) fn parameter_mode(&mut self) -> bool {
        let is_inout = self.at_word(Symbol::INOUT) && self.peek(1) == Name;
        let is_writable = is_inout || self.kind == Mut;
        if is_inout {
            let span = self.bump_as(Role::Keyword).span;
            self.uses(Extension::Inout, span);
        } else if is_writable {
            let span = self.bump().span;
            let error = self.error(span, "a parameter cannot be `mut`").note("or copy it to a `mut` variable");
            self.report(error.fix("to change the caller's value, write `inout`", [(span, "inout")]));
        }
        is_writable
    }

    fn parameter(&mut self) {
        if self.kind == Ampersand && self.borrowed_self() {
            return;
        }
        let is_writable = self.parameter_mode();
        let name = self.name("a parameter");
        if name.symbol != Symbol::MISSING {
            let is_receiver = name.symbol == Symbol::SELF && self.kind != Colon;
            let annotation = if is_receiver { self.receiver_type(name) } else { self.annotation("parameter") };
            self.declare(Binding::new(name, LocalKind::Parameter, is_writable, annotation));
        }
        if self.kind == Equal {
            let error = self.error(self.token().span, "a parameter cannot have a default");
            self.fail(error.note("take a struct, whose fields can"));
        }
    }

    /// `NONE` for `void`.
    pub(super) fn result_type(&mut self) -> NodeId {
        if matches!(self.kind, Colon | FatArrow) {
            self.replace(" ->", "a function's result type follows `->`");
        } else if !self.eat(Arrow) {
            let error = self.error(self.gap(), "expected `->` and the function's result type");
            self.fail(error.fix("if it returns nothing, write `-> void`", [(self.gap(), " -> void")]));
            return self.error_node();
        }
        if self.eat(Void) { NodeId::NONE } else { self.ty() }
    }

    fn type_declaration(&mut self, is_enum: bool, is_opaque: bool) -> Declared {
        let name = self.name("a name for the type");
        if self.kind == Less {
            self.uses(Extension::GenericType, self.token().span);
        }
        let generics = self.generic_parameters();
        let first = self.tree.variants.len();
        if self.kind == Equal && !is_enum && !is_opaque {
            return (name, generics, self.alias(name));
        }
        if self.kind == OpenBrace || self.seek_brace() {
            let opener = self.position;
            let open = self.bump_as(Role::Block).span;
            if self.kind == CloseBrace {
                let fault =
                    if is_enum { "an `enum` needs at least one variant" } else { "a `type` needs at least one field" };
                self.report(self.error(open.to(self.token().span), fault));
            }
            if is_enum {
                self.list(opener, CloseBrace, Self::variant);
            } else {
                let fields = self.fields(opener, true);
                self.tree.variants.push(Variant { name, fields });
            }
        } else if !is_enum {
            self.tree.variants.push(Variant { name, fields: Run::EMPTY });
        }
        (
            name,
            generics,
            DeclKind::Type { is_enum, is_opaque, is_alias: false, variants: Run::since(first, &self.tree.variants) },
        )
    }

    /// From the `=` of `type Name = T;`.
    fn alias(&mut self, name: crate::Name) -> DeclKind {
        let equal = self.bump().span;
        self.uses(Extension::TypeAlias, equal);
        let nameless = crate::Name { symbol: Symbol::MISSING, span: self.relative(self.gap()) };
        let target = Field { name: nameless, ty: self.ty(), default: NodeId::NONE };
        self.semicolon();
        let fields = Run::append(&mut self.tree.fields, [target]);
        let variants = Run::append(&mut self.tree.variants, [Variant { name, fields }]);
        DeclKind::Type { is_enum: false, is_opaque: false, is_alias: true, variants }
    }

    fn variant(&mut self) {
        self.find_way();
        let name = self.name("a variant");
        let span = self.token().span;
        match self.kind {
            OpenParen => {
                let error = self.error(span, "the fields of a variant have names, and stand in braces");
                self.fail(error.note(format!("as in `{} {{ value: i64 }}`", name.symbol)));
            }
            Equal => self.fail(self.error(span, "a variant has no number")),
            _ => {}
        }
        let fields = if self.eat(OpenBrace) { self.fields(self.position - 1, false) } else { Run::EMPTY };
        if name.symbol != Symbol::MISSING {
            self.tree.variants.push(Variant { name, fields });
        }
    }

    fn fields(&mut self, opener: usize, allows_defaults: bool) -> Run<Field> {
        let first = self.tree.fields.len();
        self.list(opener, CloseBrace, |this| {
            this.find_way();
            if matches!(this.kind, Pub | Mut) && this.peek(1) == Name {
                this.replace("", format!("a field is not marked `{}`: it follows its type or variable", this.kind));
            }
            if this.kind == Fn && this.peek(1) == Name && !this.at_outermost_item() {
                return this.function_among_fields();
            }
            let name = this.name("a field name");
            if name.symbol == Symbol::MISSING {
                return;
            }
            let ty = this.annotation("field");
            if this.kind == Equal && !allows_defaults {
                this.fail(this.error(this.token().span, "a variant's field cannot have a default"));
            }
            let default = if allows_defaults && this.eat(Equal) { this.expression() } else { NodeId::NONE };
            this.tree.fields.push(Field { name, ty, default });
        });
        Run::since(first, &self.tree.fields)
    }
}
