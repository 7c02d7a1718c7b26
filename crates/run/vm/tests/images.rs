//! Images that are put together by hand, or damaged on purpose.

use cerune_host::Host;
use cerune_vm::{Ending, Function, HostCall, Image, Initializer, Inst, NO_SITE, Op, Reporting, Test, Verified};

const STATE: u32 = 64;
const CELL: i32 = 128;

fn function(param_count: u32, code: &[Inst]) -> Function {
    let code = [code, &[Inst::of(Op::Return)]].concat();
    Function { name: "f".into(), param_count, register_count: 12, frame_size: 16, site: NO_SITE, code }
}

fn with(op: Op, a: u32, b: u32, c: i64) -> Inst {
    Inst { a, b, c: c as u64, is_immediate: true, ..Inst::of(op) }
}

fn host_call(call: HostCall) -> Inst {
    Inst { a: 4, b: 4, k: call as i32, ..Inst::of(Op::CallHost) }
}

/// `start` does nothing, `stop` exits with 100 more than the code, and the functions from 2 on are `others`.
fn image(others: impl IntoIterator<Item = Function>) -> Image {
    let stop =
        [with(Op::Move, 6, 0, 0), host_call(HostCall::Stop), with(Op::Add, 6, 1, 100), host_call(HostCall::Exit)];
    let functions = [function(2, &[]), function(1, &stop)].into_iter().chain(others).collect();
    Image { functions, heap: 256, state: STATE, start: 0, stop: 1, main: Some(2), ..Image::default() }
}

/// The ending, and standard error.
fn run(image: &Image) -> (Ending, String) {
    let (loaded, mut errors) = (Verified::new(Image::decode(&image.encode()).unwrap()).unwrap(), [0; 256]);
    let ending = cerune_vm::run(&loaded, &mut Host::new(&b""[..], std::io::sink(), &mut errors[..]), Reporting::Record);
    (ending, String::from_utf8_lossy(&errors).trim_end_matches('\0').to_owned())
}

#[test]
fn initializers_run_in_order_before_main() {
    let load = [with(Op::Move, 1, 0, 0), Inst { a: 6, b: 1, k: CELL, ..Inst::of(Op::Load64) }];
    let store = Inst { b: 1, c: 6, k: CELL, ..Inst::of(Op::Store64) };
    let change = |op, by| function(0, &[load[0], load[1], with(op, 6, 6, by), store]);
    let main = function(0, &[load[0], load[1], host_call(HostCall::Exit)]);
    let mut image = image([main, change(Op::Add, 2), change(Op::Mul, 5), change(Op::MulCheckedS, i64::MAX)]);
    image.memory = [vec![0; CELL as usize], vec![1]].concat();
    let initializer = |function, name: &str| Initializer { function, name: name.into() };
    image.initializers = vec![initializer(3, "a::A"), initializer(4, "a::B")];
    assert_eq!(run(&image), (Ending::Exited(15), String::new()));
    image.initializers.push(initializer(5, "a::C"));
    assert_eq!(run(&image), (Ending::Exited(100), "cerune: failed to initialize a::C\n".into()));
}

#[test]
fn division_by_a_constant_is_exact() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut code = Vec::new();
    for _ in 0..4000 {
        let edge = |random: &mut fastrand::Rng, bits| (1i64 << random.u32(0..bits)).wrapping_add(random.i64(-1..=1));
        let divisor = [edge(&mut random, 34), random.i64(1..1 << 32), random.i64(1..20)][random.usize(..3)].max(1);
        let multiple = random.i64(..) / divisor * divisor;
        let dividend = [i64::MIN, i64::MAX, multiple, multiple - 1, edge(&mut random, 64)][random.usize(..5)];
        for (op, expected) in [(Op::DivS, dividend / divisor), (Op::RemS, dividend % divisor)] {
            let check = Inst { test: Test::Ne, ..with(Op::StopIf, 0, 2, expected) };
            code.extend([with(Op::Move, 1, 0, dividend), with(op, 2, 1, divisor), check]);
        }
    }
    assert_eq!(run(&image([function(0, &code)])).0, Ending::Exited(0));
}

#[test]
fn endless_recursion_overflows_the_stack() {
    let mut main = function(0, &[Inst { b: 10, k: 2, ..Inst::of(Op::Call) }]);
    for (register_count, frame_size) in [(1 << 20, 0), (12, 1 << 20), (12, u32::MAX)] {
        (main.register_count, main.frame_size) = (register_count, frame_size);
        main.code[0].b = register_count - 2;
        assert_eq!(run(&image([main.clone()])).0, Ending::Exited(117));
    }
}

#[test]
fn any_change_to_the_bytes_is_refused() {
    let bytes = image([function(0, &[])]).encode();
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1 << (at % 8);
        assert!(Image::decode(&changed).is_err(), "byte {at} changed");
        assert!(Image::decode(&bytes[..at]).is_err(), "cut at {at}");
    }
}

/// Jumps and calls go only forward, so that each image ends.
#[test]
fn wrong_code_is_refused_or_stays_inside_the_machine() {
    let mut random = fastrand::Rng::with_seed(2);
    let (mut refused, mut ran) = (0, 0);
    for _ in 0..800 {
        let mut inst = |owner: i32, at: i32| {
            let op = Op::ALL[random.usize(..Op::ALL.len())];
            let k = match op {
                Op::Call => owner + 1,
                Op::CallHost => random.i32(0..20),
                Op::Select => random.i32(0..13),
                _ if op.form().jumps() => at + random.i32(1..3),
                _ => random.i32(..),
            };
            let mut register = || if random.u8(..100) == 0 { random.u32(12..) } else { random.u32(..7) };
            let (a, b, c) = (register(), register(), register());
            let is_immediate = op.form() != cerune_vm::Form::Load && random.bool();
            let c = if is_immediate { [random.u64(..), random.u64(..99)][random.usize(..2)] } else { c.into() };
            let test = Test::ALL[random.usize(..Test::ALL.len())];
            Inst { op, test, is_immediate, code: random.u8(..23), a, b, c, k, m: random.u32(..) }
        };
        let mut image = image((2..4).map(|owner| function(0, &Vec::from_iter((0..8).map(|at| inst(owner, at))))));
        // A size that was left in a register could clear gigabytes.
        let insts = image.functions.iter_mut().flat_map(|function| &mut function.code);
        insts.filter(|inst| inst.op.form() == cerune_vm::Form::Bytes).for_each(|inst| inst.is_immediate = true);
        if Verified::new(image.clone()).is_ok() {
            assert!(!matches!(run(&image).0, Ending::Stopped(_)));
            ran += 1;
        } else {
            refused += 1;
        }
    }
    assert!(refused > 100 && ran > 100, "{refused} were refused, and {ran} ran");
}
