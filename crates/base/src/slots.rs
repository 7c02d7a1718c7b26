//! A table that grows under shared access, for what is known about ids that racing threads hand out.

use std::marker::PhantomData;
use std::ops::Index;
use std::sync::OnceLock;

use crate::Id;

/// The rows of the first bucket; each later one is twice the last.
const FIRST: usize = 64;
const BUCKETS: usize = 27;

/// Has a row for every id, which starts as the default and never moves.
pub struct Slots<I, T> {
    buckets: [OnceLock<Box<[T]>>; BUCKETS],
    id: PhantomData<fn(I)>,
}

impl<I, T> Default for Slots<I, T> {
    fn default() -> Self {
        Self { buckets: Default::default(), id: PhantomData }
    }
}

impl<I: Id, T> Slots<I, T> {
    /// Every row that may have been touched.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (I, &mut T)> {
        self.buckets.iter_mut().enumerate().flat_map(|(bucket, rows)| {
            let first = (FIRST << bucket) - FIRST;
            let rows = rows.get_mut().map(|rows| &mut **rows).unwrap_or_default();
            rows.iter_mut().enumerate().map(move |(offset, row)| (I::new(first + offset), row))
        })
    }
}

impl<I: Id, T: Default> Index<I> for Slots<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        let position = id.index() + FIRST;
        let bucket = (position / FIRST).ilog2() as usize;
        let len = FIRST << bucket;
        &self.buckets[bucket].get_or_init(|| (0..len).map(|_| T::default()).collect())[position - len]
    }
}
