//! Moves a `Retain` down into the branches below it, so that it cancels on those that release the buffer. A key that
//! is only looked up on the usual path, and stored on a rare one, is then counted only there.
//!
//! Invariant: the `Retain` passes nothing that could free the buffer or ask whether it is shared, and no loop's head.
//! Each path that leaves that stretch without a release gets one `Retain`, so from there on the count is as it was.

use cerune_pir::{BlockId, Inst};

use super::{MAX_SEARCHED_NODES, Position, Watch};
use crate::body::Body;

/// How many copies of the `Retain` may take its place.
const MAX_COPIES: usize = 3;

/// How far the `Retain` gets in a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Release(usize),
    Obstacle,
    Through,
}

/// Says whether it did. What it deletes is left as `Unreachable`.
pub(super) fn run(body: &mut Body, watch: &Watch, (start, index): Position) -> bool {
    let Some(mut reached) = explore(body, watch, (start, index)) else { return false };
    keep_ways_to_releases(body, &mut reached);
    let reach_in = |block| reached.iter().find(|row| row.0 == block).map(|row| row.1);
    if reach_in(start) != Some(Reach::Through) {
        return false;
    }
    let (mut releases, mut copies) = (Vec::new(), Vec::new());
    for &(block, reach) in &reached {
        if let Reach::Release(index) = reach {
            releases.push((block, index));
            continue;
        }
        // These follow a branch, and so have no other way in: a block that jumps is kept only with its target.
        copies.extend(body.cfg.successors(block).iter().copied().filter(|&next| reach_in(next).is_none()));
    }
    copies.sort_unstable();
    copies.dedup();
    if copies.len() > MAX_COPIES || releases.iter().all(|&(block, _)| body.blocks[block].is_cold) {
        return false;
    }
    let retain = body.blocks[start].nodes[index];
    for (block, index) in releases.into_iter().chain([(start, index)]) {
        body.blocks[block].nodes[index].inst = Inst::Unreachable;
    }
    for block in copies {
        body.blocks[block].nodes.insert(0, retain);
    }
    true
}

/// The blocks that only the delayed `Retain` leads to, each after those before it.
fn explore(body: &Body, watch: &Watch, retain: Position) -> Option<Vec<(BlockId, Reach)>> {
    let (mut reached, mut pending, mut budget) = (Vec::new(), vec![(retain.0, retain.1 + 1)], MAX_SEARCHED_NODES);
    while let Some((block, start)) = pending.pop() {
        let mut reach = Reach::Through;
        for (index, node) in body.blocks[block].nodes.iter().enumerate().skip(start) {
            budget = budget.checked_sub(1)?;
            reach = match node.inst {
                Inst::Release { buffer, .. } if buffer == watch.buffer => Reach::Release(index),
                inst if watch.needs_count(body, inst) => Reach::Obstacle,
                _ => continue,
            };
            break;
        }
        reached.push((block, reach));
        let is_passed = |from: &BlockId| reached.contains(&(*from, Reach::Through));
        for &next in body.cfg.successors(block).iter().filter(|_| reach == Reach::Through) {
            budget = budget.checked_sub(2)?;
            let is_new = next != retain.0 && !pending.contains(&(next, 0));
            if is_new && body.cfg.predecessors(next).iter().all(is_passed) {
                pending.push((next, 0));
            }
        }
    }
    Some(reached)
}

/// Where no release follows, nothing is gained by going on.
fn keep_ways_to_releases(body: &Body, reached: &mut Vec<(BlockId, Reach)>) {
    let mut kept = Vec::new();
    for &(block, reach) in reached.iter().rev() {
        let leads_on = || body.cfg.successors(block).iter().any(|next| kept.contains(next));
        if matches!(reach, Reach::Release(_)) || reach == Reach::Through && leads_on() {
            kept.push(block);
        }
    }
    reached.retain(|(block, _)| kept.contains(block));
}
