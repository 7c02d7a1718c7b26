//! One compilation unit: its functions, and their scopes and variables.

use std::ops::Range;

use cerune_base::{FileId, NodeId, Symbol, Table};
use cerune_hir::{Body, LocalId, Loop, Node, Program, TypeId};
use cerune_link::{Home, OriginChange};
use gimli::Register;
use gimli::constants::*;
use gimli::write::{
    self, Address, AttributeValue as Value, DwarfUnit, Expression, RangeList, Unit, UnitEntryId as Entry,
};

use crate::lines::Lines;
use crate::types::Types;
use crate::{ENCODING, Piece};

pub fn add<const COUNT: usize>(
    unit: &mut Unit,
    parent: Entry,
    tag: DwTag,
    attributes: [(DwAt, Value); COUNT],
) -> Entry {
    let id = unit.add(parent, tag);
    let entry = unit.get_mut(id);
    entry.reserve(COUNT);
    attributes.into_iter().for_each(|(name, value)| entry.set(name, value));
    id
}

pub fn text(text: &str) -> Value {
    Value::String(text.replace('\0', "").into())
}

pub fn describe(program: &dyn Program, frame_pointer: Register, file: FileId, pieces: &[Piece]) -> DwarfUnit {
    let mut dwarf = DwarfUnit::new(ENCODING);
    let (unit, source) = (&mut dwarf.unit, program.file(file));
    let (mut lines, mut types) = (Lines::new(program, file), Types::new(program.pool()));
    let (root, line_file) = (unit.root(), lines.file(file));
    let mut extents = Table::default();
    for piece in pieces {
        lines.add(piece);
        let (signature, body) = (program.signature(piece.func), program.body(piece.func));
        let mut frame_base = Expression::new();
        frame_base.op_breg(frame_pointer, 0);
        let function = add(
            unit,
            root,
            DW_TAG_subprogram,
            [
                (DW_AT_name, text(&piece.info.name)),
                (DW_AT_external, Value::FlagPresent),
                (DW_AT_decl_file, Value::FileIndex(Some(line_file))),
                (DW_AT_decl_line, Value::Udata(source.text.line(program.start(piece.func)).into())),
                (DW_AT_low_pc, Value::Address(piece.address(0))),
                (DW_AT_high_pc, Value::Udata(piece.code.bytes.len() as u64)),
                (DW_AT_frame_base, Value::Exprloc(frame_base)),
            ],
        );
        // Only an integer comes back where a debugger would look for it.
        if signature.result.is_integer() || signature.result == TypeId::BOOL {
            let result = types.of(unit, signature.result);
            unit.get_mut(function).set(DW_AT_type, result);
        }
        if !piece.code.homes.is_empty() {
            find_extents(piece, body, &mut extents);
            let mut scopes = Scopes { unit, types: &mut types, piece, body, extents: &extents };
            (0..signature.params.len() as u32)
                .for_each(|local| scopes.variable(function, DW_TAG_formal_parameter, LocalId(local)));
            // A closure's own variables may shadow its captures.
            if scopes.captures(function) {
                scopes.inner(function, body.root, &[]);
            } else {
                scopes.contents(function, body.root);
            }
        }
    }

    let code = pieces
        .iter()
        .map(|piece| write::Range::StartLength { begin: piece.address(0), length: piece.code.bytes.len() as u64 });
    let code = unit.ranges.add(RangeList(code.collect()));
    unit.line_program = lines.table;
    let attributes = [
        (DW_AT_producer, text(concat!("cerune ", env!("CARGO_PKG_VERSION")))),
        (DW_AT_language, Value::Language(DW_LANG_C99)),
        (DW_AT_name, text(&source.relative_name)),
        (DW_AT_comp_dir, text(".")),
        (DW_AT_low_pc, Value::Address(Address::Constant(0))),
        (DW_AT_ranges, Value::RangeListRef(code)),
    ];
    attributes.into_iter().for_each(|(name, value)| unit.get_mut(root).set(name, value));
    dwarf
}

const NO_CODE: Range<u32> = Range { start: u32::MAX, end: 0 };

/// The bytes that each node's code, and its children's, lies within.
fn find_extents(piece: &Piece, body: &Body, extents: &mut Table<NodeId, Range<u32>>) {
    extents.reset(body.nodes.len(), NO_CODE);
    let widen = |extent: &mut Range<u32>, by: Range<u32>| *extent = extent.start.min(by.start)..extent.end.max(by.end);
    let end = piece.code.frame.returns.last().map_or(piece.code.bytes.len() as u32, |offset| offset + 1);
    let origins = &piece.code.origins[..piece.code.origins.partition_point(|change| change.offset < end)];
    let ends = origins.iter().skip(1).map(|change| change.offset).chain([end]);
    for (&OriginChange { offset, origin, .. }, end) in origins.iter().zip(ends) {
        if let Some(at) = origin.ok().filter(|at| at.func == piece.func) {
            widen(&mut extents[at.node], offset..end);
        }
    }
    for node in body.nodes.ids() {
        let mut extent = extents[node].clone();
        body.each_child(node, |child| widen(&mut extent, extents[child].clone()));
        extents[node] = extent;
    }
}

struct Scopes<'a, 'p> {
    unit: &'a mut Unit,
    types: &'a mut Types<'p>,
    piece: &'a Piece<'a>,
    body: &'a Body,
    extents: &'a Table<NodeId, Range<u32>>,
}

impl Scopes<'_, '_> {
    /// Adds to `scope` what the children of `node` declare.
    fn contents(&mut self, scope: Entry, node: NodeId) {
        let body = self.body;
        body.each_child(node, |child| self.visit(scope, child));
    }

    fn is_named(&self, local: LocalId) -> bool {
        local.get().is_some_and(|local| self.body.locals[local].name.is_some())
    }

    fn visit(&mut self, scope: Entry, node: NodeId) {
        let body = self.body;
        let declares = |&child: &NodeId| matches!(body.nodes[child], Node::Let { local, .. } if self.is_named(local));
        match body.nodes[node] {
            Node::Let { local, value } => {
                self.variable(scope, DW_TAG_variable, local);
                self.visit(scope, value);
            }
            Node::Block { statements, .. } if body.lists[statements].iter().any(declares) => {
                self.inner(scope, node, &[]);
            }
            Node::Loop { head, body: pass } => {
                let bound = match body.loops[head] {
                    Loop::While { .. } => [LocalId::NONE; 2],
                    Loop::Range { local, .. } => [local, LocalId::NONE],
                    Loop::Each { index, element, .. } => [index, element],
                };
                body.each_child(node, |child| self.visit_with(scope, child, if child == pass { &bound } else { &[] }));
            }
            Node::Match { subject, arms } => {
                self.visit(scope, subject);
                for arm in &body.matches[arms] {
                    let bound: Vec<_> = arm.bindings.iter().map(|&(_, local)| local).collect();
                    for part in arm.guard.get().into_iter().chain([arm.body]) {
                        self.visit_with(scope, part, &bound);
                    }
                }
            }
            _ => self.contents(scope, node),
        }
    }

    fn visit_with(&mut self, scope: Entry, node: NodeId, bound: &[LocalId]) {
        if bound.iter().any(|&local| self.is_named(local)) {
            self.inner(scope, node, bound)
        } else {
            self.visit(scope, node)
        }
    }

    /// Opens a scope over the code of `node`, in which `bound` are visible beside its own variables.
    fn inner(&mut self, outer: Entry, node: NodeId, bound: &[LocalId]) {
        let extent = &self.extents[node];
        if extent.is_empty() {
            return;
        }
        let code = [
            (DW_AT_low_pc, Value::Address(self.piece.address(extent.start))),
            (DW_AT_high_pc, Value::Udata(extent.len() as u64)),
        ];
        let scope = add(self.unit, outer, DW_TAG_lexical_block, code);
        bound.iter().filter_map(|local| local.get()).for_each(|local| self.variable(scope, DW_TAG_variable, local));
        match self.body.nodes[node] {
            Node::Block { .. } => self.contents(scope, node),
            _ => self.visit(scope, node),
        }
    }

    /// Adds a variable for each capture of a closure, and says whether there are any.
    fn captures(&mut self, scope: Entry) -> bool {
        let holder = LocalId(0);
        let captures = self.body.locals.get(holder).map_or(Vec::new(), |local| self.types.captures(local.ty));
        for &(name, ty, offset) in &captures {
            self.declare(scope, DW_TAG_variable, name, ty, self.location(holder, offset));
        }
        !captures.is_empty()
    }

    fn variable(&mut self, scope: Entry, tag: DwTag, local: LocalId) {
        let declared = self.body.locals[local];
        if let Some(name) = declared.name {
            self.declare(scope, tag, name, declared.ty, self.location(local, 0));
        }
    }

    /// Of the byte that lies this far `within` a local. It is empty if that has no home.
    fn location(&self, local: LocalId, within: u32) -> Expression {
        let mut location = Expression::new();
        if let Some(Home { offset, is_indirect }) = self.piece.code.homes.get(local.0 as usize).copied().flatten() {
            location.op_fbreg(offset);
            is_indirect.then(|| location.op_deref());
            (within > 0).then(|| location.op_plus_uconst(within.into()));
        }
        location
    }

    fn declare(&mut self, scope: Entry, tag: DwTag, name: Symbol, ty: TypeId, location: Expression) {
        let ty = self.types.of(self.unit, ty);
        let attributes =
            [(DW_AT_name, text(name.as_str())), (DW_AT_type, ty), (DW_AT_location, Value::Exprloc(location))];
        add(self.unit, scope, tag, attributes);
    }
}
