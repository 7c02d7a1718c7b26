//! Disjoint sets of ids.

use cerune_base::{Id, Table};

pub(crate) struct UnionFind<I>(Table<I, I>);

impl<I: Id + PartialEq> UnionFind<I> {
    pub fn new(len: usize) -> Self {
        Self((0..len).map(I::new).collect())
    }

    pub fn find(&mut self, mut id: I) -> I {
        while self.0[id] != id {
            self.0[id] = self.0[self.0[id]];
            id = self.0[id];
        }
        id
    }

    pub fn are_united(&mut self, first: I, second: I) -> bool {
        self.find(first) == self.find(second)
    }

    /// The union goes by the name of `keeper`'s set.
    pub fn unite(&mut self, keeper: I, other: I) {
        let (keeper, other) = (self.find(keeper), self.find(other));
        self.0[other] = keeper;
    }
}
