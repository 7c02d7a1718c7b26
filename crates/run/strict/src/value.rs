//! What a variable holds: bits, and what is known of where they came from.

use cerune_pir::Ty;

use crate::memory::{BlockId, Permit};
use crate::{Checked, fault};

#[derive(Clone, Copy, Debug)]
pub struct Value {
    /// As in [`Ty::wrap`].
    pub bits: u64,
    /// A 1 for each bit that nothing gave a meaning. Such bits may be copied and computed with, but decide nothing.
    pub undefined: u64,
    /// Its provenance: the only block that it may reach. The runtime's `u64` addresses have one too.
    pub block: BlockId,
    pub permit: Permit,
}

impl Value {
    pub const UNDEFINED: Self = Self { undefined: u64::MAX, ..Self::number(0) };

    #[inline]
    pub const fn number(bits: u64) -> Self {
        Self { bits, undefined: 0, block: BlockId::NONE, permit: Permit::ANY }
    }

    /// The result of an operation in which any undefined bit of the operands spoils all.
    #[inline]
    pub fn computed(ty: Ty, bits: u64, undefined: u64) -> Self {
        Self { undefined: if undefined == 0 { 0 } else { u64::MAX }, ..Self::number(bits) }.wrapped(ty)
    }

    #[inline]
    pub fn wrapped(self, ty: Ty) -> Self {
        Self { bits: ty.wrap(self.bits as i64) as u64, undefined: ty.wrap(self.undefined as i64) as u64, ..self }
    }

    #[inline]
    pub fn plus(self, offset: i64) -> Self {
        Self { bits: self.bits.wrapping_add_signed(offset), ..self }
    }

    /// The bits, for a use that needs them all. `role` names that use.
    #[inline]
    pub fn defined(self, role: &str) -> Checked<u64> {
        if self.undefined == 0 { Ok(self.bits) } else { undefined(role) }
    }
}

#[cold]
pub fn undefined<T>(role: &str) -> Checked<T> {
    fault(format_args!("{role} is undefined: it was never written, or was written as another type or field"))
}
