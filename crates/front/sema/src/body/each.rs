//! `for (x: in e)`: over an array or string, over a `&place`, and over what has a `next`.

use cerune_base::{FuncId, NodeId, Span, Symbol};
use cerune_hir::{Arm, Bits, GenericArg, Instance, LocalId, Loop, Node, Pattern, TypeId};
use cerune_uir as uir;

use super::path::{Atom, Step};
use super::{ANY, Typed};
use crate::checker::Checker;

/// A loop as it is written.
#[derive(Clone, Copy)]
pub(super) struct Each {
    pub node: uir::NodeId,
    pub label: Option<uir::Name>,
    pub index: uir::LocalId,
    pub element: uir::LocalId,
    pub subject: uir::NodeId,
    pub body: uir::NodeId,
}

impl Checker<'_> {
    pub(super) fn each(&mut self, each: Each) -> NodeId {
        if let uir::Node::Inout { place } = self.code.nodes[each.subject] {
            return self.each_in_place(each, place);
        }
        let (value, span) = (self.expression(each.subject, ANY), self.span(each.subject));
        if let Some((cursor, next)) = self.cursor_in_place_of(value, span) {
            return self.each_by_next(each, cursor, next);
        }
        let element_type = self.unit.pool.element(value.ty);
        if value.ty == TypeId::STRING {
            self.extension(span, "a loop over a string");
        } else if element_type.is_none() && self.unless_open(value.ty) != TypeId::ERROR {
            match self.iterator(value, span) {
                Some((iterator, next)) => return self.each_by_next(each, iterator, next),
                None => self.cannot_loop(value.ty, span),
            }
        }
        let (index, element) = self.loop_variables(each, element_type.unwrap_or(TypeId::ERROR));
        let (body, _) = self.loop_body(each.body, each.label);
        self.repetition_of(each.node, Loop::Each { index, element, subject: value.node }, body)
    }

    pub(super) fn repetition_of(&mut self, node: uir::NodeId, head: Loop, body: NodeId) -> NodeId {
        let head = self.draft.body.loops.push(head);
        self.emit(node, Node::Loop { head, body }, TypeId::VOID).node
    }

    /// Counts through the array, and the element is an alias.
    fn each_in_place(&mut self, each: Each, place: uir::NodeId) -> NodeId {
        let (start, span) = (self.draft.pending.len(), self.span(each.subject));
        let (value, array) = self.lend(place);
        let element_type = self.unit.array_element(value.ty);
        if element_type.is_none() && self.unless_open(value.ty) != TypeId::ERROR {
            let message = format!("a loop with `&` takes an array, not `{}`", self.type_name(value.ty));
            let ampersand = self.absolute(Span::new(span.start, span.start + 1));
            self.error(self.diagnostic(span, message).fix("loop over a copy", [(ampersand, "")]));
        }
        let element_type = element_type.unwrap_or(TypeId::ERROR);
        let (index, element) = self.loop_variables(each, element_type);
        let counter = index.get().unwrap_or_else(|| self.nameless_local(TypeId::I64, span));
        let mut path = array.clone();
        path.push(Step::Element(Atom(Node::Local(counter), TypeId::I64)), element_type, span);
        self.alias(element, path);

        let low = self.draft.push(Node::Scalar(Bits::new(0)), TypeId::I64, span);
        let whole = self.follow_path(&array, None).node;
        let high = self.length_of(whole, span);
        let first_loan = self.draft.loans.len();
        self.open_loan(each.subject, array, each.subject, true);
        let (body, _) = self.loop_body(each.body, each.label);
        self.close_loans(first_loan, each.body);
        let repeated =
            self.repetition_of(each.node, Loop::Range { local: counter, low, high, is_inclusive: false }, body);
        self.block_giving(start, repeated, TypeId::VOID, self.span(each.node))
    }

    /// If `value` is a call such as `text.lines()`, makes it one that gives the elements one by one, and no array.
    fn cursor_in_place_of(&mut self, value: Typed, span: Span) -> Option<(Typed, FuncId)> {
        let Node::Call { func, args } = self.draft.body.nodes[value.node] else { return None };
        let Instance::Declared { decl, .. } = *self.unit.pool.instance(func) else { return None };
        let file = Some(self.unit.file_of(decl)).filter(|file| file.source.kind.is_bundled())?;
        let name = self.unit.declared(self.worker, func).signature.name;
        let hook = |prefix| file.scope().get(Symbol::intern(&format!("{prefix}{name}"))).function.get();
        let [start, next] =
            [hook("builtin_start_")?, hook("builtin_next_of_")?].map(|decl| self.unit.instantiate(decl, &[]));
        let ty = self.use_function(start, true, span).result;
        (self.draft.body.nodes[value.node], self.draft.body.types[value.node]) = (Node::Call { func: start, args }, ty);
        Some((Typed { node: value.node, ty }, next))
    }

    /// What a loop over `value` steps through, and the function that gives its next element.
    fn iterator(&mut self, value: Typed, span: Span) -> Option<(Typed, FuncId)> {
        let (collection, step) = match self.library_hook(value.ty, "builtin_members") {
            Some(members) => (self.implied_call(members, &[value.node], span), "builtin_next_key"),
            None => (value, "builtin_next"),
        };
        if let Some(iterate) = self.library_hook(collection.ty, "builtin_iterate") {
            let next = self.library_hook(collection.ty, step)?;
            return Some((self.implied_call(iterate, &[collection.node], span), next));
        }
        let name = Symbol::intern("next");
        let (decl, (_, args)) = (self.find_method(value.ty, name)?, self.unit.declaration(value.ty)?);
        if self.unit.syntax(decl).generics.len as usize != args.len() {
            return None;
        }
        if self.unit.options.is_incremental {
            self.report.reads.push(decl);
        }
        let next = self.unit.instantiate(decl, args);
        let signature = &self.unit.declared(self.worker, next).signature;
        let takes_self = matches!(*signature.params, [ref only] if only.is_inout && only.ty == value.ty);
        let is_visible = self.unit.decls[decl].is_public || self.unit.decls[decl].file == self.file.id;
        (takes_self && is_visible && self.payload(signature.result, Symbol::OPTION).is_some()).then_some((value, next))
    }

    /// The `T` of `Option<T>` or `Result<T, E>`, if `ty` is the one with this `name`.
    pub(super) fn payload(&self, ty: TypeId, name: Symbol) -> Option<TypeId> {
        let (decl, &[GenericArg::Type(value), ..]) = self.unit.declaration(ty)? else { return None };
        (Some(decl) == self.prelude_type(name)).then_some(value)
    }

    /// `mut it: = iterator; for (index: in 0..=MAX) { match next(&it) { Some(element) => body, None => break } }`,
    /// or `while true` if there is no index.
    fn each_by_next(&mut self, each: Each, iterator: Typed, next: FuncId) -> NodeId {
        let (start, span) = (self.draft.pending.len(), self.span(each.subject));
        self.extension(span, "a loop over a collection or an iterator");
        let state = self.nameless_local(iterator.ty, span);
        self.draft.body.locals[state].is_writable = true;
        self.push_statement(Node::Let { local: state, value: iterator.node }, span);
        let place = self.draft.push(Node::Local(state), iterator.ty, span);
        let lent = self.draft.push(Node::Inout { place }, iterator.ty, span);
        let option = self.implied_call(next, &[lent], span);
        let element_type = self.payload(option.ty, Symbol::OPTION).expect("`next` gives an `Option`");
        let (index, element) = self.loop_variables(each, element_type);

        let inner_start = self.draft.pending.len();
        let mut bound = element;
        if self.box_type(option.ty, 0, 0).is_some() || self.draft.body.locals[element].is_writable {
            let value;
            (bound, value) = self.payload_holder(option.ty, 0, element_type, span);
            self.push_statement(Node::Let { local: element, value }, span);
        }
        let (body, _) = self.loop_body(each.body, each.label);
        let body = self.block_giving(inner_start, body, TypeId::VOID, self.span(each.body));
        let leave = self.draft.push(Node::Break { outward: 0 }, TypeId::VOID, span);
        let pass = self.two_way_match(option.node, [(bound, body), (LocalId::NONE, leave)], TypeId::VOID, span);
        let mut scalar = |bits, ty| self.draft.push(Node::Scalar(Bits::new(bits)), ty, span);
        let head = match index.get() {
            Some(local) => {
                let (low, high) = (scalar(0, TypeId::I64), scalar(i64::MAX as u64, TypeId::I64));
                Loop::Range { local, low, high, is_inclusive: false }
            }
            None => Loop::While { condition: scalar(1, TypeId::BOOL), update: NodeId::NONE },
        };
        let repeated = self.repetition_of(each.node, head, pass);
        self.block_giving(start, repeated, TypeId::VOID, self.span(each.node))
    }

    /// A `Match` on an `Option` or `Result`. For each variant it takes the local for its field, or `NONE`, and the body.
    pub(super) fn two_way_match(
        &mut self,
        subject: NodeId,
        arms: [(LocalId, NodeId); 2],
        ty: TypeId,
        span: Span,
    ) -> NodeId {
        let arm = |(variant, (local, body)): (u32, (LocalId, NodeId))| Arm {
            patterns: Box::new([Pattern::Variant(variant)]),
            bindings: local.get().map(|local| (0, local)).into_iter().collect(),
            guard: NodeId::NONE,
            body,
        };
        let arms = self.draft.body.matches.push((0..).zip(arms).map(arm).collect());
        self.draft.push(Node::Match { subject, arms }, ty, span)
    }

    #[cold]
    fn cannot_loop(&mut self, ty: TypeId, span: Span) {
        let error = self.diagnostic(span, format!("cannot loop over `{}`", self.type_name(ty)));
        let next = self.find_method(ty, Symbol::intern("next"));
        let is_users = self.is_users(ty);
        let wanted = "a loop calls `next(inout self) -> Option<T>` until that gives `None`";
        self.error(match next {
            _ if ty.is_integer() => error.fix("count up to it", [self.insertion(span.start, "0..")]),
            Some(next) if is_users => {
                let is_hidden = !self.unit.decls[next].is_public && self.unit.decls[next].file != self.file.id;
                let fault = if is_hidden { "this is not `pub`" } else { "this has another signature" };
                error.related(self.unit.name_location(next), fault).note(wanted)
            }
            _ if self.wrapped(ty).is_some_and(|inner| self.unit.pool.element(inner).is_some()) => {
                self.offer_unwrapping(error)
            }
            _ if is_users => error.label("this has no method `next`").note(wanted),
            _ => error.label("this is not an array, a string, a collection or an iterator"),
        });
    }

    /// Declares the index, if there is one, and the element.
    fn loop_variables(&mut self, each: Each, element_type: TypeId) -> (LocalId, LocalId) {
        let index = each.index.get().map_or(LocalId::NONE, |index| {
            self.refuse_mutable_counter(index);
            self.loop_variable(index, TypeId::I64)
        });
        (index, self.loop_variable(each.element, element_type))
    }

    fn loop_variable(&mut self, local: uir::LocalId, mut ty: TypeId) -> LocalId {
        let uir::Local { annotation, name, .. } = self.locals[local.0 as usize];
        if let Some(annotation) = annotation.get() {
            let written = self.written_type(annotation);
            if self.may_agree(written, ty) {
                ty = written;
            } else if written != ty && written != TypeId::ERROR && ty != TypeId::ERROR {
                let (span, actual) = (self.span(annotation), self.type_name(ty));
                let message =
                    format!("the loop gives `{}` the type `{actual}`, not `{}`", name.symbol, self.type_name(written));
                self.error(self.diagnostic(span, message).fix("let it be inferred", [(self.absolute(span), "infer")]));
                ty = TypeId::ERROR;
            }
        }
        self.declare(local, ty)
    }
}
