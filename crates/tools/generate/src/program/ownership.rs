//! Statements that give a buffer a second holder, or move it out and back. Values must stay independent throughout.

use super::Generator;
use super::observe::show;
use super::place::{Place, Use, guarded};
use super::types::Type;
use crate::draft::removable;

fn is_aggregate(ty: &Type) -> bool {
    !ty.is_scalar() && ty.is_data()
}

impl Generator {
    /// Makes a value from a variable, writes to one of the two, and shows both.
    pub(super) fn snapshot(&mut self) -> Option<String> {
        let function = self.tends_to("take snapshots by the library", 50).then(|| self.library_function_of_buffers());
        let ty = match &function {
            Some(function) => function.params[0].clone(),
            None => self.type_where(is_aggregate)?,
        };
        let value = if self.random.bool() { self.literal(&ty) } else { self.value(&ty) };
        let mut text = self.bind(&ty, true, &value);
        let source = self.scope.variables.len() - 1;
        let name = self.scope.variables[source].name.clone();

        let (derived_ty, derived) = match function {
            Some(function) => (function.result.clone(), self.library_call(&function, Some(&name))),
            None => match self.random.u32(..4) {
                0 => (ty.optional(), format!("Option::Some {{ value: {name} }}")),
                1 => (Type::Fixed(Box::new(ty.clone()), 2), format!("[{name}; 2]")),
                _ => (ty.clone(), self.passing(&name, &ty)),
            },
        };
        text += &self.bind(&derived_ty, true, &derived);
        let written = source + usize::from(self.chance(25));
        text += &self.writes_to(written);
        let shown = self.scope.variables[source..].iter().map(|variable| show(&variable.name, &variable.ty));
        Some(text + &String::from_iter(shown))
    }

    /// A statement that uses a variable, and then has an operand or guard that replaces it on every path or leaves.
    pub(super) fn assigning_operand(&mut self) -> Option<String> {
        let ty = self.type_where(is_aggregate)?;
        let (name, kept) = (self.fresh("w"), self.fresh("t"));
        let [first, second, third] = [(); 3].map(|()| self.value(&ty));
        let otherwise = match self.chance(30).then(|| self.inline_way_out()).flatten() {
            Some(jump) => jump + ";",
            None => format!("{name} = [{third}]; 0"),
        };
        let operand = format!("(if ({}) {{ {name} = [{second}]; 0 }} else {{ {otherwise} }})", self.condition());
        let mut text = format!("mut {name}: [{ty}] = [{first}];\n");
        text += &removable(&format!("{kept}: = with({name}, {});\n", self.literal(&ty)));
        text += &match self.random.u32(..5) {
            0 => format!("{name}[0] = same([{}])[{operand}];\n", self.literal(&ty)),
            1 => show(&format!("{name}[{operand}]"), &ty),
            2 => show(&format!("({name}, {operand}).0[0]"), &ty),
            3 => show(&format!("with({name}, same([{}])[{operand}])[0]", self.literal(&ty)), &ty),
            _ => format!("match Some({name}) {{\nSome(_) if {operand} > 0 => {{}}\n_ => {{}}\n}}\n"),
        };
        if self.random.bool() {
            text += &removable(&show(&format!("{name}[0]"), &ty));
        }
        Some(text)
    }

    fn writes_to(&mut self, variable: usize) -> String {
        self.scoped(|this| {
            this.scope.focus = Some(variable);
            let writes = (0..this.random.usize(1..=2)).filter_map(|_| this.write());
            writes.map(|write| removable(&write)).collect()
        })
    }

    /// Takes a part out of a variable, changes it, and puts it back.
    pub(super) fn round_trip(&mut self) -> Option<String> {
        let Place { text: place, ty, guards, root, .. } = self.place(Use::Write, is_aggregate)?;
        self.scoped(|this| {
            let mut text = this.bind(&ty, true, &place);
            let held = this.scope.variables.len() - 1;
            if this.chance(30) {
                text += &removable(&format!("{place} = {};\n", this.literal(&ty)));
            }
            // The path must still be there afterwards.
            this.scope.variables[root].is_writable = false;
            text += &this.writes_to(held);
            this.scope.variables[root].is_writable = true;
            text += &format!("{place} = {};\n", this.scope.variables[held].name);
            Some(guarded(&guards, &text))
        })
    }

    /// `place = f(place)`.
    pub(super) fn passed_through(&mut self) -> Option<String> {
        let Place { text, ty, guards, .. } = self.place(Use::Write, is_aggregate)?;
        Some(guarded(&guards, &format!("{text} = {};\n", self.passing(&text, &ty))))
    }

    /// An expression of the same type that is made from `value`.
    fn passing(&mut self, value: &str, ty: &Type) -> String {
        match self.random.u32(..6) {
            0 => value.to_owned(),
            1 => format!("{}({value})", self.pick(&["same", "unknown"])),
            2 => format!("either({}, {value}, {})", self.condition(), self.value(ty)),
            _ => format!("{}({value})", self.changing_function(ty)),
        }
    }

    /// Declares a function that changes its argument and gives it back.
    fn changing_function(&mut self, ty: &Type) -> String {
        let name = self.fresh("g");
        let body = self.in_own_function(|this| {
            let copy = this.declare("v", ty, true);
            let writes = this.writes_to(this.scope.variables.len() - 1);
            format!("mut {copy}: = given;\n{writes}return {copy};\n")
        });
        self.items.push(format!("fn {name}(given: {ty}) -> {ty} {{\n{body}}}\n"));
        name
    }
}
