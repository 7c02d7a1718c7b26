//! Works out the tests that go before a loop, and what the fast copy of it may then leave out.
//!
//! We hope that each `Unshare` finds its buffer unshared. It then gives back what it was given, storing that back
//! changes nothing, and the buffer, its length and its rows are the same on each pass.
//!
//! Invariant: a plan is given only if all that it hoped for follows from its own tests. Otherwise the hopes that
//! failed are given up, for the next attempt.

use cerune_base::StopCode;
use cerune_base::{Map, Set};
use cerune_pir::abi::buffer;
use cerune_pir::{Address, BinaryOp, BlockId, Cond, Inst, Operand, Region, Test, Ty, Var};

use super::spans::Spans;
use crate::analysis::alias::{Aliases, Place, Writes};
use crate::analysis::loops::{Homes, Shape};
use crate::analysis::speculation::{is_safe_load, is_surely_buffer, is_total, may_test_tag};
use crate::body::{Body, Definitions, Node};
use crate::emitter::Emitter;
use crate::passes::dead::calls_out;
use crate::passes::fold::wrapping;

pub(super) struct Plan {
    /// What runs before the loops. Each `Check` in it stands for a branch to the slow one.
    pub prelude: Vec<Node>,
    /// The nodes that the fast loop changes or lacks.
    pub edits: Vec<((BlockId, usize), Option<Inst>)>,
    /// The tests that each pass is spared, less some for each call that hides the gain.
    gain: i32,
    /// Whether the first pass may well be the only one to find a buffer shared.
    pub is_worth_retrying: bool,
}

impl Plan {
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
    shape: Shape,
    /// The variables of the loop that it assigns too, or takes in unchanged.
    hoisted: Set<Var>,
    tested: Set<Test>,
}

impl Prelude<'_> {
    pub fn is_outside(&self, operand: Operand) -> bool {
        self.homes.is_outside(self.out.body, self.shape.id, operand)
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

    fn load(&mut self, region: Region, buffer: Operand, offset: i32) -> Operand {
        self.out.value(Ty::I64, |dst| Inst::Load { dst, region, address: Address::at(buffer, offset) })
    }
}

/// What stands between the loop's header and a block.
#[derive(Clone, Copy, Default)]
struct Approach {
    is_behind_tag: bool,
    /// Behind a test of the counter or of something fixed, which may be what keeps an index in bounds.
    is_steered: bool,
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
    plan: Plan,
}

impl<'a> Planner<'a> {
    pub fn plan(
        body: &'a mut Body,
        aliases: &'a Aliases,
        definitions: &'a Definitions,
        homes: &'a Homes,
        shape: Shape,
        given_up: &mut Set<Var>,
    ) -> Option<Plan> {
        let (blocks, spans) = (shape.blocks(body), Spans::new(body, definitions, &shape));
        let out = Emitter::new(body, shape.header, 0);
        let mut planner = Self {
            prelude: Prelude { out, homes, shape, hoisted: Set::default(), tested: Set::default() },
            spans,
            aliases,
            definitions,
            same: Map::default(),
            stored_back: Map::default(),
            writes: Writes::default(),
            in_indices: Set::default(),
            plan: Plan { prelude: Vec::new(), edits: Vec::new(), gain: 0, is_worth_retrying: false },
        };
        let before = given_up.len();
        planner.hope(&blocks, given_up);
        planner.find_indices(&blocks);
        let mut approaches = Map::default();
        blocks.iter().for_each(|&block| planner.visit(block, &mut approaches));

        let Self { prelude, same, stored_back, plan, .. } = planner;
        let is_unshare = |var: &&Var| matches!(definitions.get((**var).into()), Inst::Unshare { .. });
        let hoped = same.keys().filter(is_unshare).chain(stored_back.values());
        given_up.extend(hoped.filter(|var| !prelude.hoisted.contains(var)));
        (given_up.len() == before).then(|| Plan { prelude: prelude.out.into_nodes(), ..plan })
    }

    fn body(&self) -> &Body {
        self.prelude.out.body
    }

    fn resolved(&self, operand: Operand) -> Operand {
        operand.var().and_then(|var| self.same.get(&var).copied()).unwrap_or(operand)
    }

    /// What an invariant pointer is as the loop is entered.
    fn on_entry(&self, operand: Operand) -> Operand {
        let (operand, carried) = (self.resolved(operand), self.prelude.shape.carried(self.body()));
        carried.iter().find(|&&(var, ..)| operand == var.into()).map_or(operand, |&(_, start, _)| start)
    }

    fn hope(&mut self, blocks: &[BlockId], given_up: &mut Set<Var>) {
        let (shape, definitions) = (self.prelude.shape, self.definitions);
        let mut carried = shape.carried(self.body());
        carried.retain(|&(var, ..)| self.body().ty(var) == Ty::Ptr && !given_up.contains(&var));
        self.prelude.hoisted.extend(carried.iter().map(|&(var, ..)| var));
        let body = &*self.prelude.out.body;
        for &id in blocks {
            let block = &body.blocks[id];
            for (index, &param) in block.params.iter().enumerate().filter(|_| id != shape.header) {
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

    fn visit(&mut self, block: BlockId, approaches: &mut Map<BlockId, Approach>) {
        let (shape, body) = (self.prelude.shape, self.body());
        let above = body.cfg.immediate_dominator(block).filter(|_| block != shape.header);
        let mut approach = above.map_or(Approach::default(), |above| approaches[&above]);
        if let Some(above) = above.filter(|&above| body.cfg.predecessors(block) == [above])
            && let Inst::Branch { test, .. } = body.blocks[above].exit.inst
        {
            let is_predictable = |operand| {
                self.prelude.is_invariant(operand)
                    || test.ty == Ty::I64 && self.spans.bits(&self.prelude, operand).is_some()
            };
            let is_counter = |operand: Operand| is_predictable(operand) && !self.prelude.is_invariant(operand);
            let is_own_test = above == shape.header && shape.condition(body).is_some();
            approach.is_steered |= !is_own_test
                && (is_counter(test.lhs)
                    || is_counter(test.rhs)
                    || is_predictable(test.lhs) && is_predictable(test.rhs));
        }
        for dst in body.blocks[block].params.clone() {
            if let Some(&src) = self.same.get(&dst).filter(|&&src| self.prelude.is_invariant(src)) {
                self.prelude.hoist(Inst::Copy { dst, src });
            }
        }
        for index in 0..self.body().blocks[block].nodes.len() {
            let Node { inst, origin } = self.body().blocks[block].nodes[index];
            self.prelude.out.origin = origin;
            let left = if self.stored_back.contains_key(&(block, index)) { None } else { self.lift(inst, approach) };
            if left != Some(inst) {
                self.plan.edits.push(((block, index), left));
            }
            self.plan.gain -= 2 * i32::from(calls_out(inst));
            approach.is_behind_tag |=
                left.is_some() && may_test_tag(self.definitions, inst, |operand| self.prelude.is_invariant(operand));
        }
        let exit = self.body().blocks[block].exit.inst;
        approach.is_behind_tag |= may_test_tag(self.definitions, exit, |operand| self.prelude.is_invariant(operand));
        approaches.insert(block, approach);
        if let Some(condition) = shape.condition(self.body()).filter(|_| block == shape.header) {
            self.spans.set_limit(&self.prelude, &shape, condition);
        }
    }

    /// What is left of `inst` in the fast loop.
    fn lift(&mut self, inst: Inst, approach: Approach) -> Option<Inst> {
        let mut is_invariant = true;
        self.body().function.each_operand(inst, |operand| is_invariant &= self.prelude.is_invariant(operand));
        let is_free = !approach.is_steered;
        match inst {
            Inst::Unshare { dst, buffer, .. }
                if is_invariant && self.same.contains_key(&dst) && self.may_test_count(buffer, approach) =>
            {
                let count = self.prelude.load(Region::Any, buffer, buffer::COUNT);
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
                let address = Address { base: self.on_entry(address.base), ..address };
                let is_safe = is_safe_load(
                    self.body(),
                    self.definitions,
                    Inst::Load { dst, region, address },
                    &place,
                    approach.is_behind_tag,
                );
                if self.writes.changes(&place)
                    || !(is_safe || is_free && !approach.is_behind_tag && self.require_element(region, &place))
                {
                    return Some(inst);
                }
                self.prelude.hoist(inst);
            }
            Inst::Check { test, .. } if is_invariant && is_free && !approach.is_behind_tag => {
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

    fn may_test_count(&self, buffer: Operand, approach: Approach) -> bool {
        !self.aliases.is_frozen(buffer)
            && !self.writes.changes(&self.aliases.count(buffer))
            && (!approach.is_behind_tag || is_surely_buffer(self.body(), self.definitions, self.on_entry(buffer)))
    }

    /// Tests that `place` lies within the elements of its buffer, if that can be told from its address. The loop's own
    /// check may be gone, for reasons that do not hold before the loop.
    fn require_element(&mut self, region: Region, place: &Place) -> bool {
        let Address { base, index, scale, offset } = place.address;
        let scale = if index == Operand::NONE && region == Region::ELEMENT { place.size } else { scale };
        if !place.is_in_buffer || scale == 0 || region == Region::Any {
            return false;
        }
        let steps = (i64::from(offset) - i64::from(buffer::ELEMENTS)).div_euclid(scale.into());
        let element =
            self.prelude.out.with_constant(BinaryOp::Add, Ty::I64, index.get().unwrap_or(Operand::ZERO), steps);
        let length = self.prelude.load(Region::Length, base, buffer::LENGTH);
        self.prelude.require(Cond::Below, element, length);
        true
    }
}
