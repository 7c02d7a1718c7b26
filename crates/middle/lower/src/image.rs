//! Gathers all of a program but its code: names, data and the site table.

use cerune_base::{FuncId, Location, Map, Numbering, Set, SourceFile, Span};
use cerune_hir::FunctionKind;
use cerune_pir::abi::state;
use cerune_pir::{Data, DataId, FunctionInfo, Image};
use cerune_stdlib::sites;
use rayon::prelude::*;

use crate::glue::Glue;
use crate::{Layouts, Lowering, Summary, data};

/// Fewer are not worth handing to another thread.
const NAMES_PER_JOB: usize = 512;

impl Lowering<'_> {
    /// Assembles the image of `functions`, which are all that `entry`, the exports and [`Self::stop`] reach, in their
    /// final order. Those that `numbering` lacks are numbered after the rest.
    pub fn image(&self, functions: &[(FuncId, &Summary)], entry: Option<FuncId>, mut numbering: Numbering) -> Image {
        let ids: Vec<FuncId> = functions.iter().map(|&(id, _)| id).collect();
        self.program.number(&mut numbering, &ids);
        let (data, infos) = rayon::join(
            || self.data(functions, &numbering),
            || ids.par_iter().with_min_len(NAMES_PER_JOB).map(|&id| self.info(id)).collect(),
        );
        let mut image = Image::new(self.options.platform, infos, data, entry, self.stop(), numbering);
        image.send_early = self.send_early(entry);
        image
    }

    fn data(&self, functions: &[(FuncId, &Summary)], numbering: &Numbering) -> Vec<Data> {
        let mentioned = functions.iter().flat_map(|(_, summary)| &summary.data).copied();
        let mut seen = Set::default();
        let mut queue: Vec<DataId> =
            [DataId::STATE].into_iter().chain(mentioned).filter(|&id| seen.insert(id)).collect();
        let mut layouts = Layouts::default();
        let mut data = Vec::with_capacity(queue.len());
        while let Some(&id) = queue.get(data.len()) {
            let next = match id {
                DataId::STATE => {
                    let size = if self.options.serves_threads { state::LIBRARY_SIZE } else { state::SIZE };
                    Data { id, size, bytes: Vec::new(), pointers: Vec::new() }
                }
                DataId::SITE_TABLE => self.site_table(functions, numbering),
                _ => data::constant(self, &mut layouts, id),
            };
            queue.extend(next.pointers.iter().map(|&(_, target)| target).filter(|&id| seen.insert(id)));
            data.push(next);
        }
        data
    }

    fn info(&self, id: FuncId) -> FunctionInfo {
        let signature = Glue::of(self.program.pool(), id).is_none().then(|| self.program.signature(id));
        let export = signature.filter(|signature| signature.kind == FunctionKind::Export);
        FunctionInfo { id, name: self.name(id), export: export.map(|signature| signature.name) }
    }

    fn site_table(&self, functions: &[(FuncId, &Summary)], numbering: &Numbering) -> Data {
        let with_sites = functions.iter().filter(|(_, summary)| !summary.sites.is_empty());
        let mut with_sites: Vec<_> =
            with_sites.map(|&(func, summary)| (self.program.pool().unspecialized(func), summary)).collect();
        with_sites.sort_by_key(|&(func, _)| numbering.first_node(func));
        let (mut files, mut file_indices) = (Vec::<&SourceFile>::new(), Map::default());
        let mut room = 0;
        for &(func, summary) in &with_sites {
            room += summary.sites.len() + sites::MOST_FUNCTION_BYTES;
            let file = numbering.locate(func, Span::default()).file;
            file_indices.entry(file).or_insert_with(|| {
                files.push(self.program.file(file));
                files.len() as u32 - 1
            });
        }
        room += files.iter().map(|file| sites::most_file_bytes(file)).sum::<usize>();

        let mut bytes = Vec::with_capacity(room);
        for (func, summary) in with_sites {
            let Location { file, span } = numbering.locate(func, Span::default());
            sites::write_function(
                &mut bytes,
                numbering.first_node(func),
                file_indices[&file],
                span.start,
                &summary.sites,
            );
        }
        sites::make_blob(&mut bytes);
        files.into_iter().for_each(|file| sites::write_file(&mut bytes, file));
        Data { id: DataId::SITE_TABLE, size: bytes.len() as u32, bytes, pointers: Vec::new() }
    }
}
