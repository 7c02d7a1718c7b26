//! The HIR executor: a tree of handlers in the shape of the HIR, run by plain recursion.
//!
//! [`Moves`] says where each local is moved and dropped. What is left to own is temporaries, which are dropped when the
//! operation that reads them is done, or on the way out of it.
//!
//! Invariant: an [`Operand`] or [`Place`] is evaluated only where it is used, and until then has the frame above `top`
//! to itself. So nothing is stored there between making one and using it.

mod assign;
mod call;
mod control;
mod expression;
mod inline;
mod matching;

use cerune_base::{FuncId, Id, Map, NodeId, Table};
use cerune_hir::{Body, CellSet, LocalId, Moment, Moves, Node, Probes, Raw, TypeId, When};

use crate::function::{FrameLayout, Function, Loader, Parameter, Prepared};
use crate::handler::{Action, Code, Maker, Operand, Place};
use crate::library::Invocation;
use crate::machine::{CallSite, Escape, Preparer};
use crate::value::{ValueShape, WORD};

#[derive(Default)]
pub struct HirPreparer {
    moves: Moves,
}

// SAFETY: see the invariant above. Slots come from `FrameLayout`, and what is live from `Moves`.
#[allow(unsafe_code)]
unsafe impl Preparer for HirPreparer {
    fn prepare<'a>(&mut self, loader: &mut Loader<'a>, function: &'a Function<'a>) -> Prepared<'a> {
        self.moves.analyze(loader.program, function.id, loader.program.body(function.id), &loader.modes);
        let (mut frame, params) =
            (FrameLayout::new(function), Vec::from_iter(function.params.iter().map(Parameter::place)));
        let mut walk = Walk::new(loader, &mut frame, function, &self.moves, &params);
        let actions = walk.whole_body();
        Prepared { code: walk.at(walk.body.root).sequence(&actions), frame_size: frame.size() }
    }
}

/// Which nodes write to no variable and end no holder of a buffer, so that what was found before them stays put.
fn quiet_nodes(body: &Body, moves: &Moves) -> Table<NodeId, bool> {
    let mut is_quiet = Table::default();
    for id in body.nodes.ids() {
        let mut quiet = !moves.ends_a_holder(id);
        body.each_child(id, |child| {
            quiet &= is_quiet[child]
                && !matches!(body.nodes[child], Node::Inout { .. } | Node::Assign { .. } | Node::Update { .. })
        });
        is_quiet.push(quiet);
    }
    is_quiet
}

struct Walk<'a, 'w> {
    func: FuncId,
    /// The call in whose place the function is prepared, if it is.
    within: Option<&'a CallSite<'a>>,
    result: Option<&'a ValueShape<'a>>,
    result_slot: usize,
    /// Whether some handler escapes to return.
    returns_early: bool,
    /// How many more nodes of other functions may be prepared in this one, so that preparing stays linear.
    inline_budget: usize,
    body: &'a Body,
    moves: &'w Moves,
    probes: Option<Probes>,
    is_quiet: Table<NodeId, bool>,
    loader: &'w mut Loader<'a>,
    locals: Table<LocalId, Option<Place<'a>>>,
    frame: &'w mut FrameLayout,
    /// The sequence under way.
    actions: Vec<Action<'a>>,
    /// Counted values that no local holds.
    temporaries: Vec<Temporary<'a>>,
    /// How many of them outlast the body of each loop, and each alternative that may fail; innermost last.
    outside_loops: Vec<usize>,
    outside_alternatives: Vec<usize>,
    /// The code for each piece of a long list of releases.
    shared_releases: Map<CellSet, Code<'a>>,
}

#[derive(Clone, Copy)]
struct Temporary<'a> {
    place: Place<'a>,
    /// Whether its operation takes it over, so that it is dropped only if that is abandoned.
    is_kept: bool,
}

impl<'a, 'w> Walk<'a, 'w> {
    fn new(
        loader: &'w mut Loader<'a>,
        frame: &'w mut FrameLayout,
        function: &Function<'a>,
        moves: &'w Moves,
        params: &[Place<'a>],
    ) -> Self {
        let body = loader.program.body(function.id);
        Self {
            func: function.id,
            within: None,
            result: function.result,
            result_slot: 0,
            returns_early: false,
            inline_budget: 512 + body.nodes.len(),
            body,
            moves,
            probes: Probes::of(loader.program, function.id, body),
            is_quiet: quiet_nodes(body, moves),
            loader,
            locals: body.locals.ids().map(|local| params.get(local.index()).copied()).collect(),
            frame,
            actions: Vec::new(),
            temporaries: Vec::new(),
            outside_loops: Vec::new(),
            outside_alternatives: Vec::new(),
            shared_releases: Map::default(),
        }
    }

    fn whole_body(&mut self) -> Vec<Action<'a>> {
        self.entered(self.body.root, |walk| {
            // In a traced function, only what falls off the end may get there.
            walk.statement(walk.body.root, walk.probes.is_none());
            walk.probe(walk.body.root, When::Done);
        })
    }

    fn probe(&mut self, node: NodeId, when: When) {
        let Some(probes) = &self.probes else { return };
        for probe in probes.at(node, when) {
            let args = probe.map(|text| self.loader.constant(text, TypeId::STRING));
            let (maker, result, dest) = (self.at(node), self.loader.shape(TypeId::VOID), self.frame.scratch());
            self.actions.push(Action::Run(Invocation { maker, args: &args, result, dest }.raw(Raw::Trace)));
        }
    }

    fn at(&self, node: NodeId) -> Maker<'a> {
        self.loader.maker(self.func, node, self.within)
    }

    fn shape(&mut self, node: NodeId) -> &'a ValueShape<'a> {
        self.loader.shape(self.body.types[node])
    }

    fn field_at(&self, base: NodeId, key: u32) -> (u32, u32) {
        self.loader.program.pool().field_at(self.body.types[base], key)
    }

    fn local(&self, local: LocalId) -> Place<'a> {
        self.locals[local].expect("a local is declared before it is used")
    }

    /// Gives `local` a slot of its own, until its scope ends.
    fn declare(&mut self, local: LocalId) -> usize {
        let shape = self.loader.shape(self.body.locals[local].ty);
        let slot = self.frame.reserve(shape.size);
        self.locals[local] = Some(Place::slot(slot, shape));
        slot
    }

    fn run(&mut self, code: Code<'a>) {
        self.actions.push(Action::Run(code));
    }

    /// Leaves a word in `dest`.
    fn put(&mut self, word: Operand<'a>, dest: usize) {
        if !matches!(word, Operand::Slot(slot) if slot == dest) {
            self.actions.push(Action::store(word, dest));
        }
    }

    /// Does `before`, and returns.
    fn early_exit(&mut self, node: NodeId, before: &[Action<'a>]) -> Action<'a> {
        self.returns_early = true;
        self.at(node).escape(before, Escape::Return)
    }

    /// What `make` adds to the sequence, kept apart from it.
    fn capture(&mut self, make: impl FnOnce(&mut Self)) -> Vec<Action<'a>> {
        let start = self.actions.len();
        make(self);
        self.actions.split_off(start)
    }

    /// Does the operation of `node`, then ends its temporaries and whatever dies with it.
    fn operation(&mut self, node: NodeId, make: impl FnOnce(&mut Self)) {
        let (top, mark) = (self.frame.top, self.temporaries.len());
        make(self);
        self.end_temporaries(node, mark);
        self.release(node, Moment::After);
        self.release(node, Moment::Joining);
        self.frame.top = top;
    }

    /// Whether [`Self::operation`] has anything to release once `node` is done.
    fn ends_with_releases(&self, node: NodeId) -> bool {
        self.moves.has_releases(node, Moment::After) || self.moves.has_releases(node, Moment::Joining)
    }

    /// An [`Self::operation`] that computes a word, and does nothing until that is evaluated.
    fn word_operation(
        &mut self,
        node: NodeId,
        dest: usize,
        make: impl FnOnce(&mut Self) -> Operand<'a>,
    ) -> Operand<'a> {
        let start = self.actions.len();
        let (mut operand, mut middle) = (Operand::Const(0), start);
        self.operation(node, |walk| (operand, middle) = (make(walk), walk.actions.len()));
        let operand = self.at(node).between(&self.actions[start..middle], operand, &self.actions[middle..], dest);
        self.actions.truncate(start);
        operand
    }

    /// Notes that `place` holds a value until the operation under way is done.
    fn hold(&mut self, place: Place<'a>, is_kept: bool) {
        if place.shape.is_counted {
            self.temporaries.push(Temporary { place, is_kept });
        }
    }

    fn end_temporaries(&mut self, node: NodeId, mark: usize) {
        let maker = self.at(node);
        let ended = self.temporaries.drain(mark..).filter(|temporary| !temporary.is_kept);
        self.actions.extend(ended.map(|temporary| maker.release(temporary.place)));
    }

    /// Drops the temporaries from `mark` on, on a path that leaves their operations undone.
    fn abandon_temporaries(&mut self, node: NodeId, mark: usize) {
        let maker = self.at(node);
        self.actions.extend(self.temporaries[mark..].iter().map(|temporary| maker.release(temporary.place)));
    }

    /// Drops the locals and fields that die at this moment.
    fn release(&mut self, node: NodeId, moment: Moment) {
        // Up to so many, a handler for each costs less than the call of shared ones.
        const MOST_UNSHARED: usize = 8;
        let Some(cells) = self.moves.dying(node, moment) else { return };
        if cells.len() <= MOST_UNSHARED {
            return self.release_cells(node, cells);
        }
        for piece in cells.pieces() {
            let code = self.shared_releases.get(&piece).copied().unwrap_or_else(|| {
                let actions = self.capture(|walk| walk.release_cells(node, &piece));
                self.at(node).sequence(&actions)
            });
            self.shared_releases.insert(piece, code);
            self.run(code);
        }
    }

    fn release_cells(&mut self, node: NodeId, cells: &CellSet) {
        self.moves.each_release(self.loader.program.pool(), cells, |release| {
            let step = |place: Place<'a>, &field: &u32| place.field(0, field);
            let place = release.fields.iter().fold(self.local(release.local), step);
            self.actions.push(self.at(node).release(place));
        });
    }

    fn release_if_counted(&mut self, node: NodeId, place: Place<'a>) {
        if place.shape.is_counted {
            self.actions.push(self.at(node).release(place));
        }
    }

    /// Copies the bits of a value.
    fn transfer(&mut self, node: NodeId, from: Place<'a>, dest: usize) {
        self.at(node).transfer(from, Place::slot(dest, from.shape), &mut self.actions);
    }

    /// Makes `dest` one more holder of a value.
    fn copy(&mut self, node: NodeId, from: Place<'a>, dest: usize) {
        self.at(node).copy(from, Place::slot(dest, from.shape), &mut self.actions);
    }

    /// Evaluates a plain value now, to be read later.
    fn settle(&mut self, node: NodeId) -> Operand<'a> {
        let slot = self.frame.reserve(WORD);
        match self.word_into(node, slot) {
            constant @ Operand::Const(_) => constant,
            operand => {
                self.actions.push(Action::store(operand, slot));
                Operand::Slot(slot)
            }
        }
    }
}
