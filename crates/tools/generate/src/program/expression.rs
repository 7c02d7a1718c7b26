//! Expressions of any type, and calls.

use super::place::{Place, Use};
use super::types::{I64, Type};
use super::{Function, Generator};
use crate::draft::replaceable;

impl Generator {
    /// An expression that a statement holds.
    pub(super) fn value(&mut self, ty: &Type) -> String {
        self.expression_depth = self.pick(&[0, 1, 1, 2, 2, 3]);
        self.expression(ty)
    }

    pub(super) fn expression(&mut self, ty: &Type) -> String {
        let depth = self.expression_depth;
        self.expression_depth = depth.saturating_sub(1);
        let text = if depth > 0 && self.chance(85) { self.compound(ty) } else { None };
        let text = text.unwrap_or_else(|| self.leaf(ty));
        self.expression_depth = depth;
        replaceable(&text, &self.simplest(ty))
    }

    fn leaf(&mut self, ty: &Type) -> String {
        let read = if self.chance(80) { self.read(ty) } else { None };
        match read {
            Some(read) => read,
            None if self.chance(35) => format!("unknown::<{ty}>({})", self.literal(ty)),
            None => self.literal(ty),
        }
    }

    fn compound(&mut self, ty: &Type) -> Option<String> {
        Some(match self.random.u32(..28) {
            0..=3 => {
                let callee = self.callee(|function| function.result.as_ref() == Some(ty))?;
                self.call(&callee, Use::WriteUnguarded)?.0
            }
            4 => {
                let condition = self.expression(&Type::Bool);
                format!("(if ({condition}) {{ {} }} else {{ {} }})", self.expression(ty), self.expression(ty))
            }
            5 => format!("({})", self.match_on(" ", |this| format!("{},", this.expression(ty)))),
            6 => {
                let place = self.place(Use::WriteUnguarded, |found| found == ty)?;
                format!("exchange(&{}, {})", place.text, self.expression(ty))
            }
            7 => format!("{}({})", self.pick(&["same", "trace", "unknown"]), self.expression(ty)),
            8 => format!("either({}, {}, {})", self.expression(&Type::Bool), self.expression(ty), self.expression(ty)),
            9..=10 => self.part_of_temporary(ty)?,
            11..=12 => match &self.current.result {
                Some(Type::Option(_)) => format!("({})?", self.expression(&Type::Option(Box::new(ty.clone())))),
                Some(Type::Result(_)) => format!("({})?", self.expression(&Type::Result(Box::new(ty.clone())))),
                _ => self.operation(ty),
            },
            _ => self.operation(ty),
        })
    }

    fn part_of_temporary(&mut self, ty: &Type) -> Option<String> {
        let mut wholes = Vec::new();
        for whole in &self.palette {
            let fields = self.fields(whole).into_iter().filter(|field| field.ty == *ty);
            wholes.extend(fields.map(|field| (whole.clone(), Some(field.name))));
            wholes.extend((whole.element() == Some(ty)).then(|| (whole.clone(), None)));
        }
        let (whole, field) = self.random.choice(wholes)?;
        let value = self.expression(&whole);
        Some(match (field, whole) {
            (Some(field), _) => format!("({value}).{field}"),
            (_, Type::Fixed(_, length)) if self.chance(70) => {
                format!("({value})[slot({}, {length})]", self.expression(&I64))
            }
            (_, Type::Fixed(..)) => format!("last({value})"),
            _ => format!("with({value}, {})[0]", self.expression(ty)),
        })
    }

    /// What only this kind of type can do.
    fn operation(&mut self, ty: &Type) -> String {
        let fields = self.fields(ty);
        match ty {
            Type::Integer(integer) => self.integer_operation(*integer),
            Type::Float(_) => self.float_operation(ty),
            Type::Bool => self.logical_operation(),
            Type::String => format!("clip({})", self.string_operation()),
            Type::Dynamic(element) if self.chance(30) => {
                format!("with({}, {})", self.expression(ty), self.expression(element))
            }
            Type::Dynamic(element) if self.chance(20) => {
                let (from, to) = if self.takes_risk() { (self.expression(&I64), 2) } else { ("0".to_owned(), 1) };
                format!("array_copy_range(with({}, {}), {from}, {to})", self.expression(ty), self.expression(element))
            }
            Type::Tree if self.chance(70) => format!("graft({}, {})", self.expression(ty), self.expression(ty)),
            _ if !fields.is_empty() && self.chance(50) => {
                let (base, field) = (self.expression(ty), self.pick(&fields));
                format!("{} {{ ..{base}, {}: {} }}", ty.constructor(), field.name, self.expression(&field.ty))
            }
            _ => self.construct(ty, true, Self::expression),
        }
    }

    pub(super) fn string_operation(&mut self) -> String {
        let (first, other) = (self.expression(&Type::String), self.any_type());
        match self.random.u32(..10) {
            0..=1 => format!("{first} + {}", self.expression(&Type::String)),
            2 => format!("concat({first}, {})", self.expression(&Type::String)),
            3 => format!("text::trim({first})"),
            4 => format!("text::join(text::split({first}, \",\"), \"; \")"),
            5 if self.takes_risk() => format!("text::slice({first}, 1, 2)"),
            5 => format!("text::repeat({first}, {})", self.random.u32(..3)),
            _ => format!("f\"{{({first})}}|{{({})}}\"", self.expression(&other)),
        }
    }

    pub(super) fn callee(&mut self, wanted: impl Fn(&Function) -> bool) -> Option<Function> {
        let callees = self.functions.iter().filter(|function| wanted(function) && self.can_afford(function.work));
        self.random.choice(Vec::from_iter(callees.cloned()))
    }

    /// A call, and the guards of its `&` arguments.
    pub(super) fn call(&mut self, callee: &Function, usage: Use) -> Option<(String, Vec<String>)> {
        let fuel =
            if callee.name == self.current.name { "fuel - 1".to_owned() } else { self.random.u32(..4).to_string() };
        let (mut args, mut lent) = (Vec::from_iter(callee.is_recursive.then_some(fuel)), Vec::<Place>::new());
        for (ty, is_inout) in &callee.params {
            if !is_inout {
                args.push(self.expression(ty));
                continue;
            }
            let place = self.place(usage, |found| found == ty)?;
            if !lent.iter().all(|other| other.is_apart_from(&place)) {
                return None;
            }
            args.push(format!("&{}", place.text));
            lent.push(place);
        }
        self.current.work += self.passes * callee.work;
        Some((
            format!("{}({})", callee.name, args.join(", ")),
            lent.into_iter().flat_map(|place| place.guards).collect(),
        ))
    }
}
