//! Makes what a program computes show in its output.

use super::Generator;
use super::place::{Place, Use, guarded};
use super::types::{I64, Type};
use crate::draft::removable;

pub fn show(value: &str, ty: &Type) -> String {
    removable(&match ty {
        Type::Function(_) => String::new(),
        _ => format!("print({value});\n"),
    })
}

impl Generator {
    /// Shows most variables from this one on. The others die early, which ownership must get right too.
    pub(super) fn show_variables(&mut self, first: usize) -> String {
        let mut text = String::new();
        for (number, variable) in self.scope.variables.clone().into_iter().enumerate().skip(first) {
            let percent = match (variable.is_writable, variable.ty.is_scalar()) {
                (true, true) => 100,
                (true, false) => 70,
                (false, _) => 25,
            };
            if !self.chance(percent) {
                continue;
            }
            if !self.is_quiet {
                text += &show(&variable.name, &variable.ty);
            } else if let Some(total) = self.total().filter(|total| *total != variable.name) {
                let place = self.descend(number, Use::Read, &|_| true);
                text += &removable(&self.add_to(&total, &place));
            }
        }
        text
    }

    /// The oldest writable `i64`. Quiet code adds to it what other code would print.
    pub(super) fn total(&self) -> Option<String> {
        let total = self.scope.variables.iter().find(|variable| variable.is_writable && variable.ty == I64)?;
        Some(total.name.clone())
    }

    pub(super) fn absorb(&mut self) -> Option<String> {
        let (total, place) = (self.total()?, self.place(Use::Read, |_| true)?);
        Some(self.add_to(&total, &place))
    }

    fn add_to(&mut self, total: &str, place: &Place) -> String {
        let digest = self.digest(&place.text, &place.ty);
        let statement = match self.random.u32(..3) {
            0 => format!("{total} = {total} *% 31 +% {digest};\n"),
            _ => format!("{total} +%= {digest};\n"),
        };
        guarded(&place.guards, &statement)
    }

    pub(super) fn any_digest(&mut self) -> Option<String> {
        let place = self.place(Use::Read, |ty| !ty.is_scalar())?;
        let digest = self.digest(&place.text, &place.ty);
        if place.guards.is_empty() {
            return Some(digest);
        }
        Some(format!("(if ({}) {{ {digest} }} else {{ 0 }})", place.guards.join(" && ")))
    }

    /// An `i64` that tells something of a place, with no call.
    pub(super) fn digest(&mut self, place: &str, ty: &Type) -> String {
        match ty {
            _ if *ty == I64 => place.to_owned(),
            Type::Integer(_) => format!("wrap<i64>({place})"),
            Type::Float(_) => format!("saturating_trunc<i64>({place} * 16.0)"),
            Type::Bool => format!("(if {place} {{ 1 }} else {{ 0 }})"),
            Type::String if self.chance(25) => format!("(if byte_len({place}) > 0 {{ i64({place}[0]) }} else {{ 0 }})"),
            Type::String => format!("byte_len({place})"),
            Type::Dynamic(element) if self.fewest_elements > 0 && self.random.bool() => {
                self.digest(&format!("{place}[{}]", self.fewest_elements - 1), element)
            }
            Type::Dynamic(_) => format!("array_len({place})"),
            Type::Fixed(element, length) => {
                let index = self.random.usize(..*length);
                self.digest(&format!("{place}[{index}]"), element)
            }
            Type::Function(_) => "1".to_owned(),
            Type::Tuple(parts) if parts.is_empty() => "1".to_owned(),
            Type::Struct(_) | Type::Pair(_) | Type::Node(_) | Type::Tuple(_) => {
                let field = self.pick(&self.fields(ty));
                self.digest(&format!("{place}.{}", field.name), &field.ty)
            }
            Type::Enum(_) | Type::Option(_) | Type::Result(_) | Type::Chain(_) => self.digest_of_variant(place, ty),
            Type::Tree => format!("{place}.size"),
            Type::Map(_) => format!("map::len({place})"),
        }
    }

    fn digest_of_variant(&mut self, place: &str, ty: &Type) -> String {
        let mut arms = Vec::new();
        for (number, variant) in self.variants(ty).into_iter().enumerate() {
            let head = format!("{}::{}", ty.bare_name(), variant.name);
            arms.push(match self.random.choice(variant.fields) {
                Some(field) => {
                    let name = self.fresh("b");
                    format!("{head} {{ {}: {name}, .. }} => {}", field.name, self.digest(&name, &field.ty))
                }
                None => format!("{head} => {number}"),
            });
        }
        format!("(match {place} {{ {} }})", arms.join(", "))
    }
}
