//! What is known on the way down the dominator tree: values computed, tests decided, and the contents of memory.
//!
//! Invariant: `log` holds every write that may have happened since the function was entered, on any path to the
//! current instruction: a join adds those of the paths from its dominator, and a loop all of its own. A fact about
//! memory holds if no write after its place in the log changes it.
//!
//! Cost: a question looks at no more than `MAX_LOOKBACK` writes, and each join at each block above it once.

use cerune_base::{FuncId, Map, Set, Table};
use cerune_pir::abi::buffer;
use cerune_pir::{Address, BlockId, CheckedOp, Guard, Inst, Operand, Region, Test, Ty, Var};

use super::algebra::{is_commutative, mirrored, negated};
use super::evaluate::wrapping;
use crate::analysis::alias::{Aliases, Place, Write, Writes};
use crate::analysis::calls::CallGraph;
use crate::analysis::loops;
use crate::body::{Body, Definitions};
use crate::guards::stand_in;
use crate::scoped::Scopes;

const MAX_LOOKBACK: usize = 128;
const MAX_PURE_ARGS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    /// With no destination.
    Value(Inst, Ty),
    Call(FuncId, [Operand; MAX_PURE_ARGS]),
    Test(Test),
    Contents(Address, Ty),
    Unshared(Operand),
}

#[derive(Clone, Copy)]
struct Fact {
    value: Operand,
    /// The length of the log when it was last known to hold.
    since: usize,
    /// Where it was learnt.
    block: BlockId,
    /// For the contents of memory, the base of the address as it was written.
    base: Operand,
}

pub(super) struct Numbering<'a> {
    graph: &'a CallGraph,
    aliases: Aliases<'a>,
    /// Only those that were learnt in an open block hold. The others are left in place, which costs less than removing them.
    facts: Map<Key, Fact>,
    /// The facts of open blocks that later ones have replaced.
    undo: Vec<(Key, Fact)>,
    /// The current block and those that dominate it, from the entry down.
    open: Vec<BlockId>,
    is_open: Table<BlockId, bool>,
    log: Vec<Write>,
    scopes: Scopes<(usize, usize)>,
    /// For a block already entered, the writes from the end of its dominator to its own end. Until then, for a
    /// loop's header, the writes of the loop.
    writes: Table<BlockId, Writes>,
    counted_for: Table<BlockId, BlockId>,
    block: BlockId,
    /// The stores of an unshared buffer to the place that held the buffer.
    pub stored_back: Set<Inst>,
}

fn truth(holds: bool) -> Operand {
    Operand::small(holds.into()).unwrap_or(Operand::NONE)
}

/// One spelling for a test, its mirror image and their negations, and whether it agrees with `test`.
fn test_key(test: Test) -> (Key, bool) {
    let is_ordered = |test: &Test| test.rhs.var().is_none() || test.lhs.var() < test.rhs.var();
    let test = mirrored(test).filter(|_| !is_ordered(&test)).unwrap_or(test);
    match negated(test).filter(|opposite| opposite.cond < test.cond) {
        Some(opposite) => (Key::Test(opposite), false),
        None => (Key::Test(test), true),
    }
}

fn value_key(mut inst: Inst, ty: Ty) -> Key {
    let commutes = match inst {
        Inst::Binary { op, .. } => is_commutative(op) && !ty.is_float(),
        Inst::Checked { op, .. } => op != CheckedOp::Sub,
        _ => false,
    };
    if let Inst::Binary { lhs, rhs, .. } | Inst::Checked { lhs, rhs, .. } = &mut inst
        && commutes
        && lhs.var() > rhs.var()
    {
        std::mem::swap(lhs, rhs);
    }
    inst.dst_mut().into_iter().for_each(|dst| *dst = Var::NONE);
    Key::Value(inst, ty)
}

/// The `Guard` that `pointer` is, or lies at a fixed offset from.
fn nearest_guard(definitions: &Definitions, mut pointer: Operand) -> Option<Var> {
    loop {
        match definitions.get(pointer) {
            Inst::Guard { dst, .. } => return Some(dst),
            Inst::AddressOf { address, .. } => pointer = address.base,
            _ => return None,
        }
    }
}

fn call_key(body: &Body, inst: Inst) -> Option<Key> {
    let Inst::Call { dst, func, args, .. } = inst else { return None };
    let args = &body.function.operands[args];
    let padded = std::array::from_fn(|index| args.get(index).copied().unwrap_or(Operand::NONE));
    (dst != Var::NONE && args.len() <= MAX_PURE_ARGS).then_some(Key::Call(func, padded))
}

impl<'a> Numbering<'a> {
    pub fn new(body: &Body, graph: &'a CallGraph) -> Self {
        let aliases = Aliases::of(body, graph);
        let mut writes = Table::filled(body.blocks.len(), Writes::default());
        if !body.cfg.loops().is_empty() {
            let loop_writes = loops::writes(body, &aliases, &Definitions::of(body));
            body.cfg.loops().rows.iter().zip(loop_writes.rows).for_each(|(each, all)| writes[each.header] = all);
        }
        Self {
            graph,
            aliases,
            facts: Map::with_capacity_and_hasher(body.size_of(body.cfg.order()).min(1 << 12), Default::default()),
            undo: Vec::new(),
            open: Vec::new(),
            is_open: Table::filled(body.blocks.len(), false),
            log: Vec::new(),
            scopes: Scopes::new(),
            writes,
            counted_for: Table::filled(body.blocks.len(), BlockId::NONE),
            block: body.entry,
            stored_back: Set::default(),
        }
    }

    pub fn enter(&mut self, body: &Body, block: BlockId) {
        let (undo, log) = self.scopes.enter(body.cfg.dominator_depth(block), (self.undo.len(), self.log.len()));
        for (key, old) in self.undo.drain(undo..).rev() {
            self.facts.insert(key, old);
        }
        for left in self.open.drain(body.cfg.dominator_depth(block) as usize..) {
            self.is_open[left] = false;
        }
        self.open.push(block);
        self.is_open[block] = true;
        self.log.truncate(log);
        self.block = block;

        let dominator = body.cfg.immediate_dominator(block);
        let mut writes = std::mem::take(&mut self.writes[block]);
        for &from in body.cfg.predecessors(block).iter().filter(|&&from| !body.cfg.dominates(block, from)) {
            let mut at = Some(from);
            while let Some(above) = at.filter(|_| at != dominator)
                && std::mem::replace(&mut self.counted_for[above], block) != block
            {
                writes.extend(&self.writes[above]);
                at = body.cfg.immediate_dominator(above);
            }
        }
        self.log.extend(writes.as_slice());
        self.writes[block] = writes;

        if let &[from] = body.cfg.predecessors(block)
            && let Inst::Branch { test, then, otherwise } = body.blocks[from].exit.inst
            && then != otherwise
        {
            self.assume(test, block == then);
        }
    }

    fn fact(&self, key: Key) -> Option<Fact> {
        self.facts.get(&key).copied().filter(|fact| self.is_open[fact.block])
    }

    pub fn outcome(&self, test: Test) -> Option<bool> {
        let (key, agrees) = test_key(test);
        Some(self.fact(key)?.value == truth(agrees))
    }

    fn assume(&mut self, test: Test, holds: bool) {
        let (key, agrees) = test_key(test);
        self.learn(key, truth(holds == agrees));
    }

    fn learn(&mut self, key: Key, value: Operand) {
        self.learn_through(key, value, Operand::NONE);
    }

    fn learn_through(&mut self, key: Key, value: Operand, base: Operand) {
        let old = self.facts.insert(key, Fact { value, since: self.log.len(), block: self.block, base });
        if let Some(old) = old.filter(|old| old.block != self.block && self.is_open[old.block]) {
            self.undo.push((key, old));
        }
    }

    /// What was learnt of `key`, if `place` has not changed since.
    fn recall(&mut self, key: Key, place: &Place) -> Option<Fact> {
        let fact = self.fact(key)?;
        let writes = if place.is_frozen { &[] } else { &self.log[fact.since..] };
        if writes.len() > MAX_LOOKBACK || writes.iter().any(|write| write.changes(place)) {
            return None;
        }
        // A load of a pointer looks back for more than writes, and renews its own fact.
        if writes.len() > MAX_LOOKBACK / 8 && !matches!(key, Key::Contents(_, Ty::Ptr)) {
            self.learn(key, fact.value);
        }
        Some(fact)
    }

    /// Whether each iteration of the loops around here comes by the place where `fact` was learnt.
    fn is_of_this_iteration(&self, body: &Body, fact: Fact) -> bool {
        body.cfg.innermost_loop(self.block).is_none_or(|id| body.cfg.loop_contains(id, fact.block))
    }

    /// What a pointer that is known to lie at `address` still depends on.
    fn remaining_guard(
        &self,
        body: &Body,
        definitions: &Definitions,
        address: Address,
        known: (Fact, &Place),
    ) -> Guard {
        let (fact, place) = known;
        // Through another guard, the same bytes may have been a value of another type.
        if nearest_guard(definitions, address.base)
            .is_some_and(|guard| Some(guard) != nearest_guard(definitions, fact.base))
        {
            return Guard::Path;
        }
        // An element that was there once has the right type, and stays a buffer until something is freed.
        let nothing_is_freed =
            || !self.log[fact.since..].iter().any(|write| matches!(write, Write::Free | Write::Everything));
        let is_alive = || place.is_frozen || self.is_of_this_iteration(body, fact) || nothing_is_freed();
        if address.guard == Guard::Bounds && fact.base == address.base && is_alive() {
            Guard::None
        } else {
            address.guard
        }
    }

    fn load(&mut self, body: &Body, definitions: &Definitions, dst: Var, region: Region, address: Address) -> Inst {
        let (ty, place) = (body.ty(dst), self.aliases.place(body, definitions, region, body.ty(dst), address));
        let key = Key::Contents(place.address, ty);
        let inst = match self.recall(key, &place) {
            None => Inst::Load { dst, region, address },
            Some(fact) if ty != Ty::Ptr => return Inst::Copy { dst, src: fact.value },
            Some(fact) => {
                stand_in(body, dst, self.remaining_guard(body, definitions, address, (fact, &place)), fact.value)
            }
        };
        let value = if let Inst::Copy { src, .. } = inst { src } else { dst.into() };
        self.learn_through(key, value, address.base);
        inst
    }

    fn store(&mut self, body: &Body, definitions: &Definitions, inst: Inst) -> Option<Inst> {
        let Inst::Store { ty, region, address, value } = inst else { unreachable!("only a store comes here") };
        let place = self.aliases.place(body, definitions, region, ty, address);
        let key = Key::Contents(place.address, ty);
        let old = self.recall(key, &place);
        // Untyped bits may be a pointer that this store brings back into use. It then keeps loads in the loop.
        let may_hide_pointer = ty == Ty::U64 && region == Region::Bytes;
        if old.is_some_and(|old| old.value == value && (!may_hide_pointer || self.is_of_this_iteration(body, old))) {
            return None;
        }
        if matches!(definitions.get(value), Inst::Unshare { buffer, .. } if old.is_some_and(|old| old.value == buffer))
        {
            self.stored_back.insert(inst);
            self.log_write(Write::Copy(place));
        } else {
            self.log_write(Write::To(place));
        }
        self.learn_through(key, value, address.base);
        Some(inst)
    }

    /// What a call that only reads gave before, if nothing that it reads has changed since.
    fn recall_result(&self, key: Key) -> Option<Operand> {
        let (Key::Call(func, args), Fact { value, since, .. }) = (key, self.fact(key)?) else { return None };
        let (callee, writes) = (self.graph.summary(func), &self.log[since..]);
        let pointers = args.into_iter().zip(&callee.params).filter(|(_, param)| param.1 == Ty::Ptr).map(|(arg, _)| arg);
        let changes = |write| self.aliases.changes_result(write, callee.effects, pointers.clone());
        (writes.len() <= MAX_LOOKBACK && !writes.iter().any(changes)).then_some(value)
    }

    fn log_write(&mut self, write: Write) {
        self.log.push(write);
        self.writes[self.block].add(write);
    }

    fn log_writes(&mut self, body: &Body, definitions: &Definitions, inst: Inst) {
        self.aliases.each_write(body, definitions, inst, |write| {
            self.log.push(write);
            self.writes[self.block].add(write);
        });
    }

    /// What is left of `inst`: itself, a `Copy` of a value at hand, or nothing.
    pub fn visit(&mut self, body: &Body, definitions: &Definitions, inst: Inst) -> Option<Inst> {
        let reuse = |dst, known: Option<Operand>| known.map(|src| Inst::Copy { dst, src });
        let key = match inst {
            Inst::Copy { .. } | Inst::Guard { .. } => return Some(inst),
            Inst::Check { test, .. } => {
                return (self.outcome(test) != Some(true)).then(|| self.assume(test, true)).map(|()| inst);
            }
            Inst::Compare { dst, test } if let Some(holds) = self.outcome(test) => {
                return reuse(dst, Some(truth(holds)));
            }
            Inst::Select { dst, test, then, otherwise } if let Some(holds) = self.outcome(test) => {
                return reuse(dst, Some(if holds { then } else { otherwise }));
            }
            Inst::Load { dst, region, address } => return Some(self.load(body, definitions, dst, region, address)),
            Inst::Store { .. } => return self.store(body, definitions, inst),
            Inst::Unshare { dst, buffer, .. } => return Some(self.unshare(body, definitions, inst, dst, buffer)),
            Inst::Call { func, .. }
                if self.graph.summary(func).is_pure
                    && let Some(key) = call_key(body, inst) =>
            {
                key
            }
            Inst::Call { dst, func, .. }
                if self.graph.summary(func).only_reads
                    && let Some(key) = call_key(body, inst) =>
            {
                return reuse(dst, self.recall_result(key)).or_else(|| {
                    self.log_writes(body, definitions, inst);
                    self.learn(key, dst.into());
                    Some(inst)
                });
            }
            Inst::Call { .. } | Inst::CallExtern { .. } => {
                self.log_writes(body, definitions, inst);
                if let Some((dst, length)) = inst.dst().zip(self.graph.allocated_length(&body.function, inst)) {
                    self.learn(Key::Contents(Address::at(dst, buffer::LENGTH), Ty::I64), length);
                    self.learn(Key::Unshared(dst.into()), Operand::NONE);
                }
                return Some(inst);
            }
            _ => match inst.dst() {
                Some(dst) => value_key(inst, body.ty(dst)),
                None => {
                    self.log_writes(body, definitions, inst);
                    return Some(inst);
                }
            },
        };
        let dst = inst.dst()?;
        if let Some(known) = self.fact(key) {
            return reuse(dst, Some(known.value));
        }
        self.learn(key, dst.into());
        if let Inst::Checked { op, lhs, rhs, .. } = inst {
            self.learn(value_key(Inst::Binary { op: wrapping(op), dst, lhs, rhs }, body.ty(dst)), dst.into());
        }
        Some(inst)
    }

    fn unshare(&mut self, body: &Body, definitions: &Definitions, inst: Inst, dst: Var, buffer: Operand) -> Inst {
        let same = definitions.unguarded(buffer);
        let is_unshared = !self.aliases.is_frozen(buffer)
            && (self.aliases.is_never_shared(buffer)
                || self.recall(Key::Unshared(same), &self.aliases.count(same)).is_some());
        if is_unshared {
            return Inst::Copy { dst, src: buffer };
        }
        let length = Address::at(same, buffer::LENGTH);
        let place = self.aliases.place(body, definitions, Region::Length, Ty::I64, length);
        let length = self.recall(Key::Contents(length, Ty::I64), &place);
        self.log_writes(body, definitions, inst);
        self.learn(Key::Unshared(dst.into()), Operand::NONE);
        if let Some(length) = length {
            self.learn(Key::Contents(Address::at(dst, buffer::LENGTH), Ty::I64), length.value);
        }
        inst
    }
}
