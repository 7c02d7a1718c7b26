//! Turns a [`Kernel`] into a list of [`Action`]s on vector registers, which a back end spells out one by one.
//!
//! A kernel has no branch but its loop, so this needs none of the allocators for functions. With vectors of more than 16
//! bytes, the loop is followed by one more turn with half as many lanes.

mod allocate;
mod legalize;

use cerune_pir::Ty;
use cerune_pir::vector::{Kernel, LaneBinary, LaneShift, LaneUnary};

use self::legalize::Stage;

/// The bytes of the shortest vector. A longer one is made of *blocks* of this size.
pub const BLOCK: u8 = 16;
/// Registers 0 to 2 are never given a value to keep. They take operands that were spilled, in their order.
pub const TEMPORARIES: u8 = 3;
/// It is free during any operation with fewer than three operands.
pub const SPARE: u8 = 2;

/// What a set of vector instructions can do.
pub struct Unit {
    pub bytes: u8,
    pub registers: u8,
    /// Whether it has such an operation, whatever the operands. It must have all that [`legalize`] cannot do without.
    pub has: fn(Op<()>) -> bool,
}

/// An address that goes up with the iterations: that in `argument`, plus `stride` for each one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cursor {
    pub argument: u8,
    pub stride: u32,
}

/// An operation on vectors `V`. A bare `u8` is the bytes of a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op<V> {
    Argument(u8, u8),
    /// These eight bytes, over and over.
    Constant(i64),
    /// 0, 1, 2 and so on.
    Numbers(u8),
    Copy(V),
    /// Fills the low `bytes`, and leaves anything above them.
    Load {
        cursor: Cursor,
        offset: i32,
        bytes: u8,
    },
    /// Fills each lane from an integer of type `from`.
    LoadExtended {
        cursor: Cursor,
        offset: i32,
        from: Ty,
        width: u8,
    },
    /// Fills each block from `apart` bytes after the one before.
    LoadBlocks {
        cursor: Cursor,
        offset: i32,
        apart: i32,
    },
    Unary(LaneUnary, u8, V),
    Binary(LaneBinary, u8, V, V),
    Shift(LaneShift, u8, V, u8),
    Select(V, V, V),
    /// Within each block, takes lanes from the two in turn: those of their low halves, or of their high ones.
    Zip {
        is_high: bool,
        width: u8,
        first: V,
        second: V,
    },
    /// Packs the low halves of the lanes into the low half of the vector.
    Narrow(u8, V),
    /// From the `F32`s in the low half to `F64`s, and back.
    Promote(V),
    Demote(V),
    /// Each eight bytes become their sum.
    SumBytes(V),
    /// Moves down so many bytes.
    Lower(V, u8),

    /// Leaves the loop if the top bit of a lane is set.
    Refuse(u8, V),
    Store {
        cursor: Cursor,
        offset: i32,
        bytes: u8,
        value: V,
    },
    StoreBlock {
        cursor: Cursor,
        offset: i32,
        block: u8,
        value: V,
    },
    /// Stores the low eight bytes as that total.
    Result(u8, V),
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// From here on a vector has so many bytes.
    Size(u8),
    /// Skips to after the next `Next`, unless so many iterations are left.
    Unless {
        lanes: u8,
    },
    /// The head of the loop.
    Head,
    /// Counts so many iterations as done. If it `repeats` and as many are left, it goes back to the head.
    Next {
        lanes: u8,
        repeats: bool,
    },
    /// The result goes to the register, which may be that of any operand.
    Do(Op<u8>, u8),
    /// Between a register and a slot of the frame.
    Spill {
        register: u8,
        slot: u32,
    },
    Reload {
        register: u8,
        slot: u32,
    },
}

pub struct Program {
    pub actions: Vec<Action>,
    /// Each holds the longest vector.
    pub slots: u32,
    /// Those that are used most come first.
    pub cursors: Vec<Cursor>,
}

impl<V> Op<V> {
    pub fn map<W>(self, mut f: impl FnMut(V) -> W) -> Op<W> {
        match self {
            Self::Argument(argument, width) => Op::Argument(argument, width),
            Self::Constant(bits) => Op::Constant(bits),
            Self::Numbers(width) => Op::Numbers(width),
            Self::Copy(only) => Op::Copy(f(only)),
            Self::Load { cursor, offset, bytes } => Op::Load { cursor, offset, bytes },
            Self::LoadExtended { cursor, offset, from, width } => Op::LoadExtended { cursor, offset, from, width },
            Self::LoadBlocks { cursor, offset, apart } => Op::LoadBlocks { cursor, offset, apart },
            Self::Unary(op, width, only) => Op::Unary(op, width, f(only)),
            Self::Binary(op, width, lhs, rhs) => Op::Binary(op, width, f(lhs), f(rhs)),
            Self::Shift(op, width, only, count) => Op::Shift(op, width, f(only), count),
            Self::Select(mask, then, otherwise) => Op::Select(f(mask), f(then), f(otherwise)),
            Self::Zip { is_high, width, first, second } => {
                Op::Zip { is_high, width, first: f(first), second: f(second) }
            }
            Self::Narrow(width, only) => Op::Narrow(width, f(only)),
            Self::Promote(only) => Op::Promote(f(only)),
            Self::Demote(only) => Op::Demote(f(only)),
            Self::SumBytes(only) => Op::SumBytes(f(only)),
            Self::Lower(only, bytes) => Op::Lower(f(only), bytes),
            Self::Refuse(width, only) => Op::Refuse(width, f(only)),
            Self::Store { cursor, offset, bytes, value } => Op::Store { cursor, offset, bytes, value: f(value) },
            Self::StoreBlock { cursor, offset, block, value } => {
                Op::StoreBlock { cursor, offset, block, value: f(value) }
            }
            Self::Result(total, only) => Op::Result(total, f(only)),
        }
    }

    fn cursor(&self) -> Option<Cursor> {
        match *self {
            Self::Load { cursor, .. } | Self::LoadExtended { cursor, .. } | Self::LoadBlocks { cursor, .. } => {
                Some(cursor)
            }
            Self::Store { cursor, .. } | Self::StoreBlock { cursor, .. } => Some(cursor),
            _ => None,
        }
    }

    fn is_effect(&self) -> bool {
        matches!(self, Self::Refuse(..) | Self::Store { .. } | Self::StoreBlock { .. } | Self::Result(..))
    }
}

/// The words of [`Op::Numbers`], in a vector of so many bytes.
pub fn numbers(width: u8, bytes: u8) -> impl Iterator<Item = i64> {
    let lanes = i64::from(8 / width);
    let word = move |word| (0..lanes).map(|lane| (word * lanes + lane) << (8 * i64::from(width) * lane)).sum();
    (0..i64::from(bytes / 8)).map(word)
}

/// A program that runs no iteration, if this unit would be no faster than the loop.
pub fn compile(kernel: &Kernel, unit: &Unit) -> Program {
    let carried = Stage::carried_count(kernel);
    let mut program = Program { actions: Vec::new(), slots: 0, cursors: Vec::new() };
    let add = |program: &mut Program, stage: Stage| allocate::allocate(&stage, carried, unit.registers, program);
    let mut bytes = unit.bytes;
    add(&mut program, Stage::start(kernel, unit));
    loop {
        let (before, lanes) = (program.actions.len(), bytes / kernel.width);
        program.actions.push(Action::Unless { lanes });
        add(&mut program, Stage::turn(kernel, unit, bytes));
        let cost = program.actions.iter().rev().take_while(|action| !matches!(action, Action::Head)).count();
        program.actions.push(Action::Next { lanes, repeats: bytes == unit.bytes });
        // Processors run fewer vector instructions at once than scalar ones.
        if 5 * (cost as u32 + 2) > 4 * kernel.scalar_cost * u32::from(lanes) {
            program.actions.truncate(before);
        }
        add(&mut program, Stage::fold(kernel, unit, bytes));
        if bytes == BLOCK {
            break;
        }
        bytes /= 2;
    }
    let cursor = |action: &Action| if let Action::Do(op, _) = action { op.cursor() } else { None };
    let uses: Vec<Cursor> = program.actions.iter().filter_map(cursor).collect();
    for &cursor in &uses {
        program.cursors.extend((!program.cursors.contains(&cursor)).then_some(cursor));
    }
    program.cursors.sort_by_key(|cursor| std::cmp::Reverse(uses.iter().filter(|&used| used == cursor).count()));
    program
}
