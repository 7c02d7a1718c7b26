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

/// How much of a value's form outlasts a join.
#[derive(Clone, Copy)]
pub struct Precision {
    /// As [`crate::Routine::keeps_offsets`]. Without it, only an address on the stack keeps its offset.
    pub keeps_offsets: bool,
}

impl Precision {
    /// A base, which a constant lacks, and an offset from it.
    fn split(self, value: Value, terms: &Terms) -> (Option<Value>, i64) {
        if self.keeps_offsets { terms.split_offset(value) } else { (Some(value), 0) }
    }

    /// Makes `pair` cover `other` too. Places that differ get new symbols, and keep the distances between them that they
    /// had on both ways.
    pub fn merge(self, pair: &mut Pair, other: &Pair, terms: &mut Terms) {
        let mut symbols = Map::default();
        for (state, other) in pair.iter_mut().zip(other) {
            state.places.retain(|place, value| {
                let Some(&other) = other.places.get(place) else { return false };
                if other != *value {
                    let ((base, offset), (other_base, other_offset)) =
                        (self.split(*value, terms), self.split(other, terms));
                    let key = (base, other_base, offset.wrapping_sub(other_offset));
                    let (symbol, origin) = *symbols.entry(key).or_insert_with(|| (terms.symbol(), offset));
                    *value = terms.join_offset(Some(symbol), offset.wrapping_sub(origin));
                }
                true
            });
        }
    }

    /// Leaves out the values that only one version has, since nothing can come of them.
    pub fn equalities(self, pair: &Pair, terms: &Terms) -> Equalities {
        let mut holders = Map::<Option<Value>, [bool; 2]>::default();
        for (side, state) in pair.iter().enumerate() {
            state
                .places
                .values()
                .for_each(|&value| holders.entry(self.split(value, terms).0).or_default()[side] = true);
        }
        let mut classes = Map::default();
        let mut fact = |value: Value| match self.split(value, terms) {
            _ if let Some(offset) = terms.as_stack_offset(value) => Some(Fact::StackAddress(offset)),
            (None, number) => Some(Fact::Constant(number)),
            (base, offset) if holders[&base] == [true; 2] => {
                let next = classes.len();
                let (class, origin) = *classes.entry(base).or_insert((next, offset));
                Some(Fact::Class(class, offset.wrapping_sub(origin)))
            }
            _ => None,
        };
        Equalities(
            pair.each_ref()
                .map(|state| state.places.iter().filter_map(|(&place, &value)| Some((place, fact(value)?))).collect()),
        )
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fact {
    /// It lies this far above the first place of this class. Classes are numbered as they come.
    Class(usize, i64),
    StackAddress(i64),
    Constant(i64),
}

/// What is known at the start of a block. It names no [`Value`], and only ever gets weaker.
#[derive(PartialEq, Eq)]
pub struct Equalities([Vec<(Place, Fact)>; 2]);

impl Equalities {
    /// The most general states of which this is true.
    pub fn instantiate(&self, positions: [usize; 2], terms: &mut Terms) -> Pair {
        let mut symbols = Vec::new();
        let mut value = |fact| match fact {
            Fact::StackAddress(offset) => terms.stack_address(offset),
            Fact::Constant(number) => terms.constant(number),
            Fact::Class(class, offset) => {
                if class == symbols.len() {
                    symbols.push(terms.symbol());
                }
                terms.join_offset(Some(symbols[class]), offset)
            }
        };
        [0, 1].map(|side| State {
            position: positions[side],
            places: self.0[side].iter().map(|&(place, fact)| (place, value(fact))).collect(),
        })
    }
}
