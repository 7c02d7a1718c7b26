//! Consecutive rows of a flat array.

use std::marker::PhantomData;
use std::ops::Range;

/// Names consecutive rows of the one array of `T` in a tree: `&tree[run]`.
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

    /// The same row numbers in a parallel array.
    #[inline]
    pub const fn parallel<U>(self) -> Run<U> {
        Run { start: self.start, len: self.len, row: PhantomData }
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

/// Lets a `Run` of each row type index the field of `$owner` that holds such rows.
#[macro_export]
macro_rules! index_by_run {
    ($owner:ty: $($row:ty => $($rows:ident).+,)*) => {$(
        impl ::std::ops::Index<$crate::Run<$row>> for $owner {
            type Output = [$row];

            #[inline]
            fn index(&self, run: $crate::Run<$row>) -> &[$row] {
                &self.$($rows).+[run.range()]
            }
        }
    )*};
}
