//! The specifications of holes in formatted strings.

use super::Generator;
use super::types::{I64, Type};

impl Generator {
    /// With its colon, or nothing.
    pub(super) fn format_specification(&mut self, ty: &Type) -> String {
        if !self.tends_to("specify formats", 40) {
            return String::new();
        }
        let mut text = self.pick(&[":", ":", ":<", ":^", ":>", ":*^", ":\u{e9}<"]).to_owned();
        if ty.is_number() {
            text += self.pick(&["", "", "+", "0", "+0"]);
        }
        text += &self.format_count(15);
        match ty {
            Type::Integer(_) => text += self.pick(&["", "", "x", "X", "o", "b"]),
            Type::Float(_) if self.chance(25) => text += "g",
            Type::Float(_) => text += &format!(".{}{}", self.format_count(7), self.pick(&["", "e"])),
            _ => {}
        }
        text
    }

    fn format_count(&mut self, mask: u32) -> String {
        match self.chance(25) {
            true => format!("{{({} & {mask})}}", self.expression(&I64)),
            false => self.random.u32(1..=mask).to_string(),
        }
    }
}
