//! Branches, loops, jumps and `match`.

use super::Generator;
use super::place::{Use, guarded};
use super::types::{I64, Integer, Type, Variant};
use crate::draft::removable;

/// The passes that a loop is reckoned to make.
const PASSES: usize = 6;

impl Generator {
    pub(super) fn control(&mut self) -> Option<String> {
        if self.chance(20) {
            return self.jump();
        }
        self.block_depth = self.block_depth.checked_sub(1)?;
        let statement = match self.random.u32(..10) {
            0..=2 => Some(self.branches()),
            3..=4 => Some(self.match_on("\n", |this| format!("{{\n{}}},", this.block())) + "\n"),
            _ if self.can_afford(4 * PASSES) => self.repetition(),
            _ => None,
        };
        self.block_depth += 1;
        statement
    }

    fn block(&mut self) -> String {
        self.scoped(|this| this.statements(this.block_depth as usize + 2))
    }

    fn branches(&mut self) -> String {
        let mut text = format!("if ({}) {{\n{}}}", self.value(&Type::Bool), self.block());
        while self.chance(20) {
            text += &removable(&format!(" else if ({}) {{\n{}}}", self.value(&Type::Bool), self.block()));
        }
        if self.chance(40) {
            text += &removable(&format!(" else {{\n{}}}", self.block()));
        }
        text + "\n"
    }

    fn jump(&mut self) -> Option<String> {
        let jump = match self.random.u32(..4) {
            0..=2 if self.loops > 0 => self.pick(&["break;\n", "continue;\n"]).to_owned(),
            _ if self.current.name.is_empty() => return None,
            _ => self.leave(),
        };
        Some(guarded(&[self.value(&Type::Bool)], &jump))
    }

    pub(super) fn leave(&mut self) -> String {
        self.current.result.clone().map_or("return;\n".to_owned(), |ty| format!("return {};\n", self.value(&ty)))
    }

    fn repetition(&mut self) -> Option<String> {
        self.scoped(|this| {
            let (guards, head, first) = this.loop_head()?;
            (this.passes, this.loops) = (this.passes * PASSES, this.loops + 1);
            let body = this.block();
            (this.passes, this.loops) = (this.passes / PASSES, this.loops - 1);
            Some(guarded(&guards, &format!("{head} {{\n{first}{body}}}\n")))
        })
    }

    /// What must hold to start the loop, its head, and what each pass does first. Only the loop can write its counter.
    fn loop_head(&mut self) -> Option<(Vec<String>, String, String)> {
        let limit = format!("({} & 7)", self.value(&I64));
        let (mut guards, mut first) = (Vec::new(), String::new());
        let head = match self.random.u32(..10) {
            0 => {
                let counter = self.declare("i", &I64, false);
                first = format!("{counter} -= 1;\n");
                if self.random.bool() {
                    format!("mut {counter}: = {limit};\nwhile {counter} > 0")
                } else {
                    first += &format!("if {counter} < 0 {{\nbreak;\n}}\n");
                    format!("mut {counter}: = {limit};\nwhile true")
                }
            }
            1 => {
                let (counter, step) = (self.declare("i", &I64, false), self.random.u32(1..=2));
                format!("for (mut {counter}: = 0; {counter} {} {limit}; {counter} += {step})", self.pick(&["<", "<="]))
            }
            2..=3 => {
                let Some(Type::Integer(ty)) = self.type_where(|ty| matches!(ty, Type::Integer(_))) else { return None };
                let low = self.integer_value(ty);
                let high = (low + self.random.i128(-1..6)).clamp(ty.least(), ty.greatest());
                let [low, high] =
                    [low, high].map(|bound| format!("{}({})", self.pick(&["", "unknown"]), ty.literal(bound)));
                format!(
                    "for ({}: in {low}{}{high})",
                    self.declare("i", &Type::Integer(ty), false),
                    self.pick(&["..", "..="])
                )
            }
            4..=6 => {
                let array = self.place(Use::Read, |ty| ty.element().is_some())?;
                let (counter, length) = (self.declare("i", &I64, false), format!("array_len({})", array.text));
                self.variables.last_mut()?.indexes = Some(array.text);
                guards = array.guards;
                match self.random.u32(..4) {
                    _ if self.takes_risk() => format!("for ({counter}: in 0..={length})"),
                    0 => format!("for (mut {counter}: = 0; {counter} < {length}; {counter} += 1)"),
                    1 => format!("for (mut {counter}: = {length} - 1; {counter} >= 0; {counter} -= 1)"),
                    _ => format!("for ({counter}: in 0..{length})"),
                }
            }
            _ => {
                let ty = self.type_where(|ty| ty.element().is_some() || *ty == Type::String)?;
                let (subject, element) = (self.value(&ty), ty.element().cloned().unwrap_or(Type::Integer(Integer::U8)));
                let index = if self.random.bool() {
                    format!("{}: i64, ", self.declare("i", &I64, false))
                } else {
                    String::new()
                };
                let is_writable = self.chance(25);
                let name = self.declare("e", &element, is_writable);
                format!("for ({index}{}{name}: {element} in {subject})", if is_writable { "mut " } else { "" })
            }
        };
        Some((guards, head, first))
    }

    /// A `match` whose arms, each with its comma, come from `body` and stand apart by `gap`.
    pub(super) fn match_on(&mut self, gap: &str, mut body: impl FnMut(&mut Self) -> String) -> String {
        let is_enum = |ty: &Type| matches!(ty, Type::Enum(_) | Type::Option(_) | Type::Result(_));
        let has_constants = |ty: &Type| matches!(ty, Type::Integer(_) | Type::String);
        let of_enum = if self.chance(75) { self.type_where(is_enum) } else { None };
        let ty = of_enum.or_else(|| self.type_where(has_constants)).unwrap_or(I64);
        let (subject, mut variants, mut arms) = (self.expression(&ty), self.variants(&ty), Vec::new());
        self.random.shuffle(&mut variants);
        let has_wildcard = variants.is_empty() || self.chance(20) && variants.pop().is_some();
        for variant in &variants {
            while self.chance(20) {
                arms.push(removable(&self.arm(&ty, variant, true, &mut body)));
            }
            arms.push(self.arm(&ty, variant, false, &mut body));
        }
        for pattern in self.constant_patterns(&ty) {
            let guard = if self.chance(15) { format!(" if ({})", self.expression(&Type::Bool)) } else { String::new() };
            arms.push(removable(&format!("{pattern}{guard} => {}", body(self))));
        }
        if has_wildcard {
            arms.push(format!("_ => {}", body(self)));
        }
        format!("match ({subject}) {{{gap}{}{gap}}}", arms.join(gap))
    }

    fn arm(
        &mut self,
        ty: &Type,
        variant: &Variant,
        has_guard: bool,
        body: &mut impl FnMut(&mut Self) -> String,
    ) -> String {
        self.scoped(|this| {
            let mut bindings = Vec::new();
            for field in &variant.fields {
                let name = if this.chance(80) { this.declare("b", &field.ty, false) } else { "_".to_owned() };
                bindings.push(format!("{}: {name}", field.name));
            }
            let guard = if has_guard { format!(" if ({})", this.expression(&Type::Bool)) } else { String::new() };
            format!("{}::{} {{ {} }}{guard} => {}", ty.bare_name(), variant.name, bindings.join(", "), body(this))
        })
    }

    /// Patterns that may overlap, though none lies within those before it, and that leave some values over.
    fn constant_patterns(&mut self, ty: &Type) -> Vec<String> {
        let &Type::Integer(integer) = ty else {
            return if *ty == Type::String { vec!["\"\" | \"ab\"".to_owned(), "\"a\"".to_owned()] } else { Vec::new() };
        };
        let mut ends = Vec::from_iter((0..self.random.usize(1..6)).map(|_| self.integer_value(integer)));
        ends.sort_unstable();
        ends.dedup();
        let range = |&end: &i128| match self.pick(&[0, 0, 0, 1, 3]) {
            0 => end.to_string(),
            width => format!("{}..={end}", (end - width).max(integer.least())),
        };
        ends.iter().map(range).collect()
    }
}
