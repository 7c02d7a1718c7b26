//! Sequences, branches and loops.

use cerune_hir::TypeId;

use super::{
    Action, Code, Condition, Consumer, Evaluate, Frame, Locate, Maker, Operand, Place, Test, deliver, perform,
};
use crate::machine::{Escape, Flow, HandlerMachine};
use crate::number;
use crate::value::retain;

impl<'a> Maker<'a> {
    /// Gives the word of the last action.
    pub fn sequence(self, actions: &[Action<'a>]) -> Code<'a> {
        use Action::Run;
        // Each call that has a place of its own in a handler is predicted apart from the others.
        match *actions {
            [] => &|_, _| Ok(0),
            [Run(only)] => only,
            [only] => self.code(move |machine, frame| only.perform(machine, frame)),
            [Run(first), Run(second)] => self.code(move |machine, frame| {
                first(machine, frame)?;
                second(machine, frame)
            }),
            [Run(first), Run(second), Run(third)] => self.code(move |machine, frame| {
                first(machine, frame)?;
                second(machine, frame)?;
                third(machine, frame)
            }),
            [ref first @ .., last] => {
                let first = self.keep(first);
                self.code(move |machine, frame| {
                    perform(first, machine, frame)?;
                    last.perform(machine, frame)
                })
            }
        }
    }

    /// Evaluates `operand` between two runs of actions. Code must have been made for `dest`.
    pub fn between(
        self,
        before: &[Action<'a>],
        operand: Operand<'a>,
        after: &[Action<'a>],
        dest: usize,
    ) -> Operand<'a> {
        if before.is_empty() && after.is_empty() {
            return operand;
        }
        Operand::Code(self.followed(self.sequence(&[before, &[Action::store(operand, dest)]].concat()), after))
    }

    /// Gives the word of `first`.
    pub fn followed(self, first: Code<'a>, after: &[Action<'a>]) -> Code<'a> {
        if after.is_empty() {
            return first;
        }
        let after = self.keep(after);
        self.code(move |machine, frame| {
            let word = first(machine, frame)?;
            perform(after, machine, frame).map(|()| word)
        })
    }

    pub fn escape(self, before: &[Action<'a>], escape: Escape) -> Action<'a> {
        let before = self.keep(before);
        Action::Run(self.code(move |machine, frame| perform(before, machine, frame).and(Err(escape))))
    }

    /// As [`Self::escape`], for a jump that first leaves `outward` loops.
    pub fn escape_far(self, before: &[Action<'a>], outward: u32, escape: Escape) -> Action<'a> {
        let before = self.keep(before);
        Action::Run(self.code(move |machine, frame| {
            perform(before, machine, frame)?;
            machine.far_jump = (outward, escape);
            Err(Escape::Far)
        }))
    }

    /// Runs each of `earlier` until one does not fail, and else `last`.
    pub fn first_to_succeed(self, earlier: &[Code<'a>], last: Code<'a>) -> Code<'a> {
        let earlier = self.keep(earlier);
        self.code(move |machine, frame| {
            for alternative in earlier {
                match alternative(machine, frame) {
                    Err(Escape::Fail) => {}
                    outcome => return outcome,
                }
            }
            last(machine, frame)
        })
    }

    /// Counts an iteration.
    pub fn step(self) -> Action<'a> {
        let site = self.site;
        Action::Run(self.code(move |machine, _| machine.step(site).map(|()| 0)))
    }

    /// Gives the word of the side that runs.
    pub fn branch(self, condition: Condition<'a>, then: &[Action<'a>], otherwise: &[Action<'a>]) -> Code<'a> {
        if then.is_empty() && !otherwise.is_empty() {
            return self.branch(condition.negated(), otherwise, then);
        }
        let otherwise = (!otherwise.is_empty()).then(|| self.sequence(otherwise));
        self.consume(condition, Branch { then: self.sequence(then), otherwise })
    }

    /// Runs the code after the first test that holds. However long the chain, it takes no more stack.
    pub fn first_of(self, branches: &[(Operand<'a>, Code<'a>)], otherwise: Code<'a>) -> Code<'a> {
        let branches = self.keep(branches);
        self.code(move |machine, frame| {
            for (test, body) in branches {
                if test.evaluate(machine, frame)? != 0 {
                    return body(machine, frame);
                }
            }
            otherwise(machine, frame)
        })
    }

    /// Whether any of the tests holds.
    pub fn any(self, tests: &[Operand<'a>]) -> Operand<'a> {
        if let [only] = *tests {
            return only;
        }
        let branches: Vec<_> = tests.iter().map(|&test| (test, self.evaluated(Operand::Const(1)))).collect();
        Operand::Code(self.first_of(&branches, self.evaluated(Operand::Const(0))))
    }

    /// Gives one of two words.
    pub fn choose(self, condition: Condition<'a>, then: u64, otherwise: u64) -> Code<'a> {
        self.consume(condition, Choice { then, otherwise })
    }

    /// Gives one of many words.
    pub fn select(self, value: Operand<'a>, selector: Selector<'a, u64>) -> Code<'a> {
        self.code(move |machine, frame| Ok(selector.select(value.evaluate(machine, frame)?)))
    }

    /// Goes from block to block, until one names a next that is not there.
    pub fn graph(self, blocks: &[Block<'a>], entry: usize) -> Code<'a> {
        let blocks = self.keep(blocks);
        self.code(move |machine, frame| {
            let mut next = entry;
            while let Some(block) = blocks.get(next) {
                perform(block.actions, machine, frame)?;
                next = block.exit.evaluate(machine, frame)? as usize;
            }
            Ok(0)
        })
    }

    pub fn switch(self, value: Operand<'a>, selector: Selector<'a, Code<'a>>) -> Code<'a> {
        self.code(move |machine, frame| selector.select(value.evaluate(machine, frame)?)(machine, frame))
    }

    /// Like every loop, it gives 1 if it ran to its end, and 0 after a `break`.
    pub fn repeat_while(self, condition: Condition<'a>, body: &[Action<'a>], update: &[Action<'a>]) -> Code<'a> {
        self.consume(condition, While { body: self.keep(body), update: self.keep(update) })
    }

    /// Puts each integer of the range in `counter`.
    pub fn repeat_range(
        self,
        ty: TypeId,
        [low, high]: [Operand<'a>; 2],
        is_inclusive: bool,
        counter: usize,
        body: &[Action<'a>],
    ) -> Code<'a> {
        let body = self.keep(body);
        self.code(move |machine, frame| {
            let (mut next, high) = (low.evaluate(machine, frame)?, high.evaluate(machine, frame)?);
            if number::integer(ty, next) >= number::integer(ty, high) + i128::from(is_inclusive) {
                return Ok(1);
            }
            let end = high.wrapping_add(is_inclusive.into());
            loop {
                deliver(frame, counter, next)?;
                next = next.wrapping_add(1);
                let goes_on = pass(body, machine, frame)?;
                if !goes_on || next == end {
                    return Ok(goes_on.into());
                }
            }
        })
    }

    /// Puts each position of `subject`, which the body leaves as it is, in `counter`, and its element in `slot`.
    pub fn repeat_each(
        self,
        subject: Place<'a>,
        counter: usize,
        (binding, slot): (Binding, usize),
        body: &[Action<'a>],
    ) -> Code<'a> {
        let (shape, element) = (subject.shape, subject.shape.element());
        let (subject, body) = (self.locator(subject), self.keep(body));
        self.code(move |machine, frame| unsafe {
            let (first, length) = shape.elements(subject.locate(machine, frame)?);
            for index in 0..length {
                let (value, target) = (first.plus(index * element.stride), frame.plus(slot));
                deliver(frame, counter, index as u64)?;
                match binding {
                    Binding::Bits => element.unpack(value, target),
                    Binding::Address => target.write(value),
                    Binding::Holder => {
                        value.copy_words(target, element.size);
                        retain(target, element);
                    }
                }
                if !pass(body, machine, frame)? {
                    return Ok(0);
                }
            }
            Ok(1)
        })
    }
}

#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub actions: &'a [Action<'a>],
    /// The number of the next block.
    pub exit: Operand<'a>,
}

impl Block<'_> {
    pub const RETURN: Self = Self { actions: &[], exit: Operand::Const(u64::MAX) };
}

/// What a loop's variable gets of each element.
#[derive(Clone, Copy)]
pub enum Binding {
    Bits,
    Address,
    Holder,
}

/// Runs the body of a loop once, and says whether the loop goes on.
#[inline(always)]
fn pass<'a>(body: &[Action<'a>], machine: &mut HandlerMachine<'a>, frame: Frame) -> Flow<bool> {
    match perform(body, machine, frame) {
        Ok(()) | Err(Escape::Continue) => Ok(true),
        Err(Escape::Break) => Ok(false),
        Err(Escape::Far) => Err(leave_loop(machine)),
        Err(escape) => Err(escape),
    }
}

struct Branch<'a> {
    then: Code<'a>,
    otherwise: Option<Code<'a>>,
}

impl<'a> Consumer<'a> for Branch<'a> {
    fn make(self, maker: Maker<'a>, test: impl Test<'a>) -> Code<'a> {
        let Self { then, otherwise } = self;
        maker.code(move |machine, frame| match (test(machine, frame)?, otherwise) {
            (true, _) => then(machine, frame),
            (false, Some(otherwise)) => otherwise(machine, frame),
            (false, None) => Ok(0),
        })
    }
}

struct Choice {
    then: u64,
    otherwise: u64,
}

impl<'a> Consumer<'a> for Choice {
    fn make(self, maker: Maker<'a>, test: impl Test<'a>) -> Code<'a> {
        let Self { then, otherwise } = self;
        maker.code(move |machine, frame| Ok(if test(machine, frame)? { then } else { otherwise }))
    }
}

struct While<'a> {
    body: &'a [Action<'a>],
    update: &'a [Action<'a>],
}

impl<'a> Consumer<'a> for While<'a> {
    fn make(self, maker: Maker<'a>, test: impl Test<'a>) -> Code<'a> {
        let Self { body, update } = self;
        maker.code(move |machine, frame| {
            while test(machine, frame)? {
                if !pass(body, machine, frame)? {
                    return Ok(0);
                }
                perform(update, machine, frame)?;
            }
            Ok(1)
        })
    }
}

/// Picks a target by an integer: from a table where the cases lie close together, and else by binary search.
#[derive(Clone, Copy)]
pub struct Selector<'a, T> {
    /// Words are measured from this one, which orders signed and unsigned integers alike.
    origin: u64,
    table: &'a [T],
    ranges: &'a [(u64, u64, T)],
    otherwise: T,
}

impl<'a, T: Copy> Selector<'a, T> {
    /// Each case is the least word, the greatest and a target. The cases are disjoint, and rise.
    pub fn new(maker: Maker<'a>, cases: &[(u64, u64, T)], otherwise: T) -> Self {
        let origin = cases.first().map_or(0, |first| first.0);
        let measure =
            |&(low, high, target): &(u64, u64, T)| (low.wrapping_sub(origin), high.wrapping_sub(origin), target);
        let ranges = &*maker.arena.alloc_slice_fill_iter(cases.iter().map(measure));
        let extent = ranges.last().map_or(0, |last| last.1);
        if extent > 256 + 4 * cases.len() as u64 {
            return Self { origin, table: &[], ranges, otherwise };
        }
        let table = maker.arena.alloc_slice_fill_copy(extent as usize + 1, otherwise);
        ranges.iter().for_each(|&(low, high, target)| table[low as usize..=high as usize].fill(target));
        Self { origin, table, ranges: &[], otherwise }
    }

    #[inline(always)]
    pub fn select(&self, word: u64) -> T {
        let distance = word.wrapping_sub(self.origin);
        if distance < self.table.len() as u64 { self.table[distance as usize] } else { self.search(distance) }
    }

    #[inline(never)]
    fn search(&self, distance: u64) -> T {
        let range = self.ranges.get(self.ranges.partition_point(|range| range.1 < distance));
        range.filter(|range| range.0 <= distance).map_or(self.otherwise, |range| range.2)
    }
}

/// What a far jump is to the next loop, now that it has left one.
#[cold]
fn leave_loop(machine: &mut HandlerMachine<'_>) -> Escape {
    let (outward, escape) = &mut machine.far_jump;
    *outward -= 1;
    if *outward == 0 { *escape } else { Escape::Far }
}
