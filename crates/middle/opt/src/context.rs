//! What a pass may know of the rest of the program.
//!
//! Invariant: nothing that it shows depends on how threads were scheduled.

use std::sync::OnceLock;

use cerune_base::{FuncId, Platform};
use cerune_pir::{Address, DataId, Image, Operand, OperandKind, Ty};

use crate::analysis::calls::CallGraph;
use crate::body::Body;
use crate::passes::inline::Template;

pub(crate) struct Context<'a> {
    pub image: &'a Image,
    pub graph: &'a CallGraph,
    pub has_vectors: bool,
    /// By position in the image, for those functions that may be inlined.
    pub templates: &'a [OnceLock<Template>],
}

impl Context<'_> {
    /// Only a callee of an earlier round is sure to be ready.
    pub fn template(&self, caller: FuncId, callee: FuncId) -> Option<&Template> {
        let is_ready = self.graph.summary(callee).round < self.graph.summary(caller).round;
        self.templates[self.graph.position(callee)].get().filter(|_| is_ready)
    }

    /// Whether a pointer may have fewer bits than its eight bytes in memory.
    pub fn has_narrow_pointers(&self) -> bool {
        matches!(self.image.platform, Platform::Hosted | Platform::Wasi)
    }

    /// The value that lies at `address`, if that is within a constant. Only raw loads see a buffer's count.
    pub fn constant_at(&self, body: &mut Body, address: Address, ty: Ty) -> Option<Operand> {
        let OperandKind::Data(id) = address.base.kind() else { return None };
        if address.index != Operand::NONE || [DataId::STATE, DataId::SITE_TABLE].contains(&id) {
            return None;
        }
        let data = &self.image.data[self.image.data_position(id)];
        let start = u32::try_from(address.offset).ok().filter(|&start| start + ty.size() <= data.size)?;
        let next_pointer = data.pointers.partition_point(|&(offset, _)| offset + Ty::Ptr.size() <= start);
        if let Some(&(offset, target)) = data.pointers.get(next_pointer).filter(|(at, _)| *at < start + ty.size()) {
            return (offset == start && ty == Ty::Ptr).then(|| target.into());
        }
        let byte = |index| data.bytes.get(start as usize + index).copied().unwrap_or(0);
        (ty != Ty::Ptr).then(|| body.constant(ty.wrap(i64::from_le_bytes(std::array::from_fn(byte)))))
    }
}
