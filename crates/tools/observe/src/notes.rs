//! Follows each check and copy of the user's code through the passes.

use cerune_base::{Map, Set, StopCode};
use cerune_pir::{Function, Inst, Origin, Remark};

use crate::places::{Locator, Place};

/// Work that the language asks for and that the source does not spell out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Cost {
    Check(StopCode),
    /// Copies a counted value by raising its count.
    Share,
    /// Duplicates a buffer before a write, if it is shared.
    Unshare,
    /// Copies the bytes of an aggregate.
    Copy,
    /// Goes round an inner loop: an element at a time for this reason, or else in vectors.
    Loop(Option<&'static str>),
}

impl Cost {
    fn of(inst: Inst) -> Option<Self> {
        match inst {
            Inst::Stop(StopCode::Panic) => None,
            Inst::Check { code, .. } | Inst::Stop(code) => Some(Self::Check(code)),
            Inst::Checked { .. } => Some(Self::Check(StopCode::IntegerOverflow)),
            Inst::Retain { .. } => Some(Self::Share),
            Inst::Unshare { .. } => Some(Self::Unshare),
            Inst::MoveBytes { .. } => Some(Self::Copy),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Check(code) => code.name(),
            Self::Share => "share",
            Self::Unshare => "unshare",
            Self::Copy => "copy",
            Self::Loop(None) => "vector",
            Self::Loop(Some(_)) => "scalar",
        }
    }
}

pub(crate) type Costs = Set<(Place, Cost)>;

/// Those of `function` that come from the user's own code.
pub(crate) fn costs(function: &Function, locator: &Locator) -> Costs {
    let cost = |(&inst, &origin)| Some((own_place(function, origin, locator)?, Cost::of(inst)?));
    function.insts.iter().zip(&function.origins).filter_map(cost).collect()
}

/// What the vectorizer made of the user's own loops in `function`.
pub(crate) fn loops(function: &Function, locator: &Locator) -> Costs {
    let cost = |remark: &Remark| Some((own_place(function, remark.origin, locator)?, Cost::Loop(remark.why_scalar)));
    function.remarks.iter().filter_map(cost).collect()
}

fn own_place(function: &Function, origin: Origin, locator: &Locator) -> Option<Place> {
    let node = function.node(origin).ok()?;
    (function.site(origin) == Some(node)).then(|| locator.node(node))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Loss {
    /// The number of the pass, from 1.
    pub step: usize,
    /// A position in the lowered program: the function whose source has the cost, or one that this was inlined into.
    pub function: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fate {
    Remains,
    Removed(Loss),
    /// Along with every call of its function.
    Unreached,
}

/// Each cost of `before` and of `loops`, in the order of the source. `lost` has those that a function lost.
pub(crate) fn fates(
    before: Costs,
    after: &Costs,
    lost: &Map<(Place, Cost), Loss>,
    loops: Costs,
) -> Vec<(Place, Cost, Fate)> {
    let fate = |key| match lost.get(&key) {
        _ if after.contains(&key) => Fate::Remains,
        Some(&loss) => Fate::Removed(loss),
        None => Fate::Unreached,
    };
    let mut fates: Vec<_> = before.into_iter().map(|key| (key.0, key.1, fate(key))).collect();
    // A loop has several copies by now, of which the vectorized one does the work.
    let is_telling =
        |&&(place, cost): &&(Place, Cost)| cost == Cost::Loop(None) || !loops.contains(&(place, Cost::Loop(None)));
    fates.extend(loops.iter().filter(is_telling).map(|&(place, cost)| (place, cost, Fate::Remains)));
    fates.sort_unstable();
    fates
}
