//! The library on literals. Passes then inline it and fold its sizes and indices, which input at run time never allows.

use std::fmt::Write;

use cerune::route::Route;
use fastrand::Rng;

use super::program;
use crate::support::{Folder, can_take, run, runs_everything};

const HEADER: &str = r#"
import "std:array" as array; import "std:map" as map; import "std:math" as math;
import "std:num" as num; import "std:text" as text;
type Pair { small: u8, wide: i32 }
type Named { name: string, count: i16 }
"#;
const ELEMENTS: [&str; 8] = ["u8", "i16", "u32", "i64", "string", "[u8; 3]", "Pair", "Named"];
const ORDERED: usize = 5;

fn letters(random: &mut Rng, longest: usize) -> String {
    (0..random.usize(..=longest)).map(|_| char::from(b"ab, 1c"[random.usize(..6)])).collect()
}

fn element(random: &mut Rng, ty: &str) -> String {
    let [first, second, third] = [(); 3].map(|()| random.u8(..100));
    match ty {
        "string" => format!("{:?}", letters(random, 3)),
        "[u8; 3]" => format!("[{first}, {second}, {third}]"),
        "Pair" => format!("Pair {{ small: {first}, wide: {second} }}"),
        "Named" => format!("Named {{ name: {:?}, count: {first} }}", letters(random, 3)),
        _ => first.to_string(),
    }
}

fn on_an_array(random: &mut Rng) -> String {
    let kind = random.usize(..ELEMENTS.len());
    let (ty, mut length) = (ELEMENTS[kind], random.usize(4..20));
    let values: Vec<_> = (0..length).map(|_| element(random, ty)).collect();
    let mut body = format!("mut a: [{ty}] = [{}];", values.join(", "));
    let is_shared = random.bool();
    body += if is_shared { " kept: = a;" } else { "" };
    for _ in 0..random.usize(1..4) {
        let (value, at, other) = (element(random, ty), random.usize(..length), random.usize(..length));
        let (statement, after) = match random.u8(..11) {
            0 => (format!("array::push(&a, {value});"), length + 1),
            1 => (format!("array::insert(&a, {at}, {value});"), length + 1),
            2 if length > 1 => ("print(array::pop(&a));".into(), length - 1),
            3 if length > 1 => (format!("print(array::remove(&a, {at}));"), length - 1),
            4 => (format!("array::extend(&a, [{value}, {value}, {value}]);"), length + 3),
            5 => (format!("array::truncate(&a, {});", at + 1), at + 1),
            6 => (format!("array::swap(&a, {at}, {other});"), length),
            7 => ("array::reverse(&a);".into(), length),
            8 if kind < ORDERED => ("print(array::order(a)); array::sort(&a);".into(), length),
            9 => (format!("a = array_repeat::<{ty}>(a[{at}], {});", other + 1), other + 1),
            _ => (format!("array::reserve(&a, {at}); print(array::find(a, a[{other}]));"), length),
        };
        body += &statement;
        length = after;
    }
    body + " print(a);" + if is_shared { " print(kept);" } else { "" }
}

fn on_text(random: &mut Rng) -> String {
    let (whole, part, other) = (letters(random, 40), letters(random, 2) + "a", letters(random, 20));
    let end = random.usize(..=whole.len());
    let (start, count) = (random.usize(..=end), random.usize(..7));
    let result = match random.u8(..12) {
        0 => format!("text::slice(s, {start}, {end})"),
        1 => format!("text::find(s, {part:?}, {start})"),
        2 => format!("[text::starts_with(s, {:?}), text::ends_with(s, {:?})]", &whole[..end], &whole[start..]),
        3 => format!("text::split(s, {part:?})"),
        4 => format!("text::join([s, {part:?}, s], {other:?})"),
        5 => format!("text::trim(s) + {other:?}"),
        6 => format!("text::replace(s, {part:?}, {other:?})"),
        7 => format!("text::repeat({part:?}, {count})"),
        8 => "text::from_bytes(text::to_bytes(s))".into(),
        9 => format!("text::chars(s + {part:?})"),
        10 => format!("[s == {:?}, s < {other:?}]", &whole[..end]),
        _ => format!("f\"{{s}}{other}{{s}}{count}\""),
    };
    format!("mut s: = {whole:?}; print({result}); s += {other:?}; s += s; print(s);")
}

fn on_numbers(random: &mut Rng) -> String {
    let (x, y) = (f64::from(random.i16(..)) / 64.0, f64::from(random.i8(..)) / 8.0);
    let bits = random.u64(..).checked_shr(random.u32(..=64)).unwrap_or(0);
    let unary = ["abs", "sqrt", "floor", "ceil", "sin", "cos", "exp", "log", "to_bits"][random.usize(..9)];
    let binary = ["min", "max", "atan2", "pow"][random.usize(..4)];
    let counting = ["count_ones", "leading_zeros", "trailing_zeros", "from_bits"][random.usize(..4)];
    format!(
        "print(math::{unary}({x:?})); print(math::{binary}({x:?}, {y:?})); print(math::{counting}({bits}));\
         print(text::fixed({x:?}, {})); print(num::parse_i64(\"{bits}\")); print(num::parse_f64(\"{y}\"));",
        random.u8(..9)
    )
}

fn on_a_map(random: &mut Rng) -> String {
    let ty = ELEMENTS[random.usize(..ELEMENTS.len())];
    let keys: Vec<_> = (0..3).map(|_| element(random, ty)).collect();
    let mut body = format!("mut m: = map::new::<{ty}, i64>();");
    for value in 0..random.usize(1..6) {
        let key = &keys[random.usize(..keys.len())];
        body += &match random.u8(..4) {
            0 => format!("print(map::remove(&m, {key}));"),
            1 => format!("print(map::get(m, {key}));"),
            _ => format!("map::insert(&m, {key}, {value});"),
        };
    }
    body + " print(map::keys(m)); print(map::values(m));"
}

#[test]
fn passes_keep_the_results_of_calls_on_literals() {
    for seed in 0..if runs_everything() { 12 } else { 1 } {
        let (mut random, mut source) = (Rng::with_seed(seed), HEADER.to_owned());
        for number in 0..200 {
            let makers = [on_an_array, on_an_array, on_an_array, on_text, on_text, on_numbers, on_a_map];
            let body = makers[random.usize(..makers.len())](&mut random);
            writeln!(source, "fn case{number}() -> void {{ print({number}); {body} }} case{number}();").unwrap();
        }
        let folder = Folder::with_main(source);
        let expected = run(&mut program(Route::Run, &folder, &[])).success();
        for route in [Route::Native, Route::RunVm, Route::Qbe, Route::Wasm].into_iter().filter(|&route| can_take(route))
        {
            let output = run(&mut program(route, &folder, &["-O"])).success();
            let difference = output.lines().zip(expected.lines()).enumerate().find(|(_, (ours, right))| ours != right);
            assert!(output == expected, "seed {seed} on {route}: {difference:?}");
        }
    }
}
