//! Tight loops over arrays of numbers, with no calls in them: what the loop passes and the vectorizer work on.

use super::Generator;
use super::types::{Integer, Type};
use crate::draft::{removable, replaceable};

/// The variables of one kernel.
struct Kernel {
    ty: Type,
    arrays: Vec<String>,
    /// Running values, which the loop may write.
    scalars: [String; 2],
    counter: String,
    /// The expressions that are in bounds for every array.
    indices: Vec<String>,
}

impl Generator {
    pub(super) fn kernel(&mut self) -> Option<String> {
        let ty = self.type_where(Type::is_number).filter(|_| self.passes == 1 && self.can_afford(300))?;
        self.current.work += 300;
        let (length, counter) = (self.fresh("n"), self.fresh("i"));
        let mut text = format!("{length}: = unknown({});\n", self.random.u32(2..45));
        let mut arrays: Vec<String> = Vec::new();
        for _ in 0..self.random.usize(1..=3) {
            let name = self.fresh("a");
            text += &match self.random.choice(&arrays) {
                Some(shared) if self.chance(25) => format!("mut {name}: = {shared};\n"),
                _ => self.filled_array(&name, &ty, &length),
            };
            arrays.push(name);
        }
        let scalars = [self.fresh("s"), self.fresh("s")];
        for scalar in &scalars {
            text += &format!("mut {scalar}: = unknown({});\n", self.literal(&ty));
        }

        let (margin, slack) = (self.random.u32(0..=1), u32::from(self.takes_risk()));
        let mut indices = vec![counter.clone(), counter.clone(), counter.clone(), format!("{length} - 1 - {counter}")];
        indices.extend([format!("{counter} / 2"), format!("{counter} * 3 % {length}"), "1".to_owned()]);
        indices.truncate(self.random.usize(1..=indices.len()));
        indices.extend([format!("{counter} + 1"), format!("{counter} - 1")].into_iter().filter(|_| margin > 0));
        let end = format!("{length} - {margin} + {slack}");
        let head = match self.random.u32(..6) {
            0 => format!("for (mut {counter}: = {end} - 1; {counter} >= {margin}; {counter} -= 1)"),
            1 => format!("for (mut {counter}: = {margin}; {counter} < {end}; {counter} += {})", self.random.u32(1..4)),
            2 => format!("for ({counter}: in {margin}..={end} - 1)"),
            3 => format!("for ({counter}: in {margin}..array_len({}) - {margin})", arrays[0]),
            _ => format!("for ({counter}: in {margin}..{end})"),
        };
        let kernel = Kernel { ty, arrays, scalars, counter, indices };
        let body: String = (0..self.pick(&[1, 1, 2, 4])).map(|_| removable(&self.kernel_statement(&kernel))).collect();
        let mut repetition = format!("{head} {{\n{body}}}\n");
        if self.chance(25) {
            repetition = format!("for ({}: in 0..unknown(3)) {{\n{repetition}}}\n", self.fresh("i"));
        }
        let shown = kernel.arrays.iter().chain(&kernel.scalars).map(|name| removable(&format!("print({name});\n")));
        Some(text + &repetition + &String::from_iter(shown))
    }

    fn filled_array(&mut self, name: &str, ty: &Type, length: &str) -> String {
        let (at, factor) = (self.fresh("i"), self.integer_value(Integer::I64));
        let value = match ty {
            Type::Float(_) => format!("nearest<{ty}>({at} *% {factor} % 1000) / 7.0"),
            _ => format!("wrap<{ty}>({at} *% {factor})"),
        };
        let fill = removable(&format!("for ({at}: in 0..{length}) {{\n{name}[{at}] = {value};\n}}\n"));
        format!("mut {name}: = array_repeat({}, {length});\n{fill}", self.literal(ty))
    }

    fn kernel_place(&mut self, kernel: &Kernel) -> String {
        if self.chance(30) {
            return self.pick(&kernel.scalars);
        }
        format!("{}[{}]", self.pick(&kernel.arrays), self.pick(&kernel.indices))
    }

    fn kernel_operator(&mut self, ty: &Type) -> &'static str {
        match ty {
            Type::Float(_) => self.pick(&["+", "-", "*", "/"]),
            _ if self.risk > 0 && self.chance(40) => self.pick(&["+", "-", "*"]),
            _ => self.pick(&["+%", "+%", "-%", "*%", "&", "|", "^"]),
        }
    }

    fn kernel_statement(&mut self, kernel: &Kernel) -> String {
        let (place, value) = (self.kernel_place(kernel), self.kernel_value(kernel, 2));
        match self.random.u32(..12) {
            0..=3 => format!("{place} = {value};\n"),
            4..=7 => format!("{place} {}= {value};\n", self.kernel_operator(&kernel.ty)),
            8..=9 => format!("if {} {{\n{place} = {value};\n}}\n", self.kernel_test(kernel)),
            10 => format!("if {} {{\n{};\n}}\n", self.kernel_test(kernel), self.pick(&["break", "continue"])),
            _ => {
                let held = self.fresh("t");
                let other = self.kernel_place(kernel);
                format!("{held}: = {place};\n{place} = {other};\n{other} = {held};\n")
            }
        }
    }

    fn kernel_test(&mut self, kernel: &Kernel) -> String {
        format!("{} {} {}", self.kernel_place(kernel), self.pick(&["<", ">", "==", ">="]), self.kernel_value(kernel, 0))
    }

    fn kernel_value(&mut self, kernel: &Kernel, depth: u32) -> String {
        let ty = &kernel.ty;
        let text = match (self.random.u32(..if depth == 0 { 6 } else { 14 }), ty) {
            (0..=3, _) => self.kernel_place(kernel),
            (4, _) => self.literal(ty),
            (5, Type::Float(_)) => format!("{ty}({})", kernel.counter),
            (5, _) => format!("wrap<{ty}>({})", kernel.counter),
            (6, _) => {
                let (test, [then, otherwise]) =
                    (self.kernel_test(kernel), [(); 2].map(|()| self.kernel_value(kernel, 0)));
                format!("(if {test} {{ {then} }} else {{ {otherwise} }})")
            }
            (7..=8, Type::Integer(integer)) => {
                let (operator, amount) = (self.pick(&[">>", "<<%", "/", "%"]), self.random.u32(1..integer.bits));
                format!("({} {operator} {amount}{ty})", self.kernel_value(kernel, depth - 1))
            }
            _ => {
                let [lhs, rhs] = [(); 2].map(|()| self.kernel_value(kernel, depth - 1));
                format!("({lhs} {} {rhs})", self.kernel_operator(ty))
            }
        };
        replaceable(&text, &self.simplest(ty))
    }
}
