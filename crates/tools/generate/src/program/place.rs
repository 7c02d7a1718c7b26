//! Places: paths from the variables in scope, and indices that are in bounds.

use super::Generator;
use super::interval::Interval;
use super::policy::{Rule, rule};
use super::scope::{Scope, Variable};
use super::types::{I64, Integer, Type};

#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub ty: Type,
    /// Conditions, to be tested in order, under which its indices are in bounds.
    pub guards: Vec<String>,
    pub root: usize,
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
    /// To write in an expression, which cannot have guards.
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

/// An array that wants an index. A guard repeats the path before it, so no index has effects.
struct Indexed {
    array: String,
    /// How many elements it is sure to have.
    sure_length: usize,
    allows_guards: bool,
}

impl Indexed {
    fn sure_indices(&self) -> Option<Interval> {
        (self.sure_length > 0).then(|| Interval::indices(self.sure_length))
    }
}

/// Each gives an index and its guards.
const INDICES: &[Rule<Indexed, (String, Vec<String>)>] = &[
    rule("index by its counter", 40, Generator::own_counter),
    rule("index by a known variable", 10, |g, indexed| {
        let sure = indexed.sure_indices()?;
        let known = g.variable(|it, scope| it.ty == I64 && scope.interval(&it.name, Integer::I64).is_within(sure))?;
        Some((known.name, Vec::new()))
    }),
    rule("index by arithmetic", 3, |g, indexed| Some((g.within(Integer::I64, indexed.sure_indices()?), Vec::new()))),
    rule("index by a constant", 6, |g, Indexed { array, sure_length, allows_guards }| {
        if *sure_length > 0 {
            let length = sure_length + usize::from(g.takes_risk());
            return Some((g.random.usize(..length).to_string(), Vec::new()));
        }
        let index = g.random.usize(..3);
        allows_guards.then(|| (index.to_string(), vec![format!("array_len({array}) > {index}")]))
    }),
    rule("index behind guards", 14, Generator::guarded_index),
    rule("index by a remainder", 2, |g, Indexed { array, sure_length, .. }| {
        let guard = (*sure_length == 0).then(|| format!("array_len({array}) > 0"));
        Some((format!("slot({}, array_len({array}))", g.atom(&I64)), Vec::from_iter(guard)))
    }),
];

impl Generator {
    pub(super) fn place(&mut self, usage: Use, wanted: impl Fn(&Type) -> bool) -> Option<Place> {
        let is_root = |&root: &usize| {
            let variable = &self.scope.variables[root];
            (variable.is_writable || usage == Use::Read) && self.leads_to(&variable.ty, usage, &wanted)
        };
        let roots = Vec::from_iter((0..self.scope.variables.len()).filter(is_root));
        let focus = self.scope.focus.filter(|focus| roots.contains(focus) && self.chance(80));
        let root = focus.or_else(|| self.pick_recent(roots))?;
        Some(self.descend(root, usage, &wanted))
    }

    /// A place within one variable, which must have one that is wanted.
    pub(super) fn descend(&mut self, root: usize, usage: Use, wanted: &dyn Fn(&Type) -> bool) -> Place {
        let variable = self.scope.variables[root].clone();
        let mut place = Place { text: variable.name, ty: variable.ty, guards: Vec::new(), root, steps: Vec::new() };
        loop {
            let mut steps = self.steps(&place.ty, usage);
            steps.retain(|(_, part)| self.leads_to(part, usage, wanted));
            if steps.is_empty() || wanted(&place.ty) && !self.tends_to("go deeper", 75) {
                return place;
            }
            // The heavier of two, so that paths reach the inner arrays.
            let [first, second] = [(); 2].map(|()| self.pick(&steps));
            let (step, part) = if self.weight(&first.1) >= self.weight(&second.1) { first } else { second };
            place.text = match &step {
                Step::Field(name) => format!("{}.{name}", place.text),
                Step::Index => format!("{}[{}]", place.text.clone(), self.index(&mut place, usage)),
            };
            place.ty = part;
            place.steps.push(step);
        }
    }

    fn steps(&self, ty: &Type, usage: Use) -> Vec<(Step, Type)> {
        match ty {
            Type::Dynamic(_) if usage == Use::WriteUnguarded && self.fewest_elements == 0 => Vec::new(),
            Type::Dynamic(element) | Type::Fixed(element, _) => vec![(Step::Index, (**element).clone())],
            Type::Tree => vec![(Step::Field("label".to_owned()), Type::String)],
            _ => self.fields(ty).into_iter().map(|field| (Step::Field(field.name), field.ty)).collect(),
        }
    }

    fn leads_to(&self, ty: &Type, usage: Use, wanted: &dyn Fn(&Type) -> bool) -> bool {
        wanted(ty) || self.steps(ty, usage).iter().any(|(_, part)| self.leads_to(part, usage, wanted))
    }

    fn index(&mut self, array: &mut Place, usage: Use) -> String {
        let sure_length = if let Type::Fixed(_, length) = array.ty { length } else { self.fewest_elements };
        let indexed = Indexed { array: array.text.clone(), sure_length, allows_guards: usage != Use::WriteUnguarded };
        let (index, guards) = self.apply(INDICES, &indexed).expect("a remainder always serves");
        if !self.takes_risk() {
            array.guards.extend(guards);
        }
        index
    }

    fn own_counter(&mut self, Indexed { array, allows_guards, .. }: &Indexed) -> Option<(String, Vec<String>)> {
        let counter = self.variable(|variable, _| variable.indexes.as_ref() == Some(array))?.name;
        Some(match self.random.u32(..8) {
            0 if *allows_guards => (format!("{counter} + 1"), vec![format!("{counter} + 1 < array_len({array})")]),
            1 if *allows_guards => (format!("{counter} - 1"), vec![format!("{counter} > 0")]),
            2 => (format!("array_len({array}) - 1 - {counter}"), Vec::new()),
            _ => (counter, Vec::new()),
        })
    }

    /// A variable, with whichever tests it still lacks.
    fn guarded_index(&mut self, indexed: &Indexed) -> Option<(String, Vec<String>)> {
        if !indexed.allows_guards {
            return None;
        }
        // A guard matters most where it fails.
        let is_beyond =
            |it: &Variable, scope: &Scope| scope.interval(&it.name, Integer::I64).low >= indexed.sure_length as i128;
        let beyond =
            if self.chance(75) { self.variable(|it, scope| it.ty == I64 && is_beyond(it, scope)) } else { None };
        let name = beyond.or_else(|| self.variable(|it, _| it.ty == I64))?.name;
        let mut guards = Vec::new();
        if self.scope.interval(&name, Integer::I64).low < 0 {
            guards.push(format!("{name} >= 0"));
        }
        guards.push(match indexed.sure_indices() {
            Some(sure) if self.tends_to("guard by a mask", 45) => {
                let other = self.variable(|it, _| it.ty == I64 && it.name != name).map_or(name.clone(), |it| it.name);
                format!("{name} <= ({other} & {})", sure.high)
            }
            Some(sure) if self.chance(30) => format!("{name} <= {}", self.within(Integer::I64, sure)),
            _ => format!("{name} < array_len({})", indexed.array),
        });
        Some((name, guards))
    }

    /// The value of some place of this type, or another if the place turns out not to be there.
    pub(super) fn read(&mut self, ty: &Type) -> Option<String> {
        let Place { text, guards, .. } = self.place(Use::Read, |found| found == ty)?;
        if guards.is_empty() {
            return Some(text);
        }
        Some(format!("(if ({}) {{ {text} }} else {{ {} }})", guards.join(" && "), self.atom(ty)))
    }
}
