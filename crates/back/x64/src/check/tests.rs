//! Breaks correct machine code, and sees the checker object.

use std::fmt::Write;

use cerune_base::Target;
use cerune_check::Reason;
use cerune_codegen::Options;
use cerune_codegen::isa::Backend;
use cerune_pir::Function;
use fastrand::Rng;

use super::Reference;
use crate::Compiler;
use crate::abi::{CALLEE_SAVED, CALLER_SAVED};
use crate::lir::*;

/// A compiled function that has passed the check.
struct Compiled {
    function: Function,
    compiler: Compiler,
    reference: Reference,
    insts: Vec<Inst>,
}

impl Compiled {
    /// `body` has the parameters `%p`, `%x` and `%y`, gives an `i64`, and may call `@other`.
    fn new(optimize: bool, body: &str) -> Self {
        let text = format!(
            "platform linux\nentry @f\nstop @other\ndata &state 2048 \"\"\n\
             fn @f(%p: ptr, %x: i64, %y: i64) -> i64 {{\nb0:\n{body}\n}}\n\
             fn @other(%p: ptr) -> ptr {{\nb0:\n return %p\n}}\n"
        );
        let function = cerune_pir::parse(&text).unwrap_or_else(|error| panic!("{error}")).functions.swap_remove(0);
        let mut compiler = Compiler::new(Target::Linux, Options { optimize, ..Options::default() });
        let reference = compiler.generate(&function).1.unwrap();
        assert_eq!(super::compare(&reference, &function, &compiler.settings, &compiler.assembler), Ok(()));
        Self { insts: compiler.assembler.written.clone(), function, compiler, reference }
    }

    fn objection(&mut self, spoil: impl FnOnce(&mut Vec<Inst>)) -> Option<Reason> {
        let Compiler { settings, assembler, .. } = &mut self.compiler;
        assembler.written.clone_from(&self.insts);
        spoil(&mut assembler.written);
        super::compare(&self.reference, &self.function, settings, assembler).err().map(|objection| objection.reason)
    }

    fn positions(&self, wanted: impl Fn(&Inst) -> bool) -> Vec<usize> {
        let positions = Vec::from_iter((0..self.insts.len()).filter(|&position| wanted(&self.insts[position])));
        assert!(!positions.is_empty(), "no such instruction in {:#?}", self.insts);
        positions
    }

    fn first(&self, op: Op) -> usize {
        self.positions(|inst| inst.op == op)[0]
    }
}

/// A loop with more values than registers, around calls, counts, checks and choices. Every value reaches the result.
fn crowded(seed: u64, optimize: bool) -> Compiled {
    const VALUES: usize = 15;
    let (mut rng, mut body) = (Rng::with_seed(seed), String::new());
    for value in 0..VALUES {
        _ = writeln!(body, "%v{value}: i64 = load raw [%p + {}]", 8 * value);
    }
    body += "%f: f64 = convert i64 %y\n jump b1\nb1:\n";
    for step in 0..12 {
        let (to, from) = (rng.usize(..VALUES / 2), rng.usize(VALUES / 2..VALUES));
        _ = match step % 6 {
            0 => writeln!(body, "%v{to}: i64 = checked sub %v{to}, %v{from}"),
            1 => writeln!(body, "%v{to}: i64 = select lt i64 %v{from}, %y then %v{to} else %v{from}"),
            2 => writeln!(body, "store i64 raw [%p + 8], %v{to}\n release %p, @other"),
            3 => writeln!(body, "%v{from}: i64 = mul %v{from}, %v{to}"),
            4 => writeln!(body, "%p: ptr = unshare %p, @other\n %f: f64 = mul %f, %f"),
            _ => writeln!(body, "%p: ptr = call @other(%p)"),
        };
    }
    body += "%x: i64 = sub %x, 1\n branch gt i64 %x, 0 then b1 else b2\nb2:\n store f64 raw [%p], %f\n";
    for value in 0..VALUES {
        _ = writeln!(body, "%x: i64 = xor %x, %v{value}");
    }
    Compiled::new(optimize, &(body + "return %x"))
}

fn each_crowded(test: impl Fn(&mut Compiled, &mut Rng)) {
    for seed in 0..4 {
        test(&mut crowded(seed, seed % 2 == 0), &mut Rng::with_seed(seed));
    }
}

#[test]
fn spoilt_flags_are_found() {
    each_crowded(|compiled, _| {
        // It changes nothing but the flags.
        let spoiler = Inst::new(Op::FloatCompare, Size::Quad, XMM15, XMM15);
        for reader in compiled.positions(|inst| inst.op.is_conditional()) {
            if !compiled.insts[reader - 1].mentions(RSP) {
                assert!(compiled.objection(|insts| insts.insert(reader, spoiler)).is_some(), "before {reader}");
            }
        }
    });
}

#[test]
fn a_turned_condition_is_found() {
    each_crowded(|compiled, _| {
        for reader in compiled.positions(|inst| inst.op.is_conditional()) {
            if !compiled.insts[reader - 1].mentions(RSP) {
                let turned = compiled.insts[reader].condition.negated();
                assert!(compiled.objection(|insts| insts[reader].condition = turned).is_some(), "at {reader}");
            }
        }
    });
}

#[test]
fn a_lost_spill_or_a_wrong_word_of_the_frame_is_found() {
    each_crowded(|compiled, _| {
        // Those that the result reads.
        let is_spilled = |inst: &Inst| inst.op == Op::Xor && inst.rm.names(RBP);
        for reader in compiled.positions(is_spilled) {
            let word = compiled.insts[reader].rm;
            assert!(compiled.objection(|insts| insts[reader].rm = word.plus(8)).is_some());
            assert!(compiled.objection(|insts| insts.retain(|inst| inst.op != Op::Store || inst.rm != word)).is_some());
            let narrow = |inst: &mut Inst| inst.size = if inst.rm == word { Size::Long } else { inst.size };
            assert!(compiled.objection(|insts| insts[..reader].iter_mut().for_each(narrow)).is_some());
        }
    });
}

#[test]
fn a_wrong_register_is_found() {
    each_crowded(|compiled, rng| {
        let others = Vec::from_iter(((CALLER_SAVED | CALLEE_SAVED) - RegSet::FLOATS).iter());
        let is_arithmetic = |inst: &Inst| matches!(inst.op, Op::Sub | Op::Multiply | Op::Xor | Op::MoveIf);
        for position in compiled.positions(is_arithmetic) {
            let own = compiled.insts[position].reg;
            let other = *rng.choice(Vec::from_iter(others.iter().filter(|&&reg| reg != own))).unwrap();
            assert!(compiled.objection(|insts| insts[position].reg = other).is_some(), "{other:?} at {position}");
        }
    });
}

/// The stack stays as it was, but the register does not come back.
fn assert_each_pop_is_needed(compiled: &mut Compiled, positions: std::ops::Range<usize>) {
    let skip = Inst::new(Op::Lea, Size::Quad, RSP, Rm::at(RSP, 8));
    for pop in compiled.positions(|inst| inst.op == Op::Pop).into_iter().filter(|pop| positions.contains(pop)) {
        assert!(compiled.objection(|insts| insts[pop] = skip).is_some(), "at {pop}");
        assert!(compiled.objection(|insts| _ = insts.remove(pop)).is_some(), "at {pop}");
    }
}

#[test]
fn a_register_that_the_caller_loses_is_found() {
    each_crowded(|compiled, _| assert_each_pop_is_needed(compiled, 0..compiled.first(Op::Ret)));
}

#[test]
fn a_register_that_a_stub_loses_is_found() {
    let body = "%f: f64 = convert i64 %x\n %q: ptr = unshare %p, @other\n release %p, @other\n\
                store f64 raw [%q + %y * 8 guarded], %f\n return %x";
    for optimize in [false, true] {
        let mut compiled = Compiled::new(optimize, body);
        assert_each_pop_is_needed(&mut compiled, 0..usize::MAX);
        for restore in compiled.positions(|inst| inst.op == Op::FloatLoad) {
            assert_eq!(compiled.objection(|insts| _ = insts.remove(restore)), Some(Reason::Memory));
        }
    }
}

#[test]
fn a_value_in_a_register_that_a_call_changes_is_found() {
    let mut compiled =
        Compiled::new(false, "%q: ptr = call @other(%p)\n %x: i64 = add %x, %x\n %x: i64 = mul %x, %x\n return %x");
    let kept = compiled.insts[compiled.first(Op::Multiply)].reg;
    let mut renamed = |other: Reg| {
        let rename = |inst: &mut Inst| inst.each_register_mut(|reg, _| *reg = if *reg == kept { other } else { *reg });
        compiled.objection(|insts| insts.iter_mut().for_each(rename))
    };
    assert_eq!(renamed(R15), None);
    assert!(matches!(renamed(R10), Some(Reason::Input(_))));
}

#[test]
fn a_load_that_passes_a_store_or_a_check_is_found() {
    let body = "check ne i64 %y, 0 else division-by-zero\n %a: i64 = load raw [%p]\n\
                store i64 raw [%p + %y * 8 guarded], %x\n return %a";
    let mut compiled = Compiled::new(true, body);
    let load = compiled.positions(|inst| inst.op == Op::Move && inst.rm.names(RDI))[0];
    let (test, store) = (compiled.first(Op::Test), compiled.first(Op::Store));
    assert!(matches!(compiled.objection(|insts| insts[load..=store].rotate_left(1)), Some(Reason::Input(_))));
    assert_eq!(compiled.objection(|insts| insts[test..=load].rotate_right(1)), Some(Reason::Read));
}

#[test]
fn a_wrong_update_in_place_is_found() {
    let body = "%a: i64 = load raw [%p]\n %b: i64 = checked sub %a, %x\n store i64 raw [%p], %b\n return %y";
    let mut compiled = Compiled::new(true, body);
    let update = compiled.first(Op::SubFrom);
    assert_eq!(compiled.objection(|insts| insts[update].op = Op::Sub), Some(Reason::Condition));
    assert_eq!(compiled.objection(|insts| insts[update].op = Op::CompareTo), Some(Reason::Condition));
    assert_eq!(compiled.objection(|insts| insts.insert(update, insts[update])), Some(Reason::Condition));
}

#[test]
fn a_sum_whose_first_operand_is_its_result_is_not_swapped() {
    let body =
        "%a: i64 = load raw [%p]\n %t: i64 = copy %x\n %x: i64 = add %t, %a\n store i64 raw [%p], %x\n return %x";
    let mut compiled = Compiled::new(true, body);
    let sum = compiled.first(Op::Add);
    let Inst { reg, rm, .. } = compiled.insts[sum];
    let swapped = [Inst::copy(reg, rm), Inst::new(Op::Add, Size::Quad, reg, reg)];
    assert!(matches!(compiled.objection(|insts| _ = insts.splice(sum..=sum, swapped)), Some(Reason::Input(_))));
}

#[test]
fn a_checked_sum_is_no_rotation() {
    let rotates = |sum: &str| {
        let body = format!(
            "%u: u64 = load raw [%p]\n %a: u64 = shl %u, 5\n %b: u64 = shr %u, 59\n %c: u64 = {sum} %a, %b\n\
             store u64 raw [%p + 8], %c\n return %x"
        );
        Compiled::new(true, &body).insts.iter().any(|inst| inst.op == Op::RotateLeft)
    };
    assert!(rotates("add") && !rotates("checked add"));
}

#[test]
fn a_vector_stays_whole_among_many_floats() {
    let floats = || (0..16).map(|number| format!("%f{number}"));
    let mut body: String = floats().map(|float| format!("{float}: f64 = load raw [%p]\n")).collect();
    body += "fill_bytes %p, 7, 32\n %q: ptr = load raw [%p + 8]\n move_bytes %q, %p, 128\n jump b1\nb1:\n";
    body.extend(floats().map(|float| format!("{float}: f64 = mul {float}, {float}\n")));
    body += "%x: i64 = sub %x, 1\n branch gt i64 %x, 0 then b1 else b2\nb2:\n";
    body.extend(floats().map(|float| format!("store f64 raw [%p], {float}\n")));
    let mut compiled = Compiled::new(true, &(body + "return %x"));
    let load = compiled.first(Op::VectorLoad);
    let half = |inst: Inst| Inst::copy(inst.reg, inst.rm);
    assert_eq!(compiled.objection(|insts| insts[load] = half(insts[load])), Some(Reason::Memory));
}

#[test]
fn a_call_before_the_frame_is_found() {
    let body = "branch eq i64 %x, 0 then b1 else b2\nb1:\n return %y\nb2:\n %q: ptr = call @other(%p)\n return %x";
    let mut compiled = Compiled::new(true, body);
    let (branch, call) = (compiled.first(Op::JumpIf), compiled.first(Op::Call));
    assert!(branch < compiled.first(Op::Push), "the early return has no frame");
    let is_prologue = |inst: &Inst| inst.op == Op::Push || inst.mentions(RSP);
    let skip = |insts: &mut Vec<Inst>| _ = insts.extract_if(branch..call, |inst| is_prologue(inst)).count();
    assert!(compiled.objection(skip).is_some());
}

#[test]
fn an_endless_loop_is_accepted_only_as_endless() {
    let mut compiled = Compiled::new(true, "jump b1\nb1:\n %p: ptr = load raw [%p]\n store i64 raw [%p], %x\n jump b1");
    let jump = compiled.first(Op::Jump);
    assert_eq!(compiled.objection(|insts| insts[jump] = Inst::bare(Op::Ret)), Some(Reason::ControlFlow));
}
