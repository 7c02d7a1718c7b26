//! Calls of all of `std:` that is deterministic and needs no input, and of C.

use super::Generator;
use super::observe::show;
use super::place::{Place, Use, guarded};
use super::types::{I64, Integer, Type};
use crate::draft::removable;

/// No statement lengthens an array that has reached this.
const LONGEST_ARRAY: usize = 10;

#[derive(Clone)]
pub struct LibraryFunction {
    /// With `#` for each argument.
    template: &'static str,
    pub params: Vec<Type>,
    pub result: Type,
}

/// Those that cannot stop and whose results are small. The generic ones take `element`.
fn functions(element: &Type) -> Vec<LibraryFunction> {
    let (string, bool, f32, f64) = (&Type::String, &Type::Bool, &Type::Float(32), &Type::Float(64));
    let [u8, u32, u64] = &[Integer::U8, Integer::U32, Integer::U64].map(Type::Integer);
    let i64 = &I64;
    let rows: &[(&str, &[&Type], &Type)] = &[
        ("text::from_bytes(#)", &[&u8.dynamic()], &string.optional()),
        ("text::to_bytes(#)", &[string], &u8.dynamic()),
        ("text::chars(#)", &[string], &u32.dynamic()),
        ("text::from_char(#)", &[u32], &string.optional()),
        ("text::trim(#)", &[string], string),
        ("text::lines(#)", &[string], &string.dynamic()),
        ("text::split(#, \",\")", &[string], &string.dynamic()),
        ("clip(text::join(#, #))", &[&string.dynamic(), string], string),
        ("clip(text::replace(#, \"a\", #))", &[string, string], string),
        ("clip(text::repeat(#, # & 3))", &[string, i64], string),
        ("cut(#, #, #)", &[string, i64, i64], string),
        ("text::find(#, #, 0)", &[string, string], &i64.optional()),
        ("text::starts_with(#, #)", &[string, string], bool),
        ("text::ends_with(#, #)", &[string, string], bool),
        ("clip(text::fixed(#, # & 7))", &[f64, i64], string),
        ("parsed(#)", &[string], &i64.optional()),
        ("num::parse_f64(#)", &[string], &f64.optional()),
        ("array::find(#, #)", &[&element.dynamic(), element], &i64.optional()),
        ("array::order(#)", &[if element.is_ordered() { &element.dynamic() } else { &i64.dynamic() }], &i64.dynamic()),
        ("array_copy(#)", &[&element.dynamic()], &element.dynamic()),
        ("env::args()", &[], &string.dynamic()),
        ("math::min(#, #)", &[string, string], string),
        ("math::sin(#)", &[f64], f64),
        ("math::cos(#)", &[f64], f64),
        ("math::exp(#)", &[f64], f64),
        ("math::log(#)", &[f64], f64),
        ("math::pow(#, #)", &[f64, f64], f64),
        ("math::atan2(#, #)", &[f64, f64], f64),
        ("math::from_bits(#)", &[u64], f64),
        ("math::from_bits32(#)", &[u32], f32),
        ("math::to_bits(no_nan(#))", &[f64], u64),
        ("math::to_bits32(no_nan(#))", &[f32], u32),
        ("c_magnitude(#)", &[i64], i64),
        ("c_sum(#, #)", &[f64, f64], f64),
        ("c_double(#)", &[f32], f32),
        ("c_starts_with_a(#)", &[string], bool),
    ];
    let function = |&(template, params, result): &(&'static str, &[&Type], &Type)| LibraryFunction {
        template,
        params: params.iter().copied().cloned().collect(),
        result: result.clone(),
    };
    rows.iter().map(function).collect()
}

impl Generator {
    fn library_function(&mut self, wanted: impl Fn(&LibraryFunction) -> bool) -> Option<LibraryFunction> {
        let mut found = functions(&self.light_type(6));
        found.retain(wanted);
        // A program keeps to a few, since one that is called twice is compiled otherwise than one that is not.
        let favoured = Vec::from_iter(found.iter().filter(|function| self.favours(function.template)).cloned());
        self.random.choice(if favoured.is_empty() { found } else { favoured })
    }

    /// One whose result might share a buffer with its first argument.
    pub(super) fn library_function_of_buffers(&mut self) -> LibraryFunction {
        let holds_buffer = |ty: &Type| match ty {
            Type::Option(value) => !value.is_scalar(),
            _ => !ty.is_scalar(),
        };
        // Those between strings and bytes hand a buffer on as another type.
        let (wants_bytes, bytes) = (self.chance(40), Type::Integer(Integer::U8).dynamic());
        let function = self.library_function(|function| match function.params.first() {
            Some(first) if wants_bytes => *first != function.result && [first, &function.result].contains(&&bytes),
            Some(first) => holds_buffer(first) && holds_buffer(&function.result),
            None => false,
        });
        function.expect("the library has some")
    }

    pub(super) fn library_call(&mut self, function: &LibraryFunction, first: Option<&str>) -> String {
        if self.library_calls.iter().all(|called| called.template != function.template) {
            self.library_calls.push(function.clone());
        }
        let mut pieces = function.template.split('#');
        let mut call = String::from_iter(pieces.next());
        for (position, (ty, piece)) in function.params.iter().zip(pieces).enumerate() {
            call += &first.filter(|_| position == 0).map_or_else(|| self.expression(ty), str::to_owned);
            call += piece;
        }
        match function.result.element() {
            Some(element) if self.fewest_elements > 0 => format!("padded({call}, {})", self.literal(element)),
            _ => call,
        }
    }

    pub(super) fn library_value(&mut self, ty: &Type) -> Option<String> {
        let function = self.library_function(|function| function.result == *ty)?;
        Some(self.library_call(&function, None))
    }

    pub(super) fn library_binding(&mut self) -> String {
        let function = self.library_function(|_| true).expect("the library has some");
        let call = self.library_call(&function, None);
        self.bind(&function.result, true, &call)
    }

    /// Calls in a loop some of the functions that were used. The compiler then takes them for hot, and inlines in them.
    pub(super) fn library_calls_in_loops(&mut self) -> String {
        let mut text = String::new();
        for function in std::mem::take(&mut self.library_calls) {
            if self.tends_to("call the library in loops", 50) {
                self.expression_depth = 0;
                let call = self.library_call(&function, None);
                text += &removable(&format!("for ({}: in 0..2) {{\nprint({call});\n}}\n", self.fresh("i")));
            }
        }
        text
    }

    pub(super) fn library_output(&mut self) -> String {
        let text = self.value(&Type::String);
        match self.random.bool() {
            true => format!("io::write({text});\n"),
            false => format!("io::write_bytes(text::to_bytes({text}));\n"),
        }
    }

    pub(super) fn array_statement(&mut self) -> Option<String> {
        let Place { text, ty, mut guards, .. } = self.place(Use::Write, |ty| matches!(ty, Type::Dynamic(_)))?;
        let (element, fewest) = (ty.element()?, self.fewest_elements);
        let has_room = format!("array_len({text}) < {LONGEST_ARRAY}");
        let has_spare = format!("array_len({text}) > {fewest}");
        let index = format!("slot({}, array_len({text}))", self.atom(&I64));
        let (guard, statement) = match self.random.u32(..12) {
            0..=3 => (has_room, format!("array::push(&{text}, {})", self.value(element))),
            4 => (has_room, format!("array::insert(&{text}, array_len({text}) / 2, {})", self.value(element))),
            5 => (has_room, format!("array::extend(&{text}, {})", self.literal(&ty))),
            6 if self.takes_risk() => (has_room, format!("print(array::pop(&{text}))")),
            6 => (has_spare, format!("print(array::pop(&{text}))")),
            7 => (has_spare, format!("_ = array::remove(&{text}, {index})")),
            8 => (has_spare, format!("array::swap(&{text}, 0, {index})")),
            9 => {
                let (function, count) = (self.pick(&["truncate", "reserve"]), fewest + self.random.usize(..3));
                (has_spare, format!("array::{function}(&{text}, {count})"))
            }
            10 if element.is_ordered() => (has_spare, format!("array::sort(&{text})")),
            _ => (has_spare, format!("array::reverse(&{text})")),
        };
        guards.push(guard);
        Some(guarded(&guards, &format!("{statement};\n")))
    }

    pub(super) fn new_map(&mut self) -> Option<String> {
        let keys = self.palette.iter().filter(|ty| self.can_be_key(ty) && self.weight(ty) <= 12);
        let key = self.pick_recent(keys.cloned().collect())?;
        let ty = Type::Map(Box::new([key, self.light_type(6)]));
        let empty = self.literal(&ty);
        let mut text = self.bind(&ty, true, &empty);
        for _ in 0..self.random.usize(2..5) {
            text += &removable(&self.map_statement()?);
        }
        Some(text)
    }

    /// A map in scope, and the types of its keys and values.
    fn map(&mut self, usage: Use) -> Option<(String, [Type; 2])> {
        let place = self.place(usage, |ty| matches!(ty, Type::Map(_)))?;
        let Type::Map(sides) = place.ty else { return None };
        Some((place.text, *sides))
    }

    pub(super) fn map_statement(&mut self) -> Option<String> {
        let (map, [key, value]) = self.map(Use::Write)?;
        let key = self.value(&key);
        Some(match self.random.u32(..8) {
            0 => show(&format!("map::remove(&{map}, {key})"), &value.optional()),
            1 => show(&format!("map::get({map}, {key})"), &value.optional()),
            2 => format!("map::insert(&{map}, {key}, map::get_or({map}, {key}, {}));\n", self.value(&value)),
            _ => format!("map::insert(&{map}, {key}, {});\n", self.value(&value)),
        })
    }

    pub(super) fn map_lookup(&mut self, ty: &Type) -> Option<String> {
        let (map, [key, value]) = self.map(Use::Read)?;
        match ty {
            _ if *ty == value => {
                Some(format!("map::get_or({map}, {}, {})", self.expression(&key), self.expression(ty)))
            }
            Type::Bool => Some(format!("map::contains({map}, {})", self.expression(&key))),
            _ => None,
        }
    }
}
