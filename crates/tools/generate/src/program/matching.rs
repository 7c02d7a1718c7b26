//! `match`, and variables that tell which variant another has.

use super::Generator;
use super::bounds::Bounded;
use super::place::{Use, guarded};
use super::types::{I64, Integer, Type, Variant};
use crate::draft::removable;

/// An integer that was assigned together with an enum, so that a test of one decides a test of the other.
#[derive(Clone)]
pub struct Mirror {
    flag: String,
    flag_type: Integer,
    /// The two values that the flag may have.
    values: [i128; 2],
    subject: String,
    subject_type: Type,
}

/// Makes the text after an arm's `=>`.
type ArmBody<'a> = &'a mut dyn FnMut(&mut Generator) -> String;

impl Generator {
    pub(super) fn match_expression(&mut self, ty: &Type) -> Option<String> {
        let (subject, subject_type) = self.subject();
        self.expression_depth = 0;
        let arms = self.arms(&subject_type, &mut |this| format!("{},", this.expression(ty)));
        Some(format!("(match ({subject}) {{ {} }})", arms.join(" ")))
    }

    pub(super) fn match_statement(&mut self) -> Option<String> {
        if self.chance(50)
            && let Some(place) = self.place(Use::Read, Type::is_enum)
        {
            return Some(guarded(&place.guards, &self.match_on(&place.text, &place.ty)));
        }
        let (subject, ty) = self.subject();
        Some(self.match_on(&subject, &ty))
    }

    fn match_on(&mut self, subject: &str, ty: &Type) -> String {
        let arms = self.arms(ty, &mut |this| {
            let simple = if this.tends_to("keep arms simple", 60) { this.absorb() } else { None };
            format!("{{\n{}}},", simple.map_or_else(|| this.block(), |statement| removable(&statement)))
        });
        format!("match ({subject}) {{\n{}\n}}\n", arms.join("\n"))
    }

    fn subject(&mut self) -> (String, Type) {
        let of_enum = if self.tends_to("match enums", 55) { self.type_where(Type::is_enum) } else { None };
        let has_constants = |ty: &Type| matches!(ty, Type::Integer(_) | Type::String | Type::Bool);
        let ty = of_enum.or_else(|| self.type_where(has_constants)).unwrap_or(I64);
        match ty {
            Type::Integer(integer) if self.random.bool() => (self.bounded(integer, 1).text, ty),
            _ => (self.expression(&ty), ty),
        }
    }

    fn arms(&mut self, ty: &Type, body: ArmBody) -> Vec<String> {
        let (mut variants, mut arms) = (self.variants(ty), Vec::new());
        self.random.shuffle(&mut variants);
        let has_wildcard = variants.is_empty() || self.chance(20) && variants.pop().is_some();
        for variant in &variants {
            while self.tends_to("guard arms", 12) {
                arms.push(removable(&self.arm(ty, variant, true, body)));
            }
            arms.push(self.arm(ty, variant, false, body));
        }
        for pattern in self.constant_patterns(ty) {
            let has_guard = self.chance(5);
            arms.push(removable(&format!("{pattern}{} => {}", self.arm_guard(has_guard), body(self))));
        }
        if has_wildcard {
            arms.push(format!("_ => {}", body(self)));
        }
        arms
    }

    fn arm(&mut self, ty: &Type, variant: &Variant, has_guard: bool, body: ArmBody) -> String {
        self.scoped(|this| {
            let pattern = this.variant_pattern(ty, variant);
            format!("{pattern}{} => {}", this.arm_guard(has_guard), body(this))
        })
    }

    fn arm_guard(&mut self, has_guard: bool) -> String {
        if has_guard { format!(" if ({})", self.expression(&Type::Bool)) } else { String::new() }
    }

    /// Declares its bindings.
    fn variant_pattern(&mut self, ty: &Type, variant: &Variant) -> String {
        let mut bindings = Vec::new();
        for field in &variant.fields {
            let mut name = "_".to_owned();
            if self.chance(85) {
                name = self.declare("b", &field.ty, false);
                self.scope.focus_on_last();
            }
            bindings.push(format!("{}: {name}", field.name));
        }
        format!("{}::{} {{ {} }}", ty.bare_name(), variant.name, bindings.join(", "))
    }

    /// Patterns that may overlap, though none lies within those before it, and that leave some values over.
    fn constant_patterns(&mut self, ty: &Type) -> Vec<String> {
        let integer = match ty {
            Type::Integer(integer) => *integer,
            Type::String => return vec!["\"\" | \"ab\"".to_owned(), "\"a\"".to_owned()],
            Type::Bool => return vec![self.random.bool().to_string()],
            _ => return Vec::new(),
        };
        // Dense cases become a table, and sparse ones a search.
        let (is_dense, start) = (self.random.bool(), self.integer_value(integer));
        let mut ends = Vec::new();
        for _ in 0..self.random.usize(1..9) {
            let end = if is_dense { start + self.random.i128(0..10) } else { self.integer_value(integer) };
            ends.push(end.min(integer.greatest()));
        }
        ends.sort_unstable();
        ends.dedup();
        let mut patterns: Vec<String> = Vec::new();
        for end in ends {
            let pattern = match self.pick(&[0, 0, 0, 0, 1, 3]) {
                0 => end.to_string(),
                width => format!("{}..={end}", (end - width).max(integer.least())),
            };
            match patterns.last_mut() {
                Some(last) if self.chance(25) => *last += &format!(" | {pattern}"),
                _ => patterns.push(pattern),
            }
        }
        patterns
    }

    /// An enum that changes its variant on one path, a flag that changes with it, and a loop that may look at both.
    pub(super) fn mirrored_variant(&mut self) -> Option<String> {
        let declared = self.type_where(Type::is_enum).filter(|_| self.chance(40));
        let is_buffer = |ty: &Type| matches!(ty, Type::String | Type::Dynamic(_));
        let ty = declared.or_else(|| Some(self.type_where(is_buffer)?.optional()))?;
        let mut variants = Vec::from_iter(self.variants(&ty).into_iter().zip(0..));
        self.random.shuffle(&mut variants);
        let [(first, first_tag), (second, second_tag), ..] = &variants[..] else { return None };
        let [before, after] = [first, second].map(|variant| {
            let head = format!("{}::{}", ty.constructor(), variant.name);
            self.build(&head, variant.fields.clone(), Self::value)
        });
        let (flag_type, values) = if self.tends_to("mirror the tag itself", 60) {
            (Integer::U8, [*first_tag, *second_tag])
        } else {
            (self.integer_type(), self.pick(&[[0, 1], [1, 0], [2, 7]]))
        };
        let condition = if self.chance(70) { self.opaque(&Type::Bool) } else { self.condition() };

        let flag = self.declare("m", &Type::Integer(flag_type), false);
        let subject = self.declare("v", &ty, false);
        let [old, new] = values.map(|value| flag_type.literal(value));
        let text = format!(
            "mut {flag}: = {old};\nmut {subject}: = {before};\nif ({condition}) {{\n{flag} = {new};\n{subject} = {after};\n}}\n"
        );
        self.scope.mirrors.push(Mirror { flag, flag_type, values, subject, subject_type: ty });
        let repetition = self.loop_around(|this| {
            let look = if this.chance(70) { this.match_behind_mirror() } else { None };
            look.map_or_else(|| this.block(), |look| removable(&look))
        });
        Some(text + &repetition.unwrap_or_default())
    }

    pub(super) fn match_behind_mirror(&mut self) -> Option<String> {
        let mirror = self.pick_recent(self.scope.mirrors.clone())?;
        let guards = Vec::from_iter(self.chance(70).then(|| self.mirror_test(&mirror)));
        self.nested(|this| Some(guarded(&guards, &this.match_on(&mirror.subject, &mirror.subject_type))))
    }

    /// A test that holds for at most one of the flag's values, perhaps by way of arithmetic.
    fn mirror_test(&mut self, mirror: &Mirror) -> String {
        let (mut ty, mut text, mut values) = (mirror.flag_type, mirror.flag.clone(), mirror.values);
        self.random.shuffle(&mut values);
        if self.chance(40) {
            (ty, text) = (Integer::I64, format!("i64({text})"));
        }
        // Each keeps the two values apart, and below 128.
        let operand = self.random.i128(1..4);
        (text, values) = match self.random.u32(..8) {
            0..=2 => (format!("({text} + {operand})"), values.map(|value| value + operand)),
            3 => (format!("({text} * {operand})"), values.map(|value| value * operand)),
            4 => (format!("({text} ^ {operand})"), values.map(|value| value ^ operand)),
            5 => (format!("(9{ty} - {text})"), values.map(|value| 9 - value)),
            _ => (text, values),
        };
        let [passing, failing] = values;
        let lesser = self.bounded(ty, 0);
        match self.random.u32(..4) {
            0 => format!("{text} == {passing}"),
            1 => format!("{text} != {failing}"),
            _ if passing < failing => format!("{text} < {failing}"),
            _ => {
                let least = Bounded::literal(ty, failing);
                let raised = lesser.apply("+", &least, ty).filter(|raised| raised.interval.low >= failing);
                format!("{} < {text}", raised.unwrap_or(least).text)
            }
        }
    }
}
