//! Arithmetic and conversions.

use super::Generator;
use super::interval::Interval;
use super::policy::{Rule, rule};
use super::types::{I64, Integer, Type};

pub const WRAPPING: [&str; 7] = ["+%", "+%", "-%", "*%", "&", "|", "^"];
pub const FLOAT_OPERATORS: [&str; 4] = ["+", "-", "*", "/"];
const ROUNDINGS: [&str; 5] = ["trunc", "floor", "ceil", "round", "round_ties_even"];

const INTEGER_OPERATIONS: &[Rule<Integer>] = &[
    rule("wrapping", 8, |g, &ty| Some(format!("({} {} {})", g.integer(ty), g.pick(&WRAPPING), g.integer(ty)))),
    rule("chain of constants", 3, |g, &ty| {
        let (mut text, mut operator) = (g.integer(ty), g.pick(&WRAPPING));
        for _ in 0..g.random.u32(1..=2) {
            text = format!("({text} {operator} {})", g.notable_constant(ty));
            operator = if g.random.bool() { operator } else { g.pick(&WRAPPING) };
        }
        Some(text)
    }),
    rule("identity", 2, Generator::identity),
    rule("bounded arithmetic", 8, |g, &ty| Some(g.bounded(ty, 2).text)),
    rule("modest arithmetic", 3, |g, &ty| {
        let operators: &[_] = if ty.is_signed || g.takes_risk() { &["+", "-", "*"] } else { &["+", "*"] };
        Some(format!("({} {} {})", g.modest(ty), g.pick(operators), g.modest(ty)))
    }),
    rule("guarded arithmetic", 3, Generator::guarded_arithmetic),
    rule("division", 5, |g, &ty| Some(format!("({} {} {})", g.dividend(ty), g.pick(&["/", "%"]), g.divisor(ty)))),
    rule("quotient and remainder", 1, |g, &ty| {
        let dividend = g.atom(&Type::Integer(ty));
        let divisor = g.within(ty, Interval::new(1, 100));
        Some(format!("(({dividend} / {divisor}) {} ({dividend} % {divisor}))", g.pick(&WRAPPING)))
    }),
    rule("shift", 3, |g, &ty| {
        Some(format!("({} {} {})", g.integer(ty), g.pick(&[">>", "<<%"]), g.shift_count(ty, ty.bits)))
    }),
    rule("checked shift", 1, |g, &ty| Some(format!("({} << {})", g.modest(ty), g.shift_count(ty, ty.bits / 2)))),
    rule("two shifts", 2, Generator::two_shifts),
    rule("negation", 1, |g, &ty| ty.is_signed.then(|| format!("{}({})", g.pick(&["-", "math::abs"]), g.modest(ty)))),
    rule("complement", 1, |g, &ty| Some(format!("(~{})", g.integer(ty)))),
    rule("conversion", 5, |g, &ty| Some(g.conversion_to_integer(ty))),
    rule("integer extreme", 2, |g, &ty| Some(g.extreme(&Type::Integer(ty)))),
    rule("truth as a number", 1, |g, &ty| {
        let [then, otherwise] = g.pick(&[[1, 0], [0, 1]]);
        Some(format!("(if ({}) {{ {then}{ty} }} else {{ {otherwise}{ty} }})", g.expression(&Type::Bool)))
    }),
    rule("digest", 4, |g, &ty| Some(format!("wrap<{ty}>({})", g.any_digest()?))),
    rule("count of bits", 1, |g, &ty| {
        let count = g.pick(&["count_ones", "leading_zeros", "trailing_zeros"]);
        Some(format!("{ty}(math::{count}(wrap<u64>({})))", g.integer(ty)))
    }),
];

const FLOAT_OPERATIONS: &[Rule<Type>] = &[
    rule("float arithmetic", 10, |g, ty| {
        Some(format!("({} {} {})", g.expression(ty), g.pick(&FLOAT_OPERATORS), g.expression(ty)))
    }),
    rule("float sign", 2, |g, ty| Some(format!("{}({})", g.pick(&["-", "math::abs"]), g.expression(ty)))),
    rule("float root or floor", 2, |g, ty| {
        (*ty == Type::Float(64)).then(|| format!("math::{}({})", g.pick(&["sqrt", "floor", "ceil"]), g.expression(ty)))
    }),
    rule("float extreme", 2, |g, ty| Some(g.extreme(ty))),
    rule("exact conversion", 2, |g, ty| Some(format!("{ty}(wrap<i16>({}))", g.expression(&I64)))),
    rule("float conversion", 3, |g, ty| {
        let from = g.source_type();
        let conversion = if g.takes_risk() { ty.to_string() } else { format!("nearest<{ty}>") };
        Some(format!("{conversion}({})", g.expression(&from)))
    }),
];

impl Generator {
    fn integer(&mut self, ty: Integer) -> String {
        self.expression(&Type::Integer(ty))
    }

    pub(super) fn integer_operation(&mut self, ty: Integer) -> Option<String> {
        self.apply(INTEGER_OPERATIONS, &ty)
    }

    pub(super) fn float_operation(&mut self, ty: &Type) -> Option<String> {
        self.apply(FLOAT_OPERATIONS, ty)
    }

    /// One that a machine has a shorter way to add, multiply or mask by.
    fn notable_constant(&mut self, ty: Integer) -> String {
        let value = self.pick(&[-1, 0, 1, 2, 3, 5, 8, 9, 0xFF, 0xFFFF, 0xFFFF_FFFF, 1 << 31, 1 << 40]);
        ty.literal(value.clamp(ty.least(), ty.greatest()))
    }

    /// An operand so small that the sum or product of two fits.
    pub(super) fn modest(&mut self, ty: Integer) -> String {
        let (operand, half) = (self.integer(ty), ty.bits / 2 - 1);
        match self.random.u32(..3) {
            _ if self.takes_risk() => operand,
            0 => format!("({operand} % {}{ty})", self.random.u64(1..=1 << half)),
            1 => format!("({operand} & {}{ty})", (1u64 << self.random.u32(1..=half)) - 1),
            _ => format!("({operand} >> {}{ty})", ty.bits - half),
        }
    }

    fn dividend(&mut self, ty: Integer) -> String {
        if self.chance(35) { self.bounded(ty, 1).text } else { self.integer(ty) }
    }

    pub(super) fn divisor(&mut self, ty: Integer) -> String {
        match self.integer_value(ty) {
            _ if self.takes_risk() => self.integer(ty),
            constant if constant != 0 && constant != -1 && self.chance(70) => ty.literal(constant),
            _ if ty.is_signed && self.chance(30) => format!("(({} | 1) & (-3{ty}))", self.integer(ty)),
            _ => format!("(({} & 62{ty}) | 1)", self.integer(ty)),
        }
    }

    pub(super) fn shift_count(&mut self, ty: Integer, below: u32) -> String {
        match self.random.bool() {
            _ if self.takes_risk() => self.integer(ty),
            true => format!("{}{ty}", self.random.u32(..below)),
            false => format!("({} & {}{ty})", self.integer(ty), below - 1),
        }
    }

    /// Operations that cancel, or nearly do.
    fn identity(&mut self, &ty: &Integer) -> Option<String> {
        let [a, b] = [(); 2].map(|()| self.atom(&Type::Integer(ty)));
        let (other, step) = (self.integer_type(), self.random.u32(1..4));
        Some(match self.random.u32(..8) {
            0 => format!("({a} {} {a})", self.pick(&["-", "-%", "^", "&", "|"])),
            1 => format!("(({a} +% {b}) -% {})", self.pick(&[&a, &b])),
            2 => format!("(~(~{a}))"),
            3 => format!("({a} {})", self.pick(&["+ 0", "- 0", "* 1", "* 0", "/ 1", "% 1", ">> 0"])),
            4 => format!("((({a} >> 1) + {step}) -% {step})"),
            5 => format!("wrap<{ty}>(wrap<{other}>({a}))"),
            6 => format!("({}{ty} {} ({a} >> 2))", step, self.pick(&["+", "*", "-%"])),
            _ => format!("(if {a} == {b} {{ {a} }} else {{ {b} }})"),
        })
    }

    /// Shifts of one value in both directions, joined. Mostly that is a rotation.
    fn two_shifts(&mut self, &ty: &Integer) -> Option<String> {
        let unsigned = Integer { is_signed: false, bits: self.pick(&[ty.bits, 32, 64]) };
        let value = format!("wrap<{unsigned}>({})", self.atom(&Type::Integer(ty)));
        let left = self.random.u32(1..unsigned.bits);
        let right = if self.chance(85) { unsigned.bits - left } else { self.random.u32(1..unsigned.bits) };
        let mut halves = [format!("({value} <<% {left})"), format!("({value} >> {right})")];
        self.random.shuffle(&mut halves);
        let are_apart = left + right >= unsigned.bits;
        let operator = self.pick(&["|", "^", "+%", if are_apart { "+" } else { "-%" }]);
        Some(format!("wrap<{ty}>({} {operator} {})", halves[0], halves[1]))
    }

    /// A checked operator behind a test that just rules its failure out, or at some risk just does not.
    fn guarded_arithmetic(&mut self, &ty: &Integer) -> Option<String> {
        let name = self.variable(|variable, _| variable.ty == Type::Integer(ty))?.name;
        let (step, slack) = (self.random.i128(2..9), i128::from(self.takes_risk()));
        let (operator, low, high) = match self.random.u32(..4) {
            0 => ("+", ty.least(), ty.greatest() - step + slack),
            1 => ("-", ty.least() + step - slack, ty.greatest()),
            2 => ("*", ty.least() / step, ty.greatest() / step + slack),
            _ => {
                let other = self.atom(&Type::Integer(ty));
                let test = format!("{other} >= 0 && {other} {} {name}", self.pick(&["<", "<="]));
                return Some(format!("(if {test} {{ {name} - {other} }} else {{ {name} }})"));
            }
        };
        let [low, high] = [low, high].map(|bound| ty.literal(bound));
        Some(format!("(if {name} >= {low} && {name} <= {high} {{ {name} {operator} {step} }} else {{ {name} }})"))
    }

    fn extreme(&mut self, ty: &Type) -> String {
        if self.random.bool() {
            return format!("math::{}({}, {})", self.pick(&["min", "max"]), self.expression(ty), self.expression(ty));
        }
        let [a, b] = [(); 2].map(|()| self.atom(ty));
        let (then, otherwise) = if self.random.bool() { (&a, &b) } else { (&b, &a) };
        format!("(if {a} {} {b} {{ {then} }} else {{ {otherwise} }})", self.pick(&["<", ">", "<=", ">="]))
    }

    fn source_type(&mut self) -> Type {
        if self.chance(25) { self.any_number() } else { self.type_where(Type::is_number).unwrap_or(I64) }
    }

    fn conversion_to_integer(&mut self, ty: Integer) -> String {
        let rounding = self.pick(&ROUNDINGS);
        match self.source_type() {
            from @ Type::Float(_) if self.takes_risk() => {
                format!("{}<{ty}>({})", self.pick(&["convert", rounding]), self.expression(&from))
            }
            from @ Type::Float(_) => match self.random.u32(..4) {
                0 => format!("{rounding}<{ty}>({from}({}) / 4.0{from})", self.integer(Integer::U8)),
                1 => format!("{ty}({from}({} >> 1u8))", self.integer(Integer::U8)),
                _ => format!("saturating_{rounding}<{ty}>({})", self.expression(&from)),
            },
            from if self.takes_risk() => format!("{ty}({})", self.expression(&from)),
            from if self.chance(30) => format!("{ty}({} & 127{from})", self.expression(&from)),
            from => format!("wrap<{ty}>({})", self.expression(&from)),
        }
    }
}
