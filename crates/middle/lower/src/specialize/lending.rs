//! Finds the calls that need not hand over a tree, because the caller goes on holding it.
//!
//! A function that may write to some part of a tree owns that parameter, so that a move can spare a duplication. An
//! interpreter then counts every node that it visits, up and down again, though its caller keeps the program anyway.
//! Such a call goes to a copy that borrows the tree, and so passes on its branches in the same way.
//!
//! Borrowing is right for any parameter, since what a function keeps of one it copies. It costs no duplication either:
//! without this pass, every buffer of the tree has a second holder for the whole of the call.
//!
//! Growth: a function has at most one copy for each subset of [`MOST_LENT`] parameters.

use cerune_base::{FuncId, Id, Map, NodeId, Table};
use cerune_hir::{Access, Body, FunctionKind, InternPool, Moment, Moves, Node, Program, TypeId};

use super::{Specialized, cached};

const MOST_LENT: usize = 3;
/// A cycle that lies deeper in a type goes unnoticed.
const MOST_SEARCHED_TYPES: u32 = 200;

/// Whether a type that holds itself can be reached from `ty`, which the types of `path` hold.
fn leads_to_cycle(pool: &InternPool, ty: TypeId, path: &mut Vec<TypeId>, budget: &mut u32) -> bool {
    if *budget == 0 || !pool.is_counted(ty) {
        return false;
    }
    if path.contains(&ty) {
        return true;
    }
    *budget -= 1;
    path.push(ty);
    let variants = pool.definition(ty).into_iter().flat_map(|definition| &definition.variants);
    let mut parts = variants.flat_map(|variant| &variant.fields).map(|field| field.ty).chain(pool.element(ty));
    let is_found = parts.any(|part| leads_to_cycle(pool, part, path, budget));
    path.pop();
    is_found
}

impl Specialized<'_> {
    /// For each call in `func` that may lend trees which its callee would own, a bit for each such argument.
    pub(super) fn lendings(&self, func: FuncId) -> Map<NodeId, u64> {
        let (source, mut lendings) = (self.source(func), Map::default());
        let is_bundled = self.original.signature(source).source.is_bundled();
        if is_bundled || self.callees(func).iter().all(|&callee| self.owned_trees(callee).is_empty()) {
            return lendings;
        }
        let (body, mut moves) = (self.original.body(source), Moves::borrowing(self.pool().borrowed_by_copy(func)));
        moves.analyze(self.original, source, body, &self.original_modes);
        let param_count = self.original.signature(source).params.len();
        let ends_a_tree = self.tree_endings(body, &moves);
        for (id, &node) in body.nodes.iter() {
            let Node::Call { func: callee, args } = node else { continue };
            for &position in self.owned_trees(callee) {
                let arg = body.lists[args][position];
                let is_held = match body.root_local(arg) {
                    Some(root) if root.index() < param_count && moves.is_view(root) => true,
                    Some(root) => !body.locals[root].is_writable && !ends_a_tree[id],
                    None => matches!(body.nodes[arg], Node::Const(_)),
                };
                if is_held {
                    *lendings.entry(id).or_default() |= 1 << position;
                }
            }
        }
        lendings
    }

    /// For each node, whether any holder of a tree is moved or released while it is evaluated.
    fn tree_endings(&self, body: &Body, moves: &Moves) -> Table<NodeId, bool> {
        let mut endings = Table::filled(body.nodes.len(), false);
        for id in body.nodes.ids() {
            let is_taken = matches!(moves.access(id), Access::Move | Access::Vacate) && self.is_tree(body.types[id]);
            let mut ends = is_taken || moves.takes_subject(id) || moves.vacates_subject(id);
            for moment in [Moment::Before, Moment::After, Moment::Skipped, Moment::Leaving, Moment::Joining] {
                if let Some(cells) = moves.dying(id, moment) {
                    moves.each_release(self.pool(), cells, |dead| ends |= self.is_tree(body.locals[dead.local].ty));
                }
            }
            body.each_child(id, |child| ends |= endings[child]);
            endings[id] = ends;
        }
        endings
    }

    /// The first few positions at which a user's function owns a tree.
    fn owned_trees(&self, func: FuncId) -> &[usize] {
        cached::<Box<[usize]>>(&self.functions[func].owned_trees, || {
            let signature = self.original.signature(func);
            if signature.kind != FunctionKind::Plain || signature.source.is_bundled() {
                return Box::default();
            }
            let params = signature.params.iter().enumerate().take(u64::BITS as usize - 1);
            let trees = params.filter(|(_, param)| !param.is_inout && self.is_tree(param.ty));
            let is_owned = |&position: &usize| self.original_modes.of(self.original, func).is_owned(position);
            trees.map(|(position, _)| position).filter(is_owned).take(MOST_LENT).collect()
        })
    }

    fn is_tree(&self, ty: TypeId) -> bool {
        let mut budget = MOST_SEARCHED_TYPES;
        *cached(&self.trees[ty], || leads_to_cycle(self.pool(), ty, &mut Vec::new(), &mut budget))
    }
}
