//! The table of statements, and the simple ones: bindings and writes.

use super::Generator;
use super::number::{FLOAT_OPERATORS, WRAPPING};
use super::observe::show;
use super::place::{Place, Use, guarded};
use super::policy::{Rule, loud, rule};
use super::types::{I64, Type};
use crate::draft::removable;

/// No statement lengthens a string that has reached this.
const LONGEST_STRING: usize = 80;

const STATEMENTS: &[Rule<()>] = &[
    rule("binding", 5, |g, ()| {
        let ty = if g.is_quiet && g.chance(70) { g.type_where(Type::is_scalar)? } else { g.any_type() };
        let is_writable = g.chance(70);
        Some(g.binding(&ty, is_writable))
    }),
    rule("bounded binding", 3, |g, ()| Some(g.bounded_binding())),
    loud("many variables", 1, |g, ()| g.many_variables()),
    loud("formulas", 6, |g, ()| Some(g.formulas())),
    loud("large array", 1, |g, ()| g.large_array()),
    rule("write", 14, |g, ()| g.write()),
    rule("absorb", 12, |g, ()| g.absorb()),
    rule("count", 4, |g, ()| g.count()),
    rule("permutation", 2, |g, ()| g.permutation()),
    loud("print", 5, |g, ()| {
        let ty = g.any_type();
        Some(show(&g.value(&ty), &ty))
    }),
    loud("assertion", 1, |g, ()| Some(g.assertion())),
    loud("ending", 1, |g, ()| g.ending()),
    loud("call statement", 5, |g, ()| g.call_statement()),
    loud("outlined", 3, |g, ()| g.nested(|g| g.outlined(|g| Some(g.block())))),
    loud("library binding", 3, |g, ()| Some(g.library_binding())),
    loud("library output", 1, |g, ()| Some(g.library_output())),
    loud("new map", 1, |g, ()| g.new_map()),
    loud("map statement", 10, |g, ()| g.map_statement()),
    loud("snapshot", 4, |g, ()| g.snapshot()),
    loud("operand that assigns", 3, |g, ()| g.assigning_operand()),
    rule("round trip", 2, |g, ()| g.round_trip()),
    loud("passed through", 2, |g, ()| g.passed_through()),
    rule("branches", 6, |g, ()| g.nested(|g| Some(g.branches()))),
    rule("jump", 3, |g, ()| g.jump()),
    rule("narrowing", 4, |g, ()| g.narrowing()),
    loud("around a hidden value", 2, |g, ()| g.around_hidden()),
    rule("fenced", 1, |g, ()| g.fenced()),
    rule("match", 5, |g, ()| g.nested(Generator::match_statement)),
    rule("nested match", 4, |g, ()| g.nested(Generator::nested_match)),
    rule("if is", 3, |g, ()| g.nested(Generator::if_is)),
    rule("match on a lent place", 4, |g, ()| g.nested(Generator::lending_match)),
    rule("loop over a lent array", 3, |g, ()| g.nested(Generator::lending_loop)),
    rule("tuple declaration", 2, |g, ()| Some(g.tuple_declaration())),
    rule("tuple assignment", 2, |g, ()| g.tuple_assignment()),
    loud("function binding", 3, |g, ()| g.function_binding()),
    loud("function assignment", 4, |g, ()| g.function_assignment()),
    loud("indirect call statement", 8, |g, ()| g.indirect_statement()),
    loud("mirrored variant", 4, |g, ()| g.mirrored_variant()),
    rule("match behind a mirror", 25, |g, ()| g.match_behind_mirror()),
    rule("loop", 12, |g, ()| g.repetition()),
    loud("traversal", 6, |g, ()| g.traversal()),
    loud("kernel", 7, |g, ()| g.kernel()),
];

const WRITES: &[Rule<()>] = &[
    rule("assignment", 6, |g, ()| g.assignment()),
    rule("update", 6, |g, ()| g.update()),
    loud("array statement", 3, |g, ()| g.array_statement()),
];

impl Generator {
    pub(super) fn statements(&mut self, most: usize) -> String {
        (0..self.random.usize(most.div_ceil(2)..=most)).map(|_| self.statement()).collect()
    }

    pub(super) fn statement(&mut self) -> String {
        self.work += self.iterations;
        self.size += 1;
        self.expression_depth = self.random.u32(0..=1);
        removable(&self.apply(STATEMENTS, &()).expect("a binding always serves"))
    }

    pub(super) fn write(&mut self) -> Option<String> {
        self.apply(WRITES, &())
    }

    pub(super) fn binding(&mut self, ty: &Type, is_writable: bool) -> String {
        let value = self.value(ty);
        self.bind(ty, is_writable, &value)
    }

    pub(super) fn bind(&mut self, ty: &Type, is_writable: bool, value: &str) -> String {
        let prefix = if is_writable { "mut " } else { "" };
        let annotation = if self.random.bool() { format!(" {ty}") } else { String::new() };
        format!("{prefix}{}:{annotation} = {value};\n", self.declare("v", ty, is_writable))
    }

    /// More numbers than a machine has registers, and a loop that keeps them busy.
    fn many_variables(&mut self) -> Option<String> {
        let ty = self.type_where(Type::is_number).filter(|_| self.iterations == 1)?;
        let (first, mut text) = (self.scope.variables.len(), String::new());
        for _ in 0..self.random.usize(6..=20) {
            let value = self.opaque(&ty);
            text += &removable(&self.bind(&ty, true, &value));
        }
        let names = Vec::from_iter(self.scope.variables[first..].iter().map(|variable| variable.name.clone()));
        let mixing = self.loop_around(|this| {
            let mut body = String::new();
            for name in &names {
                let operator = this.total_operator(&ty);
                body += &removable(&format!("{name} {operator}= {};\n", this.pick(&names)));
                if this.chance(15) {
                    body += &this.statement();
                }
            }
            body
        })?;
        Some(text + &mixing)
    }

    /// Deep arithmetic on new numbers of any type, which are mostly hidden.
    fn formulas(&mut self) -> String {
        let ty = self.any_number();
        // Conditions and conversions within then take this type too.
        let palette = self.palette.clone();
        self.palette.extend(vec![ty.clone(); palette.len()]);
        let text = self.scoped(|this| {
            let mut text = String::new();
            for _ in 0..2 {
                let value = if this.chance(85) { this.opaque(&ty) } else { this.literal(&ty) };
                text += &removable(&this.bind(&ty, false, &value));
            }
            for _ in 0..this.random.usize(2..5) {
                let result = if this.chance(25) { Type::Integer(this.any_integer()) } else { ty.clone() };
                this.expression_depth = this.random.u32(1..=2);
                let formula = this.quiet_if(true, |this| this.operation(&result));
                text += &formula.map_or(String::new(), |formula| show(&formula, &result));
            }
            text
        });
        self.palette = palette;
        text
    }

    /// A frame of many pages. The array is no variable of the generator's, which might print it.
    fn large_array(&mut self) -> Option<String> {
        let total = self.total().filter(|_| self.iterations == 1)?;
        let (name, length) = (self.fresh("a"), self.pick(&[70, 600, 5000]));
        let [written, read] = [(); 2].map(|()| format!("slot({}, {length})", self.value(&I64)));
        let (fill, value) = (self.pick(&[0, -1, 7]), self.value(&I64));
        Some(format!("mut {name}: = [{fill}; {length}];\n{name}[{written}] = {value};\n{total} +%= {name}[{read}];\n"))
    }

    /// One that never stops.
    pub(super) fn total_operator(&mut self, ty: &Type) -> &'static str {
        if ty.is_integer() { self.pick(&WRAPPING) } else { self.pick(&FLOAT_OPERATORS) }
    }

    /// Variables that trade their values, as the moves along an edge then must.
    fn permutation(&mut self) -> Option<String> {
        let ty = self.variable(|variable, _| variable.is_writable)?.ty;
        let alike = self.scope.variables.iter().filter(|variable| variable.is_writable && variable.ty == ty);
        let mut names = Vec::from_iter(alike.map(|variable| variable.name.clone()));
        self.random.shuffle(&mut names);
        names.truncate(self.random.usize(2..6));
        let held = self.fresh("t");
        let mut text = format!("{held}: = {};\n", names[0]);
        for (target, source) in names.iter().zip(names[1..].iter().chain([&held])) {
            text += &format!("{target} = {source};\n");
        }
        (names.len() > 1).then_some(text)
    }

    fn assignment(&mut self) -> Option<String> {
        let Place { text, ty, mut guards, .. } = self.place(Use::Write, Type::is_data)?;
        // The first three pass the old value on, which ownership must see through.
        let value = match (&ty, self.random.choice(self.fields(&ty))) {
            (Type::Dynamic(element), _) if self.chance(30) => format!("with({text}, {})", self.value(element)),
            (Type::String, _) if self.chance(40) => {
                guards.push(format!("byte_len({text}) < {LONGEST_STRING}"));
                format!("{text} + {}", self.value(&ty))
            }
            (_, Some(field)) if ty.is_struct() && self.chance(40) => {
                format!("{} {{ ..{text}, {}: {} }}", ty.constructor(), field.name, self.value(&field.ty))
            }
            _ => self.value(&ty),
        };
        Some(guarded(&guards, &format!("{text} = {value};\n")))
    }

    fn update(&mut self) -> Option<String> {
        let is_quiet = self.is_quiet;
        let is_wanted = |ty: &Type| ty.is_number() || *ty == Type::String && !is_quiet;
        let Place { text, ty, mut guards, .. } = self.place(Use::Write, is_wanted)?;
        let (operator, value) = match (&ty, self.random.u32(..8)) {
            (&Type::Integer(integer), 0) => (self.pick(&["/", "%"]), self.divisor(integer)),
            (&Type::Integer(integer), 1) => (self.pick(&[">>", "<<%"]), self.shift_count(integer, integer.bits)),
            (&Type::Integer(integer), 2) => {
                guards.extend((!self.takes_risk()).then(|| format!("{text} > 20 && {text} < 100")));
                (self.pick(&["+", "-"]), format!("({} & 15)", self.modest(integer)))
            }
            (Type::String, choice) => {
                guards.push(format!("byte_len({text}) < {LONGEST_STRING}"));
                ("+", if choice < 4 { self.value(&ty) } else { format!("clip({})", self.string_operation()) })
            }
            _ => (self.total_operator(&ty), self.value(&ty)),
        };
        Some(guarded(&guards, &format!("{text} {operator}= {value};\n")))
    }

    /// A checked step of the total, where a condition holds. Few values are so near a limit that it stops.
    pub(super) fn count(&mut self) -> Option<String> {
        let total = self.total()?;
        let step = format!("{total} {}= {};\n", self.pick(&["+", "+", "-", "+%"]), self.random.u32(1..4));
        Some(guarded(&[self.condition()], &step))
    }

    fn assertion(&mut self) -> String {
        let ty = self.any_type();
        let (lhs, rhs) = (self.value(&ty), self.value(&ty));
        match self.random.u32(..3) {
            _ if self.takes_risk() => format!("assert({lhs} == {rhs});\n"),
            0 => format!("_ = {lhs};\nflush();\n"),
            _ => format!("assert({lhs} != {rhs} || env::arg_count() == 0, {});\n", self.value(&Type::String)),
        }
    }

    /// A way to end the program, which only one that takes risks goes.
    fn ending(&mut self) -> Option<String> {
        let condition = if self.risk > 0 { self.condition() } else { "env::arg_count() > 0".to_owned() };
        let ending = match self.random.bool() {
            true => format!("panic({});\n", self.value(&Type::String)),
            false => format!("process::exit({});\n", self.random.u8(2..100)),
        };
        Some(guarded(&[condition], &ending))
    }
}
