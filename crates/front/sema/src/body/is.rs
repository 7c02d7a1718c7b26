//! `e is P`: as a value, and where it binds, in the head of an `if` or `while` or in a guard.

use cerune_base::NodeId;
use cerune_hir::{Bits, Loop, Node, TypeId};
use cerune_uir::{self as uir, BinaryOp, PatternKind};

use super::decision::Operand;
use super::jump::OpenLoop;
use super::pattern::{Conditions, MOST_TESTS, PartId, test_count};
use super::{Because, Typed};
use crate::checker::Checker;

impl Checker<'_> {
    fn is_test(&mut self, subject: uir::NodeId, pattern: uir::PatternId) -> (Typed, PartId, Conditions) {
        let (value, root) = self.subject(subject);
        let written = std::slice::from_ref(&self.code.patterns[pattern.0 as usize]);
        (value, root, self.whole_pattern(written, root))
    }

    pub(super) fn is_value(&mut self, node: uir::NodeId, subject: uir::NodeId, pattern: uir::PatternId) -> Typed {
        let start = self.draft.pending.len();
        let (value, root, conditions) = self.is_test(subject, pattern);
        if let Some(&(_, local)) = conditions.bindings.first() {
            let error = self
                .diagnostic(self.draft.body.locals[local].span, "`is` cannot bind a name here")
                .label("write `_` to ignore this");
            self.error(
                error
                    .note("it binds only in the outermost `&&` chain of a guard, or of the head of an `if` or `while`"),
            );
        }
        if self.report.has_failed() {
            self.draft.pending.truncate(start);
            return self.failed_as(TypeId::BOOL);
        }
        let rows = self.truth_rows(std::iter::once(conditions.tests), self.span(node));
        let choice = self.decide(value, root, rows, true, TypeId::BOOL);
        Typed { node: self.block_giving(start, choice, TypeId::BOOL, self.span(node)), ty: TypeId::BOOL }
    }

    /// Whether the `&&` chain `node` has an `is` with a name in its pattern.
    #[inline]
    pub(super) fn may_bind(&self, mut node: uir::NodeId) -> bool {
        loop {
            match self.code.nodes[node] {
                uir::Node::Is { pattern, .. } => return self.has_name(&self.code.patterns[pattern.0 as usize]),
                uir::Node::Binary { op: BinaryOp::And, rhs, .. } if self.may_bind(rhs) => return true,
                uir::Node::Binary { op: BinaryOp::And, lhs, .. } => node = lhs,
                _ => return false,
            }
        }
    }

    fn has_name(&self, pattern: &uir::Pattern) -> bool {
        match pattern.kind {
            PatternKind::Name(local) => !self.names_constant(&self.locals[local.0 as usize]),
            PatternKind::Variant { fields, .. } => self.code[fields].iter().any(|field| self.has_name(&field.pattern)),
            PatternKind::Positional { parts, .. } | PatternKind::Tuple(parts) => {
                self.code[parts].iter().any(|part| self.has_name(part))
            }
            _ => false,
        }
    }

    /// Checks a head or guard, and declares what it binds. It may not write to the places of the loans from `first_loan`
    /// on, to which it adds its own.
    pub(super) fn binding_chain(&mut self, chain: uir::NodeId, first_loan: usize) -> Vec<Operand> {
        let (mut operands, mut pending, mut tests) = (Vec::new(), vec![chain], 0);
        while let Some(node) = pending.pop() {
            match self.code.nodes[node] {
                uir::Node::Binary { op: BinaryOp::And, lhs, rhs } => pending.extend([rhs, lhs]),
                uir::Node::Is { subject, pattern } if self.may_bind(node) => {
                    let start = self.draft.pending.len();
                    let (value, root, conditions) = self.is_test(subject, pattern);
                    for statement in self.draft.pending.split_off(start) {
                        self.check_unwritten(first_loan, statement);
                        operands.push(Operand::Setup(statement));
                    }
                    self.check_unwritten(first_loan, value.node);
                    if let Some(path) = self.path_of_part(root, self.span(subject)) {
                        self.check_unlent(first_loan, &path, self.span(subject));
                        if !conditions.bindings.is_empty() {
                            self.open_loan(subject, path, node, true);
                        }
                    }
                    tests += test_count(&conditions.tests).max(1);
                    operands.push(Operand::Is(value, root, conditions));
                }
                _ => {
                    let condition = self.check(node, TypeId::BOOL, Because::Condition);
                    self.check_unwritten(first_loan, condition);
                    operands.push(Operand::Plain(condition));
                }
            }
        }
        if tests > MOST_TESTS {
            self.error_at(self.span(chain), format!("the patterns here make more than {MOST_TESTS} tests"));
        }
        operands
    }

    /// A `while` whose head binds, as `while true { if head { body } else { break; } }`.
    pub(super) fn binding_loop(
        &mut self,
        node: uir::NodeId,
        label: Option<uir::Name>,
        head: uir::NodeId,
        body: uir::NodeId,
    ) -> NodeId {
        self.draft.loops.push(OpenLoop::HIDDEN);
        let first_loan = self.draft.loans.len();
        let operands = self.binding_chain(head, first_loan);
        self.draft.loops.pop();
        let (checked, _) = self.loop_body(body, label);
        self.close_loans(first_loan, body);
        if self.report.has_failed() {
            return checked;
        }
        let span = self.span(head);
        let iteration = self.guarded(operands, checked, TypeId::VOID, span);
        let leave = self.draft.push(Node::Break { outward: 0 }, TypeId::VOID, span);
        let body = self.first_of(&[iteration, leave], TypeId::VOID, span);
        let condition = self.draft.push(Node::Scalar(Bits::new(1)), TypeId::BOOL, span);
        self.repetition_of(node, Loop::While { condition, update: NodeId::NONE }, body)
    }
}
