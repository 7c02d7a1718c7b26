//! Simple statements: bindings, writes, calls and the library.

use super::Generator;
use super::place::{Place, Use, guarded};
use super::types::{I64, Type};
use crate::draft::removable;

/// No statement lengthens an array or a string that has reached this.
const LONGEST_ARRAY: usize = 10;
const LONGEST_STRING: usize = 80;

impl Generator {
    pub(super) fn statements(&mut self, most: usize) -> String {
        (0..self.random.usize(most.div_ceil(2)..=most)).map(|_| removable(&self.statement())).collect()
    }

    fn statement(&mut self) -> String {
        self.current.work += self.passes;
        loop {
            self.expression_depth = self.random.u32(0..=2);
            let statement = match self.random.u32(..44) {
                0..=4 => Some(self.binding()),
                5..=10 => self.assignment(),
                11..=14 => self.update(),
                15..=18 => Some(self.print()),
                19..=23 => self.call_statement(),
                24..=26 => self.array_statement(),
                27 => self.rare_statement(),
                28..=31 => self.kernel(),
                _ => self.control(),
            };
            if let Some(statement) = statement {
                return statement;
            }
        }
    }

    pub(super) fn binding(&mut self) -> String {
        let (ty, is_writable) = (self.any_type(), self.chance(75));
        let value = self.value(&ty);
        let annotation = if self.random.bool() { format!(" {ty}") } else { String::new() };
        format!(
            "{}{}:{annotation} = {value};\n",
            if is_writable { "mut " } else { "" },
            self.declare("v", &ty, is_writable)
        )
    }

    fn print(&mut self) -> String {
        let ty = self.any_type();
        format!("print({});\n", self.value(&ty))
    }

    fn assignment(&mut self) -> Option<String> {
        let Place { text, ty, mut guards, .. } = self.place(Use::Write, |_| true)?;
        // The first three pass the old value on, which ownership must see through.
        let value = match (&ty, self.random.choice(self.fields(&ty))) {
            (Type::Dynamic(element), _) if self.chance(30) => format!("with({text}, {})", self.value(element)),
            (Type::String, _) if self.chance(40) => {
                guards.push(format!("byte_len({text}) < {LONGEST_STRING}"));
                format!("{text} + {}", self.value(&ty))
            }
            (_, Some(field)) if self.chance(40) => {
                format!("{} {{ ..{text}, {}: {} }}", ty.constructor(), field.name, self.value(&field.ty))
            }
            _ => self.value(&ty),
        };
        Some(guarded(&guards, &format!("{text} = {value};\n")))
    }

    fn update(&mut self) -> Option<String> {
        let Place { text, ty, mut guards, .. } = self.place(Use::Write, |ty| ty.is_number() || *ty == Type::String)?;
        let (operator, value) = match (&ty, self.random.u32(..8)) {
            (&Type::Integer(integer), 0) => (self.pick(&["/", "%"]), self.divisor(integer)),
            (&Type::Integer(integer), 1) => (self.pick(&[">>", "<<%"]), self.shift_count(integer, integer.bits)),
            (&Type::Integer(integer), 2..=3) => {
                guards.extend((!self.takes_risk()).then(|| format!("{text} > 20 && {text} < 100")));
                (self.pick(&["+", "-"]), format!("({} & 15)", self.modest(integer)))
            }
            (Type::Integer(_), _) => (self.pick(&["+%", "-%", "*%", "&", "|", "^"]), self.value(&ty)),
            (Type::Float(_), _) => (self.pick(&["+", "-", "*", "/"]), self.value(&ty)),
            (_, choice) => {
                guards.push(format!("byte_len({text}) < {LONGEST_STRING}"));
                ("+", if choice < 4 { self.value(&ty) } else { self.string_operation() })
            }
        };
        Some(guarded(&guards, &format!("{text} {operator}= {value};\n")))
    }

    fn call_statement(&mut self) -> Option<String> {
        let recurses = self.may_recurse && self.passes == 1;
        let callee = if recurses { self.current.clone() } else { self.callee(|_| true)? };
        let (call, mut guards) = self.call(&callee, Use::Write)?;
        if recurses {
            self.may_recurse = false;
            guards.insert(0, "fuel > 0".to_owned());
        }
        let target = callee.result.as_ref().and_then(|ty| self.place(Use::WriteUnguarded, |found| found == ty));
        let statement = match (callee.result, target) {
            (None, _) => format!("{call};\n"),
            (_, Some(target)) if self.random.bool() => format!("{} = {call};\n", target.text),
            _ if self.chance(20) => format!("_ = {call};\n"),
            _ => format!("print({call});\n"),
        };
        Some(guarded(&guards, &statement))
    }

    fn array_statement(&mut self) -> Option<String> {
        let Place { text, ty, mut guards, .. } = self.place(Use::Write, |ty| matches!(ty, Type::Dynamic(_)))?;
        let element = ty.element()?;
        let (has_room, has_some) = (format!("array_len({text}) < {LONGEST_ARRAY}"), format!("array_len({text}) > 0"));
        let index = format!("slot({}, array_len({text}))", self.expression(&I64));
        let (guard, statement) = match self.random.u32(..12) {
            0..=3 => (has_room, format!("array::push(&{text}, {})", self.value(element))),
            4 => (has_room, format!("array::insert(&{text}, array_len({text}) / 2, {})", self.value(element))),
            5 => (has_room, format!("array::extend(&{text}, {})", self.literal(&ty))),
            6 if self.takes_risk() => (has_room, format!("print(array::pop(&{text}))")),
            6 => (has_some, format!("print(array::pop(&{text}))")),
            7 => (has_some, format!("_ = array::remove(&{text}, {index})")),
            8 => (has_some, format!("array::swap(&{text}, 0, {index})")),
            9 => (
                has_some,
                format!("array::{}(&{text}, {})", self.pick(&["truncate", "reserve"]), self.random.u32(1..4)),
            ),
            10 if element.is_number() || *element == Type::String => (has_some, format!("array::sort(&{text})")),
            _ => (has_some, format!("array::reverse(&{text})")),
        };
        guards.push(guard);
        Some(guarded(&guards, &format!("{statement};\n")))
    }

    fn rare_statement(&mut self) -> Option<String> {
        let (ty, condition) = (self.any_type(), self.value(&Type::Bool));
        let (lhs, rhs) = (self.value(&ty), self.value(&ty));
        Some(match self.random.u32(..8) {
            0 if self.risk > 0 => format!("assert({lhs} == {rhs});\n"),
            1 if self.risk > 0 => format!("if ({condition}) {{\npanic({});\n}}\n", self.value(&Type::String)),
            2 if self.risk > 0 => format!("if ({condition}) {{\nprocess::exit({});\n}}\n", self.random.u8(2..100)),
            0..=3 => format!("assert({condition} || {lhs} != {rhs} || true, {});\n", self.value(&Type::String)),
            4 => format!("_ = {lhs};\nflush();\n"),
            _ => {
                let key = self.type_where(|ty| matches!(ty, Type::Integer(_) | Type::String | Type::Bool))?;
                let (name, keys) = (self.fresh("m"), [(); 3].map(|()| self.value(&key)));
                let uses = [
                    format!("map::insert(&{name}, {}, {lhs});\n", keys[0]),
                    format!("map::insert(&{name}, {}, {rhs});\n", keys[1]),
                    format!("print(map::{}{name}, {}));\n", self.pick(&["get(", "remove(&"]), keys[2]),
                    format!("print(map::{}({name}));\n", self.pick(&["keys", "values"])),
                ];
                format!(
                    "mut {name}: map::Map<{key}, {ty}> = map::new();\n{}",
                    uses.map(|line| removable(&line)).concat()
                )
            }
        })
    }
}
