//! Calls of all of `std:` that is deterministic and needs no input, and of C.

use super::Generator;
use super::closure::CLOSURE_WORK;
use super::observe::show;
use super::place::{Place, Use, guarded};
use super::types::{I64, Integer, Signature, Type};
use crate::draft::removable;

/// No statement lengthens an array that has reached this.
const LONGEST_ARRAY: usize = 10;
/// What it costs to call a function for each element of a usual array.
const CALLBACK_WORK: usize = 4 * CLOSURE_WORK;

#[derive(Clone)]
pub struct LibraryFunction {
    /// With `#` for each argument.
    template: &'static str,
    pub params: Vec<Type>,
    pub result: Type,
}

impl LibraryFunction {
    fn calls_back(&self) -> bool {
        self.params.iter().any(|ty| ty.signature().is_some())
    }
}

/// Those that cannot stop and whose results are small. The generic ones take `element`, and perhaps `other`.
fn functions(element: &Type, other: &Type, key: &Type) -> Vec<LibraryFunction> {
    let (string, bool, f32, f64) = (&Type::String, &Type::Bool, &Type::Float(32), &Type::Float(64));
    let [u8, u32, u64] = &[Integer::U8, Integer::U32, Integer::U64].map(Type::Integer);
    let (i64, array, option) = (&I64, &element.dynamic(), &element.optional());
    let (ordered, result) = (if other.is_ordered() { other } else { i64 }, &Type::Result(Box::new(element.clone())));
    let function = |params: &[&Type], result| Type::from(Signature::of(params, result));
    let (test, mapping) = (&function(&[element], bool), &function(&[element], other));
    let pair = |first: &Type, second: &Type| Type::Tuple(vec![first.clone(), second.clone()]);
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
        ("(#).map(#)", &[array, mapping], &other.dynamic()),
        ("(#).filter(#)", &[array, test], array),
        ("(#).fold(#, #)", &[array, other, &function(&[other, element], other)], other),
        ("(#).any(#)", &[array, test], bool),
        ("(#).all(#)", &[array, test], bool),
        ("(#).count(#)", &[array, test], i64),
        ("(#).position(#)", &[array, test], &i64.optional()),
        ("array::generate(# & 7, #)", &[i64, &function(&[i64], element)], array),
        ("(#).first()", &[array], option),
        ("(#).last()", &[array], option),
        ("(#).min()", &[&ordered.dynamic()], &ordered.optional()),
        ("(#).max()", &[&ordered.dynamic()], &ordered.optional()),
        ("(#).contains(#)", &[array, element], bool),
        ("(#).lower_bound(#)", &[&ordered.dynamic(), ordered], i64),
        ("(#).zip(#)", &[array, &other.dynamic()], &pair(element, other).dynamic()),
        ("short((#).flatten())", &[&array.dynamic()], array),
        ("(#).or(#)", &[option, element], element),
        ("(#).map(#)", &[option, mapping], &other.optional()),
        ("(#).and_then(#)", &[option, &function(&[element], &other.optional())], &other.optional()),
        ("(#).ok_or(#)", &[option, string], result),
        ("(#).ok()", &[result], option),
        ("(#).map_err(#)", &[result, &function(&[string], string)], result),
        ("(#).words()", &[string], &string.dynamic()),
        ("(#).split_once(\",\")", &[string], &pair(string, string).optional()),
        ("(#).rfind(#)", &[string, string], &i64.optional()),
        ("(#).strip_prefix(#)", &[string, string], &string.optional()),
        ("(#).trim_end().to_upper()", &[string], string),
        ("(#).to_i64()", &[string], &i64.optional()),
        ("text::from_bytes_lossy(#)", &[&u8.dynamic()], string),
        ("(#).checked_mul(#)", &[i64, i64], &i64.optional()),
        ("(#).saturating_sub(#)", &[u32, u32], u32),
        ("(#).rotate_left(#)", &[u32, i64], u32),
        ("(#).round()", &[f32], f32),
        ("(#).tanh()", &[f64], f64),
        ("(#).hypot(#)", &[f64, f64], f64),
        ("short(set::from(#).union(set::from(#)).values())", &[&key.dynamic(), &key.dynamic()], &key.dynamic()),
        ("map::from(#).entries()", &[&pair(key, element).dynamic()], &pair(key, element).dynamic()),
        ("by_deque(#)", &[array], array),
        ("by_heap(#, #)", &[array, &function(&[element, element], bool)], array),
        ("shuffled(#, #)", &[array, u64], array),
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
        let (element, other) = (self.light_type(6), self.light_type(6));
        let mut found = functions(&element, &other, if self.can_be_key(&other) { &other } else { &I64 });
        found.retain(|function| wanted(function) && (!function.calls_back() || self.can_afford(CALLBACK_WORK)));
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
            call += &match (first, ty) {
                (Some(first), _) if position == 0 => first.to_owned(),
                (_, Type::Function(signature)) => self.callback(signature),
                _ => self.expression(ty),
            };
            call += piece;
        }
        match &function.result {
            Type::Dynamic(element) if self.fewest_elements > 0 => format!("padded({call}, {})", self.literal(element)),
            _ => call,
        }
    }

    fn callback(&mut self, signature: &Signature) -> String {
        self.work += self.iterations * CALLBACK_WORK;
        self.function_argument(signature)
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
        let (guard, statement) = match self.random.u32(..17) {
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
            11 => (has_spare, format!("{text}.fill({})", self.value(element))),
            12 if fewest == 0 => (has_spare, format!("{text}.dedup()")),
            13..=15 if self.can_afford(CALLBACK_WORK) => {
                let key = self.type_where(Type::is_ordered)?;
                let (method, signature) = match self.random.u32(..3) {
                    0 if fewest == 0 => ("retain", Signature::of(&[element], &Type::Bool)),
                    1 => ("sort_by_key", Signature::of(&[element], &key)),
                    _ => ("sort_by", Signature::of(&[element, element], &Type::Bool)),
                };
                (has_spare, format!("{text}.{method}({})", self.callback(&signature)))
            }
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
    pub(super) fn map(&mut self, usage: Use) -> Option<(String, [Type; 2])> {
        let place = self.place(usage, |ty| matches!(ty, Type::Map(_)))?;
        let Type::Map(sides) = place.ty else { return None };
        Some((place.text, *sides))
    }

    pub(super) fn map_statement(&mut self) -> Option<String> {
        let (map, [key, value]) = self.map(Use::Write)?;
        let (key_type, key) = (key.clone(), self.value(&key));
        Some(match self.random.u32(..15) {
            0 => show(&format!("map::remove(&{map}, {key})"), &value.optional()),
            1 => show(&format!("map::get({map}, {key})"), &value.optional()),
            2 => format!("map::insert(&{map}, {key}, map::get_or({map}, {key}, {}));\n", self.value(&value)),
            3..=5 => format!("{map}[{key}] = {};\n", self.value(&value)),
            6..=8 => self.write_within_map(&map, &key, &value),
            9..=10 if self.can_afford(CALLBACK_WORK) => {
                let (default, change) = (self.value(&value), Signature { params: vec![(value, true)], result: None });
                format!("{map}.update({key}, {default}, {});\n", self.callback(&change))
            }
            11 if self.can_afford(CALLBACK_WORK) => {
                format!("{map}.retain({});\n", self.callback(&Signature::of(&[&key_type, &value], &Type::Bool)))
            }
            _ => format!("map::insert(&{map}, {key}, {});\n", self.value(&value)),
        })
    }

    /// Writes to a place whose path goes through `map[key]`.
    fn write_within_map(&mut self, map: &str, key: &str, value: &Type) -> String {
        let name = self.fresh("k");
        let mut text = format!("{name}: = {key};\n");
        if !self.takes_risk() {
            text += &format!("{map}.ensure({name}, {});\n", self.value(value));
        }
        let place = self.scoped(|this| {
            this.declare("v", value, true);
            let root = this.scope.variables.len() - 1;
            this.scope.variables[root].name = format!("{map}[{name}]");
            this.descend(root, Use::Write, &|_| true)
        });
        let operator = if place.ty.is_number() { self.total_operator(&place.ty) } else { "" };
        text + &guarded(&place.guards, &format!("{} {operator}= {};\n", place.text, self.value(&place.ty)))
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
