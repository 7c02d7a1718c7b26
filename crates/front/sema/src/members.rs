//! The functions that belong to a type: those declared under its name, and those that the library has for it.

use cerune_base::{FileId, SourceKind, Span, Symbol};
use cerune_hir::{Collection, DeclId, TypeId};
use cerune_uir::{self as uir, DeclKind, Name};

use crate::checker::Checker;
use crate::files::{File, Namespace};
use crate::names::Lookup;
use crate::unit::Unit;
use crate::wording;

impl Unit {
    /// The module whose functions are the methods of `ty`, unless the user's code declares that.
    pub(crate) fn method_module(&self, ty: TypeId) -> Option<&File> {
        let [arrays, strings, numbers] = cerune_stdlib::METHOD_MODULES;
        let name = match self.declaration(ty) {
            Some((decl, _)) => return Some(self.file_of(decl)).filter(|file| file.source.kind.is_bundled()),
            None if ty == TypeId::STRING => strings,
            None if ty.is_number() => numbers,
            None => self.array_element(ty).map(|_| arrays)?,
        };
        self.bundled_files.get(name).map(|&file| self.loaded(file))
    }

    /// Whether `decl` is declared in this `std:` module.
    pub(crate) fn is_in_module(&self, decl: DeclId, module: &str) -> bool {
        let source = &self.file_of(decl).source;
        source.kind == SourceKind::Standard && source.name == module
    }

    /// The collection that the type `decl` is, if it is one.
    pub(crate) fn collection(&self, decl: DeclId) -> Option<Collection> {
        match () {
            () if !self.is_opaque(decl) => None,
            () if self.is_in_module(decl, "std:map") => Some(Collection::Map),
            () if self.is_in_module(decl, "std:set") => Some(Collection::Set),
            () => None,
        }
    }

    pub(crate) fn is_open_file(&self, decl: DeclId) -> bool {
        let source = &self.file_of(decl).source;
        source.kind == SourceKind::Runtime
            && (source.name.as_str(), self.syntax(decl).name.symbol.as_str()) == cerune_stdlib::OPEN_FILE
    }

    /// The type that a generic parameter of the function `decl` is where nothing else fixes it.
    pub(crate) fn default_argument(&self, decl: DeclId, parameter: usize) -> Option<TypeId> {
        let syntax = self.is_in_module(decl, "std:math").then(|| self.syntax(decl))?;
        match syntax.code[syntax.generics][parameter].name.symbol.as_str() {
            "Float" => Some(TypeId::F64),
            "Bits" => Some(TypeId::U64),
            _ => None,
        }
    }

    /// Whether `ty` is of the kind of number that the function `decl` is for, if it is for one kind.
    fn suits_number(&self, decl: DeclId, ty: TypeId) -> bool {
        match self.decls[decl].is_generic.then(|| self.default_argument(decl, 0)).flatten() {
            Some(TypeId::F64) => ty.is_float(),
            Some(_) => ty.is_integer() && !ty.is_signed(),
            None => true,
        }
    }

    #[inline]
    pub(crate) fn member(&self, owner: DeclId, name: Symbol) -> Option<DeclId> {
        self.file_of(owner).scope().member(self.syntax(owner).name.symbol, name)
    }

    /// The name of each method that `file` may call on a value of type `ty`, and its file and position there.
    pub fn methods(&self, ty: TypeId, file: FileId) -> Vec<(Symbol, FileId, usize)> {
        let mut methods = Vec::new();
        if let Some((owner, _)) = self.declaration(ty) {
            let (home, name) = (self.file_of(owner), self.syntax(owner).name.symbol);
            for (index, decl) in home.uir.decls.iter().enumerate() {
                let is_owned = decl.is_method() && decl.owner_name().is_some_and(|owner| owner.symbol == name);
                if is_owned && (decl.is_public || home.id == file) {
                    methods.push((decl.owner.member, home.id, index));
                }
            }
        }
        let Some(module) = self.method_module(ty) else { return methods };
        for (index, (decl, &id)) in module.uir.decls.iter().zip(&module.decls).enumerate() {
            let is_plain = decl.owner.get().is_none() && matches!(decl.kind, DeclKind::Function { .. });
            if decl.is_public && is_plain && self.takes_first(id, ty) && self.suits_number(id, ty) {
                methods.push((decl.name.symbol, module.id, index));
            }
        }
        methods
    }
}

impl<'a> Checker<'a> {
    /// Reports a function that cannot stand under the type that it names.
    pub fn check_owner(&mut self) {
        let (Some(path), Some(name)) = (self.decl.owner_path(), self.decl.owner_name()) else { return };
        let unit = self.unit;
        let is_own = self.file.scope().get(name.symbol).ty.get().is_some();
        let is_foreign = name.symbol.is_primitive() || self.prelude_type(name.symbol).is_some();
        if is_foreign && !is_own {
            let error = self.diagnostic(name.span, format!("`{}` is not declared in this file", name.symbol));
            return self.error(error.note("only a type's own file may declare functions under its name"));
        }
        let was_exposed = std::mem::replace(&mut self.is_exposed, self.decl.is_public);
        let owner = self.type_declaration(path);
        self.is_exposed = was_exposed;
        let Some(owner) = owner else { return };

        if unit.decls[owner].is_alias {
            let error = self
                .diagnostic(name.span, format!("`{}` is an alias, so no function is declared under it", name.symbol));
            return self.error(error.note("declare it under the type's own name"));
        }
        let syntax = unit.syntax(owner);
        let declared = &syntax.code[syntax.generics];
        let repeated = &self.code[self.decl.generics][..self.path_args(path).len()];
        if !declared.iter().map(|generic| generic.is_length).eq(repeated.iter().map(|generic| generic.is_length)) {
            let spell = |generic: &uir::Generic| match generic.is_length {
                true => format!("const {}: i64", generic.name.symbol),
                false => generic.name.symbol.to_string(),
            };
            let list = declared.iter().map(spell).collect::<Vec<_>>().join(", ");
            let meant = if declared.is_empty() { name.symbol.to_string() } else { format!("{}<{list}>", name.symbol) };
            let error = self.diagnostic(
                self.span(self.decl.owner.ty),
                format!("this must repeat the generic parameters of `{}`", name.symbol),
            );
            self.error(wording::suggest(error, Some(&meant)));
        }
        let member = self.decl.owner.member;
        let rival = match unit.is_enum(owner) {
            true => unit.variant_named(owner, member).map(|at| ("variant", unit.variants(owner)[at as usize].name)),
            false => unit.field_named(owner, 0, member).map(|at| ("field", unit.fields(owner, 0)[at as usize].name)),
        };
        if let Some((noun, rival)) = rival {
            self.error(wording::clash(
                self.at(self.decl.name.span),
                "function",
                member,
                noun,
                unit.locate(owner, rival.span),
            ));
        }
    }

    /// As [`Self::find_member`], but it notes and reports nothing.
    pub fn peek_member(&self, lookup: Lookup<'a>) -> Option<DeclId> {
        let [owner, member] = *lookup.names else { return None };
        let scope = lookup.file.scope();
        scope.member(owner.symbol, member.symbol).or_else(|| {
            let may_be_predeclared = matches!(owner.symbol, Symbol::OPTION | Symbol::RESULT) && !lookup.is_qualified;
            let is_predeclared = may_be_predeclared && scope.get(owner.symbol).ty.get().is_none();
            self.unit.member(is_predeclared.then(|| self.prelude_type(owner.symbol))??, member.symbol)
        })
    }

    /// The function that `Type::name` means, if there is one.
    pub fn find_member(&mut self, lookup: Lookup<'a>) -> Option<DeclId> {
        let decl = self.peek_member(lookup).or_else(|| self.aliased_member(lookup))?;
        self.find(lookup, Namespace::Type)?;
        self.use_member(lookup.names[1], decl);
        Some(decl)
    }

    /// Notes that `name` means the function `decl`, which must be visible here.
    pub fn use_member(&mut self, name: Name, decl: DeclId) {
        if self.unit.options.is_incremental {
            self.report.reads.push(decl);
        }
        self.mention_decl(name.span, decl);
        if !self.unit.decls[decl].is_public && self.unit.decls[decl].file != self.file.id {
            self.private(name, Namespace::Function, decl);
        }
    }

    /// Reports `Type::name`, if that is neither a function nor a variant, and says whether it did.
    #[cold]
    pub fn unknown_member_function(&mut self, lookup: Lookup<'a>) -> bool {
        let [owner, name] = *lookup.names else { return false };
        let Some(decl) = lookup.file.scope().get(owner.symbol).ty.get() else { return false };
        if self.unit.decls[decl].is_alias
            || self.unit.is_enum(decl) && self.unit.variant_named(decl, name.symbol).is_some()
            || lookup.file.whole().has_lost_decls
        {
            return false;
        }
        let is_owned = |decl: &&uir::Decl| decl.owner_name().is_some_and(|name| name.symbol == owner.symbol);
        let members = lookup.file.uir.decls.iter().filter(is_owned).map(|decl| decl.owner.member.as_str());
        let variants = self.unit.variants(decl).iter().map(|variant| variant.name.symbol.as_str());
        let meant = self.closest(name.symbol.as_str(), members.chain(variants.filter(|_| self.unit.is_enum(decl))));
        let error = self.diagnostic(name.span, format!("`{}` has no function `{}`", owner.symbol, name.symbol));
        let is_modules_own = lookup.is_qualified && lookup.file.scope().get(name.symbol).function.get().is_some();
        self.error(if is_modules_own {
            let needless = self.absolute(Span::new(owner.span.start, name.span.start));
            error.fix("call the module's own", [(needless, "")])
        } else {
            wording::suggest(error.label("not found"), meant)
        });
        true
    }
}
