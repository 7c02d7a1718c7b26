//! The language in which a back end says what its instructions do.

use crate::term::Operation;

/// Holds 64 bits: a register, half of a vector register, or the flags. Those of the machine are below
/// [`Location::FIRST_VIRTUAL`], and hold the same in both versions at the entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location(pub u32);

impl Location {
    pub const FIRST_VIRTUAL: u32 = u128::BITS;

    /// This location as a member of [`Call::clobbers`], which holds no virtual ones.
    pub const fn bit(self) -> u128 {
        if self.0 < Self::FIRST_VIRTUAL { 1 << self.0 } else { 0 }
    }
}

/// What an earlier step gave. No label or branch lies between that step and its use.
#[derive(Clone, Copy)]
pub struct Operand(pub(crate) u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(pub u32);

/// What a label tells of where the two versions meet. A wrong hint can cause an objection, but hides none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Join {
    Unknown,
    /// It starts the same block in each version that has it.
    Block,
    /// In the reference, it ends a branch within one instruction. The candidate's ways meet at its next join.
    Detour,
}

pub struct Call {
    /// The callee, the arguments, and whatever else it looks at.
    pub inputs: Vec<Operand>,
    pub outputs: Vec<Location>,
    pub clobbers: u128,
}

/// Sizes are in bytes, up to 8.
pub enum Step {
    Constant(i64),
    /// A value that equals no other.
    Undefined,
    Read(Location),
    Write(Location, Operand),
    /// An operation of fewer than three operands repeats its last.
    Apply(Operation, u8, [Operand; 3]),
    /// Extends by zeros.
    Load {
        size: u8,
        address: Operand,
    },
    Store {
        size: u8,
        address: Operand,
        value: Operand,
    },
    Label(Label, Join),
    Jump(Label),
    /// Jumps if the truth of `condition` is `when`.
    Branch {
        condition: Operand,
        when: bool,
        target: Label,
    },
    Switch {
        selector: Operand,
        targets: Vec<Label>,
    },
    Call(Box<Call>),
    /// Ends the program. Whoever reports that cannot see the last store, so the candidate may be one store ahead.
    Stop(Vec<Operand>),
    /// With the result, and all that the caller counts on keeping.
    Return(Vec<Operand>),
}

impl Step {
    /// Whether the other version must do the same at the same time.
    pub(crate) fn is_event(&self) -> bool {
        matches!(self, Self::Branch { .. } | Self::Switch { .. } | Self::Call(_) | Self::Stop(_) | Self::Return(_))
    }
}

/// One version of a function.
#[derive(Default)]
pub struct Routine {
    /// Of a candidate: it carries constants, or sums of a value and a constant, into blocks where the reference works
    /// them out anew. Following those takes more rounds.
    pub keeps_offsets: bool,
    pub(crate) steps: Vec<Step>,
    /// The first step of each instruction.
    instructions: Vec<usize>,
    /// The step of each label.
    labels: Vec<Option<usize>>,
}

impl Routine {
    /// The steps that follow belong to the next instruction, counting from 0.
    pub fn start_instruction(&mut self) {
        self.instructions.push(self.steps.len());
    }

    pub fn push(&mut self, step: Step) -> Operand {
        if let Step::Label(label, _) = step {
            let row = label.0 as usize;
            self.labels.resize(self.labels.len().max(row + 1), None);
            self.labels[row] = Some(self.steps.len());
        }
        self.steps.push(step);
        Operand(self.steps.len() as u32 - 1)
    }

    pub(crate) fn instruction_at(&self, position: usize) -> usize {
        self.instructions.partition_point(|&start| start <= position).saturating_sub(1)
    }

    /// Past the last step, for a label that is not placed.
    pub(crate) fn position_of(&self, label: Label) -> usize {
        self.labels.get(label.0 as usize).copied().flatten().unwrap_or(self.steps.len())
    }

    /// The first step on the way from `position` that is an event or is `wanted`. `None` if the way has no end.
    pub(crate) fn look_ahead(&self, mut position: usize, wanted: impl Fn(usize, &Step) -> bool) -> Option<usize> {
        let mut jumps_left = self.labels.len();
        loop {
            match self.steps.get(position) {
                Some(&Step::Jump(label)) => {
                    jumps_left = jumps_left.checked_sub(1)?;
                    position = self.position_of(label);
                }
                Some(step) if !step.is_event() && !wanted(position, step) => position += 1,
                _ => return Some(position),
            }
        }
    }

    /// For each step, whether more than one way leads to it.
    pub(crate) fn joins(&self) -> Vec<bool> {
        let mut ways = vec![0_u32; self.steps.len() + 1];
        for (position, step) in self.steps.iter().enumerate() {
            let (targets, falls_through) = match step {
                Step::Jump(target) => (std::slice::from_ref(target), false),
                Step::Branch { target, .. } => (std::slice::from_ref(target), true),
                Step::Switch { targets, .. } => (&targets[..], false),
                Step::Stop(_) | Step::Return(_) => (&[][..], false),
                _ => (&[][..], true),
            };
            targets.iter().for_each(|&target| ways[self.position_of(target)] += 1);
            ways[position + 1] += u32::from(falls_through);
        }
        ways.into_iter().map(|count| count > 1).collect()
    }

    /// For each location, a step after which nothing reads it: its last read, if each block writes it before reading.
    /// This only keeps states small. Forgetting a location too soon would cause an objection, and hide none.
    pub(crate) fn last_reads(&self) -> Vec<usize> {
        let mut last_reads = vec![usize::MAX; Location::FIRST_VIRTUAL as usize];
        let mut written_in = vec![None; last_reads.len()];
        let mut block = 0;
        for (position, step) in self.steps.iter().enumerate() {
            let row = match *step {
                Step::Read(location) | Step::Write(location, _) => location.0 as usize,
                Step::Label(_, Join::Block) => {
                    block = position;
                    continue;
                }
                _ => continue,
            };
            if last_reads.len() <= row {
                last_reads.resize(row + 1, 0);
                written_in.resize(row + 1, None);
            }
            match step {
                Step::Write(..) => written_in[row] = Some(block),
                _ if written_in[row] == Some(block) => last_reads[row] = last_reads[row].max(position),
                _ => last_reads[row] = usize::MAX,
            }
        }
        last_reads
    }
}
