//! The reference implementation's limits, which `--std v0.2` holds a program to once it has no other error.
//!
//! Each limit is reported once, where it is first passed.

use std::collections::VecDeque;
use std::io;

use cerune_base::{Diagnostic, FileId, FuncId, Location, Map, Set, Span, StopCode};
use cerune_exec::{Ending, Host, Limits, Reason};
use cerune_hir::{DeclId, FunctionKind, Instance, Node, Program, Type, TypeId, Variant};
use cerune_uir::DeclKind;

use crate::checker::Worker;
use crate::report::Item;
use crate::unit::Unit;

/// The greatest number, and of what.
type Limit = (u64, &'static str);

const FILE_BYTES: Limit = (8 << 20, "bytes in a file");
const TOTAL_BYTES: Limit = (64 << 20, "bytes in a program");
const FILES: Limit = (1024, "files");
const IMPORT_DEPTH: Limit = (128, "levels of imports");
const SLOTS: Limit = (100_000, "slots in a type");
const TYPE_DEPTH: Limit = (128, "levels of a type");
const UNSELECTED_VALUES: Limit = (100_000, "values in the other variants of a construction");
const CONSTANT_CHAIN: Limit = (128, "constants that need each other");
const CONSTANT_NODES: Limit = (100_000, "nodes in a constant");
const CONSTANT_STRING_BYTES: Limit = (64 << 20, "bytes of strings in a constant");
const INSTANCES: Limit = (256, "generic instances");
const INSTANCE_CHAIN: Limit = (64, "generic instances that make each other");

/// How the reference implementation sizes a type.
#[derive(Clone, Copy, Default)]
struct Size {
    slots: u64,
    /// Its scalars, arrays and structs, itself included.
    values: u64,
    depth: u64,
}

impl Size {
    fn beside(self, other: Self) -> Self {
        let (slots, values) = (self.slots.saturating_add(other.slots), self.values.saturating_add(other.values));
        Self { slots, values, depth: self.depth.max(other.depth) }
    }
}

struct Audit<'a> {
    unit: &'a Unit,
    worker: Worker,
    errors: Vec<Diagnostic>,
    passed: Set<Limit>,
    sizes: Map<TypeId, Size>,
    chains: Map<DeclId, u64>,
    node_counts: Map<FuncId, u64>,
}

impl Unit {
    pub(crate) fn excesses_over_v02(&self) -> Vec<Diagnostic> {
        let (worker, errors, passed, sizes, chains, node_counts) = Default::default();
        let mut audit = Audit { unit: self, worker, errors, passed, sizes, chains, node_counts };
        audit.files();
        audit.imports(self.order[0], 0, &mut Set::default());
        audit.declarations();
        audit.instances();
        for &func in self.functions().iter().filter(|&&func| !self.signature(func).source.is_bundled()) {
            audit.body(func);
        }
        audit.errors
    }
}

fn excess(at: Location, limit: &str) -> Diagnostic {
    Diagnostic::new(at, format!("Cerune v0.2 allows at most {limit}")).label("past that limit")
}

impl Audit<'_> {
    fn hold(&mut self, count: u64, limit @ (most, what): Limit, at: Location) {
        if count > most && self.passed.insert(limit) {
            self.errors.push(excess(at, &format!("{most} {what}")));
        }
    }

    fn files(&mut self) {
        let mut total = 0;
        for (file, count) in self.unit.own_files().zip(1..) {
            let (text, start) = (file.source.text.as_str(), Location { file: file.id, span: Span::default() });
            total += text.len() as u64;
            self.hold(text.len() as u64, FILE_BYTES, start);
            self.hold(total, TOTAL_BYTES, start);
            self.hold(count, FILES, start);
            let nesting = cerune_uir::first_excess_over_v02(file.id, text);
            self.errors.extend(nesting.map(|(span, limit)| excess(Location { span, ..start }, &limit)));
        }
    }

    fn imports(&mut self, file: FileId, depth: u64, seen: &mut Set<FileId>) {
        let loaded = self.unit.loaded(file);
        for (import, target) in loaded.uir.imports.iter().zip(&loaded.imports) {
            let is_own = |&target: &FileId| !self.unit.file(target).kind.is_bundled();
            if let Some(target) = target.filter(is_own).filter(|&target| seen.insert(target)) {
                self.hold(depth + 1, IMPORT_DEPTH, Location { file, span: import.path_span });
                if depth < IMPORT_DEPTH.0 {
                    self.imports(target, depth + 1, seen);
                }
            }
        }
    }

    fn declarations(&mut self) {
        let unit = self.unit;
        for &decl in unit.own_files().flat_map(|file| &file.decls) {
            let at = unit.name_location(decl);
            match unit.syntax(decl).kind {
                DeclKind::Type { .. } => _ = self.size(unit.declared_type(decl, &[]), at),
                DeclKind::Constant { .. } => {
                    let func = unit.instantiate(decl, &[]);
                    let (chain, nodes) = (self.chain(decl), self.node_count(func));
                    self.hold(chain, CONSTANT_CHAIN, at);
                    self.hold(nodes, CONSTANT_NODES, at);
                    self.hold(if needs_more_strings(unit, func) { u64::MAX } else { 0 }, CONSTANT_STRING_BYTES, at);
                }
                _ => {}
            }
        }
    }

    /// The most constants on a way that starts with this one.
    fn chain(&mut self, decl: DeclId) -> u64 {
        if let Some(&known) = self.chains.get(&decl) {
            return known;
        }
        self.chains.insert(decl, 0);
        let unit = self.unit;
        let reads = &unit.constant(&mut self.worker, decl).report.reads;
        let constants = reads.iter().filter(|&&read| matches!(unit.syntax(read).kind, DeclKind::Constant { .. }));
        let length = 1 + constants.map(|&read| self.chain(read)).max().unwrap_or(0);
        self.chains.insert(decl, length);
        length
    }

    /// Of the expression of a constant or default, with each default that it leaves to be made.
    fn node_count(&mut self, func: FuncId) -> u64 {
        if let Some(&known) = self.node_counts.get(&func) {
            return known;
        }
        // The body wraps it in a block and a `return`.
        let (unit, body) = (self.unit, self.unit.body(func));
        let mut count = body.nodes.len() as u64 - 2;
        for node in &body.nodes.rows {
            if let Node::Call { func: callee, .. } = *node
                && unit.signature(callee).kind == FunctionKind::Default
            {
                count = count.saturating_add(self.node_count(callee) - 1);
            }
        }
        self.node_counts.insert(func, count);
        count
    }

    /// Breadth first, so that each instance is found by its shortest chain.
    fn instances(&mut self) {
        let unit = self.unit;
        let is_instance =
            |func| matches!(unit.pool.instance(func), Instance::Declared { args, .. } if !args.is_empty());
        let is_own = |func| !unit.signature(func).source.is_bundled();
        let roots = unit.functions().iter().filter(|&&func| is_own(func) && !is_instance(func));
        let (mut pending, mut seen) = (VecDeque::from_iter(roots.map(|&func| (func, 0))), Set::default());
        while let Some((func, chain)) = pending.pop_front() {
            for need in &unit.checked(&mut self.worker, func).report.needs {
                if let Item::Function(needed) = need.item
                    && is_instance(needed)
                    && is_own(needed)
                    && seen.insert(needed)
                {
                    let at = unit.locate(unit.origin(func).0, need.span);
                    self.hold(seen.len() as u64, INSTANCES, at);
                    self.hold(chain + 1, INSTANCE_CHAIN, at);
                    pending.push_back((needed, chain + 1));
                }
            }
        }
    }

    fn body(&mut self, func: FuncId) {
        let (unit, body, decl) = (self.unit, self.unit.body(func), self.unit.origin(func).0);
        self.size(unit.signature(func).result, unit.name_location(decl));
        for local in &body.locals.rows {
            self.size(local.ty, unit.locate(decl, local.span));
        }
        for (id, node) in body.nodes.iter() {
            let (ty, at) = (body.types[id], unit.locate(decl, body.spans[id]));
            let whole = self.size(ty, at);
            if let (Node::Build(build), Some(definition)) = (*node, unit.pool.definition(ty)) {
                let selected = self.fields(&definition.variants[body.builds[build].variant as usize], at);
                self.hold((whole.values - 1).saturating_sub(selected.values), UNSELECTED_VALUES, at);
            }
        }
    }

    fn fields(&mut self, variant: &Variant, at: Location) -> Size {
        variant.fields.iter().fold(Size::default(), |sum, field| sum.beside(self.size(field.ty, at)))
    }

    /// Holds `ty`, and each type within it, to the limits.
    fn size(&mut self, ty: TypeId, at: Location) -> Size {
        const PRIMITIVE: Size = Size { slots: 1, values: 1, depth: 0 };
        if let Some(&known) = self.sizes.get(&ty) {
            return known;
        }
        self.sizes.insert(ty, PRIMITIVE);
        let inside = match (self.unit.pool.ty(ty), self.unit.pool.definition(ty)) {
            (&Type::Fixed { element, length }, _) => {
                let Size { slots, values, depth } = self.size(element, at);
                Size { slots: slots.saturating_mul(length), values: values.saturating_mul(length), depth }
            }
            (&Type::Dynamic { element }, _) => Size { slots: 2, values: 0, ..self.size(element, at) },
            (_, Some(definition)) => {
                let tag = Size { slots: definition.is_enum.into(), ..Size::default() };
                definition.variants.iter().fold(tag, |sum, variant| sum.beside(self.fields(variant, at)))
            }
            _ => return PRIMITIVE,
        };
        let size = Size { values: inside.values.saturating_add(1), depth: inside.depth + 1, ..inside };
        self.hold(size.slots, SLOTS, at);
        self.hold(size.depth, TYPE_DEPTH, at);
        self.sizes.insert(ty, size);
        size
    }
}

/// Evaluates a constant again, under the reference implementation's budget.
fn needs_more_strings(unit: &Unit, constant: FuncId) -> bool {
    let limits = Limits { string_bytes: Some(CONSTANT_STRING_BYTES.0), ..Limits::default() };
    let outcome = cerune_exec::run_hir(unit, constant, &limits, &mut Host::new(io::empty(), io::sink(), io::sink()));
    let Ending::Stopped(stop) = outcome.ending else { return false };
    matches!(stop.reason, Reason::Code { code: StopCode::AllocationLimitExceeded, .. })
}
