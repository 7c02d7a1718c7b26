//! Liveness through forks, jumps and loops.

use cerune_base::NodeId;

use super::live::State;
use super::{Point, Use, Walk};
use crate::moves::{Moment, TAKES_SUBJECT};
use crate::{Arm, LocalId, Loop};

/// What is live where a loop's `break` and `continue` go.
pub(super) struct Jumps {
    exit: State,
    next: State,
}

impl Walk<'_> {
    pub(super) fn stop(&mut self) {
        self.live.restore(&State { cells: Vec::new(), is_doomed: true });
    }

    pub(super) fn jump(&mut self, is_break: bool) {
        let jumps = self.loops.last().expect("a jump lies in a loop");
        self.live.restore(if is_break { &jumps.exit } else { &jumps.next });
    }

    /// Notes, on an edge that leaves `from` and arrives at the live set, what dies.
    fn arrive(&mut self, from: &State, at: Point) {
        if !self.is_rehearsal {
            for &(local, mask) in &from.cells {
                self.release(local, mask & !self.live.get(local), at);
            }
        }
    }

    /// Passes a fork between the live set, which it reaches at `taken`, and `other`, which it reaches at `skipped`.
    fn fork(&mut self, taken: Point, other: &State, skipped: Point) {
        self.arrive(other, taken);
        let this = self.live.save();
        self.live.restore(other);
        self.arrive(&this, skipped);
        self.live.join(&this);
    }

    /// An `if`; or `&&` or `||`, whose left side is the condition for the right.
    pub(super) fn branches(&mut self, branches: &[NodeId], otherwise: NodeId) {
        let after = self.live.save();
        self.value(otherwise);
        for &[condition, body] in branches.as_chunks().0.iter().rev() {
            let rest = self.live.save();
            self.live.restore(&after);
            self.value(body);
            self.fork((body, Moment::Before), &rest, (body, Moment::Skipped));
            self.value(condition);
        }
    }

    pub(super) fn propagate(&mut self, node: NodeId, operand: NodeId) {
        self.fork((node, Moment::After), &self.at_return.clone(), (node, Moment::Returning));
        self.value(operand);
    }

    pub(super) fn assert(&mut self, node: NodeId, condition: NodeId, message: NodeId) {
        let holds = self.live.save();
        self.stop();
        let sides = self.body.asserted_sides(condition);
        for side in sides.into_iter().flatten() {
            if self.moves.is_read_in_place(self.body, side) {
                self.need_place(side, node);
            }
        }
        self.value(message);
        let fails = self.live.save();
        self.live.restore(&holds);
        self.fork((node, Moment::After), &fails, (node, Moment::Skipped));
        self.value(condition);
    }

    /// What a subject needs for as long as it is in use; nothing, if it is a temporary.
    fn subject(&mut self, subject: NodeId) -> Use {
        if self.moves.is_read_in_place(self.body, subject) { self.resolve(subject) } else { Use::NOTHING }
    }

    fn before_subject(&mut self, subject: NodeId) {
        if self.moves.is_read_in_place(self.body, subject) { self.steps(subject) } else { self.value(subject) }
    }

    /// All arms and guards start from one live set, so that a failed guard can go on to any later arm.
    pub(super) fn arms(&mut self, subject: NodeId, arms: &[Arm]) {
        let place = self.subject(subject);
        let bindings = |arm: &Arm| arm.bindings.iter().map(|&(_, local)| local).collect::<Vec<_>>();
        let after = self.live.save();
        let mut entries = Vec::with_capacity(arms.len());
        let mut guard_needs = Vec::new();
        for arm in arms {
            let bindings = bindings(arm);
            bindings.iter().for_each(|&local| self.owners[local] = Use { own: None, ..place });
            self.live.restore(&after);
            self.value(arm.body);
            bindings.iter().for_each(|&local| self.define(local, (arm.body, Moment::Before)));
            entries.push(self.live.save());
            if arm.guard != NodeId::NONE {
                self.rehearse(|walk| {
                    walk.value(arm.guard);
                    bindings.iter().for_each(|&local| walk.define(local, (arm.body, Moment::Before)));
                });
                guard_needs.push(self.live.save());
            }
        }
        entries.iter().chain(&guard_needs).for_each(|state| self.live.join(state));
        self.live.add(place.local, place.needs);
        if !self.is_rehearsal {
            let choosing = self.live.save();
            arms.iter()
                .zip(&entries)
                .for_each(|(arm, entry)| self.enter_arm(arm, &bindings(arm), place, &choosing, entry));
            self.live.restore(&choosing);
        }
        self.before_subject(subject);
    }

    fn enter_arm(&mut self, arm: &Arm, bindings: &[LocalId], subject: Use, choosing: &State, entry: &State) {
        self.live.restore(entry);
        let holds_any = bindings.iter().any(|&local| self.held_cells(local) != 0);
        if holds_any && arm.guard == NodeId::NONE && self.is_movable(subject) {
            self.set_flag(arm.body, TAKES_SUBJECT);
            self.live.add(subject.local, subject.own_mask());
        }
        self.arrive(choosing, (arm.body, Moment::Before));
        if arm.guard != NodeId::NONE {
            self.live.restore(choosing);
            for &local in bindings {
                self.define(local, (arm.body, Moment::Skipped));
                self.revive(local);
            }
            self.value(arm.guard);
        }
    }

    /// One pass with nothing live on the way back finds what is live at the head: a second could add nothing.
    pub(super) fn repeat(&mut self, head: Loop, body: NodeId) {
        let exit = self.live.save();
        self.live.restore(&State::default());
        self.rehearse(|walk| walk.pass(head, body, &exit));
        if !self.is_rehearsal {
            self.pass(head, body, &exit);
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

    /// From the end of a pass, where the live set is that of the head, back to the head.
    fn pass(&mut self, head: Loop, body: NodeId, exit: &State) {
        let mut subject = Use::NOTHING;
        match head {
            Loop::While { update, .. } => self.value(update),
            Loop::Range { .. } => {}
            Loop::Each { element, subject: node, .. } => {
                subject = Use { own: None, ..self.subject(node) };
                self.owners[element] = subject;
            }
        }
        self.loops.push(Jumps { exit: exit.clone(), next: self.live.save() });
        self.value(body);
        self.loops.pop();
        if let Loop::Each { element, .. } = head {
            self.define(element, (body, Moment::Before));
            self.need(subject, (body, Moment::Before));
        }
        self.fork((body, Moment::Before), exit, (body, Moment::Skipped));
        if let Loop::While { condition, .. } = head {
            self.value(condition);
        }
    }

    fn rehearse(&mut self, walk: impl FnOnce(&mut Self)) {
        let was_rehearsal = std::mem::replace(&mut self.is_rehearsal, true);
        walk(self);
        self.is_rehearsal = was_rehearsal;
    }
}
