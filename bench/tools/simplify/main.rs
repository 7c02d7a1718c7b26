//! Differentiates formulas twice, simplifies, evaluates and prints them. The size is the number of formulas.
use std::rc::Rc;

use Term::{Name, Negation, Number, Product, Sum};

#[path = "../../library/common.rs"]
pub mod common;

const NAMES: [&str; 4] = ["x", "y", "rate", "x"];

#[derive(Clone, PartialEq)]
enum Term {
    Number(f64),
    Name(&'static str),
    Sum(Rc<Term>, Rc<Term>),
    Product(Rc<Term>, Rc<Term>),
    Negation(Rc<Term>),
}

fn make(at: &mut usize, depth: usize) -> Term {
    *at += 1;
    let bits = (common::random(*at) >> 40) as usize;
    match if depth == 0 { bits % 3 } else { 2 + bits % 8 } {
        0 => Number((bits % 4) as f64),
        1 | 2 => Name(NAMES[bits / 8 % 4]),
        3..=5 => Sum(make(at, depth - 1).into(), make(at, depth - 1).into()),
        6..=8 => Product(make(at, depth - 1).into(), make(at, depth - 1).into()),
        _ => Negation(make(at, depth - 1).into()),
    }
}

impl Term {
    fn derive(&self, by: &str) -> Term {
        match self {
            Number(_) => Number(0.0),
            Name(name) => Number(if *name == by { 1.0 } else { 0.0 }),
            Sum(left, right) => Sum(left.derive(by).into(), right.derive(by).into()),
            Product(left, right) => Sum(
                Product(left.derive(by).into(), right.clone()).into(),
                Product(left.clone(), right.derive(by).into()).into(),
            ),
            Negation(inner) => Negation(inner.derive(by).into()),
        }
    }

    fn equals(&self, wanted: f64) -> bool {
        matches!(self, Number(value) if *value == wanted)
    }

    fn simplify(&self) -> Term {
        match self {
            Sum(left, right) => match (left.simplify(), right.simplify()) {
                (Number(a), Number(b)) => Number(a + b),
                (a, b) if a.equals(0.0) => b,
                (a, b) if b.equals(0.0) => a,
                (a, b) if a == b => Product(Number(2.0).into(), a.into()),
                (a, b) => Sum(a.into(), b.into()),
            },
            Product(left, right) => match (left.simplify(), right.simplify()) {
                (Number(a), Number(b)) => Number(a * b),
                (a, b) if a.equals(0.0) || b.equals(1.0) => a,
                (a, b) if b.equals(0.0) || a.equals(1.0) => b,
                (a, b) => Product(a.into(), b.into()),
            },
            Negation(inner) => match inner.simplify() {
                Number(value) => Number(0.0 - value),
                Negation(twice) => Rc::unwrap_or_clone(twice),
                other => Negation(other.into()),
            },
            _ => self.clone(),
        }
    }

    fn evaluate(&self, values: &common::Map<&str, f64>) -> Result<f64, String> {
        Ok(match self {
            Number(value) => *value,
            Name(name) => *values.get(name).ok_or_else(|| format!("{name} has no value"))?,
            Sum(left, right) => left.evaluate(values)? + right.evaluate(values)?,
            Product(left, right) => left.evaluate(values)? * right.evaluate(values)?,
            Negation(inner) => -inner.evaluate(values)?,
        })
    }

    fn show(&self) -> String {
        match self {
            Number(value) => (*value as i64).to_string(),
            Name(name) => name.to_string(),
            Sum(left, right) => format!("({} + {})", left.show(), right.show()),
            Product(left, right) => format!("{} * {}", left.show(), right.show()),
            Negation(inner) => format!("-{}", inner.show()),
        }
    }
}

fn main() {
    let values = common::Map::from_iter([("x", 0.5), ("y", -0.25), ("rate", 1.0)]);
    let (mut at, mut length, mut positive) = (0, 0, 0);
    for _ in 0..common::size() {
        let second = make(&mut at, 6).derive("x").simplify().derive("x").simplify();
        length += second.show().len();
        positive += usize::from(second.evaluate(&values).unwrap() > 0.0);
    }
    println!("{length} {positive}");
}
