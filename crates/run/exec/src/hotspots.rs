//! For `--heap-stats`: what each site of the program has allocated and duplicated.
//!
//! Each handler of the user's code is then wrapped in one that makes its site the current one while it runs. So bundled
//! code works for the user's call, and other runs pay nothing.

use cerune_base::{Map, NodeRef};

/// Some buffers of strings and dynamic arrays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Buffers {
    pub count: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HeapUse {
    pub allocated: Buffers,
    /// Copied because one of several holders wrote.
    pub duplicated: Buffers,
}

impl HeapUse {
    fn combine(self, other: Self, by: fn(u64, u64) -> u64) -> Self {
        let both = |a: Buffers, b: Buffers| Buffers { count: by(a.count, b.count), bytes: by(a.bytes, b.bytes) };
        Self { allocated: both(self.allocated, other.allocated), duplicated: both(self.duplicated, other.duplicated) }
    }
}

#[derive(Default)]
pub struct Hotspots {
    current: Option<NodeRef>,
    /// The heap's total when the current site last changed.
    counted: HeapUse,
    pub sites: Map<NodeRef, HeapUse>,
}

impl Hotspots {
    /// Makes `site` the current one, and gives the one that was.
    pub fn switch(&mut self, site: Option<NodeRef>, total: HeapUse) -> Option<NodeRef> {
        if let Some(current) = self.current.filter(|_| total != self.counted) {
            let own = self.sites.entry(current).or_default();
            *own = own.combine(total.combine(self.counted, u64::wrapping_sub), u64::wrapping_add);
        }
        self.counted = total;
        std::mem::replace(&mut self.current, site)
    }
}
