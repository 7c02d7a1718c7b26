//! The DWARF rules for a frame of AArch64. Each starts with `stp x29, x30, [sp, #-16]!; mov x29, sp` and a push of each
//! pair of saved registers.

use gimli::{AArch64, Register};

use super::dwarf::{FrameRules, Rule};
use crate::Frame;

pub const FRAMES: FrameRules = FrameRules {
    frame_pointer: AArch64::X29,
    return_address: AArch64::X30,
    at_entry: &[Rule::Cfa(AArch64::SP, 0)],
    of: rules,
};

const INSTRUCTION_BYTES: u32 = 4;

fn rules(frame: &Frame) -> Vec<(u32, Rule)> {
    if frame.ready == 0 {
        return Vec::new();
    }
    let pushed = frame.setup + INSTRUCTION_BYTES;
    let mut rules = vec![
        (pushed, Rule::CfaOffset(16)),
        (pushed, Rule::Offset(AArch64::X29, -16)),
        (pushed, Rule::Offset(AArch64::X30, -8)),
        (pushed + INSTRUCTION_BYTES, Rule::CfaRegister(AArch64::X29)),
    ];
    let saved = (0..32).filter(|number| frame.saved >> number & 1 != 0);
    for (number, offset) in saved.zip((24..).step_by(8)) {
        rules.push((frame.ready, Rule::Offset(Register(number), -offset)));
    }
    for &offset in frame.returns.iter().filter(|&&offset| offset >= frame.ready) {
        let gone =
            [Rule::RememberState, Rule::Cfa(AArch64::SP, 0), Rule::Restore(AArch64::X29), Rule::Restore(AArch64::X30)];
        rules.extend(gone.map(|rule| (offset, rule)));
        rules.push((offset + INSTRUCTION_BYTES, Rule::RestoreState));
    }
    rules
}
