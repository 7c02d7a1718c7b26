//! The functions that wait for a worker.
//!
//! Each worker goes on with what it has lately found itself, since a function's callees, their types and their files
//! are then in its own cache. Two workers in one part of a program would also both check the callees whose modes they
//! need. So a worker that runs dry takes what another found longest ago, which lies farthest from that one's work.

use std::collections::VecDeque;

use cerune_base::{FuncId, Id};

pub struct Worklist {
    is_known: Vec<bool>,
    /// For each thread of the pool, oldest first.
    found: Vec<VecDeque<FuncId>>,
    len: usize,
}

fn this_thread() -> usize {
    rayon::current_thread_index().unwrap_or(0)
}

impl Worklist {
    pub fn new(is_known: Vec<bool>) -> Self {
        Self { is_known, found: vec![VecDeque::new(); rayon::current_num_threads()], len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// True only the first time.
    pub fn is_new(&mut self, func: FuncId) -> bool {
        if self.is_known.len() <= func.index() {
            self.is_known.resize(func.index() + 1, false);
        }
        !std::mem::replace(&mut self.is_known[func.index()], true)
    }

    pub fn push(&mut self, func: FuncId) {
        self.found[this_thread()].push_back(func);
        self.len += 1;
    }

    /// Up to `most` functions, and at least one if there is any.
    pub fn take(&mut self, most: usize) -> impl ExactSizeIterator<Item = FuncId> {
        let own = this_thread();
        if self.found[own].is_empty() {
            let fullest = self.found.iter_mut().max_by_key(|found| found.len()).expect("a pool has a thread");
            self.found[own] = fullest.drain(..fullest.len().div_ceil(2)).collect();
        }
        let found = &mut self.found[own];
        let count = most.min(found.len());
        self.len -= count;
        found.drain(found.len() - count..)
    }

    pub fn clear(&mut self) {
        self.found.iter_mut().for_each(VecDeque::clear);
        self.len = 0;
    }
}
