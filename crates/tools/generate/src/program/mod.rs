//! Writes a random program from a seed.
//!
//! Valid by construction: each expression is asked for by its type, and needs no context to have it.
//! It ends, and soon: loops have small bounds, a function calls earlier ones or itself with less fuel, nothing grows
//! without a test of its size, and a call or loop is added only while the estimated work stays within a budget.
//! Checked operations get safe operands, except that some programs take risks and may then stop.

mod control;
mod expression;
mod kernel;
mod number;
mod place;
mod statement;
mod types;

use fastrand::Rng;
use types::{Field, I64, Type, Variant};

use crate::Draft;
use crate::draft::removable;

const PRELUDE: &str = include_str!("prelude.ceru");
/// The statements that one call of a function may be expected to run.
const WORK_BUDGET: usize = 2500;

pub fn generate(seed: u64) -> Draft {
    let mut random = Rng::with_seed(seed);
    let risk = random.choice([0, 0, 0, 0, 1, 3, 10]).unwrap_or_default();
    Draft(Generator { random, risk, passes: 1, ..Generator::default() }.program())
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
    is_writable: bool,
    /// The array whose positions it takes.
    indexes: Option<String>,
}

#[derive(Clone, Default)]
struct Function {
    name: String,
    /// Each with whether it is `inout`.
    params: Vec<(Type, bool)>,
    result: Option<Type>,
    /// Whether it takes a first parameter `fuel`, and may call itself with less.
    is_recursive: bool,
    work: usize,
}

#[derive(Default)]
struct Generator {
    random: Rng,
    /// The percentage of checked operations that are left free to fail.
    risk: u32,
    /// The types in use. There are few, so that values of one type meet.
    palette: Vec<Type>,
    structs: Vec<Vec<Field>>,
    enums: Vec<Vec<Variant>>,
    functions: Vec<Function>,
    /// The function under way.
    current: Function,
    may_recurse: bool,
    /// Constants, then the variables in scope.
    variables: Vec<Variable>,
    names: usize,
    /// How often the code under way may run in one call.
    passes: usize,
    loops: usize,
    /// How much deeper expressions and blocks may nest.
    expression_depth: u32,
    block_depth: u32,
}

impl Generator {
    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn takes_risk(&mut self) -> bool {
        self.chance(self.risk)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn declare(&mut self, prefix: &str, ty: &Type, is_writable: bool) -> String {
        let name = self.fresh(prefix);
        self.variables.push(Variable { name: name.clone(), ty: ty.clone(), is_writable, indexes: None });
        name
    }

    /// Forgets the variables that `make` declares.
    fn scoped<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.variables.len();
        let made = make(self);
        self.variables.truncate(outer);
        made
    }

    fn can_afford(&self, work: usize) -> bool {
        self.current.work + self.passes * work <= WORK_BUDGET
    }

    fn program(&mut self) -> String {
        let mut items: Vec<_> =
            PRELUDE.lines().filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect();
        self.palette = vec![I64, I64, Type::Bool, Type::String];
        for _ in 0..self.random.usize(1..=3) {
            let float = Type::Float(self.pick(&[32, 64]));
            let number = if self.chance(25) { float } else { Type::Integer(self.any_integer()) };
            self.palette.push(number);
        }
        let element = self.any_type();
        self.palette.push(Type::Dynamic(Box::new(element)));
        items.extend((0..self.random.usize(1..=7)).map(|_| self.invent_type()));
        items.extend((0..self.random.usize(0..=3)).map(|_| self.constant()));
        items.extend((0..self.random.usize(1..=4)).map(|_| self.function()));
        self.current = Function::default();
        let (body, has_main) = (self.body(9), self.random.bool());
        let entry = if has_main { format!("fn main() -> void {{\n{body}}}\n") } else { body };
        items.iter().map(|item| removable(item)).chain([entry]).collect()
    }

    fn constant(&mut self) -> String {
        let ty = self.any_type();
        let value = self.literal(&ty);
        format!("const {}: {ty} = {value};\n", self.declare("C", &ty, false))
    }

    fn function(&mut self) -> String {
        let params = Vec::from_iter((0..self.pick(&[0, 1, 2, 2, 3, 4, 9])).map(|_| (self.any_type(), self.chance(30))));
        let result = match self.random.u32(..10) {
            0..=1 => None,
            2..=3 => params.first().map(|(ty, _)| ty.clone()),
            4..=5 => self.type_where(|ty| matches!(ty, Type::Option(_) | Type::Result(_))),
            _ => Some(self.any_type()),
        };
        let (name, is_recursive) = (self.fresh("g"), self.chance(20));
        self.current = Function { name: name.clone(), params: params.clone(), result, is_recursive, work: 0 };
        self.may_recurse = is_recursive;
        let (params, body) = self.scoped(|this| {
            let mut texts = Vec::from_iter(is_recursive.then(|| "fuel: i64".to_owned()));
            for (ty, is_inout) in &params {
                texts.push(format!(
                    "{}{}: {ty}",
                    if *is_inout { "inout " } else { "" },
                    this.declare("p", ty, *is_inout)
                ));
            }
            (texts.join(", "), this.body(4))
        });
        self.may_recurse = false;
        let mut function = std::mem::take(&mut self.current);
        function.work *= if is_recursive { 4 } else { 1 };
        let result = function.result.as_ref().map_or("void".to_owned(), Type::to_string);
        self.functions.push(function);
        format!("fn {name}({params}) -> {result} {{\n{body}}}\n")
    }

    fn body(&mut self, length: usize) -> String {
        self.block_depth = 3;
        self.scoped(|this| {
            let mut text: String = (0..length / 2).map(|_| removable(&this.binding())).collect();
            text += &this.statements(length);
            for index in 0..this.variables.len() {
                if this.variables[index].is_writable && this.chance(60) {
                    text += &removable(&format!("print({});\n", this.variables[index].name));
                }
            }
            if this.current.result.is_some() { text + &this.leave() } else { text }
        })
    }
}
