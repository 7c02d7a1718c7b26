//! One walk over a loop's blocks, which says what each variable is to the kernel.

use cerune_base::{Map, StopCode};
use cerune_pir::vector::{Kernel, LaneBinary, Lanes, Step};
use cerune_pir::{BinaryOp, BlockId, Cond, Inst, Operand, Slot, Test, Ty, Var};

use super::counters::Counter;
use super::lanes::Number;
use super::memory::{Access, Pointer};
use super::totals::Running;
use super::{Outcome, TOO_NARROW};
use crate::analysis::alias::Aliases;
use crate::analysis::loops::{Homes, LoopForm};
use crate::body::{Body, Definitions, Node};
use crate::emitter::Emitter;
use crate::guards::is_total;
use crate::passes::fold::negated;

/// The call of a kernel, with the code around it. That code reads the parameters of the loop's header.
pub(super) struct VectorLoop {
    pub prelude: Vec<Node>,
    pub kernel: Kernel,
    pub params: Vec<Ty>,
    pub args: Vec<Operand>,
    /// The iterations that it ran.
    pub done: Var,
    pub postlude: Vec<Node>,
    /// What the loop goes on with.
    pub resumed: Vec<Operand>,
    /// Whether the data is meant to end the kernel, and not only a fault.
    pub is_speculative: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Value {
    /// The same in all of the kernel's iterations, and known before them.
    Fixed(Operand),
    Counter(Counter),
    /// An address that goes up with a counter.
    Pointer(Pointer),
    Lanes(Number),
    /// A `bool`, as a mask.
    Mask(Lanes),
    /// A row of [`Walk::running`], after some number of its updates.
    Running(usize),
}

/// The lanes that take some way; `None` for all of them.
pub(super) type Mask = Option<Lanes>;

pub(super) struct Walk<'a> {
    pub out: Emitter<'a>,
    pub aliases: &'a Aliases<'a>,
    pub definitions: &'a Definitions,
    pub homes: &'a Homes,
    pub form: LoopForm,
    values: Map<Var, Value>,
    /// What the prelude has computed or tested.
    pub known: Map<Inst, Operand>,
    /// The most iterations, so far.
    pub count: Option<Operand>,

    pub kernel: Kernel,
    pub steps: Map<Step, Lanes>,
    pub arguments: Vec<(Operand, Ty)>,
    pub accesses: Vec<Access>,
    pub running: Vec<Running>,
    /// The variables that the kernel takes not to change.
    held: Vec<Var>,
    /// Of the block at hand.
    pub mask: Mask,
    /// The ways into each block: from where, and for which lanes.
    arrivals: Map<BlockId, Vec<(BlockId, Mask)>>,
    pub has_way_out: bool,
}

impl<'a> Walk<'a> {
    pub fn run(
        body: &'a mut Body,
        aliases: &'a Aliases,
        definitions: &'a Definitions,
        homes: &'a Homes,
        form: LoopForm,
        width: u8,
    ) -> Outcome<VectorLoop> {
        let blocks = form.blocks(body);
        let is_too_wide = |node: &Node| match node.inst {
            Inst::Load { dst, address, .. } => address.index != Operand::NONE && body.ty(dst).size() > width.into(),
            Inst::Store { ty, .. } => ty.size() > width.into(),
            _ => false,
        };
        // Only a load that varies needs a lane, but most that have an index do.
        if width < 4 && blocks.iter().flat_map(|&block| &body.blocks[block].nodes).any(is_too_wide) {
            return Err(TOO_NARROW);
        }
        let kernel = Kernel { width, scalar_cost: body.size_of(&blocks) as u32, ..Kernel::default() };
        let origin = body.blocks[form.header].exit.origin;
        let mut out = Emitter::new(body, form.header, 0);
        out.origin = origin;
        let (values, known, steps, arrivals) = Default::default();
        let (arguments, accesses, running, held) = Default::default();
        let mut walk = Self {
            out,
            aliases,
            definitions,
            homes,
            form,
            values,
            known,
            count: None,
            kernel,
            steps,
            arguments,
            accesses,
            running,
            held,
            mask: None,
            arrivals,
            has_way_out: false,
        };
        walk.classify(&blocks)?;
        blocks.iter().try_for_each(|&block| walk.block(block))?;
        walk.finish()
    }

    pub fn body(&self) -> &Body {
        self.out.body
    }

    pub fn value(&self, operand: Operand) -> Value {
        operand.var().and_then(|var| self.values.get(&var).copied()).unwrap_or(Value::Fixed(operand))
    }

    pub fn define(&mut self, var: Var, value: Value) {
        self.values.insert(var, value);
    }

    /// Has the prelude compute `inst`, whose result has type `ty`, unless it already does.
    pub fn compute(&mut self, ty: Ty, inst: impl Fn(Var) -> Inst) -> Operand {
        // The key has the type in the place of the variable.
        let key = inst(Var(ty as u32));
        *self.known.entry(key).or_insert_with(|| self.out.value(ty, inst))
    }

    pub fn scalar(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        match (op, self.body().bits(rhs)) {
            (BinaryOp::Add | BinaryOp::Sub, Some(0)) | (BinaryOp::Mul | BinaryOp::Div, Some(1)) => lhs,
            _ => self.compute(Ty::I64, |dst| Inst::Binary { op, dst, lhs, rhs }),
        }
    }

    pub fn scalar_with(&mut self, op: BinaryOp, lhs: Operand, bits: i64) -> Operand {
        let rhs = self.out.body.constant(bits);
        self.scalar(op, lhs, rhs)
    }

    pub fn convert(&mut self, src: Operand, from: Ty, to: Ty) -> Operand {
        if from == to { src } else { self.compute(to, |dst| Inst::Convert { dst, from, src }) }
    }

    /// Skips the kernel unless `test` holds.
    pub fn require_test(&mut self, test: Test) {
        let check = Inst::Check { code: StopCode::Panic, test };
        if self.known.insert(check, Operand::NONE).is_none() {
            self.out.push(check);
        }
    }

    pub fn require(&mut self, cond: Cond, lhs: Operand, rhs: Operand) {
        self.require_test(Test { cond, ty: Ty::I64, lhs, rhs });
    }

    /// Says what each parameter of the header is.
    fn classify(&mut self, blocks: &[BlockId]) -> Outcome<()> {
        let counters = self.form.counters(self.body(), self.definitions);
        for (var, _, next) in self.form.carried(self.body()) {
            let ty = self.body().ty(var);
            if next == var.into() {
                continue;
            }
            if let Some(counter) = counters.iter().find(|counter| counter.var == var) {
                let counter = self.start_counter(var, ty, counter.step)?;
                self.define(var, Value::Counter(counter));
            } else if let Some(running) = self.find_running(var, blocks) {
                self.define(var, Value::Running(self.running.len()));
                self.running.push(running);
            } else if self.may_stay(var, next, 4) {
                self.held.push(var);
            } else if ty.is_float() {
                return Err("floats must be added in their order");
            } else {
                return Err("an iteration needs a value from the one before");
            }
        }
        Ok(())
    }

    /// The values that a parameter of a block within the loop may have.
    pub fn incoming(&self, param: Operand) -> Vec<Operand> {
        let body = self.body();
        let Some(home) = param.var().map(|var| self.homes.of_var(var)) else { return Vec::new() };
        let position = body.blocks[home].params.iter().position(|&known| param == known.into());
        let position = position.filter(|_| home != self.form.header && body.cfg.loop_contains(self.form.id, home));
        let from = |position| body.cfg.predecessors(home).iter().map(move |&from| body.blocks[from].args[position]);
        position.into_iter().flat_map(from).collect()
    }

    /// Whether `next` is `var` on some way through the loop.
    fn may_stay(&self, var: Var, next: Operand, depth: u32) -> bool {
        let choices = match self.definitions.get(next) {
            Inst::Select { then, otherwise, .. } => vec![then, otherwise],
            _ => self.incoming(next),
        };
        next == var.into() || depth > 0 && choices.into_iter().any(|choice| self.may_stay(var, choice, depth - 1))
    }

    /// Which of these choices leaves a held variable as it is, if the choice goes on to be its next value.
    pub fn kept_choice(&self, dst: Var, choices: impl IntoIterator<Item = Operand>) -> Option<Value> {
        let carried = self.form.carried(self.body());
        let leads_on = |var: Var| carried.iter().any(|&(known, _, next)| known == var && self.may_stay(dst, next, 4));
        let is_kept = |value: &Value| self.held.iter().any(|&var| *value == Value::Fixed(var.into()) && leads_on(var));
        choices.into_iter().map(|choice| self.value(choice)).find(is_kept)
    }

    fn block(&mut self, block: BlockId) -> Outcome<()> {
        if block != self.form.header {
            self.join(block)?;
        }
        for index in 0..self.body().blocks[block].nodes.len() {
            self.node(self.body().blocks[block].nodes[index].inst)?;
        }
        match self.body().blocks[block].exit.inst {
            Inst::Jump(to) => self.arrivals.entry(to).or_default().push((block, self.mask)),
            Inst::Branch { test, then, otherwise } => self.branch(block, test, then, otherwise)?,
            _ => return Err("it has a `match` of many arms"),
        }
        self.leave_running(block);
        Ok(())
    }

    fn branch(&mut self, block: BlockId, test: Test, then: BlockId, otherwise: BlockId) -> Outcome<()> {
        let stays = [then, otherwise].map(|arm| self.body().cfg.loop_contains(self.form.id, arm));
        if stays == [true, true] {
            let holds = self.test(test)?;
            let ways = [self.masked(holds), self.masked_unless(holds)];
            for (arm, mask) in [then, otherwise].into_iter().zip(ways) {
                self.arrivals.entry(arm).or_default().push((block, Some(mask)));
            }
            return Ok(());
        }
        let goes_on = if stays[0] { Some(test) } else { negated(test) };
        if !goes_on.is_some_and(|test| self.bound_by(test)) {
            let holds = self.test(test)?;
            let leaves = if stays[0] { self.masked_unless(holds) } else { self.masked(holds) };
            self.refuse(leaves);
            self.has_way_out = true;
        }
        self.arrivals.entry(if stays[0] { then } else { otherwise }).or_default().push((block, self.mask));
        Ok(())
    }

    fn join(&mut self, block: BlockId) -> Outcome<()> {
        let arrivals = self.arrivals.remove(&block).expect("a block comes after those that lead to it");
        let masks: Option<Vec<Lanes>> = arrivals.iter().map(|&(_, mask)| mask).collect();
        // A lane that takes a way out refuses, so it may as well be thought to go on.
        let is_always_run = self.body().cfg.dominates(block, self.form.latch);
        let masks = masks.filter(|_| !is_always_run).unwrap_or_default();
        self.mask = masks.into_iter().reduce(|one, other| self.binary(LaneBinary::Or, one, other));

        let params = self.body().blocks[block].params.clone();
        self.enter_running(block, arrivals.iter().map(|&(from, _)| from))?;
        for (position, &param) in params.iter().enumerate() {
            let choices: Vec<_> =
                arrivals.iter().map(|&(from, mask)| (self.body().blocks[from].args[position], mask)).collect();
            let first = self.value(choices[0].0);
            let value = if choices.iter().all(|&(choice, _)| self.value(choice) == first) {
                first
            } else if let Some(kept) = self.kept_choice(param, choices.iter().map(|&(choice, _)| choice)) {
                for &(choice, mask) in &choices {
                    if self.value(choice) != kept {
                        self.refuse(mask.ok_or("an iteration needs a value from the one before")?);
                    }
                }
                kept
            } else {
                Value::Lanes(self.merge(self.body().ty(param), &choices)?)
            };
            self.define(param, value);
        }
        Ok(())
    }

    fn node(&mut self, inst: Inst) -> Outcome<()> {
        let (mut is_fixed, mut is_running) = (true, false);
        self.body().function.each_operand(inst, |operand| {
            is_fixed &= matches!(self.value(operand), Value::Fixed(_));
            is_running |= matches!(self.value(operand), Value::Running(_));
        });
        let value = match inst {
            Inst::Check { test, .. } => {
                if !self.bound_by(test) {
                    let holds = self.test(test)?;
                    let fails = self.masked_unless(holds);
                    self.refuse(fails);
                }
                return Ok(());
            }
            Inst::Store { ty, region, address, value } => return self.store(ty, region, address, value),
            Inst::Load { dst, region, address } => self.load(dst, region, address)?,
            Inst::Guard { src, .. } => self.guard(src)?,
            Inst::AddressOf { address, .. } if !is_fixed => Value::Pointer(self.pointer(address)?),
            _ if is_running => self.update(inst)?,
            Inst::Copy { src, .. } => self.value(src),
            Inst::Select { dst, test, then, otherwise }
                if let Some(kept) = self.kept_choice(dst, [then, otherwise]) =>
            {
                let holds = self.test(test)?;
                let changes = if self.value(then) == kept { self.masked_unless(holds) } else { self.masked(holds) };
                self.refuse(changes);
                kept
            }
            _ if is_fixed && is_total(self.body(), inst) => self.hoist(inst),
            _ if let Some(value) = self.count_on(inst) => value,
            _ => self.arithmetic(inst)?,
        };
        self.define(inst.dst().expect("only a check and a store give nothing"), value);
        Ok(())
    }

    /// Has the prelude do what `inst` does, all of whose operands are fixed.
    pub fn hoist(&mut self, mut inst: Inst) -> Value {
        let ty = self.body().ty(inst.dst().expect("it gives a value"));
        inst.each_inline_operand(|operand| {
            if let Value::Fixed(fixed) = self.value(*operand) {
                *operand = fixed;
            }
        });
        Value::Fixed(self.compute(ty, |dst| {
            let mut inst = inst;
            inst.dst_mut().into_iter().for_each(|own| *own = dst);
            inst
        }))
    }

    fn finish(mut self) -> Outcome<VectorLoop> {
        let carried = self.form.carried(self.body());
        if carried
            .iter()
            .any(|&(var, _, next)| self.held.contains(&var) && self.value(next) != Value::Fixed(var.into()))
        {
            return Err("an iteration needs a value from the one before");
        }
        self.close_running(&carried)?;
        let is_speculative = self.has_way_out || !self.held.is_empty();
        self.settle_accesses(is_speculative)?;
        self.prune();
        let count = self.count.ok_or("no counter bounds it")?;
        // Fewer would not pay for the call.
        let fewest = self.out.body.constant((16 / i64::from(self.kernel.width)).max(8));
        self.require(Cond::Ge, count, fewest);

        let size = 8 * self.kernel.totals.len() as u32;
        let room =
            if size == 0 { Operand::ZERO } else { self.out.body.function.slots.push(Slot { size, name: None }).into() };
        let (args, params) = [(count, Ty::I64), (room, Ty::Ptr)].iter().chain(&self.arguments).copied().unzip();
        let (prelude, done) = (self.out.take_nodes(), self.out.body.function.new_var(Ty::I64));
        let resume = |&(var, ..): &(Var, Operand, Operand)| match self.value(var.into()) {
            Value::Counter(counter) => self.advanced(var, counter, done.into()),
            Value::Running(row) => self.take_in(row, room, done.into()),
            _ => var.into(),
        };
        let resumed = carried.iter().map(resume).collect();
        let (postlude, kernel) = (self.out.take_nodes(), self.kernel);
        Ok(VectorLoop { prelude, kernel, params, args, done, postlude, resumed, is_speculative })
    }
}
