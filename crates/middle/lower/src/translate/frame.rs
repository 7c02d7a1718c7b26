//! Decides where each local lives.
//!
//! A word lives in a variable, unless `raw::address_of` names it. Any other value lives in a slot, or behind a pointer
//! if it is a parameter, a view or the result. Arguments are passed the same way; an `inout` one is always a pointer,
//! and room for a result that is no word comes last.
//!
//! In a frame that would not be small, locals of one type share a slot where their lives do not meet. A life is one
//! stretch of instructions: from the first mention to the last, of the local or a view of it, and on to the end of any
//! loop that it was carried into. Keeping to one type keeps each slot's regions true.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use cerune_base::{Map, SourceKind, Table};
use cerune_hir::{Signature, TypeId};
use cerune_mir::{self as mir, Local, LocalKind};
use cerune_pir::{Binding, Operand, ParamKind, Slot, SlotId, Ty, Var, Variable, abi};

use super::Translator;
use crate::layout::scalar_ty;
use crate::value::Memory;

/// Up to this many bytes of slots, sharing would save less than it costs to work out.
const SMALL_FRAME: u64 = 256;

#[derive(Clone, Copy)]
pub(super) enum Home {
    Variable(Var),
    /// The variable holds the value's address.
    Pointer(Var),
    Slot(SlotId),
    /// It gets a slot when it is first mentioned.
    Unplaced,
}

impl Translator<'_> {
    pub(super) fn lay_out_frame(&mut self, signature: &Signature) {
        let (locals, param_count) = (&self.mir.locals, self.mir.param_count as usize);
        self.tables.homes.clear();
        self.tables.spare_slots.clear();
        for local in &locals.rows[..param_count] {
            // The runtime frees and grows the very buffers that it borrows.
            let home = self.take_parameter(local, signature.source != SourceKind::Runtime);
            self.tables.homes.push(home);
        }
        let mut result_room = None;
        if signature.result != TypeId::VOID {
            let layout = self.out.layout(signature.result);
            self.out.function.result = layout.word;
            let kind = ParamKind::Exclusive { size: layout.size };
            result_room = layout.word.is_none().then(|| self.out.parameter(Ty::Ptr, kind));
            self.out.function.fills_room = result_room.is_some();
        }

        let mut slot_bytes = 0;
        for (id, local) in locals.iter().skip(param_count) {
            let mut variable = |ty| self.out.function.vars.push(Variable { ty, name: local.name });
            if local.ty.is_scalar() && !local.is_addressed {
                self.tables.homes.push(Home::Variable(variable(scalar_ty(local.ty))));
                continue;
            }
            let layout = self.out.layout(local.ty);
            let mut variable = |ty| self.out.function.vars.push(Variable { ty, name: local.name });
            let home = match (layout.word, result_room) {
                (Some(_), _) if local.is_addressed => Home::Slot(self.new_slot(id)),
                (Some(ty), _) => Home::Variable(variable(ty)),
                (None, Some(room)) if id == self.mir.result => Home::Pointer(room),
                (None, _) if local.kind == LocalKind::View => Home::Pointer(variable(Ty::Ptr)),
                (None, _) => {
                    slot_bytes += u64::from(layout.size);
                    Home::Unplaced
                }
            };
            self.tables.homes.push(home);
        }

        for (id, local) in locals.iter().take(param_count) {
            if let (true, Home::Variable(var)) = (local.is_addressed, self.tables.homes[id]) {
                let slot = self.place_in_new_slot(id);
                self.out.store_word(self.out.function.vars[var].ty, Memory::at(slot), var.into());
            }
        }
        if slot_bytes > SMALL_FRAME && !self.out.lowering.options.debug {
            self.share_slots();
        }
    }

    /// The first `count` locals are the source's own.
    pub(super) fn list_bindings(&mut self, count: usize) {
        self.out.function.bindings.extend(self.tables.homes.rows[..count].iter().map(|&home| {
            let place = match home {
                Home::Variable(var) | Home::Pointer(var) => var.into(),
                Home::Slot(slot) => slot.into(),
                Home::Unplaced => Operand::NONE,
            };
            Binding { place, is_indirect: matches!(home, Home::Pointer(_)) }
        }));
    }

    fn take_parameter(&mut self, local: &mir::LocalDecl, keeps_borrowed: bool) -> Home {
        let layout = self.out.layout(local.ty);
        let word = layout.word.filter(|_| local.kind != LocalKind::Inout);
        let kind = match (local.kind, word) {
            (LocalKind::View, Some(Ty::Ptr)) if keeps_borrowed => ParamKind::Borrowed,
            (_, Some(_)) => ParamKind::Plain,
            (LocalKind::View, None) => ParamKind::ReadOnly { size: layout.size },
            (_, None) => ParamKind::Exclusive { size: layout.size },
        };
        let var = self.out.parameter(word.unwrap_or(Ty::Ptr), kind);
        // A debugger finds only what has a name, and a closure's captures through this.
        let shows_captures =
            self.out.lowering.options.debug && matches!(self.out.pool.ty(local.ty), cerune_hir::Type::Captures(_));
        self.out.function.vars[var].name =
            if shows_captures { Some(cerune_base::Symbol::intern("captures")) } else { local.name };
        if word.is_some() { Home::Variable(var) } else { Home::Pointer(var) }
    }

    fn new_slot(&mut self, local: Local) -> SlotId {
        let mir::LocalDecl { ty, name, .. } = self.mir.locals[local];
        let size = self.out.layout(ty).size;
        self.out.function.slots.push(Slot { size, name })
    }

    pub(super) fn place_in_new_slot(&mut self, local: Local) -> SlotId {
        let slot = self.new_slot(local);
        self.tables.homes[local] = Home::Slot(slot);
        slot
    }

    /// A slot for one word, which the caller puts among the spare ones when it is done.
    pub(super) fn word_slot(&mut self, ty: Ty) -> SlotId {
        match self.tables.spare_slots.iter().position(|&(spare, _)| spare == ty) {
            Some(at) => self.tables.spare_slots.swap_remove(at).1,
            None => self.out.slot(ty.size()),
        }
    }

    /// Variables count too, since a back end may give each of them room.
    pub(super) fn has_large_frame(&self) -> bool {
        let function = &*self.out.function;
        let slots: u64 = function.slots.rows.iter().map(|slot| u64::from(slot.size)).sum();
        slots.max(function.vars.len() as u64 * 8) > abi::UNCHECKED_FRAME.into()
    }

    fn share_slots(&mut self) {
        let lives = lives(self.mir);
        let is_due = |&local: &Local| {
            matches!(self.tables.homes[local], Home::Unplaced)
                && !lives[local].is_empty()
                && !self.mir.locals[local].is_addressed
        };
        let mut locals: Vec<Local> = lives.ids().filter(is_due).collect();
        locals.sort_by_key(|&local| lives[local].start);
        let mut taken_until = Map::<TypeId, BinaryHeap<Reverse<(usize, SlotId)>>>::default();
        for local in locals {
            let slots = taken_until.entry(self.mir.locals[local].ty).or_default();
            let is_free = slots.peek().is_some_and(|&Reverse((end, _))| end <= lives[local].start);
            let free = if is_free { slots.pop() } else { None };
            let slot = free.map_or_else(|| self.new_slot(local), |Reverse((_, slot))| slot);
            self.tables.homes[local] = Home::Slot(slot);
            slots.push(Reverse((lives[local].end, slot)));
        }
    }
}

/// The instructions during which each local may hold something.
fn lives(function: &mir::Function) -> Table<Local, Range<usize>> {
    let mut lives = Table::<Local, _>::filled(function.locals.len(), 0..0);
    let mut loops = loops(function).into_iter().peekable();
    let mut open: Vec<Range<usize>> = Vec::new();
    let mut views = Vec::new();
    for (at, &inst) in function.insts.iter().enumerate() {
        while open.pop_if(|inner| inner.end <= at).is_some() {}
        open.extend(loops.next_if(|next| next.start == at));
        let mut mention = |place| {
            let Some(local) = function.root(place).local() else { return };
            let life = &mut lives[local];
            let start = if life.end == 0 { at } else { life.start };
            let carried_into = open.get(open.partition_point(|outer| outer.start < start));
            *life = start..life.end.max(carried_into.map_or(at + 1, |outer| outer.end));
        };
        function.each_operand(inst, &mut mention);
        inst.dst().map(mention);
        if let mir::Inst::Borrow { dst, src } = inst {
            views.extend(function.root(src).local().map(|holder| (dst, holder)));
        }
    }
    for &(view, holder) in views.iter().rev() {
        lives[holder].end = lives[holder].end.max(lives[view].end);
    }
    lives
}

/// The instructions of each loop, by rising start. Two loops are nested or apart.
fn loops(function: &mir::Function) -> Vec<Range<usize>> {
    let mut starts = Table::<mir::BlockId, _>::filled(function.block_count as usize, usize::MAX);
    let mut loops: Vec<Range<usize>> = Vec::new();
    for (at, &inst) in function.insts.iter().enumerate() {
        if let mir::Inst::Label(block) = inst {
            starts[block] = at;
        }
        function.each_successor(inst, |target| loops.extend((starts[target] < at).then(|| starts[target]..at + 1)));
    }
    loops.sort_unstable_by_key(|each| (each.start, Reverse(each.end)));
    loops.dedup_by_key(|each| each.start);
    // A loop may go round from the head of an inner one, and so end before that does.
    let mut later: Vec<Range<usize>> = Vec::new();
    for outer in loops.iter_mut().rev() {
        while let Some(inner) = later.pop_if(|inner| inner.start < outer.end) {
            outer.end = outer.end.max(inner.end);
        }
        later.push(outer.clone());
    }
    loops
}
