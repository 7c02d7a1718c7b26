//! `if` and `match`, as statements and as expressions, and the gating of code by constant conditions.

use cerune_base::{NodeId, Span};
use cerune_hir::{Condition, FunctionKind, Node, TypeId, Value};
use cerune_uir as uir;

use super::call::Callee;
use super::decision::{Operand, Row};
use super::{Because, Flow, Mark, Typed};
use crate::checker::Checker;

/// What is known of the bodies of one `if` or `match` so far.
struct Bodies {
    /// `VOID` in a statement.
    expected: TypeId,
    /// The first body that gives a value, and the type that they all must have.
    first: Option<(uir::NodeId, TypeId)>,
    /// The bodies that never end, and so take the type of the others.
    endless: Vec<NodeId>,
    flow: Flow,
}

impl Bodies {
    fn new(expected: TypeId) -> Self {
        Self { expected, first: None, endless: Vec::new(), flow: Flow::Returns }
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
            let error = self.diagnostic(self.span(node), "no arm gives a value, so this expression has no type");
            self.error_unless_broken(self.decl, error);
        }
        if bodies.first.is_none() || checked == NodeId::NONE {
            self.poison();
            return self.failed();
        }
        for &body in &bodies.endless {
            self.draft.body.types[body] = bodies.ty();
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
        if let uir::Node::ValueBlock { statements, value } = self.code.nodes[node] {
            return self.value_block(node, &self.code.lists[statements], value, bodies);
        }
        if let Some(panic) = self.panic_arm(node).or_else(|| self.exit_arm(node, bodies)) {
            bodies.endless.push(panic);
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

    fn value_block(
        &mut self,
        node: uir::NodeId,
        written: &[uir::NodeId],
        last: uir::NodeId,
        bodies: &mut Bodies,
    ) -> NodeId {
        if written.is_empty() && last != uir::NodeId::NONE {
            return self.body_of_branch(last, bodies);
        }
        if matches!(self.draft.kind, FunctionKind::Constant | FunctionKind::Default) {
            let error = self.diagnostic(self.span(node), "a block in a constant or a default holds only an expression");
            self.error(error.note("move the statements to a function, and call that"));
        }
        let (statements, flow) = self.statements(written);
        let value = match (last.get(), flow) {
            (Some(last), _) => self.body_of_branch(last, bodies),
            (None, Flow::Continues) => {
                self.lacks_value(node, written);
                bodies.first.get_or_insert((node, TypeId::ERROR));
                NodeId::NONE
            }
            (None, _) => {
                let end = self.dead_end(node);
                bodies.endless.push(end);
                end
            }
        };
        let block = self.emit(node, Node::Block { statements, value }, bodies.ty()).node;
        if bodies.endless.last() == Some(&value) {
            bodies.endless.push(block);
        }
        block
    }

    #[cold]
    fn lacks_value(&mut self, block: uir::NodeId, statements: &[uir::NodeId]) {
        let error = self.diagnostic(self.span(block), "this arm gives no value").note(
            "its last item is an expression without `;`, or else it leaves by `return`, `break`, `continue` or `panic`",
        );
        let last_call = statements.last().filter(|&&last| matches!(self.code.nodes[last], uir::Node::Perform { .. }));
        let error = match last_call.map(|&last| self.span(last)).filter(|&span| self.text(span).ends_with(';')) {
            Some(span) => error.fix("remove the `;`", [(self.absolute(Span::new(span.end - 1, span.end)), "")]),
            None => error,
        };
        self.error_unless_broken(self.decl, error);
    }

    /// Stands for the value of a block whose end control never reaches, so that no later stage looks for one.
    pub(super) fn dead_end(&mut self, node: uir::NodeId) -> NodeId {
        let message = self.unit.pool.intern_value(Value::String("".into()));
        let message = self.emit(node, Node::Const(message), TypeId::STRING).node;
        self.emit(node, Node::Panic { message }, TypeId::VOID).node
    }

    /// Checks `node` if it is a call of `process::exit`. Its type is left to be set.
    fn exit_arm(&mut self, node: uir::NodeId, bodies: &mut Bodies) -> Option<NodeId> {
        let uir::Node::Call { callee, .. } = self.code.nodes[node] else { return None };
        let is_named = matches!(self.path_names(callee), [_, name] if name.symbol.as_str() == "exit");
        if !(is_named && matches!(self.callee(callee), Some(Callee::Declared(decl)) if self.is_exit(decl))) {
            return None;
        }
        let (statements, _) = self.statements(&[node]);
        let value = self.dead_end(node);
        bodies.endless.push(value);
        Some(self.emit(node, Node::Block { statements, value }, TypeId::VOID).node)
    }

    /// Every part is checked, and those that a constant condition rules out are then dropped. But in a statement of
    /// bundled code, what a question about a type rules out is not even checked, so it need not suit that type.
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
        // The heads that bind. Each has `NONE` for its condition on the pending list.
        let mut chains = Vec::new();
        let mut skips_untaken = false;
        // The span of each head that is left, if the program is traced.
        let (mut heads, is_traced) = (Vec::new(), self.unit.options.notes_conditions);
        for pair in branches.chunks_exact(2) {
            if skips_untaken && certain.is_some() {
                break;
            }
            let mark = self.draft.mark();
            if self.may_bind(pair[0]) {
                let first_loan = self.draft.loans.len();
                let (operands, body) = (self.binding_chain(pair[0], first_loan), self.body_of_branch(pair[1], bodies));
                self.close_loans(first_loan, pair[1]);
                if certain.is_some() {
                    self.drop_branch(&mark, bodies);
                } else {
                    chains.push(operands);
                    heads.extend(is_traced.then(|| self.span(pair[0])));
                    self.draft.pending.extend([NodeId::NONE, body]);
                }
                continue;
            }
            let condition = self.check(pair[0], TypeId::BOOL, Because::Condition);
            let known = if certain.is_some() { Some(false) } else { self.constant_condition(&mark, condition) };
            if known.is_some() {
                self.draft.truncate(&mark);
                skips_untaken = self.file.source.kind.is_bundled()
                    && bodies.is_statement()
                    && self.text(self.span(pair[0])).starts_with("raw::");
                if skips_untaken && known == Some(false) {
                    continue;
                }
            }
            let body = self.body_of_branch(pair[1], bodies);
            match known {
                None => {
                    heads.extend(is_traced.then(|| self.span(pair[0])));
                    self.draft.pending.extend([condition, body]);
                }
                Some(true) => certain = Some(body),
                Some(false) => self.drop_branch(&mark, bodies),
            }
        }
        let mut otherwise = certain.unwrap_or(NodeId::NONE);
        match last.get() {
            None => bodies.flow = Flow::Continues,
            Some(_) if skips_untaken && certain.is_some() => {}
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
        if !chains.is_empty() {
            return self.binding_conditional(node, start, chains, &heads, otherwise, bodies.ty());
        }
        for (&span, &[node, body]) in heads.iter().zip(self.draft.pending[start..].as_chunks().0) {
            self.draft.body.conditions.push(Condition { node, span, body, next: NodeId::NONE });
        }
        let branches = self.draft.close_list(start);
        self.emit(node, Node::If { branches, otherwise }, bodies.ty()).node
    }

    /// The same as alternatives, whose conditions and bodies are pending from `start` on.
    fn binding_conditional(
        &mut self,
        node: uir::NodeId,
        start: usize,
        chains: Vec<Vec<Operand>>,
        heads: &[Span],
        otherwise: NodeId,
        ty: TypeId,
    ) -> NodeId {
        let (branches, span) = (self.draft.pending.split_off(start), self.span(node));
        if self.report.has_failed() {
            return self.failed().node;
        }
        let (mut chains, mut alternatives) = (chains.into_iter(), Vec::new());
        for &[condition, body] in branches.as_chunks().0 {
            let operands = match condition.get() {
                Some(condition) => vec![Operand::Plain(condition)],
                None => chains.next().expect("each head that binds has a chain"),
            };
            alternatives.push(self.guarded(operands, body, ty, span));
        }
        alternatives.push(otherwise.get().unwrap_or_else(|| self.statement_block(&[], span)));
        for ((&span, &[_, body]), &[node, next]) in
            heads.iter().zip(branches.as_chunks().0).zip(alternatives.array_windows())
        {
            self.draft.body.conditions.push(Condition { node, span, body, next });
        }
        self.first_of(&alternatives, ty, span)
    }

    fn drop_branch(&mut self, mark: &Mark, bodies: &mut Bodies) {
        self.draft.truncate(mark);
        while bodies.endless.pop_if(|body| body.0 >= mark.nodes).is_some() {}
    }

    fn selection(&mut self, node: uir::NodeId, subject: uir::NodeId, arms: &[uir::Arm], bodies: &mut Bodies) -> NodeId {
        let start = self.draft.pending.len();
        let (value, root) = self.subject(subject);
        if self.rejects_extensions()
            && value.ty != TypeId::ERROR
            && !self.unit.declaration(value.ty).is_some_and(|(decl, _)| self.unit.is_enum(decl))
        {
            self.extension(self.span(subject), "a `match` on anything but an enum");
        }
        let (lent, first_loan) = (self.path_of_part(root, self.span(subject)), self.draft.loans.len());
        let mut previous = subject;
        let row = |arm: &uir::Arm| {
            let written = &self.code[arm.patterns];
            let conditions = self.whole_pattern(written, root);
            if let Some(path) = &lent {
                self.open_loan(subject, path.clone(), previous, !conditions.bindings.is_empty());
            }
            let guard = match arm.guard.get() {
                None => Vec::new(),
                Some(guard) if lent.is_some() || self.may_bind(guard) => self.binding_chain(guard, first_loan),
                Some(guard) => vec![Operand::Plain(self.check(guard, TypeId::BOOL, Because::Condition))],
            };
            let body = self.body_of_branch(arm.body, bodies);
            self.close_loans(first_loan, arm.body);
            previous = arm.body;
            Row { conditions, guard, body, span: written[0].span }
        };
        let rows: Vec<_> = arms.iter().map(row).collect();
        let is_flat = self.is_flat(root, &rows);
        self.check_coverage(self.span(node).to(self.span(subject)), root, arms, &rows, is_flat, bodies.is_statement());
        if self.report.has_failed() {
            self.draft.pending.truncate(start);
            return self.failed().node;
        }
        if !is_flat || lent.is_some() {
            let choice = self.decide(value, root, rows, true, bodies.ty());
            return self.block_giving(start, choice, bodies.ty(), self.span(node));
        }
        let choice = self.flat_match(value.node, rows);
        self.emit(node, choice, bodies.ty()).node
    }
}
