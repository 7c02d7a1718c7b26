//! Programs whose loops run over arrays that are long enough for vectors.
//!
//! Each function is one loop over arrays of a few number types, with branches, ways out, totals and stores. It is called
//! first on small numbers, then with a few extreme ones among them, so that checks fail partway.

use fastrand::Rng;

use crate::Draft;
use crate::draft::{removable, replaceable};

const INTEGERS: [&str; 8] = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"];
const FLOATS: [&str; 2] = ["f32", "f64"];
/// How far from its counter a loop may reach.
const MARGIN: usize = 3;

const PRELUDE: &str = r#"import "std:array" as array;
import "std:math" as math;
fn noise(seed: i64, at: i64) -> i64 {
bits: = wrap<u64>(seed *% 7919 +% at) *% 0x9E3779B97F4A7C15;
return wrap<i64>((bits ^ bits >> 29) *% 0xBF58476D1CE4E5B9);
}
fn sample(seed: i64, at: i64, bits: i64, rarity: i64) -> i64 {
is_wild: = rarity > 0 && (noise(seed + 1, at) >> 8 & 0xFFFF) < 0x10000 / rarity;
return if is_wild { noise(seed, at) >> (noise(seed + 2, at) & 3) * 16 } else { noise(seed, at) >> 64 - bits };
}
"#;

/// What a program of parallel calls has before its prelude, and before those calls.
const PARALLEL: [&str; 2] =
    ["import \"std:parallel\" as parallel;\n", "mut shared: = array_repeat(f\"{noise(1, 1)}\", 4);\n"];

pub fn generate(seed: u64) -> Draft {
    let mut writer = Writer {
        random: Rng::with_seed(seed),
        types: Vec::new(),
        fields: 0,
        locals: Vec::new(),
        is_parallel: (seed / 4).is_multiple_of(3),
    };
    let (mut items, mut tame, mut wild) = (String::new(), String::new(), String::new());
    for number in 0..writer.random.usize(3..7) {
        items += &writer.function(number);
        tame.extend((0..2).map(|_| writer.call(number, 0)));
        let rarity = writer.random.choice([20, 60, 200]).expect("there are some");
        wild += &writer.call(number, rarity);
    }
    let [import, shared] = if writer.is_parallel { PARALLEL } else { ["", ""] };
    Draft(format!("{import}{PRELUDE}{items}{shared}{tame}{wild}"))
}

struct Writer {
    random: Rng,
    /// Of the function at hand: those of the arrays `a` and `b`, of `out`, and of `total`.
    types: Vec<&'static str>,
    /// Those of each element of `items`, all of the first type.
    fields: usize,
    locals: Vec<(String, &'static str)>,
    /// Calls run side by side, so that several may stop.
    is_parallel: bool,
}

fn is_float(ty: &str) -> bool {
    FLOATS.contains(&ty)
}

fn bits(ty: &str) -> u32 {
    ty[1..].parse().expect("a type ends in its bits")
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn any_type(&mut self) -> &'static str {
        match self.random.u32(..10) {
            0..5 if !self.types.is_empty() => self.types[self.random.usize(..self.types.len())],
            5..7 => self.pick(&FLOATS),
            _ => self.pick(&INTEGERS),
        }
    }

    fn literal(&mut self, ty: &str) -> String {
        if is_float(ty) {
            return format!("{}{ty}", self.pick(&["0.0", "0.5", "1.0", "3.0", "0.1", "100.0"]));
        }
        let most = u64::MAX >> (64 - bits(ty) + u32::from(ty.starts_with('i')));
        let large = self.random.u64(..=most);
        let value = self.pick(&[0, 1, 1, 2, 3, 4, 5, 7, 10, 100, 127, most, large]);
        if ty.starts_with('i') && self.random.u32(..4) == 0 {
            format!("(-{value}{ty})")
        } else {
            format!("{value}{ty}")
        }
    }

    fn index(&mut self) -> &'static str {
        self.pick(&["i", "i", "i", "i", "i", "i + 1", "i - 1", "i + 3", "i - 2", "i + gap"])
    }

    fn leaf(&mut self) -> (String, &'static str) {
        match self.random.u32(..12) {
            0..4 => (format!("a[{}]", self.index()), self.types[0]),
            4..6 => (format!("b[{}]", self.index()), self.types[1]),
            6 => (format!("out[{}]", self.index()), self.types[2]),
            7 => ("k".into(), self.types[0]),
            8 if self.random.bool() => ("i".into(), "i64"),
            _ if self.fields > 0 => (format!("items[i].f{}", self.random.usize(..self.fields)), self.types[0]),
            _ if !self.locals.is_empty() => self.locals[self.random.usize(..self.locals.len())].clone(),
            _ => ("a[i]".into(), self.types[0]),
        }
    }

    fn convert(&mut self, (text, from): (String, &str), to: &str) -> String {
        let is_wider = bits(to) > bits(from) && (from.starts_with('u') || !to.starts_with('u'));
        match (is_float(from), is_float(to)) {
            _ if from == to => text,
            (_, true) if is_wider && self.random.bool() => format!("{to}({text})"),
            (_, true) => format!("nearest<{to}>({text})"),
            (true, false) => format!("wrap<{to}>(trunc<i32>(math::min(math::max({text}, -1e9), 1e9)))"),
            _ if is_wider || self.random.u32(..12) == 0 => format!("{to}({text})"),
            _ => format!("wrap<{to}>({text})"),
        }
    }

    fn expression(&mut self, ty: &'static str, depth: u32) -> String {
        let text = match self.random.u32(..if depth == 0 { 3 } else { 14 }) {
            0..3 => {
                let leaf = self.leaf();
                self.convert(leaf, ty)
            }
            3 => {
                let from = self.any_type();
                let inner = self.expression(from, depth - 1);
                self.convert((inner, from), ty)
            }
            4 => format!(
                "math::{}({}, {})",
                self.pick(&["min", "max"]),
                self.expression(ty, depth - 1),
                self.operand(ty, depth)
            ),
            5 => format!(
                "(if {} {{ {} }} else {{ {} }})",
                self.condition(),
                self.expression(ty, depth - 1),
                self.operand(ty, depth)
            ),
            6 if is_float(ty) => {
                format!("{}({})", self.pick(&["-", "math::abs", "math::sqrt"]), self.expression(ty, depth - 1))
            }
            6 => format!(
                "({} {} {}{ty})",
                self.expression(ty, depth - 1),
                self.pick(&[">>", "<<%"]),
                self.random.u32(..bits(ty))
            ),
            7 if !is_float(ty) => format!("(~{})", self.expression(ty, depth - 1)),
            _ => {
                let is_roomy = bits(ty) >= 32 && ty.starts_with('i');
                let op = match () {
                    () if is_float(ty) => self.pick(&["+", "-", "*", "/"]),
                    () if self.random.u32(..10) < if is_roomy { 6 } else { 1 } => self.pick(&["+", "+", "-", "*"]),
                    () => self.pick(&["+%", "-%", "*%", "&", "|", "^"]),
                };
                format!("({} {op} {})", self.expression(ty, depth - 1), self.operand(ty, depth))
            }
        };
        replaceable(&text, &format!("1{}{ty}", if is_float(ty) { ".0" } else { "" }))
    }

    fn operand(&mut self, ty: &'static str, depth: u32) -> String {
        if self.random.u32(..3) == 0 { self.literal(ty) } else { self.expression(ty, depth - 1) }
    }

    fn condition(&mut self) -> String {
        let (lhs, ty) = self.leaf();
        let test = format!("{lhs} {} {}", self.pick(&["<", "<=", ">", ">=", "==", "!="]), self.operand(ty, 1));
        if self.random.u32(..4) == 0 {
            format!("{test} {} {}", self.pick(&["&&", "||"]), self.condition())
        } else {
            test
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let ([item, _, stored, summed], size) = ([0, 1, 2, 3].map(|row| self.types[row]), self.random.u32(..3));
        let text = match self.random.u32(..if depth == 0 { 9 } else { 12 }) {
            0..3 if self.fields > 0 => {
                format!("items[i].f{} = {};", self.random.usize(..self.fields), self.expression(item, size))
            }
            0..3 => format!("out[{}] = {};", self.index(), self.expression(stored, size + 1)),
            3..6 => {
                let checked = if bits(summed) >= 32 { "+=" } else { "+%=" };
                format!(
                    "total {} {};",
                    self.pick(&[checked, checked, checked, "+%=", "-%=", "^=", "|=", "&="]),
                    self.expression(summed, size)
                )
            }
            6 => format!("total = math::{}(total, {});", self.pick(&["min", "max"]), self.expression(summed, size)),
            7 => format!("if a[i] {} best {{\nbest = a[i];\nat = i;\n}}", self.pick(&["<", ">", "<="])),
            8 => format!("if a[i] == {} && {} {{\nat = i;\nbreak;\n}}", self.literal(item), self.condition()),
            9 => format!(
                "if {} {{\n{}}} else {{\n{}}}",
                self.condition(),
                self.statement(depth - 1),
                self.statement(depth - 1)
            ),
            _ => format!("if {} {{\n{}}}", self.condition(), self.statement(depth - 1)),
        };
        removable(&(text + "\n"))
    }

    fn function(&mut self, number: usize) -> String {
        (self.types, self.locals) = Default::default();
        self.fields = self.pick(&[0, 0, 0, 0, 0, 0, 2, 3, 5, 6]);
        for _ in 0..3 {
            let ty = if self.fields > 0 && self.types.is_empty() {
                self.pick(&["f32", "i32", "f64", "i64"])
            } else {
                self.any_type()
            };
            self.types.push(ty);
        }
        let summed = Some(self.any_type()).filter(|ty| !is_float(ty) && self.random.bool()).unwrap_or("i64");
        self.types.push(summed);
        let [first, second, stored] = [0, 1, 2].map(|row| self.types[row]);

        let mut body = String::new();
        if self.random.u32(..3) == 0 {
            let ty = self.any_type();
            body += &format!("x: = {};\n", self.expression(ty, 2));
            self.locals.push(("x".into(), ty));
        }
        body.extend((0..self.pick(&[1, 1, 2, 2, 3])).map(|_| self.statement(2)));
        let head = match self.random.u32(..6) {
            0 => "for (mut i: = start; i < end; i += 2) {".to_owned(),
            1 => "for (j: in i32(start)..=i32(end - 1)) {\ni: = i64(j);".to_owned(),
            2 => "for (i: in start..a.len() - 3) {".to_owned(),
            _ => "for (i: in start..end) {".to_owned(),
        };
        let fill = |ty: &str, seed: usize| {
            let number = format!("sample(seed + {seed}, at, bits, rarity)");
            match ty {
                "f32" | "f64" => format!("nearest<{ty}>({number}) / 4.0"),
                _ if ty.starts_with('u') => format!("wrap<{ty}>(math::max({number}, ~{number}))"),
                _ => format!("wrap<{ty}>({number})"),
            }
        };
        let array = |ty: &str, seed: usize| {
            format!(
                "{}::generate(length, fn(at) => {})",
                if self.is_parallel { "parallel" } else { "array" },
                fill(ty, seed)
            )
        };
        let fields = Vec::from_iter((0..self.fields.max(1)).map(|field| format!("f{field}: {first}"))).join(", ");
        let item =
            Vec::from_iter((0..self.fields.max(1)).map(|field| format!("f{field}: {}", fill(first, 40 + 3 * field))))
                .join(", ");
        let (a, b, out, start) = (array(first, 10), array(second, 20), array(stored, 30), self.literal(summed));
        let half = bits(summed) / 2;
        format!(
            "type Item{number} {{ {fields} }}\n\
             fn f{number}(a: [{first}], b: [{second}], inout out: [{stored}], inout items: [Item{number}], start: i64, end: i64, gap: i64) -> string {{\n\
             (k, mut best, mut at, mut total): = (a[0], a[1], -1, {start} >> wrap<{summed}>(gap & 1) * {half});\n\
             {head}\n{body}}}\n\
             return f\"{{(best, at, total)}}\";\n}}\n\
             fn run{number}(seed: i64, length: i64, bits: i64, rarity: i64, end: i64) -> string {{\n\
             mut out: = {out};\n\
             mut items: = array::generate(length, fn(at) => Item{number} {{ {item} }});\n\
             found: = f{number}({a}, {b}, &out, &items, {MARGIN}, end, seed % 7 - 3);\n\
             return f\"{{found}} {{out}}{}\";\n}}\n",
            if self.fields > 0 { " {items}" } else { "" },
        )
    }

    fn call(&mut self, number: usize, rarity: u32) -> String {
        let length = self.pick(&[15, 24, 41, 70, 90, 135]) + self.random.usize(..8);
        // Now and then an index leaves its array.
        let end = if rarity > 0 && self.random.u32(..20) == 0 { length + 2 } else { length - MARGIN };
        let (seed, bits) = (self.random.u32(..1000), self.pick(&[2, 3, 4, 4, 6]));
        let run = |seed: &str| format!("run{number}({seed}, {length}, {bits}, {rarity}, {end})");
        let (one, each, count) = (run(&seed.to_string()), run(&format!("{seed} + k")), self.random.u32(..7));
        let shown = match self.random.u32(..5) {
            _ if !self.is_parallel => one,
            0 => format!("parallel::generate({count}, fn(k) => {each})"),
            1 => format!(
                "parallel::reduce({count}, shared[0], fn(k) => {each}, fn(left, right) => left + shared[1] + right)"
            ),
            2 => format!("parallel::both(fn() => {one}, fn() => parallel::map([1, 2, 3][..], fn(k) => {each}))"),
            3 => format!(
                "parallel::generate({count}, fn(k) -> string {{ text: = {each}; if k == 4 {{ flush(); }} return text; }})"
            ),
            _ => {
                let change = format!("fn(k, inout text) {{ text += {each} + shared[k]; }}");
                return removable(&format!(
                    "parallel::for_each(&shared, {change});\nprint(shared);\nshared = shared.map(fn(text) => text[..1]);\n"
                ));
            }
        };
        removable(&format!("print({shown});\n"))
    }
}
