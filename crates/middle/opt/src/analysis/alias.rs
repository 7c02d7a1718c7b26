//! Which writes can change which reads. Value semantics does most of the work.
//!
//! - Pointers fall into *zones* that share no memory: each slot, each exclusive parameter, each buffer that a
//!   variable owns, and the heap, which takes every pointer that was ever in memory or was a number.
//! - What a borrowed parameter or a constant reaches is *frozen*: no write changes it.
//! - A call changes only what its exclusive arguments point to. If it changes a buffer, it was given the variable or
//!   place that held it, so what the caller reads afterwards it reads through a new pointer.
//!
//! - The runtime's raw code is trusted with one thing only: it changes the length or elements of a buffer only if it
//!   was handed that buffer to own, or its address as a number. Any raw write may change any count that it can reach.
//!
//! Invariant: a question is only ever asked about a place whose operands are the same values before and after the
//! write, so that equal operands mean equal addresses.

use cerune_base::{Table, id};
use cerune_pir::abi::buffer;
use cerune_pir::{Address, BinaryOp, CheckedOp, DataId, Guard, Inst, Operand, OperandKind, ParamKind, Region, Ty, Var};

use super::calls::{CallGraph, Effects};
use super::union_find::UnionFind;
use crate::body::{Body, Definitions};

id!(pub(crate) Zone);

const HEAP: Zone = Zone(0);
/// How many writes a summary tells apart.
const MAX_WRITES: usize = 24;
/// How many steps of an address or an index are looked through. Folding leaves few, and any bound is safe.
const MAX_FOLDED: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Raw,
    Count,
    Length,
    Bytes,
    Value { ty: Ty, field: u8 },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Place {
    /// With constants and other addresses folded in, and no guard, so not to be read as it is. A base of `NONE` is anywhere in the zone.
    pub address: Address,
    pub size: u32,
    zone: Zone,
    kind: Kind,
    pub is_frozen: bool,
    /// Whether `address.base` is the start of a buffer.
    pub is_in_buffer: bool,
    /// Whether it lies in a slot or behind a parameter, and has no raw address.
    pub is_private: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Write {
    To(Place),
    /// The same, of an unshared copy of the buffer that lay there: the value as a whole is what it was.
    Copy(Place),
    /// Whatever only the runtime looks at: its state, capacities, counts as numbers.
    Runtime,
    /// Changes nothing that can still be read, but may end the life of a buffer.
    Free,
    Everything,
}

impl Place {
    pub fn overlaps(&self, other: &Self) -> bool {
        if self.zone != other.zone {
            return false;
        }
        let (ours, theirs) = (self.address, other.address);
        let is_same_base = ours.base == theirs.base && ours.base != Operand::NONE;
        // Two buffers are the same or apart, so within them only the offsets matter.
        if (is_same_base || self.is_in_buffer && other.is_in_buffer)
            && (ours.index, ours.scale) == (theirs.index, theirs.scale)
        {
            let distance = i64::from(theirs.offset) - i64::from(ours.offset);
            let meets = distance < self.size.into() && -distance < other.size.into();
            if is_same_base || !meets {
                return meets;
            }
        }
        match (self.kind, other.kind) {
            (Kind::Raw, _) | (_, Kind::Raw) => true,
            (Kind::Value { ty, field }, Kind::Value { ty: other_ty, field: other_field }) => {
                ty == other_ty && (field == other_field || field == 0 || other_field == 0)
            }
            (Kind::Bytes, Kind::Value { .. }) | (Kind::Value { .. }, Kind::Bytes) => true,
            (ours, theirs) => ours == theirs,
        }
    }

    pub fn anywhere_in_zone(self) -> Self {
        Self { address: Address::at(Operand::NONE, 0), size: 0, is_in_buffer: false, ..self }
    }
}

impl Write {
    #[inline]
    pub fn changes(&self, place: &Place) -> bool {
        !place.is_frozen
            && match self {
                Self::To(written) | Self::Copy(written) => written.overlaps(place),
                Self::Runtime => place.kind == Kind::Raw && !place.is_private,
                Self::Free => false,
                Self::Everything => true,
            }
    }
}

/// A bounded summary of writes, which gets vaguer as it fills.
#[derive(Clone, Default)]
pub(crate) struct Writes(Vec<Write>);

impl Writes {
    pub fn add(&mut self, write: Write) {
        if self.0.first() == Some(&Write::Everything) || self.0.iter().rev().any(|known| *known == write) {
            return;
        }
        self.0.push(write);
        if self.0.len() > MAX_WRITES {
            let mut vague = Vec::new();
            for write in self.0.drain(..) {
                let write = match write {
                    Write::To(place) | Write::Copy(place) => Write::To(place.anywhere_in_zone()),
                    _ => write,
                };
                if !vague.contains(&write) {
                    vague.push(write);
                }
            }
            self.0 = if vague.len() > MAX_WRITES * 3 / 4 { vec![Write::Everything] } else { vague };
        }
    }

    pub fn extend(&mut self, other: &Self) {
        other.0.iter().for_each(|&write| self.add(write));
    }

    pub fn changes(&self, place: &Place) -> bool {
        self.0.iter().any(|write| write.changes(place))
    }

    pub fn as_slice(&self) -> &[Write] {
        &self.0
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Pointer {
    zone: Zone,
    is_frozen: bool,
    is_buffer: bool,
    is_private: bool,
}

impl Pointer {
    const UNKNOWN: Self = Self { zone: HEAP, is_frozen: false, is_buffer: false, is_private: false };
}

pub(crate) struct Aliases<'a> {
    graph: &'a CallGraph,
    pointers: Table<Var, Pointer>,
    slot_zones: Vec<Zone>,
    /// The zones whose buffers may come with a second holder, or be given one by a callee.
    shared: Table<Zone, bool>,
    /// Those whose buffers this function itself may give one.
    copied: Table<Zone, bool>,
    /// Whether a slot or an exclusive parameter has a raw address, which any raw callee might have kept.
    is_frame_exposed: bool,
}

impl<'a> Aliases<'a> {
    pub fn of(body: &Body, graph: &'a CallGraph) -> Self {
        let function = &body.function;
        let first_var = 1 + function.slots.len() as u32;
        let zone_count = first_var as usize + function.vars.len();
        let hopeful = |var| Pointer { zone: Zone(first_var + var), is_frozen: true, is_buffer: true, is_private: true };
        let pointers = (0..function.vars.len() as u32).map(hopeful).collect();
        let mut aliases = Self {
            graph,
            pointers,
            slot_zones: (1..first_var).map(Zone).collect(),
            shared: Table::filled(zone_count, false),
            copied: Table::filled(zone_count, false),
            is_frame_exposed: false,
        };
        let mut zones = UnionFind::new(zone_count);
        // The runtime takes liberties with the buffers that it is given.
        let is_runtime = function.is_bundled && graph.summary(function.id).effects.is_raw;
        for (pointer, kind) in aliases.pointers.rows.iter_mut().zip(&function.params) {
            pointer.is_frozen = !is_runtime && matches!(kind, ParamKind::Borrowed | ParamKind::ReadOnly { .. });
            pointer.is_buffer = matches!(kind, ParamKind::Borrowed | ParamKind::Plain);
            pointer.is_private = !pointer.is_buffer;
            if is_runtime && pointer.is_buffer {
                zones.unite(HEAP, pointer.zone);
            }
        }
        let flows = aliases.trace(body);
        for &(to, from) in &flows {
            let from = aliases.pointer(from);
            if !from.is_frozen {
                zones.unite(from.zone, to.get().map_or(HEAP, |to| aliases.pointers[to].zone));
            }
        }
        let mut settle = |zone: &mut Zone| *zone = if zones.are_united(HEAP, *zone) { HEAP } else { zones.find(*zone) };
        aliases.slot_zones.iter_mut().for_each(&mut settle);
        aliases.is_frame_exposed = aliases.slot_zones.contains(&HEAP);
        let pointers = aliases.pointers.rows.iter_mut().enumerate();
        for (var, pointer) in pointers.filter(|&(var, _)| function.vars.rows[var].ty == Ty::Ptr) {
            settle(&mut pointer.zone);
            aliases.is_frame_exposed |= pointer.zone == HEAP && var < function.params.len() && pointer.is_private;
        }
        aliases.find_shared(body, &flows);
        aliases
    }

    fn find_shared(&mut self, body: &Body, flows: &[(Var, Operand)]) {
        let function = &body.function;
        let mut shared: Vec<Operand> = (0..function.params.len() as u32).map(|param| Var(param).into()).collect();
        let from_frozen =
            flows.iter().filter(|&&(to, from)| to != Var::NONE && from != Operand::ZERO && self.is_frozen(from));
        let mut copied: Vec<Operand> = from_frozen.map(|&(to, _)| to.into()).collect();
        for node in body.nodes() {
            match node.inst {
                Inst::Retain { buffer } => copied.push(buffer),
                // A raw write may be one of a count.
                Inst::Store { region: Region::Any, address: Address { base: to, .. }, .. }
                | Inst::MoveBytes { to, may_overlap: true, .. } => shared.push(to),
                Inst::Call { dst, func, args, .. } => {
                    let callee = self.graph.summary(func);
                    shared.extend(dst.get().filter(|_| !callee.is_allocator).map(Operand::from));
                    shared.extend(function.operands[args].iter().filter(|_| callee.effects.may_retain()));
                }
                _ => {}
            }
        }
        self.shared[HEAP] = true;
        for pointer in shared {
            let zone = self.pointer(pointer).zone;
            self.shared[zone] = true;
        }
        for pointer in copied {
            let zone = self.pointer(pointer).zone;
            self.copied[zone] = true;
        }
    }

    /// Whether `buffer` can only be one that this function allocated, and gave no second holder.
    pub fn is_never_shared(&self, buffer: Operand) -> bool {
        !self.shared[self.pointer(buffer).zone] && !self.may_be_copy(buffer)
    }

    /// Whether `buffer` may be one that this function gave a second holder.
    pub fn may_be_copy(&self, buffer: Operand) -> bool {
        self.copied[self.pointer(buffer).zone]
    }

    /// Works out what each pointer is, and lists the pairs that share a zone. `NONE`, on either side, is the heap.
    fn trace(&mut self, body: &Body) -> Vec<(Var, Operand)> {
        #[derive(Clone, Copy, PartialEq)]
        enum Step {
            Same,
            Inside,
            LoadedFrom,
            Written,
        }
        let (mut flows, mut steps, mut buffers) = (Vec::new(), Vec::new(), Vec::new());
        for &id in body.cfg.order() {
            let block = &body.blocks[id];
            for node in &block.nodes {
                match node.inst {
                    Inst::Store { ty: Ty::Ptr, value: src, .. } | Inst::Convert { from: Ty::Ptr, src, .. } => {
                        flows.push((Var::NONE, src));
                    }
                    Inst::Load { region: Region::Length, address: Address { base: buffer, .. }, .. }
                    | Inst::Store { region: Region::Length, address: Address { base: buffer, .. }, .. }
                    | Inst::Unshare { buffer, .. } => buffers.extend(buffer.var()),
                    Inst::CallExtern { args, .. } => {
                        let is_pointer = |arg: &&Operand| arg.var().is_none_or(|var| body.ty(var) == Ty::Ptr);
                        flows.extend(
                            body.function.operands[args].iter().filter(is_pointer).map(|&arg| (Var::NONE, arg)),
                        );
                    }
                    _ => {}
                }
                let Some(dst) = node.inst.dst().filter(|&dst| body.ty(dst) == Ty::Ptr) else { continue };
                match node.inst {
                    Inst::Copy { src, .. } | Inst::Guard { src, .. } => steps.push((dst, Step::Same, src)),
                    Inst::Select { then, otherwise, .. } => {
                        steps.extend([then, otherwise].map(|src| (dst, Step::Same, src)))
                    }
                    Inst::AddressOf { address, .. } => steps.push((dst, Step::Inside, address.base)),
                    Inst::Load { region: Region::Any, .. } => steps.push((dst, Step::LoadedFrom, Operand::NONE)),
                    Inst::Load { address, .. } => steps.push((dst, Step::LoadedFrom, address.base)),
                    Inst::Unshare { buffer, .. } => steps.push((dst, Step::Written, buffer)),
                    Inst::Call { func, .. } if !self.graph.summary(func).takes_addresses => {
                        steps.push((dst, Step::Written, dst.into()));
                    }
                    _ => steps.push((dst, Step::Same, Operand::NONE)),
                }
            }
            let params = block.jump_target().map_or(&[][..], |to| &body.blocks[to].params);
            let pointers = params.iter().zip(&block.args).filter(|&(&param, _)| body.ty(param) == Ty::Ptr);
            steps.extend(pointers.map(|(&param, &arg)| (param, Step::Same, arg)));
        }
        // Each flag only ever falls, and a sweep carries it through one more loop.
        let mut is_changed = true;
        while std::mem::take(&mut is_changed) {
            for &(dst, step, src) in &steps {
                let (old, src) = (self.pointers[dst], self.pointer(src));
                let is_address = matches!(step, Step::Same | Step::Inside);
                self.pointers[dst] = Pointer {
                    zone: old.zone,
                    is_frozen: old.is_frozen && src.is_frozen && step != Step::Written,
                    is_buffer: old.is_buffer && (!is_address || step == Step::Same && src.is_buffer),
                    is_private: old.is_private && is_address && src.is_private,
                };
                is_changed |= self.pointers[dst] != old;
            }
        }
        buffers.into_iter().for_each(|buffer| self.pointers[buffer].is_buffer = true);
        for (dst, step, src) in steps {
            if !self.pointers[dst].is_frozen {
                flows.push((dst, if step == Step::LoadedFrom { Operand::NONE } else { src }));
            }
        }
        flows
    }

    #[inline]
    fn pointer(&self, operand: Operand) -> Pointer {
        match operand.kind() {
            OperandKind::Var(var) => self.pointers.get(var).copied().unwrap_or(Pointer::UNKNOWN),
            OperandKind::Slot(slot) => {
                Pointer { zone: self.slot_zones[slot.0 as usize], is_private: true, ..Pointer::UNKNOWN }
            }
            OperandKind::Data(DataId::STATE) | OperandKind::None => Pointer::UNKNOWN,
            OperandKind::Data(_) => Pointer { is_frozen: true, ..Pointer::UNKNOWN },
            // Null, or no value at all: nothing is reached through it.
            OperandKind::Small(_) | OperandKind::Large(_) => {
                Pointer { zone: HEAP, is_frozen: true, is_buffer: true, is_private: true }
            }
        }
    }

    pub fn is_frozen(&self, pointer: Operand) -> bool {
        self.pointer(pointer).is_frozen
    }

    /// Whether `operand` is a pointer through which a buffer might be written or let go.
    pub fn may_hold_buffers(&self, body: &Body, operand: Operand) -> bool {
        operand.var().is_none_or(|var| body.ty(var) == Ty::Ptr) && !self.is_frozen(operand)
    }

    pub fn place(&self, body: &Body, definitions: &Definitions, region: Region, ty: Ty, address: Address) -> Place {
        let address = normalize(body, definitions, address);
        let kind = match region {
            Region::Any => Kind::Raw,
            Region::Bytes if matches!(definitions.get(address.base), Inst::Convert { .. }) => Kind::Raw,
            Region::Bytes => Kind::Bytes,
            Region::Length => Kind::Length,
            Region::Value { field } => Kind::Value { ty, field },
        };
        self.span(address, ty.size(), kind)
    }

    /// Stands for the fact that nothing else holds `buffer`: a write to it may make that false.
    pub fn count(&self, buffer: Operand) -> Place {
        self.span(Address::at(buffer, buffer::COUNT), 8, Kind::Count)
    }

    fn span(&self, address: Address, size: u32, kind: Kind) -> Place {
        let pointer = self.pointer(address.base);
        // A value that lies in the runtime's state changes behind our back.
        let kind = if address.base == DataId::STATE.into() { Kind::Raw } else { kind };
        let zone = if pointer.is_frozen { HEAP } else { pointer.zone };
        let is_frozen = pointer.is_frozen && !matches!(kind, Kind::Raw | Kind::Count);
        let is_private = pointer.is_private && (is_frozen || zone != HEAP);
        Place { address, size, zone, kind, is_frozen, is_in_buffer: pointer.is_buffer, is_private }
    }

    /// `size` bytes of any type at `pointer`; with `None`, any number.
    pub fn bytes(&self, body: &Body, definitions: &Definitions, pointer: Operand, size: Option<i64>) -> Place {
        let address = normalize(body, definitions, Address::at(pointer, 0));
        match size.and_then(|size| u32::try_from(size).ok()) {
            Some(size) => {
                let is_header = self.pointer(address.base).is_buffer && address.offset < buffer::ELEMENTS;
                let is_raw = is_header || matches!(definitions.get(address.base), Inst::Convert { .. });
                self.span(address, size, if is_raw { Kind::Raw } else { Kind::Bytes })
            }
            None => self.span(address, 0, Kind::Raw).anywhere_in_zone(),
        }
    }

    /// Whether `write` may change what a call that only reads makes of `args`.
    pub fn changes_result(&self, write: &Write, callee: Effects, mut args: impl Iterator<Item = Operand>) -> bool {
        let place = match write {
            Write::Runtime | Write::Free => return false,
            Write::Everything => return true,
            Write::Copy(_) if callee.reads_by_type() => return false,
            Write::To(place) | Write::Copy(place) => place,
        };
        let is_read = match place.kind {
            Kind::Count => false,
            Kind::Value { ty, .. } => callee.may_read(ty),
            Kind::Raw | Kind::Length | Kind::Bytes => true,
        };
        let reaches = |pointer: Pointer| !pointer.is_frozen && (place.zone == HEAP || place.zone == pointer.zone);
        is_read && args.any(|arg| reaches(self.pointer(arg)))
    }

    /// Visits the runs of bytes that a copy or a call is given to read or write.
    pub fn each_span(&self, body: &Body, definitions: &Definitions, inst: Inst, mut visit: impl FnMut(Place)) {
        let mut visit = |pointer, size| visit(self.bytes(body, definitions, pointer, size));
        match inst {
            Inst::MoveBytes { to, from, size, .. } => {
                [to, from].into_iter().for_each(|end| visit(end, body.bits(size)))
            }
            Inst::FillBytes { to, size, .. } => visit(to, body.bits(size)),
            Inst::Call { func, args, .. } => {
                for (&arg, &(kind, ty)) in body.function.operands[args].iter().zip(&self.graph.summary(func).params) {
                    match kind {
                        ParamKind::Exclusive { size } | ParamKind::ReadOnly { size } => visit(arg, Some(size.into())),
                        // The glue that counts a value's buffers promises nothing of its pointer.
                        ParamKind::Plain if ty == Ty::Ptr => visit(arg, None),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }

    /// Visits what `inst` may write.
    pub fn each_write(&self, body: &Body, definitions: &Definitions, inst: Inst, mut visit: impl FnMut(Write)) {
        let bytes = |pointer, size| Write::To(self.bytes(body, definitions, pointer, size));
        let any_count = |pointer| Write::To(self.count(pointer).anywhere_in_zone());
        match inst {
            Inst::Store { ty, region, address, .. } => {
                visit(Write::To(self.place(body, definitions, region, ty, address)))
            }
            Inst::MoveBytes { to, size, .. } | Inst::FillBytes { to, size, .. } => visit(bytes(to, body.bits(size))),
            Inst::Retain { buffer } => {
                visit(Write::Runtime);
                if !self.is_frozen(buffer) {
                    visit(any_count(buffer));
                }
            }
            Inst::Release { .. } => [Write::Runtime, Write::Free].into_iter().for_each(visit),
            Inst::Unshare { .. } => visit(Write::Runtime),
            _ if body.function.is_search(inst) => {}
            Inst::CallExtern { .. } => [Write::Runtime, bytes(Operand::NONE, None)].into_iter().for_each(visit),
            Inst::Call { func, args, .. } => {
                let callee = self.graph.summary(func);
                if callee.effects.touches_counts() || callee.effects.stops {
                    visit(Write::Runtime);
                }
                if !callee.effects.acts {
                    return;
                }
                if callee.effects.releases {
                    visit(Write::Free);
                }
                if callee.takes_addresses || callee.effects.is_raw && self.is_frame_exposed {
                    visit(bytes(Operand::NONE, None));
                }
                for (&arg, &(kind, ty)) in body.function.operands[args].iter().zip(&callee.params) {
                    if let ParamKind::Exclusive { size } = kind {
                        visit(bytes(arg, Some(size.into())));
                    }
                    if ty == Ty::Ptr && callee.effects.may_retain() && !self.is_frozen(arg) {
                        [any_count(arg), any_count(Operand::NONE)].into_iter().for_each(&mut visit);
                    }
                }
            }
            _ => {}
        }
    }
}

/// `operand` as another operand plus a constant, modulo its type.
pub(crate) fn split_constant(body: &Body, definitions: &Definitions, operand: Operand) -> Option<(Operand, i64)> {
    match definitions.get(operand) {
        Inst::Binary { op: BinaryOp::Add, lhs, rhs, .. } | Inst::Checked { op: CheckedOp::Add, lhs, rhs, .. } => {
            Some((lhs, body.bits(rhs)?))
        }
        Inst::Binary { op: BinaryOp::Sub, lhs, rhs, .. } | Inst::Checked { op: CheckedOp::Sub, lhs, rhs, .. } => {
            Some((lhs, body.bits(rhs)?.checked_neg()?))
        }
        _ => None,
    }
}

/// `address`, moved by `steps` elements and counted from `index` instead, if the offset fits.
pub(crate) fn reindexed(address: Address, index: Operand, steps: i64) -> Option<Address> {
    let offset = steps.checked_mul(address.scale.into())?.checked_add(address.offset.into())?.try_into().ok()?;
    Some(Address { index, scale: if index == Operand::NONE { 0 } else { address.scale }, offset, ..address })
}

/// `outer`, whose base is `inner`, as one address.
pub(crate) fn joined(inner: Address, outer: Address) -> Option<Address> {
    let (offset, guard) = (inner.offset.checked_add(outer.offset)?, inner.guard.then(outer.guard));
    match (inner.index, outer.index) {
        (_, Operand::NONE) => Some(Address { offset, guard, ..inner }),
        (Operand::NONE, _) => Some(Address { base: inner.base, offset, guard, ..outer }),
        _ => None,
    }
}

/// One spelling for the addresses that are the same number, whatever guards them.
fn normalize(body: &Body, definitions: &Definitions, mut address: Address) -> Address {
    address.base = definitions.unguarded(address.base);
    for _ in 0..MAX_FOLDED {
        let Inst::AddressOf { address: inner, .. } = definitions.get(address.base) else { break };
        let Some(whole) = joined(inner, address) else { break };
        address = Address { base: definitions.unguarded(whole.base), ..whole };
    }
    address.guard = Guard::None;
    for _ in 0..MAX_FOLDED {
        let split = split_constant(body, definitions, address.index);
        let Some(moved) = split.and_then(|(index, steps)| reindexed(address, index, steps)) else { break };
        address = moved;
    }
    address
}
