//! Every checked operator and conversion on seeded edge values, against exact arithmetic in Rust.

use std::fmt::Write;

use cerune::route::{Job, Route};
use fastrand::Rng;

use crate::support::{CERUNE, Folder, can_take, run_with_input, runs_everything};

const INTEGERS: [&str; 8] = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"];
const FLOATS: [&str; 2] = ["f32", "f64"];
type Rounding = (&'static str, fn(f64) -> f64);
const ROUNDINGS: [Rounding; 5] = [
    ("trunc", f64::trunc),
    ("floor", f64::floor),
    ("ceil", f64::ceil),
    ("round", f64::round),
    ("round_ties_even", f64::round_ties_even),
];

/// An integer or a float's bits, or else a stop code.
type Answer = Result<i128, &'static str>;

/// Expressions of the `i64`s `a` and `b`, and for each some operands with their answer.
#[derive(Default)]
struct Exam {
    expressions: Vec<String>,
    questions: Vec<(usize, [i64; 2], Answer)>,
}

impl Exam {
    fn ask(&mut self, expression: String, questions: impl IntoIterator<Item = ([i64; 2], Answer)>) {
        let number = self.expressions.len();
        self.expressions.push(expression);
        self.questions.extend(questions.into_iter().map(|(operands, answer)| (number, operands, answer)));
    }

    /// Reads questions of 24 bytes each, and prints the answers as `i64`s.
    fn program(&self) -> String {
        let mut text = String::from(
            "import \"std:io\" as io; import \"std:math\" as math;
            fn word(bytes: [u8], start: i64) -> i64 {
                mut bits: u64 = 0;
                for (at: i64 in 0..8) { bits = bits <<% 8 | u64(bytes[start + at]); }
                return wrap<i64>(bits);
            }
            input: = io::read_all();
            for (n: i64 in 0..array_len(input) / 24) {
                print(answer(word(input, 24 * n), word(input, 24 * n + 8), word(input, 24 * n + 16)));
            }
            fn answer(number: i64, a: i64, b: i64) -> i64 { return match number {\n",
        );
        for (number, expression) in self.expressions.iter().enumerate() {
            writeln!(text, "{number} => wrap<i64>({expression}),").unwrap();
        }
        text + "_ => 0 }; }"
    }

    /// One run answers all that does not stop. Each stop takes a run of its own, so those are sampled.
    fn hold(&self, route: Route, stops: usize) {
        let folder = Folder::with_main(self.program());
        let source = &folder.join("main.ceru");
        let job = Job { cerune: CERUNE.as_ref(), source, scratch: folder.path(), flags: &[], file_root: None };
        let mut command = route.prepare(&job).unwrap_or_else(|error| panic!("{route}: {error}"));
        let mut run = |questions: &[&(usize, [i64; 2], Answer)]| {
            let words = questions.iter().flat_map(|&&(number, [a, b], _)| [number as i64, a, b]);
            run_with_input(&mut command, &words.flat_map(i64::to_be_bytes).collect::<Vec<_>>())
        };
        let (answered, mut stopping): (Vec<_>, Vec<_>) = self.questions.iter().partition(|(.., answer)| answer.is_ok());
        let ran = run(&answered);
        let mut lines = ran.stdout.lines();
        for (number, operands, answer) in answered {
            let (expected, expression) = ((answer.unwrap() as i64).to_string(), &self.expressions[*number]);
            assert_eq!(lines.next(), Some(&*expected), "{route}: {expression} of {operands:?}\n{}", ran.stderr);
        }
        Rng::with_seed(route as u64).shuffle(&mut stopping);
        for question @ (number, operands, answer) in stopping.into_iter().take(stops) {
            let (ran, code) = (run(&[question]), format!("code={} ", answer.unwrap_err()));
            assert!(
                ran.stderr.contains(&code),
                "{route}: {} of {operands:?}: no {code}in {ran:?}",
                self.expressions[*number]
            );
        }
    }

    fn hold_on_every_back_end(&self) {
        let scale = if runs_everything() { 40 } else { 1 };
        let routes = [(Route::Native, 500), (Route::C, 150), (Route::Llvm, 150), (Route::Qbe, 300), (Route::Wasm, 10)];
        routes
            .into_iter()
            .filter(|&(route, _)| can_take(route))
            .for_each(|(route, stops)| self.hold(route, stops * scale));
    }
}

fn width(ty: &str) -> u32 {
    ty[1..].parse().unwrap()
}

fn bounds(ty: &str) -> (i128, i128) {
    let half = 1 << (width(ty) - 1);
    if ty.starts_with('i') { (-half, half - 1) } else { (0, 2 * half - 1) }
}

fn fit(ty: &str, value: Option<i128>, code: &'static str) -> Answer {
    value.filter(|value| (bounds(ty).0..=bounds(ty).1).contains(value)).ok_or(code)
}

fn wrap(ty: &str, value: i128) -> i128 {
    value.wrapping_sub(bounds(ty).0).rem_euclid(1 << width(ty)) + bounds(ty).0
}

/// The type's ends, the numbers around zero, and a few around powers of two.
fn integer_edges(ty: &str, rng: &mut Rng) -> Vec<i128> {
    let (least, greatest) = bounds(ty);
    let mut edges =
        vec![least, least + 1, -2, -1, 0, 1, 2, 7, width(ty).into(), greatest / 2 + 1, greatest - 1, greatest];
    edges.extend((0..6).map(|_| ((1 << rng.u32(..width(ty))) + rng.i128(-1..=1)) * (1 - 2 * rng.i128(0..2))));
    edges.into_iter().map(|edge| wrap(ty, edge)).collect()
}

fn operate(operator: &str, ty: &str, a: i128, b: i128) -> Answer {
    let checked = |value| fit(ty, value, "integer-overflow");
    match operator {
        "+" => checked(Some(a + b)),
        "-" => checked(Some(a - b)),
        "*" => checked(a.checked_mul(b)),
        "*%" => Ok(wrap(ty, a.wrapping_mul(b))),
        "/" => fit(ty, Some(a.checked_div(b).ok_or("division-by-zero")?), "division-overflow"),
        "%" => a.checked_rem(b).ok_or("remainder-by-zero"),
        _ if !(0..width(ty).into()).contains(&b) => Err("invalid-shift-count"),
        "<<" => checked(Some(a << b)),
        "<<%" => Ok(wrap(ty, a << b)),
        _ => Ok(a >> b),
    }
}

#[test]
fn operators_are_exact_or_stop() {
    let (mut exam, mut rng) = (Exam::default(), Rng::with_seed(1));
    for ty in INTEGERS {
        let edges = integer_edges(ty, &mut rng);
        for operator in ["+", "-", "*", "*%", "/", "%", "<<", "<<%", ">>"] {
            let question = |a: i128, b: i128| ([a as i64, b as i64], operate(operator, ty, a, b));
            let pairs = edges.iter().flat_map(|&a| edges.iter().map(move |&b| question(a, b)));
            exam.ask(format!("wrap<{ty}>(a) {operator} wrap<{ty}>(b)"), pairs);
            let [left, right] = [(); 2].map(|()| edges[rng.usize(..edges.len())]);
            exam.ask(format!("({left}{ty}) {operator} wrap<{ty}>(b)"), edges.iter().map(|&b| question(left, b)));
            for right in [right, wrap(ty, -1), rng.i128(0..width(ty).into())] {
                exam.ask(format!("wrap<{ty}>(a) {operator} ({right}{ty})"), edges.iter().map(|&a| question(a, right)));
            }
        }
    }
    exam.hold_on_every_back_end();
}

fn nearest(float: &str, value: f64) -> f64 {
    if float == "f32" { (value as f32).into() } else { value }
}

fn float_bits(float: &str, value: f64) -> i64 {
    if float == "f32" { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
}

/// The floats at and next to each whole and half number near the ends of `integer`, and near zero.
fn float_edges(float: &str, integer: &str) -> Vec<f64> {
    let middles = [bounds(integer).0 as f64, 0.0, 2.0, bounds(integer).1 as f64];
    let halves = middles.into_iter().flat_map(|middle| (-2..=2).map(move |halves| middle + f64::from(halves) / 2.0));
    let around = |value: f64| match float {
        "f32" => [(value as f32).next_down(), value as f32, (value as f32).next_up()].map(f64::from),
        _ => [value.next_down(), value, value.next_up()],
    };
    halves.flat_map(around).chain([-0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, nearest(float, 1e30)]).collect()
}

fn rounded(integer: &str, value: f64) -> Answer {
    if value.is_finite() {
        fit(integer, Some(value as i128), "conversion-out-of-range")
    } else {
        Err("conversion-not-finite")
    }
}

fn exact_integer(integer: &str, value: f64) -> Answer {
    match rounded(integer, value.floor())? {
        _ if value == 0.0 && value.is_sign_negative() => Err("conversion-negative-zero"),
        whole => Some(whole).filter(|_| value.fract() == 0.0).ok_or("conversion-inexact"),
    }
}

fn exact_single(value: f64) -> Answer {
    match value {
        _ if value.is_nan() => Err("conversion-nan"),
        _ if value.is_finite() && value.abs() > f32::MAX.into() => Err("conversion-out-of-range"),
        _ if nearest("f32", value) != value => Err("conversion-inexact"),
        _ => Ok(float_bits("f32", value).into()),
    }
}

#[test]
fn conversions_are_exact_or_stop() {
    let (mut exam, mut rng) = (Exam::default(), Rng::with_seed(2));
    for integer in INTEGERS {
        let edges: Vec<_> =
            INTEGERS.iter().flat_map(|ty| integer_edges(ty, &mut rng)).map(|edge| wrap(integer, edge)).collect();
        let of_integers =
            |answer: &dyn Fn(i128) -> Answer| Vec::from_iter(edges.iter().map(|&a| ([a as i64, 0], answer(a))));
        for to in INTEGERS {
            let answer = |a| fit(to, Some(a), "integer-conversion-out-of-range");
            exam.ask(format!("{to}(wrap<{integer}>(a))"), of_integers(&answer));
        }
        for float in FLOATS {
            let (suffix, closest): (_, fn(i128) -> f64) =
                if float == "f32" { ("32", |a| (a as f32).into()) } else { ("", |a| a as f64) };
            let bits = |a| float_bits(float, closest(a)).into();
            let exact = |a| Some(bits(a)).filter(|_| closest(a) as i128 == a).ok_or("conversion-inexact");
            exam.ask(format!("math::to_bits{suffix}({float}(wrap<{integer}>(a)))"), of_integers(&exact));
            exam.ask(
                format!("math::to_bits{suffix}(nearest<{float}>(wrap<{integer}>(a)))"),
                of_integers(&|a| Ok(bits(a))),
            );

            let (operand, edges) =
                (format!("math::from_bits{suffix}(wrap<u{}>(a))", width(float)), float_edges(float, integer));
            let of_floats = |answer: &dyn Fn(f64) -> Answer| {
                Vec::from_iter(edges.iter().map(|&a| ([float_bits(float, a), 0], answer(a))))
            };
            exam.ask(format!("{integer}({operand})"), of_floats(&|a| exact_integer(integer, a)));
            for (mode, round) in ROUNDINGS {
                let clamped = |a| Ok((round(a) as i128).clamp(bounds(integer).0, bounds(integer).1));
                exam.ask(format!("{mode}<{integer}>({operand})"), of_floats(&|a| rounded(integer, round(a))));
                exam.ask(format!("saturating_{mode}<{integer}>({operand})"), of_floats(&clamped));
            }
        }
    }
    let greatest = f64::from(f32::MAX);
    let doubles =
        float_edges("f64", "i32").into_iter().chain([greatest, greatest.next_up(), -greatest.next_up(), 1e-46]);
    let questions = doubles.map(|a| ([a.to_bits() as i64, 0], exact_single(a)));
    exam.ask("math::to_bits32(f32(math::from_bits(wrap<u64>(a))))".into(), questions);
    exam.hold_on_every_back_end();
}
