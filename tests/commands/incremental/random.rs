//! Random edits, which break and mend a program.

use cerune_base::Platform;
use fastrand::Rng;

use super::Session;
use crate::support::runs_everything;

/// Each line lists the versions of one declaration, with ` | ` between them. The first versions make a valid program.
const FILES: &[(&str, &str)] = &[
    (
        "main.ceru",
        r#"import "model.ceru" as model; import "util.ceru" as util; | import "util.ceru" as util; import "model.ceru" as model; | import "model.ceru" as model; import "util.ceru" as util; import "std:text" as text;
const FAST: bool = true; | const FAST: bool = false; | const FAST: bool = util::WIDTH > 2;
const LABEL: string = "a"; | const LABEL: string = f"{util::twice(2)}"; | const LABEL: string = "bb" + "c";
// nothing | fn assert(ok: bool) -> void { print(ok); } | const total: i64 = 0; | enum Option<T> { None, Some { value: T } }
fn grow(items: [i64]) -> [i64] { return items; } | fn grow(items: [i64]) -> [i64] { mut more: = items; more[0] += 1; return more; } | fn grow(items: [i64]) -> [i64] { return [items[0]]; }
fn relay(items: [i64]) -> i64 { return grow(items)[0]; } | fn relay(items: [i64]) -> i64 { return array_len(items); }
fn weigh(kind: model::Kind) -> i64 { return match kind { model::Kind::Heavy { mass } => mass, _ => 1 }; } | fn weigh(kind: model::Kind) -> i64 { return 7 / util::WIDTH; }
fn maybe() -> Option<i64> { return Option::Some { value: 1 }; } | fn maybe() -> Option<u8> { return Option::None; }
fn report() -> void { mut total: = 0; total += relay([1, 2]); assert(total > 0); print(total); } | fn report() -> void { print(maybe()); }
fn main() -> void { print(model::new()); report(); if FAST { print(weigh(model::new().kind)); } else { print(LABEL); } } | print(util::pick(model::new(), model::Item {})); report(); print(LABEL);
test "weighs" { print(weigh(model::Kind::Light)); } | // no test"#,
    ),
    (
        "model.ceru",
        r#"import "util.ceru" as util; | import "util.ceru" as util; import "std:map" as map;
pub enum Kind { Light, Heavy { mass: i64 } } | pub enum Kind { Heavy { mass: i64 }, Light, Other { name: string } } | pub enum Kind { Light }
pub type Item { kind: Kind = Kind::Light, row: [u8; util::WIDTH] = [1; util::WIDTH] } | pub type Item { tags: util::Bag<string> = util::Bag {}, kind: Kind = heavy() } | pub type Item { kind: Kind = Kind::Light, parts: [Item] = [] }
fn heavy() -> Kind { return Kind::Heavy { mass: util::twice(3) }; } | fn heavy() -> Kind { return Kind::Light; }
const FIRST: Item = Item {}; | const FIRST: Item = Item { kind: heavy() }; | const FIRST: Item = new();
pub fn new() -> Item { return FIRST; } | pub fn new() -> Item { return util::pick(Item {}, Item { kind: heavy() }); } | pub fn new() -> Item { return Item {}; }"#,
    ),
    (
        "util.ceru",
        r#"pub const WIDTH: i64 = 2; | pub const WIDTH: i64 = twice(BASE); | pub const WIDTH: i64 = BASE + 1;
const BASE: i64 = 1; | const BASE: i64 = 2; | const BASE: i64 = array_len([1, 2, 3]);
pub fn twice<T>(x: T) -> T { return x + x; } | pub fn twice<T>(x: T) -> T { return x * 2; } | pub fn twice(x: i64) -> i64 { return x << BASE; }
pub fn pick<T>(a: T, b: T) -> T { return a; } | pub fn pick<T>(a: T, b: T) -> T { return if a == b { a } else { b }; }
pub type Bag<T> { items: [T] = [] } | pub type Bag<T> { count: i64 = twice(BASE), items: [T] = [] }"#,
    ),
];

struct Editor {
    random: Rng,
    /// For each file: each line's number in [`FILES`], and its present text.
    files: Vec<Vec<(usize, String)>>,
}

impl Editor {
    fn text(&self, file: usize) -> String {
        self.files[file].iter().map(|(_, line)| format!("{line}\n")).collect()
    }

    /// Changes one line of a file, and says which file.
    fn edit(&mut self) -> usize {
        let file = self.random.usize(..FILES.len());
        let lines = &mut self.files[file];
        let (at, other) = (self.random.usize(..lines.len()), self.random.usize(1..lines.len()));
        let text = lines[at].1.clone();
        let cut = self.random.usize(..=text.len());
        match self.random.u8(..16) {
            0 => lines[at].1 = format!("// Moved down.\n{text}"),
            1 => lines[at].1 = text.replacen("{ ", "{  ", 1),
            2 => lines.swap(at.max(1), other),
            3 => lines[at].1 = format!("{}{}", &text[..cut], &text[(cut + self.random.usize(1..8)).min(text.len())..]),
            4 => lines[at].1 = format!("{text} {}", lines[other].1),
            5 => lines[at].1 = self.random.choice([text.replacen("pub ", "", 1), String::new()]).unwrap(),
            _ => {
                let versions: Vec<_> = FILES[file].1.lines().nth(lines[at].0).unwrap().split(" | ").collect();
                lines[at].1 = self.random.choice(versions).unwrap().to_owned();
            }
        }
        file
    }
}

fn edit_at_random(seed: u64, platform: Option<Platform>, edits: usize) {
    let first_versions =
        |text: &str| text.lines().map(|line| line.split(" | ").next().unwrap().to_owned()).enumerate().collect();
    let files = FILES.iter().map(|(_, text)| first_versions(text)).collect();
    let mut editor = Editor { random: Rng::with_seed(seed), files };
    let texts: Vec<_> = (0..FILES.len()).map(|file| editor.text(file)).collect();
    let program: Vec<_> = FILES.iter().zip(&texts).map(|(&(name, _), text)| (name, text.as_str())).collect();
    Session::run(platform, &program, |session| {
        let (mut last_valid, mut is_valid, mut valid_count) = (editor.files.clone(), true, 0);
        for _ in 0..edits {
            if !is_valid && editor.random.bool() {
                // Undo, one file at a time.
                let file = (0..FILES.len()).find(|&file| editor.files[file] != last_valid[file]).unwrap();
                editor.files[file] = last_valid[file].clone();
                session.set(FILES[file].0, editor.text(file));
            } else {
                let file = editor.edit();
                session.set(FILES[file].0, editor.text(file));
            }
            is_valid = session.rebuild().is_ok();
            if is_valid {
                (last_valid, valid_count) = (editor.files.clone(), valid_count + 1);
            }
        }
        assert!((edits / 5..edits * 4 / 5).contains(&valid_count), "{valid_count} of {edits} versions were valid");
    });
}

fn seeds() -> std::ops::Range<u64> {
    0..if runs_everything() { 8 } else { 1 }
}

#[test]
fn diagnostics_equal_a_clean_check() {
    seeds().for_each(|seed| edit_at_random(seed, None, 2000));
}

#[test]
fn executables_equal_a_clean_build() {
    seeds().for_each(|seed| edit_at_random(100 + seed, Some(Platform::Linux), 400));
}
