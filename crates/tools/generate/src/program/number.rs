//! Arithmetic, conversions and conditions.

use super::Generator;
use super::types::{I64, Integer, Type};

const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];
const ROUNDINGS: [&str; 5] = ["trunc", "floor", "ceil", "round", "round_ties_even"];

impl Generator {
    fn integer(&mut self, ty: Integer) -> String {
        self.expression(&Type::Integer(ty))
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

    pub(super) fn divisor(&mut self, ty: Integer) -> String {
        match self.integer_value(ty) {
            _ if self.takes_risk() => self.integer(ty),
            constant if constant != 0 && constant != -1 && self.chance(70) => ty.literal(constant),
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

    pub(super) fn integer_operation(&mut self, ty: Integer) -> String {
        match self.random.u32(..20) {
            0..=3 => {
                format!("({} {} {})", self.integer(ty), self.pick(&["+%", "-%", "*%", "&", "|", "^"]), self.integer(ty))
            }
            4..=6 => {
                let operators: &[_] = if ty.is_signed || self.takes_risk() { &["+", "-", "*"] } else { &["+", "*"] };
                format!("({} {} {})", self.modest(ty), self.pick(operators), self.modest(ty))
            }
            7..=8 => format!("({} {} {})", self.integer(ty), self.pick(&["/", "%"]), self.divisor(ty)),
            9 => format!("({} {} {})", self.integer(ty), self.pick(&[">>", "<<%"]), self.shift_count(ty, ty.bits)),
            10 => format!("({} << {})", self.modest(ty), self.shift_count(ty, ty.bits / 2)),
            11 if ty.is_signed => format!("{}({})", self.pick(&["-", "math::abs"]), self.modest(ty)),
            11 => format!("(~{})", self.integer(ty)),
            12..=13 => self.guarded_arithmetic(ty),
            14..=16 => self.conversion_to_integer(ty),
            17 => format!("math::{}({}, {})", self.pick(&["min", "max"]), self.integer(ty), self.integer(ty)),
            _ if ty == Integer::I64 => self.measure(),
            _ => format!("wrap<{ty}>({})", self.measure()),
        }
    }

    /// A checked operator behind a test that just rules its failure out, or at some risk just does not.
    fn guarded_arithmetic(&mut self, ty: Integer) -> String {
        let variables = self.variables.iter().filter(|variable| variable.ty == Type::Integer(ty));
        let Some(name) = self.random.choice(Vec::from_iter(variables.map(|variable| variable.name.clone()))) else {
            return self.integer(ty);
        };
        let (step, slack) = (self.random.i128(2..9), i128::from(self.takes_risk()));
        let (operator, low, high) = match self.random.u32(..3) {
            0 => ("+", ty.least(), ty.greatest() - step + slack),
            1 => ("-", ty.least() + step - slack, ty.greatest()),
            _ => ("*", ty.least() / step, ty.greatest() / step + slack),
        };
        let [low, high] = [low, high].map(|bound| ty.literal(bound));
        format!("(if {name} >= {low} && {name} <= {high} {{ {name} {operator} {step} }} else {{ {name} }})")
    }

    fn conversion_to_integer(&mut self, ty: Integer) -> String {
        let rounding = self.pick(&ROUNDINGS);
        match self.type_where(Type::is_number).unwrap_or(I64) {
            from @ Type::Float(_) if self.takes_risk() => {
                format!("{}<{ty}>({})", self.pick(&["convert", rounding]), self.expression(&from))
            }
            from @ Type::Float(_) if self.chance(70) => {
                format!("saturating_{rounding}<{ty}>({})", self.expression(&from))
            }
            from @ Type::Float(_) => format!("{rounding}<{ty}>({from}({}) / 4.0{from})", self.integer(Integer::U8)),
            from if self.takes_risk() => format!("{ty}({})", self.expression(&from)),
            from if self.chance(30) => format!("{ty}({} & 127{from})", self.expression(&from)),
            from => format!("wrap<{ty}>({})", self.expression(&from)),
        }
    }

    /// An `i64` that tells something of another value.
    fn measure(&mut self) -> String {
        match (self.random.u32(..6), self.type_where(|ty| ty.element().is_some())) {
            (0..=2, Some(array)) => format!("array_len({})", self.expression(&array)),
            (3, _) => {
                let count = self.pick(&["count_ones", "leading_zeros", "trailing_zeros"]);
                format!("math::{count}({})", self.integer(Integer::U64))
            }
            (4, _) => format!("i64(({} + \"!\")[0])", self.expression(&Type::String)),
            _ => format!("byte_len({})", self.expression(&Type::String)),
        }
    }

    pub(super) fn float_operation(&mut self, ty: &Type) -> String {
        let from = self.type_where(Type::is_number).unwrap_or(I64);
        match self.random.u32(..10) {
            0..=4 => format!("({} {} {})", self.expression(ty), self.pick(&["+", "-", "*", "/"]), self.expression(ty)),
            5 => format!("{}({})", self.pick(&["-", "math::abs"]), self.expression(ty)),
            6 if *ty == Type::Float(64) => {
                format!("math::{}({})", self.pick(&["sqrt", "floor", "ceil"]), self.expression(ty))
            }
            7 => format!("{ty}(wrap<i16>({}))", self.expression(&I64)),
            _ if self.takes_risk() => format!("{ty}({})", self.expression(&from)),
            _ => format!("nearest<{ty}>({})", self.expression(&from)),
        }
    }

    pub(super) fn logical_operation(&mut self) -> String {
        let (ty, operator) = match self.random.u32(..10) {
            0..=4 => {
                (self.type_where(|ty| ty.is_number() || *ty == Type::String).unwrap_or(I64), self.pick(&COMPARISONS))
            }
            5..=6 => (self.any_type(), self.pick(&COMPARISONS[..2])),
            7..=8 => (Type::Bool, self.pick(&["&&", "||"])),
            _ => return format!("(!{})", self.expression(&Type::Bool)),
        };
        format!("({} {operator} {})", self.expression(&ty), self.expression(&ty))
    }
}
