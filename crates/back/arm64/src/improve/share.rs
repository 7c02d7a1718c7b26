//! Within a block, uses an earlier constant or address in place of working it out again.
//!
//! Why it is safe: both registers are written once, in one block, and no source changes in between. So whenever the
//! second is written the first holds the same, and neither changes again before the block is next run.

use super::{Registers, is_same_work, is_steady};
use crate::lir::*;
use cerune_codegen::isa::Kind;

/// Keeping more at hand would cost more registers than it saves instructions.
const MOST_AVAILABLE: usize = 12;

pub(super) fn run(items: &mut [Item], registers: &mut Registers, available: &mut Vec<Inst>) {
    available.clear();
    for item in items {
        registers.apply_replacements(&mut item.inst);
        let inst = item.inst;
        if inst.kind() == Kind::Call {
            available.clear();
        }
        inst.each_register(|reg, role| {
            if role.writes() && !registers.is_written_once(reg) {
                available.retain(|earlier| !earlier.mentions(reg));
            }
        });
        let is_pure = matches!(
            inst.op,
            Op::Constant | Op::FloatConstant | Op::Address | Op::AddImmediate | Op::Add | Op::MultiplyAdd
        );
        if !is_pure || !registers.is_written_once(inst.d) || ![inst.n, inst.m, inst.a].into_iter().all(is_steady) {
            continue;
        }
        let found = available.iter().position(|earlier| is_same_work(earlier, &inst));
        // What was used last is kept longest.
        let kept = found.map_or(inst, |row| available.remove(row));
        if found.is_some() {
            registers.replace(inst.d, kept.d);
            item.delete();
        } else if available.len() == MOST_AVAILABLE {
            available.remove(0);
        }
        available.push(kept);
    }
}
