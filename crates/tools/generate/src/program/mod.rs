//! Writes a random program from a seed.
//!
//! The grammar is tables of [`policy::Rule`]s, one for each kind of statement, expression, loop or index. A rule knows
//! one construct and asks the others for its parts, so a new construct is one more row. Each program weighs the rows
//! in its own way.
//!
//! Valid by construction: each expression is asked for by its type, and needs no context to have it.
//! It ends, and soon: loops have small bounds, a function calls earlier ones or itself with less fuel, nothing grows
//! without a test of its size, and a call or loop is added only while the estimated work stays within a budget.
//! Checked operations get safe operands, except that some programs take risks and may then stop.

mod bounds;
mod closure;
mod condition;
mod control;
mod expression;
mod format;
mod function;
mod interval;
mod kernel;
mod library;
mod literal;
mod loops;
mod matching;
mod number;
mod observe;
mod ownership;
mod palette;
mod pattern;
mod place;
mod policy;
mod scope;
mod statement;
mod types;

use fastrand::Rng;
use function::{Frame, Function};
use library::LibraryFunction;
use policy::Policy;
use scope::Scope;
use types::{Field, Type, Variant};

use crate::Draft;
use crate::draft::removable;

const PRELUDE: &str = include_str!("prelude.ceru");
/// The statements that one call of a function may be expected to run.
const WORK_BUDGET: usize = 2500;

pub fn generate(seed: u64) -> Draft {
    if seed % 4 == 3 {
        return crate::bulk::generate(seed);
    }
    if seed % 8 == 1 {
        return crate::lookups::generate(seed);
    }
    let mut generator = Generator { random: Rng::with_seed(seed), iterations: 1, ..Generator::default() };
    generator.risk = generator.pick(&[0, 0, 0, 0, 0, 0, 1, 4]);
    generator.fewest_elements = generator.pick(&[0, 0, 1, 2, 3, 4, 4, 6]);
    Draft(generator.program())
}

#[derive(Default)]
struct Generator {
    random: Rng,
    policy: Policy,
    /// The percentage of checked operations that are left free to fail.
    risk: u32,
    /// No dynamic array is ever shorter, so lower indices need no guard, although the compiler must check them.
    fewest_elements: usize,
    /// The types in use. There are few, so that values of one type meet.
    palette: Vec<Type>,
    structs: Vec<Vec<Field>>,
    enums: Vec<Vec<Variant>>,
    functions: Vec<Function>,
    /// Those of the library that have been called.
    library_calls: Vec<LibraryFunction>,
    /// The declarations so far.
    items: Vec<String>,
    names: usize,
    scope: Scope,
    frame: Frame,
    /// The statements that the function under way is expected to run, and those that it holds.
    work: usize,
    size: usize,
    /// How often the code under way may run in one call.
    iterations: usize,
    /// Whether the code under way keeps from printing and from most calls, which would stand in the passes' way.
    is_quiet: bool,
    /// How much deeper expressions and blocks may nest.
    expression_depth: u32,
    block_depth: u32,
}

impl Generator {
    fn can_afford(&self, work: usize) -> bool {
        self.work + self.iterations * work <= WORK_BUDGET
    }

    fn quiet_if<T>(&mut self, is_quiet: bool, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.is_quiet;
        self.is_quiet |= is_quiet;
        let made = make(self);
        self.is_quiet = outer;
        made
    }

    fn program(&mut self) -> String {
        self.items = PRELUDE.lines().filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect();
        self.items.push(format!("const FEWEST: i64 = {};\n", self.fewest_elements));
        self.invent_palette();
        for _ in 0..self.random.usize(0..=2) {
            self.constant();
        }
        for _ in 0..self.random.usize(2..=5) {
            self.function();
        }
        let mut entry = self.entry();
        if self.random.bool() {
            entry = format!("fn main() -> void {{\n{entry}}}\n");
        }
        self.items.iter().map(|item| removable(item)).chain([entry]).collect()
    }

    fn constant(&mut self) {
        let ty = self.any_type();
        let value = self.literal(&ty);
        let name = self.declare("C", &ty, false);
        self.scope.constants += 1;
        self.items.push(format!("const {name}: {ty} = {value};\n"));
    }

    fn entry(&mut self) -> String {
        self.start_function(Frame::default());
        let mut text = String::new();
        for function in self.functions.clone() {
            text += &self.exercise(&function);
        }
        self.start_function(Frame::default());
        text += &self.body(4);
        text += &self.show_variables(self.scope.constants);
        text += &self.library_calls_in_loops();
        // A stop hides all that would follow, so the greatest risks come last.
        self.start_function(Frame::default());
        if self.chance(20) {
            text += &removable(&self.stray_kernel().unwrap_or_default());
        } else if self.chance(15) {
            self.risk = 25;
            text += &self.statements(2);
        }
        text
    }
}
