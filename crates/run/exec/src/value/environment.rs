//! Function values. Each is an array of one struct of captures, whose first word is the id of that array's type.

use std::cell::RefCell;
use std::rc::Rc;

use cerune_base::Map;
use cerune_hir::TypeId;

use super::{Address, Buffer, ValueShape};

/// The shape of each such array that has been laid out, shared by all who must look into a function value.
#[derive(Clone, Default)]
pub struct Environments<'a>(Rc<RefCell<Map<u64, &'a ValueShape<'a>>>>);

impl<'a> Environments<'a> {
    pub(super) fn add(&self, shape: &'a ValueShape<'a>) {
        self.0.borrow_mut().insert(shape.ty.0.into(), shape);
    }

    /// The array that the function value in `buffer` is.
    pub unsafe fn shape_of(&self, buffer: Buffer) -> &'a ValueShape<'a> {
        self.0.borrow()[&buffer.elements().read::<u64>()]
    }
}

/// Moves the array of type `ty` at `environment` to `dest`, as a function value.
pub unsafe fn close(environment: Address, ty: TypeId, dest: Address) {
    let buffer = Buffer::at(environment);
    if buffer.length() > 0 {
        buffer.elements().write(u64::from(ty.0));
    }
    buffer.store(dest);
}
