//! The order in which a declaration reads and writes its variables, as a graph, and the statements that no path reaches.
//!
//! Each closure is a part of its own, with no edge to the rest. As for the rule that a function returns, only `while true`
//! is known to be endless, and the value of no other condition matters.

use cerune_base::{Span, Symbol, Table, id};
use cerune_uir::{BinaryOp, Closure, DeclKind, LocalId, Loop, Node, NodeId};

use crate::declaration::Declaration;
use crate::{Finding, Rule};

id!(pub StepId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Paths part or meet here.
    Pass,
    Read,
    /// A closure copies the variable, or it is called. The node is no place.
    ReadWhole,
    /// `place = value`.
    Replace,
    /// `place op= value`, or the same spelt out.
    Change,
    /// It follows `&` or is a receiver, so that this call may change it.
    Lend {
        call: NodeId,
        is_statement: bool,
    },
}

#[derive(Clone, Copy)]
pub struct Step {
    pub action: Action,
    /// Both are `NONE` for a `Pass`.
    pub local: LocalId,
    pub place: NodeId,
    /// Where in the text it happens.
    pub offset: u32,
    /// The innermost loop that repeats it, or `NONE`.
    pub repeater: NodeId,
}

/// A statement that a loop repeats.
pub struct Repeated<'a> {
    /// It, and those that follow it in its block.
    pub statements: &'a [NodeId],
    /// The innermost loop.
    pub repeater: NodeId,
}

#[derive(Default)]
pub struct Flow<'a> {
    pub steps: Table<StepId, Step>,
    /// Sorted.
    edges: Vec<(StepId, StepId)>,
    pub repeated: Vec<Repeated<'a>>,
    /// Each statement that ends every path, and all that follow it in its block.
    dead_ends: Vec<&'a [NodeId]>,
}

impl<'a> Flow<'a> {
    pub fn of(declaration: &Declaration<'a>) -> Self {
        let (flow, loops) = Default::default();
        let mut builder = Builder { declaration, flow, last: None, loops, repeater: NodeId::NONE, is_dead: false };
        match declaration.syntax.kind {
            DeclKind::Function { body, .. } | DeclKind::Test { body } | DeclKind::TopLevel { body } => {
                builder.start(body)
            }
            DeclKind::Constant { value, .. } => builder.start(value),
            DeclKind::Type { variants, .. } => {
                let fields = declaration.code[variants].iter().flat_map(|variant| &declaration.code[variant.fields]);
                fields.for_each(|field| builder.start(field.default));
            }
        }
        builder.flow.edges.sort_unstable();
        builder.flow
    }

    pub fn successors(&self, step: StepId) -> impl Iterator<Item = StepId> {
        let first = self.edges.partition_point(|&(from, _)| from < step);
        self.edges[first..].iter().take_while(move |&&(from, _)| from == step).map(|&(_, to)| to)
    }

    pub fn unreachable_code(&self, declaration: &Declaration) -> Vec<Finding> {
        let report = |statements: &&[NodeId]| {
            let span = declaration.span(statements[1]).to(declaration.statement_span(statements[statements.len() - 1]));
            let end = declaration.span(statements[0]);
            let first_line = declaration.text(end).lines().next().unwrap_or("").trim_end();
            let end = Span::new(end.start, end.start + first_line.len() as u32);
            let diagnostic = declaration
                .diagnostic(span, "unreachable code")
                .related(declaration.at(end), "control never gets past this")
                .fix("remove it", [declaration.module.removal(declaration.absolute(span))]);
            Finding { rule: Rule::UnreachableCode, diagnostic }
        };
        self.dead_ends.iter().map(report).collect()
    }
}

struct OpenLoop {
    label: Symbol,
    breaks: Vec<StepId>,
    continues: Vec<StepId>,
}

struct Builder<'a, 'd> {
    declaration: &'d Declaration<'a>,
    flow: Flow<'a>,
    /// `None` where no path leads.
    last: Option<StepId>,
    loops: Vec<OpenLoop>,
    repeater: NodeId,
    /// Within code that has been found unreachable.
    is_dead: bool,
}

impl<'a> Builder<'a, '_> {
    /// Adds a part that nothing leads to.
    fn start(&mut self, body: NodeId) {
        if let Some(body) = body.get() {
            self.meet([], self.declaration.span(body).start);
            self.visit(body);
        }
    }

    fn add(&mut self, action: Action, local: LocalId, place: NodeId, offset: u32) -> StepId {
        self.flow.steps.push(Step { action, local, place, offset, repeater: self.repeater })
    }

    /// Goes on from a new step, to which `ends` lead.
    fn meet(&mut self, ends: impl IntoIterator<Item = StepId>, offset: u32) -> StepId {
        let step = self.add(Action::Pass, LocalId::NONE, NodeId::NONE, offset);
        self.flow.edges.extend(ends.into_iter().map(|end| (end, step)));
        *self.last.insert(step)
    }

    fn join(&mut self, ends: Vec<StepId>, offset: u32) {
        self.last = (!ends.is_empty()).then(|| self.meet(ends, offset));
    }

    fn act(&mut self, action: Action, local: LocalId, place: NodeId) {
        let step = self.add(action, local, place, self.declaration.span(place).end);
        if let Some(last) = &mut self.last {
            self.flow.edges.push((std::mem::replace(last, step), step));
        }
    }

    fn act_on(&mut self, action: Action, place: NodeId) {
        if let Some(local) = self.declaration.root(place) {
            self.act(action, local, place);
        }
    }

    fn visit_all(&mut self, nodes: &[NodeId]) {
        nodes.iter().for_each(|&node| self.visit(node));
    }

    fn visit(&mut self, node: NodeId) {
        let Some(node) = node.get() else { return };
        let code = self.declaration.code;
        match code.nodes[node] {
            Node::Local(_) | Node::Field { .. } | Node::Index { .. } => {
                self.visit_indices(node);
                self.act_on(Action::Read, node);
            }
            Node::Binary { .. } => self.operators(node),
            Node::Call { .. } | Node::MethodCall { .. } | Node::Apply { .. } => self.call(node, false),
            Node::Perform { call: value } | Node::Discard { value } => self.perform(value),
            Node::Closure(closure) => self.closure(code.closures[closure]),
            Node::Unary { operand: only, .. }
            | Node::Convert { operand: only, .. }
            | Node::Try { operand: only }
            | Node::Inout { place: only }
            | Node::Is { subject: only, .. }
            | Node::Repeat { value: only, .. }
            | Node::Let { value: only, .. }
            | Node::Print { value: only } => self.visit(only),
            Node::Format { parts }
            | Node::Formatted { parts, .. }
            | Node::Slice { parts }
            | Node::Tuple { parts }
            | Node::Array { elements: parts } => self.visit_all(&code.lists[parts]),
            Node::Build { parts, .. } => {
                self.visit(code.builds[parts].base);
                code[code.builds[parts].fields].iter().for_each(|field| self.visit(field.value));
            }
            Node::Block { statements } => self.statements(&code.lists[statements]),
            Node::ValueBlock { statements, value } => {
                self.statements(&code.lists[statements]);
                self.visit(value);
            }
            Node::Assign { place, value } => self.assignment(place, value),
            Node::Update { place, value, .. } => self.change(place, value),
            Node::If { branches, otherwise } => self.conditional(node, &code.lists[branches], otherwise),
            Node::Match { subject, arms } => self.selection(node, subject, &code[code.matches[arms]]),
            Node::Loop { .. } => self.repetition(node, Symbol::MISSING),
            Node::Labelled { label, repeated } => self.repetition(repeated, label),
            Node::Break { label, .. } => self.jump(label, |open| &mut open.breaks),
            Node::Continue { label, .. } => self.jump(label, |open| &mut open.continues),
            Node::Return { value } => {
                self.visit(value);
                self.last = None;
            }
            Node::Error | Node::Unpack { .. } | Node::Flush | Node::Path(_) => {}
            Node::Int { .. } | Node::Float { .. } | Node::Bool(_) | Node::String(_) => {}
            Node::Primitive(_) | Node::FixedType { .. } | Node::DynamicType { .. } => {}
            Node::FunctionType { .. } | Node::TupleType { .. } => {}
        }
    }

    /// All that a chain of fields and elements evaluates, but for a variable at its root.
    fn visit_indices(&mut self, node: NodeId) {
        match self.declaration.code.nodes[node] {
            Node::Local(_) => {}
            Node::Field { base, .. } => self.visit_indices(base),
            Node::Index { base, index } => {
                self.visit_indices(base);
                self.visit(index);
            }
            _ => self.visit(node),
        }
    }

    /// A chain may have any length, so this does not recurse to the left.
    fn operators(&mut self, node: NodeId) {
        let (mut links, mut first) = (Vec::new(), node);
        while let Node::Binary { op, lhs, rhs } = self.declaration.code.nodes[first] {
            links.push((op, rhs));
            first = lhs;
        }
        self.visit(first);
        for (op, rhs) in links.into_iter().rev() {
            let skip = self.last.filter(|_| matches!(op, BinaryOp::And | BinaryOp::Or));
            self.visit(rhs);
            if let Some(skip) = skip {
                self.meet(self.last.into_iter().chain([skip]), self.declaration.span(rhs).end);
            }
        }
    }

    fn perform(&mut self, value: NodeId) {
        match self.declaration.code.nodes[value] {
            Node::Call { .. } | Node::MethodCall { .. } => self.call(value, true),
            _ => self.visit(value),
        }
    }

    fn call(&mut self, call: NodeId, is_statement: bool) {
        let declaration = self.declaration;
        let (args, has_receiver) = match declaration.code.nodes[call] {
            Node::Call { args, .. } => (args, false),
            Node::MethodCall { args, .. } => (args, true),
            Node::Apply { callee, args } => {
                self.visit(callee);
                (args, false)
            }
            _ => unreachable!("nothing else is a call"),
        };
        if let Some(local) = declaration.mentioned_local(call) {
            self.act(Action::ReadWhole, local, call);
        }
        let mut lent = Vec::new();
        for (position, &arg) in declaration.code.lists[args].iter().enumerate() {
            let place = declaration.unlent(arg);
            if place != arg || has_receiver && position == 0 {
                self.visit_indices(place);
                lent.push(place);
            } else {
                self.visit(arg);
            }
        }
        lent.into_iter().for_each(|place| self.act_on(Action::Lend { call, is_statement }, place));
        self.last.take_if(|_| never_returns(declaration, call));
    }

    fn closure(&mut self, closure: Closure) {
        for node in (closure.first_node.0..=closure.body.0).map(NodeId) {
            if let Some(local) = self.declaration.mentioned_local(node).filter(|&local| local < closure.first_local) {
                self.act(Action::ReadWhole, local, node);
            }
        }
        let outer = (self.last, std::mem::take(&mut self.loops), std::mem::replace(&mut self.repeater, NodeId::NONE));
        self.start(closure.body);
        (self.last, self.loops, self.repeater) = outer;
    }

    fn statements(&mut self, statements: &'a [NodeId]) {
        let (was_dead, mut has_ended) = (self.is_dead, self.last.is_none());
        for (position, &statement) in statements.iter().enumerate() {
            if self.last.is_none() {
                if position > 0 && !self.is_dead {
                    self.flow.dead_ends.push(&statements[position - 1..]);
                }
                (has_ended, self.is_dead) = (true, true);
                // A `break` in here still makes its loop one that can end, as far as the compiler is concerned.
                self.meet([], self.declaration.span(statement).start);
            }
            if let Some(repeater) = self.repeater.get() {
                self.flow.repeated.push(Repeated { statements: &statements[position..], repeater });
            }
            self.visit(statement);
        }
        self.is_dead = was_dead;
        self.last.take_if(|_| has_ended);
    }

    fn assignment(&mut self, place: NodeId, value: NodeId) {
        let declaration = self.declaration;
        match declaration.code.nodes[value] {
            Node::Binary { op, lhs, rhs }
                if !matches!(op, BinaryOp::And | BinaryOp::Or)
                    && declaration.root(lhs).is_some()
                    && declaration.are_spelled_alike(lhs, place) =>
            {
                self.change(place, rhs)
            }
            _ => {
                self.visit(value);
                self.store(place);
            }
        }
    }

    fn store(&mut self, target: NodeId) {
        let code = self.declaration.code;
        if let Node::Tuple { parts } = code.nodes[target] {
            return code.lists[parts].iter().for_each(|&part| self.store(part));
        }
        self.visit_indices(target);
        self.act_on(Action::Replace, target);
    }

    fn change(&mut self, place: NodeId, value: NodeId) {
        self.visit_indices(place);
        self.visit(value);
        self.act_on(Action::Change, place);
    }

    fn conditional(&mut self, node: NodeId, branches: &[NodeId], otherwise: NodeId) {
        let mut ends = Vec::new();
        for &[condition, body] in branches.as_chunks().0 {
            self.visit(condition);
            let fork = self.last;
            self.visit(body);
            ends.extend(std::mem::replace(&mut self.last, fork));
        }
        self.visit(otherwise);
        ends.extend(self.last);
        self.join(ends, self.declaration.span(node).end);
    }

    fn selection(&mut self, node: NodeId, subject: NodeId, arms: &[cerune_uir::Arm]) {
        self.visit(subject);
        let mut ends = Vec::new();
        for arm in arms {
            let before = self.last;
            self.visit(arm.guard);
            let after_guard = self.last.filter(|_| self.last != before);
            self.visit(arm.body);
            ends.extend(std::mem::replace(&mut self.last, before));
            if after_guard.is_some() {
                self.meet(before.into_iter().chain(after_guard), self.declaration.span(arm.body).end);
            }
        }
        self.join(ends, self.declaration.span(node).end);
    }

    fn repetition(&mut self, node: NodeId, label: Symbol) {
        let declaration = self.declaration;
        let Node::Loop { head, body } = declaration.code.nodes[node] else { unreachable!("only a loop has a label") };
        let (condition, update) = match declaration.code.loops[head] {
            Loop::While { condition, update } => (condition, update),
            Loop::Range { low: first, high: second, .. } => {
                self.visit_all(&[first, second]);
                (NodeId::NONE, NodeId::NONE)
            }
            Loop::Each { subject, .. } => {
                self.visit(subject);
                (NodeId::NONE, NodeId::NONE)
            }
        };
        let outer = std::mem::replace(&mut self.repeater, node);
        // The top lies within the scope of a three-part header's variable, and before that of what each pass binds.
        let top = self.meet(self.last, declaration.span(condition.get().unwrap_or(node)).start);
        self.visit(condition);
        let is_endless = update == NodeId::NONE
            && condition.get().is_some_and(|it| matches!(declaration.code.nodes[it], Node::Bool(true)));
        let breaks = Vec::from_iter(self.last.filter(|_| !is_endless));
        self.loops.push(OpenLoop { label, breaks, continues: Vec::new() });
        self.visit(body);
        let OpenLoop { breaks, mut continues, .. } = self.loops.pop().expect("it was just opened");
        continues.extend(self.last);
        self.join(continues, declaration.span(body).start);
        self.visit(update);
        self.flow.edges.extend(self.last.map(|last| (last, top)));
        self.repeater = outer;
        self.join(breaks, declaration.span(node).end);
    }

    fn jump(&mut self, label: Symbol, jumps: fn(&mut OpenLoop) -> &mut Vec<StepId>) {
        let last = self.last.take();
        if let Some(target) = self.loops.iter_mut().rfind(|open| label == Symbol::MISSING || open.label == label) {
            jumps(target).extend(last);
        }
    }
}

/// `panic` and `process::exit`.
fn never_returns(declaration: &Declaration, call: NodeId) -> bool {
    let Node::Call { callee, .. } = declaration.code.nodes[call] else { return false };
    let module = declaration.module;
    match declaration.names(callee) {
        [name] if name.symbol == Symbol::PANIC => {
            !module.redefines_panic
                && !module.constants.contains(&name.symbol)
                && declaration.mentioned_local(call).is_none()
        }
        [alias, name] => name.symbol.as_str() == "exit" && module.imports_as("std:process", alias.symbol),
        _ => false,
    }
}
