//! Programs that look the same few keys up again and again, between writes, and hold copies of what they find.
//!
//! That is where passes reuse a lookup, thread an `Option`, and cancel or delay a count. Every function has the same
//! variables, so a rule is only a text with holes: `#` and the letter of a table.

use fastrand::Rng;

use crate::Draft;
use crate::draft::removable;

const PRELUDE: &str = r#"import "std:map" as map;
type Account { name: string, balance: i64, notes: [string] }
enum Item { Nothing, Count { n: i64 }, Name { text: string }, Alias { text: string }, Row { cells: [i64] } }
type Book { accounts: map::Map<string, Account>, totals: map::Map<string, i64>, names: [string], rows: [[i64]], item: Item }
fn word(n: i64) -> string { return f"{"k,key of 18 bytes "[..(n & 3) * 6]}{n & 1}"; }
fn opened(name: string) -> Account { return Account { name, balance: name.len(), notes: [name + " x"] }; }
fn weigh(item: Item) -> i64 { return match item { Item::Count(n) => n, Item::Name(text) => text.len(), Item::Alias(text) => -text.len(), Item::Row(cells) => cells.sum(), _ => 0 }; }
fn marked(text: string) -> string { mut own: = text; if own.len() < 40 { own += "!"; } return own; }
fn bumped(cells: [i64]) -> [i64] { mut own: = cells; own[0] += 1; return own; }
fn change(inout item: Item) -> void { match &item { Item::Row(cells) => { cells[0] += 1; } Item::Name(text) => { text = marked(text); } _ => {} } }
"#;

const START: &str = "mut book: = Book { accounts: map::new(), totals: map::new(), names: [word(1), word(2)], \
    rows: [[word(0).len()], [word(2).len(), 5]], item: Item::Name(word(3)) };\n";

const LOCALS: &str = "mut n: = key.len();\nmut held: = word(n);\nmut row: [i64] = [n];\nmut item: = Item::Count(n);\n";

const STATEMENTS: &[&str] = &[
    "book.totals.insert(#k, book.totals.get_or(#k, 0) + 1);",
    "book.totals.insert(key, book.totals.get_or(key, #n) % 99 + 1);",
    "book.totals.update(#k, #n, fn(inout total) { total += 2; });",
    "n += book.totals.remove(#k).or(3) % 9;",
    "book.accounts.ensure(#k, opened(#k));",
    "book.accounts.insert(#k, #a);",
    "n += if book.accounts.remove(#k) is Some(gone) { gone.notes.len() } else { 0 };",
    "if book.accounts.contains(key) { book.accounts[key].balance += #n; n += book.accounts[key].balance % 5; }",
    "if book.accounts.contains(key) { book.accounts[key].name = #k; book.accounts[key].notes[0] = #k; }",
    "if book.accounts.get(#k) is Some(found) {\n#bprint(found);\n}",
    "if true { found: = book.accounts.get(#k).ok_or(#k)?;\n#bn += found.notes[0].len(); }",
    "if true { kept: = #k;\n#bif #c { book.names[#i] = kept; } else { n += kept.len(); } }",
    "if true { kept: = #r;\n#bif #c { book.rows[#i] = kept; } else { n += kept[0] % 9; } }",
    "if true { kept: = #t;\n#bif #c { book.item = kept; } else { n += weigh(kept) % 9; } }",
    "if true { kept: = book;\n#bprint(kept.totals.get(#k)); print(kept.rows); }",
    "book.names[#i] = #k;",
    "book.names[#i] = marked(book.names[#i]);",
    "book.names = [#k, #k];",
    "book.rows[#i][0] += 1;",
    "book.rows[#i] = #r;",
    "book.item = #t;",
    "change(&book.item);",
    "change(&item);",
    "item = #t;",
    "held = #k;",
    "row = #r;",
    "row[0] += #n;",
    "n = (n + #n) % 1000;",
    "if #c {\n#b} else {\n#b}",
    "if #c {\n#b}",
    "if #c { return Err(#k); }",
    "for (_: in 0..2) {\n#b}",
    "for (piece: in (#k).words()) {\nheld = piece;\n#bif #c { break; }\n}",
    "for (at:, piece: in (#k).split(\"e\")) {\nn += at + piece.len();\n#b}",
    "for (piece: in f\"{#k}\\r\\n{#k}\".lines()) {\nif #c { continue; }\nbook.totals.ensure(piece, #n);\n}",
];

const KEYS: &[&str] = &[
    "key",
    "key",
    "key",
    "held",
    "\"k,key 1\"",
    "word(n)",
    "book.names[#i]",
    "old.names[#i]",
    "marked(#k)",
    "book.names.get(n & 3).or(#k)",
    "(#a).name",
];
const NUMBERS: &[&str] = &[
    "n % 7",
    "1",
    "book.totals.get_or(#k, 0) % 9",
    "old.totals.get(#k).or(2) % 9",
    "book.rows.get(n & 3).and_then(fn(cells) => cells.last()).or(4) % 9",
    "(#k).len()",
    "weigh(#t) % 9",
    "(if #c { 1 << (n & 7) } else { 0 })",
];
const CONDITIONS: &[&str] = &[
    "n % 2 == 0",
    "n % 3 == 0",
    "book.totals.contains(#k)",
    "book.accounts.contains(key)",
    "#k == #k",
    "(#k).ends_with(#k)",
    "(#k).starts_with(\"k,key o\")",
    "(#t) is Item::Name(_)",
];
const ROWS: &[&str] = &["row", "book.rows[#i]", "old.rows[#i]", "bumped(#r)", "book.rows.get(n & 3).or(#r)"];
const ITEMS: &[&str] =
    &["item", "book.item", "old.item", "Item::Name(#k)", "Item::Alias(#k)", "Item::Row(#r)", "Item::Nothing"];
const ACCOUNTS: &[&str] =
    &["opened(key)", "book.accounts.get(#k).or(opened(held))", "old.accounts.get_or(key, opened(\"a\"))"];
const INDICES: &[&str] = &["0", "1", "n & 1"];

/// Past this depth of holes, only a table's first rule is taken, which has none.
const DEEPEST: u32 = 4;

pub fn generate(seed: u64) -> Draft {
    let random = &mut Rng::with_seed(seed);
    let (mut items, mut calls) = (String::new(), String::new());
    for number in 0..random.usize(2..6) {
        let body: String = (0..random.usize(1..4)).map(|_| block(random, 0)).collect();
        items += &format!(
            "fn f{number}(inout book: Book, old: Book, key: string) -> Result<i64, string> {{\n{LOCALS}{body}\
             print(f\"{{held}} {{row}} {{item}}\");\nreturn Ok(n);\n}}\n"
        );
        let key = random.choice(["word(round)", "old.names[0]", "word(1)"]).expect("there are some");
        calls += &removable(&format!("print(f{number}(&book, old, {key}));\n"));
    }
    // A copy of the book shares all that it holds, and a new one nothing.
    let old = if random.bool() { "old: = book;\n".to_owned() } else { START.replace("mut book", "old") };
    Draft(format!("{PRELUDE}{items}{START}for (round: in 0..6) {{\n{old}{calls}}}\nprint(book);\n"))
}

fn block(random: &mut Rng, depth: u32) -> String {
    let count = if depth < 2 { random.usize(1..4) } else { 0 };
    let statement = |_| {
        let rule = STATEMENTS[random.usize(..STATEMENTS.len())];
        removable(&(fill(random, rule, depth + 1) + "\n"))
    };
    (0..count).map(statement).collect()
}

fn fill(random: &mut Rng, rule: &str, depth: u32) -> String {
    let mut parts = rule.split('#');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for (letter, rest) in parts.map(|part| part.split_at(1)) {
        let table = match letter {
            "k" => KEYS,
            "n" => NUMBERS,
            "c" => CONDITIONS,
            "r" => ROWS,
            "t" => ITEMS,
            "a" => ACCOUNTS,
            "i" => INDICES,
            _ => {
                text += &(block(random, depth) + rest);
                continue;
            }
        };
        let rule = table[if depth < DEEPEST { random.usize(..table.len()) } else { 0 }];
        text += &(fill(random, rule, depth + 1) + rest);
    }
    text
}
