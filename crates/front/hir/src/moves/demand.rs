//! What a body wants of the counted value in each local: to read it, to keep it, or to write to it.
//!
//! The nodes are taken from the last to the first, so parents come before their children, and the uses of a local
//! before its `Let`. Each asks of its operands what it needs to meet the demand on its result. Most only read them,
//! and so have nothing to do.

use cerune_base::{FuncId, NodeId, Table};

use crate::{Body, InternPool, LocalId, Node, ParamModes, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Demand {
    Read,
    /// A part of it may end up in the result. A copy serves, since the caller lets go before it can write to that.
    Lent,
    /// All of it is kept, so that a move saves a copy.
    Kept,
    /// It, or a part of it, may be written to, so that another holder would cause a duplication.
    Written,
}

impl Demand {
    /// The demand on a value, given this one on a part of it.
    fn on_whole(self) -> Self {
        if self == Self::Kept { Self::Lent } else { self }
    }
}

/// The demands within one body. It can be reused for the next.
#[derive(Default)]
pub(super) struct Demands {
    pub of_locals: Table<LocalId, Demand>,
    of_nodes: Table<NodeId, Demand>,
    /// For each local whose `Let` or arm has been passed, the node that gives it its value.
    sources: Table<LocalId, Source>,
}

#[derive(Clone, Copy)]
enum Source {
    Unknown,
    Whole(NodeId),
    PartOf(NodeId),
}

impl Demands {
    pub fn find(&mut self, body: &Body, pool: &InternPool, modes_of: &mut dyn FnMut(FuncId) -> ParamModes) {
        let start = |local: &crate::Local| if local.is_writable { Demand::Written } else { Demand::Read };
        self.of_locals.clear();
        self.of_locals.rows.extend(body.locals.rows.iter().map(start));
        self.of_nodes.reset(body.nodes.len(), Demand::Read);
        self.sources.reset(body.locals.len(), Source::Unknown);
        let mut sweep = Sweep { body, pool, modes_of, demands: self, is_stale: true };
        while std::mem::take(&mut sweep.is_stale) {
            for (id, node) in body.nodes.iter().rev() {
                sweep.visit(id, node);
            }
        }
    }
}

struct Sweep<'a> {
    body: &'a Body,
    pool: &'a InternPool,
    modes_of: &'a mut dyn FnMut(FuncId) -> ParamModes,
    demands: &'a mut Demands,
    /// More is wanted of a node that has been passed. That takes a local whose value was made after a use of it.
    is_stale: bool,
}

impl Sweep<'_> {
    #[inline(always)]
    fn visit(&mut self, id: NodeId, node: &Node) {
        match *node {
            Node::Array { .. } | Node::Build(_) => {
                self.ask_children(id, self.demands.of_nodes[id].max(Demand::Kept));
            }
            Node::Try { operand } => _ = self.ask(operand, self.demands.of_nodes[id].max(Demand::Kept)),
            Node::Return { value } if value != NodeId::NONE => _ = self.ask(value, Demand::Kept),
            Node::Call { func, args } => self.call(func, &self.body.lists[args], self.demands.of_nodes[id]),
            Node::Raw { op, args } => {
                for (position, &arg) in self.body.lists[args].iter().enumerate() {
                    if op.keeps(position) {
                        self.ask(arg, Demand::Written);
                    }
                }
            }
            Node::Let { local, value } => self.bind(local, Source::Whole(value)),
            Node::Assign { value, .. } => _ = self.ask(value, Demand::Written),
            Node::Match { subject, arms } => {
                for arm in &self.body.matches[arms] {
                    self.ask(arm.body, self.demands.of_nodes[id]);
                    for &(_, local) in &arm.bindings {
                        self.bind(local, Source::PartOf(subject));
                    }
                }
            }
            _ if self.demands.of_nodes[id] != Demand::Read => self.pass_on(id, self.demands.of_nodes[id]),
            _ => {}
        }
    }

    /// For a node that asks nothing of its operands unless its own value is wanted.
    fn pass_on(&mut self, id: NodeId, demand: Demand) {
        let body = self.body;
        match body.nodes[id] {
            Node::Local(local) if demand > self.demands.of_locals[local] => {
                self.demands.of_locals[local] = demand;
                let raised = self.ask_source(local);
                self.is_stale |= raised.is_some_and(|source| source > id);
            }
            Node::Field { base, .. } | Node::Index { base, .. } => _ = self.ask(base, demand.on_whole()),
            Node::Concat { parts } => {
                if let Some(&first) = body.lists[parts].first()
                    && body.types[first] == TypeId::STRING
                {
                    self.ask(first, Demand::Written);
                }
            }
            Node::Repeat { .. } | Node::Builtin { .. } => self.ask_children(id, Demand::Lent),
            Node::Block { value, .. } if value != NodeId::NONE => _ = self.ask(value, demand),
            Node::If { .. } | Node::First { .. } => self.ask_children(id, demand),
            _ => {}
        }
    }

    fn call(&mut self, func: FuncId, args: &[NodeId], demand: Demand) {
        let mut modes = None;
        for (position, &arg) in args.iter().enumerate() {
            let is_given = !matches!(self.body.nodes[arg], Node::Inout { .. } | Node::Const(_));
            if !is_given || !self.pool.is_counted(self.body.types[arg]) {
                continue;
            }
            let passed = match modes.get_or_insert_with(|| (self.modes_of)(func)).demand(position) {
                Demand::Lent => demand.on_whole(),
                Demand::Kept => demand.max(Demand::Kept),
                inside @ (Demand::Read | Demand::Written) => inside,
            };
            self.demands.of_nodes[arg] = passed;
        }
    }

    fn bind(&mut self, local: LocalId, source: Source) {
        self.demands.sources[local] = source;
        self.ask_source(local);
    }

    /// Gives the node of which more is now wanted, if there is one.
    #[inline]
    fn ask_source(&mut self, local: LocalId) -> Option<NodeId> {
        let demand = self.demands.of_locals[local];
        let (node, demand) = match self.demands.sources[local] {
            Source::Unknown => return None,
            Source::Whole(node) => (node, demand),
            Source::PartOf(node) => (node, demand.on_whole()),
        };
        self.ask(node, demand).then_some(node)
    }

    fn ask_children(&mut self, id: NodeId, demand: Demand) {
        self.body.each_child(id, |child| _ = self.ask(child, demand));
    }

    /// Says whether that is more than was wanted of `node` before.
    #[inline(always)]
    fn ask(&mut self, node: NodeId, demand: Demand) -> bool {
        let is_more = demand > self.demands.of_nodes[node] && self.pool.is_counted(self.body.types[node]);
        if is_more {
            self.demands.of_nodes[node] = demand;
        }
        is_more
    }
}
