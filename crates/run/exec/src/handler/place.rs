//! Finding places, and reading and writing the words in them. No count is touched on the way.

use cerune_base::ValueId;

use super::{Action, Code, Evaluate, Frame, Maker, Operand, Slot, deliver};
use crate::fault::Fault;
use crate::machine::{Escape, Flow, HandlerMachine, Site};
use crate::value::{Address, Buffer, Constants, Kind, ValueShape, ValueShapes, WORD, Width};

/// A borrowed value up to this size is copied bit for bit, which is quicker to read than a pointer to it.
pub const LARGEST_INLINE_VIEW: usize = 4 * WORD;

/// Says how to find a value. Each handler that is made from it finds the value anew, evaluating any index.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    root: Root<'a>,
    offset: usize,
    pub shape: &'a ValueShape<'a>,
    /// Whether it has only the `stride` of its shape to itself, and not the whole words of a slot.
    is_packed: bool,
}

#[derive(Clone, Copy)]
enum Root<'a> {
    Frame,
    /// The address is in this slot.
    Pointer(usize),
    Static(Address),
    Element(&'a Element<'a, Place<'a>, Operand<'a>>),
}

impl<'a> Place<'a> {
    fn new(root: Root<'a>, offset: usize, shape: &'a ValueShape<'a>) -> Self {
        Self { root, offset, shape, is_packed: false }
    }

    pub fn slot(offset: usize, shape: &'a ValueShape<'a>) -> Self {
        Self::new(Root::Frame, offset, shape)
    }

    pub fn pointer(slot: usize, shape: &'a ValueShape<'a>) -> Self {
        Self { is_packed: shape.is_narrow(), ..Self::new(Root::Pointer(slot), 0, shape) }
    }

    /// A value that something else holds. [`Maker::borrow`] fills the slot.
    pub fn view(slot: usize, shape: &'a ValueShape<'a>) -> Self {
        if shape.size <= LARGEST_INLINE_VIEW { Self::slot(slot, shape) } else { Self::pointer(slot, shape) }
    }

    pub fn constant(
        constants: &mut Constants<'a>,
        shapes: &mut ValueShapes<'a>,
        value: ValueId,
        shape: &'a ValueShape<'a>,
    ) -> Self {
        Self::new(Root::Static(constants.get(shapes, value, shape)), 0, shape)
    }

    /// A field of a struct, whose one variant is 0, or of an enum that holds this variant.
    pub fn field(self, variant: u32, field: u32) -> Self {
        let field = self.shape.variant(variant).fields[field as usize];
        Self { root: self.root, offset: self.offset + field.offset, shape: field.shape, is_packed: field.is_packed }
    }

    pub fn is_packed(self) -> bool {
        self.is_packed
    }

    /// Of a plain value, or of the tag of another enum.
    pub(super) fn width(self) -> Width {
        self.shape.width_where(self.is_packed)
    }

    /// The offset in the frame, if the value lies there.
    pub fn as_slot(self) -> Option<usize> {
        matches!(self.root, Root::Frame).then_some(self.offset)
    }

    /// The same, unless it is packed.
    pub fn as_whole_slot(self) -> Option<usize> {
        self.as_slot().filter(|_| !self.is_packed)
    }

    /// Where a slot or pointer lies in the frame.
    pub fn frame_offset(self) -> usize {
        if let Root::Pointer(slot) = self.root { slot } else { self.offset }
    }

    /// What a slot or pointer takes of the frame.
    pub fn frame_bytes(self) -> usize {
        if self.as_slot().is_some() { self.shape.size } else { WORD }
    }

    pub fn is_constant(self) -> bool {
        matches!(self.root, Root::Static(_))
    }

    /// Whether finding it evaluates an index.
    pub fn is_indexed(self) -> bool {
        matches!(self.root, Root::Element(_))
    }

    /// The same value, once `slot` holds its address.
    pub fn through(self, slot: usize) -> Self {
        Self { root: Root::Pointer(slot), offset: 0, ..self }
    }
}

pub trait Locate<'a>: Copy + 'a {
    fn locate(&self, machine: &mut HandlerMachine<'a>, frame: Frame) -> Flow<Address>;
}

/// Finds any place.
#[derive(Clone, Copy)]
pub enum Locator<'a> {
    Frame(usize),
    Pointer(Pointer),
    Static(Address),
    Computed(Code<'a>),
}

impl<'a> Locate<'a> for Locator<'a> {
    #[inline(always)]
    fn locate(&self, machine: &mut HandlerMachine<'a>, frame: Frame) -> Flow<Address> {
        match *self {
            Self::Frame(offset) => Ok(frame.plus(offset)),
            Self::Pointer(pointer) => pointer.locate(machine, frame),
            Self::Static(address) => Ok(address),
            Self::Computed(code) => code(machine, frame).map(Address::from_word),
        }
    }
}

impl<'a> Locate<'a> for Slot {
    #[inline(always)]
    fn locate(&self, _: &mut HandlerMachine<'a>, frame: Frame) -> Flow<Address> {
        Ok(frame.plus(self.0))
    }
}

#[derive(Clone, Copy)]
pub struct Pointer {
    slot: usize,
    offset: usize,
}

impl<'a> Locate<'a> for Pointer {
    #[inline(always)]
    fn locate(&self, _: &mut HandlerMachine<'a>, frame: Frame) -> Flow<Address> {
        Ok(Address::from_word(frame.word(self.slot)).plus(self.offset))
    }
}

#[derive(Clone, Copy)]
struct Element<'a, Array, Index> {
    array: Array,
    index: Index,
    stride: usize,
    /// Of a fixed array; 0 for a buffer.
    length: usize,
    unshares: bool,
    shape: &'a ValueShape<'a>,
    site: Site<'a>,
}

impl<'a, A, I> Element<'a, A, I> {
    /// The same element and then `offset` bytes on, with other means of finding the array and the index.
    fn with<const IS_BUFFER: bool, Array, Index>(
        &self,
        array: Array,
        index: Index,
        offset: usize,
    ) -> Indexed<'a, IS_BUFFER, Array, Index> {
        let Self { stride, length, unshares, shape, site, .. } = *self;
        Indexed { element: Element { array, index, stride, length, unshares, shape, site }, offset }
    }
}

#[derive(Clone, Copy)]
struct Indexed<'a, const IS_BUFFER: bool, Array, Index> {
    element: Element<'a, Array, Index>,
    offset: usize,
}

impl<'a, const IS_BUFFER: bool, A: Locate<'a>, I: Evaluate<'a>> Locate<'a> for Indexed<'a, IS_BUFFER, A, I> {
    #[inline(always)]
    fn locate(&self, machine: &mut HandlerMachine<'a>, frame: Frame) -> Flow<Address> {
        let element = &self.element;
        let array = element.array.locate(machine, frame)?;
        let index = element.index.evaluate(machine, frame)?;
        let buffer = || unsafe { Buffer::at(array) };
        let length = if IS_BUFFER { buffer().length() } else { element.length };
        if index >= length as u64 {
            return Err(out_of_bounds(machine, &element.site, index, length));
        }
        if IS_BUFFER && element.unshares && !buffer().is_unique() {
            unsafe { unshare(machine, &element.site, array, element.shape)? };
        }
        let first = if IS_BUFFER { buffer().elements() } else { array };
        Ok(first.plus(index as usize * element.stride + self.offset))
    }
}

#[cold]
#[inline(never)]
fn out_of_bounds<'a>(machine: &mut HandlerMachine<'a>, site: &Site<'a>, index: u64, length: usize) -> Escape {
    machine.halt(*site, Fault::index(index, length))
}

#[cold]
#[inline(never)]
unsafe fn unshare<'a>(
    machine: &mut HandlerMachine<'a>,
    site: &Site<'a>,
    array: Address,
    shape: &'a ValueShape<'a>,
) -> Flow<()> {
    unsafe { machine.heap.reserve(array, shape, 0) }.map(drop).map_err(|code| machine.halt(*site, code.into()))
}

/// Makes a handler from whichever means of finding a place suits it best.
pub(super) trait PlaceUser<'a> {
    fn make(self, maker: Maker<'a>, place: impl Locate<'a>) -> Code<'a>;
}

/// Declares a [`PlaceUser`] with these fields and applies it, as a closure that is generic over `$found` would be.
macro_rules! with_place {
    ($maker:expr, $place:expr, [$($field:ident: $ty:ty),*], |$inner:ident, $found:ident| $body:expr) => {{
        struct User<'a>($($ty,)* std::marker::PhantomData<&'a ()>);
        impl<'a> $crate::handler::place::PlaceUser<'a> for User<'a> {
            fn make(self, $inner: Maker<'a>, $found: impl $crate::handler::Locate<'a>) -> Code<'a> {
                let Self($($field,)* _) = self;
                $body
            }
        }
        $maker.specialize($place, User($($field,)* std::marker::PhantomData))
    }};
}
pub(super) use with_place;

impl<'a> Maker<'a> {
    /// An element of an array or string, checked against its length. One that is to be written `unshares` the array.
    pub fn element(self, array: Place<'a>, index: Operand<'a>, unshares: bool) -> Place<'a> {
        let (shape, element) = (array.shape, array.shape.element());
        let length = if let Kind::Fixed { length } = shape.kind { length } else { 0 };
        let (root, offset) = match index {
            Operand::Const(index) if index < length as u64 => {
                (array.root, array.offset + index as usize * element.stride)
            }
            _ => {
                let (stride, site) = (element.stride, self.site);
                (Root::Element(self.arena.alloc(Element { array, index, stride, length, unshares, shape, site })), 0)
            }
        };
        Place { root, offset, shape: element, is_packed: element.is_narrow() }
    }

    /// A word that no variable holds, for what takes only places.
    pub fn constant(self, word: u64, shape: &'a ValueShape<'a>) -> Place<'a> {
        assert!(shape.is_plain);
        Place::new(Root::Static(Address::of(self.arena.alloc([word.into()]))), 0, shape)
    }

    pub fn locator(self, place: Place<'a>) -> Locator<'a> {
        match place.root {
            Root::Frame => Locator::Frame(place.offset),
            Root::Pointer(slot) => Locator::Pointer(Pointer { slot, offset: place.offset }),
            Root::Static(value) => Locator::Static(value.plus(place.offset)),
            Root::Element(_) => Locator::Computed(with_place!(self, place, [], |maker, place| {
                maker.code(move |machine, frame| place.locate(machine, frame).map(Address::to_word))
            })),
        }
    }

    pub(super) fn specialize(self, place: Place<'a>, user: impl PlaceUser<'a>) -> Code<'a> {
        let Root::Element(element) = place.root else { return user.make(self, self.locator(place)) };
        let (array, offset) = (element.array, place.offset);
        match (array.root, element.index, element.length) {
            (Root::Frame, Operand::Slot(index), 0) => {
                user.make(self, element.with::<true, _, _>(Slot(array.offset), Slot(index), offset))
            }
            (Root::Frame, Operand::Slot(index), _) => {
                user.make(self, element.with::<false, _, _>(Slot(array.offset), Slot(index), offset))
            }
            (Root::Frame, Operand::Code(index), 0) => {
                user.make(self, element.with::<true, _, _>(Slot(array.offset), index, offset))
            }
            (Root::Pointer(slot), Operand::Slot(index), 0) => {
                user.make(self, element.with::<true, _, _>(Pointer { slot, offset: array.offset }, Slot(index), offset))
            }
            (Root::Element(outer), Operand::Slot(index), 0)
                if let (Some(rows), Operand::Slot(row), 0) = (outer.array.as_slot(), outer.index, outer.length) =>
            {
                let row = outer.with::<true, _, _>(Slot(rows), Slot(row), array.offset);
                user.make(self, element.with::<true, _, _>(row, Slot(index), offset))
            }
            (_, index, 0) => user.make(self, element.with::<true, _, _>(self.locator(array), index, offset)),
            (_, index, _) => user.make(self, element.with::<false, _, _>(self.locator(array), index, offset)),
        }
    }

    /// Finds the place for the sake of its checks.
    pub fn check(self, place: Place<'a>) -> Option<Action<'a>> {
        if let Locator::Computed(code) = self.locator(place) { Some(Action::Run(code)) } else { None }
    }

    pub fn address(self, place: Place<'a>, dest: usize) -> Action<'a> {
        Action::Run(with_place!(self, place, [dest: usize], |maker, place| {
            maker.code(move |machine, frame| deliver(frame, dest, place.locate(machine, frame)?.to_word()))
        }))
    }

    /// A plain value, or the variant of an enum.
    pub fn load(self, place: Place<'a>, dest: usize) -> Operand<'a> {
        let width = place.width();
        match (place.root, width) {
            (Root::Frame, Width::Word) => return Operand::Slot(place.offset),
            // SAFETY: a constant is written when its place is made, and a part lies within it.
            (Root::Static(value), _) => return Operand::Const(unsafe { width.load(value.plus(place.offset)) }),
            _ => {}
        }
        Operand::Code(with_place!(self, place, [width: Width, dest: usize], |maker, place| match width {
            Width::Word => maker.code(move |machine, frame| unsafe { deliver(frame, dest, place.locate(machine, frame)?.read()) }),
            Width::U8 => maker.code(move |machine, frame| unsafe {
                deliver(frame, dest, Width::U8.load(place.locate(machine, frame)?))
            }),
            _ => maker.code(move |machine, frame| unsafe { deliver(frame, dest, width.load(place.locate(machine, frame)?)) }),
        }))
    }

    /// Finds the place, then evaluates `value`, which must leave the place where it is.
    pub fn store(self, place: Place<'a>, value: Operand<'a>) -> Action<'a> {
        let width = place.width();
        if let (Root::Frame, Width::Word, Operand::Slot(_) | Operand::Const(_)) = (place.root, width, value) {
            return Action::store(value, place.offset);
        }
        Action::Run(with_place!(self, place, [width: Width, value: Operand<'a>], |maker, place| match width {
            Width::Word => maker.code(move |machine, frame| unsafe {
                let target = place.locate(machine, frame)?;
                value.evaluate(machine, frame).inspect(|&word| target.write(word))
            }),
            _ => maker.code(move |machine, frame| unsafe {
                let target = place.locate(machine, frame)?;
                value.evaluate(machine, frame).inspect(|&word| width.store(target, word))
            }),
        }))
    }

    pub fn unshare(self, array: Place<'a>) -> Action<'a> {
        let (shape, array, site) = (array.shape, self.locator(array), self.site);
        Action::Run(self.code(move |machine, frame| unsafe {
            let array = array.locate(machine, frame)?;
            if Buffer::at(array).is_unique() { Ok(0) } else { unshare(machine, &site, array, shape).map(|()| 0) }
        }))
    }
}
