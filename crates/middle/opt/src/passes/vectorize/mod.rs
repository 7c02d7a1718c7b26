//! Runs most iterations of an inner loop as a [kernel](cerune_pir::vector), several at a time, ahead of the loop itself.
//!
//! Invariant: the loop is unchanged, and starts from where the kernel ended. The kernel runs only iterations that the loop
//! would have run to their end. So it is always the loop that leaves, and that makes any stop, in its own place.
//!
//! | In the loop | In the kernel |
//! | --- | --- |
//! | A test of a counter, such as the loop's own or a bounds check | Bounds the iterations that it is given |
//! | Any other check or way out | A lane that would fail it refuses, and its vector has no effect |
//! | A branch | Both sides, under masks |
//! | An integer sum, minimum or the like | A total, which is taken in afterwards |
//! | A variable that only some iterations change | The same in all lanes; a lane that would change it refuses |
//!
//! No operation on floats changes its order, so a sum of floats keeps its loop as it is.

mod arithmetic;
mod counters;
mod lanes;
mod memory;
mod totals;
mod walk;

use std::sync::Arc;

use cerune_pir::vector::MOST_BYTES;
use cerune_pir::{BinaryOp, BlockId, Cond, Extern, Inst, Operand, Remark, Test, Ty, Var};

use self::walk::{VectorLoop, Walk};
use super::{Context, flow};
use crate::analysis::alias::Aliases;
use crate::analysis::loops::{self, Homes, LoopForm};
use crate::body::{Block, Body, Definitions, Node};
use crate::emitter::Emitter;

const MAX_LOOP_SIZE: usize = 200;
/// The iterations that a loop runs by itself before it tries its kernel, if it may well leave or refuse at once.
const FIRST_STRETCH: i64 = 16;

/// Why a loop is left as it is, in words that follow "not vectorized: ".
type Reason = &'static str;
type Outcome<T> = Result<T, Reason>;
/// The same loop may do with wider lanes.
const TOO_NARROW: Reason = "its numbers need more than 64 bits";

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    if !context.has_vectors || !loops::normalize(body) {
        return false;
    }
    let mut forms = LoopForm::all(body);
    forms.retain(|form| form.is_hot_and_innermost(body));
    let (definitions, homes) = (Definitions::of(body), Homes::of(body));
    let mut aliases = None;
    let mut plans = Vec::new();
    for form in forms {
        let plan = survey(body, &form).and_then(|()| {
            let aliases = aliases.get_or_insert_with(|| Aliases::of(body, context.graph));
            let mut attempts =
                [1, 2, 4, 8].into_iter().map(|width| Walk::run(body, aliases, &definitions, &homes, form, width));
            attempts.find(|attempt| !matches!(attempt, Err(TOO_NARROW))).unwrap_or(Err(TOO_NARROW))
        });
        let origin = body.blocks[form.header].exit.origin;
        body.function.remarks.push(Remark { origin, why_scalar: plan.as_ref().err().copied() });
        plans.extend(plan.map(|plan| (form, plan)));
    }
    let is_changed = !plans.is_empty();
    plans.into_iter().for_each(|(form, plan)| apply(body, &form, plan));
    if is_changed {
        body.repair();
        flow::tidy(body);
    }
    is_changed
}

/// Turns down most loops at little cost.
fn survey(body: &Body, form: &LoopForm) -> Outcome<()> {
    let blocks = body.cfg.loop_blocks(form.id);
    if body.size_of(blocks) > MAX_LOOP_SIZE {
        return Err("it is too long");
    }
    if form.is_likely_short(body) {
        return Err("it goes on only at a few bytes, and so is likely to be short");
    }
    let mut has_stream = false;
    for node in blocks.iter().flat_map(|&block| &body.blocks[block].nodes) {
        match node.inst {
            Inst::Call { .. } | Inst::CallExtern { .. } => return Err("it makes a call"),
            Inst::Retain { .. } | Inst::Release { .. } => return Err("it copies or drops a string or an array"),
            Inst::Unshare { .. } => return Err("it writes to an array that may be shared"),
            Inst::MoveBytes { .. } | Inst::FillBytes { .. } => return Err("it copies a large value"),
            Inst::Load { address, .. } | Inst::Store { address, .. } => has_stream |= address.index != Operand::NONE,
            Inst::AddressOf { address, .. } => has_stream |= address.index != Operand::NONE,
            _ => {}
        }
    }
    if has_stream { Ok(()) } else { Err("it walks no array") }
}

/// Puts the kernel's call before the loop. The header's parameters are assigned in several places, until the repair.
fn apply(body: &mut Body, form: &LoopForm, plan: VectorLoop) {
    let origin = body.blocks[form.header].exit.origin;
    let params = body.blocks[form.header].params.clone();
    let same: Vec<Operand> = params.iter().map(|&param| param.into()).collect();
    let jump = |to: BlockId, args: Vec<Operand>| Block { args, ..Block::new(origin, Inst::Jump(to)) };

    let mut nodes = plan.prelude;
    let name = plan.kernel.name();
    let callee =
        Extern { name, params: plan.params, fixed: None, result: Some(Ty::I64), kernel: Some(Arc::new(plan.kernel)) };
    let (callee, args) = (body.function.intern_extern(&callee), body.function.operands.push(&plan.args));
    nodes.push(Node { inst: Inst::CallExtern { dst: plan.done, callee, args }, origin });
    nodes.extend(plan.postlude);

    // Each `Check` of the prelude stands for a branch past the kernel.
    let first = body.blocks.push(Block { params: params.clone(), ..jump(form.header, plan.resumed.clone()) });
    let skip = body.blocks.push(jump(form.header, same.clone()));
    let mut last = first;
    for node in nodes {
        if let Inst::Check { test, .. } = node.inst {
            let then = body.blocks.push(jump(form.header, plan.resumed.clone()));
            body.blocks[last].exit = Node { inst: Inst::Branch { test, then, otherwise: skip }, ..node };
            body.blocks[last].args.clear();
            last = then;
        } else {
            body.blocks[last].nodes.push(node);
        }
    }
    if plan.is_speculative {
        alternate(body, form, [first, last, skip], plan.done);
    } else {
        body.blocks[form.preheader].exit.inst = Inst::Jump(first);
    }
}

/// Has the loop and its kernel take turns. The loop starts, and runs a stretch of iterations. Each time that the kernel
/// achieves little, the next stretch is twice as long. So a short scan never meets it, and a bad guess costs little.
///
/// The new blocks make an outer loop, whose one head is the first of them.
fn alternate(body: &mut Body, form: &LoopForm, [first, last, skip]: [BlockId; 3], done: Var) {
    let origin = body.blocks[form.header].exit.origin;
    let [stretch, left] = [(); 2].map(|()| body.function.new_var(Ty::I64));
    let (shortest, lanes) = (body.constant(FIRST_STRETCH), body.constant(MOST_BYTES.into()));
    let params = body.blocks[form.header].params.clone();
    let same: Vec<Operand> = params.iter().map(|&param| param.into()).collect();

    let head = Block {
        params: [&params[..], &[stretch]].concat(),
        args: [&same[..], &[stretch.into()]].concat(),
        ..Block::new(origin, Inst::Jump(form.header))
    };
    let head = body.blocks.push(head);
    body.blocks[form.header].params.push(left);
    body.blocks[form.preheader].exit.inst = Inst::Jump(head);
    body.blocks[form.preheader].args.push(shortest);

    for block in [last, skip] {
        let mut out = Emitter::new(body, block, 2);
        // At most 2^62 iterations can have run.
        let mut next = out.binary(BinaryOp::Add, Ty::I64, stretch.into(), stretch.into());
        if block == last {
            let test = Test { cond: Cond::Lt, ty: Ty::I64, lhs: done.into(), rhs: lanes };
            next = out.value(Ty::I64, |dst| Inst::Select { dst, test, then: next, otherwise: shortest });
        }
        let nodes = out.into_nodes();
        let block = &mut body.blocks[block];
        block.nodes.extend(nodes);
        block.args.push(next);
        block.exit.inst = Inst::Jump(head);
    }

    let (rest, one) = (body.function.new_var(Ty::I64), body.constant(1));
    let args = std::mem::take(&mut body.blocks[form.latch].args);
    let again = Block { args: [&args[..], &[rest.into()]].concat(), ..Block::new(origin, Inst::Jump(form.header)) };
    let (then, otherwise) =
        (body.blocks.push(again), body.blocks.push(Block { args, ..Block::new(origin, Inst::Jump(first)) }));
    let latch = &mut body.blocks[form.latch];
    latch.nodes.push(Node { inst: Inst::Binary { op: BinaryOp::Sub, dst: rest, lhs: left.into(), rhs: one }, origin });
    let test = Test { cond: Cond::Ne, ty: Ty::I64, lhs: rest.into(), rhs: Operand::ZERO };
    latch.exit.inst = Inst::Branch { test, then, otherwise };
}
