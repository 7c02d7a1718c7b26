//! What a function mentions, and the image that holds all of it.

use cerune_base::{FuncId, Numbering, Set};
use cerune_hir::{FunctionKind, Instance};
use cerune_pir::abi::state;
use cerune_pir::{Data, DataId, Function, FunctionInfo, Image, Inst, OperandKind};

use crate::{Layouts, Lowering, data};

/// All that is needed of a function once its code is made. It stays valid while the function does.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// Whom it calls, each once, in order of first mention.
    pub functions: Vec<FuncId>,
    /// The data that it names, likewise.
    pub data: Vec<DataId>,
}

impl Lowering<'_> {
    /// Summarizes a function as it goes to the back end: after the passes, if any run.
    pub fn summary(&self, function: &Function) -> Summary {
        let mut summary = Summary::default();
        for &inst in &function.insts {
            if let Inst::Call { func, .. } | Inst::Release { free: func, .. } | Inst::Unshare { duplicate: func, .. } =
                inst
            {
                summary.functions.push(func);
            }
            function.each_operand(inst, |operand| {
                if let OperandKind::Data(data) = operand.kind() {
                    summary.data.push(data);
                }
            });
        }
        summary
    }

    /// The bytes of any data but the site table, which only [`Self::image`] can make.
    pub fn data(&self, id: DataId, layouts: &mut Layouts) -> Data {
        match id {
            DataId::STATE => Data { id, size: state::SIZE, bytes: Vec::new(), pointers: Vec::new() },
            _ => data::constant(self.program.pool(), layouts, id),
        }
    }

    /// Assembles the image of `functions`, which are all that `entry`, the exports and [`Self::stop`] reach, in their
    /// final order. Those that `numbering` lacks are numbered after the rest.
    pub fn image(&self, functions: &[(FuncId, &Summary)], entry: Option<FuncId>, mut numbering: Numbering) -> Image {
        let ids: Vec<FuncId> = functions.iter().map(|&(id, _)| id).collect();
        self.program.number(&mut numbering, &ids);

        let mentioned = functions.iter().flat_map(|(_, summary)| &summary.data).copied();
        let mut seen = Set::default();
        let mut queue: Vec<DataId> =
            [DataId::STATE].into_iter().chain(mentioned).filter(|&id| seen.insert(id)).collect();
        let mut layouts = Layouts::default();
        let mut data = Vec::with_capacity(queue.len());
        while let Some(&id) = queue.get(data.len()) {
            let next = self.data(id, &mut layouts);
            queue.extend(next.pointers.iter().map(|&(_, target)| target).filter(|&id| seen.insert(id)));
            data.push(next);
        }

        let infos = ids.iter().map(|&id| self.info(id)).collect();
        Image::new(self.options.platform, infos, data, entry, self.stop(), numbering)
    }

    fn info(&self, id: FuncId) -> FunctionInfo {
        let signature = match self.program.pool().instance(id) {
            Instance::Glue { .. } => None,
            _ => Some(self.program.signature(id)),
        };
        let export = signature.filter(|signature| signature.kind == FunctionKind::Export);
        FunctionInfo { id, name: self.name(id), export: export.map(|signature| signature.name) }
    }
}
