//! Sets of cells.

use std::ops::Range;

const WORD: u32 = u64::BITS;

/// A set of small numbers. Most bodies have at most 64 cells, and then it is one word and never allocates. Beyond
/// that it holds only the words that are not empty, so that a long body with short lives stays cheap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CellSet {
    first: u64,
    /// Never an empty list. It is one pointer, so that a small set travels in two registers.
    rest: Option<Box<LaterWords>>,
}

/// The number and bits of each word after the first that is not empty, in rising order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct LaterWords(Vec<(u32, u64)>);

impl LaterWords {
    fn unless_empty(words: Vec<(u32, u64)>) -> Option<Box<Self>> {
        (!words.is_empty()).then(|| Box::new(Self(words)))
    }

    fn find(&self, number: u32) -> Result<usize, usize> {
        self.0.binary_search_by_key(&number, |&(number, _)| number)
    }
}

/// The bits from `start` up to `end`, both at most 64.
#[inline]
fn bits(start: u32, end: u32) -> u64 {
    u64::MAX.unbounded_shl(start) & !u64::MAX.unbounded_shl(end)
}

impl CellSet {
    #[inline]
    pub fn of(cells: Range<u32>) -> Self {
        let mut set = Self::default();
        set.insert(cells);
        set
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.first == 0 && self.rest.is_none()
    }

    #[inline]
    pub fn len(&self) -> usize {
        let later: u32 = self.later_words().iter().map(|(_, word)| word.count_ones()).sum();
        (self.first.count_ones() + later) as usize
    }

    #[inline]
    pub fn contains(&self, cell: u32) -> bool {
        let word = if cell < WORD { self.first } else { self.later_word(cell / WORD) };
        word >> (cell % WORD) & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, cells: Range<u32>) {
        self.first |= bits(cells.start, cells.end);
        if cells.end > WORD && !cells.is_empty() {
            self.insert_later(cells);
        }
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.first |= other.first;
        for &(number, word) in other.later_words() {
            self.add_word(number, word);
        }
    }

    #[inline]
    pub fn remove(&mut self, other: &Self) {
        self.first &= !other.first;
        if self.rest.is_some() {
            self.remove_later(other);
        }
    }

    #[inline]
    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, |own, other| own & !other)
    }

    #[inline]
    pub fn within(&self, other: &Self) -> Self {
        self.combine(other, |own, other| own & other)
    }

    /// In rising order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.words().flat_map(|(number, mut word)| {
            std::iter::from_fn(move || {
                let bit = (word != 0).then(|| word.trailing_zeros())?;
                word &= word - 1;
                Some(number * WORD + bit)
            })
        })
    }

    /// The set in pieces of at most 64 cells, cut where every other set is cut.
    pub fn pieces(&self) -> impl Iterator<Item = Self> {
        self.words().filter(|&(_, word)| word != 0).map(|(number, word)| match number {
            0 => Self { first: word, rest: None },
            _ => Self { first: 0, rest: LaterWords::unless_empty(vec![(number, word)]) },
        })
    }

    fn words(&self) -> impl Iterator<Item = (u32, u64)> {
        std::iter::once((0, self.first)).chain(self.later_words().iter().copied())
    }

    #[inline]
    fn later_words(&self) -> &[(u32, u64)] {
        self.rest.as_ref().map_or(&[], |rest| &rest.0)
    }

    /// `keep` gives nothing where this set has nothing.
    #[inline]
    fn combine(&self, other: &Self, keep: impl Fn(u64, u64) -> u64) -> Self {
        let first = keep(self.first, other.first);
        Self { first, rest: if self.rest.is_some() { self.combine_later(other, keep) } else { None } }
    }

    #[inline(never)]
    fn combine_later(&self, other: &Self, keep: impl Fn(u64, u64) -> u64) -> Option<Box<LaterWords>> {
        let kept = self.later_words().iter().map(|&(number, word)| (number, keep(word, other.later_word(number))));
        LaterWords::unless_empty(kept.filter(|&(_, word)| word != 0).collect())
    }

    #[inline(never)]
    fn later_word(&self, number: u32) -> u64 {
        self.rest.as_ref().map_or(0, |rest| rest.find(number).map_or(0, |at| rest.0[at].1))
    }

    #[inline(never)]
    fn add_word(&mut self, number: u32, word: u64) {
        let rest = self.rest.get_or_insert_default();
        match rest.find(number) {
            Ok(at) => rest.0[at].1 |= word,
            Err(at) => rest.0.insert(at, (number, word)),
        }
    }

    #[inline(never)]
    fn insert_later(&mut self, cells: Range<u32>) {
        for number in (cells.start / WORD).max(1)..cells.end.div_ceil(WORD) {
            let base = number * WORD;
            self.add_word(number, bits(cells.start.saturating_sub(base), cells.end - base));
        }
    }

    #[inline(never)]
    fn remove_later(&mut self, other: &Self) {
        let Some(rest) = &mut self.rest else { return };
        for &(number, word) in other.later_words() {
            let Ok(at) = rest.find(number) else { continue };
            rest.0[at].1 &= !word;
            if rest.0[at].1 == 0 {
                rest.0.remove(at);
            }
        }
        if rest.0.is_empty() {
            self.rest = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_agrees_with_a_plain_set() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut set, mut model) = (CellSet::default(), BTreeSet::new());
        for _ in 0..2000 {
            let start = random.u32(..260);
            let cells = start..start + random.u32(..140);
            let (other, plain) = (CellSet::of(cells.clone()), BTreeSet::from_iter(cells));
            assert!(set.within(&other).iter().eq(model.intersection(&plain).copied()));
            assert!(set.without(&other).iter().eq(model.difference(&plain).copied()));
            if random.bool() {
                set.add(&other);
                model.extend(plain);
            } else {
                set.remove(&other);
                model.retain(|cell| !plain.contains(cell));
            }
            assert_eq!((set.len(), set.is_empty()), (model.len(), model.is_empty()));
            assert_eq!(set.contains(start), model.contains(&start));
        }
    }
}
