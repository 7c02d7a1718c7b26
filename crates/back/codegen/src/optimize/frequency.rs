//! Estimates how often each block runs, from the shape of the code alone.
//!
//! A loop turns a fixed number of times, and as much leaves it as entered. A way that stops the program is never
//! taken. Within a loop, a way that makes a call is rare beside one that does not: it mostly grows or reports something.

use cerune_pir::BlockId;

use super::graph::{Exit, Graph};
use crate::isa::{Condition, Instruction, Kind};

const TURNS: f32 = 8.0;
const STOPS: f32 = 0.001;
const RARE: f32 = 0.02;
const CALLS: f32 = 0.12;
/// Two numbers are more often different.
const EQUAL: f32 = 0.6;
/// Beside a way around it.
const ENTERS_LOOP: f32 = 4.0;
/// Keeps weights apart and finite, however deep the nesting.
const RANGE: (f32, f32) = (1e-4, 1e12);

pub fn estimate<I: Instruction>(graph: &mut Graph<I>) {
    let mut exit_counts = vec![0_u32; graph.cfg.loops().len()];
    for &block in graph.cfg.order() {
        graph.blocks[block].is_cold = true;
        for &next in graph.cfg.successors(block) {
            if let Some(left) = outermost_left(graph, block, next) {
                exit_counts[left.0 as usize] += 1;
            }
        }
    }
    let entry = graph.entry();
    (graph.blocks[entry].frequency, graph.blocks[entry].is_cold) = (1.0, false);

    let mut odds = Vec::new();
    for &block in graph.cfg.order() {
        let (cfg, own) = (&graph.cfg, &mut graph.blocks[block]);
        let turns = if cfg.loop_headed_by(block).is_some() { TURNS } else { 1.0 };
        own.frequency = (own.frequency * turns).clamp(RANGE.0, RANGE.1);
        let (frequency, is_cold) = (own.frequency, own.is_cold);

        let stays = |&&next: &&BlockId| outermost_left(graph, block, next).is_none();
        odds.clear();
        odds.extend(cfg.successors(block).iter().filter(stays).map(|&next| (next, likelihood(graph, block, next))));
        let total: f32 = odds.iter().map(|(_, likelihood)| likelihood).sum();
        for &(next, likelihood) in odds.iter().filter(|&&(next, _)| cfg.position(next) > cfg.position(block)) {
            let next = &mut graph.blocks[next];
            next.frequency += frequency * likelihood / total;
            next.is_cold &= is_cold || (likelihood <= CALLS && likelihood < total / 2.0 && odds.len() == 2);
        }
        for &next in cfg.successors(block) {
            if let Some(left) = outermost_left(graph, block, next).filter(|_| cfg.position(next) > cfg.position(block))
            {
                let entered = graph.blocks[cfg.loops()[left].header].frequency / TURNS;
                let stops = stops(graph, next);
                let next = &mut graph.blocks[next];
                next.frequency += if stops { STOPS } else { entered / exit_counts[left.0 as usize] as f32 };
                next.is_cold &= is_cold || stops;
            }
        }
    }
}

fn outermost_left<I: Instruction>(graph: &Graph<I>, from: BlockId, to: BlockId) -> Option<cerune_pir::LoopId> {
    let around = std::iter::successors(graph.cfg.innermost_loop(from), |&id| graph.cfg.loops()[id].parent.get());
    around.take_while(|&id| !graph.cfg.loop_contains(id, to)).last()
}

fn stops<I: Instruction>(graph: &Graph<I>, block: BlockId) -> bool {
    graph.items_of(block).last().is_some_and(|item| matches!(item.inst.kind(), Kind::Fail | Kind::Trap))
}

/// How likely the way from `from` to `to` is, beside an ordinary way's 1.
fn likelihood<I: Instruction>(graph: &Graph<I>, from: BlockId, to: BlockId) -> f32 {
    let cfg = &graph.cfg;
    let is_own = cfg.predecessors(to).len() == 1;
    let calls = || graph.items_of(to).iter().any(|item| item.inst.kind() == Kind::Call);
    let starts_loop = |block| cfg.loop_headed_by(block).is_some() && cfg.position(block) > cfg.position(from);
    let leads_to_loop = starts_loop(to) || matches!(graph.blocks[to].exit, Exit::Jump(next) if starts_loop(next));
    let (is_guarded, is_if_equal) = match graph.blocks[from].exit {
        Exit::Branch(condition, then, _) => {
            let holds = if then == to { condition } else { condition.negated() };
            (then == to && graph.blocks[from].branches_rarely, holds == Condition::EQUAL)
        }
        _ => (false, false),
    };
    if stops(graph, to) {
        STOPS
    } else if is_guarded || graph.rare.binary_search(&to).is_ok() {
        RARE
    } else if leads_to_loop && (is_own || starts_loop(to)) {
        ENTERS_LOOP
    } else if is_own && cfg.loop_depth(from) > 0 && calls() {
        CALLS
    } else if let Exit::Table(rows) = &graph.blocks[to].exit {
        rows.len() as f32
    } else if is_if_equal {
        EQUAL
    } else {
        1.0
    }
}
