//! `if` and `match`, as statements and as expressions, and the gating of code by constant conditions.

use cerune_base::NodeId;
use cerune_hir::{Arm, Node, TypeId};
use cerune_uir as uir;

use super::pattern::Coverage;
use super::{ANY, Because, Flow, Mark, Typed};
use crate::checker::Checker;

/// What is known of the bodies of one `if` or `match` so far.
struct Bodies {
    /// `VOID` in a statement.
    expected: TypeId,
    /// The first body that gives a value, and the type that they all must have.
    first: Option<(uir::NodeId, TypeId)>,
    /// The bodies that are a `panic`, and so take the type of the others.
    panics: Vec<NodeId>,
    flow: Flow,
}

impl Bodies {
    fn new(expected: TypeId) -> Self {
        Self { expected, first: None, panics: Vec::new(), flow: Flow::Returns }
    }

    fn is_statement(&self) -> bool {
        self.expected == TypeId::VOID
    }

    fn ty(&self) -> TypeId {
        self.first.map_or(TypeId::VOID, |(_, ty)| ty)
    }
}

impl Checker<'_> {
    pub(super) fn branching_statement(&mut self, node: uir::NodeId) -> (NodeId, Flow) {
        let mut bodies = Bodies::new(TypeId::VOID);
        (self.branching(node, &mut bodies), bodies.flow)
    }

    pub(super) fn branching_value(&mut self, node: uir::NodeId, expected: TypeId) -> Typed {
        let mut bodies = Bodies::new(expected);
        let checked = self.branching(node, &mut bodies);
        if bodies.first.is_none() {
            let error = self.diagnostic(self.span(node), "every arm is a `panic`, so this expression has no type");
            self.error_unless_broken(self.decl, error);
        }
        if bodies.first.is_none() || checked == NodeId::NONE {
            self.poison();
            return self.failed();
        }
        for &panic in &bodies.panics {
            self.draft.body.types[panic] = bodies.ty();
        }
        Typed { node: checked, ty: bodies.ty() }
    }

    fn branching(&mut self, node: uir::NodeId, bodies: &mut Bodies) -> NodeId {
        match self.code.nodes[node] {
            uir::Node::If { branches, otherwise } => {
                self.conditional(node, &self.code.lists[branches], otherwise, bodies)
            }
            uir::Node::Match { subject, arms } => {
                self.selection(node, subject, &self.code[self.code.matches[arms]], bodies)
            }
            _ => unreachable!("only `if` and `match` branch"),
        }
    }

    fn body_of_branch(&mut self, node: uir::NodeId, bodies: &mut Bodies) -> NodeId {
        if bodies.is_statement() {
            let (block, flow) = self.block(node);
            bodies.flow = bodies.flow.min(flow);
            return block;
        }
        if let Some(panic) = self.panic_arm(node) {
            bodies.panics.push(panic);
            return panic;
        }
        let value = self.expression(node, bodies.first.map_or(bodies.expected, |(_, ty)| ty));
        match bodies.first {
            None => bodies.first = Some((node, value.ty)),
            Some((_, ty)) if ty == value.ty => {}
            Some((first, ty)) => {
                if value.ty == bodies.expected {
                    self.mismatch(first, ty, value.ty, Because::Context);
                } else {
                    self.mismatch(node, value.ty, ty, Because::Earlier(first));
                }
                bodies.first = Some((first, TypeId::ERROR));
            }
        }
        value.node
    }

    /// Every part is checked, and those that a constant condition rules out are then dropped.
    fn conditional(
        &mut self,
        node: uir::NodeId,
        branches: &[uir::NodeId],
        last: uir::NodeId,
        bodies: &mut Bodies,
    ) -> NodeId {
        let start = self.draft.pending.len();
        // The body of the first condition that is always true.
        let mut certain: Option<NodeId> = None;
        for pair in branches.chunks_exact(2) {
            let mark = self.draft.mark();
            let condition = self.check(pair[0], TypeId::BOOL, Because::Condition);
            let known = if certain.is_some() { Some(false) } else { self.constant_condition(&mark, condition) };
            if known.is_some() {
                self.draft.truncate(&mark);
            }
            let body = self.body_of_branch(pair[1], bodies);
            match known {
                None => self.draft.pending.extend([condition, body]),
                Some(true) => certain = Some(body),
                Some(false) => self.drop_branch(&mark, bodies),
            }
        }
        let mut otherwise = certain.unwrap_or(NodeId::NONE);
        match last.get() {
            None => bodies.flow = Flow::Continues,
            Some(last) if certain.is_none() => otherwise = self.body_of_branch(last, bodies),
            Some(last) => {
                let mark = self.draft.mark();
                self.body_of_branch(last, bodies);
                self.drop_branch(&mark, bodies);
            }
        }
        if self.draft.pending.len() == start {
            return otherwise;
        }
        let branches = self.draft.close_list(start);
        self.emit(node, Node::If { branches, otherwise }, bodies.ty()).node
    }

    fn drop_branch(&mut self, mark: &Mark, bodies: &mut Bodies) {
        self.draft.truncate(mark);
        bodies.panics.pop_if(|panic| panic.0 >= mark.nodes);
    }

    fn selection(&mut self, node: uir::NodeId, subject: uir::NodeId, arms: &[uir::Arm], bodies: &mut Bodies) -> NodeId {
        let value = self.expression(subject, ANY);
        let mut coverage: Coverage = self.start_coverage(subject, value.ty);
        let checked = arms.iter().map(|arm| {
            let (patterns, bindings) = self.patterns(arm, &mut coverage);
            let guard =
                arm.guard.get().map_or(NodeId::NONE, |guard| self.check(guard, TypeId::BOOL, Because::Condition));
            Arm { patterns, bindings: bindings.into(), guard, body: self.body_of_branch(arm.body, bodies) }
        });
        let checked = checked.collect();
        self.finish_coverage(node, subject, arms, &coverage, bodies.is_statement());
        let arms = self.draft.body.matches.push(checked);
        self.emit(node, Node::Match { subject: value.node, arms }, bodies.ty()).node
    }
}
