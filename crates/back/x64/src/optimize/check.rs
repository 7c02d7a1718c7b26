//! Checks an allocation against its promises, in debug builds. It shares none of the allocator's bookkeeping.

use super::allocate::find_fixed;
use super::graph::Graph;
use super::liveness::{Access, Liveness};
use crate::lir::{RBP, RSP, Reg, RegSet};

pub fn check(graph: &Graph, liveness: &Liveness) {
    let mut taken = Vec::new();
    find_fixed(graph, &mut taken);
    let mut is_folded = vec![false; graph.items.len()];
    for range in &liveness.ranges {
        let (value, place) = (range.value, range.place);
        for mention in &liveness.mentions[range.mention_rows()] {
            let (item, points) = (mention.item as usize, range.points());
            assert!(!mention.reads || points.contains(&(2 * item)), "{value:?} is read where it is dead");
            assert!(!mention.writes || points.contains(&(2 * item + 1)), "{value:?} is written outside its range");
            match mention.access {
                _ if place != Reg::NONE => {}
                Access::Folded => assert!(!std::mem::replace(&mut is_folded[item], true), "two operands in memory"),
                Access::Through(row) => assert_ne!(liveness.ranges[row as usize].place, Reg::NONE),
            }
        }
        if place != Reg::NONE {
            assert!(place.is_float() == value.is_float() && place != RBP && place != RSP, "{value:?} is in {place:?}");
            for mask in &mut taken[range.points()] {
                assert!(!RegSet(*mask).contains(place), "{value:?} shares {place:?}");
                *mask = RegSet(*mask).with(place).0;
            }
        }
    }
}
