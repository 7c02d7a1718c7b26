//! What the runtime needs of the machine when a program stops.

use cerune_base::Target;
use cerune_link::{Code, Referent, call_table};
use cerune_pir::Image;

use crate::assembler::Assembler;
use crate::lir::*;

/// A C function that stores, at its argument, its caller's frame pointer and the addresses of the first function and
/// of the table of calls.
pub fn describe_stack(code: &mut Assembler, target: Target, image: &Image, functions: &[&Code]) {
    let words = if target == Target::Windows { RCX } else { RDI };
    code.listing.pool.words = call_table(image, functions);
    code.emit(Inst::store(Size::Quad, Rm::at(words, 0), RBP));
    for (offset, referent) in [(8, Referent::Function(image.functions[0].id)), (16, Referent::Constants)] {
        code.emit(Inst::new(Op::Lea, Size::Quad, RAX, Rm::Symbol(referent, 0)));
        code.emit(Inst::store(Size::Quad, Rm::at(words, offset), RAX));
    }
    code.emit(Inst::bare(Op::Ret));
}
