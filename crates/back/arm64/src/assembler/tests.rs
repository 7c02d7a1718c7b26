//! Holds the encoding of every operation, at every size and with awkward operands, to what LLVM makes of its text.

use std::process::Command;

use cerune_base::{FuncId, NodeRef, Symbol};
use cerune_codegen::text::Naming;
use cerune_link::Referent;
use fastrand::Rng;
use object::{Object, ObjectSection};

use super::{Assembler, Reach, constant_length};
use crate::lir::immediate::{fits_arithmetic, float_field, mask_fields};
use crate::lir::*;
use crate::syntax;

const LLVM: &str = "llvm-mc-19";
const TRIES: usize = 300;

/// Every site is 0, and every symbol is from outside, so that both sides leave those fields blank.
struct Names(cerune_base::Target);

impl Naming for Names {
    fn target(&self) -> cerune_base::Target {
        self.0
    }

    fn referent(&self, _: Referent, out: &mut String) {
        out.push_str("outside");
    }

    fn label(&self, label: Label, out: &mut String) {
        out.push_str(&format!("Lplace{}", label.0));
    }

    fn node_number(&self, _: NodeRef) -> u32 {
        0
    }
}

fn assert_llvm_agrees(assembler: &mut Assembler) {
    let (ours, folder) = (assembler.finish().bytes, tempfile::tempdir().unwrap());
    assert!(assembler.needed_reach <= assembler.reach);
    for (target, section) in [(cerune_base::Target::Arm64Linux, ".text"), (cerune_base::Target::Arm64Darwin, "__text")]
    {
        let spell = |inst: &Inst| {
            let mut text = String::new();
            syntax::instruction(inst, &Names(target), &mut text);
            text + "\n"
        };
        let (source, object) = (folder.path().join("all.s"), folder.path().join("all.o"));
        std::fs::write(&source, String::from_iter(assembler.listing.lines.iter().map(|line| spell(&line.inst))))
            .unwrap();
        let words = ["-triple", target.name(), "-filetype=obj", "-o"];
        let Ok(output) = Command::new(LLVM).args(words).arg(&object).arg(&source).output() else {
            assert!(std::env::var_os("CI").is_none(), "{LLVM} is missing");
            return eprintln!("skipped: {LLVM} is missing");
        };
        assert_eq!(Vec::from_iter(String::from_utf8_lossy(&output.stderr).lines().take(30)).join("\n"), "");
        let file = std::fs::read(object).unwrap();
        let file = object::File::parse(&file[..]).unwrap();
        let theirs = file.section_by_name(section).unwrap().data().unwrap();
        assert_eq!(ours.len(), theirs.len());
        for line in assembler.listing.lines.iter().filter(|line| line.inst.op != Op::Label) {
            let word = |bytes: &[u8]| u32::from_le_bytes(*bytes[line.offset as usize..].first_chunk().unwrap());
            assert!(
                word(&ours) == word(theirs),
                "{:08x} should be {:08x}: {}",
                word(&ours),
                word(theirs),
                spell(&line.inst)
            );
        }
    }
}

/// Each repeating, rotated run of ones in this many bits.
fn all_masks(width: u32) -> impl Iterator<Item = i64> {
    let periods = [2, 4, 8, 16, 32, 64].into_iter().filter(move |&period| period <= width);
    periods.flat_map(move |period| {
        let all = u64::MAX / (u64::MAX >> (64 - period));
        (1..period).flat_map(move |ones| (0..period).map(move |by| (((1 << ones) - 1) * all).rotate_right(by) as i64))
    })
}

fn sizes(op: Op) -> &'static [Size] {
    match (op, op.form().sizing) {
        _ if (Op::VectorMultiply as u8..=Op::PairwiseMaximum as u8).contains(&(op as u8)) => &Size::ALL[..3],
        _ if op.form().shape == Shape::LaneShift => &Size::ALL[..4],
        (Op::Load | Op::Store, _) | (_, Sizing::Lanes | Sizing::Element) => &Size::ALL[..4],
        (Op::LoadSigned, _) => &Size::ALL[..3],
        (Op::FloatLoad | Op::FloatStore, _) => &Size::ALL,
        (Op::FloatLoadPair | Op::FloatStorePair, _) => &Size::ALL[2..],
        _ => &Size::ALL[2..4],
    }
}

/// Whether `d`, and the other registers, are vector registers.
fn classes(op: Op) -> (bool, bool) {
    match op {
        Op::FloatToSigned | Op::FloatToUnsigned | Op::FloatToBits => (false, true),
        Op::SignedToFloat | Op::UnsignedToFloat | Op::BitsToFloat | Op::Spread | Op::LoadWithinPage => (true, false),
        Op::FloatLoad | Op::FloatStore | Op::FloatLoadPair | Op::FloatStorePair => (true, false),
        _ if (Op::FloatMove as u8..=Op::SumBytes as u8).contains(&(op as u8)) => (true, true),
        _ => (false, false),
    }
}

fn random_instruction(op: Op, rng: &mut Rng) -> Inst {
    let (Form { spelling, shape, .. }, size) = (op.form(), *rng.choice(sizes(op)).unwrap());
    let mut numbers = Vec::from_iter(0..31);
    rng.shuffle(&mut numbers);
    let (first_is_float, others_are_floats) = classes(op);
    let [d, n, m, a] = [0, 1, 2, 3].map(|row| {
        let letter = ["d", "n", "m", "a"][row];
        let is_used = ["$", "%"].iter().any(|sign| spelling.contains(&format!("{sign}{letter}")))
            || (letter == "n" && spelling.contains("$@"));
        let is_float = if row == 0 || (row == 3 && *shape == Shape::Pair) { first_is_float } else { others_are_floats };
        if is_used { Reg(numbers[row] + V0.0 * u32::from(is_float)) } else { ZR }
    });
    let inst = Inst::new(op, size, d, n, m).and(a);
    let (amount, condition) = (rng.u32(..size.bits()), *rng.choice(Condition::ALL).unwrap());
    match shape {
        Shape::Modified if op != Op::Move => with_modifier(inst, amount, rng),
        Shape::Immediate => {
            let n = if size == Size::Double && rng.bool() { SP } else { n };
            Inst { n, ..inst.with(rng.i64(-4095..=4095) << rng.choice([0, 12]).unwrap()) }
        }
        Shape::Mask => inst.with(all_masks(size.bits()).nth(rng.usize(..1302)).unwrap()),
        Shape::Wide => inst.with(rng.u16(..)).by(amount & !15),
        Shape::Field => inst.by(amount * rng.u32(..2)).with(1 << rng.u32(..=(size.bits() - amount).ilog2())),
        Shape::Shift => inst.by(amount),
        Shape::LaneShift => inst.by(amount.max(1)),
        Shape::Window => inst.by(amount % 16),
        Shape::Choice if !first_is_float && rng.bool() => Inst { n: ZR, m: ZR, ..inst.when(condition) },
        Shape::Choice => inst.when(condition),
        Shape::SmallFloat => {
            let value = f64::from(rng.i32(16..32) * rng.choice([-1, 1]).unwrap()) * 2_f64.powi(rng.i32(-7..=0));
            inst.with(if size == Size::Word { (value as f32).to_bits().into() } else { value.to_bits() as i64 })
        }
        Shape::Memory | Shape::Pair => with_address(inst, Reg(numbers[2]), rng),
        Shape::Linked if matches!(op, Op::SiteLow | Op::SiteHigh) => inst.naming(Referent::FirstNode(FuncId(0))),
        Shape::Linked => inst.naming(Referent::Constants).with(8 * rng.i64(0..3)),
        _ => inst,
    }
}

fn with_modifier(inst: Inst, amount: u32, rng: &mut Rng) -> Inst {
    let is_sum = (Op::Add as u8..=Op::Compare as u8).contains(&(inst.op as u8));
    match *rng.choice(&Modifier::ALL[..Modifier::StepBefore as usize]).unwrap() {
        Modifier::Whole if is_sum && inst.size == Size::Double => Inst { n: SP, ..inst.modified(Modifier::Whole, 0) },
        Modifier::Whole => Inst { m: ZR, ..inst },
        modifier if modifier.extension().is_some() => {
            if is_sum {
                inst.modified(modifier, amount % 5)
            } else {
                inst
            }
        }
        Modifier::Rotated if is_sum || inst.op == Op::Negate => inst,
        modifier => inst.modified(modifier, amount),
    }
}

fn with_address(inst: Inst, index: Reg, rng: &mut Rng) -> Inst {
    let (bytes, is_pair) = (i64::from(inst.size.bytes()), inst.op.form().shape == Shape::Pair);
    let inst = Inst { n: if rng.u8(..4) == 0 { SP } else { inst.n }, ..inst };
    let near = inst.with(if is_pair { rng.i64(-64..64) * bytes } else { rng.i64(-256..256) });
    match rng.u8(..6) {
        0 => near.modified(Modifier::StepBefore, 0),
        1 => near.modified(Modifier::StepAfter, 0),
        2 if !is_pair => Inst { m: index, ..inst.by(inst.size as u32 * rng.u32(..2)) },
        3 if !is_pair => inst.with(rng.i64(0..4096) * bytes),
        4 if !inst.d.is_float() && inst.op != Op::LoadSigned => Inst { d: ZR, ..near },
        _ => near,
    }
}

#[test]
fn every_encoding_is_that_of_its_text() {
    let (mut rng, mut assembler) = (Rng::with_seed(1), Assembler::new(true));
    assembler.start(0, Reach::Short);
    for &op in Op::ALL.iter().filter(|op| !matches!(op.form().shape, Shape::Pseudo | Shape::Relative)) {
        (0..TRIES).for_each(|_| assembler.put(random_instruction(op, &mut rng)));
    }
    for size in [Size::Word, Size::Double] {
        all_masks(size.bits()).for_each(|mask| assembler.put(Inst::immediate(Op::OrImmediate, size, X1, ZR, mask)));
    }
    for op in [Op::Jump, Op::Call] {
        assembler.put(Inst::bare(op).naming(Referent::Named(Symbol::intern("outside"))));
    }
    assert_llvm_agrees(&mut assembler);
}

fn all_branches(label: Label) -> Vec<Inst> {
    let on = |op, size, condition| Inst::unary(op, size, ZR, X17).when(condition).to(label);
    let mut all = Vec::from_iter(Condition::ALL.iter().map(|&condition| Inst::jump_if(condition, label)));
    for condition in [Condition::Equal, Condition::NotEqual] {
        all.extend([Size::Word, Size::Double].map(|size| on(Op::JumpIfZero, size, condition)));
        all.extend([0, 31, 32, 63].map(|bit| on(Op::JumpIfBit, Size::Double, condition).by(bit)));
    }
    all.extend([Condition::Less, Condition::GreaterOrEqual].map(|sign| on(Op::JumpIfNegative, Size::Double, sign)));
    all.push(Inst::jump(label));
    all
}

#[test]
fn every_branch_leads_to_its_label_both_ways() {
    let mut assembler = Assembler::new(true);
    assembler.start(1, Reach::Short);
    assembler.emit_all(&all_branches(Label(0)));
    assembler.emit(Inst::label(Label(0)));
    assembler.emit_all(&all_branches(Label(0)));
    assert_llvm_agrees(&mut assembler);
}

#[test]
fn a_branch_asks_for_more_reach_just_past_its_range() {
    let mut assembler = Assembler::new(false);
    let on_bit = Inst::unary(Op::JumpIfBit, Size::Double, ZR, X0).to(Label(0));
    let on_flags = Inst::jump_if(Condition::Less, Label(0));
    for (branch, range, further) in [(on_bit, 1 << 13, Reach::Usual), (on_flags, 1 << 18, Reach::Far)] {
        for distance in [range - 1, range, -range, -range - 1] {
            assembler.start(1, Reach::Short);
            assembler.emit(branch);
            assembler.draft.labels[Label(0)] = if distance > 0 { 4 * distance as u32 } else { 0 };
            assembler.words.resize(1 + i32::abs(distance) as usize, assembler.words[0]);
            assembler.branches[0].0 = (-distance).max(0) as u32;
            assembler.finish();
            let expected = if (-range..range).contains(&distance) { Reach::Short } else { further };
            assert_eq!(assembler.needed_reach, expected, "{branch:?} over {distance}");
        }
    }
}

#[test]
fn only_what_fits_is_taken_as_an_immediate() {
    let (mut rng, masks) = (Rng::with_seed(2), Vec::from_iter(all_masks(64)));
    assert_eq!(masks.len(), 5334);
    for &mask in &masks {
        let near = mask ^ 1 << rng.u32(..64);
        assert_eq!(mask_fields(near, Size::Double).is_some(), masks.contains(&near), "{near:#x}");
    }
    let fits = |value: f64| float_field(value.to_bits() as i64, Size::Double).is_some();
    assert_eq!(
        [0.125, -31.0, 0.0, 0.124, 32.0, 1.03125, f64::NAN].map(fits),
        [true, true, false, false, false, false, false]
    );
    assert_eq!(
        [4095, -4096, 4097, 0xff_f000, 1 << 24, i64::MIN].map(fits_arithmetic),
        [true, true, false, true, false, false]
    );
    assert_eq!(
        [0, -1, 0xffff_0000, 0xffff_ffff, 0x1_2345, -0x1_2345, 0x1234_5678_9abc].map(constant_length),
        [1, 1, 1, 1, 2, 2, 3]
    );
}
