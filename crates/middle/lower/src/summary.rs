//! What is kept of a function once its code is made: whom and what it mentions, and where it can stop.

use cerune_base::{FuncId, Id, NodeId};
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
    /// The callees whose numbers it holds, for the call-depth limit, and those numbers.
    pub numbered: Box<[(FuncId, u32)]>,
    pub is_bundled: bool,
    /// Its rows of the site table.
    pub(crate) sites: Vec<u8>,
}

/// Gathers a [`Summary`] as the instructions are made, when their kinds are known without a look at them.
#[derive(Default)]
pub(crate) struct Mentions {
    functions: FirstMentions<FuncId>,
    pub data: FirstMentions<DataId>,
    pub numbered: Vec<(FuncId, u32)>,
    /// A bit for each node.
    is_site: Vec<u64>,
}

impl Mentions {
    /// Glue has no `body`.
    pub fn start(&mut self, body: Option<&Body>) {
        self.functions.clear();
        self.data.clear();
        self.numbered.clear();
        self.is_site.clear();
        self.is_site.resize(body.map_or(0, |body| body.nodes.len().div_ceil(64)), 0);
    }

    #[inline(always)]
    pub fn note(&mut self, inst: &Inst, origin: Origin) {
        match *inst {
            Inst::Checked { .. } | Inst::Check { .. } | Inst::Stop(_) => self.mark(origin),
            // A stop shows the chain of calls.
            Inst::Call { func, .. } | Inst::Unshare { duplicate: func, .. } => {
                self.mark(origin);
                self.functions.add(func);
            }
            Inst::Release { free, .. } => self.functions.add(free),
            _ => {}
        }
    }

    #[inline]
    fn mark(&mut self, origin: Origin) {
        if let Some(word) = self.is_site.get_mut(origin.0 as usize / 64) {
            *word |= 1 << (origin.0 % 64);
        }
    }

    pub fn finish(&mut self, function: &Function, body: Option<&Body>) -> Summary {
        if let Some(origin) = function.stack_check {
            self.mark(origin);
        }
        let sites = body.filter(|_| !function.is_bundled).map_or_else(Vec::new, |body| site_rows(body, &self.is_site));
        let numbered = self.numbered.as_slice().into();
        let (functions, data) = (self.functions.ids.clone(), self.data.ids.clone());
        Summary { functions, data, numbered, is_bundled: function.is_bundled, sites }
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

/// Ids, each once, in the order in which they were first added.
pub(crate) struct FirstMentions<I> {
    ids: Vec<I>,
    /// A bit for each id.
    is_added: Vec<u64>,
}

impl<I> Default for FirstMentions<I> {
    fn default() -> Self {
        Self { ids: Vec::new(), is_added: Vec::new() }
    }
}

impl<I: Id> FirstMentions<I> {
    #[inline]
    pub fn add(&mut self, id: I) {
        let (word, bit) = (id.index() / 64, 1 << (id.index() % 64));
        if word >= self.is_added.len() {
            self.is_added.resize(word + 1, 0);
        }
        if self.is_added[word] & bit == 0 {
            self.is_added[word] |= bit;
            self.ids.push(id);
        }
    }

    fn clear(&mut self) {
        for id in self.ids.drain(..) {
            self.is_added[id.index() / 64] = 0;
        }
    }
}
