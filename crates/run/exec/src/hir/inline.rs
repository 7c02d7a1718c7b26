//! Prepares a small function in place of a call of it, so that its parameters are the caller's own places.
//!
//! Nothing can tell: the site of each of its handlers names the call, so a stop has the same chain of calls, and no
//! call is treated so while calls are counted or traced.

use cerune_base::NodeId;
use cerune_hir::{Moves, Node};

use super::Walk;
use crate::function::{Function, Parameter, Passing};
use crate::handler::{Action, Operand, Place};
use crate::machine::CallSite;
use crate::value::WORD;

const MOST_NODES: usize = 64;
const MOST_LEVELS: usize = 3;
/// A larger value would swell the caller's frame, even where the call is not made.
const LARGEST_VALUE: usize = 256;

impl<'a> Walk<'a, '_> {
    pub(super) fn can_inline(&mut self, function: &Function<'a>, args: &[NodeId]) -> bool {
        let enclosing = || std::iter::successors(self.within, |call| call.call.within);
        let is_recursive = function.id == self.func || enclosing().any(|call| call.call.at.func == function.id);
        let has_body = self.loader.program.signature(function.id).kind != cerune_hir::FunctionKind::Invoke;
        let is_watched = self.loader.is_metered || self.loader.program.traced_numbering().is_some();
        if !has_body || is_watched || is_recursive || enclosing().count() >= MOST_LEVELS {
            return false;
        }
        let callee = self.loader.program.body(function.id);
        callee.nodes.len() <= MOST_NODES.min(self.inline_budget)
            && !args.iter().any(|&arg| self.may_lend_packed_word(arg))
            && callee.types.rows.iter().all(|&ty| self.loader.shape(ty).size <= LARGEST_VALUE)
    }

    /// A plain variable that is written must be a whole word, which a narrow field or element may not be.
    fn may_lend_packed_word(&mut self, arg: NodeId) -> bool {
        let Node::Inout { place } = self.body.nodes[arg] else { return false };
        let shape = self.shape(place);
        shape.is_plain && shape.is_narrow() && !matches!(self.body.nodes[place], Node::Local(_))
    }

    pub(super) fn inline(
        &mut self,
        function: &'a Function<'a>,
        site: CallSite<'a>,
        args: &[NodeId],
        dest: usize,
    ) -> Operand<'a> {
        let (node, maker) = (site.call.at.node, self.at(site.call.at.node));
        let params = self.parameter_places(node, function, args);
        let mut moves = Moves::default();
        moves.analyze(self.loader.program, function.id, self.loader.program.body(function.id), &self.loader.modes);
        let mut walk = Walk::new(self.loader, self.frame, function, &moves, &params);
        (walk.within, walk.result_slot) = (Some(&*maker.arena.alloc(site)), dest);
        walk.inline_budget = self.inline_budget.saturating_sub(walk.body.nodes.len());
        let mut actions = walk.whole_body();
        self.inline_budget = walk.inline_budget;
        if walk.returns_early {
            return Operand::Code(maker.catch_return(&actions, dest));
        }
        let last = match (walk.ends_with_word(), actions.last()) {
            (true, Some(&Action::Run(code))) => Operand::Code(code),
            (true, Some(&Action::Copy { from, to })) if to == dest => Operand::Slot(from),
            (true, Some(&Action::Set { word, to })) if to == dest => Operand::Const(word),
            _ => {
                self.actions.append(&mut actions);
                return Operand::Slot(dest);
            }
        };
        self.actions.extend(&actions[..actions.len() - 1]);
        last
    }

    /// Whether the last action gives the result: the only `return` is last, of a simple word, and drops nothing.
    fn ends_with_word(&self) -> bool {
        let body = self.body;
        let Node::Block { statements, .. } = body.nodes[body.root] else { return false };
        let Some(&last) = body.lists[statements].last() else { return false };
        matches!(body.nodes[last], Node::Return { value } if value != NodeId::NONE && !self.is_compound(value))
            && self.is_quiet[last]
            && self.result.is_some_and(|shape| shape.is_plain)
            && body.nodes.rows.iter().filter(|node| matches!(node, Node::Return { .. })).count() == 1
    }

    fn parameter_places(&mut self, call: NodeId, function: &Function<'a>, args: &[NodeId]) -> Vec<Place<'a>> {
        let (body, are_quiet) = (self.body, self.are_quiet(args));
        let evaluate = |(&arg, parameter): (&NodeId, &Parameter<'a>)| match body.nodes[arg] {
            Node::Inout { place } => self.settled_target(place, are_quiet),
            _ if parameter.passing == Passing::Owned => self.temporary(arg, true),
            _ => self.pin(arg, !self.may_change(call, arg)),
        };
        let mut places: Vec<_> = args.iter().zip(function.params).map(evaluate).collect();
        self.follow_indices(call, &mut places);
        places
    }

    /// Finds now each of `places` that lies behind an index, and leaves its address in its stead.
    pub(super) fn follow_indices(&mut self, call: NodeId, places: &mut [Place<'a>]) {
        for place in places.iter_mut().filter(|place| place.is_indexed()) {
            let slot = self.frame.reserve(WORD);
            self.actions.push(self.at(call).address(*place, slot));
            *place = place.through(slot);
        }
    }
}
