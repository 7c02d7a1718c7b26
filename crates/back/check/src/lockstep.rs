//! Runs the two versions side by side, from each block that they share to the next.
//!
//! The reference leads: it runs to its next event or join, and the candidate then has to catch up.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use cerune_base::Map;

use crate::routine::{Call, Join, Label, Location, Operand, Routine, Step};
use crate::state::{Equalities, Pair, Place, Precision, State};
use crate::term::{Operation, Terms, Value};
use crate::{Objection, Reason, Stack};

const REFERENCE: usize = 0;
const CANDIDATE: usize = 1;
/// How often a run from one block may come by each step, on average. Layout copies a block only a few times, so more
/// means a loop in which the versions never meet.
const MOST_VISITS: usize = 64;

/// Why a way is not followed further.
enum End {
    Done,
    Fault(Reason),
}

fn require(holds: bool, reason: Reason) -> Result<(), End> {
    if holds { Ok(()) } else { Err(End::Fault(reason)) }
}

struct Checker<'a> {
    routines: [&'a Routine; 2],
    stack: &'a Stack,
    precision: Precision,
    last_reads: Vec<usize>,
    candidate_joins: Vec<bool>,
    /// By the positions of both versions, as are the next two.
    blocks: BTreeMap<[usize; 2], Equalities>,
    unsettled: BTreeSet<[usize; 2]>,
    /// The ways that have come to the end of a detour, merged.
    waiting: BTreeMap<[usize; 2], Pair>,
    forks: Vec<Pair>,
    terms: Terms,
    /// What each step of each version last gave.
    results: [Vec<Value>; 2],
    /// The most bytes that the reference has read at each address.
    reads: Map<Value, u8>,
    steps_left: usize,
}

pub fn check(reference: &Routine, candidate: &Routine, stack: &Stack) -> Result<(), Objection> {
    let routines = [reference, candidate];
    let mut checker = Checker {
        routines,
        stack,
        precision: Precision { keeps_offsets: candidate.keeps_offsets },
        last_reads: reference.last_reads(),
        candidate_joins: candidate.joins(),
        blocks: BTreeMap::new(),
        unsettled: BTreeSet::new(),
        waiting: BTreeMap::new(),
        forks: Vec::new(),
        terms: Terms::default(),
        results: routines.map(|routine| vec![Value(0); routine.steps.len()]),
        reads: Map::default(),
        steps_left: 0,
    };
    let entry = checker.entry();
    checker.explore(entry)?;
    while let Some(positions) = checker.unsettled.pop_first() {
        checker.terms.restart();
        let pair = checker.blocks[&positions].instantiate(positions, &mut checker.terms);
        checker.explore(pair)?;
    }
    Ok(())
}

fn positions(pair: &Pair) -> [usize; 2] {
    pair.each_ref().map(|state| state.position)
}

impl<'a> Checker<'a> {
    fn entry(&mut self) -> Pair {
        self.terms.restart();
        let mut state = State::default();
        state.read(Place::Memory, &mut self.terms);
        state.places.insert(Place::Location(self.stack.pointer), self.terms.stack_address(0));
        for step in self.routines.iter().flat_map(|routine| &routine.steps) {
            if let Step::Read(location @ Location(0..Location::FIRST_VIRTUAL)) = *step {
                state.read(Place::Location(location), &mut self.terms);
            }
        }
        [state.clone(), state]
    }

    /// Follows every way from `start` until it ends, or comes to a block of both versions.
    fn explore(&mut self, start: Pair) -> Result<(), Objection> {
        self.reads.clear();
        self.steps_left = MOST_VISITS * self.routines.iter().map(|routine| routine.steps.len()).sum::<usize>();
        self.fork(start);
        while let Some(mut pair) = self.forks.pop().or_else(|| Some(self.waiting.pop_first()?.1)) {
            let end = loop {
                if let Err(end) = self.advance(&mut pair) {
                    break end;
                }
            };
            if let End::Fault(reason) = end {
                let [reference, candidate] = [0, 1].map(|side| self.routines[side].instruction_at(pair[side].position));
                return Err(Objection { reason, reference, candidate });
            }
        }
        Ok(())
    }

    /// Takes both versions past the reference's next event or join.
    fn advance(&mut self, pair: &mut Pair) -> Result<(), End> {
        let is_join = |_, step: &Step| matches!(step, Step::Label(_, Join::Block | Join::Detour));
        let expected = self.run(REFERENCE, &mut pair[REFERENCE], is_join)?;
        match *expected {
            Step::Label(label, Join::Block) => return self.enter_block(pair, label),
            Step::Label(..) => return self.end_detour(pair),
            _ => {}
        }
        let found = self.run(CANDIDATE, &mut pair[CANDIDATE], |_, _| false)?;
        self.forget_dead(&mut pair[REFERENCE]);
        match (expected, found) {
            (Step::Branch { condition: first, .. }, Step::Branch { condition: second, .. }) => {
                require(self.are_equal(*first, *second), Reason::Condition)?;
                let mut other = pair.clone();
                self.take_branch(&mut other, true);
                self.take_branch(pair, false);
                self.forks.push(other);
                Ok(())
            }
            (Step::Switch { selector: first, targets: expected }, Step::Switch { selector: second, targets }) => {
                require(self.are_equal(*first, *second) && expected.len() == targets.len(), Reason::Condition)?;
                // Many ways may come to one table, so they meet before they part again.
                self.meet(pair)
            }
            (Step::Call(expected), Step::Call(found)) => self.call(pair, [expected, found]),
            (Step::Stop(expected), Step::Stop(found)) => {
                self.compare_inputs(expected, found)?;
                let [expected, found] = self.memories(pair);
                require(found == expected || self.terms.before_last_store(found) == Some(expected), Reason::Memory)?;
                Err(End::Done)
            }
            (Step::Return(expected), Step::Return(found)) => {
                self.compare_inputs(expected, found)?;
                self.compare_memory(pair)?;
                Err(End::Done)
            }
            _ => Err(End::Fault(Reason::ControlFlow)),
        }
    }

    /// Runs one version up to its next step that is an event or is `wanted`.
    fn run(&mut self, side: usize, state: &mut State, wanted: impl Fn(usize, &Step) -> bool) -> Result<&'a Step, End> {
        let routine = self.routines[side];
        loop {
            require(self.steps_left > 0 && state.position < routine.steps.len(), Reason::ControlFlow)?;
            self.steps_left -= 1;
            let step = &routine.steps[state.position];
            if step.is_event() || wanted(state.position, step) {
                return Ok(step);
            }
            if let Some(result) = self.execute(side, state, step)? {
                self.results[side][state.position] = result;
            }
            state.position =
                if let Step::Jump(label) = *step { routine.position_of(label) } else { state.position + 1 };
        }
    }

    fn execute(&mut self, side: usize, state: &mut State, step: &Step) -> Result<Option<Value>, End> {
        let value_of = |operand: Operand| self.results[side][operand.0 as usize];
        Ok(match *step {
            Step::Constant(number) => Some(self.terms.constant(number)),
            Step::Undefined => Some(self.terms.symbol()),
            Step::Read(location) => Some(state.read(Place::Location(location), &mut self.terms)),
            Step::Apply(operation, size, operands) => Some(self.terms.apply(operation, size, operands.map(value_of))),
            Step::Load { size, address } => Some(self.load(side, state, value_of(address), size)?),
            Step::Write(location, operand) => {
                state.places.insert(Place::Location(location), value_of(operand));
                None
            }
            Step::Store { size, address, value } => {
                self.store(side, state, value_of(address), size, value_of(value))?;
                None
            }
            _ => None,
        })
    }

    fn load(&mut self, side: usize, state: &mut State, address: Value, size: u8) -> Result<Value, End> {
        let place = self.place_at(side, state, address)?;
        let mut word = state.read(place, &mut self.terms);
        if place == Place::Memory {
            let known = self.reads.entry(address).or_default();
            require(side == REFERENCE || size <= *known, Reason::Read)?;
            *known = size.max(*known);
            word = self.terms.load(word, address);
        }
        Ok(self.terms.zero_extend(size, word))
    }

    fn store(&mut self, side: usize, state: &mut State, address: Value, size: u8, value: Value) -> Result<(), End> {
        if let Some(offset) = self.terms.as_stack_offset(address)
            && offset < self.stack.frame_end
            && offset % 8 != 0
            && offset % i64::from(size) == 0
        {
            return self.pack(side, state, offset, size, value);
        }
        let place = self.place_at(side, state, address)?;
        let contents = if place == Place::Memory {
            let memory = state.read(place, &mut self.terms);
            self.terms.store(memory, address, size, value)
        } else {
            self.terms.apply(Operation::Partial, size, [value; 3])
        };
        state.places.insert(place, contents);
        Ok(())
    }

    /// Stores an outgoing argument that shares its word with the one before.
    fn pack(&mut self, side: usize, state: &mut State, offset: i64, size: u8, value: Value) -> Result<(), End> {
        let word = self.terms.stack_address(offset & !7);
        let place = self.place_at(side, state, word)?;
        let (old, new) = (state.read(place, &mut self.terms), self.terms.zero_extend(size, value));
        let position = self.terms.constant((offset & 7) << 8 | i64::from(size));
        state.places.insert(place, self.terms.apply(Operation::Insert, 8, [old, new, position]));
        Ok(())
    }

    fn place_at(&mut self, side: usize, state: &mut State, address: Value) -> Result<Place, End> {
        let is_private = |offset: &i64| !self.stack.objects.iter().any(|object| object.contains(offset));
        let Some(offset) = self.terms.as_stack_offset(address).filter(is_private) else { return Ok(Place::Memory) };
        let top = self.stack_pointer(state)?;
        if side == REFERENCE && !(top..self.stack.frame_end).contains(&offset) {
            // An index is out of its slot, so a check keeps this way from running.
            return Err(End::Done);
        }
        require((top..0).contains(&offset) && offset % 8 == 0, Reason::Stack)?;
        Ok(Place::Stack(offset))
    }

    fn stack_pointer(&mut self, state: &mut State) -> Result<i64, End> {
        let pointer = state.read(Place::Location(self.stack.pointer), &mut self.terms);
        self.terms.as_stack_offset(pointer).ok_or(End::Fault(Reason::Stack))
    }

    fn are_equal(&self, expected: Operand, found: Operand) -> bool {
        self.results[REFERENCE][expected.0 as usize] == self.results[CANDIDATE][found.0 as usize]
    }

    fn compare_inputs(&self, expected: &[Operand], found: &[Operand]) -> Result<(), End> {
        require(expected.len() == found.len(), Reason::ControlFlow)?;
        for (number, (&expected, &found)) in expected.iter().zip(found).enumerate() {
            require(self.are_equal(expected, found), Reason::Input(number))?;
        }
        Ok(())
    }

    fn memories(&mut self, pair: &mut Pair) -> [Value; 2] {
        pair.each_mut().map(|state| state.read(Place::Memory, &mut self.terms))
    }

    fn compare_memory(&mut self, pair: &mut Pair) -> Result<(), End> {
        let [expected, found] = self.memories(pair);
        require(expected == found, Reason::Memory)
    }

    fn forget_dead(&self, reference: &mut State) {
        let position = reference.position;
        reference.places.retain(|place, _| match place {
            Place::Location(location) => self.last_reads[location.0 as usize] >= position,
            _ => true,
        });
    }

    fn take_branch(&self, pair: &mut Pair, truth: bool) {
        for (state, routine) in pair.iter_mut().zip(self.routines) {
            state.position = match routine.steps[state.position] {
                Step::Branch { when, target, .. } if when == truth => routine.position_of(target),
                _ => state.position + 1,
            };
        }
    }

    /// Starts the ways from where the versions met: one, or one for each arm of a switch.
    fn fork(&mut self, pair: Pair) {
        let [Some(Step::Switch { targets: expected, .. }), Some(Step::Switch { targets: found, .. })] =
            [0, 1].map(|side| self.routines[side].steps.get(pair[side].position))
        else {
            return self.forks.push(pair);
        };
        let [reference, candidate] = self.routines;
        let arm = |(&expected, &found)| [reference.position_of(expected), candidate.position_of(found)];
        let arms: BTreeSet<_> = expected.iter().zip(found).map(arm).collect();
        for arm in arms {
            self.forks.push([0, 1].map(|side| State { position: arm[side], places: pair[side].places.clone() }));
        }
    }

    fn call(&mut self, pair: &mut Pair, calls: [&Call; 2]) -> Result<(), End> {
        self.compare_inputs(&calls[REFERENCE].inputs, &calls[CANDIDATE].inputs)?;
        self.compare_memory(pair)?;
        let [reference, candidate] = pair;
        let (expected_top, top) = (self.stack_pointer(reference)?, self.stack_pointer(candidate)?);
        require((top + self.stack.remainder_at_entry) % self.stack.alignment == 0, Reason::Stack)?;
        // The reference keeps nothing but arguments in words of the stack. The callee may change them.
        for (place, argument) in reference.places.split_off(&Place::Stack(i64::MIN)) {
            if let Place::Stack(offset) = place {
                let found = candidate.places.remove(&Place::Stack(offset - expected_top + top));
                require(found == Some(argument), Reason::StackArgument)?;
            }
        }

        let memory = self.terms.symbol();
        let outputs: Vec<_> = calls[REFERENCE].outputs.iter().map(|_| self.terms.symbol()).collect();
        for (state, call) in pair.iter_mut().zip(calls) {
            state.places.retain(|place, _| match *place {
                Place::Location(location) => call.clobbers & location.bit() == 0,
                Place::Stack(offset) => offset >= top,
                Place::Memory => false,
            });
            state.places.insert(Place::Memory, memory);
            state.places.extend(call.outputs.iter().map(|&output| Place::Location(output)).zip(outputs.clone()));
            state.position += 1;
        }
        Ok(())
    }

    /// The candidate may have left the block out, or have a copy of it here. Then the way goes on.
    fn enter_block(&mut self, pair: &mut Pair, label: Label) -> Result<(), End> {
        let is_endless = |side: usize| self.routines[side].look_ahead(pair[side].position, |_, _| false).is_none();
        if is_endless(REFERENCE) {
            require(is_endless(CANDIDATE), Reason::ControlFlow)?;
            return Err(End::Done);
        }
        let (candidate, is_block) =
            (self.routines[CANDIDATE], |_, step: &Step| matches!(step, Step::Label(_, Join::Block)));
        pair[REFERENCE].position += 1;
        if candidate.look_ahead(pair[CANDIDATE].position, is_block) != Some(candidate.position_of(label)) {
            return Ok(());
        }
        self.run(CANDIDATE, &mut pair[CANDIDATE], is_block)?;
        pair[CANDIDATE].position += 1;
        self.forget_dead(&mut pair[REFERENCE]);
        self.meet(pair)
    }

    /// Ends a way, and has the ways from here followed again if it lacks an equality that they counted on.
    fn meet(&mut self, pair: &mut Pair) -> Result<(), End> {
        self.compare_memory(pair)?;
        let (positions, known) = (positions(pair), self.blocks.get(&positions(pair)));
        if let Some(known) = known {
            let before = known.instantiate(positions, &mut self.terms);
            self.precision.merge(pair, &before, &mut self.terms);
        }
        let equalities = self.precision.equalities(pair, &self.terms);
        if known != Some(&equalities) {
            self.blocks.insert(positions, equalities);
            self.unsettled.insert(positions);
        }
        Err(End::Done)
    }

    /// Values keep their form across a detour, since a back end may fold across the instruction that it belongs to.
    fn end_detour(&mut self, pair: &mut Pair) -> Result<(), End> {
        let is_join = |position, _: &Step| self.candidate_joins[position];
        let join = self.routines[CANDIDATE].look_ahead(pair[CANDIDATE].position, is_join);
        let found = self.run(CANDIDATE, &mut pair[CANDIDATE], |position, _| Some(position) == join)?;
        require(!found.is_event(), Reason::ControlFlow)?;
        pair.iter_mut().for_each(|state| state.position += 1);
        match self.waiting.entry(positions(pair)) {
            Entry::Occupied(mut earlier) => self.precision.merge(earlier.get_mut(), pair, &mut self.terms),
            Entry::Vacant(entry) => _ = entry.insert(std::mem::take(pair)),
        }
        Err(End::Done)
    }
}
