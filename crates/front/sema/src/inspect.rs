//! Tells an editor what each name in a declaration means, by checking it once more and taking notes.

use cerune_base::{FileId, FuncId, Location, Map, Span};
use cerune_hir::{DeclId, GenericArg, TypeId};
use cerune_uir::{self as uir, DeclKind, LocalKind, Name};

use crate::checker::{Checker, Worker};
use crate::files::Namespace;
use crate::unit::Unit;

/// All spans count from the start of the file.
#[derive(Clone, Debug, Default)]
pub struct Inspection {
    /// Each name that resolves, those that declare included, in source order. The short form of a field is two.
    pub mentions: Vec<Mention>,
    /// The base of each field access, finished or not, and its type.
    pub receivers: Vec<(Span, TypeId)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Mention {
    pub span: Span,
    /// The name in its declaration.
    pub target: Location,
    pub kind: MentionKind,
    /// Of a local, a constant, or a field that is declared or read; `None` also where it is unknown.
    pub ty: Option<TypeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MentionKind {
    Function,
    Struct,
    Enum,
    Constant,
    Variant,
    Field,
    Generic,
    Alias,
    Parameter,
    Variable,
    Label,
}

impl Unit {
    /// Inspects declaration `index` of `file`, which may be bundled, generic or full of errors.
    pub fn inspect(&self, file: FileId, index: usize) -> Inspection {
        let decl = self.loaded(file).decls[index];
        let mut inspection = self.inspect_with(decl, &self.own_arguments(decl), self.decls[decl].is_generic);
        if self.decls[decl].is_generic && inspection.receivers.iter().any(|&(_, ty)| !self.has_members(ty)) {
            self.add_members_of_instance(decl, &mut inspection);
        }
        // What was typed twice, as a side of a comparison may be, counts as it was typed last.
        inspection.mentions.reverse();
        inspection.mentions.sort_by_key(|mention| (mention.span, mention.kind));
        inspection.mentions.dedup_by_key(|mention| (mention.span, mention.kind));
        inspection
    }

    fn inspect_with(&self, decl: DeclId, args: &[GenericArg], are_parameters: bool) -> Inspection {
        let mut worker = Worker::default();
        let mut checker = Checker::new(self, &mut worker, decl, args);
        checker.inspection = Some(Box::default());
        if are_parameters {
            checker.leave_parameters_open();
        }
        checker.check_declaration();
        *checker.inspection.unwrap_or_default()
    }

    fn has_members(&self, ty: TypeId) -> bool {
        ty != TypeId::ERROR && !self.is_parameter(ty)
    }

    /// What follows the `.` after a value whose type is a parameter depends on the instance, so the first one tells.
    fn add_members_of_instance(&self, decl: DeclId, inspection: &mut Inspection) {
        let Some(&first) = self.functions_from(decl).first() else { return };
        let (_, args) = self.origin(first);
        let found = self.inspect_with(decl, args, false);
        let members = found
            .mentions
            .into_iter()
            .filter(|mention| matches!(mention.kind, MentionKind::Function | MentionKind::Field));
        inspection.mentions.splice(0..0, members.map(|mention| Mention { ty: None, ..mention }));
        inspection.receivers.retain(|&(_, ty)| self.has_members(ty));
        inspection.receivers.splice(0..0, found.receivers);
    }

    /// A file's untyped IR, and the file of each of its imports.
    pub fn syntax_of(&self, file: FileId) -> (&uir::File, &[Option<FileId>]) {
        (&self.loaded(file).uir, &self.loaded(file).imports)
    }

    /// A file's untyped IR with every body parsed, also where it was read in outline.
    pub fn whole_syntax_of(&self, file: FileId) -> &uir::File {
        self.loaded(file).whole()
    }

    /// The checked functions that are made from declaration `index` of `file`: its instances, closures and defaults.
    pub fn functions_of(&self, file: FileId, index: usize) -> &[FuncId] {
        self.functions_from(self.loaded(file).decls[index])
    }

    fn functions_from(&self, decl: DeclId) -> &[FuncId] {
        let functions = self.functions_by_decl.get_or_init(|| {
            let mut functions = Map::<_, Vec<_>>::default();
            self.functions().iter().for_each(|&func| functions.entry(self.origin(func).0).or_default().push(func));
            functions
        });
        functions.get(&decl).map_or(&[], Vec::as_slice)
    }

    /// The file and the position in it of the declaration of a struct or enum.
    pub fn declaration_of(&self, ty: TypeId) -> Option<(FileId, usize)> {
        let state = &self.decls[self.declaration(ty)?.0];
        Some((state.file, state.index as usize))
    }

    /// The type of each part of `ty`, which has none unless it is a tuple.
    pub fn parts_of(&self, ty: TypeId) -> &[TypeId] {
        self.tuple_parts(ty).unwrap_or_default()
    }

    /// The name and type of each field that `file` may read from a value of type `ty`.
    pub fn readable_fields(&self, ty: TypeId, file: FileId) -> &[cerune_hir::Field] {
        match self.declaration(ty) {
            Some((decl, _)) if !self.is_enum(decl) && (!self.is_opaque(decl) || self.decls[decl].file == file) => {
                self.shape(&mut Worker::default(), ty).variants.first().map_or(&[], |variant| &variant.fields)
            }
            _ => &[],
        }
    }
}

impl Checker<'_> {
    pub(crate) fn check_declaration(&mut self) {
        let (unit, decl) = (self.unit, self.id);
        if Namespace::of(self.decl.kind).is_some() {
            self.mention_decl(self.decl.name.span, decl);
        }
        self.check_generic_names();
        if let DeclKind::Type { .. } = self.decl.kind {
            let variants = self.resolve_variants();
            self.start_body(cerune_hir::FunctionKind::Default, TypeId::VOID);
            for (written, field) in unit.fields(decl, 0).iter().zip(variants.iter().flat_map(|it| &it.fields)) {
                written.default.get().map(|default| self.expression(default, field.ty));
            }
        } else {
            let mut signature = unit.declared(self.worker, unit.instantiate(decl, &[])).signature.clone();
            self.fill_signature(&mut signature);
            self.check_body(&signature, None);
        }
    }

    #[inline]
    pub(crate) fn mention(&mut self, span: Span, target: Location, kind: MentionKind, ty: Option<TypeId>) {
        if let Some(inspection) = &mut self.inspection {
            let span = span.shifted(self.decl.span.start);
            inspection.mentions.push(Mention { span, target, kind, ty: ty.filter(|&ty| ty != TypeId::ERROR) });
        }
    }

    #[inline]
    pub(crate) fn mention_decl(&mut self, span: Span, decl: DeclId) {
        if self.inspection.is_some() {
            let kind = match self.unit.syntax(decl).kind {
                DeclKind::Type { is_enum: true, .. } => MentionKind::Enum,
                DeclKind::Type { .. } => MentionKind::Struct,
                DeclKind::Constant { .. } => MentionKind::Constant,
                _ => MentionKind::Function,
            };
            let ty = self.unit.decls[decl].constant.get().map(|constant| constant.ty);
            self.mention(span, self.unit.name_location(decl), kind, ty);
        }
    }

    #[inline]
    pub(crate) fn mention_alias(&mut self, name: Name) {
        if self.inspection.is_some()
            && let Some(import) = self.file.scope().get(name.symbol).alias
        {
            let target = self.file.at(self.file.uir.imports[import as usize].alias.span);
            self.mention(name.span, target, MentionKind::Alias, None);
        }
    }

    #[inline]
    pub(crate) fn mention_member(&mut self, name: Name, decl: DeclId, declared: Name, kind: MentionKind) {
        if self.inspection.is_some() {
            self.mention(name.span, self.unit.locate(decl, declared.span), kind, None);
        }
    }

    /// Notes a local whose name lies within `span`.
    #[inline]
    pub(crate) fn mention_local(&mut self, span: Span, local: uir::LocalId, ty: TypeId) {
        if self.inspection.is_some() {
            self.record_local(span, local, ty);
        }
    }

    #[cold]
    fn record_local(&mut self, span: Span, local: uir::LocalId, ty: TypeId) {
        let local = &self.locals[local.0 as usize];
        let kind = if local.kind == LocalKind::Parameter { MentionKind::Parameter } else { MentionKind::Variable };
        self.mention(self.last_name_in(span, local.name.symbol), self.at(local.name.span), kind, Some(ty));
    }

    #[inline]
    pub(crate) fn note_receiver(&mut self, span: Span, ty: TypeId) {
        if let Some(inspection) = &mut self.inspection {
            inspection.receivers.push((span.shifted(self.decl.span.start), ty));
        }
    }

    /// Adds the type of the field that was mentioned last.
    #[inline]
    pub(crate) fn note_field_type(&mut self, ty: TypeId) {
        if let Some(mention) = self.inspection.as_mut().and_then(|inspection| inspection.mentions.last_mut()) {
            mention.ty = Some(ty);
        }
    }
}
