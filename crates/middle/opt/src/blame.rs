//! Keeps the blamed site across the user's code that bundled code calls back.
//!
//! Lowering saves and restores the site around each such call. That would hide from the passes how little most
//! callbacks do, and keep the caller from being inlined. So the saving is taken out on the way in, and put back on the
//! way out, only where the site can still change.
//!
//! Invariant: a bundled function finds the site as it was on entry, after each of its instructions. That is true of
//! one that only calls others like it, and [`restore`] makes it true of the rest. Inlined into the user's code it needs
//! no saving, since each of its calls and checks then has a site of its own.

use std::mem::take;

use cerune_pir::abi::state;
use cerune_pir::{Address, DataId, Function, Inst, Origin, Region, Ty};

use crate::context::Context;

pub(crate) fn cell() -> Address {
    Address::at(DataId::STATE, state::BLAMED)
}

/// Takes out what lowering put around callbacks.
pub(crate) fn strip(function: &mut Function) {
    let is_saving = |insts: &[Inst]| {
        matches!(*insts, [Inst::Load { dst, address: from, .. }, Inst::Call { .. }, Inst::Store { address: to, value, .. }, ..]
            if from == cell() && to == cell() && value == dst.into())
    };
    if !function.is_bundled || !function.insts.windows(3).any(is_saving) {
        return;
    }
    let (insts, origins) = (take(&mut function.insts), take(&mut function.origins));
    for at in 0..insts.len() {
        let is_dropped = is_saving(&insts[at..]) || at >= 2 && is_saving(&insts[at - 2..]);
        if !is_dropped {
            function.push(insts[at], origins[at]);
        }
    }
}

/// Stores the site again after each instruction that may leave another one.
pub(crate) fn restore(mut function: Function, context: &Context) -> Function {
    // The entry has no site, and its last calls are blamed on what `main` left.
    if !function.is_bundled || context.image.entry == Some(function.id) {
        return function;
    }
    let is_due = |function: &Function, at: usize| {
        may_change_site(function, context, function.insts[at], function.origins[at])
            && function.insts[at + 1] != Inst::Unreachable
    };
    let due: Vec<usize> = (0..function.insts.len()).filter(|&at| is_due(&function, at)).collect();
    if due.is_empty() {
        return function;
    }
    let (site, region, address) = (function.new_var(Ty::U32), Region::Any, cell());
    let (insts, origins) = (take(&mut function.insts), take(&mut function.origins));
    for (at, (inst, origin)) in insts.into_iter().zip(origins).enumerate() {
        function.push(inst, origin);
        if at == 0 {
            function.push(Inst::Load { dst: site, region, address }, origin);
        } else if due.binary_search(&at).is_ok() {
            function.push(Inst::Store { ty: Ty::U32, region, address, value: site.into() }, origin);
        }
    }
    function
}

fn may_change_site(function: &Function, context: &Context, inst: Inst, origin: Origin) -> bool {
    let stores_own_site = match inst {
        Inst::Call { func, .. } if !context.graph.summary(func).is_bundled => return true,
        Inst::Call { blames, .. } => blames,
        Inst::Unshare { .. } => true,
        Inst::CallExtern { callee, .. } => function.externs[callee as usize].kernel.is_none(),
        // A back end may check a doubtful truncation out of line, and come back.
        Inst::Convert { dst, from, .. } => from.is_float() && function.vars[dst].ty == Ty::I64,
        _ => false,
    };
    stores_own_site && function.site(origin).is_some()
}
