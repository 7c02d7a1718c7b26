//! Finds the parameters and variables whose function is only ever called, there or further down.
//!
//! Invariant: if a local is only called, so is each parameter that it is passed to, and that parameter is open.
//!
//! Growth: a known function brings a copy of each function that it passes through, of which at most
//! [`MOST_COPIED_NODES`] are the user's. A user's function has one open parameter at most, since with more a recursion
//! could ask for a copy for each way to arrange its closures.

use cerune_base::{FuncId, Id, Map, Set};
use cerune_hir::{Body, FunctionKind, Instance, InternPool, LocalId, Node, Program};

use super::{Specialized, cached};

const MOST_COPIED_NODES: usize = 2000;

/// For each immutable local of a function type that is only called or passed: the parameters that it is passed to.
pub(super) type Uses = Map<LocalId, Vec<(FuncId, usize)>>;

fn uses_in(body: &Body, pool: &InternPool) -> Uses {
    let candidates =
        body.locals.iter().filter(|(_, local)| !local.is_writable && pool.function_type(local.ty).is_some());
    let mut uses: Uses = candidates.map(|(id, _)| (id, Vec::new())).collect();
    let mut arguments = Set::default();
    // A call comes after its arguments, so going backward meets it first.
    for (id, &node) in body.nodes.iter().rev() {
        match node {
            Node::Call { func, args } => {
                for (position, &arg) in body.lists[args].iter().enumerate() {
                    let Node::Local(local) = body.nodes[arg] else { continue };
                    let Some(passed_to) = uses.get_mut(&local) else { continue };
                    arguments.insert(arg);
                    let is_called = position == 0 && matches!(pool.instance(func), Instance::Invoke(_));
                    passed_to.extend((!is_called).then_some((func, position)));
                }
            }
            Node::Local(local) if !arguments.contains(&id) => _ = uses.remove(&local),
            _ => {}
        }
    }
    uses
}

impl Specialized<'_> {
    /// Whether a call of `func` may give it a known function at `position`.
    pub(super) fn is_open(&self, func: FuncId, position: usize) -> bool {
        let open = cached(&self.functions[func].open_parameters, || {
            let positions = 0..self.original.signature(func).params.len();
            positions.filter(|&position| self.only_leads_to_calls((func, position))).collect()
        });
        open.contains(&position)
    }

    /// Whether a variable of `func`, which is no copy, may hold bare captures.
    pub(super) fn is_only_called(&self, func: FuncId, local: LocalId) -> bool {
        let passed_to = self.uses(func).get(&local);
        passed_to.is_some_and(|passed_to| passed_to.iter().all(|&(callee, position)| self.is_open(callee, position)))
    }

    fn uses(&self, func: FuncId) -> &Uses {
        cached(&self.functions[func].uses, || uses_in(self.original.body(func), self.pool()))
    }

    fn only_leads_to_calls(&self, parameter: (FuncId, usize)) -> bool {
        let (mut pending, mut seen) = (vec![parameter], Set::default());
        let mut copied_nodes = 0;
        while let Some((func, position)) = pending.pop() {
            if !seen.insert((func, position)) {
                continue;
            }
            if !self.may_be_copied_for(func, position) {
                return false;
            }
            if !self.original.signature(func).source.is_bundled() {
                copied_nodes += self.original.node_count(func);
            }
            match self.uses(func).get(&LocalId::new(position)) {
                Some(passed_to) if copied_nodes <= MOST_COPIED_NODES => pending.extend(passed_to),
                _ => return false,
            }
        }
        true
    }

    fn may_be_copied_for(&self, func: FuncId, position: usize) -> bool {
        let signature = self.original.signature(func);
        let takes_function = |position: usize| {
            let param = signature.params[position];
            !param.is_inout && self.pool().function_type(param.ty).is_some()
        };
        signature.kind == FunctionKind::Plain
            && takes_function(position)
            && (signature.source.is_bundled() || !(0..position).any(takes_function))
    }
}
