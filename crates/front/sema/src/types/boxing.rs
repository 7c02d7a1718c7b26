//! Chooses the fields that are boxed, so that a type that holds itself has a size.
//!
//! Only a variant's field is ever boxed, and only if its type holds the enum again. A cycle through a generic enum, such
//! as `Option`, is cut there alone. Any other is cut at each of its enums. So the choice for a type depends on nothing
//! but what it holds, and not on where a walk began.
//!
//! An enum that has no finite value boxes nothing, which leaves its cycle to be reported.
//!
//! Cost: each type that is not yet complete is visited twice, and a type in a cycle a few times more.

use cerune_base::{Map, Set};
use cerune_hir::{Type, TypeId};

use super::MAX_TYPE_DEPTH;
use crate::checker::Worker;
use crate::unit::Unit;

#[derive(Default)]
pub(super) struct Boxing {
    cycles: Components,
    /// The same, if generic enums held nothing.
    uncut_cycles: Components,
    endless: Set<TypeId>,
}

impl Boxing {
    /// Whether the enum `owner` boxes a field of type `field`.
    pub fn is_boxed(&mut self, unit: &Unit, worker: &mut Worker, owner: TypeId, field: TypeId) -> bool {
        if !is_open(unit, field) {
            return false;
        }
        let mut held = |ty| variants(unit, worker, ty).concat();
        let mut found = Vec::new();
        self.cycles.visit(unit, owner, &mut held, &mut |cycle| found.push(cycle.to_vec()));
        found.iter().for_each(|cycle| self.find_endless(unit, worker, cycle));
        if !self.cycles.are_joined(owner, field) || self.endless.contains(&owner) {
            return false;
        }
        let mut held = |ty| if is_generic_enum(unit, ty) { Vec::new() } else { variants(unit, worker, ty).concat() };
        self.uncut_cycles.visit(unit, owner, &mut held, &mut |_| ());
        is_generic_enum(unit, owner) || self.uncut_cycles.are_joined(owner, field)
    }

    fn find_endless(&mut self, unit: &Unit, worker: &mut Worker, cycle: &[TypeId]) {
        let mut endless: Set<TypeId> = cycle.iter().copied().collect();
        let mut left: Vec<_> = cycle.iter().rev().map(|&ty| (ty, variants(unit, worker, ty))).collect();
        loop {
            let before = left.len();
            left.retain(|(ty, variants)| {
                let can_end = variants.iter().any(|parts| parts.iter().all(|part| !endless.contains(part)));
                !(can_end && endless.remove(ty))
            });
            if left.len() == before {
                return self.endless.extend(endless);
            }
            // A long ring settles in one direction or the other.
            left.reverse();
        }
    }
}

/// Whether `ty` holds other types by value, and is not complete. All that a complete type holds is defined.
fn is_open(unit: &Unit, ty: TypeId) -> bool {
    matches!(unit.pool.ty(ty), Type::Declared { .. } | Type::Tuple { .. } | Type::Fixed { .. })
        && !matches!(unit.types[ty].completion.get(), Some(Ok(_)))
}

fn is_generic_enum(unit: &Unit, ty: TypeId) -> bool {
    unit.declaration(ty).is_some_and(|(decl, args)| unit.is_enum(decl) && !args.is_empty())
}

/// The types that `ty` holds by value, for each form that its values take.
fn variants(unit: &Unit, worker: &mut Worker, ty: TypeId) -> Vec<Vec<TypeId>> {
    match unit.pool.ty(ty) {
        Type::Fixed { element, .. } => vec![vec![*element]],
        Type::Tuple { parts } => vec![parts.to_vec()],
        _ => {
            let variants = unit.shape(worker, ty).variants.iter();
            variants.map(|variant| variant.fields.iter().map(|field| field.ty).collect()).collect()
        }
    }
}

/// The strongly connected components of the open types that have been visited, by Tarjan's method.
#[derive(Default)]
struct Components {
    /// While a type is on the stack, its place there.
    open: Map<TypeId, usize>,
    stack: Vec<TypeId>,
    /// After that, the first type of its component.
    closed: Map<TypeId, TypeId>,
}

impl Components {
    fn are_joined(&self, first: TypeId, second: TypeId) -> bool {
        self.closed.get(&first).is_some_and(|component| self.closed.get(&second) == Some(component))
    }

    /// Gives the lowest place on the stack that `ty` reaches. It stops short at what will be refused for its size.
    fn visit(
        &mut self,
        unit: &Unit,
        ty: TypeId,
        held: &mut dyn FnMut(TypeId) -> Vec<TypeId>,
        on_component: &mut dyn FnMut(&[TypeId]),
    ) -> usize {
        if let Some(&place) = self.open.get(&ty) {
            return place;
        }
        let is_past_limit =
            || unit.depth(ty) > MAX_TYPE_DEPTH || self.closed.len() + self.stack.len() > 2 * unit.instance_limit;
        if self.closed.contains_key(&ty) || !is_open(unit, ty) || is_past_limit() {
            return usize::MAX;
        }
        let place = self.stack.len();
        self.open.insert(ty, place);
        self.stack.push(ty);
        // A loop takes one frame for each level, and a browser has little stack.
        let mut lowest = place;
        for part in held(ty) {
            lowest = lowest.min(self.visit(unit, part, held, on_component));
        }
        if lowest == place {
            on_component(&self.stack[place..]);
            for member in self.stack.drain(place..) {
                self.open.remove(&member);
                self.closed.insert(member, ty);
            }
        }
        lowest
    }
}
