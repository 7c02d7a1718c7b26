//! What is kept of a function once its code is made: whom and what it mentions, and where it can stop.

use std::hash::Hash;

use cerune_base::{FuncId, NodeId, Set};
use cerune_hir::Body;
use cerune_pir::{DataId, Function, Inst, Origin};
use cerune_stdlib::sites;

const USUAL_ROW_BYTES: usize = 6;

/// It holds no absolute position, and so stays valid while the function does.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// Whom it calls, each once, in order of first mention.
    pub functions: Vec<FuncId>,
    /// The data that it names, likewise.
    pub data: Vec<DataId>,
    /// Its rows of the site table.
    pub(crate) sites: Vec<u8>,
}

impl Summary {
    /// Glue has no `body`. `is_site` is scratch.
    pub(crate) fn of(
        function: &Function,
        body: Option<&Body>,
        named_data: &[DataId],
        is_site: &mut Vec<u64>,
    ) -> Summary {
        let mut summary = Summary { data: named_data.to_vec(), ..Summary::default() };
        is_site.clear();
        is_site.resize((function.origin_count as usize).div_ceil(64), 0);
        let mut mark = |origin: Origin, can_stop: bool| {
            if let Some(word) = is_site.get_mut(origin.0 as usize / 64) {
                *word |= u64::from(can_stop) << (origin.0 % 64);
            }
        };
        function.stack_check.inspect(|&origin| mark(origin, true));
        for (inst, &origin) in function.insts.iter().zip(&function.origins) {
            // With no branch, since the kind of the next instruction cannot be guessed.
            mark(origin, matches!(inst, Inst::Checked { .. } | Inst::Check { .. } | Inst::Stop(_)));
            if let Inst::Call { func, .. } | Inst::Unshare { duplicate: func, .. } | Inst::Release { free: func, .. } =
                *inst
            {
                // A stop shows the chain of calls.
                mark(origin, !matches!(inst, Inst::Release { .. }));
                summary.functions.push(func);
            }
        }
        keep_first_mentions(&mut summary.functions);
        keep_first_mentions(&mut summary.data);
        if let Some(body) = body.filter(|_| !function.is_bundled) {
            summary.sites = site_rows(body, is_site);
        }
        summary
    }
}

fn site_rows(body: &Body, is_site: &[u64]) -> Vec<u8> {
    let count: u32 = is_site.iter().map(|word| word.count_ones()).sum();
    let mut rows = Vec::with_capacity(USUAL_ROW_BYTES * count as usize);
    for (&word, first) in is_site.iter().zip((0..).step_by(64)) {
        let mut rest = word;
        while rest != 0 {
            let node = NodeId(first + rest.trailing_zeros());
            sites::write_row(&mut rows, node.0, body.spans[node]);
            rest &= rest - 1;
        }
    }
    rows
}

fn keep_first_mentions<T: Copy + Eq + Hash>(items: &mut Vec<T>) {
    const MOST_SCANNED: usize = 32;
    if items.len() > MOST_SCANNED {
        let mut seen = Set::default();
        return items.retain(|&item| seen.insert(item));
    }
    let mut kept = 0;
    for at in 0..items.len() {
        if !items[..kept].contains(&items[at]) {
            items.swap(kept, at);
            kept += 1;
        }
    }
    items.truncate(kept);
}
