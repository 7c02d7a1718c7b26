//! Carries what is assigned and what is owned along the edges.
//!
//! One pass is enough: the blocks come in order, and a backward jump has only to bring what its loop began with.

use std::ops::Range;

use cerune_base::{Id, Table};
use cerune_hir::InternPool;

use super::ownership::{Held, Ownership};
use super::{Verdict, located, require};
use crate::{BlockId, Function, Inst, Local, Operand, OperandKind, Step};

#[derive(Clone)]
struct State {
    /// A bit for each local that more than one block names.
    assigned: Vec<u64>,
    held: Held,
}

/// How the assignment of one local is followed.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Unnamed,
    Within { block: BlockId, is_assigned: bool },
    Bit(usize),
}

pub(super) fn check(pool: &InternPool, function: &Function) -> Verdict {
    let blocks = split(function)?;
    let (mut reach, bits) = reaches(function, &blocks);
    let may_return = may_return(function, &blocks);
    let mut entry = State { assigned: vec![0; bits.div_ceil(64)], held: Held::default() };
    for param in (0..function.param_count).map(Local) {
        assign(&mut reach[param], &mut entry);
    }
    let ownership = |block| Ownership { pool, function, must_release: may_return[block] };
    ownership(blocks[0].0).enter(&mut entry.held);

    let mut arriving = Table::filled(function.block_count as usize, None);
    let mut began_with = Table::filled(function.block_count as usize, None::<Held>);
    arriving[blocks[0].0] = Some(entry);
    for (block, range) in &blocks {
        let mut state: State = arriving[*block].take().ok_or(format!("nothing before bb{} jumps to it", block.0))?;
        began_with[*block] = Some(state.held.clone());
        for at in range.clone() {
            let inst = function.insts[at];
            initialize(function, inst, &mut reach, &mut state)
                .and_then(|()| ownership(*block).apply(inst, &mut state.held))
                .map_err(|fault| located(function, at, &fault))?;
        }
        for target in successors(function, range) {
            let verdict = match (&began_with[target], &mut arriving[target]) {
                (Some(_), _) if target == blocks[0].0 => Err("a jump goes to the entry".to_owned()),
                (Some(head), _) => ownership(target).repeat(head, &state.held),
                (None, Some(other)) => {
                    other.assigned.iter_mut().zip(&state.assigned).for_each(|(word, mine)| *word &= mine);
                    ownership(target).join(&mut other.held, &state.held)
                }
                (None, empty) => {
                    *empty = Some(state.clone());
                    Ok(())
                }
            };
            verdict.map_err(|fault| located(function, range.end - 1, &fault))?;
        }
    }
    require(arriving.rows.iter().all(Option::is_none), "a jump goes to no block")
}

fn split(function: &Function) -> Verdict<Vec<(BlockId, Range<usize>)>> {
    let (mut blocks, mut start) = (Vec::new(), 0);
    for insts in function.insts.split_inclusive(Inst::is_terminator) {
        let [Inst::Label(block), middle @ .., last] = insts else { return Err(format!("no block starts at i{start}")) };
        let is_whole = last.is_terminator() && !middle.iter().any(|inst| matches!(inst, Inst::Label(_)));
        require(is_whole && block.0 < function.block_count, "a block has no terminator")?;
        blocks.push((*block, start..start + insts.len()));
        start += insts.len();
    }
    require(!blocks.is_empty(), "there is no block").map(|()| blocks)
}

fn successors(function: &Function, block: &Range<usize>) -> Vec<BlockId> {
    let mut targets = Vec::new();
    function.each_successor(function.insts[block.end - 1], |target| targets.push(target));
    targets
}

fn may_return(function: &Function, blocks: &[(BlockId, Range<usize>)]) -> Table<BlockId, bool> {
    let mut predecessors = Table::<BlockId, _>::filled(function.block_count as usize, Vec::new());
    let mut found = Table::filled(function.block_count as usize, false);
    let mut pending = Vec::new();
    for (block, range) in blocks {
        successors(function, range).into_iter().for_each(|target| predecessors[target].push(*block));
        pending.extend(matches!(function.insts[range.end - 1], Inst::Return(_)).then_some(*block));
    }
    while let Some(block) = pending.pop() {
        found[block] = true;
        pending.append(&mut predecessors[block]);
    }
    found
}

/// Gives a bit only to the locals that need one, since most are temporaries of one block.
fn reaches(function: &Function, blocks: &[(BlockId, Range<usize>)]) -> (Table<Local, Reach>, usize) {
    let mut reach = Table::filled(function.locals.len(), Reach::Unnamed);
    let mut bits = function.param_count as usize;
    (0..bits).for_each(|param| reach[Local::new(param)] = Reach::Bit(param));
    for &(block, ref range) in blocks {
        let within = Reach::Within { block, is_assigned: false };
        let mut name = |local: Local| match reach[local] {
            Reach::Unnamed => reach[local] = within,
            other @ Reach::Within { .. } if other != within => (reach[local], bits) = (Reach::Bit(bits), bits + 1),
            _ => {}
        };
        for &inst in &function.insts[range.clone()] {
            function.each_operand(inst, |operand| each_local(function, operand, &mut name));
            inst.dst().into_iter().for_each(|dst| each_local(function, dst, &mut name));
        }
    }
    (reach, bits)
}

fn each_local(function: &Function, operand: Operand, visit: &mut impl FnMut(Local)) {
    if let OperandKind::Part(part) = operand.kind() {
        each_local(function, function.parts[part].base, visit);
        if let Step::Index(index) = function.parts[part].step {
            each_local(function, index, visit);
        }
    }
    operand.local().into_iter().for_each(visit);
}

fn initialize(function: &Function, inst: Inst, reach: &mut Table<Local, Reach>, state: &mut State) -> Verdict {
    let mut are_assigned = true;
    let mut read = |local: Local| {
        are_assigned &= match reach[local] {
            Reach::Bit(bit) => state.assigned[bit / 64] >> (bit % 64) & 1 != 0,
            other => matches!(other, Reach::Within { is_assigned: true, .. }),
        }
    };
    function.each_operand(inst, |operand| each_local(function, operand, &mut read));
    if let Some(dst) = inst.dst() {
        match dst.local() {
            Some(local) => assign(&mut reach[local], state),
            None => each_local(function, dst, &mut read),
        }
    }
    require(are_assigned, "a local is read before it is assigned")
}

fn assign(reach: &mut Reach, state: &mut State) {
    match reach {
        Reach::Bit(bit) => state.assigned[*bit / 64] |= 1 << (*bit % 64),
        Reach::Within { is_assigned, .. } => *is_assigned = true,
        Reach::Unnamed => {}
    }
}
