//! Settles the types and constants that the user's files declare, several files at a time.
//!
//! Which member of a cycle gets the error depends on where the cycle is entered. But imports form no cycle, so each
//! cycle of types or constants lies within one file.
//!
//! Invariant: one thread settles a file, in source order, and only once all that it imports is settled. So no two
//! threads meet in a cycle, and the errors are the same for any number of them.

use cerune_base::{FileId, Table};
use cerune_uir::DeclKind;
use rayon::prelude::*;

use crate::checker::Worker;
use crate::files::File;
use crate::unit::Unit;

/// Fewer files are settled before another thread has woken.
const FILES_PER_JOB: usize = 4;

impl Unit {
    pub(crate) fn settle_declarations(&self) {
        let mut heights = Table::filled(self.files.len(), None);
        let mut files: Vec<_> = self.own_files().map(|file| (self.height(file, &mut heights), file)).collect();
        files.sort_by_key(|&(height, _)| height);
        for level in files.chunk_by(|first, second| first.0 == second.0) {
            level.par_iter().with_min_len(FILES_PER_JOB).for_each(|(_, file)| self.settle_file(file));
        }
    }

    /// The length of the longest chain of imports that starts at `file`.
    fn height(&self, file: &File, heights: &mut Table<FileId, Option<u32>>) -> u32 {
        if let Some(known) = heights[file.id] {
            return known;
        }
        let mut height = 0;
        for import in file.imports.iter().flatten().map(|&import| self.loaded(import)) {
            if !import.source.kind.is_bundled() {
                height = height.max(1 + self.height(import, heights));
            }
        }
        heights[file.id] = Some(height);
        height
    }

    fn settle_file(&self, file: &File) {
        let mut worker = Worker::default();
        for (syntax, &decl) in file.uir.decls.iter().zip(&file.decls) {
            match syntax.kind {
                DeclKind::Type { .. } if syntax.generics.is_empty() => {
                    self.completion(&mut worker, self.declared_type(decl, &[]));
                }
                DeclKind::Constant { .. } => _ = self.constant(&mut worker, decl),
                _ => {}
            }
        }
    }
}
