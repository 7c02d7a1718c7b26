//! Looks at the nodes of a body in a row, children first, and notes what each one's subtree does.
//!
//! With that, no later question about a subtree needs a walk of it, unless the answer may be yes.

use cerune_base::{FuncId, Id, NodeId};

use super::modes::has_bit;
use super::places::{Key, PlaceId, Step, struct_fields};
use super::{Access, Modes, Moves, Note, Role, stability};
use crate::{Body, Build, InternPool, LocalId, Loop, Node, Program, Raw, TypeId};

// What a subtree may do.
/// It names a holder, or what may be a view of one.
pub(super) const TOUCHES_HOLDER: u8 = 1;
/// It returns or stops.
pub(super) const ENDS: u8 = 1 << 1;
/// It has a `break` or a `continue` of a loop around it.
pub(super) const BREAKS: u8 = 1 << 2;
pub(super) const CONTINUES: u8 = 1 << 3;
/// It writes to a counted value, or gives one to something that may.
pub(super) const WRITES_BUFFER: u8 = 1 << 4;
/// It calls, allocates or loops.
pub(super) const WORKS: u8 = 1 << 5;
/// It has a `Fail` of a `First` around it.
pub(super) const FAILS: u8 = 1 << 6;
/// It has a jump out of more than one loop, which may be that of a loop around it.
pub(super) const JUMPS_FAR: u8 = 1 << 7;

#[derive(Clone, Copy)]
pub(super) struct Facts {
    /// The [`bit_of`] each local that it assigns to or passes with `&`.
    pub writes: u64,
    /// For a path, the place that it is, and for a call, its row of [`Moves::call_modes`]; or `u32::MAX`.
    pub row: u32,
    pub effects: u8,
}

impl Facts {
    const NONE: Self = Self { writes: 0, row: u32::MAX, effects: 0 };
}

#[inline]
pub(super) fn bit_of(local: LocalId) -> u64 {
    1 << (local.0 % u64::BITS)
}

/// Gives each local its role. Unless the body has nothing to track, which it says by `false`, it also fills in the
/// facts and names the places.
pub(super) fn scan(moves: &mut Moves, program: &dyn Program, func: FuncId, body: &Body, modes: &Modes) -> bool {
    let mut scan = Scan { moves, program, pool: program.pool(), body, modes, facts: Facts::NONE, written_in_values: 0 };
    let has_holders = scan.assign_roles(func);
    let has_bindings = scan.mark_bindings();
    let has_writes = scan.name_targets();
    if !(has_holders || has_bindings || has_writes) {
        return false;
    }
    scan.moves.notes.reset(body.nodes.len(), Note::default());
    scan.moves.facts.reset(body.nodes.len(), Facts::NONE);
    for (id, node) in body.nodes.iter() {
        match *node {
            Node::Scalar(_) | Node::Const(_) => {}
            Node::Local(local) => {
                let (role, facts) = (scan.moves.roles[local], &mut scan.moves.facts[id]);
                (facts.row, facts.effects) = (role.place.0, effects_of_naming(role));
            }
            _ => {
                scan.facts = Facts::NONE;
                scan.node(id, node);
                // Field by field: one wide load would have to wait for the narrow stores that have just been made.
                let facts = &mut scan.moves.facts[id];
                (facts.writes, facts.row, facts.effects) = (scan.facts.writes, scan.facts.row, scan.facts.effects);
            }
        }
    }
    scan.expose_assigned();
    true
}

#[inline(always)]
fn effects_of_naming(role: Role) -> u8 {
    if (role.place != PlaceId::NONE) | role.is_binding { TOUCHES_HOLDER } else { 0 }
}

struct Scan<'a> {
    moves: &'a mut Moves,
    program: &'a dyn Program,
    pool: &'a InternPool,
    body: &'a Body,
    modes: &'a Modes,
    /// Of the node at hand.
    facts: Facts,
    /// The bits of the locals that the statements within expressions write.
    written_in_values: u64,
}

impl Scan<'_> {
    /// Says whether any local may hold a counted value of its own.
    fn assign_roles(&mut self, func: FuncId) -> bool {
        let params = &self.program.signature(func).params;
        let mut owned = None;
        let mut has_holders = false;
        let plain = Role { place: PlaceId::NONE, is_view: false, is_exposed: false, is_binding: false, is_kept: false };
        self.moves.roles.reset(self.body.locals.len(), plain);
        for (id, local) in self.body.locals.iter().filter(|(_, local)| !local.ty.is_scalar()) {
            let param = params.get(id.index());
            self.moves.roles[id].is_binding = local.is_part;
            self.moves.has_parts |= local.is_part;
            // What an `inout` parameter holds dies only where it is assigned, so `name_targets` gives it a place.
            if param.is_some_and(|param| param.is_inout) {
                continue;
            }
            let mut holds = self.pool.is_counted(local.ty);
            if holds && param.is_some() {
                holds = owned.get_or_insert_with(|| self.modes.of(self.program, func)).is_owned(id.index())
                    && !has_bit(self.moves.borrowed, id.index());
            }
            if holds {
                self.place_of(id);
                has_holders = true;
            } else {
                self.moves.roles[id].is_view = param.is_some();
            }
        }
        has_holders
    }

    /// Says whether there is any loop over an array or string, or any binding that is no scalar.
    fn mark_bindings(&mut self) -> bool {
        let body = self.body;
        let mut has_any = false;
        for &(_, local) in body.matches.rows.iter().flatten().flat_map(|arm| &arm.bindings) {
            let is_aggregate = !body.locals[local].ty.is_scalar();
            self.moves.roles[local].is_binding = is_aggregate;
            has_any |= is_aggregate;
        }
        for head in &body.loops.rows {
            if let Loop::Each { element, .. } = *head {
                self.moves.roles[element].is_binding = !body.locals[element].ty.is_scalar();
                has_any = true;
            }
        }
        has_any
    }

    fn expose_assigned(&mut self) {
        if self.written_in_values != 0 {
            for local in self.body.locals.ids().filter(|&local| self.body.locals[local].is_writable) {
                self.moves.roles[local].is_exposed |= self.written_in_values & bit_of(local) != 0;
            }
        }
    }

    /// Names each counted place that is assigned to. Says whether there is one, or any expression that may write,
    /// or any part of a temporary to set apart.
    fn name_targets(&mut self) -> bool {
        let mut has_any = false;
        for (id, node) in self.body.nodes.iter() {
            match *node {
                Node::Inout { .. } => has_any = true,
                Node::Field { base, .. } | Node::Index { base, .. } => has_any |= self.is_counted_result(base),
                Node::Block { .. } if self.body.types[id] != TypeId::VOID => has_any = true,
                Node::Assign { place, .. } if self.pool.is_counted(self.body.types[place]) => {
                    self.name_target(place);
                    has_any = true;
                }
                _ => {}
            }
        }
        has_any
    }

    fn name_target(&mut self, node: NodeId) -> Option<PlaceId> {
        let ty = self.body.types[node];
        match self.body.nodes[node] {
            Node::Local(local) => Some(self.place_of(local)),
            Node::Field { base, field } if !self.pool.is_enum(self.body.types[base]) => {
                let parent = self.name_target(base)?;
                Some(self.moves.places.name_field(self.pool, parent, field, ty))
            }
            Node::Index { base, index } => {
                let array = self.name_target(base)?;
                Some(self.moves.places.name_element(array, Key::of(self.body, index)?, ty))
            }
            _ => None,
        }
    }

    fn place_of(&mut self, local: LocalId) -> PlaceId {
        let Moves { roles, places, .. } = &mut *self.moves;
        if roles[local].place == PlaceId::NONE {
            roles[local].place = places.add(PlaceId::NONE, Step::Local(local), self.body.locals[local].ty);
        }
        roles[local].place
    }

    #[inline(always)]
    fn node(&mut self, id: NodeId, node: &Node) {
        match *node {
            Node::Field { base, field } => {
                self.take_in(base);
                self.set_apart(id, base);
                if let Some(parent) = self.named_place(base)
                    && !self.pool.is_enum(self.body.types[base])
                {
                    self.facts.row = self.moves.places.name_field(self.pool, parent, field, self.body.types[id]).0;
                }
            }
            Node::Binary { lhs, rhs, .. } | Node::And { lhs, rhs } | Node::Or { lhs, rhs } => {
                self.take_in(lhs);
                self.take_in(rhs);
            }
            Node::Index { base, index } => {
                self.take_in(base);
                self.take_in(index);
                self.set_apart(id, base);
                self.protect(&[base, index]);
            }
            Node::Compare { lhs, rhs, .. } => {
                self.take_in(lhs);
                self.take_in(rhs);
                self.protect(&[lhs, rhs]);
            }
            Node::Unary { operand, .. } | Node::Convert { operand, .. } | Node::Discard { value: operand } => {
                self.take_in(operand);
            }
            Node::Let { local, value } => {
                self.touch(local);
                if self.body.locals[local].is_part { self.take_in(value) } else { self.take_in_kept(value) }
            }
            _ => self.rarer_node(id, *node),
        }
    }

    fn rarer_node(&mut self, id: NodeId, node: Node) {
        let body = self.body;
        match node {
            Node::Call { func, args } => self.call(id, func, &body.lists[args]),
            Node::Block { statements: list, value: last } | Node::If { branches: list, otherwise: last } => {
                for &child in body.lists[list].iter().chain(last.get().as_ref()) {
                    self.take_in_kept(child);
                }
                if self.moves.has_parts {
                    body.lists[list].iter().rev().for_each(|&statement| self.note_part(statement));
                }
                if let Node::Block { .. } = node
                    && body.types[id] != TypeId::VOID
                {
                    body.lists[list]
                        .iter()
                        .for_each(|&statement| self.written_in_values |= self.moves.facts[statement].writes);
                }
            }
            Node::First { alternatives } => {
                for &alternative in &body.lists[alternatives] {
                    // Only the last one fails to somewhere else.
                    self.facts.effects &= !FAILS;
                    self.take_in_kept(alternative);
                }
            }
            Node::Assign { place, value } | Node::Update { place, value, .. } => {
                self.write(place);
                self.take_in_kept(value);
            }
            Node::Inout { place } => {
                let local = self.write(place);
                self.moves.roles[local].is_exposed = true;
            }
            Node::Return { value } | Node::Try { operand: value } => {
                self.facts.effects = ENDS;
                if let Some(value) = value.get() {
                    self.take_in_kept(value);
                }
            }
            Node::Concat { parts } => {
                let parts = &body.lists[parts];
                self.facts.effects = WORKS;
                self.operands(parts, false);
                if let Some(&first) = parts.first()
                    && body.types[first] == TypeId::STRING
                    && !matches!(body.nodes[first], Node::Const(_))
                {
                    self.facts.effects |= WRITES_BUFFER;
                    self.keep(first);
                }
            }
            Node::Array { elements: list } | Node::Builtin { args: list, .. } => {
                let makes_buffer = self.pool.is_counted(body.types[id]);
                self.facts.effects = if makes_buffer { WORKS } else { 0 };
                self.operands(&body.lists[list], makes_buffer);
            }
            Node::Raw { op, args } => {
                self.facts.effects = if op == Raw::Stop { ENDS } else { WRITES_BUFFER };
                self.operands(&body.lists[args], op.keeps(1) || op.keeps(2));
            }
            Node::Build(build) => self.build(id, &body.builds[build]),
            Node::Match { subject, arms } => {
                self.take_in(subject);
                for arm in &body.matches[arms] {
                    arm.guard.get().into_iter().for_each(|guard| self.take_in(guard));
                    self.take_in_kept(arm.body);
                    for &(_, local) in &arm.bindings {
                        self.touch(local);
                        if self.moves.roles[local].is_kept {
                            self.keep(subject);
                        }
                    }
                }
                if !body.types[subject].is_scalar() {
                    self.moves.subjects.push(id);
                }
            }
            Node::Loop { head, body: inside } => {
                self.take_in(inside);
                self.facts.effects = self.facts.effects & !(BREAKS | CONTINUES) | WORKS;
                match body.loops[head] {
                    Loop::While { condition: first, update: second } | Loop::Range { low: first, high: second, .. } => {
                        self.take_in(first);
                        second.get().into_iter().for_each(|second| self.take_in(second));
                    }
                    Loop::Each { element, subject, .. } => {
                        self.take_in(subject);
                        self.touch(element);
                        self.moves.subjects.push(id);
                    }
                }
            }
            Node::Break { outward: 0 } => self.facts.effects = BREAKS,
            Node::Continue { outward: 0 } => self.facts.effects = CONTINUES,
            Node::Break { .. } => self.facts.effects = BREAKS | JUMPS_FAR,
            Node::Continue { .. } => self.facts.effects = CONTINUES | JUMPS_FAR,
            Node::Fail => self.facts.effects = FAILS,
            Node::Repeat { value } => self.take_in_kept(value),
            Node::Print { value } => self.take_in(value),
            Node::Panic { message } => {
                self.facts.effects = ENDS;
                self.take_in(message);
            }
            Node::Assert { condition, message } => {
                self.take_in(condition);
                if let Some(message) = message.get() {
                    self.take_in(message);
                    if let Some([lhs, rhs]) = body.asserted_sides(condition) {
                        self.protect(&[lhs, rhs, message]);
                    }
                }
            }
            Node::SizeOf(_) | Node::Flush => {}
            _ => unreachable!("`node` takes the common nodes"),
        }
    }

    /// If `statement` declares a part, all of whose uses have been seen, passes on to its place what they want.
    fn note_part(&mut self, statement: NodeId) {
        if let Node::Let { local, value } = self.body.nodes[statement]
            && self.body.locals[local].is_part
        {
            self.moves.subjects.push(statement);
            if self.moves.roles[local].is_kept {
                self.keep(value);
            }
        }
    }

    fn call(&mut self, id: NodeId, func: FuncId, args: &[NodeId]) {
        let (body, pool) = (self.body, self.pool);
        self.facts.effects = WORKS;
        let mut known = None;
        for (position, &arg) in args.iter().enumerate() {
            self.take_in(arg);
            if !pool.is_counted(body.types[arg]) || matches!(body.nodes[arg], Node::Inout { .. }) {
                continue;
            }
            let is_owned = known.get_or_insert_with(|| self.modes.of(self.program, func)).is_owned(position);
            if is_owned {
                self.facts.effects |= WRITES_BUFFER;
            }
            // A counted result may share with any argument.
            if is_owned || pool.is_counted(body.types[id]) {
                self.keep(arg);
            }
        }
        if let Some(modes) = known {
            self.facts.row = self.moves.call_modes.len() as u32;
            self.moves.call_modes.push(modes);
        }
        self.protect(args);
    }

    fn build(&mut self, id: NodeId, build: &Build) {
        build.fields.iter().for_each(|&(_, value)| self.take_in_kept(value));
        if let Some(base) = build.base.get() {
            self.take_in_kept(base);
            if let Some(place) = self.named_place(base) {
                // The listed fields of a base that is moved are overwritten, and so must be empty by then.
                self.facts.effects |= WRITES_BUFFER;
                self.moves.places.split(self.pool, place);
                let declared = struct_fields(self.pool, self.body.types[id]);
                for &(field, _) in &build.fields {
                    self.moves.places.name_field(self.pool, place, field, declared[field as usize].ty);
                }
            }
        }
        if self.facts.writes != 0 {
            let mut operands = Vec::new();
            self.body.each_child(id, |child| operands.push(child));
            self.protect(&operands);
        }
    }

    fn operands(&mut self, operands: &[NodeId], are_kept: bool) {
        for &operand in operands {
            if are_kept { self.take_in_kept(operand) } else { self.take_in(operand) }
        }
        self.protect(operands);
    }

    /// Whether `node` makes a counted value, and does not just name one.
    #[inline(always)]
    fn is_counted_result(&self, node: NodeId) -> bool {
        let kind = self.body.nodes[node];
        !kind.is_path() && !matches!(kind, Node::Const(_)) && self.pool.is_counted(self.body.types[node])
    }

    /// Has a `part` of a counted temporary copied out, so that the rest dies at once, and not after the part's use.
    #[inline(always)]
    fn set_apart(&mut self, part: NodeId, base: NodeId) {
        let is_set_apart = self.moves.notes[base].access == Access::Copy && self.pool.is_counted(self.body.types[base]);
        if (is_set_apart || self.is_counted_result(base)) && !self.body.types[part].is_scalar() {
            self.moves.notes[part].access = Access::Copy;
        }
    }

    /// Notes a write to `place`, and gives the local that it lies in.
    fn write(&mut self, place: NodeId) -> LocalId {
        self.take_in(place);
        if self.facts.writes != 0 {
            stability::unprotect_target(self.moves, self.body, place);
        }
        let local = self.body.root_local(place).expect("only a place is written");
        self.facts.writes |= bit_of(local);
        if self.pool.is_counted(self.body.locals[local].ty) {
            self.facts.effects |= WRITES_BUFFER;
        }
        local
    }

    #[inline(always)]
    fn protect(&mut self, operands: &[NodeId]) {
        if self.facts.writes != 0 {
            stability::protect(self.moves, self.body, operands, self.facts.writes);
        }
    }

    /// The place that `node` is, if it is a holder or a counted field of one.
    #[inline(always)]
    fn named_place(&self, node: NodeId) -> Option<PlaceId> {
        PlaceId(self.moves.facts[node].row).get().filter(|_| self.body.nodes[node].is_path())
    }

    #[inline(always)]
    fn touch(&mut self, local: LocalId) {
        self.facts.effects |= effects_of_naming(self.moves.roles[local]);
    }

    #[inline(always)]
    fn take_in(&mut self, child: NodeId) {
        let facts = self.moves.facts[child];
        self.facts.writes |= facts.writes;
        self.facts.effects |= facts.effects;
    }

    #[inline(always)]
    fn take_in_kept(&mut self, child: NodeId) {
        self.take_in(child);
        if self.moves.facts[child].effects & TOUCHES_HOLDER != 0 {
            self.keep(child);
        }
    }

    fn keep(&mut self, node: NodeId) {
        if let Some(local) = self.body.root_local(node)
            && self.moves.roles[local].is_binding
            && self.pool.is_counted(self.body.types[node])
        {
            self.moves.roles[local].is_kept = true;
        }
    }
}
