//! Makes the tests of patterns into HIR, whose `Match` looks only one level into its subject.
//!
//! Consecutive rows that test the same part share one `Match`, and those that want the same value share an arm of it.
//! What they turn down goes by `Fail` to the rows after them. So no guard or body is repeated, and the HIR grows only
//! as the patterns do.
//!
//! Rows are *total* where some row is sure to take each value that reaches them. The last test there is left out.

use std::collections::BTreeMap;

use cerune_base::{NodeId, Span};
use cerune_hir::{Arm, Bits, LocalId, Node, Pattern, TypeId, UnaryOp};

use super::Typed;
use super::coverage::interval;
use super::pattern::{Alternative, Conditions, PartId, Test};
use crate::checker::Checker;

/// A pattern, what else must hold, and what is then done.
pub(super) struct Row {
    pub conditions: Conditions,
    pub guard: Vec<Operand>,
    pub body: NodeId,
    pub span: Span,
}

/// Of the `&&` chain of a head or guard.
pub(super) enum Operand {
    Plain(NodeId),
    /// A statement that settles the `&place` of the next operand.
    Setup(NodeId),
    /// An `is` that may bind: its subject, the part which that is, and its pattern.
    Is(Typed, PartId, Conditions),
}

/// The patterns of a test that one arm of a `Match` can make.
fn switch_patterns(test: &Test) -> Option<Box<[Pattern]>> {
    match test {
        Test::Is(_, pattern) => Some(Box::new([*pattern])),
        Test::Any(part, alternatives) => {
            let own = |alternative: &Alternative| match *alternative.tests {
                [Test::Is(tested, pattern)] if tested == *part => Some(pattern),
                _ => None,
            };
            alternatives.iter().map(own).collect()
        }
    }
}

fn always_passes(test: &Test) -> bool {
    matches!(test, Test::Any(_, alternatives) if alternatives.iter().any(|it| it.tests.is_empty()))
}

/// The leading rows that one `Match` can choose among.
struct Switch {
    part: PartId,
    arms: Vec<Box<[Pattern]>>,
    /// For each row, its arm and the position of the test that this makes.
    rows: Vec<(usize, usize)>,
}

impl Checker<'_> {
    /// Whether one `Match` can take all of `rows` as they are.
    pub(super) fn is_flat(&self, root: PartId, rows: &[Row]) -> bool {
        let ty = self.draft.parts[root].ty;
        let is_direct = |&binding: &(PartId, LocalId)| self.is_bound_directly(root, binding);
        let is_flat = |row: &Row| {
            let tests_root = match &*row.conditions.tests {
                [] => true,
                [Test::Is(part, _)] => *part == root,
                [only] => only.part() == root && (always_passes(only) || switch_patterns(only).is_some()),
                _ => false,
            };
            tests_root
                && matches!(*row.guard, [] | [Operand::Plain(_)])
                && row.conditions.bindings.iter().all(is_direct)
        };
        let is_enum = self.unit.declaration(ty).is_some_and(|(decl, _)| self.unit.is_enum(decl));
        (is_enum || ty.is_integer() || ty == TypeId::BOOL || ty == TypeId::STRING) && rows.iter().all(is_flat)
    }

    /// Whether an arm of a `Match` on `whole` can make this binding itself.
    fn is_bound_directly(&self, whole: PartId, (part, local): (PartId, LocalId)) -> bool {
        let part = self.draft.parts[part];
        part.parent == whole && part.box_type == TypeId::NONE && !self.draft.body.locals[local].is_writable
    }

    pub(super) fn flat_match(&mut self, subject: NodeId, rows: Vec<Row>) -> Node {
        let parts = &self.draft.parts;
        let arm = |row: Row| Arm {
            patterns: row.conditions.tests.first().and_then(switch_patterns).unwrap_or_default(),
            bindings: row.conditions.bindings.iter().map(|&(part, local)| (parts[part].field, local)).collect(),
            guard: if let [Operand::Plain(guard)] = *row.guard { guard } else { NodeId::NONE },
            body: row.body,
        };
        let arms = rows.into_iter().map(arm).collect();
        Node::Match { subject, arms: self.draft.body.matches.push(arms) }
    }

    /// Evaluates `subject`, which is the part `root`, and does the first of `rows` that takes it. Their bodies have the
    /// type `ty`.
    pub(super) fn decide(
        &mut self,
        subject: Typed,
        root: PartId,
        mut rows: Vec<Row>,
        is_total: bool,
        ty: TypeId,
    ) -> NodeId {
        rows.iter_mut().for_each(|row| row.conditions.tests.retain(|test| !always_passes(test)));
        let span = self.draft.body.spans[subject.node];
        let start = self.draft.pending.len();
        let binds_all = rows.iter().any(|row| row.conditions.bindings.iter().any(|&(part, _)| part == root));
        let is_tuple = self.unit.tuple_parts(subject.ty).is_some_and(|parts| !parts.is_empty());
        match self.draft.body.nodes[subject.node] {
            _ if let Some(mut path) = self.path_of_part(root, span) => {
                // A test follows the path, and so checks it.
                if rows[0].conditions.tests.is_empty() {
                    self.check_indices(&mut path);
                }
            }
            // `match (a, b)` makes no tuple.
            Node::Build(build) if is_tuple && !binds_all => {
                self.draft.retire(subject.node);
                for (field, value) in std::mem::take(&mut self.draft.body.builds[build].fields) {
                    let part = self.draft.parts.inner(root, None, field, self.draft.body.types[value]);
                    self.hold_part(part, value);
                }
            }
            _ if self.reads_subject_once(root, &rows) => self.draft.parts.rows[root].unused_value = subject.node,
            _ => self.hold_part(root, subject.node),
        }
        let choice = self.rows(rows, is_total, ty);
        self.block_giving(start, choice, ty, span)
    }

    fn hold_part(&mut self, part: PartId, value: NodeId) {
        if let Node::Local(local) = self.draft.body.nodes[value]
            && !self.draft.body.locals[local].is_writable
        {
            self.draft.retire(value);
            return self.draft.parts.hold(part, local);
        }
        let local = self.nameless_local(self.draft.parts[part].ty, self.draft.body.spans[value]);
        self.draft.parts.hold(part, local);
        self.push_part(local, value);
    }

    /// Whether the first thing done is a `Match` on the subject, and nothing else looks at it.
    fn reads_subject_once(&self, root: PartId, rows: &[Row]) -> bool {
        let Some(switch) = self.leading_switch(rows).filter(|switch| switch.part == root) else { return false };
        let (chosen, later) = rows.split_at(switch.rows.len());
        chosen.iter().all(|row| row.conditions.bindings.iter().all(|&(part, _)| part != root))
            && later.iter().all(|row| row.conditions.tests.is_empty() && row.conditions.bindings.is_empty())
    }

    fn rows(&mut self, rows: Vec<Row>, is_total: bool, ty: TypeId) -> NodeId {
        let (span, mut rest) = (rows[0].span, rows.into_iter());
        let mut alternatives = Vec::new();
        while !rest.as_slice().is_empty() {
            let switch = self.leading_switch(rest.as_slice());
            let count = switch.as_ref().map_or(1, |switch| switch.rows.len());
            let is_total = is_total && count == rest.len();
            alternatives.push(match switch {
                Some(switch) => self.switch(switch, rest.by_ref().take(count), is_total, ty),
                None => self.lone_row(rest.next().expect("one is left"), is_total, ty),
            });
        }
        self.first_of(&alternatives, ty, span)
    }

    pub(super) fn first_of(&mut self, alternatives: &[NodeId], ty: TypeId, span: Span) -> NodeId {
        if let [only] = *alternatives {
            return only;
        }
        let alternatives = self.draft.body.lists.push(alternatives);
        self.draft.push(Node::First { alternatives }, ty, span)
    }

    /// `None` if the first row has no test left, or one that takes more than a `Match`.
    fn leading_switch(&self, rows: &[Row]) -> Option<Switch> {
        let part = rows.first()?.conditions.tests.first()?.part();
        let ty = self.draft.parts[part].ty;
        let mut switch = Switch { part, arms: Vec::new(), rows: Vec::new() };
        // The end and the arm of each interval, by its start.
        let mut taken: BTreeMap<i128, (i128, usize)> = BTreeMap::new();
        for row in rows {
            let Some(position) = row.conditions.tests.iter().position(|test| test.part() == part) else { break };
            let Some(patterns) = switch_patterns(&row.conditions.tests[position]) else { break };
            let intervals = || patterns.iter().map(|&pattern| interval(ty, pattern));
            let overlap = |(low, high)| {
                taken.range(..=high).next_back().filter(|(_, (end, _))| *end >= low).map(|(_, &(_, arm))| arm)
            };
            let arm = match intervals().find_map(overlap) {
                Some(arm) if switch.arms[arm].iter().map(|&pattern| interval(ty, pattern)).eq(intervals()) => arm,
                Some(_) => break,
                None => {
                    let mut own: Vec<_> = intervals().collect();
                    own.sort_unstable();
                    // The alternatives of one pattern may overlap, and the map must not.
                    own.dedup_by(|later, earlier| {
                        later.0 <= earlier.1 && {
                            earlier.1 = earlier.1.max(later.1);
                            true
                        }
                    });
                    taken.extend(own.into_iter().map(|(low, high)| (low, (high, switch.arms.len()))));
                    switch.arms.push(patterns);
                    switch.arms.len() - 1
                }
            };
            switch.rows.push((arm, position));
        }
        (!switch.rows.is_empty()).then_some(switch)
    }

    fn switch(&mut self, switch: Switch, rows: impl Iterator<Item = Row>, is_total: bool, ty: TypeId) -> NodeId {
        let mut groups: Vec<Vec<Row>> = switch.arms.iter().map(|_| Vec::new()).collect();
        for (mut row, &(arm, position)) in rows.zip(&switch.rows) {
            row.conditions.tests.remove(position);
            groups[arm].push(row);
        }
        let span = groups[0][0].span;
        let subject = self.value_of(switch.part, span);
        let is_single = |patterns: &[Pattern]| patterns.len() == 1;
        let names_all = switch.arms.iter().all(|arm| is_single(arm))
            && self.value_count(self.draft.parts[switch.part].ty) == Some(switch.arms.len() as i128);
        let mut arms = Vec::with_capacity(groups.len() + 1);
        for (patterns, mut rows) in switch.arms.into_iter().zip(groups) {
            let bindings = self.bind_payload(switch.part, &mut rows);
            arms.push(Arm { patterns, bindings, guard: NodeId::NONE, body: self.rows(rows, is_total, ty) });
        }
        if !is_total && !names_all {
            let body = self.draft.push(Node::Fail, ty, span);
            arms.push(Arm { patterns: Box::default(), bindings: Box::default(), guard: NodeId::NONE, body });
        }
        let arms = self.draft.body.matches.push(arms.into());
        self.draft.push(Node::Match { subject, arms }, ty, span)
    }

    /// Gives a holder to each field of the variant in `whole` that `rows` look at or into.
    fn bind_payload(&mut self, whole: PartId, rows: &mut [Row]) -> Box<[(u32, LocalId)]> {
        let mut bindings = Vec::new();
        if self.path_of_part(whole, rows[0].span).is_some() {
            return bindings.into();
        }
        if let [only] = rows {
            let direct = only.conditions.bindings.extract_if(.., |&mut binding| self.is_bound_directly(whole, binding));
            bindings.extend(direct.map(|(part, local)| (self.draft.parts[part].field, local)));
        }
        let parts = &self.draft.parts;
        let named = rows.iter().flat_map(|row| {
            row.conditions.tests.iter().map(Test::part).chain(row.conditions.bindings.iter().map(|&(part, _)| part))
        });
        let mut fields: Vec<_> =
            named.filter_map(|part| parts.outward(part).find(|&outer| parts[outer].parent == whole)).collect();
        fields.sort_unstable();
        fields.dedup();
        for field in fields {
            let part = self.draft.parts[field];
            let holder = self.nameless_local(part.box_type.get().unwrap_or(part.ty), rows[0].span);
            self.draft.parts.hold(field, holder);
            bindings.push((part.field, holder));
        }
        bindings.into()
    }

    fn lone_row(&mut self, mut row: Row, is_total: bool, ty: TypeId) -> NodeId {
        let (start, span) = (self.draft.pending.len(), row.span);
        let rest = if row.conditions.tests.is_empty() {
            self.push_bindings(&row.conditions.bindings);
            self.guarded(row.guard, row.body, ty, span)
        } else {
            let Test::Any(_, alternatives) = row.conditions.tests.remove(0) else {
                unreachable!("a `Match` makes any other test")
            };
            if !is_total {
                let rows = self.truth_rows(alternatives.into_iter().map(|it| it.tests), span);
                let passes = self.rows(rows, true, TypeId::BOOL);
                self.push_fail_unless(passes);
            }
            self.rows(vec![row], is_total, ty)
        };
        self.block_giving(start, rest, ty, span)
    }

    /// Total rows that give whether any of the `alternatives` passes.
    pub(super) fn truth_rows(&mut self, alternatives: impl Iterator<Item = Vec<Test>>, span: Span) -> Vec<Row> {
        let row = |(mut tests, truth): (Vec<Test>, u64)| {
            tests.retain(|test| !always_passes(test));
            let body = self.draft.push(Node::Scalar(Bits::new(truth)), TypeId::BOOL, span);
            Row { conditions: Conditions { tests, ..Conditions::default() }, guard: Vec::new(), body, span }
        };
        alternatives.map(|tests| (tests, 1)).chain([(Vec::new(), 0)]).map(row).collect()
    }

    /// `body` if all the `operands` hold, and else `Fail`.
    pub(super) fn guarded(&mut self, operands: Vec<Operand>, mut body: NodeId, ty: TypeId, span: Span) -> NodeId {
        let (start, mut operands) = (self.draft.pending.len(), operands.into_iter());
        while let Some(operand) = operands.next() {
            match operand {
                Operand::Plain(condition) => self.push_fail_unless(condition),
                Operand::Setup(statement) => self.draft.pending.push(statement),
                Operand::Is(subject, root, conditions) => {
                    let row = Row { conditions, guard: operands.by_ref().collect(), body, span };
                    body = self.decide(subject, root, vec![row], false, ty);
                }
            }
        }
        self.block_giving(start, body, ty, span)
    }

    fn push_fail_unless(&mut self, condition: NodeId) {
        let span = self.draft.body.spans[condition];
        let fails = self.draft.push(Node::Unary { op: UnaryOp::Not, operand: condition }, TypeId::BOOL, span);
        let fail = self.draft.push(Node::Fail, TypeId::VOID, span);
        let branches = self.draft.body.lists.push(&[fails, fail]);
        let statement = self.draft.push(Node::If { branches, otherwise: NodeId::NONE }, TypeId::VOID, span);
        self.draft.pending.push(statement);
    }

    pub(super) fn push_bindings(&mut self, bindings: &[(PartId, LocalId)]) {
        for &(part, local) in bindings {
            if self.draft.alias(local).is_none() {
                let value = self.value_of(part, self.draft.body.locals[local].span);
                self.push_part(local, value);
            }
        }
    }

    fn push_part(&mut self, local: LocalId, value: NodeId) {
        let is_path = self.draft.body.root_local(value).is_some();
        let row = &mut self.draft.body.locals[local];
        row.is_part = is_path && !row.is_writable && !row.ty.is_scalar();
        self.push_statement(Node::Let { local, value }, self.draft.body.locals[local].span);
    }

    pub(super) fn value_of(&mut self, id: PartId, span: Span) -> NodeId {
        if let Some(path) = self.path_of_part(id, span) {
            return self.follow_path(&path, None).node;
        }
        let part = self.draft.parts[id];
        self.draft.parts.rows[id].unused_value = NodeId::NONE;
        let node = match (part.unused_value.get(), part.holder.get(), part.parent.get()) {
            (Some(value), ..) => return value,
            (_, Some(holder), _) => return self.read_holder(holder, part.ty, span),
            (_, _, Some(parent)) => Node::Field { base: self.value_of(parent, span), field: part.field },
            _ => return self.failed().node,
        };
        self.draft.push(node, part.ty, span)
    }

    /// The pending statements from `start` on, and then `last`, which has the type `ty`.
    pub(super) fn block_giving(&mut self, start: usize, last: NodeId, ty: TypeId, span: Span) -> NodeId {
        if self.draft.pending.len() == start {
            return last;
        }
        let value = if ty == TypeId::VOID { NodeId::NONE } else { last };
        self.draft.pending.extend((ty == TypeId::VOID).then_some(last));
        let statements = self.draft.close_list(start);
        self.draft.push(Node::Block { statements, value }, ty, span)
    }

    pub(super) fn statement_block(&mut self, statements: &[NodeId], span: Span) -> NodeId {
        let statements = self.draft.body.lists.push(statements);
        self.draft.push(Node::Block { statements, value: NodeId::NONE }, TypeId::VOID, span)
    }
}
