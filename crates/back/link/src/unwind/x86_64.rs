//! The DWARF rules for a frame of x86-64. Each starts with `push rbp; mov rbp, rsp` and a push of each saved register.

use gimli::{Register, X86_64};

use super::dwarf::{FrameRules, Rule};
use crate::Frame;

pub const FRAMES: FrameRules = FrameRules {
    frame_pointer: X86_64::RBP,
    return_address: X86_64::RA,
    at_entry: &[Rule::Cfa(X86_64::RSP, 8), Rule::Offset(X86_64::RA, -8)],
    of: rules,
};

/// DWARF's number for each of the machine's general registers.
const REGISTERS: [u16; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
const PUSH_BYTES: u32 = 1;
const MOVE_BYTES: u32 = 3;
const RETURN_BYTES: u32 = 1;

fn rules(frame: &Frame) -> Vec<(u32, Rule)> {
    if frame.ready == 0 {
        return Vec::new();
    }
    let pushed = frame.setup + PUSH_BYTES;
    let mut rules = vec![
        (pushed, Rule::CfaOffset(16)),
        (pushed, Rule::Offset(X86_64::RBP, -16)),
        (pushed + MOVE_BYTES, Rule::CfaRegister(X86_64::RBP)),
    ];
    let saved = (0..16).filter(|number| frame.saved >> number & 1 != 0);
    for (number, offset) in saved.zip((24..).step_by(8)) {
        rules.push((frame.ready, Rule::Offset(Register(REGISTERS[number]), -offset)));
    }
    for &offset in frame.returns.iter().filter(|&&offset| offset >= frame.ready) {
        rules.push((offset, Rule::RememberState));
        rules.push((offset, Rule::Cfa(X86_64::RSP, 8)));
        rules.push((offset + RETURN_BYTES, Rule::RestoreState));
    }
    rules
}
