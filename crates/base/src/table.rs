//! Flat arrays and the typed `u32` ids that index them.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares a `u32` id. `NONE` is the absent id, for rows that cannot afford an `Option`.
#[macro_export]
macro_rules! id {
    ($(#[$meta:meta])* $vis:vis $name:ident) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $name(pub u32);

        impl $name {
            pub const NONE: Self = Self(u32::MAX);

            /// This id, unless it is `NONE`.
            #[inline]
            pub fn get(self) -> Option<Self> {
                (self != Self::NONE).then_some(self)
            }
        }

        impl $crate::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

/// A vector that only `I` indexes.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Table<I, T> {
    pub rows: Vec<T>,
    id: PhantomData<fn(I)>,
}

impl<I: Id, T> Table<I, T> {
    pub fn filled(len: usize, value: T) -> Self
    where
        T: Clone,
    {
        vec![value; len].into()
    }

    /// Refills a scratch table, keeping its storage.
    pub fn reset(&mut self, len: usize, value: T)
    where
        T: Clone,
    {
        self.rows.clear();
        self.rows.resize(len, value);
    }

    #[inline]
    pub fn push(&mut self, row: T) -> I {
        let id = self.next_id();
        self.rows.push(row);
        id
    }

    #[inline]
    pub fn next_id(&self) -> I {
        I::new(self.rows.len())
    }

    #[inline]
    pub fn get(&self, id: I) -> Option<&T> {
        self.rows.get(id.index())
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn clear(&mut self) {
        self.rows.clear();
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + use<I, T> {
        (0..self.rows.len()).map(I::new)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (I, &T)> + ExactSizeIterator {
        self.ids().zip(&self.rows)
    }
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T: Clone> Clone for Table<I, T> {
    fn clone(&self) -> Self {
        self.rows.clone().into()
    }
}

impl<I, T> From<Vec<T>> for Table<I, T> {
    fn from(rows: Vec<T>) -> Self {
        Self { rows, id: PhantomData }
    }
}

impl<I, T> FromIterator<T> for Table<I, T> {
    fn from_iter<R: IntoIterator<Item = T>>(rows: R) -> Self {
        Vec::from_iter(rows).into()
    }
}

impl<I: Id, T> Index<I> for Table<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.rows[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for Table<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.rows[id.index()]
    }
}

id! {
    /// One list in a [`Lists`]. `NONE` is the empty list.
    pub List
}

/// Lists of ids, end to end, each after its length: a row names a list in four bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lists<T> {
    pub items: Vec<T>,
}

impl<T: Id> Lists<T> {
    #[inline]
    pub fn push(&mut self, list: &[T]) -> List {
        if list.is_empty() {
            return List::NONE;
        }
        self.items.push(T::new(list.len()));
        let id = List::new(self.items.len());
        self.items.extend_from_slice(list);
        id
    }

    pub fn clear(&mut self) {
        self.items.clear();
    }

    #[inline]
    fn range(&self, list: List) -> std::ops::Range<usize> {
        match list.get() {
            Some(list) => list.index()..list.index() + self.items[list.index() - 1].index(),
            None => 0..0,
        }
    }
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { items: Vec::new() }
    }
}

impl<T: Id> Index<List> for Lists<T> {
    type Output = [T];

    #[inline]
    fn index(&self, list: List) -> &[T] {
        &self.items[self.range(list)]
    }
}

impl<T: Id> IndexMut<List> for Lists<T> {
    #[inline]
    fn index_mut(&mut self, list: List) -> &mut [T] {
        let range = self.range(list);
        &mut self.items[range]
    }
}
