//! A table that grows under shared access, for what is known about ids that racing threads hand out.

use std::marker::PhantomData;
use std::ops::Index;
use std::sync::OnceLock;

use crate::Id;

/// Rows are made this many at a time, so a table that is asked about few ids stays small, however high they are.
const CHUNK_ROWS: usize = 64;
/// The chunks of the first bucket; each later one has twice as many as the last.
const FIRST: usize = 16;
/// Enough for every `u32`.
const BUCKETS: usize = 23;

type Chunk<T> = OnceLock<Box<[T; CHUNK_ROWS]>>;

/// Has a row for every id, which starts as the default and never moves.
pub struct Slots<I, T> {
    buckets: [OnceLock<Box<[Chunk<T>]>>; BUCKETS],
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
        let chunks = self.buckets.iter_mut().enumerate().flat_map(|(bucket, chunks)| {
            let chunks = chunks.get_mut().map(|chunks| &mut **chunks).unwrap_or_default();
            ((FIRST << bucket) - FIRST..).zip(chunks)
        });
        let made = chunks.filter_map(|(number, chunk)| Some((number, chunk.get_mut()?)));
        made.flat_map(|(number, rows)| (number * CHUNK_ROWS..).map(I::new).zip(rows.iter_mut()))
    }
}

impl<I: Id, T: Default> Slots<I, T> {
    #[cold]
    fn make_chunk(&self, bucket: usize, place: usize) -> &[T; CHUNK_ROWS] {
        let chunks = self.buckets[bucket].get_or_init(|| (0..FIRST << bucket).map(|_| OnceLock::new()).collect());
        chunks[place].get_or_init(|| {
            let rows: Box<[T]> = (0..CHUNK_ROWS).map(|_| T::default()).collect();
            rows.try_into().ok().expect("it has that many rows")
        })
    }
}

impl<I: Id, T: Default> Index<I> for Slots<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        let position = id.index() / CHUNK_ROWS + FIRST;
        let bucket = (position / FIRST).ilog2() as usize;
        let place = position - (FIRST << bucket);
        let made = self.buckets[bucket].get().and_then(|chunks| chunks.get(place)?.get());
        &made.map_or_else(|| self.make_chunk(bucket, place), |rows| &**rows)[id.index() % CHUNK_ROWS]
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::FuncId;

    #[test]
    fn each_id_has_a_row_of_its_own() {
        const COUNT: u32 = 10_000;
        let mut slots = Slots::<FuncId, Cell<Option<FuncId>>>::default();
        for id in (0..COUNT).map(FuncId) {
            assert_eq!(slots[id].replace(Some(id)), None);
        }
        for (id, row) in slots.iter_mut() {
            assert_eq!(row.get(), (id.0 < COUNT).then_some(id));
        }
    }
}
