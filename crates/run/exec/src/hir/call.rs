//! Calls of functions, host functions and primitives.

use cerune_base::{FuncId, NodeId, StopCode};
use cerune_hir::{Node, Raw, TypeId, When};

use super::Walk;
use crate::function::{Callee, Function, Passing};
use crate::handler::{Code, Operand, Place};
use crate::library::Invocation;
use crate::machine::CallSite;
use crate::value::WORD;

impl<'a> Walk<'a, '_> {
    /// Gives the last step of the call `node`, which leaves any result in `dest`.
    pub(super) fn call(
        &mut self,
        node: NodeId,
        statement: NodeId,
        func: FuncId,
        args: &[NodeId],
        dest: usize,
    ) -> Operand<'a> {
        let maker = self.at(node);
        let site = CallSite::new(self.loader.program, func, maker.site, statement);
        Operand::Code(match self.loader.callee(func) {
            Callee::Function(function) if self.can_inline(function, args) => {
                return self.inline(function, site, args, dest);
            }
            Callee::Function(function) => self.call_function(function, site, args, dest, |_| ()),
            Callee::Host(function) => {
                let mut args = self.primitive_arguments(args);
                if self.probes.is_some() {
                    // Unsharing the way to an `&` argument may stop, and comes before the event.
                    self.follow_indices(node, &mut args);
                }
                self.probe(node, When::Calling);
                self.actions.extend(self.loader.is_metered.then(|| maker.admit(site)));
                self.actions.extend(function.has_effect().then(|| maker.admit_effect()));
                let call = Invocation { maker, args: &args, result: self.shape(node), dest }.host(function);
                maker.followed(call, &self.capture(|walk| walk.probe(node, When::Done)))
            }
            Callee::Extern => {
                self.actions.push(maker.admit_effect());
                maker.refuse("call an `extern` function")
            }
        })
    }

    pub(super) fn raw(&mut self, node: NodeId, op: Raw, args: &[NodeId], dest: usize) -> Code<'a> {
        let maker = self.at(node);
        if let (Raw::Stop, Some(Node::Scalar(code))) = (op, args.first().map(|&arg| self.body.nodes[arg])) {
            return maker.stop(StopCode::ALL[code.get() as usize]);
        }
        let args = self.primitive_arguments(args);
        Invocation { maker, args: &args, result: self.shape(node), dest }.raw(op)
    }

    fn primitive_arguments(&mut self, args: &[NodeId]) -> Vec<Place<'a>> {
        let stays = self.are_quiet(args);
        let place = |&arg: &NodeId| match self.body.nodes[arg] {
            Node::Inout { place } => self.settled_target(place, stays),
            _ => self.pin(arg, stays),
        };
        args.iter().map(place).collect()
    }

    /// `before_entry` adds what must happen once the arguments are made.
    pub(super) fn call_function(
        &mut self,
        function: &'a Function<'a>,
        site: CallSite<'a>,
        args: &[NodeId],
        dest: usize,
        before_entry: impl FnOnce(&mut Self),
    ) -> Code<'a> {
        let (node, maker) = (site.call.at.node, self.at(site.call.at.node));
        // What the caller drops after the call must lie below the callee's frame.
        let mut homes = Vec::new();
        for (&arg, parameter) in args.iter().zip(function.params) {
            let is_inline = parameter.place().as_slot().is_some();
            let needs_home = parameter.passing == Passing::Borrowed
                && !parameter.shape.is_plain
                && !(self.is_lasting_place(arg) || is_inline && !self.is_read_in_place(arg));
            homes.push(needs_home.then(|| self.frame.reserve(parameter.shape.size)));
        }
        let aggregate = function.result.filter(|shape| !shape.is_plain);
        if aggregate.is_some_and(|shape| dest + shape.size == self.frame.top) {
            self.frame.top = dest;
        }
        let base = self.frame.reserve(function.head_size.max(WORD));

        let mut returns = Vec::new();
        let arguments = self.capture(|walk| {
            let (stays, mut lent) = (walk.are_quiet(args), Vec::new());
            for ((&arg, parameter), home) in args.iter().zip(function.params).zip(homes) {
                let slot = base + parameter.offset;
                match (walk.body.nodes[arg], home) {
                    (Node::Inout { place }, _) => lent.push((walk.settled_target(place, stays), parameter)),
                    _ if parameter.passing == Passing::Owned || parameter.shape.is_plain => walk.keep(arg, slot),
                    (_, None) if walk.is_read_in_place(arg) => maker.borrow(walk.read(arg), slot, &mut walk.actions),
                    _ => {
                        let value = Place::slot(home.unwrap_or(slot), parameter.shape);
                        walk.store(arg, home.unwrap_or(slot));
                        walk.hold(value, false);
                        if home.is_some() {
                            maker.borrow(value, slot, &mut walk.actions);
                        }
                    }
                }
            }
            for (place, parameter) in lent {
                returns.extend(maker.lend(place, parameter, base, &mut walk.actions));
            }
            before_entry(walk);
            walk.probe(node, When::Calling);
        });
        let call = maker.call(function, site, &arguments, base, dest);
        if let Some(shape) = aggregate.filter(|_| base != dest) {
            returns.extend(self.capture(|walk| walk.transfer(node, Place::slot(base, shape), dest)));
        }
        returns.extend(self.capture(|walk| walk.probe(node, When::Done)));
        maker.followed(call, &returns)
    }

    /// Whether `node` can be read where it lies, with no temporary on the way to it.
    fn is_lasting_place(&self, node: NodeId) -> bool {
        self.is_read_in_place(node)
            && match self.body.nodes[node] {
                Node::Field { base, .. } | Node::Index { base, .. } => self.is_lasting_place(base),
                _ => true,
            }
    }

    /// A call statement, or `_ = value;`.
    pub(super) fn discard(&mut self, statement: NodeId, value: NodeId) {
        match self.body.nodes[value] {
            _ if self.body.types[value] != TypeId::VOID => _ = self.temporary(value, false),
            Node::Call { func, args } => self.operation(value, |walk| {
                let scratch = walk.frame.scratch();
                let call = walk.call(value, statement, func, &walk.body.lists[args], scratch);
                walk.put(call, scratch);
            }),
            _ => self.statement(value, false),
        }
    }
}
