//! Expressions of any type.

use super::Generator;
use super::function::Exit;
use super::place::Use;
use super::policy::{Rule, loud, rule};
use super::types::{I64, Type};
use crate::draft::replaceable;

/// Of the draft's text. A longer expression is not repeated, so that programs stay short.
const LONGEST_REPEATED: usize = 300;

const COMPOUNDS: &[Rule<Type>] = &[
    rule("operation", 30, Generator::operation),
    rule("repeated expression", 4, |g, ty| {
        let earlier = g.scope.expressions.iter().filter(|(found, _)| found == ty).map(|(_, text)| text.clone());
        g.pick_recent(earlier.collect())
    }),
    rule("call", 4, |g, ty| {
        let callee = g.callee(|function| function.result.as_ref() == Some(ty))?;
        Some(g.call(&callee, Use::WriteUnguarded)?.0)
    }),
    rule("the same call twice", 2, Generator::same_call_twice),
    rule("recursive call", 30, Generator::recursive_value),
    rule("if expression", 3, |g, ty| {
        let condition = g.expression(&Type::Bool);
        Some(format!("(if ({condition}) {{ {} }} else {{ {} }})", g.expression(ty), g.expression(ty)))
    }),
    rule("match expression", 1, Generator::match_expression),
    rule("nested match expression", 1, Generator::nested_match_expression),
    rule("value block", 2, Generator::value_block),
    loud("indirect call", 8, Generator::indirect_value),
    loud("applied closure", 2, Generator::applied_closure),
    loud("exchange", 2, |g, ty| {
        let place = g.place(Use::WriteUnguarded, |found| found == ty)?;
        Some(format!("exchange(&{}, {})", place.text, g.expression(ty)))
    }),
    loud("generic call", 2, |g, ty| Some(format!("{}({})", g.pick(&["same", "trace", "unknown"]), g.expression(ty)))),
    rule("either", 1, |g, ty| {
        Some(format!("either({}, {}, {})", g.expression(&Type::Bool), g.expression(ty), g.expression(ty)))
    }),
    loud("part of a temporary", 2, Generator::part_of_temporary),
    loud("library value", 4, Generator::library_value),
    rule("map lookup", 6, Generator::map_lookup),
    rule("question mark", 4, |g, ty| {
        let wrapped = match &g.frame.exit {
            Exit::With(Type::Option(_)) => ty.optional(),
            Exit::With(Type::Result(_)) => Type::Result(Box::new(ty.clone())),
            _ => return None,
        };
        Some(format!("({})?", g.expression(&wrapped)))
    }),
];

impl Generator {
    /// An expression that a statement holds.
    pub(super) fn value(&mut self, ty: &Type) -> String {
        self.expression_depth = self.pick(&[0, 1, 1, 1, 2, 2]);
        self.expression(ty)
    }

    pub(super) fn expression(&mut self, ty: &Type) -> String {
        let (depth, work) = (self.expression_depth, self.work);
        self.expression_depth = depth.saturating_sub(1);
        if let Type::Function(signature) = ty {
            let text = self.function_value(signature);
            self.expression_depth = depth;
            return text;
        }
        let is_compound = depth > 0 && ty.is_data() && self.chance(85);
        let compound = if is_compound { self.apply(COMPOUNDS, ty) } else { None };
        let text = compound.unwrap_or_else(|| self.leaf(ty));
        self.expression_depth = depth;
        // A jump belongs to its loop or function, and a call to its place in the budget.
        let may_jump = || ["?", "return", "break", "continue"].iter().any(|word| text.contains(word));
        if is_compound && self.work == work && text.len() <= LONGEST_REPEATED && !may_jump() {
            self.scope.expressions.push((ty.clone(), text.clone()));
        }
        replaceable(&text, &self.simplest(ty))
    }

    fn leaf(&mut self, ty: &Type) -> String {
        if *ty == Type::Bool
            && self.chance(60)
            && let Some(test) = self.simple_test()
        {
            return test;
        }
        let wants_literal = ty.is_scalar() && self.tends_to("use literals", 20) || self.chance(8);
        let read = if wants_literal { None } else { self.read(ty) };
        match read {
            Some(read) => read,
            None if !self.is_quiet && self.tends_to("hide literals", 40) => self.opaque(ty),
            None => self.literal(ty),
        }
    }

    fn part_of_temporary(&mut self, ty: &Type) -> Option<String> {
        let mut wholes = Vec::new();
        for whole in &self.palette {
            let fields = self.fields(whole).into_iter().filter(|field| field.ty == *ty);
            wholes.extend(fields.map(|field| (whole.clone(), Some(field.name))));
            wholes.extend((whole.element() == Some(ty)).then(|| (whole.clone(), None)));
        }
        let (whole, field) = self.random.choice(wholes)?;
        let value = self.expression(&whole);
        Some(match (field, whole) {
            (Some(field), _) => format!("({value}).{field}"),
            (_, Type::Fixed(_, length)) if self.chance(70) => {
                format!("({value})[slot({}, {length})]", self.expression(&I64))
            }
            (_, Type::Fixed(..)) => format!("last({value})"),
            _ => format!("with({value}, {})[0]", self.expression(ty)),
        })
    }

    /// What only this kind of type can do.
    pub(super) fn operation(&mut self, ty: &Type) -> Option<String> {
        let fields = self.fields(ty);
        Some(match ty {
            Type::Integer(integer) => self.integer_operation(*integer)?,
            Type::Float(_) => self.float_operation(ty)?,
            Type::Bool => self.logical_operation()?,
            Type::String => format!("clip({})", self.string_operation()),
            Type::Dynamic(element) if self.chance(30) => {
                format!("with({}, {})", self.expression(ty), self.expression(element))
            }
            Type::Dynamic(element) if self.chance(20) => {
                let from = if self.takes_risk() { self.expression(&I64) } else { "0".to_owned() };
                let longer = format!("with({}, {})", self.expression(ty), self.expression(element));
                match (self.fewest_elements + 1, self.random.bool()) {
                    (to, true) => format!("{longer}[{from}..{to}]"),
                    (to, false) => format!("array_copy_range({longer}, {from}, {to})"),
                }
            }
            Type::Tree if self.chance(70) => format!("graft({}, {})", self.expression(ty), self.expression(ty)),
            _ if ty.is_struct() && self.chance(50) => {
                let (base, field) = (self.expression(ty), self.pick(&fields));
                format!("{} {{ ..{base}, {}: {} }}", ty.constructor(), field.name, self.expression(&field.ty))
            }
            _ => {
                // Deep expressions in each part of a large value would make up most of the program.
                if self.weight(ty) > 4 {
                    self.expression_depth = 0;
                }
                self.construct(ty, !self.is_quiet, Self::expression)
            }
        })
    }

    pub(super) fn string_operation(&mut self) -> String {
        let (first, other) = (self.expression(&Type::String), self.any_type());
        match self.random.u32(..5) {
            0..=1 => format!("{first} + {}", self.expression(&Type::String)),
            2 => format!("concat({first}, {})", self.expression(&Type::String)),
            _ => {
                let (second, specification) = (self.expression(&other), self.format_specification(&other));
                format!("f\"{{({first})}}|{{({second}){specification}}}\"")
            }
        }
    }
}
