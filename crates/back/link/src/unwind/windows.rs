//! Unwind data for Windows on x86-64, which debuggers and exception handling walk the stack by.
//!
//! Every frame has one shape: `push rbp; mov rbp, rsp`, a push of each saved register, and then the rest of it. So the
//! data never needs the frame's size. Code before [`Frame::setup`] is left out, and so counts as a leaf.

use crate::{Frame, Module};

const VERSION: u8 = 1;
const RBP: u8 = 5;
const PUSH_NONVOLATILE: u8 = 0;
const ALLOCATE_LARGE: u8 = 1;
const ALLOCATE_SMALL: u8 = 2;
const SET_FRAME_POINTER: u8 = 3;
const SAVE_NONVOLATILE: u8 = 4;
const SAVE_VECTOR: u8 = 8;

/// The `.pdata` rows and the `.xdata` bytes of a module.
#[derive(Default)]
pub struct Unwind {
    pub functions: Vec<UnwindRow>,
    pub descriptions: Vec<u8>,
}

pub struct UnwindRow {
    pub piece: usize,
    /// Offsets within the piece.
    pub start: u32,
    pub end: u32,
    /// An offset in [`Unwind::descriptions`].
    pub description: u32,
}

impl Unwind {
    pub fn of(module: &Module<'_>) -> Self {
        let mut unwind = Self::default();
        (0..module.piece_count()).for_each(|piece| unwind.add(piece, module.code(piece)));
        unwind
    }

    /// Adds a row for `code`, unless it has no frame.
    pub fn add(&mut self, piece: usize, code: &crate::Code) {
        if code.frame.ready > 0 {
            let description = self.descriptions.len() as u32;
            self.functions.push(UnwindRow {
                piece,
                start: code.frame.setup,
                end: code.bytes.len() as u32,
                description,
            });
            self.descriptions.extend(describe(&code.frame));
        }
    }
}

fn describe(frame: &Frame) -> Vec<u8> {
    // Saved registers are found upward from a base, so the frame pointer is described as lying above them all.
    let vector_count = frame.saved_vectors.count_ones() as u8;
    let paragraphs = frame.saved.count_ones().div_ceil(2) as u8 + vector_count;
    let (pushed, linked) = (1, 4);
    let mut steps = vec![vec![pushed, PUSH_NONVOLATILE | RBP << 4]];
    match paragraphs {
        0 => {}
        1..=8 => steps.push(vec![linked, ALLOCATE_SMALL | (2 * paragraphs - 1) << 4]),
        _ => steps.push(vec![linked, ALLOCATE_LARGE, 2 * paragraphs, 0]),
    }
    steps.push(vec![linked, SET_FRAME_POINTER]);
    let mut offset = linked;
    for (register, place) in (0..16).filter(|register| frame.saved >> register & 1 != 0).zip(1..) {
        offset += if register < 8 { 1 } else { 2 };
        steps.push(vec![offset, SAVE_NONVOLATILE | register << 4, 2 * paragraphs - place, 0]);
    }
    let vectors = (0..16).filter(|register| frame.saved_vectors >> register & 1 != 0);
    for (register, place) in vectors.zip((0..vector_count).rev()) {
        offset = (frame.ready - frame.setup) as u8;
        steps.push(vec![offset, SAVE_VECTOR | register << 4, place, 0]);
    }

    let codes: Vec<u8> = steps.into_iter().rev().flatten().collect();
    let mut bytes = vec![VERSION, offset, codes.len() as u8 / 2, RBP | paragraphs << 4];
    bytes.extend(codes);
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}
