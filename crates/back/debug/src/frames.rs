//! How to find each caller's frame. Every frame starts with `push rbp; mov rbp, rsp` and a push of each saved register.

use gimli::write::{CallFrameInstruction as Rule, CommonInformationEntry, FrameDescriptionEntry, FrameTable};
use gimli::{Register, X86_64};

use crate::{ENCODING, Piece};

/// DWARF's number for each of the machine's general registers.
const REGISTERS: [u16; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
const PUSH_BYTES: u32 = 1;
const MOVE_BYTES: u32 = 3;

pub fn describe(pieces: &[Piece]) -> FrameTable {
    let mut common = CommonInformationEntry::new(gimli::Encoding { version: 1, ..ENCODING }, 1, -8, X86_64::RA);
    common.add_instruction(Rule::Cfa(X86_64::RSP, 8));
    common.add_instruction(Rule::Offset(X86_64::RA, -8));
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    for piece in pieces {
        let mut entry = FrameDescriptionEntry::new(piece.address(0), piece.code.bytes.len() as u32);
        if piece.code.frame.ready > 0 {
            add_rules(&mut entry, &piece.code.frame);
        }
        table.add_fde(common, entry);
    }
    table
}

fn add_rules(entry: &mut FrameDescriptionEntry, frame: &cerune_link::Frame) {
    entry.add_instruction(frame.setup + PUSH_BYTES, Rule::CfaOffset(16));
    entry.add_instruction(frame.setup + PUSH_BYTES, Rule::Offset(X86_64::RBP, -16));
    entry.add_instruction(frame.setup + PUSH_BYTES + MOVE_BYTES, Rule::CfaRegister(X86_64::RBP));
    let saved = (0..16).filter(|number| frame.saved >> number & 1 != 0);
    for (number, offset) in saved.zip((24..).step_by(8)) {
        entry.add_instruction(frame.ready, Rule::Offset(Register(REGISTERS[number]), -offset));
    }
    for &offset in frame.returns.iter().filter(|&&offset| offset >= frame.ready) {
        entry.add_instruction(offset, Rule::RememberState);
        entry.add_instruction(offset, Rule::Cfa(X86_64::RSP, 8));
        entry.add_instruction(offset + 1, Rule::RestoreState);
    }
}
