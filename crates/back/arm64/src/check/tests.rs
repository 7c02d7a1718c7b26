//! Breaks correct machine code, and sees the checker object.

use cerune_base::Target;
use cerune_codegen::Options;
use cerune_codegen::isa::{Backend, Kind};

use crate::Compiler;
use crate::lir::*;

/// It has neighbouring accesses, a shifted operand, a large constant in a loop, checks, a choice, counts and a call.
const PROGRAM: &str = "
platform linux-aarch64
entry @f
stop @other
data &state 2048 \"\"
fn @f(%p: ptr, %x: i64, %y: i64) -> i64 {
b0:
  %f: f64 = convert i64 %y
  jump b1
b1:
  %a: i64 = load raw [%p + 16]
  %b: i64 = load raw [%p + 24]
  %scaled: i64 = shl %b, 3
  %sum: i64 = add %a, %scaled
  %mixed: i64 = mul %sum, 81985529216486895
  %y: i64 = checked sub %y, %mixed
  %least: i64 = select lt i64 %a, %y then %a else %y
  store i64 raw [%p + 32], %least
  store i64 raw [%p + 40], %b
  %p: ptr = unshare %p, @other
  %f: f64 = mul %f, %f
  release %p, @other
  %p: ptr = call @other(%p)
  %x: i64 = sub %x, 1
  branch ne i64 %x, 0 then b1 else b2
b2:
  store f64 raw [%p], %f
  return %y
}
fn @other(%p: ptr) -> ptr {
b0:
  return %p
}
";

/// Spoils each instruction that is `wanted`, one at a time, with and without `-O`.
#[track_caller]
fn assert_found(wanted: impl Fn(&Inst) -> bool, spoil: impl Fn(&mut Vec<Inst>, usize)) {
    let function = cerune_pir::parse(PROGRAM).unwrap_or_else(|error| panic!("{error}")).functions.swap_remove(0);
    let mut tried = 0;
    for optimize in [false, true] {
        let mut compiler = Compiler::new(Target::Arm64Linux, Options { optimize, ..Options::default() });
        let reference = compiler.generate(&function).1.unwrap();
        let Compiler { settings, assembler, .. } = &mut compiler;
        assert_eq!(super::compare(&reference, &function, settings, assembler), Ok(()));
        let sound = assembler.written.clone();
        // The test of the stack's limit, which comes before the loop, is not checked.
        let body = sound.iter().position(|inst| inst.op == Op::SignedToFloat).unwrap();
        for position in (body..sound.len()).filter(|&position| wanted(&sound[position])) {
            assembler.written.clone_from(&sound);
            spoil(&mut assembler.written, position);
            let verdict = super::compare(&reference, &function, settings, assembler);
            assert!(verdict.is_err(), "{:?} at {position}, with optimize = {optimize}", sound[position]);
            tried += 1;
        }
    }
    assert!(tried > 0, "the program has no such instruction");
}

#[test]
fn a_turned_condition_is_found() {
    let is_conditional = |inst: &Inst| inst.kind() == Kind::Branch || inst.op == Op::Choose;
    assert_found(is_conditional, |insts, at| insts[at].condition = insts[at].condition.negated());
}

#[test]
fn spoilt_flags_are_found() {
    let spoiler = Inst::new(Op::FloatCompare, Size::Double, ZR, V31, V31);
    assert_found(|inst| matches!(inst.op, Op::JumpIf | Op::Choose), |insts, at| insts.insert(at, spoiler));
}

#[test]
fn a_pair_in_the_wrong_order_is_found() {
    let is_used = |inst: &Inst| matches!(inst.op, Op::LoadPair | Op::StorePair) && inst.n != SP;
    assert_found(is_used, |insts, at| (insts[at].d, insts[at].a) = (insts[at].a, insts[at].d));
}

#[test]
fn a_register_that_is_not_restored_is_found() {
    let is_restore = |inst: &Inst| inst.op == Op::LoadPair && inst.n == SP;
    assert_found(is_restore, |insts, at| (insts[at].d, insts[at].a) = (X16, X17));
}

#[test]
fn a_wrong_shift_of_a_merged_operand_is_found() {
    assert_found(|inst| inst.op == Op::Add && inst.amount == 3, |insts, at| insts[at].amount = 2);
}

#[test]
fn a_wrong_part_of_a_constant_is_found() {
    assert_found(|inst| inst.op == Op::MoveKeep, |insts, at| insts[at].immediate ^= 1);
}

#[test]
fn a_narrowed_operation_is_found() {
    let is_arithmetic = |inst: &Inst| matches!(inst.op, Op::Multiply | Op::SubFlags | Op::Choose | Op::FloatMultiply);
    assert_found(is_arithmetic, |insts, at| insts[at].size = Size::Word);
}
