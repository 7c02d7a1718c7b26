//! What a compilation keeps, and when it makes code. This is decided once, from its options.

use cerune_base::{Platform, Target};

use crate::{EntryKind, Keeps, Options, Passes};

/// None of it changes any output, only the time and memory that it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BuildPlan {
    /// Files are parsed whole, and each update keeps what it can of the last. Otherwise they are read in outline.
    pub is_incremental: bool,
    /// Otherwise a function's HIR is freed once its code is made.
    pub keeps_bodies: bool,
    /// Each function's machine code is kept for the next link.
    pub keeps_code: bool,
    /// Each function goes on to code for this target as soon as it is checked.
    pub early_target: Option<Target>,
}

impl BuildPlan {
    /// Keeps the least that serves all of `options`.
    pub fn of(options: &Options) -> Self {
        // Only a whole parse finds the extensions that `--std v0.2` rejects.
        let is_incremental = options.keeps == Keeps::Syntax || options.keeps_code || options.v02_only;
        let wants_one_product = !is_incremental && options.keeps == Keeps::Least;
        // Passes see the whole program, DWARF reads the HIR, and only the survey knows the exports and tests.
        // Code that counts calls holds the numbers of instances, which the survey gives too.
        let is_plain = matches!(options.passes, Passes::None)
            && options.limits.call_depth.is_none()
            && !options.with_trace
            && !options.optimize
            && !options.debug
            && options.entry_kind == EntryKind::Program
            && !options.is_freestanding()
            && options.entry_test.is_none();
        let target = options.platform.and_then(Platform::target);
        let early_target = target.filter(|_| wants_one_product && options.is_native && is_plain);
        let is_only_checked = wants_one_product && options.platform.is_none();
        let keeps_bodies = early_target.is_none() && !is_only_checked;
        // Traced code holds positions, which an edit elsewhere moves.
        let keeps_code = options.keeps_code && !options.with_trace;
        Self { is_incremental, keeps_bodies, keeps_code, early_target }
    }
}
