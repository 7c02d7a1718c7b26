//! Where one function keeps its variables and slots.

use cerune_base::Table;
use cerune_pir::{Function, SlotId, Var};

use super::ValueType::{self, I32, I64};
use super::{LARGEST_STACK, Local, STACK_RESERVE};
use crate::context::stem;
use crate::fold::Folding;

/// Engines refuse a function with more than 50,000. Further variables lie in the frame.
const MOST_LOCALS: usize = 40_000;

/// A bound on what variables add to a frame, even once the function is expanded.
pub fn most_spilled_bytes(function: &Function) -> u64 {
    const MOST_VARIABLES_PER_INSTRUCTION: usize = 20;
    8 * (function.vars.len() + MOST_VARIABLES_PER_INSTRUCTION * function.insts.len()).saturating_sub(MOST_LOCALS) as u64
}

#[derive(Clone, Copy)]
pub enum Home {
    Local(u32),
    /// At this offset in the frame.
    Frame(u32),
}

pub struct Storage {
    pub locals: Vec<Local>,
    pub homes: Table<Var, Home>,
    pub slots: Table<SlotId, u32>,
    pub frame_bytes: u32,
    /// The first of the [`Self::HELPERS`].
    helpers: u32,
}

impl Storage {
    const HELPERS: [(ValueType, &'static str); 4] = [(I32, "frame"), (I32, "to"), (I32, "from"), (I64, "entry")];

    pub fn of(function: &Function, folding: &Folding) -> Self {
        let mut frame_bytes = 0;
        // A frame that is cut short here is never set up, since it fails its stack check.
        let mut reserve = |bytes: u32| {
            let end = (frame_bytes + u64::from(bytes).next_multiple_of(8)).min(LARGEST_STACK + STACK_RESERVE);
            std::mem::replace(&mut frame_bytes, end) as u32
        };
        let slots = function.slots.rows.iter().map(|slot| reserve(slot.size)).collect();
        let mut locals = Vec::new();
        let mut homes = Table::filled(function.vars.len(), Home::Local(0));
        for (var, row) in function.vars.iter().filter(|&(var, _)| folding.is_kept(var)) {
            homes[var] = if locals.len() < MOST_LOCALS.max(function.params.len()) {
                locals.push(Local { ty: row.ty.into(), name: stem(row.name, "t") });
                Home::Local(locals.len() as u32 - 1)
            } else {
                Home::Frame(reserve(8))
            };
        }
        let helpers = locals.len() as u32;
        locals.extend(Self::HELPERS.map(|(ty, name)| Local { ty, name }));
        Self { locals, homes, slots, frame_bytes: frame_bytes as u32, helpers }
    }

    pub fn frame_pointer(&self) -> u32 {
        self.helpers
    }

    pub fn copy_pointers(&self) -> [u32; 2] {
        [self.helpers + 1, self.helpers + 2]
    }

    pub fn table_entry(&self) -> u32 {
        self.helpers + 3
    }
}
