//! Integers that are known to lie in an interval, and the tests and checks that tell the compiler so.
//!
//! The generator knows where a value lies, and discloses some of that. So some checks can be deleted, some can just
//! not be, and some only because of another check.

use super::Generator;
use super::interval::Interval;
use super::place::guarded;
use super::policy::{Rule, rule};
use super::types::{I64, Integer, Type};

#[derive(Clone)]
pub struct Bounded {
    pub text: String,
    pub interval: Interval,
}

impl Bounded {
    pub fn literal(ty: Integer, value: i128) -> Self {
        Self { text: ty.literal(value), interval: Interval::exactly(value) }
    }

    pub fn apply(&self, operator: &str, other: &Self, ty: Integer) -> Option<Self> {
        let interval = self.interval.apply(operator, other.interval, ty)?;
        Some(Self { text: format!("({} {operator} {})", self.text, other.text), interval })
    }
}

/// What goes before a statement, and the tests that go around it.
#[derive(Default)]
pub struct Setup {
    pub text: String,
    pub guards: Vec<String>,
}

impl Setup {
    pub fn around(&self, statement: &str) -> String {
        format!("{}{}", self.text, guarded(&self.guards, statement))
    }
}

const OPERATORS: [&str; 15] = ["+", "+", "+", "-", "-", "*", "*", "/", "%", "<<", ">>", "&", "|", "^", "+%"];

const LEAVES: &[Rule<Integer, Bounded>] = &[
    rule("known variable", 10, |g, &ty| g.known_variable(ty)),
    rule("known literal", 3, |g, &ty| Some(Bounded::literal(ty, g.random.i128(0..10)))),
    rule("masked", 4, |g, &ty| {
        let bits = if g.chance(70) { g.random.u32(1..4) } else { g.random.u32(1..ty.bits) };
        g.unbounded(ty).apply("&", &Bounded::literal(ty, (1 << bits) - 1), ty)
    }),
    rule("reduced", 2, |g, &ty| {
        let modulus = Bounded::literal(ty, g.integer_value(ty));
        g.unbounded(ty).apply("%", &modulus, ty)
    }),
    rule("shifted down", 1, |g, &ty| {
        let count = Bounded::literal(ty, g.random.u32(1..ty.bits).into());
        g.unbounded(ty).apply(">>", &count, ty)
    }),
    rule("widened", 2, |g, &ty| {
        let from = g.integer_type();
        let Bounded { text, interval } = g.unbounded(from);
        (from != ty && interval.is_within(Interval::of(ty)))
            .then(|| Bounded { text: format!("{ty}({text})"), interval })
    }),
    rule("clamped", 2, |g, &ty| {
        let (value, low) = (g.atom(&Type::Integer(ty)), g.random.i128(0..3));
        let interval = Interval::new(low, low + g.random.i128(0..8));
        let [low, high] = [interval.low, interval.high].map(|end| ty.literal(end));
        let text = format!("(if {value} < {low} {{ {low} }} else if {value} > {high} {{ {high} }} else {{ {value} }})");
        Some(Bounded { text, interval })
    }),
];

/// A variable, and the greatest value to let through, which is below 256.
type Limit = (String, i128);

const FENCES: &[Rule<Limit, (Setup, String)>] = &[
    rule("fence by a sum", 5, |g, (name, high)| {
        let mut setup = Setup::default();
        let addend = g.known_to_reach(&mut setup, Integer::I64.greatest() - high);
        Some((setup, format!("({name} + {addend})")))
    }),
    rule("fence by a product", 1, |g, (name, high)| {
        let mut setup = Setup::default();
        let factor = g.known_to_reach(&mut setup, Integer::I64.greatest() / high.max(&1));
        Some((setup, format!("({name} * {factor})")))
    }),
    rule("fence by a conversion", 1, |_, (name, high)| {
        Some((Setup::default(), format!("i64(u8({name} + {}))", 255 - high)))
    }),
    rule("fence by an index", 1, |_, (name, high)| Some((Setup::default(), format!("[7; {}][{name}]", high + 1)))),
    rule("fence by a shift", 1, |_, (name, high)| {
        (*high < 64).then(|| (Setup::default(), format!("(1 <<% ({name} + {}))", 63 - high)))
    }),
];

impl Generator {
    fn unbounded(&mut self, ty: Integer) -> Bounded {
        let whole = Type::Integer(ty);
        let text = if self.expression_depth == 0 { self.atom(&whole) } else { self.expression(&whole) };
        Bounded { text, interval: Interval::of(ty) }
    }

    fn known_variable(&mut self, ty: Integer) -> Option<Bounded> {
        let variable = self.variable(|variable, scope| {
            variable.ty == Type::Integer(ty) && scope.interval(&variable.name, ty) != Interval::of(ty)
        })?;
        Some(Bounded { interval: self.scope.interval(&variable.name, ty), text: variable.name })
    }

    /// Checked arithmetic that succeeds, of at most this depth.
    pub(super) fn bounded(&mut self, ty: Integer, depth: u32) -> Bounded {
        if depth == 0 || self.chance(25) {
            return self.apply(LEAVES, &ty).expect("a literal always serves");
        }
        let lhs = self.bounded(ty, depth - 1);
        if self.tends_to("reach a limit", 12) {
            return self.at_limit(&lhs, ty).unwrap_or(lhs);
        }
        let rhs = self.bounded(ty, depth - 1);
        (0..4).find_map(|_| lhs.apply(self.pick(&OPERATORS), &rhs, ty)).unwrap_or(lhs)
    }

    /// An operation on `value` that just fits its type, or at some risk just does not.
    fn at_limit(&mut self, value: &Bounded, ty: Integer) -> Option<Bounded> {
        let Interval { low, high } = value.interval;
        let (operator, operand) = match self.random.u32(..3) {
            0 => ("+", ty.greatest() - high),
            1 => ("-", low - ty.least()),
            _ => ("*", ty.greatest() / high.max(-low).max(1)),
        };
        let operand = operand.min(ty.greatest() - 1);
        let mut result = value.apply(operator, &Bounded::literal(ty, operand), ty)?;
        if self.takes_risk() {
            result.text = format!("({} {operator} {})", value.text, ty.literal(operand + 1));
            result.interval = Interval::of(ty);
        }
        Some(result)
    }

    /// An expression that has no effect, and lies in `wanted`, which is near 0.
    pub(super) fn within(&mut self, ty: Integer, wanted: Interval) -> String {
        let depth = std::mem::take(&mut self.expression_depth);
        let found = (0..6).find_map(|attempt| {
            let value = self.bounded(ty, attempt % 2);
            if value.interval.is_within(wanted) {
                return Some(value);
            }
            let distance = value.interval.low - wanted.low;
            let operator = if distance < 0 { "+" } else { "-" };
            let fits = value.interval.width() <= wanted.width() && distance.abs() <= ty.greatest();
            fits.then(|| value.apply(operator, &Bounded::literal(ty, distance.abs()), ty))?
        });
        self.expression_depth = depth;
        found.map_or_else(|| ty.literal(self.random.i128(wanted.low..=wanted.high)), |value| value.text)
    }

    pub(super) fn bounded_binding(&mut self) -> String {
        let ty = self.integer_type();
        let Bounded { text, interval } = self.bounded(ty, 2);
        let name = self.declare("v", &Type::Integer(ty), false);
        self.scope.learn(&name, interval);
        format!("{name}: = {text};\n")
    }

    /// Declares a variable whose value the compiler cannot see, and perhaps adds guards that bound it.
    pub(super) fn hidden(&mut self, setup: &mut Setup, ty: Integer, value: i128) -> String {
        let text = self.opaque_integer(ty, value);
        let name = self.declare("k", &Type::Integer(ty), false);
        setup.text += &format!("{name}: = {text};\n");
        self.scope.learn(&name, Interval::exactly(value));
        let slack = self.pick(&[0, 0, 0, 1, 5]);
        if self.tends_to("disclose a lower bound", 55) {
            let is_far_from_zero = value < 0 || value > ty.greatest() / 2;
            let low = if is_far_from_zero || self.chance(20) { value - slack } else { 0 };
            setup.guards.push(format!("{name} >= {}", ty.literal(low.max(ty.least()))));
        }
        if self.tends_to("disclose an upper bound", 20) {
            setup.guards.push(format!("{name} <= {}", ty.literal((value + slack).min(ty.greatest()))));
        }
        name
    }

    pub(super) fn literal_or_hidden(&mut self, setup: &mut Setup, ty: Integer, value: i128) -> String {
        if self.tends_to("show a constant", 30) { ty.literal(value) } else { self.hidden(setup, ty, value) }
    }

    /// An `i64` that the compiler knows to be at least `value`, which it is.
    fn known_to_reach(&mut self, setup: &mut Setup, value: i128) -> String {
        let operand = self.literal_or_hidden(setup, Integer::I64, value);
        setup.guards.push(format!("{operand} >= {value}"));
        operand
    }

    /// A block that works on a new variable of any size, behind tests of it.
    pub(super) fn around_hidden(&mut self) -> Option<String> {
        self.nested(|this| {
            let (mut setup, ty) = (Setup::default(), this.integer_type());
            let value = this.integer_value(ty);
            this.hidden(&mut setup, ty, value);
            Some(setup.around(&this.block()))
        })
    }

    /// A block, or the rest of this one, behind a test that narrows a variable.
    pub(super) fn narrowing(&mut self) -> Option<String> {
        let ty = self.integer_type();
        let name = self.variable(|variable, _| !variable.is_writable && variable.ty == Type::Integer(ty))?.name;
        let Bounded { text: bound, interval: Interval { low, high } } = self.bounded(ty, 1);
        let (operator, opposite, passing) = match self.random.u32(..6) {
            0 => ("<", ">=", Interval::new(ty.least(), high - 1)),
            1 => ("<=", ">", Interval::new(ty.least(), high)),
            2 => (">", "<=", Interval::new(low + 1, ty.greatest())),
            3 => ("==", "!=", Interval::new(low, high)),
            _ => (">=", "<", Interval::new(low, ty.greatest())),
        };
        let narrowed = self.scope.interval(&name, ty).intersection(passing)?;
        if self.chance(25) {
            let way_out = self.way_out()?;
            self.scope.learn(&name, narrowed);
            return Some(format!("if ({name} {opposite} {bound}) {{\n{way_out}}}\n"));
        }
        self.nested(|this| {
            this.scope.learn(&name, narrowed);
            Some(format!("if ({name} {operator} {bound}) {{\n{}}}\n", this.block()))
        })
    }

    /// An `i64` whose own check stops the program if the variable, which is not negative, exceeds `high`.
    pub(super) fn fence(&mut self, name: &str, high: i128) -> (Setup, String) {
        self.apply(FENCES, &(name.to_owned(), high)).expect("a sum always serves")
    }

    /// A block behind a check that implies the checks in it.
    pub(super) fn fenced(&mut self) -> Option<String> {
        let Bounded { text: name, interval } = self.known_variable(Integer::I64)?;
        let total = self.variable(|variable, _| variable.is_writable && variable.ty == I64)?.name;
        if !interval.is_within(Interval::new(0, 200)) {
            return None;
        }
        self.nested(|this| {
            let shortfall = i128::from(interval.high > 0 && this.takes_risk());
            let (setup, fence) = this.fence(&name, interval.high - shortfall);
            Some(setup.around(&format!("{total} ^= {fence};\n{}", this.block())))
        })
    }
}
