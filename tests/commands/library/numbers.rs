//! Printing, parsing and `std:math`, beside Rust's on seeded values.

use std::f64::consts::FRAC_PI_2;

use fastrand::Rng;

use super::{answers, assert_answers};

const HELPERS: &str = r#"import "std:math" as math; import "std:num" as num;
fn whole(line: string, index: i64) -> i64 {
    word: = text::split(line, " ")[index];
    return match num::parse_i64(word) { num::ParseI64::Value { value } => value, _ => panic(word) };
}
fn float(line: string, index: i64) -> f64 { return math::from_bits(wrap<u64>(whole(line, index))); }"#;

const EDGES: [f64; 14] =
    [0.0, 0.5, 1.0, 2.0, 2.5, 3.0, 1e-5, 1e17, 1e23, 5e-324, f64::MIN_POSITIVE, f64::MAX, f64::INFINITY, f64::NAN];

fn edges() -> impl Iterator<Item = f64> + Clone {
    EDGES.into_iter().flat_map(|edge| [edge, -edge])
}

/// Any bits, everyday sizes, short fractions that make ties, and neighbours of powers of ten.
fn floats(seed: u64, count: usize) -> Vec<f64> {
    let mut random = Rng::with_seed(seed);
    let drawn = (0..count).map(|index| match index % 4 {
        0 => f64::from_bits(random.u64(..)),
        1 => (random.f64() - 0.5) * 10f64.powi(random.i32(-14..20)),
        2 => (random.i64(..) >> random.u32(10..60)) as f64 / 2f64.powi(random.i32(0..30)),
        _ => f64::from_bits(10f64.powi(random.i32(-300..300)).to_bits() + random.u64(0..5) - 2),
    });
    edges().chain(drawn).collect()
}

fn encoded(value: f64) -> i64 {
    value.to_bits() as i64
}

/// C's `%.*g`.
fn significant(value: f64, precision: usize) -> String {
    let scientific = format!("{value:.*e}", precision - 1);
    let Some((mantissa, exponent)) = scientific.split_once('e') else { return scientific };
    let trim = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    match exponent.parse::<isize>().unwrap() {
        plain if (-4..precision as isize).contains(&plain) => {
            trim(&format!("{value:.*}", (precision as isize - 1 - plain) as usize))
        }
        exponent => format!("{}e{exponent:+03}", trim(mantissa)),
    }
}

#[test]
fn floats_print_exactly() {
    let values = floats(1, 4000);
    let questions: Vec<_> = values.iter().map(|&value| encoded(value).to_string()).collect();
    let printed = answers(HELPERS, r#"f"{float(line, 0)} {nearest<f32>(float(line, 0))}""#, &questions);
    assert_answers(&questions, &printed, |index| {
        format!("{} {}", significant(values[index], 17), significant((values[index] as f32).into(), 9))
    });
}

#[test]
fn fixed_rounds_exactly() {
    let mut random = Rng::with_seed(2);
    let mut digits = || if random.u8(..16) == 0 { random.usize(..1200) } else { random.usize(..24) };
    let cases: Vec<_> = floats(2, 3000).into_iter().map(|value| (value, digits())).collect();
    let questions: Vec<_> = cases.iter().map(|&(value, digits)| format!("{} {digits}", encoded(value))).collect();
    let printed = answers(HELPERS, "text::fixed(float(line, 0), whole(line, 1))", &questions);
    assert_answers(&questions, &printed, |index| format!("{:.*}", cases[index].1, cases[index].0));
}

#[test]
fn formats_of_floats_are_exact() {
    // Rust's `{:e}` has the same digits, but its own way to write an exponent.
    let as_in_c = |text: String| match text.split_once('e') {
        Some((digits, exponent)) => format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap()),
        None => text,
    };
    let shortest = |scientific: String, precision: i32| {
        let Some((mantissa, exponent)) = scientific.split_once('e') else { return scientific };
        let (sign, digits) = (if mantissa.starts_with('-') { "-" } else { "" }, mantissa.replace(['-', '.'], ""));
        match exponent.parse::<i32>().unwrap() + 1 {
            whole if !(-3..=precision).contains(&whole) => as_in_c(scientific),
            whole @ ..=0 => format!("{sign}0.{}{digits}", "0".repeat(-whole as usize)),
            whole if whole as usize >= digits.len() => format!("{sign}{digits:0<0$}", whole as usize),
            whole => format!("{sign}{}.{}", &digits[..whole as usize], &digits[whole as usize..]),
        }
    };
    let mut random = Rng::with_seed(17);
    let powers_of_two = (-1074..1024).step_by(7).map(|power| 2f64.powf(power.into()));
    let values = floats(17, 1200).into_iter().chain(powers_of_two);
    let cases: Vec<_> =
        values.map(|value| (value, random.usize(..if value.to_bits() % 64 == 1 { 900 } else { 20 }))).collect();
    let questions: Vec<_> = cases.iter().map(|&(value, digits)| format!("{} {digits}", encoded(value))).collect();
    let answer = r#"f"{float(line, 0):.{whole(line, 1)}e} {float(line, 0):g} {nearest<f32>(float(line, 0)):g}""#;
    assert_answers(&questions, &answers(HELPERS, answer, &questions), |index| {
        let ((wide, digits), narrow) = (cases[index], cases[index].0 as f32);
        // Where two are as short and as near, Rust takes the greater and we the even one.
        let nearest = |short: String| {
            let count = short.split('e').next().unwrap().bytes().filter(u8::is_ascii_digit).count();
            count.saturating_sub(1)
        };
        let wide_digits =
            Some(format!("{wide:.*e}", nearest(format!("{wide:e}")))).filter(|text| text.parse() == Ok(wide));
        let narrow_digits =
            Some(format!("{narrow:.*e}", nearest(format!("{narrow:e}")))).filter(|text| text.parse() == Ok(narrow));
        [
            as_in_c(format!("{wide:.digits$e}")),
            shortest(wide_digits.unwrap_or(format!("{wide:e}")), 17),
            shortest(narrow_digits.unwrap_or(format!("{narrow:e}")), 9),
        ]
        .join(" ")
    });
}

/// The exact decimal halfway between a float and the next.
fn halfway(value: f64) -> String {
    let digits = |value: f64| format!("{value:01400.1075}").replace('.', "").into_bytes();
    let mut carry = 0;
    let pairs = digits(value).into_iter().zip(digits(value.next_up())).rev();
    let five_times_sum = pairs.map(|(low, high)| {
        carry = carry / 10 + 5 * (low - b'0' + high - b'0');
        char::from(b'0' + carry % 10)
    });
    five_times_sum.collect::<String>().chars().rev().collect()
}

#[test]
fn parse_f64_rounds_correctly() {
    let mut random = Rng::with_seed(3);
    let mut questions = Vec::new();
    for (index, value) in floats(3, 1200).into_iter().filter(|value| value.is_finite()).enumerate() {
        questions.extend([format!("{value:e}"), format!("{value:.*e}", random.usize(..25))]);
        questions.push(format!("{}E{:+}", random.u64(..) >> random.u32(..64), random.i32(-345..310)));
        if index % 15 == 0 && value.abs() < f64::MAX {
            let tie = halfway(value.abs());
            questions.extend([format!("{tie}e-1076"), format!("{tie}.0001e-1076")]);
        }
    }
    let parsed = answers(HELPERS, "math::to_bits(must(num::parse_f64(line)))", &questions);
    assert_answers(&questions, &parsed, |index| questions[index].parse::<f64>().unwrap().to_bits().to_string());
}

/// Holds `call`, an expression of `float(line, 0)` and `float(line, 1)`, to within `ulps` of Rust's.
fn check_function(call: &str, ulps: u64, expected: fn(f64, f64) -> f64, arguments: impl Iterator<Item = (f64, f64)>) {
    let cases: Vec<_> = edges().flat_map(|x| edges().map(move |y| (x, y))).chain(arguments).collect();
    let questions: Vec<_> = cases.iter().map(|&(x, y)| format!("{} {}", encoded(x), encoded(y))).collect();
    for (answer, (x, y)) in answers(HELPERS, &format!("math::to_bits(math::{call})"), &questions).iter().zip(cases) {
        let (found, wanted) = (f64::from_bits(answer.parse().unwrap()), expected(x, y));
        let allowed = if wanted.is_finite() && wanted != 0.0 { ulps } else { 0 };
        let is_near = found.to_bits().abs_diff(wanted.to_bits()) <= allowed;
        assert!(is_near || found.is_nan() && wanted.is_nan(), "{call} of {x:e}, {y:e}: {found:e}, not {wanted:e}");
    }
}

fn alone(values: impl IntoIterator<Item = f64>) -> impl Iterator<Item = (f64, f64)> {
    values.into_iter().map(|value| (value, 0.0))
}

/// Seeded values from `-reach` to `reach`.
fn spread(seed: u64, reach: f64) -> impl Iterator<Item = f64> {
    let mut random = Rng::with_seed(seed);
    (0..1000).map(move |_| (2.0 * random.f64() - 1.0) * reach)
}

#[test]
fn roundings_are_exact() {
    check_function("round(float(line, 0))", 0, |x, _| x.round(), alone(floats(18, 1000)));
    check_function("trunc(float(line, 0))", 0, |x, _| x.trunc(), alone(floats(19, 1000)));
    check_function("floor(float(line, 0))", 0, |x, _| x.floor(), alone(floats(4, 1000)));
    check_function("ceil(float(line, 0))", 0, |x, _| x.ceil(), alone(floats(5, 1000)));
}

#[test]
fn sine_cosine_and_tangent_are_within_an_ulp() {
    let near_axes = || spread(6, 2e6).map(|turns| turns.round() * FRAC_PI_2);
    let angles = || alone(floats(6, 1000).into_iter().chain(spread(7, 10.0)).chain(near_axes()));
    check_function("sin(float(line, 0))", 1, |x, _| x.sin(), angles());
    check_function("cos(float(line, 0))", 1, |x, _| x.cos(), angles());
    check_function("tan(float(line, 0))", 1, |x, _| x.tan(), angles());
}

#[test]
fn inverse_functions_are_within_an_ulp() {
    let sines = || alone(spread(20, 1.0).chain(spread(21, 1e-4).map(|offset| offset.signum() - offset)));
    check_function("asin(float(line, 0))", 1, |x, _| x.asin(), sines());
    check_function("acos(float(line, 0))", 1, |x, _| x.acos(), sines());
    check_function(
        "atan(float(line, 0))",
        1,
        |x, _| x.atan(),
        alone(floats(22, 500).into_iter().chain(spread(22, 3.0))),
    );
}

/// The system's `tanh` and `log10` may themselves be two units off.
#[test]
fn other_functions_are_near_to_the_systems() {
    check_function("tanh(float(line, 0))", 3, |x, _| x.tanh(), alone(spread(23, 0.3).chain(spread(24, 21.0))));
    check_function("log2(float(line, 0))", 1, |x, _| x.log2(), alone(floats(25, 1000)));
    check_function("log10(float(line, 0))", 2, |x, _| x.log10(), alone(floats(26, 1000)));
    let points = floats(27, 1000).into_iter().zip(floats(28, 1000)).chain(spread(27, 1.0).zip(spread(28, 1.0)));
    check_function("hypot(float(line, 0), float(line, 1))", 1, f64::hypot, points);
}

#[test]
fn atan2_is_within_an_ulp() {
    let points = floats(8, 1000).into_iter().zip(floats(9, 1000)).chain(spread(8, 1.0).zip(spread(9, 1.0)));
    check_function("atan2(float(line, 0), float(line, 1))", 1, f64::atan2, points);
}

#[test]
fn exp_and_log_are_within_an_ulp() {
    check_function("exp(float(line, 0))", 1, |x, _| x.exp(), alone(spread(10, 750.0).chain(spread(11, 1.0))));
    let near_one = spread(12, 0.02).map(|offset| 1.0 + offset);
    check_function("log(float(line, 0))", 1, |x, _| x.ln(), alone(floats(12, 1000).into_iter().chain(near_one)));
}

#[test]
fn pow_is_within_an_ulp() {
    let bases = floats(13, 500).into_iter().map(f64::abs).chain(spread(13, 0.02).map(|offset| 1.0 + offset));
    let of_any_size = bases.zip(spread(14, 750.0)).map(|(base, logarithm)| (base, logarithm / base.ln()));
    let whole_powers = spread(15, 20.0).zip(spread(16, 40.0).map(f64::round));
    check_function("pow(float(line, 0), float(line, 1))", 1, f64::powf, of_any_size.chain(whole_powers));
}
