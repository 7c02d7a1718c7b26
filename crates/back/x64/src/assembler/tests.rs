//! Holds the encoding of every operation, at every size and with awkward operands, to what `iced-x86` decodes.

use cerune_base::{NodeRef, Target};
use cerune_codegen::text::Naming;
use cerune_link::Referent;
use iced_x86::{Decoder, Formatter, GasFormatter, NumberBase};

use super::Assembler;
use crate::lir::*;
use crate::syntax;

const EDGES: [i64; 11] = [0, 1, -1, 127, 128, -128, -129, 32767, -32768, i32::MAX as i64, i32::MIN as i64];

struct Nameless;

impl Naming for Nameless {
    fn target(&self) -> Target {
        Target::Linux
    }

    fn referent(&self, _: Referent, _: &mut String) {}

    fn label(&self, _: Label, _: &mut String) {}

    fn node_number(&self, _: NodeRef) -> u32 {
        0
    }
}

fn decoded(bytes: &[u8], formatter: &mut GasFormatter) -> String {
    let (instruction, mut text) = (Decoder::new(64, bytes, 0).decode(), String::new());
    assert_eq!(instruction.len(), bytes.len(), "{bytes:02x?}");
    formatter.format(&instruction, &mut text);
    text
}

/// The mnemonic and the operands.
fn parts(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

/// Whether `reg` and `rm` are vector registers.
fn classes(op: Op) -> (bool, bool) {
    match op {
        Op::IntegerToSingle | Op::IntegerToDouble | Op::BitsToFloat | Op::FloatToBits => (true, false),
        Op::SingleToInteger | Op::DoubleToInteger => (false, true),
        _ => [(false, false), (true, true)][usize::from((Op::FloatMove as u8..Op::Push as u8).contains(&(op as u8)))],
    }
}

fn sizes(op: Op) -> &'static [Size] {
    match op {
        Op::SignExtendLong => &[Size::Quad],
        Op::Lea | Op::MultiplyImmediate => &Size::ALL[2..],
        _ if op.form().sizing == Sizing::Integer && op.form().opcode <= 0xff => &Size::ALL,
        _ => &Size::ALL[2..],
    }
}

fn random_instruction(op: Op, rng: &mut fastrand::Rng) -> Inst {
    let (form, (reg_is_float, rm_is_float)) = (op.form(), classes(op));
    let size = *rng.choice(sizes(op)).unwrap();
    let register = |is_float: bool, rng: &mut fastrand::Rng| Reg(rng.u32(..16) + XMM0.0 * u32::from(is_float));
    let (index, offset) = (register(false, rng), rng.choice(EDGES).unwrap() as i32);
    let rm = match rng.u8(..3) {
        0 if !matches!(op, Op::Lea | Op::Exchange) => Rm::Reg(register(rm_is_float, rng)),
        1 if index != RSP => Rm::indexed(register(false, rng), index, rng.u8(..4), offset),
        _ => Rm::at(register(false, rng), offset),
    };
    // The decoder shortens `imul $n, r, r`.
    let avoided = if op == Op::MultiplyImmediate { rm } else { Rm::None };
    let spare = 64 - 8 * size.bytes();
    let immediate = match form.immediate {
        _ if op == Op::Constant => rng.choice(EDGES).unwrap() << rng.choice([0, 1, 2, 32]).unwrap(),
        Immediate::Byte => rng.i64(8..32).pow(rng.u32(0..2) | u32::from(reg_is_float)),
        _ => rng.choice(EDGES).unwrap() << spare >> spare,
    };
    let reg = if matches!(form.shape, Shape::Digit(_)) { Reg::NONE } else { register(reg_is_float, rng) };
    let reg = if avoided == Rm::Reg(reg) { Reg(reg.0 ^ 1) } else { reg };
    Inst::new(op, size, reg, rm).with(immediate).when(*rng.choice(Condition::ALL).unwrap())
}

fn formatter() -> GasFormatter {
    let mut formatter = GasFormatter::new();
    let options = formatter.options_mut();
    options.set_number_base(NumberBase::Decimal);
    options.set_gas_show_mnemonic_size_suffix(true);
    options.set_space_after_operand_separator(true);
    options.set_signed_immediate_operands(true);
    formatter
}

#[test]
fn every_encoding_decodes_to_its_text() {
    let mut formatter = formatter();
    let (mut rng, mut assembler) = (fastrand::Rng::with_seed(1), Assembler::new(false));
    let is_standalone = |op: &&Op| {
        !matches!(op.form().shape, Shape::Pseudo | Shape::Relative) && !matches!(op, Op::StoreSite | Op::Lock)
    };
    for &op in Op::ALL.iter().filter(is_standalone) {
        for _ in 0..500 {
            let inst = random_instruction(op, &mut rng);
            assembler.start(0);
            assembler.emit(inst);
            let bytes = assembler.finish().bytes;
            let (theirs, mut ours) = (decoded(&bytes, &mut formatter), String::new());
            if op.form().shape == Shape::Bare {
                assert!(theirs.starts_with(op.form().mnemonic), "{op:?} decodes as `{theirs}`");
                break;
            }
            // The decoder shows all immediates as signed.
            let is_unsigned = op == Op::Constant && fits_u32(inst.immediate);
            syntax::instruction(&inst, &bytes, &Nameless, &mut ours);
            if is_unsigned {
                ours = ours.replacen(&inst.immediate.to_string(), &(inst.immediate as i32).to_string(), 1);
            }
            let ((our_mnemonic, our_operands), (mnemonic, operands)) = (parts(&ours), parts(&theirs));
            let is_same_mnemonic = mnemonic == our_mnemonic
                || [(mnemonic, our_mnemonic), (our_mnemonic, mnemonic)]
                    .iter()
                    .any(|(long, short)| long.strip_suffix(['b', 'l', 'q']) == Some(short));
            assert!(is_same_mnemonic && operands == our_operands, "`{ours}` decodes as `{theirs}`");
        }
    }
}

#[test]
fn every_packed_encoding_decodes_to_its_text() {
    use crate::vector::PackedMnemonic::{self, *};
    use crate::vector::{Encoding, Operands, Packed};
    let (mut formatter, mut assembler, mut rng) = (formatter(), Assembler::new(false), fastrand::Rng::with_seed(2));
    for &mnemonic in PackedMnemonic::ALL {
        let encodings: &[Encoding] = match mnemonic {
            zeroupper => &[Encoding::Vex128],
            inserti128 | extracti128 | permq => &[Encoding::Vex256],
            movd | movd_store | movq | movq_store | pinsrw | pextrw => &[Encoding::Legacy, Encoding::Vex128],
            _ if mnemonic.is_sse2() => &[Encoding::Legacy, Encoding::Vex128, Encoding::Vex256],
            _ => &[Encoding::Vex128, Encoding::Vex256],
        };
        let (operands, gives_bits) =
            (mnemonic.form().operands, matches!(mnemonic, pextrw | pmovmskb | movmskps | movmskpd));
        for _ in 0..100 {
            let [reg, source, other] = [(); 3].map(|()| Reg::float(rng.u32(..16)));
            let [base, index] = [(); 2].map(|()| *rng.choice(&[RAX, RDX, RBP, RSI, R8, R11]).unwrap());
            let needs_register = gives_bits || matches!(operands, Operands::Shift(_) | Operands::Narrowing);
            let rm = match () {
                () if operands == Operands::Bare => Rm::None,
                () if needs_register
                    || rng.bool() && !matches!(mnemonic, movd | movd_store | movups_store | pinsrw) =>
                {
                    other.into()
                }
                () => Rm::indexed(base, index, rng.u8(..4), rng.choice(EDGES).unwrap() as i32),
            };
            let immediate = if operands == Operands::Blend { rng.u8(..) & 0xf0 } else { rng.u8(32..128) };
            let (reg, encoding) = (if gives_bits { R11 } else { reg }, *rng.choice(encodings).unwrap());
            let reg = if matches!(operands, Operands::Shift(_) | Operands::Bare) { XMM0 } else { reg };
            let inst = Packed { mnemonic, encoding, reg, source, rm, immediate }.into();
            assembler.start(0);
            assembler.emit(inst);
            let (bytes, mut ours) = (assembler.finish().bytes, String::new());
            syntax::instruction(&inst, &bytes, &Nameless, &mut ours);
            // The decoder spells out the width of a narrowing, which its register shows anyway.
            let theirs = decoded(&bytes, &mut formatter);
            let (name, rest) = parts(&theirs);
            let name = if operands == Operands::Narrowing { name.trim_end_matches(['x', 'y']) } else { name };
            assert_eq!((name, rest), parts(ours.trim_start_matches("{vex3} ")));
        }
    }
}

#[test]
fn jumps_reach_their_labels_from_either_side_of_the_short_range() {
    for gap in 120..135 {
        let mut assembler = Assembler::new(false);
        let (before, after) = (assembler.new_label(), assembler.new_label());
        assembler.emit(Inst::label(before));
        assembler.emit(Inst::jump_if(Condition::Less, after));
        (6..gap).for_each(|_| assembler.emit(Inst::bare(Op::Ret)));
        for inst in [Inst::jump_if(Condition::Less, before), Inst::jump(before), Inst::jump(after), Inst::label(after)]
        {
            assembler.emit(inst);
        }
        let (bytes, end) = (&assembler.finish().bytes, assembler.offset().into());
        let jumps = Decoder::new(64, bytes, 0).into_iter().filter(|instruction| instruction.len() > 1);
        assert_eq!(Vec::from_iter(jumps.map(|jump| jump.near_branch_target())), [end, 0, 0, end]);
    }
}
