//! Closures.
//!
//! A closure's body is checked where it stands, into a draft of its own, and becomes a function whose first parameter
//! holds the captures. What is left in the function around it only copies those.

use std::mem::{replace, swap, take};

use cerune_base::{FuncId, NodeId, Span, Symbol};
use cerune_hir::{self as hir, Build, FunctionKind, Instance, Local, LocalId, Node, Raw, Type, TypeId};
use cerune_uir as uir;

use super::infer::Form;
use super::{ANY, Analyzed, Because, Draft, Flow, Typed};
use crate::checker::Checker;
use crate::report::Report;
use crate::wording;

const CAPTURES: LocalId = LocalId(0);

/// What is known of a closure whose body is being checked. Its draft's result is `ANY` until that is known.
pub(super) struct OpenClosure {
    /// Rising.
    captures: Vec<uir::LocalId>,
    pub is_result_inferred: bool,
    /// Whether its context settles which parameters it has.
    is_expected: bool,
    /// As in [`ExpectedFunction`].
    result_hint: TypeId,
}

/// As much of a function type as the context knows.
pub(super) struct ExpectedFunction {
    /// `ANY` for each that is unknown.
    pub params: Vec<TypeId>,
    /// Or `ANY`.
    pub result: TypeId,
    /// An unknown result, with `void` for each part that is unknown; or `ANY`.
    pub result_hint: TypeId,
}

impl<'a> Checker<'a> {
    /// `None` if `expected` is no function type.
    pub(super) fn expected_function(&self, expected: TypeId) -> Option<ExpectedFunction> {
        let function = self.unit.pool.function_type(expected.get()?)?;
        let params = function.params.iter().map(|&(ty, _)| ty).collect();
        Some(ExpectedFunction { params, result: function.result, result_hint: ANY })
    }

    pub(super) fn closure_expecting(&mut self, node: uir::NodeId, written: uir::Closure, expected: TypeId) -> Typed {
        let function = self.expected_function(expected);
        let is_misplaced = function.is_none()
            && ![ANY, TypeId::ERROR].contains(&expected)
            && self.parameters_of(written).iter().any(|param| param.annotation.get().is_none());
        if is_misplaced {
            self.error_at(self.span(node), format!("expected `{}`, found a closure", self.type_name(expected)));
        }
        self.closure(node, written, function, is_misplaced || expected == TypeId::ERROR)
    }

    /// `is_excused` says that an earlier error may be why nothing is expected.
    pub(super) fn closure(
        &mut self,
        node: uir::NodeId,
        written: uir::Closure,
        mut expected: Option<ExpectedFunction>,
        mut is_excused: bool,
    ) -> Typed {
        if let Some(other) = expected.take_if(|expected| expected.params.len() != written.params as usize) {
            let wanted = wording::count(other.params.len(), "parameter");
            let message = format!("expected a function of {wanted}, but this closure has {}", written.params);
            let error = self.diagnostic(self.span(node), message);
            let error = match *other.params {
                [only] if only.get().and_then(|only| self.unit.tuple_parts(only)).is_some() => {
                    error.note("the parameter is a tuple, whose parts are `pair.0` and `pair.1`")
                }
                _ => error,
            };
            self.error_unless_broken(self.decl, error);
            is_excused = true;
        }
        let params = self.closure_parameters(written, expected.as_ref(), is_excused);
        let result = match &expected {
            _ if written.has_written_result => {
                written.result.get().map_or(TypeId::VOID, |result| self.written_type(result))
            }
            Some(expected) => expected.result,
            None => ANY,
        };
        let captures = self.captures(written);
        let is_expected = expected.is_some();
        let result_hint =
            if is_excused { TypeId::ERROR } else { expected.map_or(ANY, |expected| expected.result_hint) };
        let open =
            OpenClosure { captures: captures.clone(), is_result_inferred: result == ANY, is_expected, result_hint };

        let is_poisoned = self.report.has_failed();
        let outer_report = replace(&mut self.report, Report { is_poisoned, ..Report::default() });
        let mut draft = Draft::spare();
        draft.start(0, FunctionKind::Closure, result);
        (draft.first_own_local, draft.closure) = (written.first_local.0, Some(Box::new(open)));
        self.exchange_draft(&mut draft);
        self.closure_body(node, written, &params);
        self.exchange_draft(&mut draft);
        let report = replace(&mut self.report, outer_report);
        let reads = report.reads.clone();
        self.report.take_in(report);

        let ty = self.unit.function_type(params, draft.result);
        // A body that has failed is never run, and an editor's look at one makes no function. The stand-in is
        // a node that is never taken for a constant.
        let value = if self.report.has_failed() || self.func == FuncId::NONE {
            self.emit(node, Node::SizeOf(ty), if is_excused { TypeId::ERROR } else { ty })
        } else {
            let func = self.closure_function(node, written, ty, &captures);
            set_captures_type(&mut draft, self.unit.pool.captures_type(func));
            self.closures.push(Analyzed { func, body: draft.finish(), report: Report { reads, ..Report::default() } });
            self.make_closure(node, func, ty, &captures)
        };
        draft.put_away();
        value
    }

    /// Goes on in the `other` draft, which takes over what is known of the declaration as a whole.
    fn exchange_draft(&mut self, other: &mut Draft) {
        swap(&mut self.draft, other);
        self.draft.locals = take(&mut other.locals);
        self.draft.plans = take(&mut other.plans);
    }

    fn closure_parameters(
        &mut self,
        written: uir::Closure,
        expected: Option<&ExpectedFunction>,
        is_excused: bool,
    ) -> Box<[(TypeId, bool)]> {
        let params = self.parameters_of(written).iter().enumerate().map(|(position, local)| {
            let ty = match (local.annotation.get(), expected.and_then(|expected| expected.params[position].get())) {
                (Some(annotation), _) => self.written_type(annotation),
                (None, Some(ty)) => ty,
                (None, None) if is_excused => TypeId::ERROR,
                (None, None) => {
                    let uir::Name { symbol, span } = local.name;
                    let error = self.diagnostic(span, format!("cannot infer the type of the parameter `{symbol}`"));
                    self.fail(error.label(format!("write it, as in `{symbol}: i64`"))).ty
                }
            };
            self.report.is_poisoned |= ty == TypeId::ERROR;
            (ty, local.is_writable)
        });
        params.collect()
    }

    pub(super) fn parameters_of(&self, closure: uir::Closure) -> &'a [uir::Local] {
        &self.locals[closure.first_local.0 as usize..][..closure.params as usize]
    }

    /// The locals from outside that the closure mentions, rising.
    fn captures(&self, written: uir::Closure) -> Vec<uir::LocalId> {
        let nodes = (written.first_node.0..=written.body.0).map(uir::NodeId);
        let mentioned = nodes.filter_map(|node| match self.code.nodes[node] {
            uir::Node::Local(local) => self.bound_local(local),
            uir::Node::Call { .. } => self.code.called_local(node).filter(|&local| self.is_callable(local)),
            _ => None,
        });
        let mut captures: Vec<_> = mentioned.filter(|local| local.0 < written.first_local.0).collect();
        captures.sort_unstable();
        captures.dedup();
        captures
    }

    fn closure_body(&mut self, node: uir::NodeId, written: uir::Closure, params: &[(TypeId, bool)]) {
        let start = self.span(node).start;
        let keyword = Span::new(start, start + "fn".len() as u32);
        self.draft.body.locals.push(Local {
            name: None,
            ty: TypeId::U64,
            is_writable: false,
            is_part: false,
            is_box: false,
            span: keyword,
        });
        for (&(ty, _), local) in params.iter().zip(written.first_local.0..) {
            self.declare(uir::LocalId(local), ty);
        }
        let flow = match self.code.nodes[written.body] {
            uir::Node::Block { .. } | uir::Node::Print { .. } | uir::Node::Flush => {
                let flow;
                (self.draft.body.root, flow) = self.block(written.body);
                flow
            }
            _ => self.expression_body(written.body),
        };
        // A syntax error may hide the `return` that would have told the result.
        let is_broken = self.decl.has_errors && self.draft.closure.as_ref().is_some_and(|closure| closure.is_expected);
        let result = self.draft.result.get().unwrap_or(if is_broken { TypeId::ERROR } else { TypeId::VOID });
        self.draft.result = result;
        if flow == Flow::Continues && result != TypeId::VOID && result != TypeId::ERROR {
            let error = self.diagnostic(keyword, "this closure may end without returning a value");
            let error = error.label(format!("it must return `{}` on every path", self.type_name(result)));
            self.error_unless_broken(self.decl, error);
        }
    }

    /// What follows `=>`, which may be a call that gives no value.
    fn expression_body(&mut self, node: uir::NodeId) -> Flow {
        if let Some(panic) = self.panic_arm(node) {
            self.draft.body.root = self.draft.ending_with(panic);
            return Flow::Ends;
        }
        let value = self.result_value(node, |this, expected| {
            let expected = if expected == TypeId::VOID { ANY } else { expected };
            this.any_call(node, expected).unwrap_or_else(|| this.expression(node, expected))
        });
        self.draft.body.root = self.draft.ending_with(value);
        Flow::Returns
    }

    /// The operand, if any, of a `return` in a closure whose result is not yet known.
    pub(super) fn first_returned(&mut self, value: uir::NodeId) -> NodeId {
        if value == uir::NodeId::NONE {
            self.draft.result = TypeId::VOID;
            return NodeId::NONE;
        }
        self.result_value(value, |this, expected| this.expression(value, expected))
    }

    /// Has `check` type the closure's result `node`, which settles the result type if nothing has.
    fn result_value(&mut self, node: uir::NodeId, check: impl FnOnce(&mut Self, TypeId) -> Typed) -> NodeId {
        let hint = self.draft.closure.as_ref().map_or(ANY, |closure| closure.result_hint);
        let is_literal = matches!(self.code.nodes[node], uir::Node::Array { .. });
        let value = match hint.get().map(|hint| self.unit.pool.ty(hint)) {
            _ if self.draft.result != ANY => check(self, self.draft.result),
            Some(Type::Dynamic { .. }) if is_literal => {
                self.shaped_like(node, &Form::Dynamic(Box::new(Form::Parameter(0))))
            }
            Some(Type::Dynamic { .. }) => check(self, ANY),
            _ => check(self, hint),
        };
        self.draft.result = self.draft.result.get().unwrap_or(value.ty);
        self.require(node, value, self.draft.result, Because::Context)
    }

    /// Reads `local`, which lies outside the closure that is being checked.
    pub(super) fn captured(&mut self, node: uir::NodeId, local: uir::LocalId) -> Typed {
        let captures = &self.draft.closure.as_ref().expect("only a closure has locals outside it").captures;
        let position = captures.partition_point(|&earlier| earlier < local) as u32;
        let base = self.emit(node, Node::Local(CAPTURES), TypeId::U64).node;
        self.emit(node, Node::Field { base, field: 1 + position }, self.draft.locals[local.0 as usize].1)
    }

    #[cold]
    pub(super) fn write_to_capture(&mut self, node: uir::NodeId, local: uir::LocalId) {
        let uir::Name { symbol, span } = self.locals[local.0 as usize].name;
        let error = self
            .diagnostic(self.span(node), format!("cannot change `{symbol}` inside a closure"))
            .label("the closure has its own copy, which never changes")
            .related(self.at(span), "declared outside it, here");
        let error = match self.enclosing_parameters(node) {
            _ if self.draft.closure.as_ref().is_some_and(|closure| closure.is_expected) => {
                error.note("write a `for` loop in its place, or have the closure return the new value, as for `fold`")
            }
            Some((end, is_empty)) => {
                let ty = self.type_name(self.draft.locals[local.0 as usize].1);
                let parameter = format!("{}inout {symbol}: {ty}", if is_empty { "" } else { ", " });
                error.fix(
                    format!("take it as a parameter, and pass `&{symbol}` at each call"),
                    [self.insertion(end, parameter)],
                )
            }
            None => error,
        };
        self.error(error);
    }

    /// Where the parameters of the innermost closure around `node` end, and whether there are none.
    fn enclosing_parameters(&self, node: uir::NodeId) -> Option<(u32, bool)> {
        let mut later =
            (node.0..self.decl.nodes.range().end as u32).map(uir::NodeId).filter(|_| !self.is_past_advice());
        let (whole, closure) = later.find_map(|later| match self.code.nodes[later] {
            uir::Node::Closure(id) if self.code.closures[id].first_node <= node => {
                Some((later, self.code.closures[id]))
            }
            _ => None,
        })?;
        let span = self.span(whole);
        Some(match self.parameters_of(closure).last() {
            Some(last) => (last.annotation.get().map_or(last.name.span, |written| self.span(written)).end, false),
            None => (span.start + self.text(span).find(')')? as u32, true),
        })
    }

    fn closure_function(
        &self,
        node: uir::NodeId,
        written: uir::Closure,
        ty: TypeId,
        captures: &[uir::LocalId],
    ) -> FuncId {
        let describe = |local: &uir::LocalId| -> (Symbol, TypeId) {
            (self.locals[local.0 as usize].name.symbol, self.draft.locals[local.0 as usize].1)
        };
        self.unit.pool.intern_instance(Instance::Closure(Box::new(hir::Closure {
            parent: self.func,
            offset: self.span(node).start,
            ty,
            param_names: self.parameters_of(written).iter().map(|local| local.name.symbol).collect(),
            captures: captures.iter().map(describe).collect(),
        })))
    }

    fn make_closure(&mut self, node: uir::NodeId, func: FuncId, ty: TypeId, captures: &[uir::LocalId]) -> Typed {
        let span = self.span(node);
        self.complete(ty, span);
        self.hold_function(func, span);
        if captures.is_empty() {
            return self.emit(node, Node::Const(self.unit.pool.bare_function(ty, func)), ty);
        }
        let element = self.unit.pool.captures_type(func);
        self.complete(element, span);
        let mut fields = vec![(0, self.scalar(node, 0, TypeId::U64).node)];
        for (&local, field) in captures.iter().zip(1..) {
            fields.push((field, self.read_local(node, local).node));
        }
        let build = self.draft.body.builds.push(Build { variant: 0, base: NodeId::NONE, fields: fields.into() });
        let built = self.emit(node, Node::Build(build), element).node;
        let elements = self.draft.body.lists.push(&[built]);
        let environment = self.emit(node, Node::Array { elements }, self.unit.dynamic_type(element)).node;
        let args = self.draft.body.lists.push(&[environment]);
        self.emit(node, Node::Raw { op: Raw::Close, args }, ty)
    }
}

/// The type of the captures depends on the result, so it is known only once the body is checked.
fn set_captures_type(draft: &mut Draft, ty: TypeId) {
    let body = &mut draft.body;
    body.locals[CAPTURES].ty = ty;
    for (node, node_type) in body.nodes.rows.iter().zip(&mut body.types.rows) {
        if matches!(node, Node::Local(CAPTURES)) {
            *node_type = ty;
        }
    }
}
