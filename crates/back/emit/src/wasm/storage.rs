//! Where one function keeps its variables and slots.
//!
//! An engine's time and memory for a function grow with its locals times its blocks. So a local serves one variable
//! after another, by linear scan, and where very many are live at once the rest lie in the frame.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cerune_base::Table;
use cerune_pir::{Function, SlotId, Var};

use super::ValueType::{self, I32, I64};
use super::lifetimes::lifetimes;
use super::{LARGEST_STACK, Local, STACK_RESERVE};
use crate::context::stem;
use crate::fold::Folding;
use crate::structure::Structure;

/// Up to this many, each variable has a local of its own, so that the text of an everyday function reads well.
const UNSHARED_LOCALS: usize = 32;
/// How many variables may be live in locals at once. An engine has far fewer registers, so more would gain nothing.
const MOST_LIVE: usize = 256;
/// A variable that lives for at most this many instructions always gets a local, as those of an inner loop should.
/// No more than this many such can be live at once.
const SHORT_LIFE: usize = 128;

/// A bound on what variables add to a frame. Expanding the function adds only a few live at once, all short-lived.
pub fn most_spilled_bytes(function: &Function) -> u64 {
    if function.vars.len() < MOST_LIVE / 2 { 0 } else { 8 * function.vars.len() as u64 }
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
    /// The parameter that [`super::depth`] adds, after the others.
    pub depth: Option<u32>,
    /// The first of the [`Self::HELPERS`].
    helpers: u32,
}

impl Storage {
    const HELPERS: [(ValueType, &'static str); 4] = [(I32, "frame"), (I32, "to"), (I32, "from"), (I64, "entry")];

    pub fn of(function: &Function, folding: &Folding, structure: &Structure, takes_depth: bool) -> Self {
        let mut frame_bytes = 0;
        // A frame that is cut short here is never set up, since it fails its stack check.
        let mut reserve = |bytes: u32| {
            let end = (frame_bytes + u64::from(bytes).next_multiple_of(8)).min(LARGEST_STACK + STACK_RESERVE);
            std::mem::replace(&mut frame_bytes, end) as u32
        };
        let slots = function.slots.rows.iter().map(|slot| reserve(slot.size)).collect();
        let lifetimes = lifetimes(function, structure);
        let (parameters, others) = function.vars.rows.split_at(function.params.len());
        let others = (parameters.len() as u32..).take(others.len()).map(Var);
        let mut kept: Vec<Var> = others.filter(|&var| folding.is_kept(var)).collect();
        kept.sort_by_key(|&var| lifetimes[var].start);

        let mut locals: Vec<Local> =
            parameters.iter().map(|row| Local { ty: row.ty.into(), name: stem(row.name, "t") }).collect();
        let depth = takes_depth.then_some(locals.len() as u32);
        locals.extend(depth.map(|_| Local { ty: I32, name: "depth" }));
        let mut homes = Table::filled(function.vars.len(), Home::Local(0));
        // The end of a lifetime, and its local.
        let mut live: BinaryHeap<Reverse<(usize, u32)>> = BinaryHeap::new();
        for local in 0..parameters.len() as u32 {
            homes[Var(local)] = Home::Local(local);
            live.push(Reverse((lifetimes[Var(local)].end, local)));
        }
        let mut free: [Vec<u32>; ValueType::ALL.len()] = Default::default();
        for var in kept {
            let (lifetime, row) = (&lifetimes[var], function.vars[var]);
            while let Some(&Reverse((end, local))) = live.peek()
                && end <= lifetime.start
            {
                live.pop();
                free[locals[local as usize].ty as usize].push(local);
            }
            if live.len() >= MOST_LIVE && lifetime.len() > SHORT_LIFE {
                homes[var] = Home::Frame(reserve(8));
                continue;
            }
            let ty = ValueType::from(row.ty);
            let shared = if locals.len() < UNSHARED_LOCALS { None } else { free[ty as usize].pop() };
            let local = shared.unwrap_or(locals.len() as u32);
            match shared {
                Some(local) => locals[local as usize].name = "t",
                None => locals.push(Local { ty, name: stem(row.name, "t") }),
            }
            live.push(Reverse((lifetime.end, local)));
            homes[var] = Home::Local(local);
        }
        let helpers = locals.len() as u32;
        locals.extend(Self::HELPERS.map(|(ty, name)| Local { ty, name }));
        Self { locals, homes, slots, frame_bytes: frame_bytes as u32, depth, helpers }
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
