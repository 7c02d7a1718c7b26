//! Decides which variables can share one name once SSA form is left, so that most jumps need no copies.
//!
//! Invariant: no two variables of a class are live at the same point. Only parameters of blocks and what is passed to
//! them are looked at, those in the deepest loops first.
//!
//! Cost: finding where they are live is given a budget that is linear in the function. A variable that comes after
//! the budget is spent keeps its copies.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem::{replace, take};

use cerune_base::Table;
use cerune_pir::{BlockId, Operand, Var};

use crate::analysis::union_find::UnionFind;
use crate::body::Body;

const STEPS_PER_POINT: usize = 16;

/// Half-open ranges of points, as ends by their starts.
type Lifetime = BTreeMap<u32, u32>;

pub(super) fn classes(body: &Body) -> UnionFind<Var> {
    let mut copies = Vec::new();
    for &from in body.cfg.order() {
        let Some(to) = body.blocks[from].jump_target() else { continue };
        let weight = Reverse((!body.blocks[from].is_cold, body.cfg.loop_depth(from), body.cfg.dominates(to, from)));
        let pairs = body.blocks[to].params.iter().zip(&body.blocks[from].args);
        copies.extend(pairs.filter_map(|(&param, arg)| Some((weight, param, arg.var()?))));
    }
    copies.sort_by_key(|&(weight, ..)| weight);
    let mut classes = UnionFind::new(body.function.vars.len());
    if copies.is_empty() {
        return classes;
    }
    let mut is_wanted = Table::filled(body.function.vars.len(), false);
    for &(_, param, arg) in &copies {
        (is_wanted[param], is_wanted[arg]) = (true, true);
    }
    let mut lifetimes = lifetimes(body, &is_wanted);
    for (_, param, arg) in copies {
        let (mut large, mut small) = (classes.find(param), classes.find(arg));
        if lifetimes[large].len() < lifetimes[small].len() {
            (large, small) = (small, large);
        }
        let overlaps =
            |(&start, &end)| lifetimes[large].range(..end).next_back().is_some_and(|(_, &last)| last > start);
        if large != small && !lifetimes[small].iter().any(overlaps) {
            let joined = take(&mut lifetimes[small]);
            lifetimes[large].extend(joined);
            classes.unite(large, small);
        }
    }
    classes
}

/// An instruction reads at an even point and assigns at the next.
fn lifetimes(body: &Body, is_wanted: &Table<Var, bool>) -> Table<Var, Lifetime> {
    let mut spans = Table::<BlockId, _>::filled(body.blocks.len(), (0, 0));
    let mut births = Table::<Var, _>::filled(is_wanted.len(), (body.entry, 0));
    let mut uses = Vec::new();
    let mut point = 0;
    for &id in body.cfg.order() {
        let (block, start) = (&body.blocks[id], point);
        let mut read = |operand: Operand, point: u32| {
            uses.extend(operand.var().filter(|&var| is_wanted[var]).map(|var| (var, point + 1, id)));
        };
        for &param in &block.params {
            births[param] = (id, start);
            read(param.into(), start);
        }
        for node in block.nodes.iter().chain([&block.exit]) {
            point += 2;
            body.function.each_operand(node.inst, |operand| read(operand, point));
            if let Some(dst) = node.inst.dst() {
                births[dst] = (id, point + 1);
                read(dst.into(), point + 1);
            }
        }
        block.args.iter().for_each(|&arg| read(arg, point));
        point += 2;
        spans[id] = (start, point);
    }
    uses.sort_unstable();

    let mut budget = STEPS_PER_POINT * point as usize + (1 << 16);
    let mut lifetimes = Table::filled(is_wanted.len(), Lifetime::new());
    let mut is_live_out = Table::<BlockId, _>::filled(body.blocks.len(), Var::NONE);
    let (mut ranges, mut pending) = (Vec::new(), Vec::new());
    for group in uses.chunk_by(|left, right| left.0 == right.0) {
        let var = group[0].0;
        let (home, birth) = births[var];
        pending.extend(group.iter().map(|&(_, end, block)| (block, end)));
        while let Some((block, end)) = pending.pop() {
            if block == home {
                ranges.push((birth, end));
            } else if budget == 0 {
                ranges.push((0, point));
            } else {
                budget -= 1;
                ranges.push((spans[block].0, end));
                let is_new = |&&from: &&BlockId| replace(&mut is_live_out[from], var) != var;
                pending.extend(body.cfg.predecessors(block).iter().filter(is_new).map(|&from| (from, spans[from].1)));
            }
        }
        ranges.sort_unstable();
        ranges.dedup_by(|next, last| {
            let touches = next.0 <= last.1;
            last.1 = if touches { last.1.max(next.1) } else { last.1 };
            touches
        });
        lifetimes[var] = ranges.drain(..).collect();
    }
    lifetimes
}
