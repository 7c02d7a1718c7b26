//! Checks everything that a program is made of, and gathers the errors.
//!
//! The roots are the declarations of user files. From their reports we go on to the instances and `std:` functions
//! that they need. Threads do the checking, but the visits are made by one, in an order that the sources alone decide.

use cerune_base::{Diagnostic, FileId, FuncId, Id, Location, Set, SourceKind, Span, Symbol, prefetch};
use cerune_hir::{DeclId, FunctionKind, GenericArg, Instance, Program, Type, TypeId};
use cerune_uir::{DeclKind, Linkage};
use rayon::prelude::*;

use crate::checker::Worker;
use crate::report::{Item, Need, Report};
use crate::types::Fault;
use crate::unit::{Test, Unit};
use crate::wording;

pub(crate) const MAX_INSTANCE_DEPTH: u32 = 256;

/// How many of the newest pending items are checked together. Going deep before wide finds endless instantiation
/// before it has multiplied.
const BATCH: usize = 64;

/// Fewer functions than this are not worth waking another thread for.
const MIN_SHARE: usize = 8;

/// A miss of the cache takes about as long as this many visits.
const PREFETCH_LEAD: usize = 4;

/// How many calls deep the threads check ahead of the visits. The library's helpers lie no deeper, and instantiation
/// without end cannot multiply far within so few.
const LOOKAHEAD: u32 = 4;

#[derive(Default)]
pub(crate) struct Survey {
    pub entry: Option<FuncId>,
    pub tests: Vec<Test>,
    pub exports: Vec<FuncId>,
    pub functions: Vec<FuncId>,
    pub options_read: Set<Symbol>,
}

#[derive(Clone, Copy)]
struct Visit {
    item: Item,
    /// The last mention outside bundled code on the way here; `None` for a root.
    site: Option<Location>,
    /// What that mention names.
    named: Item,
    /// The first such mention, which lies in code that is not generic, and what it names.
    cause: Option<(Location, Item)>,
    /// How many instances lie on the way here.
    depth: u32,
}

struct Surveyor<'a> {
    unit: &'a Unit,
    worker: Worker,
    survey: Survey,
    seen_functions: Vec<bool>,
    seen_types: Vec<bool>,
    pending: Vec<Visit>,
    errors: Vec<Diagnostic>,
    instance_count: usize,
    has_failures: bool,
    is_abandoned: bool,
}

/// All that the user's files declare: what a survey starts from.
pub struct Roots {
    items: Vec<Item>,
    survey: Survey,
    errors: Vec<Diagnostic>,
}

impl Roots {
    pub(crate) fn of(unit: &Unit) -> Self {
        let mut surveyor = Surveyor::new(unit);
        let mut items = Vec::new();
        for file in unit.own_files() {
            surveyor.add_roots(file.id, file.rank == 0, &mut items);
        }
        let unscoped: Vec<_> = unit.own_files().filter(|file| file.scope.get().is_none()).collect();
        unscoped.par_iter().with_min_len(MIN_SHARE).for_each(|file| _ = file.scope());
        for file in unit.own_files() {
            file.check(file.rank == 0, unit.options.v02_only, &mut surveyor.errors);
        }
        Self { items, survey: surveyor.survey, errors: surveyor.errors }
    }

    /// The top-level statements or `main`, if there is either and no error is known yet.
    pub fn entry(&self) -> Option<FuncId> {
        self.survey.entry.filter(|_| self.errors.is_empty())
    }
}

impl Survey {
    pub fn of(unit: &Unit, Roots { items, survey, errors }: Roots) -> (Self, Vec<Diagnostic>) {
        let mut surveyor = Surveyor { survey, errors, ..Surveyor::new(unit) };
        surveyor.visit_from(&items);
        surveyor.check_default_cycles();
        surveyor.check_defines();

        let Surveyor { survey, mut errors, .. } = surveyor;
        errors.sort_by_key(|error| (unit.loaded(error.location.file).rank, error.location.span));
        // A fault in generic code is met once for each instance.
        errors.dedup_by(|later, first| {
            later.location == first.location && (later.message == first.message || later.location.span.end > 0)
        });
        (survey, errors)
    }

    /// Why `func`, which no survey has reached, has failed.
    pub fn explain(unit: &Unit, func: FuncId) -> String {
        let mut surveyor = Surveyor::new(unit);
        surveyor.visit_from(&[Item::Function(func)]);
        let lines = surveyor.errors.iter().map(|error| {
            let source = unit.file(error.location.file);
            let at = source.text.position(error.location.span.start);
            format!("{}:{}:{}: {}\n", source.name, at.line, at.column, error.message)
        });
        lines.collect()
    }
}

impl Unit {
    fn check_with_needs(&self, worker: &mut Worker, func: FuncId, depth: u32) {
        let report = &self.checked(worker, func).report;
        if depth == 0 {
            return;
        }
        for need in &report.needs {
            if let Item::Function(needed) = need.item
                && self.functions[needed].body.checked.get().is_none()
                && !self.is_of_runtime(needed)
                && !self.may_be_one_of_endlessly_many(needed)
            {
                self.check_with_needs(worker, needed, depth - 1);
            }
        }
    }

    fn is_of_runtime(&self, func: FuncId) -> bool {
        self.file_of(self.origin(func).0).source.kind == SourceKind::Runtime
    }
}

impl<'a> Surveyor<'a> {
    fn new(unit: &'a Unit) -> Self {
        let (worker, survey, seen_functions, seen_types, pending, errors) = Default::default();
        let (has_failures, is_abandoned) = (false, false);
        Self {
            unit,
            worker,
            survey,
            seen_functions,
            seen_types,
            pending,
            errors,
            instance_count: 0,
            has_failures,
            is_abandoned,
        }
    }

    /// Lists what `file` declares.
    fn add_roots(&mut self, file: FileId, is_entry: bool, roots: &mut Vec<Item>) {
        let unit = self.unit;
        let loaded = unit.loaded(file);
        for (syntax, &decl) in loaded.uir.decls.iter().zip(&loaded.decls) {
            if matches!(syntax.kind, DeclKind::Type { .. }) && syntax.generics.is_empty() {
                let ty = unit.declared_type(decl, &[]);
                roots.push(Item::Type(ty));
                roots.extend(unit.defaults(ty).map(Item::Function));
                continue;
            }
            let func = unit.instantiate(decl, &[]);
            roots.push(Item::Function(func));
            match syntax.kind {
                DeclKind::Test { .. } => self.survey.tests.push(Test { name: syntax.name.symbol, func, file }),
                DeclKind::Function { linkage: Linkage::Export, .. } if is_entry => self.survey.exports.push(func),
                DeclKind::Function { .. } if is_entry && syntax.name.symbol == Symbol::MAIN => {
                    let entry = if crate::is_fallible_main(syntax) {
                        unit.pool.intern_instance(Instance::Entry { main: decl })
                    } else {
                        func
                    };
                    roots.extend((entry != func).then_some(Item::Function(entry)));
                    self.survey.entry = Some(entry);
                }
                DeclKind::TopLevel { .. } if is_entry => self.survey.entry = Some(func),
                _ => {}
            }
        }
    }

    fn visit_from(&mut self, roots: &[Item]) {
        for &root in roots {
            self.is_new(root);
        }
        self.check_ahead(roots);
        self.visit_each(roots.iter().map(|&item| Visit { item, site: None, named: item, cause: None, depth: 0 }));
        let mut batch = Vec::new();
        while !self.pending.is_empty() && !self.is_abandoned {
            batch.extend(self.pending.drain(self.pending.len().saturating_sub(BATCH)..).rev());
            self.check_in_parallel(&batch);
            self.visit_each(batch.iter().copied());
            batch.clear();
        }
    }

    fn visit_each(&mut self, visits: impl Iterator<Item = Visit> + Clone) {
        let older = self.pending.len();
        let mut later = visits.clone().skip(PREFETCH_LEAD);
        for visit in visits {
            if let Some(Visit { item: Item::Function(func), .. }) = later.next()
                && let Some(checked) = self.unit.functions[func].body.checked.get()
            {
                prefetch(&checked.report.needs);
            }
            match visit.item {
                _ if self.is_abandoned => break,
                Item::Function(func) => self.visit_function(func, visit),
                Item::Type(ty) => self.visit_type(ty, visit),
            }
        }
        self.pending[older..].reverse();
    }

    /// Most instances are small, and lie too far apart in the order of the visits to be shared out from there.
    fn check_ahead(&self, roots: &[Item]) {
        let shares = roots.par_iter().with_min_len(MIN_SHARE);
        shares.for_each_init(Worker::default, |worker, &root| {
            if let Item::Function(func) = root {
                self.unit.check_with_needs(worker, func, LOOKAHEAD);
            }
        });
    }

    fn check_in_parallel(&self, batch: &[Visit]) {
        let unit = self.unit;
        let unchecked: Vec<FuncId> = (batch.iter())
            .filter_map(|visit| match visit.item {
                Item::Function(func) if unit.functions[func].body.checked.get().is_none() => Some(func),
                _ => None,
            })
            .collect();
        if unchecked.len() >= 2 * MIN_SHARE {
            let shares = unchecked.par_iter().with_min_len(MIN_SHARE);
            shares.for_each_init(Worker::default, |worker, &func| _ = unit.checked(worker, func));
        } else {
            unchecked.iter().for_each(|&func| _ = unit.checked(&mut Worker::default(), func));
        }
    }

    fn has_seen(&mut self, item: Item) -> bool {
        *self.seen(item)
    }

    fn is_new(&mut self, item: Item) -> bool {
        !std::mem::replace(self.seen(item), true)
    }

    fn seen(&mut self, item: Item) -> &mut bool {
        let (seen, index) = match item {
            Item::Function(func) => (&mut self.seen_functions, func.index()),
            Item::Type(ty) => (&mut self.seen_types, ty.index()),
        };
        if seen.len() <= index {
            seen.resize(index + 1, false);
        }
        &mut seen[index]
    }

    /// Queues `item`, which `from` mentions at `at`.
    fn queue(&mut self, item: Item, from: Visit, at: impl FnOnce() -> Option<Location>) {
        if self.is_new(item) {
            let in_user_code = at().filter(|at| !self.unit.file(at.file).kind.is_bundled());
            let (site, named) = in_user_code.map_or((from.site, from.named), |at| (Some(at), item));
            let is_instance = matches!(item, Item::Function(func) if !self.unit.origin(func).1.is_empty());
            let cause = from.cause.or(site.map(|site| (site, named)));
            self.pending.push(Visit { item, site, named, cause, depth: from.depth + u32::from(is_instance) });
        }
    }

    fn visit_function(&mut self, func: FuncId, visit: Visit) {
        let unit = self.unit;
        let (decl, args) = unit.origin(func);
        if visit.depth > MAX_INSTANCE_DEPTH {
            return self.abandon(wording::endless_instances(visit.site.unwrap_or(unit.name_location(decl))));
        }
        self.count_instance(decl, args, visit);
        let declared = unit.declared(&mut self.worker, func);
        let report = &unit.checked(&mut self.worker, func).report;
        if !args.is_empty() || !unit.decls[decl].is_generic {
            self.survey.functions.push(func);
        }
        self.take_in(decl, declared.report().rest(), &declared.report().needs, visit);
        self.take_in(decl, report.rest(), &report.needs, visit);
        if let Some(constant) = unit.decls[decl].constant.get() {
            self.take_in(decl, &constant.report, &constant.report.needs, visit);
        }
    }

    fn visit_type(&mut self, ty: TypeId, visit: Visit) {
        let unit = self.unit;
        let declaration = unit.declaration(ty);
        let at = || visit.site.or(declaration.map(|(decl, _)| unit.name_location(decl)));
        match (unit.completion(&mut self.worker, ty), at()) {
            (Err(Fault::TooDeep), Some(at)) => return self.abandon(wording::endless_type(at)),
            (Err(Fault::TooMany), Some(at)) => {
                return self.abandon(wording::too_many_instances(at, unit.instance_limit));
            }
            (Err(Fault::TooLarge(culprit)), Some(at)) if *culprit == ty => {
                self.errors.push(wording::too_large(at, &unit.type_name(ty)));
            }
            (Err(Fault::Cycle(error)), _) => self.errors.push((**error).clone()),
            _ => {}
        }
        if let Type::Fixed { element, .. } | Type::Dynamic { element } = *unit.pool.ty(ty) {
            self.queue(Item::Type(element), visit, || None);
        }
        for part in unit.pool.function_type(ty).into_iter().flat_map(|function| function.parts()) {
            self.queue(Item::Type(part), visit, || None);
        }
        for &part in unit.tuple_parts(ty).unwrap_or_default() {
            self.queue(Item::Type(part), visit, || None);
        }
        let Some((decl, args)) = declaration else { return };
        self.count_instance(decl, args, visit);
        for arg in args {
            if let GenericArg::Type(arg) = *arg {
                self.queue(Item::Type(arg), visit, || None);
            }
        }
        let shape = unit.shape(&mut self.worker, ty);
        self.take_in(decl, &shape.report, &shape.report.needs, visit);
        if !unit.file_of(decl).source.kind.is_bundled() {
            unit.defaults(ty).for_each(|default| self.queue(Item::Function(default), visit, || None));
        }
    }

    fn count_instance(&mut self, decl: DeclId, args: &[GenericArg], visit: Visit) {
        self.instance_count += usize::from(!args.is_empty());
        if self.instance_count > self.unit.instance_limit {
            let at = visit.site.unwrap_or(self.unit.name_location(decl));
            self.abandon(wording::too_many_instances(at, self.unit.instance_limit));
        }
    }

    fn abandon(&mut self, error: Diagnostic) {
        self.errors.push(error);
        self.is_abandoned = true;
    }

    fn take_in(&mut self, decl: DeclId, report: &Report, needs: &[Need], visit: Visit) {
        let unit = self.unit;
        self.has_failures |= report.has_failed();
        report.options.iter().for_each(|&name| _ = self.survey.options_read.insert(name));
        for error in report.errors.iter().chain(&report.extensions) {
            self.errors.push(self.blame(error.clone(), visit));
        }
        for need in needs {
            if self.has_seen(need.item) {
                continue;
            }
            // The runtime is analysed when lowering asks for it.
            if report.has_failed() || !matches!(need.item, Item::Function(func) if unit.is_of_runtime(func)) {
                self.queue(need.item, visit, || Some(unit.locate(decl, need.span)));
            }
        }
    }

    /// Ties an error in an instance to the mentions that made it. One in code that is not the user's own is reported
    /// at the user's mention.
    fn blame(&self, error: Diagnostic, visit: Visit) -> Diagnostic {
        let (Some(site), Some((first_site, first_named))) = (visit.site, visit.cause) else { return error };
        let unit = self.unit;
        let kind = |at: Location| unit.file(at.file).kind;
        let name = |item| match item {
            Item::Function(func) => unit.instance_name(func),
            Item::Type(ty) => unit.type_name(ty),
        };
        let refusal = |at, item| {
            Diagnostic::new(at, format!("cannot use `{}`: {}", name(item), error.message)).label("needed here")
        };
        let need = |item| format!("in `{}`, which is needed here", name(item));
        let is_bundled = kind(error.location).is_bundled();
        let shown = if is_bundled { site } else { error.location };
        if kind(shown) == SourceKind::Package && kind(first_site) == SourceKind::User {
            return refusal(first_site, first_named).related(shown, "the package needs that here");
        }
        let error = if is_bundled { refusal(site, visit.named) } else { error.related(site, need(visit.named)) };
        if first_site == site { error } else { error.related(first_site, need(first_named)) }
    }

    /// Reports each default whose expression needs that same default again.
    fn check_default_cycles(&mut self) {
        let unit = self.unit;
        let is_default = |func: FuncId| matches!(unit.pool.instance(func), Instance::Default { .. });
        let (mut open, mut done) = (Set::default(), Set::default());
        let mut stack: Vec<(FuncId, bool)> =
            self.survey.functions.iter().rev().filter(|&&func| is_default(func)).map(|&func| (func, false)).collect();
        while let Some((func, is_leaving)) = stack.pop() {
            if is_leaving {
                done.insert(func);
            } else if open.insert(func) {
                stack.push((func, true));
                let Some(checked) = unit.functions[func].body.checked.get() else { continue };
                stack.extend(checked.callees.iter().filter(|&&next| is_default(next)).map(|&next| (next, false)));
            } else if !done.contains(&func) {
                let body = unit.kept_body(&mut self.worker, func);
                let signature = &unit.declared(&mut self.worker, func).signature;
                debug_assert_eq!(signature.kind, FunctionKind::Default);
                let at = unit.locate(unit.origin(func).0, body.spans[body.root]);
                let error = Diagnostic::new(at, format!("the default of `{}` needs itself", signature.name));
                self.errors.push(error.label("a construction in here leaves that field out"));
            }
        }
    }

    fn check_defines(&mut self) {
        let unit = self.unit;
        let Some(&entry) = unit.order.first().filter(|_| !self.has_failures && !self.is_abandoned) else { return };
        let mut known: Vec<&str> = self.survey.options_read.iter().map(|name| name.as_str()).collect();
        known.sort_unstable();
        for (name, _) in &unit.options.defines {
            if !name.starts_with("cerune.") && !name.ends_with('?') && !known.contains(&name.as_str()) {
                let at = Location { file: entry, span: Span::default() };
                let error = Diagnostic::new(at, format!("the option `{name}` is read by no `build_option`"))
                    .note("it is set by `-D`, or by the `options` of `cerune.toml`");
                self.errors.push(match wording::closest(name, known.iter().copied()) {
                    Some(meant) => error.note(format!("did you mean `{meant}`?")),
                    None => error,
                });
            }
        }
    }
}
