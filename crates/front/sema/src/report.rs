//! What one piece of analysis found besides its result.

use cerune_base::{Diagnostic, FuncId, Span, Symbol};
use cerune_hir::{DeclId, TypeId};

/// A report that has failed is never kept across an update, so its errors may hold absolute positions.
#[derive(Debug, Default)]
pub struct Report {
    pub errors: Vec<Diagnostic>,
    /// Uses of extensions, under `--std v0.2`. They are apart from `errors` since they do not steer typing.
    pub extensions: Vec<Diagnostic>,
    /// Whether it met something whose error is reported elsewhere.
    pub is_poisoned: bool,
    /// The declarations whose interface it depends on.
    pub reads: Vec<DeclId>,
    pub needs: Vec<Need>,
    /// The names of the build options that it read.
    pub options: Vec<Symbol>,
}

impl Report {
    pub const EMPTY: &Self = &Self {
        errors: Vec::new(),
        extensions: Vec::new(),
        is_poisoned: false,
        reads: Vec::new(),
        needs: Vec::new(),
        options: Vec::new(),
    };

    pub fn take_in(&mut self, inner: Self) {
        self.errors.extend(inner.errors);
        self.extensions.extend(inner.extensions);
        self.is_poisoned |= inner.is_poisoned;
        self.reads.extend(inner.reads);
        self.needs.extend(inner.needs);
        self.options.extend(inner.options);
    }

    #[inline]
    pub fn has_failed(&self) -> bool {
        self.is_poisoned || !self.errors.is_empty()
    }

    pub fn can_be_kept(&self) -> bool {
        !self.has_failed() && self.extensions.is_empty()
    }
}

/// A finished [`Report`], of which each function has two. What few of them hold takes no room in the others.
pub struct PackedReport {
    pub reads: Box<[DeclId]>,
    pub needs: Box<[Need]>,
    rest: Option<Box<Report>>,
}

impl From<Report> for PackedReport {
    fn from(mut report: Report) -> Self {
        let reads = std::mem::take(&mut report.reads).into();
        let needs = std::mem::take(&mut report.needs).into();
        let has_more = !report.can_be_kept() || !report.options.is_empty();
        Self { reads, needs, rest: has_more.then(|| Box::new(report)) }
    }
}

impl PackedReport {
    /// All but its `reads` and `needs`.
    #[inline]
    pub fn rest(&self) -> &Report {
        self.rest.as_deref().unwrap_or(Report::EMPTY)
    }

    #[inline]
    pub fn has_failed(&self) -> bool {
        self.rest.as_ref().is_some_and(|rest| rest.has_failed())
    }

    pub fn can_be_kept(&self) -> bool {
        self.rest().can_be_kept()
    }
}

/// Something that must be checked because it is mentioned at `span`, which counts from the mentioning declaration.
#[derive(Clone, Copy, Debug)]
pub struct Need {
    pub item: Item,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Function(FuncId),
    Type(TypeId),
}
