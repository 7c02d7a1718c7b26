//! The machine's stages of one program.

use cerune_base::Target;
use cerune_native::Piece;
use cerune_pir::Program;

use crate::format::{Calls, Contents, read};
use crate::listing::{Listing, Stage};
use crate::places::{Locator, Place, Subject};

pub(crate) struct Machine {
    pub lir: Option<Listing>,
    pub assembly: Option<Listing>,
    /// One for each section of either listing.
    pub pieces: Vec<Piece>,
}

impl Machine {
    /// `stages` are those of the LIR and of the assembly, if they are wanted.
    pub fn of(
        locator: &Locator,
        target: Target,
        program: &Program,
        nodes: &[Place],
        stages: [Option<Stage>; 2],
    ) -> Self {
        let (options, place) = (locator.compilation.native_options(true), |at| locator.compilation.place(at));
        let (text, pieces) = cerune_native::assembly_in_pieces(target, options, program, &place);
        let mut subjects = locator.subjects(&program.image);
        let routines = pieces[subjects.len()..].iter();
        subjects.extend(routines.map(|piece| Subject { name: format!("x64::{}", piece.symbol).into(), place: None }));

        let calls = |(piece, function): (&Piece, &cerune_pir::Function)| {
            let rows = piece.rows.iter().filter(|row| !row.bytes.is_empty() && !function.inlined.is_empty());
            Calls::from_order(rows.filter_map(|row| {
                let node = row.origin.ok()?;
                let call = row.site.filter(|&site| site != node).map(|call| locator.node(call));
                Some((program.image.numbering.number(node), call))
            }))
        };
        let calls: Vec<_> = pieces.iter().zip(&program.functions).map(calls).collect();
        let contents = Contents { nodes, subjects: &subjects, calls: &Vec::from_iter(&calls) };
        let (lir, assembly) = rayon::join(
            || Some(read(stages[0]?, cerune_native::lir(target, options, program, &place), contents)),
            || Some(read(stages[1]?, text, contents)),
        );
        Self { lir, assembly, pieces }
    }
}

/// Appends `bytes` in hexadecimal, with spaces between.
pub(crate) fn push_hex(out: &mut String, bytes: &[u8]) {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    for (position, &byte) in bytes.iter().enumerate() {
        out.extend((position > 0).then_some(' '));
        out.extend([byte >> 4, byte & 15].map(|digit| char::from(DIGITS[usize::from(digit)])));
    }
}
