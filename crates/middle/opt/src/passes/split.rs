//! Splits small slots into variables, one for each scalar in them, and copies of such slots into copies of those.
//!
//! A slot is split if all that reaches it is at fixed offsets. Its *pieces* come from its loads and stores, and from
//! the slots that it is copied to or from. Where accesses overlap in different types, as the variants of an enum do,
//! one unsigned piece holds them all. Around a call that is given part of the slot, those pieces go through memory.
//!
//! Invariant: the pieces of a slot are aligned and apart, and cover each byte that is both written and read.

use std::mem::take;

use cerune_base::{Symbol, Table};
use cerune_pir::{
    Address, BinaryOp, BlockId, Guard, Inst, Operand, OperandKind, ParamKind, Region, SlotId, Ty, Var, Variable,
};

use super::Context;
use crate::body::{Body, Node};
use crate::emitter::Emitter;
use crate::guards::stand_in;

pub(super) const MAX_SLOT: u32 = u128::BITS;
/// More bytes than this, of which nothing is known but that they are copied, are better left to a wide copy.
const MAX_UNTYPED: u32 = 32;
/// A slot of which a call is given more than this stays in memory.
const MAX_PASSED: i64 = 32;

/// Part of a slot.
#[derive(Clone, Copy)]
struct Span {
    slot: SlotId,
    offset: u32,
    size: u32,
    /// All that the way to it depends on.
    guard: Guard,
}

/// An argument that points into a slot, and what the callee may do there.
#[derive(Clone, Copy)]
struct Passed {
    arg: Operand,
    /// `None` if it may reach anything.
    size: Option<i64>,
    is_read: bool,
    is_written: bool,
}

fn mask(offset: u32, size: u32) -> u128 {
    u128::MAX.unbounded_shr(MAX_SLOT.saturating_sub(size)).unbounded_shl(offset)
}

fn unsigned(size: u32) -> Ty {
    [Ty::U8, Ty::U16, Ty::U32, Ty::U64][size.ilog2() as usize]
}

#[derive(Clone, Copy)]
struct Piece {
    offset: u32,
    ty: Ty,
    var: Var,
}

impl Piece {
    fn mask(self) -> u128 {
        mask(self.offset, self.ty.size())
    }
}

#[derive(Clone)]
struct Partition {
    is_split: bool,
    pieces: Vec<Piece>,
    /// One bit for each byte.
    written: u128,
    read: u128,
    /// The bytes before which a copy or a call starts or ends.
    cuts: u128,
    /// Copies between this slot, the first of each pair, and another; and whether this one is the target.
    links: Vec<(Span, Span, bool)>,
    /// The block that dominates all accesses.
    top: BlockId,
}

impl Partition {
    fn add(&mut self, offset: u32, ty: Ty) -> bool {
        let new = Piece { offset, ty, var: Var::NONE };
        if !offset.is_multiple_of(ty.size()) {
            return take(&mut self.is_split);
        }
        let overlapping = self.pieces.iter().filter(|piece| piece.mask() & new.mask() != 0);
        let merged = match overlapping.max_by_key(|piece| piece.ty.size()) {
            None => new,
            Some(old) if old.ty == ty => return false,
            Some(&old) if old.ty.size() >= ty.size() && old.ty == unsigned(old.ty.size()) => return false,
            Some(&old) if old.ty.size() >= ty.size() => Piece { ty: unsigned(old.ty.size()), ..old },
            Some(_) => Piece { ty: unsigned(ty.size()), ..new },
        };
        self.pieces.retain(|piece| piece.mask() & merged.mask() == 0);
        self.pieces.push(merged);
        true
    }

    fn cut(&mut self, span: Span) {
        self.cuts |= mask(span.offset, 1) | mask(span.offset + span.size, 1);
    }

    fn is_cut(&self, offset: u32, size: u32) -> bool {
        self.cuts & mask(offset + 1, size - 1) != 0
    }

    fn within(&self, span: Span) -> Vec<Piece> {
        self.pieces.iter().copied().filter(|piece| piece.mask() & mask(span.offset, span.size) != 0).collect()
    }

    /// Adds pieces for the bytes that only pass through.
    fn fill_gaps(&mut self) {
        let mut gaps = self.pieces.iter().fold(self.written & self.read, |gaps, piece| gaps & !piece.mask());
        self.is_split &= gaps.count_ones() <= MAX_UNTYPED;
        while gaps != 0 && self.is_split {
            let offset = gaps.trailing_zeros();
            let fits = |&size: &u32| {
                offset.is_multiple_of(size) && mask(offset, size) & !gaps == 0 && !self.is_cut(offset, size)
            };
            let size = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
            self.add(offset, unsigned(size));
            gaps &= !mask(offset, size);
        }
    }
}

pub(super) fn run(body: &mut Body, context: &Context) -> bool {
    if body.function.slots.is_empty() {
        return false;
    }
    let partition = |slot: &cerune_pir::Slot| Partition {
        is_split: slot.size <= MAX_SLOT,
        pieces: Vec::new(),
        written: 0,
        read: 0,
        cuts: 0,
        links: Vec::new(),
        top: BlockId::NONE,
    };
    let partitions = body.function.slots.rows.iter().map(partition).collect();
    let mut splitter = Splitter { context, partitions, addresses: Table::filled(body.function.vars.len(), None) };
    for &block in body.cfg.order() {
        splitter.survey(body, block);
    }
    splitter.settle();
    if !splitter.partitions.rows.iter().any(|partition| partition.is_split && partition.top != BlockId::NONE) {
        return false;
    }
    splitter.rewrite(body);
    body.restore_ssa();
    true
}

struct Splitter<'a> {
    context: &'a Context<'a>,
    partitions: Table<SlotId, Partition>,
    /// The variables that hold an address within a slot.
    addresses: Table<Var, Option<Span>>,
}

impl Splitter<'_> {
    fn root(&self, pointer: Operand) -> Option<Span> {
        match pointer.kind() {
            OperandKind::Slot(slot) => Some(Span { slot, offset: 0, size: 0, guard: Guard::None }),
            OperandKind::Var(var) => *self.addresses.get(var)?,
            _ => None,
        }
    }

    /// `size` bytes at `address`, if they lie at a fixed place in a slot that is to be split.
    fn span(&self, address: Address, size: Option<i64>) -> Option<Span> {
        let Span { slot, offset, guard, .. } = self.root(address.base).filter(|_| address.index == Operand::NONE)?;
        let (offset, size) = (offset.checked_add_signed(address.offset)?, u32::try_from(size?).ok()?);
        let span = Span { slot, offset, size, guard: guard.then(address.guard) };
        (self.partitions[slot].is_split && offset.checked_add(size)? <= MAX_SLOT).then_some(span)
    }

    fn escape(&mut self, pointer: Operand) {
        if let Some(Span { slot, .. }) = self.root(pointer) {
            self.partitions[slot].is_split = false;
        }
    }

    fn access(&mut self, body: &Body, block: BlockId, address: Address, size: Option<i64>) -> Option<Span> {
        let span =
            self.span(address, size).filter(|span| span.offset + span.size <= body.function.slots[span.slot].size);
        match span {
            Some(Span { slot, .. }) => {
                let top = &mut self.partitions[slot].top;
                *top = top.get().map_or(block, |top| body.cfg.common_dominator(top, block));
            }
            None => self.escape(address.base),
        }
        span
    }

    fn mark(&mut self, span: Span, is_written: bool) -> &mut Partition {
        let partition = &mut self.partitions[span.slot];
        *(if is_written { &mut partition.written } else { &mut partition.read }) |= mask(span.offset, span.size);
        partition
    }

    /// The arguments of a call that point into a slot.
    fn by_address(&self, body: &Body, inst: Inst) -> Vec<Passed> {
        let Inst::Call { func, args, .. } = inst else { return Vec::new() };
        let callee = self.context.graph.summary(func);
        let args = body.function.operands[args].iter().zip(&callee.params).enumerate();
        let describe = |(position, (&arg, &(kind, _))): (usize, (&Operand, &(ParamKind, Ty)))| {
            let start = self.root(arg)?;
            let size = match kind {
                ParamKind::Exclusive { size } | ParamKind::ReadOnly { size } => Some(size),
                ParamKind::Plain if callee.is_counter => Some(body.function.slots[start.slot].size - start.offset),
                ParamKind::Plain | ParamKind::Borrowed => None,
            };
            let (is_read, is_written) = (position < callee.inputs().len(), matches!(kind, ParamKind::Exclusive { .. }));
            Some(Passed { arg, size: size.map(i64::from), is_read, is_written })
        };
        args.filter_map(describe).collect()
    }

    fn survey(&mut self, body: &Body, block: BlockId) {
        let start = |pointer| Address::at(pointer, 0);
        for &Node { inst, .. } in body.blocks[block].nodes.iter().chain([&body.blocks[block].exit]) {
            match inst {
                Inst::AddressOf { dst, address } => self.addresses[dst] = self.access(body, block, address, Some(0)),
                Inst::Guard { dst, src } => {
                    self.addresses[dst] = self.access(body, block, start(src).pinned(), Some(0))
                }
                Inst::Load { dst, address, .. } => {
                    if let Some(span) = self.access(body, block, address, Some(body.ty(dst).size().into())) {
                        self.mark(span, false).add(span.offset, body.ty(dst));
                    }
                }
                Inst::Store { ty, address, value, .. } => {
                    self.escape(value);
                    if let Some(span) = self.access(body, block, address, Some(ty.size().into())) {
                        self.mark(span, true).add(span.offset, ty);
                    }
                }
                Inst::MoveBytes { to, from, size, may_overlap: false } => {
                    let [to, from] = [to, from].map(|end| self.access(body, block, start(end), body.bits(size)));
                    for (end, other, is_target) in [(to, from, true), (from, to, false)] {
                        let Some(end) = end else { continue };
                        self.partitions[end.slot].cut(end);
                        match other {
                            Some(other) => self.partitions[end.slot].links.push((end, other, is_target)),
                            None => _ = self.mark(end, is_target),
                        }
                    }
                }
                Inst::FillBytes { to, byte: Operand::ZERO, size } => {
                    if let Some(span) = self.access(body, block, start(to), body.bits(size)) {
                        self.mark(span, true).cut(span);
                    }
                }
                Inst::Call { .. } => {
                    for Passed { arg, size, is_read, is_written } in self.by_address(body, inst) {
                        let is_worthwhile = |&size: &i64| size <= MAX_PASSED || body.blocks[block].is_dead_end();
                        if let Some(span) = self.access(body, block, start(arg), size.filter(is_worthwhile)) {
                            self.mark(span, !is_read).cut(span);
                            self.mark(span, is_written);
                        }
                    }
                }
                _ => body.function.each_operand(inst, |operand| self.escape(operand)),
            }
        }
        body.blocks[block].args.iter().for_each(|&arg| self.escape(arg));
    }

    fn settle(&mut self) {
        for partition in self.partitions.rows.iter_mut().filter(|partition| !partition.is_split) {
            (partition.written, partition.read) = (u128::MAX, u128::MAX);
        }
        self.spread();
        self.partitions.rows.iter_mut().for_each(Partition::fill_gaps);
        self.spread();
        for partition in &mut self.partitions.rows {
            partition.pieces.sort_by_key(|piece| piece.offset);
            partition.is_split &= !partition.pieces.iter().any(|piece| partition.is_cut(piece.offset, piece.ty.size()));
            // The bits of another variant may pass through a piece, and a narrow pointer would lose some.
            let is_copied = partition.cuts != 0 && self.context.has_narrow_pointers();
            partition
                .pieces
                .iter_mut()
                .filter(|piece| is_copied && piece.ty == Ty::Ptr)
                .for_each(|piece| piece.ty = Ty::U64);
        }
    }

    /// Carries pieces both ways along copies, written bytes forward and read bytes backward.
    fn spread(&mut self) {
        let mut pending: Vec<_> = self.partitions.ids().collect();
        while let Some(slot) = pending.pop() {
            for index in 0..self.partitions[slot].links.len() {
                let partition = &self.partitions[slot];
                let (ours, theirs, is_target) = partition.links[index];
                let carried = if is_target { partition.read } else { partition.written } & mask(ours.offset, ours.size);
                let carried = carried.unbounded_shr(ours.offset).unbounded_shl(theirs.offset);
                let mut pieces = partition.within(ours);
                pieces.retain(|piece| piece.mask() & !mask(ours.offset, ours.size) == 0);
                let other = &mut self.partitions[theirs.slot];
                let bytes = if is_target { &mut other.read } else { &mut other.written };
                let mut is_changed = carried & !*bytes != 0;
                *bytes |= carried;
                for piece in pieces {
                    is_changed |= other.add(piece.offset - ours.offset + theirs.offset, piece.ty);
                }
                pending.extend(is_changed.then_some(theirs.slot));
            }
        }
    }

    fn rewrite(&mut self, body: &mut Body) {
        let mut starts = Table::<BlockId, Vec<Var>>::filled(body.blocks.len(), Vec::new());
        for slot in self.partitions.ids() {
            let (partition, name) = (&mut self.partitions[slot], body.function.slots[slot].name);
            let is_whole = partition.pieces.len() == 1;
            for piece in partition.pieces.iter_mut().filter(|_| partition.is_split && partition.top != BlockId::NONE) {
                let name =
                    name.map(|name| if is_whole { name } else { Symbol::intern(&format!("{name}_{}", piece.offset)) });
                piece.var = body.function.vars.push(Variable { ty: piece.ty, name });
                starts[partition.top].push(piece.var);
            }
        }
        let mut is_touched = Table::<SlotId, bool>::filled(self.partitions.len(), false);
        for block in body.cfg.order().to_vec() {
            let nodes = take(&mut body.blocks[block].nodes);
            let mut out = Emitter::new(body, block, nodes.len());
            // The fields of another variant are never assigned, but may be copied.
            starts[block].iter().for_each(|&dst| out.push(Inst::Copy { dst, src: Operand::ZERO }));
            for node in nodes {
                out.origin = node.origin;
                self.rewrite_inst(&mut out, node.inst, &mut is_touched);
            }
            out.finish();
        }
    }

    fn rewrite_inst(&self, out: &mut Emitter, inst: Inst, is_touched: &mut Table<SlotId, bool>) {
        let start = |pointer| Address::at(pointer, 0);
        let piece_at = |span: Span| self.partitions[span.slot].within(span)[0];
        let mut touch = |span: Span| std::mem::replace(&mut is_touched[span.slot], true);
        match inst {
            Inst::Load { dst, address, .. } if let Some(span) = self.span(address, Some(1)) => {
                out.read(dst, piece_at(span), span.offset, span.guard);
            }
            Inst::Store { ty, address, value, .. } if let Some(span) = self.span(address, Some(1)) => {
                touch(span);
                out.insert(piece_at(span), span.offset, ty, value);
            }
            Inst::FillBytes { to, size, .. } if let Some(span) = self.span(start(to), out.body.bits(size)) => {
                touch(span);
                self.partitions[span.slot]
                    .within(span)
                    .iter()
                    .for_each(|piece| out.push(Inst::Copy { dst: piece.var, src: Operand::ZERO }));
            }
            Inst::MoveBytes { to, from, size, may_overlap: false } => {
                let spans = [to, from].map(|end| self.span(start(end), out.body.bits(size)));
                spans[0].map(touch);
                match spans {
                    [Some(to), Some(from)] => {
                        for piece in self.partitions[to.slot].within(to) {
                            let offset = piece.offset - to.offset + from.offset;
                            out.read(piece.var, piece_at(Span { offset, size: 1, ..from }), offset, from.guard);
                        }
                    }
                    [Some(to), None] => self.load(out, to, from),
                    [None, Some(from)] => self.store(out, from, to),
                    [None, None] => out.push(inst),
                }
            }
            _ => {
                let with_span = |passed: Passed| Some((passed, self.span(start(passed.arg), passed.size)?));
                let all: Vec<_> = self.by_address(out.body, inst).into_iter().filter_map(with_span).collect();
                for &(passed, span) in &all {
                    if touch(span) && passed.is_read {
                        self.store(out, span, passed.arg);
                    }
                }
                out.push(inst);
                for &(passed, span) in all.iter().filter(|(passed, _)| passed.is_written) {
                    self.load(out, span, passed.arg);
                }
            }
        }
    }

    fn load(&self, out: &mut Emitter, span: Span, from: Operand) {
        for piece in self.partitions[span.slot].within(span) {
            let address = Address::at(from, (piece.offset - span.offset) as i32);
            out.push(Inst::Load { dst: piece.var, region: Region::Bytes, address });
        }
    }

    fn store(&self, out: &mut Emitter, span: Span, to: Operand) {
        let partition = &self.partitions[span.slot];
        for piece in partition.within(span).into_iter().filter(|piece| piece.mask() & partition.written != 0) {
            let address = Address::at(to, (piece.offset - span.offset) as i32);
            let value = out.body.twin(piece.var);
            out.read(value, piece, piece.offset, span.guard);
            out.push(Inst::Store { ty: piece.ty, region: Region::Bytes, address, value: value.into() });
        }
    }
}

impl Emitter<'_> {
    /// The same bits in another type, through unsigned ones; they are cut or filled with zeros to fit.
    fn reinterpret(&mut self, mut src: Operand, mut from: Ty, to: Ty) -> Operand {
        for next in [unsigned(from.size()), unsigned(to.size()), to] {
            if from == to {
                break;
            }
            let is_bitcast = from.is_float() || next.is_float();
            src = self.value(next, |dst| {
                if is_bitcast { Inst::Bitcast { dst, from, src } } else { Inst::Convert { dst, from, src } }
            });
            from = next;
        }
        src
    }

    /// Does as a load with this guard would. A pointer that comes out of an untyped piece always needs one.
    fn read(&mut self, dst: Var, piece: Piece, offset: u32, guard: Guard) {
        let ty = self.body.ty(dst);
        let whole = match 8 * i64::from(offset - piece.offset) {
            0 => piece.var.into(),
            shift => self.with_constant(BinaryOp::Shr, piece.ty, piece.var.into(), shift),
        };
        let src = self.reinterpret(whole, piece.ty, ty);
        self.push(stand_in(self.body, dst, if piece.ty == ty { guard } else { Guard::Path }, src));
    }

    fn insert(&mut self, piece: Piece, offset: u32, ty: Ty, value: Operand) {
        let mut src = self.reinterpret(value, ty, piece.ty);
        if ty.size() < piece.ty.size() {
            let shift = 8 * i64::from(offset - piece.offset);
            let rhs = self.with_constant(BinaryOp::Shl, piece.ty, src, shift);
            let lhs = self.with_constant(BinaryOp::And, piece.ty, piece.var.into(), !(((1 << ty.bits()) - 1) << shift));
            src = self.value(piece.ty, |dst| Inst::Binary { op: BinaryOp::Or, dst, lhs, rhs });
        }
        self.push(Inst::Copy { dst: piece.var, src });
    }
}
