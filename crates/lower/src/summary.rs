//! What is kept of a function once its code is made: whom and what it mentions, and where it can stop.

use std::hash::Hash;

use cerune_base::{FuncId, NodeRef, Set};
use cerune_pir::{DataId, Function, Inst, OperandKind, Origin};
use cerune_stdlib::sites;

use crate::Lowering;

/// It holds no absolute position, and so stays valid while the function does.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// Whom it calls, each once, in order of first mention.
    pub functions: Vec<FuncId>,
    /// The data that it names, likewise.
    pub data: Vec<DataId>,
    /// Rows of the site table, for the function itself and for each that was inlined into it.
    pub(crate) sites: Vec<(FuncId, Vec<u8>)>,
}

impl Lowering<'_> {
    /// Summarizes a function as it goes to the back end: after the passes, if any run.
    pub fn summary(&self, function: &Function) -> Summary {
        let mut summary = Summary::default();
        let mut is_site = vec![0_u64; (function.origin_count as usize).div_ceil(64)];
        let mut mark = |origin: Origin| {
            if let Some(word) = is_site.get_mut(origin.0 as usize / 64) {
                *word |= 1 << (origin.0 % 64);
            }
        };
        function.stack_check.map(&mut mark);
        for (&inst, &origin) in function.insts.iter().zip(&function.origins) {
            match inst {
                // Only a pointer can be the address of data.
                Inst::Label(_) | Inst::Jump(_) | Inst::Binary { .. } => continue,
                Inst::Checked { .. } => {
                    mark(origin);
                    continue;
                }
                Inst::Check { .. } | Inst::Stop(_) => mark(origin),
                // Every call is a site, since a stop shows the chain of calls.
                Inst::Call { func, .. } | Inst::Unshare { duplicate: func, .. } => {
                    mark(origin);
                    summary.functions.push(func);
                }
                Inst::Release { free, .. } => summary.functions.push(free),
                _ => {}
            }
            function.each_operand(inst, |operand| {
                if let OperandKind::Data(data) = operand.kind() {
                    summary.data.push(data);
                }
            });
        }
        keep_first_mentions(&mut summary.functions);
        keep_first_mentions(&mut summary.data);
        summary.sites = self.site_rows(function, &is_site);
        summary
    }

    fn site_rows(&self, function: &Function, is_site: &[u64]) -> Vec<(FuncId, Vec<u8>)> {
        let mut runs: Vec<(FuncId, Vec<u8>)> = Vec::new();
        let mut spans = None;
        let origins = is_site.iter().zip((0..).step_by(64)).flat_map(|(&word, first)| {
            let without_lowest = |&rest: &u64| Some(rest & rest.wrapping_sub(1));
            let rests = std::iter::successors(Some(word), without_lowest).take_while(|&rest| rest != 0);
            rests.map(move |rest| Origin(first + rest.trailing_zeros()))
        });
        for NodeRef { func, node } in origins.filter_map(|origin| function.site(origin)) {
            if runs.last().is_none_or(|&(last, _)| last != func) {
                let expected = if runs.is_empty() { is_site.iter().map(|word| word.count_ones()).sum() } else { 0 };
                runs.push((func, Vec::with_capacity(5 * expected as usize)));
                spans = Some(&self.program.body(func).spans);
            }
            if let (Some((_, rows)), Some(spans)) = (runs.last_mut(), spans) {
                sites::write_row(rows, node.0, spans[node]);
            }
        }
        runs
    }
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
