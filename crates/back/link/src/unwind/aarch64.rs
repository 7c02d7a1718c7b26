//! The DWARF rules for a frame of AArch64. Each starts with `stp x29, x30, [sp, #-16]!; mov x29, sp`.

use gimli::AArch64;

use super::dwarf::{FrameRules, Rule};
use crate::Frame;

pub const FRAMES: FrameRules =
    FrameRules { return_address: AArch64::X30, at_entry: &[Rule::Cfa(AArch64::SP, 0)], of: rules };

const INSTRUCTION_BYTES: u32 = 4;

fn rules(frame: &Frame) -> Vec<(u32, Rule)> {
    if frame.ready == 0 {
        return Vec::new();
    }
    let pushed = frame.setup + INSTRUCTION_BYTES;
    vec![
        (pushed, Rule::CfaOffset(16)),
        (pushed, Rule::Offset(AArch64::X29, -16)),
        (pushed, Rule::Offset(AArch64::X30, -8)),
        (pushed + INSTRUCTION_BYTES, Rule::CfaRegister(AArch64::X29)),
    ]
}
