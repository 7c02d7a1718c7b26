//! The variables in scope, and what the generator knows of them. The compiler is told only part of that.

use super::Generator;
use super::interval::Interval;
use super::matching::Mirror;
use super::types::{Integer, Type};

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    /// By random statements. A loop's counter is not, although the loop writes it.
    pub is_writable: bool,
    /// The array whose positions it takes.
    pub indexes: Option<String>,
}

#[derive(Default)]
pub struct Scope {
    pub variables: Vec<Variable>,
    /// How many of the first variables are constants.
    pub constants: usize,
    /// Where variables that are not writable lie. A later row is narrower.
    intervals: Vec<(String, Interval)>,
    pub mirrors: Vec<Mirror>,
    /// Earlier expressions that may be written again, for the passes that reuse values and tests.
    pub expressions: Vec<(Type, String)>,
    /// The variable that most places should start from.
    pub focus: Option<usize>,
}

/// The state of a [`Scope`] to go back to.
pub struct Mark {
    variables: usize,
    intervals: usize,
    mirrors: usize,
    expressions: usize,
    focus: Option<usize>,
}

impl Scope {
    pub fn mark(&self) -> Mark {
        Mark {
            variables: self.variables.len(),
            intervals: self.intervals.len(),
            mirrors: self.mirrors.len(),
            expressions: self.expressions.len(),
            focus: self.focus,
        }
    }

    pub fn restore(&mut self, mark: Mark) {
        self.variables.truncate(mark.variables);
        self.intervals.truncate(mark.intervals);
        self.mirrors.truncate(mark.mirrors);
        self.expressions.truncate(mark.expressions);
        self.focus = mark.focus;
    }

    pub fn interval(&self, name: &str, ty: Integer) -> Interval {
        let row = self.intervals.iter().rfind(|(known, _)| known == name);
        row.map_or(Interval::of(ty), |&(_, interval)| interval)
    }

    pub fn learn(&mut self, name: &str, interval: Interval) {
        self.intervals.push((name.to_owned(), interval));
    }

    pub fn focus_on_last(&mut self) {
        self.focus = self.variables.len().checked_sub(1);
    }
}

impl Generator {
    pub(super) fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub(super) fn declare(&mut self, prefix: &str, ty: &Type, is_writable: bool) -> String {
        let name = self.fresh(prefix);
        self.scope.variables.push(Variable { name: name.clone(), ty: ty.clone(), is_writable, indexes: None });
        name
    }

    /// Forgets all that `make` declares and learns.
    pub(super) fn scoped<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.scope.mark();
        let made = make(self);
        self.scope.restore(mark);
        made
    }

    pub(super) fn variable(&mut self, wanted: impl Fn(&Variable, &Scope) -> bool) -> Option<Variable> {
        let found = self.scope.variables.iter().filter(|variable| wanted(variable, &self.scope));
        self.pick_recent(found.cloned().collect())
    }

    /// A variable of this type, or else a literal: what costs nothing and may be repeated.
    pub(super) fn atom(&mut self, ty: &Type) -> String {
        match self.variable(|variable, _| variable.ty == *ty) {
            Some(variable) => variable.name,
            None => self.literal(ty),
        }
    }
}
