//! Expressions of type `bool`.

use super::Generator;
use super::place::Use;
use super::policy::{Rule, rule};
use super::scope::Variable;
use super::types::{I64, Type};

pub const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];

const CONDITIONS: &[Rule<()>] = &[
    rule("order", 8, |g, ()| {
        let ty = g.type_where(|ty| ty.is_number()).unwrap_or(I64);
        Some(g.comparison(&ty, &COMPARISONS))
    }),
    rule("order of strings", 1, |g, ()| Some(g.comparison(&Type::String, &COMPARISONS))),
    rule("order of aggregates", 1, |g, ()| {
        let ty = g.type_where(|ty| ty.is_ordered() && !ty.is_scalar())?;
        Some(g.comparison(&ty, &COMPARISONS))
    }),
    rule("is", 2, |g, ()| g.pattern_test()),
    rule("equality", 2, |g, ()| {
        let ty = g.any_type();
        Some(g.comparison(&ty, &COMPARISONS[..2]))
    }),
    rule("equality of places", 5, |g, ()| {
        let place = g.place(Use::Read, |ty| !ty.is_scalar() && ty.is_data())?;
        let other = g.scoped(|g| {
            g.scope.focus = None;
            g.atom(&place.ty)
        });
        let test = format!("{} {} {other}", place.text, g.pick(&COMPARISONS[..2]));
        Some(format!("({})", [place.guards, vec![test]].concat().join(" && ")))
    }),
    rule("connective", 4, |g, ()| Some(g.comparison(&Type::Bool, &["&&", "||"]))),
    rule("not", 1, |g, ()| Some(format!("(!{})", g.expression(&Type::Bool)))),
    rule("test at an edge", 4, |g, ()| {
        let ty = g.integer_type();
        let value = g.bounded(ty, 1);
        let edge = g.pick(&[value.interval.low, value.interval.high]) + g.random.i128(-1..=1);
        let edge = ty.literal(edge.clamp(ty.least(), ty.greatest()));
        Some(format!("({} {} {edge})", value.text, g.pick(&COMPARISONS)))
    }),
    rule("test of a range", 2, |g, ()| {
        let ty = g.integer_type();
        let value = g.atom(&Type::Integer(ty));
        let mut ends = [(); 2].map(|()| g.integer_value(ty));
        ends.sort_unstable();
        let [low, high] = ends.map(|end| ty.literal(end));
        let [above, below, joint] = g.pick(&[[">=", "<=", "&&"], [">", "<", "&&"], ["<", ">", "||"]]);
        Some(format!("({value} {above} {low} {joint} {value} {below} {high})"))
    }),
    rule("test of bits", 2, |g, ()| {
        let ty = Type::Integer(g.integer_type());
        let (value, power) = (g.expression(&ty), 1 << g.random.u32(1..7));
        Some(format!("(({value} {} {power}{ty}) {} 0)", g.pick(&["%", "&"]), g.pick(&COMPARISONS[..2])))
    }),
    rule("test of a widened number", 1, |g, ()| {
        let ty = Type::Integer(g.integer_type());
        let wide = g.pick(&["i64", "u64"]);
        let [a, b] = [g.expression(&ty), g.expression(&ty)];
        Some(format!("(wrap<{wide}>({a}) {} wrap<{wide}>({b}))", g.pick(&COMPARISONS)))
    }),
];

impl Generator {
    pub(super) fn logical_operation(&mut self) -> Option<String> {
        self.apply(CONDITIONS, &())
    }

    /// For a branch. It is seldom a mere variable or literal.
    pub(super) fn condition(&mut self) -> String {
        self.expression_depth = self.pick(&[1, 1, 2]);
        self.expression(&Type::Bool)
    }

    /// A test of an integer variable that is likely to go both ways.
    pub(super) fn simple_test(&mut self) -> Option<String> {
        let Variable { name, ty, .. } = self.variable(|variable, _| variable.ty.is_integer())?;
        let operator = self.pick(&COMPARISONS);
        Some(match self.random.u32(..3) {
            0 => format!("({name} {operator} {})", self.atom(&ty)),
            1 => format!("({name} {operator} {})", self.random.u32(..5)),
            _ => format!("(({name} & 3) {operator} {})", self.random.u32(1..3)),
        })
    }

    fn comparison(&mut self, ty: &Type, operators: &[&str]) -> String {
        format!("({} {} {})", self.expression(ty), self.pick(operators), self.expression(ty))
    }
}
