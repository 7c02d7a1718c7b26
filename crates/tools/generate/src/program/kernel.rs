//! Tight loops over long arrays of numbers: what is versioned, unrolled, carried and vectorized.
//!
//! The generator knows every bound and offset, so it can index without guards. The compiler sees only some of them.

use super::Generator;
use super::bounds::{Bounded, Setup};
use super::condition::COMPARISONS;
use super::interval::Interval;
use super::loops::{Count, Loop};
use super::place::guarded;
use super::policy::{Rule, rule};
use super::types::{I64, Integer, Type};
use crate::draft::{removable, replaceable};

/// What a kernel is reckoned to cost, in statements.
const KERNEL_WORK: usize = 300;

struct Kernel {
    element: Type,
    /// Places that each hold `length` elements.
    arrays: Vec<String>,
    length: usize,
    /// Running values, which the loop may write.
    scalars: Vec<String>,
    counter: Bounded,
    /// Other variables that may go into an index.
    terms: Vec<Bounded>,
    style: Style,
    /// Whether its counter goes where it must not, so that a fence or the arrays' own checks must stop the program.
    strays: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    /// It keeps to what can be done on several elements at once.
    Lanewise,
    /// Each element comes from its neighbour.
    Recurrence,
    Free,
}

impl Kernel {
    fn is_in_bounds(&self, index: &Bounded) -> bool {
        index.interval.is_within(Interval::indices(self.length))
    }

    fn beside_counter(&self, distance: i128) -> Option<Bounded> {
        let operator = if distance < 0 { "-" } else { "+" };
        let index = self.counter.apply(operator, &Bounded::literal(Integer::I64, distance.abs()), Integer::I64)?;
        self.is_in_bounds(&index).then_some(index)
    }
}

const STATEMENTS: &[Rule<Kernel>] = &[
    rule("kernel store", 8, |g, kernel| Some(format!("{} = {};\n", g.element(kernel), g.kernel_value(kernel, 2)))),
    rule("kernel update", 5, |g, kernel| {
        Some(format!("{} {}= {};\n", g.element(kernel), g.kernel_operator(kernel), g.kernel_value(kernel, 1)))
    }),
    rule("kernel recurrence", 3, Generator::recurrence),
    rule("kernel reduction", 4, |g, kernel| {
        Some(format!("{} {}= {};\n", g.pick(&kernel.scalars), g.kernel_operator(kernel), g.kernel_value(kernel, 2)))
    }),
    rule("kernel extreme", 2, |g, kernel| {
        let (best, element) = (g.pick(&kernel.scalars), g.element(kernel));
        Some(format!("if {element} {} {best} {{\n{best} = {element};\n}}\n", g.pick(&["<", ">"])))
    }),
    rule("kernel branch", 4, |g, kernel| Some(guarded(&[g.kernel_test(kernel)], &g.kernel_statement(kernel)))),
    rule("kernel jump", 1, |g, kernel| {
        let jump = guarded(&[g.kernel_test(kernel)], &format!("{};\n", g.pick(&g.frame.jumps.clone())));
        Some(g.between_steps(&jump))
    }),
    rule("kernel swap", 2, |g, kernel| {
        let (first, second, held) = (g.element(kernel), g.element(kernel), g.fresh("t"));
        Some(format!("{held}: = {first};\n{first} = {second};\n{second} = {held};\n"))
    }),
    rule("kernel count", 1, |g, _| g.count()),
    rule("kernel absorb", 1, |g, _| g.absorb()),
];
/// The first rows of `STATEMENTS`.
const LANEWISE_STATEMENTS: usize = 3;

const INDICES: &[Rule<Kernel, Bounded>] = &[
    rule("the counter", 12, |_, kernel| Some(kernel.counter.clone())),
    rule("beside the counter", 5, |g, kernel| kernel.beside_counter(g.pick(&[-2, -1, -1, 1, 1, 2, 5]))),
    rule("offset counter", 4, |g, kernel| {
        kernel.counter.apply(g.pick(&["+", "+", "-", "+%"]), &g.pick(&kernel.terms), Integer::I64)
    }),
    rule("other term", 5, |g, kernel| g.pick_recent(kernel.terms.clone())),
    rule("mirrored counter", 2, |g, kernel| {
        let last = Bounded::literal(Integer::I64, kernel.length as i128 - 1);
        let scaled = kernel.counter.apply("*", &Bounded::literal(Integer::I64, -1), Integer::I64)?;
        if g.chance(75) {
            last.apply("-", &kernel.counter, Integer::I64)
        } else {
            scaled.apply("+", &last, Integer::I64)
        }
    }),
    rule("row and column", 4, |g, kernel| {
        let mut factors = [kernel.counter.clone(), g.pick(&kernel.terms), g.pick(&kernel.terms)];
        g.random.shuffle(&mut factors);
        factors[0].apply("*", &factors[1], Integer::I64)?.apply("+", &factors[2], Integer::I64)
    }),
    rule("scaled counter", 3, |g, kernel| {
        let operand = Bounded::literal(Integer::I64, g.random.i128(1..4));
        kernel.counter.apply(g.pick(&["*", "/", ">>", "%", "&"]), &operand, Integer::I64)
    }),
];
const LANEWISE_INDICES: usize = 3;

impl Generator {
    pub(super) fn kernel(&mut self) -> Option<String> {
        let strays = self.takes_risk();
        self.kernel_that(strays)
    }

    pub(super) fn stray_kernel(&mut self) -> Option<String> {
        self.kernel_that(true)
    }

    fn kernel_that(&mut self, strays: bool) -> Option<String> {
        if self.iterations > 1 || self.block_depth == 0 || !self.can_afford(KERNEL_WORK) {
            return None;
        }
        self.work += KERNEL_WORK;
        self.size += 4;
        self.scoped(|this| {
            let first = this.scope.variables.len();
            let (mut kernel, mut text) = this.kernel_variables(strays)?;
            text += &this.perhaps_outlined(|this| Some(this.quiet_if(true, |this| this.kernel_loops(&mut kernel))))?;
            Some(text + &this.show_variables(first))
        })
    }

    fn kernel_variables(&mut self, strays: bool) -> Option<(Kernel, String)> {
        let element = if self.chance(70) { self.any_number() } else { self.type_where(Type::is_number)? };
        let style = self.pick(&[Style::Lanewise, Style::Recurrence, Style::Free, Style::Free]);
        let length = if style != Style::Lanewise && self.chance(30) {
            self.random.usize(6..12)
        } else {
            self.random.usize(12..80)
        };
        let (mut text, mut arrays, mut scalars) = (String::new(), Vec::new(), Vec::new());
        for _ in 0..self.pick(&[1, 1, 2, 3]) {
            let (array, declaration) = self.kernel_array(&element, length);
            text += &declaration;
            arrays.push(array);
        }
        // A second holder makes the first write in the loop copy.
        if self.chance(25) {
            let last = self.scope.variables[self.scope.variables.len() - 1].clone();
            text += &removable(&self.bind(&last.ty, true, &last.name));
        }
        for _ in 0..2 {
            let (value, name) = (self.opaque(&element), self.declare("s", &element, true));
            text += &format!("mut {name}: = {value};\n");
            scalars.push(name);
        }
        let counter = Bounded::literal(Integer::I64, 0);
        Some((Kernel { element, arrays, length, scalars, counter, terms: Vec::new(), style, strays }, text))
    }

    /// A place that holds an array, and the statements that declare and fill it.
    fn kernel_array(&mut self, element: &Type, length: usize) -> (String, String) {
        let (mut ty, mut value) = if self.tends_to("use fixed arrays", 45) {
            (Type::Fixed(Box::new(element.clone()), length), format!("[{}; {length}]", self.literal(element)))
        } else {
            let count = self.opaque_integer(Integer::I64, length as i128);
            (element.dynamic(), format!("array_repeat({}, {count})", self.literal(element)))
        };
        let mut path = String::new();
        while path.len() < 6 && self.tends_to("nest arrays", 20) {
            if self.random.bool() {
                let rows = self.fewest_elements.max(2);
                (ty, value) = (ty.dynamic(), format!("array_repeat({value}, {rows})"));
                path.insert_str(0, "[1]");
            } else {
                (ty, value) = (Type::Pair(Box::new([I64, ty])), format!("Pair {{ left: 1, right: {value} }}"));
                path.insert_str(0, ".right");
            }
        }
        let (name, at, factor) = (self.declare("a", &ty, true), self.fresh("i"), self.integer_value(Integer::I64));
        let content = match element {
            Type::Float(_) => format!("nearest<{element}>({at} *% {factor} % 1000) / 7.0"),
            _ => format!("wrap<{element}>({at} *% {factor})"),
        };
        let fill = removable(&format!("for ({at}: in 0..{length}) {{\n{name}{path}[{at}] = {content};\n}}\n"));
        (format!("{name}{path}"), format!("mut {name}: = {value};\n{fill}"))
    }

    fn kernel_loops(&mut self, kernel: &mut Kernel) -> String {
        let mut setup = Setup::default();
        for _ in 0..2 {
            let value = self.random.i128(0..5);
            let text = self.literal_or_hidden(&mut setup, Integer::I64, value);
            kernel.terms.push(Bounded { text, interval: Interval::exactly(value) });
        }
        if !self.tends_to("nest kernels", 25) {
            return setup.around(&self.kernel_loop(kernel));
        }
        let (rows, interval) = (self.literal_or_hidden(&mut setup, Integer::I64, 3), Interval::indices(3));
        let count = self.count_between("0".to_owned(), rows, interval);
        kernel.terms.push(Bounded { text: count.counter.clone(), interval });
        let outer = self.counted_loop(setup, &count);
        self.close_loop(&outer, |this| this.kernel_loop(kernel))
    }

    fn kernel_loop(&mut self, kernel: &mut Kernel) -> String {
        let length = kernel.length as i128;
        let from = self.pick(&[0, 0, 1, 2]);
        let to = self.pick(&[length, length - 1, length - 1, length - 2, length / 2, length / 3 + 1]).max(from + 1);
        let interval = Interval::new(from, to - 1);

        let shift = if kernel.strays { self.pick(&[-1, 1, length, length, 1 << 33, 1 << 40]) } else { 0 };
        let mut setup = Setup::default();
        let from_text = match self.chance(50) && !kernel.strays {
            true => from.to_string(),
            false => self.hidden(&mut setup, Integer::I64, from + shift),
        };
        let to_text = match to == length && self.random.bool() && !kernel.strays {
            true => format!("array_len({})", kernel.arrays[0]),
            false => self.literal_or_hidden(&mut setup, Integer::I64, to + shift),
        };
        let first_new = self.scope.variables.len();
        let count = self.count_between(from_text, to_text, interval);
        kernel.counter = Bounded { text: count.counter.clone(), interval };

        let mut fence = String::new();
        if let Some(total) = self.total()
            && self.chance(if kernel.strays { 75 } else { 10 })
        {
            let (before, check) = self.fence(&count.counter, interval.high);
            setup.text += &before.text;
            setup.guards.extend(before.guards);
            fence = removable(&format!("{total} ^= {check};\n"));
        }
        let mut repetition = self.kernel_head(kernel, setup, &count);
        for variable in self.scope.variables[first_new + 1..].iter().filter(|variable| variable.ty == I64) {
            let interval = self.scope.interval(&variable.name, Integer::I64);
            kernel.terms.push(Bounded { text: variable.name.clone(), interval });
        }
        repetition.iterations = kernel.length;
        self.close_loop(&repetition, |this| {
            let first = if kernel.style == Style::Recurrence { this.recurrence(kernel) } else { None };
            let mut body = fence + &first.map_or_else(|| this.kernel_statement(kernel), |first| removable(&first));
            for _ in 0..this.pick(&[0, 0, 0, 1, 1, 3]) {
                body += &this.kernel_statement(kernel);
            }
            body
        })
    }

    /// The loop, perhaps with a second counter that keeps in step with the first.
    fn kernel_head(&mut self, kernel: &Kernel, setup: Setup, count: &Count) -> Loop {
        let mut repetition =
            if kernel.style == Style::Free { self.counted_loop(setup, count) } else { self.upward_loop(setup, count) };
        if self.tends_to("keep a second counter", 25) {
            let (step, last) = (self.pick(&[1, 1, 2, -1]), kernel.counter.interval.width());
            let start = if step < 0 { last } else { 0 };
            let name = self.declare("j", &I64, false);
            self.scope.learn(&name, Interval::new(0, last * i128::abs(step)));
            repetition.setup.text += &format!("mut {name}: = {start};\n");
            repetition.last.insert_str(0, &format!("{name} += {step};\n"));
        }
        repetition
    }

    fn kernel_statement(&mut self, kernel: &Kernel) -> String {
        let rules = if kernel.style == Style::Lanewise { &STATEMENTS[..LANEWISE_STATEMENTS] } else { STATEMENTS };
        // A branch holds another statement, and must not do so for ever.
        let rules = if self.chance(30) { &rules[..LANEWISE_STATEMENTS] } else { rules };
        removable(&self.apply(rules, kernel).expect("a store always serves"))
    }

    fn recurrence(&mut self, kernel: &Kernel) -> Option<String> {
        let (array, counter) = (self.pick(&kernel.arrays), kernel.counter.text.clone());
        let distance = self.pick(&[-1, 1]);
        let beside = kernel.beside_counter(distance).or_else(|| kernel.beside_counter(-distance))?;
        let [mut from, mut to] = match beside.interval.low < kernel.counter.interval.low {
            true => [beside.text, counter],
            false => [counter, beside.text],
        };
        if self.chance(15) {
            (from, to) = (to, from);
        }
        let (operator, operand) = (self.kernel_operator(kernel), self.kernel_value(kernel, 0));
        Some(format!("{array}[{to}] = {array}[{from}] {operator} {operand};\n"))
    }

    fn element(&mut self, kernel: &Kernel) -> String {
        let rules = if kernel.style == Style::Lanewise { &INDICES[..LANEWISE_INDICES] } else { INDICES };
        let index = (0..4).find_map(|_| self.apply(rules, kernel).filter(|index| kernel.is_in_bounds(index)));
        format!("{}[{}]", self.pick(&kernel.arrays), index.as_ref().unwrap_or(&kernel.counter).text)
    }

    fn kernel_operator(&mut self, kernel: &Kernel) -> &'static str {
        match self.total_operator(&kernel.element) {
            _ if self.takes_risk() && self.chance(30) => self.pick(&["+", "-", "*"]),
            "*%" if kernel.style == Style::Lanewise => "-%",
            operator => operator,
        }
    }

    fn kernel_test(&mut self, kernel: &Kernel) -> String {
        let operator = self.pick(&COMPARISONS);
        match self.chance(25) {
            true => format!("{} {operator} {}", kernel.counter.text, self.pick(&kernel.terms).text),
            false => format!("{} {operator} {}", self.element(kernel), self.kernel_value(kernel, 0)),
        }
    }

    fn kernel_value(&mut self, kernel: &Kernel, depth: u32) -> String {
        let ty = &kernel.element;
        let kinds = match depth {
            0 => 6,
            _ if kernel.style == Style::Lanewise => 13,
            _ => 17,
        };
        let text = match (self.random.u32(..kinds), ty) {
            (0..=2, _) => self.element(kernel),
            (3..=4, _) => self.pick(&kernel.scalars),
            (5, _) => self.literal(ty),
            (6..=7, Type::Float(bits)) => {
                let function = self.pick(&["-", "math::abs", if *bits == 64 { "math::sqrt" } else { "-" }]);
                format!("{function}({})", self.kernel_value(kernel, depth - 1))
            }
            (13, Type::Float(_)) => format!("{ty}({})", kernel.counter.text),
            (13, _) => format!("wrap<{ty}>({})", kernel.counter.text),
            (14, _) => {
                let [then, otherwise] = [(); 2].map(|()| self.kernel_value(kernel, 0));
                format!("(if {} {{ {then} }} else {{ {otherwise} }})", self.kernel_test(kernel))
            }
            (15, Type::Integer(integer)) => {
                let (operator, amount) = (self.pick(&[">>", "<<%", "/", "%"]), self.random.u32(1..integer.bits));
                format!("({} {operator} {amount}{ty})", self.kernel_value(kernel, depth - 1))
            }
            (16, _) => self.value(ty),
            _ => {
                let [lhs, rhs] = [(); 2].map(|()| self.kernel_value(kernel, depth - 1));
                format!("({lhs} {} {rhs})", self.kernel_operator(kernel))
            }
        };
        replaceable(&text, &self.simplest(ty))
    }
}
