//! Blocks, variables, assignments, loops and `return`.

use cerune_base::{List, NodeId, Symbol};
use cerune_hir::{FunctionKind, Loop, Node, TypeId};
use cerune_uir::{self as uir, BinaryOp};

use super::each::Each;
use super::jump::label_at;
use super::operator::{Link, applies_to, arithmetic_op};
use super::{ANY, Because};
use crate::checker::Checker;

/// Whether control can get past a statement, for the rule that every path returns.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flow {
    Continues,
    /// It cannot, but may `break` or `continue`.
    Jumps,
    /// It cannot, for a reason that v0.2 does not count.
    Ends,
    Returns,
}

impl Checker<'_> {
    pub(super) fn block(&mut self, node: uir::NodeId) -> (NodeId, Flow) {
        let statements = match self.code.nodes[node] {
            uir::Node::Block { statements } => &self.code.lists[statements],
            uir::Node::ValueBlock { statements, value } => {
                return self.block_of(node, &[&self.code.lists[statements], value.get().as_slice()].concat());
            }
            _ => std::slice::from_ref(&node),
        };
        self.block_of(node, statements)
    }

    #[inline]
    fn block_of(&mut self, node: uir::NodeId, statements: &[uir::NodeId]) -> (NodeId, Flow) {
        let (statements, flow) = self.statements(statements);
        (self.emit(node, Node::Block { statements, value: NodeId::NONE }, TypeId::VOID).node, flow)
    }

    #[inline]
    pub(super) fn statements(&mut self, statements: &[uir::NodeId]) -> (List, Flow) {
        let (start, mut flow) = (self.draft.pending.len(), Flow::Continues);
        for &statement in statements {
            let (checked, after) = self.statement(statement);
            self.draft.pending.extend(checked.get());
            flow = flow.max(after);
        }
        (self.draft.close_list(start), flow)
    }

    /// Gives `NONE` for a statement of which nothing is left, or whose parts it has added to the pending list.
    fn statement(&mut self, node: uir::NodeId) -> (NodeId, Flow) {
        let mut flow = Flow::Continues;
        let checked = match self.code.nodes[node] {
            uir::Node::Let { local, value } => self.variable(local, value),
            uir::Node::Unpack { whole, pattern } => {
                self.unpack(whole, pattern);
                return (NodeId::NONE, flow);
            }
            uir::Node::Assign { place, value } if matches!(self.code.nodes[place], uir::Node::Tuple { .. }) => {
                self.assign_parts(place, value)
            }
            uir::Node::Assign { place, value } => {
                let target = self.place(place);
                let value = self.check(value, target.ty, self.type_source(place));
                self.store(None, target.node, value, self.span(node))
            }
            uir::Node::Update { op, place, value } => self.update(Link { node, op, lhs: place, rhs: value }),
            uir::Node::Perform { call } => return self.perform(node, call),
            // An arm of a `match` that turned out to be a statement.
            uir::Node::Call { .. } | uir::Node::MethodCall { .. } | uir::Node::Apply { .. } | uir::Node::Try { .. } => {
                return self.perform(node, node);
            }
            uir::Node::Discard { value } => Node::Discard { value: self.expression(value, ANY).node },
            uir::Node::Print { value } => {
                let printed = self.expression(value, ANY);
                self.check_transparent(printed.ty, self.span(value), "print");
                Node::Print { value: printed.node }
            }
            uir::Node::Flush => Node::Flush,
            uir::Node::Return { value } => {
                flow = Flow::Returns;
                Node::Return { value: self.returned(node, value) }
            }
            uir::Node::If { .. } | uir::Node::Match { .. } => return self.branching_statement(node),
            uir::Node::Block { .. } => return self.block(node),
            uir::Node::Loop { .. } => return self.repetition_statement(node, None),
            uir::Node::Labelled { label, repeated } => {
                return self.repetition_statement(repeated, Some(label_at(label, self.span(node).start)));
            }
            uir::Node::Break { label, start } => {
                flow = Flow::Jumps;
                Node::Break { outward: self.jump(node, label_at(label, start), true) }
            }
            uir::Node::Continue { label, start } => {
                flow = Flow::Jumps;
                Node::Continue { outward: self.jump(node, label_at(label, start), false) }
            }
            uir::Node::Error => {
                self.poison();
                return (self.failed().node, flow);
            }
            _ => {
                let error = self.diagnostic(self.span(node), "the value of this expression is not used");
                self.error_unless_broken(self.decl, error.note("only the last item of a block is its value"));
                return (self.check_orphans([node]).node, flow);
            }
        };
        (self.emit(node, checked, TypeId::VOID).node, flow)
    }

    fn variable(&mut self, local: uir::LocalId, value: uir::NodeId) -> Node {
        let (value, ty) = match self.locals[local.0 as usize].annotation.get() {
            Some(annotation) => {
                let ty = self.written_type(annotation);
                (self.check(value, ty, Because::Annotation(annotation)), ty)
            }
            None => {
                let value = self.expression(value, ANY);
                (value.node, value.ty)
            }
        };
        Node::Let { local: self.declare(local, ty), value }
    }

    #[inline]
    fn type_source(&self, place: uir::NodeId) -> Because {
        match self.code.nodes[place] {
            uir::Node::Local(local) => Because::Annotation(self.locals[local.0 as usize].annotation),
            _ => Because::Context,
        }
    }

    fn update(&mut self, link: Link) -> Node {
        let place = self.place(link.lhs);
        let value = self.expression(link.rhs, place.ty);
        let joins_strings = place.ty == TypeId::STRING && link.op == BinaryOp::Add;
        if place.ty != value.ty || !(joins_strings || applies_to(link.op, place.ty)) {
            self.bad_operands(link, place.ty, value.ty);
        }
        self.store(Some(arithmetic_op(link.op)), place.node, value.node, self.span(link.node))
    }

    fn returned(&mut self, node: uir::NodeId, value: uir::NodeId) -> NodeId {
        let (result, span) = (self.draft.result, self.span(node));
        let error = match (self.draft.kind, value.get()) {
            (FunctionKind::TopLevel, _) => self.diagnostic(span, "`return` cannot be used outside a function"),
            _ if result == ANY => return self.first_returned(value),
            (_, Some(value)) if result != TypeId::VOID => return self.check(value, result, Because::Result),
            (_, None) if result == TypeId::VOID || result == TypeId::ERROR => return NodeId::NONE,
            (_, None) if self.payload(result, Symbol::RESULT).is_some_and(|value| self.is_unit(value)) => {
                let keyword_end = span.start + "return".len() as u32;
                let error = self.diagnostic(span, "this `return` needs a value");
                error.fix("say that all went well", [self.insertion(keyword_end, " Ok(())")])
            }
            (_, None) => self.diagnostic(span, "this `return` needs a value").label(format!(
                "{} returns `{}`",
                self.function_title(),
                self.type_name(result)
            )),
            (FunctionKind::Test, Some(value)) => self.diagnostic(self.span(value), "a test returns no value"),
            (_, Some(value)) => self
                .diagnostic(self.span(value), format!("{} returns no value", self.function_title()))
                .label("its result type is `void`"),
        };
        self.error(error);
        self.check_orphans(value.get()).node
    }

    /// How a message speaks of the function that `return` would leave.
    pub(super) fn function_title(&self) -> String {
        if self.draft.kind == FunctionKind::Closure {
            "the closure".into()
        } else {
            format!("`{}`", self.decl.name.symbol)
        }
    }

    fn repetition_statement(&mut self, node: uir::NodeId, label: Option<uir::Name>) -> (NodeId, Flow) {
        let uir::Node::Loop { head, body } = self.code.nodes[node] else { unreachable!("only a loop has a label") };
        let written = self.code.loops[head];
        let head = match written {
            uir::Loop::While { condition, update: uir::NodeId::NONE } if self.may_bind(condition) => {
                return (self.binding_loop(node, label, condition, body), Flow::Continues);
            }
            uir::Loop::While { condition, update } => Loop::While {
                condition: self.check(condition, TypeId::BOOL, Because::Condition),
                update: update.get().map_or(NodeId::NONE, |update| self.statement(update).0),
            },
            uir::Loop::Range { local, low, high, is_inclusive } => self.range(local, [low, high], is_inclusive),
            uir::Loop::Each { index, element, subject } => {
                return (self.each(Each { node, label, index, element, subject, body }), Flow::Continues);
            }
        };
        let (body, is_left) = self.loop_body(body, label);
        let is_endless = matches!(written, uir::Loop::While { condition, update: uir::NodeId::NONE }
            if !is_left && matches!(self.code.nodes[condition], uir::Node::Bool(true)));
        let flow = if is_endless { Flow::Ends } else { Flow::Continues };
        (self.repetition_of(node, head, body), flow)
    }

    fn range(&mut self, local: uir::LocalId, bounds: [uir::NodeId; 2], is_inclusive: bool) -> Loop {
        let annotation = self.locals[local.0 as usize].annotation;
        let (mut ty, [low, high]) = match annotation.get() {
            Some(annotation) => {
                let ty = self.written_type(annotation);
                (ty, bounds.map(|bound| self.check(bound, ty, Because::Annotation(annotation))))
            }
            None => {
                let (low, high) = self.sides(bounds[0], bounds[1]);
                (low.ty, [low.node, self.require(bounds[1], high, low.ty, Because::Earlier(bounds[0]))])
            }
        };
        if !ty.is_integer() && self.unless_open(ty) != TypeId::ERROR {
            let span = self.span(bounds[0]).to(self.span(bounds[1]));
            self.error_at(span, format!("a range counts integers, not `{}`", self.type_name(ty)));
            ty = TypeId::ERROR;
        }
        self.refuse_mutable_counter(local);
        Loop::Range { local: self.declare(local, ty), low, high, is_inclusive }
    }

    pub(super) fn refuse_mutable_counter(&mut self, local: uir::LocalId) {
        let uir::Local { is_writable, name, .. } = self.locals[local.0 as usize];
        if is_writable {
            self.error_at(name.span, format!("`{}` is counted by the loop, so it cannot be `mut`", name.symbol));
        }
    }
}
