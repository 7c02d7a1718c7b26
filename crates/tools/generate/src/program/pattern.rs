//! Nested patterns, and the statements that take a value apart by them or lend its parts.

use std::mem::{replace, take};

use super::Generator;
use super::loops::Loop;
use super::place::{Place, Use, guarded};
use super::types::{Field, I64, Type};
use crate::draft::removable;

/// A list of patterns that has reached this is not split further.
const MOST_ARMS: usize = 5;

#[derive(Clone)]
enum Pattern {
    /// `_` or a binding.
    Any(Type),
    Constant(String),
    /// A struct, a tuple or one variant.
    Parts {
        ty: Type,
        variant: Option<String>,
        parts: Vec<(String, Pattern)>,
    },
}

/// How a pattern's names stand to the value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bindings {
    None,
    Copies,
    /// They are the parts themselves.
    Lent,
}

/// Makes the text after an arm's `=>`.
type ArmBody<'a> = &'a mut dyn FnMut(&mut Generator) -> String;

fn has_parts(ty: &Type) -> bool {
    ty.is_enum() || ty.is_record()
}

impl Generator {
    /// Patterns that together match every value, each of which matches one that none before it does.
    fn cover(&mut self, ty: &Type, depth: u32) -> Vec<Pattern> {
        let then_any = |constants: &[&str]| {
            let constants = constants.iter().map(|text| Pattern::Constant((*text).to_owned()));
            constants.chain([Pattern::Any(ty.clone())]).collect()
        };
        match ty {
            _ if depth == 0 => then_any(&[]),
            Type::Bool if self.random.bool() => ["true", "false"].map(|text| Pattern::Constant(text.into())).into(),
            Type::Bool => then_any(&["false"]),
            Type::Integer(_) => then_any(self.pick(&[&["0"][..], &["1 | 3"], &["0", "2..=5"], &["0..=7", "5..=100"]])),
            Type::String => then_any(self.pick(&[&["\"\""][..], &["\"a\" | \"ab\"", "\"-42\""]])),
            _ if ty.is_record() => self.cover_parts(ty, None, &self.fields(ty), depth),
            _ if ty.is_enum() => {
                let mut variants = self.variants(ty);
                self.random.shuffle(&mut variants);
                variants.into_iter().flat_map(|it| self.cover_parts(ty, Some(it.name), &it.fields, depth)).collect()
            }
            _ => then_any(&[]),
        }
    }

    /// Each row is split by a cover of one field after another, which keeps the rows whole and each of use.
    fn cover_parts(&mut self, ty: &Type, variant: Option<String>, fields: &[Field], depth: u32) -> Vec<Pattern> {
        let mut rows = vec![Vec::from_iter(fields.iter().map(|it| (it.name.clone(), Pattern::Any(it.ty.clone()))))];
        let mut order = Vec::from_iter(0..fields.len());
        self.random.shuffle(&mut order);
        for position in order {
            for row in take(&mut rows) {
                let splits = rows.len() < MOST_ARMS && self.chance(55);
                for pattern in self.cover(&fields[position].ty, if splits { depth - 1 } else { 0 }) {
                    let mut row = row.clone();
                    row[position].1 = pattern;
                    rows.push(row);
                }
            }
        }
        rows.into_iter().map(|parts| Pattern::Parts { ty: ty.clone(), variant: variant.clone(), parts }).collect()
    }

    /// Declares its bindings. Those that will be writable are added to `writable`, since a guard may not write them.
    fn spell(&mut self, pattern: &Pattern, bindings: Bindings, writable: &mut Vec<usize>) -> String {
        let (ty, variant, parts) = match pattern {
            Pattern::Constant(text) => return text.clone(),
            Pattern::Any(_) if bindings == Bindings::None || self.chance(35) => return "_".to_owned(),
            Pattern::Any(ty) => {
                let is_mut = bindings == Bindings::Copies && self.chance(20);
                writable.extend((is_mut || bindings == Bindings::Lent).then_some(self.scope.variables.len()));
                let name = self.declare("b", ty, false);
                self.scope.focus_on_last();
                return if is_mut { format!("mut {name}") } else { name };
            }
            Pattern::Parts { ty, variant, parts } => (ty, variant, parts),
        };
        let texts = Vec::from_iter(parts.iter().map(|(_, part)| self.spell(part, bindings, writable)));
        let is_positional = self.random.bool();
        let head = match variant {
            None if matches!(ty, Type::Tuple(_)) => return format!("({})", texts.join(", ")),
            None => ty.bare_name(),
            Some(name) if is_positional && matches!(ty, Type::Option(_) | Type::Result(_)) => name.clone(),
            Some(name) => format!("{}::{name}", ty.bare_name()),
        };
        if variant.is_some() && is_positional {
            return if texts.is_empty() { head } else { format!("{head}({})", texts.join(", ")) };
        }
        let named = parts.iter().zip(&texts).filter(|(_, text)| *text != "_");
        let mut named = Vec::from_iter(named.map(|((name, _), text)| format!("{name}: {text}")));
        named.extend((named.len() < parts.len()).then(|| "..".to_owned()));
        format!("{head} {{ {} }}", named.join(", "))
    }

    /// A pattern and perhaps a condition on its bindings, which are then in scope.
    fn head(&mut self, pattern: &Pattern, bindings: Bindings, has_condition: bool) -> (String, Option<String>) {
        let mut writable = Vec::new();
        let text = self.spell(pattern, bindings, &mut writable);
        let condition = has_condition.then(|| self.expression(&Type::Bool));
        writable.into_iter().for_each(|binding| self.scope.variables[binding].is_writable = true);
        (text, condition)
    }

    fn nested_arms(&mut self, ty: &Type, bindings: Bindings, body: ArmBody) -> Vec<String> {
        let depth = self.random.u32(1..=3);
        let mut patterns = self.cover(ty, depth);
        let kept = self.random.usize(1..=2 * MOST_ARMS);
        if kept < patterns.len() {
            patterns.splice(kept.., [Pattern::Any(ty.clone())]);
        }
        let mut arms = Vec::new();
        for pattern in &patterns {
            let mut arm = |this: &mut Self, has_guard| {
                this.scoped(|this| match this.head(pattern, bindings, has_guard) {
                    (pattern, Some(guard)) => removable(&format!("{pattern} if ({guard}) => {},", body(this))),
                    (pattern, None) => format!("{pattern} => {},", body(this)),
                })
            };
            if self.tends_to("guard arms", 12) {
                arms.push(arm(self, true));
            }
            arms.push(arm(self, false));
        }
        arms
    }

    pub(super) fn nested_match_expression(&mut self, ty: &Type) -> Option<String> {
        let (subject, subject_type) = self.subject_with_parts()?;
        self.expression_depth = 0;
        let mut has_value = false;
        let arms = self.nested_arms(&subject_type, Bindings::Copies, &mut |this| {
            let jump = if has_value && this.chance(10) { this.inline_way_out() } else { None };
            has_value = true;
            jump.unwrap_or_else(|| this.expression(ty))
        });
        Some(format!("(match ({subject}) {{ {} }})", arms.join(" ")))
    }

    pub(super) fn nested_match(&mut self) -> Option<String> {
        let (subject, ty) = self.subject_with_parts()?;
        Some(self.nested_match_on(&format!("({subject})"), &ty, Bindings::Copies))
    }

    fn nested_match_on(&mut self, subject: &str, ty: &Type, bindings: Bindings) -> String {
        let arms = self.nested_arms(ty, bindings, &mut |this| format!("{{\n{}}}", this.short_block(bindings)));
        format!("match {subject} {{\n{}\n}}\n", arms.join("\n"))
    }

    fn short_block(&mut self, bindings: Bindings) -> String {
        let simple = match bindings {
            _ if !self.tends_to("keep arms simple", 60) => None,
            Bindings::Lent => self.write(),
            _ => self.absorb(),
        };
        simple.map_or_else(|| self.block(), |statement| removable(&statement))
    }

    /// A value of a declared type, or several at once.
    fn subject_with_parts(&mut self) -> Option<(String, Type)> {
        let ty = if self.chance(30) { self.tuple_type() } else { self.type_where(has_parts)? };
        let subject = if self.chance(70) { self.read(&ty) } else { None };
        Some((subject.unwrap_or_else(|| self.expression(&ty)), ty))
    }

    fn refutable(&mut self, ty: &Type) -> Option<Pattern> {
        let depth = self.random.u32(1..=2);
        let mut patterns = self.cover(ty, depth);
        // The last may match everything.
        patterns.pop();
        self.random.choice(patterns)
    }

    pub(super) fn pattern_test(&mut self) -> Option<String> {
        let (subject, ty) = self.subject_with_parts()?;
        let pattern = self.refutable(&ty)?;
        Some(format!("(({subject}) is ({}))", self.head(&pattern, Bindings::None, false).0))
    }

    pub(super) fn if_is(&mut self) -> Option<String> {
        let (subject, ty) = self.subject_with_parts()?;
        self.if_is_on(&format!("({subject})"), &ty, Bindings::Copies)
    }

    fn if_is_on(&mut self, subject: &str, ty: &Type, bindings: Bindings) -> Option<String> {
        let (pattern, has_condition) = (self.refutable(ty)?, self.chance(40));
        let text = self.scoped(|this| {
            let (pattern, condition) = this.head(&pattern, bindings, has_condition);
            let condition = condition.map_or(String::new(), |condition| format!(" && ({condition})"));
            format!("if {subject} is ({pattern}){condition} {{\n{}}}", this.short_block(bindings))
        });
        let otherwise = self.chance(30).then(|| removable(&format!(" else {{\n{}}}", self.block())));
        Some(format!("{text}{}\n", otherwise.unwrap_or_default()))
    }

    pub(super) fn lending_match(&mut self) -> Option<String> {
        let place = self.place(Use::Write, has_parts)?;
        self.while_lent(&place, |this, subject| match this.random.bool() {
            true => Some(this.nested_match_on(subject, &place.ty, Bindings::Lent)),
            false => this.if_is_on(subject, &place.ty, Bindings::Lent),
        })
    }

    pub(super) fn lending_loop(&mut self) -> Option<String> {
        let place = self.place(Use::Write, |ty| ty.element().is_some())?;
        let element = place.ty.element().filter(|_| self.can_afford_a_loop())?;
        self.while_lent(&place, |this, subject| {
            let index =
                if this.random.bool() { format!("{}: i64, ", this.declare("i", &I64, false)) } else { "".into() };
            let head = format!("for ({index}{}: in {subject})", this.declare("e", element, true));
            this.scope.focus_on_last();
            let is_quiet = this.tends_to("keep loops quiet", 65);
            Some(
                this.quiet_if(is_quiet, |this| this.close_loop(&Loop::bare(head), |it| it.short_block(Bindings::Lent))),
            )
        })
    }

    /// Nothing may mention the variable of a place that is lent, so another stands in for it: a copy, or a number.
    fn while_lent(&mut self, place: &Place, make: impl FnOnce(&mut Self, &str) -> Option<String>) -> Option<String> {
        let lent = self.scope.variables[place.root].clone();
        let (ty, value) = if self.chance(40) { (lent.ty, lent.name) } else { (I64, "1".to_owned()) };
        let setup = self.bind(&ty, false, &value);
        let stand_in = self.scope.variables.pop()?;
        let lent = replace(&mut self.scope.variables[place.root], stand_in);
        let expressions = take(&mut self.scope.expressions);
        let statement = self.scoped(|this| make(this, &format!("&{}", place.text)));
        (self.scope.variables[place.root], self.scope.expressions) = (lent, expressions);
        Some(setup + &guarded(&place.guards, &statement?))
    }

    pub(super) fn tuple_type(&mut self) -> Type {
        Type::Tuple((0..self.pick(&[2, 2, 2, 3])).map(|_| self.light_type(6)).collect())
    }

    pub(super) fn tuple_declaration(&mut self) -> String {
        let declared = self.type_where(|ty| matches!(ty, Type::Tuple(parts) if !parts.is_empty()));
        let ty = declared.unwrap_or_else(|| self.tuple_type());
        let value = self.value(&ty);
        format!("{}: = {value};\n", self.declare_parts(&ty, true))
    }

    fn declare_parts(&mut self, ty: &Type, is_whole: bool) -> String {
        match ty {
            Type::Tuple(parts) if is_whole || !parts.is_empty() && self.random.bool() => {
                format!("({})", Vec::from_iter(parts.iter().map(|part| self.declare_parts(part, false))).join(", "))
            }
            _ if self.chance(15) => "_".to_owned(),
            _ if self.random.bool() => format!("mut {}", self.declare("v", ty, true)),
            _ => self.declare("v", ty, false),
        }
    }

    /// Two targets, which often trade their values.
    pub(super) fn tuple_assignment(&mut self) -> Option<String> {
        let first = self.place(Use::WriteUnguarded, Type::is_data)?;
        let is_trade = self.random.bool();
        let second = self.place(Use::WriteUnguarded, |ty| if is_trade { *ty == first.ty } else { ty.is_data() })?;
        let value = match is_trade {
            true => format!("({}, {})", second.text, first.text),
            false => self.value(&Type::Tuple(vec![first.ty, second.ty])),
        };
        Some(format!("({}, {}) = {value};\n", first.text, second.text))
    }
}
