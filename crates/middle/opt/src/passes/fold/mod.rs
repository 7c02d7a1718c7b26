//! `fold` and `values`: one walk down the dominator tree that replaces each instruction by something simpler.
//!
//! `fold` knows constants and algebra. `values` also remembers what was computed, tested and loaded on the way.
//! Both skip blocks that a decided branch cut off, so one walk carries constants through joins.
//!
//! Invariant: a check is deleted only if it cannot fail, and is never moved.

mod algebra;
mod evaluate;
mod numbering;

use std::mem::take;

use cerune_base::{Set, Table};
use cerune_pir::abi::buffer;
use cerune_pir::{Address, BlockId, Guard, Inst, Operand, OperandKind, Region, Ty, Var};

use self::algebra::Algebra;
pub(crate) use self::algebra::{decided, is_natural, mirrored, negated};
pub(crate) use self::evaluate::{convert as converted, float, integer, wrapping};
use self::numbering::Numbering;
use super::{Context, flow};
use crate::analysis::loops::Homes;
use crate::body::{Body, Definitions, Node, Renames, edit_operands};
use crate::guards::stand_in;

/// No chain of identities is longer in practice, and the bound keeps a cycle of them from hanging.
const MAX_STEPS: usize = 6;

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    Walk::new(body, context, None).run(body)
}

pub(super) fn run_with_numbering(body: &mut Body, context: &Context) -> bool {
    Walk::new(body, context, Some(Numbering::new(body, context.graph))).run(body)
}

/// Does as `values`, and also gives the stores that put an unshared buffer back where the buffer was.
pub(super) fn find_stores_back(body: &mut Body, context: &Context) -> (bool, Set<Inst>) {
    let mut walk = Walk::new(body, context, Some(Numbering::new(body, context.graph)));
    (walk.run(body), walk.numbering.map(|numbering| numbering.stored_back).unwrap_or_default())
}

/// Where a branch or switch goes, if its operands alone decide that.
pub(super) fn decided_exit(body: &Body, exit: Inst) -> Option<BlockId> {
    match exit {
        Inst::Branch { test, then, otherwise } => Some(if decided(body, test)? { then } else { otherwise }),
        Inst::Switch { value, targets, otherwise, .. } => {
            let entry = usize::try_from(body.bits(value)?).ok();
            Some(entry.and_then(|entry| body.function.tables[targets].get(entry).copied()).unwrap_or(otherwise))
        }
        _ => None,
    }
}

/// Whether a raw load ends within a buffer's elements. It then has no part of the count, and is not of an empty array,
/// whose capacity is the only other word of a constant that changes.
fn is_past_header(address: Address, ty: Ty) -> bool {
    address.offset >= buffer::LENGTH && address.offset.saturating_add_unsigned(ty.size()) > buffer::ELEMENTS
}

struct Walk<'a> {
    context: &'a Context<'a>,
    numbering: Option<Numbering<'a>>,
    definitions: Definitions,
    /// Only of the guards met so far.
    homes: Homes,
    block: BlockId,
    renames: Renames,
    is_reached: Table<BlockId, bool>,
    is_changed: bool,
    needs_tidying: bool,
}

impl<'a> Walk<'a> {
    fn new(body: &Body, context: &'a Context, numbering: Option<Numbering<'a>>) -> Self {
        let mut is_reached = Table::filled(body.blocks.len(), false);
        is_reached[body.entry] = true;
        let (definitions, renames) = (Definitions::empty(body), Renames::new(body));
        let (homes, block) = (Homes::at_entry(body), body.entry);
        Self {
            context,
            numbering,
            definitions,
            homes,
            block,
            renames,
            is_reached,
            is_changed: false,
            needs_tidying: false,
        }
    }

    fn run(&mut self, body: &mut Body) -> bool {
        for position in 0..body.cfg.order().len() {
            let block = body.cfg.dominator_order()[position];
            if self.is_reached[block] {
                self.visit(body, block);
            }
        }
        if self.needs_tidying {
            body.refresh();
        }
        if self.is_changed {
            flow::tidy(body);
        }
        self.is_changed
    }

    fn replace(&mut self, body: &mut Body, var: Var, value: Operand) {
        if let Some(heir) = value.var() {
            let vars = &mut body.function.vars;
            vars[heir].name = vars[heir].name.or(vars[var].name);
        }
        self.renames.set(var, value);
        self.is_changed = true;
    }

    fn visit(&mut self, body: &mut Body, block: BlockId) {
        self.block = block;
        if body.cfg.loop_headed_by(block).is_none() {
            for index in 0..body.blocks[block].params.len() {
                let arrivals = body.cfg.predecessors(block).iter().filter(|&&from| self.is_reached[from]);
                let mut args = arrivals.map(|&from| body.blocks[from].args[index]);
                if let Some(only) = args.next().filter(|&first| args.all(|arg| arg == first)) {
                    self.replace(body, body.blocks[block].params[index], only);
                }
            }
        }
        if let Some(numbering) = &mut self.numbering {
            numbering.enter(body, block);
        }
        let mut nodes = take(&mut body.blocks[block].nodes);
        nodes.retain_mut(|node| self.keeps(body, node));
        body.blocks[block].nodes = nodes;

        let mut exit = self.simplified(body, body.blocks[block].exit.inst);
        let known = match (exit, &self.numbering) {
            (Inst::Branch { test, then, otherwise }, Some(numbering)) => {
                numbering.outcome(test).map(|holds| if holds { then } else { otherwise })
            }
            _ => None,
        };
        if let Some(target) = known.or_else(|| decided_exit(body, exit)) {
            (exit, self.is_changed, self.needs_tidying) = (Inst::Jump(target), true, true);
        }
        body.function.each_successor(exit, |target| self.is_reached[target] = true);
        body.blocks[block].exit.inst = exit;
        body.blocks[block].args.iter_mut().for_each(|arg| *arg = self.renames.get(*arg));
    }

    #[inline(always)]
    fn simplified(&mut self, body: &mut Body, mut inst: Inst) -> Inst {
        edit_operands(&mut body.function, &mut inst, |operand| *operand = self.renames.get(*operand));
        for _ in 0..MAX_STEPS {
            let mut algebra = Algebra { body, definitions: &self.definitions, homes: &self.homes, block: self.block };
            let Some(simpler) = algebra.simplify(inst) else { break };
            (inst, self.is_changed) = (simpler, true);
        }
        inst
    }

    fn keeps(&mut self, body: &mut Body, node: &mut Node) -> bool {
        let mut inst = self.simplified(body, node.inst);
        if let Inst::Load { dst, region, address } = inst
            && (region != Region::Any || is_past_header(address, body.ty(dst)))
            && let Some(src) = self.context.constant_at(body, address, body.ty(dst))
        {
            // A constant is never freed, so of the two guards only a variant's can matter.
            let guard = if address.guard == Guard::Bounds { Guard::None } else { address.guard };
            inst = stand_in(body, dst, guard, src);
        }
        if let Inst::Call { func, blames, .. } = &mut inst {
            *blames &= self.context.graph.summary(*func).effects.stops;
        }
        let is_idle = match inst {
            Inst::Check { test, .. } => decided(body, test) == Some(true),
            // A constant's count is so great that it need not be kept.
            Inst::Retain { buffer } | Inst::Release { buffer, .. } => match buffer.kind() {
                OperandKind::Data(data) => data != cerune_pir::DataId::STATE,
                _ => buffer == Operand::ZERO,
            },
            Inst::MoveBytes { to, from, size, .. } => to == from || size == Operand::ZERO,
            Inst::FillBytes { size, .. } => size == Operand::ZERO,
            _ => false,
        };
        let kept = match &mut self.numbering {
            _ if is_idle => None,
            Some(numbering) => numbering.visit(body, &self.definitions, inst),
            None => Some(inst),
        };
        match kept {
            Some(Inst::Copy { dst, src }) => self.replace(body, dst, src),
            Some(inst) => {
                if let Inst::Guard { dst, .. } = inst {
                    self.homes.set(dst, self.block);
                    self.is_changed |= !matches!(node.inst, Inst::Guard { .. });
                }
                self.definitions.record(inst);
                node.inst = inst;
                return true;
            }
            None => self.is_changed = true,
        }
        false
    }
}
