//! Consecutive rows of a flat array.

use std::marker::PhantomData;
use std::ops::Range;

/// Names consecutive rows of the one array of `T` in a [`crate::Code`]: `&code[run]`.
#[derive(Debug)]
pub struct Run<T> {
    pub start: u32,
    pub len: u32,
    row: PhantomData<fn(T)>,
}

impl<T> Run<T> {
    pub const EMPTY: Self = Self { start: 0, len: 0, row: PhantomData };

    /// The rows from `start` to the present end of `rows`.
    #[inline]
    pub fn since(start: usize, rows: &[T]) -> Self {
        Self { start: start as u32, len: (rows.len() - start) as u32, row: PhantomData }
    }

    /// Appends `new` to `rows` and names them.
    #[inline]
    pub fn append(rows: &mut Vec<T>, new: impl IntoIterator<Item = T>) -> Self {
        let start = rows.len();
        rows.extend(new);
        Self::since(start, rows)
    }

    #[inline]
    pub const fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.len == 0
    }
}

impl<T> Clone for Run<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Run<T> {}
