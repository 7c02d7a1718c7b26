//! Statements, branches and loops.

use cerune_base::NodeId;
use cerune_hir::{LocalId, Loop, Moment, Node, When};

use super::Walk;
use crate::handler::{Action, Binding, Condition, Operand, Place};
use crate::machine::Escape;
use crate::value::WORD;

/// A longer `else if` chain is a loop rather than nested handlers, so that it needs no deep stack.
const LONGEST_NESTED_CHAIN: usize = 16;

impl<'a> Walk<'a, '_> {
    /// After a statement that `is_last`, the function does nothing more, so a `return` there need not escape.
    pub(super) fn statement(&mut self, node: NodeId, is_last: bool) {
        self.probe(node, When::Entering);
        if let Node::Let { local, value } = self.body.nodes[node] {
            if self.moves.is_view(local) {
                let (_, slot) = self.declare_binding(local);
                return self.operation(node, |walk| walk.at(node).borrow(walk.path(value), slot, &mut walk.actions));
            }
            let slot = self.declare(local);
            return self.operation(node, |walk| walk.store(value, slot));
        }
        let is_last = is_last && !self.ends_with_releases(node);
        self.operation(node, |walk| walk.perform(node, is_last));
    }

    fn perform(&mut self, node: NodeId, is_last: bool) {
        let (body, maker) = (self.body, self.at(node));
        let code = match body.nodes[node] {
            Node::Block { statements, .. } => {
                return self.block(&body.lists[statements], is_last, LONGEST_NESTED_CHAIN);
            }
            Node::Assign { place, value } => return self.assign(node, place, value),
            Node::Update { op, place, value } => return self.update(node, op, place, value),
            Node::Discard { value } => return self.discard(node, value),
            Node::If { branches, otherwise } => {
                return self.branches(node, &body.lists[branches], |walk, arm| walk.statement(arm, is_last), otherwise);
            }
            Node::Match { subject, arms } => {
                return self.arms(node, subject, &body.matches[arms], |walk, arm| walk.statement(arm, is_last));
            }
            Node::Loop { head, body: inside } => return self.repeat(node, body.loops[head], inside),
            Node::Assert { condition, message } => return self.assert(node, condition, message),
            Node::Return { value } => return self.leave(node, value, is_last),
            Node::Break { outward } => return self.jump(node, outward, Escape::Break),
            Node::Continue { outward } => return self.jump(node, outward, Escape::Continue),
            Node::First { alternatives } => {
                return self.alternatives(node, &body.lists[alternatives], |walk, arm| walk.statement(arm, is_last));
            }
            Node::Fail => return self.fail(node),
            Node::Print { value } => maker.print(self.pin(value, true)),
            Node::Flush => maker.flush(),
            Node::Panic { message } => maker.panic(self.read(message)),
            Node::Raw { op, args } => {
                let scratch = self.frame.scratch();
                self.raw(node, op, &body.lists[args], scratch)
            }
            other => unreachable!("{other:?} is no statement"),
        };
        self.run(code);
    }

    /// In a last block, what follows an `if` that returns becomes its `else`, up to `levels` times.
    fn block(&mut self, statements: &[NodeId], is_last: bool, levels: usize) {
        for (position, &statement) in statements.iter().enumerate() {
            let rest = &statements[position + 1..];
            if is_last
                && levels > 0
                && let Some([condition, then]) = self.early_return(statement)
            {
                let condition = self.condition(condition);
                let taken = self.entered(then, |walk| walk.statement(then, true));
                let otherwise = self.capture(|walk| {
                    walk.release(then, Moment::Skipped);
                    walk.block(rest, true, levels - 1);
                });
                return self.run(self.at(statement).branch(condition, &taken, &otherwise));
            }
            self.statement(statement, is_last && rest.is_empty());
        }
    }

    /// The condition and body of an `if` without `else` whose body ends in `return`.
    fn early_return(&self, statement: NodeId) -> Option<[NodeId; 2]> {
        let body = self.body;
        let Node::If { branches, otherwise: NodeId::NONE } = body.nodes[statement] else { return None };
        let &[condition, then] = &body.lists[branches] else { return None };
        let Node::Block { statements, .. } = body.nodes[then] else { return None };
        let returns = matches!(body.nodes[*body.lists[statements].last()?], Node::Return { .. });
        (returns && !self.ends_with_releases(statement)).then_some([condition, then])
    }

    /// What a jump drops, where `kept` temporaries outlast it.
    pub(super) fn drops_on_leaving(&mut self, node: NodeId, kept: usize) -> Vec<Action<'a>> {
        self.capture(|walk| {
            walk.abandon_temporaries(node, kept);
            walk.release(node, Moment::Leaving);
        })
    }

    fn jump(&mut self, node: NodeId, outward: u32, escape: Escape) {
        let kept = *self.outside_loops.iter().nth_back(outward as usize).expect("a jump lies in its loop");
        let (maker, drops) = (self.at(node), self.drops_on_leaving(node, kept));
        self.actions.push(if outward == 0 {
            maker.escape(&drops, escape)
        } else {
            maker.escape_far(&drops, outward, escape)
        });
    }

    fn leave(&mut self, node: NodeId, value: NodeId, is_last: bool) {
        let actions = self.capture(|walk| {
            // The parts of a result that this `return` interrupts lie where its own goes.
            if value != NodeId::NONE && walk.temporaries.iter().any(|temporary| temporary.is_kept) {
                let result = walk.temporary(value, true);
                walk.temporaries.truncate(walk.temporaries.len() - usize::from(result.shape.is_counted));
                walk.abandon_temporaries(node, 0);
                walk.transfer(node, result, walk.result_slot);
            } else {
                value.get().into_iter().for_each(|value| walk.store(value, walk.result_slot));
                walk.abandon_temporaries(node, 0);
            }
            walk.probe(node, When::Returning);
            walk.release(node, Moment::Leaving);
        });
        if is_last && self.temporaries.is_empty() {
            self.actions.extend(actions);
        } else {
            let exit = self.early_exit(node, &actions);
            self.actions.push(exit);
        }
    }

    /// The body of a branch or loop, from its way in.
    pub(super) fn entered(&mut self, body: NodeId, make: impl FnOnce(&mut Self)) -> Vec<Action<'a>> {
        self.capture(|walk| {
            walk.release(body, Moment::Before);
            make(walk);
        })
    }

    pub(super) fn branches(
        &mut self,
        node: NodeId,
        branches: &[NodeId],
        outcome: impl Fn(&mut Self, NodeId),
        otherwise: NodeId,
    ) {
        let maker = self.at(node);
        let prepare = |&[condition, body]: &[NodeId; 2]| {
            let (condition, taken) = (self.condition(condition), self.entered(body, |walk| outcome(walk, body)));
            let skipped = self.capture(|walk| {
                walk.probe(body, When::Skipping);
                walk.release(body, Moment::Skipped);
            });
            (condition, taken, skipped)
        };
        let branches: Vec<_> = branches.as_chunks().0.iter().map(prepare).collect();
        let last = self.capture(|walk| otherwise.get().into_iter().for_each(|otherwise| outcome(walk, otherwise)));
        if branches.len() <= LONGEST_NESTED_CHAIN {
            let nest = |rest, (condition, taken, skipped): (_, Vec<_>, Vec<_>)| {
                vec![Action::Run(maker.branch(condition, &taken, &[skipped, rest].concat()))]
            };
            return self.actions.extend(branches.into_iter().rev().fold(last, nest));
        }
        let scratch = self.frame.scratch();
        let flatten = |(condition, taken, skipped): (_, Vec<_>, Vec<_>)| {
            (maker.decide(condition, &skipped, scratch), maker.sequence(&taken))
        };
        self.run(maker.first_of(&Vec::from_iter(branches.into_iter().map(flatten)), maker.sequence(&last)));
    }

    fn assert(&mut self, node: NodeId, condition: NodeId, message: NodeId) {
        let maker = self.at(node);
        let sides = self.body.asserted_sides(condition).map(|sides| {
            let stays = self.are_quiet(&sides) && message.get().is_none_or(|message| self.is_quiet[message]);
            sides.map(|side| self.pin(side, stays))
        });
        let fails = match sides {
            Some([lhs, rhs]) => Condition::is(self.are_equal(condition, lhs, rhs), false),
            None => self.condition(condition).negated(),
        };
        let mark = self.temporaries.len();
        let failure = self.capture(|walk| {
            let message = message.get().map(|message| walk.temporary(message, false));
            walk.run(maker.fail_assertion(message, sides));
        });
        self.temporaries.truncate(mark);
        self.run(maker.branch(fails, &failure, &[]));
    }

    fn repeat(&mut self, node: NodeId, head: Loop, body: NodeId) {
        let maker = self.at(node);
        let code = match head {
            Loop::While { condition, update } => {
                let (condition, pass) = (self.condition(condition), self.pass(node, body));
                let update = self.capture(|walk| update.get().into_iter().for_each(|next| walk.statement(next, false)));
                maker.repeat_while(condition, &pass, &update)
            }
            Loop::Range { local, low, high, is_inclusive } => {
                let (counter, bounds) = (self.declare(local), [self.word(low), self.word(high)]);
                maker.repeat_range(self.body.types[low], bounds, is_inclusive, counter, &self.pass(node, body))
            }
            Loop::Each { index, element, subject } => {
                let counter = if index == LocalId::NONE { self.frame.reserve(WORD) } else { self.declare(index) };
                let binding = self.declare_binding(element);
                maker.repeat_each(self.read(subject), counter, binding, &self.pass(node, body))
            }
        };
        let ending = self.capture(|walk| walk.release(body, Moment::Skipped));
        self.run(if ending.is_empty() {
            code
        } else {
            maker.branch(Condition::is(Operand::Code(code), true), &ending, &[])
        });
    }

    fn declare_binding(&mut self, element: LocalId) -> (Binding, usize) {
        let shape = self.loader.shape(self.body.locals[element].ty);
        if !self.moves.is_view(element) {
            return (if shape.is_counted { Binding::Holder } else { Binding::Bits }, self.declare(element));
        }
        let slot = self.frame.top;
        let view = *self.locals[element].insert(Place::view(slot, shape));
        self.frame.reserve(view.frame_bytes());
        (if view.as_slot().is_some() { Binding::Bits } else { Binding::Address }, slot)
    }

    fn pass(&mut self, node: NodeId, body: NodeId) -> Vec<Action<'a>> {
        self.outside_loops.push(self.temporaries.len());
        let actions = self.entered(body, |walk| {
            walk.actions.extend(walk.loader.interrupts_loops().then(|| walk.at(node).step()));
            walk.statement(body, false);
        });
        self.outside_loops.pop();
        actions
    }
}
