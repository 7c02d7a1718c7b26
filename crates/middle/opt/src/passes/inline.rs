//! Replaces calls by the bodies of their callees, which have already been simplified.
//!
//! Invariant: each inlined node keeps an origin of its own, through a row of [`cerune_pir::Function::inlined`], so a
//! stop is blamed on the span that it would have been. What a callee knew of its parameters is not carried over,
//! since it held only for the span of the call.
//!
//! The user's code may be inlined into bundled code, and keeps its own sites there; see [`crate::blame`].
//!
//! Growth is bounded for each call and for each caller. A small recursive function is inlined into itself, but never
//! becomes a loop: endless recursion must still run out of stack.

use std::mem::take;

use cerune_base::FuncId;
use cerune_pir::abi::UNCHECKED_FRAME;
use cerune_pir::{BlockId, Inlined, Inst, Operand, OperandKind, Origin, ParamKind, SlotId, Synthetic, Var};

use super::{Context, flow, fold};
use crate::analysis::calls::Summary;
use crate::body::{Block, Body, Node, copy_lists, edit_successors};

/// Sizes in instructions. A body this small is no larger than its call.
const ALWAYS: usize = 14;
const IN_HOT_FUNCTION: usize = 48;
const IN_LOOP: usize = 110;
const ONLY_CALL_IN_LOOP: usize = 300;
/// A constant argument usually folds some of the body away.
const PER_CONSTANT: usize = 4;
const SHORT_ARRAY: i64 = 4;
const INTO_ITSELF: usize = 30;
const MAX_SELF_INLINED: usize = 130;
const MAX_GROWTH: usize = 1500;
const MAX_INLINED_FRAME: u64 = 512;
const MAX_INLINED_BODIES: usize = 256;
const MAX_ORIGINS: u32 = 1 << 24;

/// A simplified body that may be inlined.
pub(crate) struct Template {
    body: Body,
    size: usize,
    /// Its loops gain more from knowing that its parameters are frozen than they would from saving the call.
    is_better_alone: bool,
}

fn limit_in_loop(is_better_alone: bool, callee: &Summary) -> usize {
    match () {
        () if is_better_alone => IN_HOT_FUNCTION,
        () if callee.call_sites == 1 => ONLY_CALL_IN_LOOP,
        () => IN_LOOP,
    }
}

impl Template {
    pub fn of(body: &Body, context: &Context) -> Option<Self> {
        let (size, summary) = (body.size_of(body.cfg.order()), context.graph.summary(body.function.id));
        let is_frozen = |kind: &ParamKind| matches!(kind, ParamKind::Borrowed | ParamKind::ReadOnly { .. });
        let is_better_alone = !body.cfg.loops().is_empty() && body.function.params.iter().any(is_frozen);
        let most = limit_in_loop(is_better_alone, summary) + PER_CONSTANT * summary.params.len();
        let returns = body.blocks.rows.iter().any(|block| matches!(block.exit.inst, Inst::Return(_)));
        if size > most || !returns || body.function.inlined.len() > MAX_INLINED_BODIES {
            return None;
        }
        // Written out and read back, it keeps no unused variable, slot or block.
        let mut body = Body::new(crate::ssa::with_phis(body));
        if body.function.is_bundled {
            fold::run(&mut body, context);
        }
        // The site is stored only on the way into a call, so what looks at it must stay one.
        let blamed = crate::blame::cell();
        let sees_site = |node: &Node| matches!(node.inst, Inst::Load { address, .. } | Inst::Store { address, .. } if address == blamed);
        (body.frame_size() <= MAX_INLINED_FRAME && !body.nodes().any(sees_site)).then_some(Self {
            body,
            size,
            is_better_alone,
        })
    }
}

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    let own = context.graph.summary(body.function.id);
    let last_return =
        body.cfg.order().iter().copied().rfind(|&block| matches!(body.blocks[block].exit.inst, Inst::Return(_)));
    // What the library calls only now and then is its slow path, which is there to keep the fast one small.
    let is_slow_path = |body: &Body, block| {
        body.function.is_bundled
            && body.cfg.loop_depth(block) == 0
            && !last_return.is_some_and(|last| body.cfg.dominates(block, last))
    };
    for block in body.cfg.order().to_vec() {
        let is_cold = is_slow_path(body, block) && is_raw_detour(body, context, block);
        body.blocks[block].is_cold |= is_cold;
    }
    inline_calls(body, |body, block, func, args| {
        let is_constant = |&&arg: &&Operand| body.bits(arg).is_some() || matches!(arg.kind(), OperandKind::Data(_));
        let constants = args.iter().filter(is_constant).count();
        let is_short = args.last().and_then(|&length| body.bits(length)).is_some_and(|length| length <= SHORT_ARRAY);
        let (template, callee) = (context.template(body.function.id, func)?, context.graph.summary(func));
        let limit = match () {
            () if body.blocks[block].is_dead_end() => return None,
            // As a call, it tells other passes the length of its buffer, and that nothing else holds that.
            () if callee.is_allocator && !is_short && !body.function.is_allocator => return None,
            () if callee.is_bundled && is_slow_path(body, block) => ALWAYS,
            () if body.cfg.loop_depth(block) > 0 || own.is_recursive && !body.function.is_bundled => {
                limit_in_loop(template.is_better_alone, callee)
            }
            // Beside the runtime's loop a call costs little, and without it the caller may be inlined in turn.
            () if callee.effects.is_raw
                && constants == 0
                && !template.body.cfg.loops().is_empty()
                && !body.function.is_bundled =>
            {
                ALWAYS
            }
            () if own.is_hot => IN_HOT_FUNCTION,
            () => ALWAYS,
        };
        let is_allowed = callee.is_bundled || context.image.entry != Some(body.function.id);
        (is_allowed && template.size <= limit + PER_CONSTANT * constants).then_some(template)
    })
}

/// Whether `block` calls into the runtime, and another way leads past it with nothing to do.
fn is_raw_detour(body: &Body, context: &Context, block: BlockId) -> bool {
    let is_raw_call =
        |node: &Node| matches!(node.inst, Inst::Call { func, .. } if context.graph.summary(func).effects.is_raw);
    let is_bypassed = |join| body.cfg.predecessors(join).iter().any(|&other| body.blocks[other].nodes.is_empty());
    body.blocks[block].nodes.iter().any(is_raw_call) && body.blocks[block].jump_target().is_some_and(is_bypassed)
}

pub(super) fn run_recursive(body: &mut Body, context: &Context) -> bool {
    let id = body.function.id;
    let calls = body.nodes().filter(|node| matches!(node.inst, Inst::Call { func, .. } if func == id)).count();
    if calls == 0 || body.size_of(body.cfg.order()) > INTO_ITSELF {
        return false;
    }
    let Some(template) = Template::of(body, context) else { return false };
    let (mut size, mut added) = (template.size, template.size * calls);
    let mut is_changed = false;
    for _ in 0..3 {
        size += added;
        added *= calls;
        is_changed |= size <= MAX_SELF_INLINED && inline_calls(body, |_, _, func, _| (func == id).then_some(&template));
    }
    is_changed
}

fn inline_calls<'a>(
    body: &mut Body,
    choose: impl Fn(&Body, BlockId, FuncId, &[Operand]) -> Option<&'a Template>,
) -> bool {
    let mut sites = Vec::new();
    for &block in body.cfg.order() {
        for (index, node) in body.blocks[block].nodes.iter().enumerate() {
            if let Inst::Call { func, args, .. } = node.inst {
                sites.extend(
                    choose(body, block, func, &body.function.operands[args]).map(|template| (block, index, template)),
                );
            }
        }
    }
    if sites.is_empty() {
        return false;
    }
    sites.sort_by_key(|&(block, _, template)| (std::cmp::Reverse(body.cfg.loop_depth(block)), template.size));
    let (mut room, mut origins) = (MAX_GROWTH, MAX_ORIGINS.saturating_sub(body.function.origin_count));
    sites.retain(|(_, _, template)| {
        let size = if template.size <= ALWAYS { 0 } else { template.size };
        let rest = room.checked_sub(size).zip(origins.checked_sub(template.body.function.origin_count));
        rest.inspect(|&rest| (room, origins) = rest).is_some()
    });
    // The last call of a block goes first, so that the places of the others stay as they are.
    sites.sort_by_key(|&(block, index, _)| (block, std::cmp::Reverse(index)));
    for &(block, index, template) in &sites {
        splice(body, block, index, &template.body);
    }
    body.refresh();
    flow::tidy(body);
    if body.function.stack_check.is_none() && body.frame_size() > UNCHECKED_FRAME.into() {
        body.function.stack_check = Some(body.blocks[body.entry].origin);
    }
    !sites.is_empty()
}

/// Adds the rows for `callee`'s nodes, and says how its origins become the caller's.
fn adopt_origins(body: &mut Body, callee: &Body, call: Origin) -> impl Fn(Origin) -> Origin + use<> {
    let (function, callee) = (&mut body.function, &callee.function);
    let first = function.origin_count;
    let adopted = move |origin: Origin| match origin.as_synthetic() {
        None => Origin(first + origin.0),
        Some(Synthetic::Merge) => origin,
        Some(_) => call,
    };
    if callee.inlined.first().map_or(callee.origin_count, |row| row.first.0) > 0 {
        function.inlined.push(Inlined { first: Origin(first), func: callee.id, is_bundled: callee.is_bundled, call });
    }
    let rows = callee.inlined.iter().map(|row| Inlined { first: adopted(row.first), call: adopted(row.call), ..*row });
    function.inlined.extend(rows);
    function.origin_count += callee.origin_count;
    adopted
}

fn splice(body: &mut Body, block: BlockId, index: usize, callee: &Body) {
    let call = body.blocks[block].nodes[index];
    let Inst::Call { dst, args, blames, .. } = call.inst else { unreachable!("only calls are inlined") };
    let adopted = adopt_origins(body, callee, call.origin);
    body.function.stack_check = body.function.stack_check.or(callee.function.stack_check.map(&adopted));
    let (first_var, first_slot) = (body.function.vars.len() as u32, body.function.slots.len() as u32);
    body.function.vars.rows.extend(&callee.function.vars.rows);
    body.function.slots.rows.extend(&callee.function.slots.rows);
    let constants: Vec<_> = callee.function.constants.rows.iter().map(|&bits| body.constant(bits)).collect();

    let first_block = body.blocks.len() as u32;
    let before = &mut body.blocks[block];
    let enter = Node { inst: Inst::Jump(BlockId(first_block + callee.entry.0)), origin: call.origin };
    let after = Block {
        origin: call.origin,
        params: dst.get().into_iter().collect(),
        nodes: before.nodes.split_off(index + 1),
        exit: std::mem::replace(&mut before.exit, enter),
        args: take(&mut before.args),
        is_cold: before.is_cold,
    };
    before.nodes.pop();
    before.args = body.function.operands[args].to_vec();

    let resume = BlockId(first_block + callee.blocks.len() as u32);
    for original in &callee.blocks.rows {
        let mut copy = Block { origin: adopted(original.origin), ..original.clone() };
        copy.params.iter_mut().for_each(|param| param.0 += first_var);
        for Node { inst, origin } in copy.nodes.iter_mut().chain([&mut copy.exit]) {
            let works_for_caller = callee.function.is_bundled && callee.function.site(*origin).is_none();
            *origin = adopted(*origin);
            copy_lists(Some(&callee.function), &mut body.function, inst);
            edit_successors(&mut body.function, inst, |target| target.0 += first_block);
            inst.dst_mut().into_iter().for_each(|dst| dst.0 += first_var);
            match inst {
                Inst::Call { blames: inner, .. } if works_for_caller => *inner = blames,
                Inst::CallExtern { callee: row, .. } => {
                    *row = body.function.intern_extern(&callee.function.externs[*row as usize]);
                }
                _ => {}
            }
        }
        if let Inst::Return(value) = copy.exit.inst {
            (copy.exit.inst, copy.args) = (Inst::Jump(resume), dst.get().map(|_| value).into_iter().collect());
        }
        let copy = body.blocks.push(copy);
        body.edit_uses(copy, |operand| {
            *operand = match operand.kind() {
                OperandKind::Var(var) => Var(first_var + var.0).into(),
                OperandKind::Slot(slot) => SlotId(first_slot + slot.0).into(),
                OperandKind::Large(id) => constants[id.0 as usize],
                _ => *operand,
            };
        });
    }
    let params = (0..callee.function.params.len() as u32).map(|param| Var(first_var + param));
    body.blocks[BlockId(first_block + callee.entry.0)].params.extend(params);
    body.blocks.push(after);
}
