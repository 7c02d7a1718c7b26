//! Writes random code, and beside it a closure that does the same to the model's values.

use super::model::{Parts, TYPES, Type, VARIANTS, Value};

#[derive(Default)]
pub struct World {
    pub variables: std::collections::HashMap<usize, Value>,
    pub output: String,
}

pub enum Jump {
    Break,
    Continue,
    Return,
}

type Action<T> = Box<dyn Fn(&mut World) -> Result<T, Jump>>;

pub struct Code<T = Value> {
    pub text: String,
    pub run: Action<T>,
}

fn code<T>(text: String, run: impl Fn(&mut World) -> Result<T, Jump> + 'static) -> Code<T> {
    Code { text, run: Box::new(run) }
}

/// A variable, and the steps into it.
type Path = (usize, Vec<usize>);

impl World {
    fn at(&mut self, (variable, steps): &Path) -> &mut Value {
        self.variables.get_mut(variable).unwrap().at(steps)
    }
}

pub struct Writer {
    pub random: fastrand::Rng,
    /// The variables in sight: number, type, and whether each is writable.
    pub scope: Vec<(usize, Type, bool)>,
    pub declared: usize,
    pub loops: usize,
}

impl Writer {
    fn any_type(&mut self) -> Type {
        TYPES[self.random.usize(..TYPES.len())]
    }

    fn declare(&mut self, ty: Type, is_writable: bool) -> usize {
        self.declared += 1;
        self.scope.push((self.declared, ty, is_writable));
        self.declared
    }

    fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.len();
        let written = write(self);
        self.scope.truncate(outer);
        written
    }

    /// The steps from an `outer` to a `ty` in it.
    fn steps(&mut self, mut outer: Type, ty: Type, depth: u32) -> Code<Vec<usize>> {
        let (mut text, mut steps) = (String::new(), Vec::<Action<Value>>::new());
        while outer != ty {
            let ways = outer.parts().iter().zip(0..).filter(|(part, _)| part.1.holds(ty));
            let (&(name, inner), position) = self.random.choice(ways.collect::<Vec<_>>()).unwrap();
            let mut step = code(position.to_string(), move |_| Ok(Value::Number(position)));
            if outer.is_array() && depth > 0 && self.random.u8(..3) == 0 {
                step = self.bit(depth - 1);
            }
            text += &if outer.is_array() { format!("[{}]", step.text) } else { format!(".{name}") };
            steps.push(step.run);
            outer = inner;
        }
        code(text, move |world| steps.iter().map(|step| Ok(step(world)?.number() as usize)).collect())
    }

    fn variable(&mut self, ty: Type, is_written: bool) -> Option<(usize, Type)> {
        let fitting = self.scope.iter().filter(|it| it.1.holds(ty) && (it.2 || !is_written));
        self.random.choice(fitting.map(|it| (it.0, it.1)).collect::<Vec<_>>())
    }

    /// The function's first parameter is writable, and holds every type.
    fn target(&mut self, ty: Type, depth: u32) -> Code<Path> {
        let (variable, outer) = self.variable(ty, true).unwrap();
        let steps = self.steps(outer, ty, depth);
        code(format!("v{variable}{}", steps.text), move |world| Ok((variable, (steps.run)(world)?)))
    }

    fn part_of(&mut self, whole: Code, outer: Type, ty: Type, depth: u32) -> Code {
        let steps = self.steps(outer, ty, depth);
        code(whole.text + &steps.text, move |world| Ok((whole.run)(world)?.at(&(steps.run)(world)?).clone()))
    }

    /// 0 or 1.
    fn bit(&mut self, depth: u32) -> Code {
        let ty = self.any_type();
        let value = self.value(ty, depth);
        code(format!("size::<{}>({})", ty.name(), value.text), move |world| Ok((value.run)(world)?.size()))
    }

    fn condition(&mut self, depth: u32) -> Code<bool> {
        if depth == 0 || self.random.bool() {
            let bit = self.bit(depth);
            return code(format!("({} == 1)", bit.text), move |world| Ok((bit.run)(world)?.number() == 1));
        }
        let (lhs, rhs, is_and) = (self.condition(depth - 1), self.condition(depth - 1), self.random.bool());
        code(format!("({} {} {})", lhs.text, if is_and { "&&" } else { "||" }, rhs.text), move |world| {
            if (lhs.run)(world)? == is_and { (rhs.run)(world) } else { Ok(!is_and) }
        })
    }

    pub fn literal(&mut self, ty: Type, depth: u32) -> Code {
        let number = self.random.i64(0..20);
        let (variant, parts): (&str, Parts) = match ty {
            Type::Number => return code(number.to_string(), move |_| Ok(Value::Number(number))),
            Type::Text => return code(format!("f\"t{{{number}}}\""), move |_| Ok(Value::Text(format!("t{number}")))),
            Type::Choice => VARIANTS[self.random.usize(..2)],
            _ => ("", ty.parts()),
        };
        let has_base = !ty.is_array() && variant.is_empty() && !self.scope.is_empty() && self.random.bool();
        let base = has_base.then(|| self.value(ty, depth));
        let mut listed: Vec<usize> = (0..parts.len()).filter(|_| !has_base || self.random.bool()).collect();
        if !ty.is_array() {
            self.random.shuffle(&mut listed);
        }
        let values: Vec<_> = listed.into_iter().map(|at| (at, self.value(parts[at].1, depth))).collect();
        let colon = if ty.is_array() { "" } else { ": " };
        let items = values.iter().map(|(at, value)| format!("{}{colon}{}", parts[*at].0, value.text));
        let items = base.iter().map(|base| format!("..{}", base.text)).chain(items).collect::<Vec<_>>().join(", ");
        let text = match variant {
            _ if ty.is_array() => format!("same::<{}>([{items}])", ty.name()),
            "" => format!("({} {{ {items} }})", ty.name()),
            _ => format!("(Choice::{variant} {{ {items} }})"),
        };
        code(text, move |world| {
            let blank = Value::Whole(variant, parts, vec![Value::Number(0); parts.len()]);
            let mut whole = base.as_ref().map_or(Ok(blank), |base| (base.run)(world))?;
            for (at, value) in &values {
                *whole.at(&[*at]) = (value.run)(world)?;
            }
            Ok(whole)
        })
    }

    fn value(&mut self, ty: Type, depth: u32) -> Code {
        let Some((variable, outer)) = self.variable(ty, false) else { return self.literal(ty, 0) };
        let (inner, name) = (depth.saturating_sub(1), ty.name());
        match (if depth == 0 { u8::MAX } else { self.random.u8(..16) }, ty) {
            (0 | 1, _) => self.literal(ty, inner),
            (2, _) => {
                let (first, second) = (self.value(ty, inner), self.value(ty, inner));
                code(format!("second::<{name}>({}, {})", first.text, second.text), move |world| {
                    (first.run)(world).and_then(|_| (second.run)(world))
                })
            }
            (3, _) => {
                let (place, value) = (self.target(ty, inner), self.value(ty, inner));
                code(format!("swap(&{}, {})", place.text, value.text), move |world| {
                    let (path, value) = ((place.run)(world)?, (value.run)(world)?);
                    Ok(std::mem::replace(world.at(&path), value))
                })
            }
            (4, _) => {
                let (test, then, otherwise) = (self.condition(inner), self.value(ty, inner), self.value(ty, inner));
                code(format!("(if {} {{ {} }} else {{ {} }})", test.text, then.text, otherwise.text), move |world| {
                    if (test.run)(world)? { (then.run)(world) } else { (otherwise.run)(world) }
                })
            }
            (5, _) => {
                let arms = self.arms(inner, |writer| writer.value(ty, inner));
                Code { text: format!("({})", arms.text), ..arms }
            }
            (6, _) => {
                let whole = self.value(outer, inner);
                self.part_of(whole, outer, ty, inner)
            }
            (7, _) if self.random.u8(..4) == 0 => {
                let (value, key) = (self.value(ty, inner), self.bit(inner));
                code(format!("maybe::<{name}>({}, {})?", value.text, key.text), move |world| {
                    let value = (value.run)(world)?;
                    if (key.run)(world)?.number() == 0 { Err(Jump::Return) } else { Ok(value) }
                })
            }
            (8 | 9, Type::Number) => {
                let ty = self.any_type();
                let (shown, place, value) = (self.value(ty, inner), self.target(ty, inner), self.value(ty, inner));
                code(format!("late::<{}>({}, &{}, {})", ty.name(), shown.text, place.text, value.text), move |world| {
                    let (shown, path) = ((shown.run)(world)?, (place.run)(world)?);
                    *world.at(&path) = (value.run)(world)?;
                    Ok(shown.size())
                })
            }
            (8..=10, Type::Number | Type::Text) => {
                let (lhs, rhs) = (self.value(ty, inner), self.value(ty, inner));
                code(format!("({} + {})", lhs.text, rhs.text), move |world| {
                    Ok(sum((lhs.run)(world)?, (rhs.run)(world)?))
                })
            }
            (8..=10, Type::Numbers) => {
                let numbers = self.value(ty, inner);
                code(format!("bump({})", numbers.text), move |world| {
                    let mut numbers = (numbers.run)(world)?;
                    *numbers.at(&[0]) = Value::Number(numbers.at(&[0]).number() + 1);
                    Ok(numbers)
                })
            }
            _ => {
                let whole = code(format!("v{variable}"), move |world| Ok(world.variables[&variable].clone()));
                self.part_of(whole, outer, ty, depth)
            }
        }
    }

    /// A `match` with some guarded arms, and then one for each variant.
    fn arms<T: 'static>(&mut self, depth: u32, body: impl Fn(&mut Self) -> Code<T>) -> Code<T> {
        let (subject, guarded) = (self.value(Type::Choice, depth), self.random.usize(..3));
        let mut text = format!("match {} {{ ", subject.text);
        let mut arm = |position: usize| {
            self.scoped(|writer| {
                let (variant, parts) = VARIANTS[position % 2];
                let bound: Vec<_> = (0..parts.len()).filter(|_| writer.random.u8(..4) != 0).collect();
                let bound: Vec<_> = bound.into_iter().map(|at| (at, writer.declare(parts[at].1, false))).collect();
                let (guard, body) = ((position < guarded).then(|| writer.condition(depth)), body(writer));
                let fields: String =
                    bound.iter().map(|&(at, variable)| format!("{}: v{variable}, ", parts[at].0)).collect();
                let test = guard.as_ref().map_or(String::new(), |guard| format!("if {} ", guard.text));
                text += &format!("Choice::{variant} {{ {fields}.. }} {test}=> {}, ", body.text);
                (variant, bound, guard, body)
            })
        };
        let arms: Vec<_> = (0..guarded + 2).map(&mut arm).collect();
        code(text + "}", move |world| {
            let Value::Whole(held, _, values) = (subject.run)(world)? else { panic!("the subject is a variant") };
            for (_, bound, guard, body) in arms.iter().filter(|arm| arm.0 == held) {
                world.variables.extend(bound.iter().map(|&(at, variable)| (variable, values[at].clone())));
                if guard.as_ref().map_or(Ok(true), |guard| (guard.run)(world))? {
                    return (body.run)(world);
                }
            }
            panic!("one arm applies")
        })
    }

    pub fn block(&mut self, depth: u32) -> Code<()> {
        let count = self.random.u32(1..3 + 2 * depth);
        let statements: Vec<_> = self.scoped(|writer| (0..count).map(|_| writer.statement(depth)).collect());
        let text: String = statements.iter().map(|statement| format!("{}\n", statement.text)).collect();
        code(format!("{{\n{text}}}"), move |world| statements.iter().try_for_each(|statement| (statement.run)(world)))
    }

    fn statement(&mut self, depth: u32) -> Code<()> {
        let (ty, size) = (self.any_type(), self.random.u32(..3));
        match self.random.u8(..if depth == 0 { 12 } else { 21 }) {
            0..=2 => {
                let (value, is_writable) = (self.value(ty, size), self.random.bool());
                let variable = self.declare(ty, is_writable);
                let text =
                    format!("{}v{variable}: {} = {};", if is_writable { "mut " } else { "" }, ty.name(), value.text);
                code(text, move |world| (value.run)(world).map(|value| _ = world.variables.insert(variable, value)))
            }
            3..=7 => {
                let adds = matches!(ty, Type::Number | Type::Text) && self.random.bool();
                let (place, value) = (self.target(ty, size), self.value(ty, size));
                code(format!("{} {}= {};", place.text, if adds { "+" } else { "" }, value.text), move |world| {
                    let path = (place.run)(world)?;
                    let (old, value) = (world.at(&path).clone(), (value.run)(world)?);
                    *world.at(&path) = if adds { sum(old, value) } else { value };
                    Ok(())
                })
            }
            8..=10 => {
                let value = self.value(ty, size);
                code(format!("print({});", value.text), move |world| {
                    (value.run)(world).map(|value| world.output += &format!("{value}\n"))
                })
            }
            11 => {
                let (test, kind) =
                    (self.condition(size), if self.loops == 0 { 0 } else { self.random.usize(..5).div_ceil(2) });
                code(
                    format!("if {} {{ {}; }}", test.text, ["return Option::None", "break", "continue"][kind]),
                    move |world| {
                        let jump = [Jump::Return, Jump::Break, Jump::Continue].into_iter().nth(kind).unwrap();
                        if (test.run)(world)? { Err(jump) } else { Ok(()) }
                    },
                )
            }
            12 => {
                let (test, then, otherwise) = (self.condition(size), self.block(depth - 1), self.block(depth - 1));
                code(format!("if {} {} else {}", test.text, then.text, otherwise.text), move |world| {
                    if (test.run)(world)? { (then.run)(world) } else { (otherwise.run)(world) }
                })
            }
            13 | 14 => self.arms(size, |writer| writer.block(depth - 1)),
            15 | 16 => self.scoped(|writer| writer.repetition(size, depth - 1)),
            17 => self.scoped(|writer| writer.search(size, depth - 1)),
            _ => self.scoped(|writer| writer.round_trip(size, depth - 1)),
        }
    }

    /// Takes an element, or a part of one, into a variable, and assigns that element or another one afterwards.
    fn round_trip(&mut self, size: u32, depth: u32) -> Code<()> {
        let arrays = [(Type::Records, Type::Record), (Type::Records, Type::Numbers), (Type::Texts, Type::Text)];
        let (array_type, ty) = [arrays[0], arrays[1], arrays[2], (Type::Choices, Type::Choice)][self.random.usize(..4)];
        let (array, steps) = (self.target(array_type, 0), self.steps(array_type.parts()[0].1, ty, 0));
        let (first_key, flips) = (self.bit(0), self.random.u8(..5) == 0);
        // The index is not in scope, so that nothing else makes it too large.
        self.declared += 1;
        let (key, taken) = (self.declared, self.declare(ty, true));
        let between = if self.random.bool() { self.block(depth) } else { code("{}".into(), |_| Ok(())) };
        let (value, place) = (self.value(ty, size), format!("{}[v{key}]{}", array.text, steps.text));
        let text = format!(
            "if true {{ mut v{key}: = {};\nmut v{taken}: = {place};\nif true {}\n{}{place} = {};\nprint(v{taken}); }}",
            first_key.text,
            between.text,
            if flips { format!("v{key} = 1 - v{key};\n") } else { String::new() },
            value.text
        );
        code(text, move |world| {
            let key = (first_key.run)(world)?.number() as usize;
            let (array, steps) = ((array.run)(world)?, (steps.run)(world)?);
            let old = world.at(&array).at(&[key]).at(&steps).clone();
            world.variables.insert(taken, old);
            (between.run)(world)?;
            let value = (value.run)(world)?;
            *world.at(&array).at(&[if flips { 1 - key } else { key }]).at(&steps) = value;
            world.output += &format!("{}\n", world.variables[&taken]);
            Ok(())
        })
    }

    /// A loop over a place, which assigns all of that in a branch that ends with a jump.
    fn search(&mut self, size: u32, depth: u32) -> Code<()> {
        let ty = [Type::Numbers, Type::Records, Type::Texts][self.random.usize(..3)];
        let (array, element) = (self.target(ty, 0), self.declare(ty.parts()[0].1, false));
        self.loops += 1;
        let (test, value, rest) = (self.condition(size), self.value(ty, size), self.block(depth));
        self.loops -= 1;
        let jump = ["return Option::None", "break", "continue"][self.random.usize(..3)];
        let text = format!(
            "for (v{element}: in {0}) {{ if {1} {{ {0} = {2};\nif true {3}\nprint(v{element}); {jump}; }} }}",
            array.text, test.text, value.text, rest.text
        );
        code(text, move |world| {
            let path = (array.run)(world)?;
            let mut visited = world.at(&path).clone();
            for at in 0..2 {
                world.variables.insert(element, visited.at(&[at]).clone());
                if !(test.run)(world)? {
                    continue;
                }
                *world.at(&path) = (value.run)(world)?;
                match (rest.run)(world) {
                    Err(Jump::Break) => break,
                    Err(Jump::Continue) => continue,
                    other => other?,
                }
                world.output += &format!("{}\n", world.variables[&element]);
                match jump {
                    "break" => break,
                    "continue" => {}
                    _ => return Err(Jump::Return),
                }
            }
            Ok(())
        })
    }

    /// A loop over an array; or one that counts to two, whose test looks at a value.
    fn repetition(&mut self, size: u32, depth: u32) -> Code<()> {
        let ty = [Type::Numbers, Type::Records, Type::Texts][self.random.usize(..3)];
        let (subject, counts, is_writable) = (self.value(ty, size), self.random.bool(), self.random.bool());
        let variable = self.declare(if counts { Type::Number } else { ty.parts()[0].1 }, is_writable && !counts);
        self.loops += 1;
        let body = self.block(depth);
        self.loops -= 1;
        let head = match counts {
            true => format!("mut v{variable}: = 0; v{variable} < array_len({}); v{variable} += 1", subject.text),
            false => format!("{}v{variable}: in {}", if is_writable { "mut " } else { "" }, subject.text),
        };
        code(format!("for ({head}) {}", body.text), move |world| {
            let mut array = (subject.run)(world)?;
            for at in 0..2 {
                world
                    .variables
                    .insert(variable, if counts { Value::Number(at as i64) } else { array.at(&[at]).clone() });
                match (body.run)(world) {
                    Err(Jump::Break) => break,
                    Err(Jump::Return) => return Err(Jump::Return),
                    _ if counts => _ = (subject.run)(world)?,
                    _ => {}
                }
            }
            Ok(())
        })
    }
}

fn sum(lhs: Value, rhs: Value) -> Value {
    match lhs {
        Value::Number(number) => Value::Number(number + rhs.number()),
        _ => Value::Text(format!("{lhs}{rhs}")),
    }
}
