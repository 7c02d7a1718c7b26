//! Takes in the files of a new version of the program, and forgets what their changes have spoiled.
//!
//! Invariant: whatever is kept is what a clean analysis would find. A declaration keeps its id only while its own
//! interface and all that this depends on are unchanged, so types and instances, which are interned by that id, are
//! never patched. A body is kept while its text is the same and every declaration that it read keeps its id. Nothing
//! that failed is kept, so a name that did not resolve needs no edge.
//!
//! Cost: one look at each function and type, and one at each node of a file that gained a name.

use std::sync::{Arc, OnceLock};

use cerune_base::{FileId, Id, Map, Set, SourceKind, Symbol, Table};
use cerune_hir::{DeclId, Instance};
use cerune_uir::{self as uir, DeclKind, Node};

use crate::bodies::BodyState;
use crate::files::File;
use crate::unit::{DeclState, Module, Unit, origin};

/// How many bytes the pool may gain, beyond doubling, before it is replaced.
const POOL_SLACK: usize = 256 << 10;

/// What an edit spoiled of one declaration.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Damage {
    None,
    Body,
    Interface,
}

impl Unit {
    pub(crate) fn must_start_over(&self, modules: &[Module]) -> bool {
        let Some(&entry) = self.order.first() else { return false };
        let prelude = modules.iter().find(|module| is_prelude(module)).map(|module| module.id);
        modules.first().is_none_or(|first| first.id != entry || first.uir.is_modular != self.is_modular)
            || prelude != self.prelude
            || !self.options.is_incremental
            || self.pool.weight() > 2 * self.generation.1 + POOL_SLACK
    }

    /// Sets options that only the runtime's code reads, and so may be known only once the user's is checked. Says
    /// whether that changed anything; if so, the runtime is checked again as it is asked for.
    pub fn configure_runtime(&mut self, switches: &[(&str, bool)]) -> bool {
        let mut has_changed = false;
        for &(name, is_on) in switches {
            let define = (name.to_owned(), is_on.to_string());
            if !self.options.defines.contains(&define) {
                self.options.defines.retain(|known| known.0 != name);
                self.options.defines.push(define);
                has_changed = true;
            }
        }
        if has_changed {
            self.forget_runtime();
        }
        has_changed
    }

    fn forget_runtime(&mut self) {
        let is_runtime = |file: FileId| {
            self.files.get(file).and_then(Option::as_ref).is_some_and(|file| file.source.kind == SourceKind::Runtime)
        };
        for (func, state) in self.functions.iter_mut().filter(|(_, state)| state.body.checked.get().is_some()) {
            if origin(&self.pool, func).is_some_and(|(decl, _)| is_runtime(self.decls[decl].file)) {
                state.body = BodyState::default();
            }
        }
        for state in self.decls.rows.iter_mut().filter(|state| is_runtime(state.file)) {
            state.constant.take();
        }
    }

    pub(crate) fn install(&mut self, modules: Vec<Module>) {
        self.is_modular = modules.first().is_some_and(|entry| entry.uir.is_modular);
        self.prelude = modules.iter().find(|module| is_prelude(module)).map(|module| module.id);
        self.order = modules.iter().map(|module| module.id).collect();
        let bundled = modules.iter().filter(|module| module.source.kind.is_bundled());
        self.bundled_files = bundled.map(|module| (module.source.name.clone(), module.id)).collect();

        // An old declaration is gone unless its file claims it.
        let mut damage = Table::filled(self.decls.len(), Damage::Interface);
        let mut old_files = std::mem::take(&mut self.files);
        let old_decls = old_files.rows.iter().flatten().map(|file| file.decls.len()).sum();
        self.files.rows.resize_with(self.order.iter().map(|id| id.index() + 1).max().unwrap_or(0), || None);
        for (module, rank) in modules.into_iter().zip(0..) {
            let Module { id, source, uir, imports } = module;
            let decls = vec![DeclId::NONE; uir.decls.len()];
            let mut file =
                File { id, source, uir, imports, decls, rank, scope: OnceLock::new(), filled: OnceLock::new() };
            if let Some(old) = old_files.rows.get_mut(id.index()).and_then(Option::take) {
                inherit(&mut file, old, &mut damage);
            }
            self.files[id] = Some(file);
        }
        let is_only_bodies = self.spread(&mut damage, old_decls);
        self.forget(&damage, is_only_bodies);

        if self.decls.is_empty() {
            self.decls.rows.reserve_exact(self.files.rows.iter().flatten().map(|file| file.decls.len()).sum());
        }
        for file in self.files.rows.iter_mut().flatten() {
            for (decl, index) in file.decls.iter_mut().zip(0..) {
                if decl.get().is_some_and(|old| damage[old] != Damage::Interface) {
                    self.decls[*decl].index = index;
                } else {
                    *decl = self.decls.push(DeclState::new(file.id, index, &file.uir.decls[index as usize]));
                    file.scope.take();
                }
            }
        }
    }

    /// Marks every declaration whose interface failed, or depends on a damaged one. Says whether only bodies are
    /// spoiled, as after most edits: then the reports of functions, which lie all over memory, need no look.
    fn spread(&mut self, damage: &mut Table<DeclId, Damage>, old_decls: usize) -> bool {
        let mut edges: Vec<(DeclId, DeclId)> = Vec::new();
        let mut record = |reader: DeclId, can_be_kept: bool, reads: &[DeclId], damage: &mut Table<DeclId, Damage>| {
            edges.extend(reads.iter().map(|&read| (read, reader)));
            if !can_be_kept {
                damage[reader] = Damage::Interface;
            }
        };
        for (_, state) in self.types.iter_mut() {
            if let Some(shape) = state.shape.get() {
                record(shape.decl, shape.report.can_be_kept(), &shape.report.reads, damage);
            }
        }
        for (decl, state) in self.decls.iter() {
            if let Some(constant) = state.constant.get() {
                let is_intact = constant.runs.iter().all(|&run| damage[run] == Damage::None);
                record(decl, is_intact && constant.report.can_be_kept(), &constant.report.reads, damage);
            }
        }
        let kept_decls = damage.rows.iter().filter(|&&damage| damage != Damage::Interface).count();
        if !std::mem::take(self.has_spoiled_report.get_mut()) && kept_decls == old_decls {
            return true;
        }
        for (func, state) in self.functions.iter_mut() {
            if let Some(declared) = state.declared.get()
                && let Instance::Declared { decl, .. } = self.pool.instance(func)
            {
                record(*decl, declared.report().can_be_kept(), &declared.report().reads, damage);
            }
        }

        edges.retain(|&(_, reader)| damage[reader] != Damage::Interface);
        let mut pending: Vec<DeclId> =
            edges.iter().map(|edge| edge.0).filter(|&read| damage[read] == Damage::Interface).collect();
        if !pending.is_empty() {
            edges.sort_unstable();
            pending.sort_unstable();
            pending.dedup();
        }
        while let Some(read) = pending.pop() {
            let first = edges.partition_point(|edge| edge.0 < read);
            for &(_, reader) in edges[first..].iter().take_while(|edge| edge.0 == read) {
                if std::mem::replace(&mut damage[reader], Damage::Interface) != Damage::Interface {
                    pending.push(reader);
                }
            }
        }
        false
    }

    fn forget(&mut self, damage: &Table<DeclId, Damage>, is_only_bodies: bool) {
        let is_gone = |decl: DeclId| damage[decl] == Damage::Interface;
        for (func, state) in self.functions.iter_mut().filter(|(_, state)| state.declared.get().is_some()) {
            let Some((decl, _)) = origin(&self.pool, func) else { continue };
            if is_only_bodies {
                if damage[decl] == Damage::Body {
                    state.body = BodyState::default();
                }
            } else if is_gone(decl) || state.declared.get().is_some_and(|declared| !declared.report().can_be_kept()) {
                *state = Default::default();
            } else if let Some(checked) = state.body.checked.get() {
                let report = &checked.report;
                if damage[decl] == Damage::Body || !report.can_be_kept() || report.reads.iter().copied().any(is_gone) {
                    state.body = BodyState::default();
                }
            }
        }
        for (_, state) in self.types.iter_mut() {
            if state.shape.get().is_some_and(|shape| is_gone(shape.decl)) {
                state.shape.take();
            }
            if state.completion.get().is_some_and(Result::is_err) {
                state.completion.take();
            }
        }
        for (state, &damage) in self.decls.rows.iter_mut().zip(&damage.rows) {
            state.scheme.take();
            if damage == Damage::Interface {
                state.constant.take();
                state.members.take();
            }
        }
    }
}

fn is_prelude(module: &Module) -> bool {
    module.source.kind.is_bundled() && module.source.name == cerune_stdlib::PRELUDE
}

/// Gives the declarations of `file` the ids that they had in `old`, and records how far each has changed.
fn inherit(file: &mut File, old: File, damage: &mut Table<DeclId, Damage>) {
    let aliases = |file: &File| -> Vec<_> {
        file.uir.imports.iter().zip(&file.imports).map(|(import, &target)| (import.alias.symbol, target)).collect()
    };
    if file.source.kind != old.source.kind {
        return;
    }
    if Arc::ptr_eq(&file.uir, &old.uir) && file.imports == old.imports {
        old.decls.iter().for_each(|&decl| damage[decl] = Damage::None);
        (file.decls, file.scope) = (old.decls, old.scope);
        return;
    }

    // The names whose meaning in this file may have changed, other than by the loss of a declaration.
    let mut unsettled = Set::default();
    let (old_aliases, new_aliases) = (aliases(&old), aliases(file));
    if old_aliases != new_aliases {
        unsettled.extend(old_aliases.iter().chain(&new_aliases).map(|alias| alias.0));
    }
    let mut candidates: Map<(Symbol, u64), (DeclId, u64)> = Map::default();
    for (decl, &id) in old.uir.decls.iter().zip(&old.decls) {
        // Of namesakes only the first is visible, so their order matters.
        if candidates.insert((decl.name.symbol, decl.signature_hash), (id, decl.body_hash)).is_some() {
            unsettled.insert(decl.name.symbol);
        }
    }
    if old.scope.get().is_some_and(|scope| scope.has_clashes()) {
        unsettled.extend(old.uir.decls.iter().map(|decl| decl.name.symbol));
    }
    for (decl, id) in file.uir.decls.iter().zip(&mut file.decls) {
        match candidates.remove(&(decl.name.symbol, decl.signature_hash)) {
            Some((old_id, body_hash)) => {
                *id = old_id;
                damage[old_id] = if body_hash == decl.body_hash { Damage::None } else { Damage::Body };
            }
            None => _ = unsettled.insert(decl.name.symbol),
        }
    }
    if unsettled.iter().any(|&name| name != Symbol::MISSING) {
        for (decl, id) in file.uir.decls.iter().zip(&file.decls).filter(|(_, id)| id.get().is_some()) {
            damage[*id] = damage[*id].max(damage_from_names(decl, &unsettled));
        }
    }
}

/// How much of `decl` mentions any of `names`.
fn damage_from_names(decl: &uir::Decl, names: &Set<Symbol>) -> Damage {
    let code = &*decl.code;
    let body_start = match decl.kind {
        DeclKind::Function { body, .. } if body.get().is_some() => code.spans[body].start,
        _ => u32::MAX,
    };
    let in_nodes = code[decl.nodes].iter().filter_map(|node| match *node {
        Node::Path(path) | Node::Call { callee: path, .. } | Node::Build { path, .. } => Some(path),
        _ => None,
    });
    let mut in_patterns = Vec::new();
    decl.each_pattern_path(&mut |path| in_patterns.push(path));
    let mentioned = (in_nodes.chain(in_patterns).map(|path| code[code.paths[path].names][0]))
        .chain(code[decl.locals].iter().map(|local| local.name))
        .chain(code[decl.generics].iter().map(|generic| generic.name))
        .chain([decl.name]);
    let damage = |name: uir::Name| if name.span.start < body_start { Damage::Interface } else { Damage::Body };
    mentioned.filter(|name| names.contains(&name.symbol)).map(damage).max().unwrap_or(Damage::None)
}
