//! The prepass: one backward walk finds the stretch of instructions over which each variable is mentioned.
//!
//! It leans on two promises of the portable IR. The blocks of a loop lie together, so a jump to a label that the walk
//! has not yet met marks the end of a loop. And a variable is assigned before each use, so one that is first mentioned
//! inside a loop is never live around that loop's back edge.

use cerune_base::Table;
use cerune_pir::{Address, BlockId, Function, Inst, Operand, Var};

use crate::runs::calls_routine;

/// A mention within a loop counts for this many outside it, as a power of two.
const LOOP_WEIGHT_LOG: u32 = 3;
const DEEPEST_WEIGHTED_LOOP: u32 = 6;

/// Positions in [`Function::insts`].
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub first: u32,
    /// 0 for a variable that is never mentioned.
    pub last: u32,
    /// It may wrap, which costs only a poor choice.
    pub weight: u32,
    /// The first call after `first`, or `u32::MAX`.
    pub next_call: u32,
    /// How many of [`Spans::slow_paths`] come after `first`.
    pub later_slow_paths: u32,
    /// It lies within one block, and no call lies within it.
    pub is_temporary: bool,
}

#[derive(Clone, Copy)]
struct Loop {
    head: u32,
    end: u32,
    /// A row of [`Spans::loops`].
    parent: Option<u32>,
}

#[derive(Clone, Copy, Default)]
enum Block {
    #[default]
    Unseen,
    /// The walk is within its loop, which ends here.
    Open(u32),
    /// Its label is here.
    Passed(u32),
}

/// Where the walk stands.
struct Walk<'a> {
    spans: &'a mut [Span],
    position: u32,
    weight: u32,
    /// The next call or label, at or before which a temporary ends.
    barrier: u32,
    next_call: u32,
    later_slow_paths: u32,
}

impl Walk<'_> {
    #[inline(always)]
    fn mention(&mut self, operand: Operand) -> &mut Span {
        let span = &mut self.spans[operand.var_index_or_more().min(self.spans.len() - 1)];
        (span.last, span.weight) = (span.last.max(self.position), span.weight.wrapping_add(self.weight));
        span
    }

    #[inline(always)]
    fn read<const COUNT: usize>(&mut self, operands: [Operand; COUNT]) {
        operands.into_iter().for_each(|operand| _ = self.mention(operand));
    }

    /// Most addresses have no index.
    #[inline(always)]
    fn read_address(&mut self, address: Address) {
        self.read([address.base]);
        if address.index != Operand::NONE {
            self.read([address.index]);
        }
    }

    #[inline(always)]
    fn assign(&mut self, var: Var) -> (u32, Var) {
        let Self { position, weight, barrier, next_call, later_slow_paths, .. } = *self;
        let span = &mut self.spans[var.0 as usize];
        let (last, weight) = (span.last.max(position), span.weight.wrapping_add(weight));
        *span = Span { first: position, last, weight, next_call, later_slow_paths, is_temporary: last <= barrier };
        (position, var)
    }

    #[inline(always)]
    fn pass_call(&mut self) {
        (self.barrier, self.next_call) = (self.position, self.position);
    }
}

/// All lists are by falling position.
#[derive(Default)]
pub struct Spans {
    pub of: Table<Var, Span>,
    /// Each assignment, the parameters' included.
    pub assignments: Vec<(u32, Var)>,
    /// Each `Release` and `Unshare`.
    pub slow_paths: Vec<u32>,
    loops: Vec<Loop>,
    /// The loops that have no parent yet.
    outermost: Vec<u32>,
    blocks: Table<BlockId, Block>,
}

impl Spans {
    pub fn find(&mut self, function: &Function, has_threads: bool) {
        // One more row takes the operands that are no variables, which is quicker than telling them apart.
        self.of.reset(function.vars.len() + 1, Span::default());
        self.blocks.reset(function.block_count as usize, Block::Unseen);
        self.assignments.clear();
        self.slow_paths.clear();
        self.loops.clear();
        self.outermost.clear();

        let mut spans = std::mem::take(&mut self.of);
        let mut walk = Walk {
            spans: &mut spans.rows,
            position: 0,
            weight: 1,
            barrier: u32::MAX,
            next_call: u32::MAX,
            later_slow_paths: 0,
        };
        let mut depth = 0;
        let weight_at = |depth: u32| 1 << (LOOP_WEIGHT_LOG * depth.min(DEEPEST_WEIGHTED_LOOP));
        walk.position = function.insts.len() as u32;
        for inst in function.insts[1..].iter().rev() {
            walk.position -= 1;
            let position = walk.position;
            match *inst {
                Inst::Binary { dst, lhs, rhs, .. } | Inst::Checked { dst, lhs, rhs, .. } => {
                    self.assignments.push(walk.assign(dst));
                    walk.read([lhs, rhs]);
                }
                Inst::Copy { dst, src } | Inst::Unary { dst, src, .. } | Inst::Convert { dst, src, .. } => {
                    self.assignments.push(walk.assign(dst));
                    walk.read([src]);
                }
                Inst::Load { dst, address, .. } | Inst::AddressOf { dst, address } => {
                    self.assignments.push(walk.assign(dst));
                    walk.read_address(address);
                }
                Inst::Call { dst, args, .. } | Inst::CallExtern { dst, args, .. } => {
                    if let Some(dst) = dst.get() {
                        self.assignments.push(walk.assign(dst));
                    }
                    function.operands[args].iter().for_each(|&arg| walk.read([arg]));
                    walk.pass_call();
                }
                Inst::Return(only) => walk.read([only]),
                Inst::Retain { buffer } if !has_threads => walk.read([buffer]),
                Inst::Retain { buffer } | Inst::Release { buffer, .. } => {
                    walk.read([buffer]);
                    self.slow_paths.push(position);
                    walk.later_slow_paths += 1;
                }
                Inst::Check { test, .. } => walk.read([test.lhs, test.rhs]),
                Inst::Store { address, value, .. } => {
                    walk.read_address(address);
                    walk.read([value]);
                }
                Inst::Label(block) => {
                    if let Block::Open(end) = std::mem::replace(&mut self.blocks[block], Block::Passed(position)) {
                        self.close_loop(position, end);
                        depth -= 1;
                        walk.weight = weight_at(depth);
                    }
                    walk.barrier = position;
                }
                Inst::Jump(target) => {
                    if self.open_loop(target, position) > 0 {
                        depth += 1;
                        walk.weight = weight_at(depth);
                    }
                }
                Inst::Branch { test, then, otherwise } => {
                    let opened = self.open_loop(then, position) + self.open_loop(otherwise, position);
                    if opened > 0 {
                        depth += opened;
                        walk.weight = weight_at(depth);
                    }
                    walk.read([test.lhs, test.rhs]);
                }
                _ => {
                    function.each_successor(*inst, |target| depth += self.open_loop(target, position));
                    walk.weight = weight_at(depth);
                    self.assignments.extend(inst.dst().map(|dst| walk.assign(dst)));
                    function.each_operand(*inst, |operand| walk.read([operand]));
                    if calls_routine(function, inst) {
                        walk.pass_call();
                    } else if matches!(inst, Inst::Unshare { .. }) {
                        self.slow_paths.push(position);
                        walk.later_slow_paths += 1;
                    }
                }
            }
        }
        for param in (0..function.params.len() as u32).rev().map(Var) {
            // Parameters arrive together, so even unused ones overlap.
            walk.position = 1;
            walk.read([param.into()]);
            walk.position = 0;
            self.assignments.push(walk.assign(param));
        }
        spans.rows.pop();
        self.of = spans;
    }

    /// 1 if the jump at `position` is the last one back to `target`, and otherwise 0.
    #[inline(always)]
    fn open_loop(&mut self, target: BlockId, position: u32) -> u32 {
        let is_last = matches!(self.blocks[target], Block::Unseen);
        if is_last {
            self.blocks[target] = Block::Open(position);
        }
        is_last.into()
    }

    /// An inner loop may end after the last jump to the outer one's head, and the outer one then reaches as far.
    fn close_loop(&mut self, head: u32, mut end: u32) {
        let row = self.loops.len() as u32;
        while let Some(inner) = self.outermost.pop_if(|inner| self.loops[*inner as usize].head <= end) {
            let inner = &mut self.loops[inner as usize];
            (end, inner.parent) = (end.max(inner.end), Some(row));
        }
        self.outermost.push(row);
        self.loops.push(Loop { head, end, parent: None });
    }

    /// Where the label of `block` is.
    #[inline]
    pub fn start_of(&self, block: BlockId) -> Option<usize> {
        if let Block::Passed(position) = self.blocks[block] { Some(position as usize) } else { None }
    }

    /// The last position at which a variable may be live: the end of any loop that uses it and starts after it.
    #[inline]
    pub fn live_until(&self, span: Span) -> u32 {
        let mut last = span.last;
        let mut around = self.loops.get(self.loops.partition_point(|found| found.head > span.last));
        while let Some(found) = around.filter(|found| found.head > span.first) {
            last = last.max(found.end);
            around = found.parent.map(|parent| &self.loops[parent as usize]);
        }
        last
    }
}
