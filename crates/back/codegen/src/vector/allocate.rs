//! Gives each vector of a stage a register, or else a slot.
//!
//! What the loop carries has the first homes, in every stage. The values of the loop's body come next, by one scan, and
//! those that are computed before the loop share the registers that are left.

use super::legalize::{Stage, Vector};
use super::{Action, Op, Program, TEMPORARIES};

/// So that the body has some registers, however much is carried.
const MOST_CARRIED_IN_REGISTERS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Home {
    Register(u8),
    Slot(u32),
}

pub(super) fn allocate(stage: &Stage, carried: usize, registers: u8, program: &mut Program) {
    let order = |is_invariant: bool| {
        (carried..stage.rows.len()).filter(move |&row| stage.is_used[row] && stage.is_invariant[row] == is_invariant)
    };
    let (mut last_uses, mut use_counts) = (vec![0; stage.rows.len()], vec![0; stage.rows.len()]);
    for row in order(false) {
        stage.rows[row]
            .op
            .map(|Vector(operand)| (last_uses[operand], use_counts[operand]) = (row, use_counts[operand] + 1));
    }

    let (mut free, mut slots): (Vec<u8>, u32) = ((TEMPORARIES..registers).rev().collect(), 0);
    let mut new_slot = || {
        slots += 1;
        Home::Slot(slots - 1)
    };
    let mut homes = vec![Home::Register(0); stage.rows.len()];
    for (row, home) in homes[..carried].iter_mut().enumerate() {
        *home = free.pop_if(|_| row < MOST_CARRIED_IN_REGISTERS).map_or_else(&mut new_slot, Home::Register);
    }
    let mut untouched = free.clone();
    for row in order(false) {
        stage.rows[row].op.map(|Vector(operand)| {
            let is_own = operand >= carried && !stage.is_invariant[operand] && stage.rows[operand].carries.is_none();
            if let (true, Home::Register(register)) = (is_own && last_uses[operand] == row, homes[operand]) {
                // An operation may name it twice.
                free.extend((!free.contains(&register)).then_some(register));
            }
        });
        homes[row] = match stage.rows[row].carries {
            Some(carry) => homes[carry],
            None if stage.rows[row].op.is_effect() => continue,
            None => free.pop().map_or_else(&mut new_slot, Home::Register),
        };
        untouched.retain(|&register| homes[row] != Home::Register(register));
    }
    let mut invariants: Vec<usize> = order(true).collect();
    invariants.sort_by_key(|&row| std::cmp::Reverse(use_counts[row]));
    for row in invariants {
        homes[row] = untouched.pop().map_or_else(&mut new_slot, Home::Register);
    }
    program.slots = program.slots.max(slots);

    program.actions.push(Action::Size(stage.bytes));
    order(true).for_each(|row| emit(stage.rows[row].op, homes[row], &homes, &mut program.actions));
    program.actions.extend(stage.is_loop.then_some(Action::Head));
    order(false).for_each(|row| emit(stage.rows[row].op, homes[row], &homes, &mut program.actions));
}

fn emit(op: Op<Vector>, home: Home, homes: &[Home], actions: &mut Vec<Action>) {
    let mut temporaries = 0..TEMPORARIES;
    let op = op.map(|Vector(operand)| {
        let temporary = temporaries.next().expect("no operation has more operands");
        match homes[operand] {
            Home::Register(register) => register,
            Home::Slot(slot) => {
                actions.push(Action::Reload { register: temporary, slot });
                temporary
            }
        }
    });
    match home {
        Home::Register(register) => actions.push(Action::Do(op, register)),
        Home::Slot(slot) => actions.extend([Action::Do(op, 0), Action::Spill { register: 0, slot }]),
    }
}
