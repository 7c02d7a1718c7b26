//! Liveness through forks, jumps and loops.

use std::ops::Range;

use cerune_base::NodeId;

use super::{Live, Use, Walk};
use crate::moves::scan::{WORKS, WRITES_BUFFER};
use crate::moves::stability::can_complete;
use crate::moves::{Moment, Point, TAKES_SUBJECT, VACATES_SUBJECT};
use crate::{Arm, Loop, Node};

/// Fewer releases than this take no more code than the jump to shared ones would, and its label.
const FEWEST_DEFERRED: usize = 3;
/// A branch that calls or allocates might need the memory, so it holds dead values only if they are this many.
const FEWEST_DEFERRED_PAST_WORK: usize = 16;

/// What is live where a loop's `break` and `continue` go.
pub(super) struct Jumps {
    exit: Live,
    next: Live,
}

/// Where a jump goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    Caller,
    /// By its place in [`super::Stacks::loops`].
    Loop(usize),
    Alternative,
}

/// The body of an `if` or arm, once it has been walked.
pub(super) struct Branch {
    body: NodeId,
    entry: Live,
    /// Its rows of [`super::Stacks::exits`].
    exits: Range<usize>,
}

impl Walk<'_> {
    pub(super) fn stop(&mut self) {
        self.live = Live { cells: self.held(), is_doomed: true };
    }

    pub(super) fn jump(&mut self, node: NodeId) {
        let position = |outward: u32| self.stacks.loops.len() - 1 - outward as usize;
        let (live, target) = match self.body.nodes[node] {
            Node::Break { outward } => (&self.stacks.loops[position(outward)].exit, Target::Loop(position(outward))),
            Node::Continue { outward } => (&self.stacks.loops[position(outward)].next, Target::Loop(position(outward))),
            Node::Fail => (self.stacks.fallbacks.last().expect("a `Fail` lies in a `First`"), Target::Alternative),
            _ => (&self.at_return, Target::Caller),
        };
        self.live = live.clone();
        if !self.stacks.held.is_empty() {
            self.need(self.held(), (node, Moment::Leaving));
        }
        self.note_exit(node, target);
    }

    fn note_exit(&mut self, node: NodeId, target: Target) {
        if !self.is_rehearsal {
            self.stacks.exits.push((node, target));
        }
    }

    /// The forks within the alternatives release what dies, so nothing does between them.
    pub(super) fn alternatives(&mut self, alternatives: &[NodeId]) {
        let (&last, earlier) = alternatives.split_last().expect("there are several");
        let after = self.live.clone();
        self.value(last);
        let first_exit = self.stacks.exits.len();
        for &alternative in earlier.iter().rev() {
            self.stacks.fallbacks.push(std::mem::replace(&mut self.live, after.clone()));
            self.value(alternative);
            self.stacks.fallbacks.pop();
        }
        self.forget_jumps(first_exit, Target::Alternative);
    }

    /// Notes, on an edge that leaves `from` and arrives at the live set, what dies.
    fn arrive(&mut self, from: &Live, at: Point) {
        if !self.is_rehearsal {
            self.release(self.dead(&from.cells), at);
        }
    }

    /// As [`Self::arrive`], at a branch with these `exits`. Many such branches may each have much to release, and can
    /// share the code for that only at their ends. What is dead on entry is not named in a branch that writes to no
    /// counted local, and cannot cause a duplication in one that writes to no buffer, so such a branch waits.
    fn enter(&mut self, from: &Live, body: NodeId, exits: Range<usize>) {
        if self.is_rehearsal {
            return;
        }
        let (dying, effects) = (self.dead(&from.cells), self.moves.facts[body].effects);
        let fewest = if effects & WORKS != 0 { FEWEST_DEFERRED_PAST_WORK } else { FEWEST_DEFERRED };
        if dying.is_empty() || effects & WRITES_BUFFER != 0 || dying.len() < fewest {
            return self.release(dying, (body, Moment::Before));
        }
        for at in exits {
            self.release(dying.clone(), (self.stacks.exits[at].0, Moment::Leaving));
        }
        if can_complete(self.body, body) {
            self.release(dying, (body, Moment::Joining));
        }
    }

    /// Passes a fork between the live set, and `other`, which it reaches at `skipped`.
    fn meet(&mut self, other: Live, skipped: Point) {
        let this = std::mem::replace(&mut self.live, other);
        self.arrive(&this, skipped);
        self.live.join(&this);
    }

    /// The same, where the live set is reached at `taken`.
    fn fork(&mut self, taken: Point, other: Live, skipped: Point) {
        self.arrive(&other, taken);
        self.meet(other, skipped);
    }

    pub(super) fn short_circuit(&mut self, lhs: NodeId, rhs: NodeId) {
        if self.matters(rhs) {
            let after = self.live.clone();
            self.value(rhs);
            self.fork((rhs, Moment::Before), after, (rhs, Moment::Skipped));
        }
        self.value(lhs);
    }

    pub(super) fn branches(&mut self, branches: &[NodeId], otherwise: NodeId) {
        let after = self.live.clone();
        self.value(otherwise);
        for &[condition, body] in branches.as_chunks().0.iter().rev() {
            let rest = std::mem::replace(&mut self.live, after.clone());
            let first_exit = self.stacks.exits.len();
            self.value(body);
            self.enter(&rest, body, first_exit..self.stacks.exits.len());
            self.meet(rest, (body, Moment::Skipped));
            self.value(condition);
        }
    }

    pub(super) fn propagate(&mut self, node: NodeId, operand: NodeId) {
        self.fork((node, Moment::After), self.at_return.clone(), (node, Moment::Leaving));
        self.note_exit(node, Target::Caller);
        self.value(operand);
    }

    pub(super) fn assert(&mut self, node: NodeId, condition: NodeId, message: NodeId) {
        let holds = self.live.clone();
        self.stop();
        let sides = self.body.asserted_sides(condition);
        for side in sides.into_iter().flatten() {
            if self.moves.is_read_in_place(self.body, side) {
                self.need_place(side, node);
            }
        }
        self.value(message);
        let fails = std::mem::replace(&mut self.live, holds);
        self.fork((node, Moment::After), fails, (node, Moment::Skipped));
        self.value(condition);
    }

    /// What a subject needs for as long as it is in use; nothing, if it is a temporary.
    fn subject(&self, subject: NodeId) -> Use {
        if self.moves.is_read_in_place(self.body, subject) { self.resolve(subject) } else { Use::NOTHING }
    }

    fn before_subject(&mut self, subject: NodeId) {
        if self.moves.is_read_in_place(self.body, subject) { self.steps(subject) } else { self.value(subject) }
    }

    /// All arms and guards start from one live set, so that a failed guard can go on to any later arm.
    pub(super) fn arms(&mut self, subject: NodeId, arms: &[Arm]) {
        let place = self.subject(subject);
        let (after, first_arm) = (self.live.clone(), self.stacks.arms.len());
        let mut choosing = Live { cells: self.needs(place), is_doomed: true };
        for arm in arms {
            for &(_, local) in &arm.bindings {
                self.stacks.owners[local] = place.part();
            }
            self.live = after.clone();
            let first_exit = self.stacks.exits.len();
            self.value(arm.body);
            self.define_bindings(arm, Moment::Before);
            choosing.join(&self.live);
            let exits = first_exit..self.stacks.exits.len();
            self.stacks.arms.push(Branch { body: arm.body, entry: self.live.clone(), exits });
            if self.matters(arm.guard) {
                self.rehearse(|walk| {
                    walk.guard(arm.guard);
                    walk.define_bindings(arm, Moment::Before);
                });
                choosing.join(&self.live);
            }
        }
        if self.is_rehearsal {
            self.stacks.arms.truncate(first_arm);
        } else {
            for arm in arms.iter().rev() {
                let branch = self.stacks.arms.pop().expect("each arm has been walked");
                self.enter_arm(arm, branch, (subject, place), &choosing);
            }
        }
        self.live = choosing;
        self.before_subject(subject);
    }

    fn define_bindings(&mut self, arm: &Arm, moment: Moment) {
        arm.bindings.iter().for_each(|&(_, local)| self.define(local, (arm.body, moment)));
    }

    fn enter_arm(&mut self, arm: &Arm, branch: Branch, (subject, place): (NodeId, Use), choosing: &Live) {
        self.live = branch.entry;
        if arm.bindings.iter().any(|&(_, local)| self.held_place(local).is_some()) {
            if arm.guard == NodeId::NONE && self.is_movable(place) {
                self.set_flag(arm.body, TAKES_SUBJECT);
                self.live.cells.add(&self.needs(place));
            } else if self.can_vacate(subject, place) {
                self.set_flag(arm.body, VACATES_SUBJECT);
            }
        }
        self.enter(choosing, branch.body, branch.exits);
        if arm.guard != NodeId::NONE {
            self.live = choosing.clone();
            self.define_bindings(arm, Moment::Skipped);
            arm.bindings.iter().for_each(|&(_, local)| self.revive(local));
            self.stacks.held.push(self.live.cells.clone());
            self.guard(arm.guard);
            self.stacks.held.pop();
        }
    }

    fn guard(&mut self, guard: NodeId) {
        let was_in_guard = std::mem::replace(&mut self.is_in_guard, true);
        self.value(guard);
        self.is_in_guard = was_in_guard;
    }

    /// One iteration with nothing live on the way back finds what is live at the head: a second could add nothing.
    pub(super) fn repeat(&mut self, head: Loop, body: NodeId) {
        let exit = std::mem::take(&mut self.live);
        let first_exit = self.stacks.exits.len();
        self.rehearse(|walk| walk.iteration(head, body, &exit));
        if !self.is_rehearsal {
            self.iteration(head, body, &exit);
            self.forget_jumps(first_exit, Target::Loop(self.stacks.loops.len()));
        }
        match head {
            Loop::While { .. } => {}
            Loop::Range { low, high, .. } => {
                self.value(high);
                self.value(low);
            }
            Loop::Each { subject, .. } => self.before_subject(subject),
        }
    }

    fn forget_jumps(&mut self, first: usize, target: Target) {
        self.stacks.exits.extract_if(first.., |exit| exit.1 == target).for_each(drop);
    }

    /// From the end of an iteration, where the live set is that of the head, back to the head.
    fn iteration(&mut self, head: Loop, body: NodeId, exit: &Live) {
        let first_replaced = self.stacks.replaced.len();
        let mut subject = Use::NOTHING;
        match head {
            Loop::While { update, .. } => self.value(update),
            Loop::Range { .. } => {}
            Loop::Each { element, subject: node, .. } => {
                subject = self.subject(node).part();
                self.stacks.owners[element] = subject;
            }
        }
        self.stacks.loops.push(Jumps { exit: exit.clone(), next: self.live.clone() });
        self.value(body);
        self.stacks.loops.pop();
        if let Loop::Each { element, .. } = head {
            self.define(element, (body, Moment::Before));
            self.need(self.needs(subject), (body, Moment::Before));
        }
        self.fork((body, Moment::Before), exit.clone(), (body, Moment::Skipped));
        if let Loop::While { condition, .. } = head {
            self.value(condition);
        }
        // A variable that is declared in the loop names another element each time round.
        for element in self.stacks.replaced.drain(first_replaced..) {
            self.live.cells.insert(self.moves.places[element].cells.clone());
        }
    }

    fn rehearse(&mut self, walk: impl FnOnce(&mut Self)) {
        let was_rehearsal = std::mem::replace(&mut self.is_rehearsal, true);
        walk(self);
        self.is_rehearsal = was_rehearsal;
    }
}
