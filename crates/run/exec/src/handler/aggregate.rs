//! Copying, moving, dropping and making values.

use cerune_hir::Builtin;

use super::place::with_place;
use super::{Action, Code, Maker, Operand, Place, deliver};
use crate::library::{checked_count, checked_range};
use crate::value::{Buffer, Kind, ValueShape, WORD, repeat_element, retain};

/// Up to this size, a copy within the frame is made word by word, with no handler.
const LARGEST_UNROLLED: usize = 2 * WORD;

impl<'a> Maker<'a> {
    /// Copies the bits of a value, and changes no count.
    pub fn transfer(self, from: Place<'a>, to: Place<'a>, actions: &mut Vec<Action<'a>>) {
        let size = from.shape.size;
        if from.shape.is_plain {
            return actions.push(self.transfer_word(from, to));
        }
        actions.extend(self.note_bytes(size));
        let code = match (from.as_slot(), to.as_slot()) {
            _ if from.is_packed() || to.is_packed() => {
                let stride = from.shape.stride;
                self.effect([from, to], 0, move |_, [from, to], _| unsafe {
                    from.copy_bytes(to, stride);
                    Ok(())
                })
            }
            (Some(from), Some(to)) if size <= LARGEST_UNROLLED => {
                return actions.extend((0..size).step_by(WORD).map(|at| Action::Copy { from: from + at, to: to + at }));
            }
            (Some(from), Some(to)) => self.code(move |_, frame| unsafe {
                frame.plus(from).copy_words(frame.plus(to), size);
                Ok(0)
            }),
            (_, Some(dest)) => with_place!(self, from, [dest: usize, size: usize], |maker, from| {
                maker.code(move |machine, frame| unsafe {
                    from.locate(machine, frame)?.copy_words(frame.plus(dest), size);
                    Ok(0)
                })
            }),
            _ => self.effect([from, to], 0, move |_, [from, to], _| unsafe {
                from.copy_words(to, size);
                Ok(())
            }),
        };
        actions.push(Action::Run(code));
    }

    fn transfer_word(self, from: Place<'a>, to: Place<'a>) -> Action<'a> {
        match (from.as_whole_slot(), to.as_whole_slot()) {
            (_, Some(dest)) => Action::store(self.load(from, dest), dest),
            (Some(slot), _) => self.store(to, Operand::Slot(slot)),
            _ if from.is_constant() => self.store(to, self.load(from, 0)),
            _ => {
                let (load, store) = (from.width(), to.width());
                Action::Run(self.effect([from, to], 0, move |_, [from, to], _| unsafe {
                    store.store(to, load.load(from));
                    Ok(())
                }))
            }
        }
    }

    /// Makes `to` one more holder of a value.
    pub fn copy(self, from: Place<'a>, to: Place<'a>, actions: &mut Vec<Action<'a>>) {
        let shape = from.shape;
        if !shape.is_counted {
            return self.transfer(from, to, actions);
        }
        actions.push(Action::Run(self.effect([from, to], 0, move |_, [from, to], _| unsafe {
            from.copy_words(to, shape.size);
            retain(to, shape);
            Ok(())
        })));
    }

    /// Fills the slot of a [`Place::view`] of `from`.
    pub fn borrow(self, from: Place<'a>, slot: usize, actions: &mut Vec<Action<'a>>) {
        let view = Place::view(slot, from.shape);
        match view.as_slot() {
            Some(_) => self.transfer(from, view, actions),
            None => actions.push(self.address(from, slot)),
        }
    }

    /// Drops a counted value.
    pub fn release(self, place: Place<'a>) -> Action<'a> {
        let shape = place.shape;
        if let (true, Some(slot)) = (shape.is_buffer(), place.as_slot()) {
            return Action::Run(self.code(move |machine, frame| unsafe {
                machine.heap.release_buffer(Buffer::at(frame.plus(slot)), shape);
                Ok(0)
            }));
        }
        Action::Run(self.effect([place], 0, move |machine, [value], _| unsafe {
            machine.heap.release(value, shape);
            Ok(())
        }))
    }

    /// Drops what `place` holds, and moves the value in `slot` there.
    pub fn replace(self, place: Place<'a>, slot: usize) -> Action<'a> {
        let shape = place.shape;
        Action::Run(self.effect([place], slot, move |machine, [target], value| unsafe {
            machine.heap.release(target, shape);
            value.copy_words(target, shape.size);
            Ok(())
        }))
    }

    /// Whether a dynamic array is the only holder of its elements.
    pub fn is_unique(self, array: Place<'a>, dest: usize) -> Operand<'a> {
        Operand::Code(self.query([array], dest, |_, [array]| unsafe { Ok(Buffer::at(array).is_unique().into()) }))
    }

    /// The word that goes with the text that `string` equals, or 0. The texts are in order, and all differ.
    pub fn look_up(self, string: Place<'a>, texts: &[(&'a [u8], u64)], dest: usize) -> Operand<'a> {
        let texts = self.keep(texts);
        Operand::Code(self.query([string], dest, move |_, [string]| unsafe {
            let found = texts.binary_search_by_key(&Buffer::at(string).bytes(), |&(text, _)| text);
            Ok(found.map_or(0, |at| texts[at].1))
        }))
    }

    pub fn length(self, array: Place<'a>, dest: usize) -> Operand<'a> {
        match (array.shape.kind, array.as_slot()) {
            (Kind::Fixed { length }, _) => {
                self.between(self.check(array).as_slice(), Operand::Const(length as u64), &[], dest)
            }
            (_, Some(slot)) => {
                Operand::Code(self.code(move |_, frame| unsafe {
                    deliver(frame, dest, Buffer::at(frame.plus(slot)).length() as u64)
                }))
            }
            _ => {
                Operand::Code(self.query([array], dest, |_, [array]| unsafe { Ok(Buffer::at(array).length() as u64) }))
            }
        }
    }

    /// Makes a fixed or dynamic array by moving `count` values, which lie one after another from `first` on.
    pub fn pack(self, shape: &'a ValueShape<'a>, first: usize, count: usize, dest: usize) -> Action<'a> {
        let element = shape.element();
        Action::Run(self.effect([Place::slot(first, element)], dest, move |machine, [first], dest| unsafe {
            let elements = if shape.is_buffer() { machine.heap.create(dest, shape, count)? } else { dest };
            (0..count).for_each(|at| element.pack(first.plus(at * element.size), elements.plus(at * element.stride)));
            Ok(())
        }))
    }

    /// `[value; N]`.
    pub fn fill(self, shape: &'a ValueShape<'a>, value: Place<'a>, dest: usize) -> Code<'a> {
        self.effect([value], dest, move |machine, [value], dest| unsafe {
            machine.heap.effort.note_bytes(shape.size);
            repeat_element(value, dest, shape.elements(dest).1, shape.element());
            Ok(())
        })
    }

    /// Any built-in that makes a dynamic array of this `shape`.
    pub fn builtin(self, op: Builtin, args: &[Place<'a>], shape: &'a ValueShape<'a>, dest: usize) -> Code<'a> {
        let (source, element) = (args[0].shape, shape.element());
        match (op, args) {
            (Builtin::ArrayCopy, &[array]) => self.effect([array], dest, move |machine, [array], dest| unsafe {
                if source.is_buffer() {
                    array.copy_words(dest, WORD);
                    retain(dest, shape);
                    return Ok(());
                }
                Ok(machine.heap.create_copy(dest, shape, array, source.elements(array).1)?)
            }),
            (Builtin::ArrayCopyRange, &[array, from, to]) => {
                self.effect([array, from, to], dest, move |machine, [array, from, to], dest| unsafe {
                    let (first, length) = source.elements(array);
                    let range = checked_range(from.read(), to.read(), length)?;
                    Ok(machine.heap.create_copy(dest, shape, first.plus(range.start * element.stride), range.len())?)
                })
            }
            (Builtin::ArrayRepeat, &[value, count]) => {
                self.effect([value, count], dest, move |machine, [value, count], dest| unsafe {
                    let count = checked_count(count.read())?;
                    repeat_element(value, machine.heap.create(dest, shape, count)?, count, element);
                    Ok(())
                })
            }
            _ => unreachable!("`{op}` makes no array of {} arguments", args.len()),
        }
    }
}
