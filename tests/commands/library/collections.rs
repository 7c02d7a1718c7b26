//! `std:array`, `std:map` and `std:text`, beside Rust's on seeded values.

use std::fmt::Debug;

use fastrand::Rng;

use super::{answers, assert_answers};

const HELPERS: &str = r#"import "std:array" as array; import "std:map" as map; import "std:math" as math;
import "std:num" as num;
fn numbers(line: string) -> [i64] {
    mut all: [i64] = [];
    for (word: in text::split(line, " ")) {
        array::push(&all, match num::parse_i64(word) { num::ParseI64::Value { value } => value, _ => panic(word) });
    }
    return all;
}
fn sorted<T>(keys: [T]) -> string {
    mut values: = keys;
    array::sort(&values);
    for (at: i64, index: in array::order(keys)) { assert(f"{values[at]}" == f"{keys[index]}"); }
    return f"{array::order(keys)}";
}
fn wrapped<T>(line: string) -> [T] {
    mut all: [T] = [];
    for (number: in numbers(line)) { array::push(&all, wrap<T>(number)); }
    return all;
}
fn quotients<T>(line: string) -> [T] {
    mut all: [T] = [];
    for (number: in numbers(line)) { array::push(&all, nearest<T>(number >> 2) / nearest<T>((number & 3) - 1)); }
    return all;
}"#;

fn line<T: ToString>(words: &[T]) -> String {
    words.iter().map(T::to_string).collect::<Vec<_>>().join(" ")
}

/// Lengths about the sort's thresholds; values that are spread, crowded, of every size, and rising or falling.
fn number_lists() -> Vec<Vec<i64>> {
    let mut random = Rng::with_seed(1);
    let shapes = [1, 2, 24, 25, 100, 2500].into_iter().flat_map(|length| (0..5).map(move |shape| (length, shape)));
    let mut number = |shape, index: i64| match shape {
        0 => random.i64(..),
        1 => random.i64(-6..6),
        2 => random.i64(..) >> random.u32(..64),
        3 => index,
        _ => -index,
    };
    shapes.map(|(length, shape)| (0..length).map(|index| number(shape, index)).collect()).collect()
}

fn stable_order<K: PartialOrd>(keys: impl Iterator<Item = K>) -> String {
    let mut pairs: Vec<_> = keys.enumerate().collect();
    let is_nan = |key: &K| key.partial_cmp(key).is_none();
    pairs.sort_by(|(_, left), (_, right)| left.partial_cmp(right).unwrap_or(is_nan(left).cmp(&is_nan(right))));
    shown(&pairs.iter().map(|pair| pair.0).collect::<Vec<_>>())
}

fn shown(value: &impl Debug) -> String {
    format!("{value:?}")
}

#[test]
fn numbers_of_every_kind_sort_stably() {
    let lists = number_lists();
    let questions: Vec<_> = lists.iter().map(|list| line(list)).collect();
    let each =
        ["wrapped::<i64>", "wrapped::<u64>", "wrapped::<i16>", "wrapped::<u8>", "quotients::<f64>", "quotients::<f32>"];
    let answer = each.map(|make| format!("sorted({make}(line))")).join(" + ");
    assert_answers(&questions, &answers(HELPERS, &answer, &questions), |index| {
        let numbers = || lists[index].iter().copied();
        [
            stable_order(numbers()),
            stable_order(numbers().map(|number| number as u64)),
            stable_order(numbers().map(|number| number as i16)),
            stable_order(numbers().map(|number| number as u8)),
            stable_order(numbers().map(|number| (number >> 2) as f64 / ((number & 3) - 1) as f64)),
            stable_order(numbers().map(|number| (number >> 2) as f32 / ((number & 3) - 1) as f32)),
        ]
        .concat()
    });
}

/// Few letters and long runs, so that words share prefixes and searches nearly match.
fn word(random: &mut Rng, longest: usize) -> String {
    (0..random.usize(..=longest))
        .map(|_| if random.u8(..6) > 0 { 'a' } else { ['b', 'é', '日'][random.usize(..3)] })
        .collect()
}

#[test]
fn strings_sort_stably() {
    let mut random = Rng::with_seed(2);
    let lists = [1, 2, 24, 25, 300, 3000].map(|length| (0..length).map(|_| word(&mut random, 30)).collect::<Vec<_>>());
    let questions = lists.each_ref().map(|list| line(list));
    let orders = answers(HELPERS, r#"sorted(text::split(line, " "))"#, &questions);
    assert_answers(&questions, &orders, |index| stable_order(lists[index].iter()));
}

#[test]
fn a_map_behaves_as_a_list_of_pairs() {
    let mut random = Rng::with_seed(3);
    // A negative number removes a key. Each script fills the map, and then mostly empties it.
    let scripts = [3, 40, 400].map(|keys| {
        let step =
            |index| random.i64(1..=keys) * if random.u8(..20) < if index < 1500 { 4 } else { 19 } { -1 } else { 1 };
        (0..3500).map(step).collect::<Vec<_>>()
    });
    let replay = r#"fn replay(line: string) -> string {
        mut latest: = map::new::<string, i64>();
        mut sum: = 0;
        for (time: i64, step: in numbers(line)) {
            key: = f"{math::abs(step)}";
            sum += map::get_or(latest, key, 0) + map::len(latest);
            if step > 0 { map::insert(&latest, key, time); } else { _ = map::remove(&latest, key); }
        }
        return f"{sum} {map::keys(latest)} {map::values(latest)}";
    }"#;
    let questions = scripts.each_ref().map(|script| line(script));
    assert_answers(&questions, &answers(&format!("{HELPERS}{replay}"), "replay(line)", &questions), |index| {
        let (mut pairs, mut sum) = (Vec::<(String, usize)>::new(), 0);
        for (time, step) in scripts[index].iter().enumerate() {
            let key = step.abs().to_string();
            let found = pairs.iter().position(|pair| pair.0 == key);
            sum += found.map_or(0, |at| pairs[at].1) + pairs.len();
            match found {
                Some(at) if *step > 0 => pairs[at].1 = time,
                Some(at) => drop(pairs.remove(at)),
                None if *step > 0 => pairs.push((key, time)),
                None => {}
            }
        }
        let (keys, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        format!("{sum} {keys:?} {values:?}")
    });
}

#[test]
fn text_is_searched_and_compared_as_in_rust() {
    let mut random = Rng::with_seed(4);
    let pairs: Vec<_> = (0..1500).map(|index| (word(&mut random, 40), word(&mut random, index % 20) + "a")).collect();
    let probe = r#"fn probe(words: [string]) -> string {
        a: = words[0];
        b: = words[1];
        return f"{text::split(a, b)} {text::replace(a, b, "-")} {[text::starts_with(a, b), text::ends_with(a, b), a < b, a == b]}";
    }"#;
    let questions: Vec<_> = pairs.iter().map(|(text, needle)| format!("{text} {needle}")).collect();
    assert_answers(&questions, &answers(probe, r#"probe(text::split(line, " "))"#, &questions), |index| {
        let (text, needle) = &pairs[index];
        let tests = [text.starts_with(needle), text.ends_with(needle), text < needle, text == needle];
        format!("{:?} {} {tests:?}", text.split(needle).collect::<Vec<_>>(), text.replace(needle, "-"))
    });
}

#[test]
fn utf8_is_validated_as_in_rust() {
    const EDGES: [u8; 17] =
        [0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC1, 0xC2, 0xDF, 0xE0, 0xED, 0xEF, 0xF0, 0xF1, 0xF4, 0xF5];
    let mut random = Rng::with_seed(5);
    let mut draw = || {
        let mut bytes = vec![b'a'; random.usize(..10)];
        bytes.push(EDGES[random.usize(7..EDGES.len())]);
        bytes.extend((0..random.usize(..4)).map(|_| EDGES[random.usize(..8)]));
        bytes
    };
    let lists: Vec<_> = (0..2000).map(|_| draw()).collect();
    let questions: Vec<_> = lists.iter().map(|list| line(list)).collect();
    let decode = "match text::from_bytes(wrapped::<u8>(line)) { Option::Some { value } => text::chars(value), _ => array_repeat::<u32>(0, 0) }";
    assert_answers(&questions, &answers(HELPERS, decode, &questions), |index| {
        shown(&str::from_utf8(&lists[index]).unwrap_or("").chars().map(u32::from).collect::<Vec<_>>())
    });
}
