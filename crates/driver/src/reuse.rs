//! Keeps what a build made of each function for the next build.
//!
//! Invariant: a function is reused only if its HIR is the very same, and it and its callees take their parameters as
//! they did, and any numbers of callees that it holds are still theirs. Its code depends on nothing else: a type or
//! signature that changes gets a new id, and positions and node numbers are filled in by the link. Only a function that
//! is reached again is asked about, since the others may belong to declarations that are gone.

use std::sync::Mutex;

use cerune_base::FuncId;
use cerune_hir::{Instance, ParamModes, Program};
use cerune_lower::{Lowering, Summary};
use cerune_pir::Image;
use cerune_sema::Unit;

use crate::reach::{InOrder, Reached, Results};

/// What the code of a function was made from.
pub struct Basis {
    /// Of its HIR; glue has none.
    revision: Option<u64>,
    modes: Vec<(FuncId, ParamModes)>,
}

/// The functions of the last build.
pub struct Kept<T> {
    /// That of the unit whose ids these are.
    generation: u64,
    functions: Results<T>,
    /// How many functions the last build made anew, and how many it had.
    pub redone: (usize, usize),
}

impl<T> Default for Kept<T> {
    fn default() -> Self {
        Self { generation: 0, functions: Results::default(), redone: (0, 0) }
    }
}

impl<T> Kept<T> {
    /// Functions that were made for this very version of the program, and so need no basis.
    pub fn early(unit: &Unit, functions: Results<T>) -> Self {
        Self { generation: unit.generation(), functions, redone: (0, 0) }
    }

    /// Exactly the functions of a build, of which so many were `reused`.
    pub fn of_build(unit: &Unit, reached: InOrder<T>, image: &Image, reused: usize) -> Self {
        let redone = (reached.len() - reused, reached.len());
        let mut functions = Results::default();
        image.functions.iter().zip(reached).for_each(|(info, reached)| functions.insert(info.id, reached));
        Self { generation: unit.generation(), functions, redone }
    }

    /// None, if their ids are those of an earlier pool.
    pub fn into_functions(self, unit: &Unit) -> Results<T> {
        if self.generation == unit.generation() { self.functions } else { Results::default() }
    }
}

/// What one build may still take over from the last.
pub struct Reuse<'a, T> {
    unit: &'a Unit,
    /// And how many have been taken.
    functions: Mutex<(Results<T>, usize)>,
}

impl<'a, T> Reuse<'a, T> {
    pub fn new(unit: &'a Unit, kept: Kept<T>) -> Self {
        let functions = kept.into_functions(unit);
        functions.prefetch();
        Self { unit, functions: Mutex::new((functions, 0)) }
    }

    fn revision(&self, func: FuncId) -> Option<u64> {
        self.has_source(func).then(|| self.unit.revision(func))
    }

    fn has_source(&self, func: FuncId) -> bool {
        !matches!(self.unit.pool().instance(func), Instance::Glue { .. })
    }

    pub fn basis(&self, lowering: &Lowering, func: FuncId, summary: &Summary) -> Basis {
        let has_modes = |&func: &FuncId| self.has_source(func) && self.unit.signature(func).has_modes(self.unit.pool());
        let involved = summary.functions.iter().copied().chain([func]).filter(has_modes);
        let modes = involved.map(|func| (func, lowering.modes().of(self.unit, func))).collect();
        Basis { revision: self.revision(func), modes }
    }

    /// What the last build made of `func`, which this one reaches, if that is still right.
    pub fn take(&self, lowering: &Lowering, func: FuncId) -> Option<Box<Reached<T>>> {
        let (functions, taken) = &mut *self.functions.lock().expect("the lock guards no panic");
        let reached = functions.remove(func).filter(|_| !lowering.is_dispatcher(func))?;
        let holds = reached.basis.as_ref().is_none_or(|basis| {
            basis.revision == self.revision(func) && lowering.modes().still_hold(self.unit, &basis.modes)
        });
        let is_numbered_alike = |&(callee, number): &(FuncId, u32)| self.unit.function_number(callee) == number;
        let holds = holds && reached.summary.numbered.iter().all(is_numbered_alike);
        *taken += usize::from(holds);
        holds.then_some(reached)
    }

    /// How many functions were reused.
    pub fn taken(self) -> usize {
        self.functions.into_inner().expect("the lock guards no panic").1
    }
}
