//! Works out the tests that go before a loop, and what the fast copy of it may then leave out.
//!
//! We hope that each `Unshare` finds its buffer unshared. It then gives back what it was given, storing that back
//! changes nothing, and the buffer, its length and its rows are the same on each iteration.
//!
//! Invariant: a plan is given only if all that it hoped for follows from its own tests. Otherwise the hopes that
//! failed are given up, for the next attempt. The tests read only what needs no guard, and elements whose one guard,
//! their bounds, an earlier one of the tests has met.

use cerune_base::StopCode;
use cerune_base::{Map, Set};
use cerune_pir::abi::buffer;
use cerune_pir::{Address, BinaryOp, BlockId, Cond, Inst, Operand, Region, Test, Ty, Var};

use super::spans::Spans;
use crate::analysis::alias::{Aliases, Writes};
use crate::analysis::loops::{Homes, LoopForm};
use crate::body::{Body, Definitions, Node};
use crate::emitter::Emitter;
use crate::guards::{can_point, element_index, is_total, is_unguarded_load};
use crate::passes::dead::calls_out;
use crate::passes::fold::wrapping;

pub(super) struct VersionPlan {
    /// What runs before the loops. Each `Check` in it stands for a branch to the slow one.
    pub prelude: Vec<Node>,
    /// The nodes that the fast loop changes or lacks.
    pub edits: Vec<((BlockId, usize), Option<Inst>)>,
    /// The tests that each iteration is spared, less some for each call that hides the gain.
    gain: i32,
    /// Whether the first iteration may well be the only one to find a buffer shared.
    pub is_worth_retrying: bool,
}

impl VersionPlan {
    pub fn is_worthwhile(&self) -> bool {
        self.gain > 0
    }
}

pub(super) fn is_bounds_check(inst: Inst) -> bool {
    matches!(inst, Inst::Check { test: Test { cond: Cond::Below, ty: Ty::I64, .. }, .. })
}

pub(super) struct Prelude<'a> {
    pub out: Emitter<'a>,
    homes: &'a Homes,
    form: LoopForm,
    /// The variables of the loop that it assigns too, or takes in unchanged.
    hoisted: Set<Var>,
    tested: Set<Test>,
}

impl Prelude<'_> {
    pub fn is_outside(&self, operand: Operand) -> bool {
        self.homes.is_outside(self.out.body, self.form.id, operand)
    }

    pub fn is_invariant(&self, operand: Operand) -> bool {
        self.is_outside(operand) || operand.var().is_some_and(|var| self.hoisted.contains(&var))
    }

    pub fn is_new_test(&mut self, test: Test) -> bool {
        self.tested.insert(test)
    }

    fn require_test(&mut self, test: Test) {
        if self.is_new_test(test) {
            self.out.push(Inst::Check { code: StopCode::Panic, test });
        }
    }

    pub fn require(&mut self, cond: Cond, lhs: Operand, rhs: Operand) {
        self.require_test(Test { cond, ty: Ty::I64, lhs, rhs });
    }

    fn hoist(&mut self, inst: Inst) {
        self.hoisted.extend(inst.dst());
        self.out.push(inst);
    }

    fn load(&mut self, region: Region, address: Address) -> Operand {
        self.out.value(Ty::I64, |dst| Inst::Load { dst, region, address })
    }

    /// Tests that `address` lies within the elements of its buffer, if that is all that it depends on. With a constant
    /// index, `least_stride` stands in for the size of an element.
    fn meet_guard(&mut self, address: Address, least_stride: u32) -> bool {
        let stride = if address.index == Operand::NONE { least_stride } else { address.scale };
        let Some(element) = element_index(&mut self.out, address, stride) else { return false };
        let length = self.load(Region::Length, Address::at(address.base, buffer::LENGTH));
        self.require(Cond::Below, element, length);
        true
    }
}

pub(super) struct Planner<'a> {
    prelude: Prelude<'a>,
    spans: Spans<'a>,
    aliases: &'a Aliases<'a>,
    definitions: &'a Definitions,
    /// The pointers that are hoped to be the same as another.
    same: Map<Var, Operand>,
    /// The loads whose values are hoped to be stored back unchanged.
    stored_back: Map<(BlockId, usize), Var>,
    writes: Writes,
    /// The variables that go into an index.
    in_indices: Set<Operand>,
    plan: VersionPlan,
}

impl<'a> Planner<'a> {
    pub fn plan(
        body: &'a mut Body,
        aliases: &'a Aliases,
        definitions: &'a Definitions,
        homes: &'a Homes,
        form: LoopForm,
        given_up: &mut Set<Var>,
    ) -> Option<VersionPlan> {
        let (blocks, spans) = (form.blocks(body), Spans::new(body, definitions, &form));
        let out = Emitter::new(body, form.header, 0);
        let mut planner = Self {
            prelude: Prelude { out, homes, form, hoisted: Set::default(), tested: Set::default() },
            spans,
            aliases,
            definitions,
            same: Map::default(),
            stored_back: Map::default(),
            writes: Writes::default(),
            in_indices: Set::default(),
            plan: VersionPlan { prelude: Vec::new(), edits: Vec::new(), gain: 0, is_worth_retrying: false },
        };
        let before = given_up.len();
        planner.hope(&blocks, given_up);
        planner.find_indices(&blocks);
        let mut steered = Set::default();
        blocks.iter().for_each(|&block| planner.visit(block, &mut steered));

        let Self { prelude, same, stored_back, plan, .. } = planner;
        let is_unshare = |var: &&Var| matches!(definitions.get((**var).into()), Inst::Unshare { .. });
        let hoped = same.keys().filter(is_unshare).chain(stored_back.values());
        given_up.extend(hoped.filter(|var| !prelude.hoisted.contains(var)));
        (given_up.len() == before).then(|| VersionPlan { prelude: prelude.out.into_nodes(), ..plan })
    }

    fn body(&self) -> &Body {
        self.prelude.out.body
    }

    fn resolved(&self, operand: Operand) -> Operand {
        operand.var().and_then(|var| self.same.get(&var).copied()).unwrap_or(operand)
    }

    /// What an invariant pointer is as the loop is entered.
    fn on_entry(&self, operand: Operand) -> Operand {
        let (operand, carried) = (self.resolved(operand), self.prelude.form.carried(self.body()));
        carried.iter().find(|&&(var, ..)| operand == var.into()).map_or(operand, |&(_, start, _)| start)
    }

    fn hope(&mut self, blocks: &[BlockId], given_up: &mut Set<Var>) {
        let (form, definitions) = (self.prelude.form, self.definitions);
        let mut carried = form.carried(self.body());
        carried.retain(|&(var, ..)| self.body().ty(var) == Ty::Ptr && !given_up.contains(&var));
        self.prelude.hoisted.extend(carried.iter().map(|&(var, ..)| var));
        let body = &*self.prelude.out.body;
        for &id in blocks {
            let block = &body.blocks[id];
            for (index, &param) in block.params.iter().enumerate().filter(|_| id != form.header) {
                let mut args =
                    body.cfg.predecessors(id).iter().map(|&from| self.resolved(body.blocks[from].args[index]));
                let only = args.next().filter(|&first| args.all(|arg| arg == first));
                self.same.extend(only.map(|only| (param, only)));
            }
            for (index, node) in block.nodes.iter().enumerate() {
                match node.inst {
                    Inst::Unshare { dst, buffer, .. } if !given_up.contains(&dst) => {
                        self.same.insert(dst, self.resolved(buffer));
                    }
                    Inst::Store { ty: Ty::Ptr, address, value, .. }
                        if let Inst::Load { dst, address: from, .. } = definitions.get(self.resolved(value))
                            && Address { base: self.resolved(from.base), ..from }
                                == (Address { base: self.resolved(address.base), ..address })
                            && !given_up.contains(&dst)
                            && !self.prelude.is_outside(dst.into()) =>
                    {
                        self.stored_back.insert((id, index), dst);
                    }
                    inst => self.aliases.each_write(body, definitions, inst, |write| self.writes.add(write)),
                }
            }
        }
        given_up
            .extend(carried.iter().filter(|&&(var, _, next)| self.resolved(next) != var.into()).map(|&(var, ..)| var));
    }

    fn find_indices(&mut self, blocks: &[BlockId]) {
        let body = &*self.prelude.out.body;
        for node in blocks.iter().flat_map(|&block| &body.blocks[block].nodes).rev() {
            match node.inst {
                Inst::Check { test, .. } if is_bounds_check(node.inst) => _ = self.in_indices.insert(test.lhs),
                Inst::Binary { op: BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, dst, lhs, rhs }
                | Inst::Checked { dst, lhs, rhs, .. }
                    if self.in_indices.contains(&dst.into()) =>
                {
                    self.in_indices.extend([lhs, rhs]);
                }
                _ => {}
            }
        }
    }

    /// Whether the way to `block` is chosen by the counter or by something fixed. That may be what keeps an index in
    /// bounds, so a test of it before the loop could fail each time.
    fn is_steered_into(&self, block: BlockId) -> bool {
        let (form, body) = (self.prelude.form, self.body());
        let &[above] = body.cfg.predecessors(block) else { return false };
        match body.blocks[above].exit.inst {
            Inst::Branch { .. } if above == form.header && form.condition(body).is_some() => false,
            Inst::Branch { test, .. } => {
                let is_fixed = |operand| self.prelude.is_invariant(operand);
                let is_counter = |operand| {
                    !is_fixed(operand) && test.ty == Ty::I64 && self.spans.bits(&self.prelude, operand).is_some()
                };
                is_counter(test.lhs) || is_counter(test.rhs) || is_fixed(test.lhs) && is_fixed(test.rhs)
            }
            Inst::Switch { value, .. } => self.prelude.is_invariant(value),
            _ => false,
        }
    }

    fn visit(&mut self, block: BlockId, steered: &mut Set<BlockId>) {
        let (form, body) = (self.prelude.form, self.body());
        let is_below_steered = body.cfg.immediate_dominator(block).is_some_and(|above| steered.contains(&above));
        let is_steered = is_below_steered || self.is_steered_into(block);
        steered.extend(is_steered.then_some(block));
        for dst in body.blocks[block].params.clone() {
            if let Some(&src) = self.same.get(&dst).filter(|&&src| self.prelude.is_invariant(src)) {
                self.prelude.hoist(Inst::Copy { dst, src });
            }
        }
        for index in 0..self.body().blocks[block].nodes.len() {
            let Node { inst, origin } = self.body().blocks[block].nodes[index];
            self.prelude.out.origin = origin;
            let left = if self.stored_back.contains_key(&(block, index)) { None } else { self.lift(inst, is_steered) };
            if left != Some(inst) {
                self.plan.edits.push(((block, index), left));
            }
            self.plan.gain -= 2 * i32::from(calls_out(inst));
        }
        if let Some(condition) = form.condition(self.body()).filter(|_| block == form.header) {
            self.spans.set_limit(&self.prelude, &form, condition);
        }
    }

    /// What is left of `inst` in the fast loop.
    fn lift(&mut self, inst: Inst, is_steered: bool) -> Option<Inst> {
        let mut is_invariant = true;
        self.body().function.each_operand(inst, |operand| is_invariant &= self.prelude.is_invariant(operand));
        let is_free = !is_steered;
        match inst {
            Inst::Unshare { dst, buffer, .. }
                if is_invariant && self.same.contains_key(&dst) && self.may_test_count(buffer) =>
            {
                let count = self.prelude.load(Region::Any, Address::at(buffer, buffer::COUNT).pinned());
                let one = self.prelude.out.body.constant(1);
                self.prelude.require(Cond::Eq, count, one);
                self.prelude.hoist(Inst::Copy { dst, src: buffer });
                self.plan.gain += 2;
                let is_row =
                    matches!(self.definitions.get(self.on_entry(buffer)), Inst::Load { region: Region::ELEMENT, .. });
                self.plan.is_worth_retrying |= is_row || self.aliases.may_be_copy(buffer);
            }
            Inst::Load { dst, region, address } if is_invariant => {
                let place = self.aliases.place(self.body(), self.definitions, region, self.body().ty(dst), address);
                let least_stride = if region == Region::ELEMENT { place.size } else { 0 };
                if self.writes.changes(&place)
                    || !(is_unguarded_load(inst) || is_free && self.prelude.meet_guard(address, least_stride))
                {
                    return Some(inst);
                }
                self.prelude.hoist(inst);
            }
            Inst::Guard { src, .. } if is_invariant && is_free => match self.definitions.get(src) {
                Inst::AddressOf { address, .. } if self.prelude.meet_guard(address, 0) => self.prelude.hoist(inst),
                _ => return Some(inst),
            },
            Inst::Check { test, .. } if is_invariant && is_free => {
                self.prelude.require_test(test);
                self.plan.gain += 1;
            }
            Inst::Check { test, .. }
                if is_free
                    && is_bounds_check(inst)
                    && self.prelude.is_invariant(test.rhs)
                    && self.spans.bits(&self.prelude, test.lhs).is_some() =>
            {
                // With both ends below a length, which is not negative, so is all between.
                let span = self.spans.span(&mut self.prelude, test.lhs, false);
                self.prelude.require(Cond::Ge, span.low, Operand::ZERO);
                self.prelude.require_test(Test { lhs: span.high, ..test });
                self.plan.gain += 1;
            }
            Inst::Checked { op, dst, lhs, rhs } if self.body().ty(dst) == Ty::I64 => {
                if self.in_indices.contains(&dst.into()) && self.spans.bits(&self.prelude, dst.into()).is_some() {
                    self.spans.span(&mut self.prelude, dst.into(), true);
                } else if !self.spans.is_small_step(&self.prelude, dst) {
                    return Some(inst);
                }
                let unchecked = Inst::Binary { op: wrapping(op), dst, lhs, rhs };
                if !is_invariant {
                    return Some(unchecked);
                }
                self.prelude.hoist(unchecked);
            }
            _ if is_invariant && is_total(self.body(), inst) => self.prelude.hoist(inst),
            _ => return Some(inst),
        }
        None
    }

    fn may_test_count(&self, buffer: Operand) -> bool {
        let count = self.aliases.count(self.definitions.unguarded(buffer));
        can_point(buffer) && !self.aliases.is_frozen(buffer) && !self.writes.changes(&count)
    }
}
