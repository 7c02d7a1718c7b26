//! What the locations of both versions hold, and what is kept of that where ways meet.

use std::collections::BTreeMap;

use cerune_base::Map;

use crate::routine::Location;
use crate::term::{Terms, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// All memory that a pointer may reach, as one value.
    Memory,
    Location(Location),
    /// The word at this offset from the stack pointer at the entry.
    Stack(i64),
}

/// Where one version stands. Nothing is known of a place that it lacks.
#[derive(Clone, Default)]
pub struct State {
    pub position: usize,
    pub places: BTreeMap<Place, Value>,
}

impl State {
    pub fn read(&mut self, place: Place, terms: &mut Terms) -> Value {
        *self.places.entry(place).or_insert_with(|| terms.symbol())
    }
}

/// The reference, and then the candidate.
pub type Pair = [State; 2];

/// Makes `pair` cover `other` too. Places that differ get new symbols, which are equal where they were on both ways.
pub fn merge(pair: &mut Pair, other: &Pair, terms: &mut Terms) {
    let mut symbols = Map::default();
    for (state, other) in pair.iter_mut().zip(other) {
        state.places.retain(|place, value| {
            let Some(&other) = other.places.get(place) else { return false };
            if other != *value {
                *value = *symbols.entry((*value, other)).or_insert_with(|| terms.symbol());
            }
            true
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fact {
    /// It equals the other places of this class. Classes are numbered as they come.
    Class(usize),
    StackAddress(i64),
}

/// What is known at the start of a block. It names no [`Value`], and only ever gets weaker.
#[derive(PartialEq, Eq)]
pub struct Equalities([Vec<(Place, Fact)>; 2]);

impl Equalities {
    /// Leaves out the values that only one version has, since nothing can come of them.
    pub fn of(pair: &Pair, terms: &Terms) -> Self {
        let mut holders = Map::<Value, [bool; 2]>::default();
        for (side, state) in pair.iter().enumerate() {
            state.places.values().for_each(|&value| holders.entry(value).or_default()[side] = true);
        }
        let mut classes = Map::default();
        let mut fact = |value: Value| {
            if let Some(offset) = terms.as_stack_offset(value) {
                return Some(Fact::StackAddress(offset));
            }
            let next = classes.len();
            (holders[&value] == [true; 2]).then(|| Fact::Class(*classes.entry(value).or_insert(next)))
        };
        Self(
            pair.each_ref()
                .map(|state| state.places.iter().filter_map(|(&place, &value)| Some((place, fact(value)?))).collect()),
        )
    }

    /// The most general states of which this is true.
    pub fn instantiate(&self, positions: [usize; 2], terms: &mut Terms) -> Pair {
        let mut symbols = Vec::new();
        let mut value = |fact| match fact {
            Fact::StackAddress(offset) => terms.stack_address(offset),
            Fact::Class(class) => {
                if class == symbols.len() {
                    symbols.push(terms.symbol());
                }
                symbols[class]
            }
        };
        [0, 1].map(|side| State {
            position: positions[side],
            places: self.0[side].iter().map(|&(place, fact)| (place, value(fact))).collect(),
        })
    }
}
