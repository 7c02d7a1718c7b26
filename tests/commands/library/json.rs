//! `std:json`, against RFC 8259 and against `serde_json`.

use fastrand::Rng;
use serde_json::Value;

use super::{answers, assert_answers};

/// Each text is sent in hexadecimal, since it may hold any line ending.
fn parsed_and_written(texts: &[String]) -> Vec<String> {
    let declarations = r#"import "std:json" as json; import "std:array" as array;
        fn digit(byte: u8) -> u8 { return if byte > b'9' { byte - b'a' + 10 } else { byte - b'0' }; }
        fn rewrite(line: string) -> string {
            bytes: = array::generate(line.len() / 2, fn(at) => digit(line[at * 2]) << 4 | digit(line[at * 2 + 1]));
            return match json::parse(text::from_bytes(bytes).unwrap()) { Ok(value) => json::write(value), Err(error) => "! " + error };
        }"#;
    let questions: Vec<String> =
        texts.iter().map(|text| text.bytes().map(|byte| format!("{byte:02x}")).collect()).collect();
    answers(declarations, "rewrite(line)", &questions)
}

#[test]
fn each_kind_of_text_is_read_or_refused_at_its_place() {
    let deep = |levels: usize| "[".repeat(levels) + &"]".repeat(levels);
    let (deepest, too_deep) = (deep(1000), deep(1001));
    let table = [
        (" \t\r\n[ true , false , null ] \n", "[true,false,null]"),
        ("\u{FEFF}{}", "{}"),
        (r#"{"b": 1, "": [], "b": 2}"#, r#"{"b":2,"":[]}"#),
        ("[0, -0, -1, 0.5, 1E2, 1e+2, 1.5e-2, 1e-999]", "[0,-0.0,-1,0.5,100.0,100.0,0.015,0.0]"),
        (
            "[9223372036854775807, -9223372036854775808, 18446744073709551615]",
            "[9223372036854775807,-9223372036854775808,18446744073709551615]",
        ),
        (r#""\"\\\/\b\f\n\r\t\u0000\u00e9\uD83D\uDE00""#, r#""\"\\/\b\f\n\r\t\u0000é😀""#),
        ("\"\u{7F}\u{2028}\"", "\"\u{7F}\u{2028}\""),
        (&deepest, &deepest),
        (&too_deep, "! line 1, column 1001: more than 1000 levels of arrays and objects"),
        ("", "! line 1, column 1: expected a value"),
        ("[1,]", "! line 1, column 4: expected a value"),
        ("[,1]", "! line 1, column 2: expected a value"),
        ("[1 2]", "! line 1, column 4: expected `,` or `]`"),
        ("[\r\n\"é\" }", "! line 2, column 5: expected `,` or `]`"),
        (r#"{"a":1,}"#, "! line 1, column 8: expected a string as a key"),
        ("{a:1}", "! line 1, column 2: expected a string as a key"),
        (r#"{"a" 1}"#, "! line 1, column 6: expected `:`"),
        (r#"{"a":1"#, "! line 1, column 7: expected `,` or `}`"),
        ("01", "! line 1, column 2: expected the end of the text"),
        ("1 // no", "! line 1, column 3: expected the end of the text"),
        ("+1", "! line 1, column 1: expected a value"),
        (".5", "! line 1, column 1: expected a value"),
        ("-", "! line 1, column 2: expected a digit"),
        ("1.", "! line 1, column 3: expected a digit"),
        ("1e+", "! line 1, column 4: expected a digit"),
        ("1e999", "! line 1, column 1: the number is too large"),
        ("NaN", "! line 1, column 1: expected a value"),
        ("tru", "! line 1, column 1: expected a value"),
        ("'a'", "! line 1, column 1: expected a value"),
        ("\u{C}1", "! line 1, column 1: expected a value"),
        ("\"a", "! line 1, column 3: unclosed string"),
        ("\"a\tb\"", "! line 1, column 3: unescaped control character"),
        (r#""\x41""#, "! line 1, column 2: unknown escape"),
        (r#""\u12G4""#, "! line 1, column 2: expected four hexadecimal digits after `\\u`"),
        (r#""\uD800x""#, "! line 1, column 2: lone surrogate"),
    ];
    let texts = table.map(|row| row.0.to_owned());
    assert_answers(&texts, &parsed_and_written(&texts), |index| table[index].1.into());
}

fn random_text(random: &mut Rng, depth: u32) -> String {
    let string = |random: &mut Rng| {
        let pieces =
            ["a", "é", "😀", " ", "\\n", "\\\"", "\\\\", "\\u001f", "\\ud83d\\ude00", "long enough for a word"];
        format!("\"{}\"", (0..random.usize(..5)).map(|_| random.choice(pieces).unwrap()).collect::<String>())
    };
    let separator = random.choice([",", ", ", "\r\n,\t"]).unwrap();
    match random.u32(..if depth == 0 { 6 } else { 9 }) {
        0 => random.choice(["true", "false", "null"]).unwrap().into(),
        1 => (random.i64(..) >> random.u32(..64)).to_string(),
        2 => (random.u128(..) >> random.u32(60..68)).to_string(),
        3 => format!("{}.{}e{}", random.i16(..), random.u64(..) >> random.u32(..64), random.i32(-330..310)),
        4 | 5 => string(random),
        6 => format!(
            "[{}]",
            Vec::from_iter((0..random.usize(..5)).map(|_| random_text(random, depth - 1))).join(separator)
        ),
        _ => {
            let members =
                (0..random.usize(..12)).map(|_| format!("{}:{}", string(random), random_text(random, depth - 1)));
            format!("{{{}}}", Vec::from_iter(members).join(separator))
        }
    }
}

#[test]
fn random_texts_and_damaged_ones_mean_what_they_do_to_serde() {
    let mut random = Rng::with_seed(1);
    let mut text = || {
        let mut characters: Vec<char> = random_text(&mut random, 3).chars().collect();
        if random.bool() {
            let at = random.usize(..characters.len());
            characters
                .splice(at..at + random.usize(..2), random.choice(b"\"\\,:[]{}0-.eu \n").map(|&byte| byte.into()));
        }
        String::from_iter(characters)
    };
    let texts: Vec<_> = (0..1500).map(|_| text()).collect();
    for (text, answer) in texts.iter().zip(parsed_and_written(&texts)) {
        let [theirs, ours] = [text, &answer].map(|text| serde_json::from_str::<Value>(text).ok());
        assert_eq!(ours, theirs, "{text} gave {answer}");
    }
}
