//! Loads and stores as streams, and the tests that make it safe to run them side by side.
//!
//! Invariants:
//! - The kernel reads only what the loop would reach if its data never ended it, or else what lies within the length of a
//!   buffer. Where the data may end the loop, or an access is under a branch, only the second will do.
//! - No store reaches what another iteration of the same vector loads or stores.

use cerune_pir::abi::buffer;
use cerune_pir::vector::{Lanes, MOST_BYTES, ROW_BYTES, Step, Stream};
use cerune_pir::{Address, BinaryOp, Cond, Guard, Inst, Operand, Region, Test, Ty, Var};

use super::counters::Counter;
use super::lanes::NO_RANGE;
use super::walk::{Value, Walk};
use super::{Outcome, TOO_NARROW};
use crate::analysis::alias::{Place, joined};
use crate::guards::{can_point, is_unguarded_load};
use crate::passes::ranges::Interval;

const MOST_ARGUMENTS: usize = 24;
const SCATTERED: &str = "it does not walk its arrays in order";
const DEPENDENT: &str = "an iteration may use an element that another one stores";

/// `address` has a fixed base, and stands for `index` in the place of its own.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Pointer {
    address: Address,
    index: Counter,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pointer: Pointer,
    stream: Stream,
    /// What a store leaves there.
    stored: Option<Lanes>,
    is_under_branch: bool,
}

impl Walk<'_> {
    pub(super) fn pointer(&mut self, address: Address) -> Outcome<Pointer> {
        match self.value(address.base) {
            Value::Fixed(base) if can_point(base) && address.index != Operand::NONE => {
                let index = self.as_counter(address.index, Ty::I64).filter(|index| index.step > 0).ok_or(SCATTERED)?;
                Ok(Pointer { address: Address { base, ..address }, index })
            }
            Value::Pointer(inner) => Ok(Pointer { address: joined(inner.address, address).ok_or(SCATTERED)?, ..inner }),
            _ => Err(SCATTERED),
        }
    }

    pub(super) fn guard(&mut self, src: Operand) -> Outcome<Value> {
        match self.value(src) {
            // A pointer carries its own guard along.
            pointer @ Value::Pointer(_) => Ok(pointer),
            _ => Err("it looks into an enum, or follows a raw address"),
        }
    }

    fn is_fixed(&self, operand: Operand) -> bool {
        matches!(self.value(operand), Value::Fixed(_))
    }

    fn place(&self, region: Region, ty: Ty, address: Address) -> Place {
        self.aliases.place(self.body(), self.definitions, region, ty, address).anywhere_in_zone()
    }

    fn length(&mut self, base: Operand) -> Operand {
        self.compute(Ty::I64, |dst| Inst::Load {
            dst,
            region: Region::Length,
            address: Address::at(base, buffer::LENGTH),
        })
    }

    /// The index of the element that an address in a buffer lies in.
    fn element(&self, address: Address, index: Counter) -> Counter {
        let steps = (i64::from(address.offset) - i64::from(buffer::ELEMENTS)).div_euclid(address.scale.into());
        Counter { offset: index.offset + steps, ..index }
    }

    /// A load from one place, which `hoist` has left since it is guarded or follows a held variable.
    fn load_fixed(&mut self, dst: Var, region: Region, address: Address) -> Outcome<Value> {
        let (inst, place) = (Inst::Load { dst, region, address }, self.place(region, self.body().ty(dst), address));
        let body = self.body();
        let changes = |inst| match inst {
            Inst::Store { ty, region, address, .. } => {
                !place.is_frozen && self.place(region, ty, address).overlaps(&place)
            }
            _ => false,
        };
        if body
            .cfg
            .loop_blocks(self.form.id)
            .iter()
            .flat_map(|&block| &body.blocks[block].nodes)
            .any(|node| changes(node.inst))
        {
            return Err(DEPENDENT);
        }
        // A base that the loop has loaded or chosen may depend on a test within it.
        let base =
            Some(address.base).filter(|&base| self.homes.is_outside(body, self.form.id, base) && can_point(base));
        let base = base.ok_or("it reaches an array by way of another")?;
        if !is_unguarded_load(inst) {
            let index = self.as_counter(address.index, Ty::I64);
            let index =
                index.filter(|_| address.guard == Guard::Bounds && address.index != Operand::NONE && address.scale > 0);
            let element = self.element(address, index.ok_or("it looks into an enum or a fixed array at one place")?);
            let (element, length) = (self.first(element), self.length(base));
            self.require(Cond::Below, element, length);
        }
        Ok(self.hoist(inst))
    }

    fn access(&mut self, ty: Ty, region: Region, address: Address) -> Outcome<Access> {
        let pointer = self.pointer(address)?;
        let Pointer { address, index } = pointer;
        let scale = i64::from(address.scale);
        let offset = i32::try_from(i64::from(address.offset) + index.offset * scale)
            .ok()
            .filter(|offset| offset.abs() < 1 << 24);
        let stride = u32::try_from(index.step * scale).ok().filter(|&stride| (ty.size()..1 << 16).contains(&stride));
        let (offset, stride) = offset.zip(stride).ok_or(SCATTERED)?;
        if ty == Ty::Ptr || !matches!(region, Region::Value { .. } | Region::Any) {
            return Err("it works on strings or arrays, and not on their elements");
        }
        if ty.size() > self.kernel.width.into() {
            return Err(TOO_NARROW);
        }
        let start = Address { index: index.root, offset: 0, ..address };
        let start = self.compute(Ty::Ptr, |dst| Inst::AddressOf { dst, address: start.pinned() });
        let start = self.compute(Ty::Ptr, |dst| Inst::Guard { dst, src: start });
        let stream = Stream { argument: self.argument(start, Ty::Ptr), offset, stride, ty, region };
        if stream.has_gaps() && (ty.size() != self.kernel.width.into() || ty.size() < 4 || stride % ty.size() != 0) {
            return Err("it skips between fields that are narrower than its other numbers");
        }
        Ok(Access { pointer, stream, stored: None, is_under_branch: self.mask.is_some() })
    }

    /// What the iteration finds there, which it may have stored itself.
    fn current(&mut self, access: Access) -> Lanes {
        let is_same = |other: &&Access| Stream { region: access.stream.region, ..other.stream } == access.stream;
        let stored = self.accesses.iter().rev().filter(is_same).find_map(|other| other.stored);
        stored.unwrap_or_else(|| {
            self.accesses.push(access);
            self.step(Step::Load(access.stream))
        })
    }

    pub(super) fn load(&mut self, dst: Var, region: Region, address: Address) -> Outcome<Value> {
        if self.is_fixed(address.base) && self.is_fixed(address.index) {
            return self.load_fixed(dst, region, address);
        }
        let ty = self.body().ty(dst);
        let access = self.access(ty, region, address)?;
        let range = if ty.is_float() { NO_RANGE } else { Interval::of(ty) };
        self.number(|walk| walk.current(access), range).map(Value::Lanes)
    }

    /// A lane that does not come here stores what it found. The loop has no `Unshare`, so the buffer is its own on every
    /// way through, and no one can tell.
    pub(super) fn store(&mut self, ty: Ty, region: Region, address: Address, value: Operand) -> Outcome<()> {
        if self.is_fixed(address.base) && self.is_fixed(address.index) {
            return Err("each iteration stores to the same place");
        }
        let access = self.access(ty, region, address)?;
        let mut lanes = self.lanes(value, ty)?.lanes;
        if let Some(mask) = self.mask {
            let old = self.current(access);
            lanes = self.select(mask, lanes, old);
        }
        self.accesses.retain(|other| other.stream != access.stream || other.stored.is_none() || other.is_under_branch);
        self.accesses.push(Access { stored: Some(lanes), ..access });
        Ok(())
    }

    pub(super) fn settle_accesses(&mut self, is_speculative: bool) -> Outcome<()> {
        let accesses = self.accesses.clone();
        if accesses.is_empty() || self.arguments.len() > MOST_ARGUMENTS {
            return Err(if accesses.is_empty() { "it walks no array" } else { "it uses too many arrays and numbers" });
        }
        // What a lane has tested of a counter may be why an index has no check of its own.
        let has_step = |is_wanted: fn(&Step) -> bool| self.kernel.steps.rows.iter().any(is_wanted);
        let tests_counters =
            has_step(|step| *step == Step::Iteration) && has_step(|step| matches!(step, Step::Refuse(_)));
        for access in accesses.iter().filter(|access| is_speculative || tests_counters || access.is_under_branch) {
            self.keep_in_bounds(access.pointer)?;
        }
        for (position, store) in accesses.iter().enumerate() {
            let Some(lanes) = store.stored else { continue };
            for (_, other) in accesses.iter().enumerate().filter(|&(other, _)| other != position) {
                self.keep_apart(store, other)?;
            }
            self.kernel.steps.push(Step::Store(store.stream, lanes));
        }
        let stride =
            accesses.iter().map(|access| access.stream).filter(Stream::has_gaps).map(|stream| stream.stride).min();
        if let Some((stride, count)) = stride.zip(self.count) {
            // A row reaches into what the next iterations would access.
            self.count = Some(self.scalar_with(BinaryOp::Sub, count, ROW_BYTES.div_ceil(stride).into()));
        }
        Ok(())
    }

    fn keep_in_bounds(&mut self, Pointer { address, index }: Pointer) -> Outcome<()> {
        if address.guard != Guard::Bounds || !self.homes.is_outside(self.body(), self.form.id, address.base) {
            return Err("it might read past the end of a fixed array, or into the wrong variant");
        }
        let (element, length) = (self.element(address, index), self.length(address.base));
        let named = self.out.body.function.new_var(Ty::I64);
        self.define(named, Value::Counter(element));
        let is_bounded = self.bound_by(Test { cond: Cond::Below, ty: Ty::I64, lhs: named.into(), rhs: length });
        if is_bounded { Ok(()) } else { Err(SCATTERED) }
    }

    fn keep_apart(&mut self, store: &Access, other: &Access) -> Outcome<()> {
        let (ours, theirs) = (store.stream, other.stream);
        let lanes = i64::from(MOST_BYTES / u32::from(self.kernel.width));
        let (stride, distance) = (i64::from(ours.stride), i64::from(ours.offset) - i64::from(theirs.offset));
        if (ours.argument, ours.stride) == (theirs.argument, theirs.stride) {
            let is_same = distance == 0 && ours.ty == theirs.ty;
            let meets = |later: i64| {
                (1 - i64::from(ours.ty.size())..theirs.ty.size().into()).contains(&(distance - later * stride))
            };
            // A load of what a later iteration stores comes first, as it should. Rows are stored whole, so then all must
            // lie in one element.
            let earliest = if other.stored.is_some() { 1 - lanes } else { 0 };
            let is_harmful =
                (earliest..lanes).any(meets) || ours.has_gaps() && (distance.abs() >= stride || !theirs.has_gaps());
            return if is_harmful && !is_same { Err(DEPENDENT) } else { Ok(()) };
        }
        let [mut written, read] =
            [store, other].map(|access| self.place(access.stream.region, access.stream.ty, access.pointer.address));
        if ours.has_gaps() {
            written = self.place(Region::Any, ours.ty, store.pointer.address);
        }
        if read.is_frozen || !written.overlaps(&read) {
            return Ok(());
        }
        let [to, from] = [ours, theirs].map(|stream| self.address_as_number(stream.argument));
        let gap = self.scalar(BinaryOp::Sub, to, from);
        let gap = self.scalar_with(BinaryOp::Add, gap, distance);
        // With unlike strides, the two draw nearer as they go.
        let count = self.count.ok_or("no counter bounds it")?;
        let reach = if ours.stride == theirs.stride {
            self.out.body.constant(lanes * stride + i64::from(2 * ROW_BYTES))
        } else {
            let most = self.out.body.constant(1 << 40);
            self.require(Cond::Below, count, most);
            let bytes = self.scalar_with(BinaryOp::Mul, count, ours.stride.max(theirs.stride).into());
            self.scalar_with(BinaryOp::Add, bytes, (2 * ROW_BYTES).into())
        };
        let (shifted, span) = (self.scalar(BinaryOp::Add, gap, reach), self.scalar(BinaryOp::Add, reach, reach));
        self.require(Cond::NotBelow, shifted, span);
        Ok(())
    }

    fn address_as_number(&mut self, argument: u8) -> Operand {
        let (pointer, _) = self.arguments[usize::from(argument - cerune_pir::vector::FIRST_ARGUMENT)];
        let number = self.convert(pointer, Ty::Ptr, Ty::U64);
        self.convert(number, Ty::U64, Ty::I64)
    }
}
