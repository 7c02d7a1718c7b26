//! Follows which counted locals and fields hold a value. Elements are not followed, only their array.

use std::collections::BTreeSet;

use cerune_hir::{InternPool, TypeId};

use super::{Verdict, require};
use crate::build::fields_of;
use crate::{Function, Inst, Local, LocalKind, Operand, OperandKind, Step};

/// A local, and steps into it as variant and field.
type Path = (Local, Vec<(u32, u32)>);

/// The largest places that hold a whole value.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Held(BTreeSet<Path>);

impl Held {
    /// How many steps of `path` lead to the place that holds it.
    fn holder(&self, (local, steps): &Path) -> Option<usize> {
        (0..=steps.len()).find(|&length| self.0.contains(&(*local, steps[..length].to_vec())))
    }

    fn within(&self, path: &Path) -> Vec<Path> {
        self.0.range(path..).take_while(|other| other.0 == path.0 && other.1.starts_with(&path.1)).cloned().collect()
    }
}

pub(super) struct Ownership<'a> {
    pub pool: &'a InternPool,
    pub function: &'a Function,
    /// False in a block from which the function cannot return, where values may be left undropped.
    pub must_release: bool,
}

impl Ownership<'_> {
    pub fn enter(&self, held: &mut Held) {
        held.0.extend(self.counted_params(|kind| kind != LocalKind::View));
    }

    fn counted_params(&self, wanted: fn(LocalKind) -> bool) -> impl Iterator<Item = Path> {
        let params = self.function.locals.iter().take(self.function.param_count as usize);
        params
            .filter(move |(_, param)| wanted(param.kind) && self.pool.is_counted(param.ty))
            .map(|(id, _)| (id, Vec::new()))
    }

    pub fn join(&self, held: &mut Held, other: &Held) -> Verdict {
        if held != other {
            require(!self.must_release, "paths that meet own different values")?;
            let shared = held.0.union(&other.0).filter(|path| held.holder(path).and(other.holder(path)).is_some());
            *held = Held(shared.cloned().collect());
        }
        Ok(())
    }

    pub fn repeat(&self, head: &Held, end: &Held) -> Verdict {
        require(head == end || !self.must_release, "a pass of a loop changes what is owned")
    }

    pub fn apply(&self, inst: Inst, held: &mut Held) -> Verdict {
        if let Inst::Move { dst, src } = inst {
            let parts = self.take(src, held)?;
            let is_struct = self.pool.definition(self.ty(src)).is_some_and(|definition| !definition.is_enum);
            require(is_struct || parts == [Vec::new()], "an empty place is moved")?;
            return self.put(dst, parts, held);
        }
        let mut operands = Vec::new();
        self.function.each_operand(inst, |operand| operands.push(operand));
        operands.iter().try_for_each(|&operand| self.read(operand, held))?;
        for operand in operands {
            if operand.is_moved() || matches!(inst, Inst::Drop { .. }) {
                require(self.take(operand, held)? == [Vec::new()], "a value is moved twice")?;
            }
        }
        if matches!(inst, Inst::Return(_)) {
            let expected = self.counted_params(|kind| kind == LocalKind::Inout);
            require(held.0.iter().cloned().eq(expected), "a value is leaked, or an `inout` parameter left empty")?;
        }
        match inst.dst() {
            Some(dst) if self.pool.is_counted(self.ty(dst)) => self.put(dst, vec![Vec::new()], held),
            Some(dst) => self.read(dst, held),
            None => Ok(()),
        }
    }

    fn ty(&self, operand: Operand) -> TypeId {
        self.function.type_of(self.pool, operand)
    }

    /// The counted place that `operand` is, with `true`; or the array that it lies in, with `false`.
    fn path(&self, operand: Operand) -> Option<(Path, bool)> {
        let OperandKind::Part(part) = operand.kind() else {
            let local = operand.local().filter(|&local| self.function.locals[local].kind != LocalKind::View)?;
            return self.pool.is_counted(self.ty(operand)).then_some(((local, Vec::new()), true));
        };
        let part = self.function.parts[part];
        let (mut path, is_exact) = self.path(part.base)?;
        match part.step {
            Step::Field(field) if is_exact => path.1.push((0, field)),
            Step::Payload { variant, field } if is_exact => path.1.push((variant, field)),
            _ => return Some((path, false)),
        }
        self.pool.is_counted(part.ty).then_some((path, true))
    }

    fn read(&self, operand: Operand, held: &Held) -> Verdict {
        require(self.path(operand).is_none_or(|(path, _)| held.holder(&path).is_some()), "an empty place is used")
    }

    /// The counted fields beside the one that the first `length` steps of `path` lead to, itself included.
    fn siblings(&self, (local, steps): &Path, length: usize) -> impl Iterator<Item = Path> {
        let (outer, variant) = (&steps[..length - 1], steps[length - 1].0);
        let step = |ty, &(variant, field): &(u32, u32)| fields_of(self.pool, ty, variant)[field as usize].ty;
        let fields = fields_of(self.pool, outer.iter().fold(self.function.locals[*local].ty, step), variant);
        let counted = (0..).zip(fields).filter(|(_, field)| self.pool.is_counted(field.ty));
        counted.map(move |(number, _)| (*local, [outer, &[(variant, number)]].concat()))
    }

    /// Empties a place, and returns the steps from it to each of its parts that held a value.
    fn take(&self, place: Operand, held: &mut Held) -> Verdict<Vec<Vec<(u32, u32)>>> {
        let Some((path, true)) = self.path(place) else { return self.read(place, held).map(|()| vec![Vec::new()]) };
        for length in held.holder(&path).unwrap_or(path.1.len())..path.1.len() {
            held.0.remove(&(path.0, path.1[..length].to_vec()));
            held.0.extend(self.siblings(&path, length + 1));
        }
        let parts = held.within(&path);
        parts.iter().for_each(|part| _ = held.0.remove(part));
        Ok(parts.into_iter().map(|part| part.1[path.1.len()..].to_vec()).collect())
    }

    fn put(&self, place: Operand, parts: Vec<Vec<(u32, u32)>>, held: &mut Held) -> Verdict {
        let Some((mut path, true)) = self.path(place) else { return self.read(place, held) };
        require(self.take(place, held)?.is_empty() || !self.must_release, "a value is overwritten")?;
        held.0.extend(parts.iter().map(|steps| (path.0, [&path.1[..], steps].concat())));
        while !path.1.is_empty() && self.siblings(&path, path.1.len()).all(|sibling| held.0.contains(&sibling)) {
            self.siblings(&path, path.1.len()).for_each(|sibling| _ = held.0.remove(&sibling));
            path.1.pop();
            held.0.insert(path.clone());
        }
        Ok(())
    }
}
