//! DWARF for native code: lines, functions and unwinding, and without `-O` the variables and their types.
//!
//! Each run of functions from one file is a compilation unit of its own, written in parallel and then joined.
//! Bundled code gets unwinding only, so that a debugger steps over it. Paths count from the entry file's folder.

mod lines;
mod sections;
mod types;
mod unit;

use cerune_base::{FileId, FuncId};
use cerune_hir::{Instance, Program};
use cerune_link::unwind::dwarf::{FrameRules, Written};
use cerune_link::{Code, DebugSection};
use cerune_pir::Image;
use gimli::write::{Address, Sections};
use gimli::{Encoding, Format};
use rayon::prelude::*;

const ENCODING: Encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 4 };
const FUNCTIONS_PER_UNIT: usize = 256;

/// One function of the image.
#[derive(Clone, Copy)]
struct Piece<'a> {
    position: usize,
    info: &'a cerune_pir::FunctionInfo,
    /// The function whose source it is made from.
    func: FuncId,
    code: &'a Code,
    /// `None` for bundled code and glue.
    file: Option<FileId>,
}

impl Piece<'_> {
    fn address(&self, offset: u32) -> Address {
        Address::Symbol { symbol: self.position, addend: offset.into() }
    }
}

/// `functions` are in the order of the image, and were compiled with their origins.
pub fn describe(program: &dyn Program, frames: &FrameRules, image: &Image, functions: &[&Code]) -> Vec<DebugSection> {
    let file_of = |func| {
        let signature =
            (!matches!(program.pool().instance(func), Instance::Glue { .. })).then(|| program.signature(func))?;
        (!signature.source.is_bundled()).then_some(signature.file)
    };
    let pieces = image.functions.iter().zip(functions).enumerate();
    let pieces = pieces.map(|(position, (info, code))| {
        let func = program.pool().unspecialized(info.id);
        Piece { position, info, func, code, file: file_of(func) }
    });
    let pieces: Vec<_> = pieces.collect();
    let units: Vec<_> =
        pieces.chunk_by(|left, right| left.file == right.file).flat_map(|run| run.chunks(FUNCTIONS_PER_UNIT)).collect();
    let written = units.into_par_iter().with_max_len(1).map(|pieces| {
        let mut sections = Sections::new(Written::default());
        let unit =
            pieces[0].file.map(|file| unit::describe(program, frames.frame_pointer, file, pieces).write(&mut sections));
        let codes = pieces.iter().map(|piece| (piece.position, piece.code));
        let table = frames.table(gimli::DW_EH_PE_absptr, codes);
        let done = unit.transpose().and_then(|_| table.write_debug_frame(&mut sections.debug_frame));
        done.expect("what we describe fits DWARF");
        sections
    });
    sections::join(written.collect())
}
