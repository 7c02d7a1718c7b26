//! Places: paths from the variables in scope.

use super::Generator;
use super::types::{I64, Type};

#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub ty: Type,
    /// Conditions, to be tested in order, under which its indices are in bounds.
    pub guards: Vec<String>,
    root: usize,
    steps: Vec<Step>,
}

#[derive(Clone, PartialEq)]
enum Step {
    Field(String),
    Index,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    /// To write in an expression, which cannot test that an array has elements.
    WriteUnguarded,
}

impl Place {
    /// Whether both may be `&` arguments of one call.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let are_fields_apart = |(a, b): (&Step, &Step)| matches!((a, b), (Step::Field(a), Step::Field(b)) if a != b);
        self.root != other.root || self.steps.iter().zip(&other.steps).any(are_fields_apart)
    }
}

/// `statement`, if the guards hold.
pub fn guarded(guards: &[String], statement: &str) -> String {
    if guards.is_empty() { statement.to_owned() } else { format!("if ({}) {{\n{statement}}}\n", guards.join(" && ")) }
}

impl Generator {
    pub(super) fn place(&mut self, usage: Use, wanted: impl Fn(&Type) -> bool) -> Option<Place> {
        let (mut found, mut pending) = (Vec::new(), Vec::new());
        for (root, variable) in self.variables.iter().enumerate() {
            if variable.is_writable || usage == Use::Read {
                pending.push((root, Vec::new(), variable.ty.clone()));
            }
        }
        while let Some((root, steps, ty)) = pending.pop() {
            let mut descend = |step, ty| pending.push((root, [steps.clone(), vec![step]].concat(), ty));
            self.fields(&ty).into_iter().for_each(|field| descend(Step::Field(field.name), field.ty));
            match &ty {
                Type::Dynamic(_) if usage == Use::WriteUnguarded => {}
                Type::Dynamic(element) | Type::Fixed(element, _) => descend(Step::Index, (**element).clone()),
                Type::Tree => descend(Step::Field("label".to_owned()), Type::String),
                _ => {}
            }
            if wanted(&ty) {
                found.push((root, steps));
            }
        }
        // The later of two picks, so that new variables get used.
        found.sort_by_key(|&(root, _)| root);
        let choice = self.random.choice(0..found.len())?.max(self.random.usize(..found.len()));
        let (root, steps) = found.swap_remove(choice);
        Some(self.spell(root, steps))
    }

    fn spell(&mut self, root: usize, steps: Vec<Step>) -> Place {
        let variable = self.variables[root].clone();
        let (mut text, mut ty, mut guards) = (variable.name, variable.ty, Vec::new());
        for (position, step) in steps.iter().enumerate() {
            (text, ty) = match step {
                Step::Field(name) => {
                    let field = self.fields(&ty).into_iter().find(|field| field.name == *name);
                    (format!("{text}.{name}"), field.map_or(Type::String, |field| field.ty))
                }
                Step::Index => {
                    // A guard repeats the path before it, so only the last index may have effects.
                    let is_last = !steps[position + 1..].contains(&Step::Index) && position + 1 == steps.len();
                    let index = self.index(&text, &ty, is_last, &mut guards);
                    (format!("{text}[{index}]"), ty.element().expect("only arrays are indexed").clone())
                }
            };
        }
        Place { text, ty, guards, root, steps }
    }

    fn index(&mut self, array: &str, ty: &Type, may_have_effects: bool, guards: &mut Vec<String>) -> String {
        let counter = self.variables.iter().rev().find(|variable| variable.indexes.as_deref() == Some(array));
        if let Some(counter) = counter.map(|variable| variable.name.clone())
            && self.chance(85)
        {
            let (beside, guard) = match self.random.u32(..6) {
                0 => (format!("{counter} + 1"), format!("{counter} + 1 < array_len({array})")),
                1 => (format!("{counter} - 1"), format!("{counter} > 0")),
                2 => return format!("array_len({array}) - 1 - {counter}"),
                _ => return counter,
            };
            if matches!(ty, Type::Fixed(..)) {
                return counter;
            }
            guards.extend((!self.takes_risk()).then_some(guard));
            return beside;
        }
        let numbers = self.variables.iter().filter(|variable| variable.ty == I64).map(|variable| variable.name.clone());
        let number = self.random.choice(Vec::from_iter(numbers)).unwrap_or_else(|| "2".to_owned());
        if self.takes_risk() {
            return number;
        }
        let position = if may_have_effects && self.chance(10) { self.expression(&I64) } else { number.clone() };
        match (ty, self.random.u32(..4)) {
            (Type::Fixed(_, length), 0..=1) => self.random.usize(..*length).to_string(),
            (Type::Fixed(_, length), 2) => format!("{position} & {}", (1usize << length.ilog2()) - 1),
            (Type::Fixed(_, length), _) => format!("slot({position}, {length})"),
            (_, 0) => {
                let index = self.random.usize(..3);
                guards.push(format!("array_len({array}) > {index}"));
                index.to_string()
            }
            (_, 1) => {
                guards.push(format!("{number} >= 0 && {number} < array_len({array})"));
                number
            }
            _ => {
                guards.push(format!("array_len({array}) > 0"));
                format!("slot({position}, array_len({array}))")
            }
        }
    }

    /// The value of some place of this type, or a literal if the place turns out not to be there.
    pub(super) fn read(&mut self, ty: &Type) -> Option<String> {
        let Place { text, guards, .. } = self.place(Use::Read, |found| found == ty)?;
        if guards.is_empty() {
            return Some(text);
        }
        Some(format!("(if ({}) {{ {text} }} else {{ {} }})", guards.join(" && "), self.literal(ty)))
    }
}
