//! Loops. Only a loop itself writes its counter, so each one ends.

use super::Generator;
use super::bounds::Setup;
use super::interval::Interval;
use super::place::{Use, guarded};
use super::policy::{Rule, rule};
use super::types::{I64, Integer, Type};
use crate::draft::removable;

/// What a loop is reckoned to make, where its bounds are not known.
const USUAL_ITERATIONS: usize = 6;

/// All of a loop but its body.
#[derive(Default)]
pub struct Loop {
    pub setup: Setup,
    pub head: String,
    /// What each iteration does before the body.
    pub first: String,
    /// What it does afterwards. A `continue` would skip that.
    pub last: String,
    pub iterations: usize,
}

impl Loop {
    fn new(setup: Setup, head: String) -> Self {
        Self { setup, head, iterations: USUAL_ITERATIONS, ..Self::default() }
    }

    pub fn bare(head: String) -> Self {
        Self::new(Setup::default(), head)
    }
}

/// The values of a counter: from `from` up to, and not including, `to`. Both are variables or literals.
pub struct Count {
    pub counter: String,
    pub from: String,
    pub to: String,
}

const LOOPS: &[Rule<(), Loop>] = &[
    rule("loop over known numbers", 8, |g, ()| {
        let sure_length = g.fewest_elements as i128;
        let to = if sure_length > 1 && g.chance(70) { sure_length } else { g.random.i128(1..7) };
        let (mut setup, from) = (Setup::default(), g.pick(&[0, 0, 0, 1]).min(to - 1));
        let from_text = if g.chance(70) { from.to_string() } else { g.hidden(&mut setup, Integer::I64, from) };
        let to_text = g.literal_or_hidden(&mut setup, Integer::I64, to);
        let count = g.count_between(from_text, to_text, Interval::new(from, to - 1));
        Some(g.counted_loop(setup, &count))
    }),
    rule("loop up to a value", 3, |g, ()| {
        let (mask, limit) = (g.pick(&[3, 7]), g.fresh("n"));
        let setup = Setup { text: format!("{limit}: = {} & {mask};\n", g.value(&I64)), guards: Vec::new() };
        let count = g.count_between("0".to_owned(), limit, Interval::new(0, mask - 1));
        Some(g.counted_loop(setup, &count))
    }),
    rule("loop over indices", 8, |g, ()| {
        let array = g.place(Use::Read, |ty| ty.element().is_some())?;
        let (mut length, most) = (format!("array_len({})", array.text), sure_bound(&array.ty));
        if g.takes_risk() {
            length += " + 1";
        }
        let Count { counter, .. } = g.count_between(String::new(), String::new(), Interval::new(0, most));
        g.scope.variables.last_mut()?.indexes = Some(array.text);
        g.scope.focus = Some(array.root);
        let head = match g.random.u32(..4) {
            0 => format!("for (mut {counter}: = 0; {counter} < {length}; {counter} += 1)"),
            1 => format!("for (mut {counter}: = {length} - 1; {counter} >= 0; {counter} -= 1)"),
            _ => format!("for ({counter}: in 0..{length})"),
        };
        Some(Loop::new(Setup { text: String::new(), guards: array.guards }, head))
    }),
    rule("loop over elements", 5, |g, ()| {
        let ty = g.type_where(|ty| ty.element().is_some() || *ty == Type::String)?;
        let (subject, element) = (g.value(&ty), ty.element().cloned().unwrap_or(Type::Integer(Integer::U8)));
        let mut bindings = String::new();
        if g.random.bool() {
            let index = g.count_between(String::new(), String::new(), Interval::new(0, sure_bound(&ty)));
            bindings += &format!("{}: i64, ", index.counter);
        }
        let is_writable = g.chance(25);
        bindings += if is_writable { "mut " } else { "" };
        bindings += &g.declare("e", &element, is_writable);
        g.scope.focus_on_last();
        Some(Loop::new(Setup::default(), format!("for ({bindings}: {element} in {subject})")))
    }),
    rule("loop over an iterator", 1, |g, ()| {
        let ty = g.light_type(6);
        let steps = format!("Steps {{ item: {}, left: {} & 3 }}", g.value(&ty), g.value(&I64));
        Some(Loop::bare(format!("for ({}: in ({steps}))", g.declare("e", &ty, false))))
    }),
    rule("loop over a map", 6, |g, ()| {
        let (map, sides) = g.map(Use::Read)?;
        let [key, value] = sides.map(|ty| g.declare("e", &ty, false));
        Some(Loop::bare(format!("for (({key}, {value}): in {map})")))
    }),
    rule("loop near a limit", 2, |g, ()| {
        let (mut setup, ty) = (Setup::default(), g.integer_type());
        let low = g.integer_value(ty);
        let high = (low + g.random.i128(-1..6)).clamp(ty.least(), ty.greatest());
        let [from, to] = [low, high].map(|end| g.literal_or_hidden(&mut setup, ty, end));
        let counter = g.declare("i", &Type::Integer(ty), false);
        g.scope.learn(&counter, Interval::new(low, high.max(low)));
        Some(Loop::new(setup, format!("for ({counter}: in {from}{}{to})", g.pick(&["..", "..="]))))
    }),
    rule("loop that halves", 1, |g, ()| {
        let (start, counter) = (g.value(&I64), g.declare("i", &I64, false));
        g.scope.learn(&counter, Interval::new(1, 63));
        let step = g.pick(&["/= 2", ">>= 1", "/= 3"]);
        Some(Loop::new(
            Setup::default(),
            format!("for (mut {counter}: = {start} & 63; {counter} > 0; {counter} {step})"),
        ))
    }),
];

/// Every way to take a counter through some of its values. The first ones take all, upward.
const COUNTINGS: &[Rule<Count, Loop>] = &[
    rule("range", 10, |_, Count { counter, from, to }| Some(Loop::bare(format!("for ({counter}: in {from}..{to})")))),
    rule("inclusive range", 2, |_, Count { counter, from, to }| {
        Some(Loop::bare(format!("for ({counter}: in {from}..={to} - 1)")))
    }),
    rule("while", 3, |g, Count { counter, from, to }| {
        let test = match g.random.u32(..4) {
            0 => format!("{counter} != {to}"),
            1 => format!("{to} > {counter}"),
            2 => format!("{counter} <= {to} - 1"),
            _ => format!("{counter} < {to}"),
        };
        let last = format!("{counter} {}= 1;\n", g.pick(&["+", "+%"]));
        Some(Loop { last, ..Loop::bare(format!("mut {counter}: = {from};\nwhile {test}")) })
    }),
    rule("test at the bottom", 1, |g, Count { counter, from, to }| {
        let last = format!("{counter} += 1;\nif {counter} {} {to} {{\nbreak;\n}}\n", g.pick(&[">=", "=="]));
        let mut repetition = Loop { last, ..Loop::bare(format!("mut {counter}: = {from};\nwhile true")) };
        repetition.setup.guards.push(format!("{from} < {to}"));
        Some(repetition)
    }),
    rule("stride", 3, |g, Count { counter, from, to }| {
        let (mut setup, stride) = (Setup::default(), g.random.i128(1..4));
        let stride = g.literal_or_hidden(&mut setup, Integer::I64, stride);
        Some(Loop::new(setup, format!("for (mut {counter}: = {from}; {counter} < {to}; {counter} += {stride})")))
    }),
    rule("downward", 3, |g, Count { counter, from, to }| {
        let step = g.pick(&[1, 1, 2]);
        Some(Loop::bare(format!("for (mut {counter}: = {to} - 1; {counter} >= {from}; {counter} -= {step})")))
    }),
    rule("countdown", 1, |_, Count { counter, from, to }| {
        Some(Loop {
            first: format!("{counter} -= 1;\n"),
            ..Loop::bare(format!("mut {counter}: = {to};\nwhile {counter} > {from}"))
        })
    }),
    rule("from both ends", 2, |g, Count { counter, from, to }| {
        let other = g.declare("j", &I64, false);
        g.scope.learn(&other, g.scope.interval(counter, Integer::I64));
        let test = format!("{counter} {} {other}", g.pick(&["<", "<="]));
        let head = format!("mut {counter}: = {from};\nmut {other}: = {to} - 1;\nwhile {test}");
        Some(Loop { last: format!("{counter} += 1;\n{other} -= 1;\n"), ..Loop::bare(head) })
    }),
];
const UPWARD_COUNTINGS: usize = 4;

/// No index of such an array or string is greater.
fn sure_bound(ty: &Type) -> i128 {
    if let Type::Fixed(_, length) = ty { *length as i128 - 1 } else { u16::MAX.into() }
}

impl Generator {
    /// Declares a counter that lies in `interval`.
    pub(super) fn count_between(&mut self, from: String, to: String, interval: Interval) -> Count {
        let counter = self.declare("i", &I64, false);
        self.scope.learn(&counter, interval);
        Count { counter, from, to }
    }

    pub(super) fn counted_loop(&mut self, setup: Setup, count: &Count) -> Loop {
        self.loop_by(COUNTINGS, setup, count)
    }

    pub(super) fn upward_loop(&mut self, setup: Setup, count: &Count) -> Loop {
        self.loop_by(&COUNTINGS[..UPWARD_COUNTINGS], setup, count)
    }

    fn loop_by(&mut self, countings: &[Rule<Count, Loop>], mut setup: Setup, count: &Count) -> Loop {
        let mut repetition = self.apply(countings, count).expect("a range always serves");
        setup.text += &repetition.setup.text;
        setup.guards.append(&mut repetition.setup.guards);
        Loop { setup, ..repetition }
    }

    pub(super) fn repetition(&mut self) -> Option<String> {
        self.loop_around(Self::block)
    }

    pub(super) fn can_afford_a_loop(&self) -> bool {
        self.can_afford(4 * USUAL_ITERATIONS)
    }

    pub(super) fn loop_around(&mut self, body: impl FnOnce(&mut Self) -> String) -> Option<String> {
        if !self.can_afford_a_loop() {
            return None;
        }
        self.nested(|this| {
            let repetition = this.apply(LOOPS, &())?;
            let is_quiet = this.tends_to("keep loops quiet", 65);
            Some(this.quiet_if(is_quiet, |this| this.close_loop(&repetition, body)))
        })
    }

    pub(super) fn close_loop(&mut self, repetition: &Loop, body: impl FnOnce(&mut Self) -> String) -> String {
        let Loop { setup, head, first, last, iterations } = repetition;
        let outer = (self.iterations, self.frame.jumps.clone());
        self.iterations *= iterations;
        let own: &[&str] = if last.is_empty() { &["break", "continue"] } else { &["break"] };
        // Those with a label still lead where they did.
        self.frame.jumps.retain(|jump| jump.contains(' '));
        self.frame.jumps.extend(own.iter().map(|jump| (*jump).to_owned()));
        let mut head = head.clone();
        if self.tends_to("label loops", 25) {
            let label = self.fresh("l");
            head.insert_str(head.rfind('\n').map_or(0, |at| at + 1), &format!("{label}: "));
            self.frame.jumps.extend(own.iter().map(|jump| format!("{jump} {label}")));
        }
        let body = self.scoped(body);
        (self.iterations, self.frame.jumps) = outer;
        setup.around(&format!("{head} {{\n{first}{body}{last}}}\n"))
    }

    /// A short loop that does little but look into one variable, and so is all loads and their guards.
    pub(super) fn traversal(&mut self) -> Option<String> {
        let ty = match self.tends_to("traverse deep types", 40) {
            true => self.deep_type(),
            false => self.pick_recent(self.palette.clone()).filter(|ty| !ty.is_scalar())?,
        };
        self.scoped(|this| {
            let value = if this.random.bool() { this.opaque(&ty) } else { this.value(&ty) };
            let is_writable = this.chance(40);
            let mut setup = Setup { text: this.bind(&ty, is_writable, &value), guards: Vec::new() };
            let subject = this.scope.variables.len() - 1;
            if let Some(element) = ty.element().filter(|element| !element.is_scalar()) {
                let value = this.opaque(element);
                setup.text += &removable(&this.bind(element, false, &value));
            }
            for _ in 0..this.random.usize(1..=2) {
                let position = this.random.i128(0..5);
                let name = this.hidden(&mut setup, Integer::I64, position);
                setup.guards.extend(this.random.bool().then(|| format!("{name} >= 0")));
            }
            let walk = this.perhaps_outlined(|this| {
                this.scope.focus = Some(subject);
                let walk = this.loop_around(|this| this.quiet_if(true, |this| this.looks_into(subject)))?;
                Some(guarded(&std::mem::take(&mut setup.guards), &walk))
            })?;
            Some(setup.around(&walk) + &this.show_variables(subject))
        })
    }

    fn looks_into(&mut self, subject: usize) -> String {
        let mut body = String::new();
        for _ in 0..self.random.usize(1..=3) {
            if self.scope.focus.is_none_or(|focus| focus < subject) {
                self.scope.focus = Some(subject);
            }
            let statement = match self.random.u32(..8) {
                0 => self.write(),
                1..=2 => self.count(),
                _ => self.absorb(),
            };
            body += &removable(&statement.unwrap_or_default());
        }
        body
    }
}
